"""Pickles a kernel as its function would be: by name, or by value where cloudpickle would."""

import functools
import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any

from weft._guards import Guard
from weft._kernel.source import definition_of, receive

Recipe = Callable[[], tuple[Any, ...]]


class _Sources:
    """Takes along the syntax of all that a function calls, for a machine without its files."""

    def __init__(self, function: FunctionType) -> None:
        self._function = function

    def __reduce__(self) -> tuple[Any, ...]:
        own = Guard([self._function]).functions
        return receive, (list(filter(None, map(definition_of, own))),)


def recipe(function: FunctionType, arguments: tuple[Any, ...]) -> Recipe:
    """A function that holds all of a kernel, and is named as an attribute of it."""
    sources = _Sources(function)

    def parts() -> tuple[Any, ...]:
        return arguments, sources

    parts.__module__, parts.__qualname__ = function.__module__, f"{function.__qualname__}._recipe"
    return parts


def _named_like(function: Callable[..., Any]) -> Any:
    path, module = function.__qualname__.split("."), sys.modules.get(function.__module__)
    return functools.reduce(lambda owner, name: getattr(owner, name, None), path, module)


def reduce(kind: type, parts: Recipe) -> tuple[Any, ...]:
    arguments, _ = parts()
    function = arguments[0]
    if _named_like(function) is function:  # It was not decorated, so its name is still its own.
        return _rebuild, (kind, *parts())
    return _restore, (kind, parts)


def _restore(kind: type, parts: Recipe) -> Any:
    named = _named_like(parts()[0][0])
    return named if getattr(named, "_recipe", None) is parts else _rebuild(kind, *parts())


def _rebuild(kind: type, arguments: tuple[Any, ...], _sources: object) -> Any:
    return kind(*arguments)
