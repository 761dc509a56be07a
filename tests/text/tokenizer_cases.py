"""Texts to tokenize, and small tokenizers trained with each model family's pipeline."""

import json
import random

import weft
from tokenizers import (
    AddedToken,
    Regex,
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
    trainers,
)

PROSE = [
    "Hello, world! It's what they've said; I'LL go, WE'RE done, it'ſ odd.",
    "Crème, naïve Ångström, Straße, İstanbul; cre\u0300me, a\u0323\u0307 a\u0307\u0323 \u212b",
    "emoji 😀👍🏽 👨‍👩‍👧‍👦 🇯🇵 ❤️!",
    "日本語のテキスト、中文，한국어 \u1112\u1161\u11ab \uac00\u11a7 ﬁ ｶﾞ \ufdfa",
    "Привет, мир. مرحبا بالعالم. नमस्ते दुनिया क़ สวัสดี",
    "def f(x):\n\tif x <= 10:\n        return x ** 2  # ok\r\n\r\n\n}",
    "1 22 333 4444 1234567.89 ½ ² Ⅷ ٣٤ x86_64",
    "  two   three    four \n \n  end  ",
    "no\u00a0break \u3000wide\u2028line\u0085next \u180e\u180e \u200b\ufeff\x0b\x0c\x1c\x00\x7f",
]
MARKERS = ["<s>", "</s>", "<|endoftext|>", "<|im_start|>", "<mask>", "<R>", "<R>>", "word", "é!"]
EDGES = [
    *PROSE,
    *["", " ", "  ", "\n", " a", "a ", "▁", "▁a ▁▁b", "<0x41>", "<s", "<<s>>"],
    *(f"{m}a {m} b{m}{m}  c \t{m}\n _{m}" for m in MARKERS),
]


def random_texts(count, seed=0):
    rng = random.Random(seed)
    characters = "".join(PROSE)
    parts = [*MARKERS, *characters.split(" "), *[" "] * 30, *["\n"] * 5]
    for _ in range(count):
        yield "".join(
            rng.choice(rng.choice([characters, parts])) for _ in range(rng.randrange(1, 25))
        )


TEXTS = [*EDGES, *random_texts(300)]
LONG_RUNS = [unit * 43_000 + "x" for unit in ["A", " ", " \n", "7", "é", "\u0301\u0323"]]


def with_random_ids(sequences, limit):
    """Random ones break characters, and may leave the vocabulary."""
    rng = random.Random(0)
    used = [token for ids in sequences for token in ids]
    pools = [used, range(limit)]
    return [*sequences, *(rng.choices(pool, k=12) for pool in pools for _ in range(200))]


def pieces(tokenizer, ids, prompt=(), skip=True):
    """A piece that cut a character would raise."""
    stream = weft.DecodeStream(tokenizer, prompt, skip)
    return [*map(stream.step, ids), stream.finish()]


def words(digits):
    pattern = (
        r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|"
        + digits
        + r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
    )
    return pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex(pattern), "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )


def train(pre_tokenizer, alphabet, **options):
    tokenizer = Tokenizer(models.BPE(**options))
    tokenizer.pre_tokenizer = pre_tokenizer
    trainer = trainers.BpeTrainer(
        vocab_size=800, special_tokens=["<unk>", "<s>", "</s>"], show_progress=False, **alphabet
    )
    tokenizer.train_from_iterator([*PROSE, "A" * 16, " " * 16, *random_texts(100, 1)], trainer)
    return tokenizer


def edited(tokenizer, edit):
    spec = json.loads(tokenizer.to_str())
    edit(spec)
    return Tokenizer.from_str(json.dumps(spec))


def first_token():
    return processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 1)])


def byte_level(pre_tokenizer, **options):
    tokenizer = train(
        pre_tokenizer, {"initial_alphabet": pre_tokenizers.ByteLevel.alphabet()}, **options
    )
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.post_processor = processors.ByteLevel()
    return tokenizer


def gpt2():
    return byte_level(pre_tokenizers.ByteLevel(add_prefix_space=False))


def roberta():
    tokenizer = byte_level(pre_tokenizers.ByteLevel(add_prefix_space=True))
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 1))
    return tokenizer


def smollm2():
    steps = [pre_tokenizers.Digits(True), pre_tokenizers.ByteLevel(add_prefix_space=False)]
    return byte_level(pre_tokenizers.Sequence(steps))


def llama3():
    def drop_merges(spec):  # leaves words that only ignore_merges reaches
        del spec["model"]["merges"][200:]

    tokenizer = edited(byte_level(words(r"\p{N}{1,3}"), ignore_merges=True), drop_merges)
    tokenizer.post_processor = processors.Sequence([processors.ByteLevel(), first_token()])
    return tokenizer


def qwen():
    tokenizer = byte_level(words(r"\p{N}"))
    tokenizer.normalizer = normalizers.NFC()
    return tokenizer


def with_unknown(fuse=False):
    tokenizer = train(
        pre_tokenizers.Metaspace(), {"limit_alphabet": 70}, unk_token="<unk>", fuse_unk=fuse
    )
    tokenizer.decoder = decoders.Metaspace()
    return tokenizer


def sentencepiece(pre_tokenizer, fallback_bytes=range(256)):
    def add_bytes(spec):
        spec["model"]["byte_fallback"] = True
        vocab = spec["model"]["vocab"]
        for byte in fallback_bytes:
            vocab[f"<0x{byte:02X}>"] = len(vocab)

    tokenizer = edited(with_unknown(fuse=True), add_bytes)
    tokenizer.pre_tokenizer = pre_tokenizer
    tokenizer.post_processor = first_token()
    tokenizer.decoder = decoders.Sequence(
        [
            decoders.Replace("▁", " "),
            decoders.ByteFallback(),
            decoders.Fuse(),
            decoders.Strip(" ", 1),
        ]
    )
    return tokenizer


def llama2():
    tokenizer = sentencepiece(None)
    tokenizer.normalizer = normalizers.Sequence(
        [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
    )
    return tokenizer


def mistral(scheme="first"):
    return sentencepiece(pre_tokenizers.Metaspace(prepend_scheme=scheme, split=False))


def bert():
    tokenizer = Tokenizer(models.WordPiece(unk_token="[UNK]", max_input_chars_per_word=20))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    tokenizer.decoder = decoders.WordPiece()
    special = ["[UNK]", "[CLS]", "[SEP]"]
    trainer = trainers.WordPieceTrainer(
        vocab_size=400, limit_alphabet=90, special_tokens=special, show_progress=False
    )
    tokenizer.train_from_iterator([*PROSE, *random_texts(100, 1)], trainer)
    return tokenizer


def unigram(byte_fallback=False):
    """Its scores are a few whole numbers, so that many paths tie."""
    tokenizer = sentencepiece(pre_tokenizers.Metaspace(), range(0xE0))
    tokens = sorted(tokenizer.get_vocab(), key=tokenizer.token_to_id)
    rng = random.Random(0)
    scored = [(token, -float(rng.randint(1, 4))) for token in tokens]
    tokenizer.model = models.Unigram(scored, unk_id=0, byte_fallback=byte_fallback)
    return tokenizer


def with_added_tokens(tokenizer):
    tokenizer.add_special_tokens([AddedToken("<mask>", lstrip=True), "<|im_start|>"])
    tokenizer.add_tokens(
        [
            AddedToken("<R>", rstrip=True, normalized=False),
            AddedToken("<R>>", lstrip=True, rstrip=True, normalized=False),
            AddedToken("word", single_word=True),
            AddedToken("e\u0301!", normalized=True),
            AddedToken("   ", normalized=False),
        ]
    )
    return tokenizer


FAMILIES = {
    "gpt2": gpt2,
    "roberta": roberta,
    "smollm2": smollm2,
    "llama3": llama3,
    "qwen": qwen,
    "llama2": llama2,
    "mistral": mistral,
    "prepend always": lambda: mistral("always"),
    "prepend never": lambda: mistral("never"),
    "unknown token": with_unknown,
    "some bytes": lambda: sentencepiece(pre_tokenizers.Metaspace(), range(0xE0)),
    "bert": bert,
    "unigram": unigram,
    "unigram, some bytes": lambda: unigram(byte_fallback=True),
    "qwen, added tokens": lambda: with_added_tokens(qwen()),
    "llama2, added tokens": lambda: with_added_tokens(llama2()),
    "mistral, added tokens": lambda: with_added_tokens(mistral()),
}
