"""Manipulation, searching, sets and sorting, against NumPy."""

import numpy as np
import pytest
import weft
from support import assert_equal, dtypes_of, random_array, random_shape, upload


def widths(rng, x):
    return rng.integers(0, 13, (x.ndim, 2)).tolist()


def some_axes(rng, x, count):
    return tuple((rng.permutation(x.ndim)[:count] - rng.choice([0, x.ndim])).tolist())


# Each takes the namespace, an array, one of its axes, and a generator.
CALLS = {
    "broadcast_arrays": lambda xp, x, axis, rng: xp.broadcast_arrays(
        x[..., None], x[..., :1, None]
    ),
    "broadcast_to": lambda xp, x, axis, rng: xp.broadcast_to(x, (2, *x.shape)),
    "concat": lambda xp, x, axis, rng: xp.concat([x, xp.flip(x)], axis=axis),
    "concat_flat": lambda xp, x, axis, rng: xp.concat((x, x[0]), axis=None),
    "expand_dims": lambda xp, x, axis, rng: xp.expand_dims(x, axis=(0, -1)),
    "flip": lambda xp, x, axis, rng: xp.flip(x, axis=axis),
    "moveaxis": lambda xp, x, axis, rng: xp.moveaxis(x, some_axes(rng, x, 2), some_axes(rng, x, 2)),
    "permute_dims": lambda xp, x, axis, rng: xp.permute_dims(x, some_axes(rng, x, x.ndim)),
    "repeat": lambda xp, x, axis, rng: xp.repeat(x, int(rng.integers(4)), axis=axis),
    "repeat_flat": lambda xp, x, axis, rng: xp.repeat(x, 2),
    "repeat_each": lambda xp, x, axis, rng: xp.repeat(x, rng.integers(0, 4, x.shape[axis]), axis),
    "reshape": lambda xp, x, axis, rng: xp.reshape(x, (-1, x.shape[axis])),
    "roll": lambda xp, x, axis, rng: xp.roll(x, (int(rng.integers(-20, 20)), 1), axis=(axis, 0)),
    "roll_flat": lambda xp, x, axis, rng: xp.roll(x, int(rng.integers(-99, 99))),
    "split": lambda xp, x, axis, rng: xp.split(x, x.shape[axis], axis=axis),
    "split_at": lambda xp, x, axis, rng: xp.split(x, [1, -1, 9], axis=axis),
    "squeeze": lambda xp, x, axis, rng: xp.squeeze(x[:1], axis=0),
    "stack": lambda xp, x, axis, rng: xp.stack([x, xp.flip(x)], axis=axis),
    "tile": lambda xp, x, axis, rng: xp.tile(x, random_shape(rng, low=0, high=3)),
    "unstack": lambda xp, x, axis, rng: xp.unstack(x, axis=axis),
    "pad": lambda xp, x, axis, rng: xp.pad(x, widths(rng, x)),
    "pad_value": lambda xp, x, axis, rng: xp.pad(x, (1, 2), constant_values=1),
    "pad_values": lambda xp, x, axis, rng: xp.pad(x, 1, constant_values=widths(rng, x)),
    "pad_edge": lambda xp, x, axis, rng: xp.pad(x, widths(rng, x), "edge"),
    "pad_reflect": lambda xp, x, axis, rng: xp.pad(x, widths(rng, x), "reflect"),
    "pad_symmetric": lambda xp, x, axis, rng: xp.pad(x, widths(rng, x), "symmetric"),
    "pad_wrap": lambda xp, x, axis, rng: xp.pad(x, widths(rng, x), mode="wrap"),
    "sort": lambda xp, x, axis, rng: xp.sort(x, axis=axis),
    "argsort": lambda xp, x, axis, rng: xp.argsort(x, axis=axis, stable=True),
    "nonzero": lambda xp, x, axis, rng: xp.nonzero(x),
    "isin": lambda xp, x, axis, rng: xp.isin(x, x[1:], invert=axis < 0),
    "searchsorted": lambda xp, x, axis, rng: xp.searchsorted(
        xp.sort(x[0], axis=None) if x.ndim > 1 else xp.sort(x), x, side=("left", "right")[axis < 0]
    ),
}


def assert_all_equal(actual, expected):
    if isinstance(expected, np.ndarray):
        actual, expected = [actual], [expected]
    for got, wanted in zip(actual, expected, strict=True):
        assert_equal(got, wanted)


@pytest.mark.parametrize("name", CALLS)
def test_as_numpy(device, rng, sweep, name):
    for _ in sweep(25, 1):
        dtype = str(rng.choice(dtypes_of(device))) if sweep.full else "float32"
        shape = random_shape(rng, None if sweep.full else 2, high=5)
        x, values = random_array(rng, shape, dtype, device, view=sweep.full)
        axis, seed = int(rng.integers(-x.ndim, x.ndim)), rng.integers(1 << 30)
        expected = CALLS[name](np, values, axis, np.random.default_rng(seed))
        assert_all_equal(CALLS[name](weft, x, axis, np.random.default_rng(seed)), expected)


@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3)])
def test_arrays_without_axes_or_elements(cpu, shape):
    values = np.ones(shape, np.float32)
    for call in (
        lambda xp, x: xp.tile(x, (2, 2)),
        lambda xp, x: xp.repeat(x, 3),
        lambda xp, x: xp.roll(x, 1),
        lambda xp, x: xp.pad(xp.expand_dims(x, 0), 2),
        lambda xp, x: xp.isin(x, x),
        lambda xp, x: xp.nonzero(xp.expand_dims(x, 0)),
        lambda xp, x: xp.searchsorted(xp.reshape(x, -1), x),
        lambda xp, x: xp.unique_all(x),
    ):
        assert_all_equal(call(weft, upload(values, device=cpu)), np_call(call, values))


def np_call(call, values):
    result = call(np, values)
    return result if isinstance(result, tuple) else np.asarray(result)


def test_sets(device, rng, sweep):
    for _ in sweep(40, 1):
        dtype = str(rng.choice(dtypes_of(device))) if sweep.full else "int32"
        x, values = random_array(rng, random_shape(rng), dtype, device, view=True)
        assert_equal(weft.unique_values(x), np.unique(values))
        for name in ("unique_all", "unique_counts", "unique_inverse"):
            actual, expected = getattr(weft, name)(x), getattr(np, name)(values)
            assert actual._fields == expected._fields
            assert_all_equal(actual, expected)
            assert [each.dtype for each in actual[:2]] == [x.dtype, weft.int64]


def test_nan_and_signed_zeros(device):
    values = np.array([0.0, np.nan, -0.0, np.inf, 1, np.nan, -np.inf, 1], np.float32)
    x = upload(values, device=device)
    assert_all_equal(weft.unique_all(x), np.unique_all(values))
    assert_all_equal(weft.nonzero(x), np.nonzero(values))
    assert_equal(weft.isin(x, x[1:4]), np.isin(values, values[1:4]))
    for side in ("left", "right"):
        assert_equal(
            weft.searchsorted(x, x, side=side, sorter=weft.argsort(x)),
            np.searchsorted(np.sort(values), values, side),
        )


def test_numbers_as_operands(cpu):
    x = weft.asarray([1, 3, 3, 200], dtype="uint8", device=cpu)
    assert [int(weft.searchsorted(x, value)) for value in (-1, 3, 3.5, 300)] == [0, 1, 3, 4]
    assert [bool(weft.isin(value, x)) for value in (3, 259, 2.5)] == [True, False, False]
    assert_equal(weft.isin(x, [3, 456]), [False, True, True, False])


def test_descending_order_is_stable(device):
    x = weft.asarray([1.0, 3.0, 1.0, 3.0, 2.0], device=device)
    assert_equal(weft.argsort(x, descending=True), [1, 3, 4, 0, 2])
    assert_equal(weft.sort(x, descending=True), [3, 3, 2, 1, 1])
    assert_all_equal(weft.top_k(x, 3), ([3, 3, 2], [1, 3, 4]))
    assert_equal(weft.top_k(x, 2, largest=False).indices, [0, 2])


def test_broadcast_shapes():
    assert weft.broadcast_shapes((5, 1, 0), (4, 1), ()) == (5, 4, 0)
    assert weft.broadcast_shapes() == ()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: weft.broadcast_shapes((2,), (3,)), ValueError, r"\(2,\) and \(3,\)"),
        (lambda x: weft.broadcast_arrays(x, x.T), ValueError, "broadcast_arrays"),
        (lambda x: weft.concat([x, x.T]), ValueError, "concat"),
        (lambda x: weft.expand_dims(x, axis=3), IndexError, "expand_dims: axis 3"),
        (lambda x: weft.moveaxis(x, (0, 1), 0), ValueError, "moveaxis"),
        (lambda x: weft.repeat(x, -1), ValueError, "repeat: .* -1"),
        (lambda x: weft.repeat(x, 2**62), ValueError, "repeat"),
        (lambda x: weft.repeat(x, [1, -2], axis=0), ValueError, "repeat: .* -2"),
        (lambda x: weft.repeat(x, [1, 2], axis=1), ValueError, r"repeat: .* \(2,\)"),
        (lambda x: weft.repeat(x, 1.5), TypeError, "repeat"),
        (lambda x: weft.roll(x, (1, 2, 3), axis=(0, 1)), ValueError, "roll: 3 shifts"),
        (lambda x: weft.roll(x, 1, axis=2), np.exceptions.AxisError, "roll: axis 2"),
        (lambda x: weft.split(x, 2, axis=1), ValueError, "split"),
        (lambda x: weft.split(x, 0), ValueError, "split"),
        (lambda x: weft.split(x[:0], 2**40), ValueError, "split: 1099511627776 pieces"),
        (lambda x: weft.unstack(weft.broadcast_to(x, (2**40, 2, 3))), ValueError, "unstack: 1099"),
        (lambda x: weft.tile(x, (-1, 2)), ValueError, "tile"),
        (lambda x: weft.pad(x, -1), ValueError, "pad: .*-1"),
        (lambda x: weft.pad(x, 1.5), TypeError, "pad"),
        (lambda x: weft.pad(x, [(1, 1)] * 3), ValueError, "pad: 3 pairs"),
        (lambda x: weft.pad(x, 1, "mean"), ValueError, "mean"),
        (lambda x: weft.pad(x, 1, "edge", constant_values=1), ValueError, "constant_values"),
        (lambda x: weft.pad(x[:0], 1, "wrap"), ValueError, "empty"),
        (lambda x: weft.nonzero(x[0, 0]), ValueError, "nonzero"),
        (lambda x: weft.searchsorted(x, 1), ValueError, "one axis"),
        (lambda x: weft.searchsorted(x[0], 1, side="up"), ValueError, "side"),
        (lambda x: weft.isin(x, "2"), TypeError, "isin"),
    ],
)
def test_bad_arguments(cpu, call, error, message):
    with pytest.raises(error, match=message):
        call(weft.ones((2, 3), device=cpu))
