"""The gradient of every array function, against PyTorch's."""

import numpy as np
import pytest
import torch
import weft
from gradient_check import Case, check_gradients

RENAMED = {
    "flip": lambda x, axis: torch.flip(x, [axis] if isinstance(axis, int) else axis),
    "matrix_transpose": lambda x: x.mT,
    "max": torch.amax,
    "min": torch.amin,
    "permute_dims": torch.permute,
    "expand_dims": torch.unsqueeze,
    "cumulative_sum": torch.cumsum,
    "cumulative_prod": torch.cumprod,
    "unstack": torch.unbind,
    "repeat": torch.repeat_interleave,
    "sort": lambda x, axis: torch.sort(x, dim=axis, stable=True).values,
    "var": lambda x, axis: torch.var(x, axis, correction=0),
    "std": lambda x, axis: torch.std(x, axis, correction=0),
    "vecdot": torch.linalg.vecdot,
    "split": torch.tensor_split,
}


def same(name, inputs, *extra, low=-2, high=2, **keywords):
    """A function whose arguments come in the same order in both libraries."""
    theirs = RENAMED.get(name) or getattr(torch, name)
    return Case(
        f"{name}{extra}{keywords}",
        lambda *x: getattr(weft, name)(*x, *extra, **keywords),
        lambda *x: theirs(*x, *extra, *keywords.values()),
        inputs,
        low,
        high,
    )


def both(name, function, inputs, **limits):
    return Case(name, function, function, inputs, **limits)


def indices(x, values):
    return weft.asarray(values, device=x.device)


ROW, BOX, BROADCAST = [(7,)], [(3, 4, 5)], [(3, 1, 5), (4, 1)]
TIES = np.array([[1.0, 3, 3, 0], [2, 2, 2, 2], [0, -1, 0, -1]])
REPEATED = np.array([[0, 2, 2, -1, 2], [1, 1, 1, 1, 0], [3, 0, -4, 2, 1]])

SMOOTH = "negative positive square exp expm1 sin cos atan sinh cosh tanh asinh erf abs real conj"
ELEMENTWISE = [
    *(same(name, ROW) for name in SMOOTH.split()),
    *(same(n, ROW, low=0.2) for n in ["sqrt", "rsqrt", "reciprocal", "log", "log2", "log10"]),
    *(same(n, ROW, low=-0.9, high=0.9) for n in ["tan", "asin", "acos", "atanh", "log1p"]),
    same("acosh", ROW, low=1.1),
    *(same(name, BROADCAST) for name in ["add", "subtract", "multiply", "maximum", "minimum"]),
    *(same(name, BROADCAST) for name in ["atan2", "hypot", "logaddexp"]),
    *(same(name, BROADCAST, low=0.3) for name in ["divide", "pow"]),
    both("powers", lambda x: (x**2, x**3, x**0, 2**x, abs(x) ** 2.5), ROW),
    Case("where", lambda a, b: weft.where(a > b, a, b), lambda a, b: a.where(a > b, b), BROADCAST),
]
CORNERS = [
    *(same(name, ROW) for name in ["sign", "floor", "ceil", "trunc", "round"]),
    *(same(name, [TIES, TIES[0]]) for name in ["maximum", "minimum"]),
    same("abs", [TIES]),
    same("sqrt", [np.array([4.0, 1.0])]),
    same("pow", [np.array([0.0, 0, 0, 2, 3]), np.array([0.0, 1, 2, 0, -1])]),
    same("remainder", [np.array([5.5, -5.5, 1]), np.array([2.0, 2, -3])]),
    same("copysign", BROADCAST),
    same("clip", [TIES], 0, 2),
    same("clip", [(3, 4), np.full(4, -1.0), np.full((3, 1), 0.5)]),
    *(same(name, [TIES], axis=1) for name in ["max", "min", "prod", "std", "sort"]),
    same("cumulative_prod", [TIES], axis=1),
]
REDUCTIONS = [
    *(
        same(n, BOX, axis=a)
        for n in ["sum", "mean", "max", "min", "var", "std"]
        for a in [1, (0, 2)]
    ),
    *(same(name, BOX, axis=1) for name in ["prod", "cumulative_sum", "cumulative_prod"]),
    same("sum", [()]),
    same("sum", [(3, 0)], axis=1),
    same("diff", BOX),
]
PRODUCTS = [
    *(
        same("matmul", shapes)
        for shapes in (
            [(12, 5), (5, 9)],
            [(5,), (5,)],
            [(2, 3, 5), (5,)],
            [(2, 6, 5), (5, 4)],
            [(2, 1, 3, 5), (4, 5, 2)],
        )
    ),
    both("x @ x", lambda x: x @ x, [(4, 4)]),
    same("vecdot", [(3, 5), (5,)]),
    Case("tensordot", weft.tensordot, torch.tensordot, [(2, 3, 4), (3, 4, 5)]),
    *(
        Case(s, lambda *x, s=s: weft.einsum(s, *x), lambda *x, s=s: torch.einsum(s, *x), shapes)
        for s, shapes in [("bij,bkj->bki", [(2, 3, 4), (2, 5, 4)]), ("iij->ji", [(3, 3, 2)])]
    ),
]
VIEWS = [
    same("reshape", BOX, (6, -1)),
    same("permute_dims", BOX, (2, 0, 1)),
    same("moveaxis", BOX, 0, 2),
    same("swapaxes", BOX, 0, 1),
    same("matrix_transpose", BOX),
    same("broadcast_to", [(4, 1)], (3, 4, 5)),
    same("expand_dims", ROW, axis=0),
    same("squeeze", [(3, 1)], 1),
    same("flip", BOX, axis=(0, 2)),
    same("unstack", BOX, axis=1),
    same("split", BOX, 2, axis=1),
    same("tile", [(2, 3)], (2, 1, 2)),
    same("repeat", BOX, 2, axis=1),
    same("roll", BOX, 2, axis=2),
    same("tril", BOX),
    same("triu", BOX),
    both("slices", lambda x: (x[1], x[:, 1:3, ::2], x[..., 1::3], x[2:, None, 0], x[:0]), BOX),
    Case("reversed", lambda x: x[::-2, :, 3:0:-2], lambda x: x.flip(0, 2)[::2, :, 1:4:2], BOX),
    Case("concat", lambda a, b: weft.concat([a, b, a]), lambda a, b: torch.cat([a, b, a]), ROW * 2),
    Case("stack", lambda *x: weft.stack(x, axis=1), lambda *x: torch.stack(x, 1), ROW * 2),
    Case("meshgrid", weft.meshgrid, lambda *x: torch.meshgrid(x, indexing="xy"), [(3,), (4,)]),
    *(
        Case(
            f"pad {ours}",
            lambda x, mode=ours: weft.pad(x, ((0, 0), (2, 1), (1, 3)), mode),
            lambda x, mode=theirs: torch.nn.functional.pad(x, (1, 3, 2, 1), mode),
            BOX,
        )
        for ours, theirs in [
            ("constant", "constant"),
            ("edge", "replicate"),
            ("reflect", "reflect"),
            ("wrap", "circular"),
        ]
    ),
]


def assigned(key):
    def function(x, values):
        result = x * 1
        result[key] = values
        return result

    return function


INDEXING = [
    both("repeated rows", lambda x: x[:, REPEATED], BOX),
    both("pairs", lambda x: x[[0, 2, 0, 0], :, [1, 1, 1, 4]], BOX),
    both("mask", lambda x: x[x > 0], BOX),
    both("assign slice", assigned((slice(1, None), 2)), [*BOX, (5,)]),
    both("assign rows", assigned([2, 0]), [*BOX, (2, 1, 5)]),
    both("assign mask", assigned(TIES > 1), [(3, 4), ()]),
    Case(
        "take",
        lambda x: weft.take(x, indices(x, REPEATED[0]), axis=1),
        lambda x: x[:, REPEATED[0]],
        BOX,
    ),
    Case(
        "take_along_axis",
        lambda x: weft.take_along_axis(x, indices(x, REPEATED), axis=1),
        lambda x: x.gather(1, torch.tensor(REPEATED % 4)),
        [(3, 4)],
    ),
    Case(
        "add_along_axis",
        lambda x, v: weft.add_along_axis(x, indices(x, REPEATED), v, axis=1),
        lambda x, v: x.scatter_add(1, torch.tensor(REPEATED % 4), v),
        [(3, 4), (3, 5)],
    ),
    Case(
        "put_along_axis",
        lambda x, v: weft.put_along_axis(x, indices(x, [[3, 0], [1, 2]]), v, axis=1),
        lambda x, v: x.scatter(1, torch.tensor([[3, 0], [1, 2]]), v),
        [(2, 4), (2, 2)],
    ),
    Case("dynamic_slice", lambda x: weft.dynamic_slice(x, 1, 1, 2), lambda x: x[:, 1:3], BOX),
    Case(
        "update_slice",
        lambda x, v: weft.update_slice(x, v, 0, 2),
        assigned(slice(2, 5)),
        [(7,), (3,)],
    ),
    same("sort", BOX, axis=1),
    Case("top_k", lambda x: weft.top_k(x, 2)[0], lambda x: x.topk(2).values, BOX),
]

GROUPS = {
    "elementwise": ELEMENTWISE,
    "corners": CORNERS,
    "reductions": REDUCTIONS,
    "products": PRODUCTS,
    "views": VIEWS,
    "indexing": INDEXING,
}


@pytest.mark.parametrize("group", GROUPS)
def test_gradients(device, rng, sweep, group):
    for case in sweep(GROUPS[group], 4):
        check_gradients(case, rng, device)


@pytest.mark.parametrize("group", ["elementwise", "reductions", "products", "views", "indexing"])
def test_second_derivatives(device, rng, sweep, group):
    for case in sweep(GROUPS[group], 1):
        check_gradients(case, rng, device, order=2)


@pytest.mark.parametrize("dtype", ["float64", "float16", "bfloat16"])
def test_other_types(cpu, rng, dtype):
    for cases in GROUPS.values():
        for case in cases:
            check_gradients(case, rng, cpu, dtype)


def test_random_chains_of_views(cpu, rng):
    """A view's gradient puts each weight back where NumPy's view of the positions took it from."""
    for _ in range(300):
        positions = np.arange(120).reshape(rng.permutation([2, 3, 4, 5]))
        order = tuple(map(int, rng.permutation(4)))
        key = tuple(
            slice(*map(int, rng.integers(-6, 6, 2)), int(rng.choice([1, 1, 2, 3, -1, -2])))
            if rng.random() < 0.6
            else slice(None)
            for _ in range(4)
        )
        taken = positions.transpose(order)[key]
        weights = rng.integers(1, 9, taken.shape).astype(np.float32)
        x = weft.zeros(positions.shape, device=cpu)
        _, pullback = weft.vjp(lambda x, o=order, k=key: weft.permute_dims(x, o)[k], x)
        expected = np.bincount(taken.ravel(), weights.ravel(), 120).reshape(positions.shape)
        np.testing.assert_array_equal(np.asarray(pullback(weights)[0]), expected)
