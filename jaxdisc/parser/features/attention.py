"""A model's attention between units and their candidate parents."""

from collections.abc import Iterator, Sequence
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np

from jaxdisc.attention.encoder import Encoder
from jaxdisc.attention.tokens import check_dialogues
from jaxdisc.parser.batch import Batch
from jaxdisc.parser.stretches import Stretch
from jaxdisc_storage import Identity, Matrices, Store

Attention = Store | Sequence[Matrices]  # in memory, those of each stretch, whose layers start with those wanted

_FLOOR = 1e-4  # of attention's mass: below it is noise, and in float16, zero
_LONG = 500  # units of a dialogue, past which its layers are read one at a time


class LinkAttention(NamedTuple):
    # (units, candidates, directions · layers · heads): the logarithm of the share of one unit's attention that lands
    # on the other, back to the parent and then forward from it
    log_mass: np.ndarray
    stored: np.ndarray  # (units, candidates): whether the two shared a window
    vectors: np.ndarray  # (units, features)


def encoded(encoder: Encoder, stretches: Sequence[Stretch], progress: bool) -> Iterator[Matrices]:
    """Each stretch's. A parser also links units that share no window, and reads what the model cuts off."""

    def each(part: Matrices) -> list[Matrices]:
        starts = part.unit_offsets.tolist()
        return [_rows(part, start, len(own.units)) for start, own in zip(starts, part.dialogues, strict=False)]

    check_dialogues(stretches)
    return chain.from_iterable(map(each, encoder._encode(stretches, progress, warns=False)))


def link_attention(batch: Batch, steps: np.ndarray, source: Attention, wanted: Identity) -> LinkAttention:
    """For a chart's candidates, with the layers of `wanted`, and the vectors if it has any."""
    shape = (*steps.shape, 1 if wanted.causal else 2, len(wanted.layers), wanted.heads)
    log_mass = np.empty(shape, np.float32)
    stored = np.empty(steps.shape, bool)
    reads: dict[int | None, slice] = {None: slice(None)}  # a layer, or all, and its place in `log_mass`
    if isinstance(source, Store) and (batch.places.max() >= _LONG or wanted.layers != source.identity.layers):
        reads = {layer: slice(number, number + 1) for number, layer in enumerate(wanted.layers)}

    vectors: list[np.ndarray] = []
    for layer, depth in reads.items():
        with_vectors = wanted.vector_layer is not None and not vectors
        rows = slice(0)
        for matrices in _stored(source, batch.stretches, layer, with_vectors) if isinstance(source, Store) else source:
            rows = slice(rows.stop, rows.stop + len(matrices.tokens))
            stored[rows] = _write_log_mass(log_mass[rows, :, :, depth], matrices, steps[rows], batch.places[rows])
            if with_vectors and matrices.vectors is not None:
                vectors.append(matrices.vectors.astype(np.float16))  # as a store keeps them, for the same links
    joined = np.concatenate(vectors, dtype=np.float32) if vectors else np.empty((len(steps), 0), np.float32)
    return LinkAttention(log_mass.reshape(*steps.shape, -1), stored, joined)


def _stored(store: Store, stretches: Sequence[Stretch], layer: int | None, vectors: bool) -> Iterator[Matrices]:
    """Some stretches at a time. The store holds each as a part of its log."""
    if all(len(stretch.core) == len(stretch.units) for stretch in stretches):
        yield from store.matrices([stretch.key for stretch in stretches], layer, vectors=vectors)
        return
    for key, of_one_log in groupby(stretches, lambda stretch: stretch.key):
        (whole,) = store.matrices([key], layer, vectors=vectors)
        yield from (_rows(whole, stretch.start, len(stretch.units), stretch.start) for stretch in of_one_log)


def _rows(matrices: Matrices, start: int, size: int, first_column: int = 0) -> Matrices:
    """Some rows, whose columns then count from `first_column`."""
    rows = slice(start, start + size)
    cells = matrices.cells[..., matrices.cell_offsets[start] : matrices.cell_offsets[start + size]]
    vectors = None if matrices.vectors is None else matrices.vectors[rows]
    return Matrices(
        (), matrices.tokens[rows], matrices.first[rows] - first_column, matrices.count[rows], cells, vectors
    )


def _write_log_mass(out: np.ndarray, matrices: Matrices, steps: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Into (units, candidates, directions, layers, heads). Returns which links shared a window."""
    by_cell = np.ascontiguousarray(np.moveaxis(matrices.cells[: out.shape[3]], -1, 0))
    dependents = np.arange(len(steps))[:, None]
    first = dependents[:, 0] - places + matrices.first  # each row's first key, as a row
    directions = [(dependents, dependents - steps), (dependents - steps, dependents)]
    for direction, (queries, keys) in enumerate(directions[: out.shape[2]]):
        columns = keys - first[queries]
        stored = (steps > 0) & (columns >= 0) & (columns < matrices.count[queries])
        mass = by_cell[(matrices.cell_offsets[queries] + columns) * stored]
        mass *= (matrices.tokens[keys] * stored).astype(np.float32)[..., None, None]
        out[:, :, direction] = np.log(np.maximum(mass, _FLOOR, out=mass), out=mass)
    return stored
