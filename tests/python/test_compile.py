import dataclasses
import gc
import weakref
from collections import namedtuple

import numpy as np
import pytest
import torch
import weft
from support import assert_close, assert_equal, random_array

SCALE = 2.0


@pytest.fixture
def array(cpu):
    return lambda *values: weft.asarray(values, weft.float32, device=cpu)


def test_traces_once_for_each_shape(device, rng):
    traced = []

    @weft.compile
    def f(x, y):
        """Documented."""
        traced.append(x.shape)
        return x * y + 1

    for shape in [(4,), (4,), (6,), (4,)]:
        (a, x), (b, y) = (random_array(rng, shape, device=device, low=1) for _ in range(2))
        assert_close(f(a, y=b), x * y + 1)
    assert traced == [(4,), (6,)]
    assert (f.__name__, f.__doc__) == ("f", "Documented.")


def test_nested_arguments_and_results(array):
    Pair = namedtuple("Pair", "first second")

    @dataclasses.dataclass
    class Box:
        content: object

    @weft.compile
    def f(tree):
        total = tree["pair"].first + tree["list"][0].content
        return {"sum": (total, [Box(total * 2)]), "label": tree["pair"].second, "none": None}

    for n in (1, 2):
        result = f({"pair": Pair(array(n), "x"), "list": [Box(array(10))]})
        assert result["sum"][0].item() == 10 + n
        assert result["sum"][1][0].content.item() == 20 + 2 * n
        assert (result["label"], result["none"]) == ("x", None)


def test_other_arguments_are_told_apart(cpu):
    f = weft.compile(lambda x, n: x * n)
    x = weft.asarray([True], device=cpu)
    assert [f(x, n).dtype for n in (1, 1.0, True)] == [weft.int64, weft.float32, weft.bool]
    assert [np.signbit(f(x, n).item()) for n in (0.0, -0.0)] == [False, True]
    assert [f(x, np.array([n])).item() for n in range(100)] == list(range(100))


def test_captured_array_that_is_assigned_to(array):
    w = array(1, 2)
    f = weft.compile(lambda x: x * w)
    assert f(array(1, 1)).tolist() == [1, 2]
    w.__iadd__(1)
    assert f(array(1, 1)).tolist() == [2, 3]
    w[0] = 9
    assert f(array(1, 1)).tolist() == [9, 3]
    w = array(5, 5)
    assert f(array(1, 1)).tolist() == [5, 5]


def test_captured_memory_that_is_shared(array):
    host = np.ones(1, np.float32)
    w = weft.from_dlpack(host)
    f = weft.compile(lambda x: x * (w + 1))
    assert f(array(1)).item() == 2
    host[0] = 4
    assert f(array(1)).item() == 5


def scaled(x):
    return x * SCALE


def test_global_of_a_called_function(array, monkeypatch):
    inner = weft.compile(scaled)
    f = weft.compile(lambda x: inner(x) + 1)
    assert f(array(3)).item() == 7
    monkeypatch.setitem(globals(), "SCALE", 5.0)
    assert f(array(3)).item() == 16


def test_captured_containers(array):
    settings = {"factors": [2], "host": np.ones(1, np.float32)}
    f = weft.compile(lambda x: x * settings["factors"][-1] + settings["host"])
    assert f(array(1)).item() == 3
    settings["factors"].append(4)
    assert f(array(1)).item() == 5
    settings["host"][0] = 2
    assert f(array(1)).item() == 6


def test_a_method_of_an_extension_is_traced_once(array):
    @weft.compile
    def add(x):
        weft.eval(weft.arange(3, device=x.device))  # It runs only while tracing.
        return method(x)

    method = array(2).__add__
    add(array(1))
    with weft.Profile() as profile:
        assert add(array(5)).item() == 7
    assert sum(kernel.calls for kernel in profile.kernels()) == 1


def test_methods_see_their_instance(array):
    class Model:
        offset = 0

        def __init__(self, w):
            self.w = w

        @weft.compile
        def __call__(self, x):
            return x * self.w + self.offset

    first, second = Model(array(2)), Model(array(3))
    assert (first(array(1)).item(), second(array(1)).item()) == (2, 3)
    first.w = array(7)
    assert first(array(1)).item() == 7
    Model.offset = 1
    assert first(array(1)).item() == 8


def test_modules_follow_their_parameters_and_mode(cpu, rng):
    model = weft.nn.Sequential(weft.nn.Linear(4, 3, bias=False, device=cpu), weft.nn.Dropout(1.0))
    f = weft.compile(model)
    a, x = random_array(rng, (2, 4), "int32", cpu)
    assert_equal(f(a.astype(weft.float32)), np.zeros((2, 3)))
    model.eval()
    for _ in range(2):
        b, w = random_array(rng, (3, 4), "int32", cpu)
        model[0].weight = b.astype(weft.float32)
        assert_equal(f(a.astype(weft.float32)), x @ w.T)


def test_attributes_of_a_nested_module(array):
    class Scale(weft.nn.Module):
        factor = 2

        def forward(self, x):
            return x * self.factor

    model = weft.nn.Sequential(Scale())
    f = weft.compile(model)
    assert f(array(1)).item() == 2
    model[0].factor = 3
    assert f(array(1)).item() == 3
    model.append(Scale())
    assert f(array(1)).item() == 6


def test_assignments_to_arguments_reach_the_caller(array):
    @weft.compile
    def step(x, state):
        x[0] = 0
        x += 1
        state["total"] = state["total"] + x
        state["log"].append(x * 2)
        return x

    x, total, log = array(5, 5), array(0, 0), []
    state = {"total": total, "log": log}
    for _ in range(3):
        log.clear()
        assert step(x, state) is x
    assert (x.tolist(), state["total"].tolist(), log[0].tolist()) == ([1, 8], [3, 21], [2, 16])
    assert total.tolist() == [0, 0]


def test_a_numpy_argument_that_is_written_to(array):
    f = weft.compile(lambda x, host: host.fill(7))
    for host in np.zeros((2, 1)):
        f(array(1), host)
        assert host == 7


@pytest.mark.parametrize("make", [np.array, torch.tensor, bytearray])
def test_host_arrays_that_change(array, cpu, make):
    host = make([1, 2])
    captures = weft.compile(lambda x: x + weft.asarray(host, weft.float32, device=cpu))
    takes = weft.compile(lambda x, given: x + weft.asarray(given, weft.float32, device=cpu))
    for first in (1, 5):
        host[0] = first
        assert captures(array(0)).tolist() == takes(array(0), host).tolist() == [first, 2]


def test_one_array_passed_twice(array):
    @weft.compile
    def f(a, b):
        a += 1
        return b * 1

    x = array(1)
    assert (f(array(1), array(1)).item(), f(x, x).item()) == (1, 2)


def test_an_argument_that_is_also_captured(array):
    w = array(1)

    @weft.compile
    def f(x):
        x += 1
        return x + w

    assert f(array(1)).item() == 3
    with pytest.raises(ValueError, match="also captures"):
        f(w)
    assert w.item() == 1


def test_writing_captured_state_raises_and_changes_nothing(array):
    w, state = array(1), {"w": array(1)}

    def assigns(x):
        w[...] = x

    def rebinds(x):
        nonlocal w
        w = w + x

    def stores(x):
        state["w"] = x

    for function in (assigns, rebinds, stores):
        with pytest.raises(ValueError, match="weft.Variable"):
            weft.compile(function)(array(5))
        assert (w.item(), state["w"].item()) == (1, 1)


def test_variables_and_random_numbers_are_fresh(array, cpu):
    total = weft.Variable(array(0))

    @weft.compile
    def f(x):
        total.value += x
        return weft.random.uniform(4, device=cpu)

    assert len({tuple(f(array(2)).tolist()) for _ in range(3)}) == 3
    assert total.value.item() == 6


def test_errors_pass_through(array):
    with pytest.raises(ValueError, match="compile"):
        weft.compile(lambda x: x if x > 0 else -x)(array(1))
    with pytest.raises(ZeroDivisionError):
        weft.compile(lambda x: 1 / 0)(array(1))

    class Holder:
        def __init__(self, x):
            self.x = x

    with pytest.raises(TypeError, match="Holder"):
        weft.compile(lambda x: Holder(x))(array(1))


def test_a_cycle_through_a_compiled_method_is_collected(array):
    class Model:
        def forward(self, x):
            return x + 1

    model = Model()
    model.fast = weft.compile(model.forward)
    model.fast(array(1))
    alive = weakref.ref(model)
    del model
    gc.collect()
    assert alive() is None
