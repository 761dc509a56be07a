"""Branches and loops of the device, which carry Python's variables across their edges."""

from collections.abc import Hashable, Iterable, Iterator
from types import CellType, FrameType
from typing import Any

from weft._core import DType, bool_, float32, int32, lang, result_type
from weft._core.lang import Value, Var
from weft._guards import Guard
from weft._kernel.bytecode import flow_of
from weft._kernel.jumps import RESULT
from weft._kernel.rewrite import is_rewritten
from weft._kernel.session import Opened, current, refuse, user_frame, user_line
from weft._kernel.state import (
    UNASSIGNED,
    Absent,
    Item,
    Path,
    Place,
    Variable,
    common_type,
    is_number,
    is_same,
    is_traced,
    items_in,
    leaves,
    replaced,
)


def truth(value: Any) -> Any:
    """A traced bool, or Python's."""
    if not is_traced(value):
        return bool(value)
    return +value if value.dtype == bool_ else value != 0


def require_fresh(items: Any) -> None:
    """Nothing shows afterwards that a block took items from an iterator."""
    opened = current().opened[-1]
    if isinstance(items, Iterator) and opened.block and opened.block.began_with(items):
        refuse("an iterator from outside this branch or loop cannot advance in it. Use a list.")


def _converted(number: Any, dtype: DType) -> Any:
    return lang.cast(number, dtype) if is_traced(number) and number.dtype != dtype else number


class _Block:
    def __init__(self, key: Hashable | None = None, extra: Iterable[Place] = ()) -> None:
        self._session = session = current()
        self._opened = Opened(key or session.next_key(), user_line(), self)
        self._lesson = session.lesson(self._opened.key)

        frame = user_frame()
        self._plain_frame: FrameType | None = None if is_rewritten(frame.f_code) else frame
        self._plain_locals = dict(frame.f_locals) if self._plain_frame else {}
        variables = [each for scope in session.scopes for each in scope.variables]
        named = [(each.label, each.read()) for each in variables]
        named += [(f":{name}", value) for name, value in self._plain_locals.items()]
        self._places: list[Place] = [*variables, *items_in(named), *extra]
        self._entry = self._read()
        names = (scope.names for scope in session.scopes)
        self._guard = Guard([*session.roots, *names, *self._plain_locals.values()])

        self._slots: list[dict[Path, Var]] = [{} for _ in self._places]
        self._declare()
        self._endings: list[tuple[list[Any], bool]] = []
        session.opened.append(self._opened)

    def learn_from_failure(self) -> None:
        """Called if an exception ends the pass inside the block."""

    def _read(self) -> list[Any]:
        return [place.read() for place in self._places]

    def _write(self, values: list[Any]) -> None:
        for place, value in zip(self._places, values, strict=True):
            place.write(value)

    def _holds(self, dtype: DType, value: Any) -> bool:
        return is_number(value) and common_type([value], self._session.real, dtype) == dtype

    def began_with(self, value: Any) -> bool:
        return any(value is each for each in [*self._entry, *self._plain_locals.values()])

    def _declare(self) -> None:
        numbers = {place.label: number for number, place in enumerate(self._places)}
        for (label, path), dtype in self._lesson.types.items():
            if (number := numbers.get(label)) is not None:
                initial = leaves(self._entry[number]).get(path)
                fits = self._holds(dtype, initial)
                self._slots[number][path] = Var(
                    _converted(initial, dtype) if fits else False, dtype
                )

    def _store(self, unchanged: list[Any] | None, skips_rest: bool = False) -> None:
        """One of the block's paths ends here."""
        values = self._read()
        self._endings.append((values, skips_rest))
        for number, slots in enumerate(self._slots):
            now = leaves(values[number]) if slots else {}
            before = leaves(unchanged[number]) if slots and unchanged else {}
            for path, slot in slots.items():
                leaf = now.get(path)
                is_new = leaf is not before.get(path) or isinstance(leaf, Var)
                if is_new and self._holds(slot.dtype, leaf):
                    slot.value = _converted(leaf, slot.dtype)

    def _rewind(self) -> None:
        self._session.require_innermost(self._opened)
        self._write(self._entry)
        if not self._guard.holds():
            refuse(
                "this branch or loop runs on the device, which cannot follow its change to the "
                "length of a list, a dict, an attribute, or a global or captured variable. Use "
                "local variables, the items of a list, or weft.lang.local; to unroll a long loop, "
                "use weft.lang.unrolled.",
                self._opened.line,
            )
        if self._plain_frame:
            self._refuse_assignments(self._plain_frame)

    def _refuse_assignments(self, frame: FrameType) -> None:
        for name, value in dict(frame.f_locals).items():
            if name in self._plain_locals:
                has_changed = not is_same(value, self._plain_locals[name])
            else:  # The tracer knows where its own values are visible.
                has_changed = is_number(value) and not is_traced(value)
            if has_changed and flow_of(frame.f_code).may_read(name, frame.f_lasti):
                refuse(
                    f"`{name}` is assigned in this block and read again, which cannot be followed "
                    f"in a function without source. Write `{name} = weft.lang.Var(...)` before the "
                    f"block, and assign to `{name}.value` or use `+=`.",
                    self._opened.line,
                )

    def _close(self) -> None:
        lang.end_block()
        self._session.opened.pop()
        self._write(self._merged())

    def _merged(self) -> list[Any]:
        return [
            entry
            if all(values[number] is entry for values, _ in self._endings)
            else self._merge(number)
            for number, entry in enumerate(self._entry)
        ]

    def _merge(self, number: int) -> Any:
        """What a place holds after the block."""
        place = self._places[number]
        values = [
            values[number]
            for values, skips_rest in self._endings
            if values[number] is not UNASSIGNED or not (skips_rest or place.name == RESULT)
        ]
        if not values or all(isinstance(value, Absent) for value in values):
            return max(values, key=lambda each: each.reason, default=UNASSIGNED)
        if any(isinstance(value, Absent) for value in values):
            return self._lose(place, "has no value on one path through", "Give it one before.")
        ends, start = list(map(leaves, values)), leaves(self._entry[number])
        changes = {}
        for path in set().union(*ends):
            options = [each.get(path, UNASSIGNED) for each in ends]
            first = options[0]
            is_visible = not isinstance(first, Value) or first is start.get(path)
            if is_visible and all(is_same(first, each) for each in options):
                continue
            if not all(map(is_number, options)):
                return self._lose(
                    place,
                    "depends on the path through",
                    "Only numbers, tuples of as many numbers, and the items of a list can.",
                )
            changes[path] = options
        merged = {path: self._carry(number, path, changes[path]) for path in sorted(changes)}
        return replaced(values[0], merged)

    def _carry(self, number: int, path: Path, options: list[Any]) -> Value:
        key = self._places[number].label, path
        dtype = self._type_for(options, self._lesson.types.get(key, bool_))
        slot = self._slots[number].get(path)
        if slot is None or slot.dtype != dtype:
            self._lesson.types[key] = dtype
            self._session.has_learned = True
            slot = Var(False, dtype)  # It lets the pass go on, to learn about later blocks.
        return slot.value

    def _type_for(self, options: list[Any], least: DType) -> DType:
        return common_type(options, self._session.real, least)

    def _lose(self, place: Place, problem: str, remedy: str) -> Absent:
        """Most such variables are never read again, so it is the read that raises."""
        if place.name == RESULT or isinstance(place, Item):
            what = "the result" if place.name == RESULT else f"`{place.name}`"
            refuse(f"{what} {problem} this branch or loop. {remedy}", self._opened.line)
        reason = f"`{place.name}` {problem} the branch or loop at {self._opened.line}. {remedy}"
        self._session.reasons[place.name] = reason
        return Absent(reason)


class Branch(_Block):
    """`leaving` tells of each arm whether it skips the code after the branch."""

    def __init__(self, condition: Value, leaving: tuple[bool, bool] = (False, False)) -> None:
        self.result = Variable(RESULT, -1, CellType())  # For conditional expressions.
        super().__init__(extra=[self.result])
        self._leaving = leaving
        lang.begin_when(condition)

    def otherwise(self) -> None:
        self._end_arm()
        lang.begin_otherwise()

    def end(self) -> None:
        self._end_arm()
        if len(self._endings) == 1:
            self._endings.append((self._entry, self._leaving[1]))
        self._close()

    def _end_arm(self) -> None:
        self._session.require_innermost(self._opened)
        self._store(self._entry, self._leaving[len(self._endings)])
        self._rewind()


class Loop(_Block):
    """Counts through `bounds` as `range` does. Without them, only `leave_unless` ends it."""

    def __init__(
        self,
        bounds: tuple[Any, Any, Any] | None,
        assigned: tuple[str, ...] = (),
        key: Hashable | None = None,
    ) -> None:
        super().__init__(key)
        self._assigned = assigned
        self.counter = lang.begin_loop(*bounds) if bounds else None
        if not bounds:
            lang.begin_endless_loop()
        self._write(list(map(self._at_top, range(len(self._places)))))
        self._endings.append((self._entry, False))

    def _at_top(self, number: int) -> Any:
        if reason := self._lesson.lost.get(self._places[number].label):
            self._session.reasons[self._places[number].name] = reason
            return Absent(reason)
        entry = self._entry[number]
        known = leaves(entry) if self._slots[number] else {}
        slots = self._slots[number].items()
        return replaced(
            entry, {path: slot.value for path, slot in slots if is_number(known.get(path))}
        )

    def store(self) -> None:
        """Comes before each way out of a round."""
        self._store(None)

    def leave_unless(self, condition: Any) -> None:
        if condition is not True:
            self.store()
            lang.begin_when(lang.logical_not(condition))
            lang.break_loop()
            lang.end_block()

    def end(self, goes_on: Any = True) -> None:
        self._session.require_innermost(self._opened)
        self.store()
        self.leave_unless(goes_on)
        self._rewind()
        if self.counter is None:
            self._merged()  # Until its variables are known, it may seem to have no end, and raise.
        self._close()

    def _merge(self, number: int) -> Any:
        merged = super()._merge(number)
        label, entry = self._places[number].label, self._entry[number]
        if (
            isinstance(merged, Absent)
            and not isinstance(entry, Absent)
            and label not in self._lesson.lost
        ):
            self._lesson.lost[label] = merged.reason or "it is deleted in a loop."
            self._session.has_learned = True
        return merged

    def _type_for(self, options: list[Any], least: DType) -> DType:
        """A sum that starts as a Python number does not overflow or round as its terms would."""
        dtype = super()._type_for(options, least)
        if dtype != bool_ and dtype.itemsize < 4 and not hasattr(options[0], "dtype"):
            return result_type(dtype, float32 if "float" in dtype.name else int32)
        return dtype

    def learn_from_failure(self) -> None:
        """A counter's first value may fail, as in `1 / count`, on a path that no thread takes."""
        for place, value in zip(self._places, self._entry, strict=True):
            is_plain = is_number(value) and not is_traced(value)
            key = place.label, ()
            if is_plain and place.name in self._assigned and key not in self._lesson.types:
                self._lesson.types[key] = common_type([value], self._session.real)
                self._session.has_learned = True
