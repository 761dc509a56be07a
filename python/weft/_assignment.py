"""Catches `a[i][j] = x`, which would change only the temporary array `a[i]`."""

import inspect
import sys
from opcode import opname

from weft._core import Array


def refuse_if_temporary(target: Array) -> None:
    """`target` was just assigned to, and has only one reference."""
    frame = inspect.currentframe()
    frame = frame and frame.f_back
    # Compiled code may own that reference. Only a Python statement drops it at once.
    if frame is None or not opname[frame.f_code.co_code[frame.f_lasti]].startswith("STORE_"):
        return
    # From 3.14 on, a statement borrows a local variable's reference.
    if sys.version_info >= (3, 14) and any(held is target for held in frame.f_locals.values()):
        return
    raise TypeError(
        "assignment: the target is a temporary array, so the values would be lost: in Weft, a view "
        "does not write to its base. Index once, as in `a[i, j] = x`."
    )
