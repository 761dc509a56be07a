"""Convolution, pooling and resizing, against PyTorch."""

import math

import numpy as np
import pytest
import torch
import weft
import weft.nn.functional as F
from against_torch import Input, Trial, both_refuse, check_exact, ours, theirs, trials
from support import assert_close, assert_equal, assert_sum_close


def image_shape(t, axes, channels=None, low=1, high=12):
    """With a batch, which may be empty, or without."""
    batch = t.pick((), (0,), (1,), (1,), (2,), (3,))
    return (*batch, channels or t.integer(1, 4), *t.sizes(axes, low, high))


def per_axis(t, axes, low, high):
    return t.integer(low, high) if t.flip() else t.sizes(axes, low, high)


def channels_and_groups(t):
    """Plain, grouped or depthwise."""
    groups = t.pick(1, 1, 2, 3, 8)
    each_in, each_out = t.pick((1, 1), (1, 2), t.sizes(2, 1, 9), t.sizes(2, 1, 9))
    return groups * each_in, groups * each_out, groups


@pytest.mark.parametrize("axes", [1, 2])
def test_convolution(axes, device, rng, sweep):
    for t in trials(rng, device, sweep(80, 3)):
        inputs, outputs, groups = channels_and_groups(t)
        kernel = t.sizes(axes, 1, 4)
        x = t.floats(*image_shape(t, axes, inputs, 1 if sweep.full else 7))
        arrays = x, t.floats(outputs, inputs // groups, *kernel), t.maybe(outputs)
        options = {
            "stride": per_axis(t, axes, 1, 3),
            "padding": t.pick("valid", per_axis(t, axes, 0, 3), per_axis(t, axes, 0, 1)),
            "dilation": per_axis(t, axes, 1, 2),
            "groups": groups,
        }
        if not both_refuse(f"conv{axes}d", *arrays, **options):
            terms = math.prod(kernel) * inputs // groups
            t.check_sums(f"conv{axes}d", *arrays, terms=terms, **options)


@pytest.mark.parametrize("axes", [1, 2])
def test_same_padding_at_any_stride(axes, device, rng, sweep):
    convolve = getattr(torch.nn.functional, f"conv{axes}d")
    for t in trials(rng, device, sweep(30, 1)):
        kernel, stride, dilation = t.sizes(axes, 1, 4), t.sizes(axes, 1, 3), t.sizes(axes, 1, 2)
        x, weight = t.floats(2, 3, *t.sizes(axes, 1, 9)), t.floats(4, 3, *kernel)
        widths = []
        for size, k, s, d in zip(x.array.shape[2:], kernel, stride, dilation, strict=True):
            total = max((math.ceil(size / s) - 1) * s + (k - 1) * d + 1 - size, 0)
            widths[:0] = total // 2, total - total // 2
        padded = torch.nn.functional.pad(x.tensor, widths)
        assert_sum_close(
            ours(f"conv{axes}d", x, weight, None, stride, "same", dilation),
            convolve(padded, weight.tensor, None, stride, 0, dilation),
            convolve(padded.abs(), weight.tensor.abs(), None, stride, 0, dilation).numpy(),
            3 * math.prod(kernel),
        )


@pytest.mark.parametrize("axes", [1, 2])
def test_transposed_convolution(axes, device, rng, sweep):
    name = f"conv_transpose{axes}d"
    for t in trials(rng, device, sweep(60, 2)):
        inputs, outputs, groups = channels_and_groups(t)
        kernel, stride, dilation = t.sizes(axes, 1, 4), t.sizes(axes, 1, 3), t.sizes(axes, 1, 2)
        x = t.floats(*image_shape(t, axes, inputs, 5, 8))
        extra = tuple(t.integer(0, max(pair) - 1) for pair in zip(stride, dilation, strict=True))
        weight, padding = t.floats(inputs, outputs // groups, *kernel), per_axis(t, axes, 0, 2)
        arguments = x, weight, t.maybe(outputs), stride, padding, extra, groups, dilation
        t.check_sums(name, *arguments, terms=math.prod(kernel) * inputs // groups)


def test_uneven_padding(device):
    x = weft.asarray(np.arange(16, dtype=np.float32).reshape(1, 4, 4), device=device)
    weight = weft.asarray(np.ones((1, 1, 3, 3), np.float32), device=device)
    assert_equal(F.conv2d(F.pad(x, (0, 1, 0, 1)), weight, stride=2), [[[45, 39], [66, 50]]])
    assert_equal(F.conv2d(x, weight, stride=2, padding="same"), [[[45, 39], [66, 50]]])


def test_grouped_dilated_convolution(device, rng):
    t = Trial(rng, device)
    arrays = t.floats(2, 8, 13, 11), t.floats(64, 1, 3, 3), t.floats(64)
    t.check_sums("conv2d", *arrays, terms=9, padding=2, dilation=2, groups=8)


def uploaded(rng, device, *shape):
    array = weft.asarray(rng.uniform(0.5, 1, shape).astype(np.float32), device=device)
    weft.eval(array)
    return array


@pytest.mark.parametrize("groups", [1, 16])
def test_convolution_with_batch_norm_and_relu_is_one_dispatch(groups, device, rng):
    x, weight = uploaded(rng, device, 2, 16, 14, 14), uploaded(rng, device, 16, 16 // groups, 3, 3)
    bias, *statistics = (uploaded(rng, device, 16) for _ in range(5))
    y = F.relu(F.batch_norm(F.conv2d(x, weight, bias, padding=1, groups=groups), *statistics))
    assert weft.explain(y).dispatches == 1


FUSED = {
    "max_pool": lambda x: F.max_pool2d(x, 3, 2, 1),
    "avg_pool": lambda x: F.avg_pool2d(x, 3, 2, 1, True, False),
    "even adaptive": lambda x: F.adaptive_avg_pool2d(x, (7, 1)),
    "uneven average": lambda x: F.adaptive_avg_pool2d(x, (5, 3)),
    "uneven maximum": lambda x: F.adaptive_max_pool2d(x, (5, 3)),
    "global pool": F.global_avg_pool,
    "group_norm": lambda x: F.silu(F.group_norm(x, 4, x[0, :, 0, 0], x[1, :, 0, 0])),
    "instance_norm": F.instance_norm,
    "batch_norm": lambda x: F.batch_norm(x, None, None, training=True),
    "dropout": F.dropout,
}


@pytest.mark.parametrize("name", FUSED)
def test_one_dispatch(name, device, rng):
    assert weft.explain(FUSED[name](uploaded(rng, device, 2, 8, 14, 14))).dispatches == 1


def with_ties_and_edges(t, shape):
    values = t.rng.integers(-4, 4, shape).astype(np.float32)
    for edge in t.pick((), (np.nan, np.inf, -np.inf)):
        values[t.rng.random(shape) < 0.1] = edge
    return t.given(values, t.dtype)


def window(t, axes):
    kernel = t.sizes(axes, 1, 4)
    padding = tuple(t.integer(0, size // 2) for size in kernel)
    stride = t.pick(None, (), per_axis(t, axes, 1, 4), per_axis(t, axes, 1, 2))
    return {"kernel_size": kernel, "stride": stride, "padding": padding, "ceil_mode": t.flip()}


@pytest.mark.parametrize("axes", [1, 2])
def test_max_pool(axes, device, rng, sweep):
    for t in trials(rng, device, sweep(120, 2)):
        x = with_ties_and_edges(t, image_shape(t, axes, low=3 if sweep.full else 7))
        options = window(t, axes) | {"dilation": per_axis(t, axes, 1, 2)}
        if not both_refuse(f"max_pool{axes}d", x, return_indices=True, **options):
            check_exact(f"max_pool{axes}d", x, return_indices=t.flip(), **options)


def test_max_pool_pads_integers_with_their_least(cpu, rng):
    x = Trial(rng, cpu).given(rng.integers(-128, -100, (2, 5, 5), dtype=np.int8))
    check_exact("max_pool2d", x, 3, 2, 1, return_indices=True)


@pytest.mark.parametrize("axes", [1, 2])
def test_avg_pool(axes, device, rng, sweep):
    for t in trials(rng, device, sweep(120, 2)):
        x = t.floats(*image_shape(t, axes, low=1 if sweep.full else 4))
        options = window(t, axes) | {"count_include_pad": t.flip()}
        if axes == 2:
            options["divisor_override"] = t.pick(None, None, 3, -2)
        if not both_refuse(f"avg_pool{axes}d", x, **options):
            t.check_sums(f"avg_pool{axes}d", x, terms=4**axes, **options)


@pytest.mark.parametrize("axes", [1, 2])
def test_adaptive_pools(axes, device, rng, sweep):
    for t in trials(rng, device, sweep(60, 1)):
        shape, size = image_shape(t, axes), per_axis(t, axes, 1, t.pick(3, 14))
        if axes == 2 and t.integer(0, 3) == 0:
            size = t.pick((None, 3), (2, None), (None, None))
        t.check_sums(f"adaptive_avg_pool{axes}d", t.floats(*shape), size, terms=12**axes)
        check_exact(f"adaptive_max_pool{axes}d", with_ties_and_edges(t, shape), size, t.flip())


def test_tall_adaptive_windows(device, rng):
    t = Trial(rng, device)
    shape, size = (2, 3, 50, 23), (4, 5)
    t.check_sums("adaptive_avg_pool2d", t.floats(*shape), size, terms=14 * 6)
    check_exact("adaptive_max_pool2d", with_ties_and_edges(t, shape), size)


def test_adaptive_pool_to_nothing(cpu, rng):
    t = Trial(rng, cpu)
    t.check("adaptive_avg_pool2d", t.floats(2, 3, 4, 5), (0, 2))


def test_adaptive_windows_past_32_bit_products(cpu, rng):
    t = Trial(rng, cpu)
    check_exact("adaptive_max_pool1d", t.floats(1, 70001), 50000)


def test_global_pools(device, rng, sweep):
    for t in trials(rng, device, sweep(15, 1)):
        x, keepdims = t.floats(*t.sizes(t.integer(3, 5), 1, 6)), t.flip()
        axes = tuple(range(2, x.array.ndim))
        assert_equal(ours("global_max_pool", x, keepdims), x.tensor.amax(axes, keepdims))
        assert_sum_close(
            ours("global_avg_pool", x, keepdims), x.tensor.mean(axes, keepdims), 3, 216
        )


MODES = {
    "nearest": (1, 2, 3),
    "nearest-exact": (1, 2, 3),
    "linear": (1,),
    "bilinear": (2,),
    "trilinear": (3,),
    "bicubic": (2,),
    "area": (1, 2, 3),
}


def resizing(t, mode, axes, width):
    options = {"mode": mode}
    if t.flip():
        options["size"] = per_axis(t, axes, 1, 25)
    else:
        factors = tuple(t.pick(0.34, 0.5, 0.7, 1.0, 1.05, 1.5, 2.0, 2.05, 3.0) for _ in range(axes))
        options["scale_factor"] = t.pick(factors, factors[0])
        options["recompute_scale_factor"] = t.pick(None, False, True)
    if mode.endswith(("linear", "cubic")):
        options["align_corners"] = t.pick(None, False, True)
        # PyTorch's antialiasing repeats the first row of a result that is one pixel wide.
        scaled = options.get("size") or np.multiply(options["scale_factor"], width)
        options["antialias"] = bool(axes == 2 and np.ravel(scaled)[-1] >= 2 and t.flip())
    return options


@pytest.mark.parametrize("mode", MODES)
def test_interpolate(mode, device, rng, sweep):
    for t in trials(rng, device, sweep(80, 1)):
        axes = t.pick(*MODES[mode])
        x = t.floats(*t.sizes(2, 1, 2), *t.sizes(axes, 3, 14))
        # The source coordinates depend on the type that they are computed in.
        x = x if t.dtype == "float64" else Input(x.array, x.tensor.float())
        if mode.startswith("nearest"):
            check_exact("interpolate", x, **resizing(t, mode, axes, x.array.shape[-1]))
        else:
            # A coordinate near 14 is good to 8 epsilons, and neighbours differ by up to 6.
            t.check("interpolate", x, slack=96, **resizing(t, mode, axes, x.array.shape[-1]))


@pytest.mark.parametrize("mode", ["nearest", "nearest-exact"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("rows", [(), (1,)])
def test_nearest_chooses_pytorchs_pixels(mode, dtype, rows, cpu):
    for length in range(1, 50):
        values = np.arange(length, dtype=dtype).reshape(1, 1, *rows, -1)
        x = Input(weft.asarray(values, device=cpu), torch.tensor(values))
        for size in (3, 14, 22, 41, 46, 82, 94, 110, 141, 164):
            check_exact("interpolate", x, (*rows, size), mode=mode)


@pytest.mark.parametrize("mode", ["nearest", "bilinear", "bicubic"])
def test_an_image_of_bytes_stays_one(mode, cpu, rng):
    values = rng.integers(0, 256, (1, 3, 9, 7), dtype=np.uint8)
    x = Input(weft.asarray(values, device=cpu), torch.tensor(values).double())
    result = ours("interpolate", x, (13, 5), mode=mode)
    assert result.dtype == weft.uint8
    expected = theirs("interpolate", x, (13, 5), mode=mode).clip(0, 255)
    assert_close(weft.astype(result, weft.float32), expected, atol=0.501)


MISTAKES = [
    (lambda x: F.conv2d(x, x[:, :2]), r"conv2d: .*\(2, 2, 4, 4\)"),
    (lambda x: F.conv2d(x, x, x[0, :, 0, 0]), r"conv2d: .*\(3,\)"),
    (lambda x: F.conv2d(x, x, groups=2), "conv2d: .*groups"),
    (lambda x: F.conv2d(x, x, stride=0), "conv2d: stride is 0"),
    (lambda x: F.conv2d(x, x, padding="full"), "conv2d: .*full"),
    (lambda x: F.conv1d(x, x), r"conv1d: .*\(2, 3, 4, 4\)"),
    (lambda x: F.conv_transpose2d(x[:, :2], x, output_padding=1), "2d: .*output_padding"),
    (lambda x: F.max_pool1d(x, 2), r"max_pool1d: the input has shape \(2, 3, 4, 4\)"),
    (lambda x: F.max_pool2d(x, 5), r"max_pool2d: the kernel \(5, 5\)"),
    (lambda x: F.max_pool2d(x, (2, 2, 2)), "max_pool2d: kernel_size has 3 numbers"),
    (lambda x: F.max_pool2d(x, 3, padding=2), r"max_pool2d: padding \(2, 2\)"),
    (lambda x: F.avg_pool2d(x, 2, 0), "avg_pool2d: stride is 0"),
    (lambda x: F.avg_pool2d(x, 2, divisor_override=0), "avg_pool2d: divisor_override is 0"),
    (lambda x: F.adaptive_avg_pool2d(x, -1), "adaptive_avg_pool2d: output_size is -1"),
    (lambda x: F.adaptive_max_pool2d(x[..., :0], 1), "adaptive_max_pool2d: .* empty"),
    (lambda x: F.adaptive_avg_pool2d(x, 2**30), "adaptive_avg_pool2d: shape .* more than"),
    (lambda x: F.global_avg_pool(x[0, 0]), r"global_avg_pool: the input has shape \(4, 4\)"),
    (lambda x: F.interpolate(x), "interpolate: give either"),
    (lambda x: F.interpolate(x, 2, 2), "interpolate: give either"),
    (lambda x: F.interpolate(x, 0), "interpolate: size is 0"),
    (lambda x: F.interpolate(x, 2**30), "interpolate: shape .* more than"),
    (lambda x: F.interpolate(x, scale_factor=0.1), "interpolate: scale_factor 0.1"),
    (lambda x: F.interpolate(x, scale_factor=np.nan), "interpolate: scale_factor nan"),
    (lambda x: F.interpolate(x, 2, mode="cubic"), 'interpolate: mode is "cubic"'),
    (lambda x: F.interpolate(x, 2, mode="linear"), 'mode "linear" needs an input of 3 axes'),
    (lambda x: F.interpolate(x, 2, align_corners=False), "interpolate: align_corners"),
    (lambda x: F.interpolate(x, 2, antialias=True), "interpolate: antialias"),
]


@pytest.mark.parametrize(("call", "message"), MISTAKES)
def test_mistakes_are_named(call, message, cpu):
    with pytest.raises(ValueError, match=message):
        call(weft.ones((2, 3, 4, 4), device=cpu))
