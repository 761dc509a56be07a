import os
import zlib

import numpy as np
import pytest
import weft
from chosen_devices import DEVICES


@pytest.fixture(scope="session", params=DEVICES)
def device(request):
    """Each device in WEFT_TEST_DEVICES. One that is missing fails the test."""
    return weft.Device(request.param)


@pytest.fixture(scope="session")
def cpu():
    return weft.Device("cpu")


@pytest.fixture
def rng(request):
    """Seeded by the test's name, and by WEFT_TEST_SEED to try other cases."""
    seed = int(os.environ.get("WEFT_TEST_SEED", "0"))
    return np.random.default_rng([zlib.crc32(request.node.name.encode()), seed])


class Sweep:
    """Cuts a list of cases short on software GPUs, which compile kernels slowly."""

    def __init__(self, full, rng):
        self.full = full
        self._rng = rng

    def __call__(self, cases, few):
        if isinstance(cases, int):
            return range(cases if self.full else min(cases, few))
        cases = list(cases)
        if self.full or len(cases) <= few:
            return cases
        return [cases[i] for i in sorted(self._rng.choice(len(cases), few, replace=False))]


@pytest.fixture
def sweep(device, rng):
    """WEFT_TEST_FULL=1 asks for every case on every device."""
    return Sweep(device.kind != "software_gpu" or os.environ.get("WEFT_TEST_FULL") == "1", rng)
