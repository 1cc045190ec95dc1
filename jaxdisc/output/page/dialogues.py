"""What the page holds of each dialogue and of the parser, and the page of conversations, which holds no more."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import PurePath
from typing import Any

from jaxdisc.conversations.guesses import Guesser, Guesses
from jaxdisc.conversations.linked import LinkedLog
from jaxdisc.conversations.questions import speech
from jaxdisc.corpus.excerpts import excerpt, renumbered
from jaxdisc.corpus.inputs import Inputs
from jaxdisc.corpus.known import without_guesses
from jaxdisc.corpus.labels import Claim, links_by_dependent
from jaxdisc.corpus.link_types import unified
from jaxdisc.corpus.notices import is_notice
from jaxdisc.corpus.times import written_time
from jaxdisc.output.page import assemble
from jaxdisc_storage import Dialogue, InputError, Link

_MOST_UNITS = 200_000  # of one log: browsers lay out nothing taller than about 17 million pixels

# What a reply is, for each of STAC's types. Any other type is shown as it is written.
_PLAIN_TYPES = {
    "Question_answer_pair": "answer",
    "Acknowledgement": "acknowledgement",
    "Clarification_question": "asks about it",
    "Q_Elab": "follow-up question",
    "Comment": "comment",
    "Continuation": "goes on",
    "Elaboration": "more detail",
    "Explanation": "reason",
    "Result": "consequence",
    "Correction": "correction",
    "Contrast": "contrast",
    "Alternation": "alternative",
    "Conditional": "if and then",
    "Background": "background",
    "Narration": "what came next",
    "Parallel": "likewise",
}
_READ_INTO = ("at", "bot")  # what a reader makes of a unit, which may change while its labels hold


def conversations_page(
    guesses: Guesses,
    shown: Sequence[Sequence[int]] | None = None,
    *,
    open_questions: bool = False,
    others: Sequence[Dialogue] = (),
) -> str:
    """The conversations, with labelling. It holds only each log's `shown` units, and `others` for its download."""
    inputs = guesses.inputs
    shown = shown or [range(len(log.units)) for log in guesses.logs]
    records = []
    for dialogue, parsed, log, indexes in zip(inputs.dialogues, guesses.parsed, guesses.logs, shown, strict=True):
        if len(indexes) > _MOST_UNITS:
            raise InputError(
                f"{inputs.name}: {dialogue.id!r} has {len(indexes):,} messages, and a page can show "
                f"{_MOST_UNITS:,} in one log. Add --cut day, or choose another --format."
            )
        if indexes:
            records.append(
                dialogue_contents(dialogue, parsed, log, indexes) | label_contents(inputs, dialogue, indexes)
            )

    # The name of a file that is not shown may be a chat's or a person's.
    splits = list(dict.fromkeys(record["record"]["split"] for record in records))
    contents = {
        "title": file_name(inputs.name)
        if len(inputs.sources) == 1
        else ", ".join(splits[:3]) + "…" * (len(splits) > 3),
        "opening": {"fileLinks": True, "open": open_questions},
        "parser": parser_contents(guesses.guesser),
        "types": plain_types(records),
        "stores": [],
        "dialogues": records,
        "others": [dialogue.to_record() for dialogue in others],
    }
    return assemble(contents)


def dialogue_contents(dialogue: Dialogue, parsed: Dialogue, log: LinkedLog, indexes: Sequence[int]) -> dict[str, Any]:
    """The units `indexes` of a dialogue, with what its file knows of their links, and the parser's."""
    part = excerpt(without_guesses(dialogue), indexes)
    record = part.to_record()
    whole = len(indexes) == len(dialogue.units)
    for unit, index in zip(record["edus"], () if whole else indexes, strict=False):
        unit["index"] = index
    says, needs = speech(log)
    written = [None if unit.time is None else written_time(unit) for unit in part.units]
    as_written = [{name: value for name, value in unit.items() if name not in _READ_INTO} for unit in record["edus"]]
    return {
        "record": record,
        # The browser keeps labels under this digest, so that they never land on other text of the same id.
        "digest": hashlib.sha256(json.dumps([dialogue.key, as_written]).encode()).hexdigest()[:16],
        "parsed": link_records(excerpt(parsed, indexes).links or ()),
        "threads": None if whole else [log.threads[index] for index in indexes],
        "says": "".join(str(says[index]) for index in indexes),
        "needs": "".join(str(needs[index]) for index in indexes),
        "notices": [number for number, unit in enumerate(part.units) if is_notice(unit)],
        "times": None if written == [unit.time for unit in part.units] else written,
    }


def label_contents(inputs: Inputs, dialogue: Dialogue, indexes: Sequence[int]) -> dict[str, Any]:
    """What `--labels` says of those units, by unit: the labels, the links that do not count, and the disputes."""
    if dialogue.key not in inputs.labelled:
        return {}
    labelled = excerpt(inputs.labels_of(dialogue), indexes)
    counts = labelled.labelled_units
    links = {unit: link_records(own) for unit, own in links_by_dependent(labelled).items()}
    places = {index: place for place, index in enumerate(indexes)}
    disputes = {unit: claims for unit, claims in inputs.disputes.get(dialogue.key, {}).items() if unit in places}
    return {
        "given": {unit: own for unit, own in links.items() if unit in counts},
        "uncounted": {unit: own for unit, own in links.items() if unit not in counts},
        "disputes": {places[unit]: own for unit, claims in disputes.items() if (own := _claims(claims, places))},
    }


def parser_contents(guesser: Guesser) -> dict[str, Any]:
    name = guesser.name or file_name(guesser.asked)
    return {"name": name, "insteadOf": "general" if guesser.stands_in else "", "notes": guesser.parser.notes}


def plain_types(records: Iterable[dict[str, Any]]) -> dict[str, str]:
    """The words for each type that the page holds, and then for the rest of STAC's."""
    used = sorted({link["type"] for record in records for link in _links_in(record) if link.get("type")})
    words = {name: _PLAIN_TYPES.get(unified(name) or "", name) for name in used}
    return words | {name: plain for name, plain in _PLAIN_TYPES.items() if plain not in words.values()}


def _links_in(record: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield from record["record"].get("relations", ())
    yield from record["parsed"]
    yield from record.get("scored", ())
    for name in ("given", "uncounted"):
        yield from chain.from_iterable(record.get(name, {}).values())
    for claims in record.get("disputes", {}).values():
        yield from chain.from_iterable(claim["links"] for claim in claims)


def file_name(path: object) -> str:
    """Empty for what is no path. The rest of a path is no reader's business."""
    return PurePath(path).name if isinstance(path, str | os.PathLike) else ""


def _claims(claims: Sequence[Claim], places: Mapping[int, int]) -> list[dict[str, Any]]:
    """Those whose parents the page holds. Downloads have one name, so files that share theirs are numbered."""
    names = [file_name(claim.file) for claim in claims]
    if len(set(names)) < len(names):
        names = [f"{name} ({number})" for number, name in enumerate(names, 1)]
    return [
        {"name": name, "links": link_records(renumbered(claim.links, places))}
        for name, claim in zip(names, claims, strict=True)
        if all(link.parent in places for link in claim.links)
    ]


def link_records(links: Iterable[Link]) -> list[dict[str, Any]]:
    return list(Dialogue("", "", (), tuple(links)).to_record()["relations"])
