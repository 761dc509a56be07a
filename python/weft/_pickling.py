"""Pickles of arrays, devices and models.

Pickles are kept, and name the `restore_` functions of this module. So those keep their names, and
each takes the version of its pickle first.
"""

import contextlib
import os
import pickle
import tempfile
import threading
import weakref
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from weft import _core
from weft._core import Array, Device, DeviceError, DType, Tokenizer, Variable, internal
from weft._core.random_functions import Key, key

VERSION = 1

Reduced = tuple[Any, ...]

_chosen_device: ContextVar[Device | None] = ContextVar("chosen_device", default=None)


@contextlib.contextmanager
def unpickle_on(device: Device | str) -> Iterator[None]:
    """Within it, arrays and models are unpickled on `device`, wherever they were before."""
    token = _chosen_device.set(Device(device))
    try:
        yield
    finally:
        _chosen_device.reset(token)


def check_version(version: int) -> None:
    if version > VERSION:
        raise pickle.UnpicklingError(
            f"this pickle has version {version} of Weft's form, and this Weft reads up to version "
            f"{VERSION}. Upgrade Weft."
        )


def as_payload(data: bytes, protocol: int) -> bytes | pickle.PickleBuffer:
    """From protocol 5 on, it may travel outside the pickle, without a copy."""
    return pickle.PickleBuffer(data) if protocol >= 5 else data


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    # Windows cannot remove a file that a model holds open.
    with tempfile.TemporaryDirectory(prefix="weft-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def reduce_device(device: Device, protocol: int) -> Reduced:
    return restore_device, (VERSION, device.id)


def restore_device(version: int, name: str) -> Device:
    check_version(version)
    if (chosen := _chosen_device.get()) is not None:
        return chosen
    try:
        return Device(name)
    except DeviceError as error:
        raise DeviceError(
            f"the pickle was made on {name}. To load it on another device, write `with "
            f'weft.unpickle_on("cpu"):` around the load. {name} did not open: {error}'
        ) from None


def reduce_array(array: Array, protocol: int) -> Reduced:
    data = as_payload(internal.raw_bytes(array), protocol)
    return restore_array, (VERSION, data, array.shape, array.dtype.name, array.device.id)


def restore_array(
    version: int, data: Any, shape: tuple[int, ...], dtype: str, device: str
) -> Array:
    target = restore_device(version, device)
    return internal.from_raw_bytes(data, shape, DType(dtype), target)


def reduce_variable(variable: Variable, protocol: int) -> Reduced:
    return restore_variable, (VERSION, variable.value)


def restore_variable(version: int, value: Array) -> Variable:
    check_version(version)
    return Variable(value)


def reduce_key(held: Key, protocol: int) -> Reduced:
    return restore_key, (VERSION, internal.key_bits(held))


def restore_key(version: int, bits: int) -> Key:
    check_version(version)
    return key(bits)


class _HeldFile:
    """A large file, kept open so that it can be read after it has been moved or removed."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("rb")
        weakref.finalize(self, self._file.close)
        self._stamp = self._read_stamp()
        self._lock = threading.Lock()

    def _read_stamp(self) -> tuple[int, int]:
        status = os.fstat(self._file.fileno())
        return status.st_size, status.st_mtime_ns

    def read(self) -> bytes:
        with self._lock:
            self._file.seek(0)
            data = self._file.read()
        if self._read_stamp() != self._stamp:
            raise pickle.PicklingError(
                f"{self._file.name} has changed since the model was loaded from it, and a pickle "
                "holds that file. Load the model again."
            )
        return data


class Origin:
    """The files that a model was loaded from, by their names in its folder, and the options."""

    def __init__(self, paths: Mapping[str, bytes], options: dict[str, Any]) -> None:
        self.options = options
        self.descriptions: dict[str, bytes] = {}
        self.weights: dict[str, _HeldFile] = {}
        for name, encoded in paths.items():
            path = Path(os.fsdecode(encoded))
            if name.endswith(".safetensors"):
                self.weights[name] = _HeldFile(path)
            else:
                self.descriptions[name] = path.read_bytes()


def reduce_model(model: Any, protocol: int) -> Reduced:
    origin: Origin = model._origin
    files: dict[str, Any] = dict(origin.descriptions)
    if isinstance(model, Tokenizer):
        return restore_tokenizer, (VERSION, files, origin.options.get("alone", False))
    files |= {name: as_payload(file.read(), protocol) for name, file in origin.weights.items()}
    return restore_model, (VERSION, type(model).__name__, files, origin.options, model.device.id)


@contextlib.contextmanager
def _unpacked(files: dict[str, Any]) -> Iterator[Path]:
    with scratch_folder() as folder:
        for name, data in files.items():
            if Path(name).anchor or ".." in Path(name).parts:
                raise pickle.UnpicklingError(
                    f"this pickle is damaged: its file {name!r} lies outside the model's folder. "
                    "Pickle the model again."
                )
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
        yield folder


def restore_model(
    version: int, kind: str, files: dict[str, Any], options: dict[str, Any], device: str
) -> Any:
    target = restore_device(version, device)
    with _unpacked(files) as folder:
        return getattr(_core, kind).from_pretrained(folder, device=target, **options)


def restore_tokenizer(version: int, files: dict[str, Any], alone: bool) -> Tokenizer:
    check_version(version)
    with _unpacked(files) as folder:
        if alone:
            return Tokenizer.from_file(folder / "tokenizer.json")
        return Tokenizer.from_pretrained(folder)
