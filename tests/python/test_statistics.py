import itertools

import numpy as np
import pytest
import weft
from support import (
    FLOATS,
    assert_close,
    assert_equal,
    assert_sum_close,
    dtypes_of,
    random_array,
    random_shape,
    upload,
)


@pytest.fixture
def samples(device, sweep, rng):
    """Views of every type, with their values in 64 bits."""

    def draw(dtype):
        x, values = random_array(rng, random_shape(rng, high=5), dtype, device, view=True)
        if dtype == "bool":
            return x, values
        return x, values.astype(np.float64 if dtype in FLOATS else np.int64)

    return [draw(dtype) for dtype in sweep(dtypes_of(device) * 4, 1)]


def random_axis(rng, x):
    return int(rng.integers(-x.ndim, x.ndim))


def random_options(rng, x, several=True):
    some = tuple(int(axis) for axis in rng.permutation(x.ndim)[: rng.integers(x.ndim + 1)])
    axis = [None, random_axis(rng, x), some][rng.integers(3 if several else 2)]
    return {"axis": axis, "keepdims": bool(rng.integers(2))}


def total_type(x):
    return x.dtype if str(x.dtype) in FLOATS else weft.int64


@pytest.mark.parametrize("name", ["max", "min", "all", "any", "count_nonzero", "argmax", "argmin"])
def test_exact_reductions(name, samples, rng):
    for x, values in samples:
        options = random_options(rng, x, several=not name.startswith("arg"))
        result = getattr(weft, name)(x, **options)
        expected = np.asarray(getattr(np, name)(values, **options))
        assert str(result.dtype) == str(x.dtype if name in ("max", "min") else expected.dtype)
        assert_equal(result, expected)


@pytest.mark.parametrize("name", ["sum", "mean"])
def test_sums(name, samples, rng):
    for x, values in samples:
        options = random_options(rng, x)
        result, reference = getattr(weft, name)(x, **options), getattr(np, name)
        assert name == "mean" or result.dtype == total_type(x)
        assert_sum_close(
            result, reference(values, **options), reference(abs(values), **options), x.size
        )


def test_prod(samples, rng):
    for x, values in samples:
        axis = random_axis(rng, x)
        assert weft.prod(x, axis=axis).dtype == total_type(x)
        assert_close(weft.prod(x, axis=axis), np.prod(values, axis=axis), ulps=x.shape[axis])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", ["var", "std"])
def test_spread(name, samples, rng):
    for x, values in samples:
        options = {**random_options(rng, x), "correction": [0, 1, 0.5][rng.integers(3)]}
        expected = getattr(np, name)(values, **options)
        assert_close(getattr(weft, name)(x, **options), expected, ulps=8 + np.sqrt(x.size))


def test_std_of_float16_whose_variance_overflows(device):
    assert_equal(weft.std(upload([-1000, 1000], "float16", device)), 1000)


@pytest.mark.parametrize("name", ["cumulative_sum", "cumulative_prod"])
def test_running_totals(name, samples, rng):
    for x, values in samples:
        options = {"axis": random_axis(rng, x), "include_initial": bool(rng.integers(2))}
        result, reference = getattr(weft, name)(x, **options), getattr(np, name)
        assert result.dtype == total_type(x)
        assert_sum_close(result, reference(values, **options), reference(abs(values), **options), 5)


@pytest.mark.parametrize("name", ["sum", "prod", "cumulative_sum", "cumulative_prod"])
def test_elements_are_converted_to_dtype_first(name, device, sweep):
    values = np.array([100.75, 3.5, 90.25, 0.5, 7], np.float32)
    for dtype in sweep(["bool", "int8", "uint8", "int32", "float32"], 1):
        result = getattr(weft, name)(upload(values, device=device), dtype=dtype)
        assert str(result.dtype) == dtype
        assert_equal(result, getattr(np, name)(values.astype(dtype), dtype=dtype))


def test_diff(samples, rng):
    for x, values in samples:
        axis, n = random_axis(rng, x), int(rng.integers(1, 4))
        ends = [(None, np._NoValue), (True, True), (x, values)]
        before, after = (ends[i] for i in rng.integers(3, size=2))
        result = weft.diff(x, axis=axis, n=n, prepend=before[0], append=after[0])
        expected = np.diff(values, n, axis, before[1], after[1])
        assert result.dtype == x.dtype
        if str(x.dtype) in FLOATS:
            assert_close(result, expected, 0, atol=n * 2**n * weft.finfo(x).eps * 3)
        else:
            assert_equal(result, expected.astype(str(x.dtype)))


def test_diff_of_any_order(cpu, rng):
    x, values = random_array(rng, (50,), "int64", cpu)
    for n in 0, 40, 50:
        assert_equal(weft.diff(x, n=n), np.diff(values, n))
    assert weft.diff(x, n=2**60).shape == (0,)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_empty_axes_and_single_numbers(cpu):
    names = [
        "sum",
        "prod",
        "mean",
        "std",
        "all",
        "any",
        "count_nonzero",
        "cumulative_sum",
        "cumulative_prod",
    ]
    for name, (shape, axis) in itertools.product(names, [((3, 0), 0), ((3, 0), 1), ((), None)]):
        options = {"include_initial": True} if name.startswith("cumulative") else {}
        result = getattr(weft, name)(weft.ones(shape, device=cpu), axis=axis, **options)
        assert_equal(result, getattr(np, name)(np.ones(shape), axis=axis, **options))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: weft.std(x, axis=2), np.exceptions.AxisError, "std: axis 2"),
        (lambda x: weft.sum(x, axis=(0, -2)), ValueError, "sum: axis 0 .* twice"),
        (lambda x: weft.max(x[:0], axis=0), ValueError, "max: .* empty"),
        (weft.cumulative_sum, ValueError, r"cumulative_sum: shape \(2, 3\)"),
        (lambda x: weft.cumulative_prod(x, axis=-3), np.exceptions.AxisError, "cumulative_prod"),
        (lambda x: weft.diff(x, n=-1), ValueError, "diff: .* -1"),
        (lambda x: weft.diff(x, append=x[0]), ValueError, r"diff: shape \(3,\)"),
    ],
)
def test_errors(call, error, message, cpu):
    with pytest.raises(error, match=message):
        call(weft.ones((2, 3), device=cpu))
