"""The table that says how each of PyTorch's operations is written in Weft."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import torch

aten: Any = torch.ops.aten
prims: Any = torch.ops.prims

_Function = TypeVar("_Function", bound=Callable[..., Any])


def _never(*args: Any, **kwargs: Any) -> bool:
    return False


@dataclass(frozen=True)
class Lowering:
    """A function that takes an operation's arguments, with arrays for tensors.

    It is not given the keywords that only describe the result, such as `dtype` and `layout`. It may
    return wider floats than PyTorch does: they are rounded.
    """

    function: Callable[..., Any]
    promotes: bool = False  # Its arrays are first converted to the type of the result.
    creates: bool = False  # It takes the result's `dtype` and `device`.
    along_axis: bool = False  # As in PyTorch, an array without axes counts as a vector.
    results: int | None = None  # It gives only so many of the results.
    # These two take the arguments, with tensors that have no values.
    lacks: Callable[..., bool] = _never
    waits: Callable[..., bool] = _never  # It reads values, so it cannot be traced.


LOWERINGS: dict[Any, Lowering] = {}


def overloads(operation: Any) -> list[Any]:
    """Of a name such as `aten.add`, those that take tensors and write to none."""
    if not isinstance(operation, torch._ops.OpOverloadPacket):
        return [operation]
    every = (getattr(operation, name) for name in operation)
    return [
        overload
        for overload in every
        if not overload._schema.is_mutable
        and torch._C._dispatch_has_kernel(overload.name())
        and not any(argument.name == "names" for argument in overload._schema.arguments)
    ]


def lowers(*operations: Any, **traits: Any) -> Callable[[_Function], _Function]:
    """Enters a function for these operations. With none, `rewrites` may put it into graphs."""

    def enter(function: _Function) -> _Function:
        for operation in operations or [function]:
            LOWERINGS.update(dict.fromkeys(overloads(operation), Lowering(function, **traits)))
        return function

    return enter


def always(*args: Any, **kwargs: Any) -> bool:
    return True
