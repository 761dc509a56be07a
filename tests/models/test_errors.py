"""Each fault gives one clear line and a non-zero exit."""

import pytest
import torch
from checkpoints import random_model, save
from json_files import edit_json
from safetensors.torch import load_file, save_file


def edit_weights(folder, name, change):
    """A change that returns None removes the weight."""
    weights = load_file(folder / "model.safetensors")
    weights[name] = change(weights[name])
    kept = {key: value for key, value in weights.items() if value is not None}
    save_file(kept, folder / "model.safetensors")


def test_a_missing_folder(any_weft, tmp_path):
    assert "absent" in any_weft.error(tmp_path / "absent", "hi", HF_HUB_OFFLINE="1")


@pytest.mark.parametrize("file", ["config.json", "tokenizer.json", "model.safetensors"])
@pytest.mark.parametrize("damage", ["missing", "empty", "truncated"])
def test_a_damaged_file(any_weft, llama, file, damage):
    contents = (llama / file).read_bytes()
    (llama / file).unlink()
    if damage != "missing":
        (llama / file).write_bytes(contents[: len(contents) // 2 if damage == "truncated" else 0])
    assert file in any_weft.error(llama, "hi")


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"model_type": "mamba"}, "mamba"),
        ({"model_type": "a\x1b[2J\r\0\nb"}, r'"a\x1b[2J\x0d\x00 b"'),
        ({"architectures": ["LlamaForSequenceClassification"]}, "LlamaForSequenceClassification"),
        ({"quantization_config": {"quant_method": "awq"}}, "quantization_config"),
        ({"rope_scaling": {"type": "dynamic", "factor": 2.0}}, "dynamic"),
        ({"rope_parameters": {"rope_type": "longrope"}}, "longrope"),
        ({"rope_parameters": {"rope_type": "linear"}}, "factor"),
        ({"rope_parameters": {"full_attention": {"rope_theta": 5.0}}}, "rope_parameters"),
        ({"partial_rotary_factor": 0.5}, "partial_rotary_factor"),
        ({"rope_interleaved": True}, "rope_interleaved"),
        ({"is_causal": False}, "is_causal"),
        ({"hidden_act": "xielu"}, "xielu"),
        ({"num_attention_heads": 0}, "num_attention_heads"),
        ({"num_key_value_heads": 3}, "num_key_value_heads"),
        ({"num_hidden_layers": 2 * 10**9}, "num_hidden_layers"),
        ({"head_dim": 15}, "head_dim"),
        ({"hidden_size": "wide"}, "hidden_size"),
        ({"model_type": "qwen2", "layer_types": ["linear_attention"] * 2}, "linear_attention"),
        ({"model_type": "qwen2", "layer_types": ["full_attention"]}, "layer_types"),
    ],
)
def test_a_config_is_refused_before_the_weights_are_needed(any_weft, llama, changes, named):
    (llama / "model.safetensors").unlink()
    edit_json(llama / "config.json", **changes)
    assert named in any_weft.error(llama, "hi")


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        ("model.layers.1.mlp.up_proj.weight", lambda x: x[:100], ["(100, 64)", "(104, 64)"]),
        ("model.norm.weight", lambda x: x.to(torch.int8), ["i8"]),
        ("model.norm.weight", lambda x: None, []),
        ("lm_head.weight", lambda x: None, []),
    ],
)
def test_a_weight_that_does_not_fit_the_config(any_weft, llama, name, change, words):
    edit_weights(llama, name, change)
    message = any_weft.error(llama, "hi")
    assert all(word in message for word in [name, *words]), message


@pytest.mark.parametrize(
    ("options", "named"),
    [
        (["--device", "abacus"], "abacus"),
        (["--device", "vulkan:99"], "vulkan:99"),
        (["--dtype", "f12"], "f12"),
        (["--dtype", "i32"], "i32"),
        (["--temperature", "-1"], "temperature"),
        (["--temperature", "nan"], "temperature"),
        (["--temperature", "warm"], "temperature"),
        (["--top-k", "-3"], "top-k"),
        (["--top-p", "1.5"], "top-p"),
        (["--max-tokens", "-1"], "max-tokens"),
        (["--seed", "-1"], "seed"),
        (["--stop", ""], "stop"),
    ],
)
def test_a_bad_option(any_weft, llama, options, named):
    assert named in any_weft.error(llama, "hi", *options)


def test_a_prompt_past_the_context(any_weft, llama):
    message = any_weft.error(llama, "x" * 2049)
    assert "2049" in message
    assert "context of 2048" in message


def test_an_empty_prompt_without_bos(any_weft, llama):
    for file in ("config.json", "generation_config.json"):
        edit_json(llama / file, bos_token_id=None)
    assert "empty" in any_weft.error(llama, "")


def test_a_tokenizer_larger_than_the_model(any_weft, tmp_path):
    save(random_model("llama", vocab_size=200, bos_token_id=1, eos_token_id=2), tmp_path)
    assert "vocabulary" in any_weft.error(tmp_path, "a b")


def test_too_little_memory(weft, tmp_path):
    save(random_model("llama", vocab_size=160_000).half(), tmp_path)  # 78 MiB in f32
    message = weft.error(tmp_path, "hi", "--dtype", "f32", WEFT_MEMORY_LIMIT="64M")
    assert "out of memory" in message
    assert "Try --dtype f16" in message
    assert weft.run(tmp_path, "hi", "--max-tokens", 2, WEFT_MEMORY_LIMIT="64M").returncode == 0
    assert "--dtype" not in weft.error(tmp_path, "hi", WEFT_MEMORY_LIMIT="16M")


def test_too_little_memory_for_the_cache(weft, llama):
    edit_json(llama / "config.json", max_position_embeddings=10**6)
    assert "out of memory" in weft.error(llama, "x" * 100_000, WEFT_MEMORY_LIMIT="16M")


@pytest.mark.parametrize("options", [[], ["--temperature", 1, "--top-p", 0.9]])
def test_overflow_in_f16(weft, llama, options):
    edit_weights(llama, "model.layers.0.mlp.down_proj.weight", lambda x: x * 1e6)
    assert "--dtype bf16" in weft.error(llama, "hi", "--dtype", "f16", *options)
