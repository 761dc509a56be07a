"""Checks and times single kernels."""

import contextlib
import functools
import os
from dataclasses import dataclass

import torch
import weft

from comparison import kernel_cases, timing
from comparison.kernel_cases import Case, Shape
from comparison.results import Row
from comparison.session import KERNEL_TOLERANCES, CaseFailed, Session, checked_error

MEMORY_CASE = "attention_memory"
NAMES = [*kernel_cases.all_cases(kernel_cases.SMALL_SIZES), MEMORY_CASE]

# A run holds as many calls as move this much, so that queueing it takes less time than it does.
# Its outputs all stay alive, and more than this would outgrow Weft's pool of buffers.
RUN_BYTES = 2**30
MOST_CALLS = 128

Inputs = tuple[list[weft.Array], list[torch.Tensor]]


@dataclass
class Prepared:
    ours: timing.Work
    theirs: timing.Work
    amount: float  # In a run: the rate's unit, times seconds.
    unit: str
    error: float


def make_inputs(session: Session, cases: dict[str, Case]) -> dict[str, Inputs]:
    @functools.cache
    def operand(_position: int, shape: Shape, dtype: str) -> tuple[weft.Array, torch.Tensor]:
        options = {"dtype": getattr(torch, dtype), "device": session.torch_device}
        integers = dtype == "int8"
        tensor = (
            torch.randint(-128, 128, shape, **options)
            if integers
            else torch.randn(shape, **options)
        )
        return session.upload(tensor), tensor

    inputs = {}
    for name, case in cases.items():
        with session.attempt(name):
            pairs = [operand(*each, case.dtype or session.dtype) for each in enumerate(case.shapes)]
            inputs[name] = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    return inputs


def prepare(session: Session, case: Case, inputs: Inputs) -> Prepared:
    arrays, tensors = inputs
    expected = case(torch, *(x.float() if x.is_floating_point() else x for x in tensors))
    moved = sum(x.nbytes for x in [*arrays, case(weft, *arrays)])
    calls = 1 if session.on_cpu else 2 if session.small else min(-(-RUN_BYTES // moved), MOST_CALLS)

    ours = timing.weft_work(session, lambda *x: [case(weft, *x) for _ in range(calls)], *arrays)
    before = session.device.counters().dispatches
    result = ours.queue()[-1]
    if session.device.counters().dispatches - before < calls:
        raise CaseFailed(f"{calls} calls took fewer dispatches, so some were not run")
    error = checked_error(result, expected, KERNEL_TOLERANCES[case.dtype or session.dtype])

    def peer_calls() -> None:
        for _ in range(calls):
            case(torch, *tensors)

    theirs = timing.torch_work(session, peer_calls)
    if case.operations is None:
        return Prepared(ours, theirs, calls * moved / 1e9, "GB/s", error)
    unit = "TOP/s" if case.dtype == "int8" else "TFLOP/s"
    return Prepared(ours, theirs, calls * case.operations / 1e12, unit, error)


def measure(session: Session, name: str, case: Prepared) -> Row:
    ours, theirs = timing.median_seconds(session, case.ours, case.theirs)
    note = timing.host_note(session, case.ours, ours)
    return Row(name, case.amount / ours, case.unit, case.amount / theirs, case.error, note)


def attention_growth(session: Session, sizes: kernel_cases.Sizes) -> Row:
    """Of the plan's memory, at four times the length: 4 is linear, and 16 quadratic."""

    def planned_bytes(tokens: int) -> int:
        case = kernel_cases.attention(sizes.heads, tokens, is_causal=True)
        inputs = [weft.random.normal(shape, session.dtype, session.device) for shape in case.shapes]
        weft.eval(inputs)
        output = case(weft, *inputs)
        return int(weft.explain(output).temporary_bytes + sum(x.nbytes for x in [*inputs, output]))

    short, long = planned_bytes(sizes.tokens), planned_bytes(4 * sizes.tokens)
    note = f"{short / 2**20:.0f} MiB, and {long / 2**20:.0f} MiB at four times the length"
    return Row(MEMORY_CASE, long / short, "×", note=note)


def sizes_for(session: Session) -> kernel_cases.Sizes:
    if session.small or session.device.kind == "software_gpu":
        return kernel_cases.SMALL_SIZES
    return kernel_cases.CPU_SIZES if session.on_cpu else kernel_cases.GPU_SIZES


def run_calls_in_turn() -> None:
    # The calls of a run are independent, so Weft would overlap or merge them. A CUDA graph of one
    # stream makes each wait for the last, and this does too. A device reads it as it opens.
    disabled = [os.environ.get("WEFT_DISABLE"), "overlap", "merging"]
    os.environ["WEFT_DISABLE"] = ",".join(filter(None, disabled))


def run(session: Session, names: list[str]) -> None:
    run_calls_in_turn()
    sizes = sizes_for(session)
    cases = {name: case for name, case in kernel_cases.all_cases(sizes).items() if name in names}
    inputs = make_inputs(session, cases)
    # One plan compiles its kernels in parallel. A case that fails here fails again, by name.
    with contextlib.suppress(Exception):
        weft.eval([cases[name](weft, *arrays) for name, (arrays, _) in inputs.items()])

    prepared = {}
    for name in inputs:
        with session.attempt(name):
            prepared[name] = prepare(session, cases[name], inputs[name])
    for number, (name, case) in enumerate(prepared.items()):
        with session.attempt(name):
            if number == 0:
                timing.load_device(session, case.ours.seconds)
            session.add(measure(session, name, case))
    if MEMORY_CASE in names:
        with session.attempt(MEMORY_CASE):
            session.add(attention_growth(session, sizes))
