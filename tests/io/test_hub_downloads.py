"""Downloads that are cut short, killed or damaged."""

import hashlib
import resource
import signal

import pytest
from hub_support import (
    FILES,
    WEIGHTS,
    contents,
    error_of,
    hang_up,
    partial_file,
    stalling,
    status,
    wait_for_weights,
)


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


def test_passing_faults_are_retried(fetch, hub, storage):
    hub.faults = [status(503), status(429)]
    storage.faults = [lambda request: request.reply(500, body=b"not weights"), hang_up]
    assert contents(fetch()) == FILES


def test_retries_are_bounded(fetch, storage):
    storage.cut, storage.honours_ranges = 100, False
    assert f"stopped at 100 of {len(WEIGHTS)} bytes" in error_of(fetch())
    assert "lacks its model.safetensors" in error_of(fetch(HF_HUB_OFFLINE="1"))


DAMAGED = WEIGHTS[:-1] + bytes([WEIGHTS[-1] ^ 1])


def test_killed_download_resumes(start, fetch, storage):
    storage.faults = [stalling(70_000)]
    process = start()
    wait_for_weights(process, 70_000)
    process.kill()
    assert contents(fetch()) == FILES
    assert [request.range for request in storage.requests] == [None, "bytes=70000-"]


def test_full_disk_keeps_what_arrived(fetch, storage):
    def fill_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    assert "File too large" in error_of(fetch(before=fill_disk))
    assert contents(fetch()) == FILES
    assert storage.requests[-1].range == "bytes=50000-"


def test_stalled_download_times_out_and_resumes(fetch, storage):
    storage.faults = [stalling(0)]
    assert contents(fetch(HF_HUB_DOWNLOAD_TIMEOUT="1", HF_HUB_ETAG_TIMEOUT="1500000000")) == FILES


@pytest.mark.parametrize(
    "kept", [bytes(100), DAMAGED, WEIGHTS + b"!"], ids=["other bytes", "whole", "too long"]
)
def test_partial_file_that_is_not_the_servers(fetch, cache, kept):
    partial_file(cache).write_bytes(kept)
    assert contents(fetch()) == FILES


def test_partial_file_that_is_a_link_is_not_written_through(fetch, cache, tmp_path):
    (tmp_path / "mine").write_text("mine")
    partial_file(cache).symlink_to(tmp_path / "mine")
    assert contents(fetch()) == FILES
    assert (tmp_path / "mine").read_text() == "mine"


def span(first):
    return {"Content-Range": f"bytes {first}-{len(WEIGHTS) - 1}/{len(WEIGHTS)}"}


BAD_ANSWERS = {
    "range ignored": (200, {}, WEIGHTS),
    "range refused": (416, {}, b""),
    "range rounded down": (206, span(64), WEIGHTS[64:]),
    "range too late": (206, span(200), WEIGHTS[200:]),
    "range unnamed": (206, {}, b"!"),
    "range mislabelled": (206, span(100), WEIGHTS[:-100]),
    "short": (200, {}, WEIGHTS[:500]),
    "long": (200, {}, WEIGHTS + b"!"),
    "damaged": (200, {}, DAMAGED),
    "huge error page": (503, {}, WEIGHTS),
}


@pytest.mark.parametrize("answer", BAD_ANSWERS)
def test_one_bad_answer_is_overcome(fetch, storage, cache, answer):
    partial_file(cache).write_bytes(WEIGHTS[:100])
    storage.faults = [lambda request: request.reply(*BAD_ANSWERS[answer])]
    assert contents(fetch()) == FILES


def test_lasting_damage_is_refused_and_not_kept(fetch, storage):
    storage.faults = [lambda request: request.reply(200, body=DAMAGED)] * 2
    assert "keeps arriving damaged" in error_of(fetch())
    assert "lacks its model.safetensors" in error_of(fetch(HF_HUB_OFFLINE="1"))
    assert contents(fetch()) == FILES


def test_small_files_are_checked_too(fetch, hub):
    hub.faults = [None, lambda request: request.reply(200, body=b'{"n": 7}')]
    assert contents(fetch()) == FILES


@pytest.mark.parametrize("digest", [hashlib.md5, hashlib.sha1])
def test_mirror_with_etags_of_its_own(fetch, hub, digest):
    hub.small_etag = lambda body: digest(body).hexdigest()
    assert contents(fetch()) == FILES
    hub.requests.clear()
    assert fetch().stderr == "" and len(hub.requests) == 1


def test_mirror_that_gives_no_sizes(fetch, hub):
    hub.gives_lengths = False
    assert contents(fetch()) == FILES


def test_empty_file(fetch, hub):
    hub.push(FILES | {"chat_template.jinja": b""})
    assert contents(fetch())["chat_template.jinja"] == b""
