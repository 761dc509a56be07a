"""One trace of a Python function.

A variable of the device must be declared before the block that assigns to it, and only the block's
end shows which Python variables it changed, and to what types. So the function runs again with what
the last pass learned, until a pass learns nothing.
"""

import contextlib
import linecache
import re
import sys
import threading
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from types import FrameType
from typing import Any, NoReturn, TypeVar

from weft._core import Array, DType, float32, float64
from weft._guards import Guard
from weft._kernel.state import Path, Variable

_Result = TypeVar("_Result")

_MOST_PASSES = 100
_LOCATION = re.compile(r"(?:: | at )((?:\w:)?(?:(?! at )[^:\n])+):(\d{1,9})\b")

_thread = threading.local()


@dataclass
class Lesson:
    """What earlier passes learned about one block, by the labels of its places."""

    types: dict[tuple[str, Path], DType] = field(default_factory=dict)
    lost: dict[str, str] = field(default_factory=dict)  # Why a loop cannot carry each.
    is_device_loop: bool = False


@dataclass
class Opened:
    """A block that has begun. Those inside it are known by their order at each line."""

    key: Hashable
    line: str
    block: Any = None
    visits: Counter[Hashable] = field(default_factory=Counter)


@dataclass
class Scope:
    """A call of a rewritten function."""

    names: Callable[[], Any]  # Never called: it refers to all that the function names.
    variables: list[Variable]


class _Again(BaseException):
    """Drops a pass. It goes through the tracer, which then keeps nothing."""


class Session:
    def __init__(self, operation: str, roots: list[Any], arguments: Iterable[Any]) -> None:
        self.operation = operation
        self.roots = roots
        is_wide = any(isinstance(each, Array) and each.dtype == float64 for each in arguments)
        self.real = float64 if is_wide else float32  # Of a Python float that becomes a variable.
        self.has_traced = False
        self._lessons: dict[Hashable, Lesson] = {}
        self._before: Guard | None = None
        self._reset()

    def _reset(self) -> None:
        self.has_learned = False
        self.scopes: list[Scope] = []
        self.opened = [Opened((), "")]
        self.reasons: dict[str, str] = {}  # Why a variable has no value, by its name.
        self.formatted: list[Any] = []
        self.copies = 1  # How often the unrolled loops around this point repeat it.
        self.last_condition: tuple[Opened, Any] | None = None

    def until_settled(self, trace: Callable[[], _Result]) -> _Result:
        """`trace` calls the tracer, which may call `run`."""
        for _ in range(_MOST_PASSES):
            with contextlib.suppress(_Again):
                return trace()
        raise TypeError(
            f"{self.operation}: the function takes another path each time that it is traced. "
            "Keep random numbers and counters out of its Python conditions."
        )

    def run(self, body: Callable[[], _Result]) -> _Result:
        self._before = self._before or Guard(self.roots)
        self._before.restore()
        self._reset()
        self.has_traced = True
        outer, _thread.session = active(), self
        try:
            result = body()
            self.require_innermost(self.opened[0])
        except Exception as error:
            self._before.restore()
            self._explain(error)
            raise
        finally:
            _thread.session = outer
        if self.has_learned:
            raise _Again
        return result

    def _explain(self, error: Exception) -> None:
        for each in [] if self.has_learned else self.opened[1:]:
            each.block.learn_from_failure()
        if self.has_learned:
            raise _Again from None
        name = re.search(r"'(\w+)'", str(error)) if isinstance(error, NameError) else None
        if name and name[1] in self.reasons:
            problem = f"{self.operation}: {_line_of(error)}: {self.reasons[name[1]]}"
            raise UnboundLocalError(with_source(problem)).with_traceback(
                error.__traceback__
            ) from None
        if isinstance(error, TypeError) and re.search(r"operand type.*\.Array'", str(error)):
            error.add_note("A kernel or a map reads only the arrays that are among its arguments.")
        elif not str(error).startswith(self.operation):
            error.add_note(f"{self.operation} was being traced, which runs both arms of a branch.")

    def lesson(self, key: Hashable) -> Lesson:
        return self._lessons.setdefault(key, Lesson())

    def next_key(self) -> Hashable:
        """Names the block that the user's code begins now, alike in every pass."""
        frame, parent = user_frame(), self.opened[-1]
        site = frame.f_code.co_filename, frame.f_lineno, frame.f_lasti
        parent.visits[site] += 1
        return parent.key, site, parent.visits[site]

    def require_innermost(self, opened: Opened) -> None:
        if self.opened[-1] is not opened:
            refuse(
                "`break`, `return` or an exception left this block, which the device cannot "
                "follow. Use weft.lang.break_loop or weft.lang.exit_thread.",
                self.opened[-1].line,
            )


def active() -> Session | None:
    return getattr(_thread, "session", None)


def current() -> Session:
    return active() or refuse("this works only inside a kernel, or a function given to weft.map.")


def _is_ours(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).startswith("weft._kernel.")


def user_frame() -> FrameType:
    frame = sys._getframe(1)
    while frame.f_back and _is_ours(frame):
        frame = frame.f_back
    return frame


def user_line() -> str:
    frame = user_frame()
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


def _line_of(error: BaseException) -> str:
    line, step = "", error.__traceback__
    while step:
        if not _is_ours(step.tb_frame):
            line = f"{step.tb_frame.f_code.co_filename}:{step.tb_lineno}"
        step = step.tb_next
    return line


def refuse(problem: str, line: str | None = None) -> NoReturn:
    operation = session.operation if (session := active()) else "weft.lang"
    raise TypeError(with_source(f"{operation}: {line or user_line()}: {problem}"))


def with_source(message: str) -> str:
    """An error's message, and below it the lines that it points at."""
    lines = (linecache.getline(file, int(number)) for file, number in _LOCATION.findall(message))
    return "\n    ".join([message, *dict.fromkeys(filter(None, map(str.strip, lines)))])
