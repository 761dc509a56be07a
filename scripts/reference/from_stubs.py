"""The Python page: each name in an `__all__`, as its source or its stub defines it."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from entries import Entry, Section, markdown

MODULES = ("", ".random", ".nn", ".nn.functional", ".nn.init", ".optim", ".lang", ".registry")
INTRODUCTION = """\
Operators, and other methods that Python calls for you, are left out. A class lists only what it
adds to its public bases, and each layer also has `reset_parameters()`. NumPy's scalars pass as
numbers. [The start](../start-python.md) has a program."""

LISTED_SPECIALS = ("__init__", "__call__")
PACKAGE_PREFIX = re.compile(r"\b(weft|_core|numpy\.typing|collections\.abc|os)\.([a-z_]\w*\.)*")


@dataclass
class Definition:
    module: str = ""
    nodes: list[ast.stmt] = field(default_factory=list)
    """Several, for overloads."""
    comment: str = ""
    """A variable's, from the string that follows it."""


def defined_name(node: ast.stmt) -> str | None:
    match node:
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            return name
        case ast.AnnAssign(target=ast.Name(id=name)) | ast.Assign(targets=[ast.Name(id=name)]):
            return name
    return None


def definitions(module: str, body: list[ast.stmt]) -> dict[str, Definition]:
    found: dict[str, Definition] = {}
    for node, following in pairwise([*body, ast.Pass()]):
        if name := defined_name(node):
            definition = found.setdefault(name, Definition(module))
            definition.nodes.append(node)
            match following:
                case ast.Expr(value=ast.Constant(value=str(text))):
                    definition.comment = text
    return found


class Package:
    """The built package, read without importing it."""

    def __init__(self, folder: Path) -> None:
        self._trees: dict[str, ast.Module] = {}
        for path in folder.glob("weft/**/*.py*"):
            if path.suffix in (".py", ".pyi"):
                name = ".".join(path.relative_to(folder).with_suffix("").parts)
                self._trees[name.removesuffix(".__init__")] = ast.parse(path.read_bytes())
        self._own = {name: definitions(name, tree.body) for name, tree in self._trees.items()}

    def comment(self, module: str) -> str:
        return ast.get_docstring(self._trees[module]) or ""

    def public_names(self, module: str) -> list[str]:
        (listing,) = self._own[module]["__all__"].nodes
        assert isinstance(listing, ast.Assign)
        return [n for n in ast.literal_eval(listing.value) if f"{module}.{n}" not in self._trees]

    def find(self, module: str, name: str) -> Definition | None:
        """Follows imports. The last one wins, as it does in Python."""
        if module not in self._trees:
            return None
        if name in self._own[module]:
            return self._own[module][name]
        for node in reversed(self._trees[module].body):
            if isinstance(node, ast.ImportFrom) and node.module:
                for alias in node.names:
                    if name == (alias.asname or alias.name):
                        return self.find(node.module, alias.name) or Definition(node.module)
                    if alias.name == "*" and (found := self.find(node.module, name)):
                        return found
        return None

    def entries(self, module: str, name: str) -> list[Entry]:
        definition = self.find(module, name)
        if definition is None:
            raise LookupError(f"reference: {module} lists {name}, and does not define it.")
        if not definition.nodes:
            return [Entry(name, f"`{definition.module}.{name}`.")]
        return list(self._describe(name, definition))

    def _describe(self, name: str, definition: Definition) -> Iterator[Entry]:
        first = definition.nodes[0]
        if isinstance(first, ast.ClassDef):
            bases, members = self._flatten(definition.module, first)
            listed = (n for n in members if not n.startswith("_") or n in LISTED_SPECIALS)
            entries = [entry for n in listed for entry in self._describe(n, members[n])]
            heading = f"class {name}({', '.join(bases)})".removesuffix("()")
            yield Entry(heading, summary(first), entries)
        elif isinstance(first, ast.FunctionDef | ast.AsyncFunctionDef):
            yield from functions(name, definition.nodes)
        else:
            yield Entry(text_of(first).removesuffix(" = ..."), definition.comment)

    def _flatten(self, module: str, node: ast.ClassDef) -> tuple[list[str], dict[str, Definition]]:
        """A class's public bases, and its members with those of its other bases."""
        bases: list[str] = []
        members = definitions(module, node.body)
        for base in map(text_of, node.bases):
            found = self.find(module, base)
            is_public = any(base in self.public_names(f"weft{each}") for each in MODULES)
            if not is_public and found and found.nodes and isinstance(found.nodes[0], ast.ClassDef):
                further, inherited = self._flatten(found.module, found.nodes[0])
                bases += further
                if base != "Layer":  # Its few methods would stand under every layer.
                    members |= {n: each for n, each in inherited.items() if n not in members}
            else:
                bases.append(base)
        return bases, members


def text_of(node: ast.AST) -> str:
    text = PACKAGE_PREFIX.sub("", ast.unparse(node)).replace("float | numpy.generic", "float")
    return re.sub(r"(?<=\S)=(?=\S)", " = ", text.replace("DType | DTypeLike", "DTypeLike"))


def summary(node: ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef) -> str:
    return (ast.get_docstring(node) or "").split("\n\n")[0]


def functions(name: str, nodes: list[ast.stmt]) -> Iterator[Entry]:
    forms = [node for node in nodes if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]
    comment = next(filter(None, map(summary, forms)), "")
    has_overloads = "overload" in map(text_of, forms[0].decorator_list)
    for node in forms:
        marks = [text_of(each) for each in node.decorator_list]
        result = text_of(node.returns) if node.returns else "Any"
        if "property" in marks:
            yield Entry(f"{name}: {result}", comment)
        elif "overload" in marks if has_overloads else f"{name}.setter" not in marks:
            words = ["static"] if {"staticmethod", "classmethod"} & set(marks) else []
            words += ["async"] if isinstance(node, ast.AsyncFunctionDef) else []
            parameters = re.sub(r"^(self|cls)\b(, /)?(, )?", "", text_of(node.args))
            call = f"{name}({parameters})" + ("" if result == "None" else f" -> {result}")
            yield Entry(" ".join([*words, call]), summary(node) or comment)


def page(package: Package) -> str:
    sections = []
    for module in (f"weft{each}" for each in MODULES):
        names = package.public_names(module)
        entries = [entry for name in names for entry in package.entries(module, name)]
        sections.append(Section(module, package.comment(module), entries))
    return markdown("Python reference", INTRODUCTION, sections)
