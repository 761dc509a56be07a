"""Adds conda-forge packages to a prefix on a machine that has no conda tool.

Usage: rattler_install.py PREFIX PACKAGE...
"""

import asyncio
import sys
from pathlib import Path

import rattler


async def install(prefix: Path, packages: list[str]) -> None:
    present = [rattler.PrefixRecord.from_path(path) for path in prefix.glob("conda-meta/*.json")]
    # Rattler removes whatever the solution leaves out, so ask again for what is already there.
    records = await rattler.solve(
        ["conda-forge"],
        packages + [record.name.normalized for record in present],
        locked_packages=present,
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(install(Path(sys.argv[1]), sys.argv[2:]))
