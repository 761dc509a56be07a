"""Makes small models for the browser's tests, and notes what transformers gives for them and for
the published ones, which it leaves in the Hugging Face cache.

Usage: fixtures.py FOLDER, with the weft package and the folders of tests/ on PYTHONPATH.
"""

import json
import shutil
import sys
from pathlib import Path

import checkpoints
import encoder_checkpoints as encoders
import torch
import transformers
import weft
from huggingface_hub import hf_hub_download
from json_files import write_json
from safetensors.torch import load_file, save_file
from test_quantize import plain_twin
from tokenizer_cases import PROSE

GPT2 = "distilbert/distilgpt2"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
RESNET = "microsoft/resnet-50"
TOKENIZERS = [GPT2, MINILM, "HuggingFaceTB/SmolLM2-135M-Instruct", "FacebookAI/xlm-roberta-base"]
TEMPLATE = (
    "{% for m in messages %}{{ '<s>' + m.role + ': ' + m.content + eos_token }}{% endfor %}"
    "{% if add_generation_prompt %}{{ mood | default('') }}>{% endif %}"
)


def continuation(model, prompt, count, tokenizer=None, **options):
    tokenizer = tokenizer or transformers.AutoTokenizer.from_pretrained(model)
    ids = tokenizer.encode(prompt)
    tokens = checkpoints.greedy_tokens(model, ids, count, **options)
    text = tokenizer.decode(tokens, skip_special_tokens=True)
    return {"prompt": prompt, "promptTokens": ids, "tokens": tokens, "text": text}


def small_llama(folder):
    """In shards, with a chat template. Its tokens are bytes, so they split characters."""
    model = checkpoints.random_model("llama", intermediate_size=128, tie_word_embeddings=True)
    for parameter in model.model.layers.parameters():
        parameter.data *= 2  # else a tied table only repeats its input
    model.save_pretrained(folder, max_shard_size="150KB")
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=checkpoints.byte_tokenizer(), eos_token="</s>", chat_template=TEMPLATE
    )
    tokenizer.save_pretrained(folder)
    return tokenizer


def with_stored_head(source, folder, scale):
    """A tied model whose output layer is stored too."""
    shutil.copytree(source, folder, ignore=shutil.ignore_patterns("model*"))
    tensors = {k: v for shard in source.glob("*.safetensors") for k, v in load_file(shard).items()}
    tensors["lm_head.weight"] = tensors["model.embed_tokens.weight"] * scale
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    return folder


def chat_turns(folder, tokenizer):
    messages = [{"role": "system", "content": "Be brief."}]
    turns = []
    for question in ["Hé?", "And then?"]:
        messages = [*messages, {"role": "user", "content": question}]
        prompt = tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, tokenize=False, mood="calm"
        )
        turns.append(continuation(folder, prompt, 4, tokenizer) | {"messages": messages})
        messages = [*messages, {"role": "assistant", "content": turns[-1]["text"]}]
    return turns


def language(root):
    llama = root / "llama"
    tokenizer = small_llama(llama)
    with_stored_head(llama, root / "same-head", 1)
    weft.quantize(llama, root / "int4", "int4", device="cpu")
    return {
        "first": continuation(llama, "Crème 😀", 48),
        "second": continuation(llama, "Another", 12),
        "penalized": continuation(llama, "Another", 12, repetition_penalty=1.5),
        "long": continuation(llama, "long " * 110, 2),
        "otherHead": continuation(with_stored_head(llama, root / "other-head", -1), "Another", 3),
        "int4": continuation(plain_twin(root / "int4"), "Another", 4),
        "chat": chat_turns(llama, tokenizer),
    }


def scripted(folder, tokens):
    """A GPT-2 that writes these bytes' tokens after a prompt of one, whatever that is."""
    model = checkpoints.random_model("gpt2", n_layer=1, tie_word_embeddings=False)
    for parameter in model.parameters():
        parameter.data.zero_()
    model.transformer.ln_f.weight.data.fill_(1)
    for position, token in enumerate([*tokens, checkpoints.EOS]):
        model.transformer.wpe.weight.data[position, position] = 1
        model.lm_head.weight.data[token, position] = 1
    checkpoints.save(model, folder)


def markup(root):
    text = "<img src=x onerror=alert(1)> é日😀!"
    scripted(root / "markup", checkpoints.byte_tokenizer().encode(text).ids)
    return text


def tokenizers(root):
    """Published tokenizers, each beside a model that is only there to take their ids."""
    sizes = {"vocab_size": 250_002, "n_positions": 44_000, "n_embd": 1, "n_head": 1, "n_layer": 1}
    model = checkpoints.random_model("gpt2", **sizes)
    texts = [*PROSE, "<|endoftext|>a <s> [SEP]<mask>", "𠀀𠀁 ΟΔΟΣ", "A" * 43_000]
    expected = {}
    for name in TOKENIZERS:
        folder = root / "tokenizers" / name
        model.save_pretrained(folder)
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        tokenizer.save_pretrained(folder)
        expected[name] = [tokenizer.encode(text) for text in texts]
    return {"texts": texts, "ids": expected}


def sentence_model(folder):
    """With a Dense module, and a tokenizer that is only a vocab.txt."""
    model = encoders.save_text_model(folder, "bert")
    (folder / "tokenizer.json").unlink()
    (folder / "vocab.txt").write_text("\n".join(encoders.VOCABULARY))
    paths = {"Transformer": "", "Pooling": "1_Pooling", "Dense": "2_Dense"}
    modules = [{"type": f"sentence_transformers.models.{k}", "path": v} for k, v in paths.items()]
    write_json(folder / "modules.json", modules)
    write_json(folder / "1_Pooling/config.json", {"pooling_mode_mean_tokens": True})
    write_json(folder / "2_Dense/config.json", {"out_features": 5})
    dense = torch.nn.Linear(encoders.WIDTH, 5)
    save_file(dense.state_dict(prefix="linear."), folder / "2_Dense/model.safetensors")
    texts = [*encoders.TEXTS, "cat " * 50]
    batch = encoders.encode(texts, truncation=True, max_length=42)
    means = torch.from_numpy(encoders.mean_embeddings(model, batch))
    return {"texts": texts, "vectors": dense(means).tanh().tolist()}


def ranked(model, logits, count):
    best = logits.softmax(-1).topk(count)
    return [
        [{"label": model.config.id2label[i], "score": p} for i, p in zip(ids, scores, strict=True)]
        for ids, scores in zip(best.indices.tolist(), best.values.tolist(), strict=True)
    ]


def classifiers(root):
    auto_class = transformers.AutoModelForSequenceClassification
    text_model = encoders.save_text_model(root / "sentiment", "bert", auto_class, num_labels=3)
    pair = encoders.encode(["the cat"], text_pair=["a dog sat"])
    image_model, processor = encoders.save_image_model(root / "vit", "vit")
    picture = encoders.picture(50, 40)
    picture.save(root / "small.png")
    (root / "small.rgb").write_bytes(picture.tobytes())
    return {
        "texts": encoders.TEXTS,
        "ofTexts": ranked(text_model, text_model(**encoders.encode(encoders.TEXTS)).logits, 3),
        "ofPair": ranked(text_model, text_model(**pair).logits, 3)[0],
        "ofImage": ranked(
            image_model, image_model(**processor(picture, return_tensors="pt")).logits, 5
        )[0],
    }


def exported(root):
    """Its first weight is larger than one piece."""
    network = torch.nn.Sequential(torch.nn.Linear(600, 2000), torch.nn.Linear(2000, 3)).eval()
    x = torch.randn(1, 600)
    weft.export(network, (x,), root / "network.safetensors", input_names=["x"])
    return {"input": x.tolist(), "output": network(x).flatten().tolist()}


def published_search():
    for name in ["modules.json", "sentence_bert_config.json", "1_Pooling/config.json"]:
        hf_hub_download(MINILM, name)
    sentences = ["The <b>train</b> is late.", "A dark room helps you rest."]
    query = "I cannot sleep"
    tokenizer = transformers.AutoTokenizer.from_pretrained(MINILM)
    batch = tokenizer([query, *sentences], padding=True, return_tensors="pt")
    model = transformers.AutoModel.from_pretrained(MINILM)
    vectors = torch.from_numpy(encoders.mean_embeddings(model, batch))
    cosines = torch.cosine_similarity(vectors[:1], vectors[1:]).tolist()
    return {"query": query, "sentences": sentences, "cosines": cosines}


def published_labels(root):
    picture = encoders.picture(320, 240)
    picture.save(root / "picture.png")
    model = transformers.AutoModelForImageClassification.from_pretrained(RESNET)
    pixels = transformers.ConvNextImageProcessorPil.from_pretrained(RESNET)(picture)
    return ranked(model, model(**pixels.convert_to_tensors("pt")).logits, 5)[0]


def main(root):
    shutil.rmtree(root, ignore_errors=True)
    torch.manual_seed(0)
    expected = {
        "language": language(root),
        "markup": markup(root),
        "tokenizers": tokenizers(root),
        "sentences": sentence_model(root / "sentences"),
        "classifiers": classifiers(root),
        "exported": exported(root),
        "distilgpt2": continuation(GPT2, "The café sells", 4),
        "search": published_search(),
        "labels": published_labels(root),
    }
    (root / "expected.json").write_text(json.dumps(expected))


if __name__ == "__main__":
    with torch.no_grad():
        main(Path(sys.argv[1]))
