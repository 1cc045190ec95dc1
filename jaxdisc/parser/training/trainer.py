"""The one trainer. A kind of stage brings its loss and its batches."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar

import jax
import numpy as np

from jaxdisc.models.programs import program
from jaxdisc.training.optimiser import AdamW

W = TypeVar("W")
_State = tuple[list[jax.Array], list[jax.Array]]  # the leaves of the weights, and of the optimiser's moments


class _Method(NamedTuple):
    loss: Callable[..., jax.Array]
    optimiser: AdamW
    tree: Any  # of the weights


def train(
    loss: Callable[..., jax.Array],
    weights: W,
    batches: Iterable[tuple[Any, ...]],
    optimiser: AdamW,
    rates: np.ndarray,
    on_step: Callable[[], object] = lambda: None,
) -> W:
    """A step for each of `rates`, on `loss(weights, *batch)`. All batches have one shape, so it compiles once."""
    leaves, tree = jax.tree.flatten(weights)
    method = _Method(loss, optimiser, tree)
    state = _start(method, jax.device_put(leaves))
    for rate, batch in zip(rates, batches, strict=False):
        state = _step(method, state, batch, rate)
        on_step()
    return jax.tree.unflatten(tree, jax.device_get(state[0]))


@program()
def _start(method: _Method, weights: list[jax.Array]) -> _State:
    return weights, jax.tree.leaves(method.optimiser.init(method.tree.unflatten(weights)))


@program(donated=1)
def _step(method: _Method, state: _State, batch: Any, rate: jax.Array) -> _State:
    weights = method.tree.unflatten(state[0])
    moments = jax.tree.unflatten(jax.tree.structure(jax.eval_shape(method.optimiser.init, weights)), state[1])
    with jax.default_matmul_precision("highest"):  # left to themselves, GPUs multiply float32 as TF32
        gradients = jax.grad(method.loss)(weights, *batch)
    weights, moments = method.optimiser.update(weights, moments, gradients, rate)
    return jax.tree.leaves(weights), jax.tree.leaves(moments)
