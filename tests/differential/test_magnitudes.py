"""Casts and elementwise functions at every power of two, of both signs.

Random data is near 1 or at a type's limits, and seldom where a narrower type underflows.
"""

import numpy as np
import oracle
import pytest
import weft
from chosen_devices import DEVICES
from graph_builder import INTEGERS, execute
from graph_moves import BINARY, UNARY
from graphs import on_host
from oracle.bounds import rounded, tiny

FLOAT_TYPES = ["float16", "bfloat16", "float32", "float64"]
CALLS = {
    "casts": [f"weft.astype(x, {to!r})" for to in sorted({*FLOAT_TYPES, *INTEGERS})],
    "unary": [f"weft.{name}(x)" for name in UNARY.split() if "bitwise" not in name]
    + [f"F.{name}(x)" for name in ("relu", "sigmoid", "silu", "gelu")],
    "binary": [
        f"weft.{name}(x, y)"
        for name in ["add", "subtract", "multiply", *BINARY.split()]
        if "bitwise" not in name
    ],
}


def magnitudes(dtype):
    limits = np.finfo("float32" if dtype == "bfloat16" else dtype)
    exponents = np.arange(limits.minexp - limits.nmant, limits.maxexp)
    sizes = np.ldexp([[1], [1.37], [1.5], [2 - 2.0**-52]], exponents).ravel()
    with np.errstate(all="ignore"):
        sizes = np.unique([0, np.inf, *rounded(sizes, dtype)])
    return np.concatenate([sizes, -sizes, [np.nan]]).astype(limits.dtype)


def integer_magnitudes(dtype):
    """With the ties of each float type, and their neighbours."""
    limits = np.iinfo(dtype)
    powers = [2**exponent for exponent in range(limits.bits)]
    sizes = [power + (power >> bits) for power in powers for bits in (1, 8, 11, 24, 53, 64)]
    near = {sign * size + step for size in sizes for sign in (1, -1) for step in (-1, 0, 1)}
    return np.array(sorted(n for n in near if limits.min <= n <= limits.max), dtype)


def operands(dtype, kind):
    x = magnitudes(dtype) if dtype in FLOAT_TYPES else integer_magnitudes(dtype)
    if kind != "binary":
        return x, x
    rng = np.random.default_rng(0)
    near = np.roll(x, 5) * rng.choice([-1, 1], x.size).astype(x.dtype)
    partners = [near, *(rng.permutation(x) for _ in range(4))]
    partners += [np.full_like(x, each) for each in (0, -1, 0.5, 3, -np.inf)]
    return np.tile(x, len(partners)), np.concatenate(partners)


def underflows_f64(bounds, got):
    """The oracle has rounded to f64 itself, so it cannot tell these from 0."""
    sizes = np.abs(np.float64([bounds.low, bounds.high, got]))
    return (bounds.dtype == "float64") & (sizes <= tiny("float64")).all(0)


def cases():
    for device in DEVICES:
        # WebGPU has no f64.
        for dtype in FLOAT_TYPES[: 3 if device.startswith("webgpu") else 4]:
            yield from ((device, dtype, kind) for kind in CALLS)
        yield from ((device, dtype, "casts") for dtype in ("int32", "uint32", "int64"))


@pytest.mark.parametrize(("device", "dtype", "kind"), list(cases()))
def test_every_magnitude(device, dtype, kind):
    x, y = operands(dtype, kind)
    # NumPy has no bf16 to step in.
    calls = [call for call in CALLS[kind] if dtype != "bfloat16" or "nextafter" not in call]
    calls = [call for call in calls if "float64" not in call or not device.startswith("webgpu")]
    source = f"x, y = (weft.asarray(each, {dtype!r}, device=device) for each in data)\n"
    source += f"results = [{', '.join(calls)}]"
    expected = execute(source, oracle, oracle, {"data": (x, y)})["results"]
    results = execute(source, weft, weft.nn.functional, {"data": (x, y), "device": device})
    wrong = []
    for call, bounds, result in zip(calls, expected, results["results"], strict=True):
        got = on_host(result)
        for at in np.flatnonzero(~bounds.admits(got) & ~underflows_f64(bounds, got))[:3]:
            limits = f"[{bounds.low[at]}, {bounds.high[at]}]"
            wrong.append(f"{call} of {x[at]}, {y[at]} is {got[at]}, outside {limits}")
    assert not wrong, "\n".join(wrong)
