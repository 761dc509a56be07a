"""Pooling and its gradients, and resizing. A volume is pooled by planes, and then in depth."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import weft
from weft import Array
from weft._torch.lowerings.common import Sizes, gradient_of, per_axis, widen
from weft._torch.table import aten, lowers
from weft.nn import functional


def _of_integers(x: Any, *_: Any) -> bool:
    return not x.is_floating_point()


def _over_last(axes: int, pool: Callable[[Array], Array], x: Array) -> Array:
    """Pools the last axes of `x`, however many come before them."""
    front = x.shape[:-axes]
    result = pool(weft.reshape(x, (math.prod(front), 1, *x.shape[-axes:])))
    return weft.reshape(result, front + result.shape[2:])


def _over_depth(pool: Callable[[Array], Array], x: Array) -> Array:
    return weft.moveaxis(_over_last(1, pool, weft.moveaxis(x, -3, -1)), -1, -3)


def _windows(axes: int, kernel: Sizes, stride: Sizes, *others: Sizes | int) -> list[list[int]]:
    return [per_axis(sizes, axes) for sizes in (kernel, stride or kernel, *others)]


@lowers(aten.max_pool2d_with_indices, lacks=_of_integers)
def _max_pool2d(
    x: Array,
    kernel: Sizes,
    stride: Sizes = (),
    padding: Sizes | int = 0,
    dilation: Sizes | int = 1,
    ceil_mode: bool = False,
) -> tuple[Array, Array]:
    pool: Any = functional.max_pool2d
    arguments = x, *_windows(2, kernel, stride, padding, dilation), ceil_mode
    # Asked for apart, the two take one dispatch less, and no array between them.
    return pool(*arguments), pool(*arguments, return_indices=True)[1]


@lowers(aten.max_pool3d_with_indices, lacks=_of_integers)
def _max_pool3d(
    x: Array,
    kernel: Sizes,
    stride: Sizes = (),
    padding: Sizes | int = 0,
    dilation: Sizes | int = 1,
    ceil_mode: bool = False,
) -> tuple[Array, Array]:
    windows = _windows(3, kernel, stride, padding, dilation)
    of_planes: Any = [*(sizes[1:] for sizes in windows), ceil_mode]
    of_depth: Any = [*(sizes[0] for sizes in windows), ceil_mode, True]
    planes = _over_last(2, lambda y: _max_pool2d(y, *of_planes)[0], x)
    places = _over_last(2, lambda y: _max_pool2d(y, *of_planes)[1], x)
    depths = _over_depth(lambda y: functional.max_pool1d(y, *of_depth)[1], planes)
    places = weft.take_along_axis(places, depths, -3) + depths * math.prod(x.shape[-2:])
    return weft.take_along_axis(planes, depths, -3), places


@lowers(aten.avg_pool2d, lacks=_of_integers)
def _avg_pool2d(
    x: Array, kernel: Sizes, stride: Sizes = (), padding: Sizes | int = 0, *options: Any
) -> Array:
    kernel, stride, padding = _windows(2, kernel, stride, padding)
    return functional.avg_pool2d(x, kernel, stride, padding, *options)


@lowers(aten.avg_pool3d, lacks=_of_integers)
def _avg_pool3d(
    x: Array,
    kernel: Sizes,
    stride: Sizes = (),
    padding: Sizes | int = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor: int | None = None,
) -> Array:
    windows = _windows(3, kernel, stride, padding)
    of_planes: Any = [*(sizes[1:] for sizes in windows), ceil_mode, count_include_pad, divisor]
    of_depth: Any = [*(sizes[0] for sizes in windows), ceil_mode, count_include_pad, divisor and 1]
    planes = _over_last(2, lambda y: functional.avg_pool2d(y, *of_planes), widen(x))
    return _over_depth(lambda y: functional.avg_pool1d(y, *of_depth), planes)


lowers(aten._adaptive_avg_pool2d)(functional.adaptive_avg_pool2d)


@lowers(aten._adaptive_avg_pool3d)
def _adaptive_avg_pool3d(x: Array, size: Sizes) -> Array:
    planes = _over_last(2, lambda y: functional.adaptive_avg_pool2d(y, size[1:]), widen(x))
    return _over_depth(lambda y: functional.adaptive_avg_pool1d(y, size[0]), planes)


@lowers(aten.adaptive_max_pool2d)
def _adaptive_max_pool2d(x: Array, size: Sizes) -> Any:
    return functional.adaptive_max_pool2d(x, size, return_indices=True)


@lowers(aten.max_pool2d_with_indices_backward, aten.adaptive_max_pool2d_backward)
def _max_pool2d_backward(grad: Array, x: Array, *options: Any) -> Array:
    zeros, places, grad = (
        functional.flatten(y, -2) for y in (weft.zeros_like(x), options[-1], grad)
    )
    return weft.reshape(weft.add_along_axis(zeros, places, grad), x.shape)


@lowers(aten.max_pool3d_with_indices_backward)
def _max_pool3d_backward(grad: Array, x: Array, *options: Any) -> Array:
    grad, planes, places = (functional.flatten(y, -2) for y in (grad, x, options[-1]))
    return weft.reshape(_max_pool2d_backward(grad, planes, places), x.shape)


def _spread_means(grad: Array, size: int) -> Array:
    """The gradient of an adaptive mean along the last axis. It swaps the last two axes."""
    identity = weft.eye(size, dtype=grad.dtype, device=grad.device)
    shares = functional.adaptive_avg_pool1d(identity, grad.shape[-1])[:, None]
    # A matrix product would carry an infinity out of its window, as NaN.
    return weft.sum(weft.where(shares != 0, shares * grad[..., None, :, :], 0), -1)


@lowers(aten._adaptive_avg_pool2d_backward)
def _adaptive_avg_pool2d_backward(grad: Array, x: Array) -> Array:
    sizes = grad.shape[-2:]
    if all(size and whole % size == 0 for whole, size in zip(x.shape[-2:], sizes, strict=True)):
        return gradient_of(functional.adaptive_avg_pool2d)(grad, x, sizes)
    # For uneven windows, that would take three times as many dispatches.
    return _spread_means(_spread_means(widen(grad), x.shape[-1]), x.shape[-2])


lowers(aten.avg_pool2d_backward)(gradient_of(_avg_pool2d))
lowers(aten.avg_pool3d_backward)(gradient_of(_avg_pool3d))


@lowers(aten._adaptive_avg_pool3d_backward)
def _adaptive_avg_pool3d_backward(grad: Array, x: Array) -> Array:
    return gradient_of(_adaptive_avg_pool3d)(grad, x, grad.shape[-3:])


def _resize(mode: str, x: Array, size: Sizes | None, *options: Any) -> Array:
    """The options are `align_corners`, unless the mode is a nearest one, and then the scales."""
    align_corners, *scales = (None, *options) if mode.startswith("nearest") else options
    if scales and isinstance(scales[0], Sequence):
        scales = list(scales[0])
    if scales and all(scales):
        return functional.interpolate(x, None, scales, mode, align_corners)
    return functional.interpolate(x, size, None, mode, align_corners)


for _mode, _operations in {
    "nearest": [aten.upsample_nearest1d, aten.upsample_nearest2d, aten.upsample_nearest3d],
    "linear": [aten.upsample_linear1d],
    "bilinear": [aten.upsample_bilinear2d],
    "trilinear": [aten.upsample_trilinear3d],
    "bicubic": [aten.upsample_bicubic2d],
}.items():
    lowers(*(each.vec for each in _operations), lacks=_of_integers)(
        functools.partial(_resize, _mode)
    )
