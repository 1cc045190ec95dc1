"""Which dialogues the ready parsers have learnt from, as short hashes that hold none of their text."""

import hashlib
import json
from collections.abc import Iterable

from jaxdisc.parser.container import READY
from jaxdisc.wording import counted, some, warn
from jaxdisc_storage import Dialogue

HASHES = READY / "learnt.json"  # for each ready parser, its dialogues' hashes with spaces between
_UNITS = 20  # that stand for a dialogue
_LEAST_CHARACTERS = 40  # two shorter dialogues may be the same by chance


def hash_of(dialogue: Dialogue) -> str | None:
    """Of its first units' texts, whatever their spacing, letter case and speakers. None if they are too short."""
    text = "".join(word for unit in dialogue.units[:_UNITS] for word in unit.text.casefold().split())
    if len(text) < _LEAST_CHARACTERS:
        return None
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]


def warn_of_learnt(name: str, dialogues: Iterable[Dialogue]) -> None:
    """`name` is a ready parser's."""
    hashes = set(json.loads(HASHES.read_text(encoding="ascii"))[name].split())
    if learnt := [dialogue.key for dialogue in dialogues if hash_of(dialogue) in hashes]:
        warn(
            f"The parser `{name}` was fitted on {counted(len(learnt), 'dialogue')} of these, so it scores too high "
            f"there: {some(learnt)}. To measure it, parse a test split."
        )
