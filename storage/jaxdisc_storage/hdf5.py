"""A store as one HDF5 file.

h5py writes it, and reads it as ordinary datasets. jaxdisc reads each chunk at the offset that the manifest gives,
since the HDF5 library can hang or crash on a damaged file, and follows links to other files.
"""

from __future__ import annotations

import hashlib
import io
import struct
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, BinaryIO

import numpy as np

from jaxdisc_storage.documents import MAX_DOCUMENT, METADATA, encoded, group
from jaxdisc_storage.errors import DamageError, InputError, InputWarning
from jaxdisc_storage.files import BLOCK, File, Files, Stretch, described
from jaxdisc_storage.manifest import PARTS, Listed, Manifest
from jaxdisc_storage.matrices import Matrices
from jaxdisc_storage.zarr_parts import BYTES, array_document, arrays_of

HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_MARK = b"jaxdisc1"
_TRAILER = struct.Struct("<8sQQ32s")  # the mark, the manifest's offset and size, and the SHA-256 of all before
_LEVEL = 4

# For a file that has lost its trailer. No text in a document can pass for these, since its quotes are escaped.
_PART_OPENING = b'{"attributes":{"dialogues":'
_MANIFEST_OPENING = b'{"attributes":{"jaxdisc":'
_GROUP_CLOSING = b',"node_type":"group","zarr_format":3}'
_FIRST_PART_WITHIN = 2**14  # bytes
_END_IN_SUPERBLOCK = {0: 40, 1: 44, 2: 28, 3: 28}  # by the superblock's version


class Hdf5(Files):
    def __init__(self, file: File, name: str) -> None:
        self.name = name
        self._file = file
        trailer = file.read(max(file.size - _TRAILER.size, 0), file.size)
        if len(trailer) == _TRAILER.size and trailer.startswith(_MARK):
            _, offset, size, self._sha256 = _TRAILER.unpack(trailer)
            self._manifest = {"offset": offset, "size": size}
            self._end = file.size - _TRAILER.size
        elif _is_pack_without_trailer(file) and (place := _find_manifest(file)):
            self._sha256 = None
            self._manifest = place
            self._end = file.size
            self.cacheable = False
        else:
            raise DamageError(
                name, "it does not end as `jaxdisc pack` leaves it: it was cut or changed, or is no store"
            )

    def open(self, key: str, listed: Listed | None) -> File:
        place = self._manifest if key == METADATA else listed
        if not place or place.get("offset", self._end) + place["size"] > self._end:
            raise FileNotFoundError(key)
        return Stretch(self._file, place["offset"], place["size"])

    def check(self) -> None:
        if self._sha256 is None:
            message = (
                f"{self.name} lost its checksum of the whole file when another program opened it for writing, so only "
                "what jaxdisc reads is checked. `jaxdisc pack` makes a copy that has one."
            )
            warnings.warn(message, InputWarning, stacklevel=3)
            return
        sha256 = hashlib.sha256()
        for start in range(0, self._end, BLOCK):
            sha256.update(self._file.read(start, min(start + BLOCK, self._end)))
        if sha256.digest() != self._sha256:
            raise DamageError(self.name, "the checksum of the whole file does not match")


def _is_pack_without_trailer(file: File) -> bool:
    """On closing a file that it could write to, the library cuts it at the end that its superblock gives."""
    start = file.read(0, _FIRST_PART_WITHIN)
    if _PART_OPENING not in start:
        return False
    version = start[len(HDF5_SIGNATURE)]
    at = _END_IN_SUPERBLOCK.get(version)
    return at is not None and int.from_bytes(start[at : at + 8], "little") == file.size


def _find_manifest(file: File) -> Listed | None:
    """It was written last, so only what another program has added lies after it."""
    block = min(BLOCK, 2**16)
    stop = file.size
    while stop > 0:
        start = max(stop - block, 0)
        found = file.read(start, stop + len(_MANIFEST_OPENING)).rfind(_MANIFEST_OPENING)
        if found >= 0:
            return _document_at(file, start + found)
        stop = start
        block = min(2 * block, BLOCK)
    return None


def _document_at(file: File, offset: int) -> Listed | None:
    for size in range(0, min(file.size - offset, MAX_DOCUMENT), BLOCK):
        start = offset + size
        found = file.read(start, start + BLOCK + len(_GROUP_CLOSING)).find(_GROUP_CLOSING)
        if found >= 0:
            return {"offset": offset, "size": size + found + len(_GROUP_CLOSING)}
    return None


class _Forgiving(io.FileIO):
    """The HDF5 library crashes after a write that failed, so the failure is kept from it until `check`."""

    _error: OSError | None = None

    def write(self, data: Any) -> int:
        rest = memoryview(data)
        with self._noting():
            while rest:
                rest = rest[super().write(rest) :]
        return len(data)

    def truncate(self, size: int | None = None) -> int:
        with self._noting():
            super().truncate(size)
        return size or 0

    def check(self) -> None:
        if self._error:
            raise self._error

    @contextmanager
    def _noting(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._error = OSError(error.errno, error.strerror)  # its traceback would keep the library's buffers


class Hdf5Writer:
    """The library runs in a thread of its own, where Ctrl-C cannot make a write fail."""

    def __init__(self, file: Any, stream: _Forgiving, thread: ThreadPoolExecutor) -> None:
        self._file = file
        self._stream = stream
        self._thread = thread

    def add(self, name: str, matrices: Matrices, float16: bool) -> dict[str, Listed]:
        return self._run(self._add, name, matrices, float16)

    def finish(self, manifest: Manifest) -> None:
        self._run(self._finish, manifest)

    def _run(self, step: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return self._thread.submit(step, *arguments).result()
        finally:
            self._stream.check()

    def _add(self, name: str, matrices: Matrices, float16: bool) -> dict[str, Listed]:
        part = self._file.create_group(f"{PARTS}/{name}")
        records = [dialogue.to_record() for dialogue in matrices.dialogues]
        files = {METADATA: _write_document(part, METADATA, group(dialogues=records))}
        for array, values, dimensions, chunks in arrays_of(matrices, float16, packed=True):
            dataset = part.create_dataset(array, data=values, chunks=chunks, shuffle=True, compression=_LEVEL)
            for axis, dimension in zip(dataset.dims, dimensions, strict=True):
                axis.label = dimension
            files[f"{array}/{METADATA}"] = _write_document(part, f"{array}.json", _as_zarr(values, dimensions, chunks))
            self._file.flush()  # chunks have no offset before
            for index in np.ndindex(*(-(-size // chunk) for size, chunk in zip(values.shape, chunks, strict=True))):
                corner = tuple(np.multiply(index, chunks).tolist())
                listed = described(dataset.id.read_direct_chunk(corner)[1])
                offset = dataset.id.get_chunk_info_by_coord(corner).byte_offset
                files["/".join([array, "c", *map(str, index)])] = listed | {"offset": offset}
        return files

    def _finish(self, manifest: Manifest) -> None:
        place = _write_document(self._file, METADATA, manifest.to_document())
        self._file.close()
        self._stream.seek(0)
        sha256 = hashlib.file_digest(self._stream, "sha256").digest()
        self._stream.write(_TRAILER.pack(_MARK, place["offset"], place["size"], sha256))


@contextmanager
def hdf5_writer(destination: BinaryIO) -> Iterator[Hdf5Writer]:
    try:
        import h5py
    except ImportError as error:
        raise InputError("Writing HDF5 needs h5py. Install jaxdisc's `hdf5` extra, or pack to a .zip.") from error
    with _Forgiving(destination.fileno(), "r+", closefd=False) as stream, ThreadPoolExecutor(1) as thread:
        file = thread.submit(h5py.File, stream, "w").result()
        try:
            yield Hdf5Writer(file, stream, thread)
        finally:
            thread.submit(file.close).result()


def _write_document(parent: Any, name: str, document: Any) -> Listed:
    data = encoded(document)
    return described(data) | {"offset": parent.create_dataset(name, data=np.bytes_(data)).id.get_offset()}


def _as_zarr(values: np.ndarray, dimensions: list[str], chunks: tuple[int, ...]) -> dict[str, Any]:
    """The dataset, in Zarr's words."""
    shuffle = {"name": "numcodecs.shuffle", "configuration": {"elementsize": values.itemsize}}
    deflate = {"name": "numcodecs.zlib", "configuration": {"level": _LEVEL}}
    return array_document(values, dimensions, chunks, [BYTES, shuffle, deflate])
