"""Importing this fills the table."""

from typing import Any

from weft._custom_op import lowering_of
from weft._torch.lowerings import (  # noqa: F401
    convolution,
    creation,
    elementwise,
    indexing,
    layers,
    pooling,
    products,
    random,
    reductions,
    shapes,
)
from weft._torch.table import LOWERINGS, Lowering


def find(target: Any) -> Lowering | None:
    """From the table, or of a Weft kernel that is a custom operator."""
    if target in LOWERINGS:
        return LOWERINGS[target]
    kernel = lowering_of(target)
    return None if kernel is None else Lowering(kernel)
