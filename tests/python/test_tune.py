"""`weft.tune`, and `weft tune`."""

import json
import os
import pty
import signal
import subprocess
import sys

import pytest
import transformers
import weft
from chosen_devices import DEVICES
from encoder_checkpoints import save_image_model, save_text_model

GPUS = [name for name in DEVICES if name != "cpu"]
# Each candidate is a kernel to compile, so one GPU stands for all.
on_one_gpu = pytest.mark.parametrize("gpu", GPUS[:1])

WORK = """
import json, signal, sys
import numpy as np
import weft

rng = np.random.default_rng(0)
values = [rng.standard_normal((48, 48), np.float32) for _ in range(2)]
a, b = (weft.asarray(x, device=sys.argv[1]) for x in values)
"""
TUNE = """
(tuned,) = weft.tune(lambda: a @ b, device=a.device)
print(json.dumps([tuned.problem, tuned.usual, tuned.winner, tuned.seconds]))
"""
INTERRUPTED = """
weft.tune(lambda: a @ b, device=a.device, on_progress=lambda *_: signal.raise_signal(signal.SIGINT))
"""
SHOW_KERNEL = """
print(weft.explain(a @ b).code)
np.testing.assert_allclose(np.asarray(a @ b), np.matmul(*values), atol=1e-4)
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Where the winners of new processes go."""
    monkeypatch.setenv("WEFT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "tuning"


def run(*command, **environment):
    return subprocess.run(
        command, capture_output=True, text=True, timeout=600, env=os.environ | environment
    )


def python(code, device, **environment):
    done = run(sys.executable, "-c", WORK + code, device, **environment)
    assert done.returncode == 0, done.stderr
    return done.stdout


@on_one_gpu
def test_winners_are_stored_and_a_new_process_uses_them(gpu, folder):
    untuned = python(SHOW_KERNEL, gpu)
    problem, usual, winner, seconds = json.loads(python(TUNE, gpu))
    assert seconds[winner] <= seconds[usual]
    (file,) = folder.glob("*.txt")
    heading, line = file.read_text().splitlines()
    assert line == f"{problem}\t{'' if winner == usual else winner}"

    # Timing picks the winner, so the test names one that is not the usual.
    chosen = f"{problem}\t{min(set(seconds) - {usual})}\n"
    file.write_text(f"{heading}\n{chosen}")
    assert python(SHOW_KERNEL, gpu) != untuned
    assert python(SHOW_KERNEL, gpu, WEFT_DISABLE="tuning") == untuned

    oversized = f"{heading}\n{chosen}" + "\0" * 2**24
    for damaged in f"\0\0\0\n{chosen}", f"{heading}\n\t\t\n{problem}\tno such kernel", oversized:
        file.write_text(damaged)
        assert python(SHOW_KERNEL, gpu) == untuned


@on_one_gpu
def test_ctrl_c_stores_nothing(gpu, folder):
    done = run(sys.executable, "-c", WORK + INTERRUPTED, gpu)
    assert "KeyboardInterrupt" in done.stderr
    assert not folder.exists()


def test_an_error_of_the_workload_reaches_the_caller(cpu):
    with pytest.raises(ZeroDivisionError):
        weft.tune(lambda: 1 / 0, device=cpu)


@on_one_gpu
def test_ctrl_c_ends_the_command(build, gpu, folder):
    command = [build / "weft", "tune", "--device", gpu]
    screen, terminal = pty.openpty()
    with subprocess.Popen(command, stderr=terminal) as process, os.fdopen(screen, "rb", 0) as shown:
        os.close(terminal)
        text = b""
        while b"Tuning" not in text:  # the progress bar
            text += shown.read(256)
        process.send_signal(signal.SIGINT)
        assert process.wait(600) == 130
    assert not folder.exists()


@on_one_gpu
@pytest.mark.long_on(*GPUS)
def test_the_command_reports_what_it_stored(build, gpu, folder):
    report = json.loads(run(build / "weft", "tune", "--device", gpu, "--json").stdout)
    assert report["folder"] == str(folder)
    problems = {tuned["problem"] for tuned in report["problems"]}
    assert {"matmul", "convolution"} <= {problem.split()[0] for problem in problems}
    (file,) = folder.glob("*.txt")
    assert {line.split("\t")[0] for line in file.read_text().splitlines()[1:]} == problems


def save_language_model(path):
    config = transformers.GPT2Config(n_embd=16, n_layer=1, n_head=2, n_positions=32)
    transformers.GPT2LMHeadModel(config).save_pretrained(path)


@pytest.mark.parametrize(
    "save",
    [
        None,
        lambda path: save_text_model(path, "bert"),
        lambda path: save_text_model(path, "bert", transformers.AutoModelForSequenceClassification),
        lambda path: save_image_model(path, "resnet"),
        save_language_model,
    ],
)
def test_the_command_runs_each_kind_of_model(build, folder, tmp_path, save):
    if save:
        save(tmp_path)
    done = run(build / "weft", "tune", *([tmp_path] if save else []), "--device", "cpu")
    assert (done.returncode, done.stderr) == (0, "")
    assert "Nothing was stored" in done.stdout
    assert not folder.exists()


@pytest.mark.parametrize(
    ("arguments", "named"),
    [(["--dtype", "i8"], "f16"), (["--quantize", "int8"], "MODEL"), (["--device", "loom"], "loom")],
)
def test_the_command_refuses_what_it_cannot_follow(build, arguments, named):
    done = run(build / "weft", "tune", *arguments)
    assert (done.returncode, done.stdout) == (1, "")
    assert named in done.stderr
