"""The runs of nodes that a graph is cut into, and the values that pass between them."""

import functools
import itertools
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from torch.fx import Node
from torch.fx.node import map_arg

from weft import Array, Device
from weft._core.internal import Trace, signature
from weft._torch.interpreter import Interpreter
from weft._torch.nodes import example, is_tensor
from weft._torch.placement import Place
from weft._torch.tensors import Download, upload

_MAX_TRACES = 64


class Frame:
    """The values of one call. A tensor moves to the device, or back, when it is needed there."""

    def __init__(
        self,
        device: Device,
        on_host: dict[Node, Any],
        on_device: dict[Node, Array],
        downloads: dict[Node, Download],
    ) -> None:
        self.device = device
        self.on_host = on_host
        self.on_device = on_device
        self._downloads = downloads

    def value(self, node: Node) -> Any:
        if node not in self.on_host:
            if node not in self._downloads:
                self._downloads[node] = Download(example(node))
            self.on_host[node] = self._downloads[node](self.on_device[node])
        return self.on_host[node]

    def array(self, node: Node) -> Array:
        if node not in self.on_device:
            self.on_device[node] = upload(self.on_host[node], self.device)
        return self.on_device[node]

    def drop(self, nodes: list[Node]) -> None:
        for node in nodes:
            self.on_host.pop(node, None)
            self.on_device.pop(node, None)


class Step:
    """Nodes that PyTorch runs."""

    def __init__(self, nodes: list[Node], kept: Collection[Node]) -> None:
        self.nodes = nodes
        self.last_uses: list[Node] = []
        inside = set(nodes)
        sources = (source for node in nodes for source in node.all_input_nodes)
        self.inputs = [source for source in dict.fromkeys(sources) if source not in inside]
        self.from_host = self.inputs  # Those that it may need as PyTorch has them.
        self.outputs = [node for node in nodes if not inside.issuperset(node.users)]

    def run(self, frame: Frame) -> None:
        for node in self.nodes:
            function: Any = node.target
            args, kwargs = map_arg((node.args, node.kwargs), frame.value)
            frame.on_host[node] = function(*args, **kwargs)


class WaitingStep(Step):
    """Nodes that Weft runs, anew in every call."""

    def __init__(self, nodes: list[Node], kept: Collection[Node]) -> None:
        super().__init__(nodes, kept)
        self._numbers = [node for node in self.inputs if not is_tensor(node)]
        self._arrays = [node for node in self.inputs if is_tensor(node) and node not in kept]
        self._weights = [node for node in self.inputs if node in kept]
        self.from_host = self._numbers + self._arrays
        self._array_outputs = [node for node in self.outputs if is_tensor(node)]
        self._number_outputs = [node for node in self.outputs if not is_tensor(node)]

    def run(self, frame: Frame) -> None:
        numbers = tuple(map(frame.value, self._numbers))
        arrays = list(map(frame.array, self._arrays))
        weights = list(map(frame.on_device.__getitem__, self._weights))
        results, sizes = self._queue(frame.device, numbers, arrays, weights)
        frame.on_device.update(zip(self._array_outputs, results, strict=True))
        frame.on_host.update(zip(self._number_outputs, sizes, strict=True))

    def _queue(
        self, device: Device, numbers: tuple[Any, ...], arrays: list[Array], weights: list[Array]
    ) -> tuple[list[Array], list[Any]]:
        inputs = self.from_host + self._weights
        values = dict(zip(inputs, (*numbers, *arrays, *weights), strict=True))
        Interpreter(device, values).run(self.nodes)
        return [values[x] for x in self._array_outputs], [values[x] for x in self._number_outputs]


@dataclass
class _Traced:
    trace: Trace = field(default_factory=Trace)
    sizes: list[Any] = field(default_factory=list)


class TracedStep(WaitingStep):
    """Nodes that Weft runs as one plan, which is made once for each set of sizes."""

    def __init__(self, nodes: list[Node], kept: Collection[Node]) -> None:
        super().__init__(nodes, kept)
        self._traced = functools.lru_cache(_MAX_TRACES)(lambda numbers, shapes: _Traced())

    def _queue(
        self, device: Device, numbers: tuple[Any, ...], arrays: list[Array], weights: list[Array]
    ) -> tuple[list[Array], list[Any]]:
        traced = self._traced(numbers, signature(arrays))

        def record(inputs: list[Array]) -> list[Array]:
            split = len(arrays)
            results, traced.sizes = WaitingStep._queue(
                self, device, numbers, inputs[:split], inputs[split:]
            )
            return results

        return traced.trace.run(record, arrays + weights), traced.sizes


_KINDS = {Place.HOST: Step, Place.WAITING: WaitingStep, Place.TRACED: TracedStep}


def cut_into_steps(
    nodes: list[Node], places: dict[Node, Place], kept: Collection[Node], results: list[Node]
) -> list[Step]:
    runs = itertools.groupby(nodes, places.__getitem__)
    steps = [_KINDS[place](list(run), kept) for place, run in runs]
    needed = {*results, *kept}
    for step in reversed(steps):
        touched = (node for node in step.inputs + step.nodes if node.op == "call_function")
        step.last_uses = [node for node in touched if node not in needed] if len(steps) > 1 else []
        needed.update(step.inputs)
    return steps
