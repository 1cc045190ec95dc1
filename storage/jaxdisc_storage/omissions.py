"""Leaving texts or speakers out of a pack, with all else that would give them away."""

import re
from collections.abc import Collection
from dataclasses import replace
from unicodedata import normalize

from jaxdisc_storage.dialogue import Dialogue
from jaxdisc_storage.documents import digest
from jaxdisc_storage.manifest import OMISSIBLE, Manifest

# A run of letters, or of as many digits as a telephone number has in a group.
_WORD = re.compile(r"[^\W\d_]{2,}|\d{4,}")


def manifest_without(manifest: Manifest, omitted: Collection[str] = ()) -> Manifest:
    """A unit's vector gives away whatever the model read, so the vectors go with that."""
    gone = {*omitted, *manifest.packing.omitted}
    if "texts" in gone or ("speakers" in gone and "{speaker" in manifest.identity.template):
        gone.add("vectors")
    return replace(
        manifest,
        identity=replace(manifest.identity, vector_layer=None) if "vectors" in gone else manifest.identity,
        packing=replace(manifest.packing, omitted=tuple(name for name in OMISSIBLE if name in gone)),
    )


def dialogue_without(dialogue: Dialogue, omitted: Collection[str], position: int) -> Dialogue:
    """An id that tells what is left out is replaced, by one that is made only of what stays and of `position`."""
    if "texts" in omitted or "speakers" in omitted:
        dialogue = replace(dialogue, url_template=None)  # which leads to both
    units = dialogue.units
    telling = False
    if "texts" in omitted:
        units = tuple(replace(unit, text="") for unit in units)
        telling = " " in dialogue.id or not dialogue.id.isascii()  # a title or a subject, and no code
    if "speakers" in omitted:
        # Speakers keep their numbers, so that it is still known who speaks again.
        numbers = {name: number for number, name in enumerate(dict.fromkeys(unit.speaker for unit in units), 1)}
        names = set().union(*map(_words, numbers))
        units = tuple(
            replace(
                unit,
                speaker=f"spk{numbers[unit.speaker]}",
                source_id=None if _names_anybody(unit.source_id or "", names) else unit.source_id,
            )
            for unit in units
        )
        telling = telling or _names_anybody(dialogue.id, names)
    if not telling:
        return replace(dialogue, units=units)
    bare = replace(dialogue, id="", units=units)
    return replace(bare, id=digest([position, bare.to_record()])[:12])


def _names_anybody(id: str, names: set[str]) -> bool:
    """A mail's id holds its sender's address or host. In a script without spaces, a name may be part of a word."""
    return "@" in id or any(
        word in names or (not word.isascii() and any(name in word for name in names)) for word in _words(id)
    )


def _words(text: str) -> set[str]:
    return set(_WORD.findall(normalize("NFKC", text).casefold()))
