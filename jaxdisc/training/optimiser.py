"""The optimiser and the schedule that sentence ordering and the parser are both trained with."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

from jaxdisc.import_lock import IMPORTING


@dataclass(frozen=True)
class AdamW:
    """Optax's AdamW, after clipping if `max_norm` is set.

    The learning rate is an argument of `update`, so that one compiled step serves runs of any length.
    """

    b2: float = 0.999
    weight_decay: float = 0.0
    decays: Callable[[Any], Any] | None = None  # from the weights to a tree that says which of them decay
    max_norm: float | None = None

    def init(self, weights: Any) -> Any:
        return self._transformation(0.0).init(weights)

    def update(self, weights: Any, state: Any, gradients: Any, rate: Any) -> tuple[Any, Any]:
        """The weights and the optimiser's state after one step."""
        with jax.numpy_dtype_promotion("standard"):  # optax raises a float to an integer power
            updates, state = self._transformation(rate).update(gradients, state, weights)
        return _optax().apply_updates(weights, updates), state

    def _transformation(self, rate: Any) -> Any:
        optax = _optax()
        clip = optax.identity() if self.max_norm is None else optax.stateless(self._clip)
        return optax.chain(clip, optax.adamw(rate, b2=self.b2, weight_decay=self.weight_decay, mask=self.decays))

    def _clip(self, gradients: Any, _: Any) -> Any:
        """As `optax.clip_by_global_norm`, whose division XLA on a CPU keeps in a second copy of the gradients."""
        return _optax().projections.projection_l2_ball(gradients, self.max_norm)


def learning_rates(peak: float, steps: int, warm_up: int = 0, decay: int | None = None) -> np.ndarray:
    """Each step's rate, as (steps,): it rises for `warm_up` steps, and falls to 0 over the last `decay`, or all."""
    decay = steps if decay is None else decay
    done = np.arange(steps, dtype=np.float32)
    return peak * np.minimum(np.minimum((done + 1) / max(warm_up, 1), (steps - done) / max(decay, 1)), 1)


def _optax() -> Any:
    """Only tracing needs it."""
    with IMPORTING:
        import optax

    return optax
