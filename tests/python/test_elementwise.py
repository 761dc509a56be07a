import itertools
import math

import numpy as np
import pytest
import weft
from support import (
    DTYPES,
    FLOATS,
    INTEGERS,
    assert_close,
    assert_equal,
    dtypes_of,
    random_array,
    random_shape,
    upload,
)

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

FLOAT_UNARY = (
    *(
        "acos",
        "acosh",
        "asin",
        "asinh",
        "atan",
        "atanh",
        "cos",
        "cosh",
        "sin",
        "sinh",
        "tan",
        "tanh",
    ),
    *("erf", "exp", "expm1", "log", "log10", "log1p", "log2", "reciprocal", "rsqrt", "sqrt"),
)
FLOAT_BINARY = ("atan2", "copysign", "divide", "hypot", "logaddexp", "pow")
NUMBERS = (*INTEGERS, *FLOATS)
BITS = ("bool", *INTEGERS)
EXACT_UNARY = {
    **dict.fromkeys(("abs", "ceil", "floor", "trunc", "real", "imag", "logical_not"), DTYPES),
    **dict.fromkeys(("isfinite", "isinf", "isnan", "signbit"), DTYPES),
    **dict.fromkeys(("conj", "negative", "positive", "round", "sign", "square"), NUMBERS),
    "bitwise_invert": BITS,
}
EXACT_BINARY = {
    **dict.fromkeys(("add", "multiply", "maximum", "minimum", "equal", "not_equal"), DTYPES),
    **dict.fromkeys(("less", "less_equal", "greater", "greater_equal"), DTYPES),
    **dict.fromkeys(("logical_and", "logical_or", "logical_xor"), DTYPES),
    **dict.fromkeys(("subtract", "floor_divide", "remainder"), NUMBERS),
    **dict.fromkeys(("bitwise_and", "bitwise_or", "bitwise_xor"), BITS),
    **dict.fromkeys(("bitwise_left_shift", "bitwise_right_shift"), INTEGERS),
}
NOT_IN_NUMPY = {"erf": np.vectorize(math.erf), "rsqrt": lambda x: 1 / np.sqrt(x)}
SIZES = np.array([0, 1e-30, 1e-4, 0.5, 0.999, 1, 1.001, 2, 3, 20, 89, 710, 1e19, 3e38, np.inf])
EDGES = np.concatenate([SIZES, -SIZES, [np.nan]])


def reference(name):
    return NOT_IN_NUMPY.get(name) or getattr(np, name)


def widened(values):
    return values.astype(np.float64) if values.dtype.kind == "f" else values


def assert_same_zeros(actual, expected):
    zero = expected == 0
    np.testing.assert_array_equal(np.signbit(np.asarray(actual))[zero], np.signbit(expected)[zero])


def check_float_function(name, arrays):
    result = getattr(weft, name)(*arrays)
    dtype = str(arrays[0].dtype)
    assert str(result.dtype) == (dtype if dtype in FLOATS else "float32")
    expected = reference(name)(*(np.asarray(x).astype(np.float64) for x in arrays))
    cancelled = 4 * 2.0 ** (-52 if dtype == "float64" else -23) if name == "logaddexp" else 0
    subnormal = (
        2.0 ** (-1022 if dtype == "float64" else -126) if arrays[0].device.kind != "cpu" else 0
    )
    assert_close(result, expected, atol=cancelled + subnormal)
    assert_same_zeros(result, expected)


@pytest.mark.parametrize("name", FLOAT_UNARY + FLOAT_BINARY)
def test_float_functions_at_the_edges(name, device, sweep):
    columns = [EDGES] if name in FLOAT_UNARY else np.meshgrid(EDGES, EDGES)
    for dtype in sweep(dtypes_of(device, FLOATS), 1):
        check_float_function(name, [upload(column, dtype, device) for column in columns])


@pytest.mark.parametrize("name", FLOAT_UNARY + FLOAT_BINARY)
def test_float_functions_of_random_views(name, device, sweep, rng):
    for dtype in sweep(dtypes_of(device, FLOATS if name == "pow" else DTYPES), 0):
        shape = random_shape(rng)
        shapes = [shape] if name in FLOAT_UNARY else [shape, shape[1:]]
        check_float_function(name, [random_array(rng, s, dtype, device, True)[0] for s in shapes])


@pytest.mark.parametrize("name", [*EXACT_UNARY, *EXACT_BINARY])
def test_exact_functions(name, device, sweep, rng):
    for dtype in sweep(dtypes_of(device, EXACT_UNARY.get(name) or EXACT_BINARY[name]), 1):
        shape = random_shape(rng)
        shapes = [shape] if name in EXACT_UNARY else [shape, (*shape[1:-1], 1)]
        arrays, values = zip(
            *(random_array(rng, s, dtype, device, True) for s in shapes), strict=True
        )
        result = getattr(weft, name)(*arrays)
        expected = reference(name)(*map(widened, values))
        assert str(result.dtype) == ("bool" if expected.dtype == bool else dtype)
        assert_close(result, expected, ulps=0.5)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_nextafter(dtype, device):
    if not device.supports(dtype):
        with pytest.raises(TypeError):
            upload(EDGES, dtype, device)
        return
    steps_over_a_word = 1 + (2**32 - 1) * 2.0**-52
    a, b = np.meshgrid(*[np.append(EDGES, [steps_over_a_word, 65504]).astype(dtype)] * 2)
    result = weft.nextafter(upload(a, dtype, device), upload(b, dtype, device))
    np.testing.assert_array_equal(np.asarray(result)[a != b], np.nextafter(a, b)[a != b])
    np.testing.assert_array_equal(np.signbit(np.asarray(result))[a == b], np.signbit(b)[a == b])


def test_nextafter_steps_in_bfloat16(device):
    x = upload([1.0, -2.0, np.inf], "bfloat16", device)
    assert_equal(weft.nextafter(x, 0), [1 - 2**-8, -2 + 2**-7, (2 - 2**-7) * 2.0**127])


def test_whole_results_are_exact(device):
    powers = np.arange(11)
    assert_equal(weft.log10(upload(10.0**powers, "float32", device)), powers)
    assert_equal(weft.log2(upload(2.0 ** (-9 * powers), "float32", device)), -9 * powers)


def test_a_python_number_may_be_either_operand(cpu, rng):
    x, values = random_array(rng, (4, 5), "float32", cpu)
    for name in FLOAT_BINARY:
        function = getattr(weft, name)
        assert_close(function(x, 1.5), reference(name)(widened(values), 1.5))
        assert_close(function(2, x), reference(name)(2, widened(values)))


def test_clip(device, sweep, rng):
    for dtype, low, high in sweep(
        itertools.product(dtypes_of(device, NUMBERS), [None, 1], [None, 2]), 2
    ):
        x, values = random_array(rng, random_shape(rng), dtype, device, view=True)
        assert weft.clip(x, low, high).dtype == x.dtype
        assert_equal(weft.clip(x, min=low, max=high), np.clip(values, low, high))


def test_clip_with_unusual_bounds(cpu):
    values = np.array([0, 7, 255], np.uint8)
    assert_equal(weft.clip(upload(values, device=cpu), -5, 300), values)
    x, low = np.array([[1, np.nan, 5]]), np.array([[2.0], [np.nan]])
    assert_equal(weft.clip(upload(x, device=cpu), upload(low, device=cpu), 4), np.clip(x, low, 4))
    with pytest.raises(OverflowError, match="clip: 300 does not fit"):
        weft.clip(upload(values, device=cpu), 300)


def test_where(device, rng):
    condition, mask = random_array(rng, (3, 1, 5), "bool", device, view=True)
    x, values = random_array(rng, (4, 5), "float32", device)
    assert_equal(weft.where(condition, x, -1), np.where(mask, values, -1))


def test_errors(cpu):
    x = weft.ones((2, 3), device=cpu)
    with pytest.raises(ValueError, match=r"hypot: shapes \(2, 3\) and \(2,\)"):
        weft.hypot(x, weft.ones(2, device=cpu))
    with pytest.raises(TypeError, match="bitwise_and"):
        weft.bitwise_and(x, x)
    with pytest.raises(TypeError, match="positive: bool"):
        weft.positive(x > 0)


@pytest.mark.on_both_gpus
def test_arithmetic_with_a_zero_that_the_driver_can_foresee(device):
    x = weft.asarray(np.array([-2, 3, np.inf, np.nan], np.float32), device=device)
    flags = x > 0
    product = np.asarray(x * weft.logical_xor(flags, flags))
    np.testing.assert_array_equal(product, [0, 0, np.nan, np.nan])
    assert np.signbit(product[:2]).tolist() == [True, False]
    quotient = np.asarray(weft.logical_xor(flags, flags) / x)
    np.testing.assert_array_equal(quotient, [0, 0, 0, np.nan])
    assert np.signbit(quotient[:2]).tolist() == [True, False]


@pytest.mark.on_both_gpus
def test_division_by_a_zero_that_the_driver_can_foresee(device):
    x = weft.asarray(np.array([0, 3, -2, np.inf, np.nan], np.float32), device=device)
    counts = weft.asarray(np.arange(5, dtype=np.int32), device=device)
    expected = np.array([np.nan, np.inf, -np.inf, np.inf, np.nan])
    np.testing.assert_array_equal(np.asarray(x / (counts - counts)), expected)
    np.testing.assert_array_equal(np.asarray(x / -(counts - counts).astype("float32")), -expected)
    assert np.isnan(np.asarray((counts - counts) / (counts ^ counts))).all()
