"""Where weights come from: a checkpoint's files, or a seeded draw. Either gives one tensor at a time."""

import json
import math
import os
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import ml_dtypes
import numpy as np
from numpy.typing import DTypeLike
from safetensors import safe_open

from jaxdisc.models.checkpoint.pytorch_file import tensor_readers
from jaxdisc_storage import InputError

# A tensor's possible names and its shape -> its values.
Read = Callable[[Sequence[str], tuple[int, ...]], np.ndarray]

WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")  # each may be sharded, with an index
_ALIGNMENT = 64  # bytes
_FLOATS: dict[str, DTypeLike] = {"F32": "<f4", "F16": "<f2", "BF16": ml_dtypes.bfloat16}
_OLD_NAMES = {"LayerNorm.gamma": "LayerNorm.weight", "LayerNorm.beta": "LayerNorm.bias"}  # the first BERTs'
_OUTPUT_LAYERS = ("lm_head.weight", "lm_head.decoder.weight", "cls.predictions.decoder.weight")


class TensorFiles:
    def __init__(self, folder: Path, prefixes: Sequence[str], tied: bool) -> None:
        """`tied` says that the output layer is the tokens' table, which a file may then hold under that name alone."""
        self._folder = folder
        self._tensors: dict[str, tuple[Path, Callable[..., np.ndarray]]] = {}
        self.paths = _paths(folder)
        for path in self.paths:
            with _reading(path):
                readers = _safetensors(path) if path.suffix == ".safetensors" else tensor_readers(path)
            for name, reader in readers.items():
                name = name.removeprefix(next(filter(name.startswith, prefixes), ""))
                for old, new in _OLD_NAMES.items():
                    name = name.replace(old, new)
                if tied or name not in _OUTPUT_LAYERS:
                    self._tensors[name] = path, reader

    def __iter__(self) -> Iterator[str]:
        return iter(self._tensors)

    def read(self, names: Sequence[str], shape: tuple[int, ...] | None = None, mapped: bool = False) -> np.ndarray:
        """The first of `names` that is there, as float32. With `mapped`, in its own type and left on disk if it can."""
        name = next((name for name in names if name in self._tensors), None)
        if name is None:
            raise InputError(f"{self._folder} lacks the tensor {names[0]}. Save or download the model again.")
        path, reader = self._tensors[name]
        with _reading(path):
            tensor = reader(mapped=True) if mapped and path.suffix == ".safetensors" else reader()
        if shape not in (None, tensor.shape):
            raise InputError(
                f"{path}: {name} has shape {tensor.shape}, but config.json implies {shape}. "
                "Use the config that was saved with these weights."
            )
        return tensor if mapped else np.ascontiguousarray(tensor, np.float32)


def untrained(seed: int, spread: float, names: Sequence[str], shape: tuple[int, ...]) -> np.ndarray:
    """As transformers starts a model: normal matrices, no biases, and norms that scale by 1."""
    if len(shape) == 1:
        return np.full(shape, not names[0].endswith("bias"), np.float32)
    rng = np.random.default_rng([seed, zlib.crc32(names[0].encode())])
    return rng.standard_normal(shape, np.float32) * np.float32(spread)


def aligned(tensor: np.ndarray, dtype: DTypeLike) -> np.ndarray:
    """As `dtype` and at a multiple of 64 bytes, which JAX on a CPU takes over without a copy."""
    if tensor.dtype == dtype and tensor.ctypes.data % _ALIGNMENT == 0:
        return tensor
    copy = _empty(tensor.shape, dtype)
    copy[...] = tensor
    return copy


def _empty(shape: Sequence[int], dtype: DTypeLike) -> np.ndarray:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + _ALIGNMENT, np.uint8)
    return raw[-raw.ctypes.data % _ALIGNMENT :][:size].view(dtype).reshape(shape)


def shards_in(index: Path) -> list[str]:
    """The files that an index names, which may be called anything."""
    with _reading(index):
        return sorted(set(map(os.fspath, json.loads(index.read_bytes())["weight_map"].values())))


def _paths(folder: Path) -> list[Path]:
    for name in WEIGHT_FILES:
        if (folder / name).is_file():
            return [folder / name]
        if (index := folder / f"{name}.index.json").is_file():
            return [folder / shard for shard in shards_in(index)]
    raise InputError(f"{folder} has neither {' nor '.join(WEIGHT_FILES)}. Save or download the model again.")


def _safetensors(path: Path) -> dict[str, Callable[..., np.ndarray]]:
    with safe_open(path, "numpy") as checked, path.open("rb") as file:
        names = checked.keys()
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        start = file.tell()

    def read(name: str, mapped: bool = False) -> np.ndarray:
        entry = header[name]
        if mapped and entry["dtype"] in _FLOATS:
            return np.memmap(path, _FLOATS[entry["dtype"]], "r", start + entry["data_offsets"][0], (*entry["shape"],))
        if entry["dtype"] != "F32":
            # Opened for each tensor, or the pages that were read would stay in this process's memory.
            with safe_open(path, "numpy") as checked:
                return checked.get_tensor(name)
        # Straight to where it will stay: the library's array would have to be copied again.
        tensor = _empty(entry["shape"], "<f4")
        with path.open("rb") as file:
            file.seek(start + entry["data_offsets"][0])
            if file.readinto(tensor.data) < tensor.nbytes:
                raise EOFError("it was cut short while it was read")
        return tensor

    return {name: partial(read, name) for name in names}


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (MemoryError, PermissionError):
        raise
    except Exception as error:  # a damaged pickle can raise anything
        raise InputError(f"{path} cannot be read: {error}. Save or download the model again.") from error
