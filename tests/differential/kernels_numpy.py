"""Runs a random kernel in NumPy, all threads in step, by the rules of the manual."""

import numpy as np
from kernels_tree import Node

INTEGERS = ("uint8", "int8", "uint32", "int32", "int64")
FLOATS = ("float16", "bfloat16", "float32", "float64")
COMPARISONS = ("less", "less_equal", "greater", "greater_equal", "equal", "not_equal")
SUBGROUP = 32
COMBINE = {"add": np.add, "sum": np.add, "min": np.minimum, "max": np.maximum}
COMBINE |= {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}


class Unspecified(Exception):
    """The manual allows more than one result."""


def held_as(dtype):
    return np.dtype("float32" if dtype == "bfloat16" else dtype)


def promoted(a, b):
    if (a in FLOATS) != (b in FLOATS):
        return a if a in FLOATS else b
    return a if a == b else np.result_type(held_as(a), held_as(b)).name.replace("int16", "int32")


def convert(x, dtype):
    if dtype == "bfloat16":
        fraction, exponent = np.frexp(x.astype(np.longdouble))
        x = np.ldexp(np.rint(fraction * 256) / 256, exponent)
    elif dtype in INTEGERS and x.dtype.kind == "f":
        limits, x = np.iinfo(dtype), np.nan_to_num(x.astype(np.float64))
        is_high = x >= float(limits.max)
        whole = np.where(is_high, 0, np.maximum(x, limits.min)).astype(dtype)
        return np.where(is_high, np.array(limits.max, dtype), whole)
    return x.astype(held_as(dtype))


def widened(x):
    return x.astype(np.float32) if x.dtype == np.float16 else x


class Threads:
    """`values` has an entry for each thread, and `arrays` are whole, or have a row for each thread
    (`local`) or group (`shared`, `counts`). `active` marks the threads that run a node."""

    def __init__(self, values, arrays, group_size):
        self.values, self.arrays = dict(values), {k: v.copy() for k, v in arrays.items()}
        self.all = np.arange(len(values["me"]))
        self.group_size = group_size
        self.rows = {"local": self.all} | dict.fromkeys(
            ["shared", "counts"], self.all // group_size
        )
        self.strayed = False
        self.jumped = dict.fromkeys(("break", "continue", "return"), self.all < 0)

    def value(self, node, active):
        result = getattr(self, f"value_{node.op}", self.function)(node, active)
        result = np.broadcast_to(convert(np.asarray(result), node.dtype), self.all.shape)
        if node.dtype in FLOATS and node.dtype != "float16":
            self.exclude(active & (result != 0) & (abs(result) < np.finfo(result.dtype).tiny))
        return result

    def arguments(self, node, active):
        return [self.value(arg, active) for arg in node.args]

    def exclude(self, threads):
        if threads.any():
            raise Unspecified

    def function(self, node, active):
        if node.op.startswith(("group_", "subgroup_")):
            return self.together(node, active)
        common = promoted(node.args[0].dtype, node.args[-1].dtype)
        x = [widened(self.value(Node("cast", common, (arg,)), active)) for arg in node.args]
        if node.op in ("minimum", "maximum"):
            self.exclude(active & (x[0] == x[1]) & (np.signbit(x[0]) != np.signbit(x[1])))
        if node.op in ("signbit", "copysign"):
            self.exclude(active & np.isnan(x[-1]))
        if node.op == "power":
            self.exclude(active & (x[1] < 0))
            x[1] = np.maximum(x[1], 0)
        return getattr(np, node.op)(*x)

    def value_constant(self, node, _):
        return np.array(node.detail, held_as(node.dtype))

    value_host = value_constant

    def value_name(self, node, _):
        return self.values[node.detail]

    value_counter = value_name

    def value_cast(self, node, active):
        return self.value(node.args[0], active)

    def value_bitcast(self, node, active):
        x = self.value(node.args[0], active)
        self.exclude(active & (x != x))
        return x.copy().view(node.dtype)

    def value_not(self, node, active):
        return ~self.value(node.args[0], active)

    def value_and(self, node, active):
        first = self.value(node.args[0], active)
        return first & self.value(node.args[1], active & first)

    def value_or(self, node, active):
        first = self.value(node.args[0], active)
        return first | self.value(node.args[1], active & ~first)

    def value_where(self, node, active):
        return np.where(*self.arguments(node, active))

    def value_choose(self, node, active):
        test = self.value(node.args[0], active)
        first = self.value(node.args[1], active & test)
        return np.where(test, first, self.value(node.args[2], active & ~test))

    def place(self, name, index):
        """Where each thread's `index` lies in the flat array, and whether it is in range."""
        array, row = self.arrays[name], self.rows.get(name)
        shape = array.shape if row is None else array.shape[1:]
        shape = (np.prod(shape),) if len(index) == 1 else shape
        inside = np.all([(i >= 0) & (i < n) for i, n in zip(index, shape, strict=True)], 0)
        at = np.ravel_multi_index([np.where(inside, i, 0) for i in index], shape)
        return at + (0 if row is None else row * np.prod(shape)), inside

    def checked_place(self, name, index, active):
        at, inside = self.place(name, index)
        self.strayed |= (active & ~inside).any()
        return at, active & inside

    def value_load(self, node, active):
        at, inside = self.checked_place(node.detail, self.arguments(node, active), active)
        return np.where(inside, self.arrays[node.detail].flat[at], False)

    def load_or_one(self, name, index):
        at, inside = self.place(name, index)
        return np.where(inside, self.arrays[name].flat[at], True)

    def value_load_or(self, node, active):
        return self.load_or_one(node.detail, self.arguments(node, active))

    def value_load_vector_or(self, node, active):
        *outer, last = self.arguments(node, active)
        return self.load_or_one(node.detail[0], [*outer, last.astype(np.int64) + node.detail[2]])

    def value_own_atomic(self, node, active):
        old, x = self.arrays["cells"].copy(), self.arguments(node, active)
        new = COMBINE[node.detail](old, x[0]) if node.detail in COMBINE else x[-1]
        writes = active & (old == x[0]) if node.detail == "compare_exchange" else active
        self.arrays["cells"] = np.where(writes, new, old)
        return old

    def together(self, node, active):
        x, *lane = self.arguments(node, active)
        scope, _, how = node.op.partition("_")
        if how.startswith("shuffle"):
            lane = lane[0] if lane else self.all ^ node.detail
            return x[self.all // SUBGROUP * SUBGROUP + lane % SUBGROUP]
        team = self.all // (SUBGROUP if scope == "subgroup" else self.group_size)
        result = convert(x, node.dtype)
        for each in np.unique(team[active]):
            members = active & (team == each)
            result[members] = COMBINE[how].reduce(result[members], dtype=result.dtype)
        return result

    def run(self, node, active):
        """Gives the threads that go on to the next statement."""
        if node.op in self.jumped:
            self.jumped[node.op] = self.jumped[node.op] | active
            return self.all < 0
        after = getattr(self, f"run_{node.op}")(node, active)
        return active if after is None else after

    def run_block(self, node, active):
        for statement in node.args:
            active = self.run(statement, active)
        return active

    def run_exchange(self, node, active):
        self.run_block(node, active)

    def run_barrier(self, node, active):
        pass

    def assign(self, name, value, active):
        self.values[name] = np.where(active, value, self.values[name])

    def run_assign(self, node, active):
        self.assign(node.detail, self.value(node.args[0], active), active)

    def store(self, name, index, value, active):
        at, inside = self.checked_place(name, index, active)
        self.arrays[name].flat[at[inside]] = value[inside]

    def run_store(self, node, active):
        index, value = self.arguments(node, active)
        self.store(node.detail, [index], value, active)

    def run_store_own(self, node, active):
        index, value = self.arguments(node, active)
        self.store(node.detail, [self.all, index], value, active)

    def run_store_vector(self, node, active):
        name, first = node.detail
        for column, value in enumerate(self.arguments(node, active), first):
            self.store(name, [self.all, np.full_like(self.all, column)], value, active)

    def run_atomic(self, node, active):
        (name, how), (index, value) = node.detail, self.arguments(node, active)
        at, inside = self.checked_place(name, [index], active)
        COMBINE[how].at(self.arrays[name].reshape(-1), at[inside], value[inside])

    def run_if(self, node, active):
        test = self.value(node.args[0], active)
        return self.run(node.args[1], active & test) | self.run(node.args[2], active & ~test)

    def loop(self, node, active, enter):
        """`enter(round, active)` gives those that run the round."""
        outer = {jump: self.jumped[jump] for jump in ("break", "continue")}
        self.jumped["break"] = finished = self.all < 0
        rounds = 0
        while active.any():
            entered = enter(rounds, active)
            finished = finished | (active & ~entered)
            self.jumped["continue"] = self.all < 0
            active = self.run(node.args[-2], entered) | self.jumped["continue"]
            rounds += 1
        broke = self.jumped["break"]
        self.jumped |= outer
        return broke | self.run(node.args[-1], finished)

    def run_for(self, node, active):
        first, limit, step = (self.value(arg, active).astype(np.int64) for arg in node.args[:3])

        def enter(rounds, active):
            index = first + rounds * step
            entered = active & np.where(step > 0, index < limit, index > limit)
            self.assign(node.detail[0], index.astype(np.int32), entered)
            return entered

        return self.loop(node, active, enter)

    def run_while(self, node, active):
        def enter(rounds, active):
            entered = active & (rounds < 3)
            entered = entered & self.value(node.args[0], entered)
            self.assign(node.detail, np.int32(rounds + 1), entered)
            return entered

        self.assign(node.detail, np.int32(0), active)
        return self.loop(node, active, enter)
