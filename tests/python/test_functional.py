"""Activations, lookups, norms and attention, against PyTorch."""

import numpy as np
import pytest
import torch
import weft
import weft.nn.functional as F
from against_torch import Trial, both_refuse, check_exact, ours, theirs, trials
from support import assert_close, assert_equal, random_shape

EDGES = [np.nan, -np.inf, np.inf, 0, -0.0, -1000, 1000, -13.25, 20.625, -3, 3, 6, 2**-10]
ACTIVATIONS = {
    "relu": [{}],
    "relu6": [{}],
    "leaky_relu": [{}, {"negative_slope": -1.5}],
    "elu": [{}, {"alpha": 0.3}],
    "gelu": [{}, {"approximate": "tanh"}],
    "sigmoid": [{}],
    "tanh": [{}],
    "silu": [{}],
    "softplus": [{}, {"beta": -2.0, "threshold": 3.0}],
    "mish": [{}],
    "hardtanh": [{}, {"min_val": -0.25, "max_val": 2.0}],
    "hardsigmoid": [{}],
    "hardswish": [{}],
}


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activation(name, device, rng, sweep):
    for t in trials(rng, device, sweep(12, 1)):
        options = t.pick(*ACTIVATIONS[name])
        x = t.floats(*random_shape(rng, t.integer(0, 4)), low=-8, high=8)
        t.check(name, x, slack=16 if name == "gelu" else 0, **options)
        if sweep.full:
            t.check(name, t.given(EDGES, t.dtype), slack=1, **options)
            t.check(name, t.floats(2, 0, 3), **options)


@pytest.mark.parametrize(
    "name", ["relu", "relu6", "leaky_relu", "elu", "silu", "mish", "hardswish"]
)
def test_inplace_assigns_to_the_input(name, cpu, rng):
    t = Trial(rng, cpu)
    x = t.floats(5)
    earlier, before = x.array[:], x.tensor.clone()
    assert ours(name, x, inplace=True) is x.array
    assert_close(x.array, theirs(name, x), 16)
    assert_equal(earlier, before)


def test_clipping_activations_keep_integers(cpu, rng):
    x = Trial(rng, cpu).given(np.arange(-9, 9, dtype=np.int8))
    for name, *bounds in [("relu",), ("relu6",), ("hardtanh", -2.0, 3.0)]:
        assert ours(name, x, *bounds).dtype == weft.int8
        check_exact(name, x, *bounds)


@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
@pytest.mark.filterwarnings("ignore:Implicit dimension")
def test_softmax(name, device, rng, sweep):
    for t in trials(rng, device, sweep(40, 1)):
        rank = t.integer(0, 4)
        dim = t.pick(None, *range(-max(rank, 1), max(rank, 1)))
        t.check(name, t.floats(*random_shape(rng, rank, low=0)), dim, slack=8)
    if sweep.full:
        rows = [[-np.inf, 0, 1], [-np.inf] * 3, [np.inf, 0, 1], [np.nan, 0, 1], [1024, 1024, -1024]]
        t.check(name, t.given(rows, t.dtype), -1, slack=8)


def test_softmax_converts_first(cpu):
    result = F.softmax(weft.asarray([1, 2], dtype="float16", device=cpu), 0, dtype=weft.float32)
    assert result.dtype == weft.float32
    assert_close(result, torch.softmax(torch.tensor([1.0, 2.0]).double(), 0))


def test_linear(device, rng, sweep):
    for t in trials(rng, device, sweep(30, 1)):
        depth, width = t.sizes(2, 0, 20)
        x = t.floats(*random_shape(rng, t.integer(0, 3), low=0), depth)
        t.check_sums("linear", x, t.floats(width, depth), t.maybe(width), terms=depth)
    if sweep.full:
        t.check_sums("linear", t.floats(2, 3, 5), t.floats(5), terms=5)


def test_embedding_and_one_hot(device, rng, sweep):
    for t in trials(rng, device, sweep(20, 1)):
        rows = t.integer(1, 9)
        indices = t.given(rng.integers(0, rows, random_shape(rng, t.integer(0, 3))))
        weight = t.floats(rows, t.integer(1, 9))
        check_exact("embedding", indices, weight, t.pick(None, 0, -1))
        check_exact("one_hot", indices, t.pick(-1, rows))
        options = {"max_norm": 2.0, "norm_type": t.pick(1.0, 2.0, 3.0)}
        t.check("embedding", indices, weight, **options)
        assert_close(weight.array, weight.tensor, 16)


@pytest.mark.parametrize("index", [-1, 3, 2**32 + 1])
def test_an_index_out_of_range_raises_and_spares_the_table(index, cpu):
    indices, weight = weft.asarray([index], device=cpu), weft.ones((3, 2), device=cpu)
    for result in (F.embedding(indices, weight, max_norm=1.0), F.one_hot(indices, 3)):
        with pytest.raises(IndexError):
            np.asarray(result)
    assert_equal(weight, np.ones((3, 2)))


def test_dropout(device, rng):
    values = rng.uniform(1, 2, 20000).astype(np.float32)
    x = weft.asarray(values, device=device)
    weft.random.seed(5)
    first, second = np.asarray(F.dropout(x, 0.25)), np.asarray(F.dropout(x, 0.25))
    weft.random.seed(5)
    assert_close(F.dropout(x, 0.25), np.where(first != 0, values / 0.75, 0))
    assert np.mean(first == 0) == pytest.approx(0.25, abs=0.015)
    assert np.mean((first == 0) & (second == 0)) == pytest.approx(0.25**2, abs=0.01)
    assert_equal(F.dropout(x, 1), np.zeros_like(values))
    assert_equal(F.dropout(x, 0), values)
    assert_equal(F.dropout(x, training=False), values)


def test_compiled_functions_draw_and_update_in_every_call(cpu, rng):
    x = weft.asarray(rng.normal(size=(50, 3)).astype(np.float32), device=cpu)
    mean, var = weft.zeros(3, device=cpu), weft.ones(3, device=cpu)
    step = weft.compile(lambda *arrays: F.dropout(F.batch_norm(*arrays, training=True)))
    masks = {(np.asarray(step(x, mean, var)) == 0).tobytes() for _ in range(3)}
    assert len(masks) == 3
    assert_close(mean, np.asarray(x, np.float64).mean(0) * (1 - 0.9**3), atol=1e-7)


def test_flatten(cpu, rng):
    for t in trials(rng, cpu, range(40)):
        rank = t.integer(0, 4)
        dims = t.sizes(t.integer(0, 2), -max(rank, 1), max(rank, 1) - 1)
        x = t.floats(*random_shape(rng, rank, low=0))
        if not both_refuse("flatten", x, *dims):
            check_exact("flatten", x, *dims)


@pytest.mark.parametrize("mode", ["constant", "reflect", "replicate", "circular"])
def test_pad(mode, device, rng, sweep):
    for t in trials(rng, device, sweep(40, 1)):
        axes = t.integer(1, 3)
        x = t.floats(*t.sizes(t.integer(1, 2), 1, 3), *t.sizes(axes, 4, 6))
        widths = t.sizes(2 * axes, -1, 4 if sweep.full and mode != "circular" else 3)
        value = t.pick(None, 1.5, -np.inf) if mode == "constant" else None
        if not both_refuse("pad", x, widths, mode, value):
            check_exact("pad", x, widths, mode, value)


def test_normalize(device, rng, sweep):
    for t in trials(rng, device, sweep(40, 1)):
        x = t.floats(*random_shape(rng, t.integer(2, 4)))
        p = t.pick(2.0, 1.0, 0.0, 3.5, np.inf, -np.inf)
        t.check("normalize", x, p, t.pick(0, 1, -1, (0, 1)), t.pick(1e-12, 4.0))


def test_row_and_group_norms(device, rng, sweep):
    for t in trials(rng, device, sweep(30, 1)):
        row = t.sizes(t.integer(1, 2), 4, 9)
        x = t.floats(*t.sizes(t.integer(0, 2), 0, 4), *row)
        t.check("layer_norm", x, row, t.maybe(*row), t.maybe(*row), t.pick(1e-5, 0.1), slack=64)
        t.check("rms_norm", x, row, t.maybe(*row), t.pick(1e-5, 0.1))
        groups = t.integer(1, 4)
        channels = groups * t.integer(4, 6)
        x = t.floats(t.integer(0, 3), channels, *t.sizes(t.integer(0, 3), 1, 5))
        t.check("group_norm", x, groups, t.maybe(channels), t.maybe(channels), slack=64)


@pytest.mark.parametrize("name", ["batch_norm", "instance_norm"])
@pytest.mark.parametrize("own_statistics", [False, True])
def test_channel_norms(name, own_statistics, device, rng, sweep):
    for t in trials(rng, device, sweep(25, 1)):
        channels = t.integer(1, 5)
        spatial = t.sizes(t.integer(int(name == "instance_norm"), 3), 4, 6)
        x = t.floats(t.integer(1 if spatial else 4, 5), channels, *spatial)
        running = [t.floats(channels), t.floats(channels, low=0.5)]
        if own_statistics and t.integer(0, 3) == 0:
            running = [None, None]
        affine = t.maybe(channels), t.maybe(channels)
        t.check(name, x, *running, *affine, own_statistics, t.pick(0.1, 1.0), 1e-3, slack=64)
        for statistic in filter(None, running):
            assert str(statistic.array.dtype) == t.dtype
            assert_close(statistic.array, statistic.tensor, 16, 16 * t.epsilon)


def test_an_empty_batch_leaves_the_running_statistics(cpu, rng):
    t = Trial(rng, cpu)
    mean, var = t.floats(3), t.floats(3, low=1)
    t.check("batch_norm", t.floats(0, 3, 4), mean, var, training=True)
    assert_equal(mean.array, mean.tensor)
    assert_equal(var.array, var.tensor)


def test_norms_do_not_cancel(device):
    x = weft.asarray([[[40000.0, 40001.0, 40002.0, 40003.0]]], device=device)
    expected = np.array([[[-1.34164, -0.44721, 0.44721, 1.34164]]])
    trained = F.batch_norm(x, None, None, training=True)
    for result in (F.layer_norm(x, 4), F.group_norm(x, 1), F.instance_norm(x), trained):
        assert_close(result, expected, atol=2e-5)


def test_attention(device, rng, sweep):
    for t in trials(rng, device, sweep(60, 2)):
        batch, heads, group = t.sizes(t.integer(0, 2), 1, 2), t.integer(1, 3), t.integer(1, 2)
        queries, keys, size, value_size = t.sizes(4, 1, 20)
        query = t.floats(*batch, heads * group, queries, size, low=-1, high=1)
        key, value = t.floats(*batch, heads, keys, size), t.floats(*batch, heads, keys, value_size)
        shape = t.pick((queries, keys), (heads * group, 1, keys), (*batch, 1, queries, keys))
        mask = t.pick(None, None, t.floats(*shape), t.given(rng.random(shape) < 0.4))
        options = {
            "attn_mask": mask,
            "is_causal": mask is None and t.flip(),
            "scale": t.pick(None, 0.25, -0.125),
            "enable_gqa": group > 1,
        }
        # A GPU's matrix tiles take the weights in the inputs' type, and no value is above 3.
        rounding = {"float16": 2**-11, "bfloat16": 2**-8}.get(t.dtype, 0) * (device.kind != "cpu")
        slack = 64 + 3 * rounding / t.epsilon
        t.check("scaled_dot_product_attention", query, key, value, slack=slack, **options)


def test_attention_drops_weights(device, rng):
    query, key = (rng.normal(size=(2, 40, 8)).astype(np.float32) for _ in range(2))
    inputs = [query, key, np.eye(40, dtype=np.float32)]
    weights = torch.nn.functional.scaled_dot_product_attention(
        *(torch.tensor(x).double() for x in inputs), is_causal=True
    ).numpy()
    arrays = (weft.asarray(x, device=device) for x in inputs)
    weft.random.seed(1)
    result = F.scaled_dot_product_attention(*arrays, None, 0.25, True)
    kept = np.asarray(result) != 0
    assert kept[weights > 0].mean() == pytest.approx(0.75, abs=0.05)
    assert_close(result, weights * kept / 0.75, 16, 1e-6)


def ones(*shape, dtype="float32"):
    return weft.ones(shape, dtype=dtype, device="cpu")


def attend(**options):
    return F.scaled_dot_product_attention(ones(2, 4), ones(3, 4), ones(3, 4), **options)


MISTAKES = [
    (lambda: F.hardtanh(ones(2), 2, 1), "hardtanh: min_val 2 .* max_val 1"),
    (lambda: F.softplus(ones(2), 0), "softplus: beta is 0"),
    (lambda: F.softmax(ones(2), 1), "softmax: axis 1"),
    (lambda: F.dropout(ones(2), 1.5, False), "dropout: p is 1.5"),
    (lambda: F.dropout(ones(2), np.nan), "dropout: p is nan"),
    (
        lambda: F.embedding(ones(2, dtype=int), ones(3, 4), 3),
        r"embedding: padding_idx 3 .*\(3, 4\)",
    ),
    (lambda: F.one_hot(ones(0, dtype=int)), "one_hot: num_classes is -1"),
    (lambda: F.pad(ones(2), (1, 1, 1, 1)), r"pad: 4 widths .* \(2,\)"),
    (lambda: F.pad(ones(2), (-2, -1)), r"pad: widths \(-2, -1\)"),
    (lambda: F.pad(ones(2), (1, 1), "edge"), 'pad: mode is "edge"'),
    (lambda: F.pad(ones(2), (1, 1), "reflect", 2), "pad: a value needs"),
    (lambda: F.normalize(ones(2)), "normalize: axis 1"),
    (lambda: F.layer_norm(ones(2), 2, eps=-1), "layer_norm: eps is -1"),
    (lambda: F.group_norm(ones(2, 6), 4), "group_norm: num_groups 4 .* 6 channels"),
    (lambda: F.group_norm(ones(2, 6), 2, ones(2)), r"group_norm: the weight has shape \(2,\)"),
    (lambda: F.batch_norm(ones(2), ones(2), ones(2)), r"batch_norm: the input has shape \(2,\)"),
    (lambda: F.batch_norm(ones(2, 3), None, None), "batch_norm: running_mean is missing"),
    (lambda: F.batch_norm(ones(2, 3), ones(3), None, training=True), "running_var is missing"),
    (lambda: F.batch_norm(ones(1, 3), None, None, training=True), "batch_norm: .* 1 value"),
    (lambda: F.instance_norm(ones(2, 3, 1)), "instance_norm: .* 1 value"),
    (lambda: attend(dropout_p=-1), "attention: dropout_p is -1"),
]


@pytest.mark.parametrize(("call", "message"), MISTAKES)
def test_mistakes_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_integers_are_refused_where_they_can_only_be_a_mistake():
    with pytest.raises(TypeError, match="dropout: the input is i32"):
        F.dropout(ones(2, dtype="int32"))
    with pytest.raises(TypeError, match="attention: attn_mask is i64"):
        attend(attn_mask=ones(2, 3, dtype=int))


def test_every_function_is_exported():
    bound = [name for name in dir(weft._core.nn_functional) if not name.startswith("_")]
    assert sorted(F.__all__) == bound
