"""Turns a program of `torch.export` into a function of Weft's arrays, and its weights."""

import hashlib
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind, OutputKind
from torch.fx import Node
from torch.fx.node import map_arg
from torch.utils import _pytree as pytree

from weft import Array, Device
from weft._torch.decompositions import decompositions, without_onednn
from weft._torch.folding import Folding
from weft._torch.interpreter import Interpreter
from weft._torch.nodes import is_tensor, name_of
from weft._torch.placement import Place, Placement
from weft._torch.rewrites import rewrite
from weft._torch.runner import constants_of
from weft._torch.tensors import upload

Converted = tuple[Callable[..., Any], dict[str, Array]]


def from_module(
    model: torch.nn.Module,
    args: tuple[Any, ...],
    kwargs: Mapping[str, Any] | None,
    device: Device,
    shared: dict[str, Array] | None = None,
) -> Converted:
    return from_program(torch.export.export(model, args, kwargs), device, shared)


def from_program(
    program: ExportedProgram, device: Device, shared: dict[str, Array] | None = None
) -> Converted:
    """The function has the model's signature and is lazy. The weights are all that it captures.

    Programs of one model that are given the same `shared` get the same arrays.
    """
    with without_onednn():
        program = program.run_decompositions(dict(decompositions()))
    graph, output = program.graph, program.graph.output_node()
    _refuse_writes(program)
    weights, inputs = _weights_and_inputs(program)
    rewrite(graph, weights, device)
    placement = Placement(graph, device)
    _refuse_host_work(placement)
    folding = Folding(placement.places, weights, output.all_input_nodes)
    shared = {} if shared is None else shared

    names = {node: _name(node, folding, weights) for node in folding.kept}
    names |= {node: weights[node][0] for node in output.all_input_nodes if node in weights}
    for node, name in names.items():
        if name not in shared:
            shared[name] = folding.compute(node, lambda x: upload(weights[x][1], device), device)
    kept = {node: shared[name] for node, name in names.items()}
    in_spec, out_spec = program.call_spec

    def function(*args: Any, **kwargs: Any) -> Any:
        ordered = {name: kwargs[name] for name in in_spec.child(1).context}
        given = dict(zip(inputs, pytree.tree_leaves((args, ordered)), strict=True))
        interpreter = Interpreter(device, kept | given)
        interpreter.run(folding.remaining)
        results: Any = map_arg(output.args[0], interpreter.values.__getitem__)
        return _plain(pytree.tree_unflatten(results, out_spec))

    return function, {name: shared[name] for name in names.values()}


def _weights_and_inputs(
    program: ExportedProgram,
) -> tuple[dict[Node, tuple[str, torch.Tensor]], list[Node]]:
    """Each weight has its name and its tensor. Tied weights have one name."""
    stored: dict[Any, Any] = {**program.state_dict, **program.constants}
    tensors = {node: (node.name, x) for node, x in constants_of(program.graph_module).items()}
    inputs = []
    nodes = program.graph.find_nodes(op="placeholder")
    for node, spec in zip(nodes, program.graph_signature.input_specs, strict=True):
        if spec.kind is InputKind.USER_INPUT:
            inputs.append(node)
        else:
            tensors[node] = str(spec.target), stored.get(spec.target)
    first: dict[Any, tuple[str, torch.Tensor]] = {}
    return {
        node: first.setdefault((x.data_ptr(), x.dtype, x.shape, x.stride()), (name, x))
        for node, (name, x) in tensors.items()
        if is_tensor(node)
    }, inputs


def _name(node: Node, folding: Folding, weights: dict[Node, tuple[str, torch.Tensor]]) -> str:
    """What is computed from weights is named after the largest, and after how it was made."""
    if node in weights:
        return weights[node][0]
    sources = [weights[each] for each in folding.sources[node]]
    recipe = repr([folding.formula(node), *(name for name, _ in sources)])
    largest, _ = max(sources, key=lambda source: source[1].numel())
    return f"{largest}.{hashlib.sha256(recipe.encode()).hexdigest()[:12]}"


def _refuse_writes(program: ExportedProgram) -> None:
    for spec in program.graph_signature.output_specs:
        if spec.kind is not OutputKind.USER_OUTPUT:
            raise ValueError(
                f"export: the model writes to {spec.target}, and an exported function has no "
                "state. Call the model's eval(), or return the new value."
            )


def _refuse_host_work(placement: Placement) -> None:
    reasons = {
        Place.HOST: "only PyTorch can run it",
        Place.WAITING: "it depends on values that the host would have to read",
    }
    for node, place in placement.places.items():
        if place in reasons:
            reason = placement.lacking.get(name_of(node), reasons[place])
            raise NotImplementedError(f"export: the model uses {name_of(node)}: {reason}.")


def _plain(results: Any) -> Any:
    """With dicts for classes such as transformers' outputs."""
    if isinstance(results, Mapping):
        return {name: _plain(value) for name, value in results.items() if value is not None}
    if isinstance(results, tuple | list):
        return (list if isinstance(results, list) else tuple)(map(_plain, results))
    return results
