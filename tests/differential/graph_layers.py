"""The moves of neural networks: see graph_moves.py."""

import math
import re

import graph_moves as moves
import numpy as np
import oracle
from graph_builder import afford

LINEAR = [moves.reshape, moves.view, moves.index, moves.gather, moves.scatter, moves.sliding]
LINEAR += [moves.join, moves.extend, moves.reduce, moves.scan, moves.matmul, moves.einsum]
NOT_LINEAR = re.compile(r"max|min|prod|var|std|any|all|count|relu|dtype='|nan|inf|1e30")


def as_float(b, name, x):
    name = name if x.is_float else b.make(f"weft.astype({name}, {b.float!r})")
    return name, b.arrays[name].dtype


def linears(b, name, x):
    """Products of one input, alone or as a gate."""
    (name, dtype), size = as_float(b, name, x), b.size()
    afford(*x.shape[:-1], size)
    products = []
    for _ in range(1 + b.below(3)):
        bias = b.shaped((size,), dtype) if b.chance(0.4) else None
        products.append(b.make(f"F.linear({name}, {b.shaped((size, x.shape[-1]), dtype)}, {bias})"))
    if b.chance(0.5):
        b.make(f"weft.multiply(F.relu({products[0]}), {products[-1]})")


def normalise(b, name, x):
    name, dtype = as_float(b, name, x)
    if b.chance(0.5):
        b.make(f"F.{b.pick(['softmax', 'log_softmax'])}({name}, {b.below(x.ndim)})")
    elif x.size:
        weight = b.shaped(x.shape[-1:], dtype) if b.chance(0.5) else None
        b.make(f"F.{b.pick(['rms_norm', 'layer_norm'])}({name}, {x.shape[-1]}, {weight}, eps=0.01)")


def decode(b, name, x):
    """The parts of a language model's layer, on a few rows."""
    last = b.shaped((1 + b.below(9), b.pick([b.size(), 64, 192, 256])), b.float)
    for move in (
        normalise,
        linears,
        b.pick([moves.mirror, moves.binary, moves.reduce, moves.assign]),
        linears,
    ):
        if b.chance(0.75):
            move(b, last, b.arrays[last])
            last = b.lines[-1].name


def spatial(b, name, x):
    def pair(*choices):
        return b.pick(choices), b.pick(choices)

    if x.ndim != 4 or not x.size:
        name = b.shaped((1 + b.below(2), b.size() % 70 or 1, *(b.size() % 20 + 1 for _ in "hw")))
    name, dtype = as_float(b, name, x := b.arrays[name])
    size, stride = pair(1, 2, 3, 3, 5), pair(1, 1, 2, 3)
    padding = tuple(b.below(k // 2 + 1) for k in size)
    if b.chance(0.35):
        b.make(f"F.{b.pick(['max', 'avg'])}_pool2d({name}, {size}, {stride}, {padding})")
        return
    groups = b.pick([1, 1, x.shape[1], math.gcd(x.shape[1], 4)])
    out = groups * (b.size() % 70 + 1 if groups < 5 else 1 + b.below(2))
    afford(x.shape[0], out, *x.shape[2:])
    weight = b.shaped((out, x.shape[1] // groups, *size), dtype)
    bias = b.shaped((out,), dtype) if b.chance(0.5) else None
    b.make(f"F.conv2d({name}, {weight}, {bias}, {stride}, {padding}, {pair(1, 1, 2)}, {groups})")


def attend(b, name, x):
    if x.ndim != 4 or not x.size:
        name = b.shaped((1 + b.below(2), b.pick([1, 2, 4]), b.size() % 200, b.size() % 130 or 1))
    name, dtype = as_float(b, name, x := b.arrays[name])
    batch, heads, queries, size = x.shape
    keys, shared = b.size(), b.pick([heads, heads, 1, math.gcd(heads, 2)])
    afford(batch, heads, queries, keys)
    k = b.shaped((batch, shared, keys, size), dtype)
    v = b.shaped((batch, shared, keys, b.pick([size, size, b.size() % 130 + 1])), dtype)
    shape = (*b.part((batch, heads)), queries, keys)
    seen = b.shaped(shape, b.pick(["bool", dtype])) if b.chance(0.4) else None
    options = f"is_causal={seen is None and b.chance(0.5)}, enable_gqa=True"
    b.make(f"F.scaled_dot_product_attention({name}, {k}, {v}, {seen}, {options})")


def gradient(b, name, x):
    """Of a few moves in a row, where each is linear in the result of the last."""
    if x.dtype != "float32" or x.size > 64:
        name = b.shaped([2 + b.below(n) for n in b.pick([(9,), (7, 7), (3, 3, 3)])], "float32")
    last, steps = name, []
    for _ in range(1 + b.below(4)):
        b.pick(LINEAR)(b, last, b.arrays[last])
        line = b.lines[-1]
        step, uses = re.subn(rf"\b{last}\b", "x", line.text.partition(" = ")[2])
        is_tame = all(np.all(np.abs(b.arrays[each].high * 1.0) < 1e6) for each in line.names)
        is_linear = uses == 1 and line.dtype == "float32" and not NOT_LINEAR.search(step)
        if is_linear and is_tame and oracle.can_probe(b.arrays[last], b.arrays[line.name]):
            last, steps = line.name, [*steps, f"lambda x: {step}"]
    seed = b.input(b.arrays[last].shape, "float32", "whole")
    b.make(f"weft.vjp(Chain({', '.join(steps)}), {name})[1]({seed})[0]")


LAYERS = {linears: 2, normalise: 2, decode: 1, spatial: 1.5, attend: 1, gradient: 1.5}
