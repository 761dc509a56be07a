"""Named kernels, and other libraries' tensors as their arguments."""

import ast
import re

import numpy as np
import pytest
import torch
import weft
from weft import registry

# They work on the host's own objects, or on functions, files and models.
TAKES_OR_MAKES_ARRAYS = re.compile(r"\bArray\b|\bDType\b|\bKey\b|shapes|\bseed: int\)")
HOST_SIDE = {"asarray", "from_dlpack", "load_safetensors", "save_safetensors"}
HOST_SIDE |= {"generate", "quantize", "classify", "embed"}


def python_functions():
    for prefix, module in (
        ("", weft),
        ("random.", weft.random),
        ("nn.functional.", weft.nn.functional),
    ):
        for name in set(module.__all__) - HOST_SIDE:
            function = getattr(module, name)
            overloads = getattr(getattr(function, "__wrapped__", function), "__nb_signature__", ())
            if overloads and TAKES_OR_MAKES_ARRAYS.search(overloads[0][0]):
                yield prefix + name, overloads[0]


def parameters_in(text, defaults=None):
    """Names, marks and defaults, without the types."""
    text = re.sub(r"\\=?(\d+)", lambda match: repr(defaults[int(match[1])]), text)
    arguments = ast.parse(text + ": pass").body[0].args
    arguments.args[:0], arguments.posonlyargs = arguments.posonlyargs, []
    for node in ast.walk(arguments):
        if isinstance(node, ast.arg):
            node.annotation = None
    return ast.unparse(arguments)


def test_the_table_has_every_function_with_its_python_signature():
    functions = dict(python_functions())
    paths = {registry.get(name).path for name in registry.names()}
    layers = {"nn." + name for name in weft.nn._layer.Layer._classes}
    assert paths == functions.keys() | layers
    for path, (text, _, defaults) in functions.items():
        listed = "def f(" + repr(registry.get(path)).partition("(")[2]
        assert parameters_in(listed) == parameters_in(text, defaults), path


def examples(rng, device):
    def array(*shape):
        return weft.asarray(rng.uniform(0.1, 0.9, shape).astype("float32"), device=device)

    x, y, v, line, image = array(3, 4), array(3, 4), array(4), array(2, 4, 6), array(2, 4, 5, 6)
    index = weft.asarray(rng.integers(0, 3, (3, 4)), device=device)
    key = {"key": weft.random.key(5)}
    pool, conv = {"stride": 2, "padding": 1, "ceil_mode": True}, {"stride": 2, "padding": 1}
    return {
        "where": (x > y, x, 2),
        "clip": (x, 0.3, 0.6),
        "zeros ones empty": ((2, 3), "int32"),
        "full": (2, 7),
        "full_like": (x, 3, weft.int8),
        "arange": (1, 9, 2),
        "linspace": (0, 1, 4, {"endpoint": False}),
        "meshgrid": (v, v[:2], {"indexing": "ij"}),
        "eye": (2, 3, 1),
        "tril triu tile unstack expand_dims flip stack_axis": (x, 1),
        "astype": (x, np.float16),
        "result_type": (index, weft.int8, 1.0),
        "can_cast": (x, weft.float16),
        "isdtype": (weft.int8, ("bool", "integral")),
        "reshape": (x, (2, -1)),
        "permute_dims": (line, [2, 0, 1]),
        "moveaxis swapaxes": (line, 0, 2),
        "broadcast_to": (v, (2, 4)),
        "broadcast_arrays vecdot matmul": (x, v),
        "broadcast_shapes": ((3, 1), 4),
        "split": (x, [1, 3], 1),
        "concat stack": ([x, y], 1),
        "repeat take": (x, [2, 0, 1], 0),
        "roll": (x, (1, 2), (0, 1)),
        "pad": (x, ((1, 0), (2,)), {"constant_values": (5, 6)}),
        "max min mean all any count_nonzero argmax argmin sum prod": (x, 1, {"keepdims": True}),
        "var std": (x, 1, {"correction": 1}),
        "cumulative_sum cumulative_prod": (x, 0, {"include_initial": True}),
        "diff": (x, {"axis": 0, "n": 2, "append": 1}),
        "tensordot": (x, y, ([0], [0])),
        "einsum": ("ij,kj", x, y),
        "take_along_axis": (x, index, 0),
        "put_along_axis add_along_axis": (x, index, y, 0),
        "dynamic_slice": (x, 1, 1, 2),
        "update_slice": (x, y[:1], 0, 2),
        "sort argsort": (x, None, {"descending": True}),
        "top_k": (x, 2, 0, {"largest": False}),
        "searchsorted": (weft.sort(v), [0.2, 0.7], "right"),
        "isin": (index, [0, 2], {"invert": True}),
        "unique_all unique_counts unique_inverse bitwise_invert one_hot": (index,),
        "bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift": (index, 2),
        "random.uniform random.normal": ((2, 3), key),
        "random.integers": (2, 90, 5, key),
        "random.categorical": (x, key),
        "leaky_relu elu softplus": (x - 0.5, 3),
        "hardtanh": (x, 0.3, 0.6),
        "dropout": (x, 0.5, False),
        "gelu": (x, "tanh"),
        "softmax log_softmax": (x, 0, weft.float16),
        "normalize": (x, 1, 0),
        "layer_norm": (x, 4, v, v * 2, 0.1),
        "rms_norm": (x, (4,), v, 0.1),
        "group_norm": (line, 2, v, v * 2, 0.1),
        "batch_norm": (line, v, v * 2, v * 3, v * 4),
        "instance_norm": (line, {"weight": v, "eps": 0.1}),
        "linear": (x, y, v[:3]),
        "embedding": (index, x),
        "flatten": (image, 1, 2),
        "nn.functional.pad": (line, [1, 2], "reflect"),
        "scaled_dot_product_attention": (line, line * 2, line + 1, {"is_causal": True, "scale": 2}),
        "conv1d": (line, array(2, 2, 3), v[:2], conv | {"groups": 2, "dilation": 2}),
        "conv2d": (image, array(3, 4, 2, 2), {"padding": "same"}),
        "conv_transpose1d": (line, array(4, 2, 3), conv | {"output_padding": 1}),
        "conv_transpose2d": (image, array(4, 2, 3, 3), conv | {"dilation": 2, "groups": 2}),
        "max_pool1d": (line, 3, pool),
        "max_pool2d": (image, (3, 2), pool | {"return_indices": True}),
        "avg_pool1d": (line, 3, pool | {"count_include_pad": False}),
        "avg_pool2d": (image, 3, pool | {"divisor_override": 2}),
        "adaptive_avg_pool1d adaptive_max_pool1d": (line, 4),
        "adaptive_avg_pool2d": (image, (None, 2)),
        "adaptive_max_pool2d": (image, (2, None), True),
        "global_avg_pool global_max_pool": (image, True),
        "interpolate": (image, None, (1.5, 2), "bilinear", True),
        "cross_entropy": (x, index[:, 0], v, {"label_smoothing": 0.2, "ignore_index": 1}),
        "nll_loss": (x, index[:, 0], v, {"reduction": "sum"}),
        "binary_cross_entropy": (x, y, v),
        "binary_cross_entropy_with_logits": (x, y, v, {"pos_weight": v * 2}),
        "mse_loss l1_loss": (x, y, {"reduction": "none"}),
        "one": (x,),
        "two": (x, y),
    }


def test_each_name_calls_the_function_of_that_name(rng, cpu):
    """The functions are checked against NumPy and PyTorch elsewhere. This checks the rows."""
    cases = {name: case for names, case in examples(rng, cpu).items() for name in names.split()}
    apart = {"copy_into", "finfo", "iinfo", "random.key", "random.fold_in", "random.seed"}
    for path, _ in python_functions():
        operation = registry.get(path)
        if operation.name in apart:
            continue
        *args, kwargs = (
            cases.get(operation.name) or cases["two" if "x2" in repr(operation) else "one"]
        )
        if not isinstance(kwargs, dict):
            args, kwargs = [*args, kwargs], {}
        if "device:" in repr(operation):
            kwargs = kwargs | {"device": cpu}
        function = weft
        for part in path.split("."):
            function = getattr(function, part)
        result, expected = operation(*args, **kwargs), function(*args, **kwargs)
        assert getattr(result, "_fields", ()) == getattr(expected, "_fields", ())
        several = isinstance(expected, tuple | list)
        for got, wanted in zip(result, expected, strict=True) if several else [(result, expected)]:
            np.testing.assert_array_equal(got, wanted, err_msg=path, strict=True)

    assert registry.call("finfo", "float16")["eps"] == 2**-10
    assert registry.call("iinfo", weft.int8)["min"] == -128
    key = registry.call("random.fold_in", registry.call("random.key", 3), 4)
    assert key == weft.random.fold_in(weft.random.key(3), 4)


def test_every_layer_is_described():
    assert "in_features" in registry.describe("Linear")
    assert registry.describe("relu").endswith("`max(x, 0)`.")
    for name in registry.names():
        assert registry.describe(name).startswith(name + "(")


def test_a_layer_takes_pytorchs_weights(device, tmp_path):
    torch.manual_seed(0)
    layer, x = torch.nn.Conv2d(2, 3, 3, stride=2), torch.randn(1, 2, 7, 7)
    state = layer.state_dict()
    file = tmp_path / "conv.safetensors"
    weft.save_safetensors(
        file, {key: weft.asarray(each, device="cpu") for key, each in state.items()}
    )
    for weights in state, file:
        result = registry.call("Conv2d", x, 2, 3, 3, stride=2, weights=weights, device=device)
        torch.testing.assert_close(result, layer(x).detach())
    with pytest.raises(ValueError, match=r"(?s)Conv2d: .*Missing keys.*bias"):
        registry.call("Conv2d", x, 2, 3, 3, weights={"weight": state["weight"]}, device=device)


class Tensor:
    """Another library's tensor, which has DLPack and nothing else."""

    def __init__(self, values):
        self.values = values

    def __dlpack__(self, **options):
        return self.values.__dlpack__(**options)

    @classmethod
    def from_dlpack(cls, source):
        return cls(np.from_dlpack(source))


def test_a_call_gives_the_kind_that_it_was_given(device):
    values = np.arange(-6, 6, dtype="float32").reshape(3, 4)
    read_only = values.copy()
    read_only.flags.writeable = False
    for given in values, values.T[::-1], read_only, values[:0], np.asarray(np.float32(-2)):
        result = registry.call("abs", given, device=device)
        assert type(result) is np.ndarray
        np.testing.assert_array_equal(result, np.abs(given), strict=True)
    tensor = torch.from_numpy(values)
    for given in tensor, tensor.T, tensor.bfloat16(), tensor[:0], tensor[0].expand(2, 4):
        torch.testing.assert_close(registry.call("abs", given, device=device), given.abs())
    assert (registry.call("abs", Tensor(values), device=device).values == np.abs(values)).all()
    moved = registry.call("add", weft.asarray(values, device="cpu"), tensor, device=device)
    assert moved.device == device
    assert moved.tolist() == (2 * values).tolist()
    assert registry.call("top_k", tensor, 1, device=device).indices.tolist() == [[3]] * 3


def test_results_share_no_memory_with_arguments(cpu):
    given, kept = torch.ones(4), weft.ones(4, device=cpu)
    registry.call("reshape", given, (2, 2), device=cpu).zero_()
    weft.eval(kept)
    weft.PipelineBuilder(cpu).step(lambda x: kept).build()(given).zero_()
    assert given.tolist() == kept.tolist() == [1] * 4


def test_tensors_that_cannot_be_taken_are_refused(cpu):
    needs_gradient = torch.ones(2, requires_grad=True)
    with pytest.raises(ValueError, match=r"exp: .*detach"):
        registry.call("exp", needs_gradient, device=cpu)
    with torch.no_grad():
        assert registry.call("abs", needs_gradient, device=cpu).tolist() == [1, 1]
    unfit = [np.ones(2, "complex64"), np.ma.masked_array([1.0]), torch.ones(2, device="meta")]
    for given in [*unfit, torch.ones(2).to_sparse()]:
        with pytest.raises(TypeError, match="abs: cannot take"):
            registry.call("abs", given, device=cpu)


@pytest.mark.parametrize(
    ("name", "args", "kwargs", "error", "text"),
    [
        ("sofmax", (), {}, ValueError, "Did you mean .*softmax"),
        ("layernorm", (), {}, ValueError, "LayerNorm or layer_norm"),
        ("matmul", (), {}, TypeError, "matmul: x2 is missing"),
        ("exp", (1,), {}, TypeError, "exp: it takes 1 by position, and was given 2"),
        ("softmax", (), {"dims": 0}, TypeError, r"softmax: .*'dims'. Did you mean dim\?"),
        ("softmax", (object(),), {}, TypeError, "softmax: dim is <object.*must be int"),
        ("matmul", (np.ones((2, 2), "float32"),), {}, ValueError, r"matmul: .*\(2, 3\)"),
        ("bitwise_invert", (), {}, TypeError, "bitwise_invert: "),
        ("Linear", (5, 2), {}, ValueError, "Linear: "),
        ("relu", (), {"inplace": True}, ValueError, "relu: .*assigns"),
    ],
)
def test_a_wrong_call_is_explained(device, name, args, kwargs, error, text):
    x = weft.ones((2, 3), device=device)
    with pytest.raises(error, match=text):
        registry.call(name, x, *args, **kwargs)
    assert registry.call("sum", x).item() == 6


def test_own_functions_and_modules(cpu):
    x = np.array([[1, -2]], "float32")

    @registry.add("apply")
    def apply(x, function=weft.abs, *, times=(2,), **more):
        """Applies a function."""
        assert type(times) in (tuple, list)
        return function(x) * times[0] + more.get("plus", 0)

    registry.add("head", layer := weft.nn.Linear(2, 1, device=cpu))
    try:
        assert registry.call("apply", x, device=cpu).tolist() == [[2, 4]]
        assert registry.call("apply", x, weft.sign, times=[3], plus=1, device=cpu).tolist() == [
            [4, -2]
        ]
        assert registry.describe("apply").endswith("times=(2,), **more)\nApplies a function.")
        with pytest.raises(TypeError, match="apply: x is missing"):
            registry.call("apply")
        with pytest.raises(ValueError, match="apply: reshape"):
            registry.call("apply", x, lambda x: weft.reshape(x, 5), device=cpu)
        with pytest.raises(ValueError, match="'apply' is taken"):
            registry.add("apply", weft.exp)
        layer.load_state_dict({"weight": np.ones((1, 2)), "bias": np.array([5.0])})
        assert registry.call("head", x).tolist() == [[4]]
    finally:
        registry.remove("apply")
        registry.remove("head")
    assert not registry.contains("apply")


def test_a_built_in_is_replaced_and_restored(cpu):
    x = weft.asarray([-1.0, 2.0], device=cpu)
    before = weft.PipelineBuilder().step("relu").build()
    registry.replace("relu", lambda x: registry.builtin("relu")(x) + 10)
    try:
        assert registry.call("relu", x).tolist() == [10, 12]
        assert weft.PipelineBuilder().step("relu").build()(x).tolist() == [10, 12]
        assert before(x).tolist() == weft.nn.functional.relu(x).tolist() == [0, 2]
    finally:
        registry.restore("relu")
    assert registry.call("relu", x).tolist() == [0, 2]
