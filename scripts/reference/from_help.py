"""The command's page: what `--help` prints, for it and for each subcommand."""

import re
import subprocess
from pathlib import Path

from entries import link


def help_of(command: Path, *words: str) -> str:
    text = subprocess.check_output([command, *words, "--help"], encoding="utf-8")
    # CLI11 lists these in the order of their addresses.
    text = re.sub(r"(?<=Excludes: ).*", lambda found: " ".join(sorted(found[0].split())), text)
    lines = (line.rstrip() for line in text.replace(str(command), "weft").splitlines())
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines).strip())


def page(command: Path) -> str:
    overview = help_of(command)
    names = re.findall(r"(?m)^  (\w[\w-]*)", overview.partition("SUBCOMMANDS:")[2])
    paragraphs = ["# The command", ", ".join(link(f"weft {name}") for name in names)]
    paragraphs.append(f"```text\n{overview}\n```")
    for name in names:
        paragraphs += [f"## weft {name}", f"```text\n{help_of(command, name)}\n```"]
    return "\n\n".join(paragraphs) + "\n"
