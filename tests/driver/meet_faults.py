"""Fails each of some driver calls in turn, in a small program. It runs under the failing layer.

Usage: meet_faults.py LAYER DEVICE SHADER, where the shader doubles its one array.
"""

import ctypes
import sys
from pathlib import Path

import numpy as np
import weft

NO_MEMORY, LOST = -2, -4
WAITS = ["vkWaitSemaphores", "vkGetSemaphoreCounterValue"]
# How often a wait polls is a matter of timing.
MOST_TURNS = 4
# wgpu-native cannot destroy a lost device, and so keeps the few buffers that it made for itself.
KEPT_BY_WGPU = 1 << 20

layer_path, name, shader_path = sys.argv[1:]
layer = ctypes.CDLL(layer_path)
layer.plan_failure.restype = ctypes.c_bool
layer.bytes_in_buffers.restype = ctypes.c_int64
values = np.arange(1 << 20, dtype=np.float32)
code = Path(shader_path).read_bytes()
doubled = weft.Shader.wgsl(code.decode()) if name == "webgpu" else weft.Shader.spirv(code)


def arithmetic(device):
    result = weft.asarray(values, device=device) * 2 + 1
    np.testing.assert_array_equal(np.asarray(result), values * 2 + 1)
    device.synchronize()


def raw_shader(device):
    assert doubled(weft.asarray([1.0, 2.0], device=device)).tolist() == [2, 4]
    device.synchronize()


def meets(work, device, call, result, calls_to_pass):
    """False if the work makes too few such calls for the failure to come."""
    earlier = weft.asarray([1.0, 2.0], device=device)
    layer.plan_failure(call.encode(), result, calls_to_pass)
    try:
        work(device)
    except (weft.DeviceError, MemoryError) as error:
        assert device.id in str(error), error
    if layer.plan_failure(b"", 0, 0):
        return False
    try:
        assert (earlier + 1).tolist() == [2, 3]
    except weft.DeviceError as error:
        assert "was lost" in str(error), error
    else:
        assert result != LOST, "an array outlived its device"
        work(device)
    return True


def failures_survived(work, call, result):
    allowed = KEPT_BY_WGPU if name == "webgpu" and result == LOST else 0
    for turn in range(MOST_TURNS):
        before = layer.bytes_in_buffers()
        if not meets(work, weft.Device(name, memory_cap=1 << 30), call, result, turn):
            return turn
        leaked = layer.bytes_in_buffers() - before
        assert leaked <= allowed, f"{leaked} bytes leaked after {call} number {turn} gave {result}"
    return MOST_TURNS


shared = weft.Device(name)
for call in ["vkCreateBuffer", "vkAllocateMemory", "vkCreateComputePipelines", "vkQueueSubmit"]:
    assert failures_survived(arithmetic, call, NO_MEMORY) > 0, call
assert failures_survived(raw_shader, "vkCreateComputePipelines", NO_MEMORY) > 0
for work in (arithmetic, raw_shader):
    assert failures_survived(work, "vkQueueSubmit", LOST) > 0
assert sum(failures_survived(arithmetic, call, LOST) for call in WAITS) > 0

assert meets(arithmetic, shared, "vkQueueSubmit", LOST, 0)
assert weft.Device(name) != shared
arithmetic(weft.Device(name))
