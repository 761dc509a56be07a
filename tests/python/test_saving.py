"""Every writer of a user's file leaves the old one whole, and treats its name with care."""

import contextlib
import os
import resource
import signal
import subprocess
import sys

import pytest
import weft


def layer():
    return weft.nn.Linear(30, 30, device="cpu")


def write_trace(path):
    with weft.Profile() as profile:
        (weft.arange(9, device="cpu") * 2).tolist()
    profile.write_trace(path)


WRITERS = {
    "safetensors": lambda path: weft.save_safetensors(path, {"a": weft.ones(99, device="cpu")}),
    "module": lambda path: layer().save(path),
    "checkpoint": lambda path: weft.optim.save_checkpoint(path, layer()),
    "export": lambda path: weft.export(layer(), weft.ones(30, device="cpu"), path),
    "trace": write_trace,
}


@pytest.fixture(params=WRITERS)
def write(request):
    return WRITERS[request.param]


@pytest.fixture
def old(tmp_path):
    (tmp_path / "old").write_text("old")
    return tmp_path / "old"


@contextlib.contextmanager
def disk_full_after(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_full_disk(write, old):
    with pytest.raises(OSError, match="old: File too large"), disk_full_after(50):
        write(old)
    assert old.read_text() == "old" and list(old.parent.iterdir()) == [old]


def test_link_and_permissions_are_kept(write, old):
    old.chmod(0o640)
    link = old.with_name("link")
    link.symlink_to("old")
    write(link)
    assert link.is_symlink() and old.read_bytes() != b"old"
    assert old.stat().st_mode & 0o777 == 0o640


def test_links_to_nothing(write, tmp_path):
    (tmp_path / "ahead").symlink_to("new")
    write(tmp_path / "ahead")
    assert (tmp_path / "new").is_file()
    (tmp_path / "loop").symlink_to("loop")
    with pytest.raises(OSError, match="cannot write"):
        write(tmp_path / "loop")


def run(code, path):
    start = (
        "import os, resource, signal, sys, weft\narrays = {'a': weft.ones(9000, device='cpu')}\n"
    )
    command = [sys.executable, "-B", "-c", start + code, path.name]
    return subprocess.run(command, cwd=path.parent, capture_output=True, text=True, timeout=120)


def test_a_kill_leaves_no_draft(old):
    killed_midway = """
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
weft.save_safetensors(sys.argv[1], arrays)
"""
    assert run(killed_midway, old).returncode == -signal.SIGXFSZ
    assert old.read_text() == "old"
    try:
        os.close(os.open(old.parent, os.O_TMPFILE | os.O_WRONLY))
        drafts = 0
    except (AttributeError, OSError):  # this file system has no files without names
        drafts = 1
    assert len(list(old.parent.iterdir())) == 1 + drafts


def test_a_read_only_file_is_refused(old):
    old.chmod(0o444)
    old.parent.chmod(0o777)
    as_a_user = """
if os.geteuid() == 0:
    os.seteuid(65534)
weft.save_safetensors(sys.argv[1], arrays)
"""
    assert "cannot write old: Permission denied" in run(as_a_user, old).stderr
    assert old.read_text() == "old"


def test_saving_over_the_file_that_was_loaded(tmp_path):
    path = tmp_path / "weights"
    weft.save_safetensors(path, {"a": weft.arange(50_000, device="cpu")})
    loaded = weft.load_safetensors(path, device="cpu")["a"]
    weft.save_safetensors(path, {"a": loaded[:3] + 1})
    assert loaded.tolist() == list(range(50_000))
    assert weft.load_safetensors(path, device="cpu")["a"].tolist() == [1, 2, 3]
