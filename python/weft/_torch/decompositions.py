"""How PyTorch breaks the operations that have no lowering into those that do."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor
from torch._decomp import get_decompositions
from torch.nn import functional

from weft._torch import lowerings
from weft._torch.table import aten

# PyTorch can decompose these, though it does not for core ATen.
_BEYOND_CORE = [
    aten._batch_norm_no_update,
    aten._batch_norm_with_update_functional,
    aten._native_batch_norm_legit,
    aten._native_batch_norm_legit_functional,
    aten._upsample_nearest_exact1d,
    aten._upsample_nearest_exact2d,
    aten._upsample_nearest_exact3d,
    aten.batch_norm_backward,
    aten.dist,
    aten.grid_sampler_2d,
    aten.native_batch_norm,
    aten.permute_copy,
    aten.tril_indices,
    aten.triu_indices,
    aten.unbind_copy,
    aten.upsample_bicubic2d,
    aten.upsample_nearest1d,
    aten.upsample_nearest2d,
    aten.upsample_nearest3d,
    aten.upsample_nearest2d_backward,
    aten.view_copy,
]


def _dropout(x: Tensor, p: float, train: bool | None) -> tuple[Tensor, Tensor]:
    """It draws what eager PyTorch draws."""
    if train is False or p in (0, 1):
        keeps = train is False or p == 0
        return x * keeps, torch.full_like(x, keeps, dtype=torch.bool)
    noise = aten.bernoulli.p(torch.empty_like(x), 1 - p)
    return x * (noise / (1 - p)), noise != 0


def _attention_backward(
    grad: Tensor,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    output: Tensor,
    logsumexp: Tensor,
    dropout_p: float,
    is_causal: bool,
    *,
    attn_mask: Tensor | None = None,
    scale: float | None = None,
) -> tuple[Tensor, ...]:
    """It computes the attention weights anew, so the forward pass keeps nothing for it."""
    wide = torch.promote_types(query.dtype, torch.float32)
    # The query heads that share a head of keys get an axis of their own.
    heads = key.shape[1], -1
    grad, q, k, v = (torch.unflatten(x.to(wide), 1, heads) for x in (grad, query, key, value))
    scale = query.shape[-1] ** -0.5 if scale is None else scale
    scores = (q @ k.mT * scale).flatten(1, 2)
    if attn_mask is not None:
        scores = scores + attn_mask
    if is_causal:
        scores = scores.masked_fill(torch.ones_like(scores, dtype=torch.bool).triu(1), -torch.inf)
    weights = aten._safe_softmax(scores, -1).unflatten(1, heads)
    of_weights = grad @ v.mT
    of_scores = weights * (of_weights - (weights * of_weights).sum(-1, keepdim=True)) * scale
    results = (of_scores @ k).flatten(1, 2), (of_scores.mT @ q).sum(2), (weights.mT @ grad).sum(2)
    # Later views count on the layout of PyTorch's kernel.
    return tuple(x.to(query.dtype).transpose(1, 2).contiguous().transpose(1, 2) for x in results)


def _encoder_layer(
    x: Tensor,
    width: int,
    heads: int,
    qkv_weight: Tensor,
    qkv_bias: Tensor,
    out_weight: Tensor,
    out_bias: Tensor,
    use_gelu: bool,
    norm_first: bool,
    eps: float,
    *rest: Any,
) -> Tensor:
    """What `nn.TransformerEncoderLayer` calls when it needs no gradients."""
    norms, (up, down) = (rest[0:2], rest[2:4]), (rest[4:6], rest[6:8])
    mask, mask_type = (*rest[8:], None, None)[:2]
    if mask is not None:
        is_of_keys = mask_type == 1
        mask = (mask[:, None, None] if is_of_keys else mask) == 0

    def attend(x: Tensor) -> Tensor:
        qkv = torch.unflatten(functional.linear(x, qkv_weight, qkv_bias), -1, (3, heads, -1))
        query, key, value = qkv.permute(2, 0, 3, 1, 4)
        mixed = functional.scaled_dot_product_attention(query, key, value, mask)
        return functional.linear(mixed.transpose(1, 2).flatten(2), out_weight, out_bias)

    def feed_forward(x: Tensor) -> Tensor:
        hidden = functional.linear(x, *up)
        return functional.linear(functional.gelu(hidden) if use_gelu else hidden.relu(), *down)

    for block, (gain, shift) in zip((attend, feed_forward), norms, strict=True):
        if norm_first:
            x = x + block(functional.layer_norm(x, [width], gain, shift, eps))
        else:
            x = functional.layer_norm(x + block(x), [width], gain, shift, eps)
    return x.contiguous()


@contextlib.contextmanager
def without_onednn() -> Iterator[None]:
    """With it, PyTorch decomposes an LSTM into an operator that only oneDNN has."""
    was_enabled = torch._C._get_mkldnn_enabled()
    # The other decomposition gives the final states an extra axis in PyTorch 2.11.
    torch._C._set_mkldnn_enabled(was_enabled and torch.__version__ < "2.13")
    try:
        yield
    finally:
        torch._C._set_mkldnn_enabled(was_enabled)


def is_random(operation: Any) -> bool:
    """Attention has the tag too, for a dropout that is mostly off."""
    is_tagged = torch.Tag.nondeterministic_seeded in getattr(operation, "tags", ())
    return is_tagged and "attention" not in operation.name()


@functools.cache
def decompositions() -> dict[Any, Callable[..., Any]]:
    known: dict[Any, Any] = {
        **torch.export.default_decompositions().materialize(),
        **get_decompositions(_BEYOND_CORE),
    }
    return {
        operation: function
        for operation, function in known.items()
        if lowerings.find(operation) is None
        and not (is_random(operation) and not operation._can_decompose())
    } | {
        aten.native_dropout.default: _dropout,
        aten._transformer_encoder_layer_fwd.default: _encoder_layer,
        aten._scaled_dot_product_flash_attention_for_cpu_backward.default: _attention_backward,
    }
