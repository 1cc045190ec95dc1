"""How a parser is trained. The defaults were chosen on STAC's train and dev and Molweni's dev."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from jaxdisc_storage import InputError

_LONGEST_REACH = 128
_FEW_LABELS = 300  # units
_MANY_LABELS = 2_000
_FEW_AND_SOME_LABELS = (100, 400)  # units, between which the one dropout passes into the other
_LEAST_HEADS = 96
_LABELS_A_HEAD = 10
_DROPOUT = 0.4
_WARM_DROPOUT = 0.65  # with few labels and a start to fall back on, the model is trusted less
_HIGHEST_RATE = 0.01
_RATE_OF_ONE_STEP = 0.11


@dataclass(frozen=True)
class Settings:
    """What a user may choose, as `fit` describes it. Where one is None, it depends on the labels."""

    reach: int | None
    hidden: int | None
    epochs: int
    learning_rate: float | None
    dropout: float | None

    def __post_init__(self) -> None:
        if self.reach is not None:
            _check_whole("reach", self.reach, 2, _LONGEST_REACH)
        if self.hidden is not None:
            _check_whole("hidden", self.hidden, 2, 1_024)
        _check_whole("epochs", self.epochs, 0, 10_000)
        if self.learning_rate is not None and not 0 < self.learning_rate <= 1:
            raise InputError(f"learning_rate is {self.learning_rate!r}. Give a number above 0 and up to 1.")
        if self.dropout is not None and not 0 <= self.dropout < 1:
            raise InputError(f"dropout is {self.dropout!r}. Give a share of at least 0 and below 1.")

    def peak_rate(self, steps: int) -> float:
        """Fewer steps must be longer ones."""
        return self.learning_rate or min(_RATE_OF_ONE_STEP / steps**0.5, _HIGHEST_RATE)

    def dropouts(self, labelled_units: int, warm: bool) -> tuple[float, float]:
        """Of the attention, and of the units' vectors."""
        if self.dropout is not None:
            return self.dropout, self.dropout
        rate = np.interp(labelled_units, _FEW_AND_SOME_LABELS, (_WARM_DROPOUT, _DROPOUT)) if warm else _DROPOUT
        return float(rate), max(float(rate), capacity_for(labelled_units).least_vector_dropout)


class Capacity(NamedTuple):
    """How much a scorer reads, and how firmly it is kept from learning that by heart."""

    heads: int  # the most that are read, where a base parser can tell which matter
    attention_axes: int | None  # the principal ones that are kept, if not all
    hidden: int
    components: int  # of a unit's vector
    words: int
    least_vector_dropout: float
    weight_decay: float
    counts_repeats: bool  # whether a text that stands many times adds steps: only if it cannot be learnt by heart


def capacity_for(labelled_units: int) -> Capacity:
    heads = max(_LEAST_HEADS, labelled_units // _LABELS_A_HEAD)
    if labelled_units < _MANY_LABELS:
        decay = 4.0 if labelled_units < _FEW_LABELS else 2.0  # each value is compiled for
        return Capacity(heads, None, 32, 128, words=0, least_vector_dropout=0, weight_decay=decay, counts_repeats=False)
    return Capacity(heads, 192, 64, 256, words=300, least_vector_dropout=0.6, weight_decay=1.0, counts_repeats=True)


def _check_whole(name: str, number: object, least: int, most: int) -> None:
    if not isinstance(number, int | np.integer) or not least <= number <= most:
        raise InputError(f"{name} is {number!r}. Give a whole number from {least} to {most:,}.")
