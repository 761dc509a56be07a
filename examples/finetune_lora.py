"""Fine-tunes DistilGPT-2 on a text file with LoRA, and saves it with the adapters merged in.

    pip install huggingface_hub matplotlib tqdm
    python finetune_lora.py book.txt tuned/
    weft generate tuned/ "Once upon a time"

The folder also loads in transformers, and holds a plot of the loss.
"""

import argparse
import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import weft
from huggingface_hub import snapshot_download
from matplotlib.figure import Figure
from tqdm import tqdm
from weft import nn, optim
from weft.nn import functional

WEIGHTS = "model.safetensors"
DESCRIPTIONS = [
    *("config.json", "generation_config.json"),
    *("tokenizer.json", "tokenizer_config.json", "vocab.json", "merges.txt"),
]


class Adapter(nn.Module):
    """A change of low rank to a weight of shape (inputs, outputs). It starts as no change."""

    def __init__(self, weight: weft.Array, rank: int) -> None:
        super().__init__()
        inputs, outputs = weight.shape
        down = weft.random.normal((inputs, rank), device=weight.device)
        self.down = nn.Parameter(down / inputs**0.5)
        self.up = nn.Parameter(weft.zeros((rank, outputs), device=weight.device))

    def forward(self, x: weft.Array) -> weft.Array:
        return x @ self.down @ self.up


class AdaptedGpt2(nn.Module):
    """Its only parameters are the adapters, one for each projection of each block."""

    def __init__(self, folder: Path, rank: int, device: str | None) -> None:
        super().__init__()
        self.config: dict[str, Any] = json.loads((folder / "config.json").read_text())
        stored = weft.load_safetensors(folder / WEIGHTS, device)
        self.frozen = {
            name.removeprefix("transformer."): weight
            for name, weight in stored.items()
            if not name.endswith((".attn.bias", ".attn.masked_bias"))  # Old copies of the mask.
        }
        self.adapters = nn.ModuleDict(
            {
                self._key(name): Adapter(weight, rank)
                for name, weight in self.frozen.items()
                if name.startswith("h.") and weight.ndim == 2
            }
        )

    @staticmethod
    def _key(weight_name: str) -> str:
        return weight_name.replace(".", "_")

    def _project(self, name: str, x: weft.Array) -> weft.Array:
        change = self.adapters[self._key(f"{name}.weight")](x)
        return x @ self.frozen[f"{name}.weight"] + self.frozen[f"{name}.bias"] + change

    def _norm(self, name: str, x: weft.Array) -> weft.Array:
        weight, bias = self.frozen[f"{name}.weight"], self.frozen[f"{name}.bias"]
        return functional.layer_norm(
            x, x.shape[-1], weight, bias, self.config["layer_norm_epsilon"]
        )

    def _attend(self, name: str, x: weft.Array) -> weft.Array:
        parts = self._project(f"{name}.c_attn", x)
        parts = parts.reshape(*x.shape[:2], 3, self.config["n_head"], -1).swapaxes(1, 3)
        query, key, value = weft.unstack(parts, axis=2)
        heads = functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        return self._project(f"{name}.c_proj", heads.swapaxes(1, 2).reshape(x.shape))

    def forward(self, tokens: weft.Array) -> weft.Array:
        """The logits for tokens of shape (batch, length)."""
        table = self.frozen["wte.weight"]
        x = functional.embedding(tokens, table) + self.frozen["wpe.weight"][: tokens.shape[1]]
        for block in (f"h.{number}" for number in range(self.config["n_layer"])):
            x = x + self._attend(f"{block}.attn", self._norm(f"{block}.ln_1", x))
            hidden = self._project(f"{block}.mlp.c_fc", self._norm(f"{block}.ln_2", x))
            x = x + self._project(f"{block}.mlp.c_proj", functional.gelu(hidden, "tanh"))
        return functional.linear(self._norm("ln_f", x), table)

    def merged(self) -> dict[str, weft.Array]:
        """The weights of a plain GPT-2 that computes the same."""
        weights = {}
        for name, weight in self.frozen.items():
            if self._key(name) in self.adapters:
                adapter = self.adapters[self._key(name)]
                weight = weight + adapter.down @ adapter.up
            weights[f"transformer.{name}"] = weight
        return weights


def loss_of(model: AdaptedGpt2, windows: weft.Array) -> weft.Array:
    logits = model(windows[:, :-1])
    return functional.cross_entropy(logits.reshape(-1, logits.shape[2]), windows[:, 1:].reshape(-1))


def train(model: AdaptedGpt2, tokens: list[int], options: argparse.Namespace) -> list[float]:
    """Gives the loss of each step."""
    rise = options.steps // 10
    schedule = optim.warmup(rise, optim.cosine_decay(options.steps - rise, end=0.1), start=0.1)
    optimizer = optim.AdamW(model, lr=options.lr, schedule=schedule)

    @weft.compile
    def step(windows: weft.Array) -> weft.Array:
        loss, gradients = weft.value_and_grad(loss_of)(model, windows)
        gradients, _ = optim.clip_grad_norm(gradients, 1.0)
        optimizer.step(gradients)
        return loss

    rng = np.random.default_rng(0)
    windows = np.lib.stride_tricks.sliding_window_view(np.array(tokens), options.length + 1)
    losses = []
    for _ in (progress := tqdm(range(options.steps), unit="step")):
        batch = windows[rng.integers(len(windows), size=options.batch)]
        losses.append(float(step(weft.asarray(batch, device=options.device))))
        progress.set_postfix(loss=f"{losses[-1]:.3f}", refresh=False)
    return losses


def plot(losses: list[float], title: str, path: Path) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot(losses)
    axes.set_title(title, parse_math=False)
    axes.set(xlabel="step", ylabel="training loss (nats a token)")
    axes.grid(alpha=0.3)
    figure.savefig(path, dpi=120)


def save(model: AdaptedGpt2, source: Path, target: Path) -> None:
    weft.save_safetensors(target / WEIGHTS, model.merged(), {"format": "pt"})
    for name in DESCRIPTIONS:
        if (source / name).exists():
            shutil.copyfile(source / name, target / name)


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("it must be at least 1")
    return int(text)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("text", type=Path, help="a UTF-8 text file")
    parser.add_argument("output", type=Path, help="the folder for the merged model")
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a GPT-2's name or folder")
    parser.add_argument("--device", help="by default the best GPU, else the CPU")
    parser.add_argument("--steps", type=count, default=200)
    parser.add_argument("--batch", type=count, default=4)
    parser.add_argument("--length", type=count, default=64, help="tokens in a row of a batch")
    parser.add_argument("--rank", type=count, default=8)
    parser.add_argument("--lr", type=float, default=1e-3)
    return parser


def main(arguments: list[str] | None = None) -> AdaptedGpt2:
    parser = make_parser()
    options = parser.parse_args(arguments)
    try:
        text = options.text.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        parser.error(f"{options.text} cannot be read as UTF-8 text: {error}")
    source = Path(options.model)
    if not source.is_dir():
        source = Path(snapshot_download(options.model, allow_patterns=[WEIGHTS, *DESCRIPTIONS]))
    if options.output.resolve() == source.resolve():
        parser.error("the output would overwrite the model. Choose another folder")

    tokens = weft.Tokenizer.from_pretrained(source).encode(text)
    weft.random.seed(0)
    model = AdaptedGpt2(source, options.rank, options.device)
    if options.length > (longest := min(len(tokens) - 1, model.config["n_positions"])):
        parser.error(f"this text and model allow a --length of at most {max(longest, 0)}")
    options.output.mkdir(parents=True, exist_ok=True)

    print(f"Training {model.parameter_count():,} parameters on {len(tokens):,} tokens.")
    losses = train(model, tokens, options)
    save(model, source, options.output)
    plot(losses, f"LoRA on {options.text.name}", options.output / "loss.png")
    print(f"The loss went from {losses[0]:.2f} to {losses[-1]:.2f}. Saved in {options.output}.")
    return model


if __name__ == "__main__":
    main()
