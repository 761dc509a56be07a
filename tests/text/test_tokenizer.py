"""Compares Weft's tokenizer with the `tokenizers` library."""

import json
import random
import subprocess

import pytest
import tokenizer_cases as cases
from tokenizers import AddedToken, Regex, Tokenizer, decoders, normalizers, pre_tokenizers

PUBLISHED = [
    "openai-community/gpt2",
    "distilbert/distilgpt2",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
]
TEXTS = [*cases.TEXTS, *cases.random_texts(300)]


class Weft:
    """Runs tests/tools/tokenize on a batch of requests."""

    def __init__(self, build, model):
        self.command = [build / "tests/tools/tokenize", model]

    def run(self, requests):
        lines = "".join(" ".join(map(str, request)) + "\n" for request in requests)
        return subprocess.run(
            self.command, input=lines, capture_output=True, text=True, timeout=120
        )

    def ask(self, requests):
        result = self.run(requests)
        assert result.returncode == 0, result.stderr
        return [line.split() for line in result.stdout.splitlines()]

    def encode(self, texts, special=True):
        answers = self.ask(["encode", int(special), "x" + text.encode().hex()] for text in texts)
        return [list(map(int, answer)) for answer in answers]

    def pieces(self, requests):
        """Strict decoding fails the test on a piece that cuts a character."""
        return [[bytes.fromhex(p[1:]).decode() for p in answer] for answer in self.ask(requests)]


@pytest.fixture
def load(build, tmp_path):
    def save_and_load(text):
        (tmp_path / "tokenizer.json").write_text(text, encoding="utf-8")
        return Weft(build, tmp_path)

    return save_and_load


@pytest.fixture(
    scope="module",
    params=[*cases.FAMILIES, *(pytest.param(name, marks=pytest.mark.hub) for name in PUBLISHED)],
)
def pair(request, build, tmp_path_factory):
    if request.param in PUBLISHED:
        return Weft(build, request.param), Tokenizer.from_pretrained(request.param)
    path = tmp_path_factory.mktemp("tokenizer") / "tokenizer.json"
    cases.FAMILIES[request.param]().save(str(path))
    return Weft(build, path.parent), Tokenizer.from_file(str(path))


def check_ids(weft, reference, texts, special=True):
    for text, ids in zip(texts, weft.encode(texts, special), strict=True):
        assert ids == reference.encode(text, add_special_tokens=special).ids, repr(text[:200])


def check_text(weft, reference, skip=True):
    """On real texts' ids, and on random ones, which break characters and leave the vocabulary."""
    rng = random.Random(0)
    sequences = [reference.encode(text).ids for text in TEXTS]
    used = [token for ids in sequences for token in ids]
    sequences += [rng.choices(used, k=12) for _ in range(200)]
    sequences += [rng.choices(range(reference.get_vocab_size() + 20), k=12) for _ in range(200)]
    whole = weft.pieces(["decode", int(skip), *ids] for ids in sequences)
    streamed = weft.pieces(["stream", int(skip), 0, *ids] for ids in sequences)
    for ids, [text], pieces in zip(sequences, whole, streamed, strict=True):
        assert text == "".join(pieces) == reference.decode(ids, skip_special_tokens=skip), ids


@pytest.mark.parametrize("special", [True, False])
def test_encode(pair, special):
    check_ids(*pair, TEXTS, special)


@pytest.mark.parametrize("skip", [True, False])
def test_decode_and_stream(pair, skip):
    check_text(*pair, skip)


def test_long_runs(pair):
    check_ids(*pair, [unit * 43_000 + "x" for unit in ["A", " ", " \n", "7", "é", "\u0301\u0323"]])


def test_stream_continues_a_prompt_without_delay(pair):
    weft, reference = pair
    for prompt in ["Hello", "Hello\n", "Hello 😀"]:
        first = reference.encode(prompt).ids
        more = reference.encode(" to be", add_special_tokens=False).ids
        [pieces] = weft.pieces([["stream", 1, len(first), *first, *more]])
        for count in range(len(more) + 1):
            expected = reference.decode(first + more[:count])
            assert reference.decode(first) + "".join(pieces[:count]) == expected


@pytest.mark.parametrize("family", [cases.gpt2, cases.llama2])
def test_stream_finishes_a_character_that_the_prompt_began(load, family):
    reference = family()
    ids = reference.encode("a\n𓀀").ids
    [pieces] = load(reference.to_str()).pieces([["stream", 1, len(ids) - 2, *ids]])
    assert "".join(pieces) == "𓀀"


STEPS = [
    *(
        ("pre_tokenizer", pre_tokenizers.Split(pattern, behavior, invert))
        for pattern in [" ", Regex(r"[ e]*|\d$")]
        for behavior in [
            "removed",
            "isolated",
            "merged_with_previous",
            "merged_with_next",
            "contiguous",
        ]
        for invert in [False, True]
    ),
    ("pre_tokenizer", pre_tokenizers.Digits(individual_digits=False)),
    ("pre_tokenizer", pre_tokenizers.Whitespace()),
    ("pre_tokenizer", pre_tokenizers.WhitespaceSplit()),
    ("normalizer", normalizers.NFD()),
    ("normalizer", normalizers.NFKC()),
    ("normalizer", normalizers.NFKD()),
    ("normalizer", normalizers.Replace(Regex(r"\s{2,}"), " ")),
    ("decoder", None),
    ("decoder", decoders.Strip("▁", 2)),
    ("decoder", decoders.Metaspace(prepend_scheme="never")),
]


@pytest.mark.parametrize(("stage", "step"), STEPS)
def test_single_steps(load, stage, step):
    reference = cases.sentencepiece(None)
    setattr(reference, stage, step)
    weft = load(reference.to_str())
    check_ids(weft, reference, TEXTS)
    check_text(weft, reference)


def test_special_token_is_skipped_even_if_normalized(load):
    """The reference no longer knows such a token for special, and prints it."""
    reference = cases.llama2()
    reference.add_special_tokens([AddedToken("<end>", normalized=True)])
    ids = reference.encode("a <end>").ids
    assert ids[-1] == reference.token_to_id("<end>")
    assert load(reference.to_str()).pieces([["decode", 1, *ids]]) == [["a"]]


def test_older_file_format(load):
    reference = cases.with_unknown()
    spec = json.loads(reference.to_str())
    del spec["model"]["type"]
    spec["model"]["merges"] = ["#version: 0.2", *map(" ".join, spec["model"]["merges"])]
    spec["pre_tokenizer"] = {"type": "Metaspace", "replacement": "▁", "add_prefix_space": True}
    check_ids(load("\ufeff" + json.dumps(spec)), reference, TEXTS)


def test_added_tokens_are_numbered_as_the_reference_does(load):
    spec = json.loads(cases.with_added_tokens(cases.gpt2()).to_str())
    spec["added_tokens"][-3]["id"] += 100
    check_ids(load(json.dumps(spec)), Tokenizer.from_str(json.dumps(spec)), TEXTS)


def test_saved_truncation_and_padding_leave_a_prompt_whole(load):
    reference = cases.gpt2()
    saved = Tokenizer.from_str(reference.to_str())
    saved.enable_truncation(4)
    saved.enable_padding(length=4)
    check_ids(load(saved.to_str()), reference, cases.TEXTS)


def split_on(regex):
    return {"type": "Split", "pattern": {"Regex": regex}, "behavior": "Isolated"}


MODEL = {"type": "BPE", "vocab": {"a": 0}, "merges": []}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model": {"type": "Unigram"}}, '"model.type" is Unigram'),
        ({"model": {"vocab": {}}}, "supports only BPE"),
        ({"model": MODEL | {"dropout": 0.1}}, "dropout"),
        ({"model": MODEL | {"end_of_word_suffix": "</w>"}}, "end_of_word_suffix"),
        ({"model": MODEL | {"merges": ["a a"]}}, '"model.merges[0]" needs "aa"'),
        ({"model": MODEL | {"merges": [["a"]]}}, "two tokens"),
        ({"model": MODEL | {"vocab": {"a": -1}}}, "negative"),
        ({"model": MODEL | {"unk_token": "<unk>"}}, "needs the unknown token"),
        ({"normalizer": {"type": "Precompiled"}}, "is Precompiled"),
        ({"pre_tokenizer": {"type": "UnicodeScripts"}}, "is UnicodeScripts"),
        ({"pre_tokenizer": split_on("(a")}, "parenthesis"),
        ({"pre_tokenizer": split_on("[a&&b]")}, '"&&"'),
        ({"pre_tokenizer": split_on("(a|aa)+$")}, "gave up"),
        ({"post_processor": {"type": "Future"}}, "is Future"),
        ({"decoder": {"type": "CTC"}}, "is CTC"),
    ],
)
def test_refusals(load, change, message):
    text = b"a" * 80 + b"!"
    result = load(json.dumps({"model": MODEL} | change)).run([["encode", 1, "x" + text.hex()]])
    assert result.returncode == 1
    assert message in result.stderr
