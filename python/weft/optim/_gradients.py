"""What comes between a backward pass and a step: clipping, and loss scaling."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar, cast

from weft import _pickling
from weft._autograd import value_and_grad
from weft._core import Array, Device, optimizers
from weft._trees import leaves, map_leaves, with_leaves
from weft.nn._module import as_named_arrays
from weft.optim._optimizers import Gradients, Optimizer

_Tree = TypeVar("_Tree")


def _flat(operation: str, gradients: Any) -> list[Array | None]:
    found = leaves(gradients)
    for leaf in found:
        if not isinstance(leaf, Array | None):
            raise TypeError(
                f"{operation}: a {type(leaf).__name__} is not a gradient. Pass what weft.grad gave."
            )
    return found


def _like(tree: _Tree, flat: list[Array | None]) -> _Tree:
    return cast(_Tree, with_leaves(tree, flat, lambda _: True))


def clip_grad_norm(gradients: _Tree, max_norm: float) -> tuple[_Tree, Array]:
    """The gradients, scaled down to a joint Euclidean norm of `max_norm`, and their norm before."""
    clipped, norm = optimizers.clip_grad_norm(_flat("clip_grad_norm", gradients), max_norm)
    return _like(gradients, clipped), norm


def clip_grad_value(gradients: _Tree, clip_value: float) -> _Tree:
    """The gradients, with each element clipped to [-clip_value, clip_value]."""
    flat = _flat("clip_grad_value", gradients)
    return _like(gradients, optimizers.clip_grad_value(flat, clip_value))


class LossScaler:
    """Keeps small gradients from vanishing in float16, by the rule of `torch.amp.GradScaler`."""

    def __init__(
        self,
        init_scale: float = 65536.0,
        growth_factor: float = 2.0,
        backoff_factor: float = 0.5,
        growth_interval: int = 2000,
        *,
        device: Device | str | None = None,
    ) -> None:
        self._options = (init_scale, growth_factor, backoff_factor, growth_interval)
        self._core = optimizers.LossScaler(*self._options, device)

    def value_and_grad(
        self,
        function: Callable[..., Any],
        /,
        argnums: int | Sequence[int] = 0,
        *,
        has_aux: bool = False,
    ) -> Callable[..., tuple[Any, Any]]:
        """As `weft.value_and_grad`, with the backward pass scaled. No result is left scaled."""

        def amplified(*args: Any, **kwargs: Any) -> Any:
            result = function(*args, **kwargs)
            if has_aux and isinstance(result, tuple | list) and result:
                return (self._amplify(result[0]), *result[1:])
            return self._amplify(result)

        @functools.wraps(function, updated=())
        def both(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
            result, scaled = value_and_grad(amplified, argnums, has_aux=has_aux)(*args, **kwargs)
            return result, map_leaves(lambda x: x if x is None else self._core.unscale(x), scaled)

        return both

    def _amplify(self, loss: Any) -> Any:
        """`value_and_grad` explains what is wrong with anything but an array."""
        return self._core.amplify(loss) if isinstance(loss, Array) else loss

    def step(self, optimizer: Optimizer, gradients: Gradients) -> Array:
        """Takes the optimizer's step if all gradients are finite, and adjusts the scale.

        The device decides, so nothing waits. It gives whether the step was taken.
        """
        return self._core.step(optimizer._core, optimizer._prepare(gradients))

    @property
    def scale(self) -> Array:
        """What the next backward pass is multiplied by."""
        return self._core.scale()

    def state_dict(self) -> dict[str, Array]:
        """The scale, and the finite steps since it last changed."""
        return dict(self._core.state_dict())

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """If a key or a shape differs, it raises ValueError and changes nothing."""
        self._core.load_state_dict(as_named_arrays(state_dict))

    def __getstate__(self) -> dict[str, Any]:
        return {"version": _pickling.VERSION, "options": self._options, "state": self.state_dict()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        _pickling.check_version(state["version"])
        LossScaler.__init__(self, *state["options"], device=state["state"]["scale"].device)
        self.load_state_dict(state["state"])
