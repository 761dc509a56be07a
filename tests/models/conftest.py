import json
import os
import shutil
import subprocess

import numpy as np
import pytest
import torch
from checkpoints import random_model, save
from chosen_devices import DEVICES
from weft import KVCache, LanguageModel


class Weft:
    """The command and the package, on one device."""

    def __init__(self, build, device):
        self.build, self.device = build, device

    def command(self, model, prompt, *options):
        device = [] if "--device" in options else ["--device", self.device]
        return [
            str(word)
            for word in (self.build / "weft", "generate", model, prompt, *device, *options)
        ]

    def run(self, model, prompt, *options, **environment):
        return subprocess.run(
            self.command(model, prompt, *options),
            capture_output=True,
            env=os.environ | environment,
            timeout=600,
        )

    def generate(self, model, prompt, *options):
        done = self.run(model, prompt, "--json", *options)
        assert (done.returncode, done.stderr) == (0, b"")
        return json.loads(done.stdout.decode())

    def error(self, model, prompt, *options, **environment):
        """The one line that a failing command prints."""
        done = self.run(model, prompt, *options, **environment)
        assert done.returncode in (1, 2)
        assert done.stdout == b""
        (line,) = done.stderr.decode().splitlines()
        return line

    def load(self, model, **options):
        return LanguageModel.from_pretrained(model, device=self.device, **options)

    def logits(self, model, ids, lengths, dtype="f32"):
        """Feeds `ids` through one cache, in pieces of these lengths."""
        loaded = self.load(model, dtype=dtype, load_tokenizer=False)
        cache = KVCache(loaded)
        rows = []
        for piece in torch.tensor(ids).split(lengths):
            logits = loaded.forward(piece.tolist(), cache)
            cache.eval([logits])
            rows.append(torch.tensor(np.asarray(logits)))
        return torch.cat(rows)


@pytest.fixture(params=DEVICES)
def weft(request, build):
    return Weft(build, request.param)


@pytest.fixture
def any_weft(build):
    """For what the host decides, which one device shows as well as all."""
    return Weft(build, DEVICES[0])


@pytest.fixture(scope="session")
def saved_llama(tmp_path_factory):
    return save(random_model("llama"), tmp_path_factory.mktemp("llama"))


@pytest.fixture
def llama(saved_llama, tmp_path):
    """A small Llama's folder, which the test may change."""
    return shutil.copytree(saved_llama, tmp_path / "llama")
