"""The lowerings of ATen's operations, in strict mode, against eager PyTorch.

Tracing a graph costs more than running it, so each row holds a family of calls.
"""

import types

import pytest
import torch
import torch.nn.functional as F
import weft
from torch._functorch.aot_autograd import aot_function
from torch.utils._pytree import tree_leaves
from weft._torch import lowerings
from weft._torch.backend import _Compiled, _Settings
from weft._torch.decompositions import decompositions, is_random

aten = torch.ops.aten
inf, nan = torch.inf, torch.nan


def inputs():
    torch.manual_seed(0)
    return {
        "x": torch.randn(3, 4),
        "y": torch.randn(3, 4),
        "edges": torch.tensor([0.0, -0.0, 0.5, -1.5, 2.5, 30.0, inf, -inf, nan]),
        "scalar": torch.tensor(2.5),
        "half": torch.randn(3, 4).half(),
        "ints": torch.tensor([[-7, 3, 5, 2**33], [4, -2, 9, 1], [6, -8, 1, -3]]),
        "bytes": torch.tensor([1, 7, 200, 255], dtype=torch.uint8),
        "mask": torch.tensor([[1, 0, 0, 1], [0, 0, 0, 0], [1, 1, 0, 1]]).bool(),
        "index": torch.tensor([[2, 0, 2], [1, 1, 0]]),
        "empty": torch.zeros(0, 4),
        "image": torch.randn(2, 4, 7, 6),
        "filters": torch.randn(4, 2, 3, 2),
        "volume": torch.randn(1, 2, 5, 4, 6),
        "blocks": torch.randn(2, 2, 2, 3, 2),
    }


def each(names, *arguments):
    return [getattr(torch, name)(*arguments) for name in names.split()]


REDUCTIONS = "sum prod amax amin any all argmax argmin max min"
SCATTERS = ("sum", "prod", "mean", "amax", "amin")

VALUES = {
    "float functions": lambda t: each(
        "abs acos acosh asin asinh atan atanh ceil cos cosh erf exp exp2 expm1 floor log log10 "
        "log1p log2 neg reciprocal round rsqrt sigmoid sign signbit sin sinh sqrt tan tanh trunc "
        "isinf isnan isfinite relu frac nan_to_num",
        t.edges,
    ),
    "functions of integers": lambda t: each("abs sign floor sqrt sigmoid bitwise_not", t.bytes),
    "arithmetic": lambda t: each(
        "add sub mul div remainder fmod floor_divide maximum minimum fmax fmin atan2 hypot "
        "copysign logaddexp eq ne lt le gt ge logical_and logical_or logical_xor",
        t.x,
        t.y,
    ),
    "integer division": lambda t: [
        *each("remainder fmod floor_divide bitwise_and bitwise_or bitwise_xor", t.ints, -3),
        torch.div(t.ints, t.ints.flip(1), rounding_mode="trunc"),
        torch.div(t.x, 0.3, rounding_mode="trunc"),
        t.ints / 4,
        torch.true_divide(t.ints, t.x),
        t.ints << 2,
    ],
    "promotion": lambda t: [
        (t.half * t.scalar, t.half + t.x, t.ints * 0.5, t.bytes * t.ints[1, 0], t.mask + t.mask),
        (t.mask * 3, t.bytes - 9, t.bytes == -1),
        (t.bytes + -1, t.ints > 2.5, t.half == t.half.float()[0, 0], 2 ** t.bytes[:2]),
        (torch.add(t.ints, t.mask, alpha=3), torch.sub(t.x, 2, alpha=0.5), 1 - t.x),
        (torch.where(t.mask, t.ints, t.half[0, 0].float()), torch.cat([t.mask, t.x])),
        ((t.x * 3).int(), t.x.bool(), t.ints.int(), t.x.bfloat16()),
    ],
    "factors past the range of 16 bits": lambda t: [
        (t.half / 64 * (t.scalar * 1e5), t.half * 9000 / t.ints[0, 3].div(2**16).long()),
    ],
    "infinite gradients of means": lambda t: [
        aten.avg_pool2d_backward(
            t.edges.view(1, 3, 3), t.image[0, :1], [3, 2], [2], [0], False, True, None
        ),
        aten._adaptive_avg_pool2d_backward(t.edges.view(1, 3, 3), t.image[0, :1]),
    ],
    "powers and limits": lambda t: [
        [t.edges**exponent for exponent in (0, 2, 3, 0.5, -0.5, -1, -2, 1.5)],
        (t.edges.clamp(-1, 1), t.x.clamp(1, -1), t.x.clamp(t.y), t.ints.clamp(max=2.5)),
        (t.x.round(decimals=1), t.ints.clamp_min(2.5), t.bytes.clamp_max(9), t.x.clamp_max(t.y)),
    ],
    "activations": lambda t: [
        [f(t.x * 3) for f in (F.gelu, F.silu, F.mish, F.hardswish, F.hardsigmoid, F.relu6)],
        [f(t.x * 3) for f in (F.elu, F.selu, F.softplus, F.leaky_relu, F.hardtanh, F.glu)],
        (F.gelu(t.x, approximate="tanh"), F.prelu(t.x, t.y[0]), t.x.log_softmax(0)),
        t.x.masked_fill(~t.mask, -inf).softmax(-1),
    ],
    "creation": lambda t: [
        (torch.arange(2, 11, 3), torch.arange(1, 0, -0.25), torch.arange(4, dtype=torch.int32)),
        (torch.full((2, 1), 7), torch.ones_like(t.mask), t.x.new_zeros(2), torch.eye(2, 3)),
        (torch.linspace(0, 1, 5), torch.tensor([1, 2, 3, 4]) * t.x, t.x.tril(), t.x.triu(1)),
    ],
    "reductions": lambda t: [each(REDUCTIONS, x, -1) for x in (t.x, t.bytes, t.scalar)],
    "whole reductions": lambda t: [
        each(REDUCTIONS + " mean var std", t.x),
        (t.mask.sum(), t.empty.sum(0), t.empty.mean(), t.half.sum(dtype=torch.float32)),
        (t.image.var((0, 2), correction=2, keepdim=True), t.x.var(0, correction=5)),
        [torch.linalg.vector_norm(t.x, p, 1) for p in (0, 1, 2, 3, inf, -inf)],
    ],
    "order": lambda t: [
        (t.x.cumsum(0), t.mask.cumsum(1), t.x.cumprod(1), t.x.topk(2), t.x.topk(1, 0, False)),
        (t.x.sort(0, True), t.mask.int().sort(stable=True), t.edges[1:].argsort()),
        torch.bucketize(t.x, t.y[0].sort().values),
    ],
    "views": lambda t: [
        (t.x.T.reshape(2, 6), t.x[1:, -3::2], t.x[:, 9:], t.x[-1], t.x[None].squeeze((0, 1))),
        (t.x.split([1, 3], 1), t.x.unbind(), t.x[:1].expand(2, 5, -1), t.x.flip(0, 1)),
        (t.image.diagonal(-1, 3, 1), t.image.unfold(2, 3, 2), t.x[1:].as_strided((2, 2), (1, 3))),
        (t.x.repeat(2, 1, 2), t.x.roll(1, 1), torch.stack([t.x, t.y], 1)),
        (torch.cat([t.empty, t.x, t.x.new_zeros(0)]), F.pixel_shuffle(t.image, 2)),
    ],
    "padding": lambda t: [
        F.pad(t.x, (1, -1, 0, 2), value=3),
        [F.pad(t.image, (1, 2, 3, 0), mode) for mode in ("reflect", "replicate", "circular")],
        F.pad(t.volume, (1, 0, 0, 2, 1, 1), "reflect"),
    ],
    "gathers": lambda t: [
        (t.x[t.index], t.x[:, t.index - 3], t.image[t.index % 2, :, t.index]),
        (t.x.gather(1, t.index), t.x.index_select(1, t.index[0]), F.embedding(t.index, t.x)),
    ],
    "scatters": lambda t: [
        (t.x.scatter(1, t.index[:, :2], 5), t.x.scatter_add(0, t.index, t.y)),
        (t.x.index_put((t.index[0],), t.y, True), t.x.index_put((t.mask,), t.scalar)),
        (t.x.index_copy(0, t.index[0, :2], t.y[:2]), t.x.masked_scatter(t.mask, t.y)),
        (t.x.slice_scatter(t.y[:, :2], 1, 1, None, 2), t.x.select_scatter(t.y[0], 0, -1)),
        t.x.diagonal_scatter(t.y[0, :3], 1),
    ],
    "reducing scatters": lambda t: [
        t.x.scatter_reduce(1, t.index, t.y, name, include_self=include_self)
        for name in SCATTERS
        for include_self in (False, True)
    ],
    "bags": lambda t: [
        F.embedding_bag(t.index.flatten(), t.x, t.index[0].sort().values, mode=mode, padding_idx=1)
        for mode in ("sum", "mean", "max")
    ],
    "products": lambda t: [
        (t.x @ t.y.T, t.image @ t.image.mT, t.x @ t.y[0], t.ints[1:] @ t.ints[1:].T),
        torch.addmm(t.x[:, :3], t.x, t.y.T, beta=2, alpha=0.5),
        torch.addmm(t.edges[-3:], t.x, t.y.T, beta=0),
        (torch.cdist(t.x, t.y, 1), torch.pdist(t.x.T)),
    ],
    "attention": lambda t: [
        F.scaled_dot_product_attention(t.x[None, None], *[t.image[:1, :1, :4, :4]] * 2, mask)
        for mask in (t.mask, torch.where(t.mask, 0, torch.finfo(torch.float32).min))
    ],
    "resizing": lambda t: [
        F.interpolate(t.image, scale_factor=1.6),
        F.interpolate(t.image, (4, 9), mode="bilinear", align_corners=True),
        F.interpolate(t.image, (9, 4), mode="bicubic"),
        F.grid_sample(t.image, t.blocks[0], align_corners=False),
    ],
    "pooling of volumes": lambda t: [
        F.max_pool3d(t.volume, (2, 3, 2), 2, 1, ceil_mode=True, return_indices=True),
        F.avg_pool3d(t.volume, 3, 2, 1, count_include_pad=False),
        F.adaptive_avg_pool3d(t.volume, (2, 3, 4)),
    ],
}

# Their gradients are compared too.
LAYERS = {
    "convolutions": lambda t: [
        F.conv2d(t.image, t.filters, t.x[0], (2, 1), (1, 0), (1, 2), groups=2),
        F.conv_transpose2d(t.image, t.filters, t.x[0], 2, 1, (1, 0), groups=2),
        F.conv_transpose1d(t.image[:, :, 0], t.filters[..., 0], output_padding=1, dilation=2),
        F.conv1d(t.image[:, :, 0], t.filters[:, :1, :, 0], stride=2, groups=4),
    ],
    "convolutions of volumes": lambda t: [
        F.conv3d(t.volume, t.blocks, None, (2, 1, 2), 1, (2, 1, 1)),
        F.conv_transpose3d(t.volume, t.blocks, None, 2, (1, 0, 1), 1),
    ],
    "pooling": lambda t: [
        F.max_pool2d(t.image, 3, 2, 1, ceil_mode=True, return_indices=True),
        F.avg_pool2d(t.image, 3, 2, 1, True, False),
        F.avg_pool2d(t.image, 2, divisor_override=3),
        [F.adaptive_avg_pool2d(t.image, size) for size in ((3, 4), (1, 2))],
        F.adaptive_max_pool2d(t.image, (3, 4)),
    ],
    "pooling and padding of volumes": lambda t: [
        F.max_pool3d(t.volume, (2, 3, 2), 2, 1),
        F.avg_pool3d(t.volume, 3, 2, 1, count_include_pad=False),
        F.adaptive_avg_pool3d(t.volume, (2, 3, 4)),
        F.pad(t.volume, (1, 0, 0, 2, 1, 1), "replicate"),
    ],
    "norms": lambda t: [
        F.layer_norm(t.x, [4], t.y[0], t.y[1]),
        F.rms_norm(t.x, [4], t.y[0]),
        F.group_norm(t.image, 2, t.y[0], t.y[1]),
        F.batch_norm(t.image, t.x[0].detach(), t.x[1].detach().exp(), t.y[0], t.y[1]),
        F.batch_norm(t.image, None, None, t.y[0], training=True),
    ],
    "grouped causal attention": lambda t: F.scaled_dot_product_attention(
        t.image, t.image[:, :2, :5], t.image[:, 2:, 2:], is_causal=True, scale=0.3, enable_gqa=True
    ),
}


def lowered(function, device, fallback_random=False):
    """The back end without Dynamo, which would only add to the time."""
    settings = _Settings(device, strict=True, warned=set(), fallback_random=fallback_random)
    return aot_function(
        function,
        lambda graph, examples: _Compiled(settings, graph),
        decompositions=decompositions(),
        partition_fn=settings.partition,
    )


def flat(case):
    # The copies keep a view from being left to PyTorch.
    return lambda tensors: [x.clone() for x in tree_leaves(case(types.SimpleNamespace(**tensors)))]


def compare(name, actual, expected):
    assert len(actual) == len(expected) > 0
    for number, (ours, theirs) in enumerate(zip(actual, expected, strict=True)):
        tolerance = {} if theirs.dtype != torch.float32 else {"rtol": 2e-5, "atol": 2e-5}
        label = f"{name}, result {number}: {{}}".format
        torch.testing.assert_close(ours, theirs, equal_nan=True, msg=label, **tolerance)


@pytest.mark.filterwarnings("ignore:var")
def test_values(device, sweep, subtests):
    for name in sweep(VALUES, 2):
        function = flat(VALUES[name])
        with subtests.test(name):
            compare(name, lowered(function, device)(inputs()), function(inputs()))


def test_values_and_gradients(device, sweep, subtests):
    def run(function):
        tensors = {name: x for name, x in inputs().items() if x.dtype == torch.float32}
        results = function({name: x.requires_grad_() for name, x in tensors.items()})
        sum((x * torch.randn(x.shape)).sum() for x in results).backward()
        return results + [x.grad for x in tensors.values() if x.grad is not None]

    for name in sweep(LAYERS, 1):
        function = flat(LAYERS[name])
        with subtests.test(name):
            compare(name, run(lowered(function, device)), run(function))


@pytest.mark.long_on("vulkan", "webgpu")
def test_random_numbers_have_their_distributions(device):
    def function(x):
        return [
            *(torch.rand_like(x), torch.rand(x.shape, dtype=torch.bfloat16), torch.randn(x.shape)),
            *(x.clone().uniform_(-1, 3), x.clone().normal_(2, 3), x.clone().exponential_(2)),
            *(torch.normal(x, 2.0), torch.normal(1.0, 2.0, x.shape), torch.bernoulli(x / 4)),
            *(torch.randint(7, x.shape), torch.randint(-(2**40), 2**40, x.shape)),
            *(torch.randint_like(x, 2, 5), F.dropout(x, 0.3), torch.randperm(len(x))),
        ]

    def draw(function, seed):
        torch.manual_seed(seed)
        return torch.stack([each.double() for each in function(torch.ones(20_000))])

    compiled = lowered(function, device)
    ours, theirs = draw(compiled, 0), draw(function, 0).sort().values
    assert torch.equal(draw(compiled, 0), ours)
    assert ours[1].max() < 1
    assert torch.equal(ours[-1].sort().values, theirs[-1])
    # Kolmogorov and Smirnov's distance. Chance passes this bound once in a million times.
    ranks = [torch.searchsorted(each, theirs) for each in (ours.sort().values, theirs)]
    assert (ranks[0] - ranks[1]).abs().max() < 0.027 * 20_000
    # Among the draws, with their neighbours, and with those of another seed.
    correlations = torch.cat([ours, ours.roll(1, 1), draw(compiled, 1)]).corrcoef()
    assert correlations.triu(1).abs().max() < 0.04


def test_pytorch_draws_the_random_numbers_if_it_is_asked_to(cpu):
    def function(x):
        return [x + torch.rand(4), torch.randn_like(x), x[torch.randperm(3)], F.dropout(x, 0.5)]

    def run(function):
        x = inputs()["x"]
        return function(x) + function(x)

    compare("random", run(lowered(function, cpu, fallback_random=True)), run(function))


def test_a_draw_that_weft_lacks_is_refused(cpu):
    with pytest.raises(NotImplementedError, match="aten.poisson"):
        lowered(torch.poisson, cpu)(torch.ones(3))


@pytest.mark.parametrize("call", [torch.gather, torch.index_select])
def test_a_negative_index_is_refused_where_pytorch_refuses_it(cpu, call):
    with pytest.raises(IndexError):
        lowered(lambda x, index: call(x, 0, index), cpu)(torch.ones(3), torch.tensor([-1]))


@pytest.mark.parametrize("call", [torch.clamp_min, torch.clamp_max])
def test_a_bound_that_the_type_cannot_hold_is_refused_as_in_pytorch(cpu, call):
    with pytest.raises(weft.IntegerOverflowError):
        lowered(lambda x: call(x, 2**40), cpu)(torch.ones(3, dtype=torch.int32))


def test_a_result_that_is_not_as_pytorch_expects_is_an_error(cpu, monkeypatch):
    monkeypatch.setitem(lowerings.LOWERINGS, aten.sin.default, lowerings.Lowering(weft.sum))
    with pytest.raises(RuntimeError, match=r"shape \(\), where PyTorch expects float32 of shape"):
        lowered(torch.sin, cpu)(torch.ones(3))


def test_core_aten_is_covered():
    names = (name.removeprefix("aten::") for name in torch._C._dispatch_get_all_op_names())
    parts = (name.partition(".") for name in names if "::" not in name)
    operations = (
        getattr(getattr(aten, name), overload or "default") for name, _, overload in parts
    )
    missing = {
        str(each)
        for each in operations
        if torch.Tag.core in each.tags and not each._schema.is_mutable and not is_random(each)
        if each not in lowerings.LOWERINGS and each not in decompositions()
    }
    # Complex numbers; questions about memory; and one that is rewritten first.
    assert missing == {
        *("aten._fft_c2r.default", "aten._fft_r2c.default"),
        *("aten.sym_storage_offset.default", "aten.as_strided.default"),
    }
