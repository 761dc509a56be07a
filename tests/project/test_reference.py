"""Every public name is in docs/reference. `make lint` checks that the pages are current.

The names are found in other ways than the generator's. web/test/docs.test.js has JavaScript's.
"""

import importlib
import inspect
import re

import pytest
from pages import DOCS, ROOT

MODULES = ["", ".lang", ".nn", ".nn.functional", ".nn.init", ".optim", ".random", ".registry"]


def signatures(page, heading):
    """The signatures under a heading, as one text."""
    section = (DOCS / "reference" / page).read_text().partition(f"\n## {heading}\n")[2]
    bullets = re.findall(r"(?m)^ *- (.*)", section.partition("\n## ")[0])
    return " ".join(re.findall(r"`([^`]*)`(?=<br>|$)", "<br>".join(bullets)))


def words(page, heading):
    return set(re.findall(r"\w+", signatures(page, heading)))


@pytest.mark.parametrize("name", [f"weft{each}" for each in MODULES])
def test_python_names_and_their_methods(name):
    module, listed = importlib.import_module(name), words("python.md", name)
    for public in module.__all__:
        value = getattr(module, public)
        if inspect.ismodule(value):
            assert f"{name}.{public}".removeprefix("weft") in MODULES
            continue
        members = vars(value) if inspect.isclass(value) else ()
        assert {public, *(each for each in members if not each.startswith("_"))} <= listed


def test_cpp_names():
    """What a namespace declares starts in the first column."""
    declared = re.compile(
        r"(?m)^(?:(?:class|struct|enum class) (\w+).*\{|\w[^(\n=]* (\w+)(?:\(| =))"
    )
    for header in (ROOT / "include").rglob("*.h"):
        text = re.sub(r"(?s)namespace detail \{.*?\}  // namespace detail", "", header.read_text())
        names = {record or other for record, other in declared.findall(text)}
        assert names <= words("cpp.md", header.relative_to(ROOT / "include").as_posix()), header


def test_command_options():
    page = (DOCS / "reference" / "command.md").read_text()
    source = "".join(path.read_text() for path in (ROOT / "cli").glob("*.cpp"))
    commands = re.findall(r'add_subcommand\(\s*"([\w-]+)"', source)
    options = re.findall(r'add_(?:option|flag)\w*(?:<[^(]*>)?\(\s*"(?:-\w,)?(--[\w-]+)', source)
    assert commands and options
    assert [name for name in commands if f"## weft {name}\n" not in page] == []
    assert set(options) <= set(re.findall(r"--[\w-]+", page))
