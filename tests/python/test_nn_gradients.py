"""The gradient of every neural-network function and layer, against PyTorch's."""

import numpy as np
import pytest
import torch
import weft
from gradient_check import Case, check_gradients
from support import assert_close
from weft import nn


def same(name, inputs, *extra, **keywords):
    def calling(library):
        return lambda *x: getattr(library.functional, name)(*x, *extra, **keywords)

    return Case(f"{name}{inputs}{extra}{keywords}", calling(nn), calling(torch.nn), inputs)


def each(name, function, inputs):
    """`function` gets the library's functional module, and a way to bring constants along."""
    return Case(
        name,
        lambda *x: function(nn.functional, lambda v: weft.asarray(v, device=x[0].device), *x),
        lambda *x: function(torch.nn.functional, torch.tensor, *x),
        inputs,
    )


EDGES = [np.array([-200, -20, -6, -3, -1, -0.5, 0, 0.3, 1, 2.5, 3, 6, 21, 200.0])]
NAMES = (
    "relu relu6 leaky_relu elu gelu sigmoid silu softplus mish hardtanh hardsigmoid hardswish tanh"
)
ACTIVATIONS = [
    *(same(name, EDGES) for name in NAMES.split()),
    same("gelu", EDGES, approximate="tanh"),
    same("softplus", EDGES, 2.0, 4.0),
    same("elu", EDGES, 0.5),
    *(same(name, [(3, 4, 5)], dim=dim) for name in ["softmax", "log_softmax"] for dim in [1, -1]),
    same("softmax", [np.array([[0, -np.inf, 2], [300, 1, 299]])], dim=1),
]

IMAGES = (2, 6, 7, 8)
ROWS = [[1, 4, 1, 1], [0, 4, 2, 1]]
NORMS = [
    each(
        "layer_norm", lambda f, _, x, w, b: f.layer_norm(x, (7, 8), w, b), [IMAGES, (7, 8), (7, 8)]
    ),
    each("bare layer_norm", lambda f, _, x: f.layer_norm(x + 3, (8,)), [IMAGES]),
    each("rms_norm", lambda f, _, x, w: f.rms_norm(x, (8,), w, 1e-5), [IMAGES, (8,)]),
    each("group_norm", lambda f, _, x, w, b: f.group_norm(x, 3, w, b), [IMAGES, (6,), (6,)]),
    each("instance_norm", lambda f, _, x, w: f.instance_norm(x, weight=w), [IMAGES, (6,)]),
    each(
        "batch_norm",
        lambda f, _, x, w, b: f.batch_norm(x, None, None, w, b, True),
        [IMAGES, (6,), (6,)],
    ),
    *(same("normalize", [(4, 5)], p) for p in [1, 2, 3]),
    same("normalize", [np.array([[0.0, 0], [3, 4]])], eps=0.5),
]
LOOKUPS = [
    same("linear", [(2, 5, 4), (3, 4), (3,)]),
    each("embedding", lambda f, up, w: f.embedding(up(ROWS), w), [(5, 3)]),
    each("padding_idx", lambda f, up, w: f.embedding(up(ROWS), w, padding_idx=-1), [(5, 3)]),
    same("pad", [IMAGES], (2, -1, 0, 3)),
    *(
        same("interpolate", [IMAGES], (9, 5), mode=m)
        for m in ["nearest", "bilinear", "bicubic", "area"]
    ),
    same("interpolate", [IMAGES], scale_factor=2),
    *(same("pad", [IMAGES], (2, 1, 0, 3), mode) for mode in ["reflect", "replicate", "circular"]),
    same("interpolate", [IMAGES], (3, 4), mode="bilinear", antialias=True),
]
CONVOLUTIONS = [
    same("conv2d", [IMAGES, (4, 6, 3, 3), (4,)], padding=1),
    same("conv2d", [IMAGES, (4, 6, 3, 3)], stride=2, padding=1),
    same("conv2d", [IMAGES, (4, 6, 1, 1)], stride=(2, 3)),
    same("conv2d", [IMAGES, (4, 3, 2, 3)], stride=(3, 1), padding=(4, 0), dilation=2, groups=2),
    same("conv2d", [IMAGES, (4, 6, 2, 3)], dilation=(2, 3), padding=(0, 7)),
    same("conv2d", [IMAGES, (4, 6, 3, 5)], padding="same"),
    same("conv2d", [IMAGES, (6, 1, 3, 3)], padding=1, groups=6),
    same("conv2d", [IMAGES, (6, 1, 5, 5)], stride=2, padding=2, groups=6),
    same("conv2d", [IMAGES, (12, 1, 3, 3)], groups=6),
    same("conv1d", [(3, 20), (2, 3, 4), (2,)], stride=3),
    same("conv_transpose1d", [(2, 4, 5), (4, 3, 3)], stride=3, padding=2, dilation=2, groups=2),
    same("conv_transpose2d", [IMAGES, (6, 2, 3, 3), (2,)], stride=2, padding=1, output_padding=1),
]
PLATEAUS = [np.random.default_rng(0).integers(0, 3, IMAGES).astype(float)]
POOLS = [
    same("max_pool2d", PLATEAUS, 2),
    same("max_pool2d", PLATEAUS, 3, 2, 1),
    same("max_pool2d", PLATEAUS, (3, 2), (1, 3), (1, 0), (2, 1), ceil_mode=True),
    same("max_pool1d", [(3, 11)], 4, 3, 2),
    each("with indices", lambda f, _, x: f.max_pool2d(x, 3, 2, return_indices=True)[0], PLATEAUS),
    same("avg_pool2d", [IMAGES], 2),
    same("avg_pool2d", [IMAGES], 3, 2, 1, True, False),
    same("avg_pool2d", [IMAGES], (3, 2), (1, 3), (1, 0)),
    same("avg_pool1d", [(3, 11)], 5, 2, 2),
    *(same("adaptive_avg_pool2d", [IMAGES], size) for size in [1, (7, 4), (3, 5)]),
    *(same("adaptive_max_pool2d", PLATEAUS, size) for size in [1, (3, 5)]),
    same("adaptive_avg_pool1d", [(2, 3, 50)], 3),
    same("adaptive_max_pool1d", [(2, 3, 50)], 3),
    Case("global_avg_pool", nn.functional.global_avg_pool, lambda x: x.mean((2, 3)), [IMAGES]),
]

GROUPS = {
    "activations": ACTIVATIONS,
    "norms": NORMS,
    "lookups": LOOKUPS,
    "convolutions": CONVOLUTIONS,
    "pools": POOLS,
}


@pytest.mark.parametrize("group", GROUPS)
def test_gradients(device, rng, sweep, group):
    for case in sweep(GROUPS[group], 2):
        check_gradients(case, rng, device)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_16_bit_gradients(device, rng, sweep, dtype):
    for case in sweep([case for cases in GROUPS.values() for case in cases], 1):
        check_gradients(case, rng, device, dtype)


def test_second_derivatives(cpu, rng):
    smooth = [case for case in ACTIVATIONS if not case.name.startswith("hardsigmoid")]
    for case in [*smooth, *NORMS[:-1], *CONVOLUTIONS, *POOLS]:
        check_gradients(case, rng, cpu, "float64", order=2)


LAYERS = [
    ("Linear", (8, 3), {}, IMAGES),
    ("Conv2d", (6, 4, 3), {"padding": 1, "padding_mode": "reflect"}, IMAGES),
    ("ConvTranspose2d", (6, 4, 2, 2), {}, IMAGES),
    ("BatchNorm2d", (6,), {}, IMAGES),
    ("BatchNorm1d", (6,), {}, (5, 6)),
    ("InstanceNorm2d", (6,), {"affine": True, "track_running_stats": True}, IMAGES),
    ("GroupNorm", (2, 6), {}, IMAGES),
    ("LayerNorm", (8,), {}, IMAGES),
    ("RMSNorm", (8,), {"eps": 1e-6}, IMAGES),
    ("TransformerEncoderLayer", (8, 2, 16, 0.0), {"batch_first": True}, (2, 5, 8)),
    ("TransformerEncoderLayer", (8, 2, 16, 0.0), {"norm_first": True}, (5, 2, 8)),
    ("Conv1d", (6, 4, 4), {"padding": "same", "padding_mode": "circular"}, (2, 6, 7)),
    ("ConvTranspose1d", (6, 4, 2, 3, 4), {"output_padding": 2}, (2, 6, 7)),
]


@pytest.mark.parametrize("training", [True, False])
def test_layers(device, rng, sweep, training):
    for name, args, keywords, shape in sweep(LAYERS, 1):
        theirs = getattr(torch.nn, name)(*args, **keywords).train(training)
        for parameter in theirs.parameters():
            parameter.data = torch.tensor(rng.uniform(-1, 1, parameter.shape), dtype=torch.float32)
        ours = getattr(nn, name)(*args, **keywords).to(device).train(training)
        ours.load_state_dict(theirs.state_dict())
        values = rng.standard_normal(shape).astype(np.float32)
        x = torch.tensor(values, dtype=torch.float64, requires_grad=True)
        torch.sin(theirs.double()(x) + 1).sum().backward()

        gradient = weft.grad(lambda layer, x: weft.sum(weft.sin(layer(x) + 1)), argnums=(0, 1))
        by_name, of_input = gradient(ours, weft.asarray(values, device=device))
        assert by_name.keys() == dict(theirs.named_parameters()).keys()
        pairs = [(value, theirs.get_parameter(key).grad) for key, value in by_name.items()]
        scale = max(float(wanted.abs().max()) for _, wanted in pairs)
        for got, wanted in [*pairs, (of_input, x.grad)]:
            assert_close(got, wanted, atol=2e-5 * scale)
        for key, buffer in theirs.named_buffers():
            assert_close(ours.get_buffer(key), buffer, atol=1e-6)
