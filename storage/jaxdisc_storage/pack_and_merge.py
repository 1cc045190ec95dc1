"""Copying dialogues from stores to a new one: `pack` takes some of one store, and `merge` all of several."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from jaxdisc_storage.atomic import check_output, check_output_folder, is_stream, sparing, written_whole
from jaxdisc_storage.dialogue import Dialogue
from jaxdisc_storage.errors import NotFoundError, StoreError
from jaxdisc_storage.files import Files
from jaxdisc_storage.hdf5 import hdf5_writer
from jaxdisc_storage.locations import HDF5_SUFFIXES, PACK_SUFFIXES, Location, is_url, local_paths
from jaxdisc_storage.manifest import OMISSIBLE, Manifest, PartEntry
from jaxdisc_storage.matrices import Matrices
from jaxdisc_storage.omissions import dialogue_without, manifest_without
from jaxdisc_storage.parts import Part
from jaxdisc_storage.reader import Store, open_finished
from jaxdisc_storage.writer import StoreWriter, difference
from jaxdisc_storage.zarr_parts import part_name
from jaxdisc_storage.zips import zip_writer

Opened = tuple[Files, Manifest]


@dataclass(frozen=True)
class Excerpt:
    """Some dialogues of a part, with the settings of the store that they go to."""

    part: Part
    indices: Sequence[int]
    target: Manifest
    omitted: Sequence[str] = ()  # what is still to be taken out of them

    def dialogues(self) -> list[Dialogue]:
        start = self.part.entry.position
        return [dialogue_without(self.part.dialogues[index], self.omitted, start + index) for index in self.indices]

    def read(self) -> Matrices:
        identity = self.target.identity
        rows = [self.part.manifest.identity.layers.index(layer) for layer in identity.layers]
        # Neighbouring layers are read together.
        runs = [[row for _, row in run] for _, run in groupby(enumerate(rows), lambda pair: pair[1] - pair[0])]
        heads = range(identity.heads)
        vectors = identity.vector_layer is not None
        pieces = [self.part.read(self.indices, range(run[0], run[-1] + 1), heads, vectors) for run in runs]
        cells = np.concatenate([piece.cells for piece in pieces]) if pieces[1:] else pieces[0].cells
        return replace(pieces[0], dialogues=tuple(self.dialogues()), cells=cells)


def _check_destination(out: Location, inputs: Sequence[Location | Store], force: bool) -> None:
    path = Path(out)
    if is_url(out):
        raise StoreError(f"{out} cannot be written: only a local path can. Write it here, and upload it.")
    if not _names_a_pack(path):
        check_output_folder(path, inputs)
        StoreWriter.check_destination(path)
        return

    if path.is_dir() or is_stream(path):
        raise StoreError(f"{path} exists; it was left as it is. Choose a new name.")
    if path.parent.is_dir():
        check_output(path, inputs)
    else:
        check_output_folder(path, inputs)
    if path.exists() and not force:
        raise StoreError(f"{path} exists; it was left as it is. Choose a new name, or add --force to replace it.")


def _names_a_pack(path: Path) -> bool:
    return path.suffix.lower() in PACK_SUFFIXES


def _copy(excerpts: Iterable[Excerpt], target: Manifest, path: Path, force: bool) -> Store:
    if _names_a_pack(path):
        with sparing([] if force else [path]):
            _to_file(excerpts, target, path)
    else:
        _to_folder(excerpts, target, path)
    return Store(path)


def _to_folder(excerpts: Iterable[Excerpt], target: Manifest, path: Path) -> None:
    """It resumes, appends and repairs as a build does."""
    with StoreWriter(path, target.identity, packing=target.packing, shard=target.shard) as writer:
        for position, excerpt in _placed(excerpts):
            dialogues = excerpt.dialogues()
            lacking = {dialogue.key for dialogue in writer.missing(dialogues)}
            if dialogues not in map(list, writer.damaged(dialogues)):
                indices = [index for index, item in zip(excerpt.indices, dialogues, strict=True) if item.key in lacking]
                excerpt = replace(excerpt, indices=indices)
            if excerpt.indices and not writer.reuse(excerpt.dialogues(), position):
                writer.write(excerpt.read(), position, excerpt.part.entry.libraries)
        writer.finish()


def _to_file(excerpts: Iterable[Excerpt], target: Manifest, path: Path) -> None:
    """It appears whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    writer_of = hdf5_writer if path.suffix.lower() in HDF5_SUFFIXES else zip_writer
    with written_whole(path) as file, writer_of(file) as writer:
        entries = []
        for position, excerpt in _placed(excerpts):
            matrices = excerpt.read()
            name = part_name(matrices.dialogues)
            ids = [dialogue.key for dialogue in matrices.dialogues]
            files = writer.add(name, matrices, target.packing.float16)
            entries.append(PartEntry(name, position, ids, files, excerpt.part.entry.libraries))
        writer.finish(replace(target, parts=tuple(entries), complete=True))


def _placed(excerpts: Iterable[Excerpt]) -> Iterator[tuple[int, Excerpt]]:
    position = 0
    for excerpt in excerpts:
        if excerpt.indices:
            yield position, excerpt
            position += len(excerpt.indices)


def pack(
    store: Location | Store,
    out: Location,
    *,
    float16: bool = False,
    splits: Iterable[str] | None = None,
    layers: Iterable[int] | None = None,
    without: Iterable[str] = (),
    licence: str | None = None,
    credit: str | None = None,
    force: bool = False,
) -> Store:
    """Copy a store, or some of it, to one file or to a folder.

    Args:
        store: A folder, a packed file, a URL of either, `sample`, or an open store.
        out: A zip if it ends in .zip, an HDF5 file for .h5 or .hdf5, and else a folder. A file appears whole or not
            at all. A folder is resumed, added to and repaired as in a build.
        float16: Keep attention to three digits, in half the bytes.
        splits: Only these splits.
        layers: Only these layers, which keep their numbers.
        without: Any of "texts", "speakers" and "vectors", to leave out. What would give them away goes too: the
            vectors with the texts, and ids that hold a title or a name. Without texts, labels are matched by id and
            number of units alone.
        licence: For the store's card, such as "cc-by-4.0".
        credit: For the card: who made the corpus.
        force: Replace a file that exists.

    Returns:
        The new store, opened.

    Raises:
        InputError: `out` cannot be written, or is `store` or lies inside it; or an option names what `store` lacks.
    """
    _check_destination(out, [store], force)
    files, source = open_finished(store.address if isinstance(store, Store) else store)
    known = list(dict.fromkeys(key.partition("/")[0] for entry in source.parts for key in entry.ids))
    kept = _chosen(f"{files.name} has no split", splits, known)
    omitted = _chosen("A pack cannot leave out", without, OMISSIBLE) if without else []
    layers = tuple(_chosen(f"{files.name} has no layer", layers, source.identity.layers))
    packing = replace(
        source.packing,
        float16=float16 or source.packing.float16,
        licence=licence or source.packing.licence,
        credit=credit or source.packing.credit,
    )
    target = replace(source, identity=replace(source.identity, layers=layers), packing=packing)
    target = manifest_without(target, omitted)
    excerpts = (
        Excerpt(
            Part(files, source, entry),
            [index for index, key in enumerate(entry.ids) if key.partition("/")[0] in kept],
            target,
            omitted,
        )
        for entry in source.parts
    )
    return _copy(excerpts, target, Path(out), force)


def _chosen(refusal: str, given: Iterable[Any] | None, known: Collection[Any]) -> list[Any]:
    """Those of `known` that are given, in its order; all of them for None."""
    if given is None:
        return list(known)
    wanted = [given] if isinstance(given, str) else list(given)
    for item in wanted or [wanted]:
        if item not in known:
            raise NotFoundError(f"{refusal} {item!r}. Choose from: {', '.join(map(str, known))}.")
    return [item for item in known if item in wanted]


def merge(stores: Iterable[Location | Store], out: Location, *, force: bool = False) -> Store:
    """Join stores of one model and the same settings. A dialogue that repeats is kept once.

    Args:
        stores: In the order that their dialogues are to have. The shards of a corpus must all be given, and are put
            in corpus order.
        out: A folder, or a file as in `pack`. A folder may be one of `stores`, and is then added to.
        force: Replace a file that exists.

    Returns:
        The new store, opened.

    Raises:
        InputError: The stores differ in their settings or in a dialogue of one id; or `out` cannot be written, is a
            packed file among `stores`, or lies inside one of them.
    """
    given = [stores] if isinstance(stores, str | os.PathLike | Store) else list(stores)
    _check_destination(out, [path for path in local_paths(given) if not _is_added_to(path, out)], force)

    opened = [open_finished(store.address if isinstance(store, Store) else store) for store in given]
    if not opened:
        raise StoreError("There is nothing to merge. Give at least one store.")
    first_files = opened[0][0]
    first = manifest_without(opened[0][1])  # a pack may have kept the vectors of texts that it lacks
    for files, manifest in opened:
        if differences := manifest_without(manifest).differences(first):
            raise StoreError(
                f"{files.name} was built with {'; '.join(differences)} as {first_files.name} was. "
                "Merge only stores of the same model and settings."
            )
    licence = _joined(" AND ", (manifest.packing.licence for _, manifest in opened))
    credit = _joined("; ", (manifest.packing.credit for _, manifest in opened))
    target = Manifest(first.identity, packing=replace(first.packing, licence=licence, credit=credit))
    ordered = _in_order(opened)
    _check_repeats(ordered)
    return _copy(_excerpts(ordered, target), target, Path(out), force)


def _is_added_to(store: Path, out: Location) -> bool:
    return store.is_dir() and os.path.realpath(store) == os.path.realpath(out)


def _joined(joint: str, terms: Iterable[str | None]) -> str | None:
    return joint.join(dict.fromkeys(filter(None, terms))) or None


def _in_order(opened: list[Opened]) -> list[Opened]:
    """A corpus stands where the first of its shards was given."""
    groups: dict[object, dict[int, Opened]] = {}
    for number, (files, manifest) in enumerate(opened):
        shard = manifest.shard
        group = groups.setdefault((shard.corpus, shard.count) if shard else number, {})
        group.setdefault(shard.index if shard else 0, (files, manifest))
    for group in groups.values():
        files, manifest = next(iter(group.values()))
        if (shard := manifest.shard) and (lacking := [i for i in range(shard.count) if i not in group]):
            raise StoreError(
                f"{files.name} is {shard}, and {len(lacking):,} of its shards are not given: "
                f"{', '.join(map(str, lacking[:20]))}{', ...' if len(lacking) > 20 else ''}. "
                "Build them from the same corpus files, and give all shards."
            )
    return [group[index] for group in groups.values() for index in sorted(group)]


def _check_repeats(opened: list[Opened]) -> None:
    """Before anything is written."""
    homes: dict[str, tuple[Files, Manifest, PartEntry]] = {}
    for files, manifest in opened:
        for entry in manifest.parts:
            home = (files, manifest, entry)
            part = Part(*home)
            earlier: dict[int, Part] = {}
            for index, key in enumerate(entry.ids):
                if (first := homes.setdefault(key, home)) is not home:
                    other = earlier.setdefault(id(first), Part(*first))
                    held = other.dialogues[other.entry.ids.index(key)]
                    if found := difference(held, part.dialogues[index]):
                        raise StoreError(
                            f"{other.source.name} holds {key!r} with {found} as in {files.name}. "
                            "Build one of them again under another split, with SPLIT=PATH."
                        )


def _excerpts(opened: list[Opened], target: Manifest) -> Iterator[Excerpt]:
    seen: set[str] = set()
    for files, manifest in opened:
        for entry in manifest.parts:
            yield Excerpt(
                Part(files, manifest, entry), [i for i, key in enumerate(entry.ids) if key not in seen], target
            )
            seen.update(entry.ids)
