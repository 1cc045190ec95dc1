"""`verify`: reading all of a store, to list what is damaged."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from jaxdisc_storage.errors import DamageError
from jaxdisc_storage.extras import frame
from jaxdisc_storage.locations import Location
from jaxdisc_storage.manifest import parse_manifest
from jaxdisc_storage.parts import faults
from jaxdisc_storage.reader import Store, open_finished
from jaxdisc_storage.writer import SPARE


@dataclass(frozen=True)
class Verification:
    """What `verify` found.

    Attributes:
        dialogues: How many the store holds.
        files: How many were checked.
        damaged: What is wrong with each damaged file, by its name.
        affected: The `split/id` of the dialogues in damaged parts, which a build runs again.
    """

    dialogues: int
    files: int
    damaged: dict[str, str]
    affected: tuple[str, ...]

    @property
    def sound(self) -> bool:
        """Whether nothing is damaged."""
        return not self.damaged

    def to_dict(self) -> dict[str, Any]:
        """What `jaxdisc verify --json` prints: `sound` and the attributes."""
        return {"sound": self.sound, **vars(self)}

    def to_frame(self) -> Any:
        """A DataFrame with a row for each damaged `file` and its `damage`: none for a sound store. It needs pandas."""
        return frame(["file", "damage"], self.damaged.items())


def verify(store: Location | Store) -> Verification:
    """Check every file against the manifest, and read every value.

    Args:
        store: A folder, a packed file, a URL of either, `sample`, or an open store. A URL is fetched anew.

    Returns:
        The damaged files, and the dialogues that they affect.

    Raises:
        StoreError: The store has no sound manifest to check against.
    """
    files, manifest = open_finished(store.address if isinstance(store, Store) else store, afresh=True)
    found = []
    affected = []
    for entry in manifest.parts:
        if in_part := faults(files, manifest, entry):
            found += in_part
            affected += entry.ids
    try:
        files.check()
        with suppress(FileNotFoundError):  # an HDF5 file has none
            parse_manifest(files.document(SPARE), f"{files.name}/{SPARE}")
    except DamageError as fault:
        found.append(fault)
    return Verification(
        dialogues=sum(len(entry.ids) for entry in manifest.parts),
        files=1 + sum(len(entry.files) for entry in manifest.parts),
        damaged={fault.file: fault.reason for fault in found},
        affected=tuple(affected),
    )
