"""Finding the same dialogue in another corpus."""

import os
from collections import defaultdict
from collections.abc import Sequence
from unicodedata import normalize

from jaxdisc.wording import counted, printable, some
from jaxdisc_storage import Dialogue, InputError, Store


def match(dialogues: Sequence[Dialogue], others: Sequence[Dialogue], name: str, other_name: str) -> list[Dialogue]:
    """For each of `dialogues`, the one of `others` with its id, and its split where the id is ambiguous."""
    by_id = defaultdict(list)
    for other in others:
        by_id[other.id].append(other)
    matched: dict[str, Dialogue] = {}
    for dialogue in dialogues:
        found = by_id.get(dialogue.id)
        if not found:
            raise InputError(
                f"{name} has the dialogue {dialogue.key!r}, and {other_name} has none with that id. "
                f"Check that both hold the same dialogues: its ids are {some(list(by_id))}."
            )
        same_split = [other for other in found if other.split == dialogue.split]
        if len(found) > 1 and not same_split:
            raise InputError(
                f"{name} has the dialogue {dialogue.key!r}, and {other_name} has that id in several other "
                f"splits ({', '.join(other.split for other in found)}). Name the split, as in SPLIT=PATH."
            )
        (other,) = same_split or found
        if other.key in matched:
            raise InputError(
                f"{name} has the id {dialogue.id!r} in several splits, and {other_name} only in "
                f"{other.split!r}. Give both the same splits."
            )
        if difference := _difference(dialogue, other):
            raise InputError(
                f"The dialogue {dialogue.key!r} differs between {name} and {other_name}: {difference}. "
                "Check that both come from the same corpus and split, and that no spreadsheet has rewritten a text."
            )
        matched[other.key] = other
    return list(matched.values())


def _difference(one: Dialogue, other: Dialogue) -> str | None:
    if len(one.units) != len(other.units):
        return f"{counted(len(one.units), 'unit')} against {len(other.units)}"
    if not (has_text(one) and has_text(other)):
        return None
    for number, (a, b) in enumerate(zip(one.units, other.units, strict=True)):
        if a.text != b.text and _plain(a.text) != _plain(b.text):
            return f"unit {number} is {a.text[:60]!r} against {b.text[:60]!r}"
    return None


def has_text(dialogue: Dialogue) -> bool:
    """A store may be packed without its texts."""
    return any(unit.text for unit in dialogue.units)


def plain_texts(dialogue: Dialogue) -> tuple[str, ...]:
    return tuple(_plain(unit.text) for unit in dialogue.units)


def _plain(text: str) -> str:
    """Without what a tokenizer or CoNLL-U changes: white space, control codes, and `_` for no text."""
    return printable("".join(normalize("NFC", text).split())) or "_"


def name_of(corpus: object, otherwise: str) -> str:
    """For a message: the corpus's path, or `otherwise` if it has none."""
    if isinstance(corpus, Store):
        return str(corpus.path)
    if isinstance(corpus, list) and corpus and all(isinstance(item, str | os.PathLike) for item in corpus):
        return " and ".join(map(os.fspath, corpus))
    return os.fspath(corpus) if isinstance(corpus, str | os.PathLike) else otherwise
