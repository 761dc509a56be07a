"""`weft bench device`, `weft selftest`, `--profile` and `--trace`."""

import itertools
import json
import os
import re
from pathlib import Path

import pytest
from chosen_devices import DEVICES
from test_command import output, run

FIGURES = {
    "copy": "GB/s",
    "texture_copy": "GB/s",
    "upload": "GB/s",
    "download": "GB/s",
    "f32": "TFLOP/s",
    "f16": "TFLOP/s",
    "dispatch": "us",
    "queued_dispatch": "us",
    "buffer_creation": "us",
    "pipeline_creation": "ms",
}


@pytest.mark.parametrize("device", DEVICES)
def test_bench_device_measures_everything(build, device):
    report = json.loads(output(build / "weft", "bench", "device", "--device", device, "--json"))
    assert report["device"].startswith(device)
    assert {each["name"]: each["unit"] for each in report["results"]} == FIGURES
    for each in report["results"]:
        assert each["method"]
        if (device, each["name"]) == ("cpu", "texture_copy"):
            assert each["value"] is None
        else:
            assert each["value"] > 0


def test_bench_device_fits_a_small_portable_device(build, monkeypatch):
    monkeypatch.setenv("WEFT_LIMITS", "portable")
    monkeypatch.setenv("WEFT_MEMORY_LIMIT", str(8 << 20))
    lines = output(build / "weft", "bench", "device", "--device", DEVICES[-1]).splitlines()
    assert [line.split()[0] for line in lines[1:]] == list(FIGURES)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.on_both_gpus
def test_selftest_passes(build, device, monkeypatch):
    monkeypatch.setenv("WEFT_THREADS", "2")
    monkeypatch.setenv("HF_TOKEN", "a secret")
    text = output(build / "weft", "selftest", "--device", device, "--json")
    report = json.loads(text)
    assert report["passed"]
    assert all(group["cases"] > 0 and not group["failures"] for group in report["groups"])
    assert report["device"]["id"].startswith(device)
    assert os.uname().release in report["system"]
    assert "WEFT_THREADS=2" in report["environment"]
    assert "a secret" not in text


def test_selftest_reports_a_failure(build, monkeypatch):
    # Too little for the long rows.
    monkeypatch.setenv("WEFT_MEMORY_LIMIT", "600000")
    done = run(build / "weft", "selftest", "--device", "cpu")
    assert done.returncode == 1
    assert done.stdout.startswith(output(build / "weft", "--version").strip())
    assert re.search(r"^reductions +FAILED", done.stdout, re.MULTILINE)
    for part in "WEFT_MEMORY_LIMIT=600000", "max_buffer_size", "(1, 200003)", "out of memory":
        assert part in done.stdout


@pytest.mark.parametrize("device", [name for name in DEVICES if name != "cpu"][:1])
def test_selftest_reaches_every_gpu_kernel(build, device, tmp_path):
    sources = (Path(__file__).parents[2] / "src" / "kernels" / "gpu").glob("*.cpp")
    launches = re.findall(r'launch\(([^,]*"[^,]*),', "".join(map(Path.read_text, sources)))
    kernels = set(re.findall(r'"(\w+)"', "".join(launches)))
    trace = tmp_path / "trace.json"
    report = output(build / "weft", "selftest", "--device", device, "--json", "--trace", trace)
    if "matrix_tiles" not in json.loads(report)["device"]["features"]:
        kernels -= {"matmul_tiles"}
    events = json.loads(trace.read_text())["traceEvents"]
    reached = {event["name"] for event in events if event["ph"] == "X"}
    # A GPU whose tiles' layout is known takes the first two, and any other the third.
    by_layout = {"attention_flash", "attention_stream", "attention_tiles"}
    assert kernels - by_layout <= reached <= kernels
    assert bool(reached & by_layout) == ("matmul_tiles" in kernels)


@pytest.mark.parametrize("device", DEVICES)
def test_profile_and_trace_agree(build, device, tmp_path):
    trace = tmp_path / "trace.json"
    arguments = ["bench", "matmul_f32", "--device", device, "--json", "--trace", trace]
    done = run(build / "weft", "--profile", *arguments)
    assert done.returncode == 0, done.stderr
    side, _ = json.loads(done.stdout)["results"][0]["inputs"][0]["shape"]
    shape = f"f32 {side}x{side} @ {side}x{side}"
    (row,) = (line for line in done.stderr.splitlines() if line.endswith(shape))
    milliseconds, _, calls, *_ = row.split()

    events = json.loads(trace.read_text())["traceEvents"]
    slices = [event for event in events if event["ph"] == "X"]
    assert all(a["ts"] + a["dur"] <= b["ts"] + 1e-4 for a, b in itertools.pairwise(slices))
    products = [event for event in slices if event["args"]["shape"] == shape]
    assert sum(each["args"].get("bytes", 0) for each in products) == int(calls) * 3 * 4 * side**2
    assert sum(each["dur"] for each in products) / 1e3 == pytest.approx(float(milliseconds), 1e-3)
    (track,) = (event for event in events if event["name"] == "thread_name")
    assert track["args"]["name"].startswith(device)


def test_profile_of_a_command_without_kernels(build):
    done = run(build / "weft", "devices", "--profile")
    assert (done.returncode, done.stderr) == (0, "No kernel ran.\n")


def test_a_bad_trace_path_fails_before_the_work(build, tmp_path):
    done = run(build / "weft", "selftest", "--trace", tmp_path / "missing" / "trace.json")
    assert (done.returncode, done.stdout) == (1, "")
    assert "missing" in done.stderr
