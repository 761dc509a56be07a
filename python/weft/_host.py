"""Values that arrive from Python, NumPy or PyTorch, and NumPy's operators beside an array."""

import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from weft import _core
from weft._core import Array, Device, DType, IntegerOverflowError

_OWN_TYPES = {"bool", "uint8", "int8", "uint32", "int32", "int64", "float16", "float32", "float64"}
_SEQUENCES = (list, tuple, range)
_MAX_AXES = 64
_MAX_ELEMENTS = 2**31 - 1

_REFLECTED = {
    "add": "__radd__",
    "subtract": "__rsub__",
    "multiply": "__rmul__",
    "divide": "__rtruediv__",
    "floor_divide": "__rfloordiv__",
    "remainder": "__rmod__",
    "power": "__rpow__",
    "matmul": "__rmatmul__",
    "bitwise_and": "__rand__",
    "bitwise_or": "__ror__",
    "bitwise_xor": "__rxor__",
    "left_shift": "__rlshift__",
    "right_shift": "__rrshift__",
    "equal": "__eq__",
    "not_equal": "__ne__",
    "less": "__gt__",
    "less_equal": "__ge__",
    "greater": "__lt__",
    "greater_equal": "__le__",
}


class HostValues(NamedTuple):
    values: NDArray[Any]  # Row-major, in this machine's byte order.
    held: DType
    wanted: DType


def gather(source: Any, dtype: DType | None, device: Device | None) -> HostValues | Array:
    """What `asarray` should upload, or the result itself if it is made of Weft arrays."""
    if type(source) in (bool, int, float) or isinstance(source, _SEQUENCES):
        return _from_python(source, dtype, device)
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(source, torch.Tensor):
        if source.dtype == torch.bfloat16:
            return _from_bfloat16(source.detach().view(torch.int16).numpy(force=True), dtype)
        source = source.numpy(force=True)
    elif isinstance(source, bytes):
        source = memoryview(source)
    elif hasattr(source, "__dlpack__") and not hasattr(source, "__array__"):
        source = np.from_dlpack(source)
    return _from_numpy(np.asarray(source), dtype)


def _from_bfloat16(bits: NDArray[Any], dtype: DType | None) -> HostValues:
    return HostValues(np.asarray(bits, order="C"), _core.bfloat16, dtype or _core.bfloat16)


def _from_numpy(values: NDArray[Any], dtype: DType | None) -> HostValues:
    if values.size > _MAX_ELEMENTS:  # Before a view of that size is copied.
        raise ValueError(
            f"asarray: shape {values.shape} has more than {_MAX_ELEMENTS} elements. "
            "Work on it in pieces."
        )
    name = values.dtype.name
    if name == "bfloat16":
        return _from_bfloat16(values.view(np.uint16), dtype)
    if name not in _OWN_TYPES:
        if values.dtype.kind not in "iuf":
            raise TypeError(f"asarray: the values are of type {name}, not real numbers.")
        if dtype is None:
            raise TypeError(f"asarray: Weft has no {name}. Pass dtype= to convert the values.")
        name = "int64" if values.dtype.kind != "f" and _is_integer(dtype) else "float64"
    return HostValues(np.asarray(values, name, order="C"), DType(name), dtype or DType(name))


def _is_integer(dtype: DType) -> bool:
    return "int" in dtype.name


def _leaves(source: Any, examples: dict[object, Any], depth: int = 0) -> dict[object, Any]:
    """One example of each kind of thing in nested sequences."""
    if depth > _MAX_AXES:
        raise ValueError("asarray: the lists are nested too deeply, or hold themselves.")
    if not isinstance(source, _SEQUENCES):
        examples[type(source), str(getattr(source, "dtype", ""))] = source
    elif (kinds := set(map(type, source))) <= {bool, int, float}:
        examples.update({(kind, ""): kind() for kind in kinds})
    else:
        for item in source:
            _leaves(item, examples, depth + 1)
    return examples


def _from_python(source: Any, dtype: DType | None, device: Device | None) -> HostValues | Array:
    leaves = list(_leaves(source, {}).values())
    if arrays := [leaf for leaf in leaves if isinstance(leaf, Array)]:
        device = device or arrays[0].device
        return _core.stack([_core.asarray(item, dtype, device=device) for item in source])
    if not all(type(leaf) in (bool, int, float) for leaf in leaves):
        values = np.asarray(source)
        typed = [np.asarray(leaf).dtype for leaf in leaves if hasattr(leaf, "dtype")]
        if dtype is None and values.dtype == np.float64 and values.dtype not in typed:
            dtype = _core.float32
        return _from_numpy(values, dtype)

    dtype = dtype or _default_type({type(leaf) for leaf in leaves})
    name = "float64" if "float" in dtype.name else dtype.name
    try:
        return HostValues(np.asarray(source, name), DType(name), dtype)
    except OverflowError as error:
        message = f"asarray: a number does not fit {dtype} ({error}). Pass a wider dtype."
        raise IntegerOverflowError(message) from None
    except ValueError as error:
        raise ValueError(f"asarray: {error}") from None


def _default_type(kinds: set[type]) -> DType:
    if float in kinds or not kinds:
        return _core.float32
    return _core.int64 if int in kinds else _core.bool_


def apply_ufunc(ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
    """`ndarray + array` is computed by Weft. NumPy's other functions read the array back."""
    is_operator = ufunc.__name__ in _REFLECTED and method == "__call__" and not options
    if is_operator and isinstance(inputs[0], np.ndarray | np.generic):
        return getattr(inputs[1], _REFLECTED[ufunc.__name__])(inputs[0])
    written = inputs[:1] if method == "at" else options.get("out", ())
    if any(isinstance(output, Array) for output in written):
        raise TypeError(f"{ufunc.__name__}: NumPy cannot write into a Weft array. Assign to it.")
    options = {name: _on_host(value) for name, value in options.items()}
    return getattr(ufunc, method)(*map(_on_host, inputs), **options)


def _on_host(value: Any) -> Any:
    return np.asarray(value) if isinstance(value, Array) else value
