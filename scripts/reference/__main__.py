"""Writes docs/reference from the headers, the two built packages and the command's help."""

import argparse
import difflib
import sys
from pathlib import Path

import from_declarations
import from_headers
import from_help
import from_stubs

ROOT = Path(__file__).resolve().parents[2]
NOTICE = "<!-- `make reference` writes this page. Edit the comments in the sources. -->\n\n"


def pages(build: Path) -> dict[str, str]:
    package = from_stubs.Package(build / "python")
    return {
        "cpp.md": from_headers.page(ROOT / "include", package),
        "python.md": from_stubs.page(package),
        "javascript.md": from_declarations.page(ROOT / "web" / "dist", package),
        "command.md": from_help.page(build / "weft"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder that holds `weft` and `python`")
    parser.add_argument("--check", action="store_true", help="write nothing; fail if it is stale")
    options = parser.parse_args()

    changes: list[str] = []
    for name, text in pages(options.build.resolve()).items():
        path = ROOT / "docs" / "reference" / name
        if options.check:
            old, new = path.read_text(encoding="utf-8").splitlines(), (NOTICE + text).splitlines()
            changes += difflib.unified_diff(old, new, name, "the sources", n=0, lineterm="")
        else:
            path.write_text(NOTICE + text, encoding="utf-8")
    if changes:
        sys.exit("\n".join([*changes, "docs/reference is stale. Run `make reference`."]))


if __name__ == "__main__":
    main()
