"""Random expressions of the kernel language, of the operations whose results are exact."""

import numpy as np
from kernels_numpy import COMPARISONS, FLOATS, INTEGERS, convert, promoted
from kernels_tree import Node

REALS = (0.0, -0.0, 0.5, -0.5, 1.0, -1.0, 1.5, 2.5, -2.5, 3.0, 0.1, 127.5, 255.5, -128.5, 2049.0)
REALS += (65504.0, 65520.0, 1e-6, 2.0**24 + 1, 2.0**31, -(2.0**31), 2.0**32, 2.0**63, -(2.0**63))
REALS += (1e30, 1 + 2.0**-11 + 2.0**-30, 1 + 2.0**-8 + 2.0**-30, np.inf, -np.inf, np.nan)
WHOLE = [
    sign * 2**n + d for n in (3, 5, 6, 7, 8, 24, 31, 32, 63) for sign in (1, -1) for d in (-1, 0, 1)
]
WHOLE += [2**62 + 2**38 + 1, 2**30 + 2**22 + 1]  # Rounding these twice goes wrong.
SAME_BITS = {"float32": "int32", "float64": "int64", "int32": "float32", "uint32": "float32"}
SAME_BITS |= {"int64": "float64"}
ON_INTEGERS = ("add", "subtract", "multiply", "floor_divide", "remainder", "minimum", "maximum")
ON_INTEGERS += ("bitwise_and", "bitwise_or", "bitwise_xor", "left_shift", "right_shift")


def random_values(rng, dtype, shape):
    """Small numbers, those at the edges of the types, and any."""
    sort, small = rng.integers(0, 4, shape), rng.integers(-4, 9, shape)
    if dtype == "bool":
        return sort < 2
    if dtype in INTEGERS:
        edges = rng.choice(np.array([each % 2**64 for each in WHOLE], np.uint64), shape)
        others = [edges.astype(np.int64), rng.integers(-(2**63), 2**63, shape)]
    else:
        others = [rng.choice(REALS, shape), rng.normal(0, 100, shape)]
    return convert(np.choose(sort, [small, small, *others]), dtype)


def host(number, dtype="int32"):
    return Node("host", dtype, detail=number)


def cast(x, dtype):
    return Node("cast", dtype, (x,))


def apply(op, *args):
    return Node(op, "bool" if op in COMPARISONS else args[0].dtype, args)


class Expressions:
    """By name, `names` has the type of each value, and `arrays` the type and shape of each.

    Without `branches`, there is no `and`, `or` or conditional expression.
    """

    def __init__(self, rng, dtypes, names, arrays, branches=True):
        self.branches = branches
        self.rng, self.dtypes, self.names, self.arrays = rng, dtypes, names, arrays

    def pick(self, choices):
        choices = list(choices)
        return choices[self.rng.integers(len(choices))]

    def chance(self, probability):
        return self.rng.random() < probability

    def of(self, dtype, depth=2):
        if depth <= 0 or self.chance(0.1):
            return self.leaf(dtype)
        own = self.truth if dtype == "bool" else self.integer if dtype in INTEGERS else self.real
        return self.pick([own] * 6 + [self.converted, self.selected, self.loaded])(dtype, depth - 1)

    def number(self, dtype):
        return random_values(self.rng, dtype, ()).item()

    def leaf(self, dtype):
        if self.chance(0.2):
            return Node("constant", dtype, detail=self.number(dtype))
        fitting = [name for name in self.names if self.names[name] == dtype]
        name = self.pick(fitting if fitting and self.chance(0.7) else self.names)
        x = Node("counter" if name.startswith("k") else "name", self.names[name], detail=name)
        return x if x.dtype == dtype else cast(x, dtype)

    def pair(self, dtype, depth):
        """Operands that promote to `dtype`. One may be a host number, or both the same."""
        if self.chance(0.06):
            return (self.of(dtype, depth),) * 2
        pairs = [(a, b) for a in self.dtypes for b in self.dtypes if promoted(a, b) == dtype]
        if pairs and self.chance(0.2):
            return tuple(self.of(each, depth) for each in self.pick(pairs))
        other = host(self.number(dtype), dtype) if self.chance(0.35) else self.of(dtype, depth)
        return (self.of(dtype, depth), other)[:: self.pick([1, 1, -1])]

    def converted(self, dtype, depth):
        other = SAME_BITS.get(dtype)
        if other not in self.dtypes or self.chance(0.8):
            return cast(self.of(self.pick(self.dtypes), depth + 1), dtype)
        x = self.of(other, depth)
        if other in FLOATS:
            return Node("bitcast", dtype, (self.without_nan(x),))
        normal = host(1 << (np.iinfo(other).bits - 3), other)
        return Node("bitcast", dtype, (apply("bitwise_or", x, normal),))

    def without_nan(self, x):
        return Node("where", x.dtype, (apply("equal", x, x), x, host(-1.0, x.dtype)))

    def selected(self, dtype, depth):
        args = (self.of("bool", depth), self.of(dtype, depth), self.of(dtype, depth))
        return Node(self.pick(["where", "choose" if self.branches else "where"]), dtype, args)

    def truth(self, _, depth):
        if self.chance(0.6):
            return apply(self.pick(COMPARISONS), *self.pair(self.pick(self.dtypes), depth))
        if self.chance(0.15):
            x = self.of(self.pick(INTEGERS), depth)
            return apply(self.pick(COMPARISONS), x, host(self.number("int64"), "int64"))
        if self.chance(0.2):
            test, x = (
                self.pick(["isnan", "isinf", "isfinite", "signbit"]),
                self.of("float32", depth),
            )
            return Node(test, "bool", (self.without_nan(x) if test == "signbit" else x,))
        if self.chance(0.2):
            return apply(self.pick(["not", "invert"]), self.of("bool", depth))
        op = self.pick(["and", "or"] * self.branches + ["bitwise_and", "bitwise_or", "bitwise_xor"])
        return apply(op, self.of("bool", depth), self.of("bool", depth))

    def integer(self, dtype, depth):
        if self.chance(0.15):
            return apply(self.pick(["negative", "invert", "abs", "sign"]), self.of(dtype, depth))
        if self.chance(0.04):
            exponent = apply("bitwise_and", self.of(dtype, 0), host(7, dtype))
            return apply("power", self.of(dtype, depth), self.pick([exponent, host(3, dtype)]))
        if self.chance(0.3):
            op = self.pick(ON_INTEGERS)
            return apply(op, self.bounded(dtype, depth), self.bounded(dtype, depth))
        return Node(self.pick(ON_INTEGERS), dtype, self.pair(dtype, depth))

    def bounded(self, dtype, depth):
        """An integer of whose range or low bits the tracer knows something."""
        op = self.pick(["bitwise_and", "remainder", "right_shift", "left_shift", "minimum"])
        count = self.pick([0, 1, 2, 3, 4, 5, 7, 8, 12, 28, 31, 32, 33])
        return apply(op, self.of(dtype, depth), host(count, dtype))

    def real(self, dtype, depth):
        op = self.pick(["add", "subtract", "multiply"] * 3 + ["minimum", "maximum", "copysign"])
        if self.chance(0.25):
            op = self.pick(["negative", "abs", "floor", "ceil", "trunc", "round", "sign"])
            return apply(op, self.of(dtype, depth))
        if op == "copysign":
            return apply(op, self.of(dtype, depth), self.without_nan(self.of(dtype, depth)))
        x = Node(op, dtype, self.pair(dtype, depth))
        if op in ("minimum", "maximum"):
            x = self.without_negative_zero(x)
        # Only a cast is sure to round to 16 bits.
        return x if dtype in ("float32", "float64") else cast(x, dtype)

    def without_negative_zero(self, x):
        return apply("add", x, host(0.0, x.dtype)) if x.dtype in FLOATS else x

    def index(self, depth):
        dtype = self.pick(["int32"] * 5 + list(INTEGERS))
        x = self.bounded(dtype, depth) if self.chance(0.7) else self.of(dtype, depth)
        op = self.pick(["add", "subtract", "multiply"])
        return apply(op, x, host(self.pick([1, 2, 4]), dtype)) if self.chance(0.4) else x

    def index_below(self, size, depth=1):
        """Seldom, it is out of range all the same."""
        x = self.index(depth)
        return x if self.chance(0.01) else apply("remainder", cast(x, "int32"), host(size))

    def loaded(self, dtype, depth):
        if not self.arrays:
            return self.leaf(dtype)
        name = self.pick(self.arrays)
        own, shape = self.arrays[name]
        shape = self.pick([shape, (int(np.prod(shape)),)])
        index = tuple(self.index(depth) for _ in shape)
        x = Node("load_or", own, index, name)
        if self.chance(0.25):
            x = Node("load", own, tuple(self.index_below(size, depth) for size in shape), name)
        elif self.chance(0.3):
            x = self.guarded(Node("load", own, index, name), shape)
        elif self.chance(0.4):
            count = self.pick([2, 4, 8])
            x = Node("load_vector_or", own, index, (name, count, self.pick(range(count))))
        return x if own == dtype else cast(x, dtype)

    def guarded(self, load, shape):
        x = load
        for i, size in zip(load.args, shape, strict=True):
            tests = apply("greater_equal", i, host(0)), apply("less", i, host(size))
            inside = apply(self.pick(["and", "bitwise_and"]), *tests)
            x = Node("choose", x.dtype, (inside, x, self.leaf(x.dtype)))
        return x
