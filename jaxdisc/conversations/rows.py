"""The rows of the views of `threads`."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any, Generic, TypeVar

from jaxdisc.conversations.linked import Message
from jaxdisc_storage import Unit
from jaxdisc_storage.extras import frame

Row = TypeVar("Row")
At = str | float | None


@dataclass(frozen=True, slots=True, kw_only=True)
class OpenQuestion(Message):
    """A request that somebody still has to answer.

    Attributes:
        status: "unanswered", or "waiting for a helper" where the asker has come back to a reply.
        age_seconds: From it to the last message of all the logs. None without times.
        certainty: How sure it is, from 0 to 1, that this asks something and has no answer.
        thread_id: Its thread's `id`.
        follow_ups: The indexes of the asker's later messages about it, such as a repeat.
    """

    status: str
    age_seconds: float | None
    certainty: float
    thread_id: str
    follow_ups: tuple[int, ...]


@dataclass(frozen=True)
class Answered:
    """A question that somebody else answered.

    Attributes:
        question: The message that asks.
        answers: One or more, the best first.
        confirmation: The asker's thanks, or word that it worked.
        details: What the asker added before the first answer.
    """

    question: Message
    answers: tuple[Message, ...]
    confirmation: Message | None
    details: tuple[Message, ...]


@dataclass(frozen=True)
class IndexRow:
    """A thread in a line: `messages` is their number, `url` the first one's, and the rest as in `Thread`."""

    dialogue: str
    thread: int
    title: str
    status: str
    people: tuple[str, ...]
    messages: int
    first_at: At
    last_at: At
    id: str
    url: str | None


@dataclass(frozen=True)
class Topic:
    """A stretch of a log about one thing, with both its ends. `people` has those who say most first."""

    dialogue: str
    topic: int
    first_unit: int
    last_unit: int
    title: str
    first_at: At
    last_at: At
    people: tuple[str, ...]


@dataclass(frozen=True)
class Total:
    """One person's part.

    Attributes:
        speaker: Who.
        asked: Their requests.
        answered: Others' requests that they answered.
        solved: Those of which theirs is the best answer, and the asker confirmed it.
        median_seconds: From a request to their first answer. None without times or answers.
        helper: Whether they are of the staff, or mostly answer.
    """

    speaker: str
    asked: int
    answered: int
    solved: int
    median_seconds: float | None
    helper: bool


class Rows(list[Row], Generic[Row]):
    """A list that is also a table."""

    def __init__(self, kind: Any, rows: Iterable[Row]) -> None:
        super().__init__(rows)
        self.columns = [field.name for field in fields(kind)]

    def to_frame(self) -> Any:
        """A DataFrame with the columns of the view's CSV. It needs pandas."""
        return frame(*self.table())

    def table(self) -> tuple[list[str], Iterable[list[Any]]]:
        """The columns and rows of that table, in which no cell holds a message or a list."""
        if "answers" in self.columns:
            return _answer_table(self)
        cells = ((getattr(row, column) for column in self.columns) for row in self)
        return self.columns, (
            [", ".join(map(str, cell)) if type(cell) is tuple else cell for cell in row] for row in cells
        )


def first_and_last(units: Iterable[Unit]) -> tuple[At, At]:
    ats = [unit.at for unit in units if unit.at is not None]
    return (ats[0], ats[-1]) if ats else (None, None)


def _answer_table(answered: Iterable[Any]) -> tuple[list[str], Iterable[list[Any]]]:
    """A row for each answer."""

    def cells(message: Message) -> list[Any]:
        return [message.text, message.index, message.speaker, message.at, message.url]

    sides = [side + part for side in ("question", "answer") for part in ("", "_index", "_speaker", "_at", "_url")]
    rows = (
        [question.dialogue, question.thread, rank, *cells(question), *cells(answer), confirmation and confirmation.text]
        for question, answers, confirmation in ((row.question, row.answers, row.confirmation) for row in answered)
        for rank, answer in enumerate(answers, 1)
    )
    return ["dialogue", "thread", "rank", *sides, "confirmation"], rows
