"""The CPU's debug mode, printing, and stopping a kernel that never ends."""

import inspect
import subprocess
import sys

import numpy as np
import pytest
import weft
from weft import lang as wl
from weft.lang import Const, In, Out


def line_of(mark):
    lines = inspect.getsource(sys.modules[__name__]).splitlines()
    (number,) = (i for i, line in enumerate(lines, 1) if line.endswith(f"# {mark}"))
    return f"test_kernel_debugging.py:{number}"


@weft.kernel(group=8, groups=1)
def reverse(x: In, y: Out, meets: Const[bool]):
    tile, t = wl.shared(8, x.dtype), wl.local_index()
    tile[t] = x[t]  # fill
    if meets:
        wl.barrier()
    y[t] = tile[7 - t]  # mirror


@weft.kernel(group=4, groups=1, outputs=[(4,)], debug=True)
def histogram(x: In, counts: Out, clears: Const[bool], meets: Const[bool]):
    own, t = wl.shared(4, weft.int32), wl.local_index()
    if clears:
        own[t] = 0
    wl.barrier()
    wl.atomic_add(own, x[t], 1)  # count
    if meets:
        wl.barrier()
    counts[t] = own[t]  # collect


def failure(kind, call):
    with pytest.raises(kind) as caught:
        call().tolist()
    return str(caught.value)


def test_a_race_in_shared_memory_names_both_lines_and_threads(cpu, monkeypatch):
    x = weft.arange(8.0, device=cpu)
    assert reverse(x, True, debug=True).tolist() == list(range(8))[::-1]
    message = failure(weft.DeviceError, lambda: reverse(x, False, debug=True))
    for part in (line_of("fill"), line_of("mirror"), "thread 0", "thread 7", "element 7"):
        assert part in message
    monkeypatch.setenv("WEFT_DEBUG_KERNELS", "1")
    assert failure(weft.DeviceError, lambda: reverse(x, False)) == message


def test_a_race_between_groups_names_the_argument(cpu):
    @weft.kernel(group=1, groups=3, debug=True)
    def total(x: In, sums: Out):
        sums[0] += x[wl.global_id().x]  # add

    message = failure(weft.DeviceError, lambda: total(weft.ones(3, device=cpu)))
    for part in (line_of("add"), "sums", "in group (1, 0, 0)", "of group (0, 0, 0)"):
        assert part in message


def test_atomics_race_with_a_load_and_need_a_first_value(cpu):
    x = weft.asarray(np.array([3, 1, 3, 0], np.int32), device=cpu)
    assert histogram(x, True, True).tolist() == [1, 1, 0, 2]
    message = failure(weft.DeviceError, lambda: histogram(x, True, False))
    assert line_of("count") in message
    assert line_of("collect") in message
    message = failure(weft.DeviceError, lambda: histogram(x, False, True))
    assert line_of("count") in message
    assert "no thread has written" in message


def test_an_index_out_of_range(cpu):
    x = weft.asarray(np.array([3, 1, 4, 0], np.int32), device=cpu)
    message = failure(IndexError, lambda: histogram(x, True, True))
    assert line_of("count") in message
    assert "index 4" in message


def test_lines_come_in_the_order_of_groups_and_threads(cpu, capsys):
    @weft.kernel(group=2)
    def show(x: In, y: Out):
        i = wl.global_id().x
        if i != 2:
            print("{%s}", i, x[i], i > 0)

    show(weft.arange(6.0, device=cpu) + 0.5).tolist()
    lines = [f"{{%s}} {i} {i + 0.5} {str(i > 0).lower()}" for i in (0, 1, 3, 4, 5)]
    assert capsys.readouterr().out.lower().splitlines() == lines
    with pytest.raises(TypeError, match="only the CPU can print"):
        show(weft.ones(2, device="vulkan"))


def test_an_endless_loop_is_reported(cpu):
    @weft.kernel(group=1, debug=True)
    def spin(x: In, y: Out):
        while x[0] > 0:
            y[0] += 1

    assert "endless loop" in failure(weft.DeviceError, lambda: spin(weft.ones(1, device=cpu)))


@pytest.mark.parametrize("endless_group", [0, 1])
def test_ctrl_c_stops_an_endless_kernel(tmp_path, endless_group):
    (tmp_path / "spin.py").write_text(f"""
import signal, threading, weft
from weft import lang as wl

@weft.kernel(group=1)
def spin(y: wl.InOut):
    i = wl.global_id().x
    while i == {endless_group} or y[i] < 20000:
        y[i] += 1

y = spin(weft.asarray([1.0, 2.0], device="cpu"))
threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
try:
    y.tolist()
except KeyboardInterrupt:
    print(weft.arange(3, device="cpu").tolist())
""")
    done = subprocess.run(
        [sys.executable, "spin.py"], cwd=tmp_path, capture_output=True, text=True, timeout=60
    )
    assert done.stdout == "[0, 1, 2]\n", done.stderr
