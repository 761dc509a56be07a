"""bench/compare.py and bench/report.py, at sizes that only test them."""

import json
import re
import sys
from pathlib import Path

import pytest
from chosen_devices import DEVICES
from test_command import output, run

BENCH = Path(__file__).parents[2] / "bench"
KERNELS = "copy matmul matvec attention softmax layer_norm rms_norm sum transpose gelu elementwise"
OTHERS = "shape startup clocks tutorial resnet50_1 resnet50_64 bert compile train llama_1b"


def compare(build, *arguments):
    options = ["--weft", build / "weft", "--small", "--rounds", "1"]
    return run(sys.executable, BENCH / "compare.py", *options, *arguments)


def report(tmp_path, rows):
    """The cells of each row of the tables, by their first, for these rows from a GPU."""
    results = {"device": "vulkan:0", "device_name": "A GPU", "peer": "PyTorch", "rows": rows}
    (tmp_path / "gpu.json").write_text(json.dumps([results]))
    lines = output(sys.executable, BENCH / "report.py", tmp_path / "gpu.json").splitlines()
    cells = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if "|" in line]
    return {row[0]: row[1:] for row in reversed(cells)}


def test_every_target_of_a_gpu_has_its_cases(build, tmp_path):
    path = tmp_path / "cpu.json"
    done = compare(build, "--device", "cpu", "--json", path, *KERNELS.split(), *OTHERS.split())
    assert done.returncode == 0, done.stdout + done.stderr
    (results,) = json.loads(path.read_text())
    compared = [row for row in results["rows"] if row["peer"] is not None]
    assert len(compared) > 50
    assert all(row["error"] is not None for row in compared)
    table = report(tmp_path, results["rows"])
    # PyTorch reports its memory only on CUDA.
    assert [work for work, row in table.items() if "not measured" in row] == ["its memory"]


def test_a_failure_stops_nothing_and_devices_stand_side_by_side(build, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", "no such folder")
    done = compare(build, "--device", DEVICES[-1], "--device", "cpu", "matmul_f32", "gpt2")
    devices = len({DEVICES[-1], "cpu"})
    assert done.returncode == 1
    assert len(re.findall(r"^gpt2 +FAILED", done.stdout, re.MULTILINE)) == devices
    assert len(re.findall(r"^matmul_f32 .*\d× +\d", done.stdout, re.MULTILINE)) == devices
    assert ("| matmul_f32 |" in done.stdout) == (devices == 2)


@pytest.mark.parametrize(
    ("work", "cells"),
    [
        ("softmax", ["85% of copy", "80% of copy", "**no**"]),  # of the better side's copy
        ("ResNet-50, batch 1", ["1.20× PyTorch", "1.50× PyTorch", "yes"]),
        ("start to first token, warm caches", ["1.50 s", "2.00 s", "**no**"]),
        ("30 shapes, the worst", ["0.25× PyTorch", "not measured", ""]),
    ],
)
def test_the_report_judges_targets(tmp_path, work, cells):
    rows = [
        {"name": "copy", "value": 900, "unit": "GB/s", "peer": 1000},
        {"name": "softmax", "value": 800, "unit": "GB/s", "peer": 100},
        {"name": "resnet50_1", "value": 2, "unit": "ms", "peer": 3},
        {"name": "startup_warm", "value": 2, "unit": "s"},
        {"name": "shape_matmul_1x2048x2048", "value": 1, "unit": "TFLOP/s", "peer": 1},
    ]
    assert report(tmp_path, rows)[work] == cells
