"""Which links count, which types are the same, and micro-F1."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from jaxdisc.corpus.link_types import unified
from jaxdisc.wording import counted, some, warn
from jaxdisc_storage import Dialogue, Link
from jaxdisc_storage.dialogue import GUESS

ROOT = -1
Pair = tuple[int, int]  # parent, dependent


def pairs(dialogue: Dialogue, relation: str | None = None) -> set[Pair]:
    """The distinct links, of one type or of all."""
    links = dialogue.links or ()
    if relation is not None:
        links = tuple(link for link in links if unified(link.type) == unified(relation))
    return {(link.parent, link.dependent) for link in links}


def typed_links(dialogue: Dialogue) -> set[tuple[int, int, str | None]]:
    """The distinct links, each with its type in STAC's spelling."""
    return {(link.parent, link.dependent, unified(link.type)) for link in dialogue.links or ()}


def is_within(link: Link, units: int) -> bool:
    """Whether it joins two units of a dialogue of that many. Another program's link may not."""
    return units > link.parent >= 0 <= link.dependent < units and link.parent != link.dependent


def without_strays(guess: Dialogue) -> Dialogue:
    """For what needs a graph over the units."""
    links = tuple(link for link in guess.links or () if is_within(link, len(guess.units)))
    return guess if len(links) == len(guess.links or ()) else replace(guess, links=links)


def has_gold(dialogues: Sequence[Dialogue], relation: str | None = None) -> bool:
    """Whether any labelled unit has a link, of one type or of any."""
    return any(not d.labelled_units.isdisjoint(unit for _, unit in pairs(d, relation)) for d in dialogues)


def has_guesses(dialogues: Sequence[Dialogue]) -> bool:
    return any(link.origin == GUESS for dialogue in dialogues for link in dialogue.links or ())


def why_no_gold(dialogues: Sequence[Dialogue]) -> str:
    """To follow a sentence which says that there are no gold links, where there seem to be some."""
    return " The links that are there are a parser's guesses, which are never gold." if has_guesses(dialogues) else ""


def last_pairs(units: int) -> set[Pair]:
    """LAST's links in a dialogue of that many units."""
    return {(unit - 1, unit) for unit in range(1, units)}


def percent(part: Any, whole: Any) -> np.ndarray:
    """100 · part / whole, and 0 where the whole is."""
    return 100.0 * np.asarray(part) / np.where(np.asarray(whole) > 0, whole, 1)


def micro_f1(correct: Any, predicted: Any, gold: Any) -> np.ndarray:
    """In percent, from counts of links that are summed over dialogues. Arrays give an array."""
    return percent(2 * correct, predicted + gold)


def warn_of_missing_labels(gold: Sequence[Dialogue]) -> None:
    """Both cases are legitimate, but either may be a slip that changes the scores."""
    if unlabelled := [d.key for d in gold if d.links is None or (d.links and not d.labelled_units)]:
        warn(f"F1 leaves out {counted(len(unlabelled), 'dialogue')} without gold links: {some(unlabelled)}.")
    if empty := [d.key for d in gold if d.links == () and d.labelled is None and len(d.units) > 1]:
        warn(
            f'In {counted(len(empty), "dialogue")} "relations" is empty, so every link predicted there counts '
            f'as wrong: {some(empty)}. To leave a dialogue unlabelled, remove its "relations".'
        )
