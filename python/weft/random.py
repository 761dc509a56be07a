"""Random arrays. A key and a shape give the same numbers on every device."""

from weft._core.random_functions import (
    Key,
    categorical,
    fold_in,
    get_state,
    integers,
    key,
    normal,
    seed,
    set_state,
    uniform,
)

__all__ = [
    "Key",
    "categorical",
    "fold_in",
    "get_state",
    "integers",
    "key",
    "normal",
    "seed",
    "set_state",
    "uniform",
]
