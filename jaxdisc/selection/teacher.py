"""The teacher of the selector `silver`: a parser, whose links stand in for labels."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from jaxdisc import defaults
from jaxdisc.import_lock import IMPORTING
from jaxdisc.selection.blind import without_gold
from jaxdisc.selection.silver import chances_of
from jaxdisc.wording import counted
from jaxdisc_storage import Dialogue

if TYPE_CHECKING:
    from jaxdisc.parser.batch import Batch
    from jaxdisc.parser.chart import Chart
    from jaxdisc.parser.parser import Parser


@dataclass(frozen=True, kw_only=True)
class Teacher:
    """The parser that `silver` follows, and what it has learnt from.

    Attributes:
        name: A ready parser's, or else `fitted`.
        trained_on: The corpora that its card names, as a sentence. Empty for a fitted parser.
        learnt: By split, how many of the dialogues in hand it is known to have learnt from.
        learnt_scored: How many of those are scored.
    """

    name: str
    trained_on: str
    learnt: dict[str, int]
    learnt_scored: int

    @classmethod
    def of(cls, parser: Parser, scored: Sequence[Dialogue], others: Sequence[Dialogue] = ()) -> Teacher:
        """`others` are more dialogues of the same corpus."""
        learnt = parser.learnt_from(list({dialogue.key: dialogue for dialogue in (*scored, *others)}.values()))
        card = re.sub(r" \(.*?\)", "", parser.notes[0]) if parser.name else ""  # without its credits and licences
        return cls(
            name=parser.name or "fitted",
            trained_on=re.split(r"(?<=\.) ", card)[0],
            learnt=dict(Counter(dialogue.split for dialogue in learnt)),
            learnt_scored=len({dialogue.key for dialogue in learnt} & {dialogue.key for dialogue in scored}),
        )

    @property
    def caution(self) -> str:
        """Empty unless it has learnt from the dialogues in hand."""
        if not self.learnt:
            return ""
        places = " and ".join(f"{counted(number, 'dialogue')} of {split}" for split, number in self.learnt.items())
        effect = "its F1 and silver's are optimistic" if self.learnt_scored else "silver owes something to its labels"
        return f"The teacher has learnt from this corpus ({places}), so {effect}."


def teacher_of(parser: Parser | str | os.PathLike[str] | None) -> Parser | None:
    if parser is None or parser == "none":
        return None
    with IMPORTING:
        from jaxdisc.parser.parser import load_parser, ready_parser

    # A file that happens to have the default's name must not become the teacher.
    return ready_parser(defaults.TEACHER) if parser == defaults.TEACHER else load_parser(parser)


class Lesson(NamedTuple):
    """What a teacher makes of some dialogues."""

    parsed: list[Dialogue]
    chances: list[np.ndarray]  # of each, as `chances_of` gives them


def lesson_of(parser: Parser, dialogues: Sequence[Dialogue]) -> Lesson:
    """The parser is shown none of their links."""
    with IMPORTING:
        from jaxdisc.parser.run import find_links

    rows = []

    def keep(batch: Batch, chart: Chart) -> None:
        own = [s.start + place in s.core for s in batch.stretches for place in range(len(s.units))]
        rows.append(chances_of(chart.steps[own], chart.log_chances[own, :-1], parser.reach))

    parsed = find_links(parser, list(map(without_gold, dialogues)), observe=keep)
    return Lesson(parsed, np.split(np.concatenate(rows), np.cumsum([len(d.units) for d in dialogues[:-1]], dtype=int)))
