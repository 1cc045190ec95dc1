"""Threads, open questions and who answers whom, as text or Markdown. In each, users' text stays text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from itertools import groupby
from operator import attrgetter

from jaxdisc.conversations.linked import Message, Thread
from jaxdisc.conversations.people import Exchange
from jaxdisc.corpus.times import written_time
from jaxdisc.printing import table
from jaxdisc.wording import counted, printable
from jaxdisc_storage import Unit

_PEOPLE_SHOWN = 8
_UNSURE = 0.5
_MARKDOWN_SIGN = re.compile(r"[\\`*_\[\]<>|~&$#]")
_EXCHANGE_COLUMNS = ("who", "answers whom", "replies", "median wait")


def threads_as_text(threads: Iterable[Thread], markdown: bool, name_logs: bool) -> Iterator[str]:
    """The lines of one thread after another. With `name_logs`, each log's start under its name."""
    for dialogue, own in groupby(threads, attrgetter("dialogue")):
        if name_logs:
            yield from [_title(dialogue, markdown), ""]
        for thread in own:
            yield from [f"## {_in_markdown(_heading(thread))}", ""] if markdown else [_in_text(_heading(thread))]
            previous = None
            for message in thread.messages:
                yield _line(message, _link_note(message, previous), markdown)
                previous = message.index
            yield ""


def questions_as_text(questions: Sequence[Message], markdown: bool, name_logs: bool) -> Iterator[str]:
    yield counted(len(questions), "open question")
    for dialogue, own in groupby(questions, attrgetter("dialogue")):
        yield from ["", _title(dialogue, markdown), ""] if name_logs else [""]
        for message in own:
            yield _line(message, f"thread {message.thread}", markdown)


def exchanges_as_text(exchanges: Sequence[Exchange], markdown: bool) -> Iterator[str]:
    rows = [[row.speaker, row.to, f"{row.replies:,}", _wait(row.median_seconds)] for row in exchanges]
    if not markdown:
        yield table([_EXCHANGE_COLUMNS, *rows], "<<>>")
        return
    yield f"| {' | '.join(_EXCHANGE_COLUMNS)} |"
    yield "|---|---|--:|--:|"
    for row in rows:
        yield f"| {' | '.join(map(_in_markdown, row))} |"


def _title(dialogue: str, markdown: bool) -> str:
    return f"# {_in_markdown(dialogue)}" if markdown else f"== {_in_text(dialogue)} =="


def _heading(thread: Thread) -> str:
    facts = [counted(len(thread.messages), "message")]
    if timed := [message for message in thread.messages if message.time is not None]:
        facts.append(" to ".join(dict.fromkeys([_time(timed[0]), _time(timed[-1])])))
    people = thread.people
    names = ", ".join(people[:_PEOPLE_SHOWN])
    if len(people) > _PEOPLE_SHOWN:
        names += f" and {len(people) - _PEOPLE_SHOWN} more"
    return f"Thread {thread.number}: {names} ({', '.join(facts)})"


def _link_note(message: Message, previous: int | None) -> str:
    """Nothing where a message plainly follows the one above it."""
    if message.given:
        return f"to #{message.parent}, given"
    if message.confidence is not None and message.confidence < _UNSURE:
        return f"to #{message.parent}, unsure"
    if message.parent == previous:
        return ""
    return "to none" if message.parent is None else f"to #{message.parent}"


def _line(message: Message, note: str, markdown: bool) -> str:
    plain = _in_markdown if markdown else _in_text
    words = [f"- #{message.index}" if markdown else f"  #{message.index}"]
    if message.time is not None:
        words.append(plain(_time(message)))
    words.append(f"**{plain(message.speaker)}**" if markdown else plain(message.speaker))
    if note:
        words.append(f"({note})")
    return f"{' '.join(words)}: {plain(message.text)}"


def _time(message: Message) -> str:
    return message.time if isinstance(message.time, str) else written_time(Unit("", "", message.time, at=message.at))


def _in_text(text: str) -> str:
    return printable(" ".join(text.split()))


def _in_markdown(text: str) -> str:
    return _MARKDOWN_SIGN.sub(r"\\\g<0>", _in_text(text))


def _wait(seconds: float | None) -> str:
    return "" if seconds is None else str(timedelta(seconds=round(min(seconds, 1e12))))
