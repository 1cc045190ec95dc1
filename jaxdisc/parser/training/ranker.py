"""Learning a ranker from a mixture of data sets, and calibrating it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np
import optax
from scipy.optimize import minimize

from jaxdisc.parser.batch import Batch
from jaxdisc.parser.chart import NEVER, Chart, log_softmax
from jaxdisc.parser.features.language import EMBEDDED_WORDS, FIRST_WORD, RARE, UNKNOWN_WORD
from jaxdisc.parser.file import as_saved
from jaxdisc.parser.parser import Parser
from jaxdisc.parser.run import charts, groups
from jaxdisc.parser.stages.ranker import Inputs, Ranker, Weights, on_steps, score
from jaxdisc.parser.stretches import Stretch
from jaxdisc.parser.training.labels import right_choices
from jaxdisc.parser.training.trainer import train
from jaxdisc.training.optimiser import AdamW
from jaxdisc_storage import Dialogue

TYPES = ("Question_answer_pair", "Acknowledgement", "Continuation", "Clarification_question", "Comment")

_RUN = 8  # successive dependents are drawn together: they share candidates, whose words are then read once
_RUNS = 32  # in a batch
_GROUP = 1_024  # units whose cues are worked out at once


@dataclass(frozen=True)
class Recipe:
    steps: int
    learning_rate: float = 5e-3
    weight_decay: float = 0.1
    word_dropout: float = 0.2
    type_weight: float = 0.0  # of a link's type, beside 1 for the link
    word_width: int = 16
    unit_width: int = 48
    link_width: int = 64
    second_width: int = 32


class Examples(NamedTuple):
    """Labelled dependents, and the units that they need."""

    inputs: Inputs
    right: Any  # (dependents, candidates + 1): which choices are right, the last being no parent
    types: Any  # (dependents, types): which may be that of the nearest right link
    counts: Any  # (dependents,): how much each does
    prior: Any  # the log chances of the stage before, or 0

    @classmethod
    def of(cls, ranker: Ranker, base: Parser | None, stretches: Iterable[Stretch]) -> "Examples":
        """For a ranker that follows `base`. Its weights are not read."""
        batches = map(Batch, groups(stretches, _GROUP))
        return cls.joined(cls._of_batch(ranker, b, base.chart(b) if base else Chart.blank(b.known)) for b in batches)

    @classmethod
    def _of_batch(cls, ranker: Ranker, batch: Batch, before: Chart) -> "Examples":
        inputs = ranker.inputs(batch, before)
        messages = batch.is_message
        right, types = (values[messages] for values in right_choices(batch, ranker.steps(batch), TYPES))
        # Where no type is known, a link is a continuation just if it stays with one speaker.
        nearest = np.arange(len(right)), right[:, :-1].argmax(axis=1)
        goes_on = ranker.shortlist(batch).links.own[nearest][:, None]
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

    def disguised(self, other: "Examples", share: float, rng: np.random.Generator) -> "Examples":
        """`share` of the units get words drawn from `other`, for their embeddings alone.

        Then the scorer can neither learn a small corpus by heart, nor tell a kind of chat by its language.
        """
        words, pool = self.inputs.words, other.inputs.words
        changed = _is_word(words) & (rng.random((len(words), 1)) < share)
        words = np.where(changed, rng.choice(pool[_is_word(pool)], words.shape), words)
        return self._replace(inputs=self.inputs._replace(words=words))

    def only(self, chosen: np.ndarray) -> "Examples":
        return Examples(self.inputs.only(chosen), *(array[chosen] for array in self[1:]))


Mixture = Sequence[tuple[float, Examples]]  # each data set's share of a batch, and its examples


def _is_word(rows: np.ndarray) -> np.ndarray:
    return (rows >= FIRST_WORD) | (rows == RARE) | (rows == UNKNOWN_WORD)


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

    def drawn() -> Examples:
        counts = np.diff(np.floor(_RUNS * bounds / bounds[-1] + rng.random()).astype(int))
        return Examples.joined(
            examples.only(np.concatenate([next(draw) for _ in range(count)]))
            for (_, examples), draw, count in zip(mixture, draws, counts, strict=True)
            if count
        )

    room = max(len(drawn().inputs.words) for _ in range(50))  # for the dependents and their candidates
    while True:
        batch = drawn()
        words, cues = batch.inputs.words, batch.inputs.unit_cues
        if len(words) <= room:
            words[_is_word(words) & (rng.random(words.shape) < recipe.word_dropout)] = UNKNOWN_WORD
            padding = ((0, room - len(words)), (0, 0))
            yield batch._replace(
                inputs=batch.inputs._replace(words=np.pad(words, padding), unit_cues=np.pad(cues, padding))
            )


def calibrated(parser: Parser, corpora: Iterable[Sequence[Dialogue]]) -> Parser:
    """With the temperature and cautions under which the confidence in the best choice has the least Brier score.

    Its one own stage is a ranker, which has not been calibrated. All corpora count alike.
    """
    (ranker,) = cast(tuple[Ranker], parser.own_stages)
    scored = []
    for dialogues in corpora:
        pieces = []
        for batch, chart in charts(parser, map(Stretch.whole, dialogues), (), whole=True):
            right = right_choices(batch, chart.steps, ())[0][batch.is_message]
            logits = chart.log_chances[batch.is_message]
            found = (logits, ranker.hardships(batch), right[np.arange(len(right)), logits.argmax(axis=1)])
            pieces.append([values[right.any(axis=1)] for values in found])
        scored.append(list(map(np.concatenate, zip(*pieces, strict=True))))

    def with_values(values: np.ndarray) -> Ranker:
        return replace(ranker, temperature=float(values[0]), cautions=tuple(values[1:].tolist()))

    def brier(values: np.ndarray) -> float:
        temperatures = with_values(values).temperatures
        gaps = (np.exp(log_softmax(z, temperatures(hard)).max(axis=1)) - correct for z, hard, correct in scored)
        return sum(np.mean(gap**2) for gap in gaps)

    best = minimize(brier, [1.0, 0.0, 0.0], bounds=[(0.5, 2), (-1, 1), (-1, 1)]).x
    return replace(parser, own_stages=(with_values(best.round(3)),))
