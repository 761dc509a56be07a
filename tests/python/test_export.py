"""`weft.export`, and what runs its files: Python, a C++ program and `weft run`."""

import json
import os
import subprocess

import numpy as np
import pytest
import safetensors.numpy
import torch
import transformers
import weft
from encoder_checkpoints import TEXTS, encode, mean_embeddings, random_model, save_text_model
from support import DTYPES
from weft import nn

X = np.float32([[1, -2, 3], [4, 5, -6]])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "f.weft"


def exported(function, args, path, device="cpu", **options):
    weft.export(function, args, path, **options)
    return weft.load_exported(path, device=device)


def test_a_module_made_on_any_device_gives_one_file(device, path):
    reference = torch.nn.Sequential(
        torch.nn.Conv2d(2, 4, 3), torch.nn.BatchNorm2d(4), torch.nn.GELU(), torch.nn.Dropout()
    ).eval()
    model = nn.Sequential(nn.Conv2d(2, 4, 3), nn.BatchNorm2d(4), nn.GELU(), nn.Dropout()).eval()
    model.load_state_dict(reference.state_dict())
    x = torch.randn(2, 2, 5, 5)
    weft.export(model.to("cpu"), x, path)
    from_cpu = path.read_bytes()
    loaded = exported(model.to(device), x, path, device)
    assert path.read_bytes() == from_cpu
    np.testing.assert_allclose(loaded(x * 2), reference(x * 2).detach(), atol=1e-5)


def test_names_nesting_and_forms(path):
    def step(x, state, scale, *, bias):
        return {"y": x * scale + bias, "state": [state["a"] - state["b"], None]}

    state = {"a": X, "b": X}
    loaded = exported(step, (X, state, 3), path, kwargs={"bias": weft.asarray(0.5, device="cpu")})
    assert [each.name for each in loaded.signatures[0].inputs] == [
        "x",
        "state.a",
        "state.b",
        "bias",
    ]
    for results in (
        loaded(X, {"b": X, "a": 3 * X}, bias=2),
        loaded(X, 3 * X, X, 2.0),
        loaded(bias=np.float32(2), state={"a": 3 * X, "b": X}, x=X.tolist()),
    ):
        assert {name: y.tolist() for name, y in results.items()} == {
            "y": (3 * X + 2).tolist(),
            "state.0": (2 * X).tolist(),
        }
    loaded = exported(lambda x: (x.T,), X, path, input_names=["in"], output_names=["out"])
    assert repr(loaded.signatures[0]) == "(in: f32 (2, 3)) -> (out: f32 (3, 2))"
    (turned,) = loaded(**{"in": X})
    assert turned.tolist() == X.T.tolist()


def test_signatures_share_weights_and_tied_ones_are_stored_once(path):
    table = weft.asarray(X, device="cpu")
    turned = table.T

    def score(ids):
        return weft.take(table, ids, axis=0) @ turned + weft.asarray([1.0, 2.0], device="cpu")

    examples = [(weft.zeros(size, dtype="int64", device="cpu"),) for size in (0, 1, 3)]
    loaded = exported(score, examples, path)
    assert sorted(w.shape for w in safetensors.numpy.load_file(path).values()) == [(2,), (2, 3)]
    for ids in ([], [1], [1, 0, 1]):
        np.testing.assert_array_equal(loaded(np.int64(ids)), X[ids] @ X.T + [1, 2])
    with pytest.raises(ValueError, match=r"are \(ids: i64 \(2,\)\), but it takes .* or .*\(3,\)"):
        loaded([0, 1])
    with pytest.raises(TypeError, match="takes .ids: i64"):
        loaded([0.5])
    with pytest.raises(ValueError, match='"ids" is missing'):
        loaded()
    with pytest.raises(ValueError, match='"x" is none of'):
        loaded(x=[0])
    with pytest.raises(IndexError):
        loaded([2]).tolist()
    assert weft.compile(lambda ids: loaded(ids) * 2)(examples[1][0]).tolist() == [[30, -44]]


def test_quantized_weights_stay_small(tmp_path, path):
    reference = save_text_model(tmp_path / "bert", "bert", hidden_size=64, intermediate_size=256)
    batch = encode(TEXTS)
    sizes = {}
    for kind in (None, "int8", "int4"):
        model = weft.Embedder.from_pretrained(tmp_path / "bert", device="cpu", quantize=kind)
        inputs = [weft.asarray(batch[key], device="cpu") for key in ("input_ids", "attention_mask")]
        loaded = exported(lambda a, b, m=model: m.pool(m.forward(a, b), b), inputs, path)
        np.testing.assert_allclose(loaded(*inputs), model.embed(TEXTS), atol=1e-5)
        sizes[kind] = sum(w.nbytes for w in safetensors.numpy.load_file(path).values())
        if kind is None:
            with torch.no_grad():
                np.testing.assert_allclose(
                    loaded(*inputs), mean_embeddings(reference, batch), atol=2e-5
                )
    assert sizes["int4"] < sizes["int8"] < sizes[None] / 2


def test_map_and_fixed_keys_export(path):
    def noise(x):
        return weft.random.uniform(x.shape, key=weft.random.key(3), device=x.device)

    x = weft.asarray(X, device="cpu")
    assert exported(noise, x, path)(x).tolist() == noise(x).tolist()
    assert (
        exported(lambda x: weft.map(lambda a: a * a + 1, x), x, path)(x).tolist()
        == (X * X + 1).tolist()
    )


def test_what_a_file_cannot_hold_is_refused(path):
    x = weft.asarray(X, device="cpu")
    kept, captured = {}, x + 1

    @weft.kernel(outputs=lambda x: x.shape)
    def doubled(x: weft.lang.In, y: weft.lang.Out):
        y[0, 0] = 2 * x[0, 0]

    def assigns(x):
        y = x + 1
        x[0] = 0
        return y

    def assigns_captured(x):
        captured[0] = x[0]
        return x

    path.write_bytes(b"old")
    for function, args, error, message in [
        (nn.Dropout(), x, ValueError, "random numbers"),
        (nn.BatchNorm1d(3, device="cpu"), x, ValueError, "assigns to a variable"),
        (lambda x: doubled(x), x, ValueError, 'kernel "doubled", which is code.* map'),
        (assigns, x, ValueError, "assigns to an argument"),
        (assigns_captured, x, ValueError, "^export: the function assigns to an array"),
        (lambda x: kept.setdefault("state", x + 1), x, ValueError, "stores an array"),
        (lambda x: x[x > 0], x, ValueError, "^export: an array"),
        (lambda x: (x, 3), x, TypeError, '"output_1" is a int'),
        (lambda x: (), x, ValueError, "no array"),
        (lambda x: x, [(x,), (x,)], ValueError, "same shapes and types"),
        (lambda *x: x[0], [(x,), (x, x)], ValueError, "one example"),
    ]:
        with pytest.raises(error, match=message):
            weft.export(function, args, path)
    with pytest.raises(ValueError, match='"a" twice'):
        weft.export(weft.add, (x, x), path, input_names=["a", "a"])
    assert (kept, captured.tolist()) == ({}, (X + 1).tolist())
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"old"]


def run_from_cpp(build, path, device, inputs):
    safetensors.numpy.save_file({k: v.numpy() for k, v in inputs.items()}, path.with_name("in"))
    command = [build / "examples/run_exported", path, path.with_name("in"), path.with_name("out")]
    subprocess.run(command, env=os.environ | {"WEFT_DEVICE": device.id}, timeout=600, check=True)
    return safetensors.numpy.load_file(path.with_name("out"))


@pytest.fixture(scope="module")
def mobilenet(tmp_path_factory):
    import torchvision

    torch.manual_seed(0)
    model = torchvision.models.mobilenet_v3_small()
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = None
    with torch.no_grad():
        model(torch.randn(8, 3, 64, 64))  # With the initial statistics, the logits would be near 0.
    path = tmp_path_factory.mktemp("mobilenet") / "f.weft"
    weft.export(model.eval(), torch.zeros(2, 3, 64, 64), path, output_names=["logits"])
    return model, path


@pytest.mark.long_on("vulkan", "webgpu")
def test_mobilenet_from_cpp(build, mobilenet, device):
    model, path = mobilenet
    x = torch.randn(2, 3, 64, 64)
    expected = model(x).detach().numpy()
    assert np.abs(expected[0] - expected[1]).max() > 0.01
    results = run_from_cpp(build, path, device, {"x": x})
    np.testing.assert_allclose(results["logits"], expected, atol=1e-4 * np.abs(expected).max())


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    model = random_model("bert", transformers.AutoModel)
    path = tmp_path_factory.mktemp("bert") / "f.weft"
    weft.export(model, [encode(TEXTS), encode(TEXTS[:1])], path)
    return model, path


def test_bert_from_cpp(build, bert, device, sweep):
    model, path = bert
    assert (
        sum(w.size for w in safetensors.numpy.load_file(path).values())
        < 1.2 * model.num_parameters()
    )
    for batch in sweep([encode(TEXTS[::-1]), encode(TEXTS[:1])], 1):
        results = run_from_cpp(build, path, device, batch)
        expected = model(**batch)
        assert results.keys() == expected.keys()
        for name, values in expected.items():
            np.testing.assert_allclose(results[name], values.detach(), atol=2e-5)


def test_a_program_of_torch_export(path):
    model = torch.nn.Linear(3, 2)
    x = torch.from_numpy(X)
    loaded = exported(torch.export.export(model, (x,)), x, path)
    np.testing.assert_allclose(loaded(input=X), model(x).detach(), atol=1e-6)


@pytest.fixture
def run(build, path):
    def call(*words, status=0):
        command = [build / "weft", "run", path, "--device", "cpu", *words]
        done = subprocess.run(command, cwd=path.parent, capture_output=True, text=True, timeout=60)
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    return call


def test_the_command_by_position_and_by_name(run, path, tmp_path):
    weft.export(lambda a, b: {"difference": a - b, "sign": a > 0}, (X, X), path)
    np.save(tmp_path / "a.npy", X)
    np.save(tmp_path / "b.npy", 3 * X)
    assert run("a.npy", "b.npy", "-o", "d.npy", "-o", "s.npy") == ""
    np.testing.assert_array_equal(np.load(tmp_path / "d.npy"), -2 * X, strict=True)
    np.testing.assert_array_equal(np.load(tmp_path / "s.npy"), X > 0, strict=True)
    run("-o", "sign=t.npy", "b=a.npy", "b.npy", "-o", "d.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "d.npy"), 2 * X)
    assert f"difference: f32 (2, 3)\n{-2 * X}\n" in run("a.npy", "b.npy")
    assert run("--info").startswith("(a: f32 (2, 3), b: f32 (2, 3)) -> (difference: f32 (2, 3), ")
    (signature,) = json.loads(run("--info", "--json"))["signatures"]
    assert signature["outputs"][1] == {"name": "sign", "dtype": "bool", "shape": [2, 3]}

    for words, message in [
        (["a.npy"], '"b" is missing'),
        (["a.npy", "b.npy", "a.npy"], "one file too many"),
        (["a.npy", "c=b.npy"], "unknown name. The inputs are: a, b"),
        (["a.npy", "none.npy"], "none.npy"),
        (["a.npy", "f.weft"], "not a .npy file"),
        (["a.npy", "b.npy", "-o", "x.npy", "-o", "x.npy"], "two outputs"),
    ]:
        assert message in run(*words, status=1)
    for values, message in [
        (X.astype(np.float64), "b: f64 (2, 3)), but it takes (a: f32 (2, 3), b: f32 (2, 3))"),
        (X.T, "b: f32 (3, 2)), but it takes"),
        (X.astype(np.int16), 'The input "b" takes f32 (2, 3)'),
        (X.astype(object), "Python objects"),
        (np.zeros(2, [("field", "f4")]), "records"),
    ]:
        np.save(tmp_path / "b.npy", values)
        assert message in run("a.npy", "b.npy", status=1)
    (tmp_path / "b.npy").write_bytes((tmp_path / "a.npy").read_bytes()[:-1])
    assert "truncated" in run("a.npy", "b.npy", status=1)


def test_the_command_reads_all_that_numpy_writes(run, path, tmp_path, rng):
    forms = [
        ((2, 3, 4), "F", ">", 1),
        ((), "C", ">", 2),
        ((3, 0), "F", "<", 3),
        ((5,), "C", "<", 1),
    ]
    for dtype in DTYPES:
        values = [np.asarray(rng.integers(0, 100, form[0])) for form in forms]
        stored = "float32" if dtype == "bfloat16" else dtype
        weft.export(lambda *x: x, [weft.asarray(v, dtype, device="cpu") for v in values], path)
        words = []
        for i, (_, order, bytes_order, version) in enumerate(forms):
            written = values[i].astype(np.dtype(stored).newbyteorder(bytes_order), order=order)
            with (tmp_path / f"{i}.npy").open("wb") as file:
                np.lib.format.write_array(file, written, (version, 0))
            words += [f"{i}.npy", "-o", f"out{i}.npy"]
        run(*words)
        for i, expected in enumerate(values):
            result = np.load(tmp_path / f"out{i}.npy")
            np.testing.assert_array_equal(result, expected.astype(stored), strict=True)
