"""The arrays that modules hold."""

from typing import Any, NoReturn, Self, SupportsIndex, cast

from weft._core import Array, Variable, asarray, eval, internal, stop_gradient
from weft._core.nn_modules import Core, Excerpt, LiveArray
from weft.nn import init

# Traces that asked whether a parameter is frozen are tied to this, and end when an answer changes.
_FREEZING = Core.of_module(lambda: None)


def _part(values: Array, key: Any) -> Array:
    """Where PyTorch gives a view, users expect assignments to reach the parameter."""
    indices = key if isinstance(key, tuple) else (key,)
    is_copy = any(isinstance(index, list) or getattr(index, "ndim", 0) > 0 for index in indices)
    return values if is_copy else _Part(values)


class _Part(Excerpt):
    def __getitem__(self, key: Any) -> Array:
        return _part(super().__getitem__(key), key)

    def __setitem__(self, key: Any, value: Any) -> NoReturn:
        raise TypeError(
            "assigning to a part of a parameter would not change the parameter. Index it once, as "
            "in `p[0, 1] = x`, or take a copy() of the part."
        )


def _settled(data: Any) -> Array:
    array = asarray(data)
    if not internal.is_tracing():
        eval(array)
    return array


class _Held(LiveArray):
    """Unlike other arrays, it always has the value that its module has now."""

    def __init__(self, data: Any) -> None:
        super().__init__(data if isinstance(data, Variable) else Variable(_settled(data)))

    def __getitem__(self, key: Any) -> Array:
        return _part(super().__getitem__(key), key)

    def __hash__(self) -> int:
        return id(self)

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        return type(self), (self.detach(),), vars(self)

    def __setstate__(self, state: Any) -> None:
        vars(self).update(state)

    def __deepcopy__(self, memo: Any) -> Self:
        copy = type(self)(self.detach())
        vars(copy).update(vars(self))
        return copy

    @property
    def data(self) -> Self:
        """Itself, as PyTorch code expects. It may be assigned an array of any shape.

        Inside `weft.grad` it is a constant, whose elements cannot be assigned.
        """
        return cast(Self, _Part(self.detach())) if internal.is_differentiating() else self

    @data.setter
    def data(self, value: Any) -> None:
        is_weft = isinstance(value, Array)
        value = value if is_weft else asarray(value, dtype=self.dtype, device=self.device)
        internal.rebind(self, _settled(value))

    def detach(self) -> Array:
        """The value as it is now, as a plain array that takes no gradient."""
        return stop_gradient(internal.alias(self))

    def numel(self) -> int:
        """The number of elements."""
        return self.size

    def copy_(self, src: Any) -> Self:
        """Takes the values of `src`, and keeps its own shape, type and device."""
        self[...] = asarray(src, dtype=self.dtype, device=self.device)
        return self

    def fill_(self, value: float) -> Self:
        """Sets every element."""
        init.constant_(self, value)
        return self

    def zero_(self) -> Self:
        """Sets every element to 0."""
        return self.fill_(0)

    def normal_(self, mean: float = 0.0, std: float = 1.0) -> Self:
        """As `init.normal_`."""
        init.normal_(self, mean, std)
        return self

    def uniform_(self, a: float = 0.0, b: float = 1.0) -> Self:
        """As `init.uniform_`."""
        init.uniform_(self, a, b)
        return self


class Parameter(_Held):
    """An array that becomes a parameter of the module that it is assigned to.

    Assigning to its elements changes every module that holds it. Without `requires_grad`,
    `weft.grad` leaves it out of its module's gradients.
    """

    def __init__(self, data: Any, requires_grad: bool = True) -> None:
        super().__init__(data)
        vars(self)["requires_grad"] = requires_grad

    @property
    def requires_grad(self) -> bool:
        """Whether it is trained. A compiled function is traced again after this changes."""
        _FREEZING.tie_to_trace()
        return bool(vars(self).get("requires_grad", True))

    @requires_grad.setter
    def requires_grad(self, value: bool) -> None:
        if bool(value) != self.requires_grad and not internal.is_tracing():
            _FREEZING.mark_changed()
        vars(self)["requires_grad"] = value

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Sets `requires_grad`."""
        self.requires_grad = requires_grad
        return self


class Buffer(_Held):
    """State that is not a parameter. Only a `persistent` one is in the state dict."""

    def __init__(self, data: Any, *, persistent: bool = True) -> None:
        super().__init__(data)
        self.persistent = persistent
        # Or a compiled step's first plan would differ from the rest.
        internal.prepare_update([self])
