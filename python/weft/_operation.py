"""What a name in the registry stands for, and how it and pipelines are called."""

import inspect
import os
from collections.abc import Callable
from typing import Any

from weft import _results
from weft._async import Pending, computed, run_async
from weft._core import Device, load_safetensors, named
from weft._foreign import Crossing, is_foreign, map_nested, to_weft
from weft._kernel.kernel import Kernel
from weft._kernel.launch import Options
from weft.nn import Module
from weft.nn._module import DeviceArgument

_Kind = inspect.Parameter
# The numbers of the roles in C++.
_ROLES: dict[Any, int] = {_Kind.KEYWORD_ONLY: 1, _Kind.VAR_POSITIONAL: 2, _Kind.VAR_KEYWORD: 3}
_RESULT_TYPES = {each._fields: each for each in vars(_results).values() if hasattr(each, "_fields")}


class Runnable:
    """The calls that operations and pipelines share."""

    _core: named.Operation | named.Pipeline
    _operation: named.Operation

    def __call__(self, /, *args: Any, device: DeviceArgument = None, **kwargs: Any) -> Any:
        """Takes Weft arrays or any DLPack tensors, and gives the kind of the first one.

        It runs on `device`, or else where the Weft arrays are.
        """
        crossing = Crossing(self._operation.name, (args, kwargs), device)
        return crossing.result(self._run(crossing))

    def call_async(
        self,
        /,
        *args: Any,
        device: DeviceArgument = None,
        timeout: float | None = None,
        **kwargs: Any,
    ) -> Pending:
        """The same call, to await. It ends when the device has computed the result.

        After `timeout` seconds, by default `weft.default_timeout()`, it raises TimeoutError.
        """
        name = self._operation.name
        crossing = Crossing(name, (args, kwargs), device)
        return run_async(name, lambda: crossing.result(computed(self._run(crossing))), timeout)

    def _home(self) -> Device | None:
        """Where other libraries' tensors go if nothing in the call names a device."""
        raise NotImplementedError

    @property
    def _is_layer(self) -> bool:
        return self._operation.path.rpartition(".")[0] == "nn"

    def _with_weights(self, kwargs: dict[str, Any]) -> dict[str, Any]:
        """Reads a layer's weights, if they are given as a file."""
        if self._is_layer and isinstance(file := kwargs.get("weights"), str | os.PathLike):
            return kwargs | {"weights": load_safetensors(file, device="cpu")}
        return kwargs

    def _run(self, crossing: Crossing) -> Any:
        args, kwargs = crossing.arguments(self._home())
        result = self._core.call(
            args, self._with_weights(kwargs), crossing.device if crossing.moves else None
        )
        result_type = _RESULT_TYPES.get(tuple(self._operation.fields))
        return result_type(*result) if result_type else result


class Operation(Runnable):
    """A function with a signature, from `weft.registry.get`. Replacing its name leaves it as is."""

    def __init__(self, core: named.Operation) -> None:
        self._core = self._operation = core

    @property
    def name(self) -> str:
        """What it was registered as."""
        return self._operation.name

    @property
    def path(self) -> str:
        """Where a built-in one is in `weft`, such as "nn.functional.relu". Else it is empty."""
        return self._operation.path

    def __repr__(self) -> str:
        return self.name + self._operation.signature

    def __reduce__(self) -> tuple[Any, ...]:
        if self.path:
            return _builtin, (self.path,)
        return as_operation, (self._operation.origin, self.name)

    def _home(self) -> Device | None:
        origin = self._operation.origin
        if isinstance(origin, Module):
            return next((each.device for each in (*origin.parameters(), *origin.buffers())), None)
        return origin._home() if isinstance(origin, Runnable) else None


def _builtin(path: str) -> Operation:
    return Operation(named.builtin(path))


def as_operation(source: Any, name: str | None = None) -> Operation:
    """Of an operation, a pipeline, a module, a kernel or any other callable."""
    if isinstance(source, Operation):
        return source
    if not callable(source):
        raise TypeError(
            f"{name or 'step'}: a {type(source).__name__} cannot be called. Give a function, a "
            "kernel, a module or a pipeline."
        )
    name = name or str(getattr(source, "__name__", type(source).__name__))
    core = source._operation if isinstance(source, Runnable) else _of_callable(source, name)
    return Operation(core.labelled(name, source))


def _parameters_of(function: Callable[..., Any]) -> list[inspect.Parameter]:
    try:
        # A wrapper may take other arguments than what it wraps.
        target = function.forward if isinstance(function, Module) else function
        parameters = list(inspect.signature(target, follow_wrapped=False).parameters.values())
    except (TypeError, ValueError):
        return [_Kind("args", _Kind.VAR_POSITIONAL), _Kind("kwargs", _Kind.VAR_KEYWORD)]
    if isinstance(function, Kernel):
        taken = {each.name for each in parameters}
        options = (name for name in Options.__annotations__ if name not in taken)
        parameters += [_Kind(name, _Kind.KEYWORD_ONLY, default=None) for name in options]
    return parameters


def _of_callable(function: Callable[..., Any], name: str) -> named.Operation:
    parameters = _parameters_of(function)

    def call(values: tuple[Any, ...]) -> Any:
        args: list[Any] = []
        kwargs: dict[str, Any] = {}
        for parameter, value in zip(parameters, values, strict=True):
            if parameter.kind is _Kind.VAR_POSITIONAL:
                args += value
            elif parameter.kind is _Kind.VAR_KEYWORD:
                kwargs |= value
            elif parameter.kind is not _Kind.KEYWORD_ONLY:
                args.append(value)
            elif value is not parameter.default:  # Some functions refuse their own defaults.
                kwargs[parameter.name] = value
        try:
            result = function(*args, **kwargs)
        except Exception as error:
            _name_the_step(error, name)
            raise
        # It may have gone through another library.
        device = Crossing(name, values).device
        return map_nested(lambda x: to_weft(name, x, device) if is_foreign(x) else x, result)

    def row(each: inspect.Parameter) -> tuple[Any, ...]:
        default = () if each.default is each.empty else (each.default,)
        return each.name, _ROLES.get(each.kind, 0), *default

    return named.Operation.of_python([row(each) for each in parameters], call)


def _name_the_step(error: Exception, name: str) -> None:
    """It stays the user's own exception. Only a plain message is safe to change."""
    if type(error) not in (ValueError, TypeError, IndexError) or len(error.args) != 1:
        error.add_note(f"It was raised by the step '{name}'.")
    elif not str(error).startswith((f"{name}: ", f"kernel {name}: ")):
        error.args = (f"{name}: {error}",)
