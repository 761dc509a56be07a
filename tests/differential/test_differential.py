"""A seeded minute of the fuzzer, and proof that it reports what goes wrong."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

FUZZ = Path(__file__).with_name("fuzz.py")
DEVICES = os.environ.get("WEFT_TEST_DEVICES", "cpu,vulkan,webgpu")


def python(*arguments, path=None):
    environment = os.environ | ({"PYTHONPATH": str(path)} if path else {})
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=environment)


def fuzz_with(fault, folder, *options):
    """Runs graphs on the CPU after `fault` has changed Weft."""
    (folder / "planted.py").write_text(
        f"import os, time, weft\nfrom graphs import generate\n{fault}"
    )
    return python(FUZZ, "--kind=planted", "--devices=cpu", "--out", folder, *options, path=folder)


@pytest.mark.parametrize("kind", ["graphs", "kernels"])
def test_seeded_cases_agree(kind):
    run = python(FUZZ, "--kind", kind, "--devices", DEVICES, "--cases=240", "--gpu-every=20")
    assert run.returncode == 0, run.stdout + run.stderr
    for device in DEVICES.split(","):
        assert f"with NumPy: {device} optimised" in run.stdout


def test_a_small_error_is_found_and_shrunk(tmp_path, build):
    fault = "add = weft.add\nweft.add = lambda a, b: weft.nextafter(add(a, b), 0.0)"
    fault += " if add(a, b).dtype == weft.float32 else add(a, b)"
    run = fuzz_with(fault, tmp_path, "--cases=200", "--most=1")
    assert run.returncode == 1
    assert "# wrong on cpu optimised" in run.stdout
    (script,) = tmp_path.glob("planted_*.py")
    graph = script.read_text().partition("def graph")[2].partition("return")[0]
    assert "weft.add(" in graph
    assert graph.count(" = ") <= 4
    assert python(script, path=build / "python").returncode == 0


@pytest.mark.parametrize(
    ("action", "sort"), [("os._exit(9)", "crashed"), ("time.sleep(600)", "hung")]
)
def test_it_goes_on_after_a_case_that_never_returns(tmp_path, action, sort):
    patience = 1 if sort == "hung" else 120
    fault = f"weft.asarray = lambda *_, **__: {action}"
    run = fuzz_with(fault, tmp_path, "--cases=2", "--shrink=0", f"--patience={patience}")
    assert run.returncode == 1
    assert run.stdout.count(f"# {sort} on cpu") == 2
