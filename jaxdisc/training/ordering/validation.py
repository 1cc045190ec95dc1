"""Validation after an epoch: how well the model orders dev, and how well its best head parses it."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from jaxdisc.metrics.links import has_gold
from jaxdisc.models.bart_seq2seq import Bart, Tokens
from jaxdisc.training.ordering.examples import Example, OrderingTask
from jaxdisc.training.ordering.heads import best_heads
from jaxdisc.training.ordering.micro_batches import SHAPES, fill, lay_out
from jaxdisc.training.ordering.model import OrderingModel
from jaxdisc.training.ordering.recipe import Recipe
from jaxdisc_storage import Dialogue

_EXAMPLES_A_ROW = 32


def validate(
    network: Bart,
    model: OrderingModel,
    task: OrderingTask,
    dialogues: Sequence[Dialogue],
    recipe: Recipe,
    scratch: Path,
) -> dict[str, float]:
    """The ordering scores, on the same shuffles every epoch. Where there are links, also the best head and its F1."""
    examples = [task.example(dialogue, recipe.rng("validation", i)) for i, dialogue in enumerate(dialogues)]
    answers = predict(network, examples, task.markers, model.config.decoder_start_token_id)
    scores = ordering_scores((example.answer, answer) for example, answer in answers)
    if not has_gold(dialogues):
        return scores

    dev = best_heads(network, model, {"dev": dialogues}, recipe.precision, scratch)["dev"]
    return scores | {name: dev["mean"][name] for name in ("layer", "head", "f1")} | {"last_f1": dev["last_f1"]}


def ordering_scores(answers: Iterable[tuple[Sequence[int], Sequence[int]]]) -> dict[str, float]:
    """Means over (gold, predicted) pairs, and what a random order would get. All but tau are in percent."""
    rows = []
    for gold, predicted in answers:
        n = len(gold)
        ranks = np.argsort(gold)[list(predicted)]  # the original place of each unit, as predicted
        inversions = np.triu(ranks[:, None] > ranks[None, :]).sum()
        placed = np.mean(ranks == np.arange(n))
        tau = 1 - 4 * inversions / (n * (n - 1))
        rows.append([100 * placed, 100 / n, 100 * (placed == 1), 100 / math.factorial(n), tau])
    names = "accuracy", "chance_accuracy", "perfect_match", "chance_perfect_match", "kendall_tau"
    return dict(zip(names, np.mean(rows, axis=0).tolist(), strict=True))


def predict(
    network: Bart, examples: Sequence[Example], markers: Sequence[int], start_id: int
) -> Iterator[tuple[Example, list[int]]]:
    """Each example, longest first, with the answer that the model gives."""
    graph, weights = nnx.split(network)
    for row in fill(examples, SHAPES[-1], _EXAMPLES_A_ROW):
        source, target, _ = lay_out([row], SHAPES[-1], start_id)
        units = np.zeros(_EXAMPLES_A_ROW, np.int32)
        units[: len(row)] = [len(example.answer) for example in row]
        tokens = source._replace(keys=None), target._replace(keys=None)
        answers = np.asarray(_decode(weights, *tokens, units, np.array(markers, np.int32), graph=graph))
        yield from ((example, answers[i, : units[i]].tolist()) for i, example in enumerate(row))


@partial(jax.jit, static_argnames="graph")
def _decode(
    weights: nnx.State, source: Tokens, target: Tokens, units: jax.Array, markers: jax.Array, *, graph: nnx.GraphDef
) -> jax.Array:
    """One row's examples advance together. Of `target`, only the layout and each one's two start tokens are read."""
    memory = nnx.merge(graph, weights).encode(source)
    width = target.ids.shape[1]
    examples = jnp.arange(len(units), dtype=jnp.int32)
    starts = jnp.argmax(target.examples == examples[:, None], axis=1)

    def advance(position: jax.Array, state: tuple[Any, ...]) -> tuple[Any, ...]:
        cache, answers, free = state
        ids = jnp.where(position < 2, target.ids[0, jnp.minimum(position, 1)], markers[answers[:, position - 2]])
        current = Tokens(ids[None], jnp.full_like(ids, position)[None], examples[None])
        slots = jnp.where((position <= units) & (units > 0), starts + position, width)  # past the end: dropped

        network = nnx.merge(graph, weights)
        x, cache = network.decode(current, source, memory, (cache, target, slots[None]))
        choice = jnp.where(free, network.logits(x, markers), -jnp.inf).argmax(-1).astype(jnp.int32)

        # The choice at position 0 stands for the forced start token: it takes no marker, and is written over.
        answers = answers.at[:, jnp.maximum(position - 1, 0)].set(choice)
        free = free.at[examples, choice].min(position == 0)
        return cache, answers, free

    cache = jax.tree.map(lambda encoded: jnp.zeros((1, width, *encoded.shape[2:])), memory)
    free = jnp.arange(len(markers))[None] < units[:, None]
    answers = jnp.zeros(free.shape, jnp.int32)
    _, answers, _ = jax.lax.fori_loop(0, units.max() + 1, advance, (cache, answers, free))
    return answers
