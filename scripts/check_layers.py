"""Checks that includes point down the layers of docs/architecture.md, never up.

Usage: check_layers.py [ROOT]
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# From low to high. Each may include itself and those before it.
LAYERS = [
    *("core", "lang", "backend", "kernels", "graph", "plan", "ops"),
    *("custom", "autograd", "nn", "registry", "diagnostics"),
]

# The folders of src/ that each folder may include. Public headers are open to all, and a
# folder's front_end.h is open to the bindings.
ALLOWED = {f"src/{name}": set(LAYERS[: index + 1]) for index, name in enumerate(LAYERS)} | {
    "src/io": {"core", "io"},
    "src/text": {"core", "io", "text"},
    "src/export": {"core", "kernels", "graph", "plan", "ops", "io", "export"},
    "src/models": {"core", "ops", "io", "text", "models"},
    "cli": {"core", "io", "text"},
    "bench": {"core"},
    "python": {"core"},
    "examples": set(),
    "include/weft": set(),
}

INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)[>"]')
STANDARD_HEADER = re.compile(r"[a-z_]+")
SYSTEM_HEADER = re.compile(r"(sys|mach)/.+|(unistd|dlfcn|fcntl|pthread|sched|pwd|windows)\.h")


def layer_of(header: str, includer: Path, root: Path) -> str | None:
    """The folder of src/ that the header is in, however the include spells it."""
    for base in (includer.parent, root / "src", root):
        path = (base / header).resolve()
        if path.is_file() and path.is_relative_to(root / "src"):
            return path.relative_to(root / "src").parts[0]
    return None


def fault(folder: str, header: str, layer: str | None, shows_raw_handles: bool) -> str | None:
    is_for_bindings = folder == "python" and header.endswith("/front_end.h")
    if layer is not None and layer not in ALLOWED[folder] and not is_for_bindings:
        return f"{folder} may not include src/{layer}"
    if SYSTEM_HEADER.fullmatch(header) and folder != "src/core":
        return "only src/core calls the operating system"
    is_public = header.startswith("weft/") or STANDARD_HEADER.fullmatch(header)
    if folder == "include/weft" and not is_public and (layer is not None or not shows_raw_handles):
        return "a public header includes only public and standard headers"
    return None


def faults_in(folder: str, path: Path, root: Path) -> Iterator[str]:
    shows_raw_handles = path.parent == root / "include/weft/interop"
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), start=1):
        if not (match := INCLUDE.match(line)):
            continue
        header = match[1]
        if reason := fault(folder, header, layer_of(header, path, root), shows_raw_handles):
            yield f"{path.relative_to(root)}:{number}: {header}: {reason}"


def faults(root: Path) -> Iterator[str]:
    for path in sorted((root / "src").iterdir()):
        if path.is_dir() and f"src/{path.name}" not in ALLOWED:
            yield f"src/{path.name}: give this folder a place in scripts/check_layers.py"
    for folder in ALLOWED:
        for path in sorted((root / folder).rglob("*")):
            if path.suffix in {".h", ".cpp"}:
                yield from faults_in(folder, path, root)


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent
    found = list(faults(root.resolve()))
    for line in found:
        print(line)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
