"""The mock hub's model, faults to order, and what `fetch` printed."""

import json
import random
from pathlib import Path

from mock_hub import etag_of

NAME = "acme/tiny"
WEIGHTS = random.Random(0).randbytes(1_500_000)
TEXTS = {"config.json": b'{"n": 1}', "tokenizer.json": b"{}", "tokenizer_config.json": b"[]"}
FILES = TEXTS | {"model.safetensors": WEIGHTS}


def path_of(result):
    assert result.returncode == 0, result.stderr
    return Path(result.stdout.splitlines()[-1])


def contents(result):
    return {file.name: file.read_bytes() for file in path_of(result).iterdir()}


def error_of(result):
    assert result.returncode == 1
    return result.stderr


def hang_up(request):
    request.close_connection = True


def sharded(*names):
    index = {"weight_map": {f"w{i}": name for i, name in enumerate(names)}}
    return TEXTS | {"model.safetensors.index.json": json.dumps(index).encode()}


def status(code, headers=None):
    return lambda request: request.reply(code, headers)


def redirect(location, code=302):
    return status(code, {"Location": location})


def stalling(sent):
    """Sends the start of the weights, and then nothing until the client hangs up."""

    def answer(request):
        request.reply(200, body=WEIGHTS, cut=sent)
        request.rfile.read()

    return answer


def wait_for_weights(process, done):
    assert any(line.startswith(f"model.safetensors {done} ") for line in process.stdout)


def repository(cache):
    return cache / "models--acme--tiny"


def partial_file(cache):
    blobs = repository(cache) / "blobs"
    blobs.mkdir(parents=True, exist_ok=True)
    return blobs / f"{etag_of(WEIGHTS)}.incomplete"
