"""Small random classifiers, against transformers."""

import numpy as np
import pytest
import torch
import transformers
import weft
from encoder_checkpoints import (
    TEXTS,
    assert_predictions,
    encode,
    picture,
    run,
    save_image_model,
    save_text_model,
)
from json_files import edit_json

SEQUENCE_HEAD = transformers.AutoModelForSequenceClassification
PICTURES = [picture(50, 40), picture(33, 70, seed=1), picture(32, 32, seed=2)]


def check_image_model(folder, device, model_type, **settings):
    model, processor = save_image_model(folder, model_type, **settings)
    scores = model(**processor(PICTURES, return_tensors="pt")).logits.softmax(-1)
    results = weft.classify(folder, PICTURES, device=device)
    assert [len(predictions) for predictions in results] == [5, 5, 5]
    assert_predictions(results, scores, model.config.id2label)


@pytest.mark.parametrize("model_type", ["resnet", "vit"])
def test_image_models(device, tmp_path, model_type):
    check_image_model(tmp_path, device, model_type)


@pytest.mark.parametrize(
    ("model_type", "settings"),
    [
        ("resnet", {"layer_type": "basic", "embedding_size": 16}),
        ("resnet", {"downsample_in_first_stage": True, "downsample_in_bottleneck": True}),
        ("resnet", {"hidden_act": "silu"}),
        ("vit", {"qkv_bias": False, "patch_size": [5, 16], "hidden_act": "relu"}),
    ],
)
def test_variants_of_image_models(cpu, tmp_path, model_type, settings):
    check_image_model(tmp_path, cpu, model_type, **settings)


def test_a_vit_is_quantized_and_a_resnet_is_refused(cpu, tmp_path):
    model, processor = save_image_model(tmp_path / "vit", "vit", qkv_bias=False)
    pixels = processor(PICTURES, return_tensors="pt").pixel_values
    classifier = weft.Classifier.from_pretrained(tmp_path / "vit", device=cpu, quantize="int8")
    actual = np.asarray(classifier.forward(weft.asarray(pixels.numpy(), device=cpu)))
    assert 1e-3 < np.abs(actual - model(pixels).logits.numpy()).max() < 0.05

    save_image_model(tmp_path / "resnet", "resnet")
    with pytest.raises(ValueError, match="no transformer layers"):
        weft.classify(tmp_path / "resnet", PICTURES, device=cpu, quantize="int8")


@pytest.mark.parametrize("model_type", ["resnet", "vit"])
def test_forward_compiles_in_f16_with_no_preprocessor(cpu, tmp_path, rng, model_type):
    model, _ = save_image_model(tmp_path, model_type)
    (tmp_path / "preprocessor_config.json").unlink()
    classifier = weft.Classifier.from_pretrained(tmp_path, device=cpu, dtype=weft.float16)
    compiled = weft.compile(classifier.forward)
    for pixels in rng.standard_normal((2, 3, 3, 32, 32), np.float32):
        expected = model(torch.from_numpy(pixels)).logits.numpy()
        actual = np.asarray(compiled(weft.asarray(pixels, device=cpu)))
        np.testing.assert_allclose(actual, expected, rtol=0, atol=0.01 * np.abs(expected).max())
    with pytest.raises(OSError, match=r"preprocessor_config\.json"):
        classifier.classify(PICTURES)


def test_images_of_every_kind_and_size_keep_their_order(cpu, tmp_path):
    model, _ = save_image_model(tmp_path, "resnet")
    edit_json(tmp_path / "preprocessor_config.json", do_resize=False)
    processor = transformers.ConvNextImageProcessorPil(do_resize=False)
    path = tmp_path / "first.png"
    PICTURES[0].save(path)
    inputs = [path, str(path), path.read_bytes(), np.asarray(PICTURES[1]), weft.Image(PICTURES[2])]
    logits = [model(**processor(image, return_tensors="pt")).logits[0] for image in PICTURES]
    results = weft.classify(tmp_path, inputs, top_k=None, batch_size=2, device=cpu)
    assert len(results[0]) == 7
    assert_predictions(
        results, torch.stack(logits)[[0, 0, 0, 1, 2]].softmax(-1), model.config.id2label
    )


@pytest.mark.parametrize("model_type", ["bert", "distilbert", "roberta"])
def test_text_models(cpu, tmp_path, model_type):
    labels = {0: "bad", 1: 'so "so"', 2: "très bon"}
    model = save_text_model(tmp_path, model_type, SEQUENCE_HEAD, id2label=labels)
    classifier = weft.Classifier.from_pretrained(tmp_path, device=cpu)
    assert classifier.labels == list(labels.values())
    scores = run(model, encode(TEXTS)).logits.softmax(-1)
    assert_predictions(classifier.classify(TEXTS), scores, labels)
    scores = run(model, encode(TEXTS, text_pair=["the mat"] * 5)).logits.softmax(-1)
    assert_predictions(classifier.classify([(text, "the mat") for text in TEXTS]), scores, labels)


@pytest.mark.parametrize(
    "settings",
    [
        {"num_labels": 1},
        {"num_labels": 4, "problem_type": "multi_label_classification"},
        {"num_labels": 1, "problem_type": "regression"},
        {},
    ],
)
def test_scores_are_the_pipelines(cpu, tmp_path, settings):
    model = save_text_model(tmp_path, "bert", SEQUENCE_HEAD, **settings)
    pipeline = transformers.pipeline("text-classification", model, tokenizer=str(tmp_path))
    expected = pipeline(TEXTS[1], top_k=None)
    (actual,) = weft.classify(tmp_path, TEXTS[1], device=cpu)
    assert actual == [pytest.approx(entry, abs=2e-5) for entry in expected]


@pytest.mark.parametrize(
    ("auto_class", "changes"),
    [
        (transformers.AutoModel, {}),
        (transformers.AutoModel, {"architectures": None}),
        (transformers.AutoModelForTokenClassification, {}),
    ],
)
def test_a_model_with_no_head_is_refused(cpu, tmp_path, auto_class, changes):
    save_text_model(tmp_path, "bert", auto_class)
    edit_json(tmp_path / "config.json", **changes)
    with pytest.raises(OSError, match="no classification head"):
        weft.Classifier.from_pretrained(tmp_path, device=cpu)


def test_bad_arguments(cpu, tmp_path):
    save_image_model(tmp_path / "vit", "vit")
    save_text_model(tmp_path / "bert", "bert", SEQUENCE_HEAD)
    vit, bert = (weft.Classifier.from_pretrained(tmp_path / n, device=cpu) for n in ["vit", "bert"])
    for call, error, message in [
        (lambda: vit.classify([PICTURES[0], b"junk"]), OSError, "input 2 of 2.*not a JPEG"),
        (lambda: vit.classify("a cat"), FileNotFoundError, "a cat: no such file"),
        (lambda: vit.classify(PICTURES, top_k=0), ValueError, "top_k is 0"),
        (lambda: vit.forward(weft.zeros((1, 3, 16, 32), device=cpu)), ValueError, "3, 32, 32"),
        (lambda: vit.forward(weft.zeros((3, 32, 32), device=cpu)), ValueError, "batch, 3"),
        (lambda: bert.classify(PICTURES), TypeError, "input 1 of 3.*reads text"),
        (lambda: bert.classify(tmp_path / "cat.png"), TypeError, "reads text"),
        (lambda: bert.preprocess(PICTURES[0]), TypeError, "classifies text"),
    ]:
        with pytest.raises(error, match=message):
            call()
