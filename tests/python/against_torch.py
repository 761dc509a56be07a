"""Calls a function of weft.nn.functional and its namesake in PyTorch with the same arguments."""

from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pytest
import torch
import weft
import weft.nn.functional
from support import FLOATS, assert_close, assert_equal, dtypes_of, random_values, upload

torch.set_num_threads(1)


@dataclass
class Input:
    """One argument, as each library takes it. PyTorch's floats are f64."""

    array: weft.Array
    tensor: torch.Tensor


class Trial:
    """Draws the inputs and arguments of one case."""

    def __init__(self, rng, device):
        self.rng = rng
        self.device = device
        self.dtype = self.pick("float32", *dtypes_of(device, FLOATS))
        self.epsilon = 2.0**-52 if self.dtype == "float64" else 2.0**-23

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def flip(self):
        return self.pick(False, True)

    def integer(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def sizes(self, count, low, high):
        return tuple(self.integer(low, high) for _ in range(count))

    def given(self, values, dtype=None):
        """The values, half of the time as a strided view."""
        values = np.asarray(values)
        array = upload(values, dtype, self.device, self.rng if self.flip() else None)
        tensor = torch.tensor(values)
        return Input(array, tensor.double() if tensor.is_floating_point() else tensor)

    def floats(self, *shape, low=None, high=None):
        return self.given(random_values(self.rng, shape, self.dtype, low, high), self.dtype)

    def maybe(self, *shape):
        return self.floats(*shape) if self.flip() else None

    def check(self, name, *args, ulps=16, slack=0, **kwargs):
        """Within `ulps`, plus `slack` machine epsilons for what cancels."""
        actual, expected = ours(name, *args, **kwargs), theirs(name, *args, **kwargs)
        with naming(name, args, kwargs):
            assert str(actual.dtype) == self.dtype
            assert_close(actual, expected, ulps, self.epsilon * np.asarray(slack))

    def check_sums(self, name, *args, terms, **kwargs):
        """For a function whose results are sums of `terms` products of its inputs."""
        sizes = [Input(a.array, a.tensor.abs()) if isinstance(a, Input) else a for a in args]
        slack = (4 + np.sqrt(terms)) * np.abs(theirs(name, *sizes, **kwargs).numpy())
        self.check(name, *args, ulps=4, slack=slack, **kwargs)


@contextmanager
def naming(name, args, kwargs):
    """Adds the call to the report of a failure."""
    try:
        yield
    except BaseException as error:
        shown = [(a.array.shape, str(a.array.dtype)) if isinstance(a, Input) else a for a in args]
        error.add_note(f"in {name} of {shown}, {kwargs}")
        raise


def _call(function, side, args, kwargs):
    def own(value):
        return getattr(value, side) if isinstance(value, Input) else value

    return function(*map(own, args), **{key: own(value) for key, value in kwargs.items()})


def ours(name, *args, **kwargs):
    with naming(name, args, kwargs):
        return _call(getattr(weft.nn.functional, name), "array", args, kwargs)


def theirs(name, *args, **kwargs):
    function = getattr(torch.nn.functional, name, None) or getattr(torch, name)
    return _call(function, "tensor", args, kwargs)


def both_refuse(name, *args, **kwargs):
    """Whether PyTorch refuses the call. If it does, Weft must too."""
    try:
        theirs(name, *args, **kwargs)
    except (RuntimeError, ValueError):
        with naming(name, args, kwargs), pytest.raises(ValueError, match=name):
            ours(name, *args, **kwargs)
        return True
    return False


def check_exact(name, *args, **kwargs):
    actual, expected = ours(name, *args, **kwargs), theirs(name, *args, **kwargs)
    if not isinstance(expected, tuple):
        actual, expected = (actual,), (expected,)
    with naming(name, args, kwargs):
        for ours_one, theirs_one in zip(actual, expected, strict=True):
            assert_equal(ours_one, theirs_one)


def trials(rng, device, cases):
    return (Trial(rng, device) for _ in cases)
