"""Praat's TextGrid and ELAN's files, in which each speaker has a tier."""

import re
from collections.abc import Iterator

from jaxdisc.corpus.io.files import File
from jaxdisc.corpus.turns import UNKNOWN, Stream, Turn, words_joined
from jaxdisc_storage import InputError

_Tier = tuple[str, str, list[tuple[float, str]]]  # its name, its speaker, and each text with its start
_NO_SPEECH = re.compile(r"(?i)\b(phones?|phonemes|syllables|comments?|notes?|noises?|gestures?|translation|gloss)$")
_WORDS = re.compile(r"(?i)(^|\W+)words?$")  # as the Montreal Forced Aligner names them


def is_tiers(file: File) -> bool:
    return bool(re.search(r'\A\W*File type = "ooTextFile|<ANNOTATION_DOCUMENT\b', "\n".join(file.head[:4])))


def read_tiers(file: File) -> Iterator[Stream]:
    """Merged by time."""
    try:
        tiers = list(_elan(file) if file.text.lstrip().startswith("<") else _praat(file))
    except Exception as error:  # the libraries pass on whatever a damaged file makes them raise
        raise InputError(f"{file.name} is no sound TextGrid or ELAN file ({error!s:.200}). Save it again.") from None
    turns = []
    for name, speaker, texts in tiers:
        if not speaker or _NO_SPEECH.search(name):
            file.count("skipped {tier} of notes on the speech", repr(name))
        else:
            turns += [
                Turn(_WORDS.sub("", speaker) or UNKNOWN, text.strip(), at, "", f"{name!r} at {at} s", source_id="")
                for at, text in texts
            ]
    turns = sorted((turn for turn in turns if turn.text), key=lambda turn: turn.time or 0)
    yield Stream(file.id, words_joined(turns) if any(_WORDS.search(tier[0]) for tier in tiers) else turns)


def _praat(file: File) -> Iterator[_Tier]:
    from praatio.utilities.textgrid_io import parseTextgridStr

    for tier in parseTextgridStr(file.text.rstrip() + "\n")["tiers"]:
        speaker = tier["name"] * (tier["class"] == "IntervalTier")
        yield tier["name"], speaker, [(float(entry[0]), entry[-1]) for entry in tier["entries"]]


def _elan(file: File) -> Iterator[_Tier]:
    """A tier that depends on another annotates it, unless that one holds only references."""
    from lxml import etree

    root = etree.fromstring(file.text.strip().encode(), etree.XMLParser(encoding="utf-8", resolve_entities=False))
    slots = {slot.get("TIME_SLOT_ID"): int(slot.get("TIME_VALUE", 0)) / 1000 for slot in root.iter("TIME_SLOT")}
    starts = {own.get("ANNOTATION_ID"): slots[own.get("TIME_SLOT_REF1")] for own in root.iter("ALIGNABLE_ANNOTATION")}
    for tier in root.iter("TIER"):
        name, parent = tier.get("TIER_ID"), tier.get("PARENT_REF")
        is_speech = (
            re.match(r"ref\b", parent) and re.match(r"tx|orth", name) if parent else not re.match(r"ref\b", name)
        )
        found = tier.iterfind("ANNOTATION/*") if is_speech else ()
        texts = [(starts[own.get("ANNOTATION_REF") or own.get("ANNOTATION_ID")], own[0].text or "") for own in found]
        yield name, (tier.get("PARTICIPANT") or name) if is_speech else "", texts
