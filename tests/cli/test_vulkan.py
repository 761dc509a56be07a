"""What only a new process can show of the Vulkan back end."""

import os
import subprocess

import pytest


def run(*command, **variables):
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=600, env=os.environ | variables
    )
    assert done.returncode == 0, done.stderr
    return done


def test_the_example_shares_buffers_and_passes_validation(build):
    done = run(
        build / "examples/share_vulkan_buffer",
        VK_INSTANCE_LAYERS="VK_LAYER_KHRONOS_validation",
        VK_KHRONOS_VALIDATION_VALIDATE_SYNC="true",
        VK_LOADER_DEBUG="layer",
    )
    assert 'Inserted device layer "VK_LAYER_KHRONOS_validation"' in done.stderr
    # The layers print their findings to stdout.
    assert done.stdout.splitlines() == [
        f"frame {frame}: " + " ".join(str((10 * frame + i) ** 2 + 1) for i in range(8))
        for frame in range(2)
    ]


@pytest.mark.parametrize(
    ("variable", "note"),
    [
        ("WEFT_VULKAN_LIBRARY", "Vulkan: no loader was found"),
        ("VK_DRIVER_FILES", "Vulkan: no driver was found. Install"),
    ],
)
def test_a_missing_part_is_a_note_and_the_cpu_runs(build, tmp_path, variable, note):
    missing = {variable: str(tmp_path / "missing")}
    listing = run(build / "weft", "devices", **missing).stdout
    assert note in listing
    assert "vulkan:0" not in listing
    assert "mean on" in run(build / "examples/arrays", **missing).stdout
