"""Writes the type stubs of weft._core beside it.

Usage: write_stubs.py PACKAGE_FOLDER [STUBGEN_OPTION...]
"""

import shutil
import sys
from pathlib import Path
from types import ModuleType

import stubgen


def main(folder: Path, options: list[str]) -> None:
    # An empty stand-in for the package, whose own start needs NumPy.
    package = ModuleType("weft")
    package.__path__ = [str(folder)]
    sys.modules["weft"] = package

    # The stubs are a file, or a folder if there are submodules.
    (folder / "_core.pyi").unlink(missing_ok=True)
    shutil.rmtree(folder / "_core", ignore_errors=True)
    stubgen.main(["--quiet", "--recursive", "--module", "weft._core", *options])


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
