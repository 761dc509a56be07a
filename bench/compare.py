"""Runs the same work in Weft and in PyTorch, checks that the results agree and prints the ratios.

PyTorch runs on CUDA if it has it and Weft's device is not the CPU, and otherwise on the CPU.
A ratio above 1 means that Weft is faster. docs/measuring.md describes the cases and the method.
"""

import argparse
import json
import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import torch
import transformers
from comparison import (
    BUILT,
    chart,
    clocks,
    encoders,
    gpt2,
    kernels,
    llama,
    llama_cpp,
    results,
    startup,
    tables,
    torch_compile,
    training,
    tutorial,
)
from comparison.session import CaseFailed, Session, run_program

# Each has `NAMES`, its cases, and `run(session, names)`.
STAGES = [
    startup,
    clocks,
    kernels,
    tutorial,
    encoders,
    torch_compile,
    training,
    llama,
    gpt2,
    llama_cpp,
]
CASES = [name for stage in STAGES for name in stage.NAMES]

# By default. These need the hub, or add nothing on a GPU.
CPU_ONLY = ("resnet50_8", "minilm", "gpt2", "llama_cpp")
CPU_CASES = ["matmul_f32", "resnet50_1", *CPU_ONLY]
GPU_CASES = [name for name in CASES if not name.startswith(CPU_ONLY)]


def matches(case: str, name: str) -> bool:
    return case == name or case.startswith(f"{name}_")


def parse_arguments() -> argparse.Namespace:
    groups = dict.fromkeys(name.split("_")[0] for name in CASES)
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help=f"a case, or a group: {', '.join(groups)}")
    add("--device", action="append", help="Weft's device (default: the best). May be repeated")
    add("--json", type=Path, metavar="FILE", help="write the results here, for report.py")
    add("--chart", type=Path, metavar="SVG", help="draw the targets here, with matplotlib")
    add("--rounds", type=int, default=5, help="each figure is the median of so many (default: 5)")
    add("--small", action="store_true", help="tiny sizes, which only test this script")
    add("--weft", type=Path, default=BUILT / "weft", help="the weft program")
    arguments = parser.parse_args()
    for name in arguments.names:
        if not any(matches(case, name) for case in CASES):
            parser.error(f"there is no case {name!r}. The cases are {', '.join(CASES)}")
    if not arguments.weft.is_file():
        parser.error(f"{arguments.weft} is missing. Run make, or give --weft")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    return arguments


def find_device(program: Path, query: str | None) -> results.Results:
    """Through the program, since a process that has opened a driver cannot fork."""
    listing = json.loads(run_program(program, "devices", *filter(None, [query]), "--json"))
    device = listing["devices"][0]
    return results.Results(device["id"], device["name"], f"PyTorch {torch.__version__}")


def enter_stage(
    label: str, run: Callable[[Session, list[str]], None], session: Session, names: list[str]
) -> None:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    # The reference in f32 must not round its inputs to 10 bits.
    torch.backends.cudnn.allow_tf32 = False
    torch.manual_seed(0)
    with session.attempt(label), torch.no_grad():
        run(session, names)


def run_stage(stage: ModuleType, session: Session, names: list[str]) -> None:
    """In a process of its own: it meets an unused GPU, and a crash loses only its own cases."""
    label = stage.__name__.split(".")[-1]
    # Forking saves importing PyTorch again, but CUDA does not survive it.
    context: Any = multiprocessing.get_context("spawn" if torch.cuda.is_initialized() else "fork")
    start = time.perf_counter()
    process = context.Process(target=enter_stage, args=(label, stage.run, session, names))
    process.start()
    process.join()
    if process.exitcode != 0:
        session.fail(label, f"its process ended with {process.exitcode}")
    print(f"({label}: {time.perf_counter() - start:.0f} s)", flush=True)


def run_device(run: results.Results, session: Session, asked: list[str]) -> None:
    print(tables.title(run), results.aligned(results.HEADINGS), sep="\n", flush=True)
    asked = asked or (CPU_CASES if session.on_cpu else GPU_CASES)
    for stage in STAGES:
        if names := [case for case in stage.NAMES if any(matches(case, name) for name in asked)]:
            run_stage(stage, session, names)


def compare(arguments: argparse.Namespace, folder: Path) -> list[results.Results]:
    program, output = arguments.weft.resolve(), arguments.json or folder / "results.json"
    queries = arguments.device or [os.environ.get("WEFT_DEVICE")]
    try:
        runs = {run.device: run for run in (find_device(program, query) for query in queries)}
        results.save(output, list(runs.values()))
    except (CaseFailed, OSError) as error:
        sys.exit(str(error))
    options = arguments.small, arguments.rounds
    for run in runs.values():
        run_device(run, Session(run.device, program, folder, output, *options), arguments.names)
    return results.load(output)


def main() -> int:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory() as folder:
        runs = compare(arguments, Path(folder))

    if not arguments.names:
        print(f"\n{tables.targets_table(runs[0])}", end="")
    for other in runs[1:]:
        print(f"\n{tables.devices_table(runs[0], other)}", end="")
    if arguments.chart:
        chart.draw(runs, arguments.chart)
    if failed := [name for run in runs for name in run.failures]:
        print(f"Failed: {', '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
