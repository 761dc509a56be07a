"""Runs a function of two integers as a kernel, and as Python itself does."""

import numpy as np
import weft
from weft import lang as wl
from weft.lang import In, Out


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
