"""Views, joins and padding."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import weft
from weft import Array
from weft._torch.lowerings.common import Sizes, along, at_axis, fit, gradient_of, positions
from weft._torch.table import aten, lowers, prims
from weft.nn import functional

lowers(aten.view.default, aten._unsafe_view)(weft.reshape)
lowers(aten.unsqueeze)(weft.expand_dims)
lowers(aten.tril.default)(weft.tril)
lowers(aten.triu.default)(weft.triu)


@lowers(aten.alias, aten.clone, aten.detach, aten.lift_fresh_copy, aten.lift_fresh, prims.view_of)
def _same(x: Array) -> Array:
    return x


@lowers(aten.sym_size.int)
def _size(x: Array, dim: int) -> int:
    return x.shape[dim]


@lowers(aten.sym_numel.default)
def _count(x: Array) -> int:
    return x.size


@lowers(aten.permute)
def _permute(x: Array, dims: Sizes) -> Array:
    return weft.permute_dims(x, dims)


@lowers(aten.t)
def _reverse_axes(x: Array) -> Array:
    return weft.permute_dims(x, range(x.ndim)[::-1])


@lowers(aten.transpose.int, along_axis=True)
def _transpose(x: Array, dim0: int, dim1: int) -> Array:
    return weft.swapaxes(x, dim0, dim1)


@lowers(aten.squeeze.dim, aten.squeeze.dims, along_axis=True)
def _squeeze(x: Array, dim: Sizes | int) -> Array:
    dims = [dim] if isinstance(dim, int) else dim
    return weft.squeeze(x, [axis for axis in dims if x.shape[axis] == 1])


@lowers(aten.expand)
def _expand(x: Array, size: Sizes, *, implicit: bool = False) -> Array:
    old = (1,) * (len(size) - x.ndim) + x.shape
    return weft.broadcast_to(
        x, [was if new == -1 else new for was, new in zip(old, size, strict=True)]
    )


@lowers(prims.broadcast_in_dim)
def _broadcast_in_dim(x: Array, shape: Sizes, kept: Sizes) -> Array:
    new_axes = [axis for axis in range(len(shape)) if axis not in kept]
    return weft.broadcast_to(weft.expand_dims(x, new_axes), shape)


@lowers(aten.flip, along_axis=True)
def _flip(x: Array, dims: Sizes) -> Array:
    return weft.flip(x, dims) if dims else x


@lowers(aten.slice.Tensor)
def _slice(
    x: Array, dim: int = 0, start: int | None = None, end: int | None = None, step: int = 1
) -> Array:
    return x[at_axis(x, dim, slice(start, end, step))]


@lowers(aten.select.int)
def _select(x: Array, dim: int, index: int) -> Array:
    return x[at_axis(x, dim, index)]


@lowers(aten.split_with_sizes.default)
def _split(x: Array, sizes: Sizes, dim: int = 0) -> Sequence[Array]:
    return weft.split(x, [sum(sizes[:count]) for count in range(1, len(sizes))], dim)


@lowers(aten.diagonal.default)
def _diagonal(x: Array, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Array:
    matrices = weft.moveaxis(x, (dim1, dim2), (-2, -1))
    corner = matrices[..., max(-offset, 0) :, max(offset, 0) :]
    side = min(corner.shape[-2:])
    return functional.flatten(corner[..., :side, :side], -2)[..., :: side + 1]


@lowers(aten.unfold)
def _unfold(x: Array, dim: int, size: int, step: int) -> Array:
    if x.ndim == 0:
        return x[None][:size]
    starts = positions((x.shape[dim] - size) // step + 1, x) * step
    windows = weft.take(x, starts[:, None] + positions(size, x), dim)
    return weft.moveaxis(windows, dim % x.ndim + 1, -1)


def _strided_places(memory: Array, size: Sizes, stride: Sizes, offset: int) -> Array:
    last = offset + sum((count - 1) * step for count, step in zip(size, stride, strict=True))
    if all(size) and not 0 <= offset <= last < memory.size:
        raise IndexError(
            f"as_strided: it reaches elements {offset} to {last} of a tensor that has "
            f"{memory.size}. Pass the tensor that owns the memory into the compiled function."
        )
    places = weft.full(size, offset, device=memory.device)
    for axis, (count, step) in enumerate(zip(size, stride, strict=True)):
        places = places + along(positions(count, memory) * step, axis, len(size))
    return places


@lowers()
def read_strided(x: Array, order: Sizes, size: Sizes, stride: Sizes, offset: int) -> Array:
    """`as_strided` of a dense tensor whose axes lie in memory in `order`."""
    memory = weft.reshape(weft.permute_dims(x, order), -1)
    return weft.take(memory, _strided_places(memory, size, stride, offset))


@lowers(aten.resize.default, lacks=lambda x, *_, **__: not x.is_contiguous())
def _resize(x: Array, size: Sizes) -> Array:
    return weft.reshape(functional.pad(weft.reshape(x, -1), (0, math.prod(size) - x.size)), size)


@lowers(aten.repeat)
def _repeat(x: Array, repeats: Sizes) -> Array:
    return weft.tile(x, repeats)


@lowers(aten.cat.default, promotes=True)
def _concatenate(arrays: list[Array], dim: int = 0) -> Array:
    # An empty vector may be joined to any shape.
    joined = [x for x in arrays if x.shape != (0,)]
    return weft.concat(joined, dim) if joined else arrays[0]


@lowers(aten.constant_pad_nd)
def _pad_with_constant(x: Array, pad: Sizes, value: float = 0) -> Array:
    return functional.pad(x, pad, value=fit(value, x.dtype))


def _pad(x: Array, pad: Sizes, *, mode: Any) -> Array:
    return functional.pad(x, pad, mode)


for _axes in (1, 2, 3):
    lowers(getattr(aten, f"reflection_pad{_axes}d"))(functools.partial(_pad, mode="reflect"))
    _replicate = functools.partial(_pad, mode="replicate")
    lowers(getattr(aten, f"replication_pad{_axes}d"))(_replicate)
    lowers(getattr(aten, f"replication_pad{_axes}d_backward"))(gradient_of(_replicate))
