"""Rewrites a function so that its control flow calls `runtime`, which follows traced values.

    if a < b:            _weft_if1 = _weft_.If(a < b, ...)
        x = 1            if _weft_if1.then(): x = 1
    else:                if _weft_if1.otherwise(): x = 2
        x = 2            _weft_if1.end()

A lambda that names every variable turns them all into cells, so that `runtime` can read and set
them around each block. All statements keep their lines.
"""

import ast
import copy
import functools
import itertools
from collections.abc import Sequence
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, TypeVar

from weft._kernel.jumps import (
    PREFIX,
    Notes,
    assignment,
    has_walrus,
    none_is_set,
    remove_jumps,
    runtime_call,
    walk_scope,
)
from weft._kernel.source import Definition, compile_definition, definition_of

_Node = TypeVar("_Node", bound=ast.AST)


def is_rewritten(code: CodeType) -> bool:
    return PREFIX in code.co_freevars


def rewritten(function: FunctionType, runtime: ModuleType) -> FunctionType:
    """`function` itself if it has no source, or has been rewritten as part of another."""
    original = function.__code__
    definition = None if is_rewritten(original) else definition_of(function)
    if definition is None:
        return function
    code = _rewritten_code(original, definition)
    cells = dict(zip(original.co_freevars, function.__closure__ or (), strict=True))
    cells[PREFIX] = CellType(runtime)
    closure = tuple(cells[name] for name in code.co_freevars)
    result = FunctionType(code, function.__globals__, None, function.__defaults__, closure)
    result.__kwdefaults__ = function.__kwdefaults__
    return result


@functools.lru_cache(maxsize=1024)
def _rewritten_code(code: CodeType, definition: Definition) -> CodeType:
    tree = _Rewriter().visit(copy.deepcopy(definition))
    result = compile_definition(tree, code, PREFIX)
    return result.replace(co_name=code.co_name, co_qualname=code.co_qualname)


def _thunk(body: ast.expr) -> ast.expr:
    arguments = ast.arguments([], [], None, [], [], None, [])
    return ast.copy_location(ast.Lambda(arguments, body), body)


def _names(names: Sequence[str]) -> ast.expr:
    return ast.Tuple([ast.Name(name, ast.Load()) for name in names], ast.Load())


def _literal(values: Sequence[Any]) -> ast.expr:
    return ast.Tuple([ast.Constant(value) for value in values], ast.Load())


def _suspends(function: ast.AST) -> bool:
    return any(isinstance(node, ast.Yield | ast.YieldFrom) for node in walk_scope(function))


def _reduce_to_truth(test: ast.expr) -> None:
    """In a test, the operands of `and` and `or` need no common type."""
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        _reduce_to_truth(test.operand)
    elif isinstance(test, ast.BoolOp):
        for operand in test.values:
            _reduce_to_truth(operand)
        test.values = [ast.copy_location(runtime_call("truth", each), each) for each in test.values]


class _Rewriter(ast.NodeTransformer):
    def __init__(self) -> None:
        self._notes = Notes({}, {})
        self._numbers = itertools.count()

    def _untouched(self, node: _Node) -> _Node:
        return node

    visit_ClassDef = visit_AsyncFunctionDef = _untouched

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        if _suspends(node):
            return node
        remove_jumps(node, self._notes)
        names = sorted({each.id for each in walk_scope(node) if isinstance(each, ast.Name)})
        self.generic_visit(node)
        scope = ast.withitem(runtime_call("scope", _thunk(_names(names))))
        node.body = [ast.copy_location(ast.With([scope], node.body), node)]
        return node

    def visit_If(self, node: ast.If) -> list[ast.stmt]:
        _reduce_to_truth(node.test)
        self.generic_visit(node)
        name = f"{PREFIX}if{next(self._numbers)}"

        def call(method: str) -> ast.expr:
            return ast.Call(ast.Attribute(ast.Name(name, ast.Load()), method, ast.Load()), [], [])

        start = runtime_call("If", node.test, _literal(self._notes.leaving[node]))
        steps = [
            assignment(name, start, node),
            ast.If(call("then"), node.body, []),
            *([ast.If(call("otherwise"), node.orelse, [])] if node.orelse else []),
            ast.Expr(call("end")),
        ]
        return [_on_first_line(step, node) for step in steps]

    def visit_For(self, node: ast.For) -> ast.AST:
        self.generic_visit(node)
        node.iter = _on_first_line(runtime_call("iterate", node.iter, *self._about(node)), node)
        return node

    def visit_While(self, node: ast.While) -> ast.AST:
        _reduce_to_truth(node.test)
        self.generic_visit(node)
        steps = _on_first_line(runtime_call("repeat", _thunk(node.test), *self._about(node)), node)
        return _on_first_line(
            ast.For(ast.Name(PREFIX + "step", ast.Store()), steps, node.body, []), node
        )

    def _about(self, loop: ast.stmt) -> tuple[ast.expr, ast.expr]:
        """A function that tells whether no jump has ended it, and the names that it assigns."""
        names = (each for each in walk_scope(loop) if isinstance(each, ast.Name))
        assigned = sorted({each.id for each in names if isinstance(each.ctx, ast.Store)})
        return _thunk(none_is_set(self._notes.stops[loop])), _literal(assigned)

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        _reduce_to_truth(node.test)
        self.generic_visit(node)
        if has_walrus(node.body, node.orelse):
            return node
        choice = runtime_call("choose", node.test, _thunk(node.body), _thunk(node.orelse))
        return ast.copy_location(choice, node)

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        self.generic_visit(node)
        if has_walrus(*node.values[1:]):
            return node
        name = "both" if isinstance(node.op, ast.And) else "either"
        result = node.values[-1]
        for value in reversed(node.values[:-1]):
            result = ast.copy_location(runtime_call(name, value, _thunk(result)), node)
        return result

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        is_not = isinstance(node.op, ast.Not)
        return ast.copy_location(runtime_call("none_of", node.operand), node) if is_not else node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        is_order = isinstance(node.ops[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE)
        if (len(node.ops) == 1 and is_order) or has_walrus(*node.comparators):
            return node
        operators = _literal([type(each).__name__ for each in node.ops])
        operands = map(_thunk, node.comparators)
        return ast.copy_location(runtime_call("compare", operators, node.left, *operands), node)

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.value, ast.Name | ast.Attribute):
            node.value = ast.copy_location(runtime_call("require_called", node.value), node.value)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        is_ours = isinstance(node.func, ast.Attribute) and ast.unparse(node.func.value) == PREFIX
        if not is_ours:
            node.func = ast.copy_location(runtime_call("callee", node.func), node.func)
        return node


def _on_first_line(node: _Node, statement: ast.stmt) -> _Node:
    """A method call that spans a whole statement would be counted to its last line."""
    line, column = statement.lineno, statement.col_offset
    vars(node).update(lineno=line, end_lineno=line, col_offset=column, end_col_offset=column + 1)
    return node
