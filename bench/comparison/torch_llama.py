"""The peer for decoding: a lean Llama with a static cache, whose step can be one CUDA graph."""

from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor


class Layer(NamedTuple):
    attention_norm: Tensor
    qkv: Tensor
    output: Tensor
    mlp_norm: Tensor
    gate_and_up: Tensor
    down: Tensor
    keys: Tensor  # (heads, capacity, head size)
    values: Tensor


def rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    first, second = x.chunk(2, -1)
    return x * cos + torch.cat([-second, first], -1) * sin


def attend(q: Tensor, layer: Layer, mask: Tensor | None) -> Tensor:
    """With no mask, `q` is a whole prompt. With one it is a token, whose heads count as rows."""
    keys, values = layer.keys[None], layer.values[None]
    if mask is not None:
        rows = q.reshape(1, len(layer.keys), -1, q.shape[-1])
        return F.scaled_dot_product_attention(rows, keys, values, mask).reshape(1, -1)
    tokens = q.shape[1]
    heads = F.scaled_dot_product_attention(
        q[None], keys[:, :, :tokens], values[:, :, :tokens], is_causal=True, enable_gqa=True
    )
    return heads[0].transpose(0, 1).flatten(1)


def run_layer(
    x: Tensor, layer: Layer, positions: Tensor, rope: Tensor, mask: Tensor | None, eps: float
) -> Tensor:
    kv_heads, _, head_size = layer.keys.shape
    qkv = F.linear(F.rms_norm(x, x.shape[-1:], layer.attention_norm, eps), layer.qkv)
    heads = qkv.view(len(x), -1, head_size).transpose(0, 1)
    q, k = rotate(heads[:-kv_heads], rope[0], rope[1]).tensor_split([-kv_heads])
    layer.keys[:, positions] = k
    layer.values[:, positions] = heads[-kv_heads:]
    x = x + F.linear(attend(q, layer, mask), layer.output)
    hidden = F.linear(F.rms_norm(x, x.shape[-1:], layer.mlp_norm, eps), layer.gate_and_up)
    gate, up = hidden.chunk(2, -1)
    return x + F.linear(F.silu(gate) * up, layer.down)


def sample(logits: Tensor, temperature: float) -> Tensor:
    """By Gumbel's noise, which needs no softmax and no wait for the host."""
    return (logits / temperature - (-torch.rand_like(logits).log()).log()).argmax(-1)


class StaticLlama:
    def __init__(self, model: Any, dtype: torch.dtype, capacity: int) -> None:
        """With the weights of transformers' `model`."""

        def joined(*modules: Any) -> Tensor:
            return torch.cat([module.weight for module in modules]).to(dtype)

        body, config = model.model, model.config
        self.table, self.norm = joined(body.embed_tokens), joined(body.norm)
        self.eps = config.rms_norm_eps
        cache = self.table.new_zeros(config.num_key_value_heads, capacity, config.head_dim)
        self.layers = [
            Layer(
                joined(layer.input_layernorm),
                joined(layer.self_attn.q_proj, layer.self_attn.k_proj, layer.self_attn.v_proj),
                joined(layer.self_attn.o_proj),
                joined(layer.post_attention_layernorm),
                joined(layer.mlp.gate_proj, layer.mlp.up_proj),
                joined(layer.mlp.down_proj),
                cache.clone(),
                cache.clone(),
            )
            for layer in body.layers
        ]
        self.slots = torch.arange(capacity, device=model.device)
        self.rope = torch.cat(body.rotary_emb(self.table, self.slots[None]))
        self.token, self.position = self.slots[:1].clone(), self.slots[:1].clone()
        self.run_layer, self.sample = run_layer, sample

    def compile(self) -> None:
        """One layer's code serves them all, which takes a tenth of the time of the whole model."""
        self.run_layer = torch.compile(run_layer, fullgraph=True, dynamic=False)
        self.sample = torch.compile(sample, fullgraph=True, dynamic=False)

    def last_logits(self, ids: Tensor, positions: Tensor, mask: Tensor | None) -> Tensor:
        x, rope = self.table[ids], self.rope[:, positions]
        for layer in self.layers:
            x = self.run_layer(x, layer, positions, rope, mask, self.eps)
        return F.linear(F.rms_norm(x[-1:], x.shape[-1:], self.norm, self.eps), self.table).float()

    def prefill(self, ids: Tensor) -> Tensor:
        return self.last_logits(ids, self.slots[: len(ids)], None)

    def step(self, temperature: float) -> Tensor:
        """Reads `token` at `position`, and moves both on. Gives the logits."""
        mask = torch.where(self.slots <= self.position, 0, -torch.inf).to(self.table.dtype)
        logits = self.last_logits(self.token, self.position, mask.view(1, 1, 1, -1))
        self.token.copy_(self.sample(logits, temperature))
        self.position += 1
        return logits
