"""What the lowerings share."""

from collections.abc import Callable, Sequence
from typing import Any

import weft
from weft import Array, DType

Operand = Array | float
Sizes = Sequence[int]

HALVES = (weft.float16, weft.bfloat16)


def is_float(dtype: DType) -> bool:
    return weft.isdtype(dtype, "real floating")


def cast(x: Array, dtype: DType) -> Array:
    return weft.astype(x, dtype, copy=False)


def widen(x: Array) -> Array:
    """16-bit floats as f32, in which PyTorch computes with them."""
    return cast(x, weft.float32) if x.dtype in HALVES else x


def fit(number: Any, dtype: DType) -> Any:
    """A host number as PyTorch converts it to `dtype`: integers wrap. Arrays pass."""
    if number is None or isinstance(number, Array):
        return number
    if dtype == weft.bool_:
        return bool(number)
    if is_float(dtype):
        return float(number)
    limits = weft.iinfo(dtype)
    return (int(number) - limits.min) % 2**limits.bits + limits.min


def gradient_of(forward: Callable[..., Array]) -> Callable[..., Array]:
    """A backward operator, which takes the result's gradient and then the forward's arguments."""

    def backward(grad: Array, x: Array, *options: Any) -> Array:
        result, pull_back = weft.vjp(lambda x: forward(x, *options), x)
        gradient: Array = pull_back(cast(grad, result.dtype))[0]
        return gradient

    return backward


def positions(count: int, like: Array) -> Array:
    return weft.arange(count, device=like.device)


def along(vector: Array, axis: int, ndim: int) -> Array:
    """A vector that broadcasts along `axis` of an array with `ndim` axes."""
    return weft.reshape(vector, (vector.size, *[1] * (ndim - 1 - axis % ndim)))


def at_axis(x: Array, axis: int, index: Any) -> tuple[Any, ...]:
    """The key that applies `index` to one axis of `x`."""
    return (*[slice(None)] * (axis % x.ndim), index)


def per_axis(sizes: Sizes | int, count: int) -> list[int]:
    """In ATen, one size stands for all axes."""
    sizes = [sizes] if isinstance(sizes, int) else list(sizes)
    return sizes * count if len(sizes) == 1 else sizes
