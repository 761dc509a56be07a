"""`PipelineBuilder` and `Pipeline`."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

from numpy.typing import DTypeLike

from weft import registry
from weft._core import Array, Device, DType, Explanation, asarray, named
from weft._core.internal import alias
from weft._foreign import Crossing, is_foreign, map_nested, to_weft
from weft._operation import Runnable, as_operation
from weft.nn._module import DeviceArgument


class _Call(NamedTuple):
    """One call of a builder's method. A pipeline is pickled as these."""

    method: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any]


class PipelineBuilder:
    """Chains named steps. One that does not fit raises at once, naming itself, and is not added.

    With a `device`, the pipeline runs there unless a call asks for another.
    """

    def __init__(self, device: DeviceArgument = None) -> None:
        self._device = Device(device) if isinstance(device, str) else device
        self._home = self._device
        self._core = named.Builder(self._device)
        self._calls: tuple[_Call, ...] = ()

    def _advance(self, core: named.Builder, method: str, /, *args: Any, **kwargs: Any) -> Self:
        self._core = core
        self._calls += (_Call(method, args, kwargs),)
        return self

    def input(
        self, name: str, shape: Sequence[int] | None = None, dtype: DType | DTypeLike | None = None
    ) -> Self:
        """Declares the next input, before any step. With none, the pipeline has one, named "x".

        If all have a `shape`, steps are checked against those. Calls may bring other shapes.
        """
        if name in ("device", "timeout"):
            raise ValueError(f"Pipeline: '{name}' is an option of its calls. Choose another name.")
        return self._advance(self._core.input(name, shape, dtype), "input", name, shape, dtype)

    def step(self, name: str | Callable[..., Any], /, *args: Any, **kwargs: Any) -> Self:
        """Adds a named kernel, or any callable, with its parameters.

        The previous result goes before `args`, unless they place it with `registry.previous` or
        `kwargs` names the first parameter. `registry.Ref(name)` is an input or a kept result, and
        arrays are constants. A layer takes `weights=`: a state dict or a safetensors file.
        """
        operation = registry.get(name) if isinstance(name, str) else as_operation(name)
        homes = [self._home, operation._home()]

        def constant(value: Any) -> Any:
            if is_foreign(value):
                return to_weft(operation.name, value, self._device or Device("cpu"))
            if not isinstance(value, Array):
                return value
            homes.append(value.device)
            return asarray(alias(value), copy=True)

        args, kwargs = map_nested(constant, (args, kwargs))
        kwargs = operation._with_weights(kwargs)
        core = self._core.step(operation._operation, args, kwargs)
        if operation._is_layer:
            kwargs = kwargs | {"weights": core.last_arguments()["weights"]}
        self._home = next((home for home in homes if home is not None), None)
        return self._advance(core, "step", operation, *args, **kwargs)

    def pick(self, which: int | str) -> Self:
        """Goes on with one of the last step's several results: by its position, or by its name."""
        return self._advance(self._core.pick(which), "pick", which)

    def keep(self, name: str) -> Self:
        """Names the previous result, for later steps and for `build`."""
        return self._advance(self._core.keep(name), "keep", name)

    def resume(self, name: str) -> Self:
        """Goes on from an input or a kept result."""
        return self._advance(self._core.resume(name), "resume", name)

    def build(self, *outputs: str) -> "Pipeline":
        """The outputs are inputs or kept results, or by default the previous result."""
        return Pipeline(self, outputs)


class Pipeline(Runnable):
    """Steps that run as one graph on a device, from `PipelineBuilder.build`. It never changes."""

    _core: named.Pipeline

    def __init__(self, builder: PipelineBuilder, outputs: tuple[str, ...]) -> None:
        self._core = builder._core.build(list(outputs))
        self._operation = self._core.operation()
        self._recipe = (builder._device, builder._calls, outputs)
        self._usual_device = builder._home

    def explain(self, /, *args: Any, device: DeviceArgument = None, **kwargs: Any) -> Explanation:
        """The steps, and the dispatches that this call would take."""
        crossing = Crossing("Pipeline", (args, kwargs), device)
        args, kwargs = crossing.arguments(self._home())
        return self._core.explain(args, kwargs, crossing.device if crossing.moves else None)

    def __repr__(self) -> str:
        return self._core.text()

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, self._recipe

    def _home(self) -> Device | None:
        return self._usual_device


def _rebuild(device: Device | None, calls: tuple[_Call, ...], outputs: tuple[str, ...]) -> Pipeline:
    builder = PipelineBuilder(device)
    for method, args, kwargs in calls:
        getattr(builder, method)(*args, **kwargs)
    return builder.build(*outputs)
