"""Gathers and scatters."""

from collections.abc import Sequence
from typing import Any

import torch

import weft
from weft import Array
from weft._core.internal import alias
from weft._torch.lowerings.common import Operand, at_axis, cast, fit, is_float, positions
from weft._torch.table import always, aten, lowers
from weft.nn import functional

Indices = Sequence[Array | None]


def _from_start(index: Array, size: int) -> Array:
    """Only `x[index]` counts negative indices from the end. Elsewhere they are out of range."""
    return weft.where(index < 0, size, index)


def _corner(shape: Sequence[int], whole_axis: int | None = None) -> tuple[slice, ...]:
    """The part of an array that an index of `shape` covers."""
    return tuple(slice(None if axis == whole_axis else size) for axis, size in enumerate(shape))


def _assigned(x: Array, key: Any, values: Operand) -> Array:
    result = alias(x)
    result[key] = values
    return result


@lowers(aten.embedding)
def _embedding(weight: Array, indices: Array, *for_gradients: Any) -> Array:
    return functional.embedding(indices, weight)


@lowers(aten.index_select.default, along_axis=True)
def _index_select(x: Array, dim: int, index: Array) -> Array:
    return weft.take(x, _from_start(index, x.shape[dim]), dim)


@lowers(aten.gather.default, along_axis=True)
def _gather(x: Array, dim: int, index: Array, *, sparse_grad: bool = False) -> Array:
    if index.size == 0:
        return weft.zeros_like(index, x.dtype)
    covered = x[_corner(index.shape, dim % x.ndim)]
    return weft.take_along_axis(covered, _from_start(index, x.shape[dim]), dim)


def _key(indices: Indices) -> tuple[Any, ...]:
    """An index of u8 is a mask too."""
    return tuple(
        slice(None) if index is None else index != 0 if index.dtype == weft.uint8 else index
        for index in indices
    )


def _has_mask(x: Any, indices: Sequence[Any], *_: Any) -> bool:
    return any(index is not None and index.dtype in (torch.bool, torch.uint8) for index in indices)


def _counts_mask(x: Any, indices: Sequence[Any], values: Any, accumulate: bool = False) -> bool:
    """One value under one mask needs no count."""
    is_fill = sum(index is not None for index in indices) == 1 and values.ndim == 0
    return _has_mask(x, indices) and (accumulate or not is_fill)


@lowers(aten.index.Tensor, aten._unsafe_index.Tensor, waits=_has_mask)
def _index(x: Array, indices: Indices) -> Array:
    return x[_key(indices)]


@lowers(aten.index_put.default, aten._unsafe_index_put, waits=_counts_mask)
def _index_put(x: Array, indices: Indices, values: Array, accumulate: bool = False) -> Array:
    if not accumulate:
        return _assigned(x, _key(indices), values)
    places = weft.reshape(positions(x.size, x), x.shape)[_key(indices)]
    terms = weft.broadcast_to(cast(values, x.dtype), places.shape)
    return weft.reshape(weft.add_along_axis(x.ravel(), places.ravel(), terms.ravel()), x.shape)


@lowers(aten.slice_scatter)
def _slice_scatter(
    x: Array,
    values: Array,
    dim: int = 0,
    start: int | None = None,
    end: int | None = None,
    step: int = 1,
) -> Array:
    return _assigned(x, at_axis(x, dim, slice(start, end, step)), values)


@lowers(aten.select_scatter)
def _select_scatter(x: Array, values: Array, dim: int, index: int) -> Array:
    return _assigned(x, at_axis(x, dim, index), values)


@lowers(aten.diagonal_scatter)
def _diagonal_scatter(
    x: Array, values: Array, offset: int = 0, dim1: int = 0, dim2: int = 1
) -> Array:
    steps = positions(values.shape[-1], x)
    key = (..., steps + max(-offset, 0), steps + max(offset, 0))
    matrices = _assigned(weft.moveaxis(x, (dim1, dim2), (-2, -1)), key, values)
    return weft.moveaxis(matrices, (-2, -1), (dim1, dim2))


@lowers(aten.masked_scatter)
def _masked_scatter(x: Array, mask: Array, source: Array) -> Array:
    x, mask = weft.broadcast_arrays(x, mask)
    if source.size == 0:
        return x
    counts = weft.reshape(weft.cumulative_sum(mask.ravel()), x.shape)
    return weft.where(mask, weft.take(source, weft.where(mask, counts - 1, 0)), x)


def _scatter_extreme(x: Array, dim: int, index: Array, values: Array, is_max: bool) -> Array:
    """The last of repeated indices wins, so the values go in with the best last."""
    if not is_max and is_float(x.dtype):  # NaN has to sort last here too.
        return -_scatter_extreme(-x, dim, index, -values, True)
    order = weft.argsort(values, dim, descending=not is_max)
    index, values = (weft.take_along_axis(each, order, dim) for each in (index, values))
    best = weft.put_along_axis(x, index, values, dim)
    return weft.maximum(x, best) if is_max else weft.minimum(x, best)


def _scatter_product(x: Array, dim: int, index: Array, values: Array) -> Array:
    # Looking each index up has the device check its range.
    places = positions(x.shape[dim], x)
    hits = weft.take(places, index)[..., None] == places
    factors = weft.where(hits, values[..., None], fit(1, x.dtype))
    return x * weft.moveaxis(cast(weft.prod(factors, dim), x.dtype), -1, dim)


def scatter_reduce(
    x: Array, dim: int, index: Array, values: Array, reduce: str, include_self: bool = True
) -> Array:
    """`index` and `values` have one shape, which is that of `x` but along `dim`."""
    if not include_self:
        neutral = {"sum": 0, "mean": 0, "prod": 1}.get(reduce)
        start = values if neutral is None else fit(neutral, x.dtype)
        x = weft.put_along_axis(x, index, start, dim)
    if reduce in ("amax", "amin"):
        return _scatter_extreme(x, dim, index, values, reduce == "amax")
    if reduce == "prod":
        return _scatter_product(x, dim, index, values)
    sums = weft.add_along_axis(x, index, values, dim)
    if reduce == "sum":
        return sums
    counts = weft.add_along_axis(weft.full_like(x, include_self, weft.int32), index, 1, dim)
    counts = weft.maximum(counts, 1)
    return sums / counts if is_float(x.dtype) else cast(sums // counts, x.dtype)


@lowers(aten.scatter.src, aten.scatter.value, aten.scatter_reduce.two, along_axis=True)
def _scatter(
    x: Array,
    dim: int,
    index: Array,
    source: Operand,
    reduce: str | None = None,
    *,
    include_self: bool = True,
) -> Array:
    if index.size == 0:
        return x
    dim %= x.ndim
    if not isinstance(source, Array):
        source = weft.full_like(index, fit(source, x.dtype), x.dtype)
    key, values = _corner(index.shape, dim), source[_corner(index.shape)]
    index = _from_start(index, x.shape[dim])
    if reduce is None:
        part = weft.put_along_axis(x[key], index, values, dim)
    else:
        part = scatter_reduce(x[key], dim, index, values, reduce, include_self)
    return part if part.shape == x.shape else _assigned(x, key, part)


@lowers(aten.scatter_add.default, along_axis=True)
def _scatter_add(x: Array, dim: int, index: Array, source: Array) -> Array:
    return _scatter(x, dim, index, source, "sum")


@lowers(aten.scatter.reduce, aten.scatter.value_reduce, along_axis=True)
def _scatter_with(x: Array, dim: int, index: Array, source: Operand, *, reduce: str) -> Array:
    return _scatter(x, dim, index, source, {"add": "sum", "multiply": "prod"}[reduce])


@lowers(aten._embedding_bag, aten._embedding_bag_forward_only, results=1)
def _embedding_bag(
    weight: Array,
    indices: Array,
    offsets: Array,
    scale_grad_by_freq: bool = False,
    mode: int = 0,
    sparse: bool = False,
    per_sample_weights: Array | None = None,
    include_last_offset: bool = False,
    padding_idx: int = -1,
) -> tuple[Array]:
    rows = functional.embedding(indices, weight)
    if per_sample_weights is not None:
        rows = rows * per_sample_weights[:, None]
    # One more bag takes what is left out.
    count = offsets.size - include_last_offset
    bags = weft.searchsorted(offsets, positions(indices.size, indices), side="right") - 1
    bags = weft.where(indices == padding_idx, count, bags)
    empty = weft.zeros((count + 1, weight.shape[1]), weight.dtype, device=weight.device)
    index = weft.broadcast_to(bags[:, None], rows.shape)
    return (scatter_reduce(empty, 0, index, rows, ("sum", "mean", "amax")[mode], False)[:count],)


@lowers(aten.searchsorted.Tensor, lacks=lambda sequence, *_, **__: sequence.ndim != 1)
def _searchsorted(
    sequence: Array,
    values: Array,
    *,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: Array | None = None,
) -> Array:
    is_right = right or side == "right"
    places = weft.searchsorted(sequence, values, "right" if is_right else "left", sorter)
    return cast(places, weft.int32) if out_int32 else places


@lowers(aten.bucketize.Tensor)
def _bucketize(values: Array, boundaries: Array, **options: Any) -> Array:
    return _searchsorted(boundaries, values, **options)


@lowers(aten.repeat_interleave.Tensor, waits=lambda repeats, output_size=None: output_size is None)
def _repeat_interleave(repeats: Array, *, output_size: int | None = None) -> Array:
    count = int(weft.sum(repeats)) if output_size is None else output_size
    places = weft.searchsorted(weft.cumulative_sum(repeats), positions(count, repeats), "right")
    return cast(places, repeats.dtype)


@lowers(aten.nonzero, waits=always)
def _nonzero(x: Array) -> Array:
    return weft.stack(weft.nonzero(x if x.ndim else x[None]), 1)[:, : x.ndim]


@lowers(aten.masked_select, waits=always)
def _masked_select(x: Array, mask: Array) -> Array:
    x, mask = weft.broadcast_arrays(x, mask)
    return x.ravel()[mask.ravel()]


@lowers(aten._local_scalar_dense, waits=always)
def _item(x: Array) -> Any:
    return x.item()


@lowers(aten._assert_async, waits=always)
def _check(condition: Array, message: str = "An assertion of the model failed.") -> None:
    if not condition.item():
        raise RuntimeError(message)
