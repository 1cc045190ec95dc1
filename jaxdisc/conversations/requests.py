"""Each request in a log, with its answers and how it stands."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import islice

from jaxdisc.conversations import phrases
from jaxdisc.conversations.evidence import Evidence
from jaxdisc.conversations.linked import LinkedLog
from jaxdisc.conversations.speech import CONTENT
from jaxdisc.corpus.notices import is_notice
from jaxdisc_storage.dialogue import GUESS

STATUSES = ("unanswered", "waiting for a helper", "waiting for the asker", "solved", "no question")
UNANSWERED, FOR_HELPER, FOR_ASKER, SOLVED, NO_QUESTION = STATUSES

# How far from the asker's last word a unit may lie, in seconds and in units
_AT_ONCE, _SAME_BREATH, _SAME_HOUR = (60, 2), (600, 30), (3600, 150)
_SAME_VISIT, _SAME_WEEK = (86_400, 60), (7 * 86_400, 1000)
_LEAST_CERTAINTY = 0.4  # below it, a request has probably had its reply
_LONG_WORD = re.compile(r"\b(\w{6})")
_CONFIRMING = phrases.THANKS | phrases.WORKED


@dataclass(slots=True)
class Request:
    """One thing that somebody asks. The numbers are units.

    Attributes:
        question: The one that asks.
        asker: Its speaker's number.
        certainty: That it is a request and, while it is open, that nothing answers it.
        last: The asker's latest part in it.
        follow_ups: What the asker says while it is open.
        details: Those that add to the question, before anybody replies.
        answers: The best first.
        confirmation: The asker's thanks, or word that it works.
        asked_back: Whether the last reply asks the asker for something.
    """

    question: int
    asker: int
    certainty: float
    last: int
    status: str = UNANSWERED
    follow_ups: list[int] = field(default_factory=list)
    details: list[int] = field(default_factory=list)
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
        self._log = log
        self._of = of = Evidence(log, staff)
        self.helpers = of.helpers
        self._about: list[Request | None] = [None] * (len(log.units) + 1)  # the last is for the parent -1
        self._latest: dict[int, Request] = {}  # by speaker
        self._helping: set[tuple[int, int]] = set()  # threads, each with a speaker who answered its first message

        for unit in _parents_first(of.parents):
            self._about[unit] = self._about[of.parents[unit]] if of.silent[unit] else self._take(unit)
        self.sort(key=lambda request: request.question)
        for request in self:
            if request.is_open:
                self._look_nearby(request)
            if request.is_open and request.certainty <= _LEAST_CERTAINTY:
                request.status = FOR_ASKER
            if len(request.answers) > 1:
                request.answers.sort(key=partial(self._merit, request), reverse=True)
        self.openers, self.statuses = self._by_thread()
        del self._of, self._about  # or a long log would hold them while it is written

    def _by_thread(self) -> tuple[dict[int, int], dict[int, str]]:
        """A thread stands as its first open request does, or else as its opener's last."""
        openers: dict[int, int] = {}
        deciding: dict[int, Request] = {}
        for request in self:
            for unit in (request.question, *request.follow_ups):
                thread = self._log.threads[unit]
                openers.setdefault(thread, unit)
                before = deciding.setdefault(thread, request)
                if not before.is_open and (request.is_open or request.asker == before.asker):
                    deciding[thread] = request
        statuses = {
            thread: FOR_HELPER if request.is_open and self._about[openers[thread]] is not request else request.status
            for thread, request in deciding.items()
        }
        return openers, statuses

    def _take(self, unit: int) -> Request | None:
        """The request that the unit is part of."""
        of = self._of
        request = self._about[of.parents[unit]]
        if request is not None and request.asker == of.who[unit]:
            if of.trust[unit] == 1 or self._is_close(request, unit, _SAME_VISIT):
                return self._by_asker(request, unit)
            request = None
        own = self._latest.get(of.who[unit])
        if own is not None and own.status != SOLVED and self._goes_on(own, unit, request):
            return self._by_asker(own, unit)
        return self._new(unit) if request is None else self._by_other(request, unit)

    def _new(self, unit: int) -> Request | None:
        of = self._of
        if of.worth[unit] <= 0.5 or self._asks_back(unit):
            return None
        request = self._latest[of.who[unit]] = Request(unit, of.who[unit], of.worth[unit], unit)
        self.append(request)
        return request

    def _asks_back(self, unit: int) -> bool:
        """Whether a helper asks it of the one they help. Whoever has answered a thread's first message helps there."""
        of, log = self._of, self._log
        thread, to_you = log.threads[unit], bool(of.kinds[unit] & phrases.SECOND_PERSON)
        joins = of.who[log.members_of[thread][0]] != of.who[unit] and of.trust[unit] > 0.2
        if not of.by_helper[unit]:
            return joins and to_you and (thread, of.who[unit]) in self._helping and not log.speech.spoken
        if to_you:
            return joins or not of.kinds[unit] & (phrases.FIRST_PERSON | phrases.GREETING)
        return joins and log.speech.opening[unit] <= 0.2

    def _goes_on(self, own: Request, unit: int, other: Request | None) -> bool:
        """Whether the unit belongs to its speaker's last request, though its link leads to `other` or to none."""
        of = self._of
        if of.asks[unit] and self._is_close(own, unit, _SAME_WEEK) and self._repeats(own, unit):
            return True
        if other is not None and of.trust[unit] > 0.8:
            return False
        if own.is_open and of.asks[unit] and self._is_akin(own, unit):
            return True
        if of.kinds[unit] & _CONFIRMING and not of.asks[unit]:
            return self._is_close(own, unit, _SAME_VISIT)
        if of.trust[unit] == 1 and of.who[of.parents[unit]] != own.asker:
            return False
        return own.status == UNANSWERED and self._is_close(own, unit, _SAME_BREATH)

    def _by_asker(self, request: Request, unit: int) -> Request | None:
        of = self._of
        kinds, asks, parent = of.kinds[unit], of.asks[unit], of.parents[unit]
        if request.status == UNANSWERED and parent > request.question and of.trust[unit] > 0.5:
            self._take_as_reply(request, parent)  # the asker replies to it, so it spoke to them
        if self._confirms(request, unit):
            if request.confirmation is None or kinds & phrases.WORKED:
                request.status, request.confirmation, request.asked_back = SOLVED, unit, False
        elif request.status == UNANSWERED:
            repeats = asks and self._repeats(request, unit)
            close = self._is_close(request, unit, _SAME_BREATH)
            if of.worth[unit] > 0.5 and of.length[unit] > 5 and not (repeats or close or self._is_akin(request, unit)):
                return self._new(unit)
            if kinds & phrases.REACTION and not asks:  # "Oh, I see", to a reply that the file lacks
                request.certainty *= 0.7
            elif close and not repeats and of.says[unit] == CONTENT:
                request.details.append(unit)
        elif request.asked_back:
            if of.says[unit] >= (of.needs[parent] if of.length[parent] < 12 else CONTENT):
                request.status, request.asked_back = FOR_HELPER, False
        elif kinds & phrases.FAILED or (asks and self._repeats(request, unit)):
            request.status, request.confirmation = FOR_HELPER, None
        elif request.status == SOLVED or (asks and request.status == FOR_ASKER):
            return self._new(unit)
        if request.is_open:
            request.follow_ups.append(unit)
        request.last = unit
        return request

    def _confirms(self, request: Request, unit: int) -> bool:
        """Thanks right after one's own question are thanks in advance."""
        kinds, length = self._of.kinds[unit], self._of.length[unit]
        if not kinds & _CONFIRMING or kinds & phrases.FAILED or self._of.asks[unit]:
            return False
        if kinds & phrases.WORKED and not kinds & phrases.HOPING and length < 40:
            return True
        in_advance = request.status == UNANSWERED and length < 5 and self._is_close(request, unit, _AT_ONCE)
        return bool(kinds & phrases.THANKS) and not (kinds & phrases.PLEA or in_advance)

    def _by_other(self, request: Request, unit: int) -> Request | None:
        of = self._of
        parent, flat = of.parents[unit], unit in of.flat
        to_asker = of.who[parent] == request.asker
        aside = not to_asker and of.who[parent] != of.who[unit]
        if not flat and (aside or (request.status == SOLVED and parent != request.question)):
            return self._new(unit)
        if not of.by_helper[unit]:
            if of.kinds[unit] & phrases.SAME and of.length[unit] < 25:
                return request
            if of.asks[unit] and not (to_asker and request.is_open):
                return self._new(unit) or (request if flat else None)
        if of.replies[unit] < 0.5:
            if request.is_open and of.replies[unit] > 0.3:
                request.certainty *= 1 - of.replies[unit] / 2
            return self._new(unit)
        brief = of.length[unit] <= 3 and to_asker and not of.by_helper[unit]
        remark = brief and (of.kinds[unit] & phrases.PLEA or not (flat or of.asks[parent]))  # "@admin", "Good for you"
        if of.says[unit] >= (of.needs[parent] if to_asker else CONTENT) and not (of.checks[unit] or remark):
            self._reply(request, unit)
        return request

    def _reply(self, request: Request, unit: int) -> None:
        of, log = self._of, self._log
        if is_notice(log.units[unit]):
            return
        asks = of.question[unit] > 0.5
        if request.question == log.members_of[thread := log.threads[unit]][0]:
            self._helping.add((thread, of.who[unit]))
        if request.status != SOLVED:
            request.status, request.asked_back = FOR_ASKER, asks or bool(of.kinds[unit] & phrases.SEND)
        if not asks or (of.sentences[unit] > 1 and of.length[unit] > 12):
            request.answers.append(unit)

    def _take_as_reply(self, request: Request, unit: int) -> bool:
        """If it is somebody else's, says something, and is part of no request yet."""
        of = self._of
        free = of.who[unit] != request.asker and self._about[unit] is None and of.says[unit] == CONTENT
        if free := free and not of.kinds[unit] & phrases.SAME:
            self._about[unit] = request
            self._reply(request, unit)
        return free

    def _look_nearby(self, request: Request) -> None:
        """In a quiet channel or a meeting, the next thing that somebody else says is often the answer."""
        of = self._of
        after = range(len(of.who))[request.last + 1 : request.last + 1 + _SAME_BREATH[1]]
        for unit in islice((u for u in after if of.who[u] != request.asker), 3 if self._log.speech.spoken else 1):
            if self._log.origins[unit] != GUESS:  # its parent is known, or that it starts a thread
                return
            hours = abs(of.seconds[unit] - of.seconds[request.last]) / 3600
            odds = of.follows[unit] - (0 if math.isnan(hours) else math.log1p(hours) / 2)
            if (odds > 0 or (odds > -1 and self._shares_word(request, unit))) and self._take_as_reply(request, unit):
                return

    def _merit(self, request: Request, answer: int) -> float:
        of = self._of
        thanked = request.confirmation is not None and of.parents[request.confirmation] == answer
        fit = 1.5 * (of.trust[answer] + thanked) + (of.parents[answer] == request.question) + of.by_helper[answer] / 2
        fullness = math.log1p(min(of.length[answer], 30)) / 2 - 1.5 * bool(of.kinds[answer] & phrases.PROMISE)
        return fit + fullness - of.question[answer] - 0.3 * math.log1p(abs(answer - request.question))

    def _is_close(self, request: Request, unit: int, limits: tuple[int, int]) -> bool:
        seconds = self._of.seconds
        return unit - request.last <= limits[1] and not abs(seconds[unit] - seconds[request.last]) > limits[0]

    def _repeats(self, request: Request, unit: int) -> bool:
        new, *earlier = (set(self._log.units[u].text.lower().split()) for u in (unit, request.question, request.last))
        return any(old == new or len(old & new) >= max(len(old), len(new)) / 2 > 2 for old in earlier)

    def _is_akin(self, request: Request, unit: int) -> bool:
        """Whether the unit soon calls for help again, or has a long word of the question."""
        calls = self._of.kinds[unit] & (phrases.PLEA | phrases.REQUEST) and self._of.length[unit] <= 8
        return self._is_close(request, unit, _SAME_HOUR) and (calls or self._shares_word(request, unit))

    def _shares_word(self, request: Request, unit: int) -> bool:
        asked, said = (set(_LONG_WORD.findall(self._log.units[u].text.lower())) for u in (request.question, unit))
        return not asked.isdisjoint(said)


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
