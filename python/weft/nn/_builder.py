"""The chained model builder."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from weft._core.nn_modules import Builder
from weft.nn._containers import Sequential
from weft.nn._layer import Layer, Sizes
from weft.nn._module import DeviceArgument, DTypeArgument, Module


class BuiltLayer(NamedTuple):
    """One layer of a `ModelBuilder`."""

    kind: str
    """The name of its class."""
    settings: dict[str, Any]
    """Its arguments, with the sizes that the builder inferred."""
    output_shape: tuple[int, ...]
    parameter_count: int
    module: Module


class ModelBuilder:
    """Builds a `Sequential` layer by layer, and infers each layer's input size.

    The first axis of `input_shape` is the batch, of any size. A layer that does not fit raises at
    once, naming its number and kind, and is not added. `**settings` are the layer's own arguments.

    >>> model = ModelBuilder((1, 3, 32, 32)).conv2d(8, 3).relu().flatten().linear(10).build()
    """

    def __init__(
        self, input_shape: Sequence[int], device: DeviceArgument = None, dtype: DTypeArgument = None
    ) -> None:
        self._builder = Builder(input_shape, device, dtype)
        self._layers: list[BuiltLayer] = []

    def _note(self, module: Module) -> Self:
        kind, settings = type(module).__name__, module._core.settings()
        count = module.parameter_count()
        self._layers.append(BuiltLayer(kind, settings, self.output_shape, count, module))
        return self

    def add(self, layer: Module | str, **settings: Any) -> Self:
        """Any module, or one of Weft's layers by name, with its input size left out.

        A name without its "1d" or "2d", such as "ConvTranspose", takes that from the input.
        """
        if isinstance(layer, str):
            return self._note(Layer._wrap(self._builder.add_layer(layer, settings)))
        if settings or not isinstance(layer, Module):
            raise TypeError("ModelBuilder.add: give a module, or a layer's name and its settings.")
        self._builder.add_module(layer._core)
        return self._note(layer)

    def linear(self, out_features: int, bias: bool = True, **settings: Any) -> Self:
        """A `Linear`."""
        return self.add("Linear", out_features=out_features, bias=bias, **settings)

    def embedding(self, num_embeddings: int, embedding_dim: int, **settings: Any) -> Self:
        """An `Embedding`, for an input of indices."""
        return self.add(
            "Embedding", num_embeddings=num_embeddings, embedding_dim=embedding_dim, **settings
        )

    def conv1d(self, out_channels: int, kernel_size: Sizes, **settings: Any) -> Self:
        """A `Conv1d`."""
        return self.add("Conv1d", out_channels=out_channels, kernel_size=kernel_size, **settings)

    def conv2d(self, out_channels: int, kernel_size: Sizes, **settings: Any) -> Self:
        """A `Conv2d`."""
        return self.add("Conv2d", out_channels=out_channels, kernel_size=kernel_size, **settings)

    def max_pool(self, kernel_size: Sizes, **settings: Any) -> Self:
        """A `MaxPool1d` or a `MaxPool2d`."""
        return self.add("MaxPool", kernel_size=kernel_size, **settings)

    def avg_pool(self, kernel_size: Sizes, **settings: Any) -> Self:
        """An `AvgPool1d` or an `AvgPool2d`."""
        return self.add("AvgPool", kernel_size=kernel_size, **settings)

    def adaptive_avg_pool(self, output_size: Sizes) -> Self:
        """An `AdaptiveAvgPool1d` or an `AdaptiveAvgPool2d`."""
        return self.add("AdaptiveAvgPool", output_size=output_size)

    def global_avg_pool(self) -> Self:
        """A `GlobalAvgPool`."""
        return self.add("GlobalAvgPool")

    def global_max_pool(self) -> Self:
        """A `GlobalMaxPool`."""
        return self.add("GlobalMaxPool")

    def activation(self, name: str, **settings: Any) -> Self:
        """The layer of a function: "relu", "leaky_relu", "softmax" (of the last axis) and so on."""
        return self._note(Layer._wrap(self._builder.add_activation(name, settings)))

    def relu(self) -> Self:
        """A `ReLU`."""
        return self.activation("relu")

    def gelu(self, **settings: Any) -> Self:
        """A `GELU`."""
        return self.activation("gelu", **settings)

    def batch_norm(self, **settings: Any) -> Self:
        """A `BatchNorm1d` or a `BatchNorm2d`."""
        return self.add("BatchNorm", **settings)

    def instance_norm(self, **settings: Any) -> Self:
        """An `InstanceNorm1d` or an `InstanceNorm2d`."""
        return self.add("InstanceNorm", **settings)

    def group_norm(self, num_groups: int, **settings: Any) -> Self:
        """A `GroupNorm`."""
        return self.add("GroupNorm", num_groups=num_groups, **settings)

    def layer_norm(self, **settings: Any) -> Self:
        """A `LayerNorm`, by default of the last axis."""
        return self.add("LayerNorm", **settings)

    def rms_norm(self, **settings: Any) -> Self:
        """An `RMSNorm`, by default of the last axis."""
        return self.add("RMSNorm", **settings)

    def attention(self, num_heads: int, **settings: Any) -> Self:
        """A `SelfAttention`."""
        return self.add("SelfAttention", num_heads=num_heads, **settings)

    def transformer(self, nhead: int, **settings: Any) -> Self:
        """A `TransformerEncoderLayer`, with the batch first."""
        return self.add("TransformerEncoderLayer", nhead=nhead, **settings)

    def dropout(self, p: float = 0.5) -> Self:
        """A `Dropout`."""
        return self.add("Dropout", p=p)

    def flatten(self, start_dim: int = 1, end_dim: int = -1) -> Self:
        """A `Flatten`."""
        return self.add("Flatten", start_dim=start_dim, end_dim=end_dim)

    @property
    def layers(self) -> list[BuiltLayer]:
        """The layers so far, with all their settings."""
        return list(self._layers)

    @property
    def output_shape(self) -> tuple[int, ...]:
        """The shape of the last layer's result."""
        return self._builder.output_shape()

    def summary(self) -> str:
        """A table of the layers, with their settings, output shapes and parameter counts."""
        return self._builder.summary()

    __str__ = summary

    def build(self) -> Sequential:
        """The model. It holds the builder's own layers, not copies."""
        return Sequential(*(layer.module for layer in self._layers))
