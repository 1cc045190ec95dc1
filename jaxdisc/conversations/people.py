"""Who answers whom, how often and how soon."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from jaxdisc.conversations.linked import LinkedLog
from jaxdisc.conversations.questions import says_enough
from jaxdisc.corpus.times import check_waits
from jaxdisc_storage import Link


@dataclass(frozen=True)
class Exchange:
    """How one person answers another.

    Attributes:
        speaker: Who replies.
        to: Whom they reply to.
        replies: How often, without backchannels.
        median_seconds: How soon. None where the log has no times.
    """

    speaker: str
    to: str
    replies: int
    median_seconds: float | None


def replies(log: LinkedLog) -> Iterable[Link]:
    """The links between two speakers, without those of backchannels.

    In a flat thread, a message counts as a reply to the one before it.
    """
    before = {later: earlier for members in log.flat_threads for earlier, later in pairwise(members)}
    for link in filter(None, log.links):
        if link.dependent in before:
            link = Link(before[link.dependent], link.dependent)
        if not log.by_one_speaker(link) and says_enough(log.units[link.dependent], log.units[link.parent]):
            yield link


def exchanges(logs: Iterable[tuple[LinkedLog, list[Link]]]) -> list[Exchange]:
    """Who answers whom in some replies of each log, the most frequent first."""
    waits = defaultdict(list)
    for log, links in logs:
        check_waits(((log.units[link.parent], log.units[link.dependent]) for link in links), repr(log.key))
        for link in links:
            pair = (log.units[link.dependent].speaker.strip(), log.units[link.parent].speaker.strip())
            waits[pair].append(abs(float(log.seconds[link.dependent] - log.seconds[link.parent])))
    rows = []
    for (speaker, to), seconds in waits.items():
        known = [wait for wait in seconds if not math.isnan(wait)]
        rows.append(Exchange(speaker, to, len(seconds), median(known) if known else None))
    return sorted(rows, key=lambda row: -row.replies)
