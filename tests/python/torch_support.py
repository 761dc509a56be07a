"""For the tests of the torch.compile back end."""

import torch
from torch.utils._pytree import tree_leaves


def compiled(model, device, *, strict=True, fallback_random=False, **settings):
    options = {"device": device, "strict": strict, "fallback_random": fallback_random}
    return torch.compile(model, backend="weft", options=options, **settings)


def tensors_of(results):
    return [leaf for leaf in tree_leaves(results) if isinstance(leaf, torch.Tensor)]


def assert_matches(actual, expected, tolerance=1e-4):
    """Each tensor, within a share of its largest value, which must not be so small as to hide."""
    actual, expected = tensors_of(actual), tensors_of(expected)
    assert len(actual) == len(expected) > 0
    for ours, theirs in zip(actual, expected, strict=True):
        largest = float(theirs.detach().abs().max())
        assert 1e-3 < largest < 1e6
        torch.testing.assert_close(ours, theirs, rtol=0, atol=tolerance * largest)


def randomized(model, *calibration):
    """In eval mode, with weights that keep activations near 1, and no two parameters alike.

    Batch norms get the statistics of one batch, and are then moved off them.
    """
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            if parameter.ndim > 1 and "layer_scale" not in name:
                parameter.normal_(0, parameter[0].numel() ** -0.5)
            elif name.endswith("bias"):
                parameter.normal_(0, 0.2)
            else:
                parameter.uniform_(0.5, 1.5)
        norms = [each for each in model.eval().modules() if isinstance(each, torch.nn.BatchNorm2d)]
        for norm in norms:
            norm.train().momentum = 1
        if norms:
            model(*calibration)
        for norm in norms:
            norm.momentum = 0.1
            norm.running_var.mul_(torch.rand_like(norm.running_var) / 2 + 0.75).add_(0.01)
    return model.eval()
