"""Extremes and sorting. A position is known only where the bounds of its rivals do not overlap."""

import numpy as np

from .bounds import Undefined, chosen, exactly
from .types import astype


def extreme_of(function):
    def apply(x, axis, keepdims=False):
        result = chosen(x.moved(lambda end: function(end, axis, keepdims=keepdims)), x)
        return result.unknown_where(np.any(x.unknown, axis, keepdims=keepdims))

    return apply


max, min = extreme_of(np.max), extreme_of(np.min)


def any(x, axis, keepdims=False):
    return astype(x, "bool").moved(lambda end: np.any(end, axis, keepdims=keepdims))


def all(x, axis, keepdims=False):
    return astype(x, "bool").moved(lambda end: np.all(end, axis, keepdims=keepdims))


def position(x, found, rivals, axis, keepdims):
    def count(mask):
        return np.sum(mask, axis, keepdims=keepdims)

    doubt = (count(rivals) > 1) & (count(rivals & x.inexact) > 0) | (count(x.unknown) > 0)
    return exactly("int64", found(x.low, axis, keepdims=keepdims)).unknown_where(doubt)


def argmax(x, axis, keepdims=False):
    return position(x, np.argmax, x.high >= x.low.max(axis, keepdims=True), axis, keepdims)


def argmin(x, axis, keepdims=False):
    return position(x, np.argmin, x.low <= x.high.min(axis, keepdims=True), axis, keepdims)


def sort(x, axis, descending=False):
    result = chosen(x.moved(lambda end: np.sort(end, axis)), x)
    result = result.unknown_where(x.unknown.any(axis, keepdims=True))
    return result.moved(lambda end: np.flip(end, axis)) if descending else result


def argsort(x, axis, descending=False):
    rows = x.moved(lambda end: np.moveaxis(end, axis, -1))
    rows = rows[..., ::-1] if descending else rows
    order = np.argsort(rows.low, stable=True)
    rows = rows.moved(lambda end: np.take_along_axis(end, order, -1))
    before, after = rows[..., :-1], rows[..., 1:]
    overlap = (before.high >= after.low) & (before.inexact | after.inexact)
    doubt = overlap.any(-1, keepdims=True) | rows.unknown.any(-1, keepdims=True)
    order = x.shape[axis] - 1 - order[..., ::-1] if descending else order
    result = exactly("int64", order).unknown_where(doubt)
    return result.moved(lambda end: np.moveaxis(end, -1, axis))


def top_k(x, k, axis, largest):
    # An axis that a mask made may be shorter in a later turn.
    if k > x.shape[axis]:
        raise Undefined
    first = (slice(None),) * axis + (slice(k),)
    return sort(x, axis, largest)[first], argsort(x, axis, largest)[first]
