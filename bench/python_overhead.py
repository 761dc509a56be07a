"""Prints what a small operation costs from Python before it runs, in this thread's CPU time.

Each figure includes making the result and freeing it, and is the best of several rounds.
"""

import argparse
import time
import timeit

import weft

STATEMENTS = [
    "a + b",
    "a * 2.0",
    "weft.exp(a)",
    "a < b",
    "a @ b",
    "a.T",
    "a[1]",
    "a.reshape(16, 4)",
    "weft.sum(a, axis=0)",
    "weft.nn.functional.relu(a)",
]
CALLS = 20_000
ROUNDS = 15


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device")
    device = weft.Device(parser.parse_args().device)
    a, b = (weft.random.normal((8, 8), device=device) for _ in range(2))
    weft.eval(a, b)

    print(f"{device.id}: {device.name}")
    for statement in STATEMENTS:
        timer = timeit.Timer(
            statement, timer=time.thread_time, globals={"weft": weft, "a": a, "b": b}
        )
        print(f"{statement:28}{min(timer.repeat(ROUNDS, CALLS)) / CALLS * 1e6:6.2f} µs")


if __name__ == "__main__":
    main()
