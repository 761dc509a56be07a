"""Compares a function's gradients with those that PyTorch finds in f64."""

from typing import Any, NamedTuple

import numpy as np
import torch
import weft
from support import assert_close


class Case(NamedTuple):
    """An input is a shape, for values from `low` to `high`, or the values themselves."""

    name: str
    ours: Any
    theirs: Any
    inputs: list
    low: float = -2
    high: float = 2


def _listed(result):
    return list(result) if isinstance(result, tuple | list) else [result]


def _values(case, rng, dtype):
    drawn = [
        rng.uniform(case.low, case.high, each) if isinstance(each, tuple) else each
        for each in case.inputs
    ]
    return [torch.tensor(np.asarray(each)).to(getattr(torch, dtype)).double() for each in drawn]


def _our_gradients(function, weights):
    def gradients(*inputs):
        _, pullback = weft.vjp(lambda *x: _listed(function(*x)), *inputs)
        return pullback([weight.numpy() for weight in weights])

    return gradients


def _their_gradients(function, weights):
    def gradients(*inputs):
        total = sum((y * w).sum() for y, w in zip(_listed(function(*inputs)), weights, strict=True))
        total = total + 0 * sum(x.flatten()[:0].sum() for x in inputs)
        return torch.autograd.grad(total, inputs, create_graph=True)

    return gradients


# Of the largest gradient: a few dozen roundings of the type, for formulas and their sums.
TOLERANCES = {"float64": 1e-12, "float32": 2e-5, "float16": 4e-3, "bfloat16": 3e-2}


def check_gradients(case, rng, device, dtype="float32", order=1):
    values = [each.requires_grad_() for each in _values(case, rng, dtype)]
    ours, theirs = case.ours, case.theirs
    for _ in range(order):
        shapes = [y.shape for y in _listed(theirs(*values))]
        weights = [torch.tensor(rng.integers(-8, 9, shape) / 4) for shape in shapes]
        ours, theirs = _our_gradients(ours, weights), _their_gradients(theirs, weights)
    arrays = [weft.asarray(x.detach().numpy(), dtype=dtype, device=device) for x in values]
    gradients = ours(*arrays)
    weft.eval(gradients)
    for number, (got, wanted) in enumerate(zip(gradients, theirs(*values), strict=True)):
        assert str(got.dtype) == dtype
        scale = np.abs(np.nan_to_num(wanted.detach().numpy(), posinf=0, neginf=0)).max(initial=0)
        try:
            assert_close(got, wanted.detach(), atol=TOLERANCES[dtype] * max(scale, 0.1))
        except AssertionError as error:
            raise AssertionError(f"{case.name}, input {number}, {dtype}: {error}") from None
