"""Other libraries' tensors as the arguments of a call, and its results as tensors of their kind."""

import functools
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

from weft._core import Array, Device, asarray, default_device, from_dlpack
from weft._core.internal import alias

_Function = TypeVar("_Function", bound=Callable[..., Any])

_MAX_DEPTH = 64


def map_nested(function: Callable[[Any], Any], nest: Any, depth: int = 0) -> Any:
    """`nest`, with `function` applied to all that is in its tuples, lists and dicts.

    Unlike `_trees.map_leaves`, it keeps a container in which nothing changes, and opens no other
    objects: those may be a step's own settings or state.
    """
    if not isinstance(nest, tuple | list | dict):
        return function(nest)
    if depth > _MAX_DEPTH:
        raise ValueError("the arguments are nested too deeply, or hold themselves.")
    old = list(nest.values() if isinstance(nest, dict) else nest)
    new = [map_nested(function, item, depth + 1) for item in old]
    if all(a is b for a, b in zip(old, new, strict=True)):
        return nest
    if isinstance(nest, dict):
        return dict(zip(nest, new, strict=True))
    return getattr(nest, "_make", list if isinstance(nest, list) else tuple)(new)


def is_instance(value: Any, library: str, name: str) -> bool:
    """It imports nothing: until something has imported a library, there are none of its objects."""
    return isinstance(value, getattr(sys.modules.get(library), name, ()))


def is_foreign(value: Any) -> bool:
    """Whether it is a NumPy array, a PyTorch tensor or any other DLPack tensor but Weft's."""
    return not isinstance(value, Array | type) and hasattr(value, "__dlpack__")


def to_weft(operation: str, tensor: Any, device: Device | None) -> Array:
    """A copy of a foreign tensor on `device`. A Weft array moves only if there is a device."""
    try:
        if is_instance(tensor, "numpy.ma", "MaskedArray"):
            raise TypeError("the mask of a masked array would be lost. Pass its filled().")
        if is_foreign(tensor) and not (
            is_instance(tensor, "numpy", "ndarray") or is_instance(tensor, "torch", "Tensor")
        ):
            return from_dlpack(tensor, device=device or default_device(), copy=True)
        return asarray(tensor, device=device)
    except (TypeError, BufferError, NotImplementedError) as error:
        raise TypeError(f"{operation}: cannot take this {type(tensor).__name__}: {error}") from None


def like(example: Any, array: Array) -> Any:
    """`array` as a tensor of the library that made `example`, and where that one lies.

    If the library offers no `from_dlpack`, the result is a Weft array on the cpu, which any
    consumer of DLPack takes.
    """
    if not is_foreign(example):
        return array
    if is_instance(example, "numpy", "ndarray"):
        return sys.modules["numpy"].asarray(array)
    # The alias takes the mark of shared memory, and leaves the caller's array as it is.
    if is_instance(example, "torch", "Tensor"):
        return sys.modules["torch"].from_dlpack(alias(array).__dlpack__()).to(example.device)
    on_host = alias(asarray(array, device="cpu"))
    if hasattr(example, "__array_namespace__"):
        library = example.__array_namespace__()
        return library.asarray(library.from_dlpack(on_host), device=example.device)
    library = sys.modules.get(type(example).__module__.partition(".")[0])
    importer = getattr(type(example), "from_dlpack", None) or getattr(library, "from_dlpack", None)
    return importer(on_host) if importer else on_host


def hidden_from_dynamo(function: _Function) -> _Function:
    """`torch.compile` runs such a function between two graphs, and does not look into it."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if "torch._dynamo" in sys.modules and sys.modules["torch"].compiler.is_dynamo_compiling():
            return sys.modules["torch"].compiler.disable(function)(*args, **kwargs)
        return function(*args, **kwargs)

    return cast(_Function, call)


class Crossing:
    """The way of one call's tensors into Weft, and of its results back.

    Making one is quick, and fixes the values of Weft's arrays. Any thread may do the rest.
    """

    def __init__(self, operation: str, arguments: Any, device: Device | str | None = None) -> None:
        self._operation = operation
        self._asked = device
        self._tensors: list[Any] = []
        self._arguments = map_nested(self._note, arguments)

    def _note(self, value: Any) -> Any:
        if isinstance(value, Array):
            value = alias(value)
        elif not is_foreign(value):
            return value
        elif getattr(value, "requires_grad", False) and _records_gradients(value):
            raise ValueError(
                f"{self._operation}: a tensor requires a gradient, which the result would not "
                "carry. Pass its detach(), or call under torch.no_grad()."
            )
        self._tensors.append(value)
        return value

    @property
    def moves(self) -> bool:
        """Whether a device was asked for."""
        return self._asked is not None

    @property
    def device(self) -> Device | None:
        """The one that was asked for, or else that of the first Weft array."""
        if self._asked is not None:
            return self._asked if isinstance(self._asked, Device) else Device(self._asked)
        return next((each.device for each in self._tensors if isinstance(each, Array)), None)

    def arguments(self, fallback: Device | None = None) -> Any:
        """The arguments with Weft arrays for tensors, on `device` or else on `fallback`."""
        device = self.device or fallback

        def convert(value: Any) -> Any:
            moves = is_foreign(value) or (isinstance(value, Array) and self.moves)
            return to_weft(self._operation, value, device) if moves else value

        return map_nested(convert, self._arguments)

    def result(self, nest: Any) -> Any:
        """`nest`, with its arrays as the kind of the first tensor among the arguments."""
        example = self._tensors[0] if self._tensors else None
        return map_nested(lambda x: like(example, x) if isinstance(x, Array) else x, nest)


def _records_gradients(tensor: Any) -> bool:
    return is_instance(tensor, "torch", "Tensor") and sys.modules["torch"].is_grad_enabled()
