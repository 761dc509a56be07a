"""Keeps a sum of bytes from wrapping in an unrolled loop, as a loop of the device does."""

from collections.abc import Hashable

from weft._core import int32, lang
from weft._kernel.session import current
from weft._kernel.state import Place, is_narrow_integer, items_in


class Counters:
    """The variables and list items that enter an unrolled loop as Python's ints.

    One that a round leaves with fewer than 32 bits is an int32 from the start, in the next pass.
    """

    def __init__(self, loop: Hashable) -> None:
        self._session = session = current()
        self._types = session.lesson((loop, Counters)).types
        variables = [each for scope in session.scopes for each in scope.variables]
        items = items_in((each.label, each.read()) for each in variables)
        places: list[Place] = [*variables, *items]
        self._places = [each for each in places if isinstance(each.read(), int)]
        self.widen()

    def widen(self) -> None:
        """Comes after each round."""
        for place in self._places:
            key, value = (place.label, ()), place.read()
            if is_narrow_integer(value) and key not in self._types:
                self._types[key] = int32
                self._session.has_learned = True
            if key in self._types and (is_narrow_integer(value) or isinstance(value, int)):
                place.write(lang.cast(value, int32))
