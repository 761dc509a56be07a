"""Sums and products, with the bound (4 + √n)·ε·Σ|t|. Sums of small whole numbers are exact."""

import math

import numpy as np

from .bounds import (
    Bounds,
    Undefined,
    epsilon,
    exactly,
    huge,
    hull,
    settled,
    tiny,
    widened,
    working,
)
from .elementwise import divide, sqrt, square, subtract
from .types import astype, float_type, promoted


def finite(values):
    return np.where(np.isfinite(values), values, 0)


def magnitudes(x):
    return np.maximum(np.abs(finite(x.low)), np.abs(finite(x.high)))


def is_whole(x):
    return not x.inexact.any() and (finite(x.low) % 1 == 0).all()


def relative_bound(dtype, count):
    """In f64, NumPy's own sum has the same error."""
    return (4 + math.sqrt(count)) * (epsilon(dtype) + epsilon("float64"))


def require_uncorrelated(function, operands, size, count):
    """The bound is not for sums whose rounding errors lean one way. A run in f32 shows those."""
    single = [finite(np.float32(x)) for x in operands]
    error = finite(np.abs(function(*single) - function(*map(np.float64, single))))
    if (error > relative_bound("float32", count) / 2 * size + count * tiny("float32")).any():
        raise Undefined


def with_rounding(total, size, count, whole):
    """`size` is Σ|t| over the finite terms."""
    dtype = working(total.dtype)
    relative = relative_bound(dtype, count)
    error = (relative * size + count * tiny(dtype)) * (size != 0)
    exact = whole & (size < 1 / epsilon(dtype))
    result = settled(widened(total, np.where(exact, 0, error))).either_zero()
    return result.unknown_where(size * (1 + relative) >= huge(dtype))


def summed(x, add_up, count):
    if not x.is_float:
        doubt = add_up(x.inexact.astype(np.int64)) > 0
        return exactly(x.dtype, add_up(x.low).astype(x.dtype)).unknown_where(doubt)
    wide = np.longdouble if x.dtype == "float64" else np.float64
    total = hull(x.dtype, [np.float64(add_up(end.astype(wide))) for end in (x.low, x.high)])
    size = add_up(magnitudes(x))
    require_uncorrelated(add_up, [x.low], size, count)
    return with_rounding(total, size, count, is_whole(x))


def multiplied(x, multiply_up, count):
    def touched(mask):
        return multiply_up(~mask) == 0

    if not x.is_float:
        return exactly(x.dtype, multiply_up(x.low).astype(x.dtype)).unknown_where(
            touched(x.inexact)
        )
    dtype, size = working(x.dtype), magnitudes(x)
    spread = multiply_up(np.abs(x.low) + finite(x.high - x.low)) - multiply_up(np.abs(x.low))
    error = spread + 2 * count * epsilon(dtype) * multiply_up(size)
    result = settled(widened(exactly(x.dtype, multiply_up(x.low)), error)).either_zero()
    overflows = multiply_up(np.maximum(size, 1)) > huge(dtype) / 2
    underflows = multiply_up(np.where(size == 0, 1, np.minimum(size, 1))) < tiny(dtype) * 2
    wild = touched(x.inexact & ~(x.high - x.low < size))
    return result.unknown_where(overflows | underflows | wild)


def bilinear(function, a, b, count):
    """A sum of `count` products of an element of `a` and one of `b`."""
    dtype = promoted(a, b)
    a, b = astype(a, dtype), astype(b, dtype)

    def touched(of):
        if not (of(a).any() or of(b).any()):
            return np.False_
        return function(of(a) * 1.0, np.ones(b.shape)) + function(np.ones(a.shape), of(b) * 1.0) > 0

    if not a.is_float:
        return exactly(dtype, function(a.low, b.low)).unknown_where(touched(lambda x: x.inexact))
    (a_centre, a_radius), (b_centre, b_radius) = (
        (x.low + (radius := finite(x.high - x.low) / 2), radius) for x in (a, b)
    )
    spread = function(a_radius, magnitudes(b)) + function(magnitudes(a), b_radius)
    total = widened(exactly(dtype, function(a_centre, b_centre)), spread)
    size = function(magnitudes(a), magnitudes(b))
    require_uncorrelated(function, [a_centre, b_centre], size, count)
    result = with_rounding(total, size, count, is_whole(a) and is_whole(b))
    # The sign of an infinite term is in doubt if a factor's bounds reach 0 or only one is infinite.
    infinite = touched(lambda x: np.isinf(x.low) | np.isinf(x.high))
    doubt = touched(lambda x: x.inexact & ~(x.high - x.low < magnitudes(x)))
    return result.unknown_where(infinite & doubt & ~touched(lambda x: x.nan))


def reduced_count(x, axis):
    return x.size if axis is None else math.prod(x.shape[each] for each in np.atleast_1d(axis))


def as_summed(x, dtype):
    if dtype == "bool":
        raise Undefined
    return astype(x, dtype or (x.dtype if x.is_float else "int64"))


def sum(x, axis, keepdims=False, dtype=None):
    count = reduced_count(x, axis)
    return summed(as_summed(x, dtype), lambda t: np.sum(t, axis, keepdims=keepdims), count)


def prod(x, axis, keepdims=False, dtype=None):
    count = reduced_count(x, axis)
    return multiplied(as_summed(x, dtype), lambda t: np.prod(t, axis, keepdims=keepdims), count)


def cumulative_sum(x, axis, dtype=None, include_initial=False):
    def add_up(terms):
        return np.cumulative_sum(terms, axis=axis, include_initial=include_initial)

    return summed(as_summed(x, dtype), add_up, x.shape[axis])


def cumulative_prod(x, axis, dtype=None, include_initial=False):
    def multiply_up(terms):
        return np.cumulative_prod(terms, axis=axis, include_initial=include_initial)

    return multiplied(as_summed(x, dtype), multiply_up, x.shape[axis])


def count_nonzero(x, axis, keepdims=False):
    return sum(astype(x, "bool"), axis, keepdims)


def widest(x):
    return astype(x, working(x.dtype))


def narrowed(result, like):
    return settled(Bounds(float_type(like.dtype), result.low, result.high))


def mean(x, axis, keepdims=False):
    return narrowed(divide(sum(widest(x), axis, keepdims), reduced_count(x, axis)), x)


def var(x, axis, keepdims=False, correction=0):
    squares = square(subtract(widest(x), mean(widest(x), axis, True)))
    freedom = max(reduced_count(x, axis) - correction, 0)
    result = divide(sum(squares, axis, keepdims), freedom)
    return narrowed(result.moved(lambda end: np.where(result.unknown, end, np.maximum(end, 0))), x)


def std(x, axis, keepdims=False, correction=0):
    return narrowed(sqrt(var(widest(x), axis, keepdims, correction)), x)


def matmul_in_order(a, b):
    """In f32, one term after another. NumPy's order, and so its error, depends on the layout."""
    if a.dtype != np.float32:
        return np.matmul(a, b)
    total = np.zeros_like(np.matmul(a, b))
    for k in range(a.shape[-1]):
        if a.ndim == 1 or b.ndim == 1:
            total += a[..., k] * (b[k] if b.ndim == 1 else b[..., k, :])
        else:
            total += a[..., :, k, None] * b[..., None, k, :]
    return total


def matmul(a, b):
    exact = not (a.is_float or b.is_float) or (is_whole(a) and is_whole(b))
    return bilinear(np.matmul if exact else matmul_in_order, a, b, a.shape[-1])


def einsum(subscripts, a, b):
    inputs, output = subscripts.split("->")
    sizes = dict(zip(inputs.replace(",", ""), a.shape + b.shape, strict=True))
    count = math.prod(size for letter, size in sizes.items() if letter not in output)
    return bilinear(lambda x, y: np.einsum(subscripts, x, y), a, b, count)
