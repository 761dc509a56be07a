import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def build():
    """The folder that holds `weft` and `tests/tools`."""
    return Path(os.environ.get("WEFT_BUILD") or Path(__file__).parent.parent / "build").resolve()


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


def pytest_collection_modifyitems(config, items):
    if os.environ.get("WEFT_TEST_FULL") != "1":
        config.hook.pytest_deselected(items=list(filter(is_long, items)))
        items[:] = [item for item in items if not is_long(item)]
