import sys

import numpy as np
import pytest
import weft
from support import DTYPES, dtypes_of, random_array

SHAPES = [
    (),
    (0,),
    (2, 0),
    (5,),
    (40,),
    (3, 4),
    (2, 3, 2),
    (1001,),
    (7, 200),
    (6, 30, 8),
    (1, 1500),
]


def test_arrays_print_as_numpys_do(device, sweep, rng):
    for dtype in sweep(dtypes_of(device, [name for name in DTYPES if name != "bfloat16"]), 1):
        for shape in SHAPES:
            x, values = random_array(rng, shape, dtype, device)
            assert str(x) == str(values)
            assert repr(x) == repr(values)


@pytest.mark.parametrize(
    "options",
    [
        {"precision": 2, "linewidth": 30},
        {"threshold": 5, "edgeitems": 1},
        {"threshold": sys.maxsize},
    ],
)
def test_numpys_options_apply(options, cpu, rng):
    with np.printoptions(**options):
        for shape in SHAPES:
            x, values = random_array(rng, shape, "float32", cpu)
            assert (str(x), repr(x)) == (str(values), repr(values))


def test_bfloat16_is_named(cpu):
    x = weft.asarray([1.5, -2], dtype=weft.bfloat16, device=cpu)
    assert repr(x) == "array([ 1.5, -2. ], dtype=bfloat16)"


def test_only_the_edges_are_read(device):
    shape = (10**6, 10**5)
    x = weft.broadcast_to(weft.arange(shape[1], device=device), shape)
    assert str(x) == str(np.broadcast_to(np.arange(shape[1]), shape))
