"""Prints host and device memory over a long run of tokens, or of changing shapes."""

import argparse
import json
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import weft
from weft import lang as wl
from weft.lang import In, Out

# Does the work of one number, and says how many tokens or shapes that was.
Step = Callable[[int], int]
LONGEST = 317  # Its square is past 100,000.


def shape_for(number: int) -> tuple[int, int]:
    """None comes twice, and large and small ones alternate from the start."""
    rows, columns = divmod(number * 40_009 % LONGEST**2, LONGEST)
    return rows + 1, columns + 1


def over_shapes(function: Callable[[weft.Array, int], weft.Array], device: weft.Device) -> Step:
    def step(number: int) -> int:
        function(weft.asarray(np.ones(shape_for(number), np.float32), device=device), number).item()
        return 1

    return step


def eager(device: weft.Device) -> Step:
    return over_shapes(lambda x, number: weft.sum(weft.max(x.T + number, axis=0)), device)


def compiled(device: weft.Device) -> Step:
    """Each number is a new constant too."""
    return over_shapes(weft.compile(lambda x, number: weft.sum(x * number)), device)


@weft.kernel
def scale(x: In, y: Out, factor: float) -> None:
    i = wl.global_id().x
    if i < x.size:
        y[i] = factor * x[i]


def kernels(device: weft.Device) -> Step:
    return over_shapes(lambda x, number: scale(x, factor=number)[-1, -1], device)


def gradients(device: weft.Device) -> Step:
    gradient = weft.grad(lambda x: weft.sum(x * x))
    return over_shapes(lambda x, _: gradient(x)[-1, -1], device)


def save_tiny_llama(folder: Path) -> None:
    width = 32
    sizes = dict.fromkeys(["vocab_size", "hidden_size", "intermediate_size"], width)
    config = {"model_type": "llama", "num_hidden_layers": 1, "num_attention_heads": 2} | sizes
    (folder / "config.json").write_text(json.dumps(config))
    projections = [f"self_attn.{name}" for name in "qkvo"] + ["mlp.gate", "mlp.up", "mlp.down"]
    matrices = ["embed_tokens", "lm_head", *(f"layers.0.{name}_proj" for name in projections)]
    gains = ["norm", "layers.0.input_layernorm", "layers.0.post_attention_layernorm"]
    weights = {name: weft.random.normal((width, width), device="cpu") / 8 for name in matrices}
    weights |= {name: weft.ones(width, device="cpu") for name in gains}
    named = {f"{name}.weight": weight for name, weight in weights.items()}
    weft.save_safetensors(folder / "model.safetensors", named)


def tokens(device: weft.Device, name: str | None = None) -> Step:
    """Replies to prompts of changing lengths, from the model `name` or from a random one."""
    with tempfile.TemporaryDirectory() as folder:
        save_tiny_llama(Path(folder))
        model = weft.LanguageModel.from_pretrained(
            name or folder, device=device, load_tokenizer=name is not None
        )

    def step(number: int) -> int:
        prompt = [1] * (1 + number % 7)
        reply = model.generate(prompt, max_tokens=500, temperature=1, top_p=0.9, ignore_eos=True)
        return len(reply.tokens)

    return step


WORKLOADS: dict[str, Callable[[weft.Device], Step]] = {
    each.__name__: each for each in (tokens, eager, compiled, kernels, gradients)
}


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument("--count", type=int, default=100_000, help="of tokens or shapes")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--model", help="for the tokens; by default a tiny random Llama")
    options = parser.parse_args()
    device = weft.Device(options.device)
    step = tokens(device, options.model) if options.model else WORKLOADS[options.workload](device)

    print(f"{options.workload:>10}  resident MiB  {device.id} MiB")
    done = 0
    for tenth in range(1, 11):
        while done < options.count * tenth // 10:
            done += step(done)
        usage = device.memory()
        print(
            f"{done:10}{resident_bytes() / 2**20:14.1f}{(usage.used + usage.pooled) / 2**20:9.1f}"
        )


if __name__ == "__main__":
    main()
