import math

import numpy as np
import pytest
import weft
from support import (
    FLOATS,
    assert_equal,
    assert_sum_close,
    dtypes_of,
    random_array,
    random_shape,
    upload,
)


@pytest.fixture
def check(device, rng):
    """Compares `call(weft, ...)` with `call(np, ...)` on views of these shapes."""

    def run(call, shapes, dtype="float32"):
        arrays, values = zip(
            *(random_array(rng, s, dtype, device, True) for s in shapes), strict=True
        )
        result = call(weft, *arrays)
        assert str(result.dtype) == dtype
        if dtype not in FLOATS:
            assert_equal(result, call(np, *values))
            return
        wide = [each.astype(np.float64) for each in values]
        terms = len(wide) ** 2 * max(each.size for each in wide)
        assert_sum_close(result, call(np, *wide), call(np, *map(np.abs, wide)), terms)

    return run


def some_broadcast(rng, shape):
    return tuple(size if rng.integers(4) else 1 for size in shape[rng.integers(len(shape) + 1) :])


def test_matmul(check, device, sweep, rng):
    for dtype in sweep(dtypes_of(device) * 3, 1):
        batch, (m, k, n) = random_shape(rng, 2, high=3), random_shape(rng, 3, high=20)
        a = (*some_broadcast(rng, batch), m, k) if rng.integers(4) else (k,)
        b = (*some_broadcast(rng, batch), k, n) if rng.integers(4) else (k,)
        check(lambda xp, x, y: xp.matmul(x, y), [a, b], dtype)


def test_matmul_widens_int8(device, rng):
    a, left = random_array(rng, (9, 300), "int8", device, low=-128, high=127)
    b, right = random_array(rng, (5, 300), "int8", device, low=-128, high=127)
    result = weft.matmul(a, weft.matrix_transpose(b), out_dtype=weft.int32)
    assert result.dtype == weft.int32
    assert_equal(result, left.astype(np.int32) @ right.T)


def test_vecdot(check, device, sweep, rng):
    for dtype in sweep(dtypes_of(device) * 3, 1):
        shape = random_shape(rng)
        axis = -int(rng.integers(1, len(shape) + 1))
        other = some_broadcast(rng, shape[:axis]) + shape[axis:]
        check(lambda xp, x, y, axis=axis: xp.vecdot(x, y, axis=axis), [other, shape], dtype)


def test_tensordot(check, device, sweep, rng):
    for dtype in sweep(dtypes_of(device) * 3, 1):
        a = random_shape(rng, high=5)
        count = int(rng.integers(len(a) + 1))
        b = a[len(a) - count :] + random_shape(rng, rng.integers(3))
        order = rng.permutation(len(b))
        axes = (list(range(-count, 0)), np.argsort(order)[:count].tolist())
        for shape, given in sweep([(b, count), (tuple(b[i] for i in order), axes)], 1):
            check(lambda xp, x, y, given=given: xp.tensordot(x, y, axes=given), [a, shape], dtype)


EINSUMS = [
    ("ij,jk", (3, 4), (4, 5)),
    ("ba", (3, 4)),
    ("aB,Bc,Z", (3, 4), (4, 2), (5,)),
    ("ii", (4, 4)),
    ("iji->ji", (4, 3, 4)),
    ("i...i", (4, 2, 3, 4)),
    (" b h q d, b h k d -> b h q k ", (2, 3, 9, 8), (2, 3, 10, 8)),
    ("...ij,...jk->...ik", (2, 1, 3, 4), (5, 4, 2)),
    ("i...,...->...i", (2, 3, 1), (4,)),
    ("...i->i", (4,)),
    ("ij,ij->i", (3, 1), (1, 5)),
    ("ij,jk->ik", (3, 1), (4, 5)),
    ("ij,jk->ik", (3, 0), (0, 5)),
    ("ij,jk->k", (0, 2), (2, 5)),
    (",i,->i", (), (3,), ()),
    ("i,j,ij->", (3,), (4,), (3, 4)),
    ("bn,anm,bm->ba", (2, 5), (3, 5, 4), (2, 4)),
]


def test_einsum_notation(check, sweep):
    for text, *shapes in sweep(EINSUMS, 2):
        check(lambda xp, *arrays, text=text: xp.einsum(text, *arrays), shapes)


def test_einsum_of_random_subscripts(check, device, sweep, rng):
    for dtype in sweep(dtypes_of(device) * 15, 2):
        sizes = dict(zip("abcde", random_shape(rng, 5, high=4), strict=True))
        terms = [
            "".join(rng.choice(list(sizes), rng.integers(4))) for _ in range(rng.integers(1, 5))
        ]
        used = sorted(set("".join(terms)))
        text = (
            ",".join(terms) + "->" + "".join(rng.permutation(used)[: rng.integers(len(used) + 1)])
        )
        shapes = [tuple(sizes[label] for label in term) for term in terms]
        check(lambda xp, *arrays, text=text: xp.einsum(text, *arrays), shapes, dtype)


def test_einsum_makes_no_large_intermediate(cpu):
    shapes = [(3000, 4), (3000, 4), (3000, 3000), (3000,)]
    arrays = [upload(np.ones(shape, np.float32), device=cpu) for shape in shapes]
    result = weft.einsum("ia,ja,jk,k->i", *arrays)
    assert weft.explain(result).temporary_bytes < math.prod(shapes[2]) // 10
    assert_equal(result, np.full(3000, 4 * 3000 * 3000))


def test_einsum_of_two_operands_is_one_dispatch(device, rng):
    q, k = (random_array(rng, (2, 16, 3, 8), "float16", device)[0] for _ in range(2))
    assert weft.explain(weft.einsum("bqhd,bkhd->bhqk", q, k)).dispatches == 1


def test_float16_is_rounded_only_at_the_end(cpu):
    large, small = (weft.full((2, 2), value, weft.float16, device=cpu) for value in (1024, 2**-10))
    assert_equal(weft.einsum("ij,jk,kl", large, large, small), np.full((2, 2), 4096))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: weft.einsum("ij,jk", x, x), r"einsum: 'j' has size 3 .* but 2"),
        (lambda x: weft.einsum("ii", x[:1]), "einsum: 'i' has size 1"),
        (lambda x: weft.einsum("...,...", x, x.T), r"einsum: '\.\.\.' has size"),
        (lambda x: weft.einsum("ij,jk", x), "2 operands, but 1"),
        (lambda x: weft.einsum("ijk", x), r"3 axes, .* \(2, 3\)"),
        (lambda x: weft.einsum("i1", x), "'i1'"),
        (lambda x: weft.einsum("...i...", x), "at most one"),
        (lambda x: weft.einsum("ij->k", x), "'k', which no operand has"),
        (lambda x: weft.einsum("ij->ii", x), "more than once"),
        (lambda x: weft.einsum("...j->j", x), "needs a"),
        (lambda x: weft.tensordot(x, x, axes=1), r"tensordot: axis 1 of shape \(2, 3\)"),
        (lambda x: weft.tensordot(x, x, axes=3), "tensordot: .* 3 axes"),
        (lambda x: weft.tensordot(x, x, axes=([0, 1], [0])), "tensordot: 2 axes"),
        (lambda x: weft.vecdot(x, x[:, :1]), r"vecdot: shapes \(2, 3\) and \(2, 1\)"),
        (lambda x: weft.matmul(x, x), "matmul: inner sizes differ"),
    ],
)
def test_errors(call, message, cpu):
    with pytest.raises(ValueError, match=message):
        call(weft.ones((2, 3), device=cpu))


@pytest.mark.parametrize("first", [0.1, 2.0**22], ids=["equal terms", "after a large term"])
def test_sums_with_correlated_rounding_keep_the_worst_case_bound(device, first):
    count = 999
    terms = np.full((9, count), 0.1, np.float32)
    terms[:, 0] = first
    x = weft.asarray(terms, device=device)
    exact = terms[0].sum(dtype=np.float64)
    for total in (
        x @ weft.ones((count, 9), device=device),
        weft.sum(x, axis=1),
        weft.cumulative_sum(x, axis=1)[:, -1],
    ):
        np.testing.assert_allclose(np.asarray(total), exact, rtol=count * 2.0**-23)
