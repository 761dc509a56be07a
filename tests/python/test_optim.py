"""Optimizers, schedules, clipping and loss scaling, against PyTorch's."""

import copy
import pickle

import numpy as np
import pytest
import torch
import weft
from support import assert_close, assert_equal
from torch.optim import lr_scheduler
from weft import nn, optim

# No axis, fewer elements than a vector, no elements, and several groups with a ragged end.
SHAPES = [(), (3,), (0, 2), (37, 31)]
RULES = [
    ("SGD", {}),
    ("SGD", {"lr": 0.1, "weight_decay": 0.2}),
    ("SGD", {"lr": 0.1, "momentum": 0.8, "dampening": 0.3, "weight_decay": 0.1}),
    ("SGD", {"lr": 0.1, "momentum": 0.9, "nesterov": True}),
    ("AdamW", {}),
    ("AdamW", {"lr": 0.1, "betas": (0.0, 0.9), "eps": 0.1, "weight_decay": 0.3}),
]


class Twins:
    """The same parameters in Weft, and in PyTorch in f64."""

    def __init__(self, rng, device, dtype="float32", shapes=SHAPES):
        self._rng, self._device, self._dtype, self._shapes = rng, device, dtype, shapes
        values = self._draw()
        self.ours = [nn.Parameter(weft.asarray(x, device=device)) for x in values]
        self.theirs = [torch.tensor(x, dtype=torch.float64, requires_grad=True) for x in values]

    def _draw(self):
        return [np.asarray(self._rng.normal(size=shape), self._dtype) for shape in self._shapes]

    def gradients(self, without=None):
        """Gives Weft's, and sets PyTorch's."""
        values = [None if i == without else x for i, x in enumerate(self._draw())]
        for parameter, x in zip(self.theirs, values, strict=True):
            parameter.grad = None if x is None else torch.tensor(x, dtype=torch.float64)
        return [None if x is None else weft.asarray(x, device=self._device) for x in values]

    def check(self):
        for ours, theirs in zip(self.ours, self.theirs, strict=True):
            assert_close(ours, theirs.detach(), atol=16 * weft.finfo(self._dtype).eps)


def follow(twins, kind, options):
    ours = getattr(optim, kind)(twins.ours, **options)
    theirs = getattr(torch.optim, kind)(twins.theirs, **options)
    for step in range(6):
        ours.step(twins.gradients(without=1 if step in (0, 3) else None))
        theirs.step()
    twins.check()
    assert int(ours.step_count) == 6


@pytest.mark.parametrize(("kind", "options"), RULES)
def test_update_rules(kind, options, rng, device):
    follow(Twins(rng, device), kind, options)


@pytest.mark.parametrize(("kind", "options"), RULES[2::2])
def test_update_rules_in_f64(kind, options, rng, cpu):
    follow(Twins(rng, cpu, "float64"), kind, options)


def test_compiled_step_follows_groups_schedule_and_new_rates(rng, device):
    def groups(p):
        return [{"params": p[:2], "lr": 0.05, "weight_decay": 0}, {"params": p[2:]}]

    twins = Twins(rng, device)
    ours = optim.AdamW(groups(twins.ours), lr=0.2, schedule=lambda step: 1 / (1 + step))
    theirs = torch.optim.AdamW(groups(twins.theirs), lr=0.2)
    step = weft.compile(ours.step)
    rates = [0.05, 0.2]
    for number in range(8):
        if number == 1:
            plans = device.counters().plans_built
        if number == 3:
            ours.lr, rates = 0.01, [0.01, 0.01]
        if number == 5:
            ours.param_groups[1]["lr"] = rates[1] = 0.3
            ours.param_groups[0]["weight_decay"] = theirs.param_groups[0]["weight_decay"] = 0.5
        for group, rate in zip(theirs.param_groups, rates, strict=True):
            group["lr"] = rate / (1 + number)
        step(twins.gradients())
        theirs.step()
    assert device.counters().plans_built == plans
    twins.check()
    assert [group["lr"] for group in ours.param_groups] == rates
    assert float(ours.current_lr(1)) == pytest.approx(0.3 / 9)


def warm_cosine(o):
    parts = [lr_scheduler.LinearLR(o, 0.1, total_iters=5), lr_scheduler.CosineAnnealingLR(o, 20)]
    return lr_scheduler.SequentialLR(o, parts, [5])


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (optim.warmup(7), lambda o: lr_scheduler.LambdaLR(o, lambda step: min(step / 7, 1))),
        (optim.warmup(5, optim.cosine_decay(20), start=0.1), warm_cosine),
        (optim.warmup(0, optim.step_decay(4)), lambda o: lr_scheduler.StepLR(o, 4)),
        (optim.cosine_decay(12, 0.2), lambda o: lr_scheduler.CosineAnnealingLR(o, 12, 0.2)),
        (optim.linear_decay(10, 0.3), lambda o: lr_scheduler.LinearLR(o, 1, 0.3, 10)),
        (optim.exponential_decay(0.9), lambda o: lr_scheduler.ExponentialLR(o, 0.9)),
    ],
    ids=["warmup", "warm cosine", "step", "cosine", "linear", "exponential"],
)
def test_schedules(ours, theirs, device):
    optimizer = torch.optim.SGD([torch.zeros(1, requires_grad=True)], lr=1)
    scheduler, wanted = theirs(optimizer), []
    for _ in range(30):
        wanted += scheduler.get_last_lr()
        optimizer.step()
        scheduler.step()
    factors = pickle.loads(pickle.dumps(ours))(weft.arange(30, device=device))
    np.testing.assert_allclose(np.asarray(factors), wanted, rtol=1e-5, atol=1e-12)


@pytest.mark.parametrize("limit", [0.5, 1000])
def test_clipping(limit, rng, device):
    twins = Twins(rng, device)
    clipped, norm = optim.clip_grad_norm(dict(enumerate(twins.gradients(without=1))), limit)
    assert_close(norm, torch.nn.utils.clip_grad_norm_(twins.theirs, limit))
    assert clipped.pop(1) is None
    for number, gradient in clipped.items():
        assert_close(gradient, twins.theirs[number].grad)

    clipped = optim.clip_grad_value(twins.gradients(), limit)
    torch.nn.utils.clip_grad_value_(twins.theirs, limit)
    for gradient, parameter in zip(clipped, twins.theirs, strict=True):
        assert_equal(gradient, parameter.grad)


def two_layers(device, width=3):
    return nn.Sequential(nn.Linear(width, width), nn.Tanh(), nn.Linear(width, width)).to(device)


def squared_output(model, x):
    return weft.mean(model(x) ** 2)


def on_host(*holders):
    return [{k: v.tolist() for k, v in each.state_dict().items()} for each in holders]


@pytest.mark.parametrize("compiled", [False, True], ids=["eager", "compiled"])
def test_nothing_is_copied(compiled, device):
    """The cap holds the weights, two moments and the gradients, but not one matrix more."""
    matrix = 1024 * 1024 * 4
    own = weft.Device(device.id, memory_cap=int(8.9 * matrix))
    model = nn.Sequential(*(nn.Linear(1024, 1024, bias=False, device=own) for _ in range(2)))
    optimizer = optim.AdamW(model, lr=1e-4)
    x = weft.random.normal((2, 1024), device=own)

    def step():
        loss, gradients = weft.value_and_grad(squared_output)(model, x)
        optimizer.step(gradients)
        return loss

    step = weft.compile(step) if compiled else step
    losses = []
    for _ in range(3):
        assert all(p.shape == (1024, 1024) for p in model.parameters())  # Now each holds a value.
        losses.append(float(step()))
    assert losses[2] < losses[1] < losses[0]
    own.synchronize()
    assert own.memory().used < 6.1 * matrix


def test_a_parameter_takes_one_dispatch_and_earlier_values_stay(rng, device):
    def dispatches(count):
        twins = Twins(rng, device, shapes=[(37, 31)] * count)
        optimizer, gradients = optim.AdamW(twins.ours), twins.gradients()
        before = device.counters().dispatches
        optimizer.step(gradients)
        taken = device.counters().dispatches - before
        kept = twins.ours[0].detach()
        values = np.asarray(kept).copy()
        optimizer.step(gradients)
        assert_equal(kept, values)
        assert not np.array_equal(np.asarray(twins.ours[0]), values)
        return taken

    assert dispatches(5) - dispatches(2) == 3


def test_named_gradients_reach_bare_parameters_in_any_order(cpu):
    model, x = two_layers(cpu), weft.random.normal((4, 3), device=cpu)
    before = model.state_dict()
    groups = [{"params": [model[2].bias, model[0].bias], "lr": 2}, {"params": model[2].weight}]
    gradients = weft.grad(squared_output)(model, x)
    optim.SGD(groups, lr=1).step(gradients)
    for name, rate in {"0.weight": 0, "0.bias": 2, "2.weight": 1, "2.bias": 2}.items():
        assert_close(
            model.get_parameter(name), np.asarray(before[name]) - rate * np.asarray(gradients[name])
        )


def test_freezing_reaches_a_compiled_step(cpu):
    model, x = two_layers(cpu), weft.random.normal((4, 3), device=cpu)
    optimizer = optim.AdamW(model)
    step = weft.compile(lambda: optimizer.step(weft.grad(squared_output)(model, x)))
    for trains in (True, False, True):
        model[0].requires_grad_(trains)
        before = on_host(model[0], model[2])
        step()
        assert (on_host(model[0]) != before[:1]) == trains
        assert on_host(model[2]) != before[1:]

    model[0].requires_grad_(False)
    assert not copy.deepcopy(model)[0].weight.requires_grad
    partial = optim.SGD(model.parameters())
    assert len(partial.parameters()) == 2
    with pytest.raises(ValueError, match=r"0\.bias, 0\.weight did not require a gradient"):
        partial.step(weft.grad(squared_output)(model.requires_grad_(), x))


def test_gradients_that_do_not_fit_change_nothing(cpu):
    model = two_layers(cpu)
    optimizer = optim.AdamW(model)
    good = {name: weft.ones_like(p) for name, p in model.named_parameters()}
    elsewhere = weft.Device("cpu", memory_cap=1 << 24)
    before = on_host(model, optimizer)
    for gradients, error, text in [
        (good | {"2.bias": weft.ones(4, device=cpu)}, ValueError, r"2\.bias has shape \(4,\)"),
        (good | {"2.bias": good["2.bias"].astype("float16")}, ValueError, "gradient 3 is f"),
        (good | {"2.bias": weft.ones(3, device=elsewhere)}, ValueError, "gradient 3 is f"),
        (good | {"2.bias": np.ones(3)}, TypeError, "not a Weft array"),
        (good | {"3.bias": good["2.bias"]}, ValueError, r"3\.bias, which name none"),
        (dict(list(good.items())[:3]), ValueError, r"no gradient for 2\.bias"),
        (list(good.values())[:3], ValueError, "4 parameters, and got 3"),
        (list(good.values())[::-1], ValueError, "gradient 0 is"),
        (good["2.bias"], TypeError, "the gradients are a"),
    ]:
        with pytest.raises(error, match=f"AdamW: .*{text}"):
            optimizer.step(gradients)
        assert on_host(model, optimizer) == before
    model.double()
    with pytest.raises(ValueError, match="Make the optimizer after moving"):
        optimizer.step(good)


def test_bad_arguments_are_refused(cpu):
    model = two_layers(cpu)
    optimizer = optim.SGD(model)
    for call, error, text in [
        (lambda: optim.AdamW(two_layers(cpu).half()), TypeError, "autocast"),
        (lambda: optim.AdamW(nn.ReLU()), ValueError, "no parameter"),
        (lambda: optim.AdamW([weft.ones(2)]), TypeError, "cannot be trained"),
        (lambda: optim.AdamW([model[0].bias] * 2), ValueError, "twice"),
        (lambda: optim.AdamW(set(model.parameters())), TypeError, "order"),
        (lambda: optim.AdamW([{"params": model, "betas": (0, 0)}]), ValueError, "betas, params"),
        (lambda: optim.AdamW(model, lr=-1), ValueError, "lr is -1"),
        (lambda: optim.AdamW(model, lr=optim.warmup(3)), TypeError, "as the schedule"),
        (lambda: optim.AdamW(model, betas=(0.9, 1)), ValueError, "beta is 1"),
        (lambda: optim.SGD(model, nesterov=True), ValueError, "nesterov"),
        (lambda: optim.SGD(model, schedule=str).current_lr(), TypeError, "gave a str"),
        (lambda: optim.cosine_decay(0), ValueError, "steps is 0"),
        (lambda: optim.clip_grad_norm(model, 1), TypeError, "not a gradient"),
        (lambda: optim.LossScaler(backoff_factor=1), ValueError, "backoff_factor"),
        (lambda: setattr(optimizer, "lr", float("nan")), ValueError, "lr is nan"),
        (lambda: setattr(optimizer, "momentum", 0.9), AttributeError, "momentum"),
        (weft.compile(lambda: optimizer.lr), ValueError, "only while it is traced"),
        (weft.compile(lambda: setattr(optimizer, "lr", 1)), ValueError, "only while it is traced"),
    ]:
        with pytest.raises(error, match=text):
            call()
    assert optimizer.lr == 1e-3


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_copies_go_on_alike(clone, cpu):
    def step(model, optimizer, scaler):
        scaler.step(optimizer, scaler.value_and_grad(squared_output)(model, x)[1])

    model, x = two_layers(cpu), weft.random.normal((4, 3), device=cpu)
    optimizer = optim.AdamW(model, schedule=optim.warmup(2, optim.cosine_decay(9)))
    original = (model, optimizer, optim.LossScaler(growth_interval=2, device=cpu))
    optimizer.lr = 0.1
    step(*original)
    copied, before = clone(original), on_host(*original)
    step(*copied)
    assert on_host(*original) == before
    step(*original)
    assert on_host(*copied) == on_host(*original) != before


def test_loss_scaler_skips_and_adjusts_as_pytorch_does(rng, device):
    twins = Twins(rng, device, shapes=[(3,)])
    ours, theirs = optim.AdamW(twins.ours, lr=0.1), torch.optim.AdamW(twins.theirs, lr=0.1)
    scaler = optim.LossScaler(1024, growth_interval=2, device=device)
    reference = torch.amp.GradScaler("cpu", 1024, growth_interval=2)

    @weft.compile
    def step(x):
        loss, gradients = scaler.value_and_grad(lambda p: weft.sum(p[0] * x))(twins.ours)
        return loss, scaler.step(ours, optim.clip_grad_value(gradients, 1.5))

    for first in (1, np.inf, 2, 3, -1, np.nan, -np.inf, 4, 5):
        x = np.array([first, 0.5, -2], np.float32)
        loss, taken = step(weft.asarray(x, device=device))
        theirs.zero_grad()
        wanted = (twins.theirs[0] * torch.tensor(x)).sum()
        reference.scale(wanted).backward()
        reference.unscale_(theirs)
        torch.nn.utils.clip_grad_value_(twins.theirs, 1.5)
        reference.step(theirs)
        reference.update()
        assert bool(taken) == np.isfinite(first)
        assert not taken or float(loss) == pytest.approx(wanted.item(), abs=1e-5)
        assert float(scaler.scale) == reference.get_scale()
        twins.check()
    assert int(ours.step_count) == 6


def test_loss_scaling_saves_gradients_that_vanish_in_f16(device):
    def loss(weight):
        with weft.autocast("float16"):
            return weft.sum((weft.ones((1, 4), device=device) @ weight).astype("float32")) * 1e-8

    weight = weft.random.normal((4, 4), device=device)
    _, gradient = optim.LossScaler(device=device).value_and_grad(loss)(weight)
    assert gradient.dtype == weft.float32
    np.testing.assert_allclose(np.asarray(gradient), 1e-8, rtol=1e-3)
    assert not weft.any(weft.grad(loss)(weight))
