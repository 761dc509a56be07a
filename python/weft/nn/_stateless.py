"""The layers with no parameters: activations, shapes and pooling."""

from collections.abc import Sequence
from typing import Any

from weft._core import Array, internal
from weft.nn import functional
from weft.nn._layer import Layer, Sizes


class _Plain(Layer):
    def __init__(self) -> None:
        self._build({})


class _InPlace(Layer):
    inplace = False

    def __init__(self, inplace: bool = False) -> None:
        self._build_in_place(locals())

    def _build_in_place(self, arguments: dict[str, Any]) -> None:
        self._build(arguments, without=("inplace",))
        self.inplace = arguments["inplace"]

    def forward(self, input: Array) -> Any:
        """The layer's result. With `inplace`, it is assigned to `input`."""
        result = super().forward(input)
        if not self.inplace:
            return result
        internal.rebind(input, result)
        return input


class Identity(Layer):
    """Returns its input. It takes any arguments, so that it can stand in for another layer."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._build({})

    def forward(self, input: Any) -> Any:
        """`input` itself."""
        return input


class ReLU(_InPlace):
    """`max(x, 0)`."""


class ReLU6(_InPlace):
    """`x`, clipped to [0, 6]."""


class SiLU(_InPlace):
    """`x * sigmoid(x)`."""


class Mish(_InPlace):
    """`x * tanh(softplus(x))`."""


class Hardsigmoid(_InPlace):
    """`relu6(x + 3) / 6`."""


class Hardswish(_InPlace):
    """`x * hardsigmoid(x)`."""


class Sigmoid(_Plain):
    """`1 / (1 + exp(-x))`."""


class Tanh(_Plain):
    """The hyperbolic tangent."""


class LeakyReLU(_InPlace):
    """`x` above 0, and `negative_slope * x` elsewhere."""

    def __init__(self, negative_slope: float = 0.01, inplace: bool = False) -> None:
        self._build_in_place(locals())


class ELU(_InPlace):
    """`x` above 0, and `alpha * (exp(x) - 1)` elsewhere."""

    def __init__(self, alpha: float = 1.0, inplace: bool = False) -> None:
        self._build_in_place(locals())


class GELU(Layer):
    """`x` times the normal distribution function of `x`. `approximate` is "none" or "tanh"."""

    def __init__(self, approximate: str = "none") -> None:
        self._build(locals())


class Softplus(Layer):
    """`log(1 + exp(beta * x)) / beta`, or `x` where `beta * x` is above `threshold`."""

    def __init__(self, beta: float = 1.0, threshold: float = 20.0) -> None:
        self._build(locals())


class _AlongDim(Layer):
    def __init__(self, dim: int | None = None) -> None:
        self._build(locals())


class Softmax(_AlongDim):
    """`exp(x)` over its sum along `dim`."""


class LogSoftmax(_AlongDim):
    """The logarithm of the softmax along `dim`."""


class Dropout(_InPlace):
    """In training, zeroes each element with probability `p`, and divides the rest by `1 - p`."""

    def __init__(self, p: float = 0.5, inplace: bool = False) -> None:
        self._build_in_place(locals())


class Flatten(Layer):
    """Joins the axes from `start_dim` to `end_dim` into one."""

    def __init__(self, start_dim: int = 1, end_dim: int = -1) -> None:
        self._build(locals())


class Upsample(Layer):
    """Resizes the spatial axes, as `functional.interpolate` does."""

    def __init__(
        self,
        size: Sizes | None = None,
        scale_factor: float | Sequence[float] | None = None,
        mode: str = "nearest",
        align_corners: bool | None = None,
        recompute_scale_factor: bool | None = None,
    ) -> None:
        self._build(locals())


class _Maximum(Layer):
    return_indices = False
    _function: str

    def _build_maximum(self, arguments: dict[str, Any]) -> None:
        self._build(arguments, without=("return_indices",))
        self.return_indices = arguments["return_indices"]

    def forward(self, input: Array) -> Any:
        """The maxima, and with `return_indices` their flat positions too."""
        if not self.return_indices:
            return super().forward(input)
        pool = getattr(functional, self._function)
        return pool(input, **self._core.settings(), return_indices=True)


class _MaxPool(_Maximum):
    def __init__(
        self,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Sizes = 0,
        dilation: Sizes = 1,
        return_indices: bool = False,
        ceil_mode: bool = False,
    ) -> None:
        self._build_maximum(locals())


class MaxPool1d(_MaxPool):
    """The largest value of each window of (batch, channels, length)."""

    _function = "max_pool1d"


class MaxPool2d(_MaxPool):
    """The largest value of each window of (batch, channels, height, width)."""

    _function = "max_pool2d"


class _AdaptiveMaxPool(_Maximum):
    def __init__(
        self, output_size: int | Sequence[int | None] | None, return_indices: bool = False
    ) -> None:
        self._build_maximum(locals())


class AdaptiveMaxPool1d(_AdaptiveMaxPool):
    """Max pooling with the windows that give `output_size`."""

    _function = "adaptive_max_pool1d"


class AdaptiveMaxPool2d(_AdaptiveMaxPool):
    """Max pooling with the windows that give `output_size`. None keeps an axis."""

    _function = "adaptive_max_pool2d"


class _AvgPool(Layer):
    def __init__(
        self,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Sizes = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
    ) -> None:
        self._build(locals())


class AvgPool1d(_AvgPool):
    """The mean of each window of (batch, channels, length)."""


class AvgPool2d(_AvgPool):
    """The mean of each window of (batch, channels, height, width)."""


class _AdaptiveAvgPool(Layer):
    def __init__(self, output_size: int | Sequence[int | None] | None) -> None:
        self._build(locals())


class AdaptiveAvgPool1d(_AdaptiveAvgPool):
    """Average pooling with the windows that give `output_size`."""


class AdaptiveAvgPool2d(_AdaptiveAvgPool):
    """Average pooling with the windows that give `output_size`. None keeps an axis."""


class _GlobalPool(Layer):
    def __init__(self, keepdims: bool = False) -> None:
        self._build(locals())


class GlobalAvgPool(_GlobalPool):
    """The mean of each channel: (batch, channels, ...) becomes (batch, channels)."""


class GlobalMaxPool(_GlobalPool):
    """The largest value of each channel: (batch, channels, ...) becomes (batch, channels)."""
