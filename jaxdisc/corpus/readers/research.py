"""Research corpora: STAC's records, which are also jaxdisc's own, ConvoKit, DailyDialog and QMSum."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from sys import intern
from typing import Any

import msgspec

from jaxdisc.corpus.io.files import File
from jaxdisc.corpus.readers.json_values import (
    confidence_of,
    fields_of,
    list_in,
    number_of,
    placed,
    records_of,
    shown,
    string_in,
    time_in,
    values_of,
)
from jaxdisc.corpus.times import own_at
from jaxdisc.corpus.turns import Reply, Stream, Turn, after_parents, mark_starts, part_id
from jaxdisc_storage import Dialogue, InputError, Link, Unit
from jaxdisc_storage.dialogue import ORIGINS
from jaxdisc_storage.records import Record, json_lines

_STAC_EXAMPLE = '{"id": "a", "edus": [{"speaker": "Ann", "text": "hi"}]}'

CONVOKIT_FILES = ("utterances.jsonl", "utterances.json")
_CONVOKIT_OLD_NAMES = {"user": "speaker", "root": "conversation_id", "reply-to": "reply_to"}
_CONVOKIT_EXAMPLE = '{"id": "b", "conversation_id": "a", "speaker": "Ann", "text": "hi", "reply_to": "a"}'

_END_OF_UTTERANCE = "__eou__"  # DailyDialog's

_QMSUM_TURNS = "meeting_transcripts"
_QMSUM_MARK = re.compile(r"^(?:{0} ?)+| ?{0}".format(r"\{(?:disfmarker|(?:non)?vocalsound|gap|pause|comment)\}"))
_QMSUM_EXAMPLE = '{"speaker": "Ann", "content": "hi"}'


def is_stac(file: File, first: dict[str, Any]) -> bool:
    return "edus" in first or {"id", "relations"} <= first.keys()


def read_stac(file: File) -> Iterator[Dialogue]:
    split = file.split
    for line, value in values_of(file, Record):
        if type(value) is Record and (dialogue := plain_record(value, split)):
            yield dialogue
        else:
            records = placed(file, line, msgspec.to_builtins(value) if type(value) is Record else value)
            yield from (read_record(record, place, split) for place, record in records)


def plain_record(record: Record, split: str) -> Dialogue | None:
    """Its types are checked already. None where a value is wrong, for `read_record` to say which."""
    units = [
        Unit(intern(u.speaker), u.text, u.time, u.source_id, None if u.at is None else own_at(u.at, u.time), u.bot)
        for u in record.edus or ()
    ]
    size = len(units)
    links = None
    if (relations := record.relations) is not None:
        made = [
            Link(k.x, k.y, k.type and intern(k.type), k.confidence, k.origin or "")
            for k in relations
            if size > k.x != k.y < size
        ]
        links = tuple(made)
        if len(links) < len(relations):
            return None
    labelled = None if record.labelled is None else tuple(sorted(set(record.labelled)))
    split = record.split or split
    if not (units and record.id.strip()) or not split or "/" in split or (labelled and labelled[-1] >= size):
        return None
    links = links if labelled is None else links or ()
    return Dialogue(record.id, intern(split), tuple(units), links, labelled, url_template=record.url_template)


def read_record(value: Any, place: str, split: str) -> Dialogue:
    """One record, checked. `place` starts every message."""
    with suppress(msgspec.ValidationError, UnicodeError):
        if dialogue := plain_record(typed := msgspec.convert(value, Record), split):
            json_lines([typed])  # which refuses halves of characters
            return dialogue
    record = fields_of(value, place, _STAC_EXAMPLE, "id", "edus")
    id = string_in(record, "id", place)
    if not id.strip():
        raise InputError(f'{place}: "id" is empty. Give the dialogue a name.')
    place = f"{place} (id {id!r})"
    split = string_in(record, "split", place) or split
    if not split or "/" in split:
        raise InputError(f"{place}: the split {split!r} is empty or holds a slash. Rename it.")
    units = tuple(_unit(edu, f"{place}, unit {i}") for i, edu in enumerate(list_in(record, "edus", place)))
    if not units:
        raise InputError(f'{place}: "edus" is empty. Add a unit, or remove the record.')
    links = labelled = None
    if "relations" in record:
        relations = list_in(record, "relations", place)
        links = tuple(_link(item, len(units), f"{place}, relation {i}") for i, item in enumerate(relations))
    if "labelled" in record:
        numbers = {_index(item, len(units), f'{place}: "labelled"') for item in list_in(record, "labelled", place)}
        links = links or ()
        labelled = tuple(sorted(numbers))
    return Dialogue(id, split, units, links, labelled, url_template=string_in(record, "url_template", place) or None)


def _unit(value: Any, place: str) -> Unit:
    edu = fields_of(value, place, '{"speaker": "Ann", "text": "hi"}', "speaker", "text")
    speaker, text = string_in(edu, "speaker", place), string_in(edu, "text", place)
    time = time_in(edu, "time", place)
    id = string_in(edu, "source_id", place) or None
    return Unit(speaker, text, time, id, own_at(edu.get("at"), time), edu.get("bot") is True)


def _link(value: Any, units: int, place: str) -> Link:
    relation = fields_of(value, place, '{"x": 0, "y": 1}', "x", "y")
    parent, dependent = (_index(relation[end], units, f'{place}: "{end}"') for end in "xy")
    if parent == dependent:
        raise InputError(f"{place} links unit {parent} to itself. Correct or remove it.")
    confidence = confidence_of(relation["confidence"], place) if "confidence" in relation else None
    if (origin := string_in(relation, "origin", place)) and origin not in ORIGINS:
        raise InputError(f'{place}: "origin" is {shown(origin)}. Give one of {", ".join(ORIGINS)}, or leave it out.')
    return Link(parent, dependent, string_in(relation, "type", place) or None, confidence, origin)


def _index(value: Any, units: int, place: str) -> int:
    if (number := number_of(value)).is_integer() and 0 <= number < units:
        return int(number)
    problem = "out of range" if number.is_integer() else "not a unit's number"
    raise InputError(f"{place} is {shown(value)}, which is {problem}. Units count from 0: use 0 to {units - 1}.")


def is_convokit(file: File, first: dict[str, Any]) -> bool:
    named = file.path.name in CONVOKIT_FILES or "meta" in first
    return named and {"id", "speaker", "conversation_id"} <= {_CONVOKIT_OLD_NAMES.get(name, name) for name in first}


def read_convokit(file: File) -> Iterator[Stream]:
    """The file is in no order, so a conversation is sorted by time where all its utterances have one."""
    conversations: dict[str, list[Turn]] = defaultdict(list)
    for place, value in records_of(file):
        written = fields_of(value, place, _CONVOKIT_EXAMPLE)
        renamed = {_CONVOKIT_OLD_NAMES.get(name, name): item for name, item in written.items()}
        fields = fields_of(renamed, place, _CONVOKIT_EXAMPLE, "id", "speaker", "conversation_id")
        id = string_in(fields, "id", place)
        conversation = string_in(fields, "conversation_id", place).strip() or file.id
        speaker = string_in(fields, "speaker", place)
        text = string_in(fields, "text", place)
        parent = string_in(fields, "reply_to", place)

        replies = (Reply(parent),) if parent else None
        turn = Turn(speaker, text, time_in(fields, "timestamp", place), id, f"utterance {id!r}", replies)
        conversations[conversation].append(turn)
        file.check_turns(len(conversations[conversation]), conversation)

    mark_starts(list(conversations.values()))
    for id, turns in conversations.items():
        if all(isinstance(turn.time, int | float) for turn in turns):
            turns = after_parents(sorted(turns, key=lambda turn: turn.time or 0))
        yield Stream(id, turns, verbatim=True)


def is_dailydialog(file: File) -> bool:
    return any(_END_OF_UTTERANCE in line for line in file.head[:3])


def read_dailydialog(file: File) -> Iterator[Dialogue]:
    """Ids count the dialogues from 1. Blank lines do not count."""
    for id, line in enumerate(file.lines(), 1):
        *texts, rest = (" ".join(piece.split()) for piece in line.text.split(_END_OF_UTTERANCE))
        if not texts:
            raise InputError(
                f"{file.name}, line {line.number} has no {_END_OF_UTTERANCE}. "
                "End each utterance with it, or remove the line."
            )
        if rest:
            file.count(f"kept {{utterance}} with no {_END_OF_UTTERANCE} after it", f"line {line.number}")
            texts.append(rest)
        yield Dialogue(str(id), file.split, tuple(Unit("AB"[turn % 2], text) for turn, text in enumerate(texts)))


def is_qmsum(file: File, first: dict[str, Any]) -> bool:
    return _QMSUM_TURNS in first


def read_qmsum(file: File) -> Iterator[Stream]:
    """Meetings of AMI and ICSI, one a file or a line. Source ids count from 0, as QMSum's spans do."""
    meetings = list(records_of(file))
    for number, (place, value) in enumerate(meetings, 1):
        meeting = fields_of(value, place, f'{{"{_QMSUM_TURNS}": [{_QMSUM_EXAMPLE}]}}', _QMSUM_TURNS)
        turns = []
        for index, item in enumerate(list_in(meeting, _QMSUM_TURNS, place)):
            where = f"{place}, turn {index}"
            turn = fields_of(item, where, _QMSUM_EXAMPLE, "speaker", "content")
            speaker = string_in(turn, "speaker", where)
            text = _QMSUM_MARK.sub("", string_in(turn, "content", where))
            turns.append(Turn(speaker, text, None, str(index), f"turn {index}"))
        if not turns:
            file.count("skipped {meeting} without a turn", f"number {number}")
        yield Stream(part_id(file.id, number, len(meetings)), turns, verbatim=True)
