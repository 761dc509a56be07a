"""Control flow that is spelled out, which also works in functions whose source is not at hand."""

import sys
from collections.abc import Callable, Hashable, Iterator
from typing import Any

from weft._core import lang
from weft._core.lang import Value, Var
from weft._kernel.blocks import Branch, Loop, truth
from weft._kernel.bytecode import flow_of
from weft._kernel.rewrite import is_rewritten
from weft._kernel.session import current, refuse

Condition = Value | Var | bool
Bound = Value | Var | int


class when:
    """`with when(condition):` runs its block in the threads where the condition holds."""

    def __init__(self, condition: Condition) -> None:
        self._condition = truth(condition)

    def __enter__(self) -> None:
        self._entered = sys._getframe(1).f_lasti
        self._branch = Branch(self._condition)

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is not None:
            return
        frame = sys._getframe(1)
        may_jump = not is_rewritten(frame.f_code)
        if may_jump and flow_of(frame.f_code).jumps_out_of_with(self._entered, frame.f_lasti):
            refuse(
                "`return`, `break` or `continue` leaves this block, which cannot be followed in a "
                "function without source. Use weft.lang.exit_thread, break_loop or continue_loop."
            )
        self._branch.end()
        current().last_condition = current().opened[-1], self._condition


def otherwise() -> when:
    """`with otherwise():` runs its block in the threads that skipped the last `when`."""
    session = current()
    last, session.last_condition = session.last_condition, None
    if last is None or last[0] is not session.opened[-1]:
        refuse("`otherwise` must follow a `when` in the same block.")
    return when(lang.logical_not(last[1]))


def _require_for_statement() -> None:
    frame = sys._getframe(2)
    if not flow_of(frame.f_code).starts_for_statement(frame.f_lasti):
        refuse(
            "a loop of the device can stand only in a `for` statement, not in a comprehension or a "
            "function such as `enumerate` or `sum`."
        )


class loop:
    """`for i in loop(...)` counts as `range` does, in a loop that is never unrolled."""

    def __init__(self, start: Bound, stop: Bound | None = None, step: Bound = 1, /) -> None:
        bounds = (0, start, step) if stop is None else (start, stop, step)
        self._bounds = +bounds[0], +bounds[1], +bounds[2]  # What a Var holds now.

    def __iter__(self) -> Iterator[Value]:
        _require_for_statement()
        return self._rounds()

    def __reversed__(self) -> "loop":
        start, stop, step = self._bounds
        count = -((start - stop) // step)
        return loop(start + (count - 1) * step, start - step, -step)

    def _rounds(
        self, goes_on: Callable[[], Any] = lambda: True, assigned: tuple[str, ...] = ()
    ) -> Iterator[Any]:
        block = Loop(self._bounds, assigned)
        yield block.counter
        block.end(goes_on())


class loop_while:
    """`for _ in loop_while(lambda: condition):` repeats its block while the condition holds."""

    def __init__(self, condition: Callable[[], Condition]) -> None:
        if not callable(condition):
            refuse("`loop_while` tests anew in each round. Pass `lambda: condition`.")
        self._condition = condition

    def __iter__(self) -> Iterator[None]:
        _require_for_statement()
        return self._rounds()

    def _rounds(
        self,
        goes_on: Callable[[], Any] = lambda: True,
        assigned: tuple[str, ...] = (),
        key: Hashable | None = None,
    ) -> Iterator[None]:
        block = Loop(None, assigned, key)
        block.leave_unless(truth(self._condition()))
        yield
        block.end(goes_on())


def unrolled(*bounds: int) -> Iterator[int]:
    """`for i in unrolled(...)` counts as `range` does, and is unrolled however long it is."""
    return iter(range(*bounds))


def _store_innermost_loop() -> None:
    loops = [each.block for each in current().opened if isinstance(each.block, Loop)]
    if loops:
        loops[-1].store()


def break_loop() -> None:
    """Leaves the innermost loop of the device."""
    _store_innermost_loop()
    lang.break_loop()


def continue_loop() -> None:
    """Goes on to the next round of the innermost loop of the device."""
    _store_innermost_loop()
    lang.continue_loop()


def exit_thread() -> None:
    """Ends this thread's work in a kernel."""
    if current().operation == "map":
        refuse("every element needs a result. Use `return`, or a Var.")
    lang.exit_thread()
