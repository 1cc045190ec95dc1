"""The files of the small learnt models: NumPy archives with a format version."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from jaxdisc.conversations.words import slots
from jaxdisc_storage import InputError

VERSION = 1
_BITS = 20

Arrays = Mapping[str, np.ndarray]


def path_of(name: str) -> Path:
    return Path(__file__).with_name(f"{name}.npz")


def save(path: Path, arrays: Arrays) -> None:
    small = {name: values.astype(np.float16) if values.dtype.kind == "f" else values for name, values in arrays.items()}
    np.savez_compressed(path, version=VERSION, **small)  # type: ignore[arg-type]


@cache
def load(path: Path) -> Arrays:
    with np.load(path) as file:
        if file["version"] != VERSION:
            raise InputError(f"{path} has format version {file['version']}, not {VERSION}. Install jaxdisc again.")
        return {name: array.astype(np.float32) if array.dtype.kind == "f" else array for name, array in file.items()}


def layers(weights: Any, name: str, inputs: Any, xp: Any = np) -> Any:
    """Two dense layers, in NumPy or JAX."""
    hidden = xp.maximum(inputs @ weights[f"{name}_hidden"] + weights[f"{name}_hidden_bias"], 0)
    return hidden @ weights[f"{name}_out"] + weights[f"{name}_out_bias"]


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def logit(chances: Any) -> np.ndarray:
    chances = np.clip(chances, 1e-4, 1 - 1e-4)
    return np.log(chances / (1 - chances))


class Lookup:
    """From hashes to their places among `keys`, counted from 1. Any other hash has 0."""

    def __init__(self, keys: np.ndarray) -> None:
        self._order = np.argsort(keys)
        self._sorted = keys[self._order]
        self._keys = np.append(np.uint32(0), keys)
        self._table = np.zeros(2**_BITS, np.int32)
        own = slots(keys, _BITS)
        self._table[own] = np.arange(1, len(keys) + 1)
        self._table[own[self._table[own] != np.arange(1, len(keys) + 1)]] = -1  # shared by several

    def __call__(self, hashes: np.ndarray) -> np.ndarray:
        rows = self._table.take(slots(hashes, _BITS))
        shared = np.flatnonzero(rows < 0)
        rows[shared] = self._order.take(np.searchsorted(self._sorted, hashes[shared]), mode="clip") + 1
        return rows * (self._keys.take(rows) == hashes)
