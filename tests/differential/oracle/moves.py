"""Views, joins, gathers and scatters."""

import numpy as np

from .bounds import Bounds, Undefined
from .sums import summed
from .types import astype, conform, promoted


def moving(function):
    def apply(x, *arguments, **options):
        arguments = [each.certain() if isinstance(each, Bounds) else each for each in arguments]
        return x.moved(lambda values: function(values, *arguments, **options))

    return apply


def joining(function):
    def apply(arrays, axis):
        dtype = promoted(*arrays)
        arrays = [astype(x, dtype) for x in arrays]
        lows, highs = [x.low for x in arrays], [x.high for x in arrays]
        return Bounds(dtype, function(lows, axis), function(highs, axis))

    return apply


reshape, permute_dims, swapaxes = moving(np.reshape), moving(np.transpose), moving(np.swapaxes)
flip, roll, broadcast_to = moving(np.flip), moving(np.roll), moving(np.broadcast_to)
tile, repeat, tril, triu = moving(np.tile), moving(np.repeat), moving(np.tril), moving(np.triu)
take, take_along_axis = moving(np.take), moving(np.take_along_axis)
concat, stack = joining(np.concatenate), joining(np.stack)


def pad(x, widths, mode, constant_values=None):
    if constant_values is None:
        return moving(np.pad)(x, widths, mode)
    return moving(np.pad)(x, widths, constant_values=conform(constant_values, x.dtype).certain())


def window(x, axis, start, length):
    start = int(start.certain()) if isinstance(start, Bounds) else start
    if not 0 <= start <= x.shape[axis] - length:
        raise Undefined
    return (slice(None),) * axis + (slice(start, start + length),)


def dynamic_slice(x, axis, start, length):
    return x[window(x, axis, start, length)]


def update_slice(x, update, axis, start):
    result = astype(x, x.dtype)
    result[window(x, axis, start, update.shape[axis])] = update
    return result


def along_axis(shape, indices, axis):
    key = list(np.indices(shape, sparse=True))
    key[axis] = indices.certain()
    return tuple(key)


def put_along_axis(x, indices, values, axis):
    result = astype(x, x.dtype)
    result[along_axis(x.shape, indices, axis)] = values
    return result


def add_along_axis(x, indices, values, axis):
    key, values = along_axis(x.shape, indices, axis), conform(values, x.dtype)

    def scattered(terms, dtype=None):
        totals = terms[: x.size].reshape(x.shape).copy()
        np.add.at(totals, key, terms[x.size :].reshape(values.shape))
        return totals

    terms = concat([reshape(x, -1), reshape(values, -1)], 0)
    return summed(terms, scattered, indices.shape[axis] + 1)


def copy_into(destination, values):
    destination[...] = values
