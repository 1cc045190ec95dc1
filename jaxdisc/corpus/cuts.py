"""Dividing a dialogue: into threads, by day, at blank lines or gaps in time, and its turns into sentences."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from jaxdisc.corpus.links import thread_numbers
from jaxdisc.corpus.origin import Origin
from jaxdisc.corpus.stamps import At
from jaxdisc.corpus.times import day_of, days_of, has_twelve_hours, other_reading, pause, two_ways
from jaxdisc.corpus.turns import part_id, with_labels
from jaxdisc_storage import Dialogue, InputError, Link, Unit
from jaxdisc_storage.dialogue import GUESS


def split_sentences(dialogue: Dialogue, language: str) -> Dialogue:
    """A link between turns runs from the parent's last sentence to the dependent's first."""
    from sentencex import segment

    units: list[Unit] = []
    starts = [0]
    for turn in dialogue.units:
        # A line break in a message is where its writer ended a thought, with or without a full stop.
        texts = [text.strip() for line in turn.text.splitlines() for text in segment(language, line) if text.strip()]
        units += [replace(turn, text=text) for text in texts or [turn.text]]
        starts.append(len(units))
    links = [replace(k, parent=starts[k.parent + 1] - 1, dependent=starts[k.dependent]) for k in dialogue.links or ()]
    return with_labels(dialogue, units, links, [starts[turn] for turn in dialogue.labelled_units])


def cut(origin: Origin, dialogue: Dialogue, blocks: Sequence[int]) -> Iterator[Dialogue]:
    """Threads stay whole; the other cuts apply to what is in none. `blocks` says which units no blank line parts."""
    options = origin.options
    id = repr(dialogue.id)
    threads = _units_by_thread(dialogue) if "thread" in options.cut else []
    if "thread" in options.cut and not threads:
        origin.count("found no thread to cut by in {dialogue}", id)
    threaded = {number for thread in threads for number in thread}
    rest = [number for number in range(len(dialogue.units)) if number not in threaded]
    starts = {0}
    if rest and "blank" in options.cut:
        starts |= {at for at, (a, b) in enumerate(pairwise(rest), 1) if blocks and blocks[a] != blocks[b]}
        if len(starts) == 1:
            origin.count("found no blank line to cut at in {dialogue}", id)
    if rest and (options.gap or "day" in options.cut):
        starts |= _starts_in_time(origin, id, [dialogue.units[n] for n in rest])
    runs = [rest[start:stop] for start, stop in pairwise(sorted(starts | {len(rest)}))]
    return _parts(origin, dialogue, sorted(threads + runs))


def _units_by_thread(dialogue: Dialogue) -> list[list[int]]:
    """A unit without a link is a thread only where that is known, or a parser said so."""
    members = defaultdict(list)
    for unit, thread in enumerate(thread_numbers(dialogue)):
        members[thread].append(unit)
    parsed = any(link.origin == GUESS for link in dialogue.links or ())
    known = dialogue.labelled_units
    return [units for units in members.values() if len(units) > 1 or parsed or units[0] in known]


def _starts_in_time(origin: Origin, id: str, units: list[Unit]) -> set[int]:
    gap = origin.options.gap
    by_day = "day" in origin.options.cut
    timed = [number for number, unit in enumerate(units) if unit.time is not None or unit.at is not None]
    if not timed:
        origin.count("found no time to cut by in {dialogue}", id)
        return set()
    if unread := [units[number].time for number in timed if units[number].at is None]:
        raise InputError(
            f"{origin.name}, {id}: {str(unread[0])[:40]!r} is no time that fits the others. "
            "Write times as 2024-12-31 21:15, or cut in another way."
        )

    dated = any(day_of(unit.at) for unit in units)
    halved = by_day and not dated and has_twelve_hours(units)  # then noon looks like midnight

    def starts(ats: Sequence[At]) -> set[int]:
        days = days_of(ats) if by_day and not halved else [None] * len(ats)
        return {b for a, b in pairwise(timed) if days[a] != days[b] or (gap and pause(ats[a], ats[b]) > 60 * gap)}

    first = starts([unit.at for unit in units])
    if (other := other_reading(units)) and (differing := starts(other) ^ first):
        around = units[min(differing) :: -1]
        raise InputError(f"{origin.name}, {id}: {two_ways(around, 'cut differently')}")
    if not dated:
        if by_day and (halved or len(set(days_of([unit.at for unit in units])) - {None}) < 2):
            origin.count("found no date to cut by in {dialogue}", id)
        if gap and not isinstance(units[timed[0]].time, str):
            origin.count("took the times for seconds in {dialogue}", id, warning=False)
    return first


def _parts(origin: Origin, dialogue: Dialogue, groups: list[list[int]]) -> Iterator[Dialogue]:
    if len(groups) == 1:
        yield dialogue
        return
    home = {number: (part, at) for part, group in enumerate(groups) for at, number in enumerate(group)}
    links: list[list[Link]] = [[] for _ in groups]
    linked = set()
    orphans = set()
    for link in dialogue.links or ():
        (part, parent) = home[link.parent]
        (other, dependent) = home[link.dependent]
        if part == other:
            links[part].append(replace(link, parent=parent, dependent=dependent))
            linked.add(link.dependent)
        else:
            origin.count("dropped {link} across a cut", f"{dialogue.id!r} unit {link.dependent}")
            orphans.add(link.dependent)
    known = dialogue.labelled_units - (orphans - linked)  # a unit whose parent was cut off is no root
    for part, group in enumerate(groups):
        units = [dialogue.units[n] for n in group]
        labelled = [at for at, n in enumerate(group) if n in known]
        yield with_labels(
            replace(dialogue, id=part_id(dialogue.id, part + 1, len(groups))), units, links[part], labelled
        )
