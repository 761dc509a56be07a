"""A mock hub, and the program that downloads from it."""

import subprocess

import pytest
from hub_support import FILES, NAME
from mock_hub import Hub, Storage


@pytest.fixture
def storage():
    with Storage() as server:
        yield server


@pytest.fixture
def hub(storage):
    with Hub(storage) as server:
        server.push(FILES)
        yield server


@pytest.fixture
def cache(tmp_path):
    return tmp_path / ".cache/huggingface/hub"


@pytest.fixture
def start(build, hub, tmp_path):
    """Starts tests/tools/fetch, with its home in `tmp_path`."""
    started = []

    def run(model=NAME, revision="main", file="", cancel_at=0, before=None, **variables):
        process = subprocess.Popen(
            [build / "tests/tools/fetch", model, revision, file, str(cancel_at)],
            env={"HOME": str(tmp_path), "HF_ENDPOINT": hub.url} | variables,
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=before,
        )
        started.append(process)
        return process

    yield run
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def fetch(start):
    def run(*arguments, **options):
        process = start(*arguments, **options)
        output = process.communicate(timeout=120)
        return subprocess.CompletedProcess(process.args, process.returncode, *output)

    return run
