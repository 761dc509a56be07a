"""What the client does and says when the hub is busy or refuses."""

import os
import signal
import subprocess
import sys
import threading
import time

import pytest
from hub_support import FILES, NAME, TEXTS, contents, error_of, repository, sharded, status


def test_failure_does_not_pass_for_an_absent_file(fetch, hub):
    hub.faults = [None] * 4 + [status(403)]
    assert "403" in error_of(fetch())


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


@pytest.mark.parametrize(
    ("code", "headers", "message"),
    [
        (
            403,
            {"X-Error-Code": "GatedRepo", "X-Error-Message": "Awaiting review"},
            "Awaiting review",
        ),
        (403, {"X-Error-Message": "Access to this resource is disabled."}, "has been disabled"),
        (401, {"X-Error-Message": "Invalid credentials in Authorization header"}, "Renew HF_TOKEN"),
        (429, {"RateLimit": '"resolvers";r=0;t=900', "Retry-After": "1"}, "Try again in 900 s"),
        (429, {"Retry-After": "3600"}, "Try again in 3600 s"),
        (429, {"Retry-After": "Fri, 31 Dec 2100 23:59:59 GMT"}, "Try again in"),
    ],
)
def test_refusal_is_explained_and_not_retried(fetch, hub, code, headers, message):
    hub.faults = [status(code, headers)]
    assert message in error_of(fetch())
    assert len(hub.requests) == 1


@pytest.mark.parametrize("headers", [{"Retry-After": "1"}, {"RateLimit": '"resolvers"; r=0; t=1'}])
@pytest.mark.parametrize("busy", ["hub", "storage"])
def test_a_named_wait_is_kept(fetch, request, busy, headers):
    server = request.getfixturevalue(busy)
    open_at = []

    def limit(asked):
        open_at.append(time.monotonic() + 1)
        asked.reply(429, headers)

    def refuse_if_early(asked):
        return asked.reply(403) if time.monotonic() < open_at[0] else server.answer(asked)

    server.faults = [limit, refuse_if_early]
    result = fetch()
    assert contents(result) == FILES and "asks for a wait of 1 s" in result.stderr


def test_a_file_that_its_storage_lacks_is_not_absent(fetch, hub, cache):
    linked = {"X-Repo-Commit": hub.refs["main"], "X-Linked-ETag": "a", "Location": "/storage"}
    hub.faults = [status(307, linked), status(404)]
    assert "404" in error_of(fetch())
    assert not (repository(cache) / ".no_exist").exists()


def test_an_answer_from_another_commit(fetch, hub):
    hub.faults = [None, None, status(200, {"X-Repo-Commit": "b" * 40, "ETag": "a"})]
    assert "from another commit" in error_of(fetch())


@pytest.mark.parametrize("wait", ["answer", "rate limit"])
def test_ctrl_c_ends_a_wait(hub, tmp_path, wait):
    asked = threading.Event()

    def keep_waiting(request):
        if wait == "rate limit":
            request.reply(429, {"Retry-After": "290"})
        asked.set()
        request.rfile.read()

    hub.faults = [keep_waiting]
    code = f"import weft; weft.Tokenizer.from_pretrained({NAME!r})"
    environment = {
        "PYTHONPATH": os.pathsep.join(sys.path),
        "HOME": str(tmp_path),
        "HF_ENDPOINT": hub.url,
        "HF_HUB_ETAG_TIMEOUT": "1000",
    }
    command = [sys.executable, "-c", code]
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert asked.wait(120)
            process.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in process.communicate(timeout=120)[1]
        finally:
            process.kill()
