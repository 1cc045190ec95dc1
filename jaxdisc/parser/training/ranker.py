"""Learning a ranker from a mixture of data sets, and calibrating the last stage of a parser."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from scipy.optimize import minimize_scalar

from jaxdisc.parser.batch import Batch
from jaxdisc.parser.chart import NEVER, Chart, log_softmax
from jaxdisc.parser.features.language import EMBEDDED_WORDS, FIRST_WORD, RARE, UNKNOWN_WORD
from jaxdisc.parser.file import as_saved
from jaxdisc.parser.parser import Parser
from jaxdisc.parser.run import charts, groups
from jaxdisc.parser.stages.ranker import Inputs, Ranker, Weights, on_steps, score, steps_of
from jaxdisc.parser.stretches import Stretch
from jaxdisc.parser.training.labels import right_choices
from jaxdisc.parser.training.trainer import train
from jaxdisc.training.optimiser import AdamW
from jaxdisc_storage import Dialogue, Store

TYPES = ("Question_answer_pair", "Acknowledgement", "Continuation", "Clarification_question", "Comment")

_RUN = 8  # successive dependents are drawn together: they share candidates, whose words are then read once
_RUNS = 32  # in a batch
_UNITS = 1_024  # room for a batch's dependents and candidates


@dataclass(frozen=True)
class Recipe:
    steps: int = 5_500
    learning_rate: float = 5e-3
    weight_decay: float = 0.15
    word_dropout: float = 0.2
    type_weight: float = 0.0  # of a link's type, beside 1 for the link
    word_width: int = 16
    unit_width: int = 48
    link_width: int = 64
    second_width: int = 32


class Examples(NamedTuple):
    """Labelled dependents, and the units that they need."""

    inputs: Inputs
    right: Any  # (dependents, CANDIDATES + 1): which choices are right, the last being no parent
    types: Any  # (dependents, types): which may be that of the nearest right link
    counts: Any  # (dependents,): how much each does
    prior: Any  # the log chances of the stage before, or 0

    @classmethod
    def of(cls, ranker: Ranker, base: Parser | None, dialogues: Iterable[Dialogue]) -> "Examples":
        """For a ranker that follows `base`. Its weights are not read."""
        batches = map(Batch, groups(map(Stretch.whole, dialogues), _UNITS))
        return cls.joined(cls._of_batch(ranker, b, base.chart(b) if base else Chart.blank(b.known)) for b in batches)

    @classmethod
    def _of_batch(cls, ranker: Ranker, batch: Batch, before: Chart) -> "Examples":
        inputs = ranker.inputs(batch, before)
        messages = batch.is_message
        right, types = (values[messages] for values in right_choices(batch, steps_of(batch, ranker.vocabulary), TYPES))
        # Where no type is known, a link is a continuation just if it stays with one speaker.
        nearest = np.arange(len(right)), right[:, :-1].argmax(axis=1)
        goes_on = batch.shortlist(ranker.vocabulary).links.own[nearest][:, None]
        known = types[nearest][:, None]
        possible = np.where(known < 0, (np.array(TYPES) == "Continuation") == goes_on, np.arange(len(TYPES)) == known)
        prior = before.prior()[messages] if before.steps.size else np.zeros(right.shape)
        every = cls(inputs, right, possible | right[:, -1:], label_weights(batch)[messages], prior.astype(np.float16))
        return every.only(np.flatnonzero(right.any(axis=1)))

    @classmethod
    def joined(cls, pieces: Iterable["Examples"]) -> "Examples":
        moved = []
        start = 0
        for inputs, *targets in pieces:
            inputs = inputs._replace(dependents=inputs.dependents + start, parents=inputs.parents + start)
            moved.append((*inputs, *targets))
            start += len(inputs.words)
        arrays = [np.concatenate(arrays) for arrays in zip(*moved, strict=True)]
        return cls(Inputs(*arrays[: len(Inputs._fields)]), *arrays[len(Inputs._fields) :])

    def only(self, chosen: np.ndarray) -> "Examples":
        return Examples(self.inputs.only(chosen), *(array[chosen] for array in self[1:]))


Mixture = Sequence[tuple[float, Examples]]  # each data set's share of a batch, and its examples


def label_weights(batch: Batch) -> np.ndarray:
    """How much each unit's label counts: 1, or its confidence where it has one."""
    weights = np.ones(len(batch.units), np.float32)
    for stretch, start in zip(batch.stretches, batch.starts.tolist(), strict=False):
        for link in stretch.links or ():
            weights[start + link.dependent] = link.confidence or 1
    return weights


def fit_ranker(ranker: Ranker, mixture: Mixture, recipe: Recipe, seed: int) -> Ranker:
    """`ranker` with new weights. `seed` is of the first weights and the batches."""
    rng = np.random.default_rng(seed)
    initial = _initial_weights(recipe, mixture[0][1].inputs, rng)
    schedule = optax.warmup_cosine_decay_schedule(0, recipe.learning_rate, recipe.steps // 20, recipe.steps)
    rates = np.asarray(schedule(np.arange(recipe.steps, dtype=np.float32)))
    optimiser = AdamW(weight_decay=recipe.weight_decay, max_norm=1)
    weights, types = train(partial(_loss, recipe), initial, _batches(mixture, recipe, rng), optimiser, rates)
    return replace(ranker, weights=on_steps(weights), type_weights=as_saved(types) if recipe.type_weight else None)


def surprise(logits: jax.Array, right: jax.Array) -> jax.Array:
    """At a right choice, whichever it is."""
    return jax.nn.logsumexp(logits, axis=1) - jax.nn.logsumexp(jnp.where(right, logits, NEVER), axis=1)


def _loss(recipe: Recipe, weights: tuple[Weights, jax.Array], inputs: Inputs, *targets: jax.Array) -> jax.Array:
    right, types, counts, prior = targets
    logits, hidden = score(jnp, weights[0], inputs)
    total = surprise(logits + prior.astype(jnp.float32), right)
    if recipe.type_weight:
        nearest = jax.nn.one_hot(right.argmax(axis=1), hidden.shape[1])
        total += recipe.type_weight * surprise(jnp.einsum("uc,uch->uh", nearest, hidden) @ weights[1], types)
    return jnp.mean(total * counts)


def _initial_weights(recipe: Recipe, sample: Inputs, rng: np.random.Generator) -> tuple[Weights, np.ndarray]:
    def matrix(inputs: int, outputs: int) -> np.ndarray:
        return rng.normal(0, inputs**-0.5, (inputs, outputs)).astype(np.float32)

    def bias(outputs: int) -> np.ndarray:
        return np.zeros((1, outputs), np.float32)

    unit, link, second = recipe.unit_width, recipe.link_width, recipe.second_width
    dependent = unit + sample.setting_cues.shape[-1]
    links = Weights(
        embeddings=rng.normal(0, 0.05, (FIRST_WORD + EMBEDDED_WORDS, recipe.word_width)).astype(np.float32),
        unit=matrix(4 * recipe.word_width + sample.unit_cues.shape[-1], unit),
        unit_bias=bias(unit),
        parent=matrix(unit, link),
        dependent=matrix(dependent, link),
        link=matrix(sample.link_cues.shape[-1], link),
        link_bias=bias(link),
        summary=matrix(dependent + 2 * link, link),
        summary_bias=bias(link),
        rivals=matrix(link, second),
        second=matrix(link, second),
        second_bias=bias(second),
        link_score=matrix(second, 1),
        root_score=matrix(link, 1),
    )
    return links, matrix(second, len(TYPES))


def _batches(mixture: Mixture, recipe: Recipe, rng: np.random.Generator) -> Iterator[Examples]:
    """Batches of one shape, without end. Each example of a data set is drawn once before any is drawn again."""

    def runs(size: int) -> Iterator[np.ndarray]:
        while True:
            starts = np.arange(rng.integers(_RUN), size - _RUN + 1, _RUN)
            yield from rng.permutation(starts)[:, None] + np.arange(_RUN)

    draws = [runs(len(examples.right)) for _, examples in mixture]
    bounds = np.cumsum([0] + [share for share, _ in mixture])
    while True:
        counts = np.diff(np.floor(_RUNS * bounds / bounds[-1] + rng.random()).astype(int))
        pieces = [
            examples.only(np.concatenate([next(draw) for _ in range(count)]))
            for (_, examples), draw, count in zip(mixture, draws, counts, strict=True)
            if count
        ]
        batch = Examples.joined(pieces)
        words = batch.inputs.words
        if len(words) <= _UNITS:
            dropped = ((words >= FIRST_WORD) | (words == RARE)) & (rng.random(words.shape) < recipe.word_dropout)
            words[dropped] = UNKNOWN_WORD
            padding = ((0, _UNITS - len(words)), (0, 0))
            padded = batch.inputs._replace(
                words=np.pad(words, padding), unit_cues=np.pad(batch.inputs.unit_cues, padding)
            )
            yield batch._replace(inputs=padded)


def best_temperature(parser: Parser, corpora: Sequence[tuple[Sequence[Dialogue], Sequence[Store]]]) -> float:
    """For the last stage: the one at which the confidence in the best choice has the least Brier score.

    All corpora count alike. Each comes with its store, if the parser reads one.
    """
    scored = []
    for dialogues, stores in corpora:
        stretches = list(map(Stretch.whole, dialogues))
        chart = Chart.joined([chart for _, chart in charts(parser, stretches, stores)])
        right, _ = right_choices(Batch(stretches), chart.steps, ())
        taught = np.flatnonzero(right.any(axis=1))
        scored.append((chart.log_chances[taught], right[taught, chart.log_chances[taught].argmax(axis=1)]))

    def brier(temperature: float) -> float:
        sure = [(np.exp(log_softmax(logits, temperature).max(axis=1)), correct) for logits, correct in scored]
        return sum(np.mean((chances - correct) ** 2) for chances, correct in sure)

    return round(float(minimize_scalar(brier, bounds=(0.5, 2), method="bounded").x), 3)
