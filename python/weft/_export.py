"""`weft.export`: flattens and names the arguments and results, for C++ to trace and save."""

import contextlib
import inspect
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from weft._core import Array, Device, asarray, default_device
from weft._core.internal import Exporter, ResultForm, Trace, alias, same_value
from weft._foreign import is_instance
from weft._guards import Guard
from weft._trees import arrays_in, children, leaves, map_leaves, named_leaves, with_arrays


class _Example(NamedTuple):
    args: tuple[Any, ...]
    kwargs: dict[str, Any]


class _Interface(NamedTuple):
    input_names: list[str]
    output_names: list[str]
    form: ResultForm


def _is_array(value: Any) -> bool:
    return isinstance(value, Array | np.ndarray) or is_instance(value, "torch", "Tensor")


def _parameters(function: Any) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(getattr(function, "forward", function)).parameters.values())
    except (TypeError, ValueError):  # Some built-in functions have no signature.
        return []


def _examples(function: Any, given: Any, kwargs: Mapping[str, Any]) -> list[_Example]:
    """Keywords come in the order of the function's parameters, which positional calls then use."""
    places = {each.name: place for place, each in enumerate(_parameters(function))}

    def example(call: Any) -> _Example:
        is_keywords = isinstance(call, Mapping)
        args = () if is_keywords else tuple(call) if isinstance(call, tuple | list) else (call,)
        named = {**kwargs, **call} if is_keywords else kwargs
        order = sorted(named, key=lambda name: places.get(name, len(places)))
        return _Example(args, {name: named[name] for name in order})

    is_several = isinstance(given, list) and all(isinstance(x, tuple | Mapping) for x in given)
    return list(map(example, given if is_several else [given]))


def _input_names(function: Any, example: _Example) -> list[str]:
    parameters = _parameters(function)
    names = [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
    names += (f"input_{place}" for place in range(len(names), len(example.args)))
    arguments = dict(zip(names, example.args, strict=False)) | example.kwargs
    return [name for name, leaf in named_leaves("", arguments) if _is_array(leaf)]


def _outputs(result: Any) -> tuple[ResultForm, dict[str, Array]]:
    if isinstance(result, Array):
        return ResultForm.ARRAY, {"output": result}
    items = children(result)
    if items is None:
        raise TypeError(f"export: the function returns a {type(result).__name__}. Return arrays.")
    is_sequence = isinstance(result, tuple | list)
    if is_sequence:
        fields = getattr(result, "_fields", [f"output_{place}" for place in items])
        items = dict(zip(fields, result, strict=True))
    found = [(name, leaf) for name, leaf in named_leaves("", items) if leaf is not None]
    for name, leaf in found:
        if not isinstance(leaf, Array):
            raise TypeError(
                f'export: the result "{name}" is a {type(leaf).__name__}, and a file gives only '
                "arrays. Convert it with asarray, or leave it out."
            )
    if len(dict(found)) != len(found):
        raise ValueError("export: two results have the same path. Rename one.")
    return ResultForm.TUPLE if is_sequence else ResultForm.DICT, dict(found)


@contextlib.contextmanager
def _refusing_stores(function: Any) -> Iterator[None]:
    before = Guard([function])
    yield
    if Guard([function]).arrays.keys() - before.arrays.keys():
        before.restore()
        raise ValueError(
            "export: the function stores an array in a global, a closure or an attribute, and a "
            "file has no state. Pass state as inputs and outputs. For a cache, call the function "
            "once before."
        )


def _trace(exporter: Exporter, function: Any, example: _Example) -> tuple[ResultForm, list[str]]:
    """Adds one signature, and gives its form and its outputs' names."""
    seen = []

    def flat(inputs: list[Array]) -> list[Array]:
        given = list(map(alias, inputs))
        args, kwargs = with_arrays(example, given)
        form, outputs = _outputs(function(*args, **kwargs))
        for now, before in zip(given, inputs, strict=True):
            if not any(same_value(now, each) for each in (before, *outputs.values())):
                raise ValueError(
                    "export: the function assigns to an argument, and an exported function leaves "
                    "its inputs alone. Return the new value."
                )
        seen.append((form, list(outputs)))
        return list(outputs.values())

    try:
        exporter.add(lambda arrays: Trace().run(flat, arrays), arrays_in(example))
    except ValueError as error:
        if str(error).startswith("compile: "):  # They share the tracer.
            error.args = ("export" + str(error).removeprefix("compile"),)
        raise
    return seen[0]


def _device_for(function: Any, examples: list[_Example]) -> Device:
    """That of the Weft arrays among the examples, else that of the model."""
    held = list(function.parameters()) if hasattr(function, "parameters") else []
    owner = getattr(function, "__self__", function)
    places = [*leaves(examples), *held, owner]
    devices = (getattr(each, "device", None) for each in places)
    return (
        next((device for device in devices if isinstance(device, Device)), None) or default_device()
    )


def _lowered(model: Any, example: _Example, shared: dict[Any, Any]) -> Any:
    """A function of Weft arrays on the cpu, which has every type."""
    import torch

    from weft._torch.programs import from_module, from_program

    if isinstance(model, torch.export.ExportedProgram):
        return from_program(model, Device("cpu"), shared=shared)[0]

    def tensor(leaf: Any) -> Any:
        # torch.export would take one tensor that is given twice for one input.
        return torch.as_tensor(np.asarray(leaf) if isinstance(leaf, Array) else leaf).clone()

    args, kwargs = map_leaves(lambda leaf: tensor(leaf) if _is_array(leaf) else leaf, example)
    return from_module(model, args, kwargs, Device("cpu"), shared=shared)[0]


def _chosen_names(given: Sequence[str] | None, found: list[str]) -> list[str]:
    return found if given is None else [given] if isinstance(given, str) else list(given)


def export(
    model: Any,
    args: Any,
    path: str | os.PathLike[str],
    *,
    kwargs: Mapping[str, Any] | None = None,
    input_names: Sequence[str] | None = None,
    output_names: Sequence[str] | None = None,
) -> None:
    """Saves a function, a module, or a PyTorch module or exported program, with its weights.

    `args` is an example of a call: an array, a tuple of positional arguments or a dict of keywords.
    A list of tuples or dicts gives the file a signature for each, so that it takes several shapes.
    `kwargs` are added to each example. The arrays among the arguments become the inputs, named
    after the parameters, and all else is fixed at the value that it has now.

    `load_exported`, C++ and `weft run` run the file on any device.
    """
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"export: the path is a {type(path).__name__}. Give (model, args, path).")
    is_program = is_instance(model, "torch.export", "ExportedProgram")
    is_torch = is_program or is_instance(model, "torch.nn", "Module")
    if not is_program and not callable(model):
        raise TypeError(f"export: a {type(model).__name__} cannot be called. Pass a function.")
    described = model.module() if is_program else model
    examples = _examples(described, args, kwargs or {})
    if not examples:
        raise ValueError("export: the list has no example. For a function of no inputs, give ().")
    device = Device("cpu") if is_torch else _device_for(model, examples)

    exporter = Exporter()
    shared: dict[Any, Any] = {}
    interfaces = []
    for example in examples:
        function = _lowered(model, example, shared) if is_torch else model
        uploaded = map_leaves(lambda x: asarray(x, device=device) if _is_array(x) else x, example)
        with _refusing_stores(None if is_torch else model):
            form, outputs = _trace(exporter, function, uploaded)
        interfaces.append(_Interface(_input_names(described, example), outputs, form))
        if interfaces[-1] != interfaces[0]:
            first, last = (
                f"{each.input_names} -> {each.output_names}"
                for each in (interfaces[0], interfaces[-1])
            )
            raise ValueError(
                f"export: one example is {first}, and another {last}. Make them alike."
            )
    inputs, outputs, form = interfaces[0]
    exporter.save(
        path, _chosen_names(input_names, inputs), _chosen_names(output_names, outputs), form
    )
