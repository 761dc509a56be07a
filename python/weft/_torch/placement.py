"""Decides where each node of a graph runs."""

import enum
from typing import Any

import torch
from torch.fx import Graph, Node
from torch.fx.node import map_arg

from weft import Device
from weft._torch import lowerings
from weft._torch.decompositions import is_random
from weft._torch.nodes import ON_HOST, example, example_tensors, first_input, is_item, name_of
from weft._torch.table import Lowering, aten
from weft._torch.tensors import why_not_held

_BLANKS = (aten.empty_like.default, aten.empty.memory_format, aten.empty_strided.default)
_LAYOUT_QUERIES = (aten.sym_stride.int, aten.sym_storage_offset.default)


class Place(enum.Enum):
    TRACED = enum.auto()  # On the device, as part of one plan.
    WAITING = enum.auto()  # On the device, but it reads values.
    HOST = enum.auto()  # In PyTorch.


class Placement:
    """The place of each operation, and the reasons for those that Weft lacks, by name."""

    def __init__(self, graph: Graph, device: Device, host_draws: bool = False) -> None:
        self.places: dict[Node, Place] = {}
        self.lacking: dict[str, str] = {}
        self._device = device
        self._host_draws = host_draws
        place = Place.TRACED
        for node in graph.nodes:
            if node.op == "call_function":
                place = self.places[node] = self._choose(node, previous=place)

    def _choose(self, node: Node, previous: Place) -> Place:
        if is_item(node) and first_input(node) in self.places:
            return self.places[first_input(node)]
        tensors = [x for each in (node, *node.all_input_nodes) for x in example_tensors(each)]
        lowering = lowerings.find(node.target)
        if not tensors and lowering is None:
            return previous  # Arithmetic on sizes runs anywhere.
        if self._belongs_on_host(node, tensors):
            return Place.HOST
        args, kwargs = map_arg((node.args, node.kwargs), example)
        if lowering is None:
            reason: str | None = "Weft lacks this operation"
        elif lowering.lacks(*args, **kwargs) or not _has_results(node, lowering):
            reason = "Weft lacks this form of the operation"
        elif not (reason := self._why_not_held(tensors)):
            return Place.WAITING if lowering.waits(*args, **kwargs) else Place.TRACED
        self.lacking.setdefault(name_of(node), str(reason))
        return Place.HOST

    def _why_not_held(self, tensors: list[torch.Tensor]) -> str | None:
        return next(filter(None, (why_not_held(x, self._device) for x in tensors)), None)

    def _belongs_on_host(self, node: Node, tensors: list[torch.Tensor]) -> bool:
        """Views for the caller, questions about layout, draws if asked, and Python's floats."""
        if node.meta.get(ON_HOST) or node.target in _LAYOUT_QUERIES:
            return True
        if self._host_draws and is_random(node.target):
            return True
        if node.target in _BLANKS and all(is_random(user.target) for user in node.users):
            return True
        if node.target is aten.sym_size.int:
            return self._why_not_held(tensors) is not None
        # PyTorch wraps a float that changes between calls in a tensor of f64.
        return (
            all(x.ndim == 0 for x in tensors)
            and any(x.dtype == torch.float64 for x in tensors)
            and all(
                self.places.get(source, Place.HOST) is Place.HOST or not example_tensors(source)
                for source in node.all_input_nodes
            )
            and lowerings.find(node.target) is not None
        )


def _has_results(node: Node, lowering: Lowering) -> bool:
    picked: list[Any] = [user.args[1] for user in node.users if is_item(user)]
    return lowering.results is None or all(index < lowering.results for index in picked)
