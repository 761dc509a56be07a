"""Takes nested arguments and results apart into arrays and a template, and puts them together."""

import array
import dataclasses
import enum
import sys
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Iterator
from types import MethodType, SimpleNamespace
from typing import Any, NamedTuple

from weft._core import Array, Device, DType
from weft._core.nn_modules import Excerpt
from weft._core.random_functions import Key

_VALUE_TYPES = (type(None), type(...), int, str, bytes, range, enum.Enum, DType, Device, Key)


class Constant:
    """Anything but an array or a container. Two are equal if no function could tell them apart."""

    __slots__ = ("by_identity", "key", "value")

    def __init__(self, value: Any) -> None:
        key = _value_key(value)
        self.value = value
        self.by_identity = key is None
        if isinstance(value, MethodType):
            key = (id(value.__func__), id(value.__self__))
        self.key = (type(value), id(value) if key is None else key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Constant) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)


def _value_key(value: Any) -> Hashable:
    if isinstance(value, _VALUE_TYPES):
        return (value,)
    if isinstance(value, float | complex):
        return repr(value)  # It tells -0.0 from 0.0, and makes NaN equal itself.
    if isinstance(value, slice):
        return tuple(map(Constant, (value.start, value.stop, value.step)))
    return host_contents(value)


def host_contents(value: Any) -> Hashable:
    """The type, shape and bytes of an array of NumPy's, PyTorch's or Python's. Else None."""
    numpy, torch = sys.modules.get("numpy"), sys.modules.get("torch")
    if numpy is not None and isinstance(value, numpy.ndarray | numpy.generic):
        return value.dtype, value.shape, value.tobytes()
    if torch is not None and isinstance(value, torch.Tensor):
        readable = value.float() if value.dtype == torch.bfloat16 else value
        return value.dtype, host_contents(readable.numpy(force=True))
    if isinstance(value, bytearray | memoryview | array.array):
        with memoryview(value) as view:
            return view.format, view.shape, view.tobytes()
    return None


class Container(NamedTuple):
    kind: type[Any]
    keys: tuple[Constant, ...]
    items: tuple["Template", ...]


# None is the next array. A number is the array or container that was met that early on.
Template = Container | Constant | int | None
# A call's positional arguments, its keywords, and their values.
Call = tuple[tuple[Template, ...], tuple[str, ...], tuple[Template, ...]]


def contents(value: Any) -> tuple[Iterable[Any], Iterable[Any]] | None:
    """The keys and the items of a container."""
    kind = type(value)
    if kind is tuple or kind is list or (isinstance(value, tuple) and hasattr(kind, "_make")):
        return (), value
    if kind is dict or kind is OrderedDict:
        return value.keys(), value.values()
    if kind is SimpleNamespace or dataclasses.is_dataclass(kind):
        names = vars(value) if hasattr(value, "__dict__") else kind.__dataclass_fields__
        return list(names), [getattr(value, name) for name in names]
    return None


class Splitter:
    """Makes templates. `objects` are the arrays and mutable containers that it has met."""

    def __init__(self, objects: Iterable[Any] = ()) -> None:
        self.objects: list[Any] = []
        self.arrays: list[Array] = []
        self.opaque: list[Any] = []
        self._numbers: dict[int, int] = {}
        for each in objects:
            self._remember(each)

    def split_call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call:
        return tuple(map(self.split, args)), tuple(kwargs), tuple(map(self.split, kwargs.values()))

    def split(self, value: Any) -> Template:
        if id(value) in self._numbers:
            return self._numbers[id(value)]
        if type(value) is Array or isinstance(value, Excerpt):
            self._remember(value)
            self.arrays.append(value)
            return None
        if contents(value) is None:
            return self._constant(value)
        if not isinstance(value, tuple):
            self._remember(value)
        return self.split_contents(value)

    def split_contents(self, container: Any) -> Container:
        keys, items = contents(container) or ((), ())
        return Container(type(container), tuple(map(Constant, keys)), tuple(map(self.split, items)))

    def _constant(self, value: Any) -> Constant:
        constant = Constant(value)
        if constant.by_identity:
            self.opaque.append(value)
        return constant

    def _remember(self, value: Any) -> None:
        self._numbers[id(value)] = len(self.objects)
        self.objects.append(value)


class Builder:
    """Undoes a `Splitter`, with other arrays."""

    def __init__(self, arrays: Iterator[Array], objects: Iterable[Any] = ()) -> None:
        self.objects = list(objects)
        self._arrays = arrays

    def build_call(self, call: Call) -> tuple[list[Any], dict[str, Any]]:
        args, names, values = call
        return list(map(self.build, args)), dict(zip(names, map(self.build, values), strict=True))

    def build(self, template: Template) -> Any:
        if template is None:
            self.objects.append(next(self._arrays))
            return self.objects[-1]
        if isinstance(template, int):
            return self.objects[template]
        if isinstance(template, Constant):
            return template.value
        if issubclass(template.kind, tuple):
            return tuple.__new__(template.kind, map(self.build, template.items))
        kind: Any = template.kind
        container = kind.__new__(kind)
        self.objects.append(container)
        self.fill(container, template)
        return container

    def fill(self, container: Any, template: Container) -> None:
        items = [self.build(item) for item in template.items]
        if isinstance(container, list):
            container[:] = items
            return
        entries = {key.value: item for key, item in zip(template.keys, items, strict=True)}
        if isinstance(container, dict) or hasattr(container, "__dict__"):
            mapping = container if isinstance(container, dict) else vars(container)
            mapping.clear()
            mapping.update(entries)
        else:
            for name, item in entries.items():
                object.__setattr__(container, name, item)


def children(value: Any) -> dict[Any, Any] | None:
    """The items of a container, by key or by position."""
    if (found := contents(value)) is None:
        return None
    keys, items = map(list, found)
    return dict(zip(keys or range(len(items)), items, strict=True))


def leaves(tree: Any) -> list[Any]:
    """All that is not a container, in order."""
    found = contents(tree)
    return [tree] if found is None else [leaf for item in found[1] for leaf in leaves(item)]


def named_leaves(name: str, tree: Any) -> Iterator[tuple[str, Any]]:
    """Each leaf with its path, as in "cache.0.keys"."""
    if (items := children(tree)) is None:
        yield name, tree
        return
    for key, item in items.items():
        yield from named_leaves(f"{name}.{key}" if name else str(key), item)


def with_leaves(tree: Any, new: Iterable[Any], is_replaced: Callable[[Any], bool]) -> Any:
    """A copy of the containers, with the next of `new` for each leaf that `is_replaced`."""
    remaining = iter(new)
    return map_leaves(lambda leaf: next(remaining) if is_replaced(leaf) else leaf, tree)


def arrays_in(tree: Any) -> list[Array]:
    return [leaf for leaf in leaves(tree) if isinstance(leaf, Array)]


def with_arrays(tree: Any, arrays: Iterable[Array]) -> Any:
    """The reverse of `arrays_in`."""
    return with_leaves(tree, arrays, lambda leaf: isinstance(leaf, Array))


def map_leaves(function: Callable[[Any], Any], tree: Any) -> Any:
    """A copy of the containers, with `function` of each leaf."""
    if (found := contents(tree)) is None:
        return function(tree)
    keys, items = found
    mapped = [map_leaves(function, item) for item in items]
    template = Container(type(tree), tuple(map(Constant, keys)), (None,) * len(mapped))
    return Builder(iter(mapped)).build(template)
