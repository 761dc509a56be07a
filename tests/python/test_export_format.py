"""Files of version 1, written by hand from docs/export.md. They must load for ever: add to these
cases, and change none."""

import json
import struct
import zlib

import numpy as np
import pytest
import torch
import weft
from safetensors.numpy import save_file

TYPES = {"float32": "f32", "float16": "f16", "int32": "i32", "uint32": "u32", "uint8": "u8"}
TYPES |= {"int64": "i64", "int8": "i8", "bool": "bool"}

X = np.float32([[0.5, -2, 0.25], [4, 1.5, -0.75]])
W = np.float32([[1, 2, 3], [-1, 0.5, 2], [0, 1, 0], [2, 2, -2]])
Q, K, V = np.random.default_rng(0).normal(size=(3, 1, 1, 4, 8)).astype(np.float32)


def typed(values):
    return {"dtype": TYPES[values.dtype.name], "shape": list(values.shape)}


def graph_of(weights, result, **fields):
    """No inputs: a node for each weight, and then one of them all."""
    listed = [{"name": f"w{i}"} | typed(weight) for i, weight in enumerate(weights)]
    last = {"inputs": list(range(len(weights)))} | typed(result) | fields
    nodes = [{"op": "weight"} | weight for weight in listed] + [last]
    signatures = [{"nodes": nodes, "results": [len(weights)]}]
    header = {"version": 1, "inputs": [], "outputs": ["y"], "returns": "array"}
    return header | {"weights": listed, "signatures": signatures}


def write(folder, graph, weights, **metadata):
    tensors = {f"w{i}": np.array(weight, order="C") for i, weight in enumerate(weights)}
    save_file(tensors, folder / "f.weft", {"weft.export": json.dumps(graph)} | metadata)
    return folder / "f.weft"


def attended(visible):
    scores = np.where(visible, Q @ K.swapaxes(2, 3) * 0.25, -np.inf)
    return (torch.from_numpy(scores).softmax(-1).numpy() @ V).reshape(1, 4, 1, 1, 8)


def attention(**changes):
    fields = {"scale": 0.25, "causal": False, "queries_are_newest": False, "window": 0}
    return {"op": "attention"} | fields | changes


def reduction(name, axes=1):
    return {"op": "reduce", "reduction": name, "axes": axes}


AGE = np.subtract.outer(np.arange(4), np.arange(4))
PLACES = np.int32([[-1], [0]])
PRIMITIVES = {
    "float": ([], np.full(2, -2.5, np.float32), {"op": "constant", "bits": "c0200000"}),
    "half": ([], np.float16(1.5), {"op": "constant", "bits": "3fc00000"}),
    "integer": ([], np.int8([-3]), {"op": "constant", "value": -3}),
    "long": ([], np.int64([-(2**62) - 1]), {"op": "constant", "value": -(2**62) - 1}),
    "iota": ([], np.int32([[0, 1], [2, 3]]), {"op": "iota"}),
    "view": ([X], X.T[::-1], {"op": "view", "strides": [-1, 3], "offset": 2}),
    "pad": ([X], np.pad(X, ((1, 0), (2, 1))), {"op": "pad", "before": [1, 2]}),
    "sum": ([X], X.sum(), reduction("sum", 2)),
    "sum of one": ([X[:, :1]], X[:, 0], reduction("sum")),
    "prod": ([X], X.prod(1), reduction("prod")),
    "max": ([X], X.max(1), reduction("max")),
    "min": ([X], X.min(1), reduction("min")),
    "argmax": ([X], np.int32(X.argmax(1)), reduction("argmax")),
    "argmin": ([X], np.int32(X.argmin(1)), reduction("argmin")),
    "matmul": ([X, W], X @ W.T, {"op": "matmul"}),
    "gather": ([X, PLACES], np.float32([[0.25], [4]]), {"op": "gather", "axis": 1, "wraps": True}),
    "scatter": (
        [X, PLACES, np.float32([[7], [8]]), np.array([[True], [False]])],
        np.float32([[0.5, -2, 7], X[1]]),
        {"op": "scatter", "axis": 1, "wraps": True},
    ),
    "concat": ([X, W], np.concatenate([X, W]), {"op": "concat", "axis": 0}),
    "sort": ([X], np.int32([[0, 2], [0, 1]]), {"op": "sort", "descending": True}),
    "sort of one": ([X[:, :1]], np.int32([[0], [0]]), {"op": "sort", "descending": False}),
    "scan": ([X], X.cumprod(1), {"op": "scan", "reduction": "prod"}),
    "scan of one": ([X[:, :1]], X[:, :1], {"op": "scan", "reduction": "sum"}),
    "attention": (
        [Q[None], K, V, np.int32(4), (AGE != 1)[None, None, None]],
        attended(AGE != 1),
        attention(),
    ),
    "window": (
        [Q[None], K, V, np.int32(4)],
        attended((AGE >= 0) & (AGE < 2)),
        attention(causal=True, queries_are_newest=True, window=2),
    ),
}

A, B = np.float32([0.25, 0.5, 0.875]), np.float32([-1.5, 0.5, 3])
M, N = np.int32([12, -7, 5]), np.int32([2, 3, 1])
ODD = np.float32([np.nan, -np.inf, -0.0])
HALVES = np.float16([0.5, -1]).view(np.uint32)


def as_numpy(names, *operands):
    return {name: (operands, getattr(np, name)(*operands)) for name in names.split()}


FUNCTIONS = {
    **as_numpy("reciprocal sqrt exp expm1 log log1p log2 log10 sin cos tan asin acos atan", A),
    **as_numpy("sinh cosh tanh asinh atanh", A),
    **as_numpy("acosh", A + 1),
    **as_numpy("negative abs sign floor ceil trunc round", B),
    **as_numpy("isnan isinf isfinite signbit", ODD),
    **as_numpy("add multiply maximum minimum equal not_equal less less_equal subtract", A, B),
    **as_numpy("divide pow logaddexp atan2 hypot copysign nextafter", A, B),
    **as_numpy("floor_divide remainder bitwise_and bitwise_or bitwise_xor", M, N),
    **as_numpy("bitwise_invert", M),
    **as_numpy("where", A < B, A, B),
    "cast": ([B], np.int32([-1, 0, 3])),
    "demote": ([A], np.float16(A)),
    "shift_left": ([M, N], M << N),
    "shift_right": ([M, N], M >> N),
    "rsqrt": ([A], A**-0.5),
    "rough_exp": ([A], np.exp(A)),
    "sigmoid": ([B], 1 / (1 + np.exp(-B))),
    "erf": ([B], torch.from_numpy(B).erf().numpy()),
    "normal_cdf": ([B], torch.special.ndtr(torch.from_numpy(B)).numpy()),
    # The first word of Random123's known answer for Threefry-2x32-20.
    "random_bits": ([np.uint32([0]), np.uint32([0]), np.int32([0])], np.uint32([0x6B200159])),
    "random_below": ([np.uint32([10]), np.uint32([0]), np.uint32([3 << 30])], np.uint32([7])),
    "join_halves": ([np.float16([0.5]), np.float16([-1])], HALVES),
    "nibble": ([np.uint8([0xA3, 0xA3]), np.int32([0, 1])], np.uint8([3, 10])),
    "dequantize": ([np.uint8([9]), HALVES], np.float32([3.5])),
}
CASES = PRIMITIVES | {
    f"apply {name}": (operands, result, {"op": "apply", "function": name})
    for name, (operands, result) in FUNCTIONS.items()
}


def test_each_primitive_and_function(device, sweep, tmp_path):
    for name in sweep(CASES, 6):
        weights, expected, fields = CASES[name]
        path = write(tmp_path, graph_of(weights, expected, **fields), weights)
        result = np.asarray(weft.load_exported(path, device=device)())
        if expected.dtype.kind == "f":
            np.testing.assert_allclose(result, expected, 2e-6, 1e-6, err_msg=name, strict=True)
        else:
            np.testing.assert_array_equal(result, expected, err_msg=name, strict=True)


WHOLE = """{"version": 1, "inputs": ["x"], "outputs": ["y", "same"], "returns": "dict",
  "weights": [{"name": "w", "dtype": "f32", "shape": [2], "crc32": 775923062}],
  "signatures": [{"results": [2, 0], "nodes": [
    {"op": "input", "dtype": "f32", "shape": [2]},
    {"op": "weight", "name": "w", "dtype": "f32", "shape": [2]},
    {"op": "apply", "function": "add", "inputs": [0, 1], "dtype": "f32", "shape": [2]}]}]}"""


def test_a_whole_file_byte_by_byte(tmp_path):
    metadata = {"weft.export": WHOLE, "weft.export.crc32": str(zlib.crc32(WHOLE.encode()))}
    tensor = {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]}
    header = json.dumps({"__metadata__": metadata, "w": tensor}).encode()
    data = struct.pack("<Q", len(header)) + header + struct.pack("<2f", 1, 2)
    (tmp_path / "f").write_bytes(data)
    results = weft.load_exported(tmp_path / "f", device="cpu")(x=[10, 20])
    assert {name: y.tolist() for name, y in results.items()} == {"y": [11, 22], "same": [10, 20]}

    (tmp_path / "f").write_bytes(data[:-1] + b"A")
    with pytest.raises(OSError, match='"w" fails its checksum'):
        weft.load_exported(tmp_path / "f", device="cpu")


@pytest.mark.parametrize(
    ("case", "change", "message"),
    [
        ("view", {"offset": 3}, "reaches outside"),
        ("view", {"strides": [-1, 2**63 - 1]}, "reaches outside"),
        ("view", {"shape": [2**40, 2**40]}, "more than"),
        ("view", {"inputs": [1]}, "no earlier node"),
        ("view", {"colour": 1}, "no field of version 1"),
        ("view", {"op": "shader"}, "version 1 does not have"),
        ("pad", {"before": [2, 2]}, "no room"),
        ("sum", {"axes": 3}, "axis"),
        ("matmul", {"shape": [4, 2]}, r"its inputs give f32 \(2, 4\)"),
        ("matmul", {"inputs": [0]}, "has 1 inputs, but takes 2"),
        ("gather", {"inputs": [0, 0]}, "integers"),
        ("concat", {"inputs": []}, "its inputs give"),
        ("sort", {"shape": [2, 4]}, "no longer"),
        ("integer", {"value": 128}, "from -128 to 127"),
        ("window", {"window": 9}, "window"),
        ("apply shift_left", {"function": "exp", "inputs": [0]}, "exp cannot"),
    ],
)
def test_a_broken_rule_is_named(tmp_path, case, change, message):
    weights, result, fields = CASES[case]
    path = write(tmp_path, graph_of(weights, result, **fields | change), weights)
    with pytest.raises(OSError, match=message):
        weft.load_exported(path, device="cpu")


def test_other_files_are_refused(tmp_path):
    weights, result, fields = CASES["matmul"]
    graph = graph_of(weights, result, **fields)
    for changed, stored, metadata, message in [
        ({"version": 2, "novelty": 1}, weights, {}, "up to version 1. Upgrade"),
        (graph | {"novelty": 1}, weights, {}, "novelty"),
        (graph, weights[:1], {}, 'lacks the weight "w1"'),
        (graph, [*weights, X], {}, '"w2" is no weight'),
        (graph, [X, W.T], {}, r"not f32 \(4, 3\)"),
        (graph, weights, {"weft.export.crc32": "1"}, "graph fails its checksum"),
    ]:
        with pytest.raises(OSError, match=message):
            weft.load_exported(write(tmp_path, changed, stored, **metadata), device="cpu")
    save_file({"x": X}, tmp_path / "weights")
    with pytest.raises(OSError, match="no graph"):
        weft.load_exported(tmp_path / "weights", device="cpu")
    with pytest.raises(FileNotFoundError):
        weft.load_exported(tmp_path / "nothing", device="cpu")


def test_an_absurd_cost_is_refused(tmp_path):
    square, wide = {"dtype": "f32", "shape": [2**15] * 2}, {"dtype": "f32", "shape": [2**15, 2**30]}
    one = np.ones((), np.float32)
    graph = graph_of([one], one, op="view", strides=[0, 0], offset=0, **wide)
    graph["signatures"][0]["nodes"].append({"op": "matmul", "inputs": [1, 1]} | square)
    with pytest.raises(OSError, match=r"nodes\[2\].*limit of 2\^48 operations"):
        weft.load_exported(write(tmp_path, graph, [one]), device="cpu")
