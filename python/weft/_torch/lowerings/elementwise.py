"""Arithmetic, comparisons and activations."""

import functools
import math
from collections.abc import Callable
from typing import Any

import torch
import torch._inductor.inductor_prims  # It defines prims.fma.

import weft
from weft import Array, Device, DType
from weft._torch.lowerings.common import HALVES, Operand, cast, fit, is_float, widen
from weft._torch.table import aten, lowers, prims
from weft._torch.tensors import DTYPES
from weft.nn import functional

_TORCH_DTYPES = {ours: theirs for theirs, ours in DTYPES.items()}

_NAMED_ALIKE = [
    *("abs", "acos", "acosh", "asin", "asinh", "atan", "atanh", "ceil", "cos", "cosh", "erf"),
    *("exp", "expm1", "floor", "log", "log10", "log1p", "log2", "reciprocal", "rsqrt", "sin"),
    *("sinh", "sqrt", "tan", "tanh", "trunc"),
]
_ACTIVATIONS = [
    *("gelu", "hardsigmoid", "hardswish", "leaky_relu", "mish", "relu", "sigmoid", "silu"),
    "softplus",
]
for _name in _NAMED_ALIKE:
    lowers(getattr(aten, _name).default, promotes=True)(getattr(weft, _name))
for _name in _ACTIVATIONS:
    lowers(getattr(aten, _name).default, promotes=True)(getattr(functional, _name))
for _name in ("isinf", "isnan", "signbit", "logical_and", "logical_or", "logical_xor"):
    lowers(getattr(aten, _name).default)(getattr(weft, _name))
lowers(aten.logical_not.default)(weft.logical_not)
lowers(aten.bitwise_not.default)(weft.bitwise_invert)
lowers(aten.neg.default)(weft.negative)
lowers(aten.round.default)(weft.round)


def _operand(x: Operand, dtype: DType, is_factor: bool) -> Any:
    if not isinstance(x, Array):
        return fit(x, dtype)
    stays_wide = is_factor and x.ndim == 0 and x.dtype != dtype and dtype in HALVES
    return cast(x, weft.float32 if stays_wide else dtype)


def _binary(
    *operations: Any, scales: bool = False
) -> Callable[[Callable[..., Array]], Callable[..., Array]]:
    """Enters a function whose two operands, arrays or numbers, have the type of its result.

    If it `scales`, a factor without axes is not rounded to 16 bits, which a count or a loss scale
    may not fit.
    """

    def enter(function: Callable[..., Array]) -> Callable[..., Array]:
        @lowers(*operations, creates=True)
        def lower(a: Any, b: Any, *args: Any, dtype: DType, device: Device, **kwargs: Any) -> Array:
            if not isinstance(a, Array) and not isinstance(b, Array):
                a = weft.full((), fit(a, dtype), dtype, device=device)
            return function(_operand(a, dtype, scales), _operand(b, dtype, scales), *args, **kwargs)

        return function

    return enter


_binary(aten.mul, scales=True)(weft.multiply)
_binary(aten.div.Tensor, aten.div.Scalar, aten.true_divide, scales=True)(weft.divide)
_binary(aten.remainder)(weft.remainder)
_binary(aten.floor_divide)(weft.floor_divide)
_binary(aten.maximum)(weft.maximum)
_binary(aten.minimum)(weft.minimum)
_binary(aten.bitwise_left_shift, aten.__lshift__)(weft.bitwise_left_shift)
_binary(aten.bitwise_right_shift, aten.__rshift__)(weft.bitwise_right_shift)
for _name in ("atan2", "copysign", "hypot", "logaddexp", "nextafter"):
    _binary(getattr(aten, _name))(getattr(weft, _name))
for _name in ("bitwise_and", "bitwise_or", "bitwise_xor"):
    _binary(getattr(aten, _name))(getattr(weft, _name))


def _scaled(x: Operand, factor: float, beside: Operand) -> Any:
    if factor == 1:
        return x
    if isinstance(x, Array):
        return widen(x) * fit(factor, x.dtype)
    return fit(x * factor, weft.result_type(beside))


@_binary(aten.add)
def _add(a: Operand, b: Operand, alpha: float = 1) -> Array:
    return weft.add(a, _scaled(b, alpha, a))


@_binary(aten.sub)
def _subtract(a: Operand, b: Operand, alpha: float = 1) -> Array:
    return weft.subtract(a, _scaled(b, alpha, a))


@lowers(prims.fma, promotes=True)
def _multiply_add(a: Operand, b: Operand, c: Operand) -> Array:
    return weft.add(weft.multiply(a, b), c)


@_binary(aten.fmod)
def _fmod(a: Any, b: Any) -> Array:
    """The remainder that has the sign of `a`."""
    if is_float(weft.result_type(a, b)):
        return weft.copysign(weft.remainder(abs(a), abs(b)), a)
    rest = weft.remainder(a, b)
    return weft.where((rest != 0) & ((a < 0) != (b < 0)), rest - b, rest)


@_binary(aten.div.Tensor_mode, aten.div.Scalar_mode)
def _divide(a: Operand, b: Operand, rounding_mode: str | None = None) -> Array:
    if rounding_mode is None:
        return weft.divide(a, b)
    if rounding_mode == "floor":
        return weft.floor_divide(a, b)
    dtype = weft.result_type(a, b)
    if is_float(dtype):
        return weft.trunc(cast(weft.divide(a, b), dtype))
    return weft.floor_divide(a - _fmod(a, b), b)


# PyTorch computes these powers in the same ways, with their own results for -0 and -inf.
_POWERS: dict[float, Callable[[Array], Array]] = {
    2: lambda x: x * x,
    3: lambda x: x * x * x,
    0.5: weft.sqrt,
    -0.5: weft.rsqrt,
    -1: weft.reciprocal,
    -2: lambda x: 1 / (x * x),
}


@_binary(aten.pow)
def _power(base: Any, exponent: Operand) -> Array:
    if isinstance(exponent, float) and exponent in _POWERS:
        return _POWERS[exponent](widen(base))
    if isinstance(exponent, bool):
        return weft.logical_or(base, not exponent)
    return weft.pow(base, exponent)


@_binary(aten.fmax)
def _fmax(a: Array, b: Array) -> Array:
    return weft.where(weft.isnan(b) | (a > b), a, b)


@_binary(aten.fmin)
def _fmin(a: Array, b: Array) -> Array:
    return weft.where(weft.isnan(b) | (a < b), a, b)


def _compare(function: Callable[..., Array], a: Array, b: Operand) -> Array:
    """In PyTorch's common type, to which a number or an array without axes yields."""
    examples: list[Any] = [
        torch.empty([1] * min(x.ndim, 1), dtype=_TORCH_DTYPES[x.dtype], device="meta")
        if isinstance(x, Array)
        else x
        for x in (a, b)
    ]
    dtype = DTYPES.get(torch.result_type(*examples), weft.int32)
    return function(cast(a, dtype), cast(b, dtype) if isinstance(b, Array) else fit(b, dtype))


for _operation, _function in [
    (aten.eq, weft.equal),
    (aten.ne, weft.not_equal),
    (aten.lt, weft.less),
    (aten.le, weft.less_equal),
    (aten.gt, weft.greater),
    (aten.ge, weft.greater_equal),
]:
    lowers(_operation.Tensor, _operation.Scalar)(functools.partial(_compare, _function))


@lowers(aten.where.self, creates=True)
def _where(condition: Array, a: Array, b: Array, *, dtype: DType, device: Device) -> Array:
    return weft.where(cast(condition, weft.bool_), cast(a, dtype), cast(b, dtype))


lowers(aten.clamp_max, promotes=True)(weft.minimum)


@lowers(aten.clamp, aten.clamp_min, promotes=True)
def _clamp(x: Array, low: Operand | None = None, high: Operand | None = None) -> Array:
    if low is not None:
        x = weft.maximum(x, low)
    return x if high is None else weft.minimum(x, high)


@lowers(aten.hardtanh)
def _hardtanh(x: Array, low: float = -1, high: float = 1) -> Array:
    return _clamp(x, fit(low, x.dtype), fit(high, x.dtype))


@lowers(aten.sign)
def _sign(x: Array) -> Array:
    return x if x.dtype == weft.bool_ else weft.where(weft.isnan(x), 0, weft.sign(x))


@lowers(aten.exp2, promotes=True)
def _exp2(x: Array) -> Array:
    return weft.pow(2.0, x)


@lowers(aten.round.decimals)
def _round_decimals(x: Array, *, decimals: int) -> Array:
    scale = math.pow(10, abs(decimals))
    if decimals < 0:
        return weft.round(widen(x) / scale) * scale
    return weft.round(widen(x) * scale) / scale


@lowers(aten.elu)
def _elu(x: Array, alpha: float = 1, scale: float = 1, input_scale: float = 1) -> Array:
    x = widen(x)
    return weft.where(x > 0, x, alpha * weft.expm1(x * input_scale)) * scale


@lowers(aten._to_copy, prims.convert_element_type, creates=True)
def _convert(x: Array, *_: Any, dtype: DType, device: Device) -> Array:
    # PyTorch takes a float to a narrow integer by way of a wide one, so it wraps.
    wraps = is_float(x.dtype) and dtype in (weft.uint8, weft.int8)
    return cast(cast(x, weft.int32) if wraps else x, dtype)


@lowers(aten.copy.default, creates=True)
def _copy(x: Array, source: Operand, *_: Any, dtype: DType, device: Device) -> Array:
    if not isinstance(source, Array):
        return weft.full_like(x, fit(source, dtype))
    return weft.broadcast_to(_convert(source, dtype=dtype, device=device), x.shape)
