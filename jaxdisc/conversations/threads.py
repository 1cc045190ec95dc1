"""A linked log as its conversations, and what they say of people: open questions, and who answers whom."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import median
from unicodedata import category

import numpy as np

from jaxdisc.corpus.links import thread_numbers
from jaxdisc.corpus.notices import is_notice
from jaxdisc.corpus.times import elapsed, likeliest_seconds
from jaxdisc.metrics.baselines import asks
from jaxdisc_storage import Dialogue, Link, Unit

_ADDRESS = re.compile(r"\b(?:\w{2,10}://|www\.)\S*[^\s?]")
_NOISE = re.compile(r"\[[a-z -]{1,20}\]|\{[a-z]{1,20}\}")  # [laugh], {vocalsound}
_WORD = re.compile(r"\w+")
_FILLER = re.compile(r"m+|m+h+m+|h+m+|u+[hm]+|hu+h|a+h+a*|o+h+|er+m*|(?:ha)+|(?:he){2,}|lol")
_ASSENT = frozenset("yeah yes yep yup ok okay kay right alright sure i see".split())  # noqa: SIM905
_OPEN_ENDED = re.compile(r"\b(?:who|what|when|where|which|why|how)\b", re.IGNORECASE)
_YES_OR_NO = re.compile(r"(?:is|are|was|were|(?:can|could|may|shall|should|do|did|will) (?:I|we))\b", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[.?!]\s+")
_SLACK_ID = re.compile(r"\d{10}\.\d{6}")
# How much a reply says: a filler such as "mm-hmm", a bare yes, or more.
_NOTHING, _YES, _CONTENT = range(3)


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


class Log:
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

    def open_questions(self) -> list[int]:
        """The questions that no other speaker answers, nor any of the asker's own follow-ups to them."""
        # What others say below each unit, directly or under its speaker's follow-ups; and what the unit itself says.
        heard = [_NOTHING] * len(self.units)
        said, needs = self.speech()
        for index in reversed(range(len(self.units))):
            if (link := self.links[index]) is None:
                continue
            if self._by_one_speaker(link):
                heard[link.parent] = max(heard[link.parent], heard[index])
                said[link.parent] = max(said[link.parent], said[index])
            else:
                heard[link.parent] = max(heard[link.parent], said[index])
        return [index for index, need in enumerate(needs) if heard[index] < need]

    def speech(self) -> tuple[list[int], list[int]]:
        """How much each unit says, and how much a reply must say to answer it: 0 where it asks nothing.

        A question needs nothing either where a later message of its flat thread answers it. The page finds the open
        questions from these, as `open_questions` does, under the reader's own links.
        """
        says = [_substance(unit) for unit in self.units]
        needs = [_needs(unit) if _is_question(unit) else _NOTHING for unit in self.units]
        for members in self._flat_threads:
            heard: dict[str, int] = defaultdict(int)  # the most that each speaker says later
            for index in reversed(members):
                speaker = self.units[index].speaker.strip()
                if needs[index] and any(said >= needs[index] for other, said in heard.items() if other != speaker):
                    needs[index] = _NOTHING
                heard[speaker] = max(heard[speaker], says[index])
        return says, needs

    def replies(self) -> Iterable[Link]:
        """The links between two speakers, without those of backchannels.

        In a flat thread, a message counts as a reply to the one before it.
        """
        before = {later: earlier for members in self._flat_threads for earlier, later in pairwise(members)}
        for link in filter(None, self.links):
            if link.dependent in before:
                link = Link(before[link.dependent], link.dependent)
            if self._by_one_speaker(link):
                continue
            parent = self.units[link.parent]
            if _substance(self.units[link.dependent]) >= (_needs(parent) if _is_question(parent) else _CONTENT):
                yield link

    @cached_property
    def _flat_threads(self) -> list[list[int]]:
        """The replies of each Slack thread. Slack hangs them all from its first message, whichever they answer."""
        replies = defaultdict(list)
        for link in filter(None, self.links):
            if link.confidence is None and _SLACK_ID.fullmatch(self.units[link.dependent].source_id or ""):
                replies[link.parent].append(link.dependent)
        return list(replies.values())

    def _by_one_speaker(self, link: Link) -> bool:
        return self.units[link.parent].speaker.strip() == self.units[link.dependent].speaker.strip()


def exchanges(replies: Iterable[tuple[Log, Link]]) -> list[Exchange]:
    """Who answers whom, the most frequent first."""
    waits = defaultdict(list)
    for log, link in replies:
        pair = (log.units[link.dependent].speaker.strip(), log.units[link.parent].speaker.strip())
        waits[pair].append(float(elapsed(log.seconds[link.parent], log.seconds[link.dependent])))
    rows = []
    for (speaker, to), seconds in waits.items():
        known = [wait for wait in seconds if not math.isnan(wait)]
        rows.append(Exchange(speaker, to, len(seconds), median(known) if known else None))
    return sorted(rows, key=lambda row: -row.replies)


def _substance(unit: Unit) -> int:
    if is_notice(unit):
        return _NOTHING
    if len(unit.text) > 60:
        return _CONTENT
    text = _NOISE.sub("", unit.text.casefold())
    words = [word for word in _WORD.findall(text) if not _FILLER.fullmatch(word)]
    if words:
        return _YES if _ASSENT.issuperset(words) else _CONTENT
    has_emoji = any(category(character) == "So" for character in text)
    return _YES if has_emoji else _NOTHING


def _needs(question: Unit) -> int:
    """A bare yes answers "Is it up?" and "Can I call when I land?", and not "Where is it?"."""
    last = _SENTENCE_END.split(question.text.rsplit("?", 1)[0].rstrip("?! "))[-1]
    return _CONTENT if _OPEN_ENDED.search(last) and not _YES_OR_NO.match(last) else _YES


def _is_question(unit: Unit) -> bool:
    """A question mark within a web address asks nothing."""
    return asks(unit) and asks(Unit(unit.speaker, _ADDRESS.sub("", unit.text))) and not is_notice(unit)
