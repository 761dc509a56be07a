"""Members, state, files, initial values and the builder."""

import copy
import gc
import pickle
import subprocess
import sys
import weakref

import numpy as np
import pytest
import safetensors.torch
import torch
import weft
from support import DTYPES, assert_close, assert_equal, random_array
from weft import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4))
        self.scale = nn.Parameter(weft.full(4, 2.0))
        self.register_buffer("calls", weft.asarray(0))
        self.register_buffer("scratch", weft.zeros(2), persistent=False)

    def forward(self, x):
        self.calls += 1
        return self.body(x) * self.scale


def snapshot(module):
    return {key: np.asarray(value).tolist() for key, value in module.state_dict().items()}


def test_the_tree():
    net = Net()
    assert [name for name, _ in net.named_modules()] == ["", "body", "body.0", "body.1"]
    assert [name for name, _ in net.named_parameters(recurse=False)] == ["scale"]
    assert list(net.state_dict())[:3] == ["scale", "calls", "body.0.weight"]
    assert net.get_parameter("body.0.bias") is net.body[0].bias
    assert (net.parameter_count(), net.body[0].in_features) == (28, 3)
    assert not any(module.training for module in net.eval().modules())
    assert repr(net) == (
        "Net(\n  (body): Sequential(\n    (0): Linear(in_features=3, out_features=4)\n"
        "    (1): BatchNorm1d(num_features=4)\n  )\n)"
    )
    with pytest.raises(ValueError, match="contain itself"):
        net.body.parent = net
    with pytest.raises(AttributeError, match="nothing"):
        _ = net.nothing


def test_a_module_in_a_cycle_is_collected():
    net = Net()
    net.body.owners = [net]
    alive = weakref.ref(net)
    del net
    gc.collect()
    assert alive() is None


def test_containers():
    relu, tanh = nn.ReLU(), nn.Tanh()
    layers = nn.ModuleList([relu, relu]).insert(1, tanh)
    assert list(layers) == [relu, tanh, relu] and list(layers.children()) == [relu, tanh]
    assert layers.pop(0) is relu and [name for name, _ in layers.named_children()] == ["0", "1"]
    named = nn.Sequential({"a": tanh, "b": relu})
    assert named[1:].b is relu and len(named) == 2
    assert list(nn.ModuleDict({"z": relu, "y": tanh}).items()) == [("z", relu), ("y", tanh)]
    with pytest.raises(IndexError):
        named[2]


@pytest.mark.parametrize(
    "assignment",
    [
        "layer.weight = weft.asarray([[0, 0], [5, 5]])",
        "layer.weight = np.array([[0.0, 0], [5, 5]])",
        "layer.weight = nn.Parameter(weft.asarray([[0.0, 0], [5, 5]]))",
        "layer.weight.data = [[0, 0], [5, 5]]",
        "layer.weight[1] = 5",
        "layer.weight[1] += 5",
        "w = layer.weight; w += weft.asarray([[0.0], [5]])",
        "layer.weight.data.copy_(np.array([[0], [5]]))",
        "nn.init.constant_(layer.weight, 5)[0] = 0",
        "next(layer.parameters())[1, :] = 5",
    ],
)
def test_every_way_to_assign_reaches_the_layer(assignment):
    layer = nn.Linear(2, 2, bias=False)
    held = nn.init.zeros_(layer.weight)
    run = weft.compile(layer)
    assert_equal(run(weft.ones(2)), [0, 0])
    exec(assignment, globals(), {"layer": layer})
    assert layer.weight.dtype == weft.float32
    assert_equal(layer(weft.ones(2)), [0, 10])
    assert_equal(run(weft.ones(2)), [0, 10])
    assert (held is layer.weight) != ("Parameter" in assignment)


def test_assignments_that_cannot_work_raise():
    layer = nn.Linear(2, 3)
    before = snapshot(layer)
    with pytest.raises(ValueError, match=r"weight has shape \(3, 2\).*\(2, 3\)"):
        layer.weight = np.ones((2, 3))
    with pytest.raises(TypeError, match="part of a parameter"):
        layer.weight[0][1] = 1
    with pytest.raises(TypeError, match="part of a parameter"):
        nn.init.zeros_(layer.bias[:2])
    with pytest.raises(TypeError, match="is a parameter"):
        layer.bias = nn.ReLU()
    rows = layer.weight[[0, 2]]  # a copy, in PyTorch too
    rows[0] = 1
    assert snapshot(layer) == before


def test_functions_update_the_buffers_that_they_are_given():
    norm = nn.BatchNorm1d(1)
    x = weft.asarray([[1.0], [3.0]])
    nn.functional.batch_norm(x, norm.running_mean, norm.running_var, training=True, momentum=0.5)
    assert snapshot(norm)["running_mean"] == [1] and snapshot(norm)["running_var"] == [1.5]


def test_a_block_runs_the_modules_that_replace_its_own():
    class Silent(nn.Linear):
        def forward(self, input):
            return super().forward(input) * 0

    block = nn.TransformerEncoderLayer(4, 2, 6, norm_first=True).eval()
    block.linear2, block.self_attn.out_proj = Silent(6, 4), Silent(4, 4)
    assert_equal(block(weft.ones((3, 4))), np.ones((3, 4)))


def test_to_moves_everything_and_keeps_ties(device):
    net = Net().to("cpu", weft.float64)
    net.body[1].weight = net.scale
    held = net.scale
    net.to(device, weft.float16)
    assert {array.device for array in (*net.parameters(), *net.buffers())} == {device}
    assert (held.dtype, net.scratch.dtype, net.calls.dtype) == (weft.float16,) * 2 + (weft.int64,)
    net.scale = np.arange(4)
    assert_equal(net.body[1].weight, np.arange(4))
    if not device.supports(weft.float64):
        with pytest.raises(TypeError):
            net.to(weft.float64)
        assert held.dtype == weft.float16


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_copies_are_independent(duplicate):
    net = Net().eval()
    net.body[1].weight, net.body[1].eps = net.scale, 0.5
    net.activation = nn.functional.mish
    other = duplicate(net)
    assert other.activation is nn.functional.mish
    assert snapshot(other) == snapshot(net) and repr(other) == repr(net) and not other.training
    other.scale[0] = 7
    assert (other.body[1].weight[0].item(), net.scale[0].item()) == (7, 2)


def test_a_load_is_all_or_nothing():
    net = Net()
    before = snapshot(net)
    state = Net().state_dict() | {"extra": np.ones(1), "body.0.bias": np.ones(5)}
    del state["scale"]
    with pytest.raises(ValueError, match=r"Missing.*scale.*Unexpected.*extra.*0.bias is \(5,\)"):
        net.load_state_dict(state)
    with pytest.raises(ValueError, match="body.0.bias"):
        net.load_state_dict(state, strict=False)
    assert snapshot(net) == before
    state["body.0.bias"] = np.ones(4)
    assert net.load_state_dict(state, strict=False) == (["scale"], ["extra"])
    assert_equal(net.body[0].bias, np.ones(4))


def test_a_load_copies_memory_that_is_shared(cpu):
    layer, values = nn.RMSNorm(2, device=cpu), np.zeros(2, np.float32)
    layer.load_state_dict({"weight": weft.from_dlpack(values)})
    values += 1
    assert_equal(layer.weight, [0, 0])


def test_a_compiled_module_keeps_its_state_and_follows_its_mode(device, rng):
    eager = Net().to(device)
    net = copy.deepcopy(eager)
    run = weft.compile(net)
    for training in (True, True, False, True):
        x, _ = random_array(rng, (5, 3), device=device)
        net.train(training)
        assert_close(run(x), np.asarray(eager.train(training)(x)), atol=1e-5)
    assert (net.calls.item(), net.body[1].num_batches_tracked.item()) == (4, 3)
    assert_close(net.body[1].running_var, np.asarray(eager.body[1].running_var))


def test_a_compiled_function_follows_settings_members_and_types():
    model = nn.Sequential(nn.LeakyReLU(0.5))
    run, x = weft.compile(lambda x: model(x)), weft.asarray([-4.0])
    assert run(x).item() == -2
    model[0].negative_slope = 2
    assert run(x).item() == -8
    model.append(nn.Linear(1, 1, bias=False))[1].weight = [[3]]
    assert run(x).item() == -24
    assert weft.compile(lambda: model[1].weight[0])().item() == 3
    model.to(weft.float64)
    assert run(x).dtype == weft.float64


def test_files_go_to_pytorch_and_back(device, tmp_path):
    def make(lib):
        return lib.Sequential(lib.Conv1d(2, 3, 2), lib.BatchNorm1d(3), lib.MultiheadAttention(4, 2))

    path, ours, theirs = tmp_path / "model.safetensors", make(nn).to(device), make(torch.nn)
    ours.save(path)
    theirs.load_state_dict(safetensors.torch.load_file(path))
    assert snapshot(theirs) == snapshot(ours)
    theirs = make(torch.nn).half()
    safetensors.torch.save_model(theirs, path)
    ours.load(path)
    assert snapshot(theirs) == snapshot(ours)
    assert (ours[0].weight.dtype, ours[0].weight.device) == (weft.float32, device)


def test_tied_weights_load_from_one_key(tmp_path):
    ours, theirs = (
        lib.Sequential(lib.Embedding(5, 2), lib.Linear(2, 5, False)) for lib in (nn, torch.nn)
    )
    for model in (ours, theirs):
        model[1].weight = model[0].weight
    safetensors.torch.save_model(theirs, tmp_path / "tied")
    ours.load(tmp_path / "tied")
    assert snapshot(ours) == snapshot(theirs)


def test_arrays_of_every_type(cpu, rng, tmp_path):
    arrays = {name: random_array(rng, (3, 1), name, cpu, view=True)[0] for name in DTYPES}
    arrays |= {'é "\\\n': weft.asarray(1.5), "empty": weft.zeros((2, 0))}
    path = tmp_path / "arrays"
    weft.save_safetensors(path, arrays, {"note": "a\tb"})
    assert int.from_bytes(path.read_bytes()[:8], "little") % 8 == 0
    with safetensors.safe_open(path, "pt") as file:
        assert file.metadata() == weft.safetensors_metadata(path) == {"note": "a\tb"}
    ours, theirs = weft.load_safetensors(path, cpu), safetensors.torch.load_file(path)
    assert ours.keys() == theirs.keys() == arrays.keys()
    for name, array in arrays.items():
        assert ours[name].dtype == array.dtype
        assert_equal(ours[name], np.asarray(array))
        assert_equal(array, theirs[name])


def test_a_failed_save_leaves_the_old_file(tmp_path):
    path = tmp_path / "weights"
    weft.save_safetensors(path, {"a": weft.ones(2)})
    path.chmod(0o600)
    before = path.read_bytes()
    with pytest.raises(IndexError):
        weft.save_safetensors(path, {"a": weft.take(weft.ones(2), weft.arange(3) * 2)})
    for unwritable in (tmp_path, tmp_path / "missing" / "weights"):
        with pytest.raises(OSError, match="cannot write"):
            weft.save_safetensors(unwritable, {})
    assert list(tmp_path.iterdir()) == [path]

    killed_midway = """
import resource, signal, sys
import weft
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
weft.save_safetensors(sys.argv[1], {"a": weft.ones(9000, device="cpu")})
"""
    assert subprocess.run([sys.executable, "-B", "-c", killed_midway, path]).returncode < 0
    assert path.read_bytes() == before
    weft.save_safetensors(path, {})
    assert path.stat().st_mode & 0o777 == 0o600 and weft.load_safetensors(path) == {}


INITS = [
    ("uniform_", (-1, 3)),
    ("normal_", (2, 0.5)),
    ("trunc_normal_", (0.5, 2, -1, 4)),
    ("trunc_normal_", (0, 0.02)),
    ("xavier_uniform_", (2,)),
    ("xavier_normal_", ()),
    ("kaiming_uniform_", (0.5,)),
    ("kaiming_normal_", (0, "fan_out", "tanh")),
    ("ones_", ()),
]


def test_init(device, sweep):
    weft.random.seed(2)
    torch.manual_seed(2)
    shape, levels = (100, 50, 20), (0.01, 0.2, 0.5, 0.8, 0.99)
    for name, args in sweep(INITS, 2):
        ours = np.asarray(getattr(nn.init, name)(weft.zeros(shape, device=device), *args))
        theirs = getattr(torch.nn.init, name)(torch.zeros(shape), *args).numpy()
        gap = np.abs(np.quantile(ours, levels) - np.quantile(theirs, levels)).max()
        assert gap <= 0.06 * theirs.std(), name
    for name in ("conv2d", "tanh", "relu", "leaky_relu", "selu"):
        assert nn.init.calculate_gain(name) == pytest.approx(torch.nn.init.calculate_gain(name))


def test_the_builder_infers_sizes(cpu, rng):
    builder = nn.ModelBuilder((1, 3, 10, 10), device=cpu)
    builder.conv2d(4, 3, stride=1).batch_norm().activation("leaky_relu", negative_slope=0.2)
    builder.max_pool(2).flatten(2).attention(4).layer_norm().transformer(2, dim_feedforward=3)
    model = builder.dropout(0.1).flatten().add(nn.Tanh()).linear(5).build()
    assert model.training and model[1].num_batches_tracked.item() == 0
    assert model(random_array(rng, (7, 3, 10, 10), device=cpu)[0]).shape == (7, 5)
    assert nn.ModelBuilder((1, 3)).add(Net()).build()[0].calls.item() == 0
    last = builder.layers[-1]
    assert last[:4] == ("Linear", {"in_features": 64, "out_features": 5, "bias": True}, (1, 5), 325)
    summary = builder.summary().splitlines()
    assert summary[2].split()[:7] == ["0", "Conv2d", "(1,", "4,", "8,", "8)", "112"]
    assert summary[-1] == f"Total parameters: {sum(p.size for p in model.parameters()):,}"


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("MultiheadAttention", {"num_heads": 2}),
        ("TransformerEncoderLayer", {"nhead": 2, "dim_feedforward": 3}),
        ("Softmax", {}),
        ("LogSoftmax", {}),
    ],
)
def test_the_builder_keeps_the_samples_of_a_batch_apart(cpu, rng, kind, settings):
    builder = nn.ModelBuilder((1, 5, 4), device=cpu).add(kind, **settings)
    layer = builder.build().eval()[0]

    def run(x):
        return np.asarray(layer(x, x, x)[0] if kind == "MultiheadAttention" else layer(x))

    x, _ = random_array(rng, (3, 5, 4), device=cpu)
    np.testing.assert_allclose(run(x)[:1], run(x[:1]), atol=1e-5)


def test_the_builder_refuses_attention_across_the_batch():
    builder = nn.ModelBuilder((1, 5, 4))
    block = nn.TransformerEncoderLayer(4, 2, 3)
    for layer in (block, nn.TransformerEncoder(block, 2)):
        with pytest.raises(ValueError, match="batch_first=True"):
            builder.add(layer)
    assert len(builder.build()) == 0


@pytest.mark.parametrize(("mean", "a", "b"), [(0, 6, 8), (7, -2, 2)])
def test_a_truncated_normal_far_from_its_mean_is_refused(cpu, mean, a, b):
    with pytest.raises(ValueError, match="deviations from the mean"):
        nn.init.trunc_normal_(weft.zeros(9, device=cpu), mean, 1, a, b)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda b: b.conv2d(2, 9), r"layer 1 \(Conv2d\), on an input of shape \(1, 4, 6, 6\)"),
        (lambda b: b.conv2d(2, 1, in_channels=5), r"layer 1 \(Conv2d\)"),
        (lambda b: b.linear(3), r"layer 1 \(Linear\).*Flatten"),
        (lambda b: b.add(nn.Linear(5, 2)), r"layer 1 \(Linear\).*\(2, 5\)"),
        (lambda b: b.group_norm(3), r"layer 1 \(GroupNorm\).*divisible"),
        (lambda b: b.attention(2), r"layer 1 \(SelfAttention\).*batch, length, size"),
        (lambda b: b.activation("rleu"), "layer 1.*rleu.*relu"),
        (lambda b: b.max_pool(2, strid=1), r"layer 1 \(MaxPool2d\).*strid"),
    ],
)
def test_the_builder_names_the_layer_that_does_not_fit(step, message):
    builder = nn.ModelBuilder((1, 3, 8, 8)).conv2d(4, 3)
    with pytest.raises(ValueError, match=message):
        step(builder)
    assert len(builder.build()) == 1
