"""What torch.compile promises beside the values: options, fallback, weights, aliases, gradients."""

import copy
import gc
import subprocess
import sys
import warnings

import pytest
import torch
import weft
from torch import nn
from torch.nn import functional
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


def write_one_element_unseen(model):
    model[4].weight.data[7, 1] = 50
    torch.autograd.graph.increment_version(model[4].weight)


CHANGES = [
    (lambda model: model[4].weight[5, 3].add_(50), 1),
    (lambda model: model[4].weight.data.mul_(2), 1),
    (lambda model: model[1].bias.data[5].add_(9), None),
    (lambda model: setattr(model[4], "bias", nn.Parameter(torch.randn(300))), 1),
    (swap_data, 1),
    (write_through_numpy, 1),
    (write_one_element_unseen, 1),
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


class Attending(nn.Module):
    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(11, 16, padding_idx=0)
        self.layer = nn.TransformerEncoderLayer(16, 2, 24, 0.0, "gelu", batch_first=True)
        self.drop = nn.Dropout(0.25)

    def forward(self, ids):
        return self.drop(self.layer(self.words(ids), src_key_padding_mask=ids == 0)).mean(1)


def convolutional():
    return nn.Sequential(
        *(nn.Conv2d(3, 8, 3, padding=1, bias=False), nn.BatchNorm2d(8), nn.ReLU()),
        *(nn.MaxPool2d(2), nn.Dropout(0.1), nn.Flatten(), nn.Linear(72, 5)),
    )


@ON_CPU
@pytest.mark.parametrize(
    ("make", "batch"),
    [(convolutional, images), (Attending, lambda rows: torch.randint(11, (rows, 6)))],
)
def test_training_follows_eager_pytorch(device, make, batch):
    def train(model, forward):
        torch.manual_seed(1)
        optimizer = torch.optim.SGD(model.parameters(), 0.05, momentum=0.9)
        losses = []
        for rows in (4, 4, 4, 3):
            optimizer.zero_grad()
            loss = functional.cross_entropy(forward(batch(rows)), torch.randint(5, (rows,)))
            loss.backward()
            optimizer.step()
            losses.append(loss)
        gradients = [parameter.grad for parameter in model.parameters()]
        return losses, gradients, list(model.state_dict().values())

    theirs = make()
    model = copy.deepcopy(theirs)
    assert_matches(train(model, compiled(model, device)), train(theirs, theirs))


def test_gradients_use_a_buffer_as_it_was_in_the_forward_pass(cpu):
    def function(x, state):
        state.add_(1)
        return (x * (state + 1)).sin()

    x, state = torch.randn(4, requires_grad=True), torch.ones(4)
    compiled(function, cpu)(x, state).sum().backward()
    assert_matches((x.grad, state), (3 * (3 * x).cos(), torch.full((4,), 2.0)))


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
