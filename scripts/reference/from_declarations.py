"""The JavaScript page: what the package's index.d.ts exports."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from entries import Entry, Section, markdown
from from_stubs import Package
from statements import Statement, statements

INTRODUCTION = """\
Functions and layers that are shared with Python have its comments: read `None` as `null`, and a
tuple as a list. Their numbers may be bigints, and most of their options may also be passed by
position, in [Python's order](python.md). [The start](../start-javascript.md) has a program."""

DECLARATION = re.compile(
    r"(export )?(?:declare )?((?:abstract )?class|interface|type|function|const) (\w+)"
)
LISTING = re.compile(r'(import|export) (?:type )?\{(.*)\}(?: from "(.*)")?;')
EVERYTHING = re.compile(r'export \*(?: as (\w+))? from "(.*)";')
UNLISTED = re.compile(r"private |protected |#private|\[Symbol\.")


@dataclass(frozen=True)
class Symbol:
    file: Path
    name: str


@cache
def read(file: Path) -> list[Statement]:
    return list(statements(file.read_text(encoding="utf-8").splitlines()))


def neighbour(file: Path, specifier: str | None) -> Path:
    return (file.parent / specifier).with_suffix(".d.ts").resolve() if specifier else file


def listed(file: Path, verb: str) -> dict[str, Symbol]:
    """The names in the file's `import {...}` or `export {...}` statements."""
    names = {}
    for statement in read(file):
        if (listing := LISTING.fullmatch(statement.code)) and listing[1] == verb:
            for name, alias in re.findall(r"(?:type )?(\w+)(?: as (\w+))?", listing[2]):
                names[alias or name] = Symbol(neighbour(file, listing[3]), name)
    return names


def exports(file: Path) -> dict[str, Symbol | Path]:
    """A path stands for a namespace."""
    names: dict[str, Symbol | Path] = {**listed(file, "export")}
    for statement in read(file):
        if everything := EVERYTHING.fullmatch(statement.code):
            target = neighbour(file, everything[2])
            names |= {everything[1]: target} if everything[1] else exports(target)
        elif (declared := DECLARATION.match(statement.code)) and declared[1]:
            names[declared[3]] = Symbol(file, declared[3])
    return names


def declarations(symbol: Symbol) -> list[tuple[Path, str, Statement]]:
    """Each with its file and its keyword. Overloads, and a type beside a value, are several."""
    found = [
        (symbol.file, declared[2], statement)
        for statement in read(symbol.file)
        if (declared := DECLARATION.match(statement.code)) and declared[3] == symbol.name
    ]
    further = (listed(symbol.file, "import") | exports(symbol.file)).get(symbol.name)
    return found or (declarations(further) if isinstance(further, Symbol) else [])


def tidy(code: str) -> str:
    return re.sub(r"^(export )?(declare )?(function )?| \| undefined|;(?= \}|$)", "", code)


def members(file: Path, statement: Statement, public: set[str]) -> list[Entry]:
    """With those of each base that has no entry of its own."""
    listed = (each for each in statements(statement.inside) if not UNLISTED.match(each.code))
    found = [Entry(tidy(member.code), member.comment) for member in listed]
    bases = re.search(r" extends ([\w, ]+?)(?: implements .*)?$", statement.head)
    for base in sorted(set(bases[1].split(", ")) - public) if bases else ():
        for its_file, _, declaration in declarations(Symbol(file, base)):
            taken = {entry.signature.partition("(")[0] for entry in found}
            inherited = members(its_file, declaration, public)
            found += [each for each in inherited if each.signature.partition("(")[0] not in taken]
    return found


def shared_with_python(name: str, statement: Statement, comment: str) -> Entry:
    """It is declared as an object with a call, or a `new`, for each way to pass the arguments."""
    first = re.sub(r" \| bigint( \| boolean)?", "", tidy(next(statements(statement.inside)).code))
    is_class = first.startswith("new ")
    return Entry(f"new {name}{first.removeprefix('new ')}" if is_class else name + first, comment)


def entries(
    module: str, name: str, symbol: Symbol, package: Package, public: set[str]
) -> Iterator[Entry]:
    found = declarations(symbol)
    if not found:
        raise LookupError(f"reference: {module} exports {name}, and does not declare it.")
    for file, keyword, statement in found:
        if file.parent.name == "generated":
            if keyword == "const":
                comment = package.entries(module, name)[0].comment
                yield shared_with_python(name, statement, comment)
        elif keyword.endswith(("class", "interface")):
            if statement.inside or keyword != "interface" or len(found) == 1:
                own = members(file, statement, public)
                yield Entry(tidy(statement.head), statement.comment, own)
        else:
            yield Entry(tidy(statement.code).replace(symbol.name, name, 1), statement.comment)


def namespaces(module: str, file: Path) -> Iterator[tuple[str, dict[str, Symbol]]]:
    names = dict(sorted(exports(file).items()))
    yield module, {name: each for name, each in names.items() if isinstance(each, Symbol)}
    for name, each in names.items():
        if isinstance(each, Path):
            yield from namespaces(f"{module}.{name}", each)


def page(dist: Path, package: Package) -> str:
    modules = dict(namespaces("weft", dist / "index.d.ts"))
    public = {name for names in modules.values() for name in names}
    sections = []
    for module, names in modules.items():
        found = (entries(module, name, each, package, public) for name, each in names.items())
        sections.append(Section(module, "", [entry for some in found for entry in some]))
    return markdown("JavaScript reference", INTRODUCTION, sections)
