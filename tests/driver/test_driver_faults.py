import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

LAYER = "VK_LAYER_WEFT_failing"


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
    run = subprocess.run(program, env=environment, capture_output=True, text=True, timeout=600)
    assert run.returncode == 0, run.stderr[-3000:]
