"""Two parsers with no model and no labels, to be shown beside every other."""

from collections.abc import Iterable

from jaxdisc_storage import Dialogue, Link, Unit
from jaxdisc_storage.dialogue import GUESS

_RULE_REACH = 4


def last(dialogue: Dialogue) -> Dialogue:
    """LAST: each unit hangs from the one before."""
    return linked(dialogue, last_parents(dialogue))


def last_parents(dialogue: Dialogue) -> range:
    return range(-1, len(dialogue.units) - 1)


def rule(dialogue: Dialogue) -> Dialogue:
    """The question rule's links; see `rule_parents`."""
    return linked(dialogue, rule_parents(dialogue))


def rule_parents(dialogue: Dialogue) -> list[int]:
    """As LAST, but a unit that opens a turn and asks nothing hangs from the nearest question.

    It looks at the last four units, and no further back than its own speaker.
    """
    parents = list(last_parents(dialogue))
    question = -_RULE_REACH - 1  # the latest so far
    spoke: dict[str, int] = {}  # each speaker's latest unit
    for number, unit in enumerate(dialogue.units):
        speaker = unit.speaker.strip()
        if asks(unit):
            question = number
        elif question >= number - _RULE_REACH and spoke.get(speaker, -1) < question:
            parents[number] = question
        spoke[speaker] = number
    return parents


def asks(unit: Unit) -> bool:
    """Whether the unit has a question mark: Latin, full-width or Arabic."""
    return "?" in (text := unit.text) or "\uff1f" in text or "\u061f" in text


def linked(dialogue: Dialogue, parents: Iterable[int]) -> Dialogue:
    """`dialogue` with a link from each unit's parent, -1 being none, in place of its own."""
    return dialogue.with_guesses(Link(parent, unit, origin=GUESS) for unit, parent in enumerate(parents) if parent >= 0)
