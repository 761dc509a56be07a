"""Small random text encoders, against transformers and the formulas of sentence-transformers."""

import numpy as np
import pytest
import safetensors.torch
import torch
import transformers
import weft
from encoder_checkpoints import (
    TEXTS,
    WIDTH,
    encode,
    mean_embeddings,
    run,
    save_text_model,
)
from json_files import edit_json, write_json


def assert_close(actual, expected, tolerance=2e-5):
    np.testing.assert_allclose(np.asarray(actual), expected, rtol=0, atol=tolerance, strict=True)


def add_modules(folder, pooling, *later):
    names = ["Transformer", "Pooling", *later]
    modules = [
        {"path": f"{i}_{name}" if i else "", "type": f"sentence_transformers.models.{name}"}
        for i, name in enumerate(names)
    ]
    write_json(folder / "modules.json", modules)
    write_json(folder / "1_Pooling/config.json", pooling)


@pytest.fixture
def bert(tmp_path):
    return save_text_model(tmp_path, "bert")


@pytest.mark.parametrize("model_type", ["bert", "distilbert", "roberta", "xlm-roberta"])
def test_each_family(device, tmp_path, model_type):
    model = save_text_model(tmp_path, model_type)
    texts = [*TEXTS, "the [PAD] cat"]
    assert_close(weft.embed(tmp_path, texts, device=device), mean_embeddings(model, encode(texts)))


@pytest.mark.parametrize(("dtype", "tolerance"), [("f16", 0.01), ("bf16", 0.08)])
def test_sixteen_bits(cpu, tmp_path, bert, dtype, tolerance):
    actual = weft.embed(tmp_path, TEXTS, device=cpu, dtype=dtype)
    assert_close(actual, mean_embeddings(bert, encode(TEXTS)), tolerance)


def save_on_the_grid(bert, folder, rng, bits):
    """Gives the model weights that quantising keeps exactly."""
    highest = 2**bits - 1
    for weight in (x for x in bert.encoder.parameters() if x.ndim == 2):
        codes = rng.integers(highest, size=weight.shape)
        codes[:, 0::8], codes[:, 1::8] = 0, highest
        weight.copy_(torch.from_numpy((codes - highest / 2) / 2 ** (bits + 1)))
    bert.save_pretrained(folder)


@pytest.mark.parametrize("bits", [8, 4])
def test_quantizing_keeps_only_weights_that_its_codes_hold(cpu, tmp_path, bert, rng, bits):
    def embed():
        return np.asarray(weft.embed(tmp_path, TEXTS, device=cpu, quantize=f"int{bits}"))

    assert np.abs(embed() - mean_embeddings(bert, encode(TEXTS))).max() > 1e-3

    save_on_the_grid(bert, tmp_path, rng, bits)
    assert_close(embed(), mean_embeddings(bert, encode(TEXTS)))


def test_prefixed_and_old_names(cpu, tmp_path):
    model = save_text_model(tmp_path, "bert", transformers.AutoModelForMaskedLM)
    weights = {
        name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): value.clone()
        for name, value in model.state_dict().items()
    }
    safetensors.torch.save_file(weights, tmp_path / "model.safetensors")
    assert_close(
        weft.embed(tmp_path, TEXTS, device=cpu), mean_embeddings(model.bert, encode(TEXTS))
    )


def test_batches_keep_the_order(cpu, tmp_path, bert, rng):
    texts = [" ".join(rng.choice(["cat", "dog", "mat"], rng.integers(40))) for _ in range(50)]
    embedder = weft.Embedder.from_pretrained(tmp_path, device=cpu)
    calls = []
    actual = embedder.embed(texts, batch_size=8, on_progress=lambda *call: calls.append(call))
    assert_close(actual, mean_embeddings(bert, encode(texts)))
    assert calls == [(done, 50) for done in [*range(0, 50, 8), 50]]
    assert_close(embedder.embed(texts[7]), np.asarray(actual)[7:8])
    assert embedder.embed([]).shape == (0, WIDTH)


def pooled(hidden, mode):
    """Of one text, with no padding."""
    places = torch.arange(1, len(hidden) + 1)[:, None]
    return {
        "cls": hidden[0],
        "max": hidden.max(0).values,
        "mean": hidden.mean(0),
        "mean_sqrt_len_tokens": hidden.sum(0) / len(hidden) ** 0.5,
        "weightedmean": (hidden * places).sum(0) / places.sum(),
        "lasttoken": hidden[-1],
    }[mode]


FLAGS = ["lasttoken", "weightedmean_tokens", "mean_sqrt_len_tokens", "mean_tokens", "max_tokens"]


@pytest.mark.parametrize(
    ("config", "modes"),
    [
        (
            {f"pooling_mode_{flag}": True for flag in [*FLAGS, "cls_token"]},
            ["cls", "max", "mean", "mean_sqrt_len_tokens", "weightedmean", "lasttoken"],
        ),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, ["cls"]),
        ({"pooling_mode": "max"}, ["max"]),
        ({"pooling_mode": ["lasttoken", "cls"]}, ["lasttoken", "cls"]),
    ],
)
def test_pooling(cpu, tmp_path, bert, config, modes):
    add_modules(tmp_path, config)
    states = [run(bert, encode([text])).last_hidden_state[0] for text in TEXTS]
    expected = torch.stack([torch.cat([pooled(h, mode) for mode in modes]) for h in states])
    assert_close(weft.embed(tmp_path, TEXTS, device=cpu), expected.numpy(), 5e-5)


def test_dense_and_normalize(cpu, tmp_path, bert, rng):
    save_on_the_grid(bert, tmp_path, rng, 8)
    add_modules(tmp_path, {"pooling_mode": "mean"}, "Dense", "Normalize")
    dense = torch.nn.Linear(WIDTH, 10).requires_grad_(False)
    config = {"out_features": 10, "activation_function": "torch.nn.modules.activation.Tanh"}
    write_json(tmp_path / "2_Dense/config.json", config)
    weights = {"linear.weight": dense.weight, "linear.bias": dense.bias}
    safetensors.torch.save_file(weights, tmp_path / "2_Dense/model.safetensors")
    mean = torch.from_numpy(mean_embeddings(bert, encode(TEXTS)))
    expected = torch.nn.functional.normalize(dense(mean).tanh())
    assert_close(weft.embed(tmp_path, TEXTS, device=cpu), expected.numpy())
    assert_close(weft.embed(tmp_path, TEXTS, device=cpu, quantize="int8"), expected.numpy())


def test_length_case_and_prompt(cpu, tmp_path, bert, capfd):
    add_modules(tmp_path, {"pooling_mode": "mean"})
    write_json(tmp_path / "sentence_bert_config.json", {"max_seq_length": 9, "do_lower_case": True})
    prompts = {"prompts": {"query": "a "}, "default_prompt_name": "query"}
    write_json(tmp_path / "config_sentence_transformers.json", prompts)
    batch = encode([f"a {text}".lower() for text in TEXTS], truncation=True, max_length=9)
    assert_close(weft.embed(tmp_path, TEXTS, device=cpu), mean_embeddings(bert, batch))
    assert "Truncated to the model's 9 tokens: input 2 of 5" in capfd.readouterr().err


@pytest.mark.parametrize(("model_type", "limit"), [("bert", 42), ("roberta", 40)])
def test_a_long_text_is_cut_to_the_positions(cpu, tmp_path, model_type, limit):
    model = save_text_model(tmp_path, model_type)
    texts = ["the cat sat " * 30]
    expected = mean_embeddings(model, encode(texts, truncation=True, max_length=limit))
    assert_close(weft.embed(tmp_path, texts, device=cpu), expected)


def test_forward_compiles_with_no_tokenizer(cpu, tmp_path, bert):
    (tmp_path / "tokenizer.json").unlink()
    embedder = weft.Embedder.from_pretrained(tmp_path, device=cpu, load_tokenizer=False)
    compiled = weft.compile(embedder.forward)
    for texts in [TEXTS, TEXTS[::-1]]:
        batch = encode(texts, text_pair=TEXTS)
        keys = ["input_ids", "attention_mask", "token_type_ids"]
        arrays = [weft.asarray(batch[key].numpy(), device=cpu) for key in keys]
        hidden = compiled(*arrays)
        assert_close(hidden, run(bert, batch).last_hidden_state.numpy())
        assert_close(embedder.pool(hidden, arrays[1]), mean_embeddings(bert, batch))
    with pytest.raises(ValueError, match="load_tokenizer"):
        embedder.embed("the cat")


def test_bad_arguments(cpu, tmp_path, bert):
    embedder = weft.Embedder.from_pretrained(tmp_path, device=cpu)
    ids = weft.asarray([[2, 5, 3]], device=cpu)
    for call, error, message in [
        (lambda: embedder.embed(["a", None]), TypeError, "input 2 of 2.*NoneType"),
        (lambda: embedder.embed(["a", "\ud800"]), ValueError, "input 2 of 2 is not UTF-8"),
        (lambda: embedder.embed("a", batch_size=0), ValueError, "batch size is 0"),
        (lambda: embedder.embed("a", on_progress=lambda *_: 1 / 0), ZeroDivisionError, "zero"),
        (lambda: embedder.forward(ids[0]), ValueError, r"shape \(3,\)"),
        (lambda: embedder.forward(weft.tile(ids, (1, 15))), ValueError, "1 to 42 tokens"),
        (lambda: embedder.forward(ids, ids[:, :2]), ValueError, "attention_mask"),
        (lambda: embedder.forward(ids / 2), TypeError, "not integers"),
        (lambda: np.asarray(embedder.forward(ids * 1000)), IndexError, "000"),
    ]:
        with pytest.raises(error, match=message):
            call()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model_type": "mpnet"}, "mpnet.*supports bert"),
        ({"position_embedding_type": "relative_key"}, "position_embedding_type"),
        ({"is_decoder": True}, "is_decoder"),
        ({"num_attention_heads": 5}, "5 heads"),
        ({"intermediate_size": 50}, "has shape"),
    ],
)
def test_configs_that_cannot_be_followed(cpu, tmp_path, bert, changes, message):
    edit_json(tmp_path / "config.json", **changes)
    with pytest.raises(OSError, match=message):
        weft.Embedder.from_pretrained(tmp_path, device=cpu)


def test_an_unknown_module_is_refused(cpu, tmp_path, bert):
    add_modules(tmp_path, {"pooling_mode": "mean"}, "LayerNorm")
    with pytest.raises(OSError, match="LayerNorm"):
        weft.Embedder.from_pretrained(tmp_path, device=cpu)
