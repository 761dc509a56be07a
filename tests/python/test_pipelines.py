"""Pipelines and asynchronous calls."""

import asyncio
import gc
import math
import os
import pickle
import subprocess
import sys
import threading
import weakref

import numpy as np
import pytest
import weft
from weft import PipelineBuilder, registry
from weft.registry import Ref, previous


def normal(rng, *shape):
    return rng.normal(size=shape).astype("float32")


def dispatches(device, work):
    before = device.counters().dispatches
    work()
    return device.counters().dispatches - before


def halve(x, by=2):
    return x / by


def test_steps_fuse(device, rng):
    x, w, b = normal(rng, 16, 8), normal(rng, 8, 8), normal(rng, 8)
    builder = PipelineBuilder().step("matmul", w).step("add", b).step("relu").step("add", Ref("x"))
    expected = np.maximum(x.astype(float) @ w + b, 0) + x
    for pipeline, scale in (builder.build(), 1), (builder.step(halve, by=4).build(), 4):
        np.testing.assert_allclose(pipeline(x, device=device), expected / scale, atol=1e-5)
        assert dispatches(device, lambda p=pipeline: p(x, device=device)) == 1
        plan = pipeline.explain(x, device=device)
        assert plan.dispatches == 1
        assert "#3 = relu(#2)" in plan.text


def test_several_inputs_branches_and_outputs(cpu, rng):
    pipeline = (
        PipelineBuilder(cpu)
        .input("a")
        .input("b")
        .step("subtract", Ref("b"), previous)
        .keep("difference")
        .resume("a")
        .step("concat", [previous, Ref("difference")], axis=1)
        .step("top_k", 2)
        .pick("indices")
        .keep("best")
        .build("difference", "best")
    )
    for rows in 2, 5:
        a, b = normal(rng, rows, 3), normal(rng, rows, 3)
        difference, best = pipeline(a, b=b)
        np.testing.assert_array_equal(difference, b - a)
        np.testing.assert_array_equal(best, np.argsort(-np.hstack([a, b - a]))[:, :2])
    np.testing.assert_array_equal(pipeline(a, 1)[0], 1 - a)
    with pytest.raises(TypeError, match="Pipeline: b is missing"):
        pipeline(a)


def test_kernels_and_maps_are_steps(device):
    @weft.kernel
    def shift(x: weft.lang.In, by: float, y: weft.lang.Out):
        i = weft.lang.global_id().x
        if i < x.size:
            y[i] = x[i] + by

    registry.add("shift", shift)
    builder = PipelineBuilder(device).step("shift", by=2.0, grid=2)
    registry.remove("shift")
    pipeline = builder.step(weft.map(lambda v: v * v)).step("negative").build()
    x = np.array([1, 2], "float32")
    assert pipeline(x).tolist() == [-9, -16]
    with pytest.raises(TypeError, match="shift: by is missing"):
        builder.step(shift)
    with pytest.raises(TypeError, match="shift: .*block"):
        builder.step(shift, 1.0, block=4)


def test_a_step_may_go_through_numpy(device):
    pipeline = PipelineBuilder(device).step(lambda x: np.asarray(x) + 1).step("square")
    result = pipeline.step(np.negative).build()(weft.ones(2, device=device))
    assert (result.device, result.tolist()) == (device, [-4, -4])


def test_an_awaited_call_keeps_its_autocast(cpu):
    x = weft.ones((2, 2), device=cpu)
    with weft.autocast(weft.float16):
        pending = registry.call_async("matmul", x, x)
    assert asyncio.run(pending).dtype == weft.float16
    assert asyncio.run(registry.call_async("matmul", x, x)).dtype == weft.float32


def test_several_results_must_be_picked_from(cpu):
    with pytest.raises(TypeError, match=r"step 2: exp: x is several results.*pick"):
        PipelineBuilder(cpu).input("x", (3,)).step("top_k", 1).step("exp")


def test_nothing_that_changes_is_frozen(cpu):
    scale = [2]
    x = np.array([0, 3, 3, 1])
    pipeline = PipelineBuilder(cpu).step("unique_values").step(lambda x: x * scale[0]).build()
    assert pipeline(x).tolist() == [0, 2, 6]
    scale[0] = 3
    assert pipeline(x % 3).tolist() == [0, 3]
    noisy = PipelineBuilder(cpu).step("dropout").build()
    ones = np.ones(256, "float32")
    assert (noisy(ones) != noisy(ones)).any()


def test_constants_are_copied(cpu):
    memory = np.ones(2, "float32")
    pipeline = PipelineBuilder().step("add", memory).step("add", weft.from_dlpack(memory)).build()
    memory[:] = 100
    for each in pipeline, pickle.loads(pickle.dumps(pipeline)):
        assert each(weft.zeros(2, device=cpu)).tolist() == [2, 2]


def test_a_pipeline_keeps_its_layers_weights_when_moved_and_pickled(device, rng):
    x = normal(rng, 3, 4)
    inner = PipelineBuilder().step("Linear", 4, 2).step("Dropout", 0.9).step(halve).build()
    pipeline = PipelineBuilder().step(inner).step("astype", weft.float32).step("negative").build()
    bias = inner(np.zeros((1, 4), "float32"), device="cpu")
    weight = inner(np.eye(4, dtype="float32"), device="cpu") - bias
    assert weight.any()
    for each in pipeline, pickle.loads(pickle.dumps(pipeline)):
        np.testing.assert_allclose(each(x, device=device), -(x @ weight + bias), atol=1e-5)


def test_a_pipeline_is_first_called_inside_a_compiled_function(cpu):
    weights = {"weight": np.full((1, 2), 3, "float32")}
    pipeline = PipelineBuilder().step("Linear", 2, 1, bias=False, weights=weights).build()
    x = weft.ones((1, 2), device=cpu)
    assert weft.compile(lambda x: pipeline(x) + 1)(x).tolist() == [[7]]
    assert pipeline(x).tolist() == [[6]]


def test_a_step_is_checked_as_it_is_added(cpu):
    builder = PipelineBuilder(cpu).input("x", (2, 3)).step("Linear", 3, 4)
    with pytest.raises(ValueError, match=r"step 2: matmul: .*\(2, 4\)"):
        builder.step("matmul", np.ones((3, 3), "float32"))
    with pytest.raises(TypeError, match="step 2: softmax: it has no parameter 'axis'"):
        builder.step("softmax", axis=0)
    with pytest.raises(TypeError, match="step 2: bitwise_invert"):
        builder.step("bitwise_invert")
    with pytest.raises(ValueError, match="softmax"):
        builder.step("softmx")
    with pytest.raises(ValueError, match="step 2: add: no input or kept result is named 'y'"):
        builder.step("add", Ref("y"))
    pipeline = builder.step("sum").build()
    with pytest.raises(ValueError, match="step 1: Linear"):
        pipeline(np.ones((2, 5), "float32"))
    assert pipeline(np.ones((7, 3), "float32")).shape == ()
    with pytest.raises(ValueError, match="step 2: sum: its result is never used"):
        builder.resume("x").step("exp").build()


def test_many_calls_are_awaited_together(device):
    doubled = PipelineBuilder(device).step("multiply", 2).build()
    inputs = [np.full(3, i, "float32") for i in range(40)]

    async def main():
        results = await asyncio.gather(*map(doubled.call_async, inputs))
        assert [each.tolist() for each in results] == [[2 * i] * 3 for i in range(40)]
        total = await registry.call_async("sum", weft.asarray(inputs[5], device=device))
        assert total.device == device
        assert await weft.read_async({"a": [total + 1]}) == {"a": [np.float32(16)]}
        with pytest.raises(TypeError, match="matmul: x2 is missing"):
            await registry.call_async("matmul", total)

    asyncio.run(main())


class Gate:
    """A step that waits until it is opened."""

    def __init__(self):
        self.reached, self.opened, self.passed = (threading.Event() for _ in range(3))

    def __call__(self, x):
        self.reached.set()
        self.opened.wait()
        self.seen = x.tolist()
        self.passed.set()
        return x


@pytest.mark.parametrize("how", ["timeout", "default timeout", "cancel"])
def test_an_abandoned_call_keeps_its_memory_and_blocks_nothing(cpu, how):
    gate = Gate()
    pipeline = PipelineBuilder().step(gate).build()
    memory = np.arange(3, dtype="float32")
    watched, borrowed = weakref.ref(memory), [weft.from_dlpack(memory)]
    del memory

    async def main():
        weft.set_default_timeout(0 if how == "default timeout" else math.inf)
        call = pipeline.call_async(borrowed.pop(), timeout=0 if how == "timeout" else None)
        weft.set_default_timeout(30)
        task = asyncio.ensure_future(call)
        # Holding the loop lets the work begin before any timer is looked at.
        await asyncio.sleep(0)
        gate.reached.wait()
        if how == "cancel":
            task.cancel()
        with pytest.raises(asyncio.CancelledError if how == "cancel" else TimeoutError):
            await task
        return await registry.call_async("sum", weft.ones(4, device=cpu))

    assert weft.default_timeout() == 30
    try:
        assert asyncio.run(main()).item() == 4
        gc.collect()
        assert watched() is not None
    finally:
        gate.opened.set()
    gate.passed.wait()
    assert gate.seen == [0, 1, 2]


def test_a_wrong_timeout_is_refused(cpu):
    for timeout in -1, math.nan:
        with pytest.raises(ValueError, match="timeout"):
            weft.read_async(weft.ones(1, device=cpu), timeout=timeout)
        with pytest.raises(ValueError, match="timeout"):
            weft.set_default_timeout(timeout)
    with pytest.raises(TypeError, match="the timeout is a str"):
        weft.read_async(weft.ones(1, device=cpu), timeout="5")


# With the second step, it is Python's own code that asks for the GIL too late.
@pytest.mark.parametrize("step", ["(x @ x).sum().item()", "time.sleep(0.001)"])
def test_the_process_ends_with_work_in_flight(step):
    script = f"""
import asyncio, threading, time, weft
reached = threading.Event()

@weft.registry.add("endless")
def endless(x):
    while True:
        reached.set()
        {step}

async def main():
    x = weft.ones((64, 64), device="cpu")
    tasks = [asyncio.ensure_future(weft.registry.call_async("endless", x)) for _ in range(2)]
    await asyncio.to_thread(reached.wait)

asyncio.run(main())
"""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    ended = subprocess.run(
        [sys.executable, "-c", script],
        env=environment,
        capture_output=True,
        timeout=120,
        check=False,
    )
    assert (ended.returncode, ended.stderr) == (0, b"")
