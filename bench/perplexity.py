"""How much quantisation raises a language model's perplexity on a text.

python bench/perplexity.py HuggingFaceTB/SmolLM2-135M-Instruct book.txt
"""

import argparse
import math
import sys
from pathlib import Path

import numpy as np
import weft

ALLOWED_RISES = {"int8": 0.01, "int4": 0.10}


def perplexity(model: weft.LanguageModel, ids: list[int], window: int) -> float:
    """Each window of tokens is predicted on its own."""
    surprise = 0.0
    for start in range(0, len(ids) - 1, window):
        piece = ids[start : start + window + 1]
        logits = model.forward(piece[:-1])
        targets = weft.asarray(piece[1:], device=model.device)
        chosen = weft.take_along_axis(weft.nn.functional.log_softmax(logits, -1), targets[:, None])
        surprise -= float(np.asarray(chosen).sum(dtype=np.float64))
    return math.exp(surprise / (len(ids) - 1))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", help="a folder or a Hugging Face name")
    parser.add_argument("text", type=Path, help="a file of prose")
    parser.add_argument("--tokens", type=int, default=4096, help="the most tokens to read")
    parser.add_argument("--window", type=int, default=512, help="the tokens of context")
    parser.add_argument("--device")
    parser.add_argument("--dtype")
    given = parser.parse_args()
    text = " ".join(given.text.read_text(encoding="utf-8").split())

    def measure(quantize: str | None) -> float:
        model = weft.LanguageModel.from_pretrained(
            given.model, device=given.device, dtype=given.dtype, quantize=quantize
        )
        ids = model.tokenizer.encode(text)[: given.tokens]
        if len(ids) < 2:
            parser.error(f"{given.text} has fewer than two tokens")
        result = perplexity(model, ids, given.window)
        size = model.info.weight_bytes / 1e6
        print(f"{quantize or model.dtype}: {size:.0f} MB, {result:.3f} on {len(ids)} tokens")
        return result

    original = measure(None)
    passed = True
    for quantize, allowed in ALLOWED_RISES.items():
        rise = measure(quantize) / original - 1
        print(f"  {rise:+.2%}, where {allowed:.0%} is allowed", flush=True)
        passed &= rise <= allowed
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
