"""Keeps weights on the device for as long as their tensors live and do not change."""

import operator
import threading
import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch.fx import Node

from weft import Array, Device
from weft._torch import contents
from weft._torch.folding import Folding
from weft._torch.tensors import upload

_lock = threading.RLock()


def is_weight(value: Any) -> bool:
    """A parameter, or what PyTorch has marked as lasting between calls, such as a buffer."""
    return isinstance(value, torch.nn.Parameter) or hasattr(value, "_dynamo_static_input_type")


def _version_if_any(tensor: torch.Tensor) -> int:
    return 0 if tensor.is_inference() else tensor._version


class _State:
    """A tensor between two of its changes. Its end frees all that was made of it."""

    def __init__(self, tensor: torch.Tensor, has_changed: bool) -> None:
        self.bindings: weakref.WeakSet[Binding] = weakref.WeakSet()
        self.recipes: set[_Recipe] = set()
        self._id = id(tensor)
        self._header = self._header_of(tensor)
        self._fingerprint = contents.fingerprint(tensor, has_changed)
        self._storage = tensor.untyped_storage()  # No other tensor can come to have its address.
        self._watch = weakref.ref(tensor, lambda _: self._end())

    @staticmethod
    def _header_of(tensor: torch.Tensor) -> tuple[Any, ...]:
        place = contents.address_of(tensor), tensor.storage_offset()
        return _version_if_any(tensor), *place, tensor.dtype, tensor.shape, tensor.stride()

    @staticmethod
    def of(tensor: torch.Tensor) -> "_State":
        has_changed = False
        if (state := _states.get(id(tensor))) is not None:
            has_changed = state._header != _State._header_of(tensor)
            if not has_changed and state._fingerprint == contents.fingerprint(tensor):
                return state
            state._end()
        state = _states[id(tensor)] = _State(tensor, has_changed)
        return state

    def _end(self) -> None:
        del _states[self._id], self._watch, self._storage
        for recipe in list(self.recipes):
            _arrays.pop(recipe, None)
            for state in recipe.states:
                state.recipes.discard(recipe)
        for binding in list(self.bindings):
            binding.arrays = None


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
        self._marked = list(map(contents.mark, tensors))
        self._unmarked = [place for place, marked in enumerate(self._marked) if not marked]
        self._revision = contents.revision
        is_counted = not any(tensor.is_inference() for tensor in tensors)
        self._version_of = operator.attrgetter("_version") if is_counted else _version_if_any
        self._signs = self._signs_of(tensors)
        contents.warn_if_slow([tensors[place] for place in self._unmarked])

    def _signs_of(self, tensors: Sequence[torch.Tensor]) -> list[list[Any]]:
        """Every call reads these, so the loops are in C."""
        readers = self._version_of, contents.address_of, torch.Tensor.storage_offset
        return [list(map(read, tensors)) for read in readers]

    def holds(self, tensors: Sequence[torch.Tensor]) -> bool:
        if list(map(contents.is_marked, tensors)) != self._marked:
            return False
        for place in self._unmarked:
            contents.fingerprint(tensors[place])  # A new one is a new revision.
        return self._revision == contents.revision and self._signs == self._signs_of(tensors)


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
        with _lock:
            return binding if binding and binding.holds(tensors) else None

    def renew(self, tensors: Sequence[torch.Tensor]) -> dict[Node, Array]:
        """Uploads and computes only what no graph has yet."""
        with _lock:
            contents.adopt([tensor for tensor in tensors if id(tensor) not in _states])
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
