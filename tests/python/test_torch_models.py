"""Published architectures through torch.compile, in strict mode, against eager PyTorch."""

import functools
import os

import pytest
import torch
import transformers
import weft
from torch_support import assert_matches, compiled, randomized
from torchvision import models

FULL = os.environ.get("WEFT_TEST_FULL") == "1"
SIDE = 224 if FULL else 64
WORDS = 99
ON_CPU = pytest.mark.long_on("vulkan", "webgpu")


@pytest.fixture(autouse=True)
def _fresh():
    torch.compiler.reset()
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def images(batch):
    return torch.randn(batch, 3, SIDE, SIDE)


def padded(batch, length, left=False):
    """Token ids and their mask. Each row is one shorter than the row before it."""
    mask = (torch.arange(length) < length - torch.arange(batch)[:, None]).long()
    return {
        "input_ids": torch.randint(1, WORDS, (batch, length)),
        "attention_mask": mask.flip(1) if left else mask,
    }


def small_resnet():
    return models.ResNet(models.resnet.BasicBlock, [1, 1, 1, 1])


def small_mobilenet():
    blocks, width = models.mobilenetv3._mobilenet_v3_conf("mobilenet_v3_small")
    return models.MobileNetV3(blocks[:5], width)


def small_efficientnet():
    stage = models.efficientnet.MBConvConfig
    stages = [stage(1, 3, 1, 32, 16, 1), stage(6, 3, 2, 16, 24, 2), stage(6, 5, 2, 24, 40, 1)]
    return models.EfficientNet(stages, dropout=0.2)


def small_convnext():
    stage = models.convnext.CNBlockConfig
    return models.ConvNeXt([stage(24, 48, 1), stage(48, None, 2)], stochastic_depth_prob=0.1)


# Tracing takes most of the time, so without WEFT_TEST_FULL each has fewer of its blocks.
VISION = {
    "resnet18": small_resnet,
    "mobilenet_v3_small": small_mobilenet,
    "efficientnet_b0": small_efficientnet,
    "convnext_tiny": small_convnext,
}


@pytest.mark.parametrize(
    "name", [name if "mobile" in name else pytest.param(name, marks=ON_CPU) for name in VISION]
)
def test_torchvision(device, name):
    model = randomized(models.get_model(name) if FULL else VISION[name](), images(4))
    ours = compiled(model, device, fullgraph=True)
    for batch in (2, 3):
        x = images(batch)
        expected = model(x)
        assert (expected[0] - expected[1]).abs().max() > 0.01 * expected.abs().max()
        assert_matches(ours(x), expected)


def build(kind, small, **settings):
    config = kind.config_class(**({} if FULL else small), **settings)
    return randomized(kind(config))


ENCODER = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 48,
}


def bert(**settings):
    model = build(transformers.BertModel, ENCODER, vocab_size=WORDS, **settings)
    return model, lambda batch: padded(batch, 7 + batch)


def gpt2():
    small = {"n_embd": 32, "n_layer": 2, "n_head": 2}
    tokens = {"vocab_size": WORDS, "bos_token_id": 0, "eos_token_id": 0}
    model = build(transformers.GPT2LMHeadModel, small, **tokens)
    return model, lambda batch: padded(batch, 9, left=True) | {"use_cache": False}


def vit():
    model = build(transformers.ViTModel, ENCODER, image_size=SIDE)
    return model, lambda batch: {"pixel_values": images(batch)}


def t5():
    small = {"d_model": 32, "d_kv": 16, "d_ff": 48, "num_layers": 1, "num_heads": 2}
    model = build(transformers.T5ForConditionalGeneration, small, vocab_size=WORDS)
    for name, parameter in model.named_parameters():
        if name.endswith(".q.weight"):  # T5 leaves the scale of attention to its weights.
            parameter /= model.config.d_kv**0.5

    def inputs(batch):
        target = {f"decoder_{name}": x for name, x in padded(batch, 6).items()}
        return padded(batch, 20) | target | {"use_cache": False}

    return model, inputs


def whisper():
    small = {
        "d_model": 32,
        "encoder_layers": 2,
        "encoder_attention_heads": 2,
        "encoder_ffn_dim": 48,
        "max_source_positions": 25,
    }
    model = build(transformers.models.whisper.modeling_whisper.WhisperEncoder, small)
    frames = 2 * model.config.max_source_positions
    return model, lambda batch: {"input_features": torch.randn(batch, 80, frames)}


@pytest.mark.parametrize(
    "make",
    [
        bert,
        *(pytest.param(make, marks=ON_CPU) for make in (gpt2, vit, t5, whisper)),
        pytest.param(
            functools.partial(bert, attn_implementation="eager"),
            marks=pytest.mark.long_on("cpu", "vulkan", "webgpu"),
            id="bert_without_sdpa",
        ),
    ],
)
def test_transformers(device, make):
    model, inputs = make()
    ours = compiled(model, device, fullgraph=True)
    for batch in (2, 3):
        arguments = inputs(batch)
        assert_matches(ours(**arguments), model(**arguments))


@ON_CPU
@pytest.mark.parametrize("norm_first", [False, True])
def test_pytorchs_fused_encoder_layer(device, norm_first):
    activation = "gelu" if norm_first else "relu"
    layer = torch.nn.TransformerEncoderLayer(
        16, 2, 24, activation=activation, batch_first=True, norm_first=norm_first
    )
    ours, x = compiled(randomized(layer), device, fullgraph=True), torch.randn(3, 5, 16)
    causal, padding = torch.ones(5, 5).bool().triu(1), padded(3, 5)["attention_mask"] == 0
    for masks in [(), (causal,), (None, padding), (causal, padding)]:
        assert_matches(ours(x, *masks), layer(x, *masks))


@ON_CPU
@pytest.mark.skipif(torch.__version__ < "2.13", reason="LSTMs stay in PyTorch there")
def test_an_lstm_compiled_and_exported(device, tmp_path):
    lstm, x = torch.nn.LSTM(4, 5, bidirectional=True).eval(), torch.randn(3, 2, 4)
    with torch._dynamo.config.patch(allow_rnn=True):
        assert_matches(compiled(lstm, device, fullgraph=True)(x), lstm(x))
    weft.export(lstm, x, tmp_path / "lstm")
    results = weft.load_exported(tmp_path / "lstm", device=device)(x)
    assert_matches([torch.from_dlpack(each.to_device("cpu")) for each in results], lstm(x))


@ON_CPU
def test_gpt2_with_its_cache(device):
    model, _ = gpt2()
    tokens = padded(2, 9, left=True)

    def decode(forward):
        cache, logits = None, []
        for start, end in [(0, 5), (5, 6), (6, 7), (7, 8)]:
            ids, mask = tokens["input_ids"][:, start:end], tokens["attention_mask"][:, :end]
            result = forward(input_ids=ids, attention_mask=mask, past_key_values=cache)
            cache = result.past_key_values
            logits.append(result.logits)
        return logits, [(layer.keys, layer.values) for layer in cache.layers]

    assert_matches(decode(compiled(model, device)), decode(model))
