import os
import signal
import sys
import zlib
from collections import defaultdict
from pathlib import Path

import pytest

GPUS = ("vulkan", "webgpu")
BUILD = Path(os.environ.get("WEFT_BUILD") or Path(__file__).parent.parent / "build").resolve()
PACKAGE = str(BUILD / "python")
sys.path.insert(0, PACKAGE)
# For the tests that start another Python.
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [PACKAGE, os.environ.get("PYTHONPATH")]))

# A shell's background job ignores Ctrl-C, and so would the programs that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def build():
    """The folder that holds `weft` and `tests/tools`."""
    return BUILD


@pytest.fixture(autouse=True)
def optimised_shaders_for_published_models(request, monkeypatch):
    """They take lavapipe longer to run than to compile. See scripts/test-env."""
    if request.node.get_closest_marker("hub"):
        monkeypatch.delenv("GALLIVM_PERF", raising=False)


def is_long(item):
    marker = item.get_closest_marker("long_on")
    return marker is not None and any(
        value in marker.args for value in item.callspec.params.values()
    )


def second_gpu_runs(items):
    """Of a case that runs on both software GPUs, one run. Functions take turns to lose either.

    The two share their kernels and their driver, and the conformance suite tests what differs.
    """
    runs = defaultdict(dict)
    for item in items:
        test, _, case = item.nodeid.partition("[")
        named = [gpu for gpu in GPUS if gpu in case]
        if len(named) == 1 and not item.get_closest_marker("on_both_gpus"):
            runs[test, case.replace(named[0], "")][named[0]] = item
    return [
        both[GPUS[zlib.crc32(test.encode()) % 2]]
        for (test, _), both in runs.items()
        if len(both) == 2
    ]


def deselect(config, items, unwanted):
    config.hook.pytest_deselected(items=list(unwanted))
    items[:] = [item for item in items if item not in unwanted]


def pytest_collection_modifyitems(config, items):
    if os.environ.get("WEFT_TEST_HUGE") != "1":
        deselect(config, items, {item for item in items if item.get_closest_marker("huge")})
    if os.environ.get("WEFT_TEST_FULL") == "1":
        return
    long = set(filter(is_long, items))
    long.update(second_gpu_runs([item for item in items if item not in long]))
    deselect(config, items, long)
