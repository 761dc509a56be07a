"""What torch.compile promises beside the values: options, fallback, weights, aliases, gradients."""

import gc
import subprocess
import sys
import warnings

import pytest
import torch
import weft
from safetensors.torch import load_file, save_file
from torch import nn
from torch_support import assert_matches, compiled, randomized

ON_CPU = pytest.mark.long_on("vulkan", "webgpu")


@pytest.fixture(autouse=True)
def _fresh():
    torch.compiler.reset()
    torch.manual_seed(0)


@pytest.fixture
def uploads(monkeypatch):
    """The shapes of the weights that have been uploaded."""
    from weft._torch import weights

    shapes, upload = [], weights.upload
    monkeypatch.setattr(weights, "upload", lambda x, to: shapes.append(x.shape) or upload(x, to))
    return shapes


def network():
    layers = [nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.Flatten(), nn.Linear(128, 300)]
    return randomized(nn.Sequential(*layers), images(4))


def images(batch=2):
    return torch.randn(batch, 3, 6, 6)


def test_the_back_end_is_found_by_name_and_weft_does_not_import_torch():
    script = """
import importlib.metadata, sys, weft
assert "torch" not in sys.modules
print(importlib.metadata.entry_points(group="torch_dynamo_backends")["weft"].value)
"""
    assert subprocess.check_output([sys.executable, "-c", script]).startswith(b"weft.")
    assert "weft" in torch.compiler.list_backends()
    x = torch.randn(5)
    assert_matches(torch.compile(lambda x: x.sin() + 1, backend="weft")(x), x.sin() + 1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"options": {"strcit": True}}, "no option 'strcit'"),
        ({"options": {"strict": "no"}}, "True or False"),
        ({"options": {"device": 0}}, "weft.Device"),
        ({"options": {"device": "no such device"}}, "no such device"),
        ({"mode": "max-autotune"}, "no mode 'max-autotune'"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(Exception, match=message):
        torch.compile(lambda x: x + 1, backend="weft", **settings)(torch.ones(2))


def test_later_calls_queue_one_plan_on_the_device_asked_for(device):
    model, x = network(), images()
    ours = compiled(model, device.id)
    ours(x)  # With gradients on, as when no_grad is forgotten.
    before = device.counters()
    assert_matches(ours(x), model(x))
    after = device.counters()
    assert after.plans_built == before.plans_built
    # The convolution with its norm and ReLU, and the linear layer. The rest are copies.
    assert 2 <= after.dispatches - before.dispatches <= 4


def with_lacking_operation(x):
    y = torch.lgamma(x.exp() + 1) * 2
    torch._dynamo.graph_break()
    return torch.lgamma(y.abs() + 1).sum(0) + x[0]


@ON_CPU
def test_an_operation_that_weft_lacks_runs_in_pytorch_with_one_warning(device):
    ours = compiled(with_lacking_operation, device, strict=False)
    with pytest.warns(UserWarning, match="aten.lgamma") as caught:
        warnings.simplefilter("always")
        for rows in (2, 2, 3):
            x = torch.randn(rows, 4)
            assert_matches(ours(x), with_lacking_operation(x))
    assert sum("runs in PyTorch" in str(each.message) for each in caught) == 1


def test_strict_mode_names_the_operation(cpu):
    ours = compiled(with_lacking_operation, cpu)
    for _ in range(2):
        with pytest.raises(NotImplementedError, match="aten.lgamma"):
            ours(torch.ones(2, 2))


@pytest.mark.parametrize("dtype", [torch.float64, torch.int16, torch.complex64])
def test_a_type_that_the_device_lacks_is_not_cast(device, dtype):
    def function(x):
        return (x * 3).sum(1, dtype=dtype)[: x.shape[0] - 1]

    x = (torch.rand(3, 4, dtype=torch.float64) * 20_000).to(dtype)
    if dtype == torch.float64 and device.supports(weft.float64):
        ours = compiled(function, device)(x)
    else:
        with pytest.raises(NotImplementedError, match=str(dtype)):
            compiled(function, device)(x)
        with pytest.warns(UserWarning, match=f"runs in PyTorch.*{dtype}"):
            ours = compiled(function, device, strict=False, dynamic=True)(x)
    torch.testing.assert_close(ours, function(x), rtol=1e-14, atol=0)


@ON_CPU
def test_numbers_and_sizes_that_change(device):
    def function(x, scale, count):
        return x.flatten()[count:].cos() * (scale + 1) + x.shape[0] // 2

    ours = compiled(function, device)
    for rows, scale, count in [(2, 0.5, 2), (3, 1.5, 3), (5, 2.5, 4), (3, 3.5, 2)]:
        x = torch.randn(rows, 4)
        assert_matches(ours(x, scale, count), function(x, scale, count))


@ON_CPU
def test_shapes_that_depend_on_values(device):
    def function(x):
        picked = x[x > 0]
        return picked * picked.shape[0], x.nonzero(), x * (x > 0).sum().item()

    with torch._dynamo.config.patch(
        capture_dynamic_output_shape_ops=True, capture_scalar_outputs=True
    ):
        ours = compiled(function, device, fullgraph=True)
        for _ in range(3):
            x = torch.randn(4, 5).round()
            torch.testing.assert_close(ours(x), function(x))


def test_an_index_out_of_range_raises_and_the_next_call_works(device):
    table = nn.Embedding(5, 3).requires_grad_(False)
    ours = compiled(table, device)
    for index in (5, -1):
        with pytest.raises(IndexError):
            ours(torch.tensor([0, index]))
    assert_matches(ours(torch.tensor([0, 4])), table.weight[[0, 4]])


@ON_CPU
def test_writes_to_inputs_and_buffers_reach_the_caller(device):
    class Counter(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("total", torch.ones(3))

        def forward(self, x):
            x[:, 1:].mul_(2)
            self.total += x.sum(0)
            return x + self.total

    theirs, model = Counter(), Counter()
    ours = compiled(model, device)
    for _ in range(3):
        x = torch.randn(2, 3)
        y = x.clone()
        assert_matches((ours(x), x, model.total), (theirs(y), y, theirs.total))


def test_results_have_the_strides_and_aliases_of_eager_ones(device):
    def function(x):
        y, z = x + 1, x * 3
        views = y[1:], y.mT, x[:, 1], (x - 1)[:, ::2], z.sum(0).expand(2, -1, -1, -1)
        return y, *views, x.clone(), x.clone(), (x * 2).permute(2, 0, 3, 1), x.contiguous()

    def layout(results):
        memory = [each.untyped_storage().data_ptr() for each in (x, *results)]
        return [each.stride() for each in results], [memory.index(each) for each in memory]

    x = torch.randn(2, 3, 4, 5).to(memory_format=torch.channels_last)
    ours, theirs = compiled(function, device)(x), function(x)
    assert_matches(ours, theirs)
    assert layout(ours) == layout(theirs)


def test_inputs_of_any_layout(cpu):
    ours, x = compiled(lambda x: x * 2 + 1, cpu), torch.randn(4, 6)
    for view in (x.T, x[1:, ::2], x[0].expand(3, 6), x[0, 0], x[:0], torch._neg_view(x)):
        torch.testing.assert_close(ours(view), view * 2 + 1)


@ON_CPU
def test_a_result_that_is_a_copy_of_a_weight_can_be_written(device):
    weight = nn.Parameter(torch.randn(4), requires_grad=False)
    ours = compiled(lambda: (weight.clone(), weight * 2), device)
    for _ in range(2):
        results = ours()
        assert_matches(results, (weight, weight * 2))
        for result in results:
            result.zero_()


def swap_data(model):
    model[4].weight.data = torch.randn(300, 128) / 10


def write_through_numpy(model):
    model[4].weight.detach().numpy()[:] *= -1


def swap_rows(model):
    model[4].weight.data[[7, 9]] = model[4].weight.data[[9, 7]]


def step_fused_optimizer(model):
    """It changes no version."""
    model[4].weight.grad = torch.zeros(300, 128)
    model[4].weight.grad[11] = 5
    torch.optim.SGD([model[4].weight], 1, fused=True).step()


CHANGES = [
    (lambda model: model[4].weight[5, 3].add_(50), 1),
    (lambda model: model[4].weight.data.mul_(2), 1),
    (lambda model: model[1].bias.data[5].add_(9), None),
    (lambda model: setattr(model[4], "bias", nn.Parameter(torch.randn(300))), 1),
    (swap_data, 1),
    (write_through_numpy, 1),
    (lambda model: model[4].weight.data[7, 1:9].fill_(50), 1),
    (lambda model: model[4].weight.detach().numpy()[8, 1:9].fill(50), 1),
    (swap_rows, 1),
    (step_fused_optimizer, 1),
    (lambda model: model.load_state_dict(network().state_dict()), None),
    (lambda model: model[1].running_mean.add_(1), None),
    (lambda model: (model.train()(images(5) + 1), model.eval()), None),
]


@torch.no_grad()
def test_weights_are_uploaded_once_and_again_when_they_change(device, uploads):
    model, x = network(), images()
    ours = compiled(model, device)
    ours(x)
    for change, count in CHANGES:
        uploads.clear()
        before = ours(x), ours(x)
        assert not uploads
        change(model)
        assert (model(x) - before[0]).abs().max() > 0.01
        assert_matches(ours(x), model(x))
        assert len(uploads) == count if count else uploads


@torch.no_grad()
def test_reading_a_weight_is_no_change(cpu, uploads):
    model, x = network(), images()
    ours = compiled(model, cpu)
    ours(x)
    uploads.clear()
    model[4].weight.numpy().sum()
    model[0].weight.data_ptr()
    assert_matches(ours(x), model(x))
    assert not uploads


def test_an_empty_weight_can_still_grow(cpu):
    seen = nn.Parameter(torch.empty(0), requires_grad=False)
    ours = compiled(lambda x: torch.cat([seen, x]), cpu)
    assert ours(torch.ones(1)).tolist() == [1]
    seen.resize_(2).fill_(3)
    assert ours(torch.ones(1)).tolist() == [3, 3, 1]


def seen_by_numpy(weight):
    return weight, weight.numpy()


def made_by_numpy(weight):
    values = weight.numpy().copy()
    return torch.from_numpy(values), values


@torch.no_grad()
@pytest.mark.parametrize(
    "share", [seen_by_numpy, made_by_numpy, lambda weight: (weight.share_memory_(), weight)]
)
def test_a_write_through_an_older_alias_is_seen(cpu, uploads, share):
    values, alias = share(torch.randn(40, 50))
    weight, x = nn.Parameter(values), torch.ones(50)
    ours = compiled(lambda x: weight @ x, cpu)
    for row in range(3):
        alias[row, 17] += 9
        for _ in range(2):
            assert_matches(ours(x), weight @ x)
    assert len(uploads) == 3


@torch.no_grad()
def test_weights_in_one_storage_are_watched_by_each_graph(cpu):
    memory, x = torch.randn(2, 40, 50), torch.ones(50)
    first, second = map(nn.Parameter, memory)
    graphs = compiled(lambda x: first @ x, cpu), compiled(lambda x: second @ -x, cpu)
    for row in range(3):
        second.data[row, 17] += 9
        assert_matches([graph(x) for graph in graphs], [first @ x, second @ -x])


@torch.no_grad()
def test_large_weights_in_foreign_memory_warn_but_those_of_a_checkpoint_do_not(cpu, tmp_path):
    def check(layer):
        ours, x = compiled(layer, cpu), torch.ones(2100)
        for row in range(2):
            layer.weight.data[row, 17] += 9
            assert_matches(ours(x), layer(x))

    layer = nn.Linear(2100, 2100)
    save_file(layer.state_dict(), tmp_path / "layer")
    with pytest.warns(UserWarning, match="every call reads them"):
        check(layer.share_memory())
    layer.load_state_dict(load_file(tmp_path / "layer"), assign=True)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*every call reads them")
        check(layer)


@torch.inference_mode()
def test_weights_that_have_no_version(cpu, uploads):
    model, x = network(), images()
    ours = compiled(model, cpu)
    ours(x)
    uploads.clear()
    ours(x)
    assert not uploads
    model[4].weight[5, 3] += 50
    assert_matches(ours(x), model(x))
    assert len(uploads) == 1


@torch.no_grad()
@ON_CPU
def test_graphs_share_weights_and_models_share_graphs(device, uploads):
    models = network(), network()
    for batch in (2, 3):
        for model in models:
            x = images(batch)
            assert_matches(compiled(model, device)(x), model(x))
    assert uploads.count((300, 128)) == 2
    assert uploads.count((8, 3, 3, 3)) == 2


@torch.no_grad()
def test_weights_are_freed_with_the_model(device):
    def used():
        gc.collect()
        device.synchronize()
        return device.memory().used

    before = used()
    model = nn.Sequential(nn.Linear(512, 512))
    compiled(model, device)(torch.randn(2, 512))
    assert used() - before >= 2**20
    del model
    assert used() - before < 2**16


@torch.no_grad()
@ON_CPU
def test_autocast_and_16_bit_models(device):
    model, x = network(), images()
    with torch.autocast("cpu", torch.bfloat16):
        assert_matches(compiled(model, device)(x), model(x), 2e-2)
    expected = model(x).half()
    assert_matches(compiled(model.half(), device)(x.half()), expected, 4e-3)


@ON_CPU
def test_an_exported_program_becomes_a_function_and_its_weights(device):
    from weft._torch.programs import from_module

    model, shared = network(), {}
    for batch in (2, 3):
        x = images(batch)
        function, weights = from_module(model, (x,), None, device, shared)
        result = weft.compile(function)(weft.asarray(x, device=device))
        assert_matches(torch.from_dlpack(result.to_device("cpu")), model(x))
    # The batch norm is in the convolution's two.
    assert len(weights) == len(shared) == 4
    assert {"4.weight", "4.bias"} < weights.keys()
    with pytest.raises(ValueError, match="writes to 1.running_mean"):
        from_module(model.train(), (x,), None, device)
