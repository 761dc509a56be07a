"""Kernels by name: Weft's functions and layers, and your own. Any thread may use it."""

import functools
import sys
from collections.abc import Callable
from typing import Any, TypeVar, overload

from weft._async import Pending
from weft._core import named
from weft._core.named import Ref
from weft._operation import Operation, as_operation

__all__ = [
    "Operation",
    "Ref",
    "add",
    "builtin",
    "call",
    "call_async",
    "contains",
    "describe",
    "get",
    "names",
    "previous",
    "remove",
    "replace",
    "restore",
]

_Function = TypeVar("_Function", bound=Callable[..., Any])

previous = Ref("")
"""In a step's arguments: the result of the step before."""


def __dir__() -> list[str]:
    return __all__


def _checked(name: str) -> str:
    if not isinstance(name, str):
        raise TypeError(f"registry: the name is a {type(name).__name__}. Give a string first.")
    return name


def names() -> list[str]:
    """All names, sorted."""
    return named.names()


def contains(name: str) -> bool:
    """Whether a kernel has this name or path."""
    return named.contains(_checked(name))


def get(name: str) -> Operation:
    """What the name stands for now. An unknown one raises ValueError, which lists the near ones."""
    return Operation(named.get(_checked(name)))


def builtin(name: str) -> Operation:
    """Weft's own operation of this name, whatever has taken its place."""
    return Operation(named.builtin(_checked(name)))


def describe(name: str) -> str:
    """Its signature, and on the next lines its documentation."""
    core = named.get(_checked(name))
    source = core.origin
    if core.path:
        source = functools.reduce(getattr, core.path.split("."), sys.modules["weft"])
    # The documentation of a function in C++ starts with its signature.
    lines = (source.__doc__ or "").splitlines()
    start = core.path.rpartition(".")[2] + "("
    text = "\n".join(line.strip() for line in lines if not line.startswith(start)).strip()
    return f"{core.name}{core.signature}\n{text}".strip()


def call(name: str, /, *args: Any, **kwargs: Any) -> Any:
    """Calls a kernel on Weft arrays or any DLPack tensors, and gives the kind of the first one.

    With `device=` it runs there.
    """
    return get(name)(*args, **kwargs)


def call_async(name: str, /, *args: Any, **kwargs: Any) -> Pending:
    """`call`, to await. It also takes `timeout=`, by default `weft.default_timeout()`."""
    return get(name).call_async(*args, **kwargs)


def _storing(store: Callable[[str, named.Operation], None], name: str, function: Any) -> Any:
    def decorate(given: Any) -> Any:
        store(name, as_operation(given, name)._operation)
        return given

    _checked(name)
    return decorate if function is None else decorate(function)


@overload
def add(name: str) -> Callable[[_Function], _Function]: ...
@overload
def add(name: str, function: _Function) -> _Function: ...
def add(name: str, function: Any = None) -> Any:
    """Gives a free name to a function, a kernel, a module or a pipeline. It is a decorator too."""
    return _storing(named.add, name, function)


@overload
def replace(name: str) -> Callable[[_Function], _Function]: ...
@overload
def replace(name: str, function: _Function) -> _Function: ...
def replace(name: str, function: Any = None) -> Any:
    """As `add`, for a name that is taken.

    Pipelines keep what they were built with, and Weft's own functions never use the registry.
    """
    return _storing(named.replace, name, function)


def remove(name: str) -> None:
    """Frees a name, also a built-in one."""
    named.remove(_checked(name))


def restore(name: str) -> None:
    """Brings back a built-in kernel that was replaced or removed."""
    named.restore(_checked(name))
