"""The gradient of a chain of steps, each linear but for a constant.

It goes back one step at a time, as Weft and PyTorch do. The slopes of the whole chain would hide
the rounding of terms that cancel, and a NaN that a later step overwrites.
"""

import copy

import numpy as np

from .bounds import Undefined, exactly
from .elementwise import subtract
from .moves import reshape, stack
from .sums import matmul

__all__ = ["can_probe", "vjp"]


def can_probe(x, result):
    """Each element of `x` costs a run of the step."""
    return 0 < x.size <= 512 and x.size * result.size <= 2**18


def slopes_of(step, x):
    origin = step(exactly(x.dtype, np.zeros(x.shape)))
    if not can_probe(x, origin):
        raise Undefined
    units = np.eye(x.size).reshape(-1, *x.shape)
    moved = stack([reshape(step(exactly(x.dtype, unit)), -1) for unit in units], 0)
    slopes = subtract(moved, reshape(origin, -1))
    if not np.isfinite([slopes.low, slopes.high]).all():
        raise Undefined
    return slopes


def vjp(chain, x):
    taken = []
    for step in chain.steps:
        taken.append((slopes_of(step, x), x.shape))
        x = step(x)

    def pull_back(gradient):
        if gradient.shape != x.shape:
            raise Undefined
        for slopes, shape in reversed(taken):
            gradient = reshape(matmul(slopes, reshape(gradient, -1)), shape)
        return (copy.copy(gradient),)

    return x, pull_back
