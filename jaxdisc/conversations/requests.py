"""Each request in a log, with its answers and how it stands."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from jaxdisc.conversations.linked import LinkedLog
from jaxdisc.conversations.questions import open_questions, says_enough

STATUSES = ("unanswered", "waiting for a helper", "waiting for the asker", "solved", "no question")
UNANSWERED, FOR_HELPER, FOR_ASKER, SOLVED, NO_QUESTION = STATUSES


@dataclass(slots=True)
class Request:
    question: int
    status: str = UNANSWERED
    certainty: float = 1.0
    details: list[int] = field(default_factory=list)
    answers: list[int] = field(default_factory=list)
    confirmation: int | None = None

    @property
    def is_open(self) -> bool:
        return self.status in (UNANSWERED, FOR_HELPER)


class Requests(list[Request]):
    def __init__(self, log: LinkedLog, staff: Collection[str] | None) -> None:
        still_open = set(open_questions(log))
        answers = defaultdict(list)
        for link in filter(None, log.links):
            if not log.by_one_speaker(link) and says_enough(log.units[link.dependent], log.units[link.parent]):
                answers[link.parent].append(link.dependent)
        super().__init__(
            Request(index, UNANSWERED if index in still_open else FOR_ASKER, answers=answers[index])
            for index, asks in enumerate(log.asks)
            if asks or index in still_open
        )
        self.helpers = set(staff or ())
        self.openers = {log.threads[request.question]: request.question for request in reversed(self)}
        self.statuses = {log.threads[request.question]: request.status for request in reversed(self)}
