import itertools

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
)

NUMPY_TYPES = [name for name in DTYPES if name != "bfloat16"]


def test_filled_arrays(device, sweep, rng):
    for dtype in sweep(dtypes_of(device), 2):
        shape = random_shape(rng, low=0)
        full = weft.full(shape, 3, dtype=dtype, device=device)
        three = True if dtype == "bool" else 3
        for made, value in [
            (full, three),
            (weft.zeros(shape, dtype=dtype, device=device), 0),
            (weft.ones(shape, dtype=dtype, device=device), 1),
            (weft.zeros_like(full), 0),
            (weft.ones_like(full), 1),
            (weft.full_like(full, 3), three),
        ]:
            assert (str(made.dtype), made.device) == (dtype, device)
            assert_equal(made, np.full(shape, value))
        for made in weft.empty(shape, dtype=dtype, device=device), weft.empty_like(full):
            assert (made.shape, str(made.dtype), made.device) == (shape, dtype, device)


def test_like_takes_another_type_and_device(device, cpu):
    made = weft.ones_like(weft.zeros(3, device=cpu), dtype=weft.int8, device=device)
    assert (made.dtype, made.device) == (weft.int8, device)


def test_default_types():
    for made in (
        weft.zeros(2),
        weft.eye(2),
        weft.linspace(0, 1, 3),
        weft.arange(2.0),
        weft.full(2, 1.0),
    ):
        assert made.dtype == weft.float32
    assert weft.arange(1, 5).dtype == weft.full(2, 1).dtype == weft.int64
    assert weft.full((), True).dtype == weft.bool


def test_arange(device):
    for arguments in [(5,), (0,), (-3,), (2, 9), (9, 2, -3), (2, 9, -1), (2**40, 2**40 + 3)]:
        assert_equal(weft.arange(*arguments, device=device), np.arange(*arguments))
    for arguments in [(4.5,), (0, 1, 0.1), (1, -1, -0.25), (1, 1.3, 0.1)]:
        assert_close(weft.arange(*arguments, device=device), np.arange(*arguments), ulps=2)
    assert_equal(weft.arange(7, step=2, dtype=weft.uint8, device=device), [0, 2, 4, 6])


def test_linspace(device, rng):
    for dtype, count, endpoint in itertools.product(
        dtypes_of(device, ["int32", "float16", "float32", "float64"]), [0, 1, 2, 101], [True, False]
    ):
        start, stop = rng.uniform(-50, 50, 2)
        made = weft.linspace(start, stop, count, dtype=dtype, device=device, endpoint=endpoint)
        assert_close(made, np.linspace(start, stop, count, endpoint, dtype=dtype), ulps=0)


def test_eye_and_triangles(device, sweep, rng):
    for dtype, k in sweep(itertools.product(dtypes_of(device), [0, 1, -2, 9, -(2**40)]), 2):
        shape = random_shape(rng, rng.integers(2, 5), low=0)
        x, values = random_array(rng, shape, dtype, device)
        near = max(k, -9)
        for made, expected in [
            (weft.tril(x, k=k), np.tril(values, near)),
            (weft.triu(x, k=k), np.triu(values, near)),
            (weft.eye(*shape[-2:], k=k, dtype=dtype, device=device), np.eye(*shape[-2:], near)),
        ]:
            assert made.dtype == x.dtype
            assert_equal(made, expected)


def test_triangles_hide_what_is_not_finite(cpu):
    assert_equal(weft.triu(weft.full((2, 2), -np.inf, device=cpu), k=1), [[0, -np.inf], [0, 0]])


@pytest.mark.parametrize("indexing", ["xy", "ij"])
def test_meshgrid(indexing, device, sweep, rng):
    for count in sweep([0, 1, 2, 3, 4], 1):
        pairs = [
            random_array(rng, random_shape(rng, 1), "int32", device, True) for _ in range(count)
        ]
        grids = weft.meshgrid(*(x for x, _ in pairs), indexing=indexing)
        expected = np.meshgrid(*(values for _, values in pairs), indexing=indexing)
        for grid, values in zip(grids, expected, strict=True):
            assert_equal(grid, values)


def test_astype(device, sweep, rng):
    for source, target in sweep(itertools.product(dtypes_of(device, NUMPY_TYPES), repeat=2), 2):
        x, values = random_array(rng, random_shape(rng), source, device, view=True, low=0)
        assert str(weft.astype(x, target).dtype) == target
        assert_equal(weft.astype(x, target), values.astype(target))


def test_astype_copies_unless_told_not_to(device, cpu):
    memory = np.zeros(3, np.float32)
    x = weft.from_dlpack(memory)
    assert weft.astype(x, weft.float32, copy=False) is x
    copy = weft.astype(x, weft.float32)
    memory[0] = 1
    assert_equal(copy, [0, 0, 0])
    assert (
        weft.astype(weft.ones(2, weft.float64, device=cpu), weft.int8, device=device).device
        == device
    )


def test_result_type():
    assert weft.result_type(weft.zeros(1, weft.int8), weft.uint32) == weft.int64
    assert weft.result_type(weft.float16, weft.bfloat16, weft.int8) == weft.float32
    assert weft.result_type(1, weft.uint8, True) == weft.uint8
    assert weft.result_type(weft.float16, 2.5) == weft.float16
    assert weft.result_type(weft.int32, 2.5) == weft.float32


def test_facts_about_types_are_numpys():
    kinds = ["bool", "signed integer", "unsigned integer", "integral", "real floating", "numeric"]
    for name in NUMPY_TYPES:
        dtype = getattr(weft, name)
        for other in NUMPY_TYPES:
            assert weft.can_cast(dtype, getattr(weft, other)) == np.can_cast(name, other)
            assert weft.isdtype(dtype, getattr(weft, other)) == (name == other)
        for kind in [*kinds, "complex floating", ("bool", "real floating")]:
            assert weft.isdtype(dtype, kind) == np.isdtype(np.dtype(name), kind)
        if name in INTEGERS:
            for field in "bits", "min", "max":
                assert getattr(weft.iinfo(dtype), field) == getattr(np.iinfo(name), field)
        if name in FLOATS:
            for field in "bits", "eps", "min", "max", "smallest_normal":
                assert getattr(weft.finfo(dtype), field) == getattr(np.finfo(name), field)
    info = weft.finfo(weft.zeros(1, weft.bfloat16))
    assert (info.dtype, info.eps, info.smallest_normal) == (weft.bfloat16, 2**-7, 2**-126)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: weft.zeros((2, -1)), ValueError, r"zeros: shape \(2, -1\)"),
        (lambda: weft.full(2, 300, weft.uint8), OverflowError, "full: 300 does not fit"),
        (lambda: weft.arange(0, 5, 0), ValueError, "arange"),
        (lambda: weft.linspace(0, 1, -1), ValueError, "linspace"),
        (lambda: weft.eye(-1), ValueError, "eye"),
        (lambda: weft.tril(weft.ones(3)), ValueError, r"tril: shape \(3,\)"),
        (lambda: weft.meshgrid(weft.ones(3), indexing="yx"), ValueError, "meshgrid: .*'yx'"),
        (lambda: weft.meshgrid("x"), TypeError, "meshgrid: str"),
        (lambda: weft.finfo(weft.int32), ValueError, "finfo"),
        (lambda: weft.iinfo(weft.bool), ValueError, "iinfo"),
        (lambda: weft.isdtype(weft.int32, "integer"), ValueError, "isdtype: .*'integer'"),
        (lambda: weft.result_type(1, 2.0), ValueError, "result_type"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call()
