"""`weft generate` on small random models."""

import json
import os
import pty
import signal
import subprocess

import pytest
import torch
from checkpoints import (
    BOS,
    byte_tokenizer,
    error,
    greedy_tokens,
    random_model,
    reference_logits,
    save,
)
from json_files import edit_json

PROMPT = 'A "loom"\\\n\té 🧵'


def encode(text):
    return byte_tokenizer().encode(text).ids


def test_json_matches_transformers(weft, llama):
    run = weft.generate(llama, PROMPT, "--max-tokens", 24)
    assert run["prompt_tokens"] == encode(PROMPT)
    assert run["tokens"] == greedy_tokens(llama, encode(PROMPT), 24)
    assert run["text"] == byte_tokenizer().decode(run["tokens"])
    assert run["device"].startswith(weft.device)
    assert run["prefill_tokens_per_s"] > 0
    assert run["decode_tokens_per_s"] > 0


def test_any_text_is_valid_json_and_streams_the_same(any_weft, llama):
    options = ["--temperature", 100, "--seed", 1, "--max-tokens", 1500, "--ignore-eos"]
    run = any_weft.generate(llama, PROMPT, *options)
    assert {'"', "\\", "\n", "\0", "\ufffd"} <= set(run["text"])
    assert run["text"] == byte_tokenizer().decode(run["tokens"])
    streamed = any_weft.run(llama, PROMPT, *options)
    assert (streamed.stdout.decode(), streamed.stderr) == (run["text"] + "\n", b"")


def test_a_prompt_of_several_chunks(weft, llama):
    prompt = "".join(f"{number * number} " for number in range(220))
    assert len(prompt) > 2 * 512
    run = weft.generate(llama, prompt, "--max-tokens", 6)
    assert run["tokens"] == greedy_tokens(llama, encode(prompt), 6)


def test_the_cache_grows_while_generating(any_weft, llama):
    edit_json(llama / "config.json", max_position_embeddings=4096)
    run = any_weft.generate(llama, "x" * 250, "--max-tokens", 2100, "--ignore-eos")
    assert run["plans_built_while_decoding"] > 0
    logits = reference_logits(llama, run["prompt_tokens"] + run["tokens"][:-1])[249:]
    chosen = logits[range(2100), run["tokens"]]
    # Among so many tokens, two may be too close to tell apart.
    assert error(chosen, logits.max(1).values) < 1e-4


@pytest.mark.parametrize("model_type", ["gpt2", "llama", "qwen2", "qwen3"])
def test_decoding_is_planned_once_and_fused(weft, model_type, tmp_path):
    def decode(layers):
        folder = save(random_model(model_type, num_hidden_layers=layers), tmp_path / str(layers))
        run = weft.generate(folder, "abc", "--max-tokens", 12, "--ignore-eos")
        assert run["layers"] == layers
        assert run["kernels_compiled_while_decoding"] == run["plans_built_while_decoding"] == 0
        return run["dispatches_per_token"]

    assert 0 < (decode(4) - decode(2)) / 2 <= 8


def test_seeds(weft, llama):
    def sample(*options):
        shape = ["--temperature", 0.9, "--top-k", 40, "--top-p", 0.95, "--max-tokens", 16]
        run = weft.generate(llama, PROMPT, *shape, "--ignore-eos", *options)
        assert run["kernels_compiled_while_decoding"] == run["plans_built_while_decoding"] == 0
        return run

    unseeded = sample()
    assert sample("--seed", unseeded["seed"])["tokens"] == unseeded["tokens"]
    assert sample()["tokens"] != unseeded["tokens"]


@pytest.mark.parametrize("option", [("--top-k", 1), ("--top-p", 0), ("--temperature", 1e-60)])
def test_the_narrowest_sampling_is_greedy(any_weft, llama, option):
    run = any_weft.generate(llama, PROMPT, "--max-tokens", 12, *option)
    assert run["temperature"] > 0
    assert run["tokens"] == greedy_tokens(llama, encode(PROMPT), 12)


@pytest.mark.parametrize(
    ("do_sample", "options", "expected"),
    [
        (False, [], (0, 0, 1)),
        (False, ["--top-k", 5], (1, 5, 1)),
        (True, [], (0.6, 50, 0.9)),
        (True, ["--top-p", 0.5], (0.6, 50, 0.5)),
        (True, ["--temperature", 2], (2, 0, 1)),
    ],
)
def test_sampling_defaults(any_weft, llama, do_sample, options, expected):
    edit_json(llama / "generation_config.json", do_sample=do_sample, temperature=0.6, top_p=0.9)
    run = any_weft.generate(llama, PROMPT, "--max-tokens", 1, *options)
    assert (run["temperature"], run["top_k"], run["top_p"]) == expected


@pytest.mark.parametrize("file", ["generation_config.json", "config.json"])
def test_eos(any_weft, llama, file):
    tokens = greedy_tokens(llama, encode(PROMPT), 12)
    if file == "config.json":
        (llama / "generation_config.json").unlink()
    edit_json(llama / file, eos_token_id=tokens[5] if file == "config.json" else [260, tokens[5]])
    run = any_weft.generate(llama, PROMPT, "--max-tokens", 12)
    assert (run["tokens"], run["finish_reason"]) == (tokens[: tokens.index(tokens[5]) + 1], "eos")
    run = any_weft.generate(llama, PROMPT, "--max-tokens", 12, "--ignore-eos")
    assert (run["tokens"], run["finish_reason"]) == (tokens, "max_tokens")


def test_stop_strings(any_weft, llama):
    options = ["--temperature", 100, "--seed", 1, "--max-tokens", 200, "--ignore-eos"]
    text = any_weft.generate(llama, PROMPT, *options)["text"]
    runs = [text[start : start + 3] for start in range(10, 100)]
    stop = next(run for run in runs if run.isascii() and run.isprintable() and run[0] != "-")
    stops = ["--stop", "[INST]", "--stop", stop]
    run = any_weft.generate(llama, PROMPT, *options, *stops)
    assert (run["text"], run["finish_reason"]) == (text[: text.index(stop)], "stop_string")
    assert any_weft.run(llama, PROMPT, *options, *stops).stdout.decode() == run["text"] + "\n"
    # Text that only begins a stop string is released, also at the very end.
    near_misses = ["--stop", stop[:2] + "never", "--stop", text[-1] + "never"]
    assert any_weft.generate(llama, PROMPT, *options, *near_misses)["text"] == text


def test_the_end_of_the_context(weft, tmp_path):
    run = weft.generate(save(random_model("gpt2"), tmp_path), "x" * 90, "--ignore-eos")
    assert run["finish_reason"] == "context_full"
    assert run["tokens"] == greedy_tokens(tmp_path, run["prompt_tokens"], 6, eos_token_id=None)


@pytest.mark.parametrize("prompt", ["", "bench", "[a,b]", " ", "007"])
def test_prompts_are_taken_as_given(any_weft, llama, prompt):
    run = any_weft.generate(llama, prompt, "--max-tokens", 0)
    assert (run["prompt_tokens"], run["tokens"], run["text"]) == (encode(prompt) or [BOS], [], "")


def test_the_default_dtype_is_the_checkpoints(weft, tmp_path):
    model = random_model("llama", tie_word_embeddings=True).to(torch.bfloat16)
    run = weft.generate(save(model, tmp_path), PROMPT, "--max-tokens", 1)
    assert (run["dtype"], run["weight_bytes"]) == ("bf16", 2 * model.num_parameters())


def test_ctrl_c(weft, llama):
    edit_json(llama / "config.json", max_position_embeddings=10**7)
    command = weft.command(llama, PROMPT, "--max-tokens", 10**6, "--ignore-eos")
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            assert process.stdout.read(1)
            process.send_signal(signal.SIGINT)
            output, errors = process.communicate(timeout=120)
        finally:
            process.kill()
    assert (process.returncode, output[-1:], errors) == (130, b"\n", b"")


def test_progress_goes_to_a_terminal(any_weft, llama):
    screen, terminal = pty.openpty()
    command = any_weft.command(llama, PROMPT, "--max-tokens", 2, "--json")
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=terminal, timeout=120, check=True)
    os.close(terminal)
    drawn = os.read(screen, 65536)
    os.close(screen)
    assert b"Loading [" in drawn
    assert drawn.endswith(b"\r\033[K")
    assert len(json.loads(done.stdout)["tokens"]) == 2
