"""Once the caches are full, more tokens and shapes take no more memory.

The workloads are those of bench/memory.py. WEFT_TEST_FULL=1 runs 100,000 of each.
"""

import ctypes
import gc
import os
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[2] / "bench"))

from memory import WORKLOADS  # noqa: E402

TO_FILL_CACHES = 5_000
COUNT = 100_000 if os.environ.get("WEFT_TEST_FULL") == "1" else 8_000
# Cached plans differ in size, so the total wavers.
SLACK_BYTES = 256 * 1024
# A GPU's caches fill slowly: a rare shape may need a kernel, or bind buffers in a new way.
KERNEL_BYTES = 2**20
BIND_GROUP_BYTES = 8192 * 1024


class MallocInfo(ctypes.Structure):
    _fields_ = [("counts", ctypes.c_size_t * 10)]
    MAPPED, IN_USE = 4, 7


def live_bytes_beside_arrays(device):
    """What malloc has handed out and Python's objects, which are 16 bytes at the least."""
    gc.collect()
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = MallocInfo
    counts = mallinfo().counts
    in_arrays = device.memory().used + device.memory().pooled if device.kind == "cpu" else 0
    from_malloc = counts[MallocInfo.MAPPED] + counts[MallocInfo.IN_USE]
    return from_malloc + 16 * sys.getallocatedblocks() - in_arrays


@pytest.mark.long_on("vulkan", "webgpu", "gradients")
@pytest.mark.parametrize("workload", WORKLOADS)
def test_memory_stays_flat(workload, device):
    step = WORKLOADS[workload](device)
    done = 0

    def memory_after(count):
        nonlocal done
        while done < count:
            done += step(done)
        device.synchronize()
        kernels = device.counters().kernels_compiled
        return live_bytes_beside_arrays(device) - kernels * KERNEL_BYTES, device.memory(), kernels

    host_before, before, kernels_before = memory_after(max(TO_FILL_CACHES, COUNT // 2))
    host_after, after, kernels_after = memory_after(COUNT)
    assert kernels_after <= kernels_before + 64
    slack = BIND_GROUP_BYTES if device.id.startswith("webgpu") else SLACK_BYTES
    assert host_after <= host_before + slack
    assert after.used <= before.used
    assert after.peak <= before.peak + 32 * 2**20  # What the pool may hold past its use.
