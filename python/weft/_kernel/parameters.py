"""A kernel's parameters, as its annotations declare them."""

import ast
import collections.abc
import inspect
import typing
from collections.abc import Callable, Mapping
from types import GenericAlias
from typing import Annotated, Any, NamedTuple, TypeVar

from weft._core import DType, bool_, float32, int32
from weft._core.lang import Buffer, Role, Value

_T = TypeVar("_T")
_CONSTANT = "weft.lang.Const"
_NUMBERS = {float: float32, int: int32, bool: bool_}


class _Array(Buffer):
    def __class_getitem__(cls, dtype: Any) -> GenericAlias:
        return GenericAlias(cls, dtype)


class In(_Array):
    """An array that the kernel reads. `In[dtype]` takes only that type."""


class Out(_Array):
    """An array that the kernel makes. The caller passes no argument for it."""


class InOut(_Array):
    """An array that the kernel changes. The call gives the new one, and the old one stays."""


Const = Annotated[_T, _CONSTANT]
"""A parameter that takes any Python object. The kernel is traced again for each value."""

_ROLES = {In: Role.In, Out: Role.Out, InOut: Role.InOut, Value: Role.Value}


class Parameter(NamedTuple):
    name: str
    role: Role
    dtype: DType | None = None
    kind: type | None = None  # The Python type of its arguments, if the annotation gives one.


def parameters_of(function: Callable[..., Any], names: Mapping[str, Any]) -> list[Parameter]:
    """`names` are those that annotations in quotes may use, besides the function's globals."""
    parameters = []
    for name, declared in inspect.signature(function).parameters.items():
        annotation = declared.annotation
        if isinstance(annotation, str):
            annotation = eval(annotation, inspect.unwrap(function).__globals__, names)
        is_single = declared.kind not in (declared.VAR_POSITIONAL, declared.VAR_KEYWORD)
        parameter = _parameter(name, annotation) if is_single else None
        if parameter is None:
            code = function.__code__
            raise TypeError(
                f"kernel {function.__name__}: {code.co_filename}:{code.co_firstlineno}: parameter "
                f"'{name}' must be a single one, annotated as In, Out, InOut, Value or Const of "
                "weft.lang, or as float, int or bool."
            )
        parameters.append(parameter)
    return parameters


def require_stores(
    function: Callable[..., Any], tree: ast.AST, parameters: list[Parameter]
) -> None:
    """`y = ...` in place of `y[i] = ...` would leave a result as it began."""
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    results = {each.name for each in parameters if each.role in (Role.Out, Role.InOut)}
    unused = results - {node.id for node in names if isinstance(node.ctx, ast.Load)}
    if node := next((node for node in names if node.id in unused), None):
        raise TypeError(
            f"kernel {function.__name__}: {function.__code__.co_filename}:{node.lineno}: assigning "
            f"to `{node.id}` stores nothing. Assign to its elements, as in `{node.id}[i] = ...`."
        )


def _parameter(name: str, annotation: Any) -> Parameter | None:
    origin, arguments = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if origin is Annotated and _CONSTANT in arguments[1:]:
        return Parameter(
            name, Role.Const, kind=arguments[0] if isinstance(arguments[0], type) else None
        )
    if isinstance(origin, DType):
        return Parameter(name, Role.Value, origin)
    if origin in (str, DType, collections.abc.Callable):
        return Parameter(name, Role.Const, kind=origin)
    if origin is float:
        return Parameter(name, Role.Value, kind=float)  # float32, but float64 beside such arrays.
    if origin in _NUMBERS:
        return Parameter(name, Role.Value, _NUMBERS[origin])
    if origin in _ROLES:
        dtype = _NUMBERS.get(arguments[0]) or DType(arguments[0]) if arguments else None
        return Parameter(name, _ROLES[origin], dtype)
    return None
