"""Changes to a graph that keep its meaning."""

from collections import Counter
from collections.abc import Collection
from typing import Any

import torch
from torch.fx import Graph, Node
from torch.fx.node import map_arg

from weft import Device
from weft._torch.lowerings.convolution import store_channels_last
from weft._torch.lowerings.layers import norm_scale, scale_filters, shift_bias
from weft._torch.lowerings.shapes import read_strided
from weft._torch.nodes import ON_HOST, example, first_input, is_item, is_tensor, is_view, owner
from weft._torch.table import aten
from weft._torch.tensors import is_fixed, memory_order, spacing, why_not_held


def rewrite(graph: Graph, weights: Collection[Node], device: Device) -> None:
    """What every graph needs before it runs on a device."""

    def calls(target: Any) -> list[Node]:
        return list(graph.find_nodes(op="call_function", target=target))

    def can_prepare(filters: Any, is_transposed: Any) -> bool:
        like = example(filters)
        is_lowered = like.is_floating_point() and why_not_held(like, device) is None
        return is_lowered and not is_transposed and filters in weights

    for node in calls(aten._assert_tensor_metadata.default):
        graph.erase_node(node)
    for node in calls(aten.as_strided.default):
        _stride_over_owner(node, device)
    for node in calls(aten.convolution.default):
        if can_prepare(filters=node.args[1], is_transposed=node.args[6]):
            _fold_batch_norm(node, weights)
            _put_channels_last(node, place=1)
    for node in calls(aten.convolution_backward.default):
        if can_prepare(filters=node.args[2], is_transposed=node.args[7]):
            _put_channels_last(node, place=2)  # So it shares the forward graph's copy.
    for node in list(graph.nodes):
        if is_item(node) and not node.users:
            graph.erase_node(node)
        elif is_item(node) and first_input(node).next is not node:
            first_input(node).append(node)  # No other work comes between results.


def _insert(before: Node, target: Any, *args: Any, like: torch.Tensor) -> Node:
    with before.graph.inserting_before(before):
        node = before.graph.call_function(target, args)
    node.meta["val"] = like
    return node


def _blank(shape: Any, dtype: torch.dtype) -> torch.Tensor:
    """Metadata for a new node, in no memory."""
    return torch.empty((), dtype=dtype, device="cpu").expand(shape)


def _stride_over_owner(node: Node, device: Device) -> None:
    """Strides refer to the memory under a view, which an array does not have."""
    view, size, stride, *given = node.args
    memory = owner(first_input(node))
    tensor = example(memory)
    if not is_tensor(memory) or tensor.dtype != example(node).dtype:
        return
    start = (
        given[0] if given and given[0] is not None else example(first_input(node)).storage_offset()
    )
    if spacing(tensor) == "dense" and why_not_held(tensor, device) is None:
        base = tensor.storage_offset()
        offset = start if is_fixed([base]) and base == 0 else example(node).storage_offset() - base
        arguments = memory, memory_order(tensor), size, stride, offset
        node.replace_all_uses_with(_insert(node, read_strided, *arguments, like=example(node)))
        node.graph.erase_node(node)
    elif view is not memory:
        node.update_arg(0, _host_view(first_input(node), before=node))


def _fold_batch_norm(convolution: Node, weights: Collection[Node]) -> None:
    """The new bias is at least f32, since 16 bits would double the error of a deep network."""
    norm = next(iter(convolution.users), convolution)
    is_norm = norm.target is aten._native_batch_norm_legit_no_training.default
    if not is_norm or len(convolution.users) > 1:
        return
    arguments: Any = *convolution.args[1:3], *norm.args[1:]
    filters, bias, gain, shift, mean, variance, _, eps = arguments
    results = [user for user in norm.users if user.users]
    if any(x is not None and x not in weights for x in (bias, gain, shift, mean, variance)):
        return
    if isinstance(eps, Node) or any(result.args[1] != 0 for result in results):
        return
    like = example(filters)
    vector = _blank(like.shape[:1], torch.promote_types(like.dtype, torch.float32))
    scale = _insert(convolution, norm_scale, gain, variance, eps, like=vector)
    convolution.update_arg(1, _insert(convolution, scale_filters, filters, scale, like=like))
    convolution.update_arg(
        2, _insert(convolution, shift_bias, bias, mean, scale, shift, like=vector)
    )
    for result in list(norm.users):
        result.replace_all_uses_with(convolution)
        norm.graph.erase_node(result)
    norm.graph.erase_node(norm)


def _put_channels_last(convolution: Node, place: int) -> None:
    """As they are in the images that convolutions give. Otherwise each call would copy them so."""
    filters: Any = convolution.args[place]
    like = example(filters)
    outputs, channels, *kernel = like.shape
    if channels == 1 or max(kernel) == 1:
        return
    stored_like = _blank((outputs, *kernel, channels), like.dtype)
    stored = _insert(convolution, store_channels_last, filters, like=stored_like)
    order = [0, like.ndim - 1, *range(1, like.ndim - 1)]
    view = _insert(convolution, aten.permute.default, stored, order, like=like)
    convolution.update_arg(place, view)


def _host_view(node: Node, before: Node) -> Node:
    """A copy of the chain of views that ends in `node`, for PyTorch to run."""
    if not is_view(node):
        return node
    source = first_input(node)
    copied_source = _host_view(source, before)
    with node.graph.inserting_before(before):
        copy = node.graph.node_copy(node, lambda x: copied_source if x is source else x)
    copy.meta[ON_HOST] = True
    return copy


def keep_aliases(graph: Graph) -> None:
    """Results that share memory, with an input or each other, become views made by PyTorch."""
    output = graph.output_node()
    owners = Counter(map(owner, output.all_input_nodes))

    def for_caller(node: Node) -> Node:
        if not is_view(node):
            return node
        is_shared = owners[owner(node)] > 1 or owner(node).op != "call_function"
        return (
            _host_view(node, output) if is_shared or spacing(example(node)) == "overlap" else node
        )

    output.args = map_arg(output.args, for_caller)
    for node in reversed(graph.nodes):
        if is_view(node) and not node.users:
            graph.erase_node(node)
