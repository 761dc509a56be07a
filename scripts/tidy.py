"""Runs clang-tidy on what a build compiles, a folder at a time.

Most of clang-tidy's time goes on headers, so the files of a folder are joined and share that work.
They are joined as text, since some checks ignore included files.

Usage: tidy.py BUILD_FOLDER JOBS [PATH...]
"""

import json
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# It starts readability-duplicate-include afresh.
SEPARATOR = "#undef WEFT_NEXT_FILE\n"
# Without the precompiled header, an include that a file forgot may show.
PRECOMPILED_HEADER = re.compile(r"-Winvalid-pch|-Xclang|-include(-pch)?|.*/cmake_pch\.hxx(\.pch)?")
STANDS_ALONE = re.compile(r"^(#define |int main\()", re.MULTILINE)


@dataclass
class Unit:
    command: tuple[str, ...]
    texts: dict[Path, str]

    def joined(self) -> str:
        return "".join(SEPARATOR + text for text in self.texts.values())

    def place_of(self, joined_line: int) -> str:
        for path, text in self.texts.items():
            length = 1 + text.count("\n")
            if joined_line <= length:
                return f"{path.relative_to(ROOT)}:{joined_line - 1}"
            joined_line -= length
        return "the end"


def compiled_files(build: Path) -> Iterator[tuple[Path, tuple[str, ...]]]:
    """Each of Weft's own sources, with its compiler and flags."""
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        command = tuple(
            w for w in words[: words.index("-o")] if not PRECOMPILED_HEADER.fullmatch(w)
        )
        paths = [entry["file"]]
        if Path(entry["file"]).parent.name == "Unity":
            paths = re.findall(r'#include "(.*)"', Path(entry["file"]).read_text())
        for path in (Path(path).resolve() for path in paths):
            is_foreign = path.is_relative_to(build) or path.is_relative_to(ROOT / ".deps")
            if path.is_relative_to(ROOT) and not is_foreign:
                yield path, command


def units(build: Path, chosen: list[Path]) -> list[Unit]:
    groups: defaultdict[tuple[Path, tuple[str, ...]], dict[Path, str]] = defaultdict(dict)
    for path, command in sorted(compiled_files(build)):
        if any(map(path.is_relative_to, chosen)):
            text = path.read_text(encoding="utf-8")
            groups[path if STANDS_ALONE.search(text) else path.parent, command][path] = text
    found = [Unit(command, texts) for (_, command), texts in groups.items()]
    return sorted(found, key=lambda unit: len(unit.joined()), reverse=True)


def overlay(unit: Unit, source: Path, scratch: Path) -> Path:
    """Shows the joined text at `source`, where its folder's headers and settings are found."""
    joined = scratch / "-".join(source.relative_to(ROOT).parts)
    joined.write_text(unit.joined(), encoding="utf-8")
    file = {"type": "file", "name": str(source), "external-contents": str(joined)}
    description = joined.with_suffix(".json")
    description.write_text(json.dumps({"version": 0, "use-external-names": False, "roots": [file]}))
    return description


def findings(unit: Unit, scratch: Path) -> str:
    source = next(iter(unit.texts))
    compiler, *flags = unit.command
    # With the compiler's target named, clang finds the standard library that the build uses.
    target = subprocess.check_output([compiler, "-dumpmachine"], text=True).strip()
    flags += [f"--target={target}", "-Wno-unknown-warning-option"]
    tidy = ["clang-tidy", "--quiet", f"--vfsoverlay={overlay(unit, source, scratch)}", str(source)]
    done = subprocess.run([*tidy, "--", *flags], capture_output=True, text=True)
    if done.returncode == 0:
        return ""
    place = re.compile(rf"{re.escape(str(source))}:(\d+)")
    return place.sub(lambda found: unit.place_of(int(found[1])), done.stdout + done.stderr)


def main(build: Path, jobs: int, chosen: list[Path]) -> int:
    scratch = build / "tidy"
    scratch.mkdir(exist_ok=True)
    status = 0
    with ThreadPoolExecutor(jobs) as pool:
        for report in pool.map(lambda unit: findings(unit, scratch), units(build, chosen)):
            if report:
                print(report, flush=True)
                status = 1
    return status


if __name__ == "__main__":
    paths = [Path(word).resolve() for word in sys.argv[3:]]
    sys.exit(main(Path(sys.argv[1]).resolve(), int(sys.argv[2]), paths or [ROOT]))
