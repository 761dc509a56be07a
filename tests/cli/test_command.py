"""The command line and the examples. tests/models covers what `weft generate` computes."""

import json
import os
import re
import subprocess

import pytest
from chosen_devices import DEVICES
from tokenizers import Tokenizer

GPT2 = "openai-community/gpt2"


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)


def output(*command):
    done = run(*command)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    return done.stdout


def test_version_and_help(build):
    assert re.fullmatch(r"weft \d+\.\d+\.\d+\n", output(build / "weft", "--version"))
    assert "--top-p" in output(build / "weft", "generate", "--help")


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["weave"], "weave"),
        (["generate", "model"], "PROMPT"),
        (["devices", "--all"], "--all"),
        (["bench", "knit"], "matmul_f16"),
        (["bench", "device", "copy"], "no other case"),
        (["bench", "copy", "--device", "abacus"], "abacus"),
    ],
)
def test_wrong_usage_gives_one_line(build, arguments, named):
    done = run(build / "weft", *arguments)
    assert done.returncode in (1, 2)
    assert done.stdout == ""
    (line,) = done.stderr.splitlines()
    assert named in line


@pytest.mark.parametrize("option", ["--max-tokens", "--top-k", "--seed"])
@pytest.mark.parametrize("text", ["", "0x10", "1.5", "true", "18446744073709551616"])
def test_an_integer_must_be_decimal(build, tmp_path, option, text):
    done = run(build / "weft", "generate", tmp_path, "hi", option, text)
    assert done.returncode == 2
    assert f'{option}: "{text}" is not' in done.stderr


@pytest.mark.parametrize("option", ["--temperature", "--top-p"])
def test_a_number_must_not_be_empty(build, tmp_path, option):
    done = run(build / "weft", "generate", tmp_path, "hi", option, "")
    assert done.returncode == 2
    assert option in done.stderr


@pytest.mark.hub
def test_arguments_mean_what_they_say(build):
    options = ["--max-tokens", "010", "--top-k", "011", "--seed", "012", "--ignore-eos", "--json"]
    command = [build / "weft", "generate", "--device", "cpu", *options, "--", GPT2, "++"]
    report = json.loads(output(*command))
    assert (len(report["tokens"]), report["top_k"], report["seed"]) == (10, 11, 12)
    assert report["prompt_tokens"] == Tokenizer.from_pretrained(GPT2).encode("++").ids


def test_libraries_do_not_come_from_the_current_folder(build, tmp_path):
    (tmp_path / "libc.so.6").write_text("not a library")
    done = run(build / "weft", "--version", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("device", DEVICES)
def test_bench_counts_the_work(build, device):
    report = output(build / "weft", "bench", "copy", "matmul_f32", "--device", device, "--json")
    copy, matmul = json.loads(report)["results"]
    (words,), (side, _) = copy["inputs"][0]["shape"], matmul["inputs"][0]["shape"]
    assert (copy["unit"], copy["dispatches"], matmul["unit"]) == ("GB/s", 1, "TFLOP/s")
    assert copy["rate"] * copy["seconds"] * 1e9 == pytest.approx(2 * 4 * words)
    assert matmul["rate"] * matmul["seconds"] * 1e12 == pytest.approx(2 * side**3)


def test_the_array_example(build):
    # The mean of gelu over a normal of variance 2 is 0.46.
    assert 0.3 < float(output(build / "examples/arrays").split()[-1]) < 0.65


@pytest.mark.hub
def test_the_streaming_example(build):
    example = build / "examples/stream_text"
    done = run(example, GPT2, "The loom is", env=os.environ | {"WEFT_DEVICE": "cpu"})
    assert done.returncode == 0, done.stderr
    assert re.fullmatch(r".*\n\[\S+ tokens/s\]\n", done.stdout, re.DOTALL)
    assert run(example).stderr.startswith("Usage")
