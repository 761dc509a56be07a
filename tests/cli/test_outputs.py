"""What the command line does when its output cannot be written."""

import json
import subprocess

import pytest


def run(build, arguments, folder):
    command = ["sh", "-c", f'exec "$0" {arguments}', build / "weft"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize("redirection", [">/dev/full", ">&-"])
@pytest.mark.parametrize("arguments", ["--help", "--version", "devices cpu --json"])
def test_full_or_closed_stdout_is_an_error(build, tmp_path, arguments, redirection):
    done = run(build, f"{arguments} {redirection}", tmp_path)
    assert done.returncode == 1 and "Cannot write to standard output" in done.stderr


def test_a_failed_run_leaves_the_old_trace(build, tmp_path):
    (tmp_path / "trace.json").write_text("old")
    assert run(build, "run missing --trace trace.json", tmp_path).returncode == 1
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("arguments", ["--trace '[a]' devices cpu", "devices cpu --trace '[a]'"])
def test_a_trace_has_the_name_that_was_given(build, tmp_path, arguments):
    assert run(build, arguments, tmp_path).returncode == 0
    assert [path.name for path in tmp_path.iterdir()] == ["[a]"]


@pytest.mark.parametrize(
    "arguments", ["devices ''", "devices cpu --trace ''", "tune --device cpu --dtype ''"]
)
def test_an_empty_value_is_not_one_left_out(build, tmp_path, arguments):
    done = run(build, arguments, tmp_path)
    assert done.returncode == 1 and not done.stdout


def test_a_trace_may_go_to_a_pipe(build, tmp_path):
    done = run(build, "devices cpu --trace /dev/fd/3 3>&1 >/dev/null", tmp_path)
    assert done.returncode == 0 and "traceEvents" in json.loads(done.stdout)
