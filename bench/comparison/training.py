"""Whole training steps with AdamW: Weft's compiled, and PyTorch's eager, with its fused update."""

from typing import Any

import torch
import weft

from comparison import timing
from comparison.results import Row
from comparison.session import Session, require_within
from comparison.training_models import Gpt2Sizes, gpt2, mlp

# GPT-2 comes first, since a device's peak of memory is never reset.
NAMES = ["train_gpt2", "train_mlp"]
CHECKED_STEPS = 5
LEARNING_RATE = 1e-4
# Of how far the loss falls in those steps.
TOLERANCES = {"bfloat16": 5e-2, "float32": 1e-2}


def weft_step(session: Session, model: Any, batch: list[torch.Tensor], dtype: str) -> timing.Work:
    optimizer = weft.optim.AdamW(model, lr=LEARNING_RATE)

    def loss_of(model: Any, inputs: weft.Array, labels: weft.Array) -> weft.Array:
        with weft.autocast(dtype):
            return weft.nn.functional.cross_entropy(model(inputs), labels)

    @weft.compile
    def step(inputs: weft.Array, labels: weft.Array) -> Any:
        loss, gradients = weft.value_and_grad(loss_of)(model, inputs, labels)
        optimizer.step(gradients)
        return loss

    inputs, labels = map(session.upload, batch)
    return timing.Work(lambda: step(inputs, labels), session.device.synchronize)


def torch_step(session: Session, model: Any, batch: list[torch.Tensor], dtype: str) -> timing.Work:
    device = session.torch_device
    optimizer = torch.optim.AdamW(model.to(device).parameters(), lr=LEARNING_RATE, fused=True)
    inputs, labels = (each.to(device) for each in batch)

    def step() -> torch.Tensor:
        with torch.enable_grad():
            optimizer.zero_grad()
            with torch.autocast(device, torch.bfloat16, enabled=dtype == "bfloat16"):
                loss = torch.nn.functional.cross_entropy(model(inputs), labels)
            torch.autograd.backward(loss)
        optimizer.step()
        return loss.detach()

    return timing.Work(step, torch.cuda.synchronize if device == "cuda" else lambda: None)


def measure(
    session: Session, name: str, models: list[Any], batch: list[torch.Tensor], dtype: str
) -> None:
    model, peer = models
    model.to(session.device).load_state_dict(peer.state_dict())
    ours, theirs = weft_step(session, model, batch, dtype), torch_step(session, peer, batch, dtype)
    losses = torch.tensor(
        [[ours.queue().item(), theirs.queue().item()] for _ in range(CHECKED_STEPS)]
    )
    difference = (losses[:, 0] - losses[:, 1]).abs().max() / (losses[0, 1] - losses[-1, 1]).abs()
    error = require_within("the losses", float(difference), TOLERANCES[dtype])

    timing.load_device(session, ours.seconds)
    our_seconds, their_seconds = timing.median_seconds(session, ours, theirs)
    note = timing.host_note(session, ours, our_seconds)
    session.add(Row(name, our_seconds * 1e3, "ms", their_seconds * 1e3, error, note))


def measure_gpt2(session: Session) -> None:
    sizes = Gpt2Sizes(99, 16, 32, 2, 1) if session.small else Gpt2Sizes()
    tokens = torch.randint(sizes.vocabulary, (2, 17) if session.small else (8, 513))
    models = [gpt2(library, sizes) for library in (weft.nn, torch.nn)]
    measure(session, "train_gpt2", models, [tokens[:, :-1], tokens[:, 1:].flatten()], "bfloat16")
    if session.torch_device == "cuda":
        peaks = session.device.memory().peak, torch.cuda.max_memory_reserved()
        session.add(Row("train_gpt2_memory", peaks[0] / 2**20, "MiB", peaks[1] / 2**20))


def measure_mlp(session: Session) -> None:
    batch = [torch.randn(128, 784), torch.randint(10, (128,))]
    measure(session, "train_mlp", [mlp(weft.nn), mlp(torch.nn)], batch, "float32")


def run(session: Session, names: list[str]) -> None:
    for name in names:
        with session.attempt(name):
            (measure_gpt2 if name == "train_gpt2" else measure_mlp)(session)
