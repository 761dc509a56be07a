"""The README and the pages of the manual."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
PAGES = [*ROOT.glob("README.md"), *sorted(DOCS.glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks(page, language):
    """The number of each block's first line, and its text."""
    text = page.read_text()
    found = (block for block in BLOCK.finditer(text) if block[1] == language)
    return [(text.count("\n", 0, block.start(2)) + 1, block[2]) for block in found]


def first_block(name, language):
    return blocks(DOCS / name, language)[0][1]
