"""What Weft aims at, and how each figure follows from the rows of a run."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass

from comparison.results import Results, Row, figure

Rows = dict[str, Row]
# Raises KeyError if a row that it needs was not measured.
Formula = Callable[[Rows], float]

LISTED_SHAPES = 30
STREAMING = {
    "softmax": "softmax",
    "layer_norm": "layer norm",
    "rms_norm": "RMS norm",
    "sum_rows": "sums of rows",
    "sum_columns": "sums of columns",
    "transpose": "transpose",
    "gelu": "GELU",
    "elementwise": "a chain of five elementwise operations",
}


@dataclass(frozen=True)
class Target:
    work: str
    goal: float
    unit: str  # What follows a figure. One that starts with % takes a share.
    formula: Formula
    at_most: bool = False

    def measured(self, rows: Rows) -> float | None:
        try:
            return self.formula(rows)
        except KeyError:
            return None

    def reached(self, value: float) -> float:
        """As a share of the goal: it is met from 1 up."""
        return self.goal / value if self.at_most else value / self.goal

    def text(self, value: float) -> str:
        if self.unit.startswith("%"):
            return f"{value * 100:.0f}{self.unit}"
        return (figure(value) if value >= 10 else f"{value:.2f}") + self.unit


def value(name: str) -> Formula:
    return lambda rows: rows[name].value


def over_peer(name: str) -> Formula:
    def formula(rows: Rows) -> float:
        if (ratio := rows[name].ratio) is None:
            raise KeyError(name)
        return ratio

    return formula


def slowdown(name: str) -> Formula:
    return lambda rows: 1 / over_peer(name)(rows)


def over_own(name: str, other: str) -> Formula:
    return lambda rows: rows[name].value / rows[other].value


def over_copy(name: str) -> Formula:
    """The better side's copy, so that a slow one of Weft's flatters nothing."""
    return lambda rows: rows[name].value / max(rows["copy"].value, rows["copy"].peer or 0)


def over_shapes(summary: Callable[[list[float]], float]) -> Formula:
    def formula(rows: Rows) -> float:
        ratios = [over_peer(name)(rows) for name in rows if name.startswith("shape_")]
        if len(ratios) < LISTED_SHAPES:
            raise KeyError("shape")
        return summary(ratios)

    return formula


def against_torch(work: str, goal: float, name: str) -> Target:
    return Target(work, goal, "× PyTorch", over_peer(name))


def gpu_targets(device_name: str) -> list[Target]:
    decode = "llama_1b_decode"
    # The H200 has more bandwidth behind the same cores.
    share = 0.60 if "H200" in device_name else 0.65
    return [
        Target("decoding, with sampling", share, "% of copy", over_copy("llama_1b_bandwidth")),
        against_torch("decoding, beside a compiled CUDA graph", 1, decode),
        Target("decoding at 8,192 tokens", 0.8, "× at 128", over_own("llama_1b_8192", decode)),
        Target("decoding with int8 weights", 1.3, "× f16", over_own("llama_1b_int8", decode)),
        Target("decoding with int4 weights", 1.6, "× f16", over_own("llama_1b_int4", decode)),
        Target("prefill of 512 tokens", 90_000, " tokens/s", value("llama_1b_prefill")),
        against_torch("matmul 4096³, f16", 0.40, "matmul_f16"),
        against_torch("matmul 4096³, bf16", 0.35, "matmul_bf16"),
        against_torch("matmul 4096³, f32", 0.8, "matmul_f32"),
        Target("matmul 4096³, int8", 1.3, "× f16", over_own("matmul_int8", "matmul_f16")),
        *(
            Target(
                f"the tutorial's matmul, {name}", 0.7, "× Weft's own", over_peer(f"tutorial_{name}")
            )
            for name in ("f32", "f16")
        ),
        Target(
            "30 shapes, geometric mean", 0.5, "× PyTorch", over_shapes(statistics.geometric_mean)
        ),
        Target("30 shapes, the worst", 0.25, "× PyTorch", over_shapes(min)),
        against_torch("attention", 0.36, "attention_plain"),
        against_torch("causal attention", 0.36, "attention_causal"),
        Target("attention's memory at 4× the length", 4, "×", value("attention_memory"), True),
        *(Target(work, 0.85, "% of copy", over_copy(name)) for name, work in STREAMING.items()),
        against_torch("ResNet-50, batch 1", 1.2, "resnet50_1"),
        against_torch("ResNet-50, batch 64", 0.8, "resnet50_64"),
        *(
            Target(
                f"ResNet-50 through torch.compile, batch {batch}",
                1.3,
                "× the time of Weft's own",
                slowdown(f"compile_resnet50_{batch}"),
                True,
            )
            for batch in (1, 64)
        ),
        against_torch("BERT-base, 1×128", 1.2, "bert_1"),
        against_torch("BERT-base, 64×128", 0.6, "bert_64"),
        against_torch("training GPT-2 small, 8×512", 0.5, "train_gpt2"),
        Target("its memory", 1, "× PyTorch's", slowdown("train_gpt2_memory"), True),
        against_torch("training a small MLP", 2, "train_mlp"),
        Target("start to first token, warm caches", 1.5, " s", value("startup_warm"), True),
        Target("start to first token, empty caches", 4, " s", value("startup_empty"), True),
    ]


CPU_TARGETS = [
    against_torch("matmul 1024³, f32", 0.9, "matmul_f32"),
    against_torch("GPT-2 decoding, f16 weights beside f32", 1.5, "gpt2"),
    against_torch("MiniLM, 1×128", 1.0, "minilm_1"),
    against_torch("MiniLM, 32×128", 1.0, "minilm_32"),
    against_torch("ResNet-50, batch 1", 0.9, "resnet50_1"),
    against_torch("ResNet-50, batch 8", 0.9, "resnet50_8"),
    Target("decoding with int8 weights", 0.9, "× llama.cpp", over_peer("llama_cpp")),
]


def targets_for(run: Results) -> list[Target]:
    return CPU_TARGETS if run.device == "cpu" else gpu_targets(run.device_name)
