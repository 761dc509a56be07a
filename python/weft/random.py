"""Random arrays. A key and a shape give the same numbers on every device."""

from weft._core.random_functions import (
    Key,
    categorical,
    fold_in,
    integers,
    key,
    normal,
    seed,
    uniform,
)

__all__ = ["Key", "categorical", "fold_in", "integers", "key", "normal", "seed", "uniform"]
