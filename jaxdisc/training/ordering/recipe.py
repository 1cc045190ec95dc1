"""The settings that decide a run's weights."""

import math
from dataclasses import dataclass

import numpy as np

from jaxdisc import defaults
from jaxdisc.wording import check_at_least, check_choice
from jaxdisc_storage import InputError

_PURPOSES = ("holding out", "new tokens", "epoch", "example", "validation")


@dataclass(frozen=True)
class Recipe:
    """The fields are the arguments of `finetune`, and are checked here."""

    epochs: int
    shuffles: int
    max_steps: int | None
    learning_rate: float
    batch_size: int
    seed: int
    precision: str
    freeze_embeddings: bool = False
    markers_only: bool = False

    def __post_init__(self) -> None:
        check_at_least(1, epochs=self.epochs, shuffles=self.shuffles, batch_size=self.batch_size)
        check_at_least(1, max_steps=1 if self.max_steps is None else self.max_steps)
        check_at_least(0, seed=self.seed)
        check_choice("precision", self.precision, defaults.PRECISIONS)
        if not 0 < self.learning_rate < math.inf:
            raise InputError(f"The learning rate is {self.learning_rate}. Give a positive number, such as 5e-6.")

    def steps_an_epoch(self, dialogues: int) -> int:
        return math.ceil(dialogues * self.shuffles / self.batch_size)

    def steps(self, dialogues: int) -> int:
        whole = self.epochs * self.steps_an_epoch(dialogues)
        return min(whole, self.max_steps or whole)

    def rng(self, purpose: str, *numbers: int) -> np.random.Generator:
        """All randomness is a function of the seed and of where it is used, so a resumed run needs only its step."""
        return np.random.default_rng([self.seed, _PURPOSES.index(purpose), *numbers])
