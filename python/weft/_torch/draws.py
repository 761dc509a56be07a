"""Moves the random numbers of a graph to the device. PyTorch draws only their seeds."""

from typing import Any

import torch
from torch.fx import Graph, Node

from weft import Device
from weft._torch.lowerings.random import DRAWS
from weft._torch.nodes import ON_HOST, example, example_tensors
from weft._torch.table import aten
from weft._torch.tensors import why_not_held


def draw_on_device(graph: Graph, device: Device) -> None:
    """Each draw becomes a function of its seed, so a backward pass can repeat it."""
    draws = [node for node in graph.nodes if _can_move(node, device)]
    if not draws:
        return
    seeds = _insert_seeds(graph, len(draws), example(draws[0]).fake_mode)
    for number, node in enumerate(draws):
        node.target = DRAWS[node.target]
        node.args = seeds, number, *node.args
        node.kwargs = {}


def _can_move(node: Node, device: Device) -> bool:
    if node.target not in DRAWS or ON_HOST in node.meta or node.kwargs.get("generator") is not None:
        return False
    tensors = (x for each in (node, *node.all_input_nodes) for x in example_tensors(each))
    return not any(why_not_held(tensor, device) for tensor in tensors)


def _insert_seeds(graph: Graph, count: int, fake_mode: Any) -> Node:
    """They come first, so that they cut no plan in two."""
    kind: dict[str, Any] = {"dtype": torch.int32, "device": "cpu"}
    with graph.inserting_before(next(x for x in graph.nodes if x.op != "placeholder")):
        seeds = graph.call_function(aten.randint.low, (-(2**31), 2**31, [count, 2]), kind)
    with fake_mode:
        seeds.meta["val"] = torch.empty(count, 2, **kind)
    seeds.meta[ON_HOST] = True
    return seeds
