"""Stretches end to end, which a parser's stages score at once. A unit is a row."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from jaxdisc.corpus.notices import is_notice
from jaxdisc.parser.chart import UNKNOWN
from jaxdisc.parser.features.history import History
from jaxdisc.parser.features.language import Vocabulary
from jaxdisc.parser.features.shortlist import Shortlist
from jaxdisc.parser.stretches import Stretch
from jaxdisc_storage import Unit
from jaxdisc_storage.matrices import offsets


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
        return offsets([len(stretch.units) for stretch in self.stretches])

    @cached_property
    def owners(self) -> np.ndarray:
        """Each unit's stretch."""
        return np.repeat(np.arange(len(self.stretches)), np.diff(self.starts))

    @cached_property
    def places(self) -> np.ndarray:
        """Each unit's number within its stretch."""
        return np.arange(len(self.owners)) - self.starts[self.owners]

    @cached_property
    def is_message(self) -> np.ndarray:
        """False for a notice."""
        return np.array([not is_notice(unit) for unit in self.units])

    @property
    def known(self) -> np.ndarray:
        """As a chart has it."""
        return np.concatenate([np.full(len(s.units), UNKNOWN) if s.known is None else s.known for s in self.stretches])

    def band(self, reach: int) -> np.ndarray:
        """A chart's `steps` where the candidates are all units within reach."""
        steps = np.arange(1, reach + 1)
        return steps * (steps <= self.places[:, None])

    def shortlist(self, vocabulary: Vocabulary) -> Shortlist:
        """Of the messages."""
        if vocabulary not in self._shortlists:
            history = self.histories.get(vocabulary) or self.histories.setdefault(vocabulary, History(vocabulary))
            is_message = iter(self.is_message.tolist())
            for stretch in self.stretches:
                if not stretch.continues:
                    history.restart()
                for number, unit in enumerate(stretch.units, stretch.start):
                    if next(is_message):
                        history.add(number, unit)
            self._shortlists[vocabulary] = Shortlist(history.window())
        return self._shortlists[vocabulary]


def parent_rows(units: int, reach: int) -> np.ndarray:
    """(units, reach): the rows of a band's candidates, which mean nothing where it is padded."""
    return np.maximum(np.arange(units)[:, None] - np.arange(1, reach + 1), 0)
