"""The published GPT-2, decoding greedily: Weft with f16 weights, and transformers in f32."""

import time
from typing import Any

import torch
import transformers
import weft

from comparison import timing
from comparison.results import Row
from comparison.session import MODEL_TOLERANCES, Session, checked_error

NAMES = ["gpt2"]
MODEL = "openai-community/gpt2"
PROMPT = "The history of weaving begins with"
TOKENS = 64


def peer_rate(model: Any, prompt: list[int]) -> float:
    """After the first token. A bare loop is faster than `generate`."""
    ids, cache, times = torch.tensor([prompt], device=model.device), None, []
    for _ in range(TOKENS):
        output = model(ids, past_key_values=cache, use_cache=True, logits_to_keep=1)
        ids, cache = output.logits[:, -1:].argmax(-1), output.past_key_values
        ids.item()
        times.append(time.perf_counter())
    return (TOKENS - 1) / (times[-1] - times[0])


def run(session: Session, _names: list[str]) -> None:
    model = weft.LanguageModel.from_pretrained(MODEL, device=session.device, dtype="f16")
    peer = transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    peer.to(session.torch_device)

    def generate() -> Any:
        return model.generate(PROMPT, max_tokens=TOKENS, temperature=0, ignore_eos=True)

    first = generate()
    ids = first.prompt_tokens + first.tokens
    expected = peer(torch.tensor([ids], device=peer.device)).logits[0]
    error = checked_error(model.forward(ids), expected, MODEL_TOLERANCES["float16"])
    ours, theirs = timing.medians(
        session,
        lambda: generate().decode_tokens_per_s,
        lambda: peer_rate(peer, first.prompt_tokens),
    )
    session.add(Row("gpt2", ours, "tokens/s", theirs, error))
