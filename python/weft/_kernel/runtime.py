"""What rewritten functions call. On Python's own values, each does what Python would."""

import contextlib
import functools
import inspect
import operator
import sys
from collections.abc import Callable, Iterable, Iterator
from types import FunctionType, MethodType
from typing import Any

from weft._core import lang
from weft._guards import is_library
from weft._kernel.blocks import Branch, require_fresh, truth
from weft._kernel.control import loop, loop_while
from weft._kernel.counters import Counters
from weft._kernel.rewrite import rewritten
from weft._kernel.session import Scope, current, refuse
from weft._kernel.state import Variable, is_number, is_traced
from weft._kernel.substitutes import substitute

# A longer loop becomes one of the device, as does one that the loops around it repeat too often.
_LONGEST_UNROLLED = 256
_MOST_COPIES = 4096
# For loops that cannot become one.
_MOST_ROUNDS = 16384

Thunk = Callable[[], Any]


@contextlib.contextmanager
def _holding(scope: Scope) -> Iterator[None]:
    scopes = current().scopes
    scopes.append(scope)
    try:
        yield
    finally:
        scopes.pop()


def scope(names: FunctionType) -> contextlib.AbstractContextManager[None]:
    own, depth = sys._getframe(1).f_code.co_cellvars, len(current().scopes)
    cells = zip(names.__code__.co_freevars, names.__closure__ or (), strict=True)
    return _holding(
        Scope(names, [Variable(name, depth, cell) for name, cell in cells if name in own])
    )


def callee(function: Any) -> Any:
    """What to call in place of `function`, so that it too can take traced values."""
    if isinstance(function, MethodType):
        return MethodType(callee(function.__func__), function.__self__)
    if type(function) is functools.partial:
        return functools.partial(callee(function.func), *function.args, **function.keywords)
    if other := substitute(function):
        return other
    if isinstance(function, FunctionType):
        is_foreign = is_library(function, current().roots)
        return function if is_foreign else rewritten(function, sys.modules[__name__])
    method = inspect.getattr_static(type(function), "__call__", None)
    return callee(MethodType(method, function)) if isinstance(method, FunctionType) else function


class If:
    def __init__(self, test: Any, leaving: tuple[bool, bool]) -> None:
        self._test = truth(test)
        self._branch = Branch(self._test, leaving) if is_traced(self._test) else None

    def then(self) -> bool:
        return self._test is not False

    def otherwise(self) -> bool:
        if self._branch:
            self._branch.otherwise()
        return self._test is not True

    def end(self) -> None:
        if self._branch:
            self._branch.end()


def choose(test: Any, then: Thunk, otherwise: Thunk) -> Any:
    test = truth(test)
    if not is_traced(test):
        return then() if test else otherwise()
    branch = Branch(test)
    branch.result.write(then())
    branch.otherwise()
    branch.result.write(otherwise())
    branch.end()
    return branch.result.read()


def both(first: Any, second: Thunk) -> Any:
    return choose(first, second, lambda: first)


def either(first: Any, second: Thunk) -> Any:
    return choose(first, lambda: first, second)


def none_of(*values: Any) -> Any:
    tests = [test for test in map(truth, values) if test is not False]
    if not tests or not all(map(is_traced, tests)):
        return not tests
    return lang.logical_not(functools.reduce(operator.or_, tests))


def _contains(item: Any, items: Any) -> Any:
    is_sequence = isinstance(items, tuple | list | set | frozenset | range)
    if is_sequence and (
        is_traced(item) or (not isinstance(items, range) and any(map(is_traced, items)))
    ):
        return none_of(none_of(*(item == each for each in items)))
    return item in items


_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "Eq": operator.eq,
    "NotEq": operator.ne,
    "Lt": operator.lt,
    "LtE": operator.le,
    "Gt": operator.gt,
    "GtE": operator.ge,
    "Is": operator.is_,
    "IsNot": operator.is_not,
    "In": _contains,
    "NotIn": lambda item, items: none_of(_contains(item, items)),
}


def require_called(value: Any) -> None:
    """Python would take `wl.barrier` as a statement, or `wl.lane_id == 0`, without a word."""
    if type(value) is type(lang.barrier):
        refuse(f"`{value.__name__}` is a function. Call it.")


def compare(operators: tuple[str, ...], left: Any, *operands: Thunk) -> Any:
    right = operands[0]()
    if is_number(right):
        require_called(left)
        if operators[0] in ("Is", "IsNot") and is_traced(left) != is_traced(right):
            refuse("`is` cannot see a value of the device. Use `==`.")
    result = _COMPARISONS[operators[0]](left, right)
    if len(operands) == 1:
        return result
    return both(result, lambda: compare(operators[1:], right, *operands[1:]))


def iterate(items: Iterable[Any], goes_on: Thunk, assigned: tuple[str, ...]) -> Iterator[Any]:
    """The rounds of a `for` statement."""
    if isinstance(items, range) and _is_too_long(len(items)):
        items = loop(items.start, items.stop, items.step)
    if isinstance(items, loop | loop_while):
        return items._rounds(goes_on, assigned)
    require_fresh(items)
    return _unroll(items, goes_on)


def _is_too_long(rounds: int) -> bool:
    return rounds > _LONGEST_UNROLLED or (rounds > 16 and rounds * current().copies > _MOST_COPIES)


def _unroll(items: Iterable[Any], goes_on: Thunk) -> Iterator[Any]:
    session = current()
    counters = Counters(session.next_key())
    copies = session.copies
    session.copies *= max(operator.length_hint(items), 1)
    for count, item in enumerate(items):
        if count == _MOST_ROUNDS:
            refuse(
                f"this loop is unrolled, and has more than {count:,} rounds. Loop over a `range`."
            )
        # After a `break` that only some threads take, each round is a branch.
        round_ = If(goes_on(), (False, True))
        yield item
        round_.end()
        counters.widen()
        if goes_on() is False:
            break
    session.copies = copies


def repeat(test: Thunk, goes_on: Thunk, assigned: tuple[str, ...]) -> Iterator[None]:
    """The rounds of a `while` statement, which is unrolled if Python can tell when it ends."""
    session = current()
    key = session.next_key()
    lesson = session.lesson(key)
    if not lesson.is_device_loop:
        counters = Counters(key)
        for _ in range(_LONGEST_UNROLLED + 1):
            going = goes_on()
            going = truth(test()) if going is True else going
            if going is False:
                return
            if is_traced(going):
                break
            yield
            counters.widen()
        lesson.is_device_loop = session.has_learned = True
    yield from loop_while(test)._rounds(goes_on, assigned, key)
