"""`weft.autocast`."""

import contextlib
import contextvars
from collections.abc import Iterator

from numpy.typing import DTypeLike

from weft._core import DType, internal

# An asynchronous call takes it along to the thread that does the work.
current_autocast: contextvars.ContextVar[DType | DTypeLike] = contextvars.ContextVar(
    "autocast", default="float32"
)


@contextlib.contextmanager
def autocast(dtype: DType | DTypeLike = "bfloat16") -> Iterator[None]:
    """Within it, this thread's `matmul`, `linear`, convolutions and attention compute in 16 bits.

    Weights stay float32, and so do their gradients. `autocast(weft.float32)` turns it off again.
    It is also a decorator.
    """
    scope = internal.Autocast(dtype)
    outer = current_autocast.get()
    current_autocast.set(dtype)
    try:
        yield
    finally:
        current_autocast.set(outer)
        del scope
