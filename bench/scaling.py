"""Time and memory of what reads text and files, at a usual size and at ten times that.

Usage: scaling.py [CASE...]. It fails if either grows more than twice as fast as the input. It needs
Linux, and downloads three small models.
"""

import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import weft

BPE = "HuggingFaceTB/SmolLM2-135M-Instruct"
WORDPIECE = "sentence-transformers/all-MiniLM-L6-v2"
UNIGRAM = "google-t5/t5-small"
PROSE = "The café's 12 cats sat, 猫 too.\n"
# Below this, memory is the allocator's noise.
LEAST_MEBIBYTES = 4

Work = Callable[[], object]


def encode(model: str, unit: str, size: int, _: Path) -> Work:
    return partial(weft.Tokenizer.from_pretrained(model).encode, unit * (size // len(unit)))


def spaces_as_tokens(size: int, folder: Path) -> Work:
    added = [{"content": " ", "rstrip": True}, {"content": "\t"}]
    model = {"type": "BPE", "vocab": {}, "merges": []}
    (folder / "tokenizer.json").write_text(json.dumps({"model": model, "added_tokens": added}))
    return partial(weft.Tokenizer.from_pretrained(folder).encode, " \t" * size)


def decode(size: int, _: Path) -> Work:
    return partial(weft.Tokenizer.from_pretrained(BPE).decode, [i % 999 for i in range(size)])


def stream(size: int, _: Path) -> Work:
    decoder = weft.DecodeStream(weft.Tokenizer.from_pretrained(BPE))
    return lambda: sum(len(decoder.step(i % 999)) for i in range(size))


def messages(size: int, _: Path) -> Work:
    turns = [{"role": "user", "content": PROSE}] * size
    return partial(weft.Tokenizer.from_pretrained(BPE).apply_chat_template, turns)


def keys(size: int, folder: Path) -> Work:
    model = {"type": "BPE", "vocab": {f"t{i}": i for i in range(size)}, "merges": []}
    (folder / "tokenizer.json").write_text(json.dumps({"model": model}))
    return partial(weft.Tokenizer.from_pretrained, folder)


def tensors(size: int, folder: Path) -> Work:
    kind = {"dtype": "U8", "shape": [1]}
    header = json.dumps({f"w{i}": kind | {"data_offsets": [i, i + 1]} for i in range(size)})
    (folder / "file").write_bytes(len(header).to_bytes(8, "little") + header.encode() + bytes(size))
    return partial(weft.load_safetensors, folder / "file", device="cpu")


def embed(size: int, _: Path) -> Work:
    model = weft.Embedder.from_pretrained(WORDPIECE, device="cpu")
    model.embed(["a cat"] * 32)
    return partial(model.embed, ["a cat"] * size)


CASES: dict[str, tuple[Callable[[int, Path], Work], int]] = {
    f"{kind}-{text}": (partial(encode, model, unit), 100_000)
    for kind, model in {"bpe": BPE, "wordpiece": WORDPIECE, "unigram": UNIGRAM}.items()
    for text, unit in {"prose": PROSE, "letters": "A", "spaces": " ", "marks": "\u0301"}.items()
} | {
    "spaces-as-tokens": (spaces_as_tokens, 100_000),
    "decode": (decode, 100_000),
    "stream": (stream, 30_000),
    "messages": (messages, 2_000),
    "json-keys": (keys, 50_000),
    "tensors": (tensors, 3_000),
    "embed": (embed, 128),
}


def mebibytes(field: str) -> float:
    status = Path("/proc/self/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) / 1024


def measure(name: str, size: int) -> tuple[float, float]:
    """Processor seconds, and how far memory rose."""
    with tempfile.TemporaryDirectory() as folder:
        work = CASES[name][0](size, Path(folder))
        Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
        before, start = mebibytes("VmRSS"), time.process_time()
        work()
        return time.process_time() - start, mebibytes("VmHWM") - before


def measure_apart(name: str, size: int) -> list[float]:
    # With a fixed threshold, glibc returns what the preparation freed, which would hide the rise.
    command = ["env", "MALLOC_MMAP_THRESHOLD_=65536", sys.executable, __file__, "--one", name]
    return [float(word) for word in subprocess.check_output([*command, str(size)]).split()]


def is_linear(name: str) -> bool:
    size = CASES[name][1]
    seconds, memory = measure_apart(name, size)
    more_seconds, more_memory = measure_apart(name, 10 * size)
    print(
        f"{name:18} {size:7,}  {seconds * 1e3:6.1f} -> {more_seconds * 1e3:7.1f} ms "
        f"({more_seconds / seconds:4.1f}x)  {memory:5.1f} -> {more_memory:5.1f} MiB",
        flush=True,
    )
    return more_seconds < 20 * seconds and more_memory < 20 * max(memory, LEAST_MEBIBYTES)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--one"]:
        print(*measure(sys.argv[2], int(sys.argv[3])))
    else:
        verdicts = [is_linear(name) for name in sys.argv[1:] or CASES]
        sys.exit(not all(verdicts))
