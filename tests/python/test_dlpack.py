"""DLPack, with NumPy and PyTorch on the other side."""

import ctypes
import mmap
import os
import subprocess
import sys
import weakref

import numpy as np
import pytest
import torch
import weft
from support import DTYPES, assert_equal, random_values

NUMPY_DTYPES = [name for name in DTYPES if name != "bfloat16"]
VIEWS = [
    lambda x: x,
    lambda x: x[1:, 1::2],
    lambda x: x.swapaxes(0, 1)[2:],
    lambda x: x[2, 3, ...],
    lambda x: x[:0, None],
]
NUMPY_VIEWS = [*VIEWS, lambda x: x[::-1, -2::-2], lambda x: np.broadcast_to(x[1], (3, 7))]


class Legacy:
    """A producer from before DLPack 1.0."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


def address(array):
    return array.__array_interface__["data"][0]


@pytest.mark.parametrize("dtype", NUMPY_DTYPES)
def test_numpy_round_trips_share_memory(rng, dtype):
    for view in NUMPY_VIEWS:
        source = view(random_values(rng, (5, 7), dtype))
        x = weft.from_dlpack(source)
        assert x.dtype == getattr(weft, dtype)
        assert_equal(x, source)
        assert_equal(weft.astype(x, "float64") + 1, source.astype(np.float64) + 1)
        back = np.from_dlpack(x, copy=False)
        np.testing.assert_array_equal(back, source, strict=True)
        if source.size:
            assert (address(back), back.strides) == (address(source), source.strides)
            assert back.flags.writeable == source.flags.writeable


@pytest.mark.parametrize("dtype", DTYPES)
def test_torch_round_trips_share_memory(rng, dtype):
    for view in VIEWS:
        whole = torch.from_numpy(random_values(rng, (5, 7), dtype)).to(getattr(torch, dtype))
        source = view(whole)
        for x in (weft.from_dlpack(source), view(weft.from_dlpack(Legacy(whole)))):
            assert_equal(x, source)
            for back in (torch.from_dlpack(x), torch.from_dlpack(x.__dlpack__())):
                assert (back.dtype, back.tolist()) == (source.dtype, source.tolist())
                assert source.numel() == 0 or back.data_ptr() == source.data_ptr()


def test_torch_takes_reversed_views(cpu):
    for x in (weft.arange(3, device=cpu) + 0, weft.from_dlpack(torch.arange(3))):
        assert torch.from_dlpack(x[::-1]).tolist() == [2, 1, 0]


def test_an_export_on_the_cpu_takes_no_memory(cpu):
    x = weft.asarray(np.arange(1 << 16, dtype=np.float32).reshape(256, 256), device=cpu)
    used = cpu.memory().used
    tensor, part = torch.from_dlpack(x), np.from_dlpack(x[1:, 1::2])
    assert cpu.memory().used <= used
    tensor[1, -1] = -5
    assert float(x[1, -1]) == part[0, -1] == -5
    del x
    weft.eval(weft.ones((256, 256), device=cpu) * 2)
    assert tensor[0, 7] == 7


def test_results_do_not_follow_shared_memory():
    tensor = torch.arange(4.0)
    x = weft.from_dlpack(tensor)
    results = [
        x * 1,
        weft.concat([x]),
        weft.tile(x, 1),
        weft.repeat(x, 1),
        weft.roll(x, 0),
        weft.pad(x, 0),
        weft.sum(x, axis=()),
        weft.max(x[None], axis=0),
        weft.cumulative_sum(x[None], axis=0)[0],
        weft.take(x[None], 0, axis=0),
        weft.conj(x),
        weft.meshgrid(x)[0],
        x.flatten(),
        weft.nn.functional.pad(x, (0, 0)),
        weft.nn.functional.max_pool1d(x[None], 1)[0],
        weft.nn.functional.interpolate(x[None, None], 4)[0, 0],
        weft.reshape(x, 4, copy=True),
        weft.from_dlpack(tensor, copy=True),
        weft.zeros(4, device="cpu"),
    ]
    results[-1][:] = x
    tensor += 10
    for result in results:
        assert_equal(result, [0, 1, 2, 3])
    assert_equal(x[::-1], [13, 12, 11, 10])


def test_functions_that_change_nothing_still_copy():
    source = np.ones(2, bool)
    results = [each(weft.from_dlpack(source)) for each in (abs, weft.floor, weft.round)]
    source[:] = False
    assert [result.tolist() for result in results] == [[True, True]] * 3


def test_assignment_leaves_shared_memory_alone():
    source = np.zeros(3)
    x = weft.from_dlpack(source)
    x[0] = 1
    assert_equal(x, [1, 0, 0])
    assert not source.any()


def test_a_consumer_changes_no_other_array(cpu):
    x = weft.asarray([1.0, 2.0, 3.0], device=cpu)
    pending, view = x * 2, x[1:]
    torch.from_dlpack(x).zero_()
    torch.from_dlpack(view[1:]).zero_()
    assert_equal(x, [0, 0, 0])
    assert_equal(pending, [2, 4, 6])
    assert_equal(view, [2, 3])


def test_the_copy_argument(cpu):
    x = weft.asarray([1.0, 2.0, 3.0], device=cpu)
    first, second = np.from_dlpack(x[1:], copy=False), np.from_dlpack(x[::-1], copy=False)
    assert np.shares_memory(first, second)
    assert not first.flags.writeable
    with pytest.raises(BufferError, match="read-only"):
        x[1:].__dlpack__(copy=False)
    assert not np.shares_memory(np.from_dlpack(x, copy=True), np.from_dlpack(x))


def test_other_devices_copy(device, rng):
    values = random_values(rng, (3, 5))
    x = weft.from_dlpack(values.T, device=device)
    assert x.device == device
    np.testing.assert_array_equal(np.from_dlpack(x[1:]), values.T[1:])
    np.testing.assert_array_equal(torch.from_dlpack(x), values.T)
    assert np.from_dlpack(weft.zeros((1, 8, 0, 128), device=device)).shape == (1, 8, 0, 128)
    assert (x.__dlpack_device__() == (1, 0)) == (device.id == "cpu")
    if device.id != "cpu":
        with pytest.raises(BufferError, match="copy"):
            x.__dlpack__(copy=False)
        with pytest.raises(ValueError, match="copy"):
            weft.from_dlpack(values, device=device, copy=False)


def test_copy_into_writes_shared_memory(rng):
    values = random_values(rng, (6, 6))
    expected = values.copy()
    x = weft.from_dlpack(values)
    weft.copy_into(x, x.T)
    weft.copy_into(x[::-2, 1:], x[:3, :-1] + 1)
    expected[...] = expected.T
    expected[::-2, 1:] = expected[:3, :-1] + 1
    np.testing.assert_array_equal(values, expected)
    values.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        weft.copy_into(weft.from_dlpack(values), 0)


def test_a_compiled_function_refuses_to_write_shared_memory(tmp_path):
    memory = np.zeros(4, np.float32)
    shared, own = weft.from_dlpack(memory), weft.zeros(4, device="cpu")
    variable = weft.Variable(shared)
    fill = weft.compile(lambda x: weft.copy_into(x, 7))
    fill(own)
    assert own.tolist() == [7] * 4
    for call in (
        lambda: fill(shared),
        lambda: fill(shared[::2]),
        lambda: weft.compile(lambda x: weft.copy_into(x[1:], 7))(shared),
        weft.compile(lambda: weft.copy_into(shared, 7)),
        weft.compile(lambda: weft.copy_into(variable.value, 7)),
        weft.compile(lambda: weft.copy_into(shared[1:], 7)),
        lambda: weft.export(lambda x: (weft.copy_into(x[1:], 7), x)[1], (shared,), tmp_path / "f"),
    ):
        with pytest.raises(ValueError, match="copy_into: .* cannot write shared memory"):
            call()
    assert memory.tolist() == [0] * 4


@pytest.mark.parametrize(
    "copy",
    [weft.Array.copy, weft.positive, lambda x: x.astype(x.dtype), lambda x: weft.concat([x])],
)
def test_a_compiled_function_may_write_its_copies_of_shared_memory(copy):
    @weft.compile
    def function(state, x):
        weft.copy_into(state, x)
        weft.copy_into(state, state * 2)
        written = copy(x)
        weft.copy_into(written, written + 1)
        return written, copy(x)

    memory, state = np.arange(3, dtype=np.float32), weft.zeros(3, device="cpu")
    written, copied = function(state, weft.from_dlpack(memory))
    assert memory.tolist() == [0, 1, 2]
    memory[:] = 9
    assert [x.tolist() for x in (state, written, copied)] == [[0, 2, 4], [1, 2, 3], [0, 1, 2]]


def test_unaligned_memory_is_shared_too():
    values = np.frombuffer(bytearray(8 * 37 + 1), np.float64, offset=1)
    x = weft.from_dlpack(values)
    values[:] = np.arange(37)
    weft.copy_into(x[::2], x[::2] * 2)
    assert float(weft.sum(x)) == values.sum() == 666 + 342
    assert address(np.from_dlpack(x)) == address(values)


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "float64"])
def test_kernels_stay_inside_the_memory(rng, dtype):
    """The elements end where an unreadable page starts."""
    pages = np.frombuffer(mmap.mmap(-1, 9 * mmap.PAGESIZE), np.uint8)
    end = 8 * mmap.PAGESIZE
    assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(address(pages) + end), mmap.PAGESIZE, 0) == 0
    for size in (1, 3, 17, 35):
        values = pages[:end].view(dtype)[-size * size :].reshape(size, size)
        values[...] = random_values(rng, values.shape, dtype)
        shared, own = weft.from_dlpack(values), weft.asarray(values, device="cpu")
        for call in (
            lambda x: x + x.T,
            lambda x: x @ x,
            lambda x: x @ x.T,
            lambda x: x[-1] @ x,
            lambda x: x @ x[-1],
            lambda x: weft.sum(x, axis=0),
            lambda x: weft.max(x, axis=1),
            lambda x: weft.cumulative_sum(x, axis=1),
            weft.sort,
        ):
            assert_equal(call(shared), np.asarray(call(own)))


def test_the_producer_is_released():
    source = np.ones(4)
    alive = weakref.ref(source)
    x = weft.from_dlpack(source)
    result, capsule = x + 1, x[1:].__dlpack__()
    del source, x
    assert alive() is not None
    del capsule
    assert alive() is None
    assert_equal(result, [2, 2, 2, 2])


def test_shared_memory_may_outlive_the_program():
    program = """
import threading, time, numpy, weft
ours = numpy.from_dlpack(weft.ones(3, device="cpu"))
theirs = weft.from_dlpack(numpy.ones(3))
both = [weft.from_dlpack(ours), numpy.from_dlpack(theirs), theirs.__dlpack__()]
both.append(both)
threading.Thread(target=lambda held=both: time.sleep(60), daemon=True).start()
"""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", program], check=True, timeout=50, env=environment)


def test_refusals(cpu):
    x = weft.ones(3, device=cpu)
    with pytest.raises(TypeError, match="16 bits"):
        weft.from_dlpack(np.ones(3, np.int16))
    with pytest.raises(AttributeError, match="__dlpack__"):
        weft.from_dlpack([1, 2])
    with pytest.raises(BufferError, match="dl_device"):
        x.__dlpack__(dl_device=(2, 0))
    with pytest.raises(ValueError, match="stream"):
        x.__dlpack__(stream=3)
    capsule = x.__dlpack__(max_version=(1, 0))
    weft.from_dlpack(capsule)
    with pytest.raises(ValueError, match="once"):
        weft.from_dlpack(capsule)
    with pytest.raises(IndexError, match="index 3"):
        np.from_dlpack(x[weft.asarray([3], device=cpu)])
