"""Modules that only hold others."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

from weft.nn._module import Module


class _Container(Module):
    def _modules(self) -> dict[str, Module]:
        """Unlike `named_children`, it has a shared module as often as it was added."""
        self._core.tie_to_trace()
        return {name: item for name, item in self._members.items() if isinstance(item, Module)}

    def __len__(self) -> int:
        return len(self._modules())


class ModuleList(_Container):
    """A list of modules, named "0", "1" and so on."""

    def __init__(self, modules: Iterable[Module] | None = None) -> None:
        super().__init__()
        self.extend(modules or ())

    def _name_at(self, index: int) -> str:
        if not -len(self) <= index < len(self):
            raise IndexError(
                f"{type(self).__name__}: index {index} is out of range for {len(self)} modules."
            )
        return list(self._modules())[index]

    def _renumber(self, modules: list[Module]) -> None:
        for name in self._modules():
            delattr(self, name)
        self.extend(modules)

    def _slice(self, index: slice) -> "ModuleList":
        return ModuleList(list(self)[index])

    def __iter__(self) -> Iterator[Module]:
        return iter(self._modules().values())

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return self._slice(index)
        return self._members[self._name_at(index)]

    def __setitem__(self, index: int, module: Module) -> None:
        self.add_module(self._name_at(index), module)

    def __delitem__(self, index: int | slice) -> None:
        modules = list(self)
        del modules[index]
        self._renumber(modules)

    def __iadd__(self, modules: Iterable[Module]) -> Self:
        return self.extend(modules)

    def append(self, module: Module) -> Self:
        """Adds a module at the end."""
        number = len(self)
        while str(number) in self._members:  # a slice of a Sequential keeps its names
            number += 1
        self.add_module(str(number), module)
        return self

    def extend(self, modules: Iterable[Module]) -> Self:
        """Adds modules at the end."""
        for module in list(modules):
            self.append(module)
        return self

    def insert(self, index: int, module: Module) -> Self:
        """Adds a module before `index`, and numbers them all anew."""
        modules = list(self)
        modules.insert(index, module)
        self.append(module)  # raises, while nothing is lost yet, if it cannot be added
        self._renumber(modules)
        return self

    def pop(self, index: int = -1) -> Any:
        """Removes a module, and returns it."""
        module = self[index]
        del self[index]
        return module


class Sequential(ModuleList):
    """Runs its modules in turn. Give them as arguments, or as one mapping from their names."""

    def __init__(self, *modules: Module | Mapping[str, Module]) -> None:
        super().__init__()
        for item in modules:
            if isinstance(item, Mapping):
                for name, module in item.items():
                    self.add_module(name, module)
            else:
                self.append(item)

    def _slice(self, index: slice) -> "Sequential":
        return Sequential(dict(list(self._modules().items())[index]))

    def forward(self, input: Any) -> Any:
        """The last module's result."""
        for module in self:
            input = module(input)
        return input


class ModuleDict(_Container):
    """Modules by name, in the order in which they were added."""

    def __init__(
        self, modules: Mapping[str, Module] | Iterable[tuple[str, Module]] | None = None
    ) -> None:
        super().__init__()
        self.update(modules or ())

    def __iter__(self) -> Iterator[str]:
        return iter(self._modules())

    def __contains__(self, key: object) -> bool:
        return key in self._modules()

    def __getitem__(self, key: str) -> Any:
        return self._modules()[key]

    def __setitem__(self, key: str, module: Module) -> None:
        self.add_module(key, module)

    def __delitem__(self, key: str) -> None:
        self.pop(key)

    def pop(self, key: str) -> Any:
        """Removes a module, and returns it."""
        module = self[key]
        delattr(self, key)
        return module

    def update(self, modules: Mapping[str, Module] | Iterable[tuple[str, Module]]) -> None:
        """Adds or replaces modules."""
        for key, module in dict(modules).items():
            self[key] = module

    def keys(self) -> Iterable[str]:
        """The names."""
        return self._modules().keys()

    def values(self) -> Iterable[Module]:
        """The modules."""
        return self._modules().values()

    def items(self) -> Iterable[tuple[str, Module]]:
        """Each name, with its module."""
        return self._modules().items()
