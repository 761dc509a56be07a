"""Kernels as PyTorch's custom operators."""

import inspect
from typing import Any, Unpack

from weft._core import DType, bool_, isdtype
from weft._core.lang import Role
from weft._kernel.kernel import Kernel
from weft._kernel.kernel import kernel as make_kernel
from weft._kernel.launch import Options, Output, evaluated, outputs_of
from weft._kernel.parameters import Parameter

_SCHEMA_TYPES = {int: "int", float: "float", bool: "bool", str: "str", DType: "ScalarType"}

# PyTorch keeps each operator for ever, too.
_kernels: dict[str, Kernel] = {}


def custom_op(name: str, kernel: Kernel, /, **options: Unpack[Options]) -> Any:
    """Registers a kernel with PyTorch as `torch.ops.<namespace>.<name>`, and gives the operator.

    `name` is "namespace::name". The operator takes the kernel's arguments, changes none of them,
    and gets a gradient through its `register_autograd`. `options` are those of `weft.kernel`;
    `device` is where it runs when PyTorch calls it. Under `torch.compile(backend="weft")` it joins
    the graph, on its device.
    """
    import torch

    if not isinstance(kernel, Kernel):
        raise TypeError(f"custom_op: a {type(kernel).__name__} is no kernel. Use @weft.kernel.")
    if (
        not isinstance(name, str)
        or [each.isidentifier() for each in name.split("::")] != [True] * 2
    ):
        raise ValueError(f"custom_op: the name {name!r} is not of the form 'namespace::name'.")
    eager = make_kernel(kernel, **options)

    def run(*args: Any, **kwargs: Any) -> Any:
        with torch.no_grad():
            return eager(*args, **kwargs)

    operator: Any = torch.library.custom_op(name, run, mutates_args=(), schema=_schema(eager))
    operator.register_fake(lambda *args, **kwargs: _fake_results(eager, args, kwargs))
    _kernels[name] = make_kernel(eager, device=None)
    return operator


def lowering_of(target: Any) -> Kernel | None:
    """The kernel behind one of PyTorch's operators, which takes its arguments as Weft arrays."""
    return _kernels.get(getattr(getattr(target, "_schema", None), "name", ""))


def _schema_type(parameter: Parameter) -> str:
    if parameter.kind is not None:
        if parameter.kind not in _SCHEMA_TYPES:
            raise TypeError(
                f"custom_op: PyTorch cannot pass the {parameter.kind.__name__} '{parameter.name}'. "
                "Capture it in a closure."
            )
        return _SCHEMA_TYPES[parameter.kind]
    if parameter.role in (Role.In, Role.InOut):
        return "Tensor"
    if parameter.dtype is None:
        return "Scalar"
    if parameter.dtype == bool_:
        return "bool"
    return "SymInt" if isdtype(parameter.dtype, "integral") else "float"


def _schema(kernel: Kernel) -> str:
    declared, arguments = kernel.__signature__.parameters, []
    for each in kernel._parameters:
        if each.role is not Role.Out:
            default = declared[each.name].default
            is_keyword = declared[each.name].kind is inspect.Parameter.KEYWORD_ONLY
            arguments += ["*"] if is_keyword and "*" not in arguments else []
            given = f"={default!r}" if isinstance(default, int | float | str) else ""
            arguments.append(f"{_schema_type(each)} {each.name}{given}")
    if not any(each.startswith("Tensor") for each in arguments):
        raise TypeError(
            "custom_op: PyTorch dispatches on tensors. Give the kernel an In or an InOut."
        )
    results = ["Tensor" for each in kernel._parameters if each.role in (Role.Out, Role.InOut)]
    return f"({', '.join(arguments)}) -> ({', '.join(results)})"


class _Described:
    """A tensor without data, as a function that declares outputs sees an array."""

    def __init__(self, tensor: Any) -> None:
        self.shape = tuple(tensor.shape)
        self.ndim = tensor.ndim
        self.size = tensor.numel()
        self.dtype = DType(tensor.dtype)
        self.__dlpack__ = None  # It may stand for an output that is like it.


def _fake_results(kernel: Kernel, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    import torch

    arguments, options = kernel._bind(args, kwargs)
    tensors = {name: each for name, each in arguments.items() if isinstance(each, torch.Tensor)}
    first = next(iter(tensors.values()))
    described = {**arguments, **{name: _Described(each) for name, each in tensors.items()}}
    declared = iter(outputs_of(evaluated(kernel._operation, options.get("outputs"), described)))
    results = []
    for each in kernel._parameters:
        if each.role is Role.InOut:
            results.append(
                first.new_empty(tensors[each.name].shape, dtype=tensors[each.name].dtype)
            )
        elif each.role is Role.Out:
            output = next(declared, Output(first.shape))
            dtype = DType(output.dtype or each.dtype or _Described(first).dtype)
            results.append(first.new_empty(output.shape, dtype=getattr(torch, dtype.name)))
    return results[0] if len(results) == 1 else tuple(results)
