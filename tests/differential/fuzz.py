"""Differential fuzzing: random cases on every back end, optimised and not, against NumPy.

A kind of case is a module in this folder. Its `generate(rng)` gives an object that pickles, with:

    operations              how many it has
    runs_on(device)         false if the device lacks one of its types
    run(device)             its results, on the host
    against_numpy(results)  what is wrong with them, or None
    between(first, second)  how two targets' results differ by more than they may, or None
    smaller()               simpler cases, the most promising first
    script()                Python that shows the fault, given `np`, `weft` and `device`
"""

import argparse
import itertools
import os
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

BUILD = Path(os.environ.get("WEFT_BUILD") or Path(__file__).resolve().parents[2] / "build")
sys.path.insert(0, str(BUILD / "python"))

import weft  # noqa: E402
from targets import targets_of  # noqa: E402
from worker import Seeded, Worker  # noqa: E402


def parse(arguments):
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    add = parser.add_argument
    add("--kind", type=lambda text: text.split(","), default="graphs,kernels")
    add("--devices", type=lambda text: text.split(","), default="cpu,vulkan,webgpu")
    length = parser.add_mutually_exclusive_group(required=True)
    length.add_argument("--seconds", type=float, help="start cases for this long")
    length.add_argument("--cases", type=int, help="run this many, the kinds in turn")
    add("--seed", type=int, default=0)
    add("--first", type=int, default=0, help="the number of the first case of each kind")
    add("--jobs", type=int, default=1, help="processes")
    add("--gpu-every", type=int, default=1, metavar="N", help="give each GPU one case in N")
    add("--patience", type=float, default=120, help="seconds until a case counts as hung")
    add("--shrink", type=float, default=60, help="seconds to spend on shrinking a case")
    add("--most", type=int, default=10, help="stop after this many disagreements")
    add("--out", type=Path, help="a folder for the scripts, which are otherwise printed")
    return parser.parse_args(arguments)


def shrink(worker, case, finding, seconds):
    """Takes the first smaller case that fails in the same way, until there is none."""
    deadline = time.monotonic() + seconds
    candidates = iter(case.smaller())
    while time.monotonic() < deadline and (candidate := next(candidates, None)) is not None:
        again = worker.judge(candidate, finding.targets).finding
        if again and again.sort == finding.sort:
            case, finding, candidates = candidate, again, iter(candidate.smaller())
    return case, finding


class Campaign:
    def __init__(self, options):
        self.options = options
        self.counts = Counter(cases=0, operations=0, disagreements=0)
        self._lock = threading.Lock()
        self._deadline = time.monotonic() + (options.seconds or float("inf"))
        numbers = itertools.count(options.first)
        cases = (Seeded(kind, options.seed, n) for n in numbers for kind in options.kind)
        self._cases = itertools.islice(cases, options.cases)

    def work(self):
        with closing(Worker(self.options.patience)) as worker:
            while seeded := self._next():
                verdict = worker.judge(seeded, self._targets(seeded.number))
                with self._lock:
                    self.counts.update(verdict.counts)
                    self.counts.update(["cases", f"cases: {seeded.kind}"])
                    self.counts["disagreements"] += verdict.finding is not None
                if verdict.finding:
                    self._report(worker, seeded, verdict.finding)

    def _next(self):
        with self._lock:
            enough = self.counts["disagreements"] >= self.options.most
            return None if enough or time.monotonic() > self._deadline else next(self._cases, None)

    def _targets(self, number):
        turn, rest = divmod(number, self.options.gpu_every)
        devices = [device for device in self.options.devices if device == "cpu" or rest == 0]
        return [target for device in devices or ["cpu"] for target in targets_of(device, turn)]

    def _report(self, worker, seeded, finding):
        case, finding = shrink(worker, seeded.generate(), finding, self.options.shrink)
        origin = f"--kind {seeded.kind} --seed {seeded.seed} --first {seeded.number} --cases 1"
        heading = f"{finding.sort} on {' and '.join(map(str, finding.targets))}: {origin}"
        comment = "".join(f"# {line}\n" for line in [heading, *finding.message.splitlines()])
        script = f"{comment}{finding.targets[-1].script()}{case.script()}\n"
        if self.options.out:
            self.options.out.mkdir(parents=True, exist_ok=True)
            (self.options.out / f"{seeded.kind}_{seeded.seed}_{seeded.number}.py").write_text(
                script
            )
        print(comment if self.options.out else script, flush=True)


def main(arguments=None):
    options = parse(arguments)
    if missing := [device for device in options.devices if not weft.Device.is_available(device)]:
        sys.exit(f"fuzz: there is no device {missing[0]}. See `weft devices`.")
    campaign = Campaign(options)
    with ThreadPoolExecutor(options.jobs) as pool:
        for job in [pool.submit(campaign.work) for _ in range(options.jobs)]:
            job.result()
    for name, count in sorted(campaign.counts.items()):
        print(f"{count:12,}  {name}")
    return 1 if campaign.counts["disagreements"] else 0


if __name__ == "__main__":
    sys.exit(main())
