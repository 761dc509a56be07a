"""The kernels' work. Weft and PyTorch share their names, so each is written once, for a `lib`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import weft

Shape = tuple[int, ...]
HEAD_SIZE = 128


@dataclass(frozen=True)
class Sizes:
    matrix: int
    rows: int
    columns: int
    heads: int
    tokens: int
    cached_tokens: int
    largest: float = math.inf  # Of any size in the lists of shapes.


# The sizes for a GPU are well past its cache. The others keep a run to seconds.
GPU_SIZES = Sizes(4096, 32768, 4096, 32, 4096, 65536)
CPU_SIZES = Sizes(1024, 8192, 4096, 8, 1024, 32768)
SMALL_SIZES = Sizes(64, 64, 128, 4, 32, 64, largest=12)

# M×N×K, with the second operand stored (N, K).
LINEAR_SHAPES = [
    (1, 2048, 2048),
    (1, 16384, 2048),
    (1, 128256, 2048),
    (4, 4096, 4096),
    (16, 4096, 4096),
    (64, 14336, 4096),
    (512, 3072, 2048),
    (512, 2048, 8192),
    (2048, 14336, 4096),
    (128, 768, 768),
    (128, 768, 3072),
    (197, 2304, 768),
    (8192, 3072, 768),
    (1000, 1001, 1003),
    (77, 50257, 768),
    (33, 65, 16385),
]
# Then how each operand is stored. A fourth size, in front, is a batch.
MATMUL_SHAPES = [
    *((shape, "mk", "nk") for shape in LINEAR_SHAPES),
    ((2048, 2048, 2048), "mk", "kn"),
    ((768, 3072, 4096), "km", "kn"),
    ((96, 128, 128, 64), "mk", "nk"),
    ((12, 1024, 64, 1024), "mk", "nk"),
]
# Batch, channels, side and output channels; the kernel's side; the stride; whether depthwise.
CONVOLUTION_SHAPES = [
    ((1, 64, 56, 64), 3, 1, False),
    ((64, 64, 56, 64), 3, 1, False),
    ((64, 256, 14, 256), 3, 1, False),
    ((1, 512, 7, 512), 3, 1, False),
    ((2, 320, 64, 320), 3, 1, False),
    ((64, 256, 56, 64), 1, 1, False),
    ((64, 3, 224, 64), 7, 2, False),
    ((64, 128, 56, 128), 3, 2, False),
    ((32, 144, 56, 144), 3, 1, True),
    ((32, 96, 56, 96), 7, 1, True),
]


@dataclass(frozen=True)
class Case:
    shapes: list[Shape]
    compute: Callable[..., Any]
    # Arithmetic in one call. Without it, the rate counts the bytes of the inputs and the output.
    operations: float | None = None
    dtype: str | None = None

    def __call__(self, lib: Any, *inputs: Any) -> Any:
        """Flat, so that a view has to be copied into the order in which it is read."""
        return self.compute(lib, *inputs).reshape(-1)


def copy(lib: Any, x: Any) -> Any:
    # Weft's arrays are values, so it has no plain copy. The factor is a run-time number.
    return x.clone() if lib is torch else x * 1


def integer_matmul(lib: Any, a: Any, b: Any) -> Any:
    return torch._int_mm(a, b.T) if lib is torch else weft.matmul(a, b.T, out_dtype=weft.int32)


def matmul(shape: Shape, first: str = "mk", second: str = "kn", dtype: str | None = None) -> Case:
    sizes = dict(zip("mnk", shape[-3:], strict=True))
    shapes = [(*shape[:-3], *(sizes[axis] for axis in stored)) for stored in (first, second)]

    def compute(_lib: Any, a: Any, b: Any) -> Any:
        return (a if first == "mk" else a.mT) @ (b if second == "kn" else b.mT)

    return Case(shapes, compute, 2 * math.prod(shape), dtype)


def convolution(shape: Shape, kernel: int, stride: int, depthwise: bool) -> Case:
    """The input, the weight and the output are all stored with their channels last."""
    batch, channels, side, outputs = shape
    groups = channels if depthwise else 1
    weight = (outputs, kernel, kernel, channels // groups)

    def compute(lib: Any, *stored: Any) -> Any:
        x, w = (lib.moveaxis(operand, 3, 1) for operand in stored)
        y = lib.nn.functional.conv2d(x, w, stride=stride, padding=kernel // 2, groups=groups)
        return lib.moveaxis(y, 1, 3)

    positions = batch * math.ceil(side / stride) ** 2
    return Case([(batch, side, side, channels), weight], compute, 2 * positions * math.prod(weight))


def attention(heads: int, tokens: int, is_causal: bool) -> Case:
    def compute(lib: Any, *inputs: Any) -> Any:
        return lib.nn.functional.scaled_dot_product_attention(*inputs, is_causal=is_causal)

    # Two matmuls, of which a causal mask leaves half.
    operations = (2 if is_causal else 4) * heads * tokens**2 * HEAD_SIZE
    return Case([(1, heads, tokens, HEAD_SIZE)] * 3, compute, operations)


def attention_to_cache(heads: int, tokens: int) -> Case:
    def compute(lib: Any, *inputs: Any) -> Any:
        return lib.nn.functional.scaled_dot_product_attention(*inputs, enable_gqa=True)

    return Case([(1, heads, 1, HEAD_SIZE), *[(1, heads // 4, tokens, HEAD_SIZE)] * 2], compute)


def streaming_cases(sizes: Sizes) -> dict[str, Case]:
    """Those that only memory should limit."""
    matrix, row = (sizes.rows, sizes.columns), (sizes.columns,)
    return {
        "softmax": Case([matrix], lambda lib, x: lib.nn.functional.softmax(x, -1)),
        "layer_norm": Case(
            [matrix, row, row], lambda lib, x, w, b: lib.nn.functional.layer_norm(x, row, w, b)
        ),
        "rms_norm": Case(
            [matrix, row], lambda lib, x, w: lib.nn.functional.rms_norm(x, row, w, 1e-6)
        ),
        "sum_rows": Case([matrix], lambda lib, x: lib.sum(x, 1)),
        "sum_columns": Case([matrix], lambda lib, x: lib.sum(x, 0)),
        "transpose": Case([matrix], lambda _lib, x: x.T),
        "gelu": Case([matrix], lambda lib, x: lib.nn.functional.gelu(x)),
        "elementwise": Case([matrix, row, row], lambda lib, x, w, b: lib.tanh(x * w + b) * 0.5 + x),
    }


def listed_cases(sizes: Sizes) -> dict[str, Case]:
    def fitted(shape: Shape) -> Shape:
        return tuple(int(min(size, sizes.largest)) for size in shape)

    cases = {}
    for shape, first, second in MATMUL_SHAPES:
        layout = "" if (first, second) == ("mk", "nk") else f"_{first}_{second}"
        name = "shape_matmul_" + "x".join(map(str, shape)) + layout
        cases[name] = matmul(fitted(shape), first, second)
    for shape, kernel, stride, depthwise in CONVOLUTION_SHAPES:
        kind = "_dw" if depthwise else f"_s{stride}" if stride > 1 else ""
        name = "shape_conv_{}x{}x{}to{}".format(*shape) + f"_k{kernel}{kind}"
        cases[name] = convolution(fitted(shape), kernel, stride, depthwise)
    return cases


def all_cases(sizes: Sizes) -> dict[str, Case]:
    cube = (sizes.matrix,) * 3
    return {
        "copy": Case([(sizes.rows * sizes.columns,)], copy, dtype="float32"),
        "matmul_f16": matmul(cube, dtype="float16"),
        "matmul_bf16": matmul(cube, dtype="bfloat16"),
        "matmul_f32": matmul(cube, dtype="float32"),
        "matmul_int8": Case([cube[:2]] * 2, integer_matmul, 2 * math.prod(cube), "int8"),
        "matvec": Case(
            [(sizes.rows, sizes.columns), (sizes.columns,)],
            lambda lib, w, x: lib.nn.functional.linear(x, w),
        ),
        "attention_plain": attention(sizes.heads, sizes.tokens, is_causal=False),
        "attention_causal": attention(sizes.heads, sizes.tokens, is_causal=True),
        "attention_decode": attention_to_cache(sizes.heads, sizes.cached_tokens),
        **streaming_cases(sizes),
        **listed_cases(sizes),
    }
