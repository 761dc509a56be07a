"""`weft.kernel`."""

import functools
import inspect
import numbers
import sys
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping
from types import FunctionType
from typing import Any, Unpack, overload

from weft._core import Array, DType
from weft._core.internal import alias, same_value
from weft._core.lang import Role, TracedKernel
from weft._foreign import Crossing, hidden_from_dynamo, is_foreign
from weft._guards import Guard
from weft._kernel import pickling, runtime
from weft._kernel.launch import Options, launch_of, merged
from weft._kernel.parameters import Parameter, parameters_of, require_stores
from weft._kernel.session import Session, active, refuse
from weft._kernel.source import definition_of
from weft._kernel.state import is_number
from weft._trees import Splitter

_MAX_VARIANTS = 64
_ABSTRACT: dict[type, type] = {int: numbers.Integral, float: numbers.Real}  # For NumPy's scalars.


class _Variant:
    """The traces for one set of constants, and the Python state that they were made from."""

    def __init__(self, traces: TracedKernel, roots: list[Any]) -> None:
        self.traces = traces
        self.watch(roots)

    def watch(self, roots: list[Any]) -> None:
        self._guard = Guard(roots)
        self._arrays = [(each, alias(each)) for each in self._guard.arrays.values()]

    def is_current(self) -> bool:
        return self._guard.holds() and all(same_value(*pair) for pair in self._arrays)


class Kernel:
    """A function that each thread of a grid runs. `weft.kernel` makes one."""

    __name__: str
    __qualname__: str

    def __init__(
        self, function: FunctionType, parameters: list[Parameter], options: Mapping[str, Any]
    ) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._operation = f"kernel {function.__name__}"
        self._parameters = parameters
        self._options = merged(self._operation, {}, options)
        self._captured = self._options  # For the guards of `compile`.
        self._full_signature = inspect.signature(function)
        declared = self._full_signature.parameters
        passed = [declared[each.name] for each in parameters if each.role is not Role.Out]
        self.__signature__ = inspect.Signature(
            [each.replace(annotation=each.empty) for each in passed]
        )
        self._variants: OrderedDict[Hashable, _Variant] = OrderedDict()
        self._lock = threading.RLock()
        self._recipe = pickling.recipe(function, (function, parameters, self._options))

    def __repr__(self) -> str:
        return f"<weft.Kernel {self.__name__}{self.__signature__}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return pickling.reduce(type(self), self._recipe)

    @hidden_from_dynamo
    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """Takes an argument for each parameter but the Outs, and launch options as keywords.

        Gives the Outs and InOuts in their order: one array, or a tuple of several. Inside another
        kernel it is a plain call of the function.
        """
        if active():
            return runtime.callee(self._function)(*args, **kwargs)
        crossing, results = self._run(TracedKernel.call, args, kwargs)
        return crossing.result(results[0] if len(results) == 1 else tuple(results))

    def wgsl(self, /, *args: Any, **kwargs: Any) -> str:
        """The WGSL that a call with these arguments gives, whatever their device."""
        return str(self._run(TracedKernel.wgsl, args, kwargs)[1])

    def spirv(self, /, *args: Any, **kwargs: Any) -> bytes:
        """The SPIR-V module that a call with these arguments gives, whatever their device."""
        return bytes(self._run(TracedKernel.spirv, args, kwargs)[1])

    def _bind(
        self, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """The arguments by name, and the launch options."""
        names = Options.__annotations__.keys() - self.__signature__.parameters.keys()
        options = {name: kwargs[name] for name in names & kwargs.keys()}
        try:
            bound = self.__signature__.bind(*args, **{k: kwargs[k] for k in kwargs.keys() - names})
        except TypeError as error:
            outs = ", ".join(each.name for each in self._parameters if each.role is Role.Out)
            makes = f", and makes {outs} itself" if outs else ""
            raise TypeError(
                f"{self._operation}: {error}. It takes {self.__signature__}{makes}."
            ) from None
        bound.apply_defaults()
        return bound.arguments, merged(self._operation, self._options, options)

    def _run(
        self, method: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[Crossing, Any]:
        arguments, options = self._bind(args, kwargs)
        passed = [each for each in self._parameters if each.role is not Role.Out]
        checked = {each.name: self._checked(each, arguments[each.name]) for each in passed}
        constants = {
            each.name: checked.pop(each.name) for each in passed if each.role is Role.Const
        }
        crossing = Crossing(self._operation, checked, options.get("device"))
        operands = crossing.arguments()
        launch = launch_of(self._operation, options, {**operands, **constants})

        session = Session(self._operation, [self._function, *constants.values()], operands.values())
        variant = self._variant(constants, session.roots)

        def body(traced: list[Any]) -> None:
            session.run(lambda: self._trace(traced, constants))

        try:
            values = list(operands.values())
            return crossing, session.until_settled(
                lambda: method(variant.traces, body, values, launch)
            )
        finally:
            if session.has_traced:
                variant.watch(session.roots)

    def _checked(self, parameter: Parameter, value: Any) -> Any:
        is_array = isinstance(value, Array) or is_foreign(value)
        if parameter.role is Role.Const:
            if parameter.kind is DType:
                return DType(value)
            kind = parameter.kind or object
            fits = not isinstance(value, Array) and isinstance(value, _ABSTRACT.get(kind, kind))
            wanted = f"a constant {parameter.kind.__name__}" if parameter.kind else "a constant"
        elif parameter.role is Role.Value:
            fits, wanted = is_array or is_number(value), "a number"
            value = float(value) if parameter.kind is float and is_number(value) else value
        else:
            fits, wanted = is_array, "an array"
        if not fits:
            raise TypeError(
                f"{self._operation}: '{parameter.name}' is {wanted}, and was given a "
                f"{type(value).__name__}. Check the order of the arguments."
            )
        return value

    def _variant(self, constants: dict[str, Any], roots: list[Any]) -> _Variant:
        splitter = Splitter()
        key = splitter.split(tuple(constants.values()))
        if splitter.arrays:
            raise TypeError(f"{self._operation}: a constant holds an array. Pass that as an In.")
        with self._lock:
            variant = self._variants.pop(key, None)
            if variant is None or not variant.is_current():
                traced = [each[:3] for each in self._parameters if each.role is not Role.Const]
                variant = _Variant(TracedKernel(self.__name__, traced), roots)
            self._variants[key] = variant
            if len(self._variants) > _MAX_VARIANTS:
                self._variants.popitem(last=False)
            return variant

    def _trace(self, traced: list[Any], constants: dict[str, Any]) -> None:
        values = iter(traced)
        names = (each.name for each in self._parameters)
        bound = self._full_signature.bind_partial()
        bound.arguments = {
            name: constants[name] if name in constants else next(values) for name in names
        }
        if runtime.callee(self._function)(*bound.args, **bound.kwargs) is not None:
            code = self._function.__code__
            refuse(
                "a kernel returns nothing. Store its results in an Out.",
                f"{code.co_filename}:{code.co_firstlineno}",
            )


@overload
def kernel(function: Callable[..., None], /, **options: Unpack[Options]) -> Kernel: ...
@overload
def kernel(**options: Unpack[Options]) -> Callable[[Callable[..., None]], Kernel]: ...
def kernel(function: Callable[..., None] | None = None, /, **options: Unpack[Options]) -> Any:
    """Makes a kernel of a function whose parameters are annotated with the types of `weft.lang`.

    `grid` counts threads and `groups` groups; by default there is a thread for each element of the
    largest array. `group` is the size of a group. `outputs` gives a shape or an `Output` for each
    Out; by default they are like the first array. Each may be a function of some of the arguments,
    by their names, and each call may override them, and `device` and `debug`, by keyword.

    Given a kernel, it makes one with other options.
    """
    if function is None:
        return lambda given: _kernel(given, options, sys._getframe(1).f_locals)
    return _kernel(function, options, sys._getframe(1).f_locals)


def _kernel(function: Any, options: Options, names: Mapping[str, Any]) -> Kernel:
    if isinstance(function, Kernel):
        changed = merged(function._operation, function._options, options)
        return Kernel(function._function, function._parameters, changed)
    if not isinstance(function, FunctionType):
        raise TypeError(f"kernel: a {type(function).__name__} is no Python function. Pass a `def`.")
    if inspect.isgeneratorfunction(function) or inspect.iscoroutinefunction(function):
        raise TypeError(f"kernel {function.__name__}: a kernel cannot `yield` or be `async`.")
    parameters = parameters_of(function, names)
    # Read now, since the file may be edited before the first call.
    if definition := definition_of(function):
        require_stores(function, definition, parameters)
    return Kernel(function, parameters, options)
