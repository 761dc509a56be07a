"""Random checkpoints in the shapes of published models, for a machine with no network."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import tokenizers
import torch
from transformers import (
    BertConfig,
    BertModel,
    LlamaConfig,
    LlamaForCausalLM,
    ResNetConfig,
    ResNetForImageClassification,
)

from comparison.session import Session

LLAMA_1B: dict[str, Any] = {
    "vocab_size": 128256,
    "hidden_size": 2048,
    "intermediate_size": 8192,
    "num_hidden_layers": 16,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "head_dim": 64,
    "max_position_embeddings": 131072,
    "rms_norm_eps": 1e-5,
    "tie_word_embeddings": True,
    "rope_parameters": {
        "rope_type": "llama3",
        "rope_theta": 500000.0,
        "factor": 32.0,
        "low_freq_factor": 1.0,
        "high_freq_factor": 4.0,
        "original_max_position_embeddings": 8192,
    },
}
SMALL_TRANSFORMER = {
    "vocab_size": 512,
    "hidden_size": 128,
    "intermediate_size": 256,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
}
SMALL_LLAMA = LLAMA_1B | SMALL_TRANSFORMER | {"num_key_value_heads": 1}
SMALL_RESNET = {"embedding_size": 8, "hidden_sizes": [16, 32], "depths": [1, 1]}


def random_weight(seed: int, name: str, shape: tuple[int, ...]) -> Any:
    """As transformers would start it."""
    if name.endswith("norm.weight"):
        return np.ones(shape, np.float16)
    return (np.random.default_rng(seed).standard_normal(shape, np.float32) * 0.02).astype(
        np.float16
    )


def save_tokenizer(folder: Path, size: int) -> None:
    """A byte-level BPE with as many merges as a real one, since loading it is part of start-up."""
    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    pairs = list(itertools.product(alphabet, alphabet))
    triples = ((first + second, third) for first, second in pairs for third in alphabet)
    merges = list(itertools.islice(itertools.chain(pairs, triples), size - len(alphabet)))
    vocabulary = {text: index for index, text in enumerate([*alphabet, *map("".join, merges)])}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, merges))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    tokenizer.save(str(folder / "tokenizer.json"))


def llama(session: Session) -> Path:
    """In f16, made once a run, and without touching the GPU."""
    folder = session.folder / "llama"
    if (folder / "tokenizer.json").exists():
        return folder
    config = LlamaConfig(**SMALL_LLAMA if session.small else LLAMA_1B)
    config.save_pretrained(folder)
    with torch.device("meta"):
        shapes = {name: tuple(x.shape) for name, x in LlamaForCausalLM(config).named_parameters()}
    with ThreadPoolExecutor() as pool:
        weights = pool.map(random_weight, itertools.count(), shapes, shapes.values())
        safetensors.numpy.save_file(
            dict(zip(shapes, weights, strict=True)), folder / "model.safetensors", {"format": "pt"}
        )
    save_tokenizer(folder, config.vocab_size)
    return folder


def saved(session: Session, name: str, model: Any) -> Path:
    model.to(getattr(torch, session.dtype)).save_pretrained(session.folder / name)
    return session.folder / name


def resnet(session: Session) -> Path:
    config = ResNetConfig(num_labels=1000, **SMALL_RESNET if session.small else {})
    with torch.device(session.torch_device):
        model = ResNetForImageClassification(config)
    # Untrained, the sum of 16 blocks would grow until f16 overflowed.
    for stage in model.resnet.encoder.stages:
        for block in stage.layers:
            block.layer[-1].normalization.weight.fill_(0.25)
    return saved(session, "resnet", model)


def bert(session: Session) -> Path:
    with torch.device(session.torch_device):
        model = BertModel(BertConfig(**SMALL_TRANSFORMER if session.small else {}))
    return saved(session, "bert", model)
