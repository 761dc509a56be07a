import copy
import multiprocessing
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
import torch
import transformers
import weft
from encoder_checkpoints import TEXTS, encode, mean_embeddings, save_text_model, tokenizer
from support import DTYPES, dtypes_of
from weft import _pickling, nn


def round_trip(value, protocol=5):
    return pickle.loads(pickle.dumps(value, protocol))


def test_every_bit_of_every_type_and_view(device, sweep, rng):
    """Random bits hold NaNs with payloads, and subnormal numbers."""
    for name in sweep(dtypes_of(device, DTYPES), 3):
        width = weft.DType(name).itemsize
        bits = rng.integers(0, 2 if name == "bool" else 256, (40, 50, width), np.uint8)
        array = _pickling.restore_array(1, bits.tobytes(), (40, 50), name, device.id)
        assert bits.tobytes() in pickle.dumps(round_trip(array))
        if width == 2:  # Gathering a view's elements may change a 16-bit NaN into another.
            bits[np.isnan(np.asarray(array))] = 0
            array = _pickling.restore_array(1, bits.tobytes(), (40, 50), name, device.id)
        for view, expected in [
            (array, bits),
            (array.T[::-2], bits.swapaxes(0, 1)[::-2]),
            (weft.broadcast_to(array[1], (2, 50)), bits[[1, 1]]),
            (array[3, 4], bits[3, 4]),
            (array[:0], bits[:0]),
        ]:
            for protocol in (2, 5):
                restored = round_trip(copy.deepcopy(view), protocol)
                assert (restored.shape, restored.dtype, restored.device) == (
                    view.shape,
                    name,
                    device,
                )
                buffers = []
                stream = pickle.dumps(restored, 5, buffer_callback=buffers.append)
                assert [bytes(buffer) for buffer in buffers] == [expected.tobytes()], name
                assert pickle.loads(stream, buffers=buffers).shape == view.shape


def test_kept_pickles_load_and_later_ones_are_refused():
    kept = b"cweft._pickling\nrestore_array\n(I1\nC\x02\x07\xfe(I2\ntVint8\nVcpu\ntR."
    assert pickle.loads(kept).tolist() == [7, -2]
    with pytest.raises(pickle.UnpicklingError, match="Upgrade Weft"):
        pickle.loads(kept.replace(b"I1\n", b"I2\n"))
    unversioned = weft.Array.__new__(weft.Array)
    unversioned.__setstate__((np.float32([1.5]), weft.bfloat16, weft.Device("cpu")))
    assert (unversioned.tolist(), unversioned.dtype) == ([1.5], weft.bfloat16)


def test_a_damaged_name_writes_nothing_outside_the_model(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    for name in ("../stray", str(tmp_path / "stray")):
        with pytest.raises(pickle.UnpicklingError, match="outside the model's folder"):
            _pickling.restore_tokenizer(1, {name: b"{}"}, alone=False)
    assert not list(tmp_path.iterdir())


def test_a_missing_device_raises_unless_another_is_chosen(device):
    stream = pickle.dumps(nn.Linear(2, 2, device="cpu"), 0).replace(b"Vcpu\n", b"Vvulkan:9\n")
    with pytest.raises(weft.DeviceError, match="made on vulkan:9.*unpickle_on"):
        pickle.loads(stream)
    with weft.unpickle_on(device):
        assert pickle.loads(stream).weight.device == device


def test_small_things(cpu):
    x = weft.arange(3, device=cpu)
    first, second, variable, key = round_trip([x, x, weft.Variable(x), weft.random.key(2**63)])
    assert first is second
    assert (variable.value.tolist(), key) == ([0, 1, 2], weft.random.key(2**63))
    assert not round_trip(nn.Parameter(x * 1.0, requires_grad=False)).requires_grad


def test_encoders_carry_their_files(device, tmp_path):
    folder = tmp_path / "bert"
    reference = save_text_model(folder, "bert", transformers.AutoModelForSequenceClassification)
    embedder = weft.Embedder.from_pretrained(folder, device=device)
    classifier = weft.Classifier.from_pretrained(folder, device="cpu")
    tokenizers = (
        weft.Tokenizer.from_pretrained(folder),
        weft.Tokenizer.from_file(folder / "tokenizer.json"),
    )
    shutil.rmtree(folder)

    batch = encode(TEXTS)
    with torch.no_grad():
        expected, scores = (
            mean_embeddings(reference.bert, batch),
            reference(**batch).logits.softmax(1),
        )
    restored = round_trip(round_trip(embedder), 4)
    assert restored.device == device
    np.testing.assert_allclose(restored.embed(TEXTS), expected, atol=2e-5)
    best = [each[0]["score"] for each in round_trip(classifier).classify(TEXTS)]
    np.testing.assert_allclose(best, scores.amax(1), atol=2e-5)
    for each in round_trip(tokenizers):
        assert each.encode(TEXTS[0]) == tokenizer().encode(TEXTS[0])
    assert copy.deepcopy(embedder) is embedder


def test_a_sharded_language_model_keeps_its_options(tmp_path):
    sizes = {"n_embd": 64, "n_layer": 1, "n_head": 2, "n_positions": 16, "vocab_size": 200}
    reference = transformers.GPT2LMHeadModel(transformers.GPT2Config(**sizes)).eval()
    reference.save_pretrained(tmp_path, max_shard_size="100KB")
    tokenizer().save_pretrained(tmp_path)
    model = weft.LanguageModel.from_pretrained(tmp_path, device="cpu")
    expected = reference(torch.tensor([[3, 1, 4]])).logits[0].detach()
    np.testing.assert_allclose(round_trip(model).forward([3, 1, 4]), expected, atol=1e-5)
    assert round_trip(model.tokenizer).encode(TEXTS[0]) == tokenizer().encode(TEXTS[0])
    small = weft.LanguageModel.from_pretrained(tmp_path, device="cpu", dtype="f16", quantize="int8")
    assert (round_trip(small).dtype, round_trip(small).info.quantization) == (weft.float16, "int8")

    with next(tmp_path.glob("*.safetensors")).open("ab") as shard:
        shard.write(b"more")
    with pytest.raises(pickle.PicklingError, match="has changed"):
        pickle.dumps(model)


@weft.compile
def scaled(x, *, factor=2):
    return x * factor


def test_spawned_processes(device, tmp_path):
    x = weft.asarray([1.0, -2.0], device=device)
    weft.export(scaled, x, tmp_path / "f.weft")
    loaded = weft.load_exported(tmp_path / "f.weft", device=device)
    (tmp_path / "f.weft").unlink()
    # The child imports no test module, which would bring PyTorch.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        results = [pool.submit(f, x).result(120) for f in (loaded, weft.compile(nn.ReLU()))]
    assert [(y.tolist(), y.device) for y in results] == [([2, -4], device), ([1, 0], device)]
    assert round_trip(scaled)(x).tolist() == [2, -4]


FORKING = """
import os, sys, weft
x = weft.arange(100_000, device=sys.argv[1])
x.sum().item()
if os.fork() == 0:
    try:
        print((x + 1).max().item())
    except weft.DeviceError as error:
        print(error)
    print(weft.arange(5, device="cpu").sum().item())
    sys.exit()
assert os.wait()[1] == 0
print((x * 2).max().item())
"""


def test_a_forked_child_has_the_cpu_and_is_refused_a_gpu(device):
    command = [sys.executable, "-c", FORKING, device.id]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=True)
    inherited, on_cpu, in_parent = done.stdout.splitlines()
    assert (on_cpu, in_parent) == ("10", "199998")
    assert inherited == "100000" if device.kind == "cpu" else "spawn" in inherited
