"""Python's own numbers and functions, beside traced values."""

import math

import numpy as np
import pytest
import weft
from support import assert_close
from weft import lang as wl
from weft.lang import In, Out


@pytest.mark.parametrize(
    ("dtype", "wide"),
    [("float64", "float64"), ("uint32", "uint32"), ("uint8", "int32"), ("float16", "float32")],
)
def test_a_sum_that_starts_as_a_python_number_follows_its_terms(cpu, rng, dtype, wide):
    @weft.kernel(grid=1, outputs=wl.Output(1, wide))
    def total(x: In, out: Out):
        acc = 0
        for k in range(x.size):
            acc += x[k]
        assert acc.dtype == weft.DType(wide)
        if wl.global_id().x == 0:
            out[0] = acc

    x = rng.uniform(0, 200, 1000).astype(dtype)
    assert_close(total(weft.asarray(x, device=cpu)), x.astype(np.float64).sum(keepdims=True), 64)


def test_a_sum_of_bytes_does_not_wrap_when_it_is_unrolled(cpu):
    def sums(byte):
        nested, items = 100, [0, 0]
        for _ in range(3):
            for _ in range(3):
                nested += byte
            items[1] += byte
        chosen = k = 0
        while k < 3:
            if byte > 3:
                chosen += byte
            k += 1
        return nested, items[1], chosen, sum(byte for _ in range(4))

    results = weft.map(sums, weft.asarray([2, 200], weft.uint8, device=cpu))
    assert [each.tolist() for each in results] == [[118, 1900], [6, 600], [0, 600], [8, 800]]


def test_round_takes_digits(cpu):
    x = np.array([-12.345, 0.25, 251.0], "float32")
    results = weft.map(lambda v: (round(v, 1), round(v, -1), round(int(v), -1)), x, device=cpu)
    np.testing.assert_allclose(results, [x.round(1), x.round(-1), [-10, 0, 250]], rtol=1e-6)


def test_python_floats_keep_their_digits_beside_float64(cpu):
    x = weft.asarray(np.array([-1.0, 1.0]), device=cpu)
    assert weft.map(lambda v: v * (0.1 if v > 0 else 0.3), x).tolist() == [-0.3, 0.1]


def test_functions_of_math_numpy_and_weft(cpu, rng):
    def mixed(x):
        return math.exp(x) + np.arctan(x) * weft.sqrt(abs(x)) + math.log(2, 8) + np.float32(2) * x

    x = rng.uniform(0, 2, 50)
    expected = np.exp(x) + np.arctan(x) * np.sqrt(x) + 1 / 3 + 2 * x
    assert_close(weft.map(mixed, weft.asarray(x, device=cpu)), expected)
