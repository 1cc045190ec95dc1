"""What `threads` returns."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, compress
from typing import Any

import numpy as np

from jaxdisc import defaults
from jaxdisc.conversations.digest import Digest
from jaxdisc.conversations.guesses import Guesses
from jaxdisc.conversations.linked import LinkedLog, Message, Thread, folded
from jaxdisc.conversations.people import Exchange, exchanges, replies, totals
from jaxdisc.conversations.requests import Request
from jaxdisc.conversations.rows import Answered, IndexRow, OpenQuestion, Rows, Topic, Total, first_and_last
from jaxdisc.corpus.excerpts import excerpt
from jaxdisc.corpus.joining import is_dated
from jaxdisc.corpus.times import check_waits
from jaxdisc.import_lock import IMPORTING
from jaxdisc.output import conversations, formats, views
from jaxdisc.wording import check_choice, warn
from jaxdisc_storage import Dialogue, InputError
from jaxdisc_storage.dialogue import Dialogues
from jaxdisc_storage.extras import frame

VIEWS = ("threads", "index", "open_questions", "answers", "people", "topics")


class Threads(Sequence[Thread]):
    """What `threads` returns: a sequence of `Thread`, which prints as `jaxdisc threads` does.

    A thread is in it if one of its messages is by `person`, from `since` and until `until`. A notice that nobody
    replies to, such as a join, is left out.
    """

    def __init__(
        self, guesses: Guesses, in_time: Sequence[np.ndarray] | None, person: str | None, staff: Collection[str] | None
    ) -> None:
        self._guesses = guesses
        self._logs = guesses.logs
        self._digests = [Digest(log, staff) for log in self._logs]
        self._filtered = in_time is not None or person is not None
        self._in_time = in_time or [np.ones(len(log.units), bool) for log in self._logs]
        self._person = person

    @property
    def dialogues(self) -> Dialogues:
        """Every log whole and in order, with one parent a unit or none, whatever the filters."""
        return Dialogues(log.dialogue for log in self._logs)

    def __len__(self) -> int:
        return len(self._members)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[number] for number in range(len(self))[index]]
        digest, members = self._members[index]
        log = digest.log
        number = log.threads[members[0]]
        messages = tuple(map(log.message, members))
        return Thread(log.key, number, messages, digest.thread_id(number), digest.title(number), digest.status(number))

    def __repr__(self) -> str:
        return self.render().rstrip("\n")

    def index(self) -> Rows[IndexRow]:  # type: ignore[override]
        """A row for each thread, with its title and status."""
        return Rows(IndexRow, (_index_row(digest, members) for digest, members in self._members))

    def open_questions(self) -> Rows[OpenQuestion]:
        """What somebody still has to answer: a row for each request, however often it was made."""
        self._warn_of_one_speaker()
        for digest in self._digests:
            units = digest.log.units
            check_waits(((units[request.question], units[-1]) for request in digest.open), repr(digest.log.key))
        ends = ends_of([log.graph for log in self._logs], [log.seconds for log in self._logs])
        rows = (
            _open_question(digest, request, end)
            for (digest, marked), end in zip(self._marked(), ends, strict=True)
            for request in digest.open
            if any(marked[index] for index in (request.question, *request.follow_ups))
        )
        return Rows(OpenQuestion, rows)

    def answers(self) -> Rows[Answered]:
        """Each question that somebody else answered, with its answers, the best first."""
        self._warn_of_one_speaker()
        rows = (
            _answered(digest.log, request)
            for digest, marked in self._marked()
            for request in digest.requests
            if request.answers and any(marked[index] for index in (request.question, *request.answers))
        )
        return Rows(Answered, rows)

    def people(self) -> Rows[Exchange]:
        """Who answers whom, how often and how soon, the most frequent first."""
        self._warn_of_one_speaker()
        logs = zip(self._logs, self._in_time, strict=True)
        rows = exchanges((log, [link for link in replies(log) if in_time[link.dependent]]) for log, in_time in logs)
        return Rows(Exchange, (row for row in rows if self._person in (None, folded(row.speaker), folded(row.to))))

    def totals(self) -> Rows[Total]:
        """How much each person asked, answered and solved, those who answer most first."""
        logs = zip(self._digests, self._in_time, strict=True)
        rows = totals((digest, [r for r in digest.requests if in_time[r.question]]) for digest, in_time in logs)
        return Rows(Total, (row for row in rows if self._person in (None, folded(row.speaker))))

    def topics(self) -> Rows[Topic]:
        """Each log cut into stretches about one thing, as a meeting is by its agenda."""
        rows = (
            topic
            for digest, marked in self._marked()
            for topic in (digest.topics if marked.any() else ())
            if marked[topic.first_unit : topic.last_unit + 1].any()
        )
        return Rows(Topic, rows)

    def to_frame(self) -> Any:
        """A DataFrame with a row for each message, and the columns of the CSV. It needs pandas."""
        return frame(*formats.table_with_given(self._numbered()))

    def to_networkx(self) -> Any:
        """A graph of the threads, whose nodes are (`split/id`, index) and have their `thread`. It needs networkx."""
        graph = self.dialogues.to_networkx()
        shown = {(digest.log.key, at): digest.log.threads[at] for digest, members in self._members for at in members}
        graph.remove_nodes_from([node for node in graph if node not in shown])
        graph.add_nodes_from((node, {"thread": thread}) for node, thread in shown.items())
        return graph

    def render(self, format: str = "text", show: str = "threads") -> str:
        """What `jaxdisc threads` prints.

        Args:
            format: text, markdown, jsonl, csv or html.
            show: threads, index, open_questions, answers, people or topics.
        """
        return "".join(self._pieces(format, show))

    def _pieces(self, format: str, show: str) -> Iterator[str]:
        check_choice("format", format, defaults.THREAD_FORMATS)
        check_choice("view", show, VIEWS)
        if format in ("text", "markdown"):
            return (line + "\n" for line in self._lines(show, format == "markdown"))
        if format == "html":
            return iter([self._page(show)])
        if show == "threads":
            return formats.render_with_given(self._numbered(), format)
        rows: Rows[Any] = getattr(self, show)()
        return views.as_json_lines(rows) if format == "jsonl" else formats.render_rows(*rows.table(), format)

    def _page(self, show: str) -> str:
        with IMPORTING:
            from jaxdisc.output.page.dialogues import Filters, conversations_page

        if show == "people":
            raise InputError("The page has no table of people. Leave out --people, or choose another --format.")
        if not self._filtered:
            return conversations_page(self._guesses, self._digests, show)
        if not any(shown := list(self._shown())):
            raise InputError("No thread passes the filters, so the page would be empty. Widen them.")
        in_time = None if all(own.all() for own in self._in_time) else self._in_time
        return conversations_page(self._guesses, self._digests, show, Filters(shown, in_time, self._person))

    def _lines(self, show: str, markdown: bool) -> Iterable[str]:
        style = conversations.Style(markdown, name_logs=len(self._logs) > 1)
        if show == "people":
            return views.people_as_text(self.totals(), self.people(), style)
        if show == "open_questions":
            return views.questions_as_text(self.open_questions(), self._title_of, style)
        if show == "answers":
            return views.answers_as_text(self.answers(), style)
        if show == "topics":
            return views.topics_as_text(self.topics(), style)
        if not self:
            return ["No thread to show."]
        if show == "index":
            return views.index_as_text(self.index(), style)
        topics = {digest.log.key: digest.topics for digest in self._digests if digest.is_meeting}
        return conversations.threads_as_text(self, topics, style)

    def _title_of(self, message: Message) -> str:
        return self._by_key[message.dialogue].subject(message.index)

    @cached_property
    def _by_key(self) -> dict[str, Digest]:
        return {digest.log.key: digest for digest in self._digests}

    def _warn_of_one_speaker(self) -> None:
        if all(unit.speaker == log.units[0].speaker for log in self._logs for unit in log.units):
            warn("All is said by one speaker, so nobody answers anybody. Give a file that names its speakers.")

    @cached_property
    def _members(self) -> list[tuple[Digest, list[int]]]:
        return [
            (digest, members)
            for digest, marked in self._marked()
            for members in digest.log.members(marked)
            if not digest.log.is_lone_notice(members)
        ]

    def _marked(self) -> Iterator[tuple[Digest, np.ndarray]]:
        """Each log, and which of its units pass all the filters."""
        for digest, marked in zip(self._digests, self._in_time, strict=True):
            if self._person is not None:
                marked = marked & [folded(unit.speaker) == self._person for unit in digest.log.units]
            yield digest, marked

    def _shown(self) -> Iterator[list[int]]:
        """Of each log, the units of the threads that pass the filters."""
        return (sorted(chain.from_iterable(digest.log.members(marked))) for digest, marked in self._marked())

    def _numbered(self) -> Iterator[formats.Numbered]:
        if not self._filtered:
            yield from (formats.Numbered(log.dialogue, log.threads, log.origins, None, log.asks) for log in self._logs)
            return
        for log, indexes in zip(self._logs, self._shown(), strict=True):
            if indexes:
                threads = [log.threads[index] for index in indexes]
                origins = [log.origins[index] for index in indexes]
                asks = [log.asks[index] for index in indexes]
                yield formats.Numbered(excerpt(log.dialogue, indexes), threads, origins, indexes, asks)


def ends_of(dialogues: Sequence[Dialogue], seconds: Sequence[np.ndarray]) -> list[float]:
    """When each log ends. Those with dates end together, since a channel that fell silent still grows older."""
    ends = [float(np.fmax.reduce(own, initial=np.nan)) for own in seconds]
    dated = [is_dated(dialogue.units) for dialogue in dialogues]
    last = max(compress(ends, dated), default=np.nan)
    return [last if has_dates else end for end, has_dates in zip(ends, dated, strict=True)]


def _index_row(digest: Digest, members: list[int]) -> IndexRow:
    log = digest.log
    thread = log.threads[members[0]]
    units = [log.units[index] for index in members]
    people = tuple(dict.fromkeys(unit.speaker for unit in units))
    facts = (digest.title(thread), digest.status(thread), people, len(units), *first_and_last(units))
    return IndexRow(log.key, thread, *facts, digest.thread_id(thread), log.graph.url(units[0]))


def _open_question(digest: Digest, request: Request, end: float) -> OpenQuestion:
    message = digest.log.message(request.question)
    age = end - float(digest.log.seconds[request.question])
    return OpenQuestion(
        **{name: getattr(message, name) for name in Message.__slots__},
        status=request.status,
        age_seconds=None if math.isnan(age) else age,
        certainty=round(request.certainty, 2),
        thread_id=digest.thread_id(message.thread),
        follow_ups=tuple(request.follow_ups),
    )


def _answered(log: LinkedLog, request: Request) -> Answered:
    confirmation = None if request.confirmation is None else log.message(request.confirmation)
    answers, details = (tuple(map(log.message, indexes)) for indexes in (request.answers, request.details))
    return Answered(log.message(request.question), answers, confirmation, details)
