"""SGD and AdamW."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from weft import _pickling
from weft._core import Array, internal, optimizers
from weft.nn import Parameter
from weft.nn._module import as_named_arrays
from weft.optim._groups import RATES, GroupView, Selection, Trainable
from weft.optim._schedules import Schedule

Gradients: TypeAlias = Mapping[str, Array | None] | Sequence[Array | None]


class Optimizer:
    """The base of `SGD` and `AdamW`, which update each parameter in place, in one dispatch.

    `params` is a module, its parameters, or groups: dicts with "params", and perhaps an "lr" and a
    "weight_decay" of their own. A `schedule` maps the steps taken so far to a factor for `lr`.
    """

    __slots__ = ("__weakref__", "_captured", "_core", "_options", "_selection")

    def __init__(self, kind: str, params: Trainable, **options: Any) -> None:
        if not (options["schedule"] is None or callable(options["schedule"])):
            raise TypeError(f"{kind}: the schedule must be a function of the step, or None.")
        if callable(options["lr"]):
            raise TypeError(f"{kind}: lr must be a number. Pass a function as the schedule.")
        self._selection = Selection(kind, params)
        self._options = options
        self._captured = options["schedule"]  # `compile` watches what this attribute reaches.
        groups = [
            ([each.variable for each in group["params"]], *map(group.get, RATES))
            for group in self._selection.groups
        ]
        self._core: optimizers.Optimizer = getattr(optimizers, kind)(groups, **options)

    def step(self, gradients: Gradients) -> None:
        """Queues the update. If a gradient does not fit, it raises and changes nothing.

        `gradients` is the dict that `weft.grad` gives for a module, or a list in the order of
        `parameters()`. None passes a parameter over.
        """
        self._core.step(self._prepare(gradients))

    def _prepare(self, gradients: Gradients) -> list[Array | None]:
        ordered = self._selection.in_order(gradients)
        internal.prepare_update(self._selection.parameters)
        return ordered

    def parameters(self) -> list[Parameter]:
        """Those that it trains, group by group."""
        return list(self._selection.parameters)

    @property
    def param_groups(self) -> list[GroupView]:
        """Each group's "params", "lr" and "weight_decay". The last two may be assigned to."""
        groups = enumerate(self._selection.groups)
        return [GroupView(self._core, number, group["params"]) for number, group in groups]

    @property
    def lr(self) -> float:
        """The first group's, without the schedule. Assigning sets every group's."""
        return self._core.lr(0)

    @lr.setter
    def lr(self, value: float) -> None:
        self._core.set_lr(value, None)

    @property
    def step_count(self) -> Array:
        """The steps taken so far."""
        return self._core.step_count()

    def current_lr(self, group: int = 0) -> Array:
        """A group's learning rate for the next step, with the schedule's factor."""
        return self._core.current_lr(group)

    def state_dict(self) -> dict[str, Array]:
        """The counts, the moments, and each group's learning rate and weight decay."""
        return dict(self._core.state_dict())

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """If a key or a shape differs, it raises ValueError and changes nothing."""
        self._core.load_state_dict(as_named_arrays(state_dict))

    def __repr__(self) -> str:
        options = self._options | {name: self.param_groups[0][name] for name in RATES}
        shown = ", ".join(f"{name}={value!r}" for name, value in options.items())
        return f"{type(self).__name__}({len(self._selection.parameters)} parameters, {shown})"

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the model in the same call, so that the two still share their parameters."""
        return {
            "version": _pickling.VERSION,
            "kind": self._selection.kind,
            "options": self._options,
            "groups": list(map(dict, self.param_groups)),
            "named": self._selection.named,
            "frozen": self._selection.frozen,
            "state": {key: value for key, value in self.state_dict().items() if key not in RATES},
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        _pickling.check_version(state["version"])
        # Those that were frozen later keep their places.
        paused = [p for group in state["groups"] for p in group["params"] if not p.requires_grad]
        for parameter in paused:
            parameter.requires_grad = True
        Optimizer.__init__(self, state["kind"], state["groups"], **state["options"])
        for parameter in paused:
            parameter.requires_grad = False
        self._selection.named, self._selection.frozen = state["named"], state["frozen"]
        self.load_state_dict(self.state_dict() | state["state"])


class SGD(Optimizer):
    """`torch.optim.SGD`. See `Optimizer` for `params` and `schedule`."""

    __slots__ = ()

    def __init__(
        self,
        params: Trainable,
        lr: float = 1e-3,
        momentum: float = 0.0,
        dampening: float = 0.0,
        weight_decay: float = 0.0,
        nesterov: bool = False,
        *,
        schedule: Schedule | None = None,
    ) -> None:
        super().__init__(
            "SGD",
            params,
            lr=lr,
            momentum=momentum,
            dampening=dampening,
            weight_decay=weight_decay,
            nesterov=nesterov,
            schedule=schedule,
        )


class AdamW(Optimizer):
    """`torch.optim.AdamW`. See `Optimizer` for `params` and `schedule`."""

    __slots__ = ()

    def __init__(
        self,
        params: Trainable,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
        *,
        schedule: Schedule | None = None,
    ) -> None:
        super().__init__(
            "AdamW",
            params,
            lr=lr,
            betas=betas,
            eps=eps,
            weight_decay=weight_decay,
            schedule=schedule,
        )
