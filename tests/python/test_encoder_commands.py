"""`weft embed` and `weft classify`."""

import json
import os
import pty
import subprocess

import numpy as np
import pytest
import transformers
from encoder_checkpoints import (
    TEXTS,
    assert_predictions,
    encode,
    mean_embeddings,
    picture,
    run,
    save_image_model,
    save_text_model,
)


class Command:
    def __init__(self, build, name, folder):
        self.words = [build / "weft", name, folder, "--device", "cpu"]

    def run(self, *arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        return subprocess.run([*self.words, *arguments], timeout=120, **options)

    def output(self, *arguments, **options):
        done = self.run(*arguments, **options)
        assert (done.returncode, done.stderr) == (0, b"")
        return done.stdout.decode()

    def json(self, *arguments, **options):
        return json.loads(self.output("--json", *arguments, **options))

    def error(self, *arguments):
        done = self.run(*arguments)
        assert (done.returncode, done.stdout) == (1, b"")
        (line,) = done.stderr.decode().splitlines()
        return line


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("models")


@pytest.fixture(scope="module")
def bert(folder):
    return save_text_model(folder / "bert", "bert", transformers.AutoModelForSequenceClassification)


@pytest.fixture
def embed(build, folder, bert):
    return Command(build, "embed", folder / "bert")


def assert_embeds(actual, bert, texts):
    np.testing.assert_allclose(actual, mean_embeddings(bert.bert, encode(texts)), rtol=0, atol=2e-5)


def test_each_form_of_output(embed, bert, tmp_path):
    assert_embeds(embed.json(*TEXTS)["embeddings"], bert, TEXTS)
    assert_embeds(np.loadtxt(embed.output(*TEXTS).splitlines()), bert, TEXTS)
    assert embed.output(*TEXTS, "--output", tmp_path / "out.npy", "--batch-size", "2") == ""
    assert np.load(tmp_path / "out.npy").dtype == np.float32
    assert_embeds(np.load(tmp_path / "out.npy"), bert, TEXTS)
    assert [path.name for path in tmp_path.iterdir()] == ["out.npy"]


@pytest.mark.parametrize(
    "texts", [["{}"], [""], ["[a, b]", "[]", "[[aa]]", "%%", "++", "devices", "- a", "-1", "-"]]
)
def test_texts_stay_texts(embed, bert, texts):
    assert_embeds(embed.json(*texts)["embeddings"], bert, texts)


def test_texts_that_look_like_options(embed, bert):
    texts = ["a", "--json", "-o"]
    assert_embeds(embed.json("a", "--", *texts[1:])["embeddings"], bert, texts)


@pytest.mark.parametrize(
    ("encoding", "mark", "newline", "end"),
    [
        ("utf-8", "", "\n", ""),
        ("utf-8", "\ufeff", "\r\n", "\r\n"),
        ("utf-8", "", "\r", "\r \r\r"),
        ("utf-16-le", "\ufeff", "\r\n", "\r\n"),
        ("utf-16-be", "\ufeff", "\n", "\n"),
    ],
)
def test_files_as_people_save_them(build, folder, bert, tmp_path, encoding, mark, newline, end):
    lines = [*TEXTS, "é 東 🙂"]
    contents = (mark + newline.join(lines) + end).encode(encoding)
    (tmp_path / "texts").write_bytes(contents)
    classify = Command(build, "classify", folder / "bert")
    assert classify.json("a", "--file", tmp_path / "texts")["inputs"] == ["a", *lines]
    assert classify.json("--file", "-", input=contents)["inputs"] == lines


def test_a_cut_is_reported(embed):
    done = embed.run("a", "cat " * 50)
    assert (done.returncode, len(done.stdout.splitlines())) == (0, 2)
    assert b"Truncated to the model's 42 tokens: input 2 of 2" in done.stderr


def test_a_terminal_gets_a_progress_bar(embed):
    controller, terminal = pty.openpty()
    done = embed.run(*TEXTS, "--json", stderr=terminal)
    assert len(json.loads(done.stdout)["embeddings"]) == 5
    drawn = os.read(controller, 1 << 16)
    os.close(controller)
    os.close(terminal)
    assert b"Embedding [" in drawn
    assert b"0 / 5" in drawn


def test_errors_of_embed(embed, tmp_path):
    (tmp_path / "latin").write_bytes("a\ncafé\n".encode("latin-1"))
    (tmp_path / "empty").write_text("\n")
    (tmp_path / "old.npy").write_text("old")
    for arguments, message in [
        ([], "no input"),
        (["--file", tmp_path / "empty"], "is empty"),
        (["--file", tmp_path / "latin"], "Line 2"),
        (["--file", tmp_path / "missing"], "missing"),
        (["--file", tmp_path], "Cannot read"),
        (["a", "--batch-size", "0"], "--batch-size"),
        (["a", "--output", tmp_path / "empty"], ".npy"),
        (["a", "--output", tmp_path / "no/out.npy"], "no/out.npy"),
        (["a", b"\xff", "--output", tmp_path / "old.npy"], "input 2 of 2 is not UTF-8"),
    ]:
        assert message in embed.error(*arguments)
    assert (tmp_path / "old.npy").read_text() == "old"


def test_classify_texts(build, folder, bert, tmp_path):
    classify = Command(build, "classify", folder / "bert")
    scores = run(bert, encode(TEXTS)).logits.softmax(-1)
    assert_predictions(classify.json(*TEXTS)["results"], scores, bert.config.id2label)
    best = scores[0].max(0)
    expected = f"the cat\n  {best.values:.4f}  LABEL_{best.indices}\n"
    assert classify.output("the cat", "--top-k", "1") == expected
    picture(4, 4).save(tmp_path / "cat.png")
    assert "cat.png is an image" in classify.error(tmp_path / "cat.png")


def test_classify_images(build, tmp_path):
    model, processor = save_image_model(tmp_path, "resnet")
    images = [picture(60, 40), picture(40, 50, seed=1)]
    paths = [tmp_path / "[one].png", tmp_path / "two é.jpg"]
    for image, path in zip(images, paths, strict=True):
        image.save(path, "PNG")
    classify = Command(build, "classify", tmp_path)
    results = classify.json(paths[0], "--file", "-", input=f"\n{paths[1]}\n".encode())["results"]
    scores = model(**processor(images, return_tensors="pt")).logits.softmax(-1)
    assert_predictions(results, scores, model.config.id2label)

    paths[1].write_bytes(paths[1].read_bytes()[:500])
    assert "two é.jpg is a damaged PNG" in classify.error(*paths)
    assert "gone.png: no such file" in classify.error(paths[0], "gone.png")
    assert "--top-k" in classify.error(paths[0], "--top-k", "0")
