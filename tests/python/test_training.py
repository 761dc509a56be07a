"""Whole training runs: their losses, their memory, and stopping and resuming them."""

import gc
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import weft
from training_models import STEPS, TASKS, torch_losses, torch_model
from training_run import Run
from weft import nn, optim


def loss_of(model, inputs, labels):
    return nn.functional.cross_entropy(model(inputs), labels)


def weft_losses(task, device, compiled, loss=loss_of):
    model = task.model(nn).to(device)
    model.load_state_dict(torch_model(task).state_dict())
    optimizer = task.optimizer(optim, model.parameters())

    def step(*batch):
        value, gradients = weft.value_and_grad(loss)(model, *batch)
        optimizer.step(gradients)
        return value

    step = weft.compile(step) if compiled else step
    batches = ([weft.asarray(x, device=device) for x in task.batch(i)] for i in range(STEPS))
    return model, [float(step(*batch)) for batch in batches]


@pytest.mark.parametrize("name", TASKS)
def test_losses_follow_pytorch(name, device, sweep):
    reference = torch_model(TASKS[name])
    wanted = torch_losses(TASKS[name], reference)
    assert wanted[-1] < wanted[0] / 2
    for compiled in (True, False) if sweep.full else (True,):
        model, losses = weft_losses(TASKS[name], device, compiled)
        np.testing.assert_allclose(losses, wanted, rtol=0, atol=1e-3)
        for key, value in reference.state_dict().items():
            np.testing.assert_allclose(np.asarray(model.state_dict()[key]), value, atol=1e-3)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_16_bit_compute_keeps_f32_weights(dtype, cpu):
    def in_16_bits(*given):
        with weft.autocast(dtype):
            return loss_of(*given)

    task = TASKS["transformer"]
    model, losses = weft_losses(task, cpu, True, in_16_bits)
    errors = np.abs(np.subtract(losses, torch_losses(task, torch_model(task))))
    assert 1e-5 < errors.max() < 0.05
    assert {parameter.dtype for parameter in model.parameters()} == {weft.float32}


def test_a_whole_step_is_one_plan(cpu):
    """With dropout, batch norm, a schedule, clipping and loss scaling, and as the rate changes."""
    weft.random.seed(1)
    eager = Run(cpu, compiled=False)
    wanted = [eager.step(lr=0.01 * number) for number in range(1, 7)]

    weft.random.seed(1)
    run = Run(cpu)
    plans = cpu.counters().plans_built
    losses = []
    for number in range(1, 7):
        losses.append(run.step(lr=0.01 * number))
        assert np.asarray(run.model[0].weight).any()
    assert (run.traces(), cpu.counters().plans_built - plans) == (1, 1)
    np.testing.assert_allclose(losses, wanted, atol=1e-5)


@pytest.mark.parametrize(
    "compiled",
    [pytest.param(False, marks=pytest.mark.long_on("vulkan", "webgpu")), True],
    ids=["eager", "compiled"],
)
def test_memory_is_flat_over_1000_steps(compiled, device):
    own = weft.Device(device.id, memory_cap=1 << 30)
    model = nn.Sequential(nn.Dropout(0.1), nn.Linear(8, 8, device=own))
    optimizer = optim.AdamW(model, schedule=optim.cosine_decay(1000))

    def step(x):
        loss, gradients = weft.value_and_grad(lambda m: nn.functional.mse_loss(m(x), x))(model)
        optimizer.step(optim.clip_grad_norm(gradients, 1)[0])
        return loss

    def after(steps):
        for _ in range(steps):
            loss = step(weft.asarray(np.eye(8, dtype=np.float32), device=own))
        loss = float(loss)
        own.synchronize()
        gc.collect()
        return (own.memory().used, own.counters().plans_built), sys.getallocatedblocks(), loss

    step = weft.compile(step) if compiled else step
    (early, early_objects, first), (late, late_objects, last) = after(50), after(950)
    assert late == early
    assert late_objects < early_objects + 500
    assert last < first


def everything(run):
    holders = (run.model, run.optimizer, run.scaler)
    arrays = [
        {k: np.asarray(v).tobytes() for k, v in each.state_dict().items()} for each in holders
    ]
    return arrays, weft.random.get_state()


@pytest.mark.long_on("vulkan", "webgpu")
def test_a_run_that_resumes_in_a_new_process_ends_with_the_same_bits(device, tmp_path):
    whole = Run(device)
    for _ in range(4):
        whole.step(lr=0.02)
    whole.save(tmp_path / "stopped")
    for _ in range(5):
        whole.step()
    whole.save(tmp_path / "whole")

    script = Path(__file__).with_name("training_run.py")
    command = [sys.executable, script, device.id, tmp_path / "stopped", "5", tmp_path / "resumed"]
    subprocess.run(command, check=True, timeout=600)
    assert (tmp_path / "resumed").read_bytes() == (tmp_path / "whole").read_bytes()
    assert (tmp_path / "resumed").read_bytes() != (tmp_path / "stopped").read_bytes()


def test_the_documented_file_loads_and_is_what_weft_writes(cpu, tmp_path):
    from safetensors import safe_open
    from safetensors.numpy import save_file

    arrays = {
        "model.weight": np.array([[3]], np.float32),
        "optimizer.0.lr": np.array([0.5]),
        "optimizer.0.weight_decay": np.array([0.0]),
        "optimizer.0.step": np.array(7, np.int32),
        "optimizer.0.updates": np.array([7], np.int32),
        "optimizer.0.momentum_buffer_0": np.array([[2]], np.float32),
        "scaler.scale": np.array(8, np.float32),
        "scaler.streak": np.array(5, np.int32),
    }
    text = {"weft.checkpoint": "1", "random.seed": str(2**64 - 1), "random.drawn": "9"}
    text |= {"model": "Module", "optimizer.0": "SGD(weight)", "scaler": "LossScaler"}
    text |= {"user.model": "mine ✓"}
    save_file(arrays, tmp_path / "old", text)

    model, scaler = nn.Linear(1, 1, bias=False, device=cpu), optim.LossScaler(device=cpu)
    optimizer = optim.SGD(model, momentum=0.5)
    notes = optim.load_checkpoint(tmp_path / "old", model, optimizer, scaler=scaler)
    assert (notes, weft.random.get_state()) == ({"model": "mine ✓"}, (2**64 - 1, 9))
    optim.save_checkpoint(tmp_path / "new", model, optimizer, scaler=scaler, metadata=notes)
    with safe_open(tmp_path / "new", "numpy") as file:
        assert file.metadata() == text
        assert sorted(file.keys()) == sorted(arrays)
        for key, value in arrays.items():
            np.testing.assert_array_equal(file.get_tensor(key), value, strict=True)
    optimizer.step([weft.ones((1, 1), device=cpu)])
    assert float(model.weight[0, 0]) == 3 - 0.5 * (0.5 * 2 + 1)


def test_a_failed_load_changes_nothing(cpu, tmp_path):
    path, damaged = tmp_path / "good", tmp_path / "damaged"
    run = Run(cpu)
    run.save(path)
    run.step(lr=0.02)
    before = everything(run)
    arrays, text = weft.load_safetensors(path, cpu), weft.safetensors_metadata(path)
    negative = weft.asarray(np.array([-1.0]), device=cpu)
    for other_arrays, other_text, message in [
        (arrays, {}, "not a training checkpoint"),
        (arrays, text | {"weft.checkpoint": "2"}, "has version 2"),
        (arrays, text | {"random.drawn": "-1"}, "random.drawn is not a number"),
        (arrays, text | {"optimizer.0": "SGD(0.weight)"}, r"is SGD\(0.weight\), and here"),
        (arrays, {k: v for k, v in text.items() if k != "scaler"}, "holds no scaler"),
        (arrays | {"model.0.weight": negative}, text, "0.weight is"),
        (arrays | {"optimizer.0.exp_avg_2": negative}, text, "exp_avg_2 is"),
        (arrays | {"optimizer.0.lr": negative}, text, "lr is -1"),
        (arrays | {"scaler.scale": negative}, text, "scale is"),
    ]:
        weft.save_safetensors(damaged, other_arrays, other_text)
        with pytest.raises(ValueError, match=message):
            run.load(damaged)
        assert everything(run) == before

    damaged.write_bytes(path.read_bytes()[:-5])
    for missing in (damaged, tmp_path / "missing"):
        with pytest.raises((ValueError, OSError), match=missing.name):
            run.load(missing)
    assert everything(run) == before


def test_a_failed_save_keeps_the_old_file(cpu, tmp_path):
    run, path = Run(cpu), tmp_path / "run"
    run.save(path)
    old = path.read_bytes()
    with pytest.raises(ValueError, match="not the model's"):
        optim.save_checkpoint(path, nn.ReLU(), run.optimizer)
    with pytest.raises(TypeError, match="must be text"):
        optim.save_checkpoint(path, run.model, metadata={"epoch": 3})

    images, labels = (weft.asarray(x, device=cpu) for x in TASKS["cnn"].batch(0))
    run.optimizer.step(weft.grad(loss_of)(run.model, images, labels + 4))
    with pytest.raises(IndexError, match="out of range"):
        run.save(path)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (old, [path])
    run.load(path)
    assert np.isfinite(run.step())
