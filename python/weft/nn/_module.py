"""`Module`. Its tree, state and mode live in C++; Python keeps an object for each member."""

import copyreg
import os
import weakref
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, Self, TypeAlias

from numpy.typing import DTypeLike

from weft import _pickling
from weft._core import Array, Device, DType, asarray, internal
from weft._core.nn_modules import Core
from weft.nn._parameter import Buffer, Parameter

DeviceArgument: TypeAlias = Device | str | None
DTypeArgument: TypeAlias = DType | DTypeLike | None

# A module may keep one of Weft's functions. Like Python's own, those are copied by their names.
copyreg.pickle(type(asarray), lambda function: function.__qualname__)


def as_named_arrays(state: Mapping[str, Any]) -> list[tuple[str, Array]]:
    return [
        (key, value if isinstance(value, Array) else asarray(value, device="cpu"))
        for key, value in state.items()
    ]


class IncompatibleKeys(NamedTuple):
    """The keys that a load passed over."""

    missing_keys: list[str]
    """Those of the module that the state dict lacks."""
    unexpected_keys: list[str]
    """Those of the state dict that the module lacks."""


class Module:
    """A tree of parameters, buffers and other modules, as `torch.nn.Module` is.

    Subclass it, call `super().__init__()`, assign the members as attributes, and write `forward`.
    """

    _core: Core
    _members: dict[str, Any]

    def __init__(self) -> None:
        self._start(Core.of_module(weakref.ref(self)))

    def _start(self, core: Core) -> None:
        self.__dict__.update(_core=core, _members={})

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """What calling the module computes."""
        raise NotImplementedError(f"{type(self).__name__} has no forward method.")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Runs `forward`."""
        self._core.tie_to_trace()
        return self.forward(*args, **kwargs)

    def extra_repr(self) -> str:
        """What the printed tree shows between the parentheses."""
        return ""

    def __repr__(self) -> str:
        return self._core.text()

    # Members

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        """Adds a parameter, or with None keeps its name for one."""
        if not isinstance(param, Parameter | None):
            raise TypeError(f"register_parameter: {name} must be an nn.Parameter or None.")
        variable = Core.empty_variable() if param is None else param.variable
        self._core.add_parameter(self._usable(name), variable)
        self._keep(name, param)

    def register_buffer(self, name: str, tensor: Any, persistent: bool = True) -> None:
        """Adds state that moves with the module and, if `persistent`, is saved with it."""
        if not isinstance(tensor, Buffer | None):
            tensor = Buffer(tensor, persistent=persistent)
        variable = Core.empty_variable() if tensor is None else tensor.variable
        self._core.add_buffer(self._usable(name), variable, persistent)
        self._keep(name, tensor)

    def add_module(self, name: str, module: "Module") -> None:
        """Adds a child."""
        if not isinstance(module, Module):
            raise TypeError(f"add_module: {name} is a {type(module).__name__}, not an nn.Module.")
        self._core.add_module(self._usable(name), module._core)
        self._keep(name, module)

    register_module = add_module

    def _usable(self, name: str) -> str:
        if hasattr(type(self), name):
            raise KeyError(f"{type(self).__name__} has an attribute '{name}'. Choose another name.")
        return name

    def _keep(self, name: str, member: Any) -> None:
        self.__dict__.pop(name, None)
        self._members[name] = member

    def _restore(self, name: str, role: str, member: Any) -> None:
        if role == "module":
            self.add_module(name, member)
        elif role == "parameter":
            self.register_parameter(name, member)
        else:
            self.register_buffer(name, member, persistent=role == "buffer")

    def _replace(self, name: str, value: Any) -> None:
        role, old = dict(self._core.roles())[name], self._members[name]
        if role == "module" and value is None:
            delattr(self, name)
            self.__dict__[name] = None
        elif (role == "module") != isinstance(value, Module):
            raise TypeError(
                f"{type(self).__name__}: {name} is a {role}, and cannot be a "
                f"{type(value).__name__}. Delete it first."
            )
        elif role == "module" or value is None:
            self._restore(name, role, value)
        elif old is None:
            array = self._like(value, next(self.parameters(), None))
            self._restore(name, role, Parameter(array) if role == "parameter" else array)
        else:
            self._core.assign(name, self._like(value, old))
            old.detach()  # lets go of the old value

    @staticmethod
    def _like(value: Any, model: Array | None) -> Array:
        """Values from the host take the type and device of `model`."""
        if isinstance(value, Array) or model is None:
            return asarray(value)
        return asarray(value, dtype=model.dtype, device=model.device)

    def __getattr__(self, name: str) -> Any:
        if "_core" not in self.__dict__:
            raise AttributeError(f"{type(self).__name__}: call super().__init__() first.")
        if name in self._members:
            self._core.tie_to_trace()
            return self._members[name]
        if name in (settings := self._core.settings()):
            return settings[name]
        return object.__getattribute__(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if "_core" not in self.__dict__ and not isinstance(value, Module | Parameter | Buffer):
            super().__setattr__(name, value)
        elif isinstance(value, Parameter):
            self.register_parameter(name, value)
        elif name in self._members:
            if value is not self._members[name]:
                self._replace(name, value)
        elif isinstance(value, Module):
            self.add_module(name, value)
        elif isinstance(value, Buffer):
            self.register_buffer(name, value, value.persistent)
        elif name in self._core.settings():
            self._core.set_setting(name, value)
        else:
            super().__setattr__(name, value)
            # What forward notes on the module must not end the trace that it is part of.
            if name != "training" and not internal.is_tracing():
                self._core.mark_changed()

    def __delattr__(self, name: str) -> None:
        if name in self._members:
            self._core.remove(name)
            del self._members[name]
        else:
            super().__delattr__(name)

    def __dir__(self) -> list[str]:
        names = {*super().__dir__(), *self._members, *self._core.settings()}
        return sorted(name for name in names if name.isidentifier())

    # The tree. What is tied or shared comes once, under its first name.

    def _at(self, path: str, kind: type) -> Any:
        found: Any = self
        for name in path.split(".") if path else ():
            found = found._members.get(name) if isinstance(found, Module) else None
        if not isinstance(found, kind):
            raise AttributeError(f"{type(self).__name__} has no {kind.__name__} '{path}'.")
        return found

    def _named(self, paths: list[str], kind: type, prefix: str) -> Iterator[tuple[str, Any]]:
        return ((".".join(filter(None, (prefix, path))), self._at(path, kind)) for path in paths)

    def get_submodule(self, target: str) -> Any:
        """The module at a dotted path, such as "layers.0"."""
        return self._at(target, Module)

    def get_parameter(self, target: str) -> Any:
        """The parameter at a dotted path."""
        return self._at(target, Parameter)

    def get_buffer(self, target: str) -> Any:
        """The buffer at a dotted path."""
        return self._at(target, Buffer)

    def named_parameters(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        """Each parameter, with its dotted path."""
        return self._named(self._core.parameter_paths(recurse, remove_duplicate), Parameter, prefix)

    def named_buffers(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Buffer]]:
        """Each buffer, with its dotted path."""
        return self._named(self._core.buffer_paths(recurse, remove_duplicate), Buffer, prefix)

    def named_modules(
        self, *, prefix: str = "", remove_duplicate: bool = True
    ) -> Iterator[tuple[str, "Module"]]:
        """This module and all below it, with their dotted paths."""
        return self._named(self._core.module_paths(remove_duplicate), Module, prefix)

    def named_children(self) -> Iterator[tuple[str, "Module"]]:
        """The modules right below this one, with their names."""
        return self._named(self._core.child_names(), Module, "")

    def parameters(self, recurse: bool = True) -> Iterator[Parameter]:
        """Each parameter."""
        return (parameter for _, parameter in self.named_parameters(recurse=recurse))

    def buffers(self, recurse: bool = True) -> Iterator[Buffer]:
        """Each buffer."""
        return (buffer for _, buffer in self.named_buffers(recurse=recurse))

    def modules(self) -> Iterator["Module"]:
        """This module and all below it."""
        return (module for _, module in self.named_modules())

    def children(self) -> Iterator["Module"]:
        """The modules right below this one."""
        return (module for _, module in self.named_children())

    def parameter_count(self) -> int:
        """The elements of all parameters."""
        return self._core.parameter_count()

    def apply(self, fn: Callable[["Module"], object]) -> Self:
        """Calls `fn` on each child's tree, and then on this module."""
        for child in self.children():
            child.apply(fn)
        fn(self)
        return self

    # Modes

    @property
    def training(self) -> bool:
        """Whether dropout drops, and norms use and track the batch's statistics."""
        return self._core.training

    @training.setter
    def training(self, mode: bool) -> None:
        self._core.training = mode

    def train(self, mode: bool = True) -> Self:
        """Sets the mode of the whole tree."""
        self.training = mode
        for child in self.children():
            child.train(mode)
        return self

    def eval(self) -> Self:
        """`train(False)`."""
        return self.train(False)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Freezes every parameter of the tree, or lets them be trained again."""
        for parameter in self.parameters():
            parameter.requires_grad = requires_grad
        return self

    # State

    def state_dict(self, *, prefix: str = "") -> dict[str, Array]:
        """The parameters and persistent buffers as they are now, under PyTorch's keys."""
        return {prefix + key: value for key, value in self._core.state_dict()}

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True
    ) -> IncompatibleKeys:
        """Copies Weft, NumPy or PyTorch arrays in, to the device and type of what they replace.

        If a shape differs, or with `strict` a key is missing or unexpected, it raises ValueError
        and changes nothing. Tied parameters need only one of their keys.
        """
        passed_over = self._core.load_state_dict(as_named_arrays(state_dict), strict)
        self._drop_old_values()
        return IncompatibleKeys(*passed_over)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the state dict as safetensors. A failure leaves the old file as it was."""
        self._core.save(path)

    def load(self, path: str | os.PathLike[str], strict: bool = True) -> IncompatibleKeys:
        """`load_state_dict` from a safetensors file, or a folder with one or its shards."""
        passed_over = self._core.load(path, strict)
        self._drop_old_values()
        return IncompatibleKeys(*passed_over)

    def to(self, device: DeviceArgument | DType = None, dtype: DTypeArgument = None) -> Self:
        """Moves every parameter and buffer, or none. Only floats take `dtype`."""
        if isinstance(device, Device | str | None):
            self._core.to(device, dtype)
        elif dtype is None:
            self._core.to(None, device)
        else:
            raise TypeError(f"to: {device!r} is not a device.")
        self._drop_old_values()
        return self

    def half(self) -> Self:
        """`to(weft.float16)`."""
        return self.to(dtype="float16")

    def bfloat16(self) -> Self:
        """`to(weft.bfloat16)`."""
        return self.to(dtype="bfloat16")

    def float(self) -> Self:
        """`to(weft.float32)`."""
        return self.to(dtype="float32")

    def double(self) -> Self:
        """`to(weft.float64)`."""
        return self.to(dtype="float64")

    def _drop_old_values(self) -> None:
        """Each Python array keeps the last value that was read through it, until the next read."""
        internal.prepare_update([*self.parameters(), *self.buffers()])

    def __getstate__(self) -> dict[str, Any]:
        return {
            "version": _pickling.VERSION,
            "attributes": {k: v for k, v in vars(self).items() if k not in ("_core", "_members")},
            "members": [(name, role, self._members[name]) for name, role in self._core.roles()],
            "training": self.training,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        _pickling.check_version(state.get("version", 1))
        if "_core" not in self.__dict__:
            Module.__init__(self)
        for name, role, member in state["members"]:
            self._restore(name, role, member)
        self.__dict__.update(state["attributes"])
        self.training = state["training"]
