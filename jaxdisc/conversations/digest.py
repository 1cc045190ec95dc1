"""What a log's links come to: its requests, each thread's title and status, and its topics."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Collection
from functools import cached_property

from jaxdisc.conversations.linked import LinkedLog
from jaxdisc.conversations.requests import NO_QUESTION, Request, Requests
from jaxdisc.conversations.rows import Topic
from jaxdisc.conversations.titles import thread_title

_MEETING_UNITS = 100
_MEETING_SHARE = 0.8  # of them in one thread


class Digest:
    """Each part is worked out when it is first read. `staff` has folded names; None stands for who mostly answers."""

    def __init__(self, log: LinkedLog, staff: Collection[str] | None = None) -> None:
        self.log = log
        self._staff = staff

    @cached_property
    def requests(self) -> Requests:
        return Requests(self.log, self._staff)

    @cached_property
    def open(self) -> list[Request]:
        return [request for request in self.requests if request.is_open]

    def status(self, thread: int) -> str:
        return self.requests.statuses.get(thread, NO_QUESTION)

    def title(self, thread: int) -> str:
        return thread_title(self.log, self.log.members_of[thread], self.requests.openers.get(thread))

    def thread_id(self, thread: int) -> str:
        """From who opened it and when, which neither an edit nor more messages change."""
        units = self.log.units
        index = self.log.members_of[thread][0]
        first = units[index]
        name = f"{first.speaker}\0{first.text if first.at is None else first.at}"
        self._ids[name] += 1
        return hashlib.sha256(name.encode(errors="replace")).hexdigest()[:10]

    @cached_property
    def _ids(self) -> Counter[str]:
        return Counter()

    @cached_property
    def is_meeting(self) -> bool:
        """Whether it is one long conversation, of which the topics say more than the threads."""
        units = len(self.log.units)
        return units >= _MEETING_UNITS and max(map(len, self.log.members_of)) >= _MEETING_SHARE * units

    @cached_property
    def topics(self) -> list[Topic]:
        units = self.log.units
        people = tuple(name for name, _ in Counter(unit.speaker for unit in units).most_common())
        return [Topic(self.log.key, 0, 0, len(units) - 1, self.title(0), units[0].at, units[-1].at, people)]
