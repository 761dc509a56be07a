"""Kernels at the edges of their integer types, and of what the tracer can prove."""

import numpy as np
import pytest
import weft
from weft import lang as wl
from weft.lang import In, Out


@weft.kernel(grid=1, group=1, outputs=[wl.Output(4), wl.Output(260)])
def move_vector(x: In, first: In, loaded: Out, stored: Out):
    values = x.load_vector_or(first[0], 4, -1)
    loaded.store_vector(0, values)
    if 0 <= first[0] < 256:
        stored.store_vector(first[0], values)


@pytest.mark.parametrize(("dtype", "first"), [("uint8", 254), ("int8", 126), ("uint32", 2**32 - 2)])
def test_a_vector_goes_on_past_the_highest_of_its_index(cpu, dtype, first):
    loaded, stored = move_vector(np.arange(260), np.array([first], dtype), device=cpu)
    assert loaded.tolist() == [i if i < 260 else -1 for i in range(first, first + 4)]
    assert stored.tolist() == [i if first <= i < first + 4 else 0 for i in range(260)]


def test_a_vectors_index_may_be_a_sum_that_wraps(cpu):
    @weft.kernel(grid=1, group=1, outputs=12)
    def store(x: In, out: Out):
        out.store_vector(x[0] * 4 + (4 - 2**31), [x[1]] * 4)

    result = store(np.array([1 - 2**29, 7], np.int32), device=cpu)
    assert result.tolist() == [0] * 8 + [7] * 4


def test_a_vector_far_outside_is_not_touched(device):
    @weft.kernel(grid=32, group=32, outputs=wl.Output(32, weft.int8))
    def load(x: In, out: Out):
        values = x.load_vector_or(wl.cast(0, weft.uint32) - 2, 2, 1)
        out[wl.local_index()] = wl.cast(values[0], weft.int8)

    assert load(np.zeros(9, np.int64), device=device).tolist() == [1] * 32


def test_a_sum_may_stand_in_a_branch_that_is_always_taken(cpu):
    @weft.kernel(grid=4, group=4)
    def total(x: In, out: Out):
        i = wl.local_index()
        if x[i] > 0:  # noqa: SIM102
            if i >= 0:
                out[i] = wl.group_sum(x[i])

    assert total(np.array([1, -5, 2, 4], np.int32), device=cpu).tolist() == [7, 0, 7, 7]


def count_to_five(first, limit, step):
    count = 0
    for _ in range(first, limit, step):
        count += 1
        if count == 5:
            break
    return count


def test_a_loop_may_have_a_limit_that_it_never_nears(cpu):
    bounds = np.array(
        [(0, 2**40, 1), (0, -(2**40), 1), (7, -(2**40), -3), (2**31 - 3, 2**31 - 1, 1)]
    )
    counts = weft.map(count_to_five, *bounds.T, device=cpu)
    assert counts.tolist() == [count_to_five(*each) for each in bounds.tolist()]


@pytest.mark.parametrize(
    ("bounds", "dtype", "words"),
    [
        ((2**40, 2**40 + 3, 1), "int64", f"start is {2**40}"),
        ((2**31, 2**31 + 3, 1), "uint32", f"start is {2**31}"),
        ((-(2**31), 2**31 - 1, 2**40), "int64", f"step is {2**40}"),
        ((2**31 - 2, 2**31 + 2, 1), "int64", f"limit is {2**31 + 2}"),
        ((2**31 - 1, 2**31 + 2, 1), "uint32", f"limit is {2**31 + 2}"),
    ],
)
def test_a_loop_that_counts_beyond_int32_raises(cpu, bounds, dtype, words):
    with pytest.raises(IndexError, match=f"a loop counts in i32, and its {words}"):
        weft.map(count_to_five, *np.array(bounds, dtype)[:, None], device=cpu)


def test_a_long_quotient_by_zero_is_zero_whatever_follows(device):
    """NVIDIA's compiler is easily misled here."""

    @weft.kernel(grid=9, group=9)
    def parity(x: In, counts: In, out: Out):
        i = wl.global_id().x
        quotient = (wl.cast(counts[i], weft.int64) >> 12) // (x[i] & 4)
        out[i] = (quotient & 1) << (wl.sign(x[i]) % 32)

    x = np.array([1, 63, 8, 7, -2, 5, -103921937, 31, 0])
    counts = np.array([0, 0, 4096, 16384, -1, -20000, 1, 2**31 - 1, -4096], np.int32)
    with np.errstate(divide="ignore"):
        expected = ((counts.astype(np.int64) >> 12) // (x & 4) & 1) << (np.sign(x) % 32)
    assert parity(x, counts, device=device).tolist() == expected.tolist()


def test_a_long_division_leaves_its_neighbours_alone(device):
    @weft.map
    def divide_and_multiply(y, flag):
        quotient = wl.cast(-4693149775019472073, weft.int64) // y
        return quotient, (wl.cast(flag, weft.int64) << 2) * (y & 1)

    y = np.array([65, -2147483647, -4907906679654956408, 2, -3034644141282501791, 4, -2])
    flags = np.array([[False], [True]])
    quotient, product = divide_and_multiply(*(weft.asarray(x, device=device) for x in (y, flags)))
    assert quotient.tolist() == [(-4693149775019472073 // y).tolist()] * 2
    assert product.tolist() == (flags * 4 * (y & 1)).tolist()


@pytest.mark.parametrize(
    ("narrow", "wide"), [("int32", "int64"), ("uint32", "int64"), ("int8", "int32")]
)
def test_a_widened_integer_shifts_by_each_constant(device, narrow, wide):
    """A driver may turn these into a widening multiply, whose factor 2³¹ is then negative."""
    counts, limits, dtype = np.iinfo(wide).bits, np.iinfo(narrow), getattr(weft, wide)
    x = np.array([0, 1, 2, 3, limits.max // 3, limits.max, limits.min, limits.min + 1], narrow)

    @weft.kernel(groups=1, group=x.size, outputs=[wl.Output((x.size, counts, 2), dtype)])
    def shift(x: In, out: Out):
        i = wl.global_id().x
        for count in range(counts):
            shifted = wl.cast(x[i], dtype) << count
            out[i, count, 0] = shifted
            out[i, count, 1] = wl.cast((shifted | 8) > 1, dtype)

    shifted = x.astype(wide)[:, None] << np.arange(counts, dtype=wide)
    expected = np.stack([shifted, (shifted | 8) > 1], -1)
    assert shift(weft.asarray(x, device=device)).tolist() == expected.tolist()
