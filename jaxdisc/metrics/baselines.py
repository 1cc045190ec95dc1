"""Two parsers with no model and no labels, to be shown beside every other."""

from collections.abc import Iterable

from jaxdisc_storage import Dialogue, Link, Unit
from jaxdisc_storage.dialogue import GUESS

_RULE_REACH = 4
_QUESTION_MARKS = frozenset("?\uff1f\u061f")


def last(dialogue: Dialogue) -> Dialogue:
    """LAST: each unit hangs from the one before."""
    return linked(dialogue, range(-1, len(dialogue.units) - 1))


def rule(dialogue: Dialogue) -> Dialogue:
    """The question rule's links; see `rule_parents`."""
    return linked(dialogue, rule_parents(dialogue))


def rule_parents(dialogue: Dialogue) -> list[int]:
    """As LAST, but a unit that opens a turn and asks nothing hangs from the nearest question.

    It looks at the last four units, and no further back than its own speaker.
    """
    speakers = [unit.speaker.strip() for unit in dialogue.units]
    questions = list(map(asks, dialogue.units))
    parents = list(range(-1, len(speakers) - 1))
    for unit, speaker in enumerate(speakers):
        for earlier in range(unit - 1, max(unit - _RULE_REACH, 0) - 1, -1):
            if questions[unit] or speakers[earlier] == speaker:
                break
            if questions[earlier]:
                parents[unit] = earlier
                break
    return parents


def asks(unit: Unit) -> bool:
    """Whether the unit has a question mark: Latin, full-width or Arabic."""
    return not _QUESTION_MARKS.isdisjoint(unit.text)


def linked(dialogue: Dialogue, parents: Iterable[int]) -> Dialogue:
    """`dialogue` with a link from each unit's parent, -1 being none, in place of its own."""
    return dialogue.with_guesses(Link(parent, unit, origin=GUESS) for unit, parent in enumerate(parents) if parent >= 0)
