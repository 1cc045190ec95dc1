"""The index, open questions, answers, people and topics, as text, Markdown or JSON Lines."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from typing import Any

from jaxdisc.conversations.linked import Message
from jaxdisc.conversations.people import Exchange
from jaxdisc.conversations.rows import Answered, IndexRow, OpenQuestion, Topic, Total
from jaxdisc.conversations.titles import title_of
from jaxdisc.output.conversations import Style, names, span, time_of
from jaxdisc.wording import counted, printable
from jaxdisc_storage.records import json_lines

_FENCED = re.compile(r"```(?:([\w+#-]{1,20})\r?\n)?(.*?)```", re.DOTALL)
_INLINE_CODE = re.compile(r"(?<!`)`([^`]+)`(?!`)")
_BLOCK_SIGN = re.compile(r"^(\d*)([-+=]|(?<=\d)[.)])")  # would start a list, or underline a heading
_INDENTED = re.compile(r"\n(?:  |\t)")
_SHORT = 60  # characters of a question that needs its context
_AGES = ((2 * 86_400, 86_400, "day"), (2 * 3_600, 3_600, "hour"), (0, 60, "minute"))


def as_json_lines(rows: Sequence[Any]) -> Iterator[str]:
    return (json_lines(rows[start : start + 1000]) for start in range(0, len(rows), 1000))


def index_as_text(rows: Sequence[IndexRow], style: Style) -> Iterator[str]:
    for heading, own in style.by_log(rows):
        cells = (
            [str(r.thread), r.status, f"{r.messages:,}", span(r.first_at, r.last_at), r.title, names(r.people, 3)]
            for r in own
        )
        yield from heading
        yield from style.table(("thread", "status", "messages", "when", "title", "people"), cells, "><><<<")
        yield from [""] * style.name_logs


def topics_as_text(topics: Sequence[Topic], style: Style) -> Iterator[str]:
    if not topics:
        yield "No topic to show."
    for heading, own in style.by_log(topics):
        cells = (
            [
                str(t.topic),
                f"#{t.first_unit} to #{t.last_unit}",
                span(t.first_at, t.last_at),
                t.title,
                names(t.people, 4),
            ]
            for t in own
        )
        yield from heading
        yield from style.table(("topic", "units", "when", "title", "people"), cells, "><<<<")
        yield from [""] * style.name_logs


def questions_as_text(
    questions: Sequence[OpenQuestion], subject: Callable[[Message], str], style: Style
) -> Iterator[str]:
    yield counted(len(questions), "open question")
    for heading, own in style.by_log(questions):
        yield from ["", *heading]
        for question in own:
            facts = [question.status, _age(question.age_seconds), f"{question.certainty:.0%} sure"]
            facts.append(f"thread {question.thread}")
            if question.follow_ups:
                facts.append("goes on in " + names([f"#{index}" for index in question.follow_ups], 3))
            if len(question.text) < _SHORT and (title := subject(question)) != title_of(question.text):
                facts.append(f"about: {style.plain(title)}")
            facts.append(question.url and style.link(question.url))
            yield style.line(question, "")
            yield ("  - " if style.markdown else "      ") + ", ".join(filter(None, facts))


def answers_as_text(answered: Sequence[Answered], style: Style) -> Iterator[str]:
    yield from [counted(len(answered), "answered question"), ""]
    for heading, own in style.by_log(answered, "question.dialogue"):
        yield from heading
        for row in own:
            solved = " [solved]" if row.confirmation else ""
            yield from style.heading((title_of(row.question.text) or f"#{row.question.index}") + solved)
            parts = [("question", row.question), *(("adds", message) for message in row.details)]
            parts += [("also" if rank else "answer", message) for rank, message in enumerate(row.answers)]
            for role, message in parts + [("confirms", row.confirmation)] * bool(row.confirmation):
                yield from _quoted(message, role, style) if style.markdown else [style.line(message, role)]
            yield from [""] * (not style.markdown)


def _quoted(message: Message, role: str, style: Style) -> Iterator[str]:
    """A message with its lines, and its code as code."""
    facts = [style.plain(message.speaker), style.plain(time_of(message)), message.url and style.link(message.url)]
    yield from [f"**{role.capitalize()}** ({', '.join(filter(None, facts))}):", ""]
    parts = _FENCED.split(message.text)
    for prose, language, code in zip(parts[::3], [*parts[1::3], None], [*parts[2::3], None], strict=True):
        for paragraph in re.split(r"\n\s*\n(?=\S)", prose):
            if _INDENTED.search(paragraph.strip()):  # code that lost its fence, or never had one
                yield from _fenced(paragraph, "")
            elif lines := [_prose(line, style) for line in paragraph.splitlines() if line.strip()]:
                yield from ["  \n".join(lines), ""]
        if code and code.strip():
            yield from _fenced(code, language or "")


def _fenced(code: str, language: str) -> list[str]:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    lines = ["\t".join(map(printable, line.split("\t"))) for line in code.strip("\r\n").splitlines()]
    return [fence + language, *lines, fence, ""]


def _prose(line: str, style: Style) -> str:
    parts = _INLINE_CODE.split(line)
    words = [
        f"`{printable(part)}`" if number % 2 else style.plain(f".{part}.")[1:-1] for number, part in enumerate(parts)
    ]
    return _BLOCK_SIGN.sub(r"\1\\\2", "".join(words).strip())


def people_as_text(totals: Sequence[Total], exchanges: Sequence[Exchange], style: Style) -> Iterator[str]:
    counts = (
        [t.speaker, f"{t.asked:,}", f"{t.answered:,}", f"{t.solved:,}", _wait(t.median_seconds), "helper" * t.helper]
        for t in totals
    )
    yield from style.table(("who", "asked", "answered", "solved", "median wait", "role"), counts, "<>>>><")
    yield ""
    pairs = ([row.speaker, row.to, f"{row.replies:,}", _wait(row.median_seconds)] for row in exchanges)
    yield from style.table(("who", "answers whom", "replies", "median wait"), pairs, "<<>>")


def _wait(seconds: float | None) -> str:
    return "" if seconds is None else str(timedelta(seconds=round(min(seconds, 1e12))))


def _age(seconds: float | None) -> str:
    if seconds is None:
        return ""
    length, name = next((length, name) for least, length, name in _AGES if seconds >= least)
    return f"{counted(int(seconds // length), name)} old"
