"""The gradient of a function that is linear but for a constant, from its effect on each element."""

import numpy as np

from .bounds import Undefined, exactly
from .elementwise import subtract
from .moves import reshape, stack
from .sums import matmul

__all__ = ["vjp"]

MOST_INPUTS = 64


def vjp(function, x):
    if not 0 < x.size <= MOST_INPUTS:
        raise Undefined
    origin = function(exactly(x.dtype, np.zeros(x.shape)))
    units = np.eye(x.size).reshape(-1, *x.shape)
    moved = stack([reshape(function(exactly(x.dtype, unit)), -1) for unit in units], 0)
    slopes = subtract(moved, reshape(origin, -1))
    if not np.isfinite([slopes.low, slopes.high]).all():
        raise Undefined
    return function(x), lambda gradient: (reshape(matmul(slopes, reshape(gradient, -1)), x.shape),)
