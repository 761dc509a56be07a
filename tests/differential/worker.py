"""Runs cases in a child process, so that a crash or a hang is a finding like any other."""

import importlib
import itertools
import multiprocessing
import traceback
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from targets import Target, opened

# A process holds a dozen devices, each with its own caches of kernels and buffers.
RUNS_PER_PROCESS = 600


@dataclass(frozen=True)
class Seeded:
    """A case that is not generated yet. Its kind is the name of a module: see fuzz.py."""

    kind: str
    seed: int
    number: int

    def generate(self):
        rng = np.random.default_rng([self.seed, self.number])
        return importlib.import_module(self.kind).generate(rng)


@dataclass(frozen=True)
class Finding:
    sort: str  # "wrong", "differs", "raised", "crashed" or "hung"
    targets: tuple[Target, ...]
    message: str


@dataclass
class Verdict:
    counts: Counter = field(default_factory=Counter)
    finding: Finding | None = None


def findings(case, targets, counts, announce):
    results = {}
    for target in targets:
        announce(target)
        device = opened(target)
        if not case.runs_on(device):
            continue
        try:
            results[target] = case.run(device)
        except Exception:
            yield Finding("raised", (target,), traceback.format_exc(limit=-1))
        counts[f"with NumPy: {target}"] += 1
        if message := case.against_numpy(results[target]):
            yield Finding("wrong", (target,), message)
    for first, second in itertools.combinations(results, 2):
        same = first.device == second.device
        counts[f"between variants: {first.device}" if same else "between back ends"] += 1
        if message := case.between(results[first], results[second]):
            yield Finding("differs", (first, second), message)


def serve(connection):
    while request := connection.recv():
        case, targets = request
        if isinstance(case, Seeded):
            case = case.generate()
        counts = Counter(operations=case.operations)
        first = next(findings(case, targets, counts, connection.send), None)
        connection.send(Verdict(counts, first))


class Worker:
    def __init__(self, patience):
        self._patience = patience
        self._process = None
        self._runs = 0

    def close(self):
        if self._process:
            self._connection.send(None)
            self._process.join(self._patience)
            self._stop()

    def judge(self, case, targets):
        if self._runs > RUNS_PER_PROCESS:
            self.close()
        if not self._process:
            self._start()
        self._runs += len(targets)
        self._connection.send((case, targets))
        running = targets[0]
        try:
            while self._connection.poll(self._patience):
                reply = self._connection.recv()
                if isinstance(reply, Verdict):
                    return reply
                running = reply
        except (EOFError, ConnectionError):
            self._process.join(self._patience)
            return Verdict(finding=Finding("crashed", (running,), f"exit status {self._stop()}"))
        self._stop()
        return Verdict(finding=Finding("hung", (running,), f"no answer in {self._patience} s"))

    def _start(self):
        context = multiprocessing.get_context("spawn")
        self._connection, theirs = context.Pipe()
        self._process = context.Process(target=serve, args=(theirs,), daemon=True)
        self._process.start()
        theirs.close()

    def _stop(self):
        process, self._process, self._runs = self._process, None, 0
        process.kill()
        process.join()
        self._connection.close()
        return process.exitcode
