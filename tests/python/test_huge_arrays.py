"""Arrays past 4 GiB work, and those past 2**31 - 1 elements are refused.

The large cases need 24 GiB on the CPU or on a real GPU. `make test-huge` runs them.
"""

import numpy as np
import pytest
import weft
from weft import lang as wl
from weft.lang import In, InOut
from weft.nn import functional

MOST = 2**31 - 1
ROWS, COLUMNS = 2**20 + 2**10, 2**10
COUNT = ROWS * COLUMNS
PERIOD = 8191  # A prime, so a position that wrapped at a power of two shows.
# Where byte offsets of f32 pass 2**31 and 2**32, and the ends.
EDGES = np.array([0, 1, 2**29 - 1, 2**29, 2**30 - 1, 2**30, 2**30 + 4097, COUNT - 1])
EDGE_ROWS = np.unique(EDGES // COLUMNS)

large = pytest.mark.huge


def values_at(positions):
    return (positions % PERIOD - PERIOD // 2).astype(np.float32)


def rows_at(rows):
    return values_at(np.asarray(rows)[..., None] * COLUMNS + np.arange(COLUMNS))


def assert_edges(array, expected, rows=EDGE_ROWS, **tolerances):
    """Stores the whole array first, and reads each row by its own offset."""
    weft.eval(array)
    read = np.stack([np.asarray(array[int(row)]) for row in rows])
    np.testing.assert_allclose(read, expected, **{"rtol": 0} | tolerances)


@pytest.fixture(scope="module")
def x(device):
    """(ROWS, COLUMNS) of `values_at`."""
    positions = weft.arange(COUNT, dtype=weft.int32, device=device).reshape(ROWS, COLUMNS)
    array = weft.astype(positions % PERIOD - PERIOD // 2, weft.float32)
    weft.eval(array)
    return array


def spread(x, *shape):
    return weft.broadcast_to(x[:1], shape)


TOO_LARGE = {
    "zeros": lambda x: weft.zeros(2**31, device=x.device),
    "zeros of 2**32 + 4": lambda x: weft.zeros((4, 2**30 + 1), device=x.device),
    "zeros of 2**64": lambda x: weft.zeros((2**32, 2**32), device=x.device),
    "arange": lambda x: weft.arange(2**32 + 4, device=x.device),
    "linspace": lambda x: weft.linspace(0, 1, 2**32 + 4, device=x.device),
    "eye": lambda x: weft.eye(2**16, device=x.device),
    "normal": lambda x: weft.random.normal((2**16, 2**16), device=x.device),
    "view of 2**64": lambda x: spread(x, 2**32, 2**32),
    "read": lambda x: np.asarray(spread(x, 2**32 + 4)),
    "read of 2**60": lambda x: np.asarray(spread(x, 2**60)),
    "list": lambda x: spread(x, 2**40).tolist(),
    "upload": lambda x: weft.asarray(np.broadcast_to(np.int8(1), 2**40), device=x.device),
    "add": lambda x: spread(x, 2**32 + 4) + 1,
    "outer": lambda x: spread(x, 2**16, 1) * spread(x, 2**16),
    "sum": lambda x: weft.sum(spread(x, 2**16, 2**16)),
    "argmax": lambda x: weft.argmax(spread(x, 2**31 + 4)),
    "running sum": lambda x: weft.cumulative_sum(spread(x, 2**32 + 4)),
    "sort": lambda x: weft.sort(spread(x, 2**32 + 4)),
    "nonzero": lambda x: weft.nonzero(spread(x, 2**32 + 4)),
    "unique": lambda x: weft.unique_values(spread(x, 2**32 + 4)),
    "searchsorted": lambda x: weft.searchsorted(spread(x, 2**32 + 4), x),
    "wide matmul": lambda x: spread(x, 2**16, 1) @ spread(x, 1, 2**16),
    "deep matmul": lambda x: spread(x, 2**32 + 4) @ spread(x, 2**32 + 4),
    "take": lambda x: weft.take(spread(x, 2**32 + 4), weft.asarray([2**32], device=x.device)),
    "concat": lambda x: weft.concat([spread(x, 2**30)] * 4 + [x]),
    "concat of 2**64": lambda x: weft.concat([spread(x, 0, 2**60)] * 16, axis=1),
    "pad": lambda x: weft.pad(x, ((MOST, MOST),)),
    "tile": lambda x: weft.tile(x, (2**62,)),
    "repeat": lambda x: weft.repeat(x, 2**62),
    "reshape": lambda x: spread(x, 2**60).reshape(2**60 - 1),
    "reshape with -1": lambda x: spread(x, 2**59 + 1).reshape(2, -1),
    "reshape of 2**64 + 4": lambda x: x.reshape(4, 2**62 + 1),
}


@pytest.mark.parametrize("case", TOO_LARGE)
def test_too_many_elements_are_refused(case, device):
    x = weft.asarray(np.arange(4, dtype=np.float32), device=device)
    with pytest.raises(ValueError, match="elements"):
        weft.eval(TOO_LARGE[case](x))


def test_a_part_of_a_huge_view_is_read(device):
    x = weft.asarray(np.arange(7, dtype=np.int32), device=device)
    grid = weft.broadcast_to(x, (2**40 + 1, 7))
    assert grid.reshape(-1)[2**42 + 3].item() == (2**42 + 3) % 7
    assert grid.T.reshape(-1)[5 * 2**40 + 5].item() == 5
    assert spread(x, 2**59 + 1).reshape(3, -1).shape == (3, (2**59 + 1) // 3)


@pytest.mark.parametrize("index", [2**31, 2**32 + 1, -(2**32) + 1])
def test_an_index_past_32_bits_does_not_wrap(index, device):
    x, indices = weft.arange(4, device=device), weft.asarray([index], device=device)
    with pytest.raises(IndexError):
        np.asarray(x[indices])
    with pytest.raises(IndexError):
        x[indices] = 1
        np.asarray(x)


@large
def test_upload_and_read(device):
    host = np.resize(values_at(np.arange(PERIOD)), COUNT)
    array = weft.asarray(host, device=device)
    assert_edges(array, values_at(EDGES), EDGES)
    assert np.array_equal(np.asarray(array), host)


@large
def test_elementwise_work_and_views(x):
    assert_edges(x, rows_at(EDGE_ROWS))
    assert_edges(x * 2 + x[-1], 2 * rows_at(EDGE_ROWS) + rows_at(ROWS - 1))
    assert_edges(weft.flip(x) + 1, rows_at(ROWS - 1 - EDGE_ROWS)[:, ::-1] + 1)
    assert_edges(x.T + 1, values_at(np.arange(ROWS) * COLUMNS + [[0], [1023]]) + 1, [0, 1023])
    assert_edges(weft.astype(x, weft.int64) << 33, rows_at(EDGE_ROWS).astype(np.int64) << 33)


@large
def test_padding_and_joining(x):
    assert_edges(weft.pad(x, ((0, 1), (1, 2))), np.pad(rows_at(EDGE_ROWS), ((0, 0), (1, 2))))
    assert_edges(weft.roll(x, -1, axis=0), rows_at((EDGE_ROWS + 1) % ROWS))


@large
def test_reductions(x):
    assert_edges(weft.sum(x, axis=1), rows_at(EDGE_ROWS).sum(1))
    integers = weft.astype(x, weft.int64)
    last_rows = rows_at(np.arange(ROWS - ROWS % PERIOD, ROWS))  # Whole periods sum to 0.
    np.testing.assert_array_equal(
        np.asarray(weft.sum(integers, axis=0)), last_rows.sum(0, np.int64)
    )
    assert weft.sum(weft.astype(x, weft.int64)).item() == last_rows.sum(dtype=np.int64)
    powers = np.exp(rows_at(EDGE_ROWS).astype(np.float64) / 1024)
    assert_edges(functional.softmax(x / 1024, 1), powers / powers.sum(1, keepdims=True), rtol=1e-5)


@large
def test_lookups_and_updates(x):
    edges = weft.asarray(EDGES, device=x.device)
    flat = x.reshape(-1)
    np.testing.assert_array_equal(np.asarray(flat[edges]), values_at(EDGES))
    flat[edges] = weft.astype(weft.arange(8, device=x.device), weft.float32) + PERIOD
    assert_edges(flat, np.arange(8) + PERIOD, EDGES)
    assert weft.argmax(flat).item() == COUNT - 1


@large
@pytest.mark.parametrize("columns", [1, 64])
def test_products(x, columns, rng):
    weight = rng.integers(-2, 3, (COLUMNS, columns)).astype(np.float32)
    assert_edges(x @ weft.asarray(weight, device=x.device), rows_at(EDGE_ROWS) @ weight)
    last_rows = np.zeros((columns, ROWS), np.float32)
    last_rows[:, EDGE_ROWS] = 1
    summed = weft.asarray(last_rows, device=x.device) @ x
    assert_edges(summed, [rows_at(EDGE_ROWS).sum(0)], [columns - 1])


@large
def test_a_product_past_4_gib(x):
    assert_edges(x[:, :16] @ (x[:16] % 3), rows_at(EDGE_ROWS)[:, :16] @ (rows_at(range(16)) % 3))


@large
def test_a_product_of_views_past_2_to_the_32(x):
    tall = weft.broadcast_to(weft.sign(x[:, :1]), (ROWS, 4200))
    products = tall @ weft.ones((4200, 16), device=x.device)
    assert_edges(products, np.sign(rows_at(EDGE_ROWS)[:, :1]) * np.full(16, 4200))


@large
def test_running_sums_and_sorts(x):
    assert_edges(weft.cumulative_sum(x, axis=1), rows_at(EDGE_ROWS).cumsum(1))
    assert_edges(weft.sort(-x, axis=1), np.sort(-rows_at(EDGE_ROWS), axis=1))


@large
def test_attention(x):
    """A query of zeros takes the mean of the values."""
    values = x.reshape(ROWS, 1, 16, 64)
    queries = weft.zeros((ROWS, 1, 1, 64), device=x.device)
    means = functional.scaled_dot_product_attention(queries, values, values).reshape(ROWS, 64)
    assert_edges(means, rows_at(EDGE_ROWS).reshape(-1, 16, 64).mean(1), atol=1e-2)


@large
def test_convolution_and_pooling(x):
    signals, padded = x.reshape(ROWS, 1, COLUMNS), np.pad(rows_at(EDGE_ROWS), ((0, 0), (1, 1)))
    sums = functional.conv1d(signals, weft.ones((1, 1, 3), device=x.device), padding=1)
    assert_edges(sums.reshape(ROWS, -1), padded[:, :-2] + padded[:, 1:-1] + padded[:, 2:])
    largest = functional.max_pool1d(signals, 2).reshape(ROWS, -1)
    assert_edges(largest, rows_at(EDGE_ROWS).reshape(-1, COLUMNS // 2, 2).max(2))


@large
def test_random_numbers_do_not_repeat(device):
    noise = weft.random.uniform((ROWS, COLUMNS), device=device)
    weft.eval(noise)
    rows = np.stack([np.asarray(noise[row]) for row in (0, 2**18, 2**19, 2**20)])
    assert len(np.unique(rows)) > 0.99 * rows.size


@large
def test_own_kernel(x):
    @weft.kernel
    def add_mirror(x: In[weft.float32], y: InOut[weft.float32]):
        i = wl.global_id().x
        if i < x.size:
            y[i] += 2 * x[x.size - 1 - i]

    assert_edges(add_mirror(x, x), rows_at(EDGE_ROWS) + 2 * rows_at(ROWS - 1 - EDGE_ROWS)[:, ::-1])


@large
@pytest.mark.parametrize("dtype", [weft.int8, weft.float16, weft.int32], ids=str)
def test_the_most_elements(dtype, device):
    array = weft.astype(weft.arange(MOST, dtype=weft.int32, device=device) % 101, dtype)
    ends = np.array([0, 2**30, MOST - 9, MOST - 1])
    assert_edges(array, ends % 101, ends)
    assert weft.count_nonzero(array).item() == MOST - (MOST + 100) // 101
    array[weft.asarray([MOST - 2], device=device)] = 120
    assert weft.argmax(array).item() == MOST - 2
    assert array[weft.asarray([-1], device=device)].item() == (MOST - 1) % 101
