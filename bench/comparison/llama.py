"""Decoding and prefill, on a random checkpoint of Llama-3.2-1B's shape."""

import contextlib
import functools
import signal
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
import weft
from transformers import LlamaForCausalLM

from comparison import checkpoints, timing
from comparison.results import Row
from comparison.session import (
    MODEL_TOLERANCES,
    CaseFailed,
    Session,
    checked_error,
    difference,
    require_within,
)
from comparison.torch_llama import StaticLlama

TEMPERATURE = 0.8
CHECKED_TOKENS = 8
COMPILE_SECONDS = 60
TOLERANCE = MODEL_TOLERANCES["float16"]
# Of the logits' root mean square. Random weights amplify rounding, so these only tell a model from
# a broken one, which is off by 1.4. Perplexity on a real model measures the loss.
QUANTIZED_TOLERANCES = {"int8": 0.1, "int4": 0.7}


@dataclass(frozen=True)
class Decoding:
    context: int = 128
    quantize: str | None = None
    temperature: float = TEMPERATURE
    top_p: float | None = None


DECODING = {
    "llama_1b_decode": Decoding(),
    "llama_1b_greedy": Decoding(temperature=0),
    "llama_1b_top_p": Decoding(temperature=0.6, top_p=0.9),
    "llama_1b_8192": Decoding(context=8192),
    "llama_1b_int8": Decoding(quantize="int8"),
    "llama_1b_int4": Decoding(quantize="int4"),
}
PREFILL, PREFILL_TOKENS = "llama_1b_prefill", 512
NAMES = [PREFILL, *DECODING]


@contextlib.contextmanager
def time_limit(seconds: int, what: str) -> Iterator[None]:
    def stop(*_: object) -> None:
        raise CaseFailed(f"{what} took more than {seconds} s")

    signal.signal(signal.SIGALRM, stop)
    signal.alarm(seconds)
    try:
        yield
    finally:
        signal.alarm(0)


class Llamas:
    """The same weights in Weft, and in transformers in f32 as the reference."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.folder = checkpoints.llama(session)
        reference = LlamaForCausalLM.from_pretrained(self.folder, dtype=torch.float16)
        self.reference = reference.to(session.torch_device).float()
        self.new_tokens = 8 if session.small else 128
        self.model = functools.cache(self._load)

    def _load(self, quantize: str | None) -> Any:
        device = self.session.device
        return weft.LanguageModel.from_pretrained(self.folder, device=device, quantize=quantize)

    def prompt(self, length: int) -> list[int]:
        shape = (length // 16 if self.session.small else length,)
        generator = torch.Generator().manual_seed(0)
        return list(
            torch.randint(self.reference.config.vocab_size, shape, generator=generator).tolist()
        )

    def tensor(self, ids: list[int]) -> torch.Tensor:
        return torch.tensor(ids, device=self.session.torch_device)

    def expected_logits(self, ids: list[int], last: int) -> torch.Tensor:
        return self.reference(self.tensor(ids)[None], logits_to_keep=last, use_cache=False).logits[
            0
        ]

    def check(self, prompt: list[int], quantize: str | None) -> float:
        """The logits after the prompt and after each of some greedy tokens, and those tokens."""
        model = self.model(quantize)
        options = {"max_tokens": CHECKED_TOKENS, "temperature": 0, "ignore_eos": True}
        tokens = model.generate(prompt, **options).tokens
        expected = self.expected_logits(prompt + tokens[:-1], CHECKED_TOKENS)
        cache, rows = weft.KVCache(model), []
        cache.reserve(len(prompt) + CHECKED_TOKENS)
        for ids in [prompt, *([token] for token in tokens[:-1])]:
            rows.append(model.forward(ids, cache, last_only=True))
            cache.eval(rows[-1:])
        logits = weft.concat(rows)
        if quantize:
            error = float(difference(logits, expected).norm() / expected.norm())
            return require_within("the logits", error, QUANTIZED_TOLERANCES[quantize])
        # Random weights give near ties, so each token must be the best to within the tolerance.
        shortfall = expected.max(1).values - expected.gather(1, self.tensor(tokens)[:, None])[:, 0]
        worst = float(shortfall.max() / expected.abs().max())
        require_within("the chosen and the best logits", worst, TOLERANCE)
        return checked_error(logits, expected, TOLERANCE)

    def peer(self, capacity: int) -> StaticLlama:
        return StaticLlama(self.reference, getattr(torch, self.session.dtype), capacity)

    def peer_decoding(self, prompt: list[int]) -> Callable[[], float]:
        """Gives tokens/s. The tokens stay on the device, and the host never waits for one."""
        peer = self.peer(len(prompt) + self.new_tokens)
        peer.prefill(self.tensor(prompt[:-1]))

        def rewind() -> None:
            peer.token.fill_(prompt[-1])
            peer.position.fill_(len(prompt) - 1)

        rewind()
        if self.session.torch_device == "cuda":
            peer.compile()
        with time_limit(COMPILE_SECONDS, "compiling PyTorch's step"):
            logits = peer.step(TEMPERATURE)
        checked_error(logits, self.expected_logits(prompt, 1), TOLERANCE)
        step = timing.torch_work(self.session, lambda: peer.step(TEMPERATURE))

        def rate() -> float:
            rewind()
            return 1 / step.seconds(self.new_tokens)

        return rate


def measure_decoding(session: Session, name: str, llamas: Llamas) -> None:
    case = DECODING[name]
    model, prompt = llamas.model(case.quantize), llamas.prompt(case.context)
    error = llamas.check(prompt, case.quantize)
    options = {"temperature": case.temperature, "top_p": case.top_p, "seed": 0, "ignore_eos": True}

    def rate() -> float:
        generation = model.generate(prompt, max_tokens=llamas.new_tokens, **options)
        return float(generation.decode_tokens_per_s)

    sides: list[Callable[[], float]] = [rate]
    is_headline = case == Decoding()
    if is_headline:
        with session.attempt(f"{name}_peer"):
            sides.append(llamas.peer_decoding(prompt))
    rate()
    timing.load_device(session, rate)
    ours, *theirs = timing.medians(session, *sides)
    session.add(Row(name, ours, "tokens/s", theirs[0] if theirs else None, error))
    if is_headline:
        read = ours * model.info.weight_bytes / 1e9
        session.add(Row("llama_1b_bandwidth", read, "GB/s", note="weight bytes × tokens/s"))


def measure_prefill(session: Session, llamas: Llamas) -> None:
    model, prompt = llamas.model(None), llamas.prompt(PREFILL_TOKENS)
    error = llamas.check(prompt, None)
    peer, ids = llamas.peer(len(prompt)), llamas.tensor(prompt)
    checked_error(peer.prefill(ids), llamas.expected_logits(prompt, 1), TOLERANCE)
    graph = timing.torch_work(session, lambda: peer.prefill(ids))

    def rate() -> float:
        return float(model.generate(prompt, max_tokens=1, temperature=0).prefill_tokens_per_s)

    rate()
    timing.load_device(session, rate)
    ours, theirs = timing.medians(session, rate, lambda: len(prompt) / graph.seconds())
    session.add(Row(PREFILL, ours, "tokens/s", theirs, error))


def run(session: Session, names: list[str]) -> None:
    llamas = Llamas(session)
    for name in names:
        with session.attempt(name):
            if name == PREFILL:
                measure_prefill(session, llamas)
            else:
                measure_decoding(session, name, llamas)
