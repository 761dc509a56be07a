"""Generation from Python."""

import _thread
import threading

import numpy as np
import pytest
from checkpoints import byte_tokenizer, greedy_tokens, reference_logits
from json_files import edit_json
from weft import KVCache, asarray, generate

PROMPT = "The loom"
IDS = byte_tokenizer().encode(PROMPT).ids


def test_generate_and_stream(any_weft, saved_llama):
    expected = greedy_tokens(saved_llama, IDS, 12)
    text = byte_tokenizer().decode(expected)
    model = any_weft.load(saved_llama)
    for result in [
        model.generate(PROMPT, max_tokens=12),
        generate(model, IDS, max_tokens=12),
        generate(saved_llama, PROMPT, max_tokens=12, device=any_weft.device, dtype="float32"),
    ]:
        assert (result.prompt_tokens, result.tokens, str(result)) == (IDS, expected, text)

    stream = model.stream(PROMPT, max_tokens=12)
    assert stream.result.finish_reason is None
    assert "".join(stream) == text
    assert stream.result.finish_reason == "max_tokens"
    stop = text[4:6]
    for given in (stop, [stop]):
        assert model.generate(PROMPT, stop=given).text == text[: text.index(stop)]


@pytest.mark.long_on("webgpu")
def test_repetition_penalty(weft, llama):
    model = weft.load(llama)
    plain = greedy_tokens(llama, IDS, 30)
    for penalty in (0.7, 1.5):
        expected = greedy_tokens(llama, IDS, 30, repetition_penalty=penalty)
        assert expected != plain
        assert model.generate(IDS, max_tokens=30, repetition_penalty=penalty).tokens == expected

    edit_json(llama / "generation_config.json", repetition_penalty=1.5)
    assert weft.load(llama).generate(IDS, max_tokens=30, temperature=0).tokens == expected


def test_the_command_overrides_the_models_penalty(any_weft, llama):
    plain = greedy_tokens(llama, IDS, 30)
    edit_json(llama / "generation_config.json", repetition_penalty=1.5)
    run = any_weft.generate(llama, PROMPT, "--max-tokens", 30, "--repetition-penalty", 1)
    assert run["tokens"] == plain


def test_a_copy_of_a_cache_goes_its_own_way(any_weft, saved_llama):
    model = any_weft.load(saved_llama)
    cache = KVCache(model)
    model.forward(asarray(IDS, device=model.device), cache)
    copy = cache.copy()
    for token, each in [(5, cache), (9, copy)]:
        expected = reference_logits(saved_llama, [*IDS, token])[-1:]
        np.testing.assert_allclose(model.forward([token], each), expected, atol=1e-4)
        np.testing.assert_allclose(
            model.forward([*IDS, token], last_only=True), expected, atol=1e-4
        )
        assert each.length == len(IDS) + 1


def test_wrong_arguments(any_weft, saved_llama):
    model = any_weft.load(saved_llama)
    with pytest.raises(ValueError, match="repetition-penalty is 0"):
        generate("no/such-model", PROMPT, repetition_penalty=0)
    with pytest.raises(ValueError, match="loaded on .* in f32"):
        generate(model, PROMPT, dtype="float16")
    with pytest.raises(TypeError, match="Give a name"):
        generate(3, PROMPT)
    with pytest.raises(IndexError, match="token 999"):
        model.generate([999])


def test_other_threads_run_and_ctrl_c_stops_generation(any_weft, llama):
    edit_json(llama / "config.json", max_position_embeddings=10**7)
    model = any_weft.load(llama)
    threading.Timer(0.2, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        model.generate(PROMPT, max_tokens=10**6, ignore_eos=True)
    assert model.generate(IDS, max_tokens=3).tokens == greedy_tokens(llama, IDS, 3)
