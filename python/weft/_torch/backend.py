"""The entry point of `torch.compile(model, backend="weft")`."""

import copy
import threading
import warnings
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from torch._dynamo.backends.common import aot_autograd
from torch._dynamo.symbolic_convert import InstructionTranslator
from torch.fx import GraphModule

import weft
from weft import Device
from weft._torch.decompositions import decompositions, without_onednn
from weft._torch.draws import draw_on_device
from weft._torch.partition import partition
from weft._torch.runner import Runner

# By call of `torch.compile`, so that graph breaks and new sizes do not repeat a warning.
_warned: weakref.WeakKeyDictionary[Any, set[str]] = weakref.WeakKeyDictionary()


@dataclass(frozen=True)
class _Settings:
    device: Device
    strict: bool
    warned: set[str]
    fallback_random: bool = False

    def partition(self, joint: GraphModule, inputs: Any, **options: Any) -> Any:
        if not self.fallback_random:
            draw_on_device(joint.graph, self.device)
        return partition(joint, inputs, **options)

    def report(self, lacking: dict[str, str]) -> None:
        if lacking and self.strict:
            reasons = "; ".join(f"{name} ({reason})" for name, reason in lacking.items())
            raise NotImplementedError(
                f"torch.compile: Weft cannot run {reasons}. Without the option 'strict', PyTorch "
                "runs such operations."
            )
        for name, reason in lacking.items():
            if name not in self.warned:
                warnings.warn(f"torch.compile: {name} runs in PyTorch: {reason}.", stacklevel=1)
                self.warned.add(name)


def _read_settings(mode: str | None, options: Mapping[str, Any]) -> _Settings:
    if mode is not None:
        raise ValueError(f"torch.compile: Weft has no mode {mode!r}. Leave the mode out.")
    switches = {name: options.get(name, False) for name in ("strict", "fallback_random")}
    if unknown := [name for name in options if name != "device" and name not in switches]:
        raise ValueError(
            f"torch.compile: Weft has no option {unknown[0]!r}. It has 'device', 'strict' and "
            "'fallback_random'."
        )
    for name, value in switches.items():
        if not isinstance(value, bool):
            raise TypeError(f"torch.compile: the option {name!r} is {value!r}. Give True or False.")
    device = options.get("device")
    if not isinstance(device, Device | str | None):
        raise TypeError(
            f"torch.compile: the option 'device' is {device!r}. Give a weft.Device, or a name "
            "such as 'vulkan'."
        )
    device = Device(device) if isinstance(device, str) else device or weft.default_device()
    return _Settings(device, warned=_warned_so_far(), **switches)


def _warned_so_far() -> set[str]:
    try:
        compiler = InstructionTranslator.current_tx().output.compiler_fn
    except AttributeError:  # The caller is not Dynamo.
        return set()
    return _warned.setdefault(compiler, set())


class _Compiled:
    """A graph that is prepared at its first call, which a backward graph may never get."""

    def __init__(self, settings: _Settings, module: GraphModule) -> None:
        self._boxed_call = True  # AOTAutograd then passes the arguments as one list.
        self._settings = settings
        self._module = GraphModule(module, copy.deepcopy(module.graph))
        self._runner: Runner | None = None
        self._lock = threading.Lock()

    def __call__(self, arguments: list[Any]) -> Any:
        if self._runner is None:
            with self._lock:
                self._runner = self._runner or Runner(
                    self._module, arguments, self._settings.device, self._settings.fallback_random
                )
        self._settings.report(self._runner.lacking)
        return self._runner(arguments)


def compile_graph(
    module: GraphModule,
    examples: Sequence[Any],
    *,
    mode: str | None = None,
    options: Mapping[str, Any] | None = None,
) -> Callable[..., Any]:
    """Compiles one of Dynamo's graphs."""
    settings = _read_settings(mode, options or {})
    backend = aot_autograd(
        fw_compiler=lambda graph, inputs: _Compiled(settings, graph),
        decompositions=decompositions(),
        partition_fn=settings.partition,
    )
    with without_onednn():
        compiled: Callable[..., Any] = backend(module, examples)
    return compiled
