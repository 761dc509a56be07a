"""What the stages of a run share: the two devices, the checks, and the record of results."""

import contextlib
import functools
import subprocess
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import weft

from comparison import results

# The largest error allowed, as a share of the largest reference value: a few roundings of the type.
KERNEL_TOLERANCES = {"float16": 4e-3, "bfloat16": 2e-2, "float32": 1e-4, "int8": 0.0}
# Through a whole model, where 16 bits round at every layer and the reference is f32.
MODEL_TOLERANCES = {"float16": 2e-2, "float32": 1e-3}


class CaseFailed(Exception):
    pass


def run_program(*command: object) -> str:
    done = subprocess.run([str(word) for word in command], capture_output=True, encoding="utf-8")
    if done.returncode != 0:
        raise CaseFailed(f"{command[0]} ended with {done.returncode}: {done.stderr.strip()}")
    return done.stdout


def require_within(what: str, error: float, tolerance: float) -> float:
    if not error <= tolerance:
        raise CaseFailed(f"{what} differ by {error:.2g}, and {tolerance:.2g} is allowed")
    return error


def difference(actual: Any, expected: torch.Tensor) -> torch.Tensor:
    """`actual` is Weft's or PyTorch's."""
    if isinstance(actual, weft.Array):
        actual = torch.from_numpy(np.array(actual))
    if actual.shape != expected.shape:
        raise CaseFailed(f"the shapes differ: {actual.shape} and {expected.shape}")
    return actual.to(expected.device).double() - expected


def checked_error(actual: Any, expected: torch.Tensor, tolerance: float) -> float:
    error = difference(actual, expected).abs().max() / expected.abs().max()
    return require_within("the results", float(error), tolerance)


@dataclass
class Session:
    device_id: str
    program: Path
    folder: Path  # For checkpoints, which the stages share.
    output: Path
    small: bool
    rounds: int

    @functools.cached_property
    def device(self) -> weft.Device:
        return weft.Device(self.device_id)

    @functools.cached_property
    def torch_device(self) -> str:
        return "cuda" if not self.on_cpu and torch.cuda.is_available() else "cpu"

    @property
    def on_cpu(self) -> bool:
        return self.device_id == "cpu"

    @property
    def dtype(self) -> str:
        """For the cases that name none: what such a device is used with."""
        return "float32" if self.on_cpu else "float16"

    def upload(self, tensor: torch.Tensor) -> weft.Array:
        return weft.asarray(tensor.cpu(), device=self.device)

    def add(self, row: results.Row) -> None:
        print(results.aligned(row.cells()), flush=True)
        with self._stored() as run:
            run.rows[row.name] = row

    def fail(self, name: str, reason: str) -> None:
        print(f"{name:<36} FAILED: {reason}", flush=True)
        with self._stored() as run:
            run.failures[name] = reason

    @contextlib.contextmanager
    def attempt(self, name: str) -> Iterator[None]:
        """Records a failure, so that the other cases still run."""
        try:
            yield
        except Exception as error:
            if not isinstance(error, CaseFailed):
                traceback.print_exc(limit=-3)
            self.fail(name, f"{type(error).__name__}: {error}")

    @contextlib.contextmanager
    def _stored(self) -> Iterator[results.Results]:
        """The file is the record, so it keeps all that came before a crash."""
        runs = results.load(self.output)
        yield next(run for run in runs if run.device == self.device_id)
        results.save(self.output, runs)
