"""A log in which every message has its parent or none, as its messages and threads."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jaxdisc.corpus.links import thread_numbers
from jaxdisc.corpus.notices import is_notice
from jaxdisc.corpus.times import likeliest_seconds
from jaxdisc_storage import Dialogue, Link

_SLACK_ID = re.compile(r"\d{10}\.\d{6}")


@dataclass(frozen=True, slots=True, kw_only=True)
class Message:
    """A unit in its place in a conversation.

    Attributes:
        dialogue: The `split/id` of its log.
        index: Its number in the log, from 0.
        speaker, text, time, source_id: As the file has them.
        parent: The index of the message that it replies to, or None where it starts a thread.
        confidence: The chance that `parent` is right. None where there is no parent, or the file gave it.
        given: Whether the file itself gave `parent`.
        thread: The number of its thread in the log, from 0.
    """

    dialogue: str
    index: int
    speaker: str
    text: str
    time: str | float | None
    source_id: str | None
    parent: int | None
    confidence: float | None
    given: bool
    thread: int


@dataclass(frozen=True, repr=False)
class Thread:
    """One conversation: a message and all that hang from it, in their order.

    Attributes:
        dialogue: The `split/id` of its log.
        number: From 0, in the order in which the log's threads start.
        messages: One or more.
    """

    dialogue: str
    number: int
    messages: tuple[Message, ...]

    @property
    def people(self) -> tuple[str, ...]:
        """The speakers, in the order in which they first speak."""
        return tuple(dict.fromkeys(message.speaker for message in self.messages))

    def __repr__(self) -> str:
        return f"<Thread {self.number} of {self.dialogue!r}: {len(self.messages)} messages, {len(self.people)} people>"


class LinkedLog:
    """A dialogue in which each unit has one earlier parent or none. A link without a confidence is a given one."""

    def __init__(self, dialogue: Dialogue) -> None:
        self.dialogue = dialogue
        self.units = dialogue.units

    @cached_property
    def links(self) -> list[Link | None]:
        """Each unit's link to its parent."""
        links: list[Link | None] = [None] * len(self.units)
        for link in self.dialogue.links or ():
            links[link.dependent] = link
        return links

    @cached_property
    def threads(self) -> list[int]:
        return thread_numbers(self.dialogue)

    @cached_property
    def seconds(self) -> np.ndarray:
        """Each unit's time, or NaN."""
        return np.array(likeliest_seconds([unit.time for unit in self.units]), float)

    def message(self, index: int) -> Message:
        unit = self.units[index]
        link = self.links[index]
        return Message(
            dialogue=self.dialogue.key,
            index=index,
            speaker=unit.speaker,
            text=unit.text,
            time=unit.time,
            source_id=unit.source_id,
            parent=link.parent if link else None,
            confidence=link.confidence if link else None,
            given=link is not None and link.confidence is None,
            thread=self.threads[index],
        )

    def members(self, marked: np.ndarray) -> list[list[int]]:
        """The units of each thread that has a marked one."""
        wanted = set(np.array(self.threads)[marked].tolist())
        members = defaultdict(list)
        for index, thread in enumerate(self.threads):
            if thread in wanted:
                members[thread].append(index)
        return list(members.values())

    def is_lone_notice(self, members: Sequence[int]) -> bool:
        return len(members) == 1 and is_notice(self.units[members[0]])

    @cached_property
    def flat_threads(self) -> list[list[int]]:
        """The replies of each Slack thread. Slack hangs them all from its first message, whichever they answer."""
        replies = defaultdict(list)
        for link in filter(None, self.links):
            if link.confidence is None and _SLACK_ID.fullmatch(self.units[link.dependent].source_id or ""):
                replies[link.parent].append(link.dependent)
        return list(replies.values())

    def by_one_speaker(self, link: Link) -> bool:
        return self.units[link.parent].speaker.strip() == self.units[link.dependent].speaker.strip()
