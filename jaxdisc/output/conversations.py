"""Threads as text or Markdown, and the pieces that all views share. In each, users' text stays text."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import Any
from urllib.parse import quote

from jaxdisc.conversations.linked import Message, Thread
from jaxdisc.conversations.rows import At, Topic
from jaxdisc.corpus.clock import NO_YEAR
from jaxdisc.corpus.times import written_time
from jaxdisc.printing import table
from jaxdisc.wording import counted, printable
from jaxdisc_storage import Unit

_PEOPLE_SHOWN = 8
_UNSURE = 0.5
_STAND_IN_YEAR = re.compile("|".join(f"{NO_YEAR + year}-" for year in range(4)))
_MARKDOWN_SIGN = re.compile(r"[\\`*_\[\]<>|~&$#]")


@dataclass(frozen=True)
class Style:
    """Text or Markdown. With `name_logs`, each log's part stands under its name."""

    markdown: bool
    name_logs: bool

    def plain(self, text: str) -> str:
        """Users' text on one line."""
        text = printable(" ".join(text.split()))
        return _MARKDOWN_SIGN.sub(r"\\\g<0>", text) if self.markdown else text

    def heading(self, text: str, level: int = 2) -> list[str]:
        return [f"{'#' * level} {self.plain(text)}", ""] if self.markdown else [self.plain(text)]

    def link(self, url: str) -> str:
        url = quote(url, safe="%/:?=&#@+,;~", errors="replace")
        return f"[link]({url})" if self.markdown else url

    def by_log(self, rows: Iterable[Any], key: str = "dialogue") -> Iterator[tuple[list[str], Iterator[Any]]]:
        """Each log's heading and rows."""
        for dialogue, own in groupby(rows, attrgetter(key)):
            name = f"# {self.plain(dialogue)}" if self.markdown else f"== {self.plain(dialogue)} =="
            yield [name, ""] if self.name_logs else [], own

    def table(self, columns: Sequence[str], rows: Iterable[Sequence[str]], align: str) -> Iterator[str]:
        if not self.markdown:
            yield table([columns, *rows], align)
            return
        yield f"| {' | '.join(columns)} |"
        yield "".join("|---" if side == "<" else "|--:" for side in align) + "|"
        for row in rows:
            yield f"| {' | '.join(map(self.plain, row))} |"

    def line(self, message: Message, note: str) -> str:
        words = [f"- #{message.index}" if self.markdown else f"  #{message.index}"]
        if message.time is not None:
            words.append(self.plain(time_of(message)))
        words.append(f"**{self.plain(message.speaker)}**" if self.markdown else self.plain(message.speaker))
        if note:
            words.append(f"({note})")
        return f"{' '.join(words)}: {self.plain(message.text)}"


def threads_as_text(threads: Iterable[Thread], topics: Mapping[str, Sequence[Topic]], style: Style) -> Iterator[str]:
    """The lines of one thread after another. A log that has `topics` is in its own order, under those."""
    for heading, own in style.by_log(threads):
        yield from heading
        for thread in own:
            if thread.dialogue in topics:
                messages = [message for part in (thread, *own) for message in part.messages]
                yield from _meeting(sorted(messages, key=attrgetter("index")), topics[thread.dialogue], style)
            else:
                yield from _section(_heading(thread), thread.messages, style)


def _meeting(messages: Sequence[Message], topics: Sequence[Topic], style: Style) -> Iterator[str]:
    topic_of = [topic for topic in topics for _ in range(topic.first_unit, topic.last_unit + 1)]
    for topic, own in groupby(messages, lambda message: topic_of[message.index]):
        facts = [names(topic.people), span(topic.first_at, topic.last_at)]
        yield from _section(f"Topic {topic.topic}: {topic.title} ({'; '.join(filter(None, facts))})", own, style)


def _section(heading: str, messages: Iterable[Message], style: Style) -> Iterator[str]:
    yield from style.heading(heading)
    previous = None
    for message in messages:
        yield style.line(message, _link_note(message, previous))
        previous = message.index
    yield ""


def _heading(thread: Thread) -> str:
    facts = [counted(len(thread.messages), "message")]
    if timed := [message for message in thread.messages if message.time is not None]:
        facts.append(" to ".join(dict.fromkeys([time_of(timed[0]), time_of(timed[-1])])))
    return f"Thread {thread.number}: {names(thread.people)} ({', '.join(facts)}) [{thread.status}] {thread.title}"


def _link_note(message: Message, previous: int | None) -> str:
    """Nothing where a message plainly follows the one above it."""
    if message.given:
        return f"to #{message.parent}, given"
    if message.confidence is not None and message.confidence < _UNSURE:
        return f"to #{message.parent}, unsure"
    if message.parent == previous:
        return ""
    return "to none" if message.parent is None else f"to #{message.parent}"


def names(people: Sequence[str], most: int = _PEOPLE_SHOWN) -> str:
    return ", ".join(people[:most]) + (f" and {len(people) - most} more" if len(people) > most else "")


def time_of(message: Message) -> str:
    return message.time if isinstance(message.time, str) else written_time(Unit("", "", message.time, at=message.at))


def span(first: At, last: At) -> str:
    """Two `at`s for a reader: to the minute, with a date once; or H:MM:SS into a recording."""
    start, end = map(_moment, (first, last))
    if start != end:
        start += f" to {end[11:] if start[10:11] == ' ' and start[:11] == end[:11] else end}"
    return _STAND_IN_YEAR.sub("", start)


def _moment(at: At) -> str:
    if isinstance(at, str):
        return at[:5] if at[2] == ":" else at[:16].replace("T", " ")
    return written_time(Unit("", "", at, at=at))
