"""Real encoders from the hub."""

import numpy as np
import pytest
import torch
import transformers
import weft
from encoder_checkpoints import assert_predictions, mean_embeddings, picture
from transformers.image_utils import load_image

pytestmark = pytest.mark.hub

TEXTS = ["What a wonderful film!", "It was fine, I suppose.", "Naïve café — 東京 🙂", ""]


@torch.no_grad()
def test_minilm(device):
    name = "sentence-transformers/all-MiniLM-L6-v2"
    texts = [*TEXTS, "A long text is cut. " * 60] if device.id == "cpu" else TEXTS
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    batch = tokenizer(texts, padding=True, truncation=True, max_length=256, return_tensors="pt")
    expected = mean_embeddings(transformers.AutoModel.from_pretrained(name), batch)
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    np.testing.assert_allclose(weft.embed(name, texts, device=device), expected, rtol=0, atol=1e-5)


@pytest.mark.long_on("vulkan", "webgpu")
@torch.no_grad()
def test_sst2(device):
    name = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    batch = transformers.AutoTokenizer.from_pretrained(name)(
        TEXTS, padding=True, return_tensors="pt"
    )
    model = transformers.AutoModelForSequenceClassification.from_pretrained(name)
    scores = model(batch["input_ids"], batch["attention_mask"]).logits.softmax(-1)
    assert_predictions(
        weft.classify(name, TEXTS, device=device), scores, model.config.id2label, 1e-4
    )


@pytest.mark.long_on("vulkan", "webgpu")
@pytest.mark.parametrize("name", ["microsoft/resnet-50", "google/vit-base-patch16-224"])
@torch.no_grad()
def test_image_classifiers(device, tmp_path, name):
    paths = [str(tmp_path / "large.jpg"), str(tmp_path / "small.png")]
    picture(1000, 667).save(paths[0])
    picture(90, 131, seed=1).save(paths[1])
    kind = "ConvNext" if "resnet" in name else "ViT"
    processor = getattr(transformers, f"{kind}ImageProcessorPil").from_pretrained(name)
    model = transformers.AutoModelForImageClassification.from_pretrained(name)
    scores = model(**processor([*map(load_image, paths)], return_tensors="pt")).logits.softmax(-1)
    assert_predictions(
        weft.classify(name, paths, device=device), scores, model.config.id2label, 1e-4
    )
