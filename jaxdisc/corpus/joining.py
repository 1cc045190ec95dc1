"""Several exports of one channel as one log."""

import heapq
import logging
import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from functools import cached_property
from itertools import accumulate
from typing import Any

from jaxdisc.corpus.known import laid_over, without_guesses
from jaxdisc.corpus.times import day_of, timeline
from jaxdisc.wording import counted, printable
from jaxdisc_storage import Dialogue, Link, Unit
from jaxdisc_storage.dialogue import FILE

_DATE_OR_COPY = re.compile(r"(?<!\d)(?:19|20)\d\d(?:[-_.]?\d\d){0,2}(?!\d)|\(\d+\)|#\d+$")
_RESEARCH_SPLITS = ("train", "dev", "test")
_PROBES = 20  # a log's first messages, which are looked for in the others
_LEAST_OVERLAP = 3  # messages, where there are no dates
_FIRST_LINES = 100  # ids that start below this may be line numbers

_log = logging.getLogger("jaxdisc")


def is_dated(units: Iterable[Unit]) -> bool:
    return day_of(next((unit.at for unit in units if unit.at is not None), None)) is not None


class _Export:
    """A dialogue of the source `place`. `by_file` says that its id is only its file's name."""

    def __init__(self, dialogue: Dialogue, place: int, by_file: bool) -> None:
        self.dialogue, self.units, self.places, self.by_file = dialogue, dialogue.units, {place}, by_file
        self.name = _DATE_OR_COPY.sub("", dialogue.id).strip(" -_.") if by_file else dialogue.id
        self.dated = is_dated(self.units)

    @cached_property
    def seconds(self) -> list[float]:
        """Never falling, and never unknown."""
        return list(accumulate(timeline(self.units), max, initial=-math.inf))[1:]

    @cached_property
    def span(self) -> tuple[float, float]:
        return next((second for second in self.seconds if second > -math.inf), 0), self.seconds[-1]


def joined(sources: Sequence[Sequence[Dialogue]], file_names: Collection[str]) -> list[Dialogue]:
    """Each source's dialogues, with those of one channel as one, under the id of the one that starts first.

    Two are of one channel where they share the messages of the time that both cover; or else where one follows the
    other under the same name, a date apart, with some of the same people. `file_names` are without their endings.
    """
    exports = [_Export(d, place, d.id in file_names) for place, own in enumerate(sources) for d in own]
    able = [e for e in exports if e.units and (e.dated or e.by_file)]
    if len(able) < 2 or (len(sources) == 1 and sum(export.by_file for export in able) < 2):
        return [export.dialogue for export in exports]
    now = {export: export for export in exports}  # the log that each is part of
    order = sorted(able, key=lambda export: export.span[0] if export.dated else 0)
    for first, second in _candidates(order):
        one, other = now[first], now[second]
        if one is not other and (whole := _join(one, other)):
            now = {export: whole if log in (one, other) else log for export, log in now.items()}
    return [log.dialogue for log in dict.fromkeys(now.values())]


def _candidates(exports: list[_Export]) -> list[tuple[_Export, _Export]]:
    """The pairs that share a message, and each with the last before it of its name or address."""
    probes = defaultdict(list)
    for export in exports:
        for unit in export.units[:_PROBES]:
            probes[unit.text].append((export, unit))
    pairs: dict[tuple[_Export, _Export], None] = {}
    last: dict[str, _Export] = {}
    for export in exports:
        for unit in export.units:
            for other, probe in probes.get(unit.text, ()):
                if other is not export and (probe.speaker, probe.at) == (unit.speaker, unit.at):
                    pairs[export, other] = None
        for name in {export.name, export.dialogue.url_template or export.name}:
            if name in last:
                pairs[last[name], export] = None
            last[name] = export
    return list(pairs)


def _join(one: _Export, other: _Export) -> _Export | None:
    a, b = one.dialogue, other.dialogue
    if one.dated != other.dated or (one.places & other.places and not (one.by_file and other.by_file)):
        return None
    if a.split != b.split and {a.split, b.split} & set(_RESEARCH_SPLITS):
        return None
    if a.url_template and b.url_template and a.url_template != b.url_template:
        return None
    if one.dated:
        older, newer = sorted((one, other), key=lambda export: (export.span[1], max(export.places)))
        same = _same_messages(older.units, newer.units)
        if not _is_one_channel(older, newer, same):
            return None
        rest = ((second, 0, unit) for unit, second in enumerate(older.seconds) if unit not in same)
        order = [own[1:] for own in heapq.merge(rest, ((second, 1, u) for u, second in enumerate(newer.seconds)))]
    else:
        older, newer = one, other
        if (start := _overlap_start(one.units, other.units)) is None:
            return None
        same = dict(zip(range(start, len(one.units)), range(len(other.units)), strict=False))
        order = [(0, unit) for unit in range(start)] + [(1, unit) for unit in range(len(other.units))]
        order += [(0, unit) for unit in range(start + len(same), len(one.units))]
    first = other if one.dated and other.span[0] < one.span[0] else one
    whole = _Export(_merged(first.dialogue, older.dialogue, newer.dialogue, same, order), 0, first.by_file)
    whole.places = one.places | other.places
    names = printable(f"{a.key!r} and {b.key!r}")
    _log.info("Joined %s into one log. They share %s.", names, counted(len(same), "message"))
    return whole


def _is_one_channel(older: _Export, newer: _Export, same: dict[int, int]) -> bool:
    if older.dialogue.url_template and newer.dialogue.url_template:
        return True
    start, stop = max(older.span[0], newer.span[0]), older.span[1]
    both = min(sum(start < second < stop for second in export.seconds) for export in (older, newer))
    if len(same) >= (1 if older.name == newer.name else 2):
        return 2 * len(same) >= both
    people = {unit.speaker for unit in older.units} & {unit.speaker for unit in newer.units}
    return start >= stop and older.name == newer.name and not older.name.isdecimal() and len(people) > older.by_file


def _same_messages(older: Sequence[Unit], newer: Sequence[Unit]) -> dict[int, int]:
    """From the older export's units to the newer one's."""
    same: dict[int, int] = {}

    def pair(key: Any, fits: Any = lambda old, new: True) -> None:
        taken = set(same.values())
        free = defaultdict(list)
        for new in reversed(range(len(newer))):
            if new not in taken:
                free[key(newer[new])].append(new)
        for old, unit in enumerate(older):
            if old not in same and (own := free.get(key(unit))) and fits(old, own[-1]):
                same[old] = own.pop()

    pair(lambda unit: (unit.at, unit.speaker, unit.text))
    agreeing = sum(older[old].source_id == newer[new].source_id for old, new in same.items())
    if _have_ids(older, newer) and agreeing >= 0.9 * len(same):
        pair(
            lambda unit: unit.source_id,
            lambda old, new: older[old].at == newer[new].at or _alike(older[old], newer[new]),
        )
    else:
        first, last = min(same, default=0), max(same, default=0)
        pair(
            lambda unit: (unit.at, unit.speaker),
            lambda old, new: first < old < last or (bool(same) and _alike(older[old], newer[new])),
        )
    return same


def _have_ids(*exports: Sequence[Unit]) -> bool:
    """A file without ids numbers its lines, so that two such files both start low."""
    firsts = [units[0].source_id for units in exports]
    return all(firsts) and not all(id and id.isdecimal() and len(id) < 9 and int(id) < _FIRST_LINES for id in firsts)


def _alike(old: Unit, new: Unit) -> bool:
    return old.speaker == new.speaker and SequenceMatcher(None, old.text[:300], new.text[:300]).ratio() > 0.6


def _overlap_start(first: Sequence[Unit], second: Sequence[Unit]) -> int | None:
    """Without dates: where the second log starts within the first, with a few messages edited at most."""
    for start in range(len(first) - _LEAST_OVERLAP + 1):
        if (first[start].speaker, first[start].text, first[start].time) == (
            second[0].speaker,
            second[0].text,
            second[0].time,
        ):
            pairs = list(zip(first[start:], second, strict=False))
            kept = sum(old.text == new.text for old, new in pairs)
            if kept >= max(0.8 * len(pairs), _LEAST_OVERLAP) and all(
                (old.speaker, old.time) == (new.speaker, new.time) for old, new in pairs
            ):
                return start
    return None


def _merged(
    first: Dialogue, older: Dialogue, newer: Dialogue, same: dict[int, int], order: list[tuple[int, int]]
) -> Dialogue:
    """`order` has each unit's export, 0 for the older, and its number there."""
    parts = (without_guesses(older), without_guesses(newer))
    units = tuple(parts[side].units[unit] for side, unit in order)
    places: tuple[dict[int, int], ...] = ({}, {})
    for place, (side, unit) in enumerate(order):
        places[side][unit] = place
    places[0].update((old, places[1][new]) for old, new in same.items())

    whole = replace(
        first, units=units, links=None, labelled=None, url_template=older.url_template or newer.url_template
    )
    for part, own in zip(parts, places, strict=True):
        known = {own[unit] for unit in part.labelled_units if unit or len(part.units) == 1 or own[unit] == 0}
        links = tuple(replace(k, parent=own[k.parent], dependent=own[k.dependent]) for k in part.links or ())
        known |= {link.dependent for link in links}
        whole = laid_over(replace(whole, links=links, labelled=tuple(sorted(known))), whole)
    outside = older.outside_replies + newer.outside_replies if _have_ids(older.units, newer.units) else ()
    by_id = {unit.source_id: place for place, unit in enumerate(units)} if outside else {}
    found = {by_id[id]: by_id[to] for id, to in outside if id != to and id in by_id and to in by_id}
    links = tuple(Link(parent, unit, origin=FILE) for unit, parent in found.items())
    whole = laid_over(replace(whole, links=links, labelled=tuple(found)), whole)
    return replace(whole, outside_replies=tuple(pair for pair in outside if pair[1] not in by_id))
