"""Decodes a Llama checkpoint on the CPU with quantised weights, in Weft and in llama.cpp.

It needs llama.cpp's programs on the PATH, and the `gguf` and `weft` packages.
conda-forge's build for x86 uses no AVX, which halves its speed: compare with one built natively.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import gguf
import numpy.typing as npt
import transformers
import weft

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT = "One, two, three, four, five, six,"
# Two ways of rounding weights part after a while, so only the start of the texts must agree.
CHECKED_TOKENS = 8
FORMATS = {"int8": gguf.GGMLQuantizationType.Q8_0, "int4": gguf.GGMLQuantizationType.Q4_0}


def interleave_rotary_pairs(weight: npt.NDArray[Any], heads: int) -> npt.NDArray[Any]:
    """llama.cpp rotates neighbours, where transformers pairs the two halves of a head."""
    halves = weight.reshape(heads, 2, -1, weight.shape[-1])
    return halves.swapaxes(1, 2).reshape(weight.shape)


def write_sizes(writer: gguf.GGUFWriter, config: Any) -> None:
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])


def write_vocabulary(writer: gguf.GGUFWriter, model: str) -> None:
    tokenizer = transformers.AutoTokenizer.from_pretrained(model)
    pieces = json.loads(tokenizer.backend_tokenizer.to_str())["model"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(tokenizer.convert_ids_to_tokens(range(len(tokenizer))))
    writer.add_token_merges([" ".join(pair) for pair in pieces["merges"]])
    writer.add_eos_token_id(tokenizer.eos_token_id)
    writer.add_add_bos_token(False)


def convert(model: str, quantize: str, path: Path) -> None:
    """Writes `model`, a plain Llama with a byte-level tokenizer, with every matrix quantised."""
    network = transformers.AutoModelForCausalLM.from_pretrained(model, dtype="float32")
    config = network.config
    if config.model_type != "llama" or config.rope_parameters["rope_type"] != "default":
        raise ValueError(f"{model} is not a Llama with plain rotary embeddings.")
    writer = gguf.GGUFWriter(path, "llama")
    write_sizes(writer, config)
    write_vocabulary(writer, model)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    rotated_heads = {"q_proj": config.num_attention_heads, "k_proj": config.num_key_value_heads}
    for name, parameter in network.named_parameters():
        weight = parameter.detach().numpy()
        if heads := rotated_heads.get(name.split(".")[-2]):
            weight = interleave_rotary_pairs(weight, heads)
        kind = FORMATS[quantize] if weight.ndim == 2 else gguf.GGMLQuantizationType.F32
        target = names.get_name(name, try_suffixes=(".weight", ".bias"))
        writer.add_tensor(target, gguf.quantize(weight, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def run(*command: object) -> str:
    words = [str(word) for word in command]
    return subprocess.run(words, check=True, capture_output=True, text=True, timeout=600).stdout


def llama_text(path: Path) -> str:
    printed = run("llama-simple", "-m", path, "-n", CHECKED_TOKENS, "-ngl", 0, PROMPT)
    return printed.removeprefix(PROMPT).removesuffix("\n")


def llama_rate(path: Path, tokens: int, repeats: int) -> float:
    """llama-bench leaves out sampling, which Weft's figure includes."""
    threads = os.environ.get("WEFT_THREADS") or weft.Device("cpu").info.compute_units
    options = ["-p", 0, "-n", tokens, "-r", repeats, "-t", threads, "-dev", "none", "-o", "json"]
    rates: list[float] = json.loads(run("llama-bench", "-m", path, *options))[0]["samples_ts"]
    return statistics.median(rates)


def weft_rate(model: weft.LanguageModel, tokens: int, repeats: int) -> float:
    def seconds() -> float:
        start = time.perf_counter()
        model.generate([0], max_tokens=tokens, temperature=0, ignore_eos=True)
        return time.perf_counter() - start

    seconds()
    return tokens / statistics.median(seconds() for _ in range(repeats))


def compare(
    model: str = MODEL, quantize: str = "int8", tokens: int = 128, repeats: int = 5
) -> dict[str, Any]:
    """Tokens a second in `weft` and `peer`, on as many threads, and whether their texts `agree`."""
    ours = weft.LanguageModel.from_pretrained(model, device="cpu", quantize=quantize)
    text = ours.generate(PROMPT, max_tokens=CHECKED_TOKENS, temperature=0).text
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.gguf")
        convert(model, quantize, path)
        return {
            "weft": weft_rate(ours, tokens, repeats),
            "peer": llama_rate(path, tokens, repeats),
            "agree": llama_text(path) == text,
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default=MODEL)
    parser.add_argument("--quantize", choices=FORMATS, default="int8")
    arguments = parser.parse_args()
    print(json.dumps(compare(arguments.model, arguments.quantize)))
