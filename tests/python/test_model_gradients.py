"""Gradients through layers with state or several inputs, and through whole models."""

import numpy as np
import pytest
import torch
import weft
from support import assert_close
from weft import nn


def compare(ours, theirs, values, device, call=lambda model, x, _: model(x)):
    """`call` also gets a way to bring constants along."""
    ours = ours.to(device)
    for parameter in theirs.parameters():
        torch.nn.init.uniform_(parameter, -1, 1, torch.Generator().manual_seed(parameter.numel()))
    ours.load_state_dict(theirs.state_dict())
    x = torch.tensor(values, dtype=torch.float64, requires_grad=True)
    torch.sin(call(theirs.double(), x, torch.tensor)).sum().backward()

    def upload(constant):
        return weft.asarray(constant, device=device)

    def loss(model, x):
        return weft.sum(weft.sin(call(model, x, upload)))

    by_name, of_input = weft.grad(loss, argnums=(0, 1))(ours, upload(values.astype(np.float32)))
    wanted = {name: parameter.grad for name, parameter in theirs.named_parameters()}
    assert by_name.keys() == wanted.keys()
    scale = max(float(each.abs().max()) for each in [x.grad, *wanted.values()])
    for got, expected in [(of_input, x.grad), *((by_name[key], wanted[key]) for key in wanted)]:
        assert_close(got, expected, atol=2e-5 * scale)


@pytest.mark.parametrize("need_weights", [False, True])
def test_multihead_attention(cpu, rng, need_weights):
    def call(model, x, up):
        hidden = up([[False, False, True], [False, False, False]])
        output, weights = model(x, x[:3, :, :4], x[2:, :, 2:], hidden, need_weights)
        return output + (weights[0, :, :1, None] if need_weights else 0)

    layers = [
        library.MultiheadAttention(8, 2, add_bias_kv=True, kdim=4, vdim=6)
        for library in (nn, torch.nn)
    ]
    compare(*layers, rng.standard_normal((5, 2, 8)), cpu, call)


@pytest.mark.parametrize("max_norm", [None, 0.9])
def test_an_embedding_leaves_its_padding_row_alone(cpu, rng, max_norm):
    layers = [library.Embedding(5, 3, 2, max_norm) for library in (nn, torch.nn)]
    compare(*layers, rng.standard_normal(3), cpu, lambda model, x, up: model(up([4, 0, 4, 2])) * x)


def test_scale_grad_by_freq_is_refused(cpu):
    def loss(weight):
        indices = weft.asarray([0, 0], device=cpu)
        return weft.sum(nn.functional.embedding(indices, weight, scale_grad_by_freq=True))

    weight = weft.ones((2, 3), device=cpu)
    assert loss(weight).item() == 6
    with pytest.raises(ValueError, match="scale_grad_by_freq"):
        weft.grad(loss)(weight)


def test_a_built_model(cpu, rng):
    builder = nn.ModelBuilder((2, 3, 6, 6), device=cpu).conv2d(4, 3).group_norm(2).gelu()
    builder.add(nn.Upsample(scale_factor=1.5, mode="bilinear")).max_pool(2).flatten().linear(3)
    theirs = torch.nn.Sequential(
        torch.nn.Conv2d(3, 4, 3),
        torch.nn.GroupNorm(2, 4),
        torch.nn.GELU(),
        torch.nn.Upsample(scale_factor=1.5, mode="bilinear"),
        torch.nn.MaxPool2d(2),
        torch.nn.Flatten(),
        torch.nn.Linear(36, 3),
    )
    compare(builder.build(), theirs, rng.standard_normal((2, 3, 6, 6)), cpu)


@pytest.mark.parametrize("flash", [True, False])
def test_self_attention_with_dropout_has_the_slope_of_its_values(cpu, rng, flash):
    layer = nn.SelfAttention(
        8, 4, 0.3, is_causal=True, num_kv_heads=2, flash=flash, device=cpu, dtype=weft.float64
    )
    x, direction = (weft.asarray(each, device=cpu) for each in rng.standard_normal((2, 2, 5, 8)))

    def loss(x):
        weft.random.seed(1)
        return weft.sum(weft.sin(layer(x)))

    step = 1e-6
    slope = (loss(x + step * direction) - loss(x - step * direction)).item() / (2 * step)
    assert weft.sum(weft.grad(loss)(x) * direction).item() == pytest.approx(slope, rel=1e-6)


def test_a_pipeline(cpu, rng):
    pipeline = weft.PipelineBuilder(cpu).step("tanh").step(lambda x: x * x).build()
    values = rng.standard_normal(4).astype(np.float32)
    expected = 2 * np.tanh(values) / np.cosh(values.astype(np.float64)) ** 2
    x = weft.asarray(values, device=cpu)
    pipeline(x)
    assert_close(weft.grad(lambda x: weft.sum(pipeline(x)))(x), expected, atol=1e-6)
