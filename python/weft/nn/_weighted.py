"""Linear, Embedding, the convolutions and the norms."""

from collections.abc import Sequence
from typing import Any, Self

from weft._core import Array
from weft.nn._layer import Layer, Sizes
from weft.nn._module import DeviceArgument, DTypeArgument
from weft.nn._parameter import Parameter


class Linear(Layer):
    """`x @ weight.T + bias`, over the last axis."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        device: DeviceArgument = None,
        dtype: DTypeArgument = None,
    ) -> None:
        self._build(locals())


class Embedding(Layer):
    """Looks up rows of `weight`. The row `padding_idx` starts as zeros, and takes no gradient."""

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        *,
        device: DeviceArgument = None,
        dtype: DTypeArgument = None,
    ) -> None:
        self._build(locals())

    @classmethod
    def from_pretrained(
        cls,
        embeddings: Any,
        freeze: bool = True,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
    ) -> Self:
        """An embedding whose weight is this matrix."""
        weight = Parameter(embeddings, requires_grad=not freeze)
        if weight.ndim != 2:
            raise ValueError(f"Embedding.from_pretrained: shape {weight.shape} is not a matrix's.")
        count, size = weight.shape
        layer = cls(count, size, padding_idx, max_norm, norm_type, device=weight.device)
        layer.weight = weight
        return layer


class _Conv(Layer):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes | str = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: DeviceArgument = None,
        dtype: DTypeArgument = None,
    ) -> None:
        self._build(locals())


class Conv1d(_Conv):
    """Convolves (batch, channels, length). `padding` may be "same", at any stride, or "valid"."""


class Conv2d(_Conv):
    """Convolves (batch, channels, height, width). `padding` may be "same" or "valid"."""


class _ConvTranspose(Layer):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes = 0,
        output_padding: Sizes = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Sizes = 1,
        padding_mode: str = "zeros",
        device: DeviceArgument = None,
        dtype: DTypeArgument = None,
    ) -> None:
        if padding_mode != "zeros":
            raise ValueError(f'{self._kind}: padding_mode is "{padding_mode}". Use "zeros".')
        self._build(locals(), without=("padding_mode",))

    def forward(self, input: Array, output_size: Sequence[int] | None = None) -> Any:
        """`output_size` chooses the output padding."""
        if output_size is None:
            return super().forward(input)
        return self._core.conv_transpose_to_size(input, output_size)


class ConvTranspose1d(_ConvTranspose):
    """The transposed convolution of (batch, channels, length)."""


class ConvTranspose2d(_ConvTranspose):
    """The transposed convolution of (batch, channels, height, width)."""


class _BatchNorm(Layer):
    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: DeviceArgument = None,
        dtype: DTypeArgument = None,
        *,
        bias: bool = True,
    ) -> None:
        self._build(locals())


class BatchNorm1d(_BatchNorm):
    """Normalises each channel of (batch, channels) or (batch, channels, length) over the batch."""


class BatchNorm2d(_BatchNorm):
    """Normalises each channel of (batch, channels, height, width) over the batch."""


class _InstanceNorm(Layer):
    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = False,
        track_running_stats: bool = False,
        device: DeviceArgument = None,
        dtype: DTypeArgument = None,
        *,
        bias: bool = True,
    ) -> None:
        self._build(locals())


class InstanceNorm1d(_InstanceNorm):
    """Normalises each channel of each sample of (batch, channels, length)."""


class InstanceNorm2d(_InstanceNorm):
    """Normalises each channel of each sample of (batch, channels, height, width)."""


class GroupNorm(Layer):
    """Normalises each group of channels of each sample."""

    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        eps: float = 1e-5,
        affine: bool = True,
        device: DeviceArgument = None,
        dtype: DTypeArgument = None,
        *,
        bias: bool = True,
    ) -> None:
        self._build(locals())


class LayerNorm(Layer):
    """Normalises over the last axes, which have `normalized_shape`."""

    def __init__(
        self,
        normalized_shape: Sizes,
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
        device: DeviceArgument = None,
        dtype: DTypeArgument = None,
    ) -> None:
        self._build(locals())


class RMSNorm(Layer):
    """Divides by the root mean square of the last axes, which have `normalized_shape`."""

    def __init__(
        self,
        normalized_shape: Sizes,
        eps: float | None = None,
        elementwise_affine: bool = True,
        device: DeviceArgument = None,
        dtype: DTypeArgument = None,
    ) -> None:
        self._build(locals())
