"""A file is read whole or refused, and written whole or left as it was."""

import os
import resource
import signal
from pathlib import Path

import pytest

from steelviz.formats.files import read_json, read_whole, replacing, write_whole
from steelviz.sim.errors import InputError


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "old é.json"
    path.write_bytes(b"old")
    return path


def is_untouched(old):
    return old.read_bytes() == b"old" and list(old.parent.iterdir()) == [old]


def test_a_disk_that_fills_leaves_the_old_file(old):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, before[1]))
    try:
        with pytest.raises(InputError, match=r"cannot write .*old é\.json.*: File too large"):
            write_whole(old, bytes(2000))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
        signal.signal(signal.SIGXFSZ, handler)
    assert is_untouched(old)


def test_a_disk_that_is_only_full_at_the_sync_leaves_the_old_file(old, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        write_whole(old, b"new")
    assert is_untouched(old)


def test_a_read_only_folder_leaves_the_old_file(old, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)  # no folder is read-only to root
    with pytest.raises(InputError, match="read-only"):
        write_whole(old, b"new")
    assert is_untouched(old)


def test_a_writer_that_gives_up_leaves_the_old_file(old):
    with pytest.raises(KeyboardInterrupt), replacing(old) as draft:
        draft.write_bytes(b"ne")
        raise KeyboardInterrupt
    assert is_untouched(old)


def test_two_writers_do_not_share_a_draft(old):
    with replacing(old) as last:
        last.write_bytes(b"last")
        write_whole(old, b"first")
        assert old.read_bytes() == b"first"
    assert old.read_bytes() == b"last"


def test_a_link_and_the_files_mode_are_kept(old):
    old.chmod(0o600)
    link = old.with_name("link")
    link.symlink_to(old)
    write_whole(link, b"new")
    assert link.is_symlink() and old.read_bytes() == b"new"
    assert old.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda _: None, "No such file"),
        (Path.mkdir, "a folder"),
        (Path.touch, "empty"),
        (os.mkfifo, "a pipe or a device"),
        (lambda path: path.write_bytes(bytes(11)), "11 bytes are past the limit of 10"),
    ],
)
def test_what_cannot_be_read_gets_one_line(tmp_path, make, cause):
    make(tmp_path / "a.json")
    with pytest.raises(InputError, match=rf"^cannot read '.*a\.json': .*{cause}"):
        read_whole(tmp_path / "a.json", most=10)


def test_json_that_nests_without_end_is_refused(old):
    old.write_text("[" * 100_000)
    with pytest.raises(InputError, match="nested too deeply"):
        read_json(old)
