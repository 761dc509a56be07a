"""Whether a light load, or none, lets the GPU's clocks fall, and what that costs the next work.

PyTorch has no part in it: an open CUDA context would itself hold the clocks up.
"""

import shutil
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import weft

from comparison import checkpoints, timing
from comparison.results import Row
from comparison.session import Session, run_program

# What comes before the work that is timed: for how long, and the pause after each matmul of it.
LOADS = {"loaded": (timing.LOAD_SECONDS, 0.0), "light": (2.0, 0.05), "idle": (3.0, None)}
NAMES = [f"clocks_{work}_{load}" for work in ("matmul", "decode") for load in LOADS]
DECODED_TOKENS = 32


def read_clocks() -> str:
    if shutil.which("nvidia-smi") is None:
        return ""
    listing = run_program("nvidia-smi", "--query-gpu=clocks.sm,clocks.mem", "--format=csv,noheader")
    return "; ".join("cores {}, memory {}".format(*gpu.split(", ")) for gpu in listing.splitlines())


def hold_load(matmul: timing.Work, seconds: float, pause: float | None) -> str:
    """Gives the clocks at its end. The load goes on while they are read."""

    def until(done: Callable[[], bool]) -> None:
        while not done():
            if pause is not None:
                matmul.seconds()
            time.sleep(0.01 if pause is None else pause)

    deadline = time.perf_counter() + seconds
    until(lambda: time.perf_counter() > deadline)
    with ThreadPoolExecutor() as pool:
        clocks = pool.submit(read_clocks)
        until(clocks.done)
    return clocks.result()


def run(session: Session, names: list[str]) -> None:
    side = 64 if session.small else 4096
    matrix = weft.random.normal((side, side), session.dtype, session.device)
    weft.eval(matrix)
    matmul = timing.weft_work(session, lambda x: x @ x, matrix)
    model = weft.LanguageModel.from_pretrained(checkpoints.llama(session), device=session.device)

    def decode() -> float:
        generation = model.generate([0], max_tokens=DECODED_TOKENS, temperature=0, ignore_eos=True)
        return float(generation.decode_tokens_per_s)

    def matmul_ms() -> float:
        return matmul.seconds() * 1e3

    decode()
    works = {"matmul": (matmul_ms, "ms"), "decode": (decode, "tokens/s")}
    for name in names:
        _, work, load = name.split("_")
        (measure, unit), (seconds, pause) = works[work], LOADS[load]
        with session.attempt(name):
            clocks = hold_load(matmul, 0 if session.small else seconds, pause)
            session.add(Row(name, measure(), unit, note=clocks))
