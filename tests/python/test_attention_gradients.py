"""Attention's gradients, which are computed a block of queries at a time."""

import numpy as np
import pytest
import torch
import weft
from gradient_check import Case, check_gradients
from weft.nn.functional import scaled_dot_product_attention as ours

theirs = torch.nn.functional.scaled_dot_product_attention


def shapes(queries, keys, heads=2, kv_heads=2, size=8, value_size=8):
    return [(2, heads, queries, size), (2, kv_heads, keys, size), (2, kv_heads, keys, value_size)]


def same(inputs, **keywords):
    return Case(
        f"{inputs}{keywords}",
        lambda *x: ours(*x, **keywords),
        lambda *x: theirs(*x, **keywords),
        inputs,
    )


HIDING_A_ROW = (np.arange(35).reshape(5, 7) % 3 != 0) & (np.arange(5) != 2)[:, None]
CASES = [
    same(shapes(20, 33, value_size=4)),
    same(shapes(33, 33), is_causal=True, scale=0.3),
    same(shapes(9, 12, heads=6), enable_gqa=True),
    same(shapes(5, 3, size=260)),
    same([*shapes(6, 7), (2, 6, 7)]),
    Case(
        "a hidden row",
        lambda *x: ours(*x, weft.asarray(HIDING_A_ROW, device=x[0].device)),
        lambda *x: theirs(*x, torch.tensor(HIDING_A_ROW)),
        shapes(5, 7),
    ),
]
SEVERAL_BLOCKS = [
    same(shapes(1100, 1030, heads=2, kv_heads=1), is_causal=True, enable_gqa=True),
    same(shapes(600, 700, 1, 1), is_causal=True),
    same([*shapes(600, 40), (600, 40)]),
]


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_gradients(device, rng, sweep, dtype):
    for case in sweep(CASES + SEVERAL_BLOCKS, 1):
        check_gradients(case, rng, device, dtype)


def test_second_derivatives(cpu, rng):
    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
        for case in CASES[:3]:
            check_gradients(case, rng, cpu, "float64", order=2)


def test_dropout_has_one_mask_in_both_passes(device, rng):
    def dropping(q, k, v):
        weft.random.seed(3)
        return ours(q, k, v, dropout_p=0.25)

    # With the identity for values, the output shows which weights were kept.
    inputs = shapes(600, 6, value_size=6)
    q, k, _ = (weft.zeros(shape, device=device) for shape in inputs)
    kept = torch.tensor(np.asarray(dropping(q, k, weft.eye(6, device=device))) != 0)
    assert 0.7 < kept.double().mean() < 0.8
    assert not torch.equal(kept[..., :88, :], kept[..., 512:, :])

    def formula(q, k, v):
        return ((q @ k.mT / 8**0.5).softmax(-1) * kept / 0.75) @ v

    check_gradients(Case("dropout", dropping, formula, inputs), rng, device)


@pytest.mark.parametrize("keywords", [{}, {"is_causal": True, "dropout_p": 0.1}])
def test_memory_is_linear_in_the_length(device, keywords):
    def temporary_bytes(length):
        inputs = [weft.ones((1, 2, length, 16), device=device) for _ in range(3)]
        weft.eval(inputs)
        gradients = weft.grad(lambda x: weft.sum(ours(*x, **keywords) ** 2))(inputs)
        return weft.explain(gradients).temporary_bytes

    assert temporary_bytes(8192) < 5 * temporary_bytes(2048)
