"""Embedding and classifying in one call."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from weft._core import Array, Classifier, Device, DType, Embedder

if TYPE_CHECKING:
    from numpy.typing import DTypeLike


def embed(
    model: str | os.PathLike[str],
    texts: str | Iterable[str],
    *,
    batch_size: int = 32,
    device: Device | str | None = None,
    dtype: "DType | DTypeLike | None" = None,
    quantize: str | None = None,
) -> Array:
    """Loads `model` and embeds `texts`: float32 of shape (texts, dimension).

    To load it only once, use `Embedder`.
    """
    embedder = Embedder.from_pretrained(model, device=device, dtype=dtype, quantize=quantize)
    return embedder.embed(texts, batch_size=batch_size)


def classify(
    model: str | os.PathLike[str],
    inputs: object,
    *,
    top_k: int | None = 5,
    batch_size: int = 32,
    device: Device | str | None = None,
    dtype: "DType | DTypeLike | None" = None,
    quantize: str | None = None,
) -> list[list[dict[str, Any]]]:
    """Loads `model` and gives, for each image or text, its best labels with their scores.

    To load it only once, use `Classifier`, whose `classify` says what an input may be.
    """
    classifier = Classifier.from_pretrained(model, device=device, dtype=dtype, quantize=quantize)
    return classifier.classify(inputs, top_k=top_k, batch_size=batch_size)
