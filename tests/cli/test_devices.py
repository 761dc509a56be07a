"""`weft devices`, on this machine and with each library taken away."""

import json
import os
import subprocess

import pytest

GPUS = ["vulkan", "webgpu"]


def run(build, *arguments, **variables):
    environment = {**os.environ, "WEFT_DEVICE": "", "WEFT_LIMITS": "", **variables}
    command = [build / "weft", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, env=environment)


def output(build, *arguments, **variables):
    done = run(build, *arguments, **variables)
    assert done.returncode == 0, done.stderr
    return done.stdout


def report(build, *arguments, **variables):
    return json.loads(output(build, "devices", "--json", *arguments, **variables))


def without(folder, *libraries):
    """The dynamic linker gives up on a library when the first file of its name is empty."""
    for name in libraries:
        (folder / name).touch()
    return {"LD_LIBRARY_PATH": f"{folder}:{os.environ.get('LD_LIBRARY_PATH', '')}"}


def assert_runs_on_the_cpu(build, variables):
    assert json.loads(output(build, "bench", "copy", "--json", **variables))["device"] == "cpu"


def test_every_back_end_is_listed_and_found(build):
    devices = report(build)["devices"]
    table = output(build, "devices").splitlines()
    assert {each["backend"] for each in devices} == {"cpu", *GPUS}
    for index, each in enumerate(devices):
        assert table[index].startswith(each["id"])
        assert each["name"] in table[index]
        assert report(build, str(index))["devices"][0]["id"] == each["id"]
        assert report(build, each["name"].upper())["devices"][0]["name"] == each["name"]


@pytest.mark.parametrize("device", ["cpu", *GPUS])
def test_the_text_shows_what_the_json_holds(build, device):
    (info,) = report(build, device)["devices"]
    lines = [line.split() for line in output(build, "devices", device).splitlines()]
    for name, value in info["limits"].items():
        assert [name, "unknown" if value is None else str(value)] in lines
    assert all([name] in lines for name in info["api_features"])
    assert (info["error"], info["memory"]["used"]) == (None, 0)


def test_webgpu_does_not_guess_its_free_memory(build):
    assert report(build, "webgpu")["devices"][0]["memory"]["free"] is None
    lines = [line.split() for line in output(build, "devices", "webgpu").splitlines()]
    assert ["free", "memory", "unknown"] in lines


def test_wanted_features(build):
    (info,) = report(build, "--want", "f64,matrix_tiles", "cpu")["devices"]
    assert info["compatibility"]["unsupported"] == ["matrix_tiles"]
    assert info["compatibility"]["score"] == 0.5
    assert "cpu has 1 of 2" in output(build, "devices", "--want", "f64,matrix_tiles")


@pytest.mark.parametrize("device", GPUS)
def test_portable_limits(build, device):
    (info,) = report(build, device, WEFT_LIMITS="portable")["devices"]
    assert info["features"] == info["api_features"] == []
    assert info["limits"]["max_storage_buffer_binding_size"] == 128 << 20
    assert info["limits"]["max_compute_invocations_per_workgroup"] == 256


@pytest.mark.parametrize(
    ("arguments", "variables", "named"),
    [(["abacus"], {}, "cpu ("), (["99"], {}, "cpu ("), ([], {"WEFT_LIMITS": "tiny"}, "portable")],
)
def test_mistakes_are_errors(build, arguments, variables, named):
    done = run(build, "devices", *arguments, **variables)
    assert (done.returncode, done.stdout) == (1, "")
    assert named in done.stderr


def test_an_empty_name_is_not_the_default_device(build):
    done = run(build, "selftest", "--device", "")
    assert (done.returncode, done.stdout) == (1, "")
    assert "unknown device ''" in done.stderr


def test_without_a_loader(build, tmp_path):
    variables = without(tmp_path, "libvulkan.so.1", "libvulkan.so")
    assert "libvulkan1" in output(build, "devices", **variables)
    assert "no loader" in run(build, "devices", "vulkan", **variables).stderr
    assert_runs_on_the_cpu(build, variables)


def test_without_a_driver(build, tmp_path):
    absent = str(tmp_path / "none.json")
    variables = {"VK_DRIVER_FILES": absent, "VK_ICD_FILENAMES": absent}
    assert "no driver" in output(build, "devices", **variables)
    assert_runs_on_the_cpu(build, variables)


def test_without_wgpu_native(build, tmp_path):
    variables = without(tmp_path, "libwgpu_native.so")
    found = report(build, **variables)
    assert {each["backend"] for each in found["devices"]} == {"cpu", "vulkan"}
    assert any("wgpu-native" in note for note in found["notes"])
