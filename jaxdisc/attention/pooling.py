"""Pooling: the compiled pass that gives every head's attention between units, on all of this machine's devices."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxdisc.attention.packing import Batch, pack
from jaxdisc.attention.windows import PooledWindow, Tokenised
from jaxdisc.models.checkpoint.load import Model
from jaxdisc.models.dropout import OFF
from jaxdisc.models.outline import Definition, Weights, in_reach
from jaxdisc.models.processor import warn_if_slow
from jaxdisc.models.products import product
from jaxdisc.models.programs import program

_MASKED = -1e30


@dataclass(frozen=True)
class Tuning:
    """How the work is cut up. It changes the speed, not the values."""

    batch_tokens: int
    scores: int  # token pairs' scores alive at once, or else one head's for one row
    scatter: bool  # sum each unit's rows by scattering instead of by a matrix product


# A CPU wants its scores in cache, and scatters faster than it multiplies.
CPU = Tuning(batch_tokens=1024, scores=2**17, scatter=True)
# On an accelerator a scatter adds in no fixed order, so that two runs would differ.
ACCELERATOR = Tuning(batch_tokens=4096, scores=2**28, scatter=False)


class Layout(NamedTuple):
    """Where the tokens of a batch belong, as `Batch.arrays` gives it. Each field is (rows, width)."""

    positions: jax.Array
    windows: jax.Array
    slots: jax.Array

    def pools(self, units: int) -> jax.Array:
        """P, as (rows, units, width): 1 / length at each of a unit's tokens."""
        members = (self.slots[:, None, :] == jnp.arange(units)[None, :, None]).astype(jnp.float32)
        return members / jnp.maximum(members.sum(-1, keepdims=True), 1.0)


class Settings(NamedTuple):
    """What a layer is compiled for, beside its shapes."""

    definition: Definition
    units: int  # how many a row has room for
    causal: bool
    tuning: Tuning


def pooled_attention(
    model: Model, ids: np.ndarray, layout: Layout, layers: Sequence[int], vector_layer: int, settings: Settings
) -> tuple[list[jax.Array], np.ndarray]:
    """The mean attention from each unit's tokens to each unit's: P · attention · Pᵀ, without leaving the device.

    Args:
        ids: The tokens, (rows, width).
        layers: Whose attention is wanted.
        vector_layer: The layer whose input stands for a unit.

    Returns:
        Each of `layers`' attention as (rows, heads, units, units), and that input as (rows, width, features).
    """
    last = max(layers[-1], vector_layer)
    attention = []
    first, by_layer = model.weights
    tokens, positions = jax.device_put((model.embeddings(ids), np.ravel(layout.positions)), layout.positions.device)
    x = _embed(model.definition, first, tokens, positions)
    for number, weights in enumerate(by_layer[: last + 1]):
        if number == vector_layer:
            states = jax.device_put(x, may_alias=False)  # `_finish` reuses its memory
        context, pooled = _attend(settings, weights, x, layout, model.checkpoint.outline.reaches[number])
        attention.append(pooled)
        if number < last:  # nothing reads the last layer's output, which is three quarters of its work
            x = _finish(model.definition, weights, x, context)
    return [attention[number] for number in layers], np.reshape(np.asarray(states), (*ids.shape, -1))


@program()
def _embed(definition: Definition, weights: Weights, tokens: jax.Array, positions: jax.Array) -> jax.Array:
    return definition.network(weights).embed(tokens, positions)


@program(donated=2)
def _finish(definition: Definition, weights: Weights, x: jax.Array, context: jax.Array) -> jax.Array:
    return definition.network(weights).layers[0].finish(x, context, OFF)


def _unit_vectors(states: np.ndarray, slots: np.ndarray, wanted: slice) -> np.ndarray:
    """The mean of each unit's tokens, from a row's (width, features) and (width,)."""
    (own,) = np.nonzero((slots >= wanted.start) & (slots < wanted.stop))
    _, starts, tokens = np.unique(slots[own], return_index=True, return_counts=True)
    states = states[own]
    # Each token is scaled to a mean square of 1, or a few huge ones would stand for their units.
    states *= (np.einsum("tf,tf->t", states, states)[:, None] / states.shape[1] + 1e-12) ** -0.5
    return np.add.reduceat(states, starts) / tokens[:, None].astype(np.float32)


@program()
def _attend(
    settings: Settings, weights: Weights, x: jax.Array, layout: Layout, reach: int | None
) -> tuple[jax.Array, jax.Array]:
    """A layer's heads' outputs as (rows · width, heads · depth), and their pooled attention."""
    positions, windows, slots = layout
    units, tuning = settings.units, settings.tuning
    dtype = jnp.dtype(settings.definition.precision)
    rows, width = slots.shape
    visible = (windows[:, :, None] == windows[:, None, :]) & in_reach(positions, reach)
    if settings.causal:
        visible &= positions[:, :, None] >= positions[:, None, :]

    def one_head(layout: tuple[jax.Array, ...], qkv: tuple[jax.Array, ...]) -> tuple[jax.Array, jax.Array]:
        mask, pool, slot = layout
        query, key, value = qkv
        scores = product("qd,kd->qk", query * query.shape[-1] ** -0.5, key, dtype) + mask
        # The softmax's division is left to arrays that are smaller than the scores.
        unscaled = jnp.exp(scores - scores.max(-1, keepdims=True))
        scale = 1.0 / unscaled.sum(-1, keepdims=True)
        context = product("qk,kd->qd", unscaled, value, dtype) * scale
        if not tuning.scatter:
            by_query = product("uq,qk->uk", pool * scale.T, unscaled, jnp.float32)
            return context, product("uk,vk->uv", by_query, pool, jnp.float32)
        share = pool.max(-1, keepdims=True)  # 1 / each unit's tokens
        by_query = jax.ops.segment_sum(unscaled * scale, slot, units)
        return context, jax.ops.segment_sum(by_query.T, slot, units).T * share * share.T

    def one_row(row: tuple[tuple[jax.Array, ...], ...]) -> tuple[jax.Array, jax.Array]:
        layout, qkv = row
        by_head = tuple(x.swapaxes(0, 1) for x in qkv)
        at_once = _divisor(len(by_head[0]), tuning.scores // width**2)
        context, pooled = jax.lax.map(partial(one_head, layout), by_head, batch_size=at_once)
        return context.swapaxes(0, 1), pooled

    network = settings.definition.network(weights)
    query, key, value = network.layers[0].project(x, rows, network.locate(positions))
    by_row = (jnp.where(visible, 0.0, _MASKED), layout.pools(units), slots), (query, key, value)
    at_once = _divisor(rows, tuning.scores // (query.shape[2] * width**2))
    context, pooled = jax.lax.map(one_row, by_row, batch_size=at_once)
    return context.reshape(len(x), -1), pooled


def _divisor(number: int, most: int) -> int:
    """The largest divisor of `number` up to `most`: a remainder would be compiled separately."""
    return max(math.gcd(number, candidate) for candidate in range(1, min(max(most, 1), number) + 1))


class Runner:
    """A model's weights on every device."""

    def __init__(self, model: Model) -> None:
        self._models = {d: replace(model, weights=jax.device_put(model.weights, d)) for d in jax.local_devices()}
        self._tuning = CPU if jax.default_backend() == "cpu" else ACCELERATOR
        warn_if_slow(model.definition.precision)

    def __call__(self, items: Sequence[Tokenised], layers: Sequence[int], vector_layer: int) -> Iterator[PooledWindow]:
        """Two batches run on a device at a time: each fills the gaps in which the other waits for its threads."""

        def run(device: Any, batch: Batch) -> list[PooledWindow]:
            model = self._models[device]
            ids, *places = batch.arrays(items)
            layout = jax.device_put(places, device)
            settings = Settings(model.definition, batch.slots, model.checkpoint.outline.causal, self._tuning)
            by_layer, states = pooled_attention(model, ids, Layout(*layout), layers, vector_layer, settings)
            attention = np.stack(jax.device_get(by_layer))
            found = []
            for at in batch.placements:
                vectors = _unit_vectors(states[at.row], places[-1][at.row], at.slots)
                found.append(PooledWindow(at.item, at.window, attention[:, at.row, :, at.slots, at.slots], vectors))
            return found

        running: deque[Future[list[PooledWindow]]] = deque()
        at_once = 2 * len(self._models)
        with ThreadPoolExecutor(at_once) as threads:
            for device, batch in zip(cycle(self._models), pack(items, self._tuning.batch_tokens)):
                running.append(threads.submit(run, device, batch))
                if len(running) > at_once:
                    yield from running.popleft().result()
            for future in running:
                yield from future.result()
