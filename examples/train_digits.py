"""Trains a small CNN on scikit-learn's 8x8 digits, and plots its loss.

pip install matplotlib scikit-learn tqdm
python train_digits.py [--device cpu] [--plot digits.png]
"""

import argparse
from pathlib import Path

import numpy as np
import weft
from matplotlib.figure import Figure
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from tqdm import tqdm
from weft import nn, optim

BATCH = 64


def make_model() -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(1, 16, 3, padding=1, bias=False),
        nn.BatchNorm2d(16),
        nn.ReLU(),
        nn.Conv2d(16, 32, 3, padding=1, bias=False),
        nn.BatchNorm2d(32),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Dropout(0.25),
        nn.Linear(32 * 4 * 4, 10),
    )


def loss_of(model: nn.Module, images: weft.Array, labels: weft.Array) -> weft.Array:
    return nn.functional.cross_entropy(model(images), labels)


def train(model: nn.Module, images: weft.Array, labels: weft.Array, epochs: int) -> list[float]:
    """Gives the loss of each step."""
    rng = np.random.default_rng(0)
    orders = (rng.permutation(len(images)) for _ in range(epochs))
    batches = [rows for order in orders for rows in order[len(order) % BATCH :].reshape(-1, BATCH)]
    schedule = optim.warmup(10, optim.cosine_decay(len(batches) - 10))
    optimizer = optim.AdamW(model, lr=1e-2, schedule=schedule)

    @weft.compile
    def step(rows: weft.Array) -> weft.Array:
        loss, gradients = weft.value_and_grad(loss_of)(model, images[rows], labels[rows])
        optimizer.step(gradients)
        return loss

    losses = []
    for rows in (progress := tqdm(batches, unit="step")):
        losses.append(float(step(weft.asarray(rows, device=images.device))))
        progress.set_postfix(loss=f"{losses[-1]:.3f}", refresh=False)
    return losses


def plot(losses: list[float], title: str, path: Path) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    axes.semilogy(losses)
    axes.set(title=title, xlabel="step", ylabel="training loss (cross-entropy)")
    axes.grid(alpha=0.3)
    figure.savefig(path, dpi=120)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", help="by default the best GPU, else the CPU")
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--plot", type=Path, default=Path("digits.png"))
    options = parser.parse_args()
    if options.epochs < 1:
        parser.error("--epochs must be at least 1")

    digits = load_digits()
    pixels = (digits.images[:, None] / 16).astype(np.float32)
    parts = train_test_split(pixels, digits.target, stratify=digits.target, random_state=0)
    images, held_out, labels, answers = (weft.asarray(x, device=options.device) for x in parts)

    weft.random.seed(0)
    model = make_model().to(images.device)
    losses = train(model, images, labels, options.epochs)

    right = int(weft.sum(weft.argmax(model.eval()(held_out), axis=1) == answers))
    result = f"{right / len(answers):.1%} right on {len(answers)} held-out images"
    plot(losses, f"Digits: {result}", options.plot)
    print(f"{result}, on {images.device.id}. The loss is plotted in {options.plot}.")


if __name__ == "__main__":
    main()
