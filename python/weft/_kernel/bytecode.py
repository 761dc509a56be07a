"""What the explicit forms must know about a function that was not rewritten, to refuse misuse."""

import dis
import functools
from collections.abc import Iterator
from types import CodeType

_GOTOS = ("JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT")
_ENDS = ("RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS", "RERAISE")
_FILLERS = ("POP_TOP", "POP_EXCEPT", "NOP", "NOT_TAKEN", "EXTENDED_ARG", *_GOTOS)


@functools.lru_cache(maxsize=64)
def flow_of(code: CodeType) -> "Flow":
    return Flow(code)


class Flow:
    """Positions are a frame's `f_lasti`."""

    def __init__(self, code: CodeType) -> None:
        bytecode = dis.Bytecode(code)
        self._steps = [step for step in bytecode if step.opname != "CACHE"]
        self._handlers = vars(bytecode)["exception_entries"]
        self._numbers = {step.offset: number for number, step in enumerate(self._steps)}

    def starts_for_statement(self, position: int) -> bool:
        """False where an iterator goes to a comprehension, or to a function such as `zip`."""
        number = self._number(position)
        return self._steps[number].opname == "GET_ITER" and (
            self._next_real(number + 1).opname == "FOR_ITER"
        )

    def may_read(self, name: str, position: int) -> bool:
        """Whether some path from `position` reads the variable before it assigns to it."""
        seen: set[int] = set()
        pending = [self._number(position)]
        while pending:
            number = pending.pop()
            access = next(self._accesses(self._steps[number], name), None)
            if access == "LOAD":
                return True
            if access is None and number not in seen:
                seen.add(number)
                pending.extend(self._successors(number))
        return False

    def jumps_out_of_with(self, entered: int, exited: int) -> bool:
        """Whether `return`, `break` or `continue` ended the block.

        The block's handler ends where the code goes on after a block that ran to its end.
        """
        inside = self._steps[self._number(entered) + 1].offset
        handler = next(each.target for each in self._handlers if each.start <= inside < each.end)
        steps = self._steps[self._numbers[handler] :]
        suppressed = next(step.argval for step in steps if step.opcode in dis.hasjrel)
        usual = self._next_real(self._numbers[suppressed])
        taken = self._next_real(self._number(exited) + 1)
        if usual.opname in ("RETURN_CONST", "LOAD_CONST") and self._returns_constant(usual):
            return taken.argval != usual.argval or not self._returns_constant(taken)
        return (taken.argrepr, taken.positions) != (usual.argrepr, usual.positions)

    def _returns_constant(self, step: dis.Instruction) -> bool:
        following = self._steps[self._numbers[step.offset] + 1 :][:1]
        names = [each.opname for each in (step, *following)]
        return names[0] == "RETURN_CONST" or names == ["LOAD_CONST", "RETURN_VALUE"]

    def _number(self, position: int) -> int:
        while position not in self._numbers:  # It may be in an instruction's cache.
            position -= 2
        return self._numbers[position]

    def _next_real(self, number: int) -> dis.Instruction:
        while self._steps[number].opname in _FILLERS:
            number = next(self._successors(number))
        return self._steps[number]

    def _successors(self, number: int) -> Iterator[int]:
        step = self._steps[number]
        if step.opcode in dis.hasjrel:
            yield self._numbers[step.argval]
        if step.opname not in _GOTOS + _ENDS:
            yield number + 1

    def _accesses(self, step: dis.Instruction, name: str) -> Iterator[str]:
        """LOAD or STORE. One instruction may do two, as STORE_FAST_LOAD_FAST does."""
        if step.opcode in dis.haslocal + dis.hasfree and step.opname != "LOAD_FAST_AND_CLEAR":
            kinds = [word for word in step.opname.split("_") if word in ("LOAD", "STORE")]
            names = step.argval if isinstance(step.argval, tuple) else (step.argval,)
            yield from (kind for kind, each in zip(kinds, names, strict=False) if each == name)
