"""ResNet, BERT and MiniLM: one forward pass. The CPU runs the published weights."""

import copy
import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import weft
from transformers import BertModel, ResNetForImageClassification

from comparison import checkpoints, timing
from comparison.results import Row
from comparison.session import MODEL_TOLERANCES, Session, checked_error

TOKENS = 128


@dataclass
class Encoder:
    ours: Callable[[weft.Array], weft.Array]
    peer: Any  # In f32.
    run_peer: Callable[[Any, torch.Tensor], torch.Tensor]
    make_input: Callable[[int], torch.Tensor]


def load_resnet(session: Session) -> Encoder:
    """Both sides take pixels that are stored with their channels last."""
    published = session.on_cpu and not session.small
    source = "microsoft/resnet-50" if published else checkpoints.resnet(session)
    model = weft.Classifier.from_pretrained(source, device=session.device, dtype=session.dtype)
    peer = ResNetForImageClassification.from_pretrained(source, dtype=torch.float32)
    side = 32 if session.small else 224
    return Encoder(
        lambda pixels: model.forward(weft.moveaxis(pixels, 3, 1)),
        peer.to(session.torch_device, memory_format=torch.channels_last),
        lambda peer, pixels: peer(pixels.moveaxis(3, 1)).logits,
        lambda batch: torch.randn(batch, side, side, 3, dtype=getattr(torch, session.dtype)),
    )


def load_bert(session: Session, name: str | None = None) -> Encoder:
    source = name if name and not session.small else checkpoints.bert(session)
    model = weft.Embedder.from_pretrained(
        source, device=session.device, dtype=session.dtype, load_tokenizer=False
    )
    peer = BertModel.from_pretrained(source, dtype=torch.float32)
    return Encoder(
        lambda ids: model.forward(ids),
        peer.to(session.torch_device),
        # The parts alone, because the whole makes a mask, which keeps it from the best attention.
        lambda peer, ids: peer.encoder(peer.embeddings(ids)).last_hidden_state,
        lambda batch: torch.randint(peer.config.vocab_size, (batch, TOKENS), dtype=torch.int32),
    )


LOADERS: dict[str, Callable[[Session], Encoder]] = {
    "resnet50": load_resnet,
    "bert": load_bert,
    "minilm": functools.partial(load_bert, name="sentence-transformers/all-MiniLM-L6-v2"),
}
# Each ends in its batch size.
NAMES = ["resnet50_1", "resnet50_8", "resnet50_64", "bert_1", "bert_64", "minilm_1", "minilm_32"]


def measure(session: Session, name: str, encoder: Encoder, batch: int) -> Row:
    inputs = encoder.make_input(batch).to(session.torch_device)
    expected = encoder.run_peer(
        encoder.peer, inputs.float() if inputs.is_floating_point() else inputs
    )
    tolerance = MODEL_TOLERANCES[session.dtype]
    ours = timing.weft_work(session, encoder.ours, session.upload(inputs))
    error = checked_error(ours.queue(), expected, tolerance)

    peer = copy.deepcopy(encoder.peer).to(getattr(torch, session.dtype))
    theirs = timing.torch_work(session, lambda: encoder.run_peer(peer, inputs))
    timing.load_device(session, ours.seconds)
    our_seconds, their_seconds = timing.median_seconds(session, ours, theirs)
    note = timing.host_note(session, ours, our_seconds)
    return Row(name, our_seconds * 1e3, "ms", their_seconds * 1e3, error, note)


def run(session: Session, names: list[str]) -> None:
    load = functools.lru_cache(maxsize=1)(lambda model: LOADERS[model](session))
    for name in names:
        model, batch = name.split("_")
        with session.attempt(name):
            session.add(measure(session, name, load(model), int(batch)))
