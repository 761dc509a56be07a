"""A target is a device, opened under some settings."""

import functools
import os
from dataclasses import dataclass
from unittest import mock

import weft

Settings = tuple[tuple[str, str], ...]

UNOPTIMISED = "fusion,merging,reuse,overlap,plan_cache,tiles,subgroups,tuning"
VARIANTS: dict[str, Settings] = {
    "optimised": (),
    "unoptimised": (("WEFT_DISABLE", UNOPTIMISED),),
    "portable": (("WEFT_LIMITS", "portable"),),
    **{f"candidate {n}": (("WEFT_CANDIDATE", str(n)),) for n in (1, 2, 3)},
}
# Limits and tuning do not affect the CPU.
GPU_TURNS = ("unoptimised", "portable", "candidate 1", "unoptimised", "portable", "candidate 2")
GPU_TURNS += ("unoptimised", "portable", "candidate 3")


@dataclass(frozen=True)
class Target:
    device: str
    variant: str = "optimised"

    def __str__(self):
        return f"{self.device} {self.variant}"

    def script(self):
        """Python that opens it as `device`."""
        settings = [f"os.environ[{name!r}] = {value!r}" for name, value in VARIANTS[self.variant]]
        imports = ["import os", "", "import numpy as np", "import weft", ""]
        return "\n".join([*imports, *settings, f"device = weft.Device({self.device!r})", ""])


@functools.cache
def opened(target):
    """A memory cap gives a new instance of the device, which reads the settings as it opens."""
    with mock.patch.dict(os.environ, VARIANTS[target.variant]):
        return weft.Device(target.device, memory_cap=4 << 30)


def targets_of(device, turn):
    """The device as users have it, and one of its variants."""
    variant = "unoptimised" if device == "cpu" else GPU_TURNS[turn % len(GPU_TURNS)]
    return [Target(device), Target(device, variant)]
