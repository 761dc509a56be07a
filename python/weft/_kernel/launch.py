"""The options of a call: its grid, its outputs and its device."""

import functools
import inspect
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

from weft._core import Device, DType
from weft._core.lang import Launch

Sizes = int | Sequence[int]


@dataclass(frozen=True)
class Output:
    """An array that a kernel makes.

    Its type is by default the parameter's, else that of the first array argument. If it is not
    `zeroed` the call saves a dispatch, and the kernel must write every element.
    """

    shape: Sizes
    dtype: Any = None
    zeroed: bool = True


Outputs = Output | Sizes | Sequence[Output | Sizes]


class Options(TypedDict, total=False):
    """A function in place of a value gets the arguments that its own parameters name."""

    grid: Sizes | Callable[..., Sizes]  # In threads, rounded up to whole groups.
    groups: Sizes | Callable[..., Sizes]  # The grid in groups.
    group: Sizes | Callable[..., Sizes]
    outputs: Outputs | Callable[..., Outputs]
    device: Device | str | None
    debug: bool


def merged(
    operation: str, options: Mapping[str, Any], changes: Mapping[str, Any]
) -> dict[str, Any]:
    if unknown := [name for name in changes if name not in Options.__annotations__]:
        known = ", ".join(Options.__annotations__)
        raise TypeError(f"{operation}: there is no option '{unknown[0]}'. There are {known}.")
    replaced = ("grid", "groups") if "grid" in changes or "groups" in changes else ()
    return {**{name: each for name, each in options.items() if name not in replaced}, **changes}


def evaluated(operation: str, option: Any, arguments: Mapping[str, Any]) -> Any:
    if not callable(option):
        return option
    wanted = _parameters_of(option)
    if any(each.kind is each.VAR_KEYWORD for each in wanted):
        return option(**arguments)
    for each in wanted:
        if each.name not in arguments and each.default is each.empty:
            raise TypeError(
                f"{operation}: a launch option's function asks for '{each.name}', which is not "
                f"among the arguments ({', '.join(arguments)}). Name its parameters as those."
            )
    return option(**{each.name: arguments[each.name] for each in wanted if each.name in arguments})


@functools.lru_cache(maxsize=256)
def _parameters_of(function: Callable[..., Any]) -> list[inspect.Parameter]:
    return list(inspect.signature(function).parameters.values())


def outputs_of(declared: Any) -> list[Output]:
    """One output or several, each an Output, a shape, or an array to imitate."""
    if declared is None or (isinstance(declared, list) and not declared):
        return []
    several = isinstance(declared, list | tuple) and any(
        isinstance(each, list | tuple | Output) or _is_array(each) for each in declared
    )
    return list(map(_output, declared if several else [declared]))


def _output(declared: Any) -> Output:
    if isinstance(declared, Output):
        return declared
    return Output(declared.shape, declared.dtype) if _is_array(declared) else Output(declared)


def _is_array(value: Any) -> bool:
    return hasattr(value, "__dlpack__")


def _sizes(operation: str, name: str, sizes: Any) -> list[int]:
    try:
        return list(map(operator.index, sizes if isinstance(sizes, Sequence) else [sizes]))
    except TypeError:
        raise TypeError(
            f"{operation}: {name} is {sizes!r}. Give an int, or a tuple of them."
        ) from None


def launch_of(operation: str, options: Mapping[str, Any], arguments: Mapping[str, Any]) -> Launch:
    values = {name: evaluated(operation, each, arguments) for name, each in options.items()}
    grid, groups, group = (
        _sizes(operation, name, () if values.get(name) is None else values[name])
        for name in ("grid", "groups", "group")
    )
    outputs = [
        (
            _sizes(operation, "an output's shape", each.shape),
            None if each.dtype is None else DType(each.dtype),
            bool(each.zeroed),
        )
        for each in outputs_of(values.get("outputs"))
    ]
    return Launch(grid, groups, group, outputs, values.get("device"), bool(values.get("debug")))
