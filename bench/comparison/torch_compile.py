"""ResNet-50 through `torch.compile`. Its peer is Weft's own ResNet-50, with the same weights.

Each call of either takes pixels in host memory, and waits for the logits to arrive there.
"""

import copy

import numpy as np
import torch
import weft

from comparison import encoders, timing
from comparison.results import Row
from comparison.session import MODEL_TOLERANCES, Session, checked_error

NAMES = ["compile_resnet50_1", "compile_resnet50_64"]


def measure(session: Session, name: str, encoder: encoders.Encoder, batch: int) -> Row:
    pixels = encoder.make_input(batch)
    expected = encoder.run_peer(encoder.peer, pixels.to(session.torch_device).float())
    tolerance = MODEL_TOLERANCES[session.dtype]

    model = copy.deepcopy(encoder.peer).to("cpu", pixels.dtype)
    options = {"device": session.device, "strict": True}
    compiled = torch.compile(model, backend="weft", options=options, dynamic=False)
    images = pixels.moveaxis(3, 1)
    through_torch = timing.Work(lambda: compiled(images).logits, lambda: None)
    error = checked_error(through_torch.queue(), expected, tolerance)

    forward, values = weft.compile(encoder.ours), pixels.numpy()
    own = timing.Work(
        lambda: np.asarray(forward(weft.asarray(values, device=session.device))), lambda: None
    )
    checked_error(torch.from_numpy(own.queue()), expected, tolerance)

    timing.load_device(session, through_torch.seconds)
    seconds, own_seconds = timing.median_seconds(session, through_torch, own)
    return Row(name, seconds * 1e3, "ms", own_seconds * 1e3, error, "beside Weft's own")


def run(session: Session, names: list[str]) -> None:
    encoder = encoders.load_resnet(session)
    for name in names:
        with session.attempt(name):
            session.add(measure(session, name, encoder, int(name.rpartition("_")[2])))
