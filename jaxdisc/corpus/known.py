"""Keeping what is known of a dialogue's links apart from what is guessed, and laying the one over the other."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from operator import attrgetter

from jaxdisc_storage import Dialogue
from jaxdisc_storage.dialogue import FILE, GUESS, LABEL


def without_guesses(dialogue: Dialogue) -> Dialogue:
    links = tuple(link for link in dialogue.links or () if link.origin != GUESS)
    if dialogue.links is None or (len(links) == len(dialogue.links) and dialogue.labelled != ()):
        return dialogue
    known = tuple(sorted(dialogue.labelled_units))
    return replace(dialogue, links=links, labelled=known) if links or known else without_links(dialogue)


def without_links(dialogue: Dialogue) -> Dialogue:
    return replace(dialogue, links=None, labelled=None)


def laid_over(top: Dialogue, below: Dialogue) -> Dialogue:
    """`below`, in which each unit that `top` knows has the parents that it has there, or none."""
    if not (known := top.labelled_units):
        return below
    links = [link for link in top.links or () if link.dependent in known]
    links += [link for link in below.links or () if link.dependent not in known]
    known |= below.labelled_units
    labelled = None if len(known) == len(below.units) else tuple(sorted(known))
    return replace(below, links=tuple(sorted(links, key=attrgetter("dependent"))), labelled=labelled)


def without_cycles(dialogue: Dialogue) -> Dialogue:
    """Without each guess that closes a cycle, as one may where a known parent stands later than its reply."""
    links = dialogue.links or ()
    if not any(link.parent > link.dependent and link.origin != GUESS for link in links):
        return dialogue

    parents: dict[int, list[int]] = defaultdict(list)
    leaders = list(range(len(dialogue.units)))  # only a link within one thread can close a cycle

    def leader(unit: int) -> int:
        while leaders[unit] != unit:
            leaders[unit] = unit = leaders[leaders[unit]]
        return unit

    dropped = set()
    for link in sorted(links, key=lambda link: link.origin == GUESS):
        above, below = leader(link.parent), leader(link.dependent)
        if link.origin == GUESS and above == below and _descends(link.parent, link.dependent, parents):
            dropped.add(link)
        else:
            leaders[below] = above
            parents[link.dependent].append(link.parent)
    return replace(dialogue, links=tuple(link for link in links if link not in dropped))


def _descends(unit: int, ancestor: int, parents: Mapping[int, Sequence[int]]) -> bool:
    seen = {unit}
    waiting = [unit]
    while waiting and ancestor not in seen:
        unseen = set(parents.get(waiting.pop(), ())) - seen
        seen |= unseen
        waiting += unseen
    return ancestor in seen


def unit_origins(dialogue: Dialogue, *, parsed: bool = False) -> list[str | None]:
    """Where each unit's parents, or its lack of any, came from; None where nobody says.

    A dialogue that has guesses, or is said to be `parsed`, has one for every unit that is not known.
    """
    links = dialogue.links or ()
    used = {link.origin for link in links}
    parsed = parsed or GUESS in used or dialogue.labelled == ()
    origins: list[str | None] = [GUESS if parsed else None] * len(dialogue.units)
    known = dialogue.labelled_units
    of_starts = FILE if used - {GUESS} == {FILE} else LABEL
    for unit in known:
        origins[unit] = of_starts
    for link in links:
        origins[link.dependent] = link.origin if link.dependent in known else GUESS
    return origins
