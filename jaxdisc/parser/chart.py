"""The chart, which every stage of a parser reads and writes, and the one decoder reads."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

if TYPE_CHECKING:
    from jaxdisc.parser.batch import Batch
    from jaxdisc.parser.features.attention import Attention
    from jaxdisc_storage import Identity

UNKNOWN = np.iinfo(np.int32).min
NEVER = np.float32(-1e4)  # the logit of what is no candidate
_LEAST_LOG_CHANCE = -12


class Chart(NamedTuple):
    """Each unit's candidate parents, and what is thought of them. A unit is a row."""

    known: np.ndarray  # (units,): how far back its known parent is, 0 for a known start of a thread, or UNKNOWN
    steps: np.ndarray  # (units, candidates): how far back each is, nearest first. 0 pads
    log_chances: np.ndarray  # (units, candidates + 1), the last being no parent
    types: np.ndarray  # (units, candidates): each link's likeliest, by its number, or -1
    # (units, candidates): what a link's log odds gain as one of several parents. None where a unit has only one
    lifts: np.ndarray | None = None

    @classmethod
    def blank(cls, known: np.ndarray, candidates: int = 0) -> Chart:
        """Of units that have no candidate yet."""
        steps = np.zeros((len(known), candidates), np.int32)
        log_chances = np.full((len(known), candidates + 1), NEVER, np.float64)
        log_chances[:, -1] = 0
        return cls(known, steps, log_chances, steps - 1)

    @classmethod
    def joined(cls, charts: Sequence[Chart]) -> Chart:
        return cls._make(None if parts[0] is None else np.concatenate(parts) for parts in zip(*charts, strict=True))

    def prior(self) -> np.ndarray:
        """The log chances as a later stage builds on them: no link is ruled out."""
        return np.maximum(self.log_chances, _LEAST_LOG_CHANCE).astype(np.float32)

    def as_band(self, steps: np.ndarray) -> Chart:
        """With other candidates: all units up to some number back."""
        band = Chart.blank(self.known, steps.shape[1])._replace(steps=steps)
        rows, columns = np.nonzero((self.steps > 0) & (self.steps <= steps.shape[1]))
        cells = rows, self.steps[rows, columns] - 1
        band.log_chances[cells] = self.log_chances[rows, columns]
        band.log_chances[:, -1] = self.log_chances[:, -1]
        band.types[cells] = self.types[rows, columns]
        return band


class Stage(Protocol):
    """A step of a parser."""

    @property
    def needs(self) -> tuple[Identity, ...]:
        """The models whose attention it reads."""

    @property
    def cue_names(self) -> tuple[str, ...]:
        """The cues that it reads. They are looked up by name, so a new cue changes no saved parser."""

    @property
    def looks_ahead(self) -> int:
        """How many later units bear on a unit's row. A parser whose stages all have 0 serves `Live`."""

    @property
    def reach(self) -> int:
        """How far back a candidate may be."""

    @property
    def candidates(self) -> int:
        """How many a unit has."""

    def prepare(self, batch: Batch) -> None:
        """Do what must be done for one batch after another. The rest may run on several threads."""

    def __call__(self, batch: Batch, before: Chart, attention: Sequence[Attention]) -> Chart:
        """From the chart of the stage before, which is blank for the first, and the attention of each of `needs`."""


def log_softmax(logits: np.ndarray, temperature: float | np.ndarray = 1) -> np.ndarray:
    margins = (logits - logits.max(axis=1, keepdims=True)).astype(np.float64) / temperature
    return margins - np.log(np.exp(margins).sum(axis=1, keepdims=True))
