"""Pickles a kernel as its function would be: by name, or by value where cloudpickle would."""

import functools
import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any

from weft._guards import Guard
from weft._kernel.source import definition_of, remember

Recipe = Callable[[], tuple[Any, ...]]


class _Sources:
    """Takes along the syntax of all that a function calls, for a machine without its files."""

    def __init__(self, function: FunctionType) -> None:
        self._function = function

    def __reduce__(self) -> tuple[Any, ...]:
        own = Guard([self._function]).functions
        return remember, ([(each.__code__, definition_of(each)) for each in own],)


def recipe(function: FunctionType, arguments: tuple[Any, ...]) -> Recipe:
    """A function that holds all of a kernel, and is named as an attribute of it."""
    sources = _Sources(function)

    def parts() -> tuple[Any, ...]:
        return arguments, sources

    parts.__module__, parts.__qualname__ = function.__module__, f"{function.__qualname__}._recipe"
    return parts


def _owner(parts: Recipe) -> Any:
    """The kernel that has this recipe, if its name leads to it."""
    path, module = parts.__qualname__.split(".")[:-1], sys.modules.get(parts.__module__)
    named = functools.reduce(lambda owner, name: getattr(owner, name, None), path, module)
    return named if getattr(named, "_recipe", None) is parts else None


def reduce(kernel: Any, parts: Recipe) -> tuple[Any, ...]:
    arguments = parts()[0]
    function = arguments[0]
    path, module = function.__qualname__.split("."), sys.modules.get(function.__module__)
    if functools.reduce(lambda owner, name: getattr(owner, name, None), path, module) is function:
        return type(kernel), arguments  # The name is still the plain function's.
    return _restore, (type(kernel), parts)


def _restore(kind: type, parts: Recipe) -> Any:
    return _owner(parts) or kind(*parts()[0])
