"""Matrix products and distances."""

import weft
from weft import Array
from weft._torch.lowerings.common import fit, is_float, widen
from weft._torch.lowerings.reductions import p_norm
from weft._torch.table import aten, lowers

lowers(aten.mm.default, aten.bmm.default, aten.mv.default, aten.dot.default)(weft.matmul)


@lowers(aten._int_mm)
def _product_of_bytes(a: Array, b: Array) -> Array:
    return weft.matmul(a, b, out_dtype=weft.int32)


@lowers(aten.addmm.default, aten.baddbmm.default, aten.addmv.default)
def _add_product(bias: Array, a: Array, b: Array, *, beta: float = 1, alpha: float = 1) -> Array:
    # Unscaled, a product of 16-bit floats may not fit their range.
    is_wide = alpha != 1 and is_float(a.dtype)
    product = weft.matmul(a, b, out_dtype=widen(a).dtype if is_wide else None)
    if alpha != 1:
        product = product * fit(alpha, a.dtype)
    if beta == 0:  # Even NaN in the bias is ignored.
        return product
    return product + (bias if beta == 1 else widen(bias) * fit(beta, a.dtype))


@lowers(aten._cdist_forward)
def _distances(a: Array, b: Array, p: float, compute_mode: int | None) -> Array:
    differences = a[..., :, None, :] - b[..., None, :, :]
    return p_norm(differences, p if differences.shape[-1] else 1, -1)


@lowers(aten._pdist_forward)
def _pairwise_distances(x: Array, p: float = 2) -> Array:
    rows = weft.arange(x.shape[0], device=x.device)
    starts = weft.cumulative_sum(x.shape[0] - 1 - rows, include_initial=True)
    pairs = weft.arange(x.shape[0] * (x.shape[0] - 1) // 2, device=x.device)
    first = weft.searchsorted(starts, pairs, "right") - 1
    second = pairs - starts[first] + first + 1
    return p_norm(x[first] - x[second], p if x.shape[1] else 1, -1)
