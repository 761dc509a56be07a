"""Neural network functions, as their formulas."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from . import order, sums
from .bounds import Undefined, exactly, within_ulps
from .elementwise import add, divide, exp, log, multiply, rsqrt, square, subtract, where
from .moves import repeat, swapaxes
from .sums import bilinear, matmul, mean, narrowed, var, widest

__all__ = [
    "avg_pool2d",
    "conv2d",
    "layer_norm",
    "linear",
    "log_softmax",
    "max_pool2d",
    "rms_norm",
    "scaled_dot_product_attention",
    "softmax",
]


def shifted(x, axis):
    return subtract(widest(x), order.max(widest(x), axis, True))


def softmax(x, axis):
    powers = exp(shifted(x, axis))
    return narrowed(divide(powers, sums.sum(powers, axis, True)), x)


def log_softmax(x, axis):
    return narrowed(subtract(shifted(x, axis), log(sums.sum(exp(shifted(x, axis)), axis, True))), x)


def scaled(normal, size, weight):
    if normal.shape[-1] != size or (weight is not None and weight.shape != (size,)):
        raise Undefined
    return normal if weight is None else multiply(normal, widest(weight))


def rms_norm(x, size, weight, eps):
    spread = add(mean(square(widest(x)), -1, True), eps)
    return narrowed(scaled(multiply(widest(x), rsqrt(spread)), size, weight), x)


def layer_norm(x, size, weight, eps):
    centred = subtract(widest(x), mean(widest(x), -1, True))
    spread = add(var(widest(x), -1, True), eps)
    return narrowed(scaled(multiply(centred, rsqrt(spread)), size, weight), x)


def linear(x, weight, bias):
    product = matmul(x, swapaxes(weight, 0, 1))
    return product if bias is None else add(product, bias)


def scaled_dot_product_attention(query, key, value, mask, is_causal, enable_gqa):
    if not all(np.isfinite([x.low, x.high]).all() for x in (query, key, value)):
        raise Undefined
    key, value = (repeat(x, query.shape[1] // x.shape[1], 1) for x in (key, value))
    # A kernel may scale the queries, so the scores are not exact even for whole numbers.
    scaled_query = within_ulps(multiply(widest(query), query.shape[-1] ** -0.5), 2)
    scores = matmul(scaled_query, widest(swapaxes(key, -1, -2)))
    if is_causal:
        mask = exactly("bool", np.tri(*scores.shape[-2:]))
    if mask is not None:
        scores = add(scores, widest(mask)) if mask.is_float else where(mask, scores, -math.inf)
    sees_some = exactly("bool", (scores.high != -math.inf).any(-1, keepdims=True))
    # Matrix tiles take the weights in the arrays' own type, before they are divided by their sum.
    weights = within_ulps(where(sees_some, softmax(scores, -1), 0), 2, query.dtype)
    return narrowed(matmul(weights, widest(value)), query)


def windows(x, size, stride, padding, dilation=(1, 1), fill=0):
    """(batch, channels, rows, columns, window rows, window columns)"""
    padded = np.pad(x, [(0, 0), (0, 0), *((p, p) for p in padding)], constant_values=fill)
    reach = [(k - 1) * d + 1 for k, d in zip(size, dilation, strict=True)]
    every = sliding_window_view(padded, reach, (2, 3))
    return every[:, :, :: stride[0], :: stride[1], :: dilation[0], :: dilation[1]]


def convolve_group(patches, weights):
    """Not `tensordot`, which gives 0 for infinity times a lone weight of 0."""
    depth = math.prod(weights.shape[1:])
    places = np.moveaxis(patches, 1, 3)
    rows = places.reshape(math.prod(places.shape[:3]), depth)
    return (rows @ weights.reshape(len(weights), depth).T).reshape(*places.shape[:3], len(weights))


def conv2d(x, weight, bias, stride, padding, dilation, groups):
    patches = x.moved(lambda end: windows(end, weight.shape[2:], stride, padding, dilation))

    def convolve(inputs, weights):
        pairs = zip(np.split(inputs, groups, 1), np.split(weights, groups), strict=True)
        return np.moveaxis(np.concatenate([convolve_group(*pair) for pair in pairs], -1), -1, 1)

    product = bilinear(convolve, patches, weight, math.prod(weight.shape[1:]))
    return product if bias is None else add(product, bias[:, None, None])


def max_pool2d(x, size, stride, padding):
    return order.max(x.moved(lambda end: windows(end, size, stride, padding, fill=-np.inf)), (4, 5))


def avg_pool2d(x, size, stride, padding):
    return mean(x.moved(lambda end: windows(end, size, stride, padding)), (4, 5))
