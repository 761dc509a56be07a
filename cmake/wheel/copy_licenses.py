"""Copies the licences of conda packages, and of all that they depend on, with an index.

Usage: copy_licenses.py PREFIX DESTINATION PACKAGE...
"""

import json
import shutil
import sys
from pathlib import Path
from typing import Any

Record = dict[str, Any]

# These stay the system's own.
NOT_SHIPPED = {"ca-certificates", "libgcc", "libgcc-ng", "libstdcxx", "libstdcxx-ng"}


def with_dependencies(prefix: Path, names: list[str]) -> list[Record]:
    records = (json.loads(path.read_bytes()) for path in prefix.glob("conda-meta/*.json"))
    unseen = {record["name"]: record for record in records if record["name"] not in NOT_SHIPPED}
    found, wanted = [], list(names)
    while wanted:
        if record := unseen.pop(wanted.pop(), None):
            found.append(record)
            wanted += [requirement.split()[0] for requirement in record["depends"]]
    return sorted(found, key=lambda record: record["name"])


def main(prefix: Path, destination: Path, names: list[str]) -> None:
    index = ["Weft is built with these packages from conda-forge, which also has their sources.\n"]
    for record in with_dependencies(prefix, names):
        index.append(f"{record['name']} {record['version']}: {record['license']}")
        unpacked = Path(record["extracted_package_dir"])
        if not unpacked.is_dir():
            sys.exit(f"The licence of {record['name']} has left conda's cache. Delete {prefix}.")
        if (texts := unpacked / "info" / "licenses").is_dir():
            shutil.copytree(texts, destination / record["name"], dirs_exist_ok=True)
    destination.mkdir(parents=True, exist_ok=True)
    (destination / "README").write_text("\n".join(index) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
