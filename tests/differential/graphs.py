"""Random graphs. A case is Python source, which runs once with Weft and once with the oracle."""

import functools
import inspect
from dataclasses import dataclass, replace

import numpy as np
import oracle
import weft
from graph_builder import INVALID, Builder, Line, execute
from graph_data import Chain, values
from graph_layers import LAYERS
from graph_moves import MOVES


@dataclass(frozen=True)
class Graph:
    lines: tuple[Line, ...]
    outputs: tuple[str, ...]
    turns: int  # Each has new data, and `turn` chooses other host numbers.
    compiled: bool
    drops_handles: bool
    evaluates_together: bool

    @property
    def operations(self):
        return self.turns * sum(not line.is_input for line in self.lines)

    def runs_on(self, device):
        return "float64" not in self.source or device.supports("float64")

    @functools.cached_property
    def source(self):
        """Leaves the arrays in `results`. A compiled graph's inputs are among them."""
        inputs = [line for line in self.lines if line.is_input and self.compiled]
        names = "".join(f"{line.name}, " for line in inputs)
        turn = "turn // 2" if self.compiled else "turn"  # The first two calls share a trace.
        body = [*self._statements([line for line in self.lines if line not in inputs])]
        return "\n".join(
            [
                *(["@weft.compile"] if self.compiled else []),
                f"def graph({names}turn):",
                *(f"    {text}" for text in body),
                f"    return [{', '.join(self.outputs)}]",
                "results = []",
                f"for turn in range({self.turns}):",
                *(f"    {line.text}" for line in inputs),
                f"    results += [*graph({names}{turn}), {names}]",
                *(["    weft.eval(results)"] if self.evaluates_together else []),
            ]
        )

    def _statements(self, lines):
        last_use = {name: line for line in lines for name in line.names}
        for line in lines:
            yield line.text
            dead = [name for name in line.names if last_use[name] is line]
            if self.drops_handles and (dead := [name for name in dead if name not in self.outputs]):
                yield f"del {', '.join(dead)}"

    @functools.cached_property
    def expected(self):
        return execute(self.source, oracle, oracle, {})["results"]

    def run(self, device):
        results = execute(self.source, weft, weft.nn.functional, {"device": device})["results"]
        return [(result.dtype.name, on_host(result)) for result in results]

    def against_numpy(self, results):
        for number, (bounds, (dtype, got)) in enumerate(zip(self.expected, results, strict=True)):
            if (dtype, got.shape) != (bounds.dtype, bounds.shape):
                return (
                    f"results[{number}] is {dtype} {got.shape}, not {bounds.dtype} {bounds.shape}"
                )
            if message := describe(number, ~bounds.admits(got), got, bounds.low, bounds.high):
                return message
        return None

    def between(self, first, second):
        for number, (bounds, (_, a), (_, b)) in enumerate(
            zip(self.expected, first, second, strict=True)
        ):
            wrong = (a != b) & ~bounds.nan & ~bounds.inexact
            if message := describe(number, wrong, a, b, b):
                return message
        return None

    def smaller(self):
        return filter(Graph.is_valid, map(Graph._pruned, self._simplified()))

    def _simplified(self):
        for name in dict.fromkeys(line.name for line in self.lines if line.name):
            if (name,) != self.outputs:
                yield replace(self, outputs=(name,))
        for name in self.outputs[: len(self.outputs) * (len(self.outputs) > 1)]:
            yield replace(self, outputs=tuple(each for each in self.outputs if each != name))
        for setting in ("compiled", "drops_handles", "evaluates_together"):
            if getattr(self, setting):
                yield replace(self, **{setting: False})
        if self.turns > 1:
            yield replace(self, turns=self.turns - 1)
        for place, line in enumerate(self.lines):
            for simpler in line.simpler():
                yield replace(self, lines=(*self.lines[:place], *simpler, *self.lines[place + 1 :]))
        # Each size in turn, wherever it is written.
        for size in sorted({int(n) for line in self.lines for n in line.sizes}, reverse=True):
            for less in sorted({2, size // 2, size - 1} & set(range(2, size))):
                yield replace(self, lines=tuple(line.resized(size, less) for line in self.lines))

    def _pruned(self):
        """Without the lines that the outputs do not need."""
        needed, kept = set(self.outputs), []
        for line in reversed(self.lines):
            if line.name in needed or (not line.name and needed & set(line.names)):
                needed.update(line.names)
                kept.append(line)
        return replace(self, lines=tuple(reversed(kept)))

    def is_valid(self):
        try:
            return bool(self.expected)
        except (*INVALID, NameError):
            return False

    def script(self):
        show = "for number, result in enumerate(results):\n    print(number, result)"
        helpers = "\n".join(map(inspect.getsource, [values, Chain]))
        return f"F = weft.nn.functional\n\n{helpers}\n{self.source}\n{show}"


def on_host(array):
    """NumPy has no bf16. The cast comes after the evaluation, so that it does not fuse."""
    weft.eval(array)
    return np.asarray(array.astype("float32") if array.dtype.name == "bfloat16" else array)


def describe(number, wrong, got, low, high):
    if not wrong.any():
        return None
    at = tuple(np.argwhere(wrong)[0].tolist())
    return (
        f"results[{number}] differs at {wrong.sum()} of {wrong.size} places. "
        f"At {at} it is {got[at].item()!r}, outside [{low[at].item()!r}, {high[at].item()!r}]."
    )


def generate(rng):
    while True:
        compiled = rng.random() < 0.2
        builder = Builder(rng, compiled)
        builder.grow(MOVES | LAYERS)
        graph = Graph(
            lines=tuple(builder.lines),
            outputs=builder.outputs(),
            turns=3 if compiled else builder.pick([1, 1, 2]),
            compiled=compiled,
            drops_handles=builder.chance(0.7),
            evaluates_together=builder.chance(0.6),
        )
        if graph.is_valid():
            return graph
