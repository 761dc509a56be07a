"""Python that a trace cannot follow raises, with its line."""

# ruff: noqa: RET503

import re
from types import SimpleNamespace

import pytest
import weft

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
    clamp = SimpleNamespace(limit=0)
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
