"""Elementwise functions. Most are monotonic on each side of 0, so the corners bound them."""

import itertools
import math

import numpy as np

from .bounds import (
    FLOATS,
    Bounds,
    Undefined,
    chosen,
    epsilon,
    exactly,
    hull,
    ranks,
    settled,
    widened,
    within_ulps,
    working,
)
from .types import astype, conform, float_type, promoted


def corners(x):
    if not x.is_float:
        return [x.low, x.high] if x.inexact.any() else [x.low]
    loose = ranks(x.low) != ranks(x.high)
    if not loose.any():
        return [x.low]
    crosses = np.signbit(x.low) & ~np.signbit(x.high) & ~x.nan & ~x.unknown
    zeros = [np.where(crosses, zero, x.low) for zero in (-0.0, 0.0)] if crosses.any() else []
    return [x.low, x.high, *zeros]


def anywhere(masks):
    return np.logical_or.reduce(np.broadcast_arrays(*masks))


def over_corners(function, dtype, *operands):
    values = [function(*point) for point in itertools.product(*map(corners, operands))]
    return hull(dtype, values).unknown_where(anywhere([x.unknown for x in operands]))


def of_integers(function, dtype, operands):
    operands = [conform(x, dtype) for x in operands]
    result = exactly(dtype, function(*(x.low for x in operands)))
    return result.unknown_where(anywhere([x.inexact for x in operands]))


def arithmetic(function, ulps=0, integers=None, bool_as="bool", doubt=None):
    """`integers` is the function for them, without which they become f32.

    `doubt` says where the corners do not bound the result.
    """

    def apply(*operands):
        dtype = promoted(*operands)
        if dtype not in FLOATS and integers:
            return of_integers(integers, bool_as if dtype == "bool" else dtype, operands)
        dtype = float_type(dtype)
        operands = [
            conform(x, dtype if isinstance(x, Bounds) else working(dtype)) for x in operands
        ]
        result = over_corners(function, dtype, *operands)
        result = settled(within_ulps(result, ulps) if ulps else result)
        return result.unknown_where(doubt(*operands)) if doubt else result

    return apply


def sloped(function, slope, ulps, error=lambda x: 0):
    """A function that is not monotonic, with a bound on its slope."""

    def apply(x):
        x = astype(x, float_type(x.dtype))
        ends = within_ulps(over_corners(function, x.dtype, x), ulps)
        result = widened(ends, np.where(x.inexact, slope * (x.high - x.low), 0) + error(x))
        return settled(result).unknown_where(x.inexact & np.isinf(x.high - x.low))

    return apply


def bitwise(function, bool_as="bool"):
    def apply(*operands):
        dtype = promoted(*operands)
        if dtype in FLOATS:
            raise Undefined
        return of_integers(function, bool_as if dtype == "bool" else dtype, operands)

    return apply


def logical(function):
    return lambda *operands: over_corners(function, "bool", *(conform(x, "bool") for x in operands))


def comparison(function):
    def apply(a, b):
        dtype = promoted(a, b)
        dtype = dtype if dtype in FLOATS else "int64"
        return over_corners(function, "bool", conform(a, dtype), conform(b, dtype))

    return apply


def extreme(function):
    def apply(a, b):
        dtype = promoted(a, b)
        a, b = conform(a, dtype), conform(b, dtype)
        return chosen(over_corners(function, dtype, a, b), a, b)

    return apply


def integer_power(base, exponent):
    inverse = np.where(np.abs(base) == 1, np.where(exponent % 2 == 0, 1, base), 0)
    return np.where(exponent < 0, inverse, np.power(base, np.maximum(exponent, 0)))


def pow(base, exponent):
    if type(exponent) is int and exponent < 0 and promoted(base, exponent) not in FLOATS:
        raise Undefined
    # NumPy takes a square root for one exponent of 0.5, which differs from C at -inf.
    power = arithmetic(
        np.float_power, 8, integer_power, "int8", lambda x, y: np.signbit(x.low) & y.inexact
    )(base, exponent)
    return within_own_ulp(power)


def within_own_ulp(x):
    """Any 16-bit result may be this far off. Only those that use the leeway are given it."""
    return settled(within_ulps(x, 1, x.dtype)) if x.dtype in ("float16", "bfloat16") else x


def tanh(x):
    return within_own_ulp(arithmetic(np.tanh, 8)(x))


def large_quotient(a, b):
    return np.abs(a.high / b.low) >= 1 / (16 * epsilon(working(a.dtype)))


def nextafter(a, b):
    dtype = float_type(promoted(a, b))
    if dtype == "bfloat16":
        raise Undefined
    a, b = conform(a, dtype), conform(b, dtype)
    result = over_corners(lambda x, y: np.nextafter(x.astype(dtype), y.astype(dtype)), dtype, a, b)
    return settled(result.either_zero()).unknown_where(a.inexact | b.inexact)


def logaddexp(a, b):
    result = arithmetic(np.logaddexp, 8)(a, b)
    return settled(widened(result, 4 * epsilon(working(result.dtype))))


def signbit(x):
    return over_corners(np.signbit, "bool", x).unknown_where(x.nan)


def equal(a, b):
    return logical_and(less_equal(a, b), greater_equal(a, b))


def not_equal(a, b):
    return logical_not(equal(a, b))


def where(condition, a, b):
    dtype = promoted(a, b)
    a, b = conform(a, dtype), conform(b, dtype)
    choices = corners(astype(condition, "bool"))
    ends = [(a.low, b.low), (a.high, b.high)]
    return hull(dtype, [np.where(choice, *pair) for choice in choices for pair in ends])


def clip(x, low, high):
    return minimum(maximum(x, low), high)


def relu(x):
    if x.dtype == "bool":
        raise Undefined
    return maximum(x, 0)


def sigmoid_of(x):
    return 1 / (1 + np.exp(-x))


def underflow(x):
    return 2.0**-1010 if x.dtype == "float64" else 2.0**-118


def in_python(function):
    return np.vectorize(function, otypes=[np.float64])


def same(x):
    return x


def is_inexact(*operands):
    return anywhere([x.inexact for x in operands])


add = arithmetic(np.add, integers=np.add)
subtract = arithmetic(np.subtract, integers=np.subtract)
multiply = arithmetic(np.multiply, integers=np.multiply)
divide = arithmetic(np.divide, 4)
floor_divide = arithmetic(
    np.floor_divide, 0, np.floor_divide, "int8", lambda *x: is_inexact(*x) | large_quotient(*x)
)
remainder = arithmetic(np.remainder, 0, np.remainder, "int8", is_inexact)
atan2, hypot = arithmetic(np.atan2, 8), arithmetic(np.hypot, 8)
copysign = arithmetic(np.copysign, doubt=lambda x, y: y.nan)
maximum, minimum = extreme(np.maximum), extreme(np.minimum)

negative = arithmetic(np.negative, integers=np.negative)
sign = arithmetic(np.sign, integers=np.sign)
abs = arithmetic(np.abs, integers=np.abs)
square = arithmetic(np.square, integers=np.square, bool_as="int8")
floor, ceil, trunc, round = (
    arithmetic(function, integers=same) for function in (np.floor, np.ceil, np.trunc, np.rint)
)
reciprocal, sqrt = arithmetic(np.reciprocal, 4), arithmetic(np.sqrt, 4)
rsqrt = arithmetic(lambda x: 1 / np.sqrt(x), 8)
exp, expm1, log, log1p, log2, log10 = (
    arithmetic(function, 8) for function in (np.exp, np.expm1, np.log, np.log1p, np.log2, np.log10)
)
asin, acos, atan = (arithmetic(function, 8) for function in (np.asin, np.acos, np.atan))
sinh, cosh = arithmetic(np.sinh, 8), arithmetic(np.cosh, 8)
asinh, acosh, atanh = (arithmetic(function, 8) for function in (np.asinh, np.acosh, np.atanh))
erf = arithmetic(in_python(math.erf), 8)
sin, cos = sloped(np.sin, 1, 8), sloped(np.cos, 1, 8)
tan = arithmetic(np.tan, 8, doubt=is_inexact)
sigmoid = sloped(sigmoid_of, 0.25, 12, underflow)
silu = sloped(lambda x: x * sigmoid_of(x), 1.1, 12, underflow)
gelu = sloped(
    lambda x: x / 2 * in_python(math.erfc)(-x / math.sqrt(2)),
    1.13,
    12,
    lambda x: 2 * epsilon(working(x.dtype)) * np.abs(x.high),
)

less, less_equal = comparison(np.less), comparison(np.less_equal)
greater, greater_equal = comparison(np.greater), comparison(np.greater_equal)
isnan, isinf, isfinite = (
    lambda x, test=test: over_corners(test, "bool", x) for test in (np.isnan, np.isinf, np.isfinite)
)
logical_and, logical_or = logical(np.logical_and), logical(np.logical_or)
logical_xor, logical_not = logical(np.logical_xor), logical(np.logical_not)
bitwise_and, bitwise_or = bitwise(np.bitwise_and), bitwise(np.bitwise_or)
bitwise_xor, bitwise_invert = bitwise(np.bitwise_xor), bitwise(np.invert)
bitwise_left_shift = bitwise(np.left_shift, "int8")
bitwise_right_shift = bitwise(np.right_shift, "int8")


def in_place(function):
    def apply(x, operand):
        result = function(x, operand)
        if (result.dtype, result.shape) != (x.dtype, x.shape):
            raise Undefined
        x.low, x.high = result.low, result.high
        return x

    return apply


Bounds.__iadd__, Bounds.__isub__, Bounds.__imul__ = map(in_place, (add, subtract, multiply))
