"""The ways in for a user: `make run`, and the C++ start's project after an install."""

import os
import subprocess

from pages import ROOT, first_block


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_make_run_passes_the_model_and_prompt_as_text(tmp_path):
    echo = tmp_path / "weft"
    echo.write_text("#!/bin/sh\nprintf '%s\\0' \"$@\"\n")
    echo.chmod(0o755)
    model = "my models/it's #1"
    prompt = '--help "$HOME" $(shell echo a) `echo b`; 5% \\n é\nnext'

    options = ["--assume-old=weft", f"BUILD={tmp_path}", f"MODEL={model}", f"PROMPT={prompt}"]
    output = run("make", "-s", "run", *options, cwd=ROOT)
    assert output.split("\0")[-4:] == ["--", model, prompt, ""]


def test_installed_weft_can_be_moved_and_needs_no_private_prefix(build, tmp_path):
    run("cmake", "--install", build, "--prefix", tmp_path / "first")
    prefix = (tmp_path / "first").rename(tmp_path / "moved here")
    source, consumer = tmp_path / "hello", tmp_path / "hello" / "build"
    source.mkdir()
    (source / "CMakeLists.txt").write_text(first_block("start-cpp.md", "cmake"))
    (source / "main.cpp").write_text(first_block("start-cpp.md", "cpp"))
    run("cmake", "-S", source, "-B", consumer, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", consumer)

    plain = {"PATH": os.environ["PATH"], "WEFT_DEVICE": "cpu"}
    assert run(consumer / "hello", env=plain) == first_block("start-cpp.md", "text")
    listing = run(prefix / "bin" / "weft", "devices", env=plain)
    assert "cpu" in listing
    assert "WEFT_WGPU_NATIVE" not in listing
    for program in [consumer / "hello", prefix / "bin" / "weft"]:
        assert ".deps" not in run("ldd", program, env=plain)
