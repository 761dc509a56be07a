"""The matmuls of docs/kernels.md, read from that page. Their peer is Weft's own matmul."""

import ast
import functools
import re
from collections.abc import Callable
from typing import Any

import torch
import weft

from comparison import ROOT, kernels, timing
from comparison.results import Row
from comparison.session import KERNEL_TOLERANCES, Session, checked_error

NAMES = ["tutorial_f32", "tutorial_f16"]

PAGE = ROOT / "docs" / "kernels.md"
BLOCK = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)
CALLS = 8  # In a run.

Matmul = Callable[[weft.Array, weft.Array], weft.Array]


def definitions() -> dict[str, Any]:
    """The page's imports and functions. Each keeps its line, where Weft finds a kernel's source."""
    text = PAGE.read_text(encoding="utf-8")
    names: dict[str, Any] = {"__name__": "tutorial"}
    for block in BLOCK.finditer(text):
        module = ast.parse("\n" * text.count("\n", 0, block.start(1)) + block[1])
        kinds = ast.Import | ast.ImportFrom | ast.FunctionDef
        module.body = [statement for statement in module.body if isinstance(statement, kinds)]
        exec(compile(module, PAGE, "exec"), names)
    return names


def measure(session: Session, name: str, matmul: Matmul, dtype: str) -> Row:
    side = kernels.sizes_for(session).matrix
    a, b = torch.randn(2, side, side, dtype=getattr(torch, dtype), device=session.torch_device)
    arrays, expected = (session.upload(a), session.upload(b)), a.float() @ b.float()
    calls = 1 if session.on_cpu or session.small else CALLS

    def checked_work(multiply: Matmul) -> tuple[timing.Work, float]:
        work = timing.weft_work(session, lambda *x: [multiply(*x) for _ in range(calls)], *arrays)
        return work, checked_error(work.queue()[-1], expected, KERNEL_TOLERANCES[dtype])

    (ours, error), (built_in, _) = checked_work(matmul), checked_work(weft.matmul)
    timing.load_device(session, ours.seconds)
    seconds, built_in_seconds = timing.median_seconds(session, ours, built_in)
    amount = calls * 2 * side**3 / 1e12
    note = "beside Weft's own"
    return Row(name, amount / seconds, "TFLOP/s", amount / built_in_seconds, error, note)


def run(session: Session, names: list[str]) -> None:
    kernels.run_calls_in_turn()
    page = definitions()
    depth = 16 if session.on_cpu or session.device.kind == "software_gpu" else 64
    cases = {
        "tutorial_f32": (page["matmul"], "float32"),
        "tutorial_f16": (functools.partial(page["half_matmul"], depth=depth), "float16"),
    }
    for name in names:
        with session.attempt(name):
            session.add(measure(session, name, *cases[name]))
