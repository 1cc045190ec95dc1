"""Stretches end to end, which a parser's stages score at once. A unit is a row."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate

import numpy as np

from jaxdisc.corpus.notices import is_notice
from jaxdisc.parser.chart import UNKNOWN
from jaxdisc.parser.features.history import History
from jaxdisc.parser.features.language import Vocabulary
from jaxdisc.parser.features.shortlist import Rule, Shortlist
from jaxdisc.parser.stretches import Stretch
from jaxdisc_storage import Unit


@dataclass(frozen=True, eq=False)
class Batch:
    """With what several stages read of it, each worked out once."""

    stretches: Sequence[Stretch]
    histories: dict[Vocabulary, History] = field(default_factory=dict)  # which the batches of one log hand on
    _shortlists: dict[Vocabulary, Shortlist] = field(default_factory=dict, init=False)

    @cached_property
    def units(self) -> list[Unit]:
        return [unit for stretch in self.stretches for unit in stretch.units]

    @cached_property
    def starts(self) -> np.ndarray:
        """Each stretch's first row, then the number of rows."""
        return np.array([*accumulate((len(stretch.units) for stretch in self.stretches), initial=0)])

    @cached_property
    def owners(self) -> np.ndarray:
        """Each unit's stretch."""
        return np.arange(len(self.stretches)).repeat(self.starts[1:] - self.starts[:-1])

    @cached_property
    def places(self) -> np.ndarray:
        """Each unit's number within its stretch."""
        return np.arange(len(self.owners)) - self.starts[self.owners]

    @cached_property
    def is_message(self) -> np.ndarray:
        """False for a notice."""
        return np.array([not is_notice(unit) for unit in self.units])

    @cached_property
    def known(self) -> np.ndarray:
        """As a chart has it."""
        return np.concatenate([np.full(len(s.units), UNKNOWN) if s.known is None else s.known for s in self.stretches])

    def band(self, reach: int) -> np.ndarray:
        """A chart's `steps` where the candidates are all units within reach."""
        steps = np.arange(1, reach + 1)
        return steps * (steps <= self.places[:, None])

    def shortlist(self, vocabulary: Vocabulary, rule: Rule) -> Shortlist:
        """Of the messages. Stages of one vocabulary have one rule."""
        if vocabulary not in self._shortlists:
            history = self.histories.get(vocabulary) or self.histories.setdefault(vocabulary, History(vocabulary))
            facts = zip(self.is_message.tolist(), self.known.tolist(), strict=True)
            for stretch in self.stretches:
                if not stretch.continues:
                    history.restart()
                for (number, unit), (is_message, known) in zip(
                    enumerate(stretch.units, stretch.start), facts, strict=False
                ):
                    if is_message:
                        history.add(number, unit, known)
            self._shortlists[vocabulary] = Shortlist(history.window(), rule)
        return self._shortlists[vocabulary]


def parent_rows(units: int, reach: int) -> np.ndarray:
    """(units, reach): the rows of a band's candidates, which mean nothing where it is padded."""
    return np.maximum(np.arange(units)[:, None] - np.arange(1, reach + 1), 0)
