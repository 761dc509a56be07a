"""Quantised models, against transformers on weights that NumPy dequantised."""

import shutil
import subprocess

import numpy as np
import pytest
from checkpoints import error, greedy_tokens, random_ids, random_model, reference_logits, save
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from weft import explain, generate, quantize

VERSION = {"weft_quantization_version": "1"}
IDS = random_ids(22)
QUERY = "model.layers.0.self_attn.q_proj.weight"


def dequantize(tensors):
    """As docs/quantize.md defines it."""
    plain = {}
    for name, tensor in tensors.items():
        matrix, _, part = name.rpartition(".")
        if part == "codes4":
            tensor = np.stack([tensor & 15, tensor >> 4], -1).reshape(len(tensor), -1)
        if part in ("codes4", "codes8"):
            scales, offsets = (
                tensors[f"{matrix}.{each}"].astype(np.float32)[..., None]
                for each in ("scales", "offsets")
            )
            groups = tensor.reshape(*scales.shape[:2], -1)
            plain[matrix] = (groups * scales + offsets).reshape(tensor.shape)
        elif part not in ("scales", "offsets"):
            plain[name] = tensor
    return plain


def with_tensors(model, folder, tensors, metadata):
    shutil.copytree(model, folder)
    save_file(tensors, folder / "model.safetensors", metadata)
    return folder


def plain_twin(quantized):
    """The same model, as transformers reads it."""
    tensors = dequantize(load_file(quantized / "model.safetensors"))
    tensors = {name: x.T.copy() if ".c_" in name else x for name, x in tensors.items()}
    return with_tensors(quantized, quantized.with_name("twin"), tensors, {"format": "pt"})


def by_hand(model, bits, group):
    tensors = load_file(model / "model.safetensors")
    for name in [name for name, x in tensors.items() if x.ndim == 2 and x.shape[1] % group == 0]:
        matrix = tensors.pop(name)
        groups = matrix.reshape(len(matrix), -1, group)
        offsets, scales = groups.min(-1), np.ptp(groups, axis=-1) / (2**bits - 1)
        codes = np.rint((groups - offsets[..., None]) / scales[..., None]).astype(np.uint8)
        codes = codes.reshape(matrix.shape)
        tensors[f"{name}.codes{bits}"] = codes if bits == 8 else codes[:, ::2] | codes[:, 1::2] << 4
        tensors[f"{name}.scales"] = scales.astype(np.float16)
        tensors[f"{name}.offsets"] = offsets.astype(np.float16)
    return tensors


@pytest.fixture(scope="module")
def small_llama(tmp_path_factory):
    """Under int4 its middle layer has both 4 and 8 bits. Its table is tied."""
    model = random_model(
        "llama", intermediate_size=128, num_hidden_layers=3, tie_word_embeddings=True
    )
    return save(model, tmp_path_factory.mktemp("small"))


def test_a_model_computes_with_the_weights_that_it_saves(weft, small_llama, tmp_path):
    saved = tmp_path / "saved"
    info = quantize(small_llama, saved, "int4", device=weft.device)
    stored = load_file(saved / "model.safetensors")
    assert (info.quantization, info.weight_bytes) == (
        "int4",
        sum(x.nbytes for x in stored.values()),
    )
    original = load_file(small_llama / "model.safetensors")
    for name, matrix in dequantize(stored).items():
        step = 0 if matrix.ndim == 1 else 0.1 if f"{name}.codes4" in stored else 0.007
        assert np.linalg.norm(matrix - original[name]) <= step * np.linalg.norm(matrix), name

    expected = reference_logits(plain_twin(saved), IDS)
    assert error(weft.logits(saved, IDS, [20, 1, 1]), expected) < 2e-5


@pytest.mark.parametrize("kind", ["int8", "int4"])
@pytest.mark.parametrize("family", ["llama", "gpt2", "qwen3"])
def test_families(any_weft, tmp_path, family, kind):
    original, saved = save(random_model(family), tmp_path / family), tmp_path / "a" / "saved"
    command = [any_weft.build / "weft", "quantize", original, saved, "--quantize", kind]
    subprocess.run([*command, "--device", any_weft.device], check=True)
    twin = plain_twin(saved)
    expected = reference_logits(twin, IDS)
    assert error(any_weft.logits(saved, IDS, [17, 4, 1]), expected) < 2e-5
    assert error(any_weft.logits(saved, IDS, [17, 4, 1], "f16"), expected) < 1e-2

    on_load = any_weft.generate(original, "Hi", "--quantize", kind, "--max-tokens", 8)
    from_file = any_weft.generate(saved, "Hi", "--max-tokens", 8)
    tokens = greedy_tokens(twin, on_load["prompt_tokens"], 8)
    assert (on_load["quantize"], on_load["tokens"]) == (kind, tokens)
    assert (from_file["quantize"], from_file["tokens"]) == (kind, tokens)


@pytest.mark.parametrize(("bits", "group"), [(4, 32), (4, 64), (4, 2), (8, 16), (8, 13), (8, 64)])
def test_a_file_made_by_hand_loads(any_weft, saved_llama, tmp_path, bits, group):
    made = with_tensors(saved_llama, tmp_path / "made", by_hand(saved_llama, bits, group), VERSION)
    expected = reference_logits(plain_twin(made), IDS)
    assert error(any_weft.logits(made, IDS, [20, 2]), expected) < 2e-5


@pytest.mark.parametrize("tokens", [1, 12])
def test_weights_are_never_stored_dequantised(weft, small_llama, tmp_path, tokens):
    made = with_tensors(small_llama, tmp_path / "made", by_hand(small_llama, 4, 32), VERSION)
    lines = explain(weft.load(made).forward(IDS[:tokens])).text.splitlines()
    steps = [line for line in lines if "dequantize" in line or "nibble" in line]
    assert sum(step.count(" dot") for step in steps) >= 3 * 7 + 1
    assert all(" dot" in step or " gather" in step for step in steps)


def test_constant_and_tiny_groups(any_weft, llama, tmp_path):
    tensors = load_file(llama / "model.safetensors")
    tensors[QUERY][:4] = [[0], [0.25], [-3], [1e-9]]
    tensors[QUERY][4] *= 1e-7
    # Their scales are a few steps of the smallest f16, or less than one.
    tensors[QUERY][5:9] = np.linspace(-1, 1, 64) * [[1e-6], [3e-6], [1e-5], [2.6e-5]]
    save_file(tensors, llama / "model.safetensors")
    quantize(llama, tmp_path / "saved", device=any_weft.device)
    restored = dequantize(load_file(tmp_path / "saved" / "model.safetensors"))[QUERY]
    np.testing.assert_allclose(restored[:9], tensors[QUERY][:9], atol=2e-7)


@pytest.mark.parametrize(
    ("metadata", "changes", "message"),
    [
        ({"weft_quantization_version": "2"}, {}, "version 2, .* Upgrade Weft"),
        ({"weft_quantization_version": "1x"}, {}, "damaged"),
        ({}, {}, "has no weft_quantization_version"),
        (VERSION, {"scales": np.ones((64, 3), np.float16)}, "groups of whole bytes"),
        (VERSION, {"offsets": np.ones((64, 2), np.float32)}, "offsets is f32"),
        (VERSION, {"codes4": np.ones((64, 64), np.uint8)}, r"should be u8 of shape \(64, 32\)"),
        (VERSION, {"codes8": np.ones((64, 64), np.uint8)}, "two forms"),
    ],
)
def test_a_damaged_file_is_refused(any_weft, saved_llama, tmp_path, metadata, changes, message):
    tensors = by_hand(saved_llama, 4, 32) | {f"{QUERY}.{k}": x for k, x in changes.items()}
    with pytest.raises(OSError, match=message):
        any_weft.load(with_tensors(saved_llama, tmp_path / "made", tensors, metadata))


def test_saving_leaves_all_or_nothing(any_weft, llama, tmp_path):
    saved = tmp_path / "saved"
    saved.mkdir()
    quantize(llama, f"{saved}/", device=any_weft.device)
    assert {x.name for x in saved.iterdir()} == {x.name for x in llama.iterdir()}
    assert safe_open(saved / "model.safetensors", "np").metadata() == VERSION
    with pytest.raises(OSError, match="is there already"):
        quantize(llama, llama, device=any_weft.device)
    with pytest.raises(ValueError, match="stored in int8 already"):
        generate(saved, "Hi", device=any_weft.device, quantize="int4")

    tensors = load_file(llama / "model.safetensors")
    tensors[QUERY][3, 5] = np.nan
    save_file(tensors, llama / "model.safetensors")
    with pytest.raises(ValueError, match="q_proj.weight has values that are not finite"):
        quantize(llama, tmp_path / "failed", device=any_weft.device)
    assert sorted(x.name for x in tmp_path.iterdir()) == ["llama", "saved"]


def test_saving_keeps_an_empty_folder_and_overlooks_a_killed_run(any_weft, llama, tmp_path):
    saved = tmp_path / "saved"
    (saved / ".weft-0123.tmp").mkdir(parents=True)
    before = saved.stat().st_ino
    quantize(llama, saved, device=any_weft.device)
    assert saved.stat().st_ino == before and (saved / "model.safetensors").is_file()


def test_wrong_requests(any_weft, saved_llama):
    assert "Use int8 or int4" in any_weft.error(saved_llama, "Hi", "--quantize", "int3")
    with pytest.raises(ValueError, match="loaded already"):
        generate(any_weft.load(saved_llama), "Hi", quantize="int8")
