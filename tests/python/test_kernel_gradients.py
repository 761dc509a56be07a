"""Gradients through `weft.map` and `weft.kernel`."""

import numpy as np
import pytest
import torch
import weft
from support import assert_close
from weft import lang as wl
from weft.lang import In, Out

# Each has a branch whose slope is NaN or infinite where it is not taken. `lib` is wl or torch.


def guarded_root(a, b, lib):
    return lib.sqrt(a) * b if a > 0 else 0.0 * b


def nested(a, b, lib):
    y = a * b
    if a > b:
        if b != 0:
            y = y + lib.log(a - b) / b
    elif a < 0:
        y = lib.sqrt(-a) * y
    return y * a


def early_return(a, b, lib):
    if a <= 0 or b <= 0:
        return a * a * b
    for _ in range(2):
        a = lib.log(a * b)
        if a <= 0:
            break
    return a


@pytest.mark.parametrize("function", [guarded_root, nested, early_return])
def test_map_sees_only_the_branch_taken(device, function):
    a, b = np.array([[-2, -1, 0, 0.5, 3, 4, 9], [1, -3, 2, 0.25, 0, 2, -1]], "float32")
    x, y = (torch.tensor(each, dtype=torch.float64, requires_grad=True) for each in (a, b))
    total = sum(function(*pair, torch) for pair in zip(x, y, strict=True))
    firsts = torch.autograd.grad(total, (x, y), create_graph=True)
    seconds = torch.autograd.grad(firsts[0].sum(), (x, y))

    def loss(a, b):
        return weft.map(function, a, b, wl).sum()

    arrays = weft.asarray(a, device=device), weft.asarray(b, device=device)
    results = weft.grad(loss, (0, 1))(*arrays)
    if device.id == "cpu":
        results += weft.grad(lambda a, b: weft.grad(loss)(a, b).sum(), (0, 1))(*arrays)
    for result, expected in zip(results, firsts + seconds, strict=False):
        assert_close(result, expected.detach(), 64, atol=1e-6)


@weft.kernel
def scaled_square(x: In, scale: float, y: Out):
    if (i := wl.global_id().x) < x.size:
        y[i] = scale * x[i] ** 2


@weft.kernel
def scaled_square_backward(x: In, scale: float, gradient: In, dx: Out):
    if (i := wl.global_id().x) < x.size:
        dx[i] = 2 * scale * x[i] * gradient[i]


@pytest.mark.parametrize("wrap", [lambda f: f, weft.compile], ids=["eager", "compiled"])
def test_a_kernel_is_the_gradient_of_another(device, wrap):
    square = weft.custom_vjp(
        scaled_square, lambda arguments, _, g: (scaled_square_backward(*arguments, g), None)
    )
    x = np.array([-1, 0.5, 2])
    gradient = wrap(weft.grad(lambda x: weft.sin(square(x + 1, 0.5)).sum()))
    result = gradient(weft.asarray(x, weft.float32, device=device))
    assert_close(result, np.cos(0.5 * (x + 1) ** 2) * (x + 1), 64)


def test_a_kernel_without_a_gradient_is_named(cpu):
    x = weft.ones(3, device=cpu)
    with pytest.raises(ValueError, match="kernel scaled_square has no gradient.*custom_vjp"):
        weft.grad(lambda x: scaled_square(x, 1.0).sum())(x)
    assert weft.grad(lambda w: (w * scaled_square(x, 2.0)).sum())(x).tolist() == [2, 2, 2]
