"""`weft.Shader`."""

from collections.abc import Iterator
from typing import Any, Unpack

from weft._core import Array
from weft._core.lang import RawShader
from weft._foreign import Crossing, hidden_from_dynamo
from weft._kernel.launch import Options, launch_of, merged
from weft._kernel.state import is_number


class Shader:
    """A compute shader that was written in WGSL, or compiled to SPIR-V elsewhere.

    Equal code is read once, and compiled once for each device.
    """

    def __init__(
        self, code: str | bytes, name: str | None = None, entry_point: str | None = None
    ) -> None:
        self._recipe = code, name, entry_point
        names = name or "", entry_point or ""
        self._shader = (
            RawShader.wgsl(code, *names) if isinstance(code, str) else RawShader.spirv(code, *names)
        )

    @classmethod
    def wgsl(
        cls, source: str, *, name: str | None = None, entry_point: str | None = None
    ) -> "Shader":
        """For WebGPU devices. `entry_point` is needed only if there are several."""
        if not isinstance(source, str):
            raise TypeError(f"Shader.wgsl: the source is a {type(source).__name__}. Pass a str.")
        return cls(source, name, entry_point)

    @classmethod
    def spirv(
        cls, module: Any, *, name: str | None = None, entry_point: str | None = None
    ) -> "Shader":
        """For Vulkan devices, from bytes or any other buffer."""
        try:
            code = memoryview(module).tobytes()
        except TypeError:
            raise TypeError(
                f"Shader.spirv: the module is a {type(module).__name__}. Pass bytes."
            ) from None
        return cls(code, name, entry_point)

    @property
    def name(self) -> str:
        return self._shader.name

    @property
    def hash(self) -> str:
        """Sixteen hexadecimal digits, of the code and the entry point."""
        return self._shader.hash

    @property
    def signature(self) -> str:
        """What it takes, such as "x: f32[], y: writable f32[], params: (f32, u32)"."""
        return self._shader.signature

    def __repr__(self) -> str:
        return f"<weft.Shader {self.name}({self.signature})>"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._recipe

    @hidden_from_dynamo
    def __call__(self, /, *arguments: Any, **options: Unpack[Options]) -> Any:
        """Takes an array for each storage buffer, and a number for each field of a uniform.

        `outputs` fill the last writable bindings, which then take no argument. It gives an array
        for each writable binding; the arrays that were passed do not change.
        """
        operation = f"shader {self.name}"
        launch = launch_of(operation, merged(operation, {}, options), {})
        crossing = Crossing(operation, arguments, options.get("device"))
        results = self._shader.call(list(_flat(operation, crossing.arguments())), launch)
        return crossing.result(results[0] if len(results) == 1 else tuple(results))


def _flat(operation: str, value: Any) -> Iterator[Any]:
    if isinstance(value, tuple | list):
        for each in value:
            yield from _flat(operation, each)
    elif isinstance(value, Array) or is_number(value):
        yield value
    else:
        raise TypeError(
            f"{operation}: cannot take a {type(value).__name__}. Pass arrays and numbers."
        )
