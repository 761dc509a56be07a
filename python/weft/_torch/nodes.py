"""What the nodes of an FX graph tell about themselves."""

import operator
from typing import Any

import torch
from torch.fx import Node
from torch.utils._pytree import tree_leaves

ON_HOST = "weft_on_host"  # In a node's metadata.


def example(node: Node) -> Any:
    """Its value while the graph was traced. Tensors have no data, and sizes may be symbolic."""
    return node.meta.get("val")


def example_tensors(node: Node) -> list[torch.Tensor]:
    return [leaf for leaf in tree_leaves(example(node)) if isinstance(leaf, torch.Tensor)]


def is_tensor(node: Node) -> bool:
    return isinstance(example(node), torch.Tensor)


def first_input(node: Node) -> Node:
    return node.all_input_nodes[0]


def is_item(node: Node) -> bool:
    """Whether it picks one of an operation's results."""
    return node.target is operator.getitem


def is_view(node: Node) -> bool:
    return is_view(first_input(node)) if is_item(node) else getattr(node.target, "is_view", False)


def owner(node: Node) -> Node:
    """The node whose memory it shows."""
    return owner(first_input(node)) if is_view(node) else node


def name_of(node: Node) -> str:
    """Of its operation, as PyTorch prints it."""
    is_operator = isinstance(node.target, torch._ops.OperatorBase)
    return str(node.target) if is_operator else getattr(node.target, "__name__", node.name)
