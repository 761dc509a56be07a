import json
import os
import shutil
import subprocess

import numpy as np
import pytest
import torch
from checkpoints import random_model, save

DEVICES = os.environ.get("WEFT_TEST_DEVICES", "cpu,vulkan,webgpu").split(",")


class Weft:
    """The built programs, on one device."""

    def __init__(self, build, device, scratch):
        self.build, self.device, self.scratch = build, device, scratch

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

    def logits(self, model, ids, lengths, dtype="f32"):
        """Feeds `ids` through one cache, in pieces of these lengths."""
        pieces = [" ".join(map(str, piece.tolist())) for piece in torch.tensor(ids).split(lengths)]
        tool, output = self.build / "tests/tools/dump_logits", self.scratch / "logits"
        done = subprocess.run(
            [tool, model, self.device, dtype, output, *pieces], capture_output=True, timeout=600
        )
        assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
        return torch.from_numpy(np.fromfile(output, dtype=np.float32)).reshape(len(ids), -1)


@pytest.fixture(params=DEVICES)
def weft(request, build, tmp_path):
    return Weft(build, request.param, tmp_path)


@pytest.fixture
def any_weft(build, tmp_path):
    """For what the host decides, which one device shows as well as all."""
    return Weft(build, DEVICES[0], tmp_path)


@pytest.fixture(scope="session")
def saved_llama(tmp_path_factory):
    return save(random_model("llama"), tmp_path_factory.mktemp("llama"))


@pytest.fixture
def llama(saved_llama, tmp_path):
    """A small Llama's folder, which the test may change."""
    return shutil.copytree(saved_llama, tmp_path / "llama")
