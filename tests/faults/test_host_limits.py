"""A process whose address space is nearly full, so that neither buffers nor threads can be had."""

import os
import resource
import subprocess
import sys

PROGRAM = """
import asyncio
import resource
import weft

def fails(work):
    try:
        work()
    except MemoryError as error:
        print(error)

x = weft.arange(2**20, dtype=weft.int32, device="cpu") % 4
with open("/proc/self/statm") as statm:
    taken = int(statm.read().split()[0]) * resource.getpagesize()
unlimited = resource.getrlimit(resource.RLIMIT_AS)
resource.setrlimit(resource.RLIMIT_AS, (taken + 2**24, unlimited[1]))

large = weft.broadcast_to(x, (1024, 2**20)) + 1
fails(lambda: weft.eval(large))
fails(lambda: asyncio.run(weft.read_async(x)))
print(int(x.sum()))
resource.setrlimit(resource.RLIMIT_AS, unlimited)
print(int(large[3].sum()))
"""


def with_large_stacks():
    """Each thread then needs more than the room that the program leaves."""
    resource.setrlimit(resource.RLIMIT_STACK, (2**26, resource.getrlimit(resource.RLIMIT_STACK)[1]))


def test_a_full_address_space_is_a_memory_error_and_the_program_goes_on(build):
    environment = os.environ | {"PYTHONPATH": str(build / "python"), "WEFT_THREADS": "4"}
    run = subprocess.run(
        [sys.executable, "-c", PROGRAM],
        env=environment,
        capture_output=True,
        text=True,
        timeout=60,
        preexec_fn=with_large_stacks,
    )
    assert run.returncode == 0, run.stderr
    buffer, thread, *sums = run.stdout.splitlines()
    assert "cpu is out of memory" in buffer
    assert "no thread could start" in thread
    assert "running on 1 of 4 threads" in run.stderr
    assert sums == [str(6 * 2**18), str(10 * 2**18)]
