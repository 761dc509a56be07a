"""Python's control flow on traced values gives what Python itself gives on numbers."""

# ruff: noqa: RET503, SIM113

import collections
import functools
import math
import re

import numpy as np
import pytest
import weft
from support import assert_close, assert_equal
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


def operands():
    return [x.ravel().astype(np.int32) for x in np.meshgrid(range(-5, 12), range(-5, 12))]


def in_python(function, a, b):
    return np.array(list(map(function, a.tolist(), b.tolist())), np.int32)


@weft.kernel
def apply(function: wl.Const, a: In, b: In, out: Out):
    i = wl.global_id().x
    if i >= a.size:
        return
    out[i] = function(a[i], b[i])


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


@pytest.mark.parametrize(
    ("dtype", "wide"),
    [("float64", "float64"), ("uint32", "uint32"), ("uint8", "int32"), ("float16", "float32")],
)
def test_a_sum_that_starts_as_a_python_number_follows_its_terms(cpu, rng, dtype, wide):
    @weft.kernel(grid=1, outputs=wl.Output(1, wide))
    def total(x: In, out: Out):
        acc = 0
        for k in range(x.size):
            acc += x[k]
        assert acc.dtype == weft.DType(wide)
        if wl.global_id().x == 0:
            out[0] = acc

    x = rng.uniform(0, 200, 1000).astype(dtype)
    assert_close(total(weft.asarray(x, device=cpu)), x.astype(np.float64).sum(keepdims=True), 64)


def test_a_sum_of_bytes_does_not_wrap_when_it_is_unrolled(cpu):
    def sums(byte):
        nested, items = 100, [0, 0]
        for _ in range(3):
            for _ in range(3):
                nested += byte
            items[1] += byte
        chosen = k = 0
        while k < 3:
            if byte > 3:
                chosen += byte
            k += 1
        return nested, items[1], chosen, sum(byte for _ in range(4))

    results = weft.map(sums, weft.asarray([2, 200], weft.uint8, device=cpu))
    assert [each.tolist() for each in results] == [[118, 1900], [6, 600], [0, 600], [8, 800]]


def test_round_takes_digits(cpu):
    x = np.array([-12.345, 0.25, 251.0], "float32")
    results = weft.map(lambda v: (round(v, 1), round(v, -1), round(int(v), -1)), x, device=cpu)
    np.testing.assert_allclose(results, [x.round(1), x.round(-1), [-10, 0, 250]], rtol=1e-6)


def test_python_floats_keep_their_digits_beside_float64(cpu):
    x = weft.asarray(np.array([-1.0, 1.0]), device=cpu)
    assert weft.map(lambda v: v * (0.1 if v > 0 else 0.3), x).tolist() == [-0.3, 0.1]


def test_and_guards_an_access(device):
    @weft.kernel(grid=64, outputs=64)
    def positive(x: In, out: Out):
        i = wl.global_id().x
        if i < x.size and x[i] > 0:
            out[i] = 1

    result = positive(weft.asarray([3, -1, 2], device=device))
    assert_equal(result, np.array([1, 0, 1] + [0] * 61))


def test_functions_of_math_numpy_and_weft(cpu, rng):
    def mixed(x):
        return math.exp(x) + np.arctan(x) * weft.sqrt(abs(x)) + math.log(2, 8) + np.float32(2) * x

    x = rng.uniform(0, 2, 50)
    expected = np.exp(x) + np.arctan(x) * np.sqrt(x) + 1 / 3 + 2 * x
    assert_close(weft.map(mixed, weft.asarray(x, device=cpu)), expected)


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


COUNT = 0


def grows_a_list(a):
    items = []
    if a > 0:  # here
        items.append(a)
    return len(items)


def sets_a_global(a):
    global COUNT
    for _ in range(a):  # here
        COUNT += 1
    return COUNT


def sets_an_attribute(a):
    clamp = Clamp(0)
    if a > 0:  # here
        clamp.limit = 1
    return clamp.limit


def sets_a_key(a):
    table = {"n": 0}
    while a > 0:  # here
        table["n"], a = 1, a - 1
    return table["n"]


def reads_what_one_arm_sets(a):
    if a > 0:
        y = 1
    return y  # here


def picks_a_list(a):
    items = [1]
    for _ in range(a):
        items = [items[0] + 1]  # here
    return items[0]


def returns_on_one_path(a):
    if a > 0:  # here
        return 1


def indexes_a_list(a):
    return [1, 2, 3][a]  # here


def filters_a_comprehension(a):
    return len([k for k in range(3) if k < a])  # here


def counts_a_traced_range(a):
    return len([1 for _ in range(a)])  # here


def sorts(a):
    return sorted([a, 1])[0]  # here


def catches_across_a_branch(a):
    try:
        if a > 0:  # here
            raise KeyError
    except KeyError:
        return 1
    return 0


def advances_an_iterator(a):
    counter = iter(range(5))
    if a > 0:
        next(counter)  # here
    return next(counter)


def mixes_types(a):
    return (a / 2) << 1  # here


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (grows_a_list, "length of a list"),
        (sets_a_global, "global"),
        (sets_an_attribute, "attribute"),
        (sets_a_key, "dict"),
        (reads_what_one_arm_sets, "`y` has no value on one path"),
        (picks_a_list, "`items` depends on the path"),
        (returns_on_one_path, "the result depends on the path"),
        (indexes_a_list, "weft.lang.local"),
        (filters_a_comprehension, "comprehension"),
        (counts_a_traced_range, "only in a `for` statement"),
        (sorts, "library"),
        (catches_across_a_branch, "exception left this block"),
        (advances_an_iterator, "iterator from outside"),
        (mixes_types, "takes integers"),
    ],
)
def test_what_cannot_be_followed_raises_with_its_line(cpu, function, words):
    with pytest.raises((TypeError, UnboundLocalError), match=re.escape(words)) as raised:
        weft.map(function, weft.asarray([0, 1, 2], dtype=weft.int32, device=cpu))
    assert f"{__file__}:" in str(raised.value)
    assert str(raised.value).splitlines()[1].endswith("# here")
    assert COUNT == 0


def test_an_edited_file_is_not_taken_for_the_source(cpu, tmp_path):
    path, names = tmp_path / "edited.py", {}
    exec(compile("def f(x):\n    return x + 1\n", path, "exec"), names)
    path.write_text("def f(x):\n    return x - 1\n")
    assert_equal(weft.map(names["f"], weft.asarray([1], device=cpu)), np.array([2]))


def test_postponed_annotations(cpu, tmp_path):
    lines = ["from __future__ import annotations", "def f(x):", "    def g(v: Unknown) -> int:"]
    path, names = tmp_path / "postponed.py", {}
    path.write_text(source := "\n".join([*lines, "        return v or 7", "    return g(x)"]))
    exec(compile(source, path, "exec"), names)
    assert weft.map(names["f"], weft.asarray([0, 1], device=cpu)).tolist() == [7, 1]


def test_lambdas_on_one_line_are_told_apart(cpu):
    functions = lambda x: 1 if x > 0 else 2, lambda x: 3 if x > 0 else 4  # fmt: skip
    x = weft.asarray([1, -1], device=cpu)
    assert [weft.map(each, x).tolist() for each in functions] == [[1, 2], [3, 4]]


def without_source(body):
    names = {"wl": wl}
    exec("def f(a, b):\n" + "".join(f"    {line}\n" for line in body.strip().splitlines()), names)
    return names["f"]


EXPLICIT = """
total, n, sums = wl.Var(0), wl.Var(a), [0, 0]
for i in wl.loop(a + 10):
    with wl.when(i % 3 == 0):
        wl.continue_loop()
    for j in range(2):
        sums[j] += i + j
    with wl.when(i > b + 6):
        wl.break_loop()
    step = i + 1
    total += step
for _ in wl.loop_while(lambda: n > 0):
    step = n // 2
    n.value = step
    with wl.when(step % 2):
        total *= 2
    with wl.otherwise():
        total -= 1
return total + sums[0] * sums[1]
"""


def explicit_in_python(a, b):
    total, sums = 0, [0, 0]
    for i in range(a + 10):
        if i % 3:
            sums = [sums[0] + i, sums[1] + i + 1]
            if i > b + 6:
                break
            total += i + 1
    while a > 0:
        a //= 2
        total = total * 2 if a % 2 else total - 1
    return total + sums[0] * sums[1]


def test_explicit_forms_need_no_source(device):
    a, b = operands()
    result = apply(without_source(EXPLICIT), a, b, device=device)
    np.testing.assert_array_equal(result, in_python(explicit_in_python, a, b))


def test_explicit_forms_mix_with_pythons(cpu):
    def mixed(a, b):
        total = 0
        for i in wl.loop(20):
            total += 1
            with wl.when(i == a):
                wl.break_loop()
            with wl.when(i == b):
                return -total
        return total

    a, b = operands()
    a, b = np.where(a < 0, 19, a), np.where(b < 0, 30, b)
    np.testing.assert_array_equal(apply(mixed, a, b, device=cpu), np.where(b < a, -b - 1, a + 1))


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("if a > 0:\n    return 1\nreturn 0", "source is not at hand.*weft.lang.when"),
        ("for i in range(a):\n    pass", "weft.lang.loop"),
        ("y = 0\nwith wl.when(a > 0):\n    y = 1\nreturn y", "`y` is assigned.*Var"),
        ("with wl.when(a > 0):\n    y = 1\nreturn y", "`y` is assigned.*Var"),
        ("v, p = wl.Var(0), a\nfor i in wl.loop(b):\n    v += p\n    p = i\nreturn v", "`p` is"),
        ("with wl.when(a > 0):\n    return 1\nreturn 0", "leaves this block"),
        ("for k in range(3):\n    with wl.when(a > k):\n        break\nreturn k", "leaves this"),
        ("for k in range(3):\n    with wl.when(a > k):\n        continue\n    b += 1", "leaves"),
        ("for i in wl.loop(a):\n    break\nreturn 0", "left this block"),
        ("for k, i in enumerate(wl.loop(a)):\n    pass", "only in a `for` statement"),
        ("y = []\nwith wl.when(a > 0):\n    y.append(1)\nreturn len(y)", "length of a list"),
        ("with wl.otherwise():\n    pass", "must follow a `when`"),
    ],
)
def test_misuse_without_source_raises(cpu, body, words):
    with pytest.raises(TypeError, match=f"kernel apply: <string>:\\d+: .*{words}"):
        apply(without_source(body), *operands(), device=cpu)


def test_endless_unrolling_is_refused(cpu):
    with pytest.raises(ValueError, match="<string>:3: it unrolls to more than"):
        apply(without_source("for k in range(10**6):\n    a = a * b + k"), *operands(), device=cpu)
