"""Norms and attention."""

from typing import Any

import weft
from weft import Array
from weft._torch.lowerings.common import Sizes, along, widen
from weft._torch.table import aten, lowers
from weft.nn import functional


def _statistics(x: Array, axes: Sizes, eps: float, keepdims: bool) -> tuple[Array, Array]:
    """The mean and the reciprocal deviation. Being lazy, they cost nothing unless they are used."""
    x = widen(x)
    return weft.mean(x, axes, keepdims=keepdims), weft.rsqrt(
        weft.var(x, axes, keepdims=keepdims) + eps
    )


@lowers(aten.native_layer_norm)
def _layer_norm(
    x: Array, shape: Sizes, weight: Array | None, bias: Array | None, eps: float
) -> tuple[Array, ...]:
    statistics = _statistics(x, range(-len(shape), 0), eps, keepdims=True)
    return functional.layer_norm(x, shape, weight, bias, eps), *statistics


@lowers(aten.native_group_norm)
def _group_norm(
    x: Array,
    weight: Array | None,
    bias: Array | None,
    batch: int,
    channels: int,
    area: int,
    groups: int,
    eps: float,
) -> tuple[Array, ...]:
    grouped = weft.reshape(x, (batch, groups, channels // groups * area))
    statistics = _statistics(grouped, [2], eps, keepdims=False)
    return functional.group_norm(x, groups, weight, bias, eps), *statistics


@lowers(aten._native_batch_norm_legit_no_training, results=1)
def _batch_norm(
    x: Array,
    weight: Array | None,
    bias: Array | None,
    mean: Array,
    variance: Array,
    momentum: float,
    eps: float,
) -> tuple[Array]:
    return (functional.batch_norm(x, mean, variance, weight, bias, eps=eps),)


@lowers()
def norm_scale(weight: Array | None, variance: Array, eps: float) -> Array:
    """The factor that a batch norm applies to each channel."""
    scale = weft.rsqrt(widen(variance) + eps)
    return scale if weight is None else scale * weight


@lowers()
def scale_filters(filters: Array, scale: Array) -> Array:
    return widen(filters) * along(scale, 0, filters.ndim)


@lowers()
def shift_bias(bias: Array | None, mean: Array, scale: Array, shift: Array | None) -> Array:
    """A convolution's bias, after the batch norm that follows it."""
    result = (-widen(mean) if bias is None else widen(bias) - mean) * scale
    return result if shift is None else result + shift


CPU_ATTENTION = aten._scaled_dot_product_flash_attention_for_cpu.default


def attention(*args: Any, **kwargs: Any) -> Any:
    """The operator without its tag. PyTorch takes it for random, though it refuses any dropout."""
    return CPU_ATTENTION(*args, **kwargs)


def _has_dropout(query: Any, key: Any, value: Any, p: float = 0, *_: Any, **__: Any) -> bool:
    return p > 0


@lowers(CPU_ATTENTION, attention, results=1, lacks=_has_dropout)
def _attention(
    query: Array,
    key: Array,
    value: Array,
    dropout_p: float = 0,
    is_causal: bool = False,
    *,
    attn_mask: Array | None = None,
    scale: float | None = None,
) -> tuple[Array]:
    attend = functional.scaled_dot_product_attention
    return (attend(query, key, value, attn_mask, 0, is_causal, scale, enable_gqa=True),)
