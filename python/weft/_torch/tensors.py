"""PyTorch's types and memory layouts, and copies of tensors to a device and back."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.utils.dlpack import to_dlpack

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
    strides = example_sizes(tensor.stride())
    return sorted(range(tensor.ndim), key=lambda axis: -strides[axis])


def inverse(order: Sequence[int]) -> list[int]:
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
    tensor = tensor.detach().cpu().resolve_neg()
    if tensor.is_contiguous():
        return weft.from_dlpack(to_dlpack(tensor), device=device, copy=True)
    order = memory_order(tensor)
    return weft.permute_dims(upload(tensor.permute(order).contiguous(), device), inverse(order))


class Download:
    """Copies arrays into tensors that have the device and the strides of an example."""

    def __init__(self, example: torch.Tensor) -> None:
        self._device = example.device
        self._spacing = spacing(example)
        overlaps = self._spacing == "overlap"
        self._order = list(range(example.ndim)) if overlaps else memory_order(example)
        self._inverse = inverse(self._order)
        self._strides = example.stride() if is_fixed(example.stride()) and not overlaps else None

    def __call__(self, array: Array) -> torch.Tensor:
        ordered = weft.permute_dims(array, self._order)
        tensor: torch.Tensor = torch.from_dlpack(ordered.__dlpack__(copy=True))
        tensor = tensor.contiguous().to(self._device)
        # In place, since autograd restricts what may be done with a view.
        if self._strides is not None and self._spacing == "dense":
            return tensor.as_strided_(array.shape, self._strides)
        tensor.as_strided_(array.shape, [tensor.stride(axis) for axis in self._inverse])
        if self._strides is None:
            return tensor
        return tensor.new_empty_strided(array.shape, self._strides).copy_(tensor)
