"""Runs each parser's fuzz target for so many seconds, and prints its count of runs.

Usage: fuzz.py PROGRAM FOLDER SECONDS [TARGET...]

FOLDER keeps each target's corpus, log and findings. `WEFT_FUZZ_TARGET=NAME PROGRAM FINDING` runs
one again.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

from seeds import SEEDS

SOURCES = Path(__file__).resolve().parents[2] / "src"
# A target's dictionary holds the words that its parser's sources quote.
QUOTED_IN = {
    "chat_template": "text/jinja/*",
    "classifier": "models/encoders/*",
    "embedder": "models/encoders/*",
    "exported": "export/*",
    "language_model": "models/language/*",
    "npy": "io/npy*",
    "safetensors": "io/safetensors*",
    "signature": "registry/signature*",
    "tokenizer": "text/*",
    "training": "io/safetensors*",
    "wgsl": "custom/shader/wgsl*",
}
LIMITS = ["-timeout=30", "-rss_limit_mb=3000", "-max_len=8192", "-print_final_stats=1"]


def dictionary(target: str) -> str:
    words = {"null", "true", "[]", "{}"}
    for path in SOURCES.glob(QUOTED_IN.get(target, "io/json*") + ".cpp"):
        words.update(re.findall(r'"([^"\\\s]{1,40})"', path.read_text(encoding="ascii")))
    return "".join(f'"{word}"\n' for word in sorted(words))


def write_seeds(target: str, corpus: Path) -> list[Path]:
    corpus.mkdir(parents=True, exist_ok=True)
    paths: list[Path] = []
    for seed in SEEDS[target]():
        paths.append(corpus / f"seed-{len(paths)}")
        paths[-1].write_bytes(seed.encode() if isinstance(seed, str) else seed)
    return paths


def fuzz(program: str, folder: Path, target: str, seconds: str) -> bool:
    def run(*arguments: str | Path, **variables: str) -> bool:
        variables |= {"WEFT_FUZZ_TARGET": target, "WEFT_DEVICE": "cpu", "WEFT_THREADS": "1"}
        with (folder / "log").open("w") as log:
            done = subprocess.run([program, *arguments], env=os.environ | variables, stderr=log)
        return done.returncode == 0

    seeds = write_seeds(target, folder / "corpus")
    (folder / "words").write_text(dictionary(target))
    options = [f"-dict={folder}/words", f"-artifact_prefix={folder}/", f"-max_total_time={seconds}"]
    passed = run(*seeds, WEFT_FUZZ_SEEDS="1") and run(folder / "corpus", *options, *LIMITS)
    runs = re.findall(rb"number_of_executed_units: (\d+)", (folder / "log").read_bytes()) or [0]
    verdict = "" if passed else f"  FAILED: see {folder}/log"
    print(f"{target:15} {int(runs[0]):10,} runs{verdict}", flush=True)
    return passed


if __name__ == "__main__":
    program, folder, seconds, *chosen = sys.argv[1:]
    results = [fuzz(program, Path(folder) / name, name, seconds) for name in chosen or SEEDS]
    sys.exit(not all(results))
