"""A store as one zip file: the folder's files, with chunks stored as they are so that ranges can be read."""

from __future__ import annotations

import io
import re
import struct
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from jaxdisc_storage.documents import MAX_DOCUMENT, METADATA, encoded, group
from jaxdisc_storage.errors import DamageError, StoreError
from jaxdisc_storage.files import File, Files, InMemory, Stretch, check_size
from jaxdisc_storage.manifest import PARTS, Listed, Manifest
from jaxdisc_storage.matrices import Matrices
from jaxdisc_storage.zarr_parts import part_files

ZIP_SIGNATURE = b"PK\x03\x04"
_FIRST = f"{PARTS}/{METADATA}"  # so that a store is known by its first bytes, even if its end is lost
_HEADER = struct.Struct("<26xHH")  # of a member: the lengths of its name and its extra field
_ASIDE = re.compile(r"(^|/)(__MACOSX/|\.[^/]+$|(README|LICEN[CS]E)[^/]*$)|/$", re.IGNORECASE)  # what is no one's corpus


def is_zipped_store(file: File, *, among_others: bool) -> bool:
    """Without `among_others`, a store that lies deep among other files does not count: those may be a corpus."""
    if file.read(_HEADER.size, _HEADER.size + len(_FIRST)) == _FIRST.encode():
        return True
    with suppress(DamageError):
        names = _members(file, "")
        if _shallow_root(names) is not None:
            return True
        roots = _deep_roots(names)
        others = (name for name in names if not name.startswith(roots) and not _ASIDE.search(name))
        return bool(roots) and (among_others or not any(others))
    return False


def _members(file: File, name: str) -> dict[str, ZipInfo]:
    """By their paths, which some programs for Windows write with backslashes."""
    try:
        with ZipFile(_Stream(file)) as archive:
            members = {member.filename.replace("\\", "/"): member for member in archive.infolist()}
    except (BadZipFile, NotImplementedError, UnicodeError, struct.error) as error:
        raise DamageError(name, f"its list of files is lost or broken ({error})") from error
    if sum(member.compress_size for member in members.values()) > file.size:
        raise DamageError(name, "its files are larger than it is")
    return members


def _folders_with(key: str, names: Iterable[str]) -> list[str]:
    return [name.removesuffix(key) for name in names if f"/{name}".endswith(f"/{key}")]


def _shallow_root(names: Iterable[str]) -> str | None:
    """Of a store at the top, or in one folder: zip programs put a folder's name before its files."""
    roots = (root for root in _folders_with(METADATA, names) if root.count("/") < 2 and root != f"{PARTS}/")
    return min(roots, key=len, default=None)


def _deep_roots(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(_folders_with(_FIRST, names)))


def _root(names: Iterable[str], name: str) -> str:
    if (root := _shallow_root(names)) is not None:
        return root
    roots = _deep_roots(names)
    if len(roots) > 1:
        raise StoreError(
            f"{name} holds {len(roots)} stores, such as {roots[0]} and {roots[1]}. Unzip it, and give one of them."
        )
    return roots[0] if roots else ""


class Zip(Files):
    """Nothing is ever extracted, so a member's name leads nowhere."""

    def __init__(self, file: File, name: str) -> None:
        self.name = name
        self._file = file
        self._members = _members(file, name)
        self._root = _root(self._members, name)
        self._opened: dict[str, Stretch] = {}

    def open(self, key: str, listed: Listed | None) -> File:
        member = self._members.get(self._root + key)
        name = f"{self.name}/{key}"
        if member is None:
            raise FileNotFoundError(key)
        if key not in self._opened:
            start = member.header_offset
            header = self._file.read(start, start + _HEADER.size) if 0 <= start < self._file.size else b""
            if len(header) < _HEADER.size or member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
                raise DamageError(name, "it is neither stored nor deflated where the zip says")
            start += _HEADER.size + sum(_HEADER.unpack(header))
            self._opened[key] = Stretch(self._file, start, member.compress_size)
        file: File = self._opened[key]
        if member.compress_type == ZIP_DEFLATED:
            try:
                most = listed["size"] + 1 if listed else MAX_DOCUMENT
                file = InMemory(zlib.decompressobj(-15).decompress(file.read(0, file.size), most))
            except zlib.error as error:
                raise DamageError(name, "it does not inflate") from error
        if listed:
            check_size(file, listed, name)
        return file


class _Stream(io.RawIOBase):
    """What `zipfile` needs to find the list of files."""

    def __init__(self, file: File) -> None:
        self._file = file
        self._position = 0

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origin = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._file.size}[whence]
        self._position = max(origin + offset, 0)
        return self._position

    def read(self, size: int = -1) -> bytes:
        stop = self._file.size if size < 0 else min(self._position + size, self._file.size)
        data = self._file.read(self._position, stop)
        self._position += len(data)
        return data


class ZipWriter:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self._write(_FIRST, encoded(group()))

    def add(self, name: str, matrices: Matrices, float16: bool) -> dict[str, Listed]:
        files = {}
        for key, data, listed in part_files(matrices, float16, packed=True):
            self._write(f"{PARTS}/{name}/{key}", data)
            files[key] = listed
        return files

    def finish(self, manifest: Manifest) -> None:
        self._write(METADATA, encoded(manifest.to_document()))
        self._archive.close()

    def _write(self, key: str, data: bytes) -> None:
        member = ZipInfo(key)  # undated, so that equal stores give equal files
        member.external_attr = 0o100644 << 16
        self._archive.writestr(member, data, ZIP_DEFLATED if key.endswith(METADATA) else ZIP_STORED)


@contextmanager
def zip_writer(file: BinaryIO) -> Iterator[ZipWriter]:
    with ZipFile(file, "w") as archive:
        yield ZipWriter(archive)
