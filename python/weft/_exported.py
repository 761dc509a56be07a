"""Running a file that `weft.export` wrote."""

import os
from typing import Any, Self, SupportsIndex

import numpy as np

from weft import _pickling
from weft._core import Array, Device, DType, ExportSignature, asarray
from weft._core.internal import Exported, ResultForm
from weft._trees import children, named_leaves


class ExportedFunction:
    """A compiled function with its weights, on one device. Threads may share one."""

    def __init__(self, path: str | os.PathLike[str], *, device: Device | str | None = None) -> None:
        self._core = Exported(path, Device(device))
        self._dtypes = {entry.name: entry.dtype for entry in self._core.signatures[0].inputs}

    @property
    def signatures(self) -> list[ExportSignature]:
        """The shapes and types that it takes and gives. All have the same names."""
        return self._core.signatures

    @property
    def device(self) -> Device:
        """Where it runs."""
        return self._core.device

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """Queues the signature that fits the inputs, which are given by position or by name.

        NumPy arrays, PyTorch tensors, numbers and lists are copied to the device. The result is an
        array, a tuple or a dict, as that of the original function was, but flat.
        """
        inputs: list[tuple[str, Any]] = []
        names = list(self._dtypes)
        for value in args:
            if len(inputs) >= len(names):
                raise TypeError(f"exported function: too many arguments for {self.signatures[0]}.")
            name = names[len(inputs)]
            inputs += self._spread(name if children(value) is None else name.split(".")[0], value)
        for name, value in kwargs.items():
            inputs += self._spread(name, value)
        outputs = dict(self._core.run([(name, self._upload(name, x)) for name, x in inputs]))
        if self._core.form == ResultForm.DICT:
            return outputs
        arrays = tuple(outputs.values())
        return arrays[0] if self._core.form == ResultForm.ARRAY else arrays

    def _spread(self, name: str, value: Any) -> list[tuple[str, Any]]:
        is_nested = any(each.startswith(f"{name}.") for each in self._dtypes)
        return list(named_leaves(name, value)) if is_nested else [(name, value)]

    def _upload(self, name: str, value: Any) -> Array:
        if isinstance(value, Array):
            return value
        if name not in self._dtypes:
            raise ValueError(
                f'exported function: "{name}" is none of the inputs of {self.signatures[0]}.'
            )
        if hasattr(value, "dtype"):
            # A type that the device lacks fits no signature, and the call says so best.
            is_held = self.device.supports(DType(value.dtype))
            return asarray(value, device=self.device if is_held else "cpu")
        # Python's numbers have no type of their own, but must not lose their fractions.
        wanted = self._dtypes[name]
        fits = "float" in wanted.name or np.asarray(value).dtype.kind == "b"
        fits |= "int" in wanted.name and np.asarray(value).dtype.kind == "i"
        return asarray(value, dtype=wanted if fits else None, device=self.device)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the file again."""
        self._core.save(path)

    def __repr__(self) -> str:
        return f"<ExportedFunction on {self.device}: {' or '.join(map(repr, self.signatures))}>"

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __reduce_ex__(self, protocol: SupportsIndex) -> _pickling.Reduced:
        with _pickling.scratch_folder() as folder:
            self.save(folder / "function")
            data = _pickling.as_payload((folder / "function").read_bytes(), int(protocol))
        return restore_exported, (_pickling.VERSION, data, self.device.id)


def restore_exported(version: int, data: Any, device: str) -> ExportedFunction:
    """Pickles name this function."""
    target = _pickling.restore_device(version, device)
    with _pickling.scratch_folder() as folder:
        (folder / "function").write_bytes(data)
        return ExportedFunction(folder / "function", device=target)


def load_exported(
    path: str | os.PathLike[str], *, device: Device | str | None = None
) -> ExportedFunction:
    """Loads a file that `export` wrote. It is checked whole: any fault raises OSError."""
    return ExportedFunction(path, device=device)
