"""The cache: shared with other processes and with huggingface_hub, and mended when damaged."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import huggingface_hub
import pytest
from hub_support import (
    FILES,
    NAME,
    contents,
    error_of,
    hang_up,
    path_of,
    repository,
    stalling,
    status,
    wait_for_weights,
)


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


def test_processes_share_one_download(fetch, storage):
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(lambda _: contents(fetch()), range(4))) == [FILES] * 4
    assert len(storage.requests) == 1


def test_cache_serves_while_the_hub_is_down(fetch, hub):
    path_of(fetch())
    hub.faults = [hang_up] * 100
    result = fetch()
    assert contents(result) == FILES
    assert "cached copy" in result.stderr
    assert "Cannot reach" in error_of(fetch("acme/other"))


def test_unwritable_cache(fetch, tmp_path):
    (tmp_path / "file").touch()
    assert "Cannot write to the model cache" in error_of(fetch(HF_HOME="file"))


def python_fetches(hub, cache, name):
    found = huggingface_hub.hf_hub_download(
        NAME, name, cache_dir=cache, endpoint=hub.url, token=False
    )
    return Path(found)


def test_python_downloads_at_the_same_time(fetch, hub, storage, cache):
    with ThreadPoolExecutor(8) as pool:
        ours = [pool.submit(fetch) for _ in range(3)]
        theirs = {name: pool.submit(python_fetches, hub, cache, name) for name in FILES}
    assert [contents(result.result()) for result in ours] == [FILES] * 3
    assert {name: path.result().read_bytes() for name, path in theirs.items()} == FILES
    assert [request.method for request in storage.requests].count("GET") == 1


def test_a_waiting_process_can_cancel_or_take_over(start, fetch, storage):
    storage.faults = [stalling(70_000)]
    holder = start()
    wait_for_weights(holder, 70_000)
    assert "cancelled" in error_of(fetch(cancel_at=1000))
    waiter = start()
    wait_for_weights(waiter, 70_000)
    holder.kill()
    assert waiter.wait(120) == 0
    assert [request.range for request in storage.requests] == [None, "bytes=70000-"]
    assert contents(fetch(HF_HUB_OFFLINE="1")) == FILES


def cut_short(pointer):
    os.truncate(pointer, 3)


def flip_a_bit(pointer):
    body = pointer.read_bytes()
    later = pointer.stat().st_mtime + 1  # than the download, however coarse the clock
    pointer.write_bytes(bytes([body[0] ^ 1]) + body[1:])
    os.utime(pointer, (later, later))


def delete_blob(pointer):
    pointer.resolve().unlink()


def make_blob_a_folder(pointer):
    blob = pointer.resolve()
    blob.unlink()
    (blob / "inside").mkdir(parents=True)


def link_to_itself(pointer):
    pointer.unlink()
    pointer.symlink_to(pointer.name)


@pytest.mark.parametrize(
    "harm", [cut_short, flip_a_bit, delete_blob, make_blob_a_folder, link_to_itself]
)
@pytest.mark.parametrize("setting", [{}, {"HF_HUB_DISABLE_SYMLINKS": "1"}], ids=["links", "plain"])
def test_damaged_files_are_fetched_again(fetch, setting, harm):
    folder = path_of(fetch(**setting))
    for name in FILES:
        assert (folder / name).is_symlink() != bool(setting)
        harm(folder / name)
    assert contents(fetch(**setting)) == FILES


def test_damage_to_pythons_files_is_found(fetch, hub, cache):
    for name in FILES:
        cut_short(python_fetches(hub, cache, name))
    assert contents(fetch(revision=hub.refs["main"])) == FILES


@pytest.mark.parametrize("harm", [cut_short, flip_a_bit])
def test_damage_is_an_error_offline(fetch, harm):
    harm(path_of(fetch()) / "model.safetensors")
    assert "model.safetensors is damaged" in error_of(fetch(HF_HUB_OFFLINE="1"))


def test_a_copied_cache_needs_no_download(fetch, hub, cache, tmp_path):
    path_of(fetch())
    shutil.copytree(cache, tmp_path / "copy", copy_function=shutil.copyfile)
    hub.requests.clear()
    assert contents(fetch(HF_HUB_CACHE="~/copy", HF_HUB_OFFLINE="1")) == FILES
    assert contents(fetch(HF_HUB_CACHE="~/copy")) == FILES
    assert {request.method for request in hub.requests} == {"HEAD"}


@pytest.mark.parametrize("text", ["", "../..", "\0\0\0", "f" * 40])
def test_bad_refs_and_stamps_are_written_again(fetch, cache, text):
    path_of(fetch())
    stamps = list(repository(cache).glob(".weft-1/*/*"))
    assert len(stamps) == len(FILES)
    for note in [repository(cache) / "refs/main", *stamps]:
        note.write_text(text)
    assert "lacks its config.json" in error_of(fetch(HF_HUB_OFFLINE="1"))
    path_of(fetch())
    assert contents(fetch(HF_HUB_OFFLINE="1")) == FILES


@pytest.mark.parametrize("part", ["refs", "snapshots", "blobs", ".no_exist", ".weft-1"])
def test_a_file_where_a_folder_belongs(fetch, cache, part):
    repository(cache).mkdir(parents=True)
    (repository(cache) / part).touch()
    path_of(fetch())
    assert contents(fetch(HF_HUB_OFFLINE="1")) == FILES


@pytest.mark.parametrize("name", ["model.safetensors", "tokenizer.json"])
def test_a_needed_file_wrongly_marked_absent(fetch, hub, cache, name):
    marker = repository(cache) / ".no_exist" / hub.refs["main"] / name
    marker.parent.mkdir(parents=True)
    marker.touch()
    assert contents(fetch()) == FILES
    assert not marker.exists()


@pytest.mark.parametrize("code", [200, 403, 404, 429])
def test_cache_serves_when_the_answer_is_of_no_use(fetch, hub, code):
    path_of(fetch())
    hub.faults = [status(code, {"Retry-After": "200"})]
    result = fetch()
    assert contents(result) == FILES and "cached copy" in result.stderr
