"""Replaces `break`, `continue` and `return` by flags, since a traced block has only one exit."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

PREFIX = "_weft_"
RESULT = PREFIX + "result"
_RETURNED = PREFIX + "returned"

Loop = ast.For | ast.While
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)


@dataclass
class Notes:
    """What the flags mean for the statements that stay."""

    stops: dict[ast.stmt, list[str]]  # The flags that end each loop.
    leaving: dict[ast.stmt, tuple[bool, bool]]  # Which arms of an `if` skip what follows.


def walk_scope(node: ast.AST) -> Iterator[ast.AST]:
    """What is inside `node`, but not inside the functions and classes that it defines."""
    for child in ast.iter_child_nodes(node):
        yield child
        if not isinstance(child, _SCOPES):
            yield from walk_scope(child)


def has_walrus(*nodes: ast.AST) -> bool:
    return any(isinstance(each, ast.NamedExpr) for node in nodes for each in ast.walk(node))


def runtime_call(name: str, *arguments: ast.expr) -> ast.expr:
    function = ast.Attribute(ast.Name(PREFIX, ast.Load()), name, ast.Load())
    return ast.Call(function, list(arguments), [])


def none_is_set(flags: list[str]) -> ast.expr:
    return runtime_call("none_of", *(ast.Name(flag, ast.Load()) for flag in flags))


def assignment(name: str, value: ast.expr, beside: ast.AST) -> ast.stmt:
    return ast.copy_location(ast.Assign([ast.Name(name, ast.Store())], value), beside)


def remove_jumps(function: ast.FunctionDef, notes: Notes) -> None:
    """Leaves `function` with no jump but a last `return`."""
    body, last = function.body, function.body[-1]
    if not any(isinstance(node, ast.Return) and node is not last for node in walk_scope(function)):
        tail = [body.pop()] if isinstance(last, ast.Return) else []
        function.body = _Lowering(notes).block(body)[0] + tail
        return
    if not _always_leaves(body):
        body.append(ast.copy_location(ast.Return(None), last))
    function.body = [
        assignment(_RETURNED, ast.Constant(False), function),
        *_Lowering(notes).block(body)[0],
        ast.copy_location(ast.Return(ast.Name(RESULT, ast.Load())), last),
    ]


def _always_leaves(block: list[ast.stmt]) -> bool:
    return any(map(_never_completes, block))


def _never_completes(statement: ast.stmt) -> bool:
    match statement:
        case ast.If(body=body, orelse=orelse):
            return _always_leaves(body) and _always_leaves(orelse)
        case ast.While(test=ast.Constant(value=forever)) if forever:
            return not _breaks(statement.body)
        case ast.For() | ast.While():
            return _always_leaves(statement.orelse) and not _breaks(statement.body)
    return isinstance(statement, ast.Return | ast.Break | ast.Continue | ast.Raise)


def _blocks_of(statement: ast.stmt) -> Iterator[list[ast.stmt]]:
    if isinstance(statement, _SCOPES):
        return
    parts = [statement, *getattr(statement, "handlers", ()), *getattr(statement, "cases", ())]
    for part in parts:
        for field in ("body", "orelse", "finalbody"):
            if block := getattr(part, field, None):
                yield block


def _breaks(block: list[ast.stmt]) -> bool:
    """Whether it has a `break` of the loop that it stands in."""
    for statement in block:
        inner = [statement.orelse] if isinstance(statement, Loop) else _blocks_of(statement)
        if isinstance(statement, ast.Break) or any(map(_breaks, inner)):
            return True
    return False


# Statements without jumps, and the flags that they may set for the statements after them.
_Lowered = tuple[list[ast.stmt], set[str]]


class _Lowering:
    def __init__(self, notes: Notes) -> None:
        self._notes = notes
        self._depth = 0

    def block(self, statements: list[ast.stmt]) -> _Lowered:
        lowered: list[ast.stmt] = []
        for position, statement in enumerate(statements):
            rest = statements[position + 1 :]
            if isinstance(statement, ast.If):
                rest = self._absorb(statement, rest)
            replacement, flags = self._statement(statement)
            lowered += replacement
            if flags and rest:
                guarded, later = self._unless(flags, rest)
                return lowered + guarded, flags | later
            if not rest:
                return lowered, flags
        return lowered, set()

    def _absorb(self, branch: ast.If, rest: list[ast.stmt]) -> list[ast.stmt]:
        """After an arm that leaves, the rest is part of the other arm, and needs no flag."""
        leaving = _always_leaves(branch.body), _always_leaves(branch.orelse)
        self._notes.leaving[branch] = leaving
        if not any(leaving):
            return rest
        (branch.orelse if leaving[0] else branch.body).extend(rest)
        return []

    def _unless(self, flags: set[str], statements: list[ast.stmt]) -> _Lowered:
        body, later = self.block(statements)
        guard = ast.copy_location(ast.If(none_is_set(sorted(flags)), body, []), statements[0])
        self._notes.leaving[guard] = (False, True)
        return [guard], later

    def _flag(self, kind: str, depth: int) -> str:
        return f"{PREFIX}{kind}{depth}"

    def _statement(self, statement: ast.stmt) -> _Lowered:
        if isinstance(statement, Loop):
            return self._loop(statement)
        if isinstance(statement, ast.Return):
            result = assignment(RESULT, statement.value or ast.Constant(None), statement)
            return [result, assignment(_RETURNED, ast.Constant(True), statement)], {_RETURNED}
        if isinstance(statement, ast.Break | ast.Continue):
            flag = self._flag(type(statement).__name__.lower(), self._depth)
            return [assignment(flag, ast.Constant(True), statement)], {flag}
        flags: set[str] = set()
        for block in _blocks_of(statement):
            if flags and isinstance(statement, ast.Try) and block is statement.orelse:
                block[:], inner = self._unless(flags, list(block))
            else:
                block[:], inner = self.block(block)
            flags |= inner
        return [statement], flags

    def _loop(self, loop: Loop) -> _Lowered:
        orelse, loop.orelse = loop.orelse, []
        if isinstance(loop, ast.While) and has_walrus(loop.test):
            self._test_in_body(loop, orelse)
        self._depth += 1
        broke, continued = self._flag("break", self._depth), self._flag("continue", self._depth)
        loop.body, flags = self.block(loop.body)
        self._depth -= 1

        stops = flags - {continued}
        self._notes.stops[loop] = sorted(stops)
        if continued in flags:
            loop.body.insert(0, assignment(continued, ast.Constant(False), loop))
        start = [assignment(broke, ast.Constant(False), loop)] if broke in flags else []
        after, later = self._unless(stops, orelse) if stops and orelse else self.block(orelse)
        return [*start, loop, *after], (stops - {broke}) | later

    def _test_in_body(self, loop: ast.While, orelse: list[ast.stmt]) -> None:
        """A loop's test becomes a lambda, where `:=` would assign to another variable."""
        if orelse:
            place = (None, loop.lineno, loop.col_offset, None)
            raise SyntaxError("a kernel's `while` cannot have both `:=` and `else`.", place)
        leave = ast.If(
            ast.UnaryOp(ast.Not(), loop.test), [ast.copy_location(ast.Break(), loop)], []
        )
        loop.body.insert(0, ast.copy_location(leave, loop))
        loop.test = ast.Constant(True)
