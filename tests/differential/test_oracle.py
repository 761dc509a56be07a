"""The oracle admits what PyTorch computes, so that it blames Weft for nothing that is right."""

import numpy as np
import oracle
import pytest
import torch
from graph_data import Chain
from oracle.bounds import exactly


def bounds_of_gradient(steps, x):
    result, pull_back = oracle.vjp(Chain(*steps), exactly("float32", x))
    return pull_back(exactly("float32", np.ones(result.shape)))[0]


def test_a_gradient_may_round_where_its_terms_cancel():
    weights = torch.tensor([[3.0, 3, 1, -2, -2, -3]])
    x = torch.ones(1, requires_grad=True)
    (x @ weights).mean().backward()
    constant = exactly("float32", weights)
    bounds = bounds_of_gradient(
        [lambda x: oracle.matmul(x, constant), lambda x: oracle.mean(x, None)], [1]
    )
    assert bounds.admits(x.grad.numpy()).all()
    assert bounds.admits(np.array([2.0**-24])).all()  # another order of the sum
    assert not bounds.admits(np.array([1e-5])).any()


def test_a_gradient_through_a_dropped_nan_is_not_called_zero():
    weights = torch.tensor([[1, np.nan]])
    x = torch.ones(1, requires_grad=True)
    (x @ weights)[0].backward()
    assert x.grad.isnan().all()
    constant = exactly("float32", weights)
    with pytest.raises(oracle.Undefined):
        bounds_of_gradient([lambda x: oracle.matmul(x, constant), lambda x: x[0]], [1])
