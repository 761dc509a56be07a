"""Each architecture and setting against transformers, in prefill and in cached decoding."""

from dataclasses import dataclass, field

import pytest
import torch
from checkpoints import error, random_ids, random_model, reference_logits, save
from json_files import edit_json
from safetensors.torch import load_file, save_file

TOLERANCES = {"f32": 1e-4, "f16": 1e-2, "bf16": 8e-2}

# A prefill, a second one onto the cache, and then single tokens.
LENGTHS = [19, 19, 1, 1, 1]
IDS = random_ids(sum(LENGTHS))


def rope(rope_type, **parameters):
    return {"rope_parameters": {"rope_type": rope_type, "rope_theta": 500.0} | parameters}


NO_SCALING = rope("default")
TRAINED = {"original_max_position_embeddings": 32}
LLAMA3 = {"factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0} | TRAINED
YARN = {"factor": 4.0} | TRAINED
WINDOW = {"use_sliding_window": True, "sliding_window": 7}
NO_WINDOW = {"layer_types": ["full_attention"] * 2}


@dataclass
class Variant:
    model_type: str
    settings: dict = field(default_factory=dict)
    # Rewrites config.json into the form that older versions of transformers saved.
    remove: tuple = ()
    add: dict = field(default_factory=dict)
    # Each of these changes to the config must move the reference far, or the test proves nothing.
    mistakes: tuple = ()


VARIANTS = {
    "gpt2": Variant("gpt2"),
    "gpt2_switches": Variant(
        "gpt2",
        {"scale_attn_by_inverse_layer_idx": True, "activation_function": "relu", "n_inner": 72},
        mistakes=({"scale_attn_by_inverse_layer_idx": False}, {"activation_function": "gelu"}),
    ),
    "gpt2_unscaled_untied": Variant(
        "gpt2",
        {"scale_attn_weights": False, "tie_word_embeddings": False, "activation_function": "gelu"},
        mistakes=({"scale_attn_weights": True},),
    ),
    "llama2": Variant(
        "llama",
        {"num_key_value_heads": 4},
        remove=("num_key_value_heads", "head_dim", "rope_parameters", "tie_word_embeddings"),
    ),
    "llama_biases": Variant("llama", {"attention_bias": True, "mlp_bias": True, "head_dim": 24}),
    "llama_linear": Variant(
        "llama",
        remove=("rope_parameters",),
        add={"rope_theta": 500, "rope_scaling": {"type": "linear", "factor": 4}},
        mistakes=({"rope_scaling": None}, {"rope_theta": 10000}),
    ),
    "llama3": Variant(
        "llama", rope("llama3", **LLAMA3) | {"tie_word_embeddings": True}, mistakes=(NO_SCALING,)
    ),
    "llama3_old_config": Variant(
        "llama",
        remove=("rope_parameters",),
        add={"rope_theta": 500.0, "rope_scaling": {"rope_type": "llama3"} | LLAMA3},
        mistakes=({"rope_scaling": None},),
    ),
    "mistral": Variant("mistral", {"sliding_window": 7}, mistakes=({"sliding_window": 8},)),
    "mistral_no_window": Variant("mistral", {"sliding_window": None, "num_key_value_heads": 1}),
    "qwen2_unused_window": Variant(
        "qwen2", remove=("layer_types",), add={"sliding_window": 7, "max_window_layers": 0}
    ),
    "qwen2_window": Variant(
        "qwen2",
        WINDOW | {"max_window_layers": 1},
        remove=("layer_types",),
        mistakes=(NO_WINDOW, {"max_window_layers": 0}),
    ),
    "qwen2_yarn": Variant(
        "qwen2",
        rope("yarn", **YARN),
        mistakes=(NO_SCALING, rope("yarn", **YARN, attention_factor=1.0)),
    ),
    "qwen3": Variant("qwen3", {"tie_word_embeddings": True}, remove=("head_dim",)),
    "qwen3_layer_types_yarn": Variant(
        "qwen3",
        WINDOW
        | {"layer_types": ["sliding_attention", "full_attention"]}
        | {"head_dim": 32, "attention_bias": True}
        | rope("yarn", **YARN, beta_fast=4, truncate=False, mscale=2.0, mscale_all_dim=0.5),
        mistakes=(NO_WINDOW, rope("yarn", **YARN)),
    ),
}


def save_variant(variant, folder):
    save(random_model(variant.model_type, **variant.settings), folder)
    edit_json(folder / "config.json", variant.remove, **variant.add)
    return folder


def assert_matches(weft, folder, ids=IDS, lengths=LENGTHS, dtype="f32"):
    actual = weft.logits(folder, ids, lengths, dtype).split(lengths)
    expected = reference_logits(folder, ids).split(lengths)
    errors = [error(*pair) for pair in zip(actual, expected, strict=True)]
    assert all(each < TOLERANCES[dtype] for each in errors), errors


@pytest.mark.parametrize("name", VARIANTS)
def test_variant(weft, name, tmp_path):
    assert_matches(weft, save_variant(VARIANTS[name], tmp_path))


@pytest.mark.parametrize(
    ("name", "mistake"), [(name, each) for name in VARIANTS for each in VARIANTS[name].mistakes]
)
def test_a_mistake_would_be_seen(name, mistake, tmp_path):
    right = reference_logits(save_variant(VARIANTS[name], tmp_path), IDS)
    edit_json(tmp_path / "config.json", **mistake)
    wrong = reference_logits(tmp_path, IDS)
    for pair in zip(wrong.split(LENGTHS), right.split(LENGTHS), strict=True):
        assert error(*pair) > 100 * TOLERANCES["f32"]


@pytest.mark.parametrize("dtype", ["f16", "bf16"])
@pytest.mark.parametrize("name", ["gpt2", "llama3"])
def test_16_bit_types(weft, name, dtype, tmp_path):
    assert_matches(weft, save_variant(VARIANTS[name], tmp_path), dtype=dtype)


@pytest.mark.parametrize("stored", [torch.float16, torch.bfloat16, torch.float64])
def test_conversion_at_load(any_weft, stored, tmp_path):
    assert_matches(any_weft, save(random_model("llama").to(stored), tmp_path))


@pytest.mark.parametrize("name", ["llama3", "mistral"])
def test_cache_growth(weft, name, tmp_path):
    lengths = [254, 1, 1, 1, 1, 300, 1]  # grows past 256 while decoding, and past 512 in a prefill
    assert_matches(weft, save_variant(VARIANTS[name], tmp_path), random_ids(sum(lengths)), lengths)


def test_sharded_and_tied(weft, tmp_path):
    save(random_model("llama", tie_word_embeddings=True), tmp_path, max_shard_size="80KB")
    assert len(list(tmp_path.glob("*.safetensors"))) > 2
    assert "lm_head" not in (tmp_path / "model.safetensors.index.json").read_text()
    assert_matches(weft, tmp_path)


def test_a_stored_head_that_differs_is_used_though_tied(any_weft, llama):
    edit_json(llama / "config.json", tie_word_embeddings=True)
    assert_matches(any_weft, llama)


def test_gpt2_without_prefix_or_tokenizer(any_weft, tmp_path):
    random_model("gpt2").transformer.save_pretrained(tmp_path)
    path = tmp_path / "model.safetensors"
    weights = load_file(path)
    assert "wte.weight" in weights
    save_file(weights | {"h.0.attn.bias": torch.ones(1, 1, 96, 96)}, path, {"format": "pt"})
    assert_matches(any_weft, tmp_path)
