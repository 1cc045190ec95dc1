"""What `threads` returns."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, fields
from functools import cached_property
from itertools import chain
from typing import Any
from unicodedata import normalize

import numpy as np

from jaxdisc import defaults
from jaxdisc.conversations.guesses import Guesses
from jaxdisc.conversations.linked import LinkedLog, Message, Thread
from jaxdisc.conversations.people import Exchange, exchanges, replies
from jaxdisc.conversations.questions import open_questions
from jaxdisc.corpus.excerpts import excerpt
from jaxdisc.import_lock import IMPORTING
from jaxdisc.output import conversations, formats
from jaxdisc.wording import check_choice, warn
from jaxdisc_storage import Dialogue, InputError


class Threads(Sequence[Thread]):
    """What `threads` returns: a sequence of `Thread`, which prints as `jaxdisc threads` does.

    A thread is in it if one of its messages is by `person`, from `since` and until `until`. A notice that nobody
    replies to, such as a join, is left out.
    """

    def __init__(self, guesses: Guesses, in_time: Sequence[np.ndarray] | None, person: str | None) -> None:
        self._guesses = guesses
        self._logs = guesses.logs
        self._filtered = in_time is not None or person is not None
        self._in_time = in_time or [np.ones(len(log.units), bool) for log in self._logs]
        self._person = person

    @property
    def dialogues(self) -> list[Dialogue]:
        """Every log whole and in order, with one parent a unit or none, whatever the filters."""
        return [log.dialogue for log in self._logs]

    def __len__(self) -> int:
        return len(self._members)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[number] for number in range(len(self))[index]]
        log, members = self._members[index]
        return Thread(log.key, log.threads[members[0]], tuple(map(log.message, members)))

    def __repr__(self) -> str:
        return self.render().rstrip("\n")

    def open_questions(self) -> list[Message]:
        """The questions that nobody else answered. A backchannel, such as "mm-hmm", is no answer."""
        self._warn_of_one_speaker()
        return [log.message(index) for log, marked in self._marked() for index in open_questions(log) if marked[index]]

    def people(self) -> list[Exchange]:
        """Who answers whom, how often and how soon, the most frequent first."""
        self._warn_of_one_speaker()
        logs = zip(self._logs, self._in_time, strict=True)
        rows = exchanges((log, [link for link in replies(log) if in_time[link.dependent]]) for log, in_time in logs)
        return [row for row in rows if self._person in (None, folded(row.speaker), folded(row.to))]

    def render(self, format: str = "text", show: str = "threads") -> str:
        """What `jaxdisc threads` prints.

        Args:
            format: text, markdown, jsonl, csv or html.
            show: threads, open_questions or people.
        """
        return "".join(self._pieces(format, show))

    def _pieces(self, format: str, show: str) -> Iterator[str]:
        check_choice("format", format, defaults.THREAD_FORMATS)
        check_choice("view", show, ("threads", "open_questions", "people"))
        if format in ("text", "markdown"):
            return (line + "\n" for line in self._lines(show, format == "markdown"))
        if format == "html":
            return iter([self._page(show)])
        if show == "threads":
            return formats.render_with_given(self._numbered(), format)
        columns = [field.name for field in fields(Exchange if show == "people" else Message)]
        rows: Sequence[Any] = self.people() if show == "people" else self.open_questions()
        return formats.render_rows(columns, map(astuple, rows), format)

    def _page(self, show: str) -> str:
        with IMPORTING:
            from jaxdisc.output.page.dialogues import conversations_page

        if show == "people":
            raise InputError("The page has no table of people. Leave out --people, or choose another --format.")
        shown = list(self._shown()) if self._filtered else None
        if shown is not None and not any(shown):
            raise InputError("No thread passes the filters, so the page would be empty. Widen them.")
        return conversations_page(self._guesses, shown, open_questions=show == "open_questions")

    def _lines(self, show: str, markdown: bool) -> Iterable[str]:
        if show == "people":
            return conversations.exchanges_as_text(self.people(), markdown)
        name_logs = len(self._logs) > 1
        if show == "open_questions":
            return conversations.questions_as_text(self.open_questions(), markdown, name_logs)
        return conversations.threads_as_text(self, markdown, name_logs) if self else ["No thread to show."]

    def _warn_of_one_speaker(self) -> None:
        if all(unit.speaker == log.units[0].speaker for log in self._logs for unit in log.units):
            warn("All is said by one speaker, so nobody answers anybody. Give a file that names its speakers.")

    @cached_property
    def _members(self) -> list[tuple[LinkedLog, list[int]]]:
        return [
            (log, members)
            for log, marked in self._marked()
            for members in log.members(marked)
            if not log.is_lone_notice(members)
        ]

    def _marked(self) -> Iterator[tuple[LinkedLog, np.ndarray]]:
        """Each log, and which of its units pass all the filters."""
        for log, marked in zip(self._logs, self._in_time, strict=True):
            if self._person is not None:
                marked = marked & [folded(unit.speaker) == self._person for unit in log.units]
            yield log, marked

    def _shown(self) -> Iterator[list[int]]:
        """Of each log, the units of the threads that pass the filters."""
        return (sorted(chain.from_iterable(log.members(marked))) for log, marked in self._marked())

    def _numbered(self) -> Iterator[formats.Numbered]:
        if not self._filtered:
            yield from (formats.Numbered(log.dialogue, log.threads, log.origins) for log in self._logs)
            return
        for log, indexes in zip(self._logs, self._shown(), strict=True):
            if indexes:
                threads = [log.threads[index] for index in indexes]
                origins = [log.origins[index] for index in indexes]
                yield formats.Numbered(excerpt(log.dialogue, indexes), threads, origins, indexes)


def folded(name: str) -> str:
    return normalize("NFC", " ".join(name.split())).casefold()
