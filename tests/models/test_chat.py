"""Conversations, from Python and from the command, against transformers."""

import json
import os
import pty
import signal
import subprocess

import pytest
import transformers
from checkpoints import greedy_tokens
from json_files import edit_json
from weft import Chat

TEMPLATE = (
    "{{ bos_token }}{% for m in messages %}[{{ m.role }}]{{ m.content }}{{ eos_token }}{% endfor %}"
    "{% if add_generation_prompt %}[assistant]{{ opening }}{% endif %}"
)
QUESTIONS = ["Hello {{ there }}", "Crème?", "And then"]


@pytest.fixture
def talker(llama):
    settings = {"bos_token": "<s>", "eos_token": "</s>", "chat_template": TEMPLATE}
    settings["tokenizer_class"] = "PreTrainedTokenizerFast"
    (llama / "tokenizer_config.json").write_text(json.dumps(settings))
    return llama


def reference_turns(model, questions, count, system=None):
    """The prompt, tokens and text of each reply, with the whole conversation read each time."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(model)
    messages = [{"role": "system", "content": system}] if system else []
    turns = []
    for question in questions:
        messages.append({"role": "user", "content": question})
        prompt = tokenizer.apply_chat_template(messages, add_generation_prompt=True).input_ids
        tokens = greedy_tokens(model, prompt, count)
        text = tokenizer.decode(tokens, skip_special_tokens=True)
        messages.append({"role": "assistant", "content": text})
        turns.append((prompt, tokens, text))
    return turns


def chat_command(weft, model, *options):
    return [
        str(word)
        for word in (weft.build / "weft", "chat", model, "--device", weft.device, *options)
    ]


def run_chat(weft, model, lines, *options):
    command = chat_command(weft, model, *options)
    return subprocess.run(command, input=lines, capture_output=True, timeout=600)


@pytest.mark.long_on("webgpu")
def test_replies_equal_transformers_and_read_only_what_is_new(weft, talker):
    chat = Chat(weft.load(talker), system="Be brief.")
    known = []
    for question, expected in zip(
        QUESTIONS, reference_turns(talker, QUESTIONS, 6, "Be brief."), strict=True
    ):
        reply = chat.reply(question, max_tokens=6)
        assert (reply.prompt_tokens, reply.tokens, reply.text) == expected
        assert reply.cached_tokens == len(os.path.commonprefix([known, reply.prompt_tokens]))
        known = reply.prompt_tokens + reply.tokens[:-1]
    assert [message["role"] for message in chat.messages] == ["system", *["user", "assistant"] * 3]


def test_a_long_history_is_not_computed_again(any_weft, talker):
    model = any_weft.load(talker)
    chat = Chat(model, system="a" * 1600)

    def dispatches(message):
        before = model.device.counters().dispatches
        chat.reply(message, max_tokens=1)
        return model.device.counters().dispatches - before

    assert dispatches("first") > 2 * dispatches("second")  # four parts of a prompt, and then one


def test_edited_and_cut_conversations_equal_fresh_ones(any_weft, talker):
    model = any_weft.load(talker)
    chat = Chat(model, variables={"opening": "So: "})
    abandoned = chat.stream("never started")
    stream = chat.stream(QUESTIONS[0], max_tokens=50, ignore_eos=True)
    piece = next(stream)
    assert [message["content"] for message in chat.messages] == [QUESTIONS[0], piece]

    for keep in (2, 2, 0):
        fresh = Chat(model, variables={"opening": "So: "})
        fresh.messages = chat.messages = chat.messages[:keep]
        reply = chat.reply("More", max_tokens=6)
        assert reply.tokens == fresh.reply("More", max_tokens=6).tokens
        assert 0 < reply.cached_tokens < len(reply.prompt_tokens)
        assert model.tokenizer.decode(reply.prompt_tokens).endswith("So: ")
    assert list(stream) == list(abandoned) == []
    assert stream.result.finish_reason == "cancelled"


def test_a_full_context(any_weft, talker):
    edit_json(talker / "config.json", max_position_embeddings=128)
    chat = Chat(talker, "Hi", device=any_weft.device)
    for _ in range(3):
        chat.reply("x", max_tokens=1)
    before = chat.messages
    with pytest.raises(ValueError, match="no room in the model's context of 128"):
        chat.reply("y" * 40)
    assert chat.make_room("y" * 200) == 0
    assert chat.messages == before
    assert chat.make_room("y" * 40) == 3
    assert chat.messages == before[:1]
    assert chat.reply("y" * 40, ignore_eos=True).finish_reason == "context_full"

    done = run_chat(any_weft, talker, b"x\n" * 6 + b"y" * 200, "--max-tokens", 1, "--json")
    assert (done.returncode, len(done.stdout.splitlines())) == (1, 6)
    assert b"forgot the oldest" in done.stderr
    assert b"Shorten the message" in done.stderr


def test_the_command(any_weft, talker):
    expected = reference_turns(talker, QUESTIONS, 6, "Be brief.")
    lines = "\ufeff" + "\r\n\n".join(QUESTIONS)
    options = ["--system", "Be brief.", "--max-tokens", 6]
    done = run_chat(any_weft, talker, lines.encode(), *options)
    assert (done.returncode, done.stderr) == (0, b"")
    assert done.stdout.decode() == "".join(text + "\n" for _, _, text in expected)

    output = run_chat(any_weft, talker, lines.encode(), *options, "--json").stdout
    replies = [json.loads(line) for line in output.splitlines()]
    assert [(r["prompt_tokens"], r["tokens"], r["text"]) for r in replies] == expected
    assert replies[2]["cached_tokens"] >= len(replies[1]["prompt_tokens"])


def test_no_template_is_found_before_the_weights(any_weft, llama):
    with pytest.raises(ValueError, match="no chat template"):
        Chat(llama, device=any_weft.device)
    (llama / "model.safetensors").unlink()
    done = run_chat(any_weft, llama, b"")
    assert (done.returncode, done.stdout) == (1, b"")
    assert b"no chat template" in done.stderr


def test_ctrl_c_stops_a_reply_and_a_terminal_outlives_a_mistake(any_weft, talker):
    edit_json(talker / "config.json", max_position_embeddings=10**7)
    command = chat_command(any_weft, talker, "--max-tokens", 10**6, "--ignore-eos")
    keyboard, terminal = pty.openpty()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, stdin=terminal, **pipes) as process:
        try:
            os.write(keyboard, b"\xff\nHello\n")
            assert process.stdout.read(1)
            process.send_signal(signal.SIGINT)
            os.write(keyboard, b"\x04")
            output, errors = process.communicate(timeout=120)
        finally:
            process.kill()
            os.close(keyboard)
            os.close(terminal)
    assert (process.returncode, output[-1:], errors.count(b"> ")) == (0, b"\n", 3)
    assert b"not UTF-8" in errors


@pytest.mark.hub
def test_smollm2(any_weft):
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    questions = ["My name is Ada.", "What is my name?"]
    chat = Chat(any_weft.load(name, dtype="float32"))
    first, second = replies = [chat.reply(question, max_tokens=6) for question in questions]
    assert [(r.prompt_tokens, r.tokens, r.text) for r in replies] == reference_turns(
        name, questions, 6
    )
    assert second.cached_tokens >= len(first.prompt_tokens) + len(first.tokens) - 1
