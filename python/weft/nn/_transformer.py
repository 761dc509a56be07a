"""Attention layers. A bool mask is true where a query may not attend; a float mask is added."""

import copy
from collections.abc import Callable
from typing import Any

from weft._core import Array
from weft.nn._containers import ModuleList
from weft.nn._layer import Layer
from weft.nn._module import DeviceArgument, DTypeArgument, Module


class MultiheadAttention(Layer):
    """PyTorch's multi-head attention, with three more arguments.

    `head_dim` frees a head's size from `embed_dim / num_heads`. `num_kv_heads` lets groups of query
    heads share keys and values. `flash` chooses the fused kernel, which stores no weights.
    """

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        add_bias_kv: bool = False,
        add_zero_attn: bool = False,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: bool = False,
        device: DeviceArgument = None,
        dtype: DTypeArgument = None,
        *,
        head_dim: int | None = None,
        num_kv_heads: int | None = None,
        flash: bool = True,
    ) -> None:
        self._build(locals())

    def forward(  # type: ignore[override]
        self,
        query: Array,
        key: Array,
        value: Array,
        key_padding_mask: Array | None = None,
        need_weights: bool = True,
        attn_mask: Array | None = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> tuple[Array, Array | None]:
        """The output and the attention weights. `is_causal` needs no `attn_mask`."""
        masks = (attn_mask, key_padding_mask, bool(is_causal))
        return self._core.attend(query, key, value, *masks, need_weights, average_attn_weights)


class SelfAttention(Layer):
    """Multi-head attention of (batch, length, size) to itself: one array in, and one out.

    It has the parameters of `MultiheadAttention`, and fits in a `Sequential`.
    """

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        *,
        is_causal: bool = False,
        head_dim: int | None = None,
        num_kv_heads: int | None = None,
        flash: bool = True,
        device: DeviceArgument = None,
        dtype: DTypeArgument = None,
    ) -> None:
        self._build(locals())


class _Function(Module):
    def __init__(self, function: Callable[[Array], Array]) -> None:
        super().__init__()
        self.function = function

    def forward(self, input: Array) -> Array:
        return self.function(input)

    def extra_repr(self) -> str:
        return str(getattr(self.function, "__name__", ""))


class TransformerEncoderLayer(Layer):
    """Self-attention and a feed-forward network, each with a residual sum and a layer norm.

    The norms come after the sums, or with `norm_first` before the branches. `activation` is "relu",
    "gelu", "silu", a function or a module. The last three arguments are `MultiheadAttention`'s.
    """

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: str | Callable[[Array], Array] = "relu",
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        bias: bool = True,
        device: DeviceArgument = None,
        dtype: DTypeArgument = None,
        *,
        head_dim: int | None = None,
        num_kv_heads: int | None = None,
        flash: bool = True,
    ) -> None:
        self._build(locals(), without=("activation",) if callable(activation) else ())
        self.activation = activation

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("batch_first", "head_dim", "num_kv_heads", "flash", "layer_norm_eps"):
            raise AttributeError(f"{self._kind}: {name} now belongs to its layers. Set it there.")
        if name == "activation" and callable(value) and not isinstance(value, Module):
            value = _Function(value)
        super().__setattr__(name, value)

    def forward(
        self,
        src: Array,
        src_mask: Array | None = None,
        src_key_padding_mask: Array | None = None,
        is_causal: bool = False,
    ) -> Array:
        """The block's result. `is_causal` needs no `src_mask`."""

        def attend(x: Array) -> Any:
            return self.self_attn(
                x,
                x,
                x,
                key_padding_mask=src_key_padding_mask,
                need_weights=False,
                attn_mask=src_mask,
                is_causal=is_causal,
            )[0]

        return self._core.transformer_block(src, attend)


class TransformerEncoder(Module):
    """`num_layers` copies of a block, and then `norm` if there is one.

    `enable_nested_tensor` and `mask_check` choose among PyTorch's own code paths. Weft has one.
    """

    def __init__(
        self,
        encoder_layer: Module,
        num_layers: int,
        norm: Module | None = None,
        enable_nested_tensor: bool = True,
        mask_check: bool = True,
    ) -> None:
        super().__init__()
        if num_layers < 0:
            raise ValueError(f"TransformerEncoder: num_layers is {num_layers}. Give 0 or more.")
        self.layers = ModuleList(copy.deepcopy(encoder_layer) for _ in range(num_layers))
        self.num_layers = num_layers
        self.norm = norm

    def forward(
        self,
        src: Array,
        mask: Array | None = None,
        src_key_padding_mask: Array | None = None,
        is_causal: bool | None = None,
    ) -> Any:
        """The last block's result, after `norm`."""
        for layer in self.layers:
            src = layer(
                src,
                src_mask=mask,
                src_key_padding_mask=src_key_padding_mask,
                is_causal=bool(is_causal),
            )
        return src if self.norm is None else self.norm(src)
