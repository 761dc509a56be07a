"""Real models from the hub."""

import functools

import pytest
import transformers
from checkpoints import error, greedy_tokens, reference_logits

pytestmark = pytest.mark.hub

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT = "The café on the corner sells"
COUNT = 8


@functools.cache
def reference(name):
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    prompt = tokenizer.encode(PROMPT)
    tokens = greedy_tokens(name, prompt, COUNT)
    return prompt, tokens, tokenizer.decode(tokens, skip_special_tokens=True)


@pytest.mark.parametrize(
    "name",
    [
        # On a GPU, the next test runs it.
        pytest.param("openai-community/gpt2", marks=pytest.mark.long_on("vulkan", "webgpu")),
        pytest.param("distilbert/distilgpt2", marks=pytest.mark.long_on("vulkan", "webgpu")),
        SMOL,
    ],
)
def test_greedy_tokens_in_f32(weft, name):
    run = weft.generate(name, PROMPT, "--dtype", "f32", "--temperature", 0, "--max-tokens", COUNT)
    assert (run["prompt_tokens"], run["tokens"], run["text"]) == reference(name)
    assert run["peak_memory_bytes"] <= 1.15 * run["weight_bytes"] + run["kv_cache_bytes"]
    assert run["dispatches_per_token"] <= 8 * run["layers"]


@pytest.mark.parametrize("weft", ["webgpu"], indirect=True)
def test_gpt2_with_an_embedding_table_larger_than_a_binding(weft, monkeypatch):
    monkeypatch.setenv("WEFT_LIMITS", "portable")
    name = "openai-community/gpt2"
    run = weft.generate(name, PROMPT, "--dtype", "f32", "--temperature", 0, "--max-tokens", COUNT)
    assert (run["prompt_tokens"], run["tokens"], run["text"]) == reference(name)


# The GPUs give this model's tokens above, and small models' logits in test_logits.py.
@pytest.mark.long_on("vulkan", "webgpu")
@pytest.mark.parametrize(("dtype", "tolerance"), [("f32", 1e-4), ("bf16", 8e-2)])
def test_smollm2_logits(weft, dtype, tolerance):
    prompt, tokens, _ = reference(SMOL)
    ids = prompt + tokens[:2]
    actual = weft.logits(SMOL, ids, [len(prompt), 1, 1], dtype)
    assert error(actual, reference_logits(SMOL, ids)) < tolerance
