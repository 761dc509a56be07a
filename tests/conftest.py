import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def build():
    """The folder that holds `weft` and `tests/tools`."""
    return Path(os.environ.get("WEFT_BUILD") or Path(__file__).parent.parent / "build").resolve()
