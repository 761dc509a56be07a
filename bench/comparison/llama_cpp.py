"""Decoding a published model with int8 weights on the CPU, beside llama.cpp at Q8_0."""

from comparison.results import Row
from comparison.session import CaseFailed, Session

NAMES = ["llama_cpp"]


def run(session: Session, _names: list[str]) -> None:
    if not session.on_cpu:
        raise CaseFailed("this case runs on the CPU. Give --device cpu")
    # Only here, so that the other cases do not need the `gguf` package.
    import llama_peer

    rates = llama_peer.compare(repeats=session.rounds)
    if not rates["agree"]:
        raise CaseFailed("the greedy texts differ")
    session.add(Row("llama_cpp", rates["weft"], "tokens/s", rates["peer"], note="beside llama.cpp"))
