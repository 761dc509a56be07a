"""Promotion, casts and creation."""

import functools

import numpy as np

from .bounds import FLOATS, Bounds, Undefined, exactly, extremes, flushed, rounded

__all__ = ["arange", "asarray", "astype", "eye", "full"]


def promote_pair(a, b):
    floats = {a, b} & FLOATS.keys()
    if len(floats) == 2:
        return "float64" if "float64" in floats else "float32"
    return floats.pop() if floats else np.result_type(a, b).name.replace("int16", "int32")


def promoted(*operands):
    dtype = functools.reduce(promote_pair, [x.dtype for x in operands if isinstance(x, Bounds)])
    kinds = {type(x) for x in operands}
    if float in kinds and dtype not in FLOATS:
        return "float32"
    return "int64" if int in kinds and dtype == "bool" else dtype


def float_type(dtype):
    return dtype if dtype in FLOATS else "float32"


def truncated(values, dtype):
    least, greatest = extremes(dtype)
    whole = np.nan_to_num(np.trunc(values))
    inside = np.where(whole >= greatest, 0, np.maximum(whole, least)).astype(dtype)
    return np.where(whole >= greatest, greatest, inside)


def astype(x, dtype):
    if dtype == x.dtype:
        return Bounds(dtype, x.low, x.high)
    if dtype in FLOATS:
        # A long double holds every i64, so that it is rounded once.
        wide = np.longdouble if x.dtype == "int64" else np.float64
        cast = Bounds(dtype, *(rounded(end.astype(wide), dtype) for end in (x.low, x.high)))
        return flushed(cast)
    if dtype == "bool":
        return exactly(dtype, x.low != 0).unknown_where(x.inexact & (x.low <= 0) & (x.high >= 0))
    if x.is_float:
        return Bounds(dtype, truncated(x.low, dtype), truncated(x.high, dtype))
    return exactly(dtype, x.low.astype(dtype)).unknown_where(x.inexact)


def conform(operand, dtype):
    """An array or a host number, as `dtype`."""
    if isinstance(operand, Bounds):
        return astype(operand, dtype)
    if type(operand) is int and dtype not in (*FLOATS, "bool"):
        return exactly(dtype, operand)  # NumPy too raises OverflowError.
    if type(operand) is float and dtype not in FLOATS:
        raise Undefined
    return astype(exactly(np.asarray(operand).dtype.name, operand), dtype)


def asarray(values, dtype, device=None):
    x = exactly(values.dtype.name, values)
    return astype(flushed(x) if x.is_float else x, dtype)


def full(shape, value, dtype, device=None):
    return conform(value, dtype).moved(lambda end: np.full(shape, end))


def arange(start, stop, step, dtype, device=None):
    values = np.arange(start, stop, step)
    result = asarray(values, dtype)
    if not np.array_equal(result.low, values):
        raise Undefined
    return result


def eye(rows, columns, k, dtype, device=None):
    return asarray(np.eye(rows, columns, k), dtype)
