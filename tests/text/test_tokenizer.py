"""Compares Weft's tokenizer with the `tokenizers` library."""

import json
import re

import pytest
import tokenizer_cases as cases
import weft
from tokenizer_cases import TEXTS, pieces
from tokenizers import AddedToken, Regex, Tokenizer, decoders, normalizers, pre_tokenizers

PUBLISHED = [
    "openai-community/gpt2",
    "distilbert/distilgpt2",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
]


@pytest.fixture
def load(tmp_path):
    def save_and_load(text):
        (tmp_path / "tokenizer.json").write_text(text, encoding="utf-8")
        return weft.Tokenizer.from_pretrained(tmp_path)

    return save_and_load


@pytest.fixture(
    scope="module",
    params=[*cases.FAMILIES, *(pytest.param(name, marks=pytest.mark.hub) for name in PUBLISHED)],
)
def pair(request, tmp_path_factory):
    name = request.param
    if name in PUBLISHED:
        return weft.Tokenizer.from_pretrained(name), Tokenizer.from_pretrained(name)
    path = tmp_path_factory.mktemp("tokenizer") / "tokenizer.json"
    cases.FAMILIES[name]().save(str(path))
    return weft.Tokenizer.from_file(path), Tokenizer.from_file(str(path))


def check_ids(tokenizer, reference, texts, special=True):
    for text in texts:
        expected = reference.encode(text, add_special_tokens=special).ids
        assert tokenizer.encode(text, add_special_tokens=special) == expected, repr(text[:200])


def check_text(tokenizer, reference, skip=True):
    sequences = [reference.encode(text).ids for text in TEXTS]
    for ids in cases.with_random_ids(sequences, reference.get_vocab_size() + 20):
        expected = reference.decode(ids, skip_special_tokens=skip)
        assert (
            tokenizer.decode(ids, skip) == "".join(pieces(tokenizer, ids, skip=skip)) == expected
        ), ids


@pytest.mark.parametrize("special", [True, False])
def test_encode(pair, special):
    check_ids(*pair, TEXTS, special)


@pytest.mark.parametrize("skip", [True, False])
def test_decode_and_stream(pair, skip):
    check_text(*pair, skip)


@pytest.mark.parametrize("special", [True, False])
def test_pairs_and_truncation(pair, special):
    tokenizer, original = pair
    reference = Tokenizer.from_str(original.to_str())
    for length, first, second in zip(range(5, 65), TEXTS, TEXTS[3:], strict=False):
        reference.enable_truncation(length)
        for texts in [(first, None), (first, second), (first, first)]:
            expected = reference.encode(*texts, add_special_tokens=special)
            actual = tokenizer.encode_input(*texts, add_special_tokens=special, max_length=length)
            assert (actual.ids, actual.type_ids) == (expected.ids, expected.type_ids), texts


def test_special_tokens_need_room(load):
    with pytest.raises(ValueError, match="max_length is 1, and 2 special tokens"):
        load(cases.roberta().to_str()).encode("a", max_length=1)


def test_long_runs(pair):
    check_ids(*pair, cases.LONG_RUNS)


def test_stream_continues_a_prompt_without_delay(pair):
    tokenizer, reference = pair
    for prompt in ["Hello", "Hello\n", "Hello 😀"]:
        first = reference.encode(prompt).ids
        more = reference.encode(" to be", add_special_tokens=False).ids
        streamed = pieces(tokenizer, more, first)
        for count in range(len(more) + 1):
            expected = reference.decode(first + more[:count])
            assert reference.decode(first) + "".join(streamed[:count]) == expected


@pytest.mark.parametrize("family", [cases.gpt2, cases.llama2])
def test_stream_finishes_a_character_that_the_prompt_began(load, family):
    reference = family()
    ids = reference.encode("a\n𓀀").ids
    assert "".join(pieces(load(reference.to_str()), ids[-2:], ids[:-2])) == "𓀀"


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
    ("pre_tokenizer", pre_tokenizers.BertPreTokenizer()),
    ("pre_tokenizer", pre_tokenizers.Punctuation("contiguous")),
    ("normalizer", normalizers.BertNormalizer(lowercase=False)),
    ("normalizer", normalizers.BertNormalizer(False, False, strip_accents=False)),
    ("normalizer", normalizers.Lowercase()),
    ("normalizer", normalizers.Strip(left=False)),
    ("normalizer", normalizers.Strip(right=False)),
    ("normalizer", normalizers.StripAccents()),
    ("normalizer", normalizers.NFD()),
    ("normalizer", normalizers.NFKC()),
    ("normalizer", normalizers.NFKD()),
    ("normalizer", normalizers.Replace(Regex(r"\s{2,}"), " ")),
    ("decoder", None),
    ("decoder", decoders.WordPiece("▁", cleanup=False)),
    ("decoder", decoders.Strip("▁", 2)),
    ("decoder", decoders.Metaspace(prepend_scheme="never")),
]


@pytest.mark.parametrize(("stage", "step"), STEPS)
def test_single_steps(load, stage, step):
    reference = cases.sentencepiece(None)
    setattr(reference, stage, step)
    tokenizer = load(reference.to_str())
    check_ids(tokenizer, reference, TEXTS)
    check_text(tokenizer, reference)


def test_special_token_is_skipped_even_if_normalized(load):
    """The reference no longer knows such a token for special, and prints it."""
    reference = cases.llama2()
    reference.add_special_tokens([AddedToken("<end>", normalized=True)])
    ids = reference.encode("a <end>").ids
    assert ids[-1] == reference.token_to_id("<end>")
    assert load(reference.to_str()).decode(ids) == "a"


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
    check_ids(load(saved.to_str()), reference, TEXTS)


def split_on(regex):
    return {"type": "Split", "pattern": {"Regex": regex}, "behavior": "Isolated"}


def repeat(key, count, step):
    return {"type": "Sequence", key: [step] * count}


MODEL = {"type": "BPE", "vocab": {"a": 0}, "merges": []}
DOUBLING = {"type": "Replace", "pattern": {"String": "a"}, "content": "aa"}
SPELLING = {"type": "ByteLevel", "add_prefix_space": True, "use_regex": False}
FRAME = {
    "type": "TemplateProcessing",
    "single": [{"SpecialToken": {"id": "s"}}] * 99,
    "special_tokens": {"s": {"ids": [0] * 99}},
}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model": {"type": "WordLevel"}}, '"model.type" is WordLevel'),
        ({"model": {"type": "Unigram", "vocab": [["a", 0]], "unk_id": 1}}, "not in the vocabulary"),
        ({"model": {"type": "Unigram", "vocab": [["a", 0]]}}, "needs an unknown token"),
        ({"model": {"vocab": {}}}, "is not BPE, Unigram or WordPiece"),
        ({"model": MODEL | {"dropout": 0.1}}, "dropout"),
        ({"model": MODEL | {"end_of_word_suffix": "</w>"}}, "end_of_word_suffix"),
        ({"model": MODEL | {"merges": ["a a"]}}, '"model.merges[0]" needs "aa"'),
        ({"model": MODEL | {"merges": [["a"]]}}, "two tokens"),
        ({"model": MODEL | {"vocab": {"a": -1}}}, "negative"),
        ({"model": MODEL | {"unk_token": "<unk>"}}, "needs the unknown token"),
        ({"normalizer": {"type": "Nmt"}}, "is Nmt"),
        ({"normalizer": {"type": "Precompiled", "precompiled_charsmap": "/////w=="}}, "cut short"),
        ({"normalizer": {"type": "Precompiled", "precompiled_charsmap": "!"}}, "not base64"),
        ({"pre_tokenizer": {"type": "UnicodeScripts"}}, "is UnicodeScripts"),
        ({"pre_tokenizer": split_on("(a")}, "parenthesis"),
        ({"pre_tokenizer": split_on("[a&&b]")}, '"&&"'),
        ({"pre_tokenizer": split_on("(a|aa)+$")}, "gave up"),
        ({"post_processor": {"type": "Future"}}, "is Future"),
        ({"decoder": {"type": "CTC"}}, "is CTC"),
        ({"normalizer": repeat("normalizers", 60, DOUBLING)}, "over 32 times as long"),
        ({"pre_tokenizer": repeat("pretokenizers", 60, SPELLING)}, "over 32 times as long"),
        ({"decoder": repeat("decoders", 60, DOUBLING)}, "over 32 times as long"),
        ({"decoder": repeat("decoders", 9, repeat("decoders", 9, DOUBLING))}, "over 64 steps"),
        ({"post_processor": FRAME}, "over 1024 pieces"),
        ({"model": {"type": "Unigram", "vocab": [["a" * 513, 0]]}}, "over 512 bytes"),
        ({"added_tokens": [{"content": "a" * 1025}]}, "added tokens are too long"),
    ],
)
def test_refusals(load, change, message):
    with pytest.raises((OSError, ValueError), match=re.escape(message)):
        tokenizer = load(json.dumps({"model": MODEL} | change))
        tokenizer.decode(tokenizer.encode("a" * 80 + "!"))


@pytest.mark.long_on("each match", "each place")
@pytest.mark.parametrize("slow_at", ["each match", "each place"])
def test_backtracking_within_the_step_limit_meets_the_time_limit(load, slow_at):
    regex = "(a|aa){1,15}[bc]" + ("|a" if slow_at == "each match" else "")
    tokenizer = load(json.dumps({"model": MODEL, "pre_tokenizer": split_on(regex)}))
    with pytest.raises(ValueError, match="runs for too long"):
        tokenizer.encode("a" * 50_000)
