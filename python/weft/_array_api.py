"""The inspection part of the array API standard."""

import sys
from types import ModuleType

from weft import _core
from weft._core import Device, DType

VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12")

_STANDARD_TYPES = ("bool", "int8", "int32", "int64", "uint8", "uint32", "float32", "float64")


def namespace(api_version: str | None) -> ModuleType:
    if api_version is not None and api_version not in VERSIONS:
        raise ValueError(
            f"__array_namespace__: version {api_version!r} is not one of {', '.join(VERSIONS)}."
        )
    return sys.modules["weft"]


class NamespaceInfo:
    """The devices, types and abilities of `weft`, as the array API standard asks for them."""

    def capabilities(self) -> dict[str, bool | int]:
        """The optional parts of the standard that Weft has."""
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 12}

    def default_device(self) -> Device:
        """Where arrays are made when no device is given."""
        return _core.default_device()

    def devices(self) -> list[Device]:
        """Opens every device of this machine. `weft.list_devices` opens none."""
        return [Device(info.id) for info in _core.list_devices()]

    def default_dtypes(self, *, device: Device | str | None = None) -> dict[str, DType]:
        """The types of Python's numbers and of indices, which are the same on every device."""
        return {"real floating": _core.float32, "integral": _core.int64, "indexing": _core.int64}

    def dtypes(
        self, *, device: Device | str | None = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, DType]:
        """The standard's types that the device has, perhaps of some kinds only."""
        supported = filter(Device(device).supports, map(DType, _STANDARD_TYPES))
        return {each.name: each for each in supported if kind is None or _core.isdtype(each, kind)}
