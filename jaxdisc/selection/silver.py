"""How well a head's trees agree with a teacher, which gives each unit's earlier units a chance of being its parent.

A head earns the chance of each parent that it picks, which adds up to the correct links that the teacher expects of it.
Its agreement is the F1 of that sum less one standard error of its difference from LAST's. So of two heads that promise
the same, the one that departs less from LAST wins.
"""

from dataclasses import dataclass

import numpy as np

from jaxdisc.metrics.links import micro_f1
from jaxdisc.selection.table import Sweep

# On a corpus that it does not know, a parser falls back on the unit before. Unless that is made up for, heads that only
# copy LAST agree with it most. `experiments.studies.silver` chose this.
FAR_ODDS = 1.5


def chances_of(steps: np.ndarray, log_chances: np.ndarray, reach: int) -> np.ndarray:
    """From a chart's (units, candidates), as (units, reach + 2) by steps back. The first and last columns are 0."""
    odds = np.exp(log_chances, dtype=np.float64) * np.where(steps > 1, FAR_ODDS, steps)
    chances = np.zeros((len(steps), reach + 2), np.float32)
    np.put_along_axis(chances, steps, odds / np.maximum(odds.sum(1, keepdims=True), 1e-300), axis=1)
    return chances


def earnings(chances: np.ndarray, parents: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of a dialogue's (units, layers, heads) parents, each head's sum of chances, and of squared gains on LAST."""
    units, width = chances.shape
    places = np.arange(units, dtype=np.int32)[:, None, None]
    earned = chances.take(places * width + (places - parents).clip(0, width - 1) * (parents >= 0))
    return earned.sum(0, dtype=np.float64), np.square(earned - chances[:, 1, None, None]).sum(0, dtype=np.float64)


def agreement(earned: np.ndarray, squares: np.ndarray, links: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """As (layers, heads), from each dialogue's `earnings`, its heads' numbers of links, and its sum of chances."""
    return micro_f1(np.maximum(earned.sum(0) - np.sqrt(squares.sum(0)), 0), links.sum(0), chances.sum())


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SilverSweep(Sweep):
    """A sweep with a teacher's chances as its gold, so that `correct` and `f1` are what the teacher expects.

    Attributes:
        squares: (dialogues, layers, heads), the sum over units of the squared difference from LAST's chance.
    """

    squares: np.ndarray

    @property
    def agreement(self) -> np.ndarray:
        """What `silver` goes by, as (layers, heads): `f1` less one standard error of its difference from LAST's."""
        return agreement(self.correct, self.squares, self.links, self.gold)
