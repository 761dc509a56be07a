"""The GIL, Ctrl-C and exit. Each runs in a Python of its own, where a hang is a timeout."""

import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import weft

PRELUDE = """
import signal, sys, threading, time
import weft

device = weft.Device(sys.argv[1])
side = 256 if device.kind == "software_gpu" else 1024
w = weft.eye(side, device=device)
weft.eval(w)

def product(count):
    x = w
    for _ in range(count):
        x = x @ w
    return x
"""


def run(device, code):
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(code), device.id]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_ctrl_c_ends_a_wait_and_leaves_the_device_usable(device):
    # The thread that sends it can run only if the waiting one has let go of the GIL.
    code = """
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.setswitchinterval(1000)
        product(2)[1, 1].item()
        long = product(10_000)
        threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
        try:
            while True:
                long[0, 0].item()
                long = product(10_000)
        except KeyboardInterrupt:
            print(product(2)[1, 1].item())
    """
    assert run(device, code) == "1.0\n"


def test_a_signal_handler_cannot_deadlock_an_evaluation(cpu):
    code = """
        signal.signal(signal.SIGINT, lambda *_: product(1).tolist())
        sys.setswitchinterval(1000)
        long = product(10_000)
        threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
        try:
            weft.eval(long)
        except weft.DeviceError as error:
            print(error)
    """
    assert "signal handler" in run(cpu, code)


def test_a_signal_handler_cannot_use_a_buffer_that_is_being_updated(cpu):
    code = """
        norm = weft.nn.BatchNorm1d(side, device=device)
        step = weft.compile(lambda: norm(product(2000)))
        mean = norm.running_mean
        signal.signal(signal.SIGINT, lambda *_: mean + 1)
        threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
        try:
            step()
        except ValueError:
            print(mean.max())
    """
    assert run(cpu, code).strip() == "0.0"


def test_exit_with_work_queued_and_a_thread_at_work(device):
    code = """
        def work():
            while True:
                product(2)[0, 0].item()
                started.set()

        started = threading.Event()
        threading.Thread(target=work, daemon=True).start()
        started.wait()
        kept = product(3)
        weft.eval(kept)
    """
    assert run(device, code) == ""


def test_threads_share_arrays_and_compiled_functions(device):
    shared = weft.asarray([1.0, 2.0], device=device) + 1
    add = weft.compile(lambda x: x + shared)

    def work(n):
        return add(shared + n).tolist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(100))) == [[4 + n, 6 + n] for n in range(100)]
