"""The base of Weft's own layers, whose settings, members and arithmetic C++ defines."""

import weakref
from collections.abc import Sequence
from typing import Any, ClassVar, TypeAlias

from weft._core import Array
from weft._core.nn_modules import Core
from weft.nn._module import Module
from weft.nn._parameter import Buffer, Parameter

Sizes: TypeAlias = int | Sequence[int]


class Layer(Module):
    """Each public class of `weft.nn` that derives from this one is the C++ layer of its name."""

    _kind: ClassVar[str]
    _classes: ClassVar[dict[str, type["Layer"]]] = {}

    def __init_subclass__(cls) -> None:
        if cls.__module__.startswith("weft.nn.") and not cls.__name__.startswith("_"):
            cls._kind = cls.__name__
            Layer._classes[cls._kind] = cls

    def _build(self, arguments: dict[str, Any], without: tuple[str, ...] = ()) -> None:
        """`arguments` is the `locals()` of a constructor, whose names are those of the settings."""
        skipped = ("self", "device", "dtype", *without)
        settings = {name: value for name, value in arguments.items() if name not in skipped}
        self._adopt(
            Core.build(self._kind, settings, arguments.get("device"), arguments.get("dtype"))
        )

    def _adopt(self, built: Core) -> None:
        """Takes the settings and members of a layer that C++ made."""
        self._start(Core.of_layer(weakref.ref(self), self._kind, built.settings()))
        for name, role in built.roles():
            if role == "module":
                self.add_module(name, Layer._wrap(built.child(name)))
            else:
                variable = built.variable(name)
                held = Parameter if role == "parameter" else Buffer
                self._restore(name, role, None if variable is None else held(variable))

    @staticmethod
    def _wrap(built: Core) -> "Layer":
        layer = object.__new__(Layer._classes[built.kind()])
        layer._adopt(built)
        return layer

    def forward(self, input: Array) -> Any:
        """The layer's result."""
        if not isinstance(input, Array):
            raise TypeError(
                f"{type(self).__name__}: the input is a {type(input).__name__}, not a Weft array. "
                "Convert it with weft.asarray."
            )
        return self._core.forward(input)

    def reset_parameters(self) -> None:
        """Draws the initial values anew, and restarts running statistics."""
        self._core.reset_parameters()

    def extra_repr(self) -> str:
        """The settings that differ from their defaults."""
        return self._core.extra_repr()

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"settings": self._core.settings()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._start(Core.of_layer(weakref.ref(self), self._kind, state["settings"]))
        super().__setstate__(state)
