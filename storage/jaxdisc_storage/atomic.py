"""Writing without losing what is there: a file appears whole or not at all, and never in an input's place."""

import errno
import json
import os
import re
import shutil
import stat
import sys
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

from jaxdisc_storage.documents import METADATA
from jaxdisc_storage.errors import InputError, StoreError
from jaxdisc_storage.locations import Location, local_paths

if sys.platform != "win32":
    import fcntl

TEMPORARY = ".tmp"
_LOCK = ".jaxdisc.lock"
_DESCRIPTOR_FOLDER = re.compile(r"/dev/fd|/proc/.+/fd")
_SPARED: ContextVar[frozenset[str]] = ContextVar("spared", default=frozenset())


@contextmanager
def written_whole(path: Location, *, follow_links: bool = True, sync: bool = True) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once the block has ended without an error.

    A file that is replaced keeps its permissions. A device, a pipe or `/dev/stdout` is written to directly.

    Args:
        path: The file to write.
        follow_links: Whether to write to where a link leads. If not, whatever is at `path` is replaced.
        sync: Whether to wait until the content is on the disk, so that it outlasts a power cut.

    Yields:
        An empty binary file. It can also be read and sought in, unless it is a device or a pipe.

    Raises:
        OSError: Writing failed. It names `path`, which is as it was.
    """
    path = Path(path)
    if follow_links and is_stream(path):
        with _blaming(path), _open_stream(path) as stream:
            yield stream
        return

    target = Path(os.path.realpath(path)) if follow_links else path
    with _blaming(path, target):
        if follow_links:
            _check_permission(target)
        with _temporary_for(target) as file:
            _inherit_access(target, file)
            yield file
            file.flush()
            if sync:
                os.fsync(file.fileno())
            if str(target) in _SPARED.get():
                _put_in_free_place(file, target, path)
            else:
                _put_in_place(file, target)


@contextmanager
def sparing(paths: Iterable[Location]) -> Iterator[None]:
    """Refuse files that hold anything, and keep `written_whole` from replacing one that appears during the block."""
    files = [path for path in map(Path, paths) if not is_stream(path)]
    for path in filter(_holds_anything, files):
        raise InputError(f"{path} exists; it was left as it is. Choose a new name, or add --force to replace it.")
    before = _SPARED.set(_SPARED.get().union(map(os.path.realpath, files)))
    try:
        yield
    finally:
        _SPARED.reset(before)


def write_atomically(path: Path, document: Any) -> None:
    """Write a JSON document into a store's or a run's folder, which may be foreign: no link is followed."""
    with written_whole(path, follow_links=False) as file:
        file.write(json.dumps(document, indent=1).encode("ascii"))


def check_output(path: Location, inputs: Iterable[object] = ()) -> None:
    """Refuse, before the work starts, a file that `written_whole` could not write or that is an input.

    Args:
        path: The file that is to be written.
        inputs: What the work reads: paths, `SPLIT=PATH`, `file://` URLs, open stores, or lists of those.
            Anything else, such as None or a dialogue, is on no disk and is passed over.

    Raises:
        InputError: `path` cannot be written; or, under any of its names, it is an input, a file of an input
            folder, or anywhere inside an input store.
    """
    path = Path(path)
    with _refusing(path):
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give the name of a file to write.")
        _check_apart(path, inputs)
        _check_permission(path)
        if not is_stream(path):
            folder = Path(os.path.realpath(path)).parent if path.is_symlink() else path.parent
            if not folder.is_dir():
                raise InputError(f"{path} cannot be written: there is no folder {folder}. Create it first.")
            _check_takes_files(folder, path)


def check_output_folder(path: Location, inputs: Iterable[object] = ()) -> None:
    """As `check_output`, for a folder that exists or is to be created with its parents."""
    path = Path(path)
    with _refusing(path):
        _check_apart(path, inputs)
        nearest = next(place for place in (path, *path.parents) if place.exists() or place.is_symlink())
        if not nearest.is_dir():
            raise InputError(f"{path} cannot be written: {nearest} is not a folder. Choose another path.")
        _check_takes_files(nearest, path)


def is_stream(path: Path) -> bool:
    """Whether `path` is a device, a pipe or an open descriptor, which no other file can take the place of."""
    try:
        mode = path.stat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        return False
    return not stat.S_ISREG(mode) or _descriptor_of(path) is not None


def _descriptor_of(path: Path) -> Path | None:
    """The open descriptor that `path` leads to, as /dev/stdout does even when the shell sends it to a file."""
    while not _DESCRIPTOR_FOLDER.fullmatch(folder := os.path.realpath(path.parent)):
        if not path.is_symlink():
            return None
        path = path.parent / path.readlink()
    return Path(folder, path.name)


def _open_stream(path: Path) -> BinaryIO:
    """Go on where the stream stands. Opened anew, a descriptor's file would be emptied, or written over later."""
    descriptor = _descriptor_of(path)
    if descriptor is not None and descriptor.parent.samefile("/dev/fd"):
        return os.fdopen(os.dup(int(descriptor.name)), "wb")
    return path.open("ab")


def is_free(folder: Path, first_file: str) -> bool:
    """Whether there is nothing at `folder`, but for what a crash while writing `first_file` leaves."""
    if not folder.is_dir():
        return not folder.exists()
    leftovers = (_LOCK, _temporary_name(first_file, 0))
    return all(item.name in leftovers for item in folder.iterdir())


@contextmanager
def alone_in(folder: Path) -> Iterator[None]:
    """Create the folder if need be, and keep other writers out of it. Windows has no such lock."""
    folder.mkdir(parents=True, exist_ok=True)
    if sys.platform == "win32":
        yield
        return

    busy = StoreError(f"Another process is writing {folder}. Wait for it, or choose a new --out path.")
    with ExitStack() as held:
        descriptor = os.open(folder, os.O_RDONLY)
        held.callback(os.close, descriptor)
        with suppress(OSError):  # a file system without locks
            if not _lock(descriptor):
                raise busy

        # NFS keeps a folder's lock within one machine. It shares that of a file which is open for writing.
        remove_if_abandoned(folder / _LOCK)
        file = (folder / _LOCK).open("a+b")
        held.callback(_discard, file)
        if not _claim(file):
            raise busy
        yield


@contextmanager
def locked(path: Path) -> Iterator[BinaryIO]:
    """Open a file to read and change, created if need be, once no other writer has it. Windows has no such lock."""
    path.touch()
    with path.open("r+b") as file:
        if sys.platform != "win32":
            with suppress(OSError):  # a file system without locks
                fcntl.flock(file.fileno(), fcntl.LOCK_EX)
        yield file


def remove_if_abandoned(temporary: Path) -> None:
    """Remove a temporary file whose writer was killed. A writer that lives holds a lock on its own."""
    with suppress(OSError):
        # In a foreign folder it may be a link or a pipe. Windows refuses to remove a file that is open.
        if sys.platform == "win32" or not stat.S_ISREG(temporary.lstat().st_mode):
            temporary.unlink()
            return
        with temporary.open("r+b") as file:
            if _lock(file.fileno()) and _is_in_place(file):
                temporary.unlink()


def _temporary_name(name: str, number: int) -> str:
    """The same in every run, so that the next clears what a kill left; and short, however long `name` is."""
    return f".{name[:24]}.{zlib.crc32(os.fsencode(name)):08x}.{number}{TEMPORARY}"


@contextmanager
def _temporary_for(target: Path) -> Iterator[BinaryIO]:
    """A new, locked file beside `target`. It is removed at the end, unless it was renamed."""
    for number in count():
        temporary = target.with_name(_temporary_name(target.name, number))
        remove_if_abandoned(temporary)
        try:
            file = temporary.open("x+b")
        except FileExistsError:
            continue
        try:
            if _claim(file):
                yield file
                return
        finally:
            _discard(file)


def _claim(file: BinaryIO) -> bool:
    """Lock a new file, unless another writer has taken it for abandoned in the moment since it was made."""
    try:
        return _lock(file.fileno()) and _is_in_place(file)
    except OSError:  # a file system without locks, where nothing is taken for abandoned
        return True


def _discard(file: BinaryIO) -> None:
    """Close a temporary file, and remove it if it is still there."""
    if not file.closed and sys.platform != "win32" and _claim(file) and _is_in_place(file):
        Path(file.name).unlink()
    with suppress(OSError):  # its buffer may not fit on the disk
        file.close()
    remove_if_abandoned(Path(file.name))  # where the caller has closed it, and on Windows


def _lock(descriptor: int) -> bool:
    """Take a lock that ends with the process, and say whether it was free."""
    if sys.platform != "win32":
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


def _is_in_place(file: BinaryIO) -> bool:
    """Whether the name that `file` was opened by is still its own."""
    try:
        return os.path.samestat(os.fstat(file.fileno()), os.lstat(file.name))
    except FileNotFoundError:
        return False


def _inherit_access(target: Path, file: BinaryIO) -> None:
    """Give `file` the owner and the permissions of `target`, as far as the user and the file system allow."""
    try:
        old = target.lstat()
    except FileNotFoundError:
        return
    if sys.platform == "win32" or not stat.S_ISREG(old.st_mode):
        return
    with suppress(OSError):
        os.fchown(file.fileno(), -1, old.st_gid)
        os.fchown(file.fileno(), old.st_uid, -1)
    with suppress(OSError):
        os.fchmod(file.fileno(), old.st_mode & 0o777)


def _put_in_place(file: BinaryIO, target: Path) -> None:
    if sys.platform == "win32":  # which renames no open file
        file.close()
    try:
        Path(file.name).replace(target)
    except OSError as error:
        if error.errno != errno.EBUSY:
            raise
        shutil.copyfile(file.name, target)  # a file that is mounted by itself, as into a container


def _put_in_free_place(file: BinaryIO, target: Path, asked: Path) -> None:
    """Where another file has taken the name, keep both."""
    if target.is_file() and not _holds_anything(target):  # as from `mktemp`
        _put_in_place(file, target)
    elif not _take_name(file, target):
        names = (target.with_stem(f"{target.stem}-{number}") for number in count(2))
        other = next(name for name in names if _take_name(file, name))
        raise InputError(f"{asked} appeared during the run, and was left as it is. The result is in {other}.")


def _take_name(file: BinaryIO, target: Path) -> bool:
    """Give `file` this name too, unless the name is taken."""
    try:
        try:
            os.link(file.name, target)
        except OSError:  # which may be a file system without hard links
            target.touch(exist_ok=False)
            _put_in_place(file, target)
    except FileExistsError:
        return False
    return True


def _holds_anything(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


@contextmanager
def _blaming(path: Path, target: Path | None = None) -> Iterator[None]:
    """A failed write names no file, or the temporary one. The user knows only `path`."""
    try:
        yield
    except OSError as error:
        named = error.filename
        is_ours = named is None or named == str(target) or str(named).endswith(TEMPORARY)
        if error.errno is None or not is_ours:
            raise
        raise OSError(error.errno, error.strerror, str(path)) from error


@contextmanager
def _refusing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. Choose another path.") from error


def _check_permission(path: Path) -> None:
    """Renaming would replace a read-only file without asking."""
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))


def _check_takes_files(folder: Path, path: Path) -> None:
    """Only trying tells: permissions say nothing of a read-only disk, or of /proc."""
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(
            f"{path} cannot be written: no file can be made in {folder} ({error.strerror}). Choose another folder."
        ) from error


def _check_apart(path: Path, inputs: Iterable[object]) -> None:
    if path.exists() and not (path.is_file() or path.is_dir()):
        return  # a terminal may well be both read and written
    target = Path(os.path.realpath(path))
    for source in local_paths(inputs):
        if _is_same(target, source):
            relation = "is"
        elif any(_is_same(folder, source) for folder in target.parents):
            if not (target.exists() or (source / METADATA).exists()):
                continue  # a new file in a folder of corpus files destroys nothing
            relation = "lies inside"
        elif target.is_file() and source.is_dir() and any(_is_same(target, item) for item in source.rglob("*")):
            relation = "is linked into"
        else:
            continue
        raise InputError(f"{path} {relation} the input {source}, which was left as it is. Write to another path.")


def _is_same(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:
        return False
