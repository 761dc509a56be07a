"""Indexing and assignment, against NumPy."""

import numpy as np
import pytest
import weft
from support import assert_equal, dtypes_of, random_array, random_shape, random_values


def random_slice(rng, size):
    start, stop = (
        None if rng.random() < 0.4 else int(rng.integers(-size - 2, size + 3)) for _ in range(2)
    )
    return slice(start, stop, [None, 1, 2, 3, -1, -2][rng.integers(6)])


def random_key(rng, shape):
    """Any mix of entries. Its arrays need not broadcast, and then NumPy raises."""
    common = random_shape(rng, rng.integers(0, 3), high=3)
    key, axis, has_ellipsis = [], 0, False
    while axis < len(shape) and (has_ellipsis or rng.random() < 0.9):
        size, kind, taken = shape[axis], rng.integers(12), 1
        if kind < 2 and size > 0:
            key.append(int(rng.integers(-size, size)))
        elif kind < 5 and size > 0:
            sizes = [each if rng.random() < 0.7 else 1 for each in common[rng.integers(2) :]]
            key.append(np.asarray(rng.integers(-size, size, sizes)))
        elif kind == 5:
            taken = rng.integers(0, min(2, len(shape) - axis) + 1)
            key.append(np.asarray(rng.random(shape[axis : axis + taken]) < 0.6))
        elif kind == 6:
            key.append(None)
            taken = 0
        elif kind == 7 and not has_ellipsis:
            key.append(...)
            taken, has_ellipsis = rng.integers(0, len(shape) - axis + 1), True
        else:
            key.append(slice(None) if kind == 8 else random_slice(rng, size))
        axis += taken
    return tuple(key)


def in_any_form(rng, key, device):
    """Each array as it is, as a list, or on the device."""

    def convert(entry):
        form = rng.integers(4)
        if not isinstance(entry, np.ndarray) or form == 0 or (form == 1 and entry.size == 0):
            return entry
        if form == 1:
            return entry.tolist()
        narrow = entry.dtype != bool and form == 2
        return weft.asarray(entry, dtype="int32" if narrow else None, device=device)

    return tuple(map(convert, key))


def random_case(rng, device):
    dtype = rng.choice(dtypes_of(device))
    shape = random_shape(rng, rng.integers(0, 5), low=int(rng.random() > 0.1), high=5)
    x, values = random_array(rng, shape, str(dtype), device, view=rng.random() < 0.5)
    key = random_key(rng, shape)
    return x, values, key, in_any_form(rng, key, device)


def test_random_reads(device, rng, sweep):
    for _ in sweep(1500, 6):
        x, values, key, given = random_case(rng, device)
        try:
            expected = values[key]
        except IndexError:
            with pytest.raises(IndexError, match="broadcast"):
                x[given]
            continue
        assert x[given].dtype == x.dtype
        assert_equal(x[given], expected)


def test_random_assignments(device, rng, sweep):
    for _ in sweep(1500, 4):
        x, values, key, given = random_case(rng, device)
        try:
            shape = np.shape(values[key])
        except IndexError:
            continue
        shape = [size if rng.random() < 0.8 else 1 for size in shape[rng.choice([0, 0, 1, 9]) :]]
        update, on_host = random_array(rng, shape, str(x.dtype), device, view=True)
        before, expected = x[...], values.copy()
        expected[key] = on_host
        x[given] = on_host.tolist() if on_host.size and rng.random() < 0.4 else update
        assert_equal(x, expected)
        assert_equal(before, values)


def test_arrays_apart_go_first_and_the_last_repeat_wins(device, rng):
    x, values = random_array(rng, (3, 4, 5), "float32", device)
    rows, columns = np.array([2, 0, 2, -1]), np.array([1, 1, 1, 4])
    key = (weft.asarray(rows, device=device), slice(1, None), weft.asarray(columns, device=device))
    assert_equal(x[key], values[rows, 1:, columns])
    update = random_values(rng, (4, 3))
    x[key] = update
    values[rows, 1:, columns] = update
    assert_equal(x, values)


def test_masks(device, rng):
    x, values = random_array(rng, (6, 5), "float32", device)
    assert_equal(x[x > 0], values[values > 0])
    x[x < 0] = 0
    values[values < 0] = 0
    assert_equal(x, values)


def test_a_number_goes_under_a_mask_without_a_read(cpu, rng):
    x, values = random_array(rng, (3, 4, 5), "float32", cpu)
    mask, on_host = random_array(rng, (4,), "bool", cpu)
    before = cpu.counters().dispatches
    x[x > 1] = 1
    x[1:, ~mask, 2] = 7
    assert cpu.counters().dispatches == before
    values[values > 1] = 1
    values[1:, ~on_host, 2] = 7
    assert_equal(x, values)


@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        ("int32", -2.7),
        ("bool", 0.5),
        ("uint8", True),
        ("float64", [0.1, 1e-300]),
        ("int64", [2**53 + 1, -1]),
        ("float16", np.array([[0.1, 2.0]])),
        ("int8", np.array([1.9, -1.9])),
    ],
)
def test_values_are_cast(cpu, dtype, value):
    x, expected = weft.zeros((3, 2), dtype=dtype, device=cpu), np.zeros((3, 2), dtype)
    x[1] = expected[1] = value
    assert x.dtype == getattr(weft, dtype)
    assert_equal(x, expected)


def test_assignment_may_read_its_target(device):
    x, values = weft.arange(20_000, dtype="int32", device=device), np.arange(20_000)
    for array in (x, values):
        array[1:] = array[:-1]
        array[3:9] += array[5:11]
    assert_equal(x, values)


def test_a_loop_of_assignments_keeps_its_plan_and_its_memory(device):
    x = weft.asarray(np.zeros((64, 4096), np.float32), device=device)
    row = weft.asarray(np.ones(4096, np.float32), device=device)
    expected = np.zeros(x.shape)
    for i in range(20):
        x[i] = row * i
        x[30 + i : 32 + i, 5:9] = i
        weft.eval(x)
        expected[i] = expected[30 + i : 32 + i, 5:9] = i
        if i == 2:
            start = device.counters()
    assert device.counters().plans_built == start.plans_built
    assert device.counters().dispatches - start.dispatches == 2 * 17
    assert_equal(x, expected)


def test_adding_to_a_row_does_not_copy_the_array(cpu):
    x = weft.asarray(np.zeros((64, 4096), np.float32), device=cpu)
    x[3] += 1
    plan = weft.explain(x)
    assert plan.text.count("over (4096,)") == plan.dispatches
    assert float(weft.sum(x)) == 4096


@pytest.mark.parametrize(
    ("key", "error", "message"),
    [
        (3, IndexError, "index 3 .* axis 0"),
        ((0, -5), IndexError, "index -5 .* axis 1"),
        ([0, 7], IndexError, "index 7"),
        (np.array([[2**40]]), IndexError, f"index {2**40}"),
        (2**70, IndexError, "index"),
        ((0, 0, 0), IndexError, "too many"),
        ((..., ...), IndexError, "ellipsis"),
        (1.0, IndexError, "float"),
        ("a", IndexError, "str"),
        (np.array([1.0]), IndexError, "float64"),
        ([True, False], IndexError, r"mask of shape \(2,\)"),
        (([0, 1], [0, 1, 2]), IndexError, r"\(2,\) and \(3,\)"),
        (slice(None, None, 0), ValueError, "step"),
        (slice(0.5), TypeError, "slice"),
    ],
)
def test_bad_indices_raise_at_the_call(cpu, key, error, message):
    x = weft.ones((3, 4), device=cpu)
    with pytest.raises(error, match=message):
        x[key]
    with pytest.raises(error, match=message):
        x[key] = 2
    assert_equal(x, np.ones((3, 4)))


def test_bad_arrays_raise_at_the_call(cpu):
    x = weft.ones((3, 4), dtype="uint8", device=cpu)
    with pytest.raises(IndexError, match="integers or bools"):
        x[weft.ones(2, device=cpu)]
    with pytest.raises(IndexError, match="mask of shape"):
        x[weft.ones(4, dtype="bool", device=cpu)] = 0
    with pytest.raises(ValueError, match=r"\(3,\) .* \(4,\)"):
        x[0] = [1, 2, 3]
    with pytest.raises(OverflowError, match="300"):
        x[0] = 300
    with pytest.raises(IndexError, match="index 4"):
        weft.take(x, [4], axis=1)
    with pytest.raises(np.exceptions.AxisError, match="take: axis 2"):
        weft.take(x, [0], axis=2)


def test_an_index_on_the_device_raises_at_the_read(device):
    x = weft.ones((3, 4), device=device)
    rows, columns = weft.asarray([0, 1], device=device), weft.asarray([1, 4], device=device)
    # (1, 4) would be a valid place in the flat array.
    for lazy in (x[:, columns], x[rows, columns]):
        with pytest.raises(IndexError, match=r"index 4 .* size 4"):
            np.asarray(lazy)
    x[rows, columns] = 0
    with pytest.raises(IndexError, match="index 4"):
        np.asarray(x)


def test_indexing_inside_compile(cpu, rng):
    def edit(x, row):
        x = x * 1
        x[x > 1] = 0
        x[row] = -1
        x[:, [True, False, False, True]] += 1
        return x[[2, 1]]

    x, values = random_array(rng, (3, 4), "float32", cpu)
    compiled = weft.compile(edit)
    for row in range(3):
        assert_equal(compiled(x, weft.asarray(row, device=cpu)), edit(values, row))
    with pytest.raises(ValueError, match="compile"):
        weft.compile(lambda x: x[x > 0])(x)


def test_take_and_put(device, rng, sweep):
    for _ in sweep(40, 1):
        x, values = random_array(rng, random_shape(rng), "float32", device, view=True)
        axis = int(rng.integers(-x.ndim, x.ndim))
        size, shape = x.shape[axis], list(x.shape)
        shape[axis] = 4
        indices, on_host = random_array(rng, shape, "int64", device, low=-size, high=size)
        assert_equal(weft.take(x, indices, axis=axis), np.take(values, on_host, axis))
        assert_equal(weft.take(x, on_host), np.take(values, on_host))
        assert_equal(
            weft.take_along_axis(x, indices, axis=axis), np.take_along_axis(values, on_host, axis)
        )
        update, given = random_array(rng, shape, "float32", device)
        np.put_along_axis(values, on_host, given, axis)
        assert_equal(weft.put_along_axis(x, indices, update, axis), values)
