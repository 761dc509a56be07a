"""What an optimizer is given to train, and which gradient belongs to which parameter."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias

from weft._autograd import differentiated_modules
from weft._core import Array, isdtype, optimizers
from weft.nn import Module, Parameter

Trainable: TypeAlias = (
    Module | Iterable[Parameter] | Iterable[tuple[str, Parameter]] | Iterable[Mapping[str, Any]]
)

RATES = ("lr", "weight_decay")


def _shown(names: Iterable[str]) -> str:
    ordered = sorted(map(str, names))
    return ", ".join(ordered[:10]) + (f" and {len(ordered) - 10} more" if ordered[10:] else "")


class Selection:
    """The parameters in their groups. Those that are frozen at the start are left out."""

    def __init__(self, kind: str, given: Trainable) -> None:
        self.kind = kind
        self.frozen: list[Parameter] = []
        self.named: dict[str, Parameter] = {}
        listed = self._listed(given)
        has_groups = bool(listed) and all(isinstance(each, Mapping) for each in listed)
        self.groups = list(map(self._group, listed if has_groups else [{"params": listed}]))
        self.parameters = [each for group in self.groups for each in group["params"]]

    def _listed(self, given: Any) -> list[Any]:
        if isinstance(given, Module):
            return list(given.named_parameters())
        if isinstance(given, set | frozenset):
            raise TypeError(f"{self.kind}: the order of a set differs between runs. Pass a list.")
        return [given] if isinstance(given, Array) else list(given)

    def _group(self, given: Mapping[str, Any]) -> dict[str, Any]:
        if "params" not in given or given.keys() - {"params", *RATES}:
            raise ValueError(
                f"{self.kind}: a group has the keys {_shown(given)}. It needs params, and may "
                "have lr and weight_decay."
            )
        trained: list[Parameter] = []
        for entry in self._listed(given["params"]):
            name, parameter = entry if isinstance(entry, tuple) else (None, entry)
            if not isinstance(parameter, Parameter):
                raise TypeError(
                    f"{self.kind}: a {type(parameter).__name__} cannot be trained. Pass a module, "
                    "nn.Parameter objects, or groups of those."
                )
            if name is not None:
                self.named[name] = parameter
            is_trained = parameter.requires_grad and isdtype(parameter.dtype, "real floating")
            (trained if is_trained else self.frozen).append(parameter)
        return {**given, "params": trained}

    def in_order(self, gradients: Any) -> list[Array | None]:
        """The gradient of each parameter, from a dict by name or a sequence."""
        ordered = self._by_name(gradients) if isinstance(gradients, Mapping) else gradients
        if not isinstance(ordered, list | tuple):
            raise TypeError(
                f"{self.kind}: the gradients are a {type(gradients).__name__}. Pass the dict that "
                "weft.grad gives for a module, or a list with one for each parameter."
            )
        for each in ordered:
            if not isinstance(each, Array | None):
                raise TypeError(
                    f"{self.kind}: a gradient is a {type(each).__name__}, not a Weft array. To "
                    "train several modules together, put them in an nn.ModuleList."
                )
        return list(ordered)

    def _namings(self) -> Iterator[dict[str, Parameter]]:
        """The names that came with the parameters, and those that `weft.grad` has used."""
        own = set(map(id, self.parameters))
        if own <= set(map(id, self.named.values())):
            yield self.named
        for module in list(differentiated_modules.values()):
            named = dict(module.named_parameters())
            if own <= set(map(id, named.values())):
                yield named

    def _by_name(self, gradients: Mapping[str, Any]) -> list[Any]:
        faults = []
        for named in self._namings():
            names = {id(parameter): name for name, parameter in named.items()}
            if not (fault := self._fault(gradients, named, names)):
                return [gradients.get(names[id(each)]) for each in self.parameters]
            faults.append(fault)
        faults.append("no module that weft.grad has met holds all of its parameters. Pass a list.")
        raise ValueError(f"{self.kind}: {faults[0]}")

    def _fault(
        self, gradients: Mapping[str, Any], named: dict[str, Parameter], names: dict[int, str]
    ) -> str | None:
        if unknown := gradients.keys() - named.keys():
            return f"there are gradients for {_shown(unknown)}, which name none of its parameters."
        needed = {names[id(each)] for each in self.parameters if each.requires_grad}
        if missing := needed - gradients.keys():
            return f"there is no gradient for {_shown(missing)}. To pass one over, give None."
        frozen = (names[id(each)] for each in self.frozen if id(each) in names)
        if thawed := [name for name in frozen if gradients.get(name) is not None]:
            return f"{_shown(thawed)} did not require a gradient when it was made. Make a new one."
        for name, gradient in gradients.items():
            if isinstance(gradient, Array) and gradient.shape != (shape := named[name].shape):
                return f"the gradient of {name} has shape {gradient.shape}, and not {shape}."
        return None


class GroupView(Mapping[str, Any]):
    """An entry of `param_groups`. Its "lr" and "weight_decay" may be assigned to."""

    def __init__(self, core: optimizers.Optimizer, number: int, params: list[Parameter]) -> None:
        self._core, self._number, self._params = core, number, params

    def __getitem__(self, key: str) -> Any:
        if key in RATES:
            return getattr(self._core, key)(self._number)
        return {"params": list(self._params)}[key]

    def __setitem__(self, key: str, value: float) -> None:
        if key not in RATES:
            raise KeyError(f"a group's {key} cannot be set. Only lr and weight_decay can.")
        getattr(self._core, f"set_{key}")(value, self._number)

    def __iter__(self) -> Iterator[str]:
        return iter(("params", *RATES))

    def __len__(self) -> int:
        return 1 + len(RATES)
