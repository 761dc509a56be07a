"""`print` in kernels."""

import re
from typing import Any

from weft._core import lang
from weft._core.lang import Value
from weft._kernel.session import active, current, refuse
from weft._kernel.state import is_traced

# Two characters that Unicode leaves to private use.
_STAND_IN = re.compile("\ue000(\\d+)\ue001")


def stand_in(value: Value, specification: str) -> str:
    """The text of a traced value, such as in an f-string, for `print` to replace."""
    session = active()
    if session is None:
        return repr(value)
    if specification:
        refuse(
            f"a kernel prints its values in full, and cannot follow `:{specification}`. Drop it."
        )
    session.formatted.append(value)
    return f"\ue000{len(session.formatted) - 1}\ue001"


def _text(item: Any) -> str:
    if type(item) not in (list, tuple):
        return str(item)
    inside = ", ".join(
        _text(x) if is_traced(x) or type(x) in (list, tuple) else repr(x) for x in item
    )
    return f"[{inside}]" if isinstance(item, list) else f"({inside})"


def print(*items: object, sep: str = " ") -> None:
    """Writes a line to `sys.stdout` from each thread that runs it. Only the CPU prints."""
    parts = _STAND_IN.split(sep.join(map(_text, items)))
    values = [current().formatted[int(number)] for number in parts[1::2]]
    if any("{}" in text for text in parts[::2]):
        refuse("`print` takes its values as Python's does. Use an f-string, or commas, for `{}`.")
    lang.print_line("{}".join(parts[::2]), values)
