"""What the page holds of each dialogue and of the parser, and the page of `threads`, which holds no more."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from jaxdisc.conversations.guesses import Guesses
from jaxdisc.conversations.linked import LinkedLog
from jaxdisc.conversations.questions import speech
from jaxdisc.corpus.labels import Claim, links_by_dependent
from jaxdisc.corpus.link_types import unified
from jaxdisc.corpus.notices import is_notice
from jaxdisc.corpus.times import written_time
from jaxdisc.output.page import assemble
from jaxdisc.parser.light import load_light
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


def threads_page(logs: Sequence[LinkedLog], guesses: Guesses, chosen: Sequence[list[int]] | None, show: str) -> str:
    """The conversations, with labelling. It opens on each log's `chosen` units, but holds all, as labels need."""
    if show == "people":
        raise InputError("The page has no table of people. Leave out --people, or choose another --format.")
    for log in logs:
        if len(log.units) > _MOST_UNITS:
            raise InputError(
                f"{guesses.source}: {log.dialogue.id!r} has {len(log.units):,} messages, and a page can show "
                f"{_MOST_UNITS:,} in one log. Add --cut day, or choose another --format."
            )

    records = list(map(dialogue_contents, map(_without_guesses, guesses.dialogues), guesses.parsed, logs))
    for record, units in zip(records, chosen or (), strict=False):
        record["chosen"] = units
    contents = {
        "title": file_name(guesses.source),
        "opening": {"fileLinks": True, "open": show == "open_questions", "chosen": chosen is not None},
        "parser": parser_contents(guesses),
        "types": plain_types([*guesses.dialogues, *guesses.parsed]),
        "stores": [],
        "dialogues": records,
    }
    return assemble(contents)


def dialogue_contents(dialogue: Dialogue, parsed: Dialogue, log: LinkedLog) -> dict[str, Any]:
    """A dialogue with its gold links, the parser's, and those of `threads` where they are not the parser's."""
    record = dialogue.to_record()
    says, needs = speech(log)
    times = [unit.time for unit in dialogue.units]
    written = [None if unit.time is None else written_time(unit) for unit in dialogue.units]
    as_written = [{name: value for name, value in unit.items() if name != "at"} for unit in record["edus"]]
    return {
        "record": record,
        # The browser keeps labels under this digest, so that they never land on other text of the same id.
        "digest": hashlib.sha256(json.dumps([dialogue.key, as_written]).encode()).hexdigest()[:16],
        "parsed": _records(parsed.links or ()),
        "linked": None if log.dialogue.links == parsed.links else _records(log.dialogue.links or ()),
        "says": "".join(map(str, says)),
        "needs": "".join(map(str, needs)),
        "notices": [number for number, unit in enumerate(dialogue.units) if is_notice(unit)],
        "times": None if written == times else written,
    }


def label_contents(labelled: Dialogue, disputes: Mapping[int, Sequence[Claim]]) -> dict[str, Any]:
    """What `--labels` says of a dialogue, by unit: its labels, the links that do not count, and the disputes."""
    counts = labelled.labelled_units
    links = {unit: _records(own) for unit, own in links_by_dependent(labelled).items()}
    return {
        "given": {unit: own for unit, own in links.items() if unit in counts},
        "uncounted": {unit: own for unit, own in links.items() if unit not in counts},
        "disputes": {unit: _claims(claims) for unit, claims in disputes.items()},
    }


def parser_contents(guesses: Guesses) -> dict[str, Any]:
    asked = file_name(guesses.asked)
    name = "light" if guesses.parser is load_light() else asked
    return {"name": name, "insteadOf": "" if name == asked else asked, "notes": guesses.parser.notes}


def plain_types(holders: Iterable[Dialogue | Claim]) -> dict[str, str]:
    """The words for each type of their links, and then for the rest of STAC's."""
    used = sorted({link.type for holder in holders for link in holder.links or () if link.type})
    words = {name: _PLAIN_TYPES.get(unified(name) or "", name) for name in used}
    return words | {name: plain for name, plain in _PLAIN_TYPES.items() if plain not in words.values()}


def file_name(path: object) -> str:
    """Empty for what is no path. The rest of a path is no reader's business."""
    return PurePath(path).name if isinstance(path, str | os.PathLike) else ""


def _claims(claims: Sequence[Claim]) -> list[dict[str, Any]]:
    """Downloads have one name, so files that share theirs are numbered."""
    names = [file_name(claim.file) for claim in claims]
    if len(set(names)) < len(names):
        names = [f"{name} ({number})" for number, name in enumerate(names, 1)]
    return [{"name": name, "links": _records(claim.links)} for name, claim in zip(names, claims, strict=True)]


def _records(links: Iterable[Link]) -> list[dict[str, Any]]:
    return list(Dialogue("", "", (), tuple(links)).to_record()["relations"])


def _without_guesses(dialogue: Dialogue) -> Dialogue:
    """In the output of a parser, a link with a confidence is no label, and neither is the lack of a link."""
    if all(link.confidence is None for link in dialogue.links or ()):
        return dialogue
    links = tuple(link for link in dialogue.links or () if link.confidence is None)
    if not links:
        return replace(dialogue, links=None, labelled=None)
    return replace(dialogue, links=links, labelled=tuple(sorted({link.dependent for link in links})))
