"""Writing one part as a Zarr group.

Zarr's own writer follows the user's settings of format, order, codecs and more, which are the whole process's. This one
knows the few layouts of `schemas/array.json`, so that equal parts are equal files everywhere.
"""

import math
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import google_crc32c
import numpy as np

from jaxdisc_storage.arrays import IMPORTING_CODECS
from jaxdisc_storage.dialogue import Dialogue
from jaxdisc_storage.documents import METADATA, digest, encoded, group
from jaxdisc_storage.files import described
from jaxdisc_storage.manifest import Listed
from jaxdisc_storage.matrices import BY_UNIT, Matrices, offsets

CHUNK_CELLS = 16_384
# Reading costs by the chunk, so a build keeps a layer's heads together. A pack is read from afar, by the byte.
_PACKED_HEADS = 4
# Its blocks are small enough that even zeros stay within `arrays.MAX_EXPANSION`.
_BLOSC = {"cname": "zstd", "clevel": 3, "shuffle": "shuffle", "blocksize": 2**15}
BYTES = {"name": "bytes", "configuration": {"endian": "little"}}
_CRC32C = {"name": "crc32c"}


def part_name(dialogues: Sequence[Dialogue]) -> str:
    """Named by content, so that a resumed build knows its parts."""
    return digest([dialogue.to_record() for dialogue in dialogues])[:16]


def arrays_of(
    matrices: Matrices, float16: bool, packed: bool
) -> Iterator[tuple[str, np.ndarray, list[str], tuple[int, ...]]]:
    """Each array's name, values, dimensions and chunk shape."""
    for name in BY_UNIT:
        yield name, getattr(matrices, name).astype(np.int32), ["unit"], matrices.count.shape
    if matrices.vectors is not None:
        yield "vectors", matrices.vectors.astype(np.float16), ["unit", "feature"], matrices.vectors.shape
    _, heads, cells = matrices.cells.shape
    width = math.ceil(cells / math.ceil(cells / CHUNK_CELLS))  # even chunks: the last is not mostly padding
    values = matrices.cells.astype(np.float16 if float16 else np.float32, copy=False)
    yield "attention", values, ["layer", "head", "cell"], (1, _heads_a_chunk(heads, packed), width)


def array_document(
    values: np.ndarray, dimensions: list[str], chunks: Sequence[int], codecs: list[Any], fill_value: int | str = 0
) -> dict[str, Any]:
    """The `zarr.json` of an array."""
    return {
        "zarr_format": 3,
        "node_type": "array",
        "shape": values.shape,
        "data_type": values.dtype.name,
        "dimension_names": dimensions,
        "fill_value": fill_value,
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": chunks}},
        "chunk_key_encoding": {"name": "default", "configuration": {"separator": "/"}},
        "codecs": codecs,
    }


def write_part(folder: Path, matrices: Matrices, float16: bool) -> dict[str, Listed]:
    """Write the group to disk, and return what the manifest lists of each of its files."""
    files = {}
    for key, data, listed in part_files(matrices, float16, packed=False):
        files[key] = listed
        (path := folder / key).parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
    return files


def part_files(matrices: Matrices, float16: bool, packed: bool) -> Iterator[tuple[str, bytes, Listed]]:
    """Each file's key and content, and what the manifest lists of it. Every chunk is there, and ends in a checksum."""

    def whole(key: str, data: bytes) -> tuple[str, bytes, Listed]:
        return key, data, described(data)

    yield whole(METADATA, encoded(group(dialogues=[dialogue.to_record() for dialogue in matrices.dialogues])))
    for name, values, dimensions, chunks in arrays_of(matrices, float16, packed):
        blosc = {"name": "blosc", "configuration": _BLOSC | {"typesize": values.itemsize}}
        codecs = [BYTES, *[blosc] * packed, _CRC32C]
        if name != "attention":
            yield whole(f"{name}/{METADATA}", encoded(array_document(values, dimensions, chunks, codecs)))
            yield whole(f"{name}/c{'/0' * values.ndim}", b"".join(_chunk(values, packed)))
            continue
        inner = {"chunk_shape": chunks, "codecs": codecs, "index_codecs": [BYTES, _CRC32C], "index_location": "end"}
        sharding = {"name": "sharding_indexed", "configuration": inner}
        _, heads, width = chunks
        document = array_document(values, dimensions, (*values.shape[:2], width), [sharding], "NaN")
        yield whole(f"{name}/{METADATA}", encoded(document))
        for number, start in enumerate(range(0, values.shape[2], width)):
            data, checksums = _shard(values[..., start : start + width], heads, width, packed)
            yield f"{name}/c/0/0/{number}", data, described(data) | {"crc32c": checksums}


def _shard(cells: np.ndarray, heads: int, width: int, packed: bool) -> tuple[bytes, str]:
    """Its chunks by layer and head, then their index; and the chunks' checksums."""
    if lacking := width - cells.shape[2]:
        cells = np.pad(cells, [(0, 0), (0, 0), (0, lacking)], constant_values=np.nan)
    pieces = [layer[start : start + heads] for layer in cells for start in range(0, len(layer), heads)]
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        chunks = list((threads.map if packed else map)(lambda piece: _chunk(piece, packed), pieces))
    sizes = [sum(map(len, chunk)) for chunk in chunks]
    index = _chunk(np.stack([offsets(sizes)[:-1], sizes], axis=1), packed=False)
    return b"".join(data for chunk in [*chunks, index] for data in chunk), b"".join(end for _, end in chunks).hex()


def _chunk(values: np.ndarray, packed: bool) -> tuple[Any, bytes]:
    """Its bytes, and their checksum."""
    values = np.ascontiguousarray(values, values.dtype.newbyteorder("<"))
    data = values.reshape(-1).view(np.uint8)
    if packed:
        with IMPORTING_CODECS:
            from numcodecs import blosc

        blosc.use_threads = False  # as Zarr sets it: Blosc's own threads write in any order, and heed the environment
        data = blosc.compress(values, b"zstd", _BLOSC["clevel"], blosc.SHUFFLE, _BLOSC["blocksize"])
    return data, google_crc32c.value(data).to_bytes(4, "little")


def _heads_a_chunk(heads: int, packed: bool) -> int:
    return math.gcd(heads, _PACKED_HEADS) if packed else heads
