"""Keeps weights on the device for as long as their tensors live and do not change."""

import operator
import threading
import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from torch.fx import Node

from weft import Array, Device
from weft._torch.folding import Folding
from weft._torch.tensors import upload

# Each call compares a small weight whole, and some runs of the elements of a larger one. More would
# push PyTorch's own work out of the processor's caches.
_WHOLE_BYTES = 256
_RUNS = 4
_RUN_LENGTH = 8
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
    if words.nbytes <= _WHOLE_BYTES:
        return words
    step = (words.size - _RUN_LENGTH) // (_RUNS - 1)
    return sliding_window_view(words, _RUN_LENGTH)[::step]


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

    def __init__(self, tensor: torch.Tensor) -> None:
        self.bindings: weakref.WeakSet[Binding] = weakref.WeakSet()
        self.recipes: set[_Recipe] = set()
        self._id = id(tensor)
        self._layout = tensor.dtype, tensor.shape, tensor.stride()
        self._marks = _Marks([tensor])
        self._watch = weakref.ref(tensor, lambda _: self._end())

    @staticmethod
    def of(tensor: torch.Tensor) -> "_State":
        if (state := _states.get(id(tensor))) is not None:
            layout = tensor.dtype, tensor.shape, tensor.stride()
            if state._layout == layout and state._marks.hold([tensor]):
                return state
            state._end()
        state = _states[id(tensor)] = _State(tensor)
        return state

    def _end(self) -> None:
        del _states[self._id], self._watch, self._marks
        for recipe in list(self.recipes):
            _arrays.pop(recipe, None)
            for state in recipe.states:
                state.recipes.discard(recipe)
        for binding in list(self.bindings):
            binding.release()


class _Recipe(NamedTuple):
    device: Device
    formula: str
    states: tuple[_State, ...]


# All graphs share these. An entry goes when one of its tensors changes or dies.
_states: dict[int, _State] = {}
_arrays: dict[_Recipe, Array] = {}


class Binding:
    """The arrays that one graph keeps for one model's weights."""

    def __init__(self, tensors: Sequence[torch.Tensor], arrays: dict[Node, Array]) -> None:
        self.arrays: dict[Node, Array] | None = arrays
        self._marks: _Marks | None = _Marks(tensors)

    def holds(self, tensors: Sequence[torch.Tensor]) -> bool:
        marks = self._marks
        return marks is not None and marks.hold(tensors)

    def release(self) -> None:
        self.arrays = self._marks = None


class Weights:
    """The bindings of one graph. Models of the same class share a graph."""

    def __init__(self, folding: Folding, device: Device) -> None:
        used = (weight for node in folding.kept for weight in folding.sources[node])
        self.nodes = list(dict.fromkeys(used))
        self._folding = folding
        self._device = device
        self._formulas = {node: folding.formula(node) for node in folding.kept + self.nodes}
        self._bindings: dict[tuple[int, ...], Binding] = {}

    def find(self, tensors: Sequence[torch.Tensor]) -> Binding | None:
        """What was made of these tensors, one for each of `nodes`, unless they have changed."""
        binding = self._bindings.get(tuple(map(id, tensors)))
        return binding if binding and binding.holds(tensors) else None

    def renew(self, tensors: Sequence[torch.Tensor]) -> dict[Node, Array]:
        """Uploads and computes only what no graph has yet."""
        with _lock:
            given = dict(zip(self.nodes, tensors, strict=True))
            states = {node: _State.of(tensor) for node, tensor in given.items()}
            arrays = {node: self._keep(node, given, states) for node in self._folding.kept}
            binding = Binding(tensors, arrays)
            for state in states.values():
                state.bindings.add(binding)
            live = {key: each for key, each in self._bindings.items() if each.arrays is not None}
            self._bindings = live | {tuple(map(id, tensors)): binding}
            return arrays

    def _keep(
        self, node: Node, given: dict[Node, torch.Tensor], states: dict[Node, _State]
    ) -> Array:
        def recipe_of(node: Node) -> _Recipe:
            sources = tuple(states[weight] for weight in self._folding.sources[node])
            return _Recipe(self._device, self._formulas[node], sources)

        def uploaded(weight: Node) -> Array:
            array = _arrays.get(recipe_of(weight))
            return upload(given[weight], self._device) if array is None else array

        recipe = recipe_of(node)
        if recipe not in _arrays:
            _arrays[recipe] = self._folding.compute(node, uploaded, self._device)
            for state in recipe.states:
                state.recipes.add(recipe)
        return _arrays[recipe]
