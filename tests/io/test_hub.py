import hashlib
import json
import os
import random
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import huggingface_hub
import pytest
from mock_hub import Hub, Storage, etag_of

NAME = "acme/tiny"
WEIGHTS = random.Random(0).randbytes(1_500_000)
TEXTS = {"config.json": b'{"n": 1}', "tokenizer.json": b"{}", "tokenizer_config.json": b"[]"}
FILES = TEXTS | {"model.safetensors": WEIGHTS}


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
def fetch(build, hub, tmp_path):
    def run(model=NAME, revision="main", file="", cancel_at=0, **variables):
        return subprocess.run(
            [build / "tests/tools/fetch", model, revision, file, str(cancel_at)],
            env={"HOME": str(tmp_path), "HF_ENDPOINT": hub.url} | variables,
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=120,
        )

    return run


def path_of(result):
    assert result.returncode == 0, result.stderr
    return Path(result.stdout.splitlines()[-1])


def contents(result):
    return {file.name: file.read_bytes() for file in path_of(result).iterdir()}


def error_of(result):
    assert result.returncode == 1
    return result.stderr


def status(code):
    return lambda request: request.reply(code)


def hang_up(request):
    request.close_connection = True


def sharded(*names):
    index = {"weight_map": {f"w{i}": name for i, name in enumerate(names)}}
    return TEXTS | {"model.safetensors.index.json": json.dumps(index).encode()}


def partial_file(cache):
    blobs = cache / "models--acme--tiny/blobs"
    blobs.mkdir(parents=True, exist_ok=True)
    return blobs / f"{etag_of(WEIGHTS)}.incomplete"


def test_download_reports_progress_and_then_needs_one_request(fetch, hub):
    first = fetch()
    assert contents(first) == FILES
    lines = [line.split() for line in first.stdout.splitlines()]
    done = [int(line[1]) for line in lines if line[0] == "model.safetensors"]
    assert len(done) > 2 and done == sorted(done) and done[-2] < done[-1] == len(WEIGHTS)

    hub.requests.clear()
    assert fetch().stdout == f"{path_of(first)}\n"
    assert [request.method for request in hub.requests] == ["HEAD"]


def test_config_comes_without_weights(fetch, storage):
    assert path_of(fetch(file="config.json")).read_bytes() == FILES["config.json"]
    assert not storage.requests


def test_python_reads_our_cache(fetch, cache):
    folder = path_of(fetch())
    for name in FILES:
        found = huggingface_hub.hf_hub_download(NAME, name, cache_dir=cache, local_files_only=True)
        assert Path(found) == folder / name
    absent = huggingface_hub.try_to_load_from_cache(NAME, "generation_config.json", cache)
    assert absent is huggingface_hub._CACHED_NO_EXIST
    assert not huggingface_hub.scan_cache_dir(cache).warnings


def test_we_read_pythons_cache(fetch, hub, cache):
    for name in FILES:
        huggingface_hub.hf_hub_download(NAME, name, cache_dir=cache, endpoint=hub.url, token=False)
    hub.requests.clear()
    assert contents(fetch(HF_HUB_OFFLINE="True")) == FILES
    assert not hub.requests
    assert contents(fetch()) == FILES
    assert {request.method for request in hub.requests} == {"HEAD"}


@pytest.mark.parametrize(
    ("variable", "below"),
    [("HF_HUB_CACHE", ""), ("HF_HOME", "hub"), ("XDG_CACHE_HOME", "huggingface/hub")],
)
def test_cache_variables(fetch, tmp_path, variable, below):
    folder = path_of(fetch(**{variable: "~/my cache é"}))
    assert folder.parent == tmp_path / "my cache é" / below / "models--acme--tiny/snapshots"


def test_old_name_is_redirected(fetch):
    assert contents(fetch("tiny")) == FILES


def test_revisions_share_blobs(fetch, hub, storage):
    changed = FILES | {"config.json": b'{"n": 2}'}
    first = hub.refs["main"]
    hub.push(changed, ref="refs/pr/1")
    assert contents(fetch(revision="refs/pr/1")) == changed
    assert contents(fetch(revision=first)) == FILES
    hub.push(changed)
    assert contents(fetch()) == changed
    assert len(storage.requests) == 1


def test_files_come_from_one_commit(fetch, hub):
    def push_meanwhile(request):
        hub.push(FILES | {"model.safetensors": b"newer"})
        hub.answer(request)

    hub.faults = [None, push_meanwhile]
    assert contents(fetch()) == FILES


def test_shards(fetch, hub):
    files = sharded("a b#1.safetensors", "c.safetensors")
    files |= {"a b#1.safetensors": b"first", "c.safetensors": b"second"}
    hub.push(files)
    assert contents(fetch()) == files


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (sharded("gone.safetensors"), "has no gone.safetensors"),
        (sharded("../up.safetensors"), "outside the model's folder"),
        (TEXTS | {"pytorch_model.bin": b"pickle"}, "reads only safetensors"),
        ({"config.json": b"{}"}, "has no tokenizer.json"),
    ],
)
def test_incomplete_repository(fetch, hub, files, message):
    hub.push(files)
    assert message in error_of(fetch())


def test_cancelled_download_resumes(fetch, storage, cache):
    assert "cancelled" in error_of(fetch(cancel_at=1000))
    kept = partial_file(cache).stat().st_size
    assert 1000 <= kept < len(WEIGHTS)
    assert contents(fetch()) == FILES
    assert storage.requests[-1].range == f"bytes={kept}-"


def test_broken_connections_resume(fetch, storage):
    storage.cut = 250_000
    assert contents(fetch()) == FILES
    assert len(storage.requests) == 6


@pytest.mark.parametrize("cause", ["range ignored", "range refused", "too long"])
def test_useless_partial_file_is_replaced(fetch, storage, cache, cause):
    partial_file(cache).write_bytes(bytes(len(WEIGHTS) + 1 if cause == "too long" else 100))
    storage.honours_ranges = cause != "range ignored"
    storage.faults = [status(416)] if cause == "range refused" else []
    assert contents(fetch()) == FILES


def test_passing_faults_are_retried(fetch, hub, storage):
    hub.faults = [status(503), status(429)]
    storage.faults = [lambda request: request.reply(500, body=b"not weights"), hang_up]
    assert contents(fetch()) == FILES


def test_stalled_download_times_out_and_is_retried(fetch, storage):
    finished = threading.Event()
    storage.faults = [lambda _: finished.wait()]
    assert contents(fetch(HF_HUB_DOWNLOAD_TIMEOUT="1", HF_HUB_ETAG_TIMEOUT="1500000000")) == FILES
    finished.set()


def test_retries_are_bounded(fetch, storage):
    storage.cut, storage.honours_ranges = 100, False
    assert f"stopped at 100 of {len(WEIGHTS)} bytes" in error_of(fetch())
    assert "lacks its model.safetensors" in error_of(fetch(HF_HUB_OFFLINE="1"))


@pytest.mark.parametrize(
    ("code", "body", "message"),
    [(200, WEIGHTS + b"!", "more than"), (206, b"!", "another range")],
    ids=["size", "range"],
)
def test_wrong_bytes_are_not_kept(fetch, storage, code, body, message):
    storage.faults = [lambda request: request.reply(code, body=body)]
    assert message in error_of(fetch())
    assert contents(fetch()) == FILES


def test_processes_share_one_download(fetch, storage):
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(lambda _: contents(fetch()), range(4))) == [FILES] * 4
    assert len(storage.requests) == 1


def test_deleted_blob_is_fetched_again(fetch):
    (path_of(fetch()) / "model.safetensors").resolve().unlink()
    assert contents(fetch()) == FILES


@pytest.mark.parametrize("source", ["variable", "file"])
def test_token_goes_only_to_the_hub(fetch, hub, storage, cache, source):
    cache.mkdir(parents=True)
    (cache.parent / "token").write_text("from-file\r\n")
    path_of(fetch("tiny", HF_TOKEN="from-variable" if source == "variable" else ""))
    assert {request.authorization for request in hub.requests} == {f"Bearer from-{source}"}
    assert {request.authorization for request in storage.requests} == {None}


def test_cache_serves_while_the_hub_is_down(fetch, hub):
    path_of(fetch())
    hub.faults = [hang_up] * 100
    result = fetch()
    assert contents(result) == FILES
    assert "cached copy" in result.stderr
    assert "Cannot reach" in error_of(fetch("acme/other"))


def test_failure_does_not_pass_for_an_absent_file(fetch, hub):
    hub.faults = [None] * 4 + [status(403)]
    assert "403" in error_of(fetch())


@pytest.mark.parametrize(
    ("headers", "message"),
    [
        ({}, "X-Repo-Commit"),
        ({"X-Repo-Commit": "../up", "ETag": "a"}, "X-Repo-Commit"),
        ({"X-Repo-Commit": "a" * 40, "ETag": '"../up"'}, "ETag"),
    ],
)
def test_answers_must_be_a_hubs(fetch, hub, headers, message):
    hub.faults = [lambda request: request.reply(200, headers)]
    assert f"no usable {message}" in error_of(fetch())


def test_bad_redirects(fetch, hub, tmp_path):
    hub.faults = [lambda request: request.reply(302, {"Location": tmp_path.as_uri()})]
    assert "not an HTTP address" in error_of(fetch())
    hub.faults = [lambda request: request.reply(302, {"Location": request.path})] * 100
    assert "redirects more than" in error_of(fetch())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"model": "acme/tinny"}, "Check the spelling"),
        ({"model": "acme/gated"}, "is gated"),
        ({"revision": "v9"}, 'no revision "v9"'),
        ({"revision": "../up"}, "not a branch"),
        ({"file": "../up"}, "no file inside"),
        ({"HF_HUB_OFFLINE": "1"}, "HF_HUB_OFFLINE is set"),
        ({"HF_HUB_ETAG_TIMEOUT": "soon"}, "HF_HUB_ETAG_TIMEOUT must be"),
        ({"HF_TOKEN": "two\nlines"}, "line break"),
        ({"HF_ENDPOINT": "no scheme"}, "HF_ENDPOINT must be"),
    ],
)
def test_messages(fetch, arguments, message):
    assert message in error_of(fetch(**arguments))


def test_unwritable_cache(fetch, tmp_path):
    (tmp_path / "file").touch()
    assert "Cannot write to the model cache" in error_of(fetch(HF_HOME="file"))


def test_local_paths_never_reach_the_hub(fetch, hub, tmp_path):
    for model in ["./tiny", str(tmp_path / "gone"), "a/b/c", "acme/tiny?x", "my model", ""]:
        assert "no such folder" in error_of(fetch(model))
    (tmp_path / NAME).mkdir(parents=True)
    assert "has no config.json" in error_of(fetch())
    for name, body in FILES.items():
        (tmp_path / NAME / name).write_bytes(body)
    assert path_of(fetch()) == Path(NAME)
    assert "is a file" in error_of(fetch(f"{NAME}/model.safetensors"))
    assert not hub.requests


@pytest.mark.hub
def test_real_hub(build, tmp_path):
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    result = subprocess.run(
        [build / "tests/tools/fetch", name, "main", "", "0"],
        env=os.environ | {"HF_HUB_CACHE": str(tmp_path)},
        capture_output=True,
        text=True,
        timeout=600,
    )
    weights = path_of(result) / "model.safetensors"
    assert hashlib.sha256(weights.read_bytes()).hexdigest() == weights.resolve().name
    assert Path(huggingface_hub.hf_hub_download(name, weights.name, cache_dir=tmp_path)) == weights
