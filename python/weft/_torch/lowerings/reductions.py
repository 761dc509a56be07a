"""Reductions, running sums and sorting."""

import functools
from collections.abc import Callable
from typing import Any

import weft
from weft import Array
from weft._torch.lowerings.common import Sizes, cast, widen
from weft._torch.table import aten, lowers, prims
from weft.nn import functional

Dims = Sizes | int | None


def _axes(dim: Dims) -> Dims:
    """In ATen, an empty list stands for all axes."""
    return dim if isinstance(dim, int) else dim or None


def _reduce(
    function: Callable[..., Array], x: Array, dim: Dims = None, keepdim: bool = False
) -> Array:
    return cast(function(x, _axes(dim), keepdims=keepdim), x.dtype)


for _function, _operations in [
    (weft.sum, [aten.sum.default, aten.sum.dim_IntList, prims.sum]),
    (weft.prod, [aten.prod.default, aten.prod.dim_int]),
    (weft.mean, [aten.mean.default, aten.mean.dim]),
    (weft.max, [aten.amax, aten.max.default]),
    (weft.min, [aten.amin, aten.min.default]),
]:
    lowers(*_operations, promotes=True, along_axis=True)(functools.partial(_reduce, _function))


def _test(
    function: Callable[..., Array], x: Array, dim: Dims = None, keepdim: bool = False
) -> Array:
    result = x != 0 if dim == [] else function(x, dim, keepdims=keepdim)
    return cast(result, weft.uint8) if x.dtype == weft.uint8 else result


def _place(
    function: Callable[..., Array], x: Array, dim: int | None = None, keepdim: bool = False
) -> Array:
    return function(x, dim, keepdims=keepdim)


lowers(aten.any.default, aten.any.dim, aten.any.dims, along_axis=True)(
    functools.partial(_test, weft.any)
)
lowers(aten.all.default, aten.all.dim, aten.all.dims, along_axis=True)(
    functools.partial(_test, weft.all)
)
lowers(aten.argmax, along_axis=True)(functools.partial(_place, weft.argmax))
lowers(aten.argmin, along_axis=True)(functools.partial(_place, weft.argmin))


@lowers(aten.max.dim, along_axis=True)
def _max(x: Array, dim: int, keepdim: bool = False) -> tuple[Array, Array]:
    return weft.max(x, dim, keepdims=keepdim), weft.argmax(x, dim, keepdims=keepdim)


@lowers(aten.min.dim, along_axis=True)
def _min(x: Array, dim: int, keepdim: bool = False) -> tuple[Array, Array]:
    return weft.min(x, dim, keepdims=keepdim), weft.argmin(x, dim, keepdims=keepdim)


@lowers(aten.var.correction, along_axis=True)
def _variance(
    x: Array, dim: Dims = None, *, correction: float | None = None, keepdim: bool = False
) -> Array:
    wide, axes = widen(x), _axes(dim)
    squares = weft.sum(
        weft.square(wide - weft.mean(wide, axes, keepdims=True)), axes, keepdims=keepdim
    )
    count = x.size // max(squares.size, 1)
    return squares / max(count - (1 if correction is None else correction), 0)


@lowers(aten.var_mean.correction, along_axis=True)
def _variance_and_mean(x: Array, dim: Dims = None, **options: Any) -> tuple[Array, Array]:
    mean = weft.mean(x, _axes(dim), keepdims=options.get("keepdim", False))
    return _variance(x, dim, **options), mean


def p_norm(x: Array, p: float, axes: Dims, keepdim: bool = False) -> Array:
    sizes = abs(widen(x))
    if p in (weft.inf, -weft.inf):
        return (weft.max if p > 0 else weft.min)(sizes, axes, keepdims=keepdim)
    if p in (0, 1):
        return weft.sum(sizes if p else sizes != 0, axes, dtype=sizes.dtype, keepdims=keepdim)
    if p == 2:
        return weft.sqrt(weft.sum(weft.square(sizes), axes, keepdims=keepdim))
    return weft.sum(sizes**p, axes, keepdims=keepdim) ** (1 / p)


@lowers(aten.linalg_vector_norm, promotes=True, along_axis=True)
def _vector_norm(x: Array, p: float = 2, dim: Dims = None, keepdim: bool = False) -> Array:
    return p_norm(x, p, _axes(dim), keepdim)


@lowers(aten.cumsum.default, promotes=True, along_axis=True)
def _running_sum(x: Array, dim: int) -> Array:
    return cast(weft.cumulative_sum(x, dim), x.dtype)


@lowers(aten.cumprod.default, promotes=True, along_axis=True)
def _running_product(x: Array, dim: int) -> Array:
    return cast(weft.cumulative_prod(x, dim), x.dtype)


@lowers(aten._softmax, promotes=True, along_axis=True)
def _softmax(x: Array, dim: int, half_to_float: bool) -> Array:
    return functional.softmax(x, dim)


@lowers(aten._log_softmax, promotes=True, along_axis=True)
def _log_softmax(x: Array, dim: int, half_to_float: bool) -> Array:
    return functional.log_softmax(x, dim)


@lowers(aten.sort.default, aten.sort.stable, along_axis=True)
def _sort(
    x: Array, dim: int = -1, descending: bool = False, *, stable: bool | None = None
) -> tuple[Array, Array]:
    order = weft.argsort(x, dim, descending=descending)
    return weft.take_along_axis(x, order, dim), order


@lowers(aten.topk.default, along_axis=True)
def _top_k(
    x: Array, k: int, dim: int = -1, largest: bool = True, sorted: bool = True
) -> tuple[Array, Array]:
    return weft.top_k(x, k, dim, largest=largest)
