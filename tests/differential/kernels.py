"""Random programs in the kernel language, as kernels and as `map`s. See fuzz.py."""

import functools
import linecache
import math
from dataclasses import dataclass, replace

import numpy as np
import weft
from kernels_expressions import random_values
from kernels_numpy import FLOATS, INTEGERS, Threads, Unspecified, held_as
from kernels_statements import COUNTERS, Statements
from kernels_tree import Node, block, indented, simpler

GROUPS = ((1,), (7,), (32,), (32,), (33,), (64,), (96,), (128,), (5, 3), (16, 2), (4, 4, 4))
GRIDS = ((1,), (2,), (3,), (2, 2), (1, 3, 2))
IDS = {
    "place": "wl.local_index()",
    "group": "(wl.group_id().z * wl.group_count().y + wl.group_id().y) * wl.group_count().x"
    " + wl.group_id().x",
    "me": "group * {size} + place",
    "across": "wl.global_id().x",
    "down": "wl.local_id().y",
}
STRAYED = IndexError  # In place of results.


@dataclass(frozen=True)
class Program:
    inputs: dict  # By name, a type and values.
    variables: dict  # By name, a type and the input that it starts as.
    local: tuple  # A type and a shape.
    targets: dict  # By name, the same. A `map` has none.
    grid: tuple
    group: tuple
    body: Node = block()

    @property
    def operations(self):
        return sum(1 for _ in self.body.walk())

    @property
    def outputs(self):
        return {k: v for k, v in self.targets.items() if k not in ("shared", "counts")}

    def runs_on(self, device):
        return "float64" not in self.script() or device.supports("float64")

    def start(self):
        """The statements that give the variables their first values."""
        for name, (dtype, first) in self.variables.items():
            yield Node("assign", None, (Node("cast", dtype, (first,)),), name)

    def end(self):
        """Those that store their last values, in a kernel."""
        for i, (name, (dtype, _)) in enumerate(self.variables.items() if self.targets else ()):
            args = (Node("host", "int32", detail=i % 2), Node("name", dtype, detail=name))
            yield Node("store_own", None, args, f"out{i // 2}")

    def whole(self):
        return block(*self.start(), self.body, *self.end())

    def source(self):
        size = math.prod(self.group)
        head = [f"{name} = wl.cast(0, weft.int32)" for name in COUNTERS]
        head += [f"local = wl.local({self.local[1]}, weft.{self.local[0]})"]
        if self.targets:
            parameters = [
                "x: wl.In",
                "y: wl.In",
                f"scalar: wl.Value[weft.{self.inputs['scalar'][0]}]",
            ]
            parameters += [f"{name}: wl.Out" for name in self.outputs]
            head += [f"{name} = {form.format(size=size)}" for name, form in IDS.items()]
            for name in ("shared", "counts"):
                head += [f"{name} = wl.shared({size}, weft.{self.targets[name][0]})"]
            outputs = [f"wl.Output({shape}, weft.{t})" for t, shape in self.outputs.values()]
            launch = f"groups={self.grid}, group={self.group}, outputs=[{', '.join(outputs)}]"
            wrapper, tail = f"weft.kernel(program, {launch})", []
        else:
            parameters, wrapper = self.inputs, "weft.map(program)"
            tail = [f"    return {', '.join(self.variables)}"]
        body = [*(f"    {line}" for line in head), *indented(self.whole()), *tail]
        imports = ["from math import inf, nan", "from weft import lang as wl", ""]
        definition = [f"def program({', '.join(parameters)}):", *body]
        return "\n".join([*imports, *definition, "", f"kernel = {wrapper}", ""])

    def script(self):
        arrays = [
            f"    weft.asarray(np.array({x.tolist()}, {x.dtype.name!r}), weft.{t}, device=device),"
            for t, x in self.inputs.values()
        ]
        return "\n".join([self.source(), "print(*kernel(", *arrays, "), sep='\\n')"])

    def run(self, device):
        """A list of results for each mode of running."""
        source, names, file = self.source(), {"weft": weft}, "<random kernel>"
        linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
        exec(compile(source, file, "exec"), names)
        arrays = [weft.asarray(x, dtype, device=device) for dtype, x in self.inputs.values()]
        can_debug = self.targets and device.id == "cpu"
        modes = [{}, {"debug": True}] if can_debug else [{}]
        return [to_host(names["kernel"](*arrays, **mode)) for mode in modes]

    def threads(self):
        size, count = math.prod(self.group), math.prod(self.group) * math.prod(self.grid)
        me = np.arange(count, dtype=np.int32)
        group, place = np.divmod(me, size)
        across = group % self.grid[0] * self.group[0] + place % self.group[0]
        down = place // self.group[0] % (*self.group, 1)[1]
        values = {"me": me, "group": group, "place": place, "across": across, "down": down}
        values |= dict.fromkeys(COUNTERS, me * 0)
        values |= {name: np.zeros(count, held_as(t)) for name, (t, _) in self.variables.items()}
        arrays = {name: np.zeros(shape, held_as(t)) for name, (t, shape) in self.targets.items()}
        arrays["local"] = np.zeros((count, *self.local[1]), held_as(self.local[0]))
        for name, (_, x) in self.inputs.items():
            if self.targets and name != "scalar":
                arrays[name] = x
            else:
                values[name] = np.broadcast_to(x, (*self.grid[:1], count // self.grid[0])).ravel()
        return Threads(values, arrays, size)

    @functools.cached_property
    def expected(self):
        """None where the manual allows several results."""
        threads = self.threads()
        try:
            with np.errstate(all="ignore"):
                threads.run(self.whole(), threads.all >= 0)
        except Unspecified:
            return None
        if threads.strayed:
            return STRAYED
        if self.targets:
            return [threads.arrays[name] for name in self.outputs]
        return [threads.values[name].reshape(self.grid[0], -1) for name in self.variables]

    def against_numpy(self, results):
        return next(filter(None, (difference(each, self.expected) for each in results)), None)

    def between(self, first, second):
        return difference(first[0], second[0])

    def smaller(self):
        cases = (replace(self, body=body) for body in simpler(self.body))
        return (case for case in cases if case.expected is not None)


def to_host(arrays):
    try:
        weft.eval(*arrays)
        wide = [x.astype(weft.float32) if x.dtype == weft.bfloat16 else x for x in arrays]
        return [np.array(x) for x in wide]
    except IndexError:
        return STRAYED


def difference(results, wanted):
    if results is STRAYED or wanted is STRAYED:
        return None if results is wanted else "only one side has an index out of range"
    for number, (x, y) in enumerate(zip(results, wanted, strict=True)):
        if (x.dtype, x.shape) != (y.dtype, y.shape):
            return f"result {number} is {x.dtype} {x.shape}, not {y.dtype} {y.shape}"
        same = ((x == y) & (np.signbit(x) == np.signbit(y))) | ((x != x) & (y != y))
        if not same.all():
            at = tuple(np.argwhere(~same)[0].tolist())
            return f"result {number} at {at} is {x[at]!r}, not {y[at]!r}"
    return None


def random_targets(rng, dtypes, threads, groups):
    def word():
        return str(rng.choice(["uint32", "int32", "float32"]))

    count = threads * groups
    columns = (int(each) for each in rng.choice([2, 3, 4, 5, 8], 3))
    targets = {f"out{i}": (dtypes[i], (count, n)) for i, n in enumerate(columns)}
    targets |= {"totals": (word(), (5,)), "cells": (word(), (count,))}
    targets["shared"] = (str(rng.choice(dtypes)), (groups, threads))
    targets["counts"] = (str(rng.choice(["uint32", "int32"])), (groups, threads))
    return targets


def random_program(rng):
    def pick(choices):
        return choices[rng.integers(len(choices))]

    # WebGPU has no float64.
    pool = ["bool", *INTEGERS, *FLOATS[: pick([3, 3, 3, 4])]]
    dtypes = [pick(pool) for _ in range(3)] + [pick(pool), "int32"]
    is_map = rng.random() < 0.25
    grid, group = ((5,), (13,)) if is_map else (pick(GRIDS), pick(GROUPS))
    shapes = [(5, 13), (13,), (5, 1)] if is_map else [(pick([9, 16, 37]),), (3, pick([5, 8])), ()]
    inputs = {}
    for name, shape in zip(["x", "y", "scalar"], shapes, strict=True):
        dtype = pick(dtypes)
        inputs[name] = (dtype, np.asarray(random_values(rng, dtype, shape)))
    local = (pick(dtypes), (pick([1, 3, 4]),))

    if is_map:
        targets, arrays = {}, {"local": local} if rng.random() < 0.3 else {}
        names = {name: dtype for name, (dtype, _) in inputs.items()}
        firsts = [Node("name", dtype, detail=name) for name, dtype in names.items()]
    else:
        targets = random_targets(rng, dtypes, math.prod(group), math.prod(grid))
        # With a type each, eight arrays and the record of faults are more than some GPUs bind.
        types = {dtype for name, (dtype, _) in targets.items() if name not in ("shared", "counts")}
        if len(types) + len({dtype for dtype, _ in inputs.values()}) == 8:
            targets["cells"] = (targets["totals"][0], targets["cells"][1])
        arrays = {name: (inputs[name][0], inputs[name][1].shape) for name in "xy"}
        firsts = [element_of(name, *array) for name, array in arrays.items()]
        arrays["local"] = local
        names = {"scalar": inputs["scalar"][0], **dict.fromkeys(IDS, "int32")}
    variables = {f"v{i}": (dtypes[i // 2], firsts[i % len(firsts)]) for i in range(6)}
    names |= {name: dtype for name, (dtype, _) in variables.items()}
    names |= dict.fromkeys(COUNTERS, "int32")
    body = Statements(rng, dtypes, names, arrays, targets, math.prod(group)).body()
    return Program(inputs, variables, local, targets, grid, group, body)


def element_of(name, dtype, shape):
    args = (Node("name", "int32", detail="me"), Node("host", "int32", detail=math.prod(shape)))
    return Node("load", dtype, (Node("remainder", "int32", args),), name)


def generate(rng):
    with np.errstate(all="ignore"):
        while (program := random_program(rng)).expected is None:
            pass
    return program
