"""Who answers whom, how often and how soon."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

import numpy as np

from jaxdisc.conversations.digest import Digest
from jaxdisc.conversations.linked import LinkedLog, folded
from jaxdisc.conversations.requests import Request
from jaxdisc.conversations.rows import Total
from jaxdisc.conversations.speech import CONTENT
from jaxdisc.corpus.notices import is_notice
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
    """The links between two speakers, without those of backchannels and bots.

    In a flat thread, a message counts as a reply to the one before it.
    """
    before = {later: earlier for members in log.flat_threads for earlier, later in pairwise(members)}
    speech = log.speech
    who, says, needs = (
        speech.speakers.tolist(),
        speech.says.tolist(),
        np.where(speech.silent, CONTENT + 1, speech.needs).tolist(),
    )
    for link in filter(None, log.links):
        if link.dependent in before:
            link = Link(before[link.dependent], link.dependent)
        answers = who[link.parent] != who[link.dependent] and says[link.dependent] >= needs[link.parent]
        if answers and not is_notice(log.units[link.dependent]):
            yield link


def exchanges(logs: Iterable[tuple[LinkedLog, list[Link]]]) -> list[Exchange]:
    """Who answers whom in some replies of each log, the most frequent first."""
    waits = defaultdict(list)
    for log, links in logs:
        check_waits(((log.units[link.parent], log.units[link.dependent]) for link in links), repr(log.key))
        for link in links:
            pair = (log.units[link.dependent].speaker.strip(), log.units[link.parent].speaker.strip())
            waits[pair].append(abs(float(log.seconds[link.dependent] - log.seconds[link.parent])))
    rows = [Exchange(speaker, to, len(seconds), _median(seconds)) for (speaker, to), seconds in waits.items()]
    return sorted(rows, key=lambda row: -row.replies)


def totals(logs: Iterable[tuple[Digest, list[Request]]]) -> list[Total]:
    """Each person's part in some requests of each log, those who answer most first."""
    asked: Counter[str] = Counter()
    solved: Counter[str] = Counter()
    waits = defaultdict(list)
    helpers: set[str] = set()
    for digest, requests in logs:
        units, seconds = digest.log.units, digest.log.seconds.tolist()
        helpers |= digest.requests.helpers
        for request in requests:
            asked[units[request.question].speaker.strip()] += 1
            firsts = {units[answer].speaker.strip(): answer for answer in sorted(request.answers, reverse=True)}
            for speaker, answer in firsts.items():
                waits[speaker].append(abs(seconds[answer] - seconds[request.question]))
            if request.answers and request.confirmation is not None:
                solved[units[request.answers[0]].speaker.strip()] += 1
    rows = [
        Total(name, asked[name], len(waits[name]), solved[name], _median(waits[name]), folded(name) in helpers)
        for name in dict.fromkeys([*waits, *asked])
    ]
    return sorted(rows, key=lambda row: (-row.answered, -row.solved, -row.asked))


def _median(waits: list[float]) -> float | None:
    known = [wait for wait in waits if not math.isnan(wait)]
    return median(known) if known else None
