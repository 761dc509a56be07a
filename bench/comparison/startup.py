"""From the start of `weft generate` to its first token, with the checkpoint in the page cache."""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

from comparison import checkpoints
from comparison.results import Row
from comparison.session import CaseFailed, Session

NAMES = ["startup_empty", "startup_warm"]
PROMPT = "The history of weaving begins with"
# Weft's own, NVIDIA's, Mesa's, and any other that follows the convention.
CACHES = ["WEFT_CACHE", "__GL_SHADER_DISK_CACHE_PATH", "MESA_SHADER_CACHE_DIR", "XDG_CACHE_HOME"]
WARM_RUNS = 3


def start_once(session: Session, name: str, model: Path, caches: str) -> Row:
    # Asked for one token alone, Weft would skip compiling the decoding step.
    options = ["--max-tokens", "2", "--ignore-eos", "--device", session.device_id, "--json"]
    start = time.perf_counter()
    with subprocess.Popen(
        [str(session.program), "generate", str(model), PROMPT, *options],
        env=os.environ | dict.fromkeys(CACHES, caches),
        stdout=subprocess.PIPE,
    ) as process:
        line = process.stdout.readline() if process.stdout else b""
        seconds = time.perf_counter() - start
    if process.returncode != 0:
        raise CaseFailed(f"{session.program} ended with {process.returncode}")
    note = "opening and loading {load_seconds:.2f} s, the prompt {first_token_seconds:.2f} s"
    return Row(name, seconds, "s", note=note.format(**json.loads(line)))


def run(session: Session, names: list[str]) -> None:
    model = checkpoints.llama(session)
    with tempfile.TemporaryDirectory() as caches:
        empty = start_once(session, "startup_empty", model, caches)
        if empty.name in names:
            session.add(empty)
        if "startup_warm" in names:
            count = min(WARM_RUNS, session.rounds)
            rows = [start_once(session, "startup_warm", model, caches) for _ in range(count)]
            session.add(sorted(rows, key=lambda row: row.value)[count // 2])
