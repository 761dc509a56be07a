import copy
import operator
import pickle

import numpy as np
import pytest
import weft
from support import DTYPES, assert_close, assert_equal, dtypes_of, random_array, random_values

ARITHMETIC = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow"]
BITWISE = ["and", "or", "xor", "lshift", "rshift"]
COMPARISONS = ["eq", "ne", "lt", "le", "gt", "ge"]


def test_every_bound_name_is_exported():
    assert set(weft._core.__all__) <= set(weft.__all__)
    assert [name for name in weft.__all__ if not hasattr(weft, name)] == []


def test_every_function_has_a_docstring():
    for name in weft._core.__all__:
        for _, doc, *_ in getattr(getattr(weft._core, name), "__nb_signature__", [])[:1]:
            assert doc, name


@pytest.mark.parametrize("name", DTYPES)
def test_dtypes(name):
    dtype = getattr(weft, name)
    assert (str(dtype), repr(dtype)) == (name, f"weft.{name}")
    assert {dtype: 1}[weft.DType(name)] == 1
    assert pickle.loads(pickle.dumps(dtype)) == dtype
    assert [other for other in DTYPES if dtype == getattr(weft, other)] == [name]
    assert dtype not in (None, 3, "nonsense")


def test_other_spellings_of_a_dtype(cpu):
    for spelling in ("f16", "float16", np.float16, np.dtype(">f2")):
        assert weft.asarray([1], dtype=spelling, device=cpu).dtype is weft.float16
    for unknown in ("f17", np.int16, complex):
        with pytest.raises(TypeError, match="unknown type"):
            weft.asarray([1], dtype=unknown, device=cpu)


def test_round_trip_of_any_strides_and_byte_order(device, rng):
    for dtype in dtypes_of(device):
        values = random_values(rng, (3, 4, 5), dtype)
        swapped = values.astype(values.dtype.newbyteorder())
        for source in (values, values.T[::-2], swapped, values[0, 0, 0], values[:0]):
            array = weft.asarray(source, dtype=dtype, device=device)
            assert (array.dtype.name, array.device) == (dtype, device)
            assert np.asarray(array).dtype == values.dtype
            assert_equal(array, source)


@pytest.mark.parametrize(
    ("source", "dtype"),
    [
        (True, "bool"),
        (2**40 + 1, "int64"),
        (0.5, "float32"),
        ([], "float32"),
        (range(3), "int64"),
        ([[True, 2], (3, 4)], "int64"),
        ([1, 2.5], "float32"),
        ([np.float32(1), 2.5], "float32"),
        ([np.float64(0.1)], "float64"),
        ([np.full(2, 0.1), np.ones(2)], "float64"),
        (np.full(2, 0.1), "float64"),
        (bytearray(b"ab"), "uint8"),
        (memoryview(np.arange(6, dtype=np.int32))[::2], "int32"),
    ],
)
def test_inferred_types(cpu, source, dtype):
    array = weft.asarray(source, device=cpu)
    assert array.dtype.name == dtype
    assert_equal(array, np.asarray(source))


def test_torch_tensors(cpu):
    import torch

    for dtype in (torch.bfloat16, torch.float16, torch.float64):
        tensor = torch.linspace(-2, 2, 12, dtype=dtype, requires_grad=True).reshape(3, 4).T
        array = weft.asarray(tensor, device=cpu)
        assert array.dtype == dtype
        assert_equal(array, tensor)


def test_lists_of_arrays_stay_on_their_device(device):
    a = weft.asarray([1.0, 2.0], device=device)
    assert weft.asarray([a, a]).device == device
    assert weft.asarray([a, a]).tolist() == [[1, 2], [1, 2]]


def test_f64_is_kept_or_refused(device):
    values = np.array([0.1, 1e300])
    if device.supports(weft.float64):
        assert_equal(weft.asarray(values, device=device), values)
    else:
        with pytest.raises(TypeError, match="f64"):
            weft.asarray(values, device=device)
    assert weft.asarray(values, weft.float32, device=device).tolist() == [np.float32(0.1), np.inf]


@pytest.mark.parametrize(
    ("source", "dtype", "error"),
    [
        (np.ones(2, np.int16), None, TypeError),
        (np.ones(2, np.uint64), None, TypeError),
        ([1j], weft.float32, TypeError),
        ("text", None, TypeError),
        (None, None, TypeError),
        ([1, None], weft.float32, TypeError),
        ([[1, 2], [3]], None, ValueError),
        ([2**63, -1], None, OverflowError),
        ([300], weft.uint8, OverflowError),
        (np.ones((1,) * 13), None, ValueError),
    ],
)
def test_refused_values(cpu, source, dtype, error):
    with pytest.raises(error):
        weft.asarray(source, dtype, device=cpu)


def test_missing_types_are_converted_on_request(cpu):
    assert weft.asarray(np.array([-3], np.int16), weft.int32, device=cpu).tolist() == [-3]
    assert weft.asarray(np.array([2**63], np.uint64), "f64", device=cpu).tolist() == [2.0**63]


def test_copies(cpu):
    source = np.ones(3, np.float32)
    a = weft.asarray(source, device=cpu)
    shared = weft.from_dlpack(source)
    makers = [copy.copy, copy.deepcopy, weft.Array.copy, lambda x: weft.asarray(x, copy=True)]
    copies = [make(x) for make in makers for x in (a, shared)]
    copies.append(pickle.loads(pickle.dumps(a)))
    source[:] = 5
    np.asarray(a)[:] = 7
    assert weft.asarray(a, copy=False) is a
    a += 1
    assert a.tolist() == [2, 2, 2]
    assert all(each.tolist() == [1, 1, 1] for each in copies)
    for refused in (
        lambda: weft.asarray(source, copy=False),
        lambda: weft.asarray(a, weft.int32, copy=False),
        lambda: np.asarray(a, copy=False),
    ):
        with pytest.raises(ValueError, match="copy is False"):
            refused()


def test_attributes(cpu, rng):
    a, values = random_array(rng, (2, 3, 4), "float16", cpu)
    for name in ("shape", "ndim", "size", "nbytes", "itemsize"):
        assert getattr(a, name) == getattr(values, name)
    assert_equal(a.T, values.T)
    assert_equal(a.mT, values.swapaxes(1, 2))
    assert [row.tolist() for row in a] == values.tolist()
    assert len(a) == 2
    assert float(values[1, 1, 1]) in a and 100 not in a
    assert a.__array_namespace__(api_version=weft.__array_api_version__) is weft
    with pytest.raises(ValueError, match="1999"):
        a.__array_namespace__(api_version="1999.12")


def test_namespace_info(cpu):
    info = weft.__array_namespace_info__()
    assert list(info.dtypes(device=cpu, kind="real floating")) == ["float32", "float64"]
    assert info.default_dtypes()["real floating"] is weft.float32


def test_python_numbers(cpu):
    half, big = weft.asarray(-2.5, device=cpu), weft.asarray(2**62 + 1, device=cpu)
    assert (int(half), float(half), bool(half), f"{half:.2f}") == (-2, -2.5, True, "-2.50")
    assert operator.index(big) == big.item() == 2**62 + 1
    assert (half < 0).item() is True
    pair = weft.asarray([1, 2], device=cpu)
    for convert, array in [(int, pair), (operator.index, half), (len, half), (iter, half)]:
        with pytest.raises(TypeError, match="shape"):
            convert(array)
    with pytest.raises(ValueError, match="ambiguous"):
        bool(pair)


def test_operators(device, rng, sweep):
    for name in sweep(ARITHMETIC + BITWISE + COMPARISONS, 3):
        apply = getattr(operator, f"__{name}__")
        dtype = "float32" if name == "truediv" else "int32"
        a, x = random_array(rng, (3, 4), dtype, device, low=1, high=6)
        b, y = random_array(rng, (4,), dtype, device, low=1, high=6)
        three = x.dtype.type(3)
        pairs = [(a, b), (a, y), (x, b), (a, 3), (3, b), (a, three), (three, b)]
        expected = [(x, y)] * 3 + [(x, 3), (3, y)] * 2
        for operands, values in zip(pairs, expected, strict=True):
            result = apply(*operands)
            assert (result.device, result.dtype) == (device, apply(*values).dtype)
            assert_close(result, apply(*values))
        if name not in COMPARISONS:
            assert getattr(operator, f"__i{name}__")(a, b) is a
            assert_close(a, apply(x, y))


def test_other_operators(cpu, rng):
    a, x = random_array(rng, (3, 3), "int32", cpu)
    for apply in (operator.neg, operator.pos, abs, operator.invert, lambda v: divmod(v, 4)[1]):
        assert_equal(apply(a), apply(x))
    assert_equal(x.T @ a @ a, x.T @ x @ x)
    assert_equal(a + x.tolist(), x + x)
    assert operator.eq(a, None) is False
    with pytest.raises(TypeError, match="unsupported operand"):
        a + "1"
    with pytest.raises(OverflowError):
        a + 2**70
    assert (weft.asarray(1.0, device=cpu) * 2**70).item() == 2.0**70


def test_in_place_keeps_shape_type_and_earlier_results(cpu):
    a = weft.asarray([1, 2], weft.float16, device=cpu)
    same, view, doubled = a, a[:], a * 2
    a += weft.asarray([1.0, 1.0], device=cpu)
    assert (same.dtype, same.tolist()) == (weft.float16, [2, 3])
    assert (view.tolist(), doubled.tolist()) == ([1, 2], [2, 4])
    with pytest.raises(ValueError, match=r"\(2, 2\)"):
        a += weft.ones((2, 2), device=cpu)
    integers = weft.asarray([1, 2], device=cpu)
    with pytest.raises(TypeError, match="/="):
        integers /= 2
    assert (a.tolist(), integers.tolist()) == ([2, 3], [1, 2])


@pytest.mark.parametrize(
    "call",
    [
        lambda v: v.reshape(4, -1),
        lambda v: v.reshape((24,)),
        lambda v: v.transpose(),
        lambda v: v.transpose(2, 0, 1).flatten(),
        lambda v: v.swapaxes(0, 2)[:1].squeeze(),
        lambda v: v.astype(np.int32).sum(1),
        lambda v: v.prod(axis=0, keepdims=True),
        lambda v: v.mean((0, 2)),
        lambda v: v.std(ddof=1),
        lambda v: v.var(0),
        lambda v: v.max(-1) - v.min(),
        lambda v: v.argmax(1) + v.argmin(),
        lambda v: (v > 0).all(0) | (v > 2).any(1).all(),
        lambda v: v.cumsum(),
        lambda v: v.clip(max=1).round(),
        lambda v: v.argsort(),
        np.sum,
        np.mean,
        np.std,
        np.max,
        np.all,
        np.argmax,
        np.cumsum,
        np.exp,
        np.transpose,
        lambda v: np.reshape(v, (6, 4)),
        lambda v: np.round(v, 1),
    ],
)
def test_numpy_methods_and_functions(cpu, rng, call):
    a, values = random_array(rng, (2, 3, 4), "float64", cpu)
    result = np.asarray(call(a))
    np.testing.assert_allclose(result, call(values), rtol=1e-12, atol=1e-13, strict=True)


def test_functions_take_host_values(device):
    host = np.array([[1, 2], [3, 4]], np.float32)
    a = weft.asarray(host, device=device)
    for call in (
        lambda xp, x: xp.add(host, x),
        lambda xp, x: xp.where(host > 2, x, 0),
        lambda xp, x: xp.clip(x, min=host[1]),
        lambda xp, x: xp.concat([x, host]),
    ):
        assert call(weft, a).device == device
        assert_equal(call(weft, a), call(np, host))
    assert weft.zeros_like(host, device=device).device == device


def test_functions_of_host_values_alone(cpu):
    assert (weft.sqrt(4).item(), weft.sum([1, 2]).item()) == (2, 3)
    assert pickle.loads(pickle.dumps(weft.exp)) is weft.exp
    for call in (lambda: weft.exp(None), lambda: weft.copy_into(np.zeros(2), 1)):
        with pytest.raises(TypeError):
            call()


def test_assigning_to_a_temporary_raises(cpu):
    a = weft.zeros((2, 2), device=cpu)
    with pytest.raises(TypeError, match="temporary"):
        a[0][1] = 1
    with pytest.raises(TypeError, match="temporary"):
        a.T[1:] += 1
    with pytest.raises(TypeError, match="temporary"):
        weft.Variable(a).value[0] = 1
    a[0, 1] = 2
    assert a.tolist() == [[0, 2], [0, 0]]


def test_numpy_updates_its_own_array_in_place(cpu):
    total = same = np.ones(2, np.float32)
    total += weft.asarray([1.0, 2.0], device=cpu)
    assert total is same and same.tolist() == [2, 3]


def test_errors_are_those_of_numpy(device):
    a = weft.ones((2, 3), device=device)
    with pytest.raises(ValueError, match=r"add.*\(2, 3\).*\(3, 2\)"):
        a + a.T
    with pytest.raises(np.exceptions.AxisError, match="sum: axis 2"):
        a.sum(2)
    with pytest.raises(TypeError, match="bitwise_and"):
        a & a
    with pytest.raises(OverflowError, match="300"):
        a.astype(weft.uint8) + 300
    late = weft.take(a, weft.asarray([5], device=device), axis=1)
    with pytest.raises(IndexError, match="5"):
        late.tolist()
