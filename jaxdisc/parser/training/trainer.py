"""The one trainer. A kind of stage brings its loss and its batches."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeVar

import jax
import numpy as np

from jaxdisc.training.optimiser import AdamW

W = TypeVar("W")


def train(
    loss: Callable[..., jax.Array],
    weights: W,
    batches: Iterable[tuple[Any, ...]],
    optimiser: AdamW,
    rates: np.ndarray,
    on_step: Callable[[], object] = lambda: None,
) -> W:
    """A step for each of `rates`, on `loss(weights, *batch)`. All batches have one shape, so it compiles once."""
    moments = jax.tree.map(lambda like: np.zeros(like.shape, like.dtype), jax.eval_shape(optimiser.init, weights))
    state = jax.device_put((weights, moments), may_alias=False)
    for rate, batch in zip(rates, batches, strict=False):
        state = _step(loss, optimiser, state, batch, rate)
        on_step()
    return jax.device_get(state[0])


@partial(jax.jit, static_argnums=(0, 1), donate_argnums=2)
def _step(loss: Callable[..., jax.Array], optimiser: AdamW, state: Any, batch: Any, rate: jax.Array) -> Any:
    weights, moments = state
    with jax.default_matmul_precision("highest"):  # left to themselves, GPUs multiply float32 as TF32
        gradients = jax.grad(loss)(weights, *batch)
    return optimiser.update(weights, moments, gradients, rate)
