"""Reading a store: from its path or URL to its manifest, and from there to its dialogues and attention."""

from __future__ import annotations

import difflib
import os
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxdisc_storage.dialogue import GUESS, Dialogue, Dialogues
from jaxdisc_storage.documents import METADATA
from jaxdisc_storage.errors import DamageError, InputWarning, NotFoundError, RefusedError, StoreError
from jaxdisc_storage.extras import extra, frame
from jaxdisc_storage.files import File, Files, Folder, LocalFile
from jaxdisc_storage.hdf5 import HDF5_SIGNATURE, Hdf5
from jaxdisc_storage.locations import PACK_SUFFIXES, Location, located
from jaxdisc_storage.manifest import PARTS, Identity, Manifest, parse_manifest
from jaxdisc_storage.matrices import Matrices
from jaxdisc_storage.parts import Part
from jaxdisc_storage.zips import ZIP_SIGNATURE, Zip, is_zipped_store

if TYPE_CHECKING:
    from jaxdisc_storage.remote import Remote

_OPEN_PARTS = 16  # whose dialogues stay in memory
_CURE = "Give a folder that `jaxdisc build` wrote, or a file that `jaxdisc pack` wrote."


class Store:
    """Pooled attention by dialogue, layer and head.

    `store[id]` is (layers, heads, n, n), `store[id, layer]` is (heads, n, n) and `store[id, layer, head]`
    is (n, n), as [query unit, key unit]. An id is `split/id`, or bare where one split has it.
    Iterating gives the ids.

    Args:
        path: A folder, a packed file, a URL of either, or `sample`.

    Attributes:
        path: As it was given: a Path, or a URL as a string.
        address: The same, but valid from any working folder.
        identity: The model and the settings that made the values.
        omitted: Which of "texts", "speakers" and "vectors" `pack` left out.
    """

    def __init__(self, path: Location) -> None:
        self.path: Any = located(path)
        self.address: Location = self.path.absolute() if isinstance(self.path, Path) else self.path
        files, manifest = open_finished(self.path)
        self.identity: Identity = manifest.identity
        self.omitted: tuple[str, ...] = manifest.packing.omitted
        self._manifest = manifest
        entries = manifest.parts
        self._part: Callable[[int], Part] = lru_cache(_OPEN_PARTS)(lambda at: Part(files, manifest, entries[at]))
        self._places = {
            key: (number, index) for number, entry in enumerate(entries) for index, key in enumerate(entry.ids)
        }
        self._splits: dict[str, list[str]] = {}
        for key in self._places:
            self._splits.setdefault(key.partition("/")[0], []).append(key)

    def __reduce__(self) -> tuple[type[Store], tuple[Location]]:
        return Store, (self.address,)

    @property
    def ids(self) -> list[str]:
        """Every `split/id`, in corpus order."""
        return list(self._places)

    @property
    def splits(self) -> list[str]:
        """The splits' names, in corpus order."""
        return list(self._splits)

    def __len__(self) -> int:
        return len(self._places)

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __contains__(self, id: object) -> bool:
        return isinstance(id, str) and bool(self._matches(id))

    def __repr__(self) -> str:
        shape = f"{len(self.identity.layers)} layers × {self.identity.heads} heads"
        return f"<Store {str(self.path)!r}: {len(self)} dialogues, {self.identity.model}, {shape}>"

    def __getitem__(self, key: str | tuple[str, int] | tuple[str, int, int]) -> np.ndarray:
        id, *place = key if isinstance(key, tuple) else (key,)
        (matrices,) = self.matrices([id], *place)
        return matrices.dense(0)[(0,) * len(place)]

    def head(self, layer: int, head: int) -> dict[str, np.ndarray]:
        """One head's attention in every dialogue, read without the other layers.

        Args:
            layer: The model's number for the layer, from 0.
            head: The head within it, from 0.

        Returns:
            An (n, n) float32 matrix for each `split/id`, as [query unit, key unit]. A bare id serves too.
        """
        found = _ById(self._key)
        for matrices in self.matrices(self.ids, layer, head):
            found.update((d.key, matrices.dense(i)[0, 0]) for i, d in enumerate(matrices.dialogues))
        return found

    def dialogue(self, id: str) -> Dialogue:
        """One dialogue, with the links that its corpus had.

        Args:
            id: `split/id`, or a bare id that only one split has.

        Returns:
            The dialogue.
        """
        number, index = self._places[self._key(id)]
        return self._part(number).dialogues[index]

    def dialogues(self, split: str | None = None) -> Dialogues:
        """The dialogues, with the links that their corpus had.

        Args:
            split: Only those of this split.

        Returns:
            The dialogues in corpus order.
        """
        if split is not None and split not in self._splits:
            raise NotFoundError(f"{self.path} has no split {split!r}. Choose from: {', '.join(self._splits)}.")
        return Dialogues(map(self.dialogue, self._places if split is None else self._splits[split]))

    def matrices(
        self, ids: Iterable[str], layer: int | None = None, head: int | None = None, *, vectors: bool = False
    ) -> Iterator[Matrices]:
        """The stored cells of some dialogues, as they lie in the store, without making them dense.

        Args:
            ids: The dialogues, in the order wanted.
            layer: Only this layer, by the model's number.
            head: Only this head of each layer.
            vectors: Also their units' vectors, where the store has them.

        Yields:
            A `Matrices` for each of `batches(ids)`. Its cells are (layers, heads, cells), where a chosen layer or head
            is an axis of length 1.
        """
        layers = self._axis("layer", layer, self.identity.layers)
        heads = self._axis("head", head, tuple(range(self.identity.heads)))
        yield from self._read(ids, layers, heads, vectors)

    def _read(self, ids: Iterable[str], layers: range, heads: range, vectors: bool = False) -> Iterator[Matrices]:
        for batch in self.batches(ids):
            part = self._part(self._places[batch[0]][0])
            yield part.read([self._places[key][1] for key in batch], layers, heads, vectors)

    def batches(self, ids: Iterable[str]) -> list[list[str]]:
        """Group dialogues as `matrices` reads them: a run of ids that lie in one part is a batch.

        Args:
            ids: The dialogues, in the order wanted.

        Returns:
            Each batch's ids, as `split/id`.
        """
        return [list(group) for _, group in groupby(map(self._key, ids), lambda key: self._places[key][0])]

    def describe(self) -> dict[str, Any]:
        """What `jaxdisc info --json` prints.

        Returns:
            The fields of `identity`, the packing, the sizes, and in `splits` each split's numbers of dialogues,
            labelled dialogues, units, tokens and gold links. `guessed_links` counts a parser's, which are not gold.
        """
        splits: dict[str, Counter[str]] = {split: Counter() for split in self._splits}
        guesses = 0
        for dialogue, counts in self._counts():
            splits[dialogue.split].update(dialogues=1, **counts)
            guesses += sum(link.origin == GUESS for link in dialogue.links or ())
        libraries: dict[str, set[str]] = {}
        for entry in self._manifest.parts:
            for name, version in entry.libraries.items():
                libraries.setdefault(name, set()).add(version)
        return {
            "format_version": self._manifest.version,
            **vars(self.identity),
            **vars(self._manifest.packing),
            "shard": self._manifest.shard and vars(self._manifest.shard),
            "dialogues": len(self),
            "splits": {split: dict(counts) for split, counts in splits.items()},
            "guessed_links": guesses,
            "parts": len(self._manifest.parts),
            "bytes": self._manifest.size,
            "libraries": {name: sorted(versions) for name, versions in libraries.items()},
        }

    def to_frame(self) -> Any:
        """The store's contents as a table, without its attention. It needs pandas.

        Returns:
            A DataFrame with a row for each `dialogue` (`split/id`): its `split`, whether it is `labelled`, and its
            numbers of `units`, `tokens` and gold `links`.
        """
        rows = ({"dialogue": dialogue.key, "split": dialogue.split} | counts for dialogue, counts in self._counts())
        return frame(["dialogue", "split", "labelled", "units", "tokens", "links"], rows).astype({"labelled": bool})

    def to_xarray(self, split: str | None = None) -> Any:
        """The store as labelled arrays. Attention is read only when its values are used, and only what is selected.

        It needs xarray. Each dialogue is padded to the longest, and the coordinate `units` has its own length.

        Args:
            split: Only the dialogues of this split.

        Returns:
            A Dataset. `attention` is over dialogue, layer, head, query and key, with NaN for padding and absent pairs.
            `linked`, over dialogue, query and key, is true where the query is a gold parent of the key. `speaker`,
            `text` and `tokens` are over dialogue and unit.
        """
        extra("xarray", "to_xarray")
        from jaxdisc_storage.datasets import dataset_of

        return dataset_of(self, split)

    def _counts(self) -> Iterator[tuple[Dialogue, dict[str, int]]]:
        for key in self._places:
            dialogue = self.dialogue(key)
            known = dialogue.labelled_units
            links = {(link.parent, link.dependent) for link in dialogue.links or () if link.dependent in known}
            sizes = {"units": len(dialogue.units), "tokens": int(self._tokens(key).sum()), "links": len(links)}
            yield dialogue, {"labelled": int(bool(known))} | sizes

    def _tokens(self, key: str) -> np.ndarray:
        number, index = self._places[key]
        return self._part(number).tokens(index)

    @contextmanager
    def _parts_kept(self) -> Iterator[None]:
        """Read no part's dialogues twice, for a caller that holds them all anyway."""
        recent = self._part
        self._part = cache(recent)
        try:
            yield
        finally:
            self._part = recent

    def _matches(self, id: str) -> list[str]:
        if id in self._places:
            return [id]
        return [key for split in self._splits if (key := f"{split}/{id}") in self._places]

    def _key(self, id: str) -> str:
        keys = self._matches(id)
        if len(keys) > 1:
            raise NotFoundError(f"{self.path} has {id!r} in several splits. Write {' or '.join(keys)}.")
        if not keys:
            example = difflib.get_close_matches(str(id), self.ids[:10_000], n=1, cutoff=0)
            raise NotFoundError(f"{self.path} has no dialogue {id!r}. The closest id is {''.join(example)!r}.")
        return keys[0]

    def _axis(self, name: str, number: int | None, numbers: tuple[int, ...]) -> range:
        if number is None:
            return range(len(numbers))
        if number not in numbers:
            raise NotFoundError(
                f"{self.path} has no {name} {number}. Choose a {name} from {numbers[0]} to {numbers[-1]}."
            )
        return range(numbers.index(number), numbers.index(number) + 1)


class _ById(dict[str, np.ndarray]):
    """Keyed by `split/id`; a bare id serves as it does in the store."""

    def __init__(self, key: Callable[[str], str]) -> None:
        super().__init__()
        self._key = key

    def __missing__(self, id: str) -> np.ndarray:
        if (key := self._key(id)) not in self:
            raise KeyError(id)
        return self[key]


def open_store(path: Location | Store) -> Store:
    """Open a finished store for reading.

    Args:
        path: A folder, a packed file, a URL of either, or `sample`. A store that is open is returned as it is.

    Returns:
        The store. One that is only a shard of a corpus comes with a warning.

    Raises:
        StoreError: It is missing, unfinished or damaged.

    Example:
        >>> open_store("sample")["soup", 3].shape
        (12, 8, 8)
    """
    if isinstance(path, Store):
        return path
    store = Store(path)
    if (shard := store._manifest.shard) and shard.count > 1:
        message = f"{store.path} is only {shard}. For figures of the whole corpus, `jaxdisc merge` all its shards."
        warnings.warn(message, InputWarning, stacklevel=2)
    return store


def is_store(location: Location) -> bool:
    """Tell a store from a corpus, by its first bytes or the files in it.

    Args:
        location: A path, a URL or `sample`.

    Returns:
        Whether it is to be opened as a store, sound or not. A URL always is.
    """
    path = located(location)
    if isinstance(path, str):
        return True
    if not os.path.isfile(path):  # noqa: PTH113  # Path raises for a name that is too long
        return any(os.path.isfile(path / key) for key in (METADATA, f"{PARTS}/{METADATA}"))  # noqa: PTH113
    file = LocalFile(path)
    start = file.read(0, len(HDF5_SIGNATURE))
    return start == HDF5_SIGNATURE or (start.startswith(ZIP_SIGNATURE) and is_zipped_store(file, among_others=False))


def open_finished(location: Location, afresh: bool = False) -> tuple[Files, Manifest]:
    """With `afresh`, nothing is taken from the cache."""
    path = located(location)
    files, manifest = _open_url(path, afresh) if isinstance(path, str) else _open_path(path)
    if not manifest.complete:
        raise StoreError(f"{path} is unfinished. Run the command that builds it again: it resumes.")
    return files, manifest


def load_manifest(files: Files, key: str = METADATA) -> Manifest:
    name = f"{files.name}/{key}"
    try:
        data = files.document(key)
    except FileNotFoundError:
        raise DamageError(name, "it is missing") from None
    return _manifest_in(data, name)


def _manifest_in(data: bytes, name: str) -> Manifest:
    if (manifest := parse_manifest(data, name)) is None:
        raise DamageError(name, "it holds no manifest, so this may be no jaxdisc store")
    return manifest


def _open_path(path: Path) -> tuple[Files, Manifest]:
    if not path.exists():
        raise StoreError(f"{path}: no such store. {_CURE}")
    if path.is_file():
        if opened := _open_pack(LocalFile(path), str(path)):
            return opened
        raise StoreError(f"{path} is not a jaxdisc store: it is a file of another kind, or its start is lost. {_CURE}")
    if not is_store(path):
        raise StoreError(f"{path} is not a jaxdisc store: it has no {METADATA}. {_CURE}")
    return Folder(path), load_manifest(Folder(path))


def _open_url(url: str, afresh: bool) -> tuple[Files, Manifest]:
    from jaxdisc_storage.remote import Remote

    remote = Remote(url)
    if afresh:
        remote.forget()
    as_folder: StoreError | None = None  # what is wrong with it as one
    if not url.partition("?")[0].lower().endswith(PACK_SUFFIXES):
        # A pack may have any name, and a server may give any answer for a path below it.
        try:
            return remote, _manifest_in(remote.document(METADATA), f"{remote.name}/{METADATA}")
        except FileNotFoundError:
            pass
        except (DamageError, RefusedError) as error:
            as_folder = error
    try:
        opened = _open_remote_pack(remote, url)
    except FileNotFoundError:
        opened = None
    except RefusedError:  # as a folder's listing often is
        if not isinstance(as_folder, DamageError):
            raise
        opened = None
    if opened is None:
        missing = StoreError(f"{url}: no such store: it is no packed file, and has no {METADATA}. Check the address.")
        raise as_folder or missing
    files, manifest = opened
    files.cache = remote
    return files, manifest


def _open_remote_pack(remote: Remote, url: str) -> tuple[Files, Manifest] | None:
    with suppress(DamageError):  # which may be the cache's alone
        opened = _open_pack(remote.packed(), url)
        if opened and opened[0].cacheable:
            return opened
    remote.forget()
    return _open_pack(remote.packed(), url)


def _open_pack(file: File, name: str) -> tuple[Files, Manifest] | None:
    start = file.read(0, len(HDF5_SIGNATURE))
    files: Files
    if start == HDF5_SIGNATURE:
        files = Hdf5(file, name)
    elif start.startswith(ZIP_SIGNATURE) and is_zipped_store(file, among_others=True):
        files = Zip(file, name)
    else:
        return None
    manifest = load_manifest(files)
    if start == HDF5_SIGNATURE and manifest.size > file.size:
        raise DamageError(name, "its chunks are larger than it is")
    return files, manifest


def names_store(source: object) -> bool:
    """Whether `source`, which may be any kind of corpus, is a store or the place of one."""
    return isinstance(source, Store) or (isinstance(source, str | os.PathLike) and is_store(source))


def store_at(source: Any) -> Store | None:
    """None if `source` is another kind of corpus."""
    return open_store(source) if names_store(source) else None
