"""`weft.compile`."""

import functools
import operator
import sys
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from types import FunctionType, MethodType
from typing import Any, NamedTuple, ParamSpec, TypeVar, cast

from weft import _pickling
from weft._core import Array
from weft._core.internal import (
    Trace,
    alias,
    is_differentiating,
    is_tracing,
    rebind,
    same_value,
    signature,
)
from weft._guards import Guard
from weft._trees import Builder, Call, Container, Splitter, Template, contents

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

_MAX_TRACES = 64


class _Outcome(NamedTuple):
    """What a call did. Numbers count the arrays and mutable containers among its arguments."""

    assigned: list[int]
    refilled: list[tuple[int, Container]]
    result: Template

    def replay(self, arrays: list[Array], arguments: list[Any]) -> Any:
        values = iter(arrays)
        for number in self.assigned:
            rebind(arguments[number], next(values))
        builder = Builder(values, arguments)
        for number, template in self.refilled:
            builder.fill(arguments[number], template)
        return builder.build(self.result)


def _state_of(argument: Any) -> list[Any]:
    if isinstance(argument, Array):
        return [alias(argument)]
    keys, items = contents(argument) or ((), ())
    return [*keys, *items]


def _observe(
    function: Callable[..., Any], template: Call, arrays: list[Array]
) -> tuple[_Outcome, list[Array]]:
    """Calls `function` on copies of its arguments, and finds what it returned and changed."""
    builder = Builder(iter(arrays))
    args, kwargs = builder.build_call(template)
    before = list(map(_state_of, builder.objects))
    result = function(*args, **kwargs)

    splitter = Splitter(builder.objects)
    assigned, refilled = [], []
    for number, (argument, old) in enumerate(zip(builder.objects, before, strict=True)):
        if isinstance(argument, Array):
            if not same_value(argument, old[0]):
                assigned.append(number)
        elif len(new := _state_of(argument)) != len(old) or not all(map(operator.is_, new, old)):
            refilled.append((number, splitter.split_contents(argument)))
    outcome = _Outcome(assigned, refilled, splitter.split(result))
    if Guard(splitter.opaque).arrays:
        raise TypeError(
            f"compile: arrays cannot be returned inside a {type(splitter.opaque[0]).__name__}. "
            "Use tuples, lists, dicts or dataclasses."
        )
    return outcome, [builder.objects[number] for number in assigned] + splitter.arrays


def _holder_of_name(function: FunctionType) -> Any:
    found = sys.modules.get(function.__module__)
    for name in function.__qualname__.split("."):
        found = getattr(found, name, None)
    return found


def _restore(version: int, function: Callable[..., Any]) -> "_Compiled":
    """Pickles name this function."""
    _pickling.check_version(version)
    return _Compiled(function)


@dataclass
class _Entry:
    trace: Trace = field(default_factory=Trace)
    outcome: _Outcome = field(init=False)
    guard: Guard = field(init=False)  # Of the arguments that are known by their identity.


class _Compiled:
    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._guard = Guard([])
        self._entries: OrderedDict[Hashable, _Entry] = OrderedDict()
        self._lock = threading.RLock()  # A signal handler may call it too.

    def __get__(self, instance: object, owner: type | None = None) -> Callable[..., Any]:
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> tuple[Any, ...]:
        """The function alone is pickled, and is traced again where it arrives."""
        function = self._function
        if isinstance(function, FunctionType) and _holder_of_name(function) is self:
            function = self._original
        return _restore, (_pickling.VERSION, function)

    @functools.cached_property
    def _original(self) -> FunctionType:
        """Pickle finds functions by name, and `@compile` has taken this one's. So it is copied."""
        old = cast(FunctionType, self._function)
        new = FunctionType(old.__code__, old.__globals__, None, old.__defaults__, old.__closure__)
        new.__kwdefaults__, new.__qualname__ = old.__kwdefaults__, f"{old.__qualname__}._original"
        new.__module__ = old.__module__
        vars(new).update(vars(old))
        return new

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if is_tracing() or is_differentiating():
            return self._function(*args, **kwargs)
        arguments = Splitter()
        template = arguments.split_call(args, kwargs)
        key = (template, signature(arguments.arrays))
        known = self._find(key)
        entry = known or _Entry()

        def record(arrays: list[Array]) -> list[Array]:
            outcome, outputs = self._record(entry, template, arrays, arguments.opaque)
            # An entry has a trace for each layout of the arguments, and all must fit its outcome.
            if known is not None and outcome != entry.outcome:
                with self._lock:
                    self._entries.pop(key, None)
            entry.outcome = outcome
            self._refuse_captured(entry, arguments.objects)
            return outputs

        if known is not None:
            self._refuse_captured(entry, arguments.objects)
        results = entry.trace.run(record, arguments.arrays)
        # A NumPy argument that the function wrote to has changed the key, and needs it every time.
        if known is None and Splitter().split_call(args, kwargs) == template:
            self._keep(key, entry)
        return entry.outcome.replay(results, arguments.objects)

    def _refuse_captured(self, entry: _Entry, arguments: list[Any]) -> None:
        """The trace took an argument and a captured array for two, so it missed the assignment."""
        for number in entry.outcome.assigned:
            if any(id(arguments[number]) in guard.arrays for guard in (self._guard, entry.guard)):
                raise ValueError(
                    "compile: the function assigns to an argument that it also captures. "
                    "Use the argument alone, or keep the array in a weft.Variable."
                )

    def _find(self, key: Hashable) -> _Entry | None:
        with self._lock:
            if not self._guard.holds():
                self._entries.clear()
            entry = self._entries.get(key)
            if entry is None or entry.trace.is_stale() or not entry.guard.holds():
                return None
            self._entries.move_to_end(key)
            return entry

    def _keep(self, key: Hashable, entry: _Entry) -> None:
        with self._lock:
            self._entries[key] = entry
            if len(self._entries) > _MAX_TRACES:
                self._entries.popitem(last=False)

    def _record(
        self, entry: _Entry, template: Call, arrays: list[Array], opaque: list[Any]
    ) -> tuple[_Outcome, list[Array]]:
        before = Guard([self._function, *opaque])
        observed = _observe(self._function, template, arrays)
        guard, entry.guard = Guard([self._function]), Guard(opaque)
        if (guard.arrays.keys() | entry.guard.arrays.keys()) - before.arrays.keys():
            before.restore()
            raise ValueError(
                "compile: the function stores an array in a global, a closure or an attribute, "
                "which later calls would not do. Return the array, or keep it in a weft.Variable."
            )
        self._guard = guard
        return observed


def compile(function: Callable[_Parameters, _Result], /) -> Callable[_Parameters, _Result]:
    """Traces a function, method or module once, so that later calls only queue its plan.

    Arrays may be nested in tuples, lists, dicts and dataclasses. The function is traced again for
    other shapes, types, devices or values of its other arguments, and when anything that it
    captures has changed. Assignments to its arguments reach the caller. All else that it does in
    Python happens only while it is traced, and it cannot read the values of its arguments.
    """
    if not callable(function):
        raise TypeError(f"compile: a {type(function).__name__} cannot be called. Pass a function.")
    return cast(Callable[_Parameters, _Result], _Compiled(function))
