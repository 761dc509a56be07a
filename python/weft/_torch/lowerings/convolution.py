"""Convolutions of one to three axes, and their gradients."""

from collections.abc import Sequence
from typing import NamedTuple

import weft
from weft import Array
from weft._torch.lowerings.common import Sizes, along, gradient_of, per_axis, positions
from weft._torch.table import aten, lowers
from weft.nn import functional


class _Window(NamedTuple):
    """Each has one entry for each spatial axis."""

    stride: Sizes
    padding: Sizes
    dilation: Sizes
    output_padding: Sizes

    @classmethod
    def of(cls, weight: Array, *sizes: Sizes) -> "_Window":
        return cls(*(per_axis(each or [0], weight.ndim - 2) for each in sizes))


def _convolve(x: Array, weight: Array, window: _Window, groups: int, transposed: bool) -> Array:
    if x.ndim == 5:
        return _convolve_volume(x, weight, window, groups, transposed)
    stride, padding, dilation, extra = window
    if transposed:
        spread = functional.conv_transpose1d if x.ndim == 3 else functional.conv_transpose2d
        return spread(x, weight, None, stride, padding, extra, groups, dilation)
    convolve = functional.conv1d if x.ndim == 3 else functional.conv2d
    return convolve(x, weight, None, stride, padding, dilation, groups)


def _convolve_volume(
    x: Array, weight: Array, window: _Window, groups: int, transposed: bool
) -> Array:
    """A convolution of planes, in which the depths count as samples and their taps as channels."""
    stride, padding, dilation, extra = (sizes[0] for sizes in window)
    depth, taps = x.shape[2], weight.shape[2]
    span = dilation * (taps - 1) + 1
    offsets = positions(taps, x) * dilation - padding
    if transposed:
        count = (depth - 1) * stride + span + extra - 2 * padding
        spread = positions(count, x)[:, None] - offsets
        places = weft.where(spread % stride == 0, spread // stride, -1)
    else:
        count = (depth + 2 * padding - span) // stride + 1
        places = positions(count, x)[:, None] * stride + offsets
    # What lies outside reads a plane of zeros.
    places = weft.where((places < 0) | (places > depth), depth, places)
    windows = weft.take(functional.pad(x, (0, 0, 0, 0, 0, 1)), places, 2)
    planes = weft.reshape(
        weft.swapaxes(windows, 1, 2), (x.shape[0] * count, x.shape[1] * taps, *x.shape[3:])
    )
    filters = (
        functional.flatten(weft.swapaxes(weight, 1, 2), 0, 1)
        if transposed
        else functional.flatten(weight, 1, 2)
    )
    result = _convolve(
        planes, filters, _Window(*(sizes[1:] for sizes in window)), groups, transposed
    )
    return weft.swapaxes(weft.reshape(result, (x.shape[0], count, *result.shape[1:])), 1, 2)


@lowers(aten.convolution, lacks=lambda x, *_: not x.is_floating_point())
def _convolution(
    x: Array,
    weight: Array,
    bias: Array | None,
    stride: Sizes,
    padding: Sizes,
    dilation: Sizes,
    transposed: bool,
    output_padding: Sizes,
    groups: int,
) -> Array:
    window = _Window.of(weight, stride, padding, dilation, output_padding)
    result = _convolve(x, weight, window, groups, transposed)
    return result if bias is None else result + along(bias, 1, result.ndim)


@lowers()
def store_channels_last(filters: Array) -> Array:
    """The product makes it an array of its own, whose memory is in its own order."""
    return weft.moveaxis(filters, 1, -1) * 1


def _filter_gradient(grad: Array, x: Array, weight: Array, window: _Window, groups: int) -> Array:
    """Of a convolution that is not transposed. `grad` may leave out its last results."""
    covered = (..., *map(slice, grad.shape[2:]))
    return gradient_of(lambda w: _convolve(x, w, window, groups, False)[covered])(grad, weight)


@lowers(aten.convolution_backward)
def _convolution_backward(
    grad: Array,
    x: Array,
    weight: Array,
    bias_sizes: Sizes | None,
    stride: Sizes,
    padding: Sizes,
    dilation: Sizes,
    transposed: bool,
    output_padding: Sizes,
    groups: int,
    output_mask: Sequence[bool],
) -> tuple[Array, Array, Array]:
    window = _Window.of(weight, stride, padding, dilation, output_padding)
    # The entries at the end that a stride stepped over.
    unread = [
        (size + 2 * pad - gap * (taps - 1) - 1) % step
        for size, taps, step, pad, gap in zip(
            x.shape[2:], weight.shape[2:], *window[:3], strict=True
        )
    ]
    of_input = _convolve(
        grad, weight, window._replace(output_padding=unread), groups, not transposed
    )
    # A transposed convolution is the gradient of a plain one, with the two in each other's place.
    larger, smaller = (grad, x) if transposed else (x, grad)
    return (
        of_input[(..., *map(slice, x.shape[2:]))],
        _filter_gradient(smaller, larger, weight, window, groups),
        weft.sum(grad, (0, *range(2, grad.ndim))),
    )
