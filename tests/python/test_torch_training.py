"""Unchanged training loops through torch.compile, in strict mode, against eager PyTorch."""

import copy
import functools
import gc

import pytest
import torch
from torch import nn
from torch.nn import functional
from torch_support import assert_matches, compiled
from training_models import TASKS, torch_losses, torch_model

ON_CPU = pytest.mark.long_on("vulkan", "webgpu")


@pytest.fixture(autouse=True)
def _fresh():
    torch.compiler.reset()
    torch.manual_seed(0)


@pytest.mark.parametrize("name", TASKS)
def test_fifty_steps_follow_eager_pytorch(device, name):
    task = TASKS[name]
    theirs, ours = torch_model(task), torch_model(task)
    expected = torch_losses(task, theirs)
    assert expected[-1] < expected[0] / 2
    losses = torch_losses(task, compiled(ours, device, fullgraph=True))
    torch.testing.assert_close(losses, expected, rtol=0, atol=1e-3)
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), rtol=0, atol=1e-2)


class Tied(nn.Module):
    """It has tied weights, a frozen layer, running statistics and a graph break."""

    def __init__(self, dropout=0.0):
        super().__init__()
        self.words, self.head = nn.Embedding(11, 16, padding_idx=0), nn.Linear(16, 11)
        self.head.weight = self.words.weight
        self.frozen = nn.Linear(16, 16).requires_grad_(False)
        self.norm, self.drop = nn.BatchNorm1d(16), nn.Dropout(dropout)

    def forward(self, ids):
        x = self.norm(self.frozen(self.words(ids)).tanh())
        torch._dynamo.graph_break()
        return self.head(self.drop(x)) / 4


def train(model, forward, loss_of, make_optimizer, rows=(8, 8, 8)):
    """Each step adds up two backward passes, of which the first follows two forward ones."""

    def loss(count):
        return loss_of(forward(torch.randint(11, (count,))), torch.randint(11, (count,)))

    torch.manual_seed(1)
    learned = [each for each in model.parameters() if each.requires_grad]
    optimizer, seen = make_optimizer(learned), []
    for count in rows:
        model.train()
        optimizer.zero_grad()
        (loss(count) + 2 * loss(count)).backward()
        loss(count).backward()
        optimizer.step()
        model.eval()
        with torch.no_grad():
            seen.append(loss(count))
    return seen, [each.grad for each in learned], list(model.state_dict().values())


class ThroughData(torch.optim.SGD):
    def step(self):
        for parameter in self.param_groups[0]["params"]:
            parameter.data[3] -= parameter.grad[3]


OPTIMIZERS = {"through .data": ThroughData} | {
    f"{kind.__name__}, {form}": functools.partial(kind, lr=0.05, weight_decay=0.1, **{form: True})
    for kind in (torch.optim.SGD, torch.optim.AdamW)
    for form in ("foreach", "fused")
}


@ON_CPU
def test_optimizers_accumulation_and_modes_with_a_compiled_loss(device, subtests):
    loss_of = compiled(lambda x, labels: functional.cross_entropy(x, labels), device)
    for name, make in OPTIMIZERS.items():
        theirs = Tied()
        ours = copy.deepcopy(theirs)
        with subtests.test(name):
            assert_matches(
                train(ours, compiled(ours, device), loss_of, make),
                train(theirs, theirs, functional.cross_entropy, make),
            )


def test_dropout_is_eager_pytorchs_if_that_draws_it(cpu):
    theirs = Tied(dropout=0.25)
    ours = copy.deepcopy(theirs)
    settings = functional.cross_entropy, OPTIMIZERS["SGD, foreach"], (8, 8, 5)
    assert_matches(
        train(ours, compiled(ours, cpu, fallback_random=True), *settings),
        train(theirs, theirs, *settings),
    )


@ON_CPU
def test_each_backward_pass_drops_what_its_forward_pass_did(device):
    ours = compiled(lambda x: functional.dropout(functional.dropout(x, 0.2), 0.5), device)
    x = torch.ones(2, 4000, requires_grad=True)
    results = ours(x), ours(x)
    assert not torch.equal(*results)
    for result in results:
        assert abs((result != 0).float().mean() - 0.4) < 0.03
        assert_matches(result.max(), torch.tensor(2.5))
        assert_matches(torch.autograd.grad(result.sum(), x), result)


@ON_CPU
def test_autocast(device):
    def gradients(model, forward):
        inputs, labels = map(torch.from_numpy, TASKS["cnn"].batch(0))
        with torch.autocast("cpu", torch.bfloat16):
            logits = forward(inputs)
            loss = functional.cross_entropy(logits, labels)
        loss.backward()
        return logits, [each.grad for each in model.parameters()]

    ours, theirs = (nn.Sequential(nn.Conv2d(1, 2, 3), nn.Flatten(), nn.GELU()) for _ in range(2))
    ours.load_state_dict(theirs.state_dict())
    assert_matches(gradients(ours, compiled(ours, device)), gradients(theirs, theirs), 2e-2)


def test_gradients_use_a_buffer_as_it_was_in_the_forward_pass(cpu):
    def function(x, state):
        state.add_(1)
        return (x * (state + 1)).sin()

    x, state = torch.randn(4, requires_grad=True), torch.ones(4)
    compiled(function, cpu)(x, state).sum().backward()
    assert_matches((x.grad, state), (3 * (3 * x).cos(), torch.full((4,), 2.0)))


def test_each_step_uploads_each_weight_once(cpu, monkeypatch):
    from weft._torch import weights

    task, uploaded, upload = TASKS["cnn"], [], weights.upload
    model = compiled(torch_model(task), cpu)
    monkeypatch.setattr(weights, "upload", lambda x, to: uploaded.append(id(x)) or upload(x, to))
    torch_losses(task, model, 3)
    assert {uploaded.count(id(each)) for each in model.parameters()} == {3}


@ON_CPU
def test_memory_stays_flat_and_nothing_is_planned_again(device):
    def usage_after(steps):
        torch_losses(task, model, steps)
        gc.collect()
        device.synchronize()
        return device.memory().used, device.counters().plans_built, len(gc.get_objects())

    task = TASKS["cnn"]
    model = compiled(task.model(nn, dropout=0.1), device)
    *early, objects = usage_after(5)
    *late, later_objects = usage_after(200)
    assert late == early
    assert later_objects < objects + 100
