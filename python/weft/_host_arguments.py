"""Lets the array functions take NumPy arrays, as the operators do."""

import functools
import re
from collections.abc import Callable
from itertools import chain
from typing import Any

from weft import _core
from weft._core import Array, asarray
from weft._foreign import is_instance

# The parameters that are only read. A copy of any other could lose what is written to it.
_INPUT = re.compile(r"\b(x|x1|arrays|operands): [\w.\[]*Array")


def array_functions() -> dict[str, Callable[..., Any]]:
    """The functions of arrays, each wrapped to convert host values that it would refuse."""
    members = vars(_core).items()
    return {name: _accepting_host_values(each) for name, each in members if _takes_arrays(each)}


def _takes_arrays(member: Any) -> bool:
    return any(_INPUT.search(text) for text, *_ in getattr(member, "__nb_signature__", ()))


def _accepting_host_values(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except TypeError:
            if (uploaded := _uploaded(args, kwargs)) is None:
                raise
        return function(*uploaded[0], **uploaded[1])

    call.__module__ = "weft"
    return call


def _is_numpy_array(value: Any) -> bool:
    return is_instance(value, "numpy", "ndarray") and value.ndim > 0


def _items(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _uploaded(
    args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[list[Any], dict[str, Any]] | None:
    """The arguments, with host values on the device of the arrays. None if there are none."""
    items = list(chain.from_iterable(map(_items, (*args, *kwargs.values()))))
    devices = [item.device for item in items if isinstance(item, Array)]
    device = devices[0] if devices else kwargs.get("device")

    def upload(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [upload(item) for item in value] if any(map(_is_numpy_array, value)) else value
        return asarray(value, device=device) if _is_numpy_array(value) else value

    if any(map(_is_numpy_array, items)):
        return list(map(upload, args)), {name: upload(value) for name, value in kwargs.items()}
    if args and not devices and not isinstance(args[0], str):
        return [asarray(args[0], device=device), *args[1:]], kwargs
    return None
