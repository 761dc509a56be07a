"""Times Weft and PyTorch in turns, each with as little of its host as it can have."""

import math
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import weft

from comparison.session import Session

# An idle GPU lowers its clocks, and takes this long to raise them.
LOAD_SECONDS = 0.7
BATCH_SECONDS = 0.02


@dataclass
class Work:
    queue: Callable[[], Any]
    wait: Callable[[], object]

    def seconds(self, runs: int = 1) -> float:
        """Of each of so many runs, queued without a wait between them."""
        start = time.perf_counter()
        for _ in range(runs):
            self.queue()
        self.wait()
        return (time.perf_counter() - start) / runs

    def host_seconds(self) -> float:
        """What queueing one run takes."""
        samples = []
        for _ in range(3):
            start = time.perf_counter()
            self.queue()
            samples.append(time.perf_counter() - start)
            self.wait()
        return min(samples)


def weft_work(session: Session, function: Callable[..., Any], *inputs: weft.Array) -> Work:
    compiled = weft.compile(function)
    work = Work(lambda: compiled(*inputs), session.device.synchronize)
    work.seconds()
    return work


def torch_work(session: Session, function: Callable[[], object]) -> Work:
    """A CUDA graph, where there is CUDA. This must be its first run: cuDNN keeps its first pick."""
    with torch.backends.cudnn.flags(enabled=True, benchmark=True):
        function()
        if session.torch_device == "cpu":
            return Work(function, lambda: None)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            function()
    return Work(graph.replay, torch.cuda.synchronize)


def load_device(session: Session, run: Callable[[], object]) -> None:
    """Repeats `run`, which must wait for its work, until the clocks have risen."""
    deadline = time.perf_counter() + (0 if session.small else LOAD_SECONDS)
    while time.perf_counter() < deadline:
        run()


def medians(session: Session, *measures: Callable[[], float]) -> list[float]:
    """In turns, so that heat and other load on the machine fall on all alike."""
    rounds = [[measure() for measure in measures] for _ in range(session.rounds)]
    return [statistics.median(samples) for samples in zip(*rounds, strict=True)]


def median_seconds(session: Session, *works: Work) -> list[float]:
    def batch_of(work: Work) -> Callable[[], float]:
        # The run that sizes a batch also takes the device, or the cores, back from the other side.
        return lambda: work.seconds(math.ceil(BATCH_SECONDS / work.seconds()))

    return medians(session, *map(batch_of, works))


def host_note(session: Session, work: Work, seconds: float) -> str:
    bound = not session.on_cpu and work.host_seconds() > 0.9 * seconds
    return "bound by Weft's host" if bound else ""
