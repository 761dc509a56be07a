"""Writes the type stubs of weft._core beside it.

Usage: write_stubs.py PACKAGE_FOLDER [STUBGEN_OPTION...]
"""

import re
import shutil
import sys
from pathlib import Path
from types import ModuleType

import stubgen


def made_strict(stub: str) -> str:
    """Fills in the types that nanobind leaves out and a strict check wants."""
    stub = re.sub(r"os\.PathLike(?!\[)", "os.PathLike[str]", stub)
    return re.sub(r"(\*\w+)\) ->", r"\1: object) ->", stub)


def main(folder: Path, options: list[str]) -> None:
    # An empty stand-in for the package, whose own start needs NumPy.
    package = ModuleType("weft")
    package.__path__ = [str(folder)]
    sys.modules["weft"] = package

    shutil.rmtree(folder / "_core", ignore_errors=True)
    # stubgen takes a name such as `uniform_` for a private one.
    stubgen.main(["--quiet", "--recursive", "--include-private", "--module=weft._core", *options])

    for stub in folder.rglob("*.pyi"):
        stub.write_text(made_strict(stub.read_text(encoding="utf-8")), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
