"""What a log's links come to: its requests, each thread's title and status, and its topics."""

from __future__ import annotations

import hashlib
from bisect import bisect_left
from collections.abc import Collection
from functools import cached_property
from operator import attrgetter

import numpy as np

from jaxdisc.conversations.linked import LinkedLog
from jaxdisc.conversations.requests import NO_QUESTION, Request, Requests
from jaxdisc.conversations.rows import Topic, first_and_last
from jaxdisc.conversations.titles import shortened, thread_title
from jaxdisc.conversations.words import Words
from jaxdisc.corpus.joining import is_dated

_RECORDING_UNITS = 20
_LONG_TURN = 40  # words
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
        """From its first message: the platform's address, or else its speaker and time, which no edit changes."""
        units = self.log.units
        index = self.log.members_of[thread][0]
        first = units[index]
        name = self.log.graph.url(first)
        if name is None:
            name = f"{first.speaker}\0{first.at}\0{self._twins[index]}"
            name += f"\0{first.text}" * (not isinstance(first.at, str) or len(first.at) < 10)  # undated logs are alike
        return hashlib.sha256(name.encode(errors="replace")).hexdigest()[:12]

    @cached_property
    def _twins(self) -> np.ndarray:
        """For each unit, how many earlier ones have its speaker and time."""
        times = np.unique(self.log.seconds, return_inverse=True)[1]
        keys = times * len(self.log.speech.names) + self.log.speech.speakers
        order = np.argsort(keys, kind="stable")
        twins = np.empty_like(order)
        twins[order] = np.arange(len(order)) - np.searchsorted(keys[order], keys[order])
        return twins

    @cached_property
    def is_meeting(self) -> bool:
        """Whether it is one long conversation, of which the topics say more than the threads."""
        units = len(self.log.units)
        if units < _RECORDING_UNITS or is_dated(self.log.units):
            return False
        if self.log.speech.spoken or self.log.speech.length.mean() > _LONG_TURN:
            return True
        return units >= _MEETING_UNITS and max(map(len, self.log.members_of)) >= _MEETING_SHARE * units

    def subject(self, unit: int) -> str:
        """The title of its topic in a meeting, or else of its thread."""
        if not self.is_meeting:
            return self.title(self.log.threads[unit])
        return self.topics[bisect_left(self.topics, unit, key=attrgetter("last_unit"))].title

    @cached_property
    def topics(self) -> list[Topic]:
        from jaxdisc.conversations import keywords, topics

        log = self.log
        found: list[Topic] = []
        for stretch in topics.stretches(log.seconds):
            units = log.units[stretch.start : stretch.stop]
            words = Words([unit.text for unit in units])
            names, speakers = np.unique([unit.speaker for unit in units], return_inverse=True)
            lengths = words.count(words.is_word)
            starts = topics.topic_starts(words, speakers, log.seconds[stretch.start : stretch.stop])
            titles = keywords.titles(words, starts, names.tolist())
            for start, stop, title in zip(starts, [*starts[1:], len(units)], titles, strict=True):
                said = np.bincount(speakers[start:stop], lengths[start:stop] + 1)
                people = tuple(names[np.argsort(-said, kind="stable")[: np.count_nonzero(said)]].tolist())
                ends = first_and_last(units[start:stop])
                title = title or shortened(units[start].text)
                found.append(Topic(log.key, len(found), stretch[start], stretch[stop - 1], title, *ends, people))
        return found
