"""What the page holds of each dialogue and of the parser, and the page of conversations, which holds no more."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from jaxdisc.conversations.digest import Digest
from jaxdisc.conversations.guesses import Guesser, Guesses
from jaxdisc.conversations.linked import folded
from jaxdisc.conversations.requests import STATUSES
from jaxdisc.corpus.excerpts import excerpt
from jaxdisc.corpus.history import VERSION, link_records
from jaxdisc.corpus.link_types import SPELLINGS, unified
from jaxdisc.corpus.notices import is_notice
from jaxdisc.corpus.times import written_time
from jaxdisc.output.page import assemble
from jaxdisc.output.page.labels import PageLabels, file_name
from jaxdisc.output.page.lists import list_contents
from jaxdisc_storage import Dialogue, InputError

_MOST_UNITS = 200_000  # of one log: browsers lay out nothing taller than about 17 million pixels
_LISTS = {"index": "threads", "open_questions": "questions", "answers": "answers", "topics": "topics"}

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


class Filters(NamedTuple):
    """Those of the command, which the page opens with.

    Attributes:
        shown: Of each log, the units of the threads that pass. The page holds no others.
        in_time: Of each log, which units lie in the span; None without one.
        person: A folded name, or None.
    """

    shown: Sequence[Sequence[int]]
    in_time: Sequence[np.ndarray] | None
    person: str | None


def conversations_page(
    guesses: Guesses,
    digests: Sequence[Digest],
    view: str = "threads",
    filters: Filters | None = None,
    *,
    others: bool = False,
) -> str:
    """The conversations, with labelling. With `others`, its download also holds the labels of other splits."""
    inputs = guesses.inputs
    shown, in_time, person = filters or Filters([range(len(log.units)) for log in guesses.logs], None, None)
    labels = PageLabels(inputs)
    records = []
    for number, (dialogue, indexes) in enumerate(zip(inputs.dialogues, shown, strict=True)):
        if len(indexes) > _MOST_UNITS:
            raise InputError(
                f"{inputs.name}: {dialogue.id!r} has {len(indexes):,} messages, and a page can show "
                f"{_MOST_UNITS:,} in one log. Add --cut day, or choose another --format."
            )
        if indexes:
            record = dialogue_contents(guesses.parsed[number], digests[number], indexes, view == "topics")
            if in_time is not None:
                record["inTime"] = "".join(map(str, in_time[number][list(indexes)].astype(int).tolist()))
            records.append(labels.contents(dialogue, indexes) | record)

    name = _usual_spellings(records)[person] if person else ""
    # The name of a file that is not shown may be a chat's or a person's.
    splits = list(dict.fromkeys(record["record"]["split"] for record in records))
    contents = {
        "title": file_name(inputs.name)
        if len(inputs.sources) == 1
        else ", ".join(splits[:3]) + "…" * (len(splits) > 3),
        "scope": _scope(name, in_time is not None),
        "opening": {"fileLinks": True, "list": _LISTS.get(view) or first_list(records), "person": name},
        "parser": parser_contents(guesses.guesser),
        **shared_contents(records),
        "stores": [],
        "dialogues": records,
        "others": labels.of_other_splits() if others else [],
    }
    return assemble(contents)


def _scope(person: str, in_time: bool) -> str:
    which = f" by {person}" * bool(person) + " in the chosen span of time" * in_time
    return which and f"This page holds only the threads that have a message{which}."


def first_list(records: Sequence[dict[str, Any]]) -> str:
    return "topics" if all(record["topics"] for record in records) else "threads"


def dialogue_contents(parsed: Dialogue, digest: Digest, indexes: Sequence[int], topics: bool = False) -> dict[str, Any]:
    """What the parser and the readers make of the units `indexes` of a dialogue."""
    part = excerpt(parsed, indexes)
    whole = len(indexes) == len(parsed.units)
    written = [None if unit.time is None else written_time(unit) for unit in part.units]
    return {
        "parsed": link_records(part.links or ()),
        "threads": None if whole else [digest.log.threads[index] for index in indexes],
        "notices": [number for number, unit in enumerate(part.units) if is_notice(unit)],
        "times": None if written == [unit.time for unit in part.units] else written,
        **list_contents(digest, indexes, topics),
    }


def parser_contents(guesser: Guesser) -> dict[str, Any]:
    name = guesser.name or file_name(guesser.asked)
    return {"name": name, "notes": guesser.parser.notes}


def shared_contents(records: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """What holds for all dialogues: the words for types and statuses, and which speakers are one person."""
    usual = _usual_spellings(records)
    return {
        "types": _plain_types(records),
        "spellings": SPELLINGS,
        "statuses": STATUSES,
        "otherSpellings": {name: usual[folded(name)] for name in _speakers(records) if usual[folded(name)] != name},
        "downloadVersion": VERSION,
    }


def _speakers(records: Sequence[dict[str, Any]]) -> Counter[str]:
    return Counter(unit["speaker"] for record in records for unit in record["record"]["edus"])


def _usual_spellings(records: Sequence[dict[str, Any]]) -> dict[str, str]:
    return {folded(name): name for name, _ in reversed(_speakers(records).most_common())}


def _plain_types(records: Iterable[dict[str, Any]]) -> dict[str, str]:
    """The words for each type that the page holds, and then for the rest of STAC's."""
    used = sorted({link["type"] for record in records for link in _links_in(record) if link.get("type")})
    words = {name: _PLAIN_TYPES.get(unified(name) or "", name) for name in used}
    return words | {name: plain for name, plain in _PLAIN_TYPES.items() if plain not in words.values()}


def _links_in(record: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield from record["record"].get("relations", ())
    yield from record["parsed"]
    yield from record.get("scored", ())
    yield from chain.from_iterable(record.get("uncounted", {}).values())
    for label in chain(record.get("history", ()), record.get("corrected", ())):
        yield from label["links"] or ()
