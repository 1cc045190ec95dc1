"""Some units of a log as a dialogue of their own, and where a dialogue's units lie in the whole log or in its parts."""

from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from jaxdisc.corpus.matching import match
from jaxdisc.corpus.readers.json_values import number_of
from jaxdisc_storage import Dialogue, InputError, Unit
from jaxdisc_storage.dialogue import GUESS


def excerpt(dialogue: Dialogue, indexes: Sequence[int]) -> Dialogue:
    """The units `indexes`, in their order."""
    if len(indexes) == len(dialogue.units):
        return dialogue
    part = replace(dialogue, units=tuple(dialogue.units[index] for index in indexes))
    return moved(dialogue, {index: place for place, index in enumerate(indexes)}, part)


def moved(dialogue: Dialogue, places: Mapping[int, int], target: Dialogue) -> Dialogue:
    """`target` with the links of `dialogue`. A unit that loses a known parent is no longer known, and has no link."""
    if dialogue.links is None:
        return replace(target, links=None, labelled=None)
    orphans = {link.dependent for link in dialogue.links if link.parent not in places and link.origin != GUESS}
    kept = (k for k in dialogue.links if k.parent in places and k.dependent in places and k.dependent not in orphans)
    links = tuple(replace(link, parent=places[link.parent], dependent=places[link.dependent]) for link in kept)
    known = sorted(places[unit] for unit in dialogue.labelled_units - orphans if unit in places)
    return replace(target, links=links, labelled=None if len(known) == len(target.units) else tuple(known))


def places_in_whole(part: Dialogue, indexes: Sequence[Any], whole: Dialogue, name: str) -> dict[int, int]:
    """At `indexes`, or without any where the units' ids in the file say. Empty if neither does."""
    if not indexes or None in indexes:
        places = {unit.source_id: index for index, unit in enumerate(whole.units)}
        if len(places) < len(whole.units) or any(unit.source_id not in places for unit in part.units):
            return {}
        indexes = [places[unit.source_id] for unit in part.units]
    numbers = list(map(number_of, indexes))
    ascending = all(one < other for one, other in pairwise([-1, *numbers, len(whole.units)]))
    if not ascending or not all(number.is_integer() for number in numbers):
        raise InputError(
            f'{name}: the units of {part.key!r} do not fit the log\'s {len(whole.units):,} by their "index" or order. '
            "Give the log that the labels were made on, read with the same options."
        )
    indexes = list(map(int, numbers))
    match([part], [excerpt(replace(whole, links=None), indexes)], name, "the log")
    return dict(enumerate(indexes))


def places_in_parts(whole: Dialogue, dialogues: Sequence[Dialogue]) -> list[tuple[Dialogue, dict[int, int]]]:
    """Those of `dialogues` that were cut from `whole`, each with the places of its units. Empty unless all have one."""
    waiting: dict[Unit, deque[int]] = defaultdict(deque)
    for index, unit in enumerate(whole.units):
        waiting[unit].append(index)
    parts = [
        (part, {waiting[unit].popleft(): place for place, unit in enumerate(part.units) if waiting.get(unit)})
        for part in dialogues
        if part.id.rpartition("-")[0] == whole.id and part.split == whole.split
    ]
    return [] if any(waiting.values()) else parts
