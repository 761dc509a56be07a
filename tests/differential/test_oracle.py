"""The oracle admits what PyTorch computes, so that it blames Weft for nothing that is right."""

import numpy as np
import oracle
import pytest
import torch
from graph_data import Chain, values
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


@pytest.mark.parametrize("order", ["C", "F"])
def test_correlated_rounding_is_told_in_any_layout(order):
    """A plain loop is at 1.45 times the bound here, and so is PyTorch in one of the layouts."""
    terms = torch.tensor(values("whole", (2, 256), "float32", 900)).log_softmax(1)
    weights = exactly("float32", np.full((256, 8), -3.0, order=order))
    with pytest.raises(oracle.Undefined):
        oracle.matmul(exactly("float32", terms), weights)
    varied = exactly("float32", values("normal", (2, 256), "float32", 900))
    assert oracle.matmul(varied, weights).inexact.all()


def test_a_convolution_by_a_lone_zero_keeps_nan():
    x, weight = torch.tensor([[[[np.inf, 1, np.nan]]]]), torch.zeros(1, 1, 1, 1)
    operands = exactly("float32", x), exactly("float32", weight)
    with np.errstate(invalid="ignore"):
        bounds = oracle.conv2d(*operands, None, (1, 1), (0, 0), (1, 1), 1)
    assert bounds.nan.tolist() == (x * weight).isnan().tolist()
