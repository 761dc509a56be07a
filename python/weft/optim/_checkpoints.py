"""Stopping a training run, and resuming it."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from weft._core import optimizers
from weft.nn import Module
from weft.optim._gradients import LossScaler
from weft.optim._optimizers import Optimizer


def _cores(
    operation: str,
    model: Module,
    optimizer: Optimizer | Sequence[Optimizer],
    scaler: LossScaler | None,
) -> tuple[Any, Any, Any]:
    listed = optimizer if isinstance(optimizer, list | tuple) else [optimizer]
    fits = isinstance(model, Module) and isinstance(scaler, LossScaler | None)
    cores = [each._core for each in listed if isinstance(each, Optimizer)]
    if not fits or len(cores) < len(listed):
        raise TypeError(
            f"{operation}: it takes a path, a module, an optimizer or a list of them, and perhaps "
            "a LossScaler."
        )
    return model._core, cores, None if scaler is None else scaler._core


def save_checkpoint(
    path: str | os.PathLike[str],
    model: Module,
    optimizer: Optimizer | Sequence[Optimizer] = (),
    *,
    scaler: LossScaler | None = None,
    metadata: Mapping[str, str] | None = None,
) -> None:
    """Writes these and the random state as one safetensors file.

    A failure or a kill leaves the old file as it was.
    """
    text = dict(metadata or {})
    if not all(isinstance(each, str) for entry in text.items() for each in entry):
        raise TypeError(
            "save_checkpoint: metadata must be text. Convert it with str or json.dumps."
        )
    optimizers.save_checkpoint(path, *_cores("save_checkpoint", model, optimizer, scaler), text)


def load_checkpoint(
    path: str | os.PathLike[str],
    model: Module,
    optimizer: Optimizer | Sequence[Optimizer] = (),
    *,
    scaler: LossScaler | None = None,
) -> dict[str, str]:
    """Restores these and the random state, and gives the metadata.

    If the file lacks one of them or does not fit it, it raises and changes nothing.
    """
    text = optimizers.load_checkpoint(path, *_cores("load_checkpoint", model, optimizer, scaler))
    model._drop_old_values()
    return text
