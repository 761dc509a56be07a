"""Finds the syntax tree of a function, and makes a function from a changed tree."""

import __future__

import ast
import copy
import dis
import functools
import linecache
import warnings
from collections import deque
from collections.abc import Iterator
from types import CodeType, FunctionType

Definition = ast.FunctionDef | ast.Lambda

_OPERATORS = ("BINARY_OP", "COMPARE_OP", "IS_OP", "CONTAINS_OP", "LOAD_SMALL_INT")
_LONGEST_STATEMENT = 400  # In lines.
_MOST_DEFINITIONS = 1024

# Of unpickled functions, whose files may be on another machine.
_received: deque[Definition] = deque(maxlen=_MOST_DEFINITIONS)


def definition_of(function: FunctionType) -> Definition | None:
    """None if the source is not at hand, or is no longer what the function was compiled from."""
    linecache.lazycache(function.__code__.co_filename, function.__globals__)  # For zipped modules.
    return _definition_of(function.__code__, function.__code__.co_filename)


def receive(definitions: list[Definition]) -> None:
    _received.extend(definitions)


@functools.lru_cache(maxsize=_MOST_DEFINITIONS)
def _definition_of(code: CodeType, file: str) -> Definition | None:
    """Code objects of different files may be equal, so the file is part of the key."""
    found = (node for node in _candidates(file, code.co_firstlineno) if _stands_at(node, code))
    return next((node for node in found if _was_compiled_from(code, node)), None)


def _candidates(file: str, line: int) -> Iterator[Definition]:
    for _ in range(2):  # Python may have kept an older text of the file.
        lines = linecache.getlines(file)
        if tree := _parse("".join(lines)) or _statement_at(lines, line):
            yield from (node for node in ast.walk(tree) if isinstance(node, Definition))
        linecache.checkcache(file)
    yield from list(_received)


def compile_definition(node: Definition, like: CodeType, *more_names: str) -> CodeType:
    """The code of `node` alone, as if it stood where `like` does, and could capture more names."""
    node = copy.copy(node)
    node.args = copy.copy(node.args)
    node.args.defaults = []
    node.args.kw_defaults = [None] * len(node.args.kwonlyargs)
    module = ast.parse(f"def outer({', '.join(like.co_freevars + more_names)}): pass")
    if isinstance(node, ast.FunctionDef):
        # Under its own name it would hide the global that a recursive call means.
        node.name, node.decorator_list = "<definition>", []
        vars(node)["type_params"] = []
    vars(module.body[0])["body"] = [ast.Expr(node) if isinstance(node, ast.Lambda) else node]
    flags = like.co_flags & __future__.annotations.compiler_flag
    with warnings.catch_warnings(action="ignore"):
        compiled = compile(ast.fix_missing_locations(module), like.co_filename, "exec", flags, True)
    return _inner_codes(_inner_codes(compiled)[0])[-1]


def _inner_codes(code: CodeType) -> list[CodeType]:
    return [each for each in code.co_consts if isinstance(each, CodeType)]


@functools.lru_cache(maxsize=16)
def _parse(text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError):
        return None


def _statement_at(lines: list[str], line: int) -> ast.Module | None:
    """For code in a file that is not all Python, such as a page of documentation."""
    starts = [number for number, text in enumerate(lines) if text[:1].strip()]
    first = max((start for start in starts if start < line), default=0)
    ends = (end for end in [*starts, len(lines)] if line <= end < first + _LONGEST_STATEMENT)
    trees = (_parse("\n" * first + "".join(lines[first:end])) for end in ends)
    return next(filter(None, trees), None)


def _stands_at(node: Definition, code: CodeType) -> bool:
    lines = [each.lineno for each in [node, *getattr(node, "decorator_list", [])]]
    return getattr(node, "name", "<lambda>") == code.co_name and code.co_firstlineno in lines


def _was_compiled_from(code: CodeType, node: Definition) -> bool:
    try:
        compiled = compile_definition(node, code)
    except SyntaxError:
        return False
    return _has_pytest_asserts(code) or list(_outline(compiled)) == list(_outline(code))


def _has_pytest_asserts(code: CodeType) -> bool:
    return "@pytest_ar" in code.co_names or any(map(_has_pytest_asserts, _inner_codes(code)))


def _outline(code: CodeType) -> Iterator[object]:
    """The names, constants and operators, which do not depend on the code around it."""
    for step in dis.get_instructions(code):
        if isinstance(step.argval, CodeType):
            yield from _outline(step.argval)
        elif isinstance(step.argval, str):
            yield (
                step.argval.rpartition("<locals>")[2],
                step.positions and step.positions.col_offset,
            )
        elif step.opname in _OPERATORS or step.opcode in dis.hasconst:
            yield type(step.argval), step.argval, step.positions and step.positions.col_offset
