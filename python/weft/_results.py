"""The named tuples that some array functions return."""

from __future__ import annotations

from typing import NamedTuple

from weft._core import Array


class TopKResult(NamedTuple):
    """The best elements, and where they are."""

    values: Array
    indices: Array


class UniqueAllResult(NamedTuple):
    """The distinct values, their first places, each element's value's place, and their counts."""

    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCountsResult(NamedTuple):
    """The distinct values, and how often each occurs."""

    values: Array
    counts: Array


class UniqueInverseResult(NamedTuple):
    """The distinct values, and each element's place among them."""

    values: Array
    inverse_indices: Array
