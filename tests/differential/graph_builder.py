"""Grows a graph line by line. The oracle runs each line, and rejects those that are invalid."""

import copy
import math
import re
import warnings
from dataclasses import dataclass, replace

import numpy as np
import oracle
from graph_data import Chain, values

INVALID = (oracle.Undefined, ValueError, IndexError, TypeError, OverflowError, ZeroDivisionError)
FLOATS = ["float32"] * 6 + ["float16", "float16", "bfloat16"]
INTEGERS = ["int32", "int32", "int64", "int64", "uint32", "int8", "uint8", "bool"]
SMALL = [1, 1, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 9, 12]
MEDIUM = [15, 16, 16, 17, 24, 31, 32, 32, 33, 48, 63, 64, 64, 65, 96, 127, 128, 128, 129]
LARGE = [255, 256, 257, 512, 576, 1000, 1024, 1025, 2049, 4096, 4099, 8192, 8200, 32769, 70001]
MOST_ELEMENTS = 200_000
# A size in the shape of an input.
SHAPE = re.compile(r"\(([\d, ]*)\), '\w+', \d+ \+ turn")


def execute(source, module, functional, names):
    names = {"device": None, **names, "weft": module, "F": functional, "np": np}
    names |= {"values": values, "Chain": Chain}
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        exec(source, names)
    return names


def volume(shape):
    """Counts an empty axis as 1, since a sum over it has elements again."""
    return math.prod(max(size, 1) for size in shape)


def afford(*shape):
    if volume(shape) > MOST_ELEMENTS:
        raise oracle.Undefined


def input_text(style, shape, dtype, seed):
    data = f"values({style!r}, {tuple(shape)}, {dtype!r}, {seed} + turn)"
    return f"weft.asarray({data}, {dtype!r}, device=device)"


@dataclass(frozen=True, eq=False)
class Line:
    text: str
    name: str | None = None  # of the array that it makes or changes
    shape: tuple[int, ...] | None = None  # of an array that it makes
    dtype: str | None = None

    @property
    def names(self):
        return list(dict.fromkeys(re.findall(r"\bv\d+\b", self.text)))

    @property
    def is_input(self):
        return " = weft.asarray(" in self.text

    @property
    def sizes(self):
        return re.findall(r"\d+", SHAPE.search(self.text)[1]) if self.is_input else []

    def resized(self, size, less):
        return replace(
            self, text=re.sub(rf"(?<![\w.]){size}(?![\w.]| \+ turn)", str(less), self.text)
        )

    def simpler(self):
        """What may take its place: nothing, an input, or plainer data."""
        if self.shape is None:
            yield []
        elif not self.is_input:
            for style in ("whole", "extreme"):
                text = input_text(style, self.shape, self.dtype, int(self.name[1:]))
                yield [replace(self, text=f"{self.name} = {text}")]
        elif (text := re.sub("'normal'|'extreme'", "'whole'", self.text)) != self.text:
            yield [replace(self, text=text)]


class Builder:
    def __init__(self, rng, compiled):
        self.rng = rng
        self.compiled = compiled
        self.lines = []
        self.arrays = {}
        self._sizes = SMALL + [0] * self.chance(0.15)
        self._sizes += self.pick([[], [], MEDIUM, MEDIUM, MEDIUM + LARGE, LARGE])
        floats = FLOATS + ["float64"] * 4 * self.chance(0.12)
        self.float = self.pick(floats)
        self._dtypes = self.pick([[self.float], [self.float], floats + INTEGERS, INTEGERS])
        self._styles = self.pick([["whole"], ["whole", "normal"], ["whole", "normal", "extreme"]])

    def chance(self, probability):
        return self.rng.random() < probability

    def below(self, bound):
        return int(self.rng.integers(bound))

    def pick(self, choices):
        return choices[self.below(len(choices))]

    def size(self):
        return self.pick(self._sizes)

    def dtype(self):
        return self.pick(self._dtypes)

    def shape(self, rank):
        while volume(shape := tuple(self.size() for _ in range(rank))) > MOST_ELEMENTS:
            pass
        return shape

    def grow(self, moves):
        """Each graph favours a few moves, so that they meet each other often."""
        weights = np.array(list(moves.values())) * self.rng.choice([0.3, 1, 6], len(moves))
        self.input(self.shape(self.pick([0, 1, 1, 2, 2, 2, 2, 3, 3, 3, 4, 5])))
        length = 2 + self.below(self.pick([8, 16, 16, 16, 16, 48]))
        for move in self.rng.choice(list(moves), length, p=weights / weights.sum()):
            count, arrays = len(self.lines), dict(self.arrays)
            try:
                with np.errstate(all="ignore"):
                    move(self, *self.array())
            except INVALID:
                self.lines, self.arrays = self.lines[:count], arrays

    def array(self, test=lambda x: True):
        """The name and the bounds of an array that passes the test: most often a recent one."""
        names = [name for name, x in self.arrays.items() if test(x)]
        name = self.pick(names[-1:] if self.chance(0.5) else names[-4:] + names)
        return name, self.arrays[name]

    def outputs(self):
        read = {name for line in self.lines for name in line.names if name != line.name}
        changed = {line.name for line in self.lines if line.shape is None}
        ends = [name for name in self.arrays if name not in read or name in changed]
        return tuple(dict.fromkeys(ends + [name for name in self.arrays if self.chance(0.1)]))

    def make(self, expression):
        name = f"v{len(self.lines)}"
        x = self._run(f"{name} = {expression}", name)
        self.lines.append(Line(f"{name} = {expression}", name, x.shape, x.dtype))
        return name

    def change(self, name, statement):
        self.arrays[name] = copy.copy(self.arrays[name])
        self._run(statement, name)
        self.lines.append(Line(statement, name))

    def _run(self, text, name):
        x = execute(text, oracle, oracle, {**self.arrays, "turn": 0})[name]
        afford(*x.shape)
        if x.ndim > 7 or 2 * x.unknown.sum() > x.size:
            raise oracle.Undefined
        self.arrays[name] = x
        return x

    def input(self, shape, dtype=None, style=None):
        afford(*shape)
        style = style or self.pick(self._styles)
        return self.make(input_text(style, shape, dtype or self.dtype(), self.below(1000)))

    def shaped(self, shape, dtype=None):
        """An array of this shape: an earlier one, a new input, or a view or function of one."""
        shape, size = tuple(shape), math.prod(shape)
        afford(*shape)

        def fits(x):
            return x.size == size and dtype in (None, x.dtype)

        if self.chance(0.5) and any(map(fits, self.arrays.values())):
            name, x = self.array(fits)
            return name if x.shape == shape else self.make(f"weft.reshape({name}, {shape})")
        way = self.below(10) if shape else None
        if way in (0, 1):
            axes = self.rng.permutation(len(shape))
            source = self.shaped([shape[axis] for axis in axes], dtype)
            return self.make(f"weft.permute_dims({source}, {np.argsort(axes).tolist()})")
        if way == 2:
            step, start = self.pick([1, 1, 2, -1]), self.pick([1, 2, 3, 4, 8])
            source = self.shaped((*shape[:-1], shape[-1] * abs(step) + start), dtype)
            return self.make(f"{source}[..., {start}:][..., ::{step}]")
        if way == 3:
            return self.make(f"weft.broadcast_to({self.shaped(self.part(shape), dtype)}, {shape})")
        if way == 4:
            return self.make(f"weft.astype({self.shaped(shape)}, {dtype or self.dtype()!r})")
        return self.input(shape, dtype)

    def part(self, shape):
        """A shape that broadcasts to this one."""
        kept = shape[self.below(len(shape) + 1) if self.chance(0.4) else 0 :]
        return tuple(1 if self.chance(0.25) else size for size in kept)

    def number(self, x):
        """A host number, which may change with the turn."""
        choices = ["0", "1", "2", "3", "-1", "-2", "7", "100"]
        if self.chance(0.7 if x.is_float else 0.1):
            choices = ["0.5", "2.0", "-1.5", "0.1", "1.0", "0.0", "3.0"]
            choices += ["np.inf", "-np.inf", "np.nan", "-0.0", "1e30"] * ("extreme" in self._styles)
        elif self.chance(0.1):
            choices = ["31", "32", "63", "64", "255", "-128", "2**31 - 1", "-2**31", "2**40 + 1"]
        first, second = self.pick(choices), self.pick(choices)
        return f"[{first}, {second}][turn]" if self.chance(0.4) else first

    def operand(self, x, shape=None):
        """A number, or an array that broadcasts to the shape."""
        shape = x.shape if shape is None else shape
        if self.chance(0.25):
            return self.number(x)

        def fits(other):
            ends = zip(other.shape[::-1], shape[::-1], strict=False)
            return other.ndim <= len(shape) and all(own in (1, size) for own, size in ends)

        if self.chance(0.5) and any(map(fits, self.arrays.values())):
            return self.array(fits)[0]
        return self.shaped(self.part(shape))

    def indices(self, shape, bound, negative=True):
        """An array of indices below the bound, which may be computed."""
        dtype = self.pick(["int32", "int64"])
        if self.chance(0.3):
            return self.make(f"weft.remainder({self.shaped(shape, dtype)}, {bound or None})")
        return self.input(shape, dtype, (-bound * (negative and self.chance(0.3)), bound))
