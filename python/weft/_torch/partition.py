"""Splits AOTAutograd's joint graph into a forward and a backward one."""

from typing import Any

from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch.fx import GraphModule, Node
from torch.utils.checkpoint import CheckpointPolicy

from weft._torch import lowerings
from weft._torch.lowerings.layers import CPU_ATTENTION, attention
from weft._torch.nodes import example_tensors, first_input, is_item, is_view, owner


def partition(joint: GraphModule, inputs: Any, **options: Any) -> Any:
    """The backward graph computes the activations again, from the inputs.

    Saving them would copy each to the host and back, even if `backward` is never called.
    """
    outputs = joint.graph.output_node().meta["desc"]
    written = [each.mutated_input for each in outputs if hasattr(each, "mutated_input")]

    def can_repeat(node: Node) -> bool:
        if is_item(node):
            return can_repeat(first_input(node))
        sources = (owner(source).meta.get("desc") for source in node.all_input_nodes)
        reads_written = not is_view(node) and any(source in written for source in sources)
        return lowerings.find(node.target) is not None and not reads_written

    for node in joint.graph.nodes:
        if node.target is CPU_ATTENTION:
            node.target = attention
        if node.op == "call_function" and example_tensors(node):
            policy = (
                CheckpointPolicy.MUST_RECOMPUTE if can_repeat(node) else CheckpointPolicy.MUST_SAVE
            )
            node.meta.update(recompute=policy, ac_graph_id=0)
    return min_cut_rematerialization_partition(joint, inputs, **options)
