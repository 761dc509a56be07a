"""Schedules: functions from the number of steps taken to a factor for the learning rate."""

from collections.abc import Callable
from typing import Any, TypeAlias

from weft._core import Array, asarray, int32, optimizers

Schedule: TypeAlias = Callable[[Array], Array | float]
"""Maps the number of steps taken, an int32 array, to a factor for the learning rate."""


class _Built:
    """One of Weft's schedules. It also takes host numbers, for plotting."""

    def __init__(self, name: str, *arguments: Any) -> None:
        self._name = name
        self._captured = arguments  # `compile` watches what this attribute reaches.
        self._function: Callable[[Array], Array] = getattr(optimizers, name)(*arguments)

    def __call__(self, step: Any) -> Array:
        return self._function(asarray(step, dtype=int32))

    def __reduce__(self) -> tuple[Any, ...]:
        return globals()[self._name], self._captured

    def __repr__(self) -> str:
        return f"{self._name}({', '.join(map(repr, self._captured))})"


def warmup(steps: int, then: Schedule | None = None, start: float = 0.0) -> Callable[[Any], Array]:
    """From `start` up to 1 in a straight line, and from there `then`, which counts from 0 again."""
    return _Built("warmup", steps, then, start)


def linear_decay(steps: int, end: float = 0.0) -> Callable[[Any], Array]:
    """From 1 to `end` in a straight line, and then `end`."""
    return _Built("linear_decay", steps, end)


def cosine_decay(steps: int, end: float = 0.0) -> Callable[[Any], Array]:
    """From 1 to `end` along half a cosine. Like PyTorch's, it rises again after that."""
    return _Built("cosine_decay", steps, end)


def step_decay(step_size: int, gamma: float = 0.1) -> Callable[[Any], Array]:
    """Multiplies by `gamma` after every `step_size` steps."""
    return _Built("step_decay", step_size, gamma)


def exponential_decay(gamma: float) -> Callable[[Any], Array]:
    """Multiplies by `gamma` after every step."""
    return _Built("exponential_decay", gamma)
