"""Kernels as PyTorch's custom operators."""

import pytest
import torch
import weft
from weft import lang as wl
from weft.lang import Const, In, InOut, Out


@weft.kernel(outputs=lambda x: wl.Output(x.shape[0], weft.int32))
def clip_rows(x: InOut, clipped: Out, limit: float, *, lower: Const[bool] = False):
    row = wl.global_id().x
    if row < x.shape[0]:
        for k in range(x.shape[1]):
            if x[row, k] < limit if lower else x[row, k] > limit:
                x[row, k] = limit
                clipped[row] += 1


@weft.kernel
def doubled(x: In, out: Out):
    if (i := wl.global_id().x) < x.size:
        out[i] = 2 * x[i]


CLIP = weft.custom_op("weft_tests::clip_rows", clip_rows, device="cpu")
DOUBLE = weft.custom_op("weft_tests::doubled", doubled, device="cpu")


class Model(torch.nn.Module):
    def forward(self, x):
        values, counts = torch.ops.weft_tests.clip_rows(DOUBLE(x.T) + 1, 0.5, lower=True)
        return values * counts[:, None]


def expected(x):
    values = 2 * x.T + 1
    return values.clamp(min=0.5) * (values < 0.5).sum(1, keepdim=True)


def sample(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(shape[0]))


def test_eager_calls_change_no_argument():
    x = sample(4, 6)
    values, counts = CLIP(x, 0.25)
    assert torch.equal(x, sample(4, 6))
    assert torch.equal(values, x.clamp(max=0.25))
    assert torch.equal(counts, (x > 0.25).sum(1).int())


def test_pytorch_finds_the_registration_sound():
    checks = ("test_schema", "test_faketensor")
    assert set(torch.library.opcheck(CLIP, (sample(3, 5), 0.5), test_utils=checks)) == set(checks)


def test_under_another_back_end():
    compiled = torch.compile(Model(), backend="aot_eager", fullgraph=True, dynamic=True)
    for x in sample(4, 6), sample(5, 3):
        torch.testing.assert_close(compiled(x), expected(x))


def test_a_kernel_that_is_no_operator_runs_between_graphs():
    def function(x):
        return weft.map(lambda v: v if v > 0 else 0, doubled(x + 1, device="cpu"), device="cpu") + 1

    result = torch.compile(function, backend="eager")(sample(9))
    torch.testing.assert_close(result, (2 * sample(9) + 2).relu() + 1)


def test_exported_with_a_dynamic_size():
    sizes = {"x": {1: torch.export.Dim("rows")}}
    program = torch.export.export(Model(), (sample(4, 6),), dynamic_shapes=sizes)
    torch.testing.assert_close(program.module()(sample(4, 9)), expected(sample(4, 9)))


def test_it_joins_wefts_graph(device):
    options = {"strict": True, "device": device.id}
    compiled = torch.compile(Model(), backend="weft", options=options, fullgraph=True)
    with torch.no_grad():
        torch.testing.assert_close(compiled(sample(4, 6)), expected(sample(4, 6)))


def test_it_has_no_gradient_at_first():
    result = DOUBLE(sample(3).requires_grad_())
    with pytest.raises(RuntimeError, match="no autograd formula"):
        result.sum().backward()


def test_it_takes_a_gradient():
    operator = weft.custom_op("weft_tests::trained", doubled, device="cpu")
    operator.register_autograd(lambda _, gradient: operator(gradient))
    for function in operator, torch.compile(operator, backend="aot_eager", fullgraph=True):
        x = sample(3).requires_grad_()
        function(x).square().sum().backward()
        torch.testing.assert_close(x.grad, 8 * x.detach())


def test_wrong_registrations():
    with pytest.raises(ValueError, match="namespace::name"):
        weft.custom_op("doubled", doubled)
    with pytest.raises(TypeError, match="is no kernel"):
        weft.custom_op("weft_tests::other", abs)
