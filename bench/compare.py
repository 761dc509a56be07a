"""Runs the same work in Weft and in PyTorch, checks that the results agree and prints the ratios.

PyTorch runs on CUDA if it has it and Weft's device is not the CPU, and otherwise on the CPU.
A ratio above 1 means that Weft is faster. Only the gpt2 case needs the hub, or its cache.
With --device given twice or more, each case also compares the later devices with the first.
"""

import argparse
import functools
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tokenizers
import torch
import torch.nn.functional as F
import transformers

Json = dict[str, Any]

DTYPES = {"f16": torch.float16, "bf16": torch.bfloat16, "f32": torch.float32, "i8": torch.int8}

# The largest error allowed, as a share of the largest reference value: a few roundings of the type.
TOLERANCES = {"f16": 4e-3, "bf16": 2e-2, "f32": 1e-4, "i8": 0.0}
# Through a whole model, where f16 rounds at every layer and the reference is f32.
LOGIT_TOLERANCE = 2e-2


def attention(*heads: torch.Tensor, is_causal: bool = False) -> torch.Tensor:
    grouped = heads[0].shape[1] != heads[1].shape[1]
    return F.scaled_dot_product_attention(*heads, is_causal=is_causal, enable_gqa=grouped)


# The cases of bench/cases.cpp.
KERNELS: dict[str, Callable[..., torch.Tensor]] = {
    "copy": torch.clone,
    "matmul_f16": torch.matmul,
    "matmul_bf16": torch.matmul,
    "matmul_f32": torch.matmul,
    "matmul_int8": lambda a, b: torch._int_mm(a, b.T),
    "matvec": lambda weight, x: F.linear(x, weight),
    "attention_plain": attention,
    "attention_causal": lambda *heads: attention(*heads, is_causal=True),
    "attention_decode": attention,
    "softmax": lambda x: F.softmax(x, -1),
    "layer_norm": lambda x, weight, bias: F.layer_norm(x, weight.shape, weight, bias),
    "rms_norm": lambda x, weight: F.rms_norm(x, weight.shape, weight, 1e-6),
    "gelu": F.gelu,
    "elementwise": lambda x, scale, shift: torch.tanh(x * scale + shift) * 0.5 + x,
}

LLAMA_1B = {
    "vocab_size": 128256,
    "hidden_size": 2048,
    "intermediate_size": 8192,
    "num_hidden_layers": 16,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "head_dim": 64,
    "max_position_embeddings": 131072,
    "rms_norm_eps": 1e-5,
    "tie_word_embeddings": True,
    "rope_parameters": {
        "rope_type": "llama3",
        "rope_theta": 500000.0,
        "factor": 32.0,
        "low_freq_factor": 1.0,
        "high_freq_factor": 4.0,
        "original_max_position_embeddings": 8192,
    },
}

PROMPT = "The history of weaving begins with"


class CaseFailed(Exception):
    pass


def run_program(*command: object) -> str:
    done = subprocess.run([str(word) for word in command], capture_output=True, encoding="utf-8")
    if done.returncode != 0:
        raise CaseFailed(f"{command[0]} ended with {done.returncode}: {done.stderr.strip()}")
    return done.stdout


@dataclass
class Setup:
    program: Path
    device: str
    torch_device: str

    def weft(self, *arguments: object) -> Json:
        result: Json = json.loads(
            run_program(self.program, *arguments, "--device", self.device, "--json")
        )
        return result

    def generate(self, model: object, prompt: str, tokens: int) -> Json:
        options = ["--max-tokens", tokens, "--temperature", 0, "--ignore-eos"]
        return self.weft("generate", model, prompt, *options)

    def time_calls(self, call: Callable[[], object], calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            call()
        if self.torch_device == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter() - start

    def median_seconds(self, call: Callable[[], object]) -> float:
        """By the method of bench/measure.cpp."""
        self.time_calls(call, 1)
        calls, loaded = 1, 0.0
        while loaded < 0.7:
            seconds = self.time_calls(call, calls)
            loaded += seconds
            calls *= 2 if seconds < 0.04 else 1
        return statistics.median(self.time_calls(call, calls) / calls for _ in range(7))


def show(name: str, text: str) -> None:
    print(f"{name:<17} {text}", flush=True)


def show_rates(name: str, ours: float, theirs: float, unit: str, note: str) -> None:
    show(name, f"{ours:>9.4g} {theirs:>9.4g} {unit:<8} {ours / theirs:>6.2f}x  {note}")


def relative_error(actual: torch.Tensor, expected: torch.Tensor) -> float:
    expected = expected.double().cpu()
    return float((actual.double().cpu() - expected).abs().max() / expected.abs().max())


def require_within(what: str, error: float, tolerance: float) -> None:
    if not error <= tolerance:
        raise CaseFailed(f"{what} differ by {error:.2g}, and {tolerance:.2g} is allowed")


def read_tensor(path: Path, dtype: torch.dtype) -> torch.Tensor:
    return torch.from_numpy(np.fromfile(path, dtype=np.uint8)).view(dtype)


def compare_kernel(name: str, setup: Setup, folder: Path) -> float:
    (ours,) = setup.weft("bench", name, "--save", folder)["results"]
    inputs = [
        read_tensor(folder / f"{name}.{index}", DTYPES[entry["dtype"]])
        .reshape(entry["shape"])
        .to(setup.torch_device)
        for index, entry in enumerate(ours["inputs"])
    ]
    kernel = KERNELS[name]
    theirs = ours["rate"] * ours["seconds"] / setup.median_seconds(lambda: kernel(*inputs))

    widened = [x.float() if x.is_floating_point() else x for x in inputs]
    expected = kernel(*widened).flatten()[:: ours["sample_step"]]
    error = relative_error(read_tensor(folder / f"{name}.out", torch.float64), expected)
    dtype, shape = ours["inputs"][0]["dtype"], tuple(ours["inputs"][0]["shape"])
    show_rates(name, ours["rate"], theirs, ours["unit"], f"error {error:.1e}  {dtype}{shape}")
    require_within("the results", error, TOLERANCES[dtype])
    return float(ours["rate"])


@functools.lru_cache(maxsize=1)
def save_random_llama(folder: Path, device: str) -> Any:
    """Saves it in f16, once for all of Weft's devices, and returns the same weights in f32."""
    torch.manual_seed(0)
    config = transformers.LlamaConfig(**LLAMA_1B)
    with torch.device(device):
        model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.float16)
    model.save_pretrained(folder)
    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    vocabulary = {symbol: index for index, symbol in enumerate(alphabet)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, []))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    tokenizer.save(str(folder / "tokenizer.json"))
    return model.float().eval()


def copy_bandwidth(setup: Setup) -> float:
    """In GB/s: the better of Weft's and PyTorch's, so a slow copy of ours flatters nothing."""
    (ours,) = setup.weft("bench", "copy")["results"]
    source = torch.randn(ours["inputs"][0]["shape"], device=setup.torch_device)
    return float(max(ours["rate"], 2 * source.nbytes / setup.median_seconds(source.clone) / 1e9))


def show_llama_speed(setup: Setup, folder: Path) -> Json:
    first = setup.generate(folder, PROMPT, 256)
    again = setup.generate(folder, PROMPT, 256)
    bandwidth = copy_bandwidth(setup)
    for label, run in ("first run", first), ("second run", again):
        rate = run["decode_tokens_per_s"]
        share = run["weight_bytes"] * rate / 1e9 / bandwidth
        show(
            "llama_1b",
            f"{label}: {rate:.1f} tokens/s, {share:.0%} of copy at {bandwidth:.0f} GB/s; "
            f"loading {run['load_seconds']:.2f} s, first token {run['first_token_seconds']:.2f} s",
        )
    memory = again["peak_memory_bytes"] / (again["weight_bytes"] + again["kv_cache_bytes"])
    show("llama_1b", f"peak memory: {memory:.3f}x the weights and the KV cache")
    show(
        "llama_1b",
        f"{again['dispatches_per_token'] / again['layers']:.2f} dispatches a layer; "
        f"{first['kernels_compiled_while_decoding']} kernels compiled while decoding",
    )
    return again


def check_greedy_tokens(model: Any, run: Json) -> None:
    """Random weights give near ties, so each token must be the best to within the tolerance."""
    ids = torch.tensor(run["prompt_tokens"] + run["tokens"], device=model.device)
    logits = model(ids[None, :-1]).logits[0, -len(run["tokens"]) :]
    chosen = logits.gather(1, ids[-len(run["tokens"]) :, None])[:, 0]
    shortfall = (logits.max(1).values - chosen) / logits.abs().max()
    show(
        "llama_1b", f"{int((shortfall == 0).sum())} of {len(chosen)} tokens are transformers' best"
    )
    require_within("the chosen and the best logits", float(shortfall.max()), LOGIT_TOLERANCE)


def check_logits(model: Any, setup: Setup, folder: Path) -> None:
    tool = setup.program.parent / "tests" / "tools" / "dump_logits"
    if not tool.exists():
        raise CaseFailed(f"comparing logits needs {tool}. Build it with: make all")
    prefill, decoded = 128, 8
    ids = torch.randint(model.config.vocab_size, (prefill + decoded,)).tolist()
    pieces = [" ".join(map(str, ids[:prefill])), *ids[prefill:]]
    run_program(tool, folder, setup.device, "f16", folder / "logits", *pieces)
    expected = model(torch.tensor([ids], device=model.device)).logits[0]
    actual = read_tensor(folder / "logits", torch.float32).reshape(expected.shape)
    for phase, rows in ("prefill", slice(prefill)), ("cached decoding", slice(prefill, None)):
        error = relative_error(actual[rows], expected[rows])
        show("llama_1b", f"logits in {phase}: error {error:.1e} against transformers in f32")
        require_within(f"the logits in {phase}", error, LOGIT_TOLERANCE)


def compare_llama(_name: str, setup: Setup, folder: Path) -> float:
    model = save_random_llama(folder, setup.torch_device)
    run = show_llama_speed(setup, folder)
    check_greedy_tokens(model, run)
    check_logits(model, setup, folder)
    return float(run["decode_tokens_per_s"])


def decode_greedily(model: Any, prompt: list[int], count: int) -> tuple[list[int], float]:
    """The tokens, and their rate after the first. A bare loop is faster than `generate`."""
    ids, cache = torch.tensor([prompt], device=model.device), None
    tokens, times = [], []
    for _ in range(count):
        output = model(ids, past_key_values=cache, use_cache=True, logits_to_keep=1)
        ids, cache = output.logits[:, -1:].argmax(-1), output.past_key_values
        tokens.append(int(ids))
        times.append(time.perf_counter())
    return tokens, (count - 1) / (times[-1] - times[0])


def compare_gpt2(name: str, setup: Setup, _folder: Path) -> float:
    repository, count = "openai-community/gpt2", 64
    model = transformers.AutoModelForCausalLM.from_pretrained(repository, dtype=torch.float32)
    model.to(setup.torch_device)
    ours, theirs = [], []
    for _ in range(3):  # in turns, so that other load on the machine falls on both
        run = setup.generate(repository, PROMPT, count)
        tokens, rate = decode_greedily(model, run["prompt_tokens"], count)
        if run["tokens"] != tokens:
            raise CaseFailed(f"the greedy tokens differ: {run['tokens']} and {tokens}")
        ours.append(run["decode_tokens_per_s"])
        theirs.append(rate)
    show_rates(name, statistics.median(ours), statistics.median(theirs), "tokens/s", "same tokens")
    return float(statistics.median(ours))


# Each gives Weft's rate.
CASES = dict.fromkeys(KERNELS, compare_kernel) | {"llama_1b": compare_llama, "gpt2": compare_gpt2}


def matches(case: str, name: str) -> bool:
    return case == name or case.startswith(f"{name}_")


def default_program() -> Path:
    """In a checkout, or in an unpacked bundle."""
    root = Path(__file__).resolve().parent.parent
    return root / "bin" / "weft" if (root / "bin" / "weft").exists() else root / "build" / "weft"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of: {', '.join(CASES)}")
    parser.add_argument("--weft", type=Path, default=default_program(), help="the weft program")
    parser.add_argument(
        "--device", action="append", help="Weft's device (default: the best). May be repeated"
    )
    arguments = parser.parse_args()
    for name in arguments.names:
        if not any(matches(case, name) for case in CASES):
            parser.error(f"there is no case {name!r}. The cases are {', '.join(CASES)}")
    if not arguments.weft.is_file():
        parser.error(f"{arguments.weft} is missing. Run make, or give --weft")
    return arguments


def make_setup(program: Path, device: str | None) -> Setup:
    devices = json.loads(run_program(program, "devices", "--json"))["devices"]
    device = device or devices[0]["id"]
    on_cuda = device != "cpu" and torch.cuda.is_available()
    theirs = torch.cuda.get_device_name() if on_cuda else f"{torch.get_num_threads()} CPU threads"
    print(f"Weft on {device}; PyTorch {torch.__version__} on {theirs}")
    return Setup(program, device, "cuda" if on_cuda else "cpu")


def run_case(case: str, setups: list[Setup], folder: Path) -> bool:
    """On each device, whatever the others did. Whether it passed on all."""
    rates: list[tuple[str, float]] = []
    for setup in setups:
        if len(setups) > 1:
            show(case, f"on {setup.device}:")
        try:
            rates.append((setup.device, CASES[case](case, setup, folder)))
        except Exception as error:
            show(case, f"FAILED: {error}")
    for device, rate in rates[1:]:
        first, first_rate = rates[0]
        share = f"{rate / first_rate:.2f}x {first}"
        show(case, f"{device} reaches {share} ({rate:.4g} against {first_rate:.4g})")
    return len(rates) == len(setups)


def main() -> int:
    arguments = parse_arguments()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.set_grad_enabled(False)
    program = arguments.weft.resolve()
    setups = [make_setup(program, device) for device in arguments.device or [None]]
    on_cuda = setups[0].torch_device == "cuda"
    names = arguments.names or [*KERNELS, "llama_1b" if on_cuda else "gpt2"]

    show("case", f"{'Weft':>9} {'PyTorch':>9} {'':<8} {'ratio':>7}")
    failed = []
    for case in CASES:
        if not any(matches(case, name) for name in names):
            continue
        with tempfile.TemporaryDirectory() as folder:
            if not run_case(case, setups, Path(folder)):
                failed.append(case)
    if failed:
        print(f"Failed: {', '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
