"""The Python variables and list items whose values may have to cross a traced block's edge."""

import contextlib
import numbers
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from types import CellType
from typing import Any

from weft._core import DType, bool_, iinfo, int32, int64, isdtype, result_type
from weft._core.lang import Value, Var

# The way to a number through nested tuples.
Path = tuple[int, ...]


@dataclass(frozen=True)
class Absent:
    """Stands for no value. With a reason, there was one that could not be followed."""

    reason: str = ""


UNASSIGNED = Absent()


class Variable:
    def __init__(self, name: str, depth: int, cell: CellType) -> None:
        self.name = name
        self.label = f"{depth}:{name}"
        self.absent = UNASSIGNED
        self._cell = cell

    def read(self) -> Any:
        try:
            return self._cell.cell_contents
        except ValueError:
            return self.absent

    def write(self, value: Any) -> None:
        if isinstance(value, Absent):
            self.absent = value
            with contextlib.suppress(ValueError):
                del self._cell.cell_contents
        else:
            self._cell.cell_contents = value


class Item:
    def __init__(self, label: str, items: list[Any], index: int) -> None:
        self.label = f"{label}[{index}]"
        self.name = self.label.partition(":")[2]
        self._items = items
        self._index = index

    def read(self) -> Any:
        return self._items[self._index] if self._index < len(self._items) else UNASSIGNED

    def write(self, value: Any) -> None:
        if self._index < len(self._items):
            self._items[self._index] = value


Place = Variable | Item


def items_in(labelled: Iterable[tuple[str, Any]]) -> Iterator[Item]:
    """The items of all lists among the values, however deep in lists and tuples."""
    seen: set[int] = set()
    pending = list(labelled)
    for label, value in pending:
        if isinstance(value, list | tuple) and id(value) not in seen:
            seen.add(id(value))
            for index, item in enumerate(value):
                if isinstance(item, list | tuple):
                    pending.append((f"{label}[{index}]", item))
                if isinstance(value, list):
                    yield Item(label, value, index)


def is_traced(value: Any) -> bool:
    return isinstance(value, Value | Var)


def is_narrow_integer(value: Any) -> bool:
    return is_traced(value) and value.dtype.itemsize < 4 and isdtype(value.dtype, "integral")


def is_number(value: Any) -> bool:
    """NumPy's bool is not registered as one."""
    is_numpy_bool = type(value).__module__ == "numpy" and type(value).__name__.startswith("bool")
    return is_traced(value) or isinstance(value, numbers.Real) or is_numpy_bool


def is_same(a: Any, b: Any) -> bool:
    if a is b:
        return True
    if type(a) is not type(b) or is_traced(a):
        return False
    # `repr` tells -0.0 from 0.0.
    return (is_number(a) or isinstance(a, str | DType | range)) and repr(a) == repr(b)


def leaves(value: Any, path: Path = ()) -> dict[Path, Any]:
    if not isinstance(value, tuple) or not value:
        return {path: value}
    parts = (leaves(item, (*path, index)) for index, item in enumerate(value))
    return {key: leaf for part in parts for key, leaf in part.items()}


def replaced(value: Any, changes: dict[Path, Any], path: Path = ()) -> Any:
    """`value` with other leaves."""
    if not changes or not isinstance(value, tuple) or not value:
        return changes.get(path, value)
    items = (replaced(item, changes, (*path, index)) for index, item in enumerate(value))
    return tuple.__new__(type(value), items)


def common_type(values: list[Any], real: DType, least: DType = bool_) -> DType:
    """As arithmetic promotes: a Python number takes the type of the values beside it.

    A Python float with no float beside it is of the type `real`.
    """
    plain = [value for value in values if not hasattr(value, "dtype")]
    dtype = result_type(least, *(DType(value.dtype) for value in values if hasattr(value, "dtype")))
    if isdtype(dtype, "real floating") or all(isinstance(value, bool) for value in plain):
        return dtype
    if not all(isinstance(value, int) for value in plain):
        return real
    dtype = int32 if dtype == bool_ else dtype
    fits = all(iinfo(dtype).min <= value <= iinfo(dtype).max for value in plain)
    return dtype if fits else int64
