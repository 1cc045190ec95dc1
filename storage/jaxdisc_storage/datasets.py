"""A store as an xarray Dataset, whose attention is read when its values are asked for."""

from collections.abc import Callable, Sequence
from functools import partial
from math import prod
from typing import Any

import numpy as np
import xarray
from xarray.backends import BackendArray
from xarray.core import indexing

from jaxdisc_storage.dialogue import Dialogue
from jaxdisc_storage.errors import InputError
from jaxdisc_storage.matrices import MAX_DENSE_BYTES, positions

_PAIRS = ("query", "key")


def dataset_of(store: Any, split: str | None) -> xarray.Dataset:
    """See `Store.to_xarray`."""
    dialogues = store.dialogues(split)
    ids = [dialogue.key for dialogue in dialogues]
    sizes = np.array([len(dialogue.units) for dialogue in dialogues], np.int64)
    units = np.arange(sizes.max(initial=0))
    layers = np.array(store.identity.layers)
    heads = np.arange(store.identity.heads)

    def lazy(read: Callable[..., np.ndarray], dtype: type, **axes: Sequence[Any] | np.ndarray) -> xarray.Variable:
        array = _Lazy(read, tuple(map(len, axes.values())), dtype)
        return xarray.Variable(list(axes), indexing.LazilyIndexedArray(array))

    pairs = dict.fromkeys(_PAIRS, units)
    variables = {
        "attention": lazy(partial(_attention, store, ids), np.float32, dialogue=ids, layer=layers, head=heads, **pairs),
        "linked": lazy(partial(_linked, dialogues), np.bool_, dialogue=ids, **pairs),
        "tokens": lazy(partial(_tokens, store, ids), np.int32, dialogue=ids, unit=units),
        "speaker": lazy(partial(_of_units, dialogues, "speaker"), np.object_, dialogue=ids, unit=units),
        "text": lazy(partial(_of_units, dialogues, "text"), np.object_, dialogue=ids, unit=units),
    }
    labels = {"dialogue": ids, "layer": layers, "head": heads, "unit": units, **pairs}
    by_dialogue = {"split": ("dialogue", [dialogue.split for dialogue in dialogues]), "units": ("dialogue", sizes)}
    return xarray.Dataset(variables, labels | by_dialogue, {"model": store.identity.model})


class _Lazy(BackendArray):
    """`read` takes a rising array of places, which is never empty, for each axis."""

    def __init__(self, read: Callable[..., np.ndarray], shape: tuple[int, ...], dtype: type) -> None:
        self._read = read
        self.shape = shape
        self.dtype: np.dtype = np.dtype(dtype)

    def __getitem__(self, key: Any) -> Any:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.OUTER, self._values)

    def _values(self, key: tuple[Any, ...]) -> np.ndarray:
        wanted = [np.arange(size)[index] for size, index in zip(self.shape, key, strict=True)]
        shape = [len(places) for places in wanted if places.ndim]
        if (size := prod(shape) * self.dtype.itemsize) > MAX_DENSE_BYTES:
            raise InputError(
                f"These values would take {size / 2**30:,.1f} GiB, over the limit of {MAX_DENSE_BYTES >> 30} GiB. "
                "Select fewer dialogues, layers or heads first, or work through them with Dask: .chunk(dialogue=1)."
            )
        if not size:
            return np.empty(shape, self.dtype)
        distinct = [np.unique(places) for places in wanted]
        values = self._read(*distinct)
        for axis, (places, rising) in enumerate(zip(wanted, distinct, strict=True)):
            if not np.array_equal(places.ravel(), rising):
                values = values.take(rising.searchsorted(places), axis)
        return values.reshape(shape)


def _attention(store: Any, ids: list[str], *wanted: np.ndarray) -> np.ndarray:
    dialogues, layers, heads, queries, keys = wanted
    values = np.full(tuple(map(len, wanted)), np.nan, np.float32)
    targets = iter(values)
    spans = [range(places[0], places[-1] + 1) for places in (layers, heads)]
    chosen = np.ix_(layers - layers[0], heads - heads[0])
    for matrices in store._read([ids[at] for at in dialogues], *spans):
        cells = matrices.cells if matrices.cells.shape[:2] == values.shape[1:3] else matrices.cells[chosen]
        for start, stop in zip(matrices.unit_offsets, matrices.unit_offsets[1:], strict=False):
            rows, columns = positions(matrices.first[start:stop], matrices.count[start:stop])
            rows, columns = _places(queries, stop - start)[rows], _places(keys, stop - start)[columns]
            kept = np.flatnonzero((rows >= 0) & (columns >= 0))
            next(targets)[..., rows[kept], columns[kept]] = cells[..., matrices.cell_offsets[start] + kept]
    return values


def _places(wanted: np.ndarray, units: int) -> np.ndarray:
    """Where each of a dialogue's units stands among those wanted, or -1."""
    places = np.full(units, -1)
    within = wanted[wanted < units]
    places[within] = np.arange(len(within))
    return places


def _linked(dialogues: Sequence[Dialogue], wanted: np.ndarray, parents: np.ndarray, others: np.ndarray) -> np.ndarray:
    values = np.zeros((len(wanted), len(parents), len(others)), bool)
    for target, dialogue in zip(values, (dialogues[at] for at in wanted), strict=True):
        rows, columns = _places(parents, len(dialogue.units)), _places(others, len(dialogue.units))
        known = dialogue.labelled_units
        for link in dialogue.links or ():
            if link.dependent in known and min(place := (rows[link.parent], columns[link.dependent])) >= 0:
                target[place] = True
    return values


def _tokens(store: Any, ids: list[str], wanted: np.ndarray, units: np.ndarray) -> np.ndarray:
    values = np.zeros((len(wanted), len(units)), np.int32)
    for target, at in zip(values, wanted, strict=True):
        tokens = store._tokens(ids[at])
        own = tokens[units[units < len(tokens)]]
        target[: len(own)] = own
    return values


def _of_units(dialogues: Sequence[Dialogue], field: str, wanted: np.ndarray, units: np.ndarray) -> np.ndarray:
    own = (dialogues[at].units for at in wanted)
    return np.array([[getattr(said[at], field) if at < len(said) else "" for at in units] for said in own], object)
