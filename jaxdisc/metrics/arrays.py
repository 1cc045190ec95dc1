"""A corpus's links as arrays, so that each score takes a few passes of NumPy."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, count
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from jaxdisc.corpus.link_types import unified
from jaxdisc_storage import Dialogue
from jaxdisc_storage.matrices import offsets

UNTYPED = -1


class Links(NamedTuple):
    """The links that count, with their repeats: those of labelled dependents, and of units that a guess made up."""

    dialogue: np.ndarray
    parent: np.ndarray  # units are numbered through all the dialogues, and -1 is out of range
    dependent: np.ndarray
    length: np.ndarray  # the dependent less the parent
    pair: np.ndarray  # a number for the two, which is negative if they are no two units
    type: np.ndarray  # a number of `Gold.types`, or UNTYPED
    confidence: np.ndarray  # NaN for none
    missed: np.ndarray  # for each dialogue, whether it has no prediction at all
    has_types: bool


class Gold:
    """Gold dialogues, against which any number of predictions are laid out."""

    def __init__(self, answers: Sequence[Dialogue]) -> None:
        self.answers = answers
        self.sizes = np.array([len(answer.units) for answer in answers], np.int64)
        self.starts = offsets(self.sizes)
        self.dialogue_of = np.repeat(np.arange(len(answers)), self.sizes)
        known = [answer.labelled_units for answer in answers]
        self.known = np.array(list(map(len, known)), np.int64)  # each dialogue's number of labelled units
        self.labelled = np.zeros(self.starts[-1], bool)  # by unit
        self.labelled[np.repeat(self.starts[:-1], self.known) + np.fromiter(chain.from_iterable(known), np.int64)] = (
            True
        )
        self.types: dict[str, int] = defaultdict(count().__next__)  # by STAC's spelling
        self.links = self.links_of(answers)

    def links_of(self, guesses: Sequence[Dialogue]) -> Links:
        """Of one dialogue for each gold one."""
        links = [link for guess, _ in zip(guesses, self.answers, strict=True) for link in guess.links or ()]
        dialogue = np.repeat(np.arange(len(guesses)), [len(guess.links or ()) for guess in guesses])
        parent, dependent = (np.fromiter(map(attrgetter(end), links), np.int64) for end in ("parent", "dependent"))
        types = list(map(attrgetter("type"), links))
        numbers = {type: self.types[name] if (name := unified(type)) else UNTYPED for type in set(types)}
        confidence = np.array(list(map(attrgetter("confidence"), links)), float)
        missed = np.array([guess.links is None for guess in guesses], bool)
        return self._links(dialogue, parent, dependent, np.fromiter(map(numbers.get, types), int), confidence, missed)

    def links_by(self, parents_of: Callable[[Dialogue], Iterable[int]]) -> Links:
        """Of a rule that gives each unit's parent, or -1."""
        parents = np.fromiter(chain.from_iterable(map(parents_of, self.answers)), np.int64)
        units = np.flatnonzero(parents >= 0)
        dialogue = self.dialogue_of[units]
        blank = np.full(len(units), UNTYPED), np.full(len(units), np.nan), np.zeros(len(self.answers), bool)
        return self._links(dialogue, parents[units], units - self.starts[dialogue], *blank)

    def _links(
        self,
        dialogue: np.ndarray,
        parent: np.ndarray,
        dependent: np.ndarray,
        type: np.ndarray,
        confidence: np.ndarray,
        missed: np.ndarray,
    ) -> Links:
        """From units that count within their dialogues."""
        start, size = self.starts[dialogue], self.sizes[dialogue]
        source, target = (np.where((end >= 0) & (end < size), start + end, -1) for end in (parent, dependent))
        pair = target * self.sizes.max(initial=0) + parent
        if (stray := (source < 0) | (target < 0) | (source == target)).any():
            written = np.stack([dialogue, parent, dependent], axis=1)[stray]
            pair[stray] = -1 - np.unique(written, axis=0, return_inverse=True)[1].ravel()
        counts = np.where(target < 0, self.known[dialogue] > 0, self.labelled[target])
        columns = (column[counts] for column in (dialogue, source, target, dependent - parent, pair, type, confidence))
        return Links._make([*columns, missed, bool((type != UNTYPED).any())])
