"""Random numbers, as functions of a seed. `draws` puts them in the place of PyTorch's operators."""

import math
from collections.abc import Callable
from typing import Any

import weft
from weft import Array, Device, DType
from weft._torch.lowerings.common import Operand, Sizes, cast
from weft._torch.table import aten, lowers

DRAWS: dict[Any, Callable[..., Array]] = {}

_DIGITS = {weft.bfloat16: 8, weft.float16: 11}


def _scramble(words: Array) -> Array:
    """MurmurHash3's last step: each bit of a word changes each bit of the result."""
    words = (words ^ (words >> 16)) * 0x85EBCA6B
    words = (words ^ (words >> 13)) * 0xC2B2AE35
    return words ^ (words >> 16)


class _Stream:
    """Independent arrays from one seed. Unlike a key of `weft.random`, that is an array."""

    def __init__(self, seed: Array, dtype: DType) -> None:
        self._low, self._high = cast(seed, weft.uint32)
        self.dtype = dtype

    def words(self, like: Array | Sizes) -> Array:
        shape = like.shape if isinstance(like, Array) else like
        places = weft.arange(math.prod(shape), dtype=weft.uint32, device=self._low.device)
        self._high = self._high + 0x9E3779B9
        mixed = _scramble(_scramble(weft.reshape(places, shape) + self._low) ^ self._high)
        return _scramble(mixed + self._high)

    def uniform(self, like: Array | Sizes, digits: int = 24) -> Array:
        """Multiples of 2^-digits in [0, 1)."""
        if self.dtype == weft.float64:
            return cast(self.integers(like, 2**53), weft.float64) * 2.0**-53
        return cast(self.words(like) >> (32 - digits), weft.float32) * 2.0**-digits

    def normal(self, like: Array | Sizes) -> Array:
        radius = weft.sqrt(weft.log1p(-self.uniform(like)) * -2)
        return radius * weft.cos(self.uniform(like) * math.tau)

    def integers(self, like: Array | Sizes, bound: int = 2**63 - 1) -> Array:
        high, low = (cast(self.words(like), weft.int64) for _ in range(2))
        return ((high >> 1 << 32) | low) % bound


def _draws(*operations: Any) -> Callable[[Callable[..., Array]], None]:
    """Enters a function that takes a stream, and then the operators' positional arguments."""

    def enter(function: Callable[..., Array]) -> None:
        @lowers(creates=True)
        def draw(seeds: Array, number: int, *args: Any, dtype: DType, device: Device) -> Array:
            return cast(function(_Stream(seeds[number], dtype), *args), dtype)

        draw.__name__ = function.__name__.strip("_")
        DRAWS.update(dict.fromkeys(operations, draw))

    return enter


@_draws(aten.rand.default, aten.rand_like.default, aten.uniform.default)
def _uniform(stream: _Stream, like: Array | Sizes, low: float = 0, high: float = 1) -> Array:
    # With more digits than the type has, some would round up to 1.
    return stream.uniform(like, _DIGITS.get(stream.dtype, 24)) * (high - low) + low


@_draws(aten.randn.default, aten.randn_like.default, aten.normal_functional.default)
def _normal(stream: _Stream, like: Array | Sizes, mean: float = 0, deviation: float = 1) -> Array:
    return stream.normal(like) * deviation + mean


@_draws(aten.normal.Tensor_Tensor, aten.normal.Tensor_float, aten.normal.float_Tensor)
def _normal_around(stream: _Stream, mean: Operand, deviation: Operand = 1) -> Array:
    shapes = (x.shape for x in (mean, deviation) if isinstance(x, Array))
    return stream.normal(weft.broadcast_shapes(*shapes)) * deviation + mean


@_draws(aten.normal.float_float)
def _normal_of_size(stream: _Stream, mean: float, deviation: float, size: Sizes) -> Array:
    return stream.normal(size) * deviation + mean


@_draws(aten.bernoulli.default, aten.bernoulli.p, aten.bernoulli.Tensor)
def _bernoulli(stream: _Stream, x: Array, p: Operand | None = None) -> Array:
    return stream.uniform(x) < (x if p is None else p)


@_draws(aten.exponential.default)
def _exponential(stream: _Stream, x: Array, rate: float = 1) -> Array:
    """Never 0, since Gumbel's noise is its logarithm."""
    return weft.log1p(-weft.maximum(stream.uniform(x), 2.0**-24)) / -rate


@_draws(aten.randint.low)
def _integers(stream: _Stream, low: int, high: int, like: Array | Sizes) -> Array:
    return stream.integers(like, min(high - low, 2**63 - 1)) + low


@_draws(aten.randint.default)
def _integers_below(stream: _Stream, high: int, size: Sizes) -> Array:
    return stream.integers(size, high)


@_draws(aten.randint_like.default, aten.randint_like.low_dtype)
def _integers_like(stream: _Stream, x: Array, *bounds: int) -> Array:
    values = range(*bounds)
    return stream.integers(x, values.stop - values.start) + values.start


@_draws(aten.randperm.default)
def _permutation(stream: _Stream, count: int) -> Array:
    return weft.argsort(stream.words([count]))
