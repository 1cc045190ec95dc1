"""Gradient descent for the small models."""

from collections.abc import Callable, Iterable
from typing import Any

import jax
import numpy as np
import optax

Weights = dict[str, np.ndarray]


def new_layers(name: str, sizes: tuple[int, int, int], random: np.random.Generator) -> Weights:
    inputs, hidden, outputs = sizes
    shapes = {"hidden": (inputs, hidden), "hidden_bias": (hidden,), "out": (hidden, outputs), "out_bias": (outputs,)}
    return {f"{name}_{part}": random.normal(0, 0.15, shape) for part, shape in shapes.items()}


def descend(loss: Callable[..., Any], weights: Weights, batches: Iterable[Any], count: int, decay: float) -> Weights:
    optimiser = optax.adamw(optax.linear_schedule(6e-3, 0, count), weight_decay=decay)

    @jax.jit
    def step(weights: Weights, state: Any, batch: Any) -> Any:
        updates, state = optimiser.update(jax.grad(loss)(weights, *batch), state, weights)
        return optax.apply_updates(weights, updates), state

    state = optimiser.init(weights)
    for batch in batches:
        weights, state = step(weights, state, batch)
    return dict(jax.device_get(weights))
