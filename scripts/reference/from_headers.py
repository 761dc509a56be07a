"""The C++ page: the public declarations of include/weft, without their bodies."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from entries import Entry, Section, markdown
from from_stubs import Package
from statements import ACCESS, Statement, outermost, statements

INTRODUCTION = """\
`<weft/weft.h>` includes every header but those of `weft/interop`. A function or layer with no
comment does what [Python's](python.md) of the same name does. [The start](../start-cpp.md) has a
project."""

TEMPLATE = r"(?:template <.*?> )?"
RECORD = re.compile(TEMPLATE + r"(class|struct) (\w+)( final)?( : [^{(]+)? \{")
UNLISTED = re.compile(
    TEMPLATE + r"((class|struct) \w+;|friend (class|struct) |static_assert|(virtual )?~)"
)
NAMESPACE = re.compile(r"namespace ([\w:]+) \{")
PYTHON_MODULES = {
    "weft": ("weft",),
    "weft::nn": ("weft.nn.functional", "weft.nn"),
    "weft::nn::init": ("weft.nn.init",),
    "weft::random": ("weft.random",),
}


def declaration(statement: Statement) -> str:
    code = statement.code
    if code.endswith("}"):
        code = statement.head[: outermost(statement.head, " : ")]
    return re.sub(r"\binline | = default\b|,(?= \})|;$", "", code)


def public(body: Iterable[Statement], is_public: bool) -> Iterator[Statement]:
    """A protected member counts, since it is there for those who derive."""
    for statement in body:
        if ACCESS.fullmatch(statement.code):
            is_public = statement.code != "private:"
        elif is_public:
            yield statement


def entries(body: Iterable[Statement]) -> Iterator[Entry]:
    for statement in body:
        if UNLISTED.match(statement.code):
            continue
        if namespace := NAMESPACE.match(statement.code):
            members = list(entries(statements(statement.inside)))
            if members and namespace[1] != "detail":
                yield Entry(statement.head, statement.comment, members)
        elif (record := RECORD.match(statement.code)) and statement.inside:
            members = list(entries(public(statements(statement.inside), record[1] == "struct")))
            yield Entry(statement.head, statement.comment, members)
        else:
            yield Entry(declaration(statement), statement.comment)


def comment_from_python(entry: Entry, namespace: str, package: Package) -> str:
    """That of Python's function or layer of this name, if all that it quotes is here too."""
    named = re.match(r"(?:Array|void) (\w+)\(|using (\w+) =|struct (\w+) : Layer", entry.signature)
    name = named[named.lastindex or 0] if named else ""
    known = {"x", *re.findall(r"\w+", entry.signature)}
    for module in PYTHON_MODULES.get(namespace, ()):
        if name in package.public_names(module):
            comment = package.entries(module, name)[0].comment
            if "(const Operand& a, const Operand& b)" in entry.signature:
                comment = comment.replace("x1", "a").replace("x2", "b")
            quoted = re.findall(r"\b[A-Za-z_]\w*\b(?!\()", " ".join(comment.split("`")[1::2]))
            is_pythons_own = re.search(r"None|//|\*\*", comment)
            return comment if known.issuperset(quoted) and not is_pythons_own else ""
    return ""


def section(include: Path, header: Path, package: Package) -> Section:
    text = header.read_text(encoding="utf-8")
    found: dict[str, list[Entry]] = {}
    for space in statements([line for line in text.splitlines() if not line.startswith("#")]):
        namespace = space.head.removeprefix("namespace ")
        for entry in entries(statements(space.inside)):
            entry.comment = entry.comment or comment_from_python(entry, namespace, package)
            found.setdefault(namespace, []).append(entry)

    opening = re.match(r"#pragma once\n\n((?://.*\n)*)", text)
    purpose = re.sub(r"(?m)^// ?", "", opening[1]) if opening else ""
    comment = f"In `{'` and `'.join(found)}`. {purpose}"
    listed = [entry for some in found.values() for entry in some]
    return Section(header.relative_to(include).as_posix(), comment, listed)


def page(include: Path, package: Package) -> str:
    headers = sorted(include.rglob("*.h"), key=Path.as_posix)
    sections = [section(include, header, package) for header in headers]
    return markdown("C++ reference", INTRODUCTION, sections)
