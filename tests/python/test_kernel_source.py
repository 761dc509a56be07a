"""Finding a function's source, and the forms that need none."""

import numpy as np
import pytest
import weft
from kernel_support import apply, in_python, operands
from support import assert_equal
from weft import lang as wl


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
