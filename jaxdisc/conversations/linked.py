"""A log in which every message has its parent or none, as its messages and threads."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any
from unicodedata import normalize

import numpy as np

from jaxdisc.conversations.speech import Speech
from jaxdisc.corpus.known import laid_over, unit_origins, without_cycles
from jaxdisc.corpus.links import flat_threads, known_links, thread_numbers
from jaxdisc.corpus.notices import is_notice
from jaxdisc.corpus.times import timeline
from jaxdisc_storage import Dialogue, Link
from jaxdisc_storage.dialogue import GUESS
from jaxdisc_storage.extras import frame


@dataclass(frozen=True, slots=True, kw_only=True)
class Message:
    """A unit in its place in a conversation.

    Attributes:
        dialogue: The `split/id` of its log.
        index: Its number in the log, from 0.
        speaker, text, time, source_id: As the file has them.
        parent: The index of the message that it replies to, or None where it starts a thread.
        confidence: The chance that `parent` is right. None where there is no parent, or it is given.
        given: Whether the file or a label gave `parent`.
        thread: The number of its thread in the log, from 0.
        at: What `time` was read as.
        origin: Of `parent`, or of its lack: "file", "label" or "guess".
        asks: Whether it is a question or a request, with or without a question mark.
        url: Its web address, where the export gives one.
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
    at: str | float | None
    origin: str | None
    asks: bool
    url: str | None


@dataclass(frozen=True, repr=False)
class Thread:
    """One conversation: the messages that links connect, in their order.

    Attributes:
        dialogue: The `split/id` of its log.
        number: From 0, in the order in which the log's threads start.
        messages: One or more.
        id: A name that it keeps when the log grows.
        title: Some of its own words.
        status: "unanswered", "waiting for a helper", "waiting for the asker", "solved" or "no question".
    """

    dialogue: str
    number: int
    messages: tuple[Message, ...]
    id: str
    title: str
    status: str

    def to_frame(self) -> Any:
        """A DataFrame with a row for each message, and the fields of `Message` as columns. It needs pandas."""
        return frame(Message.__slots__, map(astuple, self.messages))

    @property
    def people(self) -> tuple[str, ...]:
        """The speakers, in the order in which they first speak."""
        return tuple(dict.fromkeys(message.speaker for message in self.messages))

    def __repr__(self) -> str:
        return f"<Thread {self.number} of {self.dialogue!r}: {len(self.messages)} messages, {len(self.people)} people>"


class LinkedLog:
    """A log in which a known unit has its known parents or none, and every other the parser's likeliest."""

    def __init__(self, known: Dialogue, parsed: Dialogue) -> None:
        self.graph = without_cycles(laid_over(known, _likeliest(parsed)))
        self.key = known.key
        self.units = known.units

    @cached_property
    def dialogue(self) -> Dialogue:
        """With one parent a unit or none."""
        return replace(self.graph, links=tuple(filter(None, self.links)))

    @cached_property
    def links(self) -> list[Link | None]:
        """Each unit's link to its parent: of several known ones, the nearest."""
        links: list[Link | None] = [None] * len(self.units)
        several = set()
        for link in self.graph.links or ():
            if links[link.dependent]:
                several.add(link.dependent)
            links[link.dependent] = link
        for unit, nearest in known_links(replace(self.graph, labelled=tuple(several))).items() if several else ():
            links[unit] = nearest
        return links

    @cached_property
    def threads(self) -> list[int]:
        return thread_numbers(self.graph)

    @cached_property
    def origins(self) -> list[str | None]:
        return unit_origins(self.graph, parsed=True)

    @cached_property
    def seconds(self) -> np.ndarray:
        """Each unit's time, or NaN."""
        return np.array(timeline(self.units), float)

    @cached_property
    def flat_threads(self) -> list[list[int]]:
        return flat_threads(self.graph)

    @cached_property
    def speech(self) -> Speech:
        return Speech(self.units, np.array([link is None for link in self.links]))

    @cached_property
    def asks(self) -> list[bool]:
        return (self.speech.request > 0.5).tolist()

    @cached_property
    def members_of(self) -> list[list[int]]:
        """Each thread's units."""
        members: list[list[int]] = [[] for _ in range(max(self.threads, default=-1) + 1)]
        for index, thread in enumerate(self.threads):
            members[thread].append(index)
        return members

    def message(self, index: int) -> Message:
        unit = self.units[index]
        link = self.links[index]
        origin = self.origins[index]
        return Message(
            dialogue=self.key,
            index=index,
            speaker=unit.speaker,
            text=unit.text,
            time=unit.time,
            source_id=unit.source_id,
            parent=link.parent if link else None,
            confidence=link.confidence if link and origin == GUESS else None,
            given=link is not None and origin != GUESS,
            thread=self.threads[index],
            at=unit.at,
            origin=origin,
            asks=self.asks[index],
            url=self.graph.url(unit),
        )

    def members(self, marked: np.ndarray) -> list[list[int]]:
        """The units of each thread that has a marked one."""
        return [self.members_of[thread] for thread in sorted(set(np.array(self.threads)[marked].tolist()))]

    def is_lone_notice(self, members: Sequence[int]) -> bool:
        return len(members) == 1 and is_notice(self.units[members[0]])


def folded(name: str) -> str:
    return normalize("NFC", " ".join(name.split())).casefold()


def _likeliest(parsed: Dialogue) -> Dialogue:
    links = parsed.links or ()
    if all(one.dependent < other.dependent for one, other in pairwise(links)):
        return parsed
    best = {link.dependent: link for link in sorted(links, key=lambda link: link.confidence or 0)}
    return parsed.with_guesses(best[unit] for unit in sorted(best))
