"""A file is written whole or not at all, and never over an input."""

import errno
import os
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from jaxdisc_storage import InputError, open_store
from jaxdisc_storage.atomic import check_output, check_output_folder, is_free, sparing, write_atomically, written_whole
from jaxdisc_storage.locations import SAMPLE

KILLED = """
import os, signal, sys
from jaxdisc_storage.atomic import written_whole
with written_whole(sys.argv[1]) as file:
    file.write(b"half")
    file.flush()
    os.kill(os.getpid(), signal.SIGKILL)
"""


def write(path, data=b"new"):
    check_output(path)
    with written_whole(path) as file:
        file.write(data)


@pytest.fixture
def old(tmp_path):
    (tmp_path / "old.txt").write_bytes(b"old")
    return tmp_path / "old.txt"


def test_a_kill_leaves_the_old_file_and_the_next_write_clears_up(old):
    assert subprocess.run([sys.executable, "-c", KILLED, old]).returncode == -signal.SIGKILL
    assert old.read_bytes() == b"old" and len(list(old.parent.iterdir())) == 2
    old.unlink()
    assert is_free(old.parent, old.name) and not is_free(old.parent, "another")
    write(old)
    assert old.read_bytes() == b"new" and list(old.parent.iterdir()) == [old]


def test_an_error_names_the_users_file_and_leaves_nothing(old):
    with pytest.raises(OSError) as raised, written_whole(old) as file:
        file.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert raised.value.filename == str(old)
    with pytest.raises(FileNotFoundError) as raised, written_whole(old.parent / "no" / "file"):
        pass
    assert raised.value.filename == str(old.parent / "no" / "file")
    with pytest.raises(FileNotFoundError, match="other"), written_whole(old):
        (old.parent / "other").read_bytes()
    assert old.read_bytes() == b"old" and list(old.parent.iterdir()) == [old]


def test_writers_of_one_file_do_not_mix(old):
    def write_and_read(number):
        write(old, bytes([number]) * 20_000)
        return old.read_bytes()

    with ThreadPoolExecutor(4) as threads:
        seen = list(threads.map(write_and_read, range(60)))
    assert all(data == data[:1] * 20_000 for data in seen) and list(old.parent.iterdir()) == [old]


def test_permissions_are_the_old_files_or_the_umasks(old):
    old.chmod(0o604)
    before = os.umask(0o027)
    try:
        write(old)
        write(old.with_name("new"))
    finally:
        os.umask(before)
    assert [stat.S_IMODE(path.stat().st_mode) for path in (old, old.with_name("new"))] == [0o604, 0o640]


def test_a_link_is_followed_but_not_in_a_stores_folder(old):
    link = old.with_name("link")
    link.symlink_to(old.name)
    write(link)
    assert link.is_symlink() and old.read_bytes() == b"new"
    write_atomically(link, [])
    assert not link.is_symlink() and link.read_bytes() == b"[]" and old.read_bytes() == b"new"


def test_the_longest_name(tmp_path):
    write(tmp_path / ("é" * 127))
    assert (tmp_path / ("é" * 127)).read_bytes() == b"new"


def test_pipes_devices_and_descriptors_are_written_to_directly(old):
    write(os.devnull)
    assert Path(os.devnull).is_char_device()

    os.mkfifo(pipe := old.with_name("pipe"))
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write(pipe)
        assert reader.read() == b"new" and pipe.is_fifo()

    with old.open("ab") as redirected:
        old.with_name("stdout").symlink_to(f"/dev/fd/{redirected.fileno()}")
        before = old.read_bytes()
        write(old.with_name("stdout"))
    assert old.read_bytes() == before + b"new"


@pytest.mark.parametrize("hard_links", [True, False])
def test_a_spared_name_is_taken_only_while_it_is_free(tmp_path, monkeypatch, hard_links):
    def refuse(*_):
        raise PermissionError

    if not hard_links:
        monkeypatch.setattr(os, "link", refuse)
    free, empty, taken = (tmp_path / name for name in ("free.txt", "empty.txt", "taken.txt"))
    empty.touch()
    with sparing([free, empty, taken]):
        write(free)
        write(empty)
        taken.write_text("theirs")
        for other in ("taken-2.txt", "taken-3.txt"):
            with pytest.raises(InputError, match=f"appeared during the run.*{other}"):
                write(taken)
    ours = dict.fromkeys(["free.txt", "empty.txt", "taken-2.txt", "taken-3.txt"], "new")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == ours | {"taken.txt": "theirs"}
    write(taken)
    assert taken.read_text() == "new"


def test_a_mounted_file_is_filled_in_place(old, monkeypatch):
    def busy(*_):
        raise OSError(errno.EBUSY, "Device or resource busy")

    monkeypatch.setattr(Path, "replace", busy)
    write(old)
    assert old.read_bytes() == b"new" and list(old.parent.iterdir()) == [old]


@pytest.mark.parametrize("check", [check_output, check_output_folder])
@pytest.mark.parametrize("name", ["/proc/out", "old.txt/out", "x" * 300, "loop"], ids=lambda name: name[:12])
def test_an_unwritable_place_is_refused(old, check, name):
    old.with_name("loop").symlink_to("loop")
    with pytest.raises(InputError, match="cannot be written"):
        check(old.parent / name)


def test_a_read_only_file_is_refused(old, monkeypatch):
    old.chmod(0o444)
    if os.geteuid() == 0:  # who may write anything
        monkeypatch.setattr(os, "access", lambda path, _: bool(Path(path).stat().st_mode & stat.S_IWUSR))
    with pytest.raises(InputError, match="Permission denied"):
        check_output(old)
    with pytest.raises(PermissionError), written_whole(old):
        pass


def test_an_input_is_refused_under_every_name(old, monkeypatch):
    monkeypatch.chdir(old.parent)
    Path("soft").symlink_to(old)
    Path("hard").hardlink_to(old)
    Path("folder").mkdir()
    Path("folder/link").symlink_to(old)
    for out in (old, "soft", "hard", "folder/../old.txt"):
        for source in (old, "soft", "dev=old.txt", old.as_uri(), [None, ["./old.txt"]], "folder"):
            with pytest.raises(InputError, match="the input"):
                check_output(out, [source])
    check_output("folder/new", ["folder"])
    Path("folder/zarr.json").touch()
    for out in ("folder/new", "folder/zarr.json"):
        with pytest.raises(InputError, match="lies inside the input folder"):
            check_output(out, ["folder"])
    for source in ("sample", open_store("sample")):
        with pytest.raises(InputError, match="is the input"):
            check_output(SAMPLE, [source])
    check_output("folder2", ["folder", old, None, "stac", "x" * 300])
    check_output(os.devnull, [os.devnull])
