"""Turns the nodes of an FX graph into lazy arrays, and checks each against PyTorch's prediction."""

from collections.abc import Iterable
from typing import Any

import torch
from torch.fx import Node
from torch.fx.node import map_aggregate

import weft
from weft import Array, Device
from weft._torch import lowerings
from weft._torch.lowerings.common import cast, is_float
from weft._torch.nodes import example, example_tensors, name_of
from weft._torch.table import Lowering
from weft._torch.tensors import DTYPES

# The metadata of the result already says all that these do.
_RESULT_KEYWORDS = {"dtype", "layout", "device", "pin_memory", "memory_format", "non_blocking"}


class Interpreter:
    """`values` holds an array for each tensor, and a Python number for each size."""

    def __init__(self, device: Device, values: dict[Node, Any]) -> None:
        self.values = values
        self._device = device
        self._sizes: dict[Any, int | None] = {}  # By symbolic expression.
        for node, value in values.items():
            self._learn_sizes(example(node), value)

    def run(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            try:
                self.values[node] = self._compute(node)
            except Exception as error:
                error.add_note(f"In {name_of(node)}, from:\n{node.stack_trace or node.name}")
                raise

    def _compute(self, node: Node) -> Any:
        args, kwargs = self._resolve(node.args), self._resolve(node.kwargs)
        lowering = lowerings.find(node.target)
        if lowering is None:  # Arithmetic on sizes, or the choice of one result.
            function: Any = node.target
            return function(*args, **kwargs)
        return self._conform(self._lower(node, lowering, args, kwargs), example(node), lowering)

    def _resolve(self, arguments: Any) -> Any:
        def resolve(argument: Any) -> Any:
            if isinstance(argument, torch.SymInt):
                return self._size(argument)
            return self.values[argument] if isinstance(argument, Node) else argument

        return map_aggregate(arguments, resolve)

    def _lower(self, node: Node, lowering: Lowering, args: Any, kwargs: dict[str, Any]) -> Any:
        if getattr(node.target, "namespace", None) in ("aten", "prims"):
            kwargs = {name: value for name, value in kwargs.items() if name not in _RESULT_KEYWORDS}
        if lowering.promotes or lowering.creates:
            dtype = DTYPES[example_tensors(node)[0].dtype]
        if lowering.creates:
            kwargs = {**kwargs, "dtype": dtype, "device": self._device}
        if lowering.promotes:
            args = map_aggregate(args, lambda x: cast(x, dtype) if isinstance(x, Array) else x)
        if lowering.along_axis:
            args = [x[None] if isinstance(x, Array) and x.ndim == 0 else x for x in args]
        return lowering.function(*args, **kwargs)

    def _conform(self, result: Any, expected: Any, lowering: Lowering) -> Any:
        if isinstance(expected, tuple | list):
            pairs = zip(result, expected[: lowering.results], strict=True)
            return [self._conform(*pair, lowering) for pair in pairs]
        if not isinstance(expected, torch.Tensor):
            return result
        dtype = DTYPES[expected.dtype]
        if result.dtype != dtype and is_float(result.dtype) and is_float(dtype):
            result = cast(result, dtype)
        if lowering.along_axis and expected.ndim == 0:
            result = weft.reshape(result, ())
        shape = tuple(map(self._size, expected.shape))
        is_alike = len(shape) == result.ndim and all(
            size in (None, actual) for size, actual in zip(shape, result.shape, strict=True)
        )
        if result.dtype != dtype or not is_alike:
            raise RuntimeError(
                f"Weft's result is {result.dtype} of shape {result.shape}, where PyTorch expects "
                f"{dtype} of shape {shape}."
            )
        return result

    def _learn_sizes(self, expected: Any, value: Any) -> None:
        if isinstance(expected, torch.SymInt):
            self._sizes[expected.node.expr] = value
        elif isinstance(expected, torch.Tensor):
            for symbolic, size in zip(expected.shape, value.shape, strict=True):
                self._learn_sizes(symbolic, size)

    def _size(self, size: Any) -> int | None:
        """None, if it depends on values, or on sizes that these nodes are not given."""
        if isinstance(size, int):
            return size
        expression = size.node.expr
        if expression not in self._sizes:
            known = {symbol: self._sizes.get(symbol) for symbol in expression.free_symbols}
            self._sizes[expression] = (
                None if None in known.values() else int(expression.subs(known))
            )
        return self._sizes[expression]
