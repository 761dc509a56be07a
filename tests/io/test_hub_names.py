"""No name leads out of its folder, and no token leaves the hub."""

from pathlib import Path

import pytest
from hub_support import (
    FILES,
    NAME,
    contents,
    error_of,
    path_of,
    redirect,
    repository,
    sharded,
    status,
)
from mock_hub import Hub


@pytest.mark.parametrize("source", ["variable", "file"])
def test_token_goes_only_to_the_hub(fetch, hub, storage, cache, source):
    cache.mkdir(parents=True)
    (cache.parent / "token").write_text("from-file\r\n")
    path_of(fetch("tiny", HF_TOKEN="from-variable" if source == "variable" else ""))
    assert {request.authorization for request in hub.requests} == {f"Bearer from-{source}"}
    assert {request.authorization for request in storage.requests} == {None}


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


BAD_NAMES = [
    *("..", "../up", "a/../../up", "/etc/up", "a/", ".", "a\nb", "a\r\nHost: b"),
    *("..\\up", "C:up", "\\\\host\\share", ".. /up", "a.", "a:stream"),
    *("nul", "a/CON.safetensors", "com1/a", "LPT².txt", "aux .bin"),
]


@pytest.mark.parametrize("name", BAD_NAMES)
def test_bad_name(fetch, hub, name):
    assert "not a branch" in error_of(fetch(revision=name))
    assert "no file inside" in error_of(fetch(file=name))
    assert not hub.requests
    hub.push(sharded(name))
    assert "outside the model's folder" in error_of(fetch())


@pytest.mark.parametrize("name", ["a?b=c", "%2e%2e/up", "a..b", "é/ü", "console", "com10"])
def test_odd_name_stays_text(fetch, hub, cache, name):
    commit = hub.push({name: b"mine"}, ref=name)
    path = path_of(fetch(revision=name, file=name))
    assert path == repository(cache) / "snapshots" / commit / name
    assert path.read_bytes() == b"mine"


@pytest.mark.parametrize("header", ["X-Repo-Commit", "ETag"])
@pytest.mark.parametrize("value", ["..", "/up", "a\\b", "NUL", "a.", "a" * 300])
def test_bad_name_from_the_server(fetch, hub, header, value):
    hub.faults = [status(200, {"X-Repo-Commit": "a" * 40, "ETag": "a"} | {header: value})]
    assert f"no usable {header}" in error_of(fetch())


def test_token_does_not_follow_a_redirect_back(fetch, hub, storage):
    with Hub(storage) as other:
        hub.faults = [redirect(f"{other.url}/away")]
        other.faults = [redirect(f"{hub.url}/{NAME}/resolve/main/config.json")]
        path_of(fetch(file="config.json", HF_TOKEN="hf_secret"))
    assert [r.authorization for r in hub.requests] == ["Bearer hf_secret", None, "Bearer hf_secret"]
    assert [r.authorization for r in other.requests] == [None]


@pytest.mark.parametrize("form", ["//{other}/x", "http://{hub}@{other}/x"])
def test_token_is_not_lured_by_the_form_of_an_address(fetch, hub, storage, form):
    with Hub(storage) as other:
        hosts = {"hub": hub.url.removeprefix("http://"), "other": other.url.removeprefix("http://")}
        hub.faults = [redirect(form.format(**hosts))]
        error_of(fetch(HF_TOKEN="hf_secret"))
    (request,) = other.requests
    assert "hf_secret" not in str(request)


@pytest.mark.parametrize(
    "fault",
    [status(403, {"X-Error-Message": "\x1b[2J bad hf_secret"}), redirect("other:hf_secret")],
    ids=["message", "redirect"],
)
def test_errors_hold_no_token(fetch, hub, fault):
    hub.faults = [fault]
    message = error_of(fetch(HF_TOKEN="hf_secret", WEFT_LOG="debug"))
    assert "hf_secret" not in message and "\x1b" not in message


def test_password_in_the_endpoint_is_a_secret_too(fetch, hub, storage):
    endpoint = hub.url.replace("//", "//me:secret@")
    assert contents(fetch(HF_ENDPOINT=endpoint)) == FILES
    assert {request.authorization for request in hub.requests} == {"Basic bWU6c2VjcmV0"}
    assert {request.authorization for request in storage.requests} == {None}
    assert "secret" not in error_of(fetch("acme/gated", HF_ENDPOINT=endpoint))
    assert "secret" not in error_of(fetch(HF_ENDPOINT=f"{endpoint}?query"))
