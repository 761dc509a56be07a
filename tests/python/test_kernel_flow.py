"""Python's control flow on traced values gives what Python itself gives on numbers."""

# ruff: noqa: SIM113

import collections
import functools
import math

import numpy as np
import pytest
import weft
from kernel_support import apply, in_python, operands
from support import assert_equal
from weft import lang as wl
from weft.lang import In, Out

CASES = []
Pair = collections.namedtuple("Pair", "low high")


def case(function):
    CASES.append(function)
    return function


@case
def branches(a, b):
    if a < 0:
        y = -1
    elif a == 0:
        y = b
    elif a < 5:
        y = a * b
    else:
        y = 7
    return y


@case
def early_returns(a, b):
    if a > 8:
        return 1
    if b > 0:
        if a < b:
            return a
        y = b
    else:
        y = 3
    return y + 1


@case
def short_circuits(a, b):
    return (a > 0 and b > 0) * 1 + (a or b) * 2 + (a and b) * 64 + (not a or not b > 3) * 4096


@case
def chains_and_conditionals(a, b):
    return (a if -3 < a <= b < 9 else 100 if a in (1, 2, b) else -b) + (b not in [0, 4]) * 1000


@case
def pythons_division(a, b):
    return a // b * 100 + a % b + sum(divmod(a, -4)) + (a % 5) ** 2 if b else a // 3 + a % 8


@case
def counted_loops(a, b):
    total = 0
    for i in range(a):
        for j in range(b, i, -2):
            total += i * j + 1
    for i in reversed(range(1, a, 3)):
        total = total * 2 + i
    return total


@case
def breaks_and_continues(a, b):
    total = 0
    for i in range(a + 10):
        if i % 3 == 0:
            continue
        if i > b + 6:
            break
        step = i + 1
        total += step
    else:
        total += 1000
    return total


@case
def breaks_out_of_unrolled_loops(a, b):
    count = 0
    for k, weight in enumerate([3, 1, 4, 1, 5]):
        if weight == a:
            continue
        if k == b:
            break
        count += weight
    return count * 10 + k


@case
def returns_from_nested_loops(a, b):
    for i in range(a):
        for j in range(3):
            if i * j == b:
                return i * 10 + j
    return -1


@case
def collatz(a, b):
    n, steps = abs(a) + 1, 0
    while n != 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
    return steps


@case
def endless_loop_and_swaps(a, b):
    x, y = 0, 1
    while True:
        x, y = y, x + y
        if y > a * b:
            return x


@case
def walrus(a, b):
    total = 0
    while (a := a - 2) > b:
        total += a
    if (half := total // 2) > 3:
        total = half
    return total


@case
def flags_that_change_late(a, b):
    first, second, total = False, False, 0
    for _ in range(a):
        if second:
            total += 5
        second = first
        first = True
    return total


@case
def first_round_would_fail_in_python(a, b):
    count, total = 0, 0
    for i in range(a):
        if i > 0:
            total += 60 // count
        count += 1
    return total


@case
def long_static_loops(a, b):
    total, k = 0, 0
    for i in range(1000):
        total += (i + a) % 7
    while k < 600:
        total, k = total + (k ^ b), k + 1
    return total


@case
def lists_and_tuples(a, b):
    sums = [[0, 0], [0, b]]
    row = sums[1]
    bounds = Pair(100, -100)
    for i in range(a):
        for j in range(2):
            sums[j][j] += i + j
        if i % 2:
            row[0] = i
            bounds = Pair(min(bounds.low, i), max(bounds.high, i, b))
    return sums[0][0] + 7 * sums[1][0] + 31 * row[1] + bounds.low * bounds.high


def ordered(a, b):
    if a > b:
        return b, a
    return a, b


class Clamp:
    def __init__(self, limit):
        self.limit = limit

    def __call__(self, x):
        return self.limit if x > self.limit else x


def power(x, n):
    return 1 if n == 0 else x * power(x, n - 1)


@case
def helpers(a, b):
    calls = 0

    def counted(x):
        nonlocal calls
        calls += 1
        return x

    low, high = ordered(a, b)
    if a > 2 and counted(b) > 2:
        high = functools.partial(Clamp(4))(counted(high))
    return power(low, 3) + high * 1000 + calls * 100000


@case
def temporaries_change_type(a, b):
    t = [a]
    for i in range(b):
        t = (i, i)
        a += t[0]
    t = 0.5
    if a > 3:
        t = "text"
    return a


@case
def builtins(a, b):
    positive = [a > 0, b > 0]
    rounded = math.floor(a / 4) + math.ceil(b / 4) + round(a / 2) + int(float(b) * 0.75)
    return rounded + any(positive) * 100 + all(positive) * 1000 + bool(a) * max([a, b, 2])


@case
def conditions_of_any_type(a, b):
    names, nothing = ["x"], None
    if a > 0 and names and not (b > 0 and nothing):
        return 1
    return 2 if b / 4 or nothing else 3


@case
def bools_count(a, b):
    return ((a > 0) + (b > 0)) * 10 + ((a > b) - (a < b))


@pytest.mark.parametrize("run", [apply, weft.map], ids=["kernel", "map"])
def test_control_flow_is_pythons(run, device, sweep):
    a, b = operands()
    for function in sweep(CASES, 3):
        result = run(function, a, b, device=device)
        np.testing.assert_array_equal(result, in_python(function, a, b), function.__name__)


def random_block(rng, depth, in_loop):
    def term():
        return rng.choice(["a", "b", "x", "y", "t[0]", "t[1]", "0", "1", "3"])

    def test():
        simple = f"{term()} {rng.choice(['<', '==', '>='])} {term()}"
        return simple if rng.random() < 0.7 else f"{simple} {rng.choice(['and', 'or'])} {test()}"

    lines = []
    for _ in range(rng.integers(1, 4)):
        kind = rng.choice(["set", "if", "for", "while"]) if depth < 3 else "set"
        if kind == "set":
            target = rng.choice(["x", "y", "t[0]", "t[1]"])
            lines.append(f"{target} = {rng.choice([term(), f'({term()} * 3 + {term()}) % 11'])}")
            continue
        count = f"n{depth}"
        lines += {
            "if": [f"if {test()}:"],
            "for": [f"for {count} in range({term()} % 3):", f"    y = (y + {count}) % 7"],
            "while": [f"{count} = 0", f"while {count} < {term()} % 3:", f"    {count} += 1"],
        }[kind]
        lines += random_block(rng, depth + 1, in_loop or kind != "if")
        if rng.random() < 0.4:
            lines += ["else:", *random_block(rng, depth + 1, in_loop)]
    if depth > 0 and rng.random() < 0.3:
        lines.append(rng.choice([f"return x + {term()}", *["break", "continue"] * 2 * in_loop]))
    return [f"    {line}" for line in lines]


def test_random_programs(cpu, rng, tmp_path):
    a, b = operands()
    for number in range(24):
        head = ["def program(a, b):", "    x, y, t = 0, 1, [2, a]"]
        tail = "    return ((x * 32 + y) * 32 + t[0]) * 32 + t[1]"
        path, names = tmp_path / f"program{number}.py", {}
        path.write_text(source := "\n".join([*head, *random_block(rng, 0, False), tail]))
        exec(compile(source, path, "exec"), names)
        result = (weft.map if number % 2 else apply)(names["program"], a, b, device=cpu)
        np.testing.assert_array_equal(result, in_python(names["program"], a, b), source)


def test_and_guards_an_access(device):
    @weft.kernel(grid=64, outputs=64)
    def positive(x: In, out: Out):
        i = wl.global_id().x
        if i < x.size and x[i] > 0:
            out[i] = 1

    result = positive(weft.asarray([3, -1, 2], device=device))
    assert_equal(result, np.array([1, 0, 1] + [0] * 61))


def test_long_ranges_become_loops_unless_unrolled(cpu):
    def lines(count, counter):
        @weft.kernel
        def repeated(x: In[weft.float32], out: Out):
            acc = x[0]
            for _ in counter(count):
                acc = acc * acc + 1
            out[0] = acc

        return repeated.wgsl(weft.ones(1, device=cpu)).count("\n")

    assert lines(100_000, range) == lines(50, wl.loop) < lines(50, range) < lines(300, wl.unrolled)
