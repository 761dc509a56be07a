"""Model folders as people save them, and as an enemy might: docs/files.md."""

import json
import os
import pickle
import resource
import subprocess

import pytest
from json_files import edit_json

TEMPLATE = "{% for m in messages %}\n[{{ m.role }}] é\n{{ m.content }}\n{% endfor %}\n"
MESSAGES = "Crème 𝄞?\n\nĊ and then\n"


def run(build, *arguments, text=b""):
    """The command, under a cap on memory and processor time."""

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2**29, 2**29))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    command = [build / "weft", *arguments, "--device", "cpu", "--max-tokens", "3", "--json"]
    variables = os.environ | {"WEFT_THREADS": "1"}
    return subprocess.run(
        command, input=text, capture_output=True, preexec_fn=cap, env=variables, timeout=300
    )


def chat(build, folder, text):
    done = run(build, "chat", folder, text=text)
    assert (done.returncode, done.stderr) == (0, b"")
    replies = [json.loads(line) for line in done.stdout.splitlines()]
    return [(reply["prompt_tokens"], reply["tokens"]) for reply in replies]


def refusal(build, folder):
    done = run(build, "generate", folder, "hi")
    assert (done.returncode, done.stdout) == (1, b"")
    return done.stderr.decode()


@pytest.mark.parametrize(
    ("encoding", "newline"),
    [("utf-8", "\r\n"), ("utf-8", "\r"), ("utf-16-le", "\r\n"), ("utf-16-be", "\n")],
)
def test_files_as_people_save_them(build, llama, encoding, newline):
    def saved(text):
        return ("\ufeff" + text.replace("\n", newline)).encode(encoding)

    (llama / "chat_template.jinja").write_text(TEMPLATE, encoding="utf-8")
    clean = chat(build, llama, MESSAGES.encode())
    assert len(clean) == 2
    for path in [*llama.glob("*.json"), llama / "chat_template.jinja"]:
        blank = "\n\n" if path.suffix == ".json" else ""
        path.write_bytes(saved(blank + path.read_text(encoding="utf-8") + blank))
    assert chat(build, llama.rename(llama.with_name("mon modèle")), saved(MESSAGES)) == clean


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32"])
def test_other_encodings_are_named(build, llama, encoding):
    (llama / "chat_template.jinja").write_text("hello", encoding=encoding)
    assert "chat_template.jinja is not UTF-8" in refusal(build, llama)


def test_the_last_of_a_repeated_key_counts(build, llama):
    config = llama / "config.json"
    config.write_text('{"model_type": "mamba", ' + config.read_text().removeprefix("{"))
    assert run(build, "generate", llama, "hi").returncode == 0


@pytest.mark.parametrize("name", ["config.json", "tokenizer_config.json", "model.safetensors"])
@pytest.mark.parametrize(
    ("make", "called"),
    [
        (os.mkfifo, "a pipe or a device"),
        (os.mkdir, "a folder"),
        (lambda path: path.symlink_to("/dev/zero"), "a pipe or a device"),
        (lambda path: path.symlink_to(path), "a broken link"),
    ],
)
def test_something_else_in_place_of_a_file(build, llama, name, make, called):
    (llama / name).unlink(missing_ok=True)
    make(llama / name)
    assert f"{name} is {called}" in refusal(build, llama)


@pytest.mark.parametrize("name", ["config.json", "tokenizer.json", "chat_template.jinja"])
def test_a_huge_text_is_not_read(build, llama, name):
    with (llama / name).open("ab") as file:
        file.truncate(2**34)
    assert f"{name} is too large: 16" in refusal(build, llama)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"num_hidden_layers": 10**9}, "must be at most 65536"),
        ({"num_hidden_layers": 10**9, "model_type": "gpt2"}, "must be at most 65536"),
        ({"num_hidden_layers": 65536}, 'no tensor "model.layers.2'),
        ({"vocab_size": 2**31 - 1}, "config.json implies"),
        ({"max_position_embeddings": 10**12}, "must be at most 2147483647"),
        ({"head_dim": 2**30}, "head_dim"),
    ],
)
def test_absurd_sizes(build, llama, changes, message):
    edit_json(llama / "config.json", **changes)
    assert message in refusal(build, llama)


def test_a_huge_context_takes_no_memory(build, llama):
    edit_json(llama / "config.json", max_position_embeddings=2**31 - 1)
    assert run(build, "generate", llama, "hi").returncode == 0


def test_a_header_that_claims_terabytes(build, llama):
    tensor = {"dtype": "F32", "shape": [2**20, 2**20], "data_offsets": [0, 2**42]}
    header = json.dumps({"w": tensor}).encode()
    for length, message in [(len(header), "is truncated"), (2**42, "no valid header length")]:
        (llama / "model.safetensors").write_bytes(length.to_bytes(8, "little") + header)
        assert message in refusal(build, llama)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_nothing_in_a_folder_is_run(any_weft, llama, tmp_path):
    sprung = tmp_path / "sprung"
    for name in ["pytorch_model.bin", "training_args.bin", "tokenizer.model"]:
        (llama / name).write_bytes(pickle.dumps(Trap(sprung)))
    for name in ["own.py", "__init__.py"]:
        (llama / name).write_text(f"import os; os.mkdir({str(sprung)!r})")
    classes = dict.fromkeys(["AutoConfig", "AutoModelForCausalLM", "AutoTokenizer"], "own.Own")
    edit_json(llama / "config.json", auto_map=classes, trust_remote_code=True)
    for way_out in ["''.__class__.__mro__[1]", "cycler.__init__", "range.__globals__.os.mkdir"]:
        template = "{{ " + f"{way_out}({str(sprung)!r})" + " }}"
        settings = {"auto_map": classes, "chat_template": template}
        (llama / "tokenizer_config.json").write_text(json.dumps(settings))
        with pytest.raises(ValueError, match="is undefined"):
            any_weft.load(llama).tokenizer.apply_chat_template([{"role": "user", "content": ""}])
    (llama / "model.safetensors").unlink()
    with pytest.raises(OSError, match="reads only safetensors"):
        any_weft.load(llama)
    (llama / "pytorch_model.bin").rename(llama / "model.safetensors")
    with pytest.raises(OSError, match="not a safetensors file"):
        any_weft.load(llama)
    assert not sprung.exists()
