"""Runs one ATen graph, from PyTorch's tensors to PyTorch's tensors."""

import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch.fx import GraphModule, Node
from torch.fx.node import map_arg

from weft import Array, Device
from weft._torch.folding import Folding
from weft._torch.nodes import example, is_tensor
from weft._torch.placement import Placement
from weft._torch.rewrites import keep_aliases, rewrite
from weft._torch.steps import Frame, TracedStep, cut_into_steps
from weft._torch.tensors import Download, is_fixed, why_not_held
from weft._torch.weights import Weights, is_weight


def constants_of(module: GraphModule) -> dict[Node, Any]:
    """The tensors and subgraphs that are part of the graph itself."""
    nodes = module.graph.find_nodes(op="get_attr")
    return {node: operator.attrgetter(node.target)(module) for node in nodes}


class Runner:
    """The arguments of the first call tell which inputs are weights."""

    def __init__(self, module: GraphModule, arguments: Sequence[Any], device: Device) -> None:
        graph = module.graph
        self._device = device
        self._inputs = list(graph.find_nodes(op="placeholder"))
        self._constants = constants_of(module)
        self._downloads: dict[Node, Download] = {}
        lasting = [node for node, x in zip(self._inputs, arguments, strict=True) if is_weight(x)]
        weights = dict.fromkeys(filter(self._can_keep, [*lasting, *self._constants]))

        keep_aliases(graph)
        rewrite(graph, weights, device)
        placement = Placement(graph, device)
        self.lacking = placement.lacking
        output = graph.output_node()
        self._results = output.args[0]
        folding = Folding(placement.places, weights, output.all_input_nodes)
        self._steps = cut_into_steps(
            folding.remaining, placement.places, set(folding.kept), output.all_input_nodes
        )
        used = (weight for node in folding.kept for weight in folding.sources[node])
        self._weight_nodes = list(dict.fromkeys(used))
        self._weights = Weights(self._weight_nodes, folding, device)
        is_one_plan = [type(step) for step in self._steps] == [TracedStep]
        self._may_start_early = is_one_plan and device.backend != "cpu"
        self._weights_held = False

    def _can_keep(self, node: Node) -> bool:
        tensor = example(node)
        return is_tensor(node) and is_fixed(tensor.shape) and not why_not_held(tensor, self._device)

    def __call__(self, arguments: Sequence[Any]) -> Any:
        given = dict(zip(self._inputs, arguments, strict=True))
        given.update(self._constants)
        # The graph already has the types that autocast chose.
        with torch._C._DisableAutocast():
            return map_arg(self._results, self._run_on_current_weights(given).value)

    def _run_on_current_weights(self, given: dict[Node, Any]) -> Frame:
        """While weights keep still, a GPU starts on their old values as the host checks them."""
        tensors = list(map(given.__getitem__, self._weight_nodes))
        binding = self._weights.latest(tensors)
        arrays = binding.arrays if binding else None
        if binding is None or arrays is None:
            return self._run(given, self._weights.renew(tensors))
        early = self._run(given, arrays) if self._may_start_early and self._weights_held else None
        self._weights_held = held = binding.holds(tensors)
        if held:
            return early or self._run(given, arrays)
        del early, arrays
        return self._run(given, self._weights.renew(tensors))

    def _run(self, given: dict[Node, Any], kept: dict[Node, Array]) -> Frame:
        frame = Frame(self._device, given, dict(kept), self._downloads)
        for step in self._steps:
            step.run(frame)
            frame.drop(step.last_uses)
        return frame
