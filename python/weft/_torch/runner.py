"""Runs one ATen graph, from PyTorch's tensors to PyTorch's tensors."""

import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch.fx import GraphModule, Node
from torch.fx.node import map_arg

from weft import Array, Device
from weft._torch.draws import draw_on_device
from weft._torch.folding import Folding
from weft._torch.nodes import example, is_tensor
from weft._torch.placement import Placement
from weft._torch.rewrites import keep_aliases, rewrite
from weft._torch.steps import Frame, TracedStep, cut_into_steps
from weft._torch.tensors import Download, is_fixed, why_not_held
from weft._torch.weights import Binding, Weights, is_weight


def constants_of(module: GraphModule) -> dict[Node, Any]:
    """The tensors and subgraphs that are part of the graph itself."""
    nodes = module.graph.find_nodes(op="get_attr")
    return {node: operator.attrgetter(node.target)(module) for node in nodes}


class Runner:
    """The arguments of the first call tell which inputs are weights."""

    def __init__(
        self, module: GraphModule, arguments: Sequence[Any], device: Device, host_draws: bool
    ) -> None:
        graph = module.graph
        if not host_draws:
            draw_on_device(graph, device)
        self._device = device
        inputs = list(graph.find_nodes(op="placeholder"))
        constants = constants_of(module)
        self._constants = list(constants.values())
        self._downloads: dict[Node, Download] = {}
        lasting = [node for node, x in zip(inputs, arguments, strict=True) if is_weight(x)]
        weights = dict.fromkeys(filter(self._can_keep, [*lasting, *constants]))

        keep_aliases(graph)
        rewrite(graph, weights, device)
        placement = Placement(graph, device, host_draws)
        self.lacking = placement.lacking
        output = graph.output_node()
        self._results = output.args[0]
        folding = Folding(placement.places, weights, output.all_input_nodes)
        self._steps = cut_into_steps(
            folding.remaining, placement.places, set(folding.kept), output.all_input_nodes
        )
        self._weights = Weights(folding, device)
        is_one_plan = [type(step) for step in self._steps] == [TracedStep]
        self._may_start_early = is_one_plan and device.backend != "cpu"
        self._last: Binding | None = None
        self._steady: Binding | None = None  # What the last two calls found unchanged.

        # Each value by its place among the arguments, which the constants follow.
        places = {node: place for place, node in enumerate([*inputs, *constants])}
        self._weight_places = [places[node] for node in self._weights.nodes]
        read = [*output.all_input_nodes, *(x for step in self._steps for x in step.from_host)]
        self._other_places = [(node, places[node]) for node in set(read) if node in places]

    def _can_keep(self, node: Node) -> bool:
        tensor = example(node)
        return is_tensor(node) and is_fixed(tensor.shape) and not why_not_held(tensor, self._device)

    def __call__(self, arguments: list[Any]) -> Any:
        # The graph already has the types that autocast chose.
        with torch._C._DisableAutocast():
            frame = self._run_on_current_weights(arguments + self._constants)
            return map_arg(self._results, frame.value)

    def _run_on_current_weights(self, values: list[Any]) -> Frame:
        """While weights keep still, a GPU starts on their old values as the host checks them."""
        steady = self._steady
        guess = steady.arrays if steady else None
        early = None if guess is None else self._run(values, guess)

        tensors = list(map(values.__getitem__, self._weight_places))
        binding = self._weights.find(tensors)
        arrays = binding.arrays if binding else None
        self._steady = binding if self._may_start_early and binding is self._last else None
        self._last = binding
        if early is not None and arrays is guess:
            return early
        del early, guess
        return self._run(values, self._weights.renew(tensors) if arrays is None else arrays)

    def _run(self, values: list[Any], kept: dict[Node, Array]) -> Frame:
        given = {node: values[place] for node, place in self._other_places}
        frame = Frame(self._device, given, dict(kept), self._downloads)
        for step in self._steps:
            step.run(frame)
            frame.drop(step.last_uses)
        return frame
