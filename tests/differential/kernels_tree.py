"""The tree of a random kernel: its Python text, and the smaller trees that it shrinks to."""

from typing import NamedTuple


class Node(NamedTuple):
    """An expression, or without a `dtype` a statement. `detail` is a name or a host number."""

    op: str
    dtype: str | None = None
    args: tuple = ()
    detail: object = None

    def walk(self):
        yield self
        for arg in self.args:
            yield from arg.walk()


def block(*statements):
    return Node("block", args=statements)


OPERATORS = {
    **{"add": "+", "subtract": "-", "multiply": "*", "floor_divide": "//", "remainder": "%"},
    **{"bitwise_and": "&", "bitwise_or": "|", "bitwise_xor": "^", "power": "**"},
    **{"left_shift": "<<", "right_shift": ">>", "and": "and", "or": "or"},
    **{"less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">="},
    **{"equal": "==", "not_equal": "!="},
}
# Any other operation is the function of its name in weft.lang.
FORMS = {
    **{op: f"({{0}} {symbol} {{1}})" for op, symbol in OPERATORS.items()},
    "host": "({d})",
    "constant": "wl.cast({d}, weft.{t})",
    "name": "{d}",
    "counter": "wl.cast({d}, weft.int32)",
    "cast": "wl.cast({0}, weft.{t})",
    "bitcast": "wl.bitcast({0}, weft.{t})",
    "negative": "(-{0})",
    "invert": "(~{0})",
    "not": "(not {0})",
    "choose": "({1} if {0} else {2})",
    "load": "{d}[{all}]",
    "load_or": "{d}.load_or(({all},), True)",
    "load_vector_or": "{d[0]}.load_vector_or(({all},), {d[1]}, True)[{d[2]}]",
    "own_atomic": "wl.atomic_{d}(cells, me, {all})",
    "subgroup_shuffle_xor": "wl.subgroup_shuffle_xor({0}, {d})",
    "assign": "{d} = {0}",
    "store": "{d}[{0}] = {1}",
    "store_own": "{d}[me, {0}] = {1}",
    "store_vector": "{d[0]}.store_vector((me, {d[1]}), [{all}])",
    "atomic": "wl.atomic_{d[1]}({d[0]}, {0}, {1})",
    "barrier": "wl.barrier()",
    "break": "break",
    "continue": "continue",
    "return": "return {d}",
    "if": "if {0}:",
    "for": "for {d[0]} in {d[1]}({all}):",
    "while": "{d} = wl.cast(0, weft.int32)\nwhile {d} < 3 and {0}:\n    {d} += 1",
}
# These end in two blocks, of which the second is the `else`.
COMPOUND = ("if", "for", "while")


def text(node):
    args = [text(arg) for arg in (node.args[:-2] if node.op in COMPOUND else node.args)]
    form = FORMS.get(node.op, f"wl.{node.op}({{all}})")
    dtype = "bool" if node.dtype is None else node.dtype
    return form.format(*args, all=", ".join(args), d=node.detail, t=dtype)


def lines(node):
    if node.op in ("block", "exchange"):
        return [line for statement in node.args for line in lines(statement)]
    if node.op not in COMPOUND:
        return [text(node)]
    body, otherwise = node.args[-2:]
    tail = ["else:", *indented(otherwise)] if otherwise.args else []
    return [*text(node).splitlines(), *indented(body), *tail]


def indented(node):
    return [f"    {line}" for line in lines(node) or ["pass"]]


def simpler(node):
    """What may stand in the place of `node`. A loop's bounds stay, so that it stays short."""
    if node.op == "block":
        for i in range(len(node.args)):
            yield node._replace(args=node.args[:i] + node.args[i + 1 :])
    elif node.op in COMPOUND:
        jumps = any(each.op in ("break", "continue") for each in node.walk())
        yield from node.args[-2:] if node.op == "if" or not jumps else ()
    elif node.dtype and node.args:
        yield from (arg for arg in node.args if arg.dtype == node.dtype and arg.op != "host")
        yield Node("constant", node.dtype, detail=True if node.dtype == "bool" else 1)
    for i, arg in enumerate(node.args):
        if node.op != "for" or arg.op == "block":
            for other in simpler(arg):
                yield node._replace(args=(*node.args[:i], other, *node.args[i + 1 :]))
