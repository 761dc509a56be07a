import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

LAYER = "VK_LAYER_WEFT_failing"
WGSL = """@group(0) @binding(0) var<storage, read_write> x: array<f32>;
@compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) { x[id.x] *= 2; }"""
GLSL = """#version 450
layout(local_size_x = 1) in;
layout(binding = 0) buffer X { float x[]; };
void main() { x[gl_GlobalInvocationID.x] *= 2; }"""


def write_shader(folder, device):
    path = folder / "doubled.comp"
    path.write_text(WGSL if device == "webgpu" else GLSL)
    if device == "vulkan":
        subprocess.run(["glslang", "--quiet", "-V", path, "-o", path], check=True)
    return path


@pytest.mark.on_both_gpus
@pytest.mark.parametrize("device", ["vulkan", "webgpu"])
def test_a_failing_driver_gives_errors_and_the_program_goes_on(build, tmp_path, device):
    library = build / "tests" / "libfailing_layer.so"
    layer = {
        "name": LAYER,
        "type": "GLOBAL",
        "library_path": str(library),
        "api_version": "1.4.0",
        "implementation_version": "1",
        "description": "Fails chosen calls",
    }
    (tmp_path / "layer.json").write_text(
        json.dumps({"file_format_version": "1.2.0", "layer": layer})
    )
    environment = os.environ | {
        "PYTHONPATH": str(build / "python"),
        "VK_LAYER_PATH": str(tmp_path),
        "VK_INSTANCE_LAYERS": LAYER,
        "WEFT_VALIDATE": "0",
    }
    program = [sys.executable, Path(__file__).with_name("meet_faults.py"), library, device]
    program.append(write_shader(tmp_path, device))
    run = subprocess.run(program, env=environment, capture_output=True, text=True, timeout=600)
    assert run.returncode == 0, run.stderr[-3000:]
