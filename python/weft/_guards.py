"""Watches the Python state that a function can reach, so that a trace is dropped if it changes."""

import dis
import functools
import operator
import sys
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import chain
from pathlib import PurePath
from types import CellType, CodeType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

from weft._core import Array
from weft._core.nn_modules import Excerpt
from weft._trees import host_contents

_UNSET = object()
_LEAVES = (type(None), int, float, str, bytes)
# The attributes through which a wrapper reaches what it calls.
_WRAPPERS: dict[type, tuple[str, ...]] = {
    MethodType: ("__func__", "__self__"),
    functools.partial: ("func", "args", "keywords"),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    property: ("fget",),
}


class Watch:
    """Some places, with the objects that they held."""

    def __init__(self, read: Callable[[], list[Any]], write: Callable[[list[Any]], object]) -> None:
        self.held = read()
        self._read = read
        self._write = write

    def holds(self) -> bool:
        now = self._read()
        return len(now) == len(self.held) and all(map(operator.is_, now, self.held))

    def restore(self) -> None:
        if not self.holds():
            self._write(self.held)


def _watch_items(items: list[Any] | set[Any] | deque[Any]) -> Watch:
    def write(held: list[Any]) -> None:
        items.clear()
        (items.update if isinstance(items, set) else items.extend)(held)

    return Watch(lambda: list(items), write)


def _watch_dict(entries: dict[Any, Any]) -> Watch:
    def write(held: list[Any]) -> None:
        entries.clear()
        entries.update(zip(held[::2], held[1::2], strict=True))

    return Watch(lambda: list(chain.from_iterable(entries.items())), write)


def _watch_names(entries: dict[str, Any], names: list[str]) -> Watch:
    def write(held: list[Any]) -> None:
        for name, value in zip(names, held, strict=True):
            entries[name] = value
            if value is _UNSET:
                del entries[name]

    return Watch(lambda: [entries.get(name, _UNSET) for name in names], write)


def _watch_attributes(owner: Any, names: list[str], read: Callable[[str], Any]) -> Watch:
    def write(held: list[Any]) -> None:
        for name, value in zip(names, held, strict=True):
            if value is _UNSET and read(name) is not _UNSET:
                delattr(owner, name)
            elif value is not read(name):
                setattr(owner, name, value)

    return Watch(lambda: list(map(read, names)), write)


def _cell_contents(cell: CellType, name: str) -> Any:
    try:
        return getattr(cell, name)
    except ValueError:
        return _UNSET


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner)


@functools.lru_cache(maxsize=4096)
def _globals_in(code: CodeType) -> set[str]:
    """Without the names of attributes, which an unrelated global may share."""
    steps = dis.get_instructions(code)
    own = {step.argval for step in steps if step.opname.endswith(("_GLOBAL", "_NAME", "_GLOBALS"))}
    return own.union(*(_globals_in(each) for each in code.co_consts if isinstance(each, CodeType)))


@functools.lru_cache(maxsize=4096)
def _is_installed(package: str) -> bool:
    folders = PurePath(getattr(sys.modules.get(package), "__file__", None) or "").parts
    is_shipped = package == "weft" or package in sys.stdlib_module_names
    return is_shipped or "site-packages" in folders or "dist-packages" in folders


def _package_of(thing: Any) -> str:
    name = thing.__name__ if isinstance(thing, ModuleType) else getattr(thing, "__module__", None)
    return str(name).partition(".")[0]


def _own_packages(roots: list[Any]) -> set[str]:
    return set(map(_package_of, roots)) - {"weft"} - sys.stdlib_module_names


def is_library(thing: Any, roots: list[Any]) -> bool:
    """Whether it is part of Weft, of Python, or of an installed package but those of `roots`."""
    package = _package_of(thing)
    return _is_installed(package) and package not in _own_packages(roots)


class Guard:
    """All that can be reached from `roots` by closures, globals, attributes and containers.

    The globals and classes of installed libraries are left out, but for the roots' own packages.
    """

    def __init__(self, roots: list[Any]) -> None:
        self.arrays: dict[int, Array] = {}
        self.functions: list[FunctionType] = []  # But for those of libraries.
        self._watches: list[Watch] = []
        self._host_arrays: list[tuple[Any, Hashable]] = []
        self._own_packages = _own_packages(roots)
        seen: dict[int, Any] = {}
        pending = list(roots)
        while pending:
            thing = pending.pop()
            if not isinstance(thing, _LEAVES) and id(thing) not in seen:
                seen[id(thing)] = thing
                pending.extend(self._visit(thing))

    def holds(self) -> bool:
        if self._host_arrays and any(host_contents(host) != old for host, old in self._host_arrays):
            return False
        return all(map(Watch.holds, self._watches))

    def restore(self) -> None:
        for watch in self._watches:
            watch.restore()

    def _add(self, watch: Watch) -> list[Any]:
        self._watches.append(watch)
        return watch.held

    def _is_library(self, thing: Any) -> bool:
        package = _package_of(thing)
        return package not in self._own_packages and _is_installed(package)

    def _visit(self, thing: Any) -> Iterable[Any]:
        """Watches the places in `thing`, and gives what they hold."""
        if type(thing) is Array or isinstance(thing, Excerpt):
            self.arrays[id(thing)] = thing
        elif type(thing) in _WRAPPERS:
            return [getattr(thing, name) for name in _WRAPPERS[type(thing)]]
        elif isinstance(thing, FunctionType):
            return self._visit_function(thing)
        elif isinstance(thing, type):
            return self._visit_class(thing)
        elif (contents := host_contents(thing)) is not None:
            self._host_arrays.append((thing, contents))
        elif not isinstance(thing, ModuleType):
            return chain(self._visit_items(thing), self._visit_instance(thing))
        return ()

    def _visit_function(self, function: FunctionType) -> Iterator[Any]:
        for cell in function.__closure__ or ():
            read = functools.partial(_cell_contents, cell)
            yield from self._add(_watch_attributes(cell, ["cell_contents"], read))
        if self._is_library(function):
            return
        self.functions.append(function)
        yield function.__defaults__
        yield function.__kwdefaults__
        code = function.__code__
        namespaces = [function.__globals__]
        for number, namespace in enumerate(namespaces):
            names = sorted(_names_in(code) if number > 0 else _globals_in(code))
            for value in self._add(_watch_names(namespace, names)):
                is_module = isinstance(value, ModuleType) and not self._is_library(value)
                if is_module and not any(vars(value) is known for known in namespaces[1:]):
                    namespaces.append(vars(value))
                yield value

    def _visit_class(self, kind: type) -> list[Any]:
        if self._is_library(kind):
            return []
        names = [name for name in vars(kind) if name == "__call__" or not name.startswith("__")]
        watch = _watch_attributes(kind, names, lambda name: vars(kind).get(name, _UNSET))
        return [*self._add(watch), *kind.__bases__]

    def _visit_items(self, thing: Any) -> Iterable[Any]:
        if isinstance(thing, dict):
            return self._add(_watch_dict(thing))
        if isinstance(thing, list | set | deque):
            return self._add(_watch_items(thing))
        return thing if isinstance(thing, tuple | frozenset) else ()

    def _visit_instance(self, thing: Any) -> Iterator[Any]:
        kind = type(thing)
        if _package_of(kind) == "weft" or hasattr(kind, "named_children"):
            yield getattr(thing, "__wrapped__", None)
            yield getattr(thing, "_captured", None)
            yield from getattr(thing, "children", tuple)()
        if self._is_library(kind) and not kind.__name__.endswith("Namespace"):
            return
        yield kind
        if isinstance(getattr(thing, "__dict__", None), dict):
            yield vars(thing)
        members = chain.from_iterable(vars(base).items() for base in kind.__mro__)
        slots = [name for name, member in members if isinstance(member, MemberDescriptorType)]

        def read(name: str) -> Any:
            return getattr(thing, name, _UNSET)

        # An extension's slot of a C type makes a new object for every read.
        if slots := [name for name in slots if read(name) is read(name)]:
            yield from self._add(_watch_attributes(thing, slots, read))
