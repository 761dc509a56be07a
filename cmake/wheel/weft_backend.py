"""What pip builds Weft with: scikit-build-core, then auditwheel.

auditwheel copies the third-party libraries into the wheel under names of their own, so that they
cannot be taken for Python's or PyTorch's, and finds the oldest Linux that the wheel runs on.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from scikit_build_core import build
from scikit_build_core.build import (
    build_sdist,
    get_requires_for_build_sdist,
    prepare_metadata_for_build_wheel,
)

__all__ = [
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_wheel",
]

Settings = dict[str, str | list[str]] | None


def get_requires_for_build_wheel(config_settings: Settings = None) -> list[str]:
    # cmake/Conda.cmake would install this itself, but pip is out of reach during a build.
    has_conda = any(map(shutil.which, ["micromamba", "mamba", "conda"]))
    installer = [] if has_conda else ["py-rattler~=0.30.0"]
    return [*build.get_requires_for_build_wheel(config_settings), *installer]


def build_wheel(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, build.build_wheel(folder, config_settings, metadata_directory))
        repaired = Path(folder, "repaired")
        repair = ["auditwheel", "repair", "--wheel-dir", str(repaired), str(plain)]
        subprocess.run([sys.executable, "-m", *repair], check=True)
        (wheel,) = repaired.iterdir()
        shutil.move(wheel, Path(wheel_directory, wheel.name))
        return wheel.name
