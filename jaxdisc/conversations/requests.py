"""Each request in a log, with its answers and how it stands."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import compress, pairwise

import numpy as np

from jaxdisc.conversations.learnt import logit, sigmoid
from jaxdisc.conversations.linked import LinkedLog, folded
from jaxdisc.conversations.phrases import (
    FAILED,
    PLEA,
    PROBLEM,
    PROMISE,
    REACTION,
    SAME,
    SEND,
    THANKS,
    WORKED,
)
from jaxdisc.conversations.speech import CONTENT, Speech, absence
from jaxdisc_storage.dialogue import GUESS

STATUSES = ("unanswered", "waiting for a helper", "waiting for the asker", "solved", "no question")
UNANSWERED, FOR_HELPER, FOR_ASKER, SOLVED, NO_QUESTION = STATUSES

# How far from the asker's last word a unit may lie, in seconds and in units
_AT_ONCE, _SAME_BREATH, _SAME_VISIT, _SAME_WEEK = (60, 2), (600, 30), (86_400, 60), (7 * 86_400, 1000)
_LONG_WORD = re.compile(r"\b(\w{6})")
_IN_MEETING = 3  # units of others among which an answer may come
P = {
    "back": 0.5,
    "direct": 1.0,
    "helper": 0.5,
    "thanked": 1.5,
    "long": 0.5,
    "rank": 0.3,
    "conf": 1.5,
    "own": 0.5,
    "react": 0.4,
    "least": 0.4,
    "ratio": 4,
    "wmark": 1.2,
    "wq": 0,
    "wstate": 1.5,
    "wcrowd": 1.5,
    "wreply": 0.7,
    "wopen": 0.3,
    "wplea": 1,
    "wshort": 0.5,
    "r0": 1,
    "rt": 1,
    "rh": 1.5,
    "rc": 5,
    "ra": 0.5,
    "rask": 1.5,
    "a0": 0,
    "aa": 1,
    "ac": 8,
    "ao": 0.5,
    "ah": 0.5,
    "apause": 0.5,
    "aword": 1,
}


@dataclass(slots=True)
class Request:
    """One thing that somebody asks. The numbers are units.

    Attributes:
        question: The one that asks.
        asker: Its speaker's number.
        certainty: That it is a request and, while it is open, that nothing answers it.
        last: The asker's latest part in it.
        details: What the asker adds before anybody replies.
        answers: The best first.
        confirmation: The asker's thanks, or word that it works.
    """

    question: int
    asker: int
    certainty: float
    last: int
    status: str = UNANSWERED
    details: list[int] = field(default_factory=list)
    follow_ups: list[int] = field(default_factory=list)
    answers: list[int] = field(default_factory=list)
    confirmation: int | None = None
    asked_back: bool = False

    @property
    def is_open(self) -> bool:
        return self.status in (UNANSWERED, FOR_HELPER)


class Requests(list[Request]):
    """A log's requests, found in one pass over it.

    Attributes:
        helpers: Their folded names.
        openers, statuses: By thread, for those that have a request: its first question, and how it stands.
    """

    def __init__(self, log: LinkedLog, staff: Collection[str] | None) -> None:
        speech = log.speech
        self._log = log
        self._parents, self._trust = _parents(log)
        parents, trust = np.array(self._parents), np.array(self._trust)
        names = list(map(folded, speech.names))
        helping = _mostly_answer(speech, parents, trust) if staff is None else np.array([n in staff for n in names])
        self.helpers = set(compress(names, helping))
        self._is_helper = helping.tolist()
        chances = _chances(speech, parents, trust, helping[speech.speakers])
        self._worth, self._replies, self._adjacent = (chance.tolist() for chance in chances)
        self._who, self._kinds, self._says = speech.speakers.tolist(), speech.kinds.tolist(), speech.says.tolist()
        self._length, self._sentences = speech.length.tolist(), speech.sentences.tolist()
        self._asks, self._question, self._is_check = (
            log.asks,
            speech.question.tolist(),
            (speech.is_check & speech.marked).tolist(),
        )
        self._needs = speech.needs.tolist()
        self._seconds = log.seconds.tolist()
        self._about: list[Request | None] = [None] * len(log.units)
        self._latest: list[Request | None] = [None] * len(names)
        self._flat = {unit for members in log.flat_threads for unit in members}

        silent = speech.silent.tolist()
        for unit in _parents_first(self._parents):
            if silent[unit]:
                self._about[unit] = self._about[self._parents[unit]] if self._parents[unit] >= 0 else None
            else:
                self._about[unit] = self._take(unit)
        self.sort(key=lambda request: request.question)
        for request in self:
            if request.is_open:
                self._look_nearby(request)
            if request.is_open and request.certainty <= P["least"]:
                request.status = FOR_ASKER
            if len(request.answers) > 1:
                request.answers.sort(key=lambda answer: -self._merit(request, answer))

        self.openers: dict[int, int] = {}
        self.statuses: dict[int, str] = {}
        latest: dict[int, Request] = {}
        for request in self:
            for unit in (request.question, *request.follow_ups):
                thread = log.threads[unit]
                self.openers.setdefault(thread, unit)
                if (first := latest.setdefault(thread, request)).asker == request.asker or request.is_open:
                    latest[thread] = first if first.is_open else request
        for thread, request in latest.items():
            later = request.status == UNANSWERED and self._about[self.openers[thread]] is not request
            self.statuses[thread] = FOR_HELPER if later else request.status

    def _take(self, unit: int) -> Request | None:
        """The request that the unit is part of."""
        who, parent = self._who[unit], self._parents[unit]
        request = self._about[parent] if parent >= 0 else None
        if request is not None and request.asker == who:
            if self._trust[unit] == 1 or self._is_close(request, unit, _SAME_VISIT):
                return self._by_asker(request, unit)
            request = None
        own = self._latest[who]
        if own is not None and self._goes_on(own, unit, request):
            return self._by_asker(own, unit)
        return self._new(unit) if request is None else self._by_other(request, unit)

    def _new(self, unit: int) -> Request | None:
        if self._worth[unit] <= 0.5:
            return None
        who, parent = self._who[unit], self._parents[unit]
        if self._trust[unit] > P["back"] and self._is_helper[who] and not self._is_helper[self._who[parent]]:
            return None
        request = self._latest[who] = Request(unit, who, self._worth[unit], unit)
        self.append(request)
        return request

    def _is_close(self, request: Request, unit: int, limits: tuple[float, int] = _SAME_BREATH) -> bool:
        seconds, units = limits
        return unit - request.last <= units and not abs(self._seconds[unit] - self._seconds[request.last]) > seconds

    def _goes_on(self, own: Request, unit: int, other: Request | None) -> bool:
        """Whether the unit belongs to its speaker's last request, though its link does not say so."""
        if (
            own.status != SOLVED
            and self._asks[unit]
            and self._is_close(own, unit, _SAME_WEEK)
            and self._repeats(own, unit)
        ):
            return True
        if own.status == SOLVED or (other is not None and self._trust[unit] > P["own"]):
            return False
        if self._kinds[unit] & (THANKS | WORKED) and not self._asks[unit]:
            return self._is_close(own, unit, _SAME_VISIT)
        if self._trust[unit] == 1 and self._who[self._parents[unit]] != own.asker:
            return False
        return own.status == UNANSWERED and self._is_close(own, unit)

    def _repeats(self, request: Request, unit: int) -> bool:
        units = self._log.units
        new = set(units[unit].text.casefold().split())
        for earlier in {request.question, request.last}:
            old = set(units[earlier].text.casefold().split())
            if old == new or len(old & new) >= 0.5 * max(len(old), len(new)) > 2:
                return True
        return False

    def _by_asker(self, request: Request, unit: int) -> Request | None:
        kinds, asks, parent = self._kinds[unit], self._asks[unit], self._parents[unit]
        content = self._says[unit] == CONTENT
        failed = kinds & FAILED or (kinds & PROBLEM and not kinds & (THANKS | WORKED))
        if request.status == UNANSWERED and parent > request.question and self._trust[unit] > 0.5:
            self._heard(request, parent)
        if not asks and not failed and self._is_content(request, unit):
            if request.confirmation is None or kinds & WORKED:
                request.status, request.confirmation, request.asked_back = SOLVED, unit, False
        elif request.status == UNANSWERED:
            repeats = asks and self._repeats(request, unit)
            if self._worth[unit] > 0.5 and self._length[unit] > 5 and not (repeats or self._is_close(request, unit)):
                return self._new(unit)
            if kinds & REACTION and not asks:
                request.certainty *= P["react"]
            elif content and not repeats and self._is_close(request, unit):
                request.details.append(unit)
            request.follow_ups.append(unit)
        elif request.asked_back:
            if content or (self._says[unit] >= self._needs[parent] and self._length[parent] < 12):
                request.status, request.asked_back = FOR_HELPER, False
                request.follow_ups.append(unit)
        elif request.status == FOR_HELPER:
            request.follow_ups.append(unit)
        elif kinds & FAILED or (asks and self._repeats(request, unit)):
            request.status, request.confirmation = FOR_HELPER, None
            request.follow_ups.append(unit)
        elif asks or request.status == SOLVED:
            return self._new(unit)
        request.last = unit
        return request

    def _is_content(self, request: Request, unit: int) -> bool:
        """Thanks right after one's own question are thanks in advance."""
        kinds = self._kinds[unit]
        if kinds & WORKED:
            return True
        in_advance = request.status == UNANSWERED and self._length[unit] < 5 and self._is_close(request, unit, _AT_ONCE)
        return bool(kinds & THANKS) and not (kinds & PLEA or in_advance)

    def _heard(self, request: Request, unit: int) -> None:
        """The asker replies to this unit, so it spoke to them."""
        if self._who[unit] != request.asker and self._about[unit] is None and self._says[unit] == CONTENT:
            self._about[unit] = self._reply(request, unit)

    def _by_other(self, request: Request, unit: int) -> Request | None:
        who, parent = self._who[unit], self._parents[unit]
        is_helper, flat = self._is_helper[who], unit in self._flat
        to_asker = self._who[parent] == request.asker
        if not (to_asker or flat or self._who[parent] == who):
            return self._new(unit)
        if request.status == SOLVED and parent != request.question and not flat:
            return self._new(unit)
        if self._kinds[unit] & SAME and not is_helper and self._length[unit] < 25:
            return request
        if self._asks[unit] and not is_helper and not (to_asker and request.is_open):
            return self._new(unit) or (request if flat else None)
        if self._replies[unit] < 0.5:
            if request.is_open:
                request.certainty *= 1 - self._replies[unit] / 2
            return self._new(unit)
        if self._says[unit] < (self._needs[parent] if to_asker else CONTENT):
            return request
        if self._is_check[unit]:
            return request
        return self._reply(request, unit)

    def _reply(self, request: Request, unit: int) -> Request:
        asks = self._question[unit] > 0.5
        if request.status != SOLVED:
            request.status, request.asked_back = FOR_ASKER, asks or bool(self._kinds[unit] & SEND)
        if not asks or (self._sentences[unit] > 1 and self._length[unit] > 12):
            request.answers.append(unit)
        return request

    def _look_nearby(self, request: Request) -> None:
        """In a quiet channel or a meeting, the next thing that somebody else says is often the answer."""
        others = (u for u in range(request.last + 1, len(self._who)) if self._who[u] != request.asker)
        for _, unit in zip(range(_IN_MEETING if self._log.speech.spoken else 1), others, strict=False):
            if unit - request.last > _SAME_BREATH[1] or self._trust[unit] == 1:
                return
            if self._about[unit] is None and self._says[unit] == CONTENT and self._answers_nearby(request, unit):
                self._about[unit] = self._reply(request, unit)
                return

    def _answers_nearby(self, request: Request, unit: int) -> bool:
        hours = abs(self._seconds[unit] - self._seconds[request.last]) / 3600
        odds = self._adjacent[unit] - (0 if math.isnan(hours) else P["apause"] * math.log1p(hours))
        if -P["aword"] < odds <= 0:
            asked, said = (set(_LONG_WORD.findall(self._log.units[u].text.lower())) for u in (request.question, unit))
            return not asked.isdisjoint(said)
        return odds > 0

    def _merit(self, request: Request, answer: int) -> float:
        kinds, parent = self._kinds[answer], self._parents[answer]
        thanked = request.confirmation is not None and self._parents[request.confirmation] == answer
        return (
            P["conf"] * self._trust[answer]
            + P["direct"] * (parent == request.question)
            + P["helper"] * self._is_helper[self._who[answer]]
            + P["thanked"] * thanked
            + P["long"] * math.log(min(self._length[answer], 30) + 1)
            - P["rank"] * math.log1p(abs(answer - request.question))
            - 1.5 * bool(kinds & PROMISE)
            - self._question[answer]
        )


def _parents(log: LinkedLog) -> tuple[list[int], list[float]]:
    """Each unit's parent or -1, and the chance that it is right. In a flat thread it is the message before."""
    parents = [link.parent if link else -1 for link in log.links]
    trust = [0.0 if k is None else 1.0 if k.origin != GUESS else min(k.confidence or 0.5, 0.99) for k in log.links]
    for members in log.flat_threads:
        for earlier, later in pairwise(members):
            parents[later] = earlier
    return parents, trust


def _parents_first(parents: list[int]) -> Iterator[int]:
    """The units in their order, but that one waits for a parent that stands later."""
    waiting = defaultdict(list)
    done = [False] * len(parents) + [True]
    for unit, parent in enumerate(parents):
        if not done[parent]:
            waiting[parent].append(unit)
            continue
        ready = [unit]
        for next_unit in ready:
            yield next_unit
            done[next_unit] = True
            ready += waiting.pop(next_unit, ())
    yield from sorted(unit for units in waiting.values() for unit in units)  # known links may form a cycle


def _mostly_answer(speech: Speech, parents: np.ndarray, trust: np.ndarray) -> np.ndarray:
    """For each speaker, whether they answer several people, and far more often than they ask."""
    speakers, asks = speech.speakers, speech.request > 0.5
    replies = (trust > 0.5) & (speakers[parents] != speakers)
    answers = replies & asks[parents] & (speech.says == CONTENT)
    pairs = np.unique(speakers[answers] * len(speech.names) + speakers[parents[answers]])
    helped = np.bincount(pairs // len(speech.names), minlength=len(speech.names))
    asked = np.bincount(speakers, asks & ~replies)
    return (helped >= 2) & (np.bincount(speakers, answers) >= np.maximum(P["ratio"] * asked, 3)) & (not speech.spoken)


def _crowd(speakers: np.ndarray) -> np.ndarray:
    """The share of the units around each whose speaker has not just spoken: near 0 among a few, near 1 in a throng."""
    sums = np.append(0, np.cumsum(absence(speakers, 11) > 10))
    places = np.arange(len(speakers))
    return (sums[np.minimum(places + 50, len(speakers))] - sums[np.maximum(places - 50, 0)]) / 100


def _chances(speech: Speech, parents: np.ndarray, trust: np.ndarray, by_helper: np.ndarray) -> list[np.ndarray]:
    """For each unit: that it is worth a reply; that its link makes it one; and that it is one to the unit before."""
    opening, answer, crowd = logit(speech.opening), logit(speech.answer), _crowd(speech.speakers) - 0.3
    to_other = trust * (speech.speakers[parents] != speech.speakers)
    question = logit(speech.question) - P["wmark"] * speech.marked + P["wq"]
    statement = (
        logit(speech.request) * (speech.question <= 0.5)
        - 9 * (speech.question > 0.5)
        - P["wstate"] * to_other
        + P["wcrowd"] * crowd
    )
    worth = np.maximum(
        question - P["wreply"] * to_other + P["wopen"] * (opening + 1).clip(-3, 2) + P["wplea"] * speech.has(PLEA),
        statement,
    )
    worth -= P["wshort"] * (speech.length < 4) + 9 * (speech.length < (4 if speech.spoken else 2))  # "Crocodile?"
    replies = (
        P["r0"]
        + logit(trust) * P["rt"]
        + P["rh"] * by_helper
        - P["rc"] * crowd
        + P["ra"] * (answer + 2)
        - P["rask"] * speech.request * ~by_helper
    )
    adjacent = (
        P["a0"]
        + P["aa"] * (answer + 2)
        - P["ac"] * crowd
        - P["ao"] * (opening + 2)
        - 4 * speech.request
        + P["ah"] * by_helper
        + 3 * speech.spoken
    )
    return [sigmoid(worth) * (speech.request > 0.5), np.where(trust == 1, 1, sigmoid(replies)), adjacent]
