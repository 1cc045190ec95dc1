"""Some units of a log as a dialogue of their own, and such a dialogue's labels back in the whole log."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from jaxdisc.corpus.matching import match
from jaxdisc.corpus.readers.json_values import number_of
from jaxdisc_storage import Dialogue, InputError, Link
from jaxdisc_storage.dialogue import GUESS


def excerpt(dialogue: Dialogue, indexes: Sequence[int]) -> Dialogue:
    """The units `indexes`, in their order. One that loses a known parent is no longer known, and has no link."""
    if len(indexes) == len(dialogue.units):
        return dialogue
    units = tuple(dialogue.units[index] for index in indexes)
    if dialogue.links is None:
        return replace(dialogue, units=units)
    places = {index: place for place, index in enumerate(indexes)}
    orphans = {link.dependent for link in dialogue.links if link.parent not in places and link.origin != GUESS}
    links = (k for k in dialogue.links if k.parent in places and k.dependent in places and k.dependent not in orphans)
    known = sorted(places[unit] for unit in dialogue.labelled_units - orphans if unit in places)
    labelled = None if len(known) == len(units) else tuple(known)
    return replace(dialogue, units=units, links=renumbered(links, places), labelled=labelled)


def renumbered(links: Iterable[Link], numbers: Mapping[int, int] | Sequence[int]) -> tuple[Link, ...]:
    return tuple(replace(link, parent=numbers[link.parent], dependent=numbers[link.dependent]) for link in links)


def in_whole(part: Dialogue, indexes: Sequence[Any], whole: Dialogue, name: str) -> Dialogue:
    """`part` with all the units of `whole`, of which it knows only its own.

    Those lie at `indexes`, or without any where their ids in the file say. If neither does, `part` is left as it is.
    """
    if not indexes or None in indexes:
        places = {unit.source_id: index for index, unit in enumerate(whole.units)}
        if len(places) < len(whole.units) or any(unit.source_id not in places for unit in part.units):
            return part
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
    if part.links is None:
        return replace(part, units=whole.units)
    known = tuple(indexes[unit] for unit in sorted(part.labelled_units))
    return replace(part, units=whole.units, links=renumbered(part.links, indexes), labelled=known)
