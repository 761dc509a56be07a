"""Downloading a model, and the variables that steer it."""

import hashlib
import os
import subprocess
from pathlib import Path

import huggingface_hub
import pytest
from hub_support import (
    FILES,
    WEIGHTS,
    contents,
    error_of,
    path_of,
    sharded,
)
from mock_hub import Hub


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


def test_variables_in_paths_are_expanded(fetch, tmp_path):
    folder = path_of(fetch(HF_HUB_CACHE="$HOME/${PART}s/$UNSET$", PART="model"))
    assert folder.parents[2] == tmp_path / "models/$UNSET$"


def test_hubs_offline_variable_outranks_transformers(fetch):
    assert "HF_HUB_OFFLINE is set" in error_of(fetch(TRANSFORMERS_OFFLINE="1"))
    assert contents(fetch(TRANSFORMERS_OFFLINE="1", HF_HUB_OFFLINE="0")) == FILES


@pytest.mark.parametrize(
    ("variables", "sent"),
    [
        ({"HF_TOKEN": " "}, "Bearer saved"),
        ({"HUGGING_FACE_HUB_TOKEN": "older"}, "Bearer older"),
        ({"HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"}, None),
    ],
)
def test_choice_of_token(fetch, hub, tmp_path, variables, sent):
    (tmp_path / "saved").write_text("saved\r\n", encoding="utf-8-sig")
    path_of(fetch(file="config.json", HF_TOKEN_PATH="~/saved", **variables))
    assert {request.authorization for request in hub.requests} == {sent}


@pytest.mark.parametrize("variable", ["http_proxy", "HTTP_PROXY", "ALL_PROXY"])
def test_proxy(fetch, hub, storage, variable):
    with Hub(storage) as proxy:
        proxy.push(FILES)
        path_of(fetch(file="config.json", **{variable: proxy.url}))
        assert proxy.requests[0].path.startswith(hub.url) and not hub.requests
        path_of(fetch(file="config.json", NO_PROXY="127.0.0.1", **{variable: proxy.url}))
        assert hub.requests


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
