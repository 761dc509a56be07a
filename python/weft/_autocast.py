"""`weft.autocast`."""

import contextlib
from collections.abc import Iterator

from numpy.typing import DTypeLike

from weft._core import DType, internal


@contextlib.contextmanager
def autocast(dtype: DType | DTypeLike = "bfloat16") -> Iterator[None]:
    """Within it, this thread's `matmul`, `linear`, convolutions and attention compute in 16 bits.

    Weights stay float32, and so do their gradients. `autocast(weft.float32)` turns it off again.
    It is also a decorator.
    """
    scope = internal.Autocast(dtype)
    try:
        yield
    finally:
        del scope
