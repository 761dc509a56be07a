"""Small random checkpoints, saved by transformers, and transformers' results on them."""

import tokenizers
import torch
import transformers

BOS, EOS = 256, 257
VOCABULARY = 261

LLAMA = {
    "vocab_size": VOCABULARY,
    "hidden_size": 64,
    "intermediate_size": 104,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 2048,
}
GPT2 = {"vocab_size": VOCABULARY, "n_embd": 64, "n_layer": 2, "n_head": 4, "n_positions": 96}


def random_model(model_type, **settings):
    """Weights of order one, norms and biases too: the default ones are so tame that attention is
    uniform, and a wrong rotation or mask would go unseen."""
    sizes = GPT2 if model_type == "gpt2" else LLAMA
    settings = {"bos_token_id": BOS, "eos_token_id": EOS} | sizes | settings
    config = transformers.AutoConfig.for_model(model_type, **settings)
    model = transformers.AutoModelForCausalLM.from_config(config)
    generator = torch.Generator().manual_seed(0)
    for name, parameter in model.named_parameters():
        noise = torch.randn(parameter.shape, generator=generator)
        if parameter.ndim == 2:
            parameter.data = noise * 1.5 / config.hidden_size**0.5
        else:
            parameter.data = noise * 0.3 + name.endswith("weight")
    return model.eval()


def byte_tokenizer():
    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    tokenizer = tokenizers.Tokenizer(
        tokenizers.models.BPE({symbol: index for index, symbol in enumerate(alphabet)}, [])
    )
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    tokenizer.add_special_tokens(["<s>", "</s>"])
    return tokenizer


def save(model, folder, **options):
    model.save_pretrained(folder, **options)
    byte_tokenizer().save(str(folder / "tokenizer.json"))
    return folder


def load(model):
    return transformers.AutoModelForCausalLM.from_pretrained(
        model, dtype=torch.float32, attn_implementation="eager"
    )


def random_ids(count):
    return torch.randint(VOCABULARY, (count,), generator=torch.Generator().manual_seed(1)).tolist()


@torch.no_grad()
def reference_logits(model, ids):
    return load(model)(torch.tensor([ids])).logits[0]


def greedy_tokens(model, prompt, count, **options):
    ids = torch.tensor([prompt])
    output = load(model).generate(
        ids, attention_mask=torch.ones_like(ids), max_new_tokens=count, do_sample=False, **options
    )
    return output[0, len(prompt) :].tolist()


def error(actual, expected):
    """The largest difference, as a share of the largest expected value."""
    return float((actual - expected).abs().max() / expected.abs().max())
