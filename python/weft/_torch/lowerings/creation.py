"""Arrays made from nothing. Those that PyTorch leaves uninitialised hold zeros."""

from typing import Any

import weft
from weft import Array, Device, DType
from weft._torch.lowerings.common import Sizes, cast, fit, is_float
from weft._torch.table import aten, lowers, prims


@lowers(aten.full.default, creates=True)
def _full(size: Sizes, value: float, *, dtype: DType, device: Device) -> Array:
    return weft.full(size, fit(value, dtype), dtype, device=device)


@lowers(aten.full_like, aten.fill.Scalar, creates=True)
def _full_like(x: Array, value: float, **result: Any) -> Array:
    return _full(x.shape, value, **result)


@lowers(aten.scalar_tensor, creates=True)
def _scalar(value: float, **result: Any) -> Array:
    return _full((), value, **result)


@lowers(aten.empty.memory_format, aten.empty_strided, aten.empty_permuted, creates=True)
def _empty(size: Sizes, *layout: Any, **result: Any) -> Array:
    return _full(size, 0, **result)


@lowers(aten.empty_like, creates=True)
def _empty_like(x: Array, **result: Any) -> Array:
    return _full(x.shape, 0, **result)


@lowers(aten.new_empty_strided, creates=True)
def _new_empty(x: Array, size: Sizes, stride: Sizes, **result: Any) -> Array:
    return _full(size, 0, **result)


@lowers(aten.arange.start_step, creates=True)
def _arange(start: float, end: float, step: float = 1, *, dtype: DType, device: Device) -> Array:
    if is_float(dtype):
        return weft.arange(start, end, step, dtype=dtype, device=device)
    if dtype == weft.int64:
        return weft.arange(int(start), int(end), int(step), device=device)
    count = weft.arange(start, end, step, device=device).size
    return cast(weft.arange(count, device=device) * int(step) + int(start), dtype)


@lowers(prims.iota, creates=True)
def _iota(length: int, *, start: int, step: int, requires_grad: bool, **result: Any) -> Array:
    return _arange(start, start + length * step, step, **result)
