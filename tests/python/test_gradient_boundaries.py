"""Where an array leaves the thread or the library, its gradient follows or the call raises."""

import asyncio
import copy
import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import weft
from weft import nn


def gradient(function, device):
    x = weft.asarray([1.0, 2.0, 3.0], device=device)
    return weft.grad(lambda x: weft.sum(function(x)))(x).tolist()


def elsewhere(function, *args):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, *args).result()


def square(x):
    return x * x


def copied_into(destination, values):
    weft.copy_into(destination, values)
    return destination


def squared_in_place(x):
    x *= x
    return x


def through_variable(x):
    variable = weft.Variable(weft.zeros_like(x))
    variable.value = x * x
    return variable.value


@pytest.mark.parametrize(
    "function",
    [
        lambda x: copy.copy(x) * copy.deepcopy(x),
        lambda x: weft.from_dlpack(x, copy=True) * x,
        lambda x: weft.asarray([[x[0] ** 2, 5.0], [x[1] ** 2, x[2] ** 2]]),
        lambda x: np.ones(3, np.float32) * x * x,
        lambda x: weft.unique_values(x * x),
        lambda x: copied_into(weft.zeros_like(x), x * x),
        lambda x: weft.registry.call("multiply", x, x),
        lambda x: weft.concat([x[:0], x * x]) + weft.sum(x[:0]),
        weft.checkpoint(lambda x: weft.checkpoint(square)(x) + 1),
        weft.checkpoint(weft.custom_vjp(square, lambda x, _, g: 2 * np.asarray(x[0]) * g)),
        weft.custom_vjp(square, lambda x, _, g: 2 * np.asarray(x[0]) * np.asarray(g)),
        squared_in_place,
        through_variable,
    ],
)
def test_the_gradient_follows(cpu, function):
    assert gradient(function, cpu) == [2, 4, 6]


def test_the_gradient_follows_into_an_export(cpu, tmp_path):
    weft.export(square, (weft.ones(3, device=cpu),), tmp_path / "square.weft")
    assert gradient(weft.load_exported(tmp_path / "square.weft", device=cpu), cpu) == [2, 4, 6]


@pytest.mark.parametrize(
    ("function", "name"),
    [
        (np.sin, "numpy.asarray"),
        (np.from_dlpack, "to_dlpack"),
        (lambda x: math.sin(x[0]), "float"),
        (lambda x: pickle.loads(pickle.dumps(x)), "pickle"),
        (lambda x: copied_into(weft.from_dlpack(np.zeros(3, np.float32)), x), "copy_into"),
        (lambda x: weft.linspace(x[0], x[1], 3, device=x.device), "linspace"),
        (lambda x: nn.functional.leaky_relu(-x, x[0]), "leaky_relu"),
    ],
)
def test_leaving_weft_raises_unless_the_gradient_is_stopped(cpu, function, name):
    with pytest.raises((ValueError, TypeError, BufferError), match=name):
        gradient(lambda x: x + function(x), cpu)
    assert gradient(lambda x: x + function(weft.stop_gradient(x)), cpu) == [1, 1, 1]


def test_explicit_reads_give_constants(cpu):
    def function(x):
        assert f"{x[0]:.1f}" == "1.0"
        assert "2." in repr(x)
        return x * x[1].item() * x.tolist()[2]

    assert gradient(function, cpu) == [6, 6, 6]


@pytest.mark.parametrize(
    "work",
    [
        lambda x: elsewhere(square, x),
        lambda x: elsewhere(weft.compile(square), x),
        lambda x: asyncio.run(weft.registry.call_async("multiply", x, x)),
    ],
)
def test_work_on_another_thread_raises_where_it_is_used(cpu, work):
    with pytest.raises(ValueError, match="add: it got an array from another thread"):
        gradient(lambda x: work(x) + x, cpu)
    with pytest.raises(ValueError, match="vjp: it got an array from another thread"):
        weft.vjp(work, weft.ones(3, device=cpu))
    assert gradient(lambda x: weft.stop_gradient(work(x)) * x, cpu) == [1, 4, 9]


def test_threads_differentiate_side_by_side(cpu):
    def function(x):
        return x * weft.asarray(elsewhere(gradient, square, cpu), device=cpu)

    assert gradient(function, cpu) == [2, 4, 6]


def test_shared_memory_counts_as_it_was_when_it_was_used(cpu):
    values, factors = np.full(2, 3, np.float32), np.full(2, 5, np.float32)
    y, pullback = weft.vjp(lambda x: x * x * weft.from_dlpack(factors), weft.from_dlpack(values))
    values[:] = factors[:] = 0
    assert pullback(weft.ones_like(y))[0].tolist() == [30, 30]


@pytest.mark.parametrize("constant", [lambda p: p.detach(), lambda p: p.data])
def test_a_detached_parameter_is_a_constant(cpu, constant):
    weight = nn.Parameter(weft.asarray([2.0, 3.0], device=cpu))
    assert weft.grad(lambda p: weft.sum(p * constant(p)))(weight).tolist() == [2, 3]


def test_a_result_without_arrays_is_refused(cpu):
    with pytest.raises(TypeError, match="vjp: the function gave a list"):
        weft.vjp(lambda x: x.tolist(), weft.ones(2, device=cpu))


def test_a_long_chain_needs_no_recursion(cpu):
    def chain(x):
        for _ in range(100_001):
            x = -x
        return x

    assert gradient(chain, cpu) == [-1, -1, -1]
