"""PyTorch's types and memory layouts, and copies of tensors to a device and back."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch._C import _to_dlpack

import weft
from weft import Array, Device, DType

DTYPES: dict[torch.dtype, DType] = {
    torch.bool: weft.bool_,
    torch.uint8: weft.uint8,
    torch.int8: weft.int8,
    torch.uint32: weft.uint32,
    torch.int32: weft.int32,
    torch.int64: weft.int64,
    torch.float16: weft.float16,
    torch.bfloat16: weft.bfloat16,
    torch.float32: weft.float32,
    torch.float64: weft.float64,
}
_MAX_AXES = 12
_UNKNOWN_SIZE = 2**20


def why_not_held(tensor: torch.Tensor, device: Device) -> str | None:
    """What keeps such a tensor off the device."""
    if tensor.dtype not in DTYPES:
        return f"Weft has no {tensor.dtype}"
    if not device.supports(DTYPES[tensor.dtype]):
        return f"{device.id} has no {tensor.dtype}"
    if tensor.layout != torch.strided or tensor.is_nested:
        return "Weft has no sparse or nested tensors"
    if tensor.device.type == "meta":
        return "a meta tensor has no values"
    if tensor.ndim > _MAX_AXES:
        return f"an array has at most {_MAX_AXES} axes"
    return None


def is_fixed(sizes: Sequence[Any]) -> bool:
    return all(isinstance(size, int) for size in sizes)


def example_sizes(sizes: Sequence[Any]) -> list[int]:
    """Symbolic sizes as they were while the graph was traced. Comparing them would add guards."""
    hints = (size if isinstance(size, int) else size.node.hint for size in sizes)
    return [_UNKNOWN_SIZE if hint is None else int(hint) for hint in hints]


def memory_order(tensor: torch.Tensor) -> list[int]:
    """Its axes, from the outermost in memory to the innermost."""
    return _order_of(tuple(example_sizes(tensor.stride())))[0]


@functools.lru_cache(256)
def _order_of(strides: tuple[int, ...]) -> tuple[list[int], list[int]]:
    """The axes by falling stride, and the permutation that undoes this one."""
    order = sorted(range(len(strides)), key=strides.__getitem__, reverse=True)
    return order, _inverse(order)


def _inverse(order: Sequence[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)


def spacing(tensor: torch.Tensor) -> str:
    """Whether its elements are "dense", have "gaps" between them, or may "overlap"."""
    sizes, strides = example_sizes(tensor.shape), example_sizes(tensor.stride())
    found, reach = "dense", 1
    for axis in reversed(memory_order(tensor) if all(sizes) else []):
        if sizes[axis] == 1:
            continue
        if strides[axis] < reach:
            return "overlap"
        if strides[axis] > reach:
            found = "gaps"
        reach += (sizes[axis] - 1) * strides[axis]
    return found


def upload(tensor: torch.Tensor, device: Device) -> Array:
    """A copy that keeps the order of the tensor's memory, so that the host rearranges nothing."""
    if not tensor.is_cpu or tensor.is_neg():
        tensor = tensor.detach().cpu().resolve_neg()
    if tensor.is_contiguous():
        return weft.from_dlpack(_to_dlpack(tensor), device=device, copy=True)
    order, back = _order_of(tensor.stride())
    ordered = weft.permute_dims(weft.from_dlpack(_to_dlpack(tensor)), order)
    return weft.permute_dims(weft.from_dlpack(ordered, device=device, copy=True), back)


class Download:
    """Copies arrays into tensors that have the device and the strides of an example."""

    def __init__(self, example: torch.Tensor) -> None:
        self._device, self._dtype = example.device, example.dtype
        found = spacing(example)
        self._order = list(range(example.ndim)) if found == "overlap" else memory_order(example)
        self._is_plain = example.is_cpu and example.dtype != torch.bfloat16
        self._is_permuted = self._order != sorted(self._order)
        self._has_gaps = found == "gaps"
        is_known = is_fixed(example.stride()) and found != "overlap"
        self._strides = example.stride() if is_known else None

    def __call__(self, array: Array) -> torch.Tensor:
        ordered = weft.permute_dims(array, self._order) if self._is_permuted else array
        tensor = torch.from_numpy(np.asarray(ordered))
        if not self._is_plain:
            tensor = tensor.to(self._device, self._dtype)
        # In place, since autograd restricts what may be done with a view.
        if self._is_permuted:
            tensor.as_strided_(array.shape, [tensor.stride(axis) for axis in _inverse(self._order)])
        if self._strides is None or self._strides == tensor.stride():
            return tensor
        if self._has_gaps:
            return tensor.new_empty_strided(array.shape, self._strides).copy_(tensor)
        return tensor.as_strided_(array.shape, self._strides)  # They differ on axes of size 1.
