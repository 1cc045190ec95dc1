"""The stage that adds a weighted sum of a model's heads to each link's score."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jaxdisc.parser.batch import Batch
from jaxdisc.parser.chart import Chart, log_softmax
from jaxdisc.parser.features.attention import Attention, link_attention
from jaxdisc.parser.features.history import REACH
from jaxdisc.parser.stretches import AFTER
from jaxdisc_storage import Identity


@dataclass(frozen=True, eq=False)
class Heads:
    """It follows a ranker, and changes only the links whose units shared a window."""

    needs: tuple[Identity]
    slopes: np.ndarray  # (directions · heads,), of their log masses
    offsets: np.ndarray  # by `distances`. The last is for all further ones
    temperature: float = 1.0

    cue_names = ()
    looks_ahead = AFTER
    reach = REACH
    candidates = 0  # of its own

    def prepare(self, batch: Batch) -> None:
        """Nothing depends on the batch before."""

    def __call__(self, batch: Batch, before: Chart, attention: Sequence[Attention]) -> Chart:
        log_mass, stored, _ = link_attention(batch, before.steps, attention[0], self.needs[0])
        logits = before.log_chances.copy()
        logits[:, :-1] += (log_mass @ self.slopes + self.offsets.take(distances(batch, before), mode="clip")) * stored
        return before._replace(log_chances=log_softmax(logits, self.temperature))


def distances(batch: Batch, chart: Chart) -> np.ndarray:
    """How many messages lie between each unit and its candidates."""
    ranks = batch.is_message.cumsum()
    return ranks[:, None] - ranks[np.arange(len(ranks))[:, None] - chart.steps] - 1
