"""Reading an array of a part.

Zarr's own reader takes a missing shard for fill values, runs whatever codecs the metadata names, and allocates
whatever it claims. This one knows the few layouts of `schemas/array.json`, and allocates only for chunks in hand.
"""

import math
import struct
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from threading import Lock
from typing import Any

import google_crc32c
import numpy as np

from jaxdisc_storage.documents import MAX_DOCUMENT, METADATA, breach, parse
from jaxdisc_storage.errors import DamageError
from jaxdisc_storage.files import File, Files, InMemory, check_size, described
from jaxdisc_storage.manifest import PARTS, Listed, PartEntry

MAX_EXPANSION = 2048  # of a compressed chunk. Deflate cannot pass 1,032
_CRC = 4  # bytes
_BLOSC = struct.Struct("<4xI4xI")  # the sizes before and after compression

# A second thread that met numcodecs half imported would fail.
IMPORTING_CODECS = Lock()

Place = tuple[int, ...]  # on a grid of chunks


class CheckedFiles:
    """A part's files, as far as the manifest lists them."""

    def __init__(self, files: Files, entry: PartEntry) -> None:
        self._files = files
        self._folder = f"{PARTS}/{entry.name}"
        self.listed = entry.files
        self._held: dict[str, File] = {}

    def name(self, key: str) -> str:
        return f"{self._files.name}/{self._folder}/{key}"

    def listing(self, key: str) -> Listed:
        if key not in self.listed:
            raise DamageError(self.name(key), "the manifest does not list it")
        return self.listed[key]

    def ranges(self, key: str, ranges: list[tuple[int, int]]) -> list[bytes]:
        """These are for the caller to check."""
        with self._opened(key) as file:
            pieces = [file.read(start, stop) for start, stop in ranges]
        if any(len(piece) != stop - start for piece, (start, stop) in zip(pieces, ranges, strict=True)):
            raise DamageError(self.name(key), f"it has fewer than its {self.listed[key]['size']} bytes")
        return pieces

    def whole(self, key: str) -> bytes:
        (data,) = self.ranges(key, [(0, self.listing(key)["size"])])
        if key not in self._held and described(data)["sha256"] != self.listed[key]["sha256"]:
            raise DamageError(self.name(key), "its checksum does not match")
        return data

    def document(self, key: str) -> Any:
        if self.listing(key)["size"] > MAX_DOCUMENT:
            raise DamageError(self.name(key), f"it is listed as over {MAX_DOCUMENT >> 20} MiB")
        return parse(self.whole(key), self.name(key))

    def hold(self, key: str) -> None:
        """Check all of a file, and keep it in memory."""
        with self._opened(key) as file:
            check_size(file, self.listed[key], self.name(key))
        self._held[key] = InMemory(self.whole(key))

    @contextmanager
    def _opened(self, key: str) -> Iterator[File]:
        try:
            yield self._held.get(key) or self._files.open(f"{self._folder}/{key}", self.listing(key))
        except FileNotFoundError:
            raise DamageError(self.name(key), "it is missing") from None


class Array:
    """One array of a part, whose metadata has been checked."""

    def __init__(self, files: CheckedFiles, name: str, shape: Sequence[int | None], dtype: str) -> None:
        """It must have this `dtype` and `shape`, where None is any length."""
        self._files = files
        self._name = name
        key = f"{name}/{METADATA}"
        metadata = files.document(key)
        if reason := breach("array", metadata):
            raise DamageError(files.name(key), reason)
        self.shape = metadata["shape"]
        self._dtype = np.dtype(metadata["data_type"]).newbyteorder("<")
        self._file_shape = metadata["chunk_grid"]["configuration"]["chunk_shape"]
        codecs = metadata["codecs"]
        self._sharded = codecs[0]["name"] == "sharding_indexed"
        inner = codecs[0]["configuration"] if self._sharded else {"chunk_shape": self._file_shape, "codecs": codecs}
        self._chunk_shape = inner["chunk_shape"]
        self._codecs = [codec["name"] for codec in inner["codecs"]]

        if (
            metadata["data_type"] != dtype
            or not len(shape) == len(self.shape) == len(self._file_shape) == len(self._chunk_shape)
            or any(wanted not in (None, size) for wanted, size in zip(shape, self.shape, strict=True))
        ):
            raise DamageError(files.name(key), f"its shape or type is not the {dtype} {tuple(shape)} of its part")
        self._inner = [outer // inner for outer, inner in zip(self._file_shape, self._chunk_shape, strict=True)]
        needed = math.prod(-(-size // length) for size, length in zip(self.shape, self._file_shape, strict=True))
        if np.mod(self._file_shape, self._chunk_shape).any() or needed > len(files.listed):
            raise DamageError(files.name(key), "its chunks are not those that the manifest lists")

    def read(self, dtype: type, *wanted: range) -> np.ndarray:
        """The values in a range of each of the first axes."""
        ranges = [*wanted, *map(range, self.shape[len(wanted) :])]
        grid = [_touched(span, length) for span, length in zip(ranges, self._chunk_shape, strict=True)]
        chunks = [chunk for place in product(*map(_touched, grid, self._inner)) for chunk in self._fetch(place, grid)]
        size = math.prod(self._chunk_shape) * self._dtype.itemsize
        for key, _, data in chunks:
            if size > len(data) * (MAX_EXPANSION if len(self._codecs) > 2 else 1):
                raise DamageError(self._files.name(key), "a chunk is too small for its shape")

        values: np.ndarray = np.empty([len(span) for span in ranges], dtype)
        for key, place, data in chunks:
            source = []
            target = []
            for index, length, span in zip(place, self._chunk_shape, ranges, strict=True):
                start = max(index * length, span.start)
                stop = min((index + 1) * length, span.stop)
                source.append(slice(start - index * length, stop - index * length))
                target.append(slice(start - span.start, stop - span.start))
            try:
                values[tuple(target)] = self._decode(data, size).reshape(self._chunk_shape)[tuple(source)]
            except (ValueError, RuntimeError, struct.error, zlib.error) as error:
                raise DamageError(self._files.name(key), f"a chunk does not decode ({error})") from error
        return values

    def _fetch(self, place: Place, grid: list[range]) -> Iterator[tuple[str, Place, np.ndarray]]:
        """The chunks of `grid` that one file holds, checked but not decoded."""
        key = "/".join([self._name, "c", *map(str, place)])
        if not self._sharded:
            yield key, place, np.frombuffer(self._files.whole(key), np.uint8)
            return
        listed = self._files.listing(key)
        count = math.prod(self._inner)
        end = listed["size"] - 16 * count - _CRC
        index = np.frombuffer(self._files.ranges(key, [(max(end, 0), listed["size"])])[0], np.uint8)
        if end < 0 or not _ends_in_its_checksum(index):
            raise DamageError(self._files.name(key), "its index does not match its checksum")
        extents = index[:-_CRC].view("<u8").reshape(count, 2).tolist()

        within = [
            range(max(span.start, at * length), min(span.stop, (at + 1) * length))
            for span, at, length in zip(grid, place, self._inner, strict=True)
        ]
        places = list(product(*within))
        numbers = np.ravel_multi_index(tuple(np.transpose(places)), self._inner, mode="wrap").tolist()
        chunks = sorted((extents[n][0], extents[n][1], n, at) for n, at in zip(numbers, places, strict=True))
        runs: list[tuple[int, int]] = []  # neighbours are read together
        for offset, size, *_ in chunks:
            if size <= _CRC or offset + size > end or (runs and offset < runs[-1][1]):
                raise DamageError(self._files.name(key), "its index lacks a chunk, or has one out of place")
            if runs and runs[-1][1] == offset:
                runs[-1] = (runs[-1][0], offset + size)
            else:
                runs.append((offset, offset + size))

        pieces = dict(zip((start for start, _ in runs), self._files.ranges(key, runs), strict=True))
        start = 0
        for offset, size, number, at in chunks:
            start = offset if offset in pieces else start
            data = np.frombuffer(pieces[start], np.uint8, size, offset - start)
            # A sound chunk from another shard or store has its own checksum, but not the manifest's.
            foreign = "crc32c" in listed and listed["crc32c"][8 * number : 8 * number + 8] != bytes(data[-_CRC:]).hex()
            if foreign or not _ends_in_its_checksum(data):
                raise DamageError(self._files.name(key), "a chunk does not match its checksum")
            yield key, at, data

    def _decode(self, data: np.ndarray, size: int) -> np.ndarray:
        if self._codecs[-1] != "crc32c":  # HDF5's shuffle and deflate
            planes = np.frombuffer(zlib.decompressobj().decompress(data.data, size), np.uint8)
            return np.stack(list(planes.reshape(self._dtype.itemsize, -1)), axis=-1).view(self._dtype)
        data = data[:-_CRC]
        if "blosc" not in self._codecs:
            return data.view(self._dtype)
        with IMPORTING_CODECS:
            from numcodecs import blosc

        if _BLOSC.unpack_from(data.data) != (size, len(data)):  # Blosc believes its header
            raise ValueError("its header has other sizes")
        return np.frombuffer(blosc.decompress(data), self._dtype)


def _touched(span: range, length: int) -> range:
    """Which pieces of this length hold some of `span`."""
    return range(span.start // length, (span.stop - 1) // length + 1)


def _ends_in_its_checksum(data: np.ndarray) -> bool:
    return google_crc32c.value(data[:-_CRC]) == int.from_bytes(bytes(data[-_CRC:]), "little")
