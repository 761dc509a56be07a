"""Valid inputs for the fuzz targets: `SEEDS` gives each target's name a generator of them."""

import base64
import io
import json
import struct
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import weft
from PIL import Image, PngImagePlugin
from weft import nn, optim

Seeds = Iterator[str | bytes]
Shapes = dict[str, list[int]]


def folder(files: dict[str, Any]) -> str:
    """As `MemoryFiles` reads it."""
    texts = {name: it if isinstance(it, str) else json.dumps(it) for name, it in files.items()}
    return "".join(f"\f{name}\n{text}" for name, text in texts.items())


def saved(save: Callable[[Path], object], suffix: str = "") -> bytes:
    with tempfile.TemporaryDirectory() as scratch:
        save(path := Path(scratch) / f"file{suffix}")
        return path.read_bytes()


def header_in(file: bytes) -> bytes:
    return file[8 : 8 + int.from_bytes(file[:8], "little")]


def header(shapes: Shapes) -> dict[str, Any]:
    """Of f32 tensors, but for the parts of a quantised matrix."""
    kinds = {"codes8": ("U8", 1), "codes4": ("U8", 1), "scales": ("F16", 2), "offsets": ("F16", 2)}
    tensors: dict[str, Any] = {"__metadata__": {"weft_quantization_version": "1"}}
    end = 0
    for name, shape in shapes.items():
        dtype, size = kinds.get(name.split(".")[-1], ("F32", 4))
        start, end = end, end + size * int(np.prod(shape))
        tensors[name] = {"dtype": dtype, "shape": shape, "data_offsets": [start, end]}
    return tensors


def affine(names: str, shape: list[int], prefix: str = "") -> Shapes:
    parts = {"weight": shape, "bias": shape[:1]}
    return {f"{prefix}{name}.{part}": parts[part] for name in names.split() for part in parts}


def json_texts() -> Seeds:
    text = '{"a": [1, -2.5e3, NaN, -Infinity, 123456789012345678901234], "\\u00e9": {"b": null}}'
    for encoding in ["utf-8", "utf-8-sig", "utf-16"]:
        yield text.encode(encoding)


def safetensors() -> Seeds:
    arrays = {"a": weft.ones((2, 3)), "b": weft.ones(2) > 0, "c": weft.zeros((0, 4), weft.int8)}
    yield (file := saved(lambda path: weft.save_safetensors(path, arrays)))
    yield header_in(file)


def training() -> Seeds:
    model = nn.Linear(3, 2)
    parts = model, optim.AdamW(model.parameters())
    scaler = optim.LossScaler()
    yield header_in(saved(lambda path: optim.save_checkpoint(path, *parts, scaler=scaler)))


def npy() -> Seeds:
    for array in [np.ones((2, 3), ">f4").T, np.ones((), bool), np.ones((0, 3, 2), "i8")]:
        np.save(file := io.BytesIO(), array)
        yield file.getvalue()


def exported() -> Seeds:
    weight = weft.asarray(np.eye(4, dtype="f4"))
    functions: list[Callable[[weft.Array], weft.Array]] = [
        lambda x: weft.tanh(x @ weight).sum(axis=1),
        lambda x: weft.cumulative_sum(weft.sort(x), axis=0)[::-1],
        lambda x: weft.concat([x, x[weft.argmax(x, axis=0)]]),
        lambda x: nn.functional.pad(x, (1, 2)).astype(weft.int8) >> 1,
        lambda x: nn.functional.scaled_dot_product_attention(*[x[None, None]] * 3, is_causal=True),
    ]
    for function in functions:
        file = saved(lambda path, f=function: weft.export(f, (weft.ones((3, 4)),), path))
        graph = json.loads(json.loads(header_in(file))["__metadata__"]["weft.export"])
        for entry in graph["weights"]:
            del entry["crc32"]
        yield json.dumps(graph)


def step(kind: str, **settings: Any) -> dict[str, Any]:
    return {"type": kind, **settings}


def tokenizer() -> Seeds:
    text = {"text": "ab  a\u00e9b<s> 12, \u4e2d\n"}
    tokens = ["<unk>", "a", "b", "ab", "\u2581", "##b", "<0xC3>", "<0xA9>", "\u0120"]
    vocabulary = {token: number for number, token in enumerate(tokens)}
    known = {"vocab": vocabulary, "unk_token": "<unk>"}
    marker = step("Metaspace", replacement="\u2581", prepend_scheme="first")
    replace = step("Replace", pattern={"Regex": " {2,}"}, content="\u2581")
    split = step("Split", pattern={"Regex": r"\s+(?!\S)|(?i:a|b)+"}, behavior="MergedWithNext")
    byte_level = step("ByteLevel", add_prefix_space=True)
    # A trie whose one key is the byte 1.
    trie = struct.pack("<5I", 16, 0, 0xD01, 1 << 31, 0) + b"b\0"
    table = step("Precompiled", precompiled_charsmap=base64.b64encode(trie).decode())
    frame = step(
        "TemplateProcessing",
        single=[{"SpecialToken": {"id": "s"}}, {"Sequence": {"id": "A"}}],
        special_tokens={"s": {"ids": [1]}},
    )
    strip = step("Strip", content=" ", start=1, stop=0)
    for model, normalizers, pre_tokenizers, decoders in [
        (step("BPE", **known, merges=["a b"]), [step("NFKC")], [split, byte_level], [byte_level]),
        (
            step("BPE", **known, merges=[["a", "b"]], byte_fallback=True, fuse_unk=True),
            [step("Prepend", prepend="\u2581"), replace],
            [step("Digits", individual_digits=True)],
            [replace, step("ByteFallback"), step("Fuse"), strip],
        ),
        (step("WordPiece", **known), [step("BertNormalizer")], [step("Whitespace")], []),
        (step("Unigram", vocab=[[t, -1.5] for t in tokens], unk_id=0), [table], [marker], [marker]),
    ]:
        definition = {
            "model": model,
            "added_tokens": [{"content": "<s>", "lstrip": True, "single_word": False}],
            "normalizer": step("Sequence", normalizers=normalizers),
            "pre_tokenizer": step("Sequence", pretokenizers=pre_tokenizers),
            "post_processor": frame,
            "decoder": step("Sequence", decoders=decoders),
        }
        yield folder(text | {"tokenizer.json": definition})
    settings = {"tokenizer_class": "BertTokenizer", "clean_up_tokenization_spaces": True}
    lines = "\r\n".join(["[UNK]", *tokens])
    yield folder(text | {"vocab.txt": lines, "tokenizer_config.json": settings})
    merges = {"vocab.json": vocabulary, "merges.txt": "#version\na b\n"}
    added = {"added_tokens.json": {"<x>": 9}, "special_tokens_map.json": {"bos_token": "a"}}
    yield folder(text | merges | added | {"config.json": {"model_type": "roberta"}})


def chat_template() -> Seeds:
    yield (
        "{{ bos_token }}{%- for m in messages if m.role != 'x' -%}{# note #}{% if loop.first %}"
        "{{ m['content'] | trim | title }}{% elif 0 < loop.index <= 9 %}{{ m.content[1::-1] }}"
        "{% else %}{% break %}{% endif %}{% endfor %}{{ tools | tojson(indent=2) }}"
    )
    yield (
        "{% macro f(a, b=2) %}{{ a * b ~ '\\u00e9' }}{% endmacro %}{% set n = namespace(x=[1]) %}"
        "{% set n.x = n.x + [f('a'), -2 ** 3 // 1.5] %}{% set t %}a b{% endset %}{{ n.x, {1: t} }}"
        "{% for k, v in tools[0].items() %}{{ t.split(' ') | join(k) | indent(1) }}{% endfor %}"
    )
    yield (
        "{{ messages | selectattr('role', 'in', ['user']) | map(attribute='content') | sort }}"
        "{{ range(1, 9, 2) | reverse | last is odd }}{{ 'ab'.replace('a', 'c').strip('b') | int }}"
        "{{ x | default(strftime_now('%Y')) }}{{ dict(a=1) | dictsort if 'a' not in 'b' else 1 }}"
    )


def language_model() -> Seeds:
    config = {"vocab_size": 4, "hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    shapes = {"embed_tokens.weight": [4, 8], "norm.weight": [8]}
    for name in ["input_layernorm", "post_attention_layernorm"]:
        shapes[f"layers.0.{name}.weight"] = [8]
    for name in [*(f"self_attn.{part}" for part in "qkvo"), "mlp.gate", "mlp.up"]:
        shapes[f"layers.0.{name}_proj.weight"] = [8, 8]
    quantised = {"codes4": [8, 4], "scales": [8, 1], "offsets": [8, 1]}
    shapes |= {f"layers.0.mlp.down_proj.weight.{part}": quantised[part] for part in quantised}
    llama = config | {"intermediate_size": 8, "num_key_value_heads": 2, "tie_word_embeddings": True}
    llama |= {"sliding_window": 2, "rope_scaling": {"type": "yarn", "factor": 2}}
    sampling = {"do_sample": True, "top_k": 2, "top_p": 0.5, "eos_token_id": [3]}
    yield folder(
        {
            "config.json": llama | {"model_type": "mistral"},
            "generation_config.json": sampling,
            "model.safetensors.index.json": {"weight_map": {"norm.weight": "shard"}},
            "shard": header(shapes),
        }
    )
    shapes = {"wte.weight": [4, 8], "wpe.weight": [5, 8]} | affine("ln_f h.0.ln_1 h.0.ln_2", [8])
    shapes |= affine("attn.c_proj mlp.c_fc mlp.c_proj", [8, 8], "h.0.")
    shapes |= {"h.0.attn.c_attn.weight": [8, 24], "h.0.attn.c_attn.bias": [24]}
    gpt2 = config | {"model_type": "gpt2", "n_inner": 8, "n_positions": 5}
    yield folder({"config.json": gpt2, "model.safetensors": header(shapes)})


ENCODER = {"hidden_size": 4, "intermediate_size": 4, "num_attention_heads": 2}
ENCODER |= {"num_hidden_layers": 1, "vocab_size": 4, "max_position_embeddings": 6}


def encoder_layer(attention: str, norms: str) -> Shapes:
    matrices = " ".join(f"attention.{attention}.{part}" for part in ["query", "key", "value"])
    matrices += " attention.output.dense intermediate.dense output.dense"
    return affine(matrices, [4, 4], "encoder.layer.0.") | affine(norms, [4], "encoder.layer.0.")


def roberta(head: Shapes) -> dict[str, Any]:
    rows = {"word": 4, "position": 6, "token_type": 2}
    shapes = {f"embeddings.{name}_embeddings.weight": [rows[name], 4] for name in rows}
    shapes |= encoder_layer("self", "attention.output.LayerNorm output.LayerNorm")
    shapes |= affine("embeddings.LayerNorm", [4]) | head
    config = ENCODER | {"model_type": "roberta", "pad_token_id": 1, "num_labels": 4}
    return {"config.json": config, "model.safetensors": header(shapes)}


def embedder() -> Seeds:
    paths = {"Transformer": "", "Pooling": "p", "Dense": "d", "Normalize": "n"}
    modules = {
        "modules.json": [{"type": kind, "path": paths[kind]} for kind in paths],
        "p/config.json": {"pooling_mode": ["mean", "lasttoken"]},
        "d/config.json": {"out_features": 3},
        "d/model.safetensors": header(affine("linear", [3, 8])),
        "config_sentence_transformers.json": {"truncate_dim": 2},
    }
    yield folder(roberta({}) | modules)


def classifier() -> Seeds:
    yield folder(roberta(affine("classifier.dense classifier.out_proj", [4, 4])))
    shapes = encoder_layer("attention", "layernorm_before layernorm_after")
    shapes |= {"embeddings.cls_token": [1, 1, 4], "embeddings.position_embeddings": [1, 5, 4]}
    shapes |= affine("embeddings.patch_embeddings.projection", [4, 3, 2, 2])
    shapes |= affine("layernorm", [4]) | affine("classifier", [1, 4])
    vit = ENCODER | {"model_type": "vit", "image_size": 4, "patch_size": 2, "id2label": {0: "a"}}
    processor = {"size": {"shortest_edge": 5}, "do_center_crop": True, "crop_size": 4}
    files = {"preprocessor_config.json": processor | {"resample": 1, "image_std": [1, 2, 3]}}
    yield folder(files | {"config.json": vit, "model.safetensors": header(shapes)})
    shapes = affine("classifier.1", [2, 3])
    block = "encoder.stages.0.layers.0.layer"
    for name, size in [("embedder.embedder", 7), (f"{block}.0", 3), (f"{block}.1", 3)]:
        shapes[f"{name}.convolution.weight"] = [3, 3, size, size]
        for part in ["weight", "bias", "running_mean", "running_var"]:
            shapes[f"{name}.normalization.{part}"] = [3]
    resnet = {"model_type": "resnet", "layer_type": "basic", "embedding_size": 3, "depths": [1]}
    files = {"preprocessor_config.json": {"size": 6, "crop_pct": 0.8}}
    config = resnet | {"hidden_sizes": [3]}
    yield folder(files | {"config.json": config, "model.safetensors": header(shapes)})


def image() -> Seeds:
    exif = Image.Exif()
    exif[0x112] = 6
    profile = PngImagePlugin.PngInfo()
    profile.add_text("Raw profile type exif", "\nexif\n32\n" + exif.tobytes().hex())
    for kind, mode, options in [
        ("JPEG", "RGB", {"exif": exif, "progressive": True}),
        ("JPEG", "CMYK", {"xmp": b'<a tiff:Orientation="3"/>'}),
        ("PNG", "P", {"exif": exif, "transparency": 1, "bits": 2}),
        ("PNG", "LA", {"pnginfo": profile}),
    ]:
        picture = Image.linear_gradient("L").resize((9, 5)).convert(mode)
        picture.save(file := io.BytesIO(), kind, **options)
        yield file.getvalue()


WGSL = """enable f16; const N = max(2u, 8 >> 1) * (1 + 0x2); alias Row = array<vec3<f32>, N>;
struct P { @align(16) a: mat2x3f, @size(32) b: u32 } struct S { n: atomic<u32>, rows: Row }
@group(1) @binding(0) var<uniform> p: P; /* a /* b */ */ var<workgroup> s: array<S, 2>;
@group(0) @binding(N) var<storage, read_write> y: array<vec2h>; // c
@compute @workgroup_size(N, 2) fn main(@builtin(local_invocation_index) i: u32) { y[i] = y[0]; }
"""
GLSL = """#version 450
layout(local_size_x_id = 0) in; layout(constant_id = 1) const int N = 2; shared float s[N * 2];
layout(set = 1, binding = 0, row_major) uniform U { mat2x3 m; vec2 v[2]; };
layout(binding = 1) buffer Y { uint n; float y[]; }; layout(push_constant) uniform P { int k; };
void main() { y[k] = m[0][0] + s[1]; }
"""


def spirv() -> Seeds:
    command = ["glslang", "--quiet", "-V", "--stdin", "-S", "comp", "-o"]
    yield saved(lambda path: subprocess.run([*command, path], input=GLSL.encode(), check=True))


SEEDS: dict[str, Callable[[], Iterable[str | bytes]]] = {
    "chat_template": chat_template,
    "classifier": classifier,
    "einsum": lambda: ["ii->i", "ij,...j->...i", "ab, bcd,d"],
    "embedder": embedder,
    "exported": exported,
    "image": image,
    "json": json_texts,
    "language_model": language_model,
    "npy": npy,
    "safetensors": safetensors,
    "signature": lambda: ["(&x: Operand | None, *, a: Ints = (1, -2.5e3, 'b'), **c) -> (u, v)"],
    "spirv": spirv,
    "tokenizer": tokenizer,
    "training": training,
    "tuning": lambda: ["matmul 1\ttiles\n"],
    "wgsl": lambda: [WGSL],
}
