"""The losses' values and gradients, against PyTorch's in f64."""

import numpy as np
import pytest
import torch
import weft
from gradient_check import Case, check_gradients
from support import assert_close
from weft import nn

_fixed = np.random.default_rng(0)
LABELS = np.array([4, 0, 2, 2, 1, 3])
GRID = _fixed.integers(0, 5, (3, 2, 4))
WEIGHTS = np.array([0.5, 2, 0, 1, 3])
SHARES = _fixed.dirichlet(np.ones(5), 6)
GRID_SHARES = np.moveaxis(_fixed.dirichlet(np.ones(5), (3, 2, 4)), -1, 1)
HUGE = np.round(_fixed.normal(size=(6, 5)) * 1e4)
MASKED = np.where(np.arange(5) == (LABELS[:, None] + 1) % 5, -np.inf, SHARES)
BITS = _fixed.integers(0, 2, (6, 5)).astype(float)
SMOOTH = {"label_smoothing": 0.2}

# The layer, its input or that's shape, its target, and its options.
CASES = {
    "classes": ("CrossEntropyLoss", (6, 5), LABELS, {}),
    "one sample": ("CrossEntropyLoss", (5,), np.array(3), {"weight": WEIGHTS}),
    "weights": ("CrossEntropyLoss", (6, 5), LABELS, {"weight": WEIGHTS}),
    "ignored by default": ("CrossEntropyLoss", (6, 5), np.where(LABELS == 2, -100, LABELS), {}),
    "smoothing": ("CrossEntropyLoss", (6, 5), LABELS, SMOOTH | {"ignore_index": 2}),
    "K-d": (
        "CrossEntropyLoss",
        (3, 5, 2, 4),
        GRID,
        SMOOTH | {"weight": WEIGHTS, "ignore_index": 1},
    ),
    "shares": ("CrossEntropyLoss", (6, 5), SHARES, {}),
    "K-d shares": ("CrossEntropyLoss", (3, 5, 2, 4), GRID_SHARES, SMOOTH | {"weight": WEIGHTS}),
    "huge logits": ("CrossEntropyLoss", HUGE, LABELS, {}),
    "huge logits, smoothed": ("CrossEntropyLoss", HUGE, LABELS, SMOOTH),
    "masked classes": ("CrossEntropyLoss", MASKED, LABELS, {}),
    "nll": ("NLLLoss", (6, 5), LABELS, {}),
    "K-d nll": ("NLLLoss", (3, 5, 2, 4), GRID, {"weight": WEIGHTS, "ignore_index": 1}),
    "bce": ("BCELoss", SHARES, SHARES[::-1], {"weight": WEIGHTS}),
    "bce at its ends": ("BCELoss", BITS, BITS[::-1], {}),
    "bce of logits": (
        "BCEWithLogitsLoss",
        (6, 5),
        SHARES,
        {"weight": SHARES, "pos_weight": WEIGHTS},
    ),
    "bce of huge logits": ("BCEWithLogitsLoss", HUGE * BITS[::-1], BITS, {}),
    "mse": ("MSELoss", (6, 5), SHARES, {}),
    "l1": ("L1Loss", BITS, BITS[::-1], {}),
}


def check(name, reduction, rng, device):
    kind, given, target, options = CASES[name]

    def loss(layers, convert):
        settings = {k: convert(v) if isinstance(v, np.ndarray) else v for k, v in options.items()}
        layer = getattr(layers, kind)(**settings, reduction=reduction)
        return lambda x: layer(x, convert(target))

    def in_f32(x):
        return np.array(x, np.float32 if x.dtype == float else x.dtype)

    def to_torch(x):
        return torch.from_numpy(in_f32(x).astype(x.dtype))

    def to_weft(x):
        return weft.asarray(in_f32(x), device=device)

    ours, theirs = loss(nn, to_weft), loss(torch.nn, to_torch)
    x = rng.uniform(-3, 3, given) if isinstance(given, tuple) else given
    assert_close(ours(to_weft(x)), theirs(to_torch(x)), ulps=16, atol=2e-6)
    check_gradients(Case(f"{name}, {reduction}", ours, theirs, [x]), rng, device)


def test_values_and_gradients(rng, device, sweep):
    cases = [(name, reduction) for name in CASES for reduction in ("mean", "sum", "none")]
    for name, reduction in sweep(cases, 5):
        check(name, reduction, rng, device)


@pytest.mark.parametrize(
    "name",
    ["cross_entropy", "binary_cross_entropy", "binary_cross_entropy_with_logits", "mse_loss"],
)
def test_targets_have_gradients_too(name, rng, cpu):
    ours, theirs = getattr(nn.functional, name), getattr(torch.nn.functional, name)
    check_gradients(Case(name, ours, theirs, [(6, 5), (6, 5)], 0.1, 0.9), rng, cpu)


def test_a_batch_that_is_all_ignored_has_no_mean_and_no_gradient(device):
    labels = weft.asarray([-100, -100], device=device)
    loss, gradient = weft.value_and_grad(nn.CrossEntropyLoss())(
        weft.ones((2, 3), device=device), labels
    )
    assert np.isnan(float(loss))
    assert gradient.tolist() == [[0] * 3] * 2


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
def test_smoothed_labels_without_weight(reduction, cpu):
    arrays = SHARES[2:4], LABELS[2:4], WEIGHTS
    ours = nn.functional.cross_entropy(
        *(weft.asarray(x, device=cpu) for x in arrays), reduction=reduction, **SMOOTH
    )
    theirs = torch.nn.functional.cross_entropy(
        *map(torch.from_numpy, arrays), reduction=reduction, **SMOOTH
    )
    assert_close(ours, theirs, ulps=16)


@pytest.mark.parametrize("layer", [nn.CrossEntropyLoss, nn.NLLLoss])
def test_a_label_out_of_range_raises(layer, device):
    logits = weft.asarray(SHARES[:2], dtype="float32", device=device)
    for label in (5, -1, 2**32):
        labels = weft.asarray([0, label], device=device)
        for result in weft.value_and_grad(layer())(logits, labels):
            with pytest.raises(IndexError, match="out of range"):
                np.asarray(result)


def test_arguments_that_do_not_fit_are_refused(cpu):
    x, labels = weft.ones((6, 5), device=cpu), weft.asarray(LABELS, device=cpu)
    for call, text in [
        (lambda: nn.CrossEntropyLoss()(x, labels[:5]), r"class numbers of shape \(6,\)"),
        (lambda: nn.CrossEntropyLoss()(x, labels * 1.0), "class numbers"),
        (lambda: nn.CrossEntropyLoss(labels)(x, labels), "one for each class"),
        (lambda: nn.CrossEntropyLoss(label_smoothing=2)(x, labels), "label_smoothing"),
        (lambda: nn.MSELoss()(x[:, :1], labels), r"\(6, 1\) and the target \(6,\)"),
        (lambda: nn.L1Loss(reduction="average")(x, x), "average"),
    ]:
        with pytest.raises(ValueError, match=text):
            call()
