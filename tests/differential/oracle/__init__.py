"""Weft's functions in NumPy, by the rules of docs/numbers.md. Each gives the bounds of its result.

A graph's source runs with this package in the place of `weft` and of `weft.nn.functional`.
"""

from .bounds import Bounds, Undefined  # noqa: F401
from .elementwise import *  # noqa: F403
from .gradients import *  # noqa: F403
from .layers import *  # noqa: F403
from .moves import *  # noqa: F403
from .order import *  # noqa: F403
from .sums import *  # noqa: F403
from .types import *  # noqa: F403


def compile(function):
    return function


def eval(*arrays):
    pass
