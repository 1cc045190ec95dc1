"""What follows from a dialogue's links: which of them are known, and its threads."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from operator import attrgetter

from jaxdisc_storage import Dialogue, Link
from jaxdisc_storage.dialogue import FILE, LABEL

# The ids of Slack's and Google Chat's messages, by which they are still known in a converted file
_FLAT_ID = re.compile(r"\d{10}\.\d{6}|[\w-]{11}/[\w-]{11}/[\w-]{11}")


def known_links(dialogue: Dialogue) -> dict[int, Link | None]:
    """For each unit whose parents are known, its link to the nearest earlier one, or else the nearest later one.

    None where it is known to start a thread.
    """
    known: dict[int, Link | None] = dict.fromkeys(dialogue.labelled_units)
    for link in dialogue.links or ():
        if link.dependent in known:
            kept = known[link.dependent]
            known[link.dependent] = link if kept is None else min(kept, link, key=_remoteness)
    return known


def _remoteness(link: Link) -> tuple[bool, int]:
    return link.parent > link.dependent, abs(link.dependent - link.parent)


def flat_threads(dialogue: Dialogue) -> list[list[int]]:
    """The replies of each thread on a platform that links them all to its first message, whichever they answer."""
    replies = defaultdict(list)
    links = dialogue.links or ()
    dependents = {link.dependent for link in links}
    # A record may not say that its links are the file's. A person's labels would not be flat, nor lack thread starts.
    is_flat = dependents == set(dialogue.labelled or ()) and dependents.isdisjoint(link.parent for link in links)
    for link in links:
        if (link.origin == FILE or (is_flat and link.origin == LABEL)) and _FLAT_ID.fullmatch(
            dialogue.units[link.dependent].source_id or ""
        ):
            replies[link.parent].append(link.dependent)
    return list(map(sorted, replies.values()))


def thread_numbers(dialogue: Dialogue) -> list[int]:
    """Each unit's thread, from 0 in the order in which they start."""
    return connected_parts(len(dialogue.units), map(attrgetter("parent", "dependent"), dialogue.links or ()))


def connected_parts(units: int, pairs: Iterable[tuple[int, int]]) -> list[int]:
    """A thread is a connected part of the links, whichever way they point."""
    leaders = list(range(units))  # an earlier unit of the same thread, or the unit itself
    for a, b in pairs:
        while leaders[a] != a:
            leaders[a] = a = leaders[leaders[a]]
        while leaders[b] != b:
            leaders[b] = b = leaders[leaders[b]]
        if a < b:
            leaders[b] = a
        else:
            leaders[a] = b
    threads: list[int] = []
    unused = count()
    for unit, leader in enumerate(leaders):
        threads.append(threads[leader] if leader < unit else next(unused))
    return threads
