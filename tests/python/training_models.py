"""Small models and their batches, written once for both `torch.nn` and `weft.nn`."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

STEPS = 50
VOCABULARY, LENGTH, WIDTH = 19, 8, 16


def transformer(nn, dropout=0.0):
    """A causal language model. Its logits are (batch * length, vocabulary)."""

    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.attention_norm, self.mlp_norm = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
            self.query, self.value, self.mix = (nn.Linear(WIDTH, WIDTH) for _ in range(3))
            # A bias would have a gradient of pure rounding noise, which Adam blows up.
            self.key = nn.Linear(WIDTH, WIDTH, bias=False)
            self.mlp = nn.Sequential(
                nn.Linear(WIDTH, 32), nn.GELU(), nn.Linear(32, WIDTH), nn.Dropout(dropout)
            )

        def forward(self, x):
            normed = self.attention_norm(x)
            heads = [
                layer(normed).reshape(-1, LENGTH, 2, WIDTH // 2).swapaxes(1, 2)
                for layer in (self.query, self.key, self.value)
            ]
            attended = nn.functional.scaled_dot_product_attention(*heads, is_causal=True)
            x = x + self.mix(attended.swapaxes(1, 2).reshape(x.shape))
            return x + self.mlp(self.mlp_norm(x))

    class Transformer(nn.Module):
        def __init__(self):
            super().__init__()
            self.tokens = nn.Embedding(VOCABULARY, WIDTH)
            self.positions = nn.Embedding(LENGTH, WIDTH)
            self.blocks = nn.Sequential(Block(), Block())
            self.norm = nn.LayerNorm(WIDTH)
            self.head = nn.Linear(WIDTH, VOCABULARY)

        def forward(self, tokens):
            x = self.blocks(self.tokens(tokens) + self.positions.weight)
            return self.head(self.norm(x)).reshape(-1, VOCABULARY)

    return Transformer()


def cnn(nn, dropout=0.0):
    return nn.Sequential(
        nn.Conv2d(1, 4, 3, padding=1, bias=False),
        nn.BatchNorm2d(4),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(4, 8, 3),
        nn.ReLU(),
        nn.Flatten(),
        nn.Dropout(dropout),
        nn.Linear(32, 4),
    )


def counting_batch(step):
    """Rows that count up in ones or twos, and each token's successor."""
    rng = np.random.default_rng(step)
    rows = rng.integers(0, VOCABULARY, (6, 1)) + rng.integers(1, 3, (6, 1)) * np.arange(LENGTH + 1)
    rows %= VOCABULARY
    return np.ascontiguousarray(rows[:, :-1]), rows[:, 1:].reshape(-1)


def pattern_batch(step):
    """Noisy copies of four fixed images, and which each is."""
    rng = np.random.default_rng(step)
    patterns = np.random.default_rng(2**31).normal(size=(4, 1, 8, 8))
    labels = rng.integers(0, 4, 12)
    return (patterns[labels] + rng.normal(size=(12, 1, 8, 8))).astype(np.float32), labels


class Task(NamedTuple):
    """Its loss is the cross-entropy of `model(inputs)` against the labels."""

    model: Callable  # From `torch.nn` or `weft.nn`, and the share that dropout drops.
    batch: Callable  # From the step's number to NumPy inputs and labels.
    optimizer: Callable  # From `torch.optim` or `weft.optim`, and the parameters.


TASKS = {
    "transformer": Task(transformer, counting_batch, lambda optim, p: optim.AdamW(p, lr=1e-2)),
    "cnn": Task(cnn, pattern_batch, lambda optim, p: optim.SGD(p, lr=0.03, momentum=0.9)),
}


def torch_model(task):
    """It has the same weights every time."""
    import torch

    torch.manual_seed(0)
    return task.model(torch.nn)


def torch_losses(task, model, steps=STEPS):
    """Trains `model`, which may be compiled, with a plain PyTorch loop."""
    import torch

    optimizer = task.optimizer(torch.optim, model.parameters())
    losses = []
    for step in range(steps):
        inputs, labels = map(torch.from_numpy, task.batch(step))
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(inputs), labels)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses
