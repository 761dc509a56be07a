"""Seeded inputs, and comparison within the bounds of docs/numbers.md."""

import numpy as np
import weft

FLOATS = ("float16", "bfloat16", "float32", "float64")
INTEGERS = ("uint8", "int8", "uint32", "int32", "int64")
DTYPES = ("bool", *INTEGERS, *FLOATS)

# Bits after the point, and the least normal exponent.
FORMATS = {
    "float16": (10, -14),
    "bfloat16": (7, -126),
    "float32": (23, -126),
    "float64": (52, -1022),
}


def dtypes_of(device, names=DTYPES):
    return [name for name in names if device.supports(name)]


def random_shape(rng, ndim=None, low=1, high=7):
    ndim = rng.integers(1, 5) if ndim is None else ndim
    return tuple(int(size) for size in rng.integers(low, high + 1, ndim))


def random_values(rng, shape, dtype="float32", low=None, high=None):
    """NumPy has no bfloat16, so those come as the float32 values that it holds exactly."""
    dtype = str(dtype)
    if dtype == "bool":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype in INTEGERS:
        low = (0 if dtype.startswith("u") else -20) if low is None else low
        return np.asarray(rng.integers(low, 20 if high is None else high, shape, dtype=dtype))
    values = np.asarray(rng.uniform(-3 if low is None else low, 3 if high is None else high, shape))
    if dtype != "bfloat16":
        return values.astype(dtype)
    values = values.astype(np.float32)
    values.view(np.uint32)[...] &= 0xFFFF0000
    return values


def upload(values, dtype=None, device=None, rng=None):
    """With `rng`, the values come as a view that is permuted, and stepped or reversed."""
    values = np.asarray(values)
    if rng is None or values.ndim == 0:
        return weft.asarray(values, dtype=dtype, device=device)
    order = rng.permutation(values.ndim)
    stored = values.transpose(order)
    steps = [int(step) for step in rng.choice([1, 2, -1], values.ndim)]
    window = tuple(slice(1, None, step) if step > 0 else slice(None, 0, step) for step in steps)
    sizes = [1 + size * abs(step) for size, step in zip(stored.shape, steps, strict=True)]
    whole = np.ones(sizes, values.dtype)
    whole[window] = stored
    view = weft.asarray(whole, dtype=dtype, device=device)[window]
    return weft.permute_dims(view, tuple(int(axis) for axis in np.argsort(order)))


def random_array(rng, shape, dtype="float32", device=None, view=False, low=None, high=None):
    """A Weft array, and its values in NumPy."""
    values = random_values(rng, shape, dtype, low, high)
    return upload(values, dtype, device, rng if view else None), values


def _on_host(actual, expected):
    if hasattr(expected, "detach"):
        expected = expected.detach()
        expected = (expected.double() if expected.is_floating_point() else expected).numpy()
    expected = np.asarray(expected)
    assert actual.shape == expected.shape
    return np.asarray(actual), expected


def assert_equal(actual, expected):
    np.testing.assert_array_equal(*_on_host(actual, expected))


def ulp(values, dtype):
    """The spacing of `dtype` at each of the values."""
    bits, least = FORMATS[str(dtype)]
    _, exponent = np.frexp(np.where(np.isfinite(values), values, 0))
    return np.ldexp(1.0, np.where(values == 0, least, np.maximum(exponent - 1, least)) - bits)


def _working_type(array):
    return "float64" if array.dtype == weft.float64 else "float32"


def assert_close(actual, expected, ulps=8, atol=0):
    """Within `ulps` of the working type plus `atol`, and for 16-bit floats one ulp of their own."""
    if str(actual.dtype) not in FLOATS:
        assert_equal(actual, expected)
        return
    got, want = (each.astype(np.float64) for each in _on_host(actual, expected))
    bound = ulps * ulp(want, _working_type(actual)) + np.asarray(atol)
    if actual.dtype.itemsize == 2:
        bound = bound + ulp(want, actual.dtype)
    with np.errstate(invalid="ignore", over="ignore"):
        rounded = want.astype(np.asarray(actual).dtype)
        close = (np.abs(got - want) <= bound) | (got == rounded) | (np.isnan(got) & np.isnan(want))
    wrong = ~np.asarray(close)
    assert not wrong.any(), (
        f"{wrong.sum()} of {wrong.size} {actual.dtype} values differ, first at "
        f"{np.argwhere(wrong)[0]}: {got[wrong][:4]} for {want[wrong][:4]}"
    )


def assert_sum_close(actual, expected, magnitude, terms):
    """For sums of `terms` terms, whose absolute values add up to `magnitude`."""
    epsilon = 2.0 ** -FORMATS[_working_type(actual)][0]
    assert_close(actual, expected, 0, (4 + np.sqrt(terms)) * epsilon * np.asarray(magnitude))
