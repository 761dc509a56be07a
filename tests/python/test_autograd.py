"""The transforms themselves: their arguments, nesting, errors and memory."""

import dataclasses

import numpy as np
import pytest
import torch
import weft
from support import assert_close, assert_equal
from weft import nn


def reference(function, *values):
    leaves = [torch.tensor(value, dtype=torch.float64, requires_grad=True) for value in values]
    return torch.autograd.grad(function(*leaves), leaves)


def normal(rng, *shape):
    return rng.standard_normal(shape).astype(np.float32)


def test_an_array_that_is_passed_twice_or_captured_counts_apart(device, rng):
    values = normal(rng, 5)
    x = weft.asarray(values, device=device)
    first, second = weft.grad(lambda a, b: weft.sum(a * a * b + x), argnums=(0, 1))(x, x)
    assert_close(first, 2 * values.astype(np.float64) ** 2)
    assert_close(second, values.astype(np.float64) ** 2)


def test_gradients_come_in_the_form_of_the_arguments(cpu):
    @dataclasses.dataclass
    class Pair:
        scale: weft.Array
        unused: weft.Array

    def loss(tree, power):
        return weft.sum(tree["pair"].scale * tree["list"][0] ** power), {"note": tree["list"][0]}

    ones = weft.ones(3, device=cpu)
    tree = {"pair": Pair(2 * ones, ones), "list": [3 * ones, None]}
    (value, aux), gradients = weft.value_and_grad(loss, has_aux=True)(tree, power=2)
    assert value.item() == 54
    assert aux["note"].tolist() == [3, 3, 3]
    assert gradients["pair"].scale.tolist() == [9, 9, 9]
    assert gradients["pair"].unused.tolist() == [0, 0, 0]
    assert gradients["list"][0].tolist() == [12, 12, 12]
    assert gradients["list"][1] is None


def test_reading_a_value_half_way_loses_nothing(device, rng):
    def loss(x):
        y = weft.tanh(x)
        return weft.sum(y * y) if weft.max(y).item() < 2 else weft.sum(x)

    values = normal(rng, 7)
    (expected,) = reference(lambda x: (x.tanh() ** 2).sum(), values)
    assert_close(weft.grad(loss)(weft.asarray(values, device=device)), expected, atol=1e-6)


def test_a_module_gives_gradients_by_name(device, rng):
    theirs = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.Tanh(), torch.nn.Linear(4, 4))
    ours = nn.Sequential(nn.Linear(4, 4), nn.Tanh(), nn.Linear(4, 4)).to(device)
    ours.load_state_dict(theirs.state_dict())
    for model in (theirs.double(), ours):
        model[2].weight = model[0].weight
        model[0].bias.requires_grad = False
    x = normal(rng, 3, 4)
    (theirs(torch.tensor(x).double()) ** 2).sum().backward()

    gradient = weft.grad(lambda model, x: weft.sum(model(x) ** 2))
    for function in (gradient, weft.compile(gradient)):
        gradients = function(ours, weft.asarray(x, device=device))
        assert list(gradients) == ["0.weight", "2.bias"]
        for name, value in gradients.items():
            assert_close(value, theirs.get_parameter(name).grad, atol=1e-5)


def test_parameters_that_hold_one_array_get_their_own_gradients(cpu):
    shared = weft.ones(2, device=cpu)
    a, b = nn.Parameter(shared), nn.Parameter(shared)
    gradients = weft.grad(lambda _: weft.sum(2 * a + 3 * b + shared))([a, b])
    assert [each.tolist() for each in gradients] == [[2, 2], [3, 3]]


def test_transforms_nest(cpu):
    x = weft.asarray(0.5, dtype=weft.float64, device=cpu)
    assert_close(weft.grad(weft.grad(weft.grad(weft.sin)))(x), -np.cos(0.5))
    # The inner derivative is 1 whatever x is, and does not confuse x with y.
    assert weft.grad(lambda x: x * weft.grad(lambda y: x + y)(x))(x).item() == 1
    assert weft.grad(weft.compile(lambda x: x * weft.stop_gradient(x)))(x).item() == 0.5


def test_vjp_can_be_pulled_back_again_and_in_part(device, rng):
    a, b, g = normal(rng, 2, 3), normal(rng, 3), normal(rng, 2, 3)
    arrays = [weft.asarray(each, device=device) for each in (a, b)]
    (product, total), pullback = weft.vjp(lambda a, b: (a * b, weft.sum(a)), *arrays)
    weft.eval(product)
    for weight in (None, 2.0):
        expected = reference(
            lambda a, b, w=weight: (a * b * torch.tensor(g)).sum() + (w or 0) * a.sum(), a, b
        )
        for gradient, wanted in zip(pullback((g, weight)), expected, strict=True):
            assert_close(gradient, wanted, atol=1e-6)
    with pytest.raises(ValueError, match="form of the tuple"):
        pullback(total)


def test_a_gradient_crosses_devices(device, cpu):
    x = weft.asarray([1.0, 2.0], device=cpu)
    gradient = weft.grad(lambda x: weft.sum(x.to_device(device) ** 2))(x)
    assert gradient.device == cpu
    assert gradient.tolist() == [2, 4]


def test_custom_vjp(cpu):
    x = weft.asarray([0.4, 1.6], device=cpu)
    rounded = weft.custom_vjp(
        lambda x, by: weft.round(x) * by, lambda args, _, g: (g * args[1], None)
    )
    value, gradient = weft.value_and_grad(lambda x: weft.sum(rounded(x, 3) * x))(x)
    assert_close(value, 6 * np.float64(np.float32(1.6)))
    assert_close(gradient, [1.2, 10.8])

    misshapen = weft.custom_vjp(weft.sum, lambda _, __, g: g)
    with pytest.raises(ValueError, match=r"sum gave a gradient of shape \(\)"):
        weft.grad(misshapen)(x)
    with pytest.raises(ValueError, match="captures an array"):
        weft.grad(lambda x: weft.sum(weft.custom_vjp(lambda y: x * y, lambda *_: None)(x)))(x)


def test_a_checkpoint_keeps_its_dropout_mask(device, rng):
    layer = nn.Sequential(nn.Linear(6, 6), nn.Tanh(), nn.Dropout(0.5)).to(device)
    x = weft.asarray(normal(rng, 9, 6), device=device)
    y, pullback = weft.vjp(lambda _: weft.checkpoint(layer)(x), layer)
    weight, bias = (np.asarray(each) for each in layer.parameters())
    kept, inputs = torch.tensor(np.asarray(y) != 0), torch.tensor(np.asarray(x)).double()
    expected = reference(lambda w, b: ((inputs @ w.T + b).tanh() * 2 * kept).sum(), weight, bias)
    for gradient, wanted in zip(pullback(weft.ones_like(y))[0].values(), expected, strict=True):
        assert_close(gradient, wanted, atol=1e-5)


def test_activations_die_in_turn_and_checkpoints_keep_fewer(cpu):
    depth, x = 4, weft.ones((4096, 16), device=cpu)
    weights = [[weft.ones((16, 16), device=cpu) for _ in range(depth)] for _ in range(depth)]
    weft.eval(x, weights)

    def block(h, matrices):
        for matrix in matrices:
            h = weft.tanh(h @ matrix)
        return h

    def activations_held(wrap):
        def loss(weights):
            h = x
            for matrices in weights:
                h = wrap(block)(h, matrices)
            return weft.sum(h)

        return weft.explain(weft.grad(loss)(weights)).temporary_bytes / x.nbytes

    assert activations_held(lambda f: f) <= depth * depth + 4
    assert activations_held(weft.checkpoint) <= 2 * depth + 4


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda x: weft.argmax(x), ValueError, "only through argmax"),
        (lambda x: weft.sum(weft.astype(x > 0, weft.float32)), ValueError, "only through greater"),
        (lambda x: weft.sum(weft.nextafter(x, 0.0)), ValueError, "nextafter has no gradient"),
        (lambda x: x * 2, ValueError, r"shape \(2,\), not one element"),
        (lambda x: 1.0, TypeError, "gave a float"),
    ],
)
def test_what_has_no_gradient_raises(cpu, function, error, message):
    x = weft.asarray([1.0, -2.0], device=cpu)
    with pytest.raises(error, match=message):
        weft.grad(function)(x)
    assert_equal(weft.grad(weft.sum)(x), np.ones(2, np.float32))


def test_integers_and_missing_arguments_are_refused(cpu):
    with pytest.raises(TypeError, match="only floats have gradients"):
        weft.grad(weft.sum)(weft.arange(3, device=cpu))
    with pytest.raises(ValueError, match="argnums is 1"):
        weft.grad(weft.sum, 1)(weft.ones(3, device=cpu))
