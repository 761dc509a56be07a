"""Very many lazy operations, on a small stack.

WEFT_TEST_FULL=1 makes them a million, at which quadratic work would take hours. Compare the times
of `pytest --durations=0` to see that it is linear.
"""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import weft

IS_FULL = os.environ.get("WEFT_TEST_FULL") == "1"
# The least is past the depth at which a chain is queued.
OPERATIONS = int(os.environ.get("WEFT_TEST_CHAIN", 1_000_000 if IS_FULL else 20_000))
START = np.arange(4, dtype=np.float32)

pytestmark = pytest.mark.long_on("vulkan", "webgpu")


def on_a_small_stack(function):
    usual = threading.stack_size(256 * 1024)
    try:
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(function).result()
    finally:
        threading.stack_size(usual)


# Each takes NumPy or Weft, four numbers, and about how many operations to add. Sums stay exact.


def additions(xp, x, count):
    for _ in range(count):
        x = x + 1
    return x


def views(xp, x, count):
    for _ in range(count // 3):
        x = xp.reshape(xp.reshape(x, (2, 2)).T, (4,))
    return x


def shrinking_view(xp, x, count):
    rest = xp.tile(x, (count // 12 + 1,))
    while rest.shape[0] > 4:
        x, rest = x + rest[:4], rest[1:]
    return x


def shuffles(xp, x, count):
    """No one view can stand for two of these, and each is used."""
    deck = xp.concat([x, x + 1])
    for _ in range(count // 5):
        deck = xp.reshape(xp.reshape(deck, (2, 4)).T, (8,))
        x = x + deck[:4]
    return x


def updates(xp, x, count):
    x = x + 0
    for i in range(count // 8):
        x[i % 4] = x[(i + 1) % 4] + 1
    return x


def diamonds(xp, x, count):
    for _ in range(count // 4):
        x = ((x + 3) + (x - 1)) * 0.5
    return x


def held_steps(xp, x, count):
    steps = [x]
    for _ in range(count):
        steps.append(steps[-1] + 1)
    return steps[-1] - steps[count // 2] + steps[1]


def fan(xp, x, count):
    """It is only 20 deep, so it is planned as a whole."""
    terms = [x + i % 3 for i in range(count // 2)]
    while len(terms) > 1:
        pairs = len(terms) // 2
        terms = [terms[2 * i] + terms[2 * i + 1] for i in range(pairs)] + terms[2 * pairs :]
    return terms[0]


def gated_products(xp, x, count):
    """Pairs of matvecs with one input, which are merged."""
    same, zero = xp.astype(x == x[:, None], x.dtype), x * x[:, None] * 0
    for _ in range(count // 16):
        x = xp.cumulative_sum(x @ zero) + xp.sort(x @ same)
    return x


def concatenation(xp, x, count):
    return xp.concat([x + i % 3 for i in range(count // 8)])


CHAINS = [additions, views, shrinking_view, shuffles, updates, diamonds, held_steps]
CHAINS += [fan, gated_products, concatenation]


@pytest.fixture(params=CHAINS)
def chain(request):
    return request.param


@pytest.fixture
def x(device):
    return weft.asarray(START, device=device)


def test_a_chain_is_evaluated(chain, x):
    result = on_a_small_stack(lambda: np.asarray(chain(weft, x, OPERATIONS)))
    np.testing.assert_array_equal(result, chain(np, START, OPERATIONS))


@pytest.mark.long_on(*CHAINS[1:])
def test_a_chain_is_explained_and_dropped(chain, x):
    explanation = on_a_small_stack(lambda: weft.explain(chain(weft, x, OPERATIONS) + 1))
    assert explanation.dispatches > 0


@pytest.mark.long_on(views, updates, held_steps, fan, gated_products, concatenation)
def test_a_chain_is_compiled(chain, x):
    compiled = weft.compile(lambda x: chain(weft, x, OPERATIONS))
    result = on_a_small_stack(lambda: np.asarray(compiled(x)))
    np.testing.assert_array_equal(result, chain(np, START, OPERATIONS))


@pytest.mark.parametrize("chain", [additions, views, diamonds, held_steps])
def test_a_chain_is_differentiated(chain, x):
    """These only move and shift their input."""
    gradient = weft.grad(lambda x: weft.sum(chain(weft, x, OPERATIONS)))
    np.testing.assert_array_equal(on_a_small_stack(lambda: np.asarray(gradient(x))), np.ones(4))


def test_a_chain_is_exported_and_loaded(x, tmp_path):
    count = min(OPERATIONS, 100_000)  # A file holds 262,144 nodes, and a number is one too.

    def round_trip():
        weft.export(lambda x: additions(weft, x, count), x, tmp_path / "chain.weft")
        return np.asarray(weft.load_exported(tmp_path / "chain.weft", device=x.device)(x))

    np.testing.assert_array_equal(on_a_small_stack(round_trip), START + count)


def test_many_lookups_are_read_together(x):
    """Each evaluation has its own record of index errors."""
    index = weft.asarray([3], device=x.device)
    pieces = []
    for _ in range(OPERATIONS // 8):
        pieces.append(weft.take(x, index))
        weft.eval(pieces[-1])
    assert weft.sum(weft.concat(pieces)).item() == 3 * len(pieces)


def test_a_compiled_function_draws_many_keys(x):
    count = OPERATIONS // 50

    @weft.compile
    def noisy(x):
        for _ in range(count):
            x = x + weft.random.uniform(4, device=x.device)
        return x

    deviation = (count / 12) ** 0.5
    np.testing.assert_allclose(np.asarray(noisy(x)), START + count / 2, atol=6 * deviation)
