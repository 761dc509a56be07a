"""The networks of the training cases, written once for `weft.nn` and `torch.nn`."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Gpt2Sizes:
    vocabulary: int = 50257
    positions: int = 1024
    width: int = 768
    heads: int = 12
    layers: int = 12


def gpt2_block(nn: Any, sizes: Gpt2Sizes) -> Any:
    width, functional = sizes.width, nn.functional

    class Block(nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.first_norm, self.second_norm = nn.LayerNorm(width), nn.LayerNorm(width)
            self.project, self.mix = nn.Linear(width, 3 * width), nn.Linear(width, width)
            self.widen, self.narrow = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)

        def forward(self, x: Any) -> Any:
            parts = self.project(self.first_norm(x)).reshape((*x.shape[:2], 3, sizes.heads, -1))
            query, key, value = (parts[:, :, part].swapaxes(1, 2) for part in range(3))
            heads = functional.scaled_dot_product_attention(query, key, value, is_causal=True)
            x = x + self.mix(heads.swapaxes(1, 2).reshape(x.shape))
            hidden = functional.gelu(self.widen(self.second_norm(x)), approximate="tanh")
            return x + self.narrow(hidden)

    return Block()


def gpt2(nn: Any, sizes: Gpt2Sizes) -> Any:
    """Without dropout. It gives a row of logits for each token."""

    class Gpt2(nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.tokens = nn.Embedding(sizes.vocabulary, sizes.width)
            self.places = nn.Embedding(sizes.positions, sizes.width)
            self.blocks = nn.Sequential(*(gpt2_block(nn, sizes) for _ in range(sizes.layers)))
            self.norm = nn.LayerNorm(sizes.width)
            for table in (self.tokens, self.places):
                nn.init.normal_(table.weight, std=0.02)

        def forward(self, ids: Any) -> Any:
            x = self.blocks(self.tokens(ids) + self.places.weight[: ids.shape[1]])
            return nn.functional.linear(self.norm(x).reshape((-1, sizes.width)), self.tokens.weight)

    return Gpt2()


def mlp(nn: Any) -> Any:
    return nn.Sequential(
        nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU(), nn.Linear(256, 10)
    )
