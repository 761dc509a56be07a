"""The least and the greatest value that each element of a result may have.

Floats are held in f64, where -0 is below 0. NaN at both ends says that it must be NaN. The type's
whole range says that nothing is known, so it admits NaN too.
"""

from dataclasses import dataclass

import numpy as np

# The bits of the significand, and the exponent of the least normal number.
FLOATS = {
    "float16": (11, -14),
    "bfloat16": (8, -126),
    "float32": (24, -126),
    "float64": (53, -1022),
}


class Undefined(Exception):
    """Weft refuses this call, or the bounds do not decide what it does."""


@dataclass
class Bounds:
    dtype: str
    low: np.ndarray
    high: np.ndarray

    def __post_init__(self):
        self.low, self.high = np.asarray(self.low), np.asarray(self.high)

    shape = property(lambda self: self.low.shape)
    ndim = property(lambda self: self.low.ndim)
    size = property(lambda self: self.low.size)
    is_float = property(lambda self: self.dtype in FLOATS)
    nan = property(lambda self: self.low != self.low)
    inexact = property(lambda self: self.low < self.high)

    @property
    def unknown(self):
        least, greatest = extremes(self.dtype)
        return (self.low == least) & (self.high == greatest)

    def moved(self, move):
        """After a function that keeps the order of values, such as one that only moves them."""
        return Bounds(self.dtype, move(self.low), move(self.high))

    def unknown_where(self, mask):
        least, greatest = extremes(self.dtype)
        return Bounds(
            self.dtype, np.where(mask, least, self.low), np.where(mask, greatest, self.high)
        )

    def either_zero(self):
        if not self.is_float:
            return self
        low, high = self.low, self.high
        return Bounds(self.dtype, np.where(low == 0, -0.0, low), np.where(high == 0, 0.0, high))

    def certain(self):
        if self.inexact.any():
            raise Undefined
        return self.low

    def admits(self, values):
        if not self.is_float:
            return (self.low <= values) & (values <= self.high)
        places = ranks(values)
        within = (ranks(self.low) <= places) & (places <= ranks(self.high))
        return self.unknown | np.where(np.isnan(values), self.nan, within & ~self.nan)

    def __getitem__(self, key):
        key = certain_key(key)
        return self.moved(lambda values: values[key])

    def __setitem__(self, key, values):
        from .types import conform

        key, values = certain_key(key), conform(values, self.dtype)
        low, high = self.low.copy(), self.high.copy()
        low[key], high[key] = values.low, values.high
        self.low, self.high = low, high


def certain_key(key):
    parts = key if isinstance(key, tuple) else (key,)
    # NumPy lets an empty mask stand for an axis of any size.
    if any(isinstance(part, Bounds) and part.dtype == "bool" and not part.size for part in parts):
        raise Undefined
    return tuple(part.certain() if isinstance(part, Bounds) else part for part in parts)


def extremes(dtype):
    if dtype in FLOATS:
        return -np.inf, np.inf
    if dtype == "bool":
        return False, True
    return np.iinfo(dtype).min, np.iinfo(dtype).max


def exactly(dtype, values):
    values = np.asarray(values, np.float64 if dtype in FLOATS else dtype)
    return Bounds(dtype, values, values)


def flip_negatives(bits):
    return bits ^ ((bits >> 63) & np.iinfo(np.int64).max)


def ranks(values):
    """Integers in the order of the floats."""
    return flip_negatives(np.asarray(values, np.float64).view(np.int64))


def hull(dtype, candidates):
    """The bounds of some arrays, element by element."""
    if len(candidates) == 1:
        return exactly(dtype, candidates[0])
    stacked = np.stack(np.broadcast_arrays(*candidates))
    if dtype not in FLOATS:
        return Bounds(dtype, stacked.min(0), stacked.max(0))
    places, nan = ranks(stacked), np.isnan(stacked)
    low, high = (flip_negatives(end).view(np.float64) for end in (places.min(0), places.max(0)))
    return Bounds(dtype, low, high).unknown_where(nan.any(0) & ~nan.all(0))


def working(dtype):
    """The float type in which arithmetic on a type is done."""
    return "float64" if dtype == "float64" else "float32"


def epsilon(dtype):
    return 2.0 ** (1 - FLOATS[dtype][0])


def tiny(dtype):
    return 2.0 ** FLOATS[dtype][1]


def huge(dtype):
    return (2 - epsilon(dtype)) * 2.0 ** (1 - FLOATS[dtype][1])


def ulp(values, dtype):
    bits, least = FLOATS[dtype]
    return np.ldexp(1.0, np.maximum(np.frexp(values)[1], least + 1) - bits)


def rounded(values, dtype):
    """To nearest even, once."""
    if dtype != "bfloat16":
        return np.asarray(values).astype(dtype).astype(np.float64)
    step = ulp(values, dtype)
    nearest = (np.rint(values / step) * step).astype(np.float64)
    return np.where(np.abs(nearest) > huge(dtype), nearest * np.inf, nearest)


def widened(x, error):
    """By a distance, or by a function that gives one for each end. Infinities stay."""

    def shift(end, direction):
        distance = error(end) if callable(error) else error
        return np.where(np.isfinite(end) & (distance != 0), end + direction * distance, end)

    return Bounds(x.dtype, shift(x.low, -1), shift(x.high, 1))


def within_ulps(x, count, dtype=None):
    """Zeros stay exact. In f64, NumPy's own error of up to 2 ulp counts too."""
    dtype = dtype or working(x.dtype)
    count += 2 * (dtype == "float64")
    return widened(x, lambda end: count * ulp(end, dtype) * (end != 0))


def flushed(x):
    """A GPU may give 0 for a subnormal number."""
    least = tiny(working(x.dtype))
    subnormal = (x.low < least) & (x.high > -least) & ((x.low != 0) | (x.high != 0))
    if not subnormal.any():
        return x
    low = np.where(subnormal & (x.low >= 0), -0.0, x.low)
    return Bounds(x.dtype, low, np.where(subnormal & (x.high <= 0), 0.0, x.high))


def chosen(result, *sources):
    """Values picked by comparing. Zeros tie, and so do subnormal numbers that are read as 0."""
    if not result.is_float:
        return result
    least = tiny(working(result.dtype))
    sizes = (np.abs(end) for x in sources for end in (x.low, x.high))
    reach = least * any(((size > 0) & (size < least)).any() for size in sizes)
    low = np.where(np.abs(result.low) < least, -reach, result.low)
    return Bounds(result.dtype, low, np.where(np.abs(result.high) < least, reach, result.high))


def settled(x):
    """Adds the rounding to the type, which a fused step may skip."""
    types = {x.dtype, working(x.dtype)} - {"float64"}
    ends = [x.low, x.high]
    if len(types) == 2:
        ends += [rounded(end, "float32") for end in ends]
    if types:
        ends += [rounded(end, x.dtype) for end in ends]
    return flushed(hull(x.dtype, ends))
