"""What a graph's source uses besides Weft. The script of a failing case holds these."""

import numpy as np


def values(style, shape, dtype, seed):
    """`style` is "whole", "normal", "extreme", or the (low, high) of a range of integers."""
    rng = np.random.default_rng(seed)
    if dtype == "bool":
        return np.asarray(rng.random(shape) < rng.choice([0.1, 0.5, 0.9]))
    host = "float32" if dtype == "bfloat16" else dtype
    if isinstance(style, tuple):
        return rng.integers(*style, shape).astype(host)
    if "float" in dtype:
        limits = np.finfo(host)
        plain = rng.integers(-3, 4, shape) if style == "whole" else rng.standard_normal(shape)
        edges = [np.nan, np.inf, -np.inf, -0.0, 0.0, 1, -1, 0.5, 2.5, 100, -3e4, 1e-4]
        edges += [limits.max, limits.min, limits.tiny, -limits.tiny, limits.smallest_subnormal]
    else:
        limits = np.iinfo(host)
        reach = 3 if style == "whole" else 100
        plain = rng.integers(max(-reach, limits.min), reach + 1, shape)
        edges = [limits.min, limits.min + 1, limits.max, limits.max - 1, limits.max // 3, 0, 1]
        edges += rng.integers(limits.min, limits.max, 3).tolist()
    share = rng.choice([0.002, 0.05, 0.5]) if style == "extreme" else 0
    special = rng.choice(np.array(edges, host), shape)
    return np.where(rng.random(shape) < share, special, plain.astype(host))


class Chain:
    """A function whose steps the oracle can tell apart."""

    def __init__(self, *steps):
        self.steps = steps

    def __call__(self, x):
        for step in self.steps:
            x = step(x)
        return x
