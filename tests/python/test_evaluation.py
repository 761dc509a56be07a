import json
import pickle

import numpy as np
import pytest
import weft
import weft.nn.functional as F
from support import assert_equal, random_array


def spelled_softmax(x):
    e = weft.exp(x - x.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


def spelled_layer_norm(x, weight, bias):
    centred = x - x.mean(-1, keepdims=True)
    return centred / weft.sqrt((centred**2).mean(-1, keepdims=True) + 1e-5) * weight + bias


def convolution_block(x, w, b, mean, variance, weight, bias):
    return F.relu(F.batch_norm(F.conv2d(x, w, b, padding=1), mean, variance, weight, bias))


FUSED = {
    "elementwise": (lambda x, w, b: F.gelu(x * w + b) * 2 + x, [(64, 96), (96,), (96,)]),
    "matmul": (lambda x, w, b, r: F.gelu(x @ w + b) + r, [(64, 96), (96, 80), (80,), (64, 80)]),
    "softmax": (spelled_softmax, [(64, 96)]),
    "layer_norm": (spelled_layer_norm, [(64, 96), (96,), (96,)]),
    "convolution": (convolution_block, [(2, 8, 12, 12), (16, 8, 3, 3)] + [(16,)] * 5),
}


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("case", FUSED)
def test_one_dispatch(device, rng, case, dtype):
    function, shapes = FUSED[case]
    plan = weft.explain(function(*(random_array(rng, s, dtype, device)[0] for s in shapes)))
    assert plan.dispatches == 1, plan


def test_eval_runs_what_explain_shows(device, rng):
    a, values = random_array(rng, (5,), "float32", device)
    b, c = a + 1, a + 2
    before = device.counters().dispatches
    plan = weft.explain(b, c)
    assert "add" in str(plan) and device.counters().dispatches == before
    weft.eval({"b": [b, None, 3]}, (c,))
    device.synchronize()
    assert device.counters().dispatches == before + plan.dispatches
    assert weft.explain(b, c).dispatches == 0
    assert_equal(c, values + 2)
    with pytest.raises(TypeError, match="eval: a object"):
        weft.eval(object())


def test_memory_follows_live_arrays(device):
    before = device.memory().used
    a = weft.asarray(np.ones(1 << 20, np.float32), device=device)
    assert device.memory().peak >= device.memory().used >= before + a.nbytes
    del a
    device.synchronize()
    assert device.memory().used <= before


def test_running_out_of_memory():
    small = weft.Device("cpu", memory_cap=1 << 20)
    with pytest.raises(MemoryError, match="out of memory"):
        weft.eval(weft.arange(1 << 20, device=small) * 2)
    assert (weft.ones(2, device=small) * 2).tolist() == [2, 2]


def test_devices(device):
    assert {device: 1}[weft.Device(device.id)] == 1
    assert pickle.loads(pickle.dumps(device)) == device
    assert device.info.name in [info.name for info in weft.list_devices()]
    assert weft.Device() == weft.default_device() == weft.zeros(1).device
    assert not weft.Device.is_available("abacus")
    with pytest.raises(weft.DeviceError, match="abacus"):
        weft.zeros(1, device="abacus")


def test_mixed_devices(device):
    other = weft.Device("cpu", memory_cap=1 << 20)
    a, b = weft.ones(2, device=device), weft.asarray([1.0, 2.0], device=other)
    with pytest.raises(ValueError, match="add.*different devices"):
        a + b
    assert (a + b.to_device(device)).tolist() == [2, 3]


def test_random_keys_give_the_same_numbers_everywhere(device, cpu):
    key = weft.random.key(7)
    here, there = (weft.random.uniform(1000, key=key, device=on) for on in (device, cpu))
    assert_equal(here, np.asarray(there))
    other = weft.random.uniform(1000, key=weft.random.fold_in(key, 1), device=device)
    assert (np.asarray(other) != np.asarray(here)).all()


def test_random_distributions(cpu):
    weft.random.seed(1)
    normal = np.asarray(weft.random.normal((200, 200), device=cpu))
    assert abs(normal.mean()) < 0.02 and abs(normal.std() - 1) < 0.02
    assert set(weft.random.integers(-1, 2, 99, device=cpu).tolist()) == {-1, 0, 1}
    logits = weft.asarray(np.log([[0.25, 0.75]] * 10_000), device=cpu)
    assert abs(np.asarray(weft.random.categorical(logits)).mean() - 0.75) < 0.02
    weft.random.seed(1)
    assert_equal(weft.random.normal((200, 200), device=cpu), normal)


def test_profile(cpu, tmp_path):
    with weft.Profile() as profile:
        weft.eval(weft.arange(10, device=cpu) * 2)
    weft.eval(weft.arange(20, device=cpu) * 2)
    assert [kernel.calls for kernel in profile.kernels()] == [1]
    profile.write_trace(tmp_path / "trace.json")
    assert json.loads((tmp_path / "trace.json").read_text())
    with pytest.raises(OSError, match="absent"):
        profile.write_trace(tmp_path / "trace.json" / "absent")
