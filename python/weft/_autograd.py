"""`weft.grad` and its relatives, over nested arguments and modules."""

import functools
import weakref
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec, TypeVar, cast

from weft._core import Array, Variable, asarray, internal, isdtype
from weft._trees import arrays_in, children, leaves, map_leaves, with_arrays, with_leaves
from weft.nn._module import Module
from weft.nn._parameter import Buffer, Parameter

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

# An optimizer that was given bare parameters finds here what their gradients are named.
differentiated_modules: weakref.WeakValueDictionary[int, Module] = weakref.WeakValueDictionary()


def _trainable(module: Module) -> dict[str, Parameter]:
    differentiated_modules[id(module)] = module
    return {
        name: parameter
        for name, parameter in module.named_parameters()
        if parameter.requires_grad and isdtype(parameter.dtype, "real floating")
    }


def _variable_of(leaf: Any) -> Variable | None:
    if isinstance(leaf, Parameter | Buffer):
        return leaf.variable
    return leaf if isinstance(leaf, Variable) else None


def _is_value(leaf: Any) -> bool:
    """Whether the function gets a stand-in for it. Variables and modules read theirs in place."""
    return not (leaf is None or isinstance(leaf, Module) or _variable_of(leaf) is not None)


class _Inputs:
    """The arrays and variables of a tree that is differentiated."""

    def __init__(self, operation: str, tree: Any) -> None:
        self._tree = tree
        self._shape = map_leaves(lambda x: _trainable(x) if isinstance(x, Module) else x, tree)
        found = leaves(self._shape)
        self.arrays = [self._as_array(operation, leaf) for leaf in found if _is_value(leaf)]
        self.variables = [each for each in map(_variable_of, found) if each is not None]
        if not self.arrays and not self.variables:
            raise ValueError(
                f"{operation}: there is nothing to differentiate for. Pass arrays, or a module "
                "with parameters whose requires_grad is true."
            )

    @staticmethod
    def _as_array(operation: str, leaf: Any) -> Array:
        if isinstance(leaf, float) or hasattr(leaf, "__dlpack__") or hasattr(leaf, "dtype"):
            return asarray(leaf)
        raise TypeError(
            f"{operation}: {type(leaf).__name__} has no gradient. Pass floats, arrays or modules, "
            "alone or in tuples, lists, dicts and dataclasses."
        )

    def with_arrays(self, arrays: Sequence[Array]) -> Any:
        return with_leaves(self._tree, arrays, _is_value)

    def gradients(self, flat: list[Array]) -> Any:
        of_arrays, of_variables = iter(flat), iter(flat[len(self.arrays) :])
        return map_leaves(
            lambda x: None if x is None else next(of_arrays if _is_value(x) else of_variables),
            self._shape,
        )


def _split_aux(operation: str, result: Any, has_aux: bool) -> tuple[Any, Any]:
    if not has_aux:
        return result, None
    if isinstance(result, tuple | list) and len(result) == 2:
        return result[0], result[1]
    raise TypeError(f"{operation}: with has_aux, the function must return a pair (result, aux).")


def _require_callable(operation: str, function: object) -> None:
    if not callable(function):
        raise TypeError(
            f"{operation}: {type(function).__name__} cannot be called. Pass a function."
        )


def _positions(argnums: int | Sequence[int], count: int) -> list[int]:
    asked = [argnums] if isinstance(argnums, int) else list(argnums)
    if any(not -count <= number < count for number in asked):
        raise ValueError(
            f"grad: argnums is {argnums}, and the call has {count} positional arguments."
        )
    positions = [number % count for number in asked]
    if len(set(positions)) < len(positions):
        raise ValueError(f"grad: argnums {argnums} names an argument twice.")
    return positions


def value_and_grad(
    function: Callable[..., Any], /, argnums: int | Sequence[int] = 0, *, has_aux: bool = False
) -> Callable[..., tuple[Any, Any]]:
    """As `grad`, but the new function gives `(result, gradients)`."""
    _require_callable("grad", function)

    @functools.wraps(function, updated=())
    def both(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        positions = _positions(argnums, len(args))
        inputs = _Inputs("grad", tuple(args[position] for position in positions))
        result = None

        def call(arrays: Sequence[Array]) -> list[Array]:
            nonlocal result
            watched = dict(zip(positions, inputs.with_arrays(arrays), strict=True))
            result = function(*(watched.get(i, arg) for i, arg in enumerate(args)), **kwargs)
            loss, aux = _split_aux("grad", result, has_aux)
            if not isinstance(loss, Array):
                raise TypeError(
                    f"grad: the function gave a {type(loss).__name__}, not an array. Return the "
                    "loss as an array, or a pair (loss, aux) with has_aux=True."
                )
            return [loss, *arrays_in(aux)]

        gradients = inputs.gradients(
            internal.differentiate(call, inputs.arrays, inputs.variables)[1]
        )
        return result, gradients[0] if isinstance(argnums, int) else gradients

    return both


def grad(
    function: Callable[..., Any], /, argnums: int | Sequence[int] = 0, *, has_aux: bool = False
) -> Callable[..., Any]:
    """A function that gives the gradient of `function`, whose result has one element.

    The arguments at `argnums` may be arrays, modules, or tuples, lists, dicts and dataclasses of
    those, and the gradients come in the same form. A module's is a dict by parameter name, without
    those whose `requires_grad` is false. With `has_aux`, `function` returns `(result, aux)`, and
    the new one `(gradients, aux)`.
    """
    both = value_and_grad(function, argnums, has_aux=has_aux)

    @functools.wraps(function, updated=())
    def gradient(*args: Any, **kwargs: Any) -> Any:
        result, gradients = both(*args, **kwargs)
        return (gradients, result[1]) if has_aux else gradients

    return gradient


def vjp(function: Callable[..., Any], /, *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """`function(*primals)`, and its pullback; with `has_aux`, the auxiliary result comes third.

    The pullback takes gradients in the form of the result, with None to leave an array out, and
    gives a tuple with the gradient of each primal.
    """
    _require_callable("vjp", function)
    inputs = _Inputs("vjp", primals)
    result = aux = None

    def call(arrays: Sequence[Array]) -> list[Array]:
        nonlocal result, aux
        result, aux = _split_aux("vjp", function(*inputs.with_arrays(arrays)), has_aux)
        if outputs := arrays_in(result):
            return outputs
        raise TypeError(
            f"vjp: the function gave a {type(result).__name__} that holds no Weft array. Return "
            "the arrays that it computes."
        )

    recorded = internal.Vjp(call, inputs.arrays, inputs.variables)

    def pullback(gradients: Any) -> Any:
        return inputs.gradients(recorded.pull_back(_pair_gradients("vjp", result, gradients)))

    return (result, pullback, aux) if has_aux else (result, pullback)


def _pair_gradients(operation: str, tree: Any, gradients: Any) -> list[Array | None]:
    """The gradient of each array of `tree`. None stands for all that are below it."""
    if isinstance(tree, Array):
        if gradients is None or isinstance(gradients, Array):
            return [gradients]
        return [asarray(gradients, dtype=tree.dtype, device=tree.device)]
    count = len(arrays_in(tree))
    if gradients is None or count == 0:
        return [None] * count
    own, given = children(tree), children(gradients)
    if own is None or given is None or own.keys() != given.keys():
        raise ValueError(
            f"{operation}: the gradients, a {type(gradients).__name__}, do not have the form of "
            f"the {type(tree).__name__} that they belong to. Give one for each entry, or None."
        )
    return [each for key in own for each in _pair_gradients(operation, own[key], given[key])]


def custom_vjp(
    function: Callable[_Parameters, _Result], backward: Callable[[Any, Any, Any], Any], /
) -> Callable[_Parameters, _Result]:
    """`function` with a gradient of your own, as a kernel needs.

    `backward(arguments, result, gradient)` gets the positional arguments as a tuple, the result
    and its gradient. It gives a tuple with a gradient or None for each argument. Arrays that need
    a gradient must be positional arguments, not keywords or captured.
    """
    _require_callable("custom_vjp", function)
    _require_callable("custom_vjp", backward)
    name = getattr(function, "__name__", "custom_vjp")

    @functools.wraps(function, updated=())
    def with_gradient(*args: Any, **kwargs: Any) -> Any:
        result = None

        def call_forward(arrays: Sequence[Array]) -> list[Array]:
            nonlocal result
            result = function(*with_arrays(args, arrays), **kwargs)
            return arrays_in(result)

        def call_backward(*flat: Sequence[Array]) -> list[Array | None]:
            trees = zip((args, result, result), flat, strict=True)
            gradients = backward(*(with_arrays(tree, arrays) for tree, arrays in trees))
            if len(args) == 1 and not isinstance(gradients, tuple | list):
                gradients = (gradients,)
            return _pair_gradients(name, args, gradients)

        outputs = internal.call_with_vjp(name, call_forward, call_backward, arrays_in(args))
        return with_arrays(result, outputs)

    return cast(Callable[_Parameters, _Result], with_gradient)


def checkpoint(function: Callable[_Parameters, _Result], /) -> Callable[_Parameters, _Result]:
    """`function` or a module, whose intermediate values the backward pass computes again.

    That trades time for memory. Its Python code still runs once, and dropout keeps its mask.
    """
    _require_callable("checkpoint", function)

    @functools.wraps(function, updated=())
    def checkpointed(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
        results = []

        def call(_: Sequence[Array]) -> list[Array]:
            results.append(function(*args, **kwargs))
            return []

        internal.call_as_checkpoint(call)
        return results[0]

    return checkpointed
