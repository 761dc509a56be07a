"""`weft.map`."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from weft._core import Array, Device
from weft._core.lang import map_arrays
from weft._foreign import Crossing, hidden_from_dynamo
from weft._kernel import runtime
from weft._kernel.session import Session, active
from weft._kernel.state import is_number


@hidden_from_dynamo
def map(
    function: Callable[..., Any], /, *arguments: Any, device: Device | str | None = None
) -> Any:
    """Applies a function of one element of each array, which broadcast. It fuses as operators do.

    The function is written as a kernel is, and gives a number or a tuple of them: the result is an
    array, or a tuple of arrays. Arguments that are no arrays reach it as they are. With only the
    function, the result is a function of arrays, so `map` is also a decorator.
    """
    if not callable(function):
        raise TypeError(
            f"map: a {type(function).__name__} cannot be called. Pass a function first."
        )
    if not arguments:
        return _mapped(function, device)
    crossing = Crossing("map", arguments, device)
    operands = crossing.arguments()
    if not (arrays := [each for each in operands if isinstance(each, Array)]):
        raise TypeError("map: none of the arguments is an array. Convert one with weft.asarray.")
    session = Session("map", [function], arrays)
    result: Any = None

    def body(elements: list[Any]) -> list[Any]:
        nonlocal result
        element = iter(elements)
        values = [next(element) if isinstance(each, Array) else each for each in operands]
        result = session.run(lambda: runtime.callee(function)(*values))
        results = list(result) if isinstance(result, tuple | list) else [result]
        if not results or not all(is_number(each) for each in results):
            raise TypeError(
                f"map: the function gave {result!r}. Return a number, or a tuple of them."
            )
        return results

    made = session.until_settled(lambda: map_arrays(body, arrays))
    if not isinstance(result, tuple | list):
        return crossing.result(made[0])
    return crossing.result(getattr(result, "_make", tuple)(made))


def _mapped(function: Callable[..., Any], default: Device | str | None) -> Callable[..., Any]:
    @functools.wraps(function)
    def mapped(
        first: Any, /, *others: Any, device: Device | str | None = default, **named: Any
    ) -> Any:
        if active():
            return runtime.callee(function)(first, *others, **named)
        if named:
            bound = inspect.signature(function).bind(first, *others, **named)
            bound.apply_defaults()
            return map(functools.partial(function, **bound.kwargs), *bound.args, device=device)
        return map(function, first, *others, device=device)

    return mapped
