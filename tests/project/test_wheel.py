"""The wheel that `make wheel` wrote, installed as a user would and away from the checkout."""

import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SYSTEM_LIBRARIES = re.compile(r"(ld-linux.*|lib(c|m|z|dl|rt|pthread|resolv|stdc\+\+|gcc_s))\.so")
PRODUCT = "x = weft.asarray([[1.0, 2.0], [3.0, 4.0]]); print(*numpy.asarray(x @ x).flat)"


def run(*command, **variables):
    """Nothing of the test environment's may help a library or a module to be found."""
    unset = {"LD_LIBRARY_PATH", "PYTHONPATH", "WEFT_VALIDATE"}
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    environment |= {"WEFT_DEVICE": "cpu"} | variables
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheel():
    found = list(ROOT.glob("dist/weft_gpu-*.whl"))
    assert len(found) == 1, "Run `make wheel` first."
    return found[0]


@pytest.fixture(scope="module")
def venv(wheel, build, tmp_path_factory):
    """A fresh environment of the Python that built the wheel."""
    cache = (build / "CMakeCache.txt").read_text()
    python = re.search(r"^_Python_EXECUTABLE:INTERNAL=(.*)", cache, re.MULTILINE)[1]
    folder = tmp_path_factory.mktemp("fresh environment")
    run(python, "-m", "venv", "--without-pip", folder)
    run(python, "-m", "pip", "--python", folder / "bin/python", "install", "--no-compile", wheel)
    return folder


@pytest.fixture(scope="module")
def packages(venv):
    return next(venv.glob("lib/python*/site-packages"))


@pytest.mark.hub
def test_the_command_generates_text(venv):
    arguments = ["HuggingFaceTB/SmolLM2-135M-Instruct", "The capital of France is"]
    options = ["--temperature", "0", "--max-tokens", "4"]
    assert "Paris" in run(venv / "bin/weft", "generate", *arguments, *options)


def test_the_command_finds_wgpu(venv):
    listing = run(venv / "bin/weft", "devices")
    assert "cpu" in listing
    assert "WEFT_WGPU_NATIVE" not in listing


def test_it_computes_and_needs_only_numpy(venv, packages):
    output = run(venv / "bin/python", "-c", f"import numpy, weft; {PRODUCT}")
    assert output.split() == ["7.0", "10.0", "15.0", "22.0"]
    installed = {path.name.split("-")[0] for path in packages.glob("*.dist-info")}
    assert installed == {"numpy", "weft_gpu"}


@pytest.mark.parametrize("device", ["vulkan", "webgpu"])
def test_it_computes_on_a_gpu(venv, device):
    # The Vulkan loader is not the wheel's to bring.
    variables = {"WEFT_DEVICE": device, "LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH", "")}
    output = run(venv / "bin/python", "-c", f"import numpy, weft; {PRODUCT}", **variables)
    assert output.split() == ["7.0", "10.0", "15.0", "22.0"]


@pytest.mark.parametrize("modules", ["weft, ssl, torch", "torch, ssl, weft"])
def test_it_runs_beside_pytorch_on_the_tests_own_python(packages, modules, tmp_path):
    for name in ["weft", "weft_gpu.libs"]:
        (tmp_path / name).symlink_to(packages / name)
    code = f"import {modules}, numpy; {PRODUCT}; print(torch.from_dlpack(x).sum().item())"
    output = run(sys.executable, "-c", code, PYTHONPATH=str(tmp_path))
    assert output.split() == ["7.0", "10.0", "15.0", "22.0", "10.0"]


def test_it_holds_its_own_libraries(packages):
    files = (path for path in packages.glob("weft*/**/*") if path.is_file())
    binaries = [path for path in files if path.read_bytes().startswith(b"\x7fELF")]
    assert packages / "weft/_native/weft" in binaries
    for binary in binaries:
        for search_path in re.findall(r"R(?:UN)?PATH.*\[(.*)\]", run("readelf", "-d", binary)):
            assert all(entry.startswith("$ORIGIN") for entry in search_path.split(":")), binary
    for binary in ["_core.abi3.so", "_native/weft"]:
        for name, path in re.findall(r"(\S+) => (.*)", run("ldd", packages / "weft" / binary)):
            assert SYSTEM_LIBRARIES.match(name) or path.startswith(str(packages)), path


def test_its_tags_types_and_licences(wheel):
    assert re.search(r"-cp31[12]-abi3-manylinux_2_\d+_", wheel.name)
    names = zipfile.ZipFile(wheel).namelist()
    assert {"weft/py.typed", "weft/_core/__init__.pyi", "weft/_nanobind.abi3.so"} <= set(names)
    licensed = {name.split("/")[3] for name in names if name.startswith("weft/_native/licenses/")}
    assert {"nanobind", "robin-map", "wgpu-native"} <= licensed
