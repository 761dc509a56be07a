"""Small random encoders, saved by transformers, and pictures to give them."""

import string

import numpy as np
import torch
import transformers
from PIL import Image, ImageDraw

WORDS = ["the", "cat", "sat", "on", "a", "mat", "dog", "The", "Cat"]
SPECIAL = ["[UNK]", "[PAD]", "[CLS]", "[SEP]", "[MASK]"]
VOCABULARY = [*SPECIAL, *WORDS, *string.ascii_lowercase, *string.punctuation]
VOCABULARY += [f"##{letter}" for letter in string.ascii_lowercase]
TEXTS = ["the cat", "a dog sat on the mat , and then on the cat", "", "The Cat sat", "zebra"]

WIDTH = 32
LAYERS = {"num_hidden_layers": 2, "num_attention_heads": 2, "hidden_size": WIDTH}
TEXT = LAYERS | {"vocab_size": len(VOCABULARY), "max_position_embeddings": 42, "pad_token_id": 1}
SIZES = {
    "bert": TEXT | {"intermediate_size": 48},
    "distilbert": TEXT | {"hidden_dim": 48},
    "roberta": TEXT | {"intermediate_size": 48, "type_vocab_size": 1, "layer_norm_eps": 0.01},
    "xlm-roberta": TEXT | {"intermediate_size": 48},
    "vit": LAYERS | {"intermediate_size": 48, "image_size": 32, "patch_size": 8},
    "resnet": {"embedding_size": 8, "hidden_sizes": [16, 32], "depths": [2, 1]},
}


def random_model(model_type, auto_class, **settings):
    """Weights of order one, norms too: with the default ones, a wrong mask would go unseen."""
    config = transformers.AutoConfig.for_model(model_type, **SIZES[model_type] | settings)
    model = auto_class.from_config(config).eval()
    generator = torch.Generator().manual_seed(0)
    for name, value in model.state_dict().items():
        noise = torch.randn(value.shape, generator=generator)
        if value.ndim >= 2:
            value.copy_(noise * 1.2 / value[0].numel() ** 0.5)
        elif name.endswith("running_var"):
            value.copy_(0.5 + noise.abs())
        elif value.is_floating_point():
            value.copy_(noise * 0.3 + name.endswith("weight"))
    return model.requires_grad_(False)


def tokenizer():
    vocabulary = {token: index for index, token in enumerate(VOCABULARY)}
    return transformers.BertTokenizer(vocab=vocabulary, do_lower_case=False)


def save_text_model(folder, model_type, auto_class=transformers.AutoModel, **settings):
    model = random_model(model_type, auto_class, **settings)
    model.save_pretrained(folder)
    tokenizer().save_pretrained(folder)
    return model


def save_image_model(folder, model_type, **settings):
    """Returns the model and its image processor."""
    auto_class = transformers.AutoModelForImageClassification
    model = random_model(model_type, auto_class, num_labels=7, **settings)
    if model_type == "resnet":
        processor = transformers.ConvNextImageProcessorPil(size={"shortest_edge": 32})
    else:
        processor = transformers.ViTImageProcessorPil(size={"height": 32, "width": 32})
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return model, processor


def encode(texts, **options):
    return tokenizer()(texts, padding=True, return_tensors="pt", **options)


def run(model, batch):
    if model.config.model_type != "bert":
        batch = {key: value for key, value in batch.items() if key != "token_type_ids"}
    return model(**batch)


def mean_embeddings(model, batch):
    mask = batch["attention_mask"][..., None]
    return ((run(model, batch).last_hidden_state * mask).sum(1) / mask.sum(1)).numpy()


def picture(width, height, seed=0):
    """Shapes with hard edges, under noise: both show a wrong filter."""
    rng = np.random.default_rng(seed)
    image = Image.new("RGB", (width, height), tuple(rng.integers(256, size=3)))
    for _ in range(12):
        corners = np.sort(rng.integers((width, height), size=(2, 2)), axis=0)
        ImageDraw.Draw(image).ellipse(corners.ravel().tolist(), tuple(rng.integers(256, size=3)))
    noise = rng.integers(-24, 25, size=(height, width, 3))
    return Image.fromarray(np.clip(np.asarray(image) + noise, 0, 255).astype(np.uint8))


def assert_predictions(results, scores, labels, tolerance=2e-5):
    """`scores` is the reference's, of shape (inputs, labels)."""
    assert len(results) == len(scores)
    for predictions, row in zip(results, scores, strict=True):
        best = row.topk(len(predictions))
        assert [entry["label"] for entry in predictions] == [labels[int(i)] for i in best.indices]
        actual = [entry["score"] for entry in predictions]
        np.testing.assert_allclose(actual, best.values, rtol=0, atol=tolerance)
