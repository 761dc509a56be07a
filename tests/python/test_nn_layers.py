"""Each layer against torch.nn's, given the same arguments and the same state."""

import numpy as np
import pytest
import torch
import weft
from support import assert_close, assert_equal, random_array, random_values
from weft import nn

IMAGE, LINE = (2, 4, 7, 6), (3, 4, 9)
PLAIN = "Identity ReLU ReLU6 LeakyReLU ELU GELU Sigmoid Tanh SiLU Mish Softplus Hardsigmoid"

# The layer, its arguments, its keyword arguments and the input's shape.
LAYERS = [
    *((name, (), {}, LINE) for name in [*PLAIN.split(), "Hardswish", "Flatten"]),
    ("LeakyReLU", (0.3,), {}, LINE),
    ("GELU", ("tanh",), {}, LINE),
    ("Softplus", (2, 1.5), {}, LINE),
    ("Softmax", (1,), {}, LINE),
    ("LogSoftmax", (-1,), {}, LINE),
    ("Flatten", (0, 2), {}, IMAGE),
    ("Upsample", (), {"scale_factor": (2, 1.5)}, IMAGE),
    ("Upsample", ((5, 9),), {"mode": "bilinear", "align_corners": True}, IMAGE),
    ("Linear", (9, 5), {}, LINE),
    ("Linear", (9, 5, False), {}, (9,)),
    ("Conv1d", (4, 6, 3, 2, 1), {"groups": 2}, LINE),
    ("Conv1d", (4, 2, 4), {"padding": "same", "padding_mode": "circular"}, LINE),
    ("Conv2d", (4, 3, (3, 2)), {"dilation": (1, 2), "bias": False}, IMAGE),
    ("Conv2d", (4, 4, 3, 2, (2, 1)), {"groups": 4, "padding_mode": "reflect"}, IMAGE),
    ("Conv2d", (4, 2, (2, 3)), {"padding": "same", "padding_mode": "replicate"}, IMAGE[1:]),
    ("ConvTranspose1d", (4, 6, 3, 2, 1, 1, 2), {}, LINE),
    ("ConvTranspose2d", (4, 3, (2, 3), (2, 1)), {"dilation": 2}, IMAGE),
    ("MaxPool1d", (2,), {"ceil_mode": True}, LINE),
    ("MaxPool2d", (3, 2, 1, (2, 1)), {}, IMAGE),
    ("AvgPool1d", (3, 2, 1, True, False), {}, LINE),
    ("AvgPool2d", ((2, 3),), {"divisor_override": 5}, IMAGE),
    ("AdaptiveAvgPool1d", (4,), {}, LINE),
    ("AdaptiveAvgPool2d", ((None, 4),), {}, IMAGE),
    ("AdaptiveMaxPool1d", (2,), {}, LINE),
    ("AdaptiveMaxPool2d", (3,), {}, IMAGE),
    ("BatchNorm1d", (4,), {}, (6, 4)),
    ("BatchNorm1d", (4, 1e-2, None), {"affine": False}, LINE),
    ("BatchNorm2d", (4,), {"momentum": 0.3}, IMAGE),
    ("BatchNorm2d", (4,), {"track_running_stats": False}, IMAGE),
    ("InstanceNorm1d", (4,), {}, LINE[1:]),
    ("InstanceNorm2d", (4,), {"affine": True, "track_running_stats": True}, IMAGE),
    ("GroupNorm", (2, 4), {}, IMAGE),
    ("LayerNorm", (9,), {}, LINE),
    ("LayerNorm", ([4, 9], 1e-2), {"bias": False}, LINE),
    ("RMSNorm", (9,), {}, LINE),
    ("RMSNorm", ((4, 9), 0.1, False), {}, LINE),
]


def check(actual, expected):
    """The values are of order 1, and come from sums of a few dozen terms."""
    assert_close(actual, expected, ulps=32, atol=1e-5)


def as_torch(values):
    tensor = torch.from_numpy(np.array(values))
    return tensor.double() if tensor.is_floating_point() else tensor


def twins(make, rng, device):
    """Weft's module and PyTorch's, in f64, with the same random state."""
    ours, theirs = make(nn), make(torch.nn).double()
    assert list(ours.state_dict()) == list(theirs.state_dict())
    for key, tensor in theirs.state_dict().items():
        if tensor.is_floating_point():
            low = 0.2 if "var" in key else -0.5
            tensor.copy_(as_torch(random_values(rng, tuple(tensor.shape), low=low, high=0.5)))
    ours.to(device).load_state_dict(theirs.state_dict())
    return ours, theirs


def test_layers_in_training_and_then_in_eval(device, rng, sweep):
    for name, args, kwargs, shape in sweep(LAYERS, 4):
        print(name, args, kwargs)
        ours, theirs = twins(lambda lib: getattr(lib, name)(*args, **kwargs), rng, device)  # noqa: B023
        for training in (True, True, False):
            x, values = random_array(rng, shape, device=device, view=device.id == "cpu")
            check(ours.train(training)(x), theirs.train(training)(as_torch(values)))
        for key, value in ours.state_dict().items():
            check(value, theirs.state_dict()[key])


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("Linear", (300, 200)),
        ("Conv2d", (40, 200, 3, 1, 0, 1, 2)),
        ("ConvTranspose1d", (30, 200, 5)),
        ("Embedding", (90, 70)),
        ("BatchNorm1d", (5,)),
        ("TransformerEncoderLayer", (200, 4, 300)),
    ],
)
def test_initial_values_are_distributed_as_pytorchs(name, args, cpu):
    weft.random.seed(1)
    torch.manual_seed(1)
    expected = getattr(torch.nn, name)(*args).state_dict()
    for key, value in getattr(nn, name)(*args, device=cpu).state_dict().items():
        assert str(value.dtype) == str(expected[key].dtype).removeprefix("torch.")
        ours, theirs = np.asarray(value), expected[key].numpy()
        levels = (0.02, 0.25, 0.5, 0.75, 0.98)
        slack = 8 * theirs.std() / np.sqrt(theirs.size) * (2 if name == "Embedding" else 1)
        assert np.abs(np.quantile(ours, levels) - np.quantile(theirs, levels)).max() <= slack, key


def test_embedding(device, rng):
    assert not np.asarray(nn.Embedding(5, 3, -2, device=device).weight)[3].any()
    ours, theirs = twins(lambda lib: lib.Embedding(6, 4, max_norm=0.4), rng, device)
    indices = np.array([[1, 5], [1, 0]])
    check(ours(weft.asarray(indices, device=device)), theirs(as_torch(indices)))
    with pytest.raises(IndexError):
        np.asarray(ours(weft.asarray([[1, 6], [1, 0]], device=device)))
    check(ours.weight, theirs.weight)


@pytest.mark.parametrize("index", [-1, 6])
def test_a_bad_index_scales_no_row_of_an_embedding(cpu, rng, index):
    ours, theirs = twins(lambda lib: lib.Embedding(6, 4, max_norm=0.01), rng, cpu)
    with pytest.raises(IndexError):
        np.asarray(ours(weft.asarray([index], device=cpu)))
    check(ours.weight, theirs.weight)


def test_options_of_forward(cpu, rng):
    x, values = random_array(rng, IMAGE, device=cpu)
    ours, theirs = twins(lambda lib: lib.ConvTranspose2d(4, 2, 3, 2, 1), rng, cpu)
    check(ours(x, output_size=(14, 11)), theirs(as_torch(values), output_size=(14, 11)))
    for name in ("MaxPool2d", "AdaptiveMaxPool2d"):
        expected = getattr(torch.nn, name)(2, return_indices=True)(as_torch(values))
        assert_equal(getattr(nn, name)(2, return_indices=True)(x)[1], expected[1])
    check(nn.GlobalAvgPool()(x), values.mean((2, 3)))
    check(nn.GlobalMaxPool(keepdims=True)(x), values.max((2, 3), keepdims=True))
    nn.ReLU(inplace=True)(x)
    assert_equal(x, values.clip(0))


def test_same_padding_at_a_stride_with_a_mode(cpu, rng):
    x, values = random_array(rng, LINE, device=cpu)
    layer = nn.Conv1d(4, 2, 4, 2, "same", padding_mode="reflect", bias=False, device=cpu)
    padded = as_torch(np.pad(values, ((0, 0), (0, 0), (1, 2)), "reflect"))
    check(layer(x), torch.nn.functional.conv1d(padded, as_torch(layer.weight), stride=2))


def test_dropout_follows_the_mode(cpu):
    x, layer = weft.ones(10000, device=cpu), nn.Dropout(0.75)
    dropped = np.asarray(layer(x))
    assert set(dropped) == {0, 4} and abs(dropped.mean() - 1) < 0.1
    assert_equal(layer.eval()(x), np.ones(10000))


def test_convolution_norm_and_relu_are_one_dispatch(device, rng):
    model = nn.Sequential(nn.Conv2d(4, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(inplace=True))
    x, _ = random_array(rng, IMAGE, device=device)
    assert weft.explain(model.to(device).eval()(x)).dispatches == 1


ATTENTION = [
    ({}, {}),
    ({"batch_first": True, "bias": False}, {"attn_mask": "bool", "key_padding_mask": "bool"}),
    ({"kdim": 5, "vdim": 3}, {"attn_mask": "by head", "average_attn_weights": False}),
    ({"add_bias_kv": True, "add_zero_attn": True}, {"attn_mask": "causal"}),
    ({}, {"attn_mask": "causal", "key_padding_mask": "bool"}),
    ({"dropout": 0.5}, {"batch": (), "key_padding_mask": "bool"}),
]


@pytest.mark.parametrize("flash", [True, False])
def test_multihead_attention(flash, device, rng, sweep):
    for made, called in sweep(ATTENTION, 1):
        ours, theirs = twins(lambda lib: lib.MultiheadAttention(8, 2, **made), rng, device)  # noqa: B023
        ours.flash = flash
        batch = called.get("batch", (3,))
        inputs = []
        for length, size in ((4, 8), (5, made.get("kdim", 8)), (5, made.get("vdim", 8))):
            shape = (*batch, length, size) if "batch_first" in made else (length, *batch, size)
            inputs.append(random_values(rng, shape))
        masks = {
            ("attn_mask", "bool"): np.eye(4, 5, 1, dtype=bool),
            ("attn_mask", "by head"): random_values(rng, (6, 4, 5)),
            ("attn_mask", "causal"): np.triu(np.ones((4, 5), bool), 1),
            ("key_padding_mask", "bool"): (rng.random((*batch, 5)) < 0.5) & (np.arange(5) > 0),
        }
        masks = {name: masks[name, kind] for name, kind in called.items() if "mask" in name}
        average = {"average_attn_weights": called.get("average_attn_weights", True)}
        expected = theirs.eval()(
            *map(as_torch, inputs), **{k: as_torch(v) for k, v in masks.items()}, **average
        )
        if is_causal := called.get("attn_mask") == "causal":
            del masks["attn_mask"]
        output, weights = ours.eval()(
            *(weft.asarray(x, device=device) for x in inputs),
            **{k: weft.asarray(v, device=device) for k, v in masks.items()},
            **average,
            is_causal=is_causal,
        )
        check(output, expected[0])
        check(weights, expected[1])


@pytest.mark.parametrize("flash", [True, False])
def test_attention_with_its_own_head_size_and_grouped_heads(flash, cpu, rng):
    layer = nn.SelfAttention(7, 4, head_dim=6, num_kv_heads=2, flash=flash, device=cpu)
    nn.init.normal_(layer.in_proj_bias)
    x, values = random_array(rng, (2, 5, 7), device=cpu)
    state = {key: as_torch(value) for key, value in layer.state_dict().items()}
    projected = as_torch(values) @ state["in_proj_weight"].T + state["in_proj_bias"]
    heads = [x.unflatten(2, (-1, 6)).transpose(1, 2) for x in projected.split([24, 12, 12], 2)]
    mixed = torch.nn.functional.scaled_dot_product_attention(*heads, enable_gqa=True)
    check(layer(x), mixed.transpose(1, 2).flatten(2) @ state["out_proj.weight"].T)
    assert ("attention" in weft.explain(layer(x)).text) == flash


def test_transformer_encoder(device, rng, sweep):
    cases = [(False, "relu", True), (True, "gelu", True), (True, None, False)]
    for norm_first, activation, bias in sweep(cases, 1):

        def make(lib, norm_first=norm_first, activation=activation, bias=bias):
            block = lib.TransformerEncoderLayer(
                8, 2, 12, 0.2, activation or lib.functional.mish, 1e-3, True, norm_first, bias
            )
            return lib.TransformerEncoder(block, 2, lib.LayerNorm(8), enable_nested_tensor=False)

        ours, theirs = twins(make, rng, device)
        x, values = random_array(rng, (2, 5, 8), device=device)
        masks = np.triu(np.ones((5, 5), bool), 1), np.arange(5) >= np.array([[5], [3]])
        expected = theirs.eval()(as_torch(values), *map(as_torch, masks))
        check(ours.eval()(x, *(weft.asarray(mask, device=device) for mask in masks)), expected)


@pytest.mark.parametrize(
    ("make", "kind", "message"),
    [
        (lambda: nn.Linear(-1, 2), ValueError, "Linear: in_features is -1"),
        (lambda: nn.Linear(2.5, 2), TypeError, "Linear: in_features cannot be 2.5"),
        (lambda: nn.Linear(2, 2, dtype=weft.int32), TypeError, "dtype is i32"),
        (lambda: nn.Conv2d(3, 4, 3, groups=2), ValueError, r"in_channels \(3\).*groups \(2\)"),
        (lambda: nn.Conv2d(3, 4, (1, 2, 3)), ValueError, "Conv2d: kernel_size has 3"),
        (lambda: nn.Conv1d(3, 4, 3, padding="full"), ValueError, "full"),
        (lambda: nn.Dropout(1.5), ValueError, "Dropout: p is 1.5"),
        (lambda: nn.MultiheadAttention(10, 3), ValueError, r"embed_dim \(10\).*num_heads \(3\)"),
        (lambda: nn.TransformerEncoderLayer(4, 2, activation="x"), ValueError, "activation"),
        (lambda: nn.BatchNorm2d(3)(weft.ones((2, 3))), ValueError, r"BatchNorm2d.*\(2, 3\)"),
        (lambda: nn.SelfAttention(4, 2)(weft.ones((1, 2, 3))), ValueError, r"\(1, 2, 3\)"),
        (lambda: nn.ReLU()(np.ones(2)), TypeError, "ReLU.*asarray"),
    ],
)
def test_bad_arguments_are_named(make, kind, message):
    with pytest.raises(kind, match=message):
        make()
