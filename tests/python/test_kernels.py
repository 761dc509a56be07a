"""Calling `weft.kernel` and `weft.map`. The language's own numbers are tested in C++."""

import gc
import pickle
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
import weft
from support import assert_close, assert_equal
from weft import lang as wl
from weft.lang import Const, In, InOut, Out, Value

SCALE = 2


@weft.kernel
def saxpy(x: In[weft.float32], y: InOut[weft.float32], a: float = 1.0):
    """Adds a multiple of x to y."""
    i = wl.global_id().x
    if i < x.size:
        y[i] += a * x[i]


@weft.kernel(outputs=lambda x: [x.shape[0], wl.Output(x.shape[0], weft.int32)])
def row_extreme(x: In, best: Out, place: Out, *, largest: Const[bool] = True):
    row = wl.global_id().x
    if row < len(x):
        best[row] = x[row, 0]
        for k in range(1, x.shape[1]):
            if x[row, k] > best[row] if largest else x[row, k] < best[row]:
                best[row], place[row] = x[row, k], k


def normal(rng, *shape):
    return rng.standard_normal(shape, np.float32)


def test_an_in_out_gives_a_new_array(device, rng):
    x, y = normal(rng, 1000), normal(rng, 1000)
    old = weft.asarray(y, device=device)
    result = saxpy(a=0.5, y=old, x=weft.asarray(x, device=device))
    assert result.device == device
    assert_close(result, 0.5 * x.astype(np.float64) + y)
    assert_equal(old, y)


def test_several_outputs_and_constants(device, rng):
    x = normal(rng, 7, 300)
    for largest, pick in ((True, np.argmax), (False, np.argmin)):
        best, place = row_extreme(weft.asarray(x, device=device), largest=largest)
        assert_equal(place, pick(x, 1))
        assert_equal(best, x[np.arange(7), pick(x, 1)])


@pytest.mark.parametrize("convert", [np.asarray, torch.from_numpy])
def test_results_are_of_the_arguments_kind(device, convert):
    x = convert(np.arange(6, dtype=np.float32).reshape(2, 3)).T
    for result in saxpy(x, x, 2, device=device), weft.map(lambda v: 3 * v, x, device=device):
        assert type(result) is type(x)
        assert result.tolist() == (3 * x).tolist()


def test_scalars(cpu):
    @weft.kernel(outputs=wl.Output(5, weft.float64))
    def scalars(x: In, out: Out, a: float, n: int, on: bool, u: Value[weft.uint32], any_: Value):
        if wl.global_id().x == 0:
            for k, value in enumerate((a, n // 2, on, u, any_)):
                out[k] = value

    x = weft.zeros(1, dtype=weft.float64, device=cpu)
    result = scalars(x, 0.1, np.int64(-3), True, 2**32 - 1, weft.asarray([7], device=cpu))
    assert result.tolist() == [0.1, -2, 1, 2**32 - 1, 7]


def test_annotations_in_quotes_see_local_names(cpu):
    dtype = weft.int32

    @weft.kernel(grid=lambda n: n, outputs=lambda n: n, device=cpu)
    def iota(out: "Out[dtype]", n: "int"):
        if (i := wl.global_id().x) < n:
            out[i] = i

    assert iota(3).dtype == dtype
    assert iota(300).tolist() == list(range(300))


def test_threads_work_together(device, rng):
    @weft.kernel(groups=(2, 1), group=(32, 2), outputs=[(128, 3), 1])
    def together(x: In, out: Out, total: Out):
        column, row, _ = wl.local_id()
        i = wl.group_id().x * 64 + wl.local_index()
        mirror = wl.shared((wl.group_size().y, 32), x.dtype)
        mirror[row, column] = x[i]
        wl.barrier()
        out[i, 0] = mirror[1 - row, column]
        out[i, 1] = wl.subgroup_sum(x[i])
        out[i, 2] = wl.group_max(x[i])
        wl.atomic_add(total, 0, x[i])

    x = rng.integers(-99, 99, 128, np.int32)
    out, total = together(x, device=device)
    mirrored = x.reshape(2, 2, 32)[:, ::-1].ravel()
    sums, peaks = x.reshape(4, 32).sum(1).repeat(32), x.reshape(2, 64).max(1).repeat(64)
    np.testing.assert_array_equal(out, np.stack([mirrored, sums, peaks], 1))
    assert total[0] == x.sum()


def test_vectors_and_local_arrays(cpu):
    @weft.kernel(grid=1, group=1, outputs=4)
    def counts(x: In, out: Out):
        bins = wl.local(4, weft.int32)
        for value in x.load_vector(0, 4) + x.load_vector_or(4, 4, 3):
            bins[value] += 1
        out.store_vector(0, [bins[0], bins[1], 9, bins[3] + x.load_or(-1, 10)])

    assert counts(np.array([0, 1, 1, 3, 0, 0], np.int32), device=cpu).tolist() == [3, 2, 9, 13]


def test_a_kernel_can_call_another(cpu):
    @weft.kernel
    def twice(x: In, y: InOut):
        saxpy(x, y)
        saxpy(x, y, a=10)

    x = weft.ones(3, device=cpu)
    assert twice(x, x).tolist() == [12, 12, 12]


def test_what_is_captured_is_never_stale(cpu, monkeypatch):
    offsets = [1]

    def shifted(value):
        return value * SCALE + offsets[0]

    @weft.kernel(group=1)
    def captures(x: In, out: Out):
        out[0] = shifted(x[0])

    x = weft.asarray([10], device=cpu)
    calls = captures, weft.compile(lambda x: captures(x)), weft.map(shifted)
    assert [call(x).item() for call in calls] == [21] * 3
    offsets[0] = 5
    assert [call(x).item() for call in calls] == [25] * 3
    monkeypatch.setitem(globals(), "SCALE", 3)
    assert [call(x).item() for call in calls] == [35] * 3


def test_captured_arrays_and_launch_rules_are_never_stale(cpu):
    scale, sizes = weft.asarray([2], device=cpu), [1]

    @weft.kernel(outputs=lambda: sizes[0], group=1)
    def captures(x: In, out: Out):
        out[0] = x[0] * scale.item()

    x = weft.asarray([10], device=cpu)
    compiled = weft.compile(lambda x: captures(x))
    assert captures(x).tolist() == compiled(x).tolist() == [20]
    sizes[0] = 2
    assert compiled(x).tolist() == [20, 0]
    scale[0] = 3
    assert captures(x).tolist() == compiled(x).tolist() == [30, 0]


def test_other_sizes_and_scalars_are_not_traced_again(cpu):
    traces = []

    @weft.kernel
    def scaled(x: In, out: Out, a: float):
        traces.append(x.dtype)
        if (i := wl.global_id().x) < x.size:
            out[i] = a * x[i]

    for n in range(1, 4):
        assert scaled(weft.ones(n, device=cpu), n).tolist() == [n] * n
    assert traces == [weft.float32]


def test_inside_compile(device):
    step = weft.compile(lambda x, a: saxpy(x + 1, x, a) * 2)
    x = weft.ones(5, device=device)
    for a in 1.0, 3.0, weft.asarray(4.0, device=device), weft.asarray(5.0, device=device):
        assert step(x, a).tolist() == [(float(a) * 2 + 1) * 2] * 5


def test_map_broadcasts_and_fuses(device, rng):
    @weft.map
    def leaky(x, y, slope=0.5):
        if x > y:
            return x - y, True
        return slope * (x - y), False

    x, y = normal(rng, 4, 5), normal(rng, 5)
    a, b = weft.asarray(x, device=device), weft.asarray(y, device=device)
    result, above = leaky(a * 2, b, slope=0.25)
    total = weft.sum(result + 1)
    assert weft.explain(total).dispatches == 1
    difference = 2 * x.astype(np.float64) - y
    assert_close(result, np.where(difference > 0, difference, 0.25 * difference))
    assert_equal(above, difference > 0)


def test_a_kernel_shows_its_code(cpu):
    x = weft.ones(4, device=cpu)
    assert "@workgroup_size(64" in saxpy.wgsl(x, x, group=64)
    assert saxpy.spirv(x, x)[:4] == (0x07230203).to_bytes(4, "little")


def test_spirv_is_shown_without_the_drivers_long_integers(cpu):
    @weft.kernel(grid=1, group=1)
    def square(x: In, out: Out):
        out[0] = x[0] * x[0]

    words = np.frombuffer(square.spirv(weft.asarray([2**40], device=cpu)), np.uint32)
    declares_capability, shader, int64 = 2 << 16 | 17, 1, 11
    capabilities = words[1:][words[:-1] == declares_capability]
    assert shader in capabilities
    assert int64 not in capabilities


def test_print_reaches_stdout(cpu, capsys):
    @weft.kernel(grid=2, group=2)
    def talks(x: In, out: Out):
        i = wl.global_id().x
        if i == 1:
            print("thread", i, f"has {x[i]} of", [x.size, "é"])

    talks(weft.asarray([1.5, 2.5], device=cpu), debug=True).tolist()
    assert capsys.readouterr().out == "thread 1 has 2.5 of [2, 'é']\n"


@weft.kernel
def strays(x: In, out: Out):
    out[wl.global_id().x] = 1  # here


@weft.kernel
def races(x: In, out: Out):
    out[0] = wl.global_id().x  # here


@weft.kernel
def diverges(x: In, out: Out):
    if wl.local_index() > 3:
        return
    wl.barrier()  # here


@weft.kernel
def hoards(x: In, out: Out):
    scratch = wl.shared(1 << 20, weft.float32)  # here
    scratch[wl.local_index()] = 1
    out[0] = scratch[0]


@weft.kernel
def writes_its_input(x: In, out: Out):
    x[0] = 1  # here


@weft.kernel
def truncates(x: In, out: Out[int]):
    out[0] = x[0]  # here


@weft.kernel
def slices(x: In, out: Out):
    out[0] = x[1:]  # here


@weft.kernel
def indexes_twice(x: In, out: Out):
    out[0] = x[0][1]  # here


@weft.kernel
def takes_all_at_once(x: In, out: Out):
    out[0] = 2 * x  # here


@weft.kernel
def shares_a_traced_size(x: In, out: Out):
    wl.shared(x.size, x.dtype)  # here


@weft.kernel
def names_a_barrier(x: In, out: Out):
    wl.barrier  # noqa: B018 # here


@weft.kernel
def compares_a_function(x: In, out: Out):
    if wl.local_index == 0:  # here
        out[0] = 1


@weft.kernel
def compares_identities(x: In, out: Out):
    out[0] = (x[0] > 0) is True  # here


@weft.kernel
def loops_over_a_size(x: In, out: Out):
    for i in x.size:  # here
        out[i] = 1


def marked_line(kernel):
    lines = Path(__file__).read_text().splitlines()
    first = kernel.__wrapped__.__code__.co_firstlineno
    number = next(n for n in range(first, len(lines)) if lines[n].endswith("# here"))
    return f"{__file__}:{number + 1}", lines[number].strip()


@pytest.mark.parametrize("kernel", [strays, diverges, hoards, writes_its_input, truncates, slices])
def test_errors_show_the_users_line(device, kernel):
    x = weft.ones(3, device=device)
    with pytest.raises((TypeError, ValueError, IndexError)) as raised:
        kernel(x).tolist()
    assert all(part in str(raised.value) for part in marked_line(kernel))
    assert saxpy(x, x).tolist() == [2, 2, 2]


@pytest.mark.parametrize(
    ("kernel", "words"),
    [
        (indexes_twice, "has no elements"),
        (takes_all_at_once, "one element at a time"),
        (shares_a_traced_size, "pass the size as a Const"),
        (names_a_barrier, "`barrier` is a function"),
        (compares_a_function, "`local_index` is a function"),
        (compares_identities, "Use `==`"),
        (loops_over_a_size, "use `range`"),
    ],
)
def test_slips_are_explained(cpu, kernel, words):
    with pytest.raises(TypeError, match=words) as raised:
        kernel(weft.ones(3, device=cpu))
    assert all(part in str(raised.value) for part in marked_line(kernel))


@pytest.mark.parametrize("kernel", [strays, races])
def test_the_debug_mode_shows_the_users_line(cpu, kernel):
    with pytest.raises(Exception, match="out of range|race") as raised:
        kernel(weft.ones(3, device=cpu), debug=True).tolist()
    assert all(part in str(raised.value) for part in marked_line(kernel))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda x: saxpy(x), r"kernel saxpy: missing .* 'y'\. It takes \(x, y, a=1.0\)"),
        (lambda x: strays(x, x), "too many .* makes out itself"),
        (lambda x: saxpy(x, x, block=4), "unexpected keyword argument 'block'"),
        (lambda x: saxpy(x, [1.0]), "'y' is an array, and was given a list"),
        (lambda x: saxpy(x, x, "2"), "'a' is a number"),
        (lambda x: saxpy(x, x.astype(weft.int32)), "y takes f32"),
        (lambda x: saxpy(x, x, grid=2.5), "grid is 2.5"),
        (lambda x: saxpy(x, x, grid=lambda z: 1), "asks for 'z'"),
        (lambda x: row_extreme(x, largest=x), "'largest' is a constant"),
        (lambda x: weft.kernel(lambda x: None), "'x' must be .* annotated"),
        (lambda x: weft.kernel(saxpy, threads=4), "no option 'threads'"),
        (lambda x: weft.map(lambda v: None, x), "gave None"),
        (lambda x: weft.map(lambda v: v * x, x), "only the arrays that are among its arguments"),
        (lambda x: weft.map(abs, 1), "none of the arguments is an array"),
        (lambda x: wl.global_id(), "outside a kernel"),
    ],
)
def test_wrong_calls(cpu, call, words):
    with pytest.raises(TypeError, match=words):
        call(weft.ones(3, device=cpu))


def test_assigning_to_a_results_name_is_refused():
    def doubled(x: In, out: Out):
        out = 2 * x[0]  # noqa: F841

    with pytest.raises(TypeError, match=r"test_kernels.py:\d+: assigning to `out` stores nothing"):
        weft.kernel(doubled)


def test_threads_share_a_kernel(cpu):
    x = weft.asarray(np.eye(5, dtype=np.float32), device=cpu)

    def run(number):
        return row_extreme(x, group=number + 1)[1].tolist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, range(12))) == [list(range(5))] * 12


def test_a_kernel_in_a_cycle_is_freed(cpu):
    kernel = weft.kernel(saxpy)
    kernel.itself = kernel
    kernel(weft.ones(1, device=cpu), weft.ones(1, device=cpu))
    reference = weakref.ref(kernel)
    del kernel
    gc.collect()
    assert reference() is None


SCRIPT = """
import sys, cloudpickle, weft
from weft.lang import In, Out, global_id
assert "torch" not in sys.modules

def rectified(x):
    return x if x > 0 else 0

@weft.kernel(outputs=lambda x: x.size - 1)
def shifted(x: In[weft.int32], out: Out):
    if (i := global_id().x) < out.size:
        out[i] = rectified(x[i + 1])

sys.stdout.buffer.write(cloudpickle.dumps(shifted))
"""


def test_pickles_by_name():
    assert pickle.loads(pickle.dumps(row_extreme)) is row_extreme


def fill(out: Out[int]):
    out[wl.global_id().x] = 7


def test_pickles_with_its_options_if_the_name_is_the_functions(cpu):
    kernel = pickle.loads(pickle.dumps(weft.kernel(fill, outputs=2, group=2)))
    assert kernel(device=cpu).tolist() == [7, 7]


def test_pickles_by_value_for_a_machine_without_the_file(cpu, tmp_path):
    (script := tmp_path / "script.py").write_text(SCRIPT)
    pickled = subprocess.run([sys.executable, script], stdout=subprocess.PIPE, check=True).stdout
    script.unlink()
    assert pickle.loads(pickled)(np.array([5, -1, 2], np.int32), device=cpu).tolist() == [0, 2]
