"""Writing a store's folder part by part, so that an interrupted build loses only the parts under way."""

from __future__ import annotations

import os
import shutil
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from jaxdisc_storage.atomic import alone_in, check_output_folder, is_free, write_atomically
from jaxdisc_storage.dialogue import Dialogue, Link, Unit
from jaxdisc_storage.documents import METADATA, encoded, parse
from jaxdisc_storage.errors import DamageError, StoreError
from jaxdisc_storage.files import Folder
from jaxdisc_storage.locations import PACK_SUFFIXES, Location, is_url
from jaxdisc_storage.manifest import PARTS, Identity, Manifest, Packing, PartEntry, Shard
from jaxdisc_storage.matrices import Matrices, are_runs
from jaxdisc_storage.parts import Part, faults, flaw
from jaxdisc_storage.reader import is_store, load_manifest
from jaxdisc_storage.zarr_parts import part_name, write_part

SPARE = f"{PARTS}/{METADATA}"
_COMMITS = "commits"
_ELSEWHERE = "Choose a new --out path"


class StoreWriter:
    """Adds parts to a new, unfinished or finished store, and replaces damaged ones. Readers see them after `finish`.

    Use it in a `with` block, which keeps other writers out.

    Args:
        path: The store's folder, which is created if need be.
        identity: What makes the values. A store that exists must have the same.
        libraries: The versions that compute them, by name, for the store's card.
        packing: Whether attention is kept in float16, what is left out, and the licence and credit.
        shard: Which stretch of a corpus the store holds, if it is only one.
    """

    def __init__(
        self,
        path: Location,
        identity: Identity,
        libraries: dict[str, str] | None = None,
        *,
        packing: Packing | None = None,
        shard: Shard | None = None,
    ) -> None:
        self._path = path
        self._root = Path(path)
        self._settings = Manifest(identity, packing=packing or Packing(), shard=shard)
        self._libraries = (libraries or {}) | {"numpy": np.__version__}
        self._damaged: dict[tuple[str, ...], PartEntry] = {}
        self._repaired: dict[str, PartEntry] = {}

    @staticmethod
    def check_destination(path: Location) -> Manifest | None:
        """Refuse, before any work, a place that no store can be built in.

        Args:
            path: The store's folder.

        Returns:
            The manifest of the store that is there, or None if the place is free.

        Raises:
            InputError: It cannot be written, or holds something else.
        """
        root = Path(path)
        if is_url(path) or (root.suffix.lower() in PACK_SUFFIXES and not root.is_dir()):
            raise StoreError(
                f"{path} cannot be built into: only a local folder can. Give one as --out; "
                "`jaxdisc pack` makes a file of a folder, and a folder of a file or a URL."
            )
        if not os.path.isfile(root):  # noqa: PTH113  # Path raises for a name that is too long
            check_output_folder(root)
        if root.is_dir() and is_store(root) and not any((root / name).is_symlink() for name in (PARTS, _COMMITS)):
            try:
                return load_manifest(Folder(root))
            except DamageError as error:
                with suppress(DamageError):
                    return load_manifest(Folder(root), SPARE)
                raise StoreError(
                    f"{error.file} cannot be used: {error.reason}. There is no spare to restore it from, and "
                    f"{root} was left as it is. {_ELSEWHERE}."
                ) from error
        if not is_free(root, METADATA):
            raise StoreError(f"{root} exists and is not a jaxdisc store; it was left as it is. {_ELSEWHERE}.")
        return None

    def __enter__(self) -> StoreWriter:
        self.check_destination(self._path)
        with ExitStack() as lock:
            lock.enter_context(alone_in(self._root))
            self._files = Folder(self._root)
            self._manifest = self._open()
            self._is_resumed = (self._root / _COMMITS).exists()
            self._index()
            self._lock = lock.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.close()

    def missing(self, dialogues: Sequence[Dialogue]) -> list[Dialogue]:
        """Find what is still to be written.

        Args:
            dialogues: Those that the store is to hold.

        Returns:
            Those of them that it lacks, in their order.

        Raises:
            StoreError: It holds one of their ids with other units or links.
        """
        wanted = {dialogue.key: dialogue for dialogue in dialogues}
        for entry in self._parts_with(wanted):
            for stored in self._dialogues_of(entry, wanted):
                if found := difference(stored, wanted.pop(stored.key, stored)):
                    raise StoreError(
                        f"{self._root} already holds {stored.key!r} with {found}. {_ELSEWHERE}, "
                        "or give these dialogues another split with SPLIT=PATH."
                    )
        return list(wanted.values())

    def damaged(self, dialogues: Sequence[Dialogue]) -> list[Sequence[Dialogue]]:
        """Find what is to be repaired, by checking each part that holds any of `dialogues`.

        Args:
            dialogues: Those that the store is to hold.

        Returns:
            The dialogues of each damaged part. Writing them again replaces the part.
        """
        wanted = {dialogue.key: dialogue for dialogue in dialogues}
        entries = [entry for entry in self._parts_with(wanted) if faults(self._files, self._manifest, entry)]
        self._damaged |= {tuple(entry.ids): entry for entry in entries}
        return [self._dialogues_of(entry, wanted) for entry in entries]

    def reuse(self, dialogues: Sequence[Dialogue], position: int) -> bool:
        """Take over the part that an interrupted build committed.

        Args:
            dialogues: Exactly those of the part.
            position: As in `write`.

        Returns:
            Whether there was a sound one. If not, it is still to be written.
        """
        if not self._is_resumed:
            return False
        try:
            commit = load_manifest(self._files, f"{_COMMITS}/{part_name(dialogues)}.json")
        except DamageError:
            return False
        ids = [dialogue.key for dialogue in dialogues]
        if commit.differences(self._manifest) or [entry.ids for entry in commit.parts] != [ids]:
            return False
        if faults(self._files, commit, commit.parts[0]):
            return False
        self._add(commit.parts[0], position)
        return True

    def write(self, matrices: Matrices, position: int, libraries: dict[str, str] | None = None) -> None:
        """Write and commit one part.

        Args:
            matrices: Its dialogues, with cells of shape (layers, heads, cells) as the identity has them.
            position: The place of its first dialogue among all those being added, so parts may come in any order.
            libraries: The versions that computed it, where those are not the writer's.

        Raises:
            StoreError: A dialogue is in the store already, or the arrays do not fit the dialogues and the identity.
        """
        self._check(matrices)
        name = part_name(matrices.dialogues)
        ids = [dialogue.key for dialogue in matrices.dialogues]
        folder = self._root / PARTS / name
        staged = self._root / _COMMITS / name
        _remove(staged)
        try:
            files = write_part(staged, matrices, self._settings.packing.float16)
            _remove(folder)
            staged.rename(folder)
        finally:
            shutil.rmtree(staged, ignore_errors=True)  # the disk may be full
        entry = PartEntry(name, position, ids, files, dict(sorted((self._libraries | (libraries or {})).items())))
        write_atomically(staged.with_suffix(".json"), replace(self._settings, parts=(entry,)).to_document())
        self._add(entry, position)

    def finish(self) -> None:
        """Publish the added parts, and clear away what abandoned builds left."""
        parts = [self._repaired.get(entry.name, entry) for entry in self._manifest.parts]
        parts += sorted(self._added, key=lambda entry: entry.position)
        old = self._manifest.packing
        new = self._settings.packing
        packing = replace(old, licence=new.licence or old.licence, credit=new.credit or old.credit)
        self._manifest = replace(self._manifest, parts=tuple(parts), complete=True, packing=packing)
        self._index()
        # The spare first: one that lagged would lose parts when it is restored.
        document = self._manifest.to_document()
        for key in (SPARE, METADATA):
            with suppress(FileNotFoundError, DamageError):
                if encoded(parse(self._files.document(key), key)) == encoded(document):
                    continue
            write_atomically(self._root / key, document)
        _remove(self._root / _COMMITS)
        listed = {entry.name for entry in parts}
        for folder in (self._root / PARTS).iterdir():
            if folder.is_dir() and folder.name not in listed:
                _remove(folder)

    def _open(self) -> Manifest:
        manifest = self.check_destination(self._path)
        if manifest is None:
            manifest = self._settings
            write_atomically(self._root / METADATA, manifest.to_document())
        differences = manifest.differences(self._settings)
        if manifest.shard != self._settings.shard:
            differences.append(f"{manifest.shard or 'no --shard'}, not {self._settings.shard or 'a whole corpus'}")
        if differences:
            raise StoreError(
                f"{self._root} was built with {'; '.join(differences)}. It was left as it is. "
                f"{_ELSEWHERE}, or build with the same settings."
            )
        (self._root / PARTS).mkdir(exist_ok=True)
        if not manifest.complete:
            write_atomically(self._root / SPARE, manifest.to_document())
        return manifest

    def _index(self) -> None:
        self._published = {key: number for number, entry in enumerate(self._manifest.parts) for key in entry.ids}
        self._held = set(self._published)
        self._added: list[PartEntry] = []

    def _parts_with(self, wanted: dict[str, Dialogue]) -> list[PartEntry]:
        numbers = {self._published[key] for key in wanted if key in self._published}
        return [self._manifest.parts[number] for number in sorted(numbers)]

    def _dialogues_of(self, entry: PartEntry, wanted: dict[str, Dialogue]) -> Sequence[Dialogue]:
        """Where its records are damaged, its name tells whether `wanted` holds the same."""
        try:
            return Part(self._files, self._manifest, entry).dialogues
        except DamageError as error:
            given = [wanted[key] for key in entry.ids if key in wanted]
            for form in (given, list(map(_plain, given))):
                if part_name(form) == entry.name:
                    return form
            raise StoreError(
                f"{error.file} is damaged: {error.reason}. To repair it, give the corpus that it was built from, "
                f"with all dialogues from {entry.ids[0]!r} to {entry.ids[-1]!r} as they were."
            ) from error

    def _add(self, entry: PartEntry, position: int) -> None:
        if old := self._damaged.pop(tuple(entry.ids), None):
            self._repaired[old.name] = replace(entry, position=old.position)
        else:
            self._held.update(entry.ids)
            self._added.append(replace(entry, position=len(self._published) + position))

    def _check(self, matrices: Matrices) -> None:
        keys = tuple(dialogue.key for dialogue in matrices.dialogues)
        identity = self._settings.identity
        if len(set(keys)) < len(keys) or not (self._held.isdisjoint(keys) or keys in self._damaged):
            raise StoreError(f"{self._root} would hold a dialogue twice. Give each its own split and id.")
        for dialogue in matrices.dialogues:
            if reason := flaw(dialogue.to_record()):
                raise StoreError(f"{self._root} cannot hold {dialogue.key!r}: {reason}. Correct it.")
        shape = (len(identity.layers), identity.heads, int(matrices.count.sum()))
        runs = keys and are_runs(matrices.dialogues, matrices.tokens, matrices.first, matrices.count)
        if not runs or matrices.cells.shape != shape:
            raise StoreError(
                f"{self._root}: a part needs one run of columns a unit, within its dialogue and around the "
                f"diagonal, and cells of shape {shape}; they have {matrices.cells.shape}."
            )
        vectors_given = None if matrices.vectors is None else len(matrices.vectors)
        vectors_needed = None if identity.vector_layer is None else len(matrices.count)
        if vectors_given != vectors_needed:
            raise StoreError(
                f"{self._root}: a part needs a vector for each unit if, and only if, it has a vector_layer."
            )


def difference(held: Dialogue, given: Dialogue) -> str | None:
    """The first way in which two dialogues of one id differ. A time may have been read on one side only."""
    if len(held.units) != len(given.units):
        return f"other units: {len(held.units)}, not {len(given.units)}"
    for number, pair in enumerate(zip(held.units, given.units, strict=True)):
        if pair[0] != pair[1] or len({None, pair[0].at, pair[1].at}) > 2:
            name = next(name for name in Unit.__struct_fields__ if getattr(pair[0], name) != getattr(pair[1], name))
            old, new = (repr(getattr(unit, name))[:80] for unit in pair)
            return f"other units: the {'time, as read,' if name == 'at' else name} of unit {number} is {old}, not {new}"
    if held.links != given.links:
        return "other links"
    known = held.labelled_units, given.labelled_units
    return None if known[0] == known[1] else f"other labelled units: {len(known[0]):,}, not {len(known[1]):,}"


def _plain(dialogue: Dialogue) -> Dialogue:
    """As a store holds it that has neither `at` nor `origin`."""
    units = tuple(replace(unit, at=None) for unit in dialogue.units)
    links = dialogue.links and tuple(Link(k.parent, k.dependent, k.type, k.confidence) for k in dialogue.links)
    return replace(dialogue, units=units, links=links)


def _remove(path: Path) -> None:
    if path.is_symlink() or path.is_file():
        path.unlink()
    elif path.exists():
        shutil.rmtree(path)
