"""Compares whole folders and published models with transformers' AutoTokenizer."""

import json

import pytest
import tokenizer_cases as cases
import weft
from tokenizer_cases import pieces
from transformers import AutoTokenizer

PUBLISHED = [
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english",  # only vocab.txt
    "google-bert/bert-base-multilingual-cased",
    "sentence-transformers/all-MiniLM-L6-v2",  # its file asks for padding and truncation
    "sentence-transformers/all-mpnet-base-v2",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "FacebookAI/roberta-base",
    "FacebookAI/xlm-roberta-base",
    "google/flan-t5-small",
]
TEXTS = [
    *cases.TEXTS,
    "[CLS] a[MASK]b [mask] [UNK] <unk> <pad> <extra_id_3> <new> <New>",
    "I do n't know , it 's ' odd ' . We 've won ! They 're here ? I 'm not .",
    "unaffable " + "a" * 100 + " " + "b" * 101,
]


def compare(name, texts=TEXTS):
    tokenizer, reference = weft.Tokenizer.from_pretrained(name), AutoTokenizer.from_pretrained(name)
    assert tokenizer.vocab_size == len(reference)
    for role in reference.SPECIAL_TOKENS_ATTRIBUTES:
        assert tokenizer.special_token(role) == getattr(reference, role)

    sequences = reference(texts).input_ids
    for text, ids in zip(texts, sequences, strict=True):
        assert tokenizer.encode(text) == ids, repr(text[:200])
    for ids in cases.with_random_ids([ids[:200] for ids in sequences], len(reference)):
        for skip in (True, False):
            expected = reference.decode(ids, skip_special_tokens=skip)
            assert tokenizer.decode(ids, skip) == expected, ids
            assert "".join(pieces(tokenizer, ids, skip=skip)) == expected, ids

    for length, first, second in zip(range(4, 64, 3), cases.PROSE * 3, TEXTS[-30:], strict=False):
        for inputs in [(first, None), (first, second), (second, first)]:
            expected = reference(
                *inputs, truncation=True, max_length=length, return_token_type_ids=True
            )
            actual = tokenizer.encode_input(*inputs, max_length=length)
            assert (actual.ids, actual.type_ids) == (expected.input_ids, expected.token_type_ids)
    return tokenizer


@pytest.mark.hub
@pytest.mark.parametrize("name", PUBLISHED)
def test_published(name):
    assert compare(name, TEXTS + cases.LONG_RUNS).model_max_length == 512


def write(folder, **files):
    for name, content in files.items():
        (folder / f"{name}.json").write_text(json.dumps(content))


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"do_lower_case": False, "tokenize_chinese_chars": False},
        {"do_lower_case": False, "strip_accents": True, "truncation_side": "left"},
        {"clean_up_tokenization_spaces": True, "additional_special_tokens": ["<new>"]},
        {"added_tokens_decoder": {"900": {"content": "<new>", "normalized": True}}},
    ],
)
@pytest.mark.parametrize("only_vocabulary", [True, False])
def test_wordpiece_folders(tmp_path, settings, only_vocabulary):
    if only_vocabulary:
        cases.bert().model.save(str(tmp_path))
    else:
        cases.edited(
            cases.bert(), lambda spec: spec["model"].update(max_input_chars_per_word=100)
        ).save(str(tmp_path / "tokenizer.json"))
    write(tmp_path, config={"model_type": "bert"}, tokenizer_config=settings)
    assert compare(tmp_path).model_max_length is None


def test_a_vocabulary_with_windows_line_ends_and_older_files(tmp_path):
    cases.bert().model.save(str(tmp_path))
    lines = (tmp_path / "vocab.txt").read_bytes().splitlines()
    (tmp_path / "vocab.txt").write_bytes(b"\r\n".join([*lines, b"[PAD]", b"<mask>"]))
    write(
        tmp_path,
        tokenizer_config={"tokenizer_class": "DistilBertTokenizerFast"},
        special_tokens_map={"mask_token": {"content": "<mask>", "lstrip": True}},
        added_tokens={"<new>": len(lines) + 2},
    )
    compare(tmp_path)


@pytest.mark.parametrize(
    ("model_type", "settings"),
    [
        ("roberta", {}),
        ("roberta", {"add_prefix_space": True, "clean_up_tokenization_spaces": True}),
        ("gpt2", {}),
        ("gpt2", {"add_bos_token": True, "bos_token": "</s>"}),
    ],
)
def test_vocabulary_and_merges(tmp_path, model_type, settings):
    cases.gpt2().model.save(str(tmp_path))
    write(tmp_path, config={"model_type": model_type}, tokenizer_config=settings)
    compare(tmp_path)


def test_a_vocabulary_of_an_unknown_kind_is_refused(tmp_path):
    cases.bert().model.save(str(tmp_path))
    write(tmp_path, tokenizer_config={"tokenizer_class": "BertJapaneseTokenizer"})
    with pytest.raises(OSError, match="has no tokenizer.json"):
        weft.Tokenizer.from_pretrained(tmp_path)


@pytest.mark.parametrize(("family", "model_type"), [(cases.bert, "bert"), (cases.gpt2, "gpt2")])
@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\r"), ("utf-16-le", "\r\n"), ("utf-16-be", "\n\n")]
)
def test_vocabularies_as_people_save_them(tmp_path, family, model_type, encoding, newline):
    original = family()
    original.model.save(str(tmp_path))
    size = original.get_vocab_size(with_added_tokens=False)
    write(tmp_path, config={"model_type": model_type, "vocab_size": size})
    clean = weft.Tokenizer.from_pretrained(tmp_path)
    for path in tmp_path.iterdir():
        text = "\ufeff" + path.read_bytes().decode() + "\n\n"
        path.write_bytes(text.replace("\n", newline).encode(encoding))
    saved = weft.Tokenizer.from_pretrained(tmp_path)
    assert saved.vocab_size == clean.vocab_size
    assert [saved.encode(text) for text in TEXTS] == [clean.encode(text) for text in TEXTS]
