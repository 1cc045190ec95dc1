"""Reading one part: some dialogues and their arrays."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np

from jaxdisc_storage.arrays import Array, CheckedFiles
from jaxdisc_storage.dialogue import Dialogue
from jaxdisc_storage.documents import METADATA, attribute, breach
from jaxdisc_storage.errors import DamageError
from jaxdisc_storage.files import Files
from jaxdisc_storage.manifest import Manifest, PartEntry
from jaxdisc_storage.matrices import BY_UNIT, Matrices, are_runs, offsets

P = ParamSpec("P")
T = TypeVar("T")


def _afresh_if_damaged(read: Callable[Concatenate[Part, P], T]) -> Callable[Concatenate[Part, P], T]:
    """The damage may be the cache's alone, or have been repaired since it was cached."""

    @wraps(read)
    def attempt(part: Part, /, *arguments: P.args, **options: P.kwargs) -> T:
        try:
            return read(part, *arguments, **options)
        except DamageError:
            if not part.source.forget():
                raise
        return read(part, *arguments, **options)

    return attempt


class Part:
    """It checks all that it reads."""

    def __init__(self, source: Files, manifest: Manifest, entry: PartEntry) -> None:
        self.source = source
        self.manifest = manifest
        self.entry = entry
        self._files = CheckedFiles(source, entry)

    @cached_property
    @_afresh_if_damaged
    def dialogues(self) -> tuple[Dialogue, ...]:
        records = attribute(self._files.document(METADATA), "dialogues")
        name = self._files.name(METADATA)
        if not isinstance(records, list):
            raise DamageError(name, "it holds no dialogues")
        for record in records:
            if reason := flaw(record):
                raise DamageError(name, reason)
        dialogues = tuple(map(Dialogue.from_record, records))
        if [dialogue.key for dialogue in dialogues] != self.entry.ids:
            raise DamageError(name, "its dialogues are not those that the manifest lists")
        return dialogues

    @cached_property
    @_afresh_if_damaged
    def by_unit(self) -> dict[str, np.ndarray]:
        shape = [int(self._unit_offsets[-1])]
        arrays = {name: Array(self._files, name, shape, "int32").read(np.int32) for name in BY_UNIT}
        if not are_runs(self.dialogues, **arrays):
            raise DamageError(self._files.name("count"), "its rows are no runs of columns within their dialogues")
        return arrays

    @_afresh_if_damaged
    def read(self, indices: Sequence[int], layers: range, heads: range, vectors: bool) -> Matrices:
        """The dialogues at `indices`, from the chunks between the first and the last of them."""
        cell_offsets = offsets(self.by_unit["count"])[self._unit_offsets]
        start = int(cell_offsets[min(indices)])
        stop = int(cell_offsets[max(indices) + 1])
        cells = self._attention.read(np.float32, layers, heads, range(start, stop))
        if np.any(np.diff(indices) != 1):
            cells = cells.take(_members(cell_offsets, indices) - start, axis=-1)
        units = _members(self._unit_offsets, indices)
        by_unit = {name: values[units] for name, values in self.by_unit.items()}
        if vectors and self.manifest.identity.vector_layer is not None:
            shape = [int(self._unit_offsets[-1]), None]
            by_unit["vectors"] = Array(self._files, "vectors", shape, "float16").read(np.float32)[units]
        return Matrices(tuple(self.dialogues[index] for index in indices), cells=cells, **by_unit)

    def tokens(self, index: int) -> np.ndarray:
        """Of each unit of one dialogue."""
        return self.by_unit["tokens"][self._unit_offsets[index] : self._unit_offsets[index + 1]]

    @cached_property
    def _unit_offsets(self) -> np.ndarray:
        return offsets([len(dialogue.units) for dialogue in self.dialogues])

    @cached_property
    def _attention(self) -> Array:
        identity = self.manifest.identity
        cells = int(self.by_unit["count"].sum(dtype=np.int64))
        dtype = "float16" if self.manifest.packing.float16 else "float32"
        return Array(self._files, "attention", [len(identity.layers), identity.heads, cells], dtype)


def faults(source: Files, manifest: Manifest, entry: PartEntry) -> list[DamageError]:
    """Each file of a part that is not as listed; or, if all are, what keeps the part from being read."""
    part = Part(source, manifest, entry)
    identity = manifest.identity
    found = []
    for key in entry.files:
        try:
            part._files.hold(key)
        except DamageError as fault:
            found.append(DamageError(*fault.args))  # without its traceback, which would keep the part in memory
    if found:
        return found

    try:
        for layer in range(len(identity.layers)):
            part.read(range(len(entry.ids)), range(layer, layer + 1), range(identity.heads), vectors=not layer)
    except DamageError as fault:
        found.append(DamageError(*fault.args))
    return found


def flaw(record: Any) -> str | None:
    """Why a store may not hold this record, if so."""
    if reason := breach("dialogue", record):
        return reason
    units = [*record.get("labelled", ()), *(link[end] for link in record.get("relations", ()) for end in "xy")]
    return f"{record['id']!r} links a unit that it lacks" if max(units, default=0) >= len(record["edus"]) else None


def _members(bounds: np.ndarray, indices: Sequence[int]) -> np.ndarray:
    return np.concatenate([np.arange(bounds[index], bounds[index + 1]) for index in indices])
