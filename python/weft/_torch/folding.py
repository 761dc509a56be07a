"""Finds the work on weights alone, which is done once and not in every call."""

import math
from collections.abc import Callable, Collection

from torch.fx import Node
from torch.fx.node import map_arg

import weft
from weft import Array, Device
from weft._torch.interpreter import Interpreter
from weft._torch.nodes import example, is_tensor, is_view, name_of
from weft._torch.placement import Place
from weft._torch.tensors import is_fixed


def _bytes_of(node: Node) -> int:
    tensor = example(node)
    return int(math.prod(tensor.shape) * tensor.dtype.itemsize)


class Folding:
    """`remaining` are the nodes that each call runs, and `kept` the values that they find ready."""

    def __init__(
        self, places: dict[Node, Place], weights: Collection[Node], results: list[Node]
    ) -> None:
        self.sources: dict[Node, list[Node]] = {weight: [weight] for weight in weights}
        for node, place in places.items():
            if place is Place.TRACED:
                self._consider(node)
        # A view costs nothing, so the call makes it, of what is kept.
        needed = set(results)
        self.remaining: list[Node] = []
        for node in reversed(places):
            if node not in self.sources or (node in needed and is_view(node)):
                self.remaining.append(node)
                needed.update(node.all_input_nodes)
        self.remaining.reverse()
        on_device = {
            source
            for node in self.remaining
            if places[node] is not Place.HOST
            for source in node.all_input_nodes
        }
        self.kept = [
            node
            for node in self.sources
            if (node in on_device if node in weights else node in needed and not is_view(node))
        ]

    def _consider(self, node: Node) -> None:
        """A result that is larger than its weights is cheaper to compute than to keep."""
        inputs = node.all_input_nodes
        if not inputs or not is_tensor(node) or not all(each in self.sources for each in inputs):
            return
        weights = list(dict.fromkeys(weight for each in inputs for weight in self.sources[each]))
        if is_fixed(example(node).shape) and _bytes_of(node) <= sum(map(_bytes_of, weights)):
            self.sources[node] = weights

    def formula(self, node: Node) -> str:
        """Equal for nodes of any graphs that do the same with their `sources`."""
        steps = self._steps(node)
        numbers = {each: f"%{number}" for number, each in enumerate(self.sources[node] + steps)}
        return repr([(name_of(x), map_arg((x.args, x.kwargs), numbers.get)) for x in steps])

    def compute(self, node: Node, upload: Callable[[Node], Array], device: Device) -> Array:
        interpreter = Interpreter(device, {each: upload(each) for each in self.sources[node]})
        interpreter.run(self._steps(node))
        result: Array = interpreter.values[node]
        weft.eval(result)
        return result

    def _steps(self, node: Node) -> list[Node]:
        found, pending = set(), [node]
        while pending:
            if (step := pending.pop()) not in found and step.op == "call_function":
                found.add(step)
                pending.extend(step.all_input_nodes)
        return sorted(found)
