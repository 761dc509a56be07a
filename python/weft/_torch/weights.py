"""Keeps weights on the device for as long as their tensors live and do not change."""

import operator
import threading
import weakref
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.fx import Node

import weft
from weft import Array, Device
from weft._torch.folding import Folding
from weft._torch.tensors import upload

# A weight up to this size is compared whole in each call, and a larger one at so many places.
_WHOLE_BYTES = 4096
_SAMPLES = 64
_WORDS = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}

_version_of = operator.attrgetter("_version")
_lock = threading.RLock()


def is_weight(value: Any) -> bool:
    """A parameter, or what PyTorch has marked as lasting between calls, such as a buffer."""
    return isinstance(value, torch.nn.Parameter) or hasattr(value, "_dynamo_static_input_type")


def _words(tensor: torch.Tensor) -> torch.Tensor:
    """The memory from its first element to its last, as integers."""
    sizes = zip(tensor.shape, tensor.stride(), strict=True)
    reach = 1 + sum((size - 1) * stride for size, stride in sizes) if tensor.numel() else 0
    return tensor.detach().as_strided((reach,), (1,)).view(_WORDS[tensor.element_size()])


def _window(tensor: torch.Tensor) -> NDArray[Any]:
    """A live view of some elements. Writes through `.data` or NumPy show in nothing else."""
    if tensor.device.type != "cpu":
        return np.empty(0)
    words = np.from_dlpack(_words(tensor))
    # An odd step does not stay in one column.
    return words if words.nbytes <= _WHOLE_BYTES else words[:: words.size // _SAMPLES - 1 | 1]


def _checksum(tensor: torch.Tensor) -> int:
    """It stands in for the version, which tensors made in inference mode lack."""
    words = _words(tensor)
    if words.nbytes % 8 == 0 and words.storage_offset() == 0 and words.numel() > 0:
        words = words.view(torch.int64)
    return int(words.sum())


class _Marks:
    """What changes when some tensors do. It is checked in every call, so its loops are in C."""

    def __init__(self, tensors: Sequence[torch.Tensor]) -> None:
        counted = not any(tensor.is_inference() for tensor in tensors)
        self._version = _version_of if counted else self._version_or_checksum
        self._versions = list(map(self._version, tensors))
        self._addresses = list(map(torch.Tensor.data_ptr, tensors))
        # They also hold the memory, so no other tensor can come to have its address.
        self._windows = list(map(_window, tensors))
        self._samples = list(map(np.ndarray.tobytes, self._windows))

    @staticmethod
    def _version_or_checksum(tensor: torch.Tensor) -> int:
        return _checksum(tensor) if tensor.is_inference() else tensor._version

    def hold(self, tensors: Sequence[torch.Tensor]) -> bool:
        # The addresses come first: a window may show memory that its tensor has given up.
        return (
            list(map(torch.Tensor.data_ptr, tensors)) == self._addresses
            and list(map(self._version, tensors)) == self._versions
            and list(map(np.ndarray.tobytes, self._windows)) == self._samples
        )


class _State:
    """A tensor between two of its changes. Its end frees all that was made of it."""

    _by_id: dict[int, "_State"] = {}

    def __init__(self, tensor: torch.Tensor) -> None:
        self.bindings: weakref.WeakSet[Binding] = weakref.WeakSet()
        self._id = id(tensor)
        self._layout = tensor.dtype, tensor.shape, tensor.stride()
        self._marks = _Marks([tensor])
        self._watch = weakref.ref(tensor, lambda _: self._end())

    @classmethod
    def of(cls, tensor: torch.Tensor) -> "_State":
        if (state := cls._by_id.get(id(tensor))) is not None:
            layout = tensor.dtype, tensor.shape, tensor.stride()
            if state._layout == layout and state._marks.hold([tensor]):
                return state
            state._end()
        state = cls._by_id[id(tensor)] = cls(tensor)
        return state

    def _end(self) -> None:
        self._by_id.pop(self._id, None)
        del self._watch, self._marks
        for binding in list(self.bindings):
            binding.release()


@dataclass
class _Resident:
    array: Array


# Graphs share these, by device, formula and states. Each lives as long as a binding holds it.
_residents: weakref.WeakValueDictionary[Hashable, _Resident] = weakref.WeakValueDictionary()


class Binding:
    """The arrays that one graph keeps for one model's weights."""

    def __init__(self, tensors: Sequence[torch.Tensor], states: Sequence[_State]) -> None:
        self.arrays: dict[Node, Array] | None = None
        self.residents: list[_Resident] = []
        self._marks: _Marks | None = _Marks(tensors)
        for state in states:
            state.bindings.add(self)

    def holds(self, tensors: Sequence[torch.Tensor]) -> bool:
        marks = self._marks
        return marks is not None and marks.hold(tensors)

    def release(self) -> None:
        self.arrays = self._marks = None
        self.residents = []


class Weights:
    """The bindings of one graph. Models of the same class share a graph."""

    def __init__(self, nodes: list[Node], folding: Folding, device: Device) -> None:
        self._nodes = nodes
        self._folding = folding
        self._device = device
        self._formulas = {node: folding.formula(node) for node in folding.kept}
        self._bindings: dict[tuple[int, ...], Binding] = {}

    def latest(self, tensors: Sequence[torch.Tensor]) -> Binding | None:
        """What was made of these tensors. They may have changed since."""
        return self._bindings.get(tuple(map(id, tensors)))

    def renew(self, tensors: Sequence[torch.Tensor]) -> dict[Node, Array]:
        """Uploads and computes only what no graph holds yet."""
        with _lock:
            # The old binding's share of what has not changed must outlive it.
            old = self.latest(tensors)
            _unchanged = old.residents if old else []
            sources = {
                node: (x, _State.of(x)) for node, x in zip(self._nodes, tensors, strict=True)
            }
            binding = Binding(tensors, [state for _, state in sources.values()])
            binding.residents = [self._resident(node, sources) for node in self._folding.kept]
            arrays = binding.arrays = {
                node: resident.array
                for node, resident in zip(self._folding.kept, binding.residents, strict=True)
            }
            self._bindings = {
                key: each for key, each in self._bindings.items() if each.arrays is not None
            }
            self._bindings[tuple(map(id, tensors))] = binding
            return arrays

    def _resident(self, node: Node, sources: dict[Node, tuple[torch.Tensor, _State]]) -> _Resident:
        weights = self._folding.sources[node]
        formula = self._formulas.get(node) or self._folding.formula(node)
        key = self._device, formula, *(sources[weight][1] for weight in weights)
        if (resident := _residents.get(key)) is not None:
            return resident
        if node in sources:
            array = upload(sources[node][0], self._device)
        else:
            arrays = {weight: self._resident(weight, sources).array for weight in weights}
            array = self._folding.compute(node, arrays, self._device)
            weft.eval(array)
        resident = _residents[key] = _Resident(array)
        return resident
