"""Learning two passes. Each scorer leaves out one fold; all take the same batches, in one compiled step."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxdisc.parser.features.band import BASE_CUES, MODEL_SCALE, Features, principal_axes
from jaxdisc.parser.stages.two_pass import Weights, dot, lifts, score, shapes, type_scores
from jaxdisc.parser.training.labels import FOLDS, Targets, TrainingSet
from jaxdisc.parser.training.settings import Settings, capacity_for
from jaxdisc.parser.training.trainer import train
from jaxdisc.training.optimiser import AdamW, learning_rates

# Chosen on STAC's train and dev and Molweni's dev.
ROWS = 128
LEAST_STEPS = 50
WARM_UP = 10
HIDDEN_DROPOUT = 0.2
FIRST_PASS_WEIGHT = 0.5
TRUST = 0.8  # in the log odds of the base parser, at first
# How large each weight starts. Attention starts small, so that the cues are learned first.
_GAINS = Weights(*[0.0] * len(Weights._fields))._replace(
    cues=0.5,
    attention=0.1,
    parent=0.2,
    dependent=0.2,
    link=0.5,
    parents_link=0.3,
    near_links=0.5,
    context=0.5,
    first_score=0.3,
    second_score=0.1,
)
_ROOT_BIAS = -2  # at the start: most units have a parent
_LOG_CHANCES = (-12, -0.02)  # within which a link's log odds stay finite
_TYPE_SLOTS = 16  # the types are padded to a multiple, so that one compiled step serves many fits
_SAMPLE = 20_000  # links, whose covariance stands for all
_LOOK_AHEAD = 16  # runs, among which those are sought that fill a batch


class Run(NamedTuple):
    """Neighbouring rows of one dialogue, which stay together in a batch."""

    rows: np.ndarray
    context: int = 0  # how many of the first are there only as the others' candidates


class DropoutMasks(NamedTuple):
    heads: np.ndarray  # (rows, 1, heads): a unit's candidates lose the same, so that like is compared with like
    vectors: np.ndarray  # (rows, components)
    hidden: np.ndarray  # (folds, rows, 1, hidden)


class Whitening(NamedTuple):
    """Linear maps of centred features, for training only: afterwards they are folded into the first layer."""

    cues: np.ndarray  # (cues,)
    attention: np.ndarray  # (heads, heads), or fewer axes
    spreads: np.ndarray  # (heads,) before the map


def fit_scorers(
    features: Features,
    data: TrainingSet,
    settings: Settings,
    seed: int,
    on_step: Callable[[], object],
    mean_odds: float | None = None,
) -> tuple[Weights[np.ndarray], np.ndarray]:
    """From centred features to the stacked weights of one scorer for each fold, and each head's spread.

    With a base parser, `mean_odds` is what centring took from the first of the `BASE_CUES`.
    """
    capacity = capacity_for(data.size)
    heads = np.arange(features.attention.shape[-1])
    if mean_odds is not None and len(heads) > capacity.heads:
        heads = np.sort(np.argsort(-agreement_with_base(features))[: capacity.heads])
    whitening = _whitening(features, heads, capacity.attention_axes)
    features = features._replace(
        cues=features.cues * whitening.cues, attention=dot(features.attention, whitening.attention)
    )
    rng = np.random.default_rng(seed)
    hidden = (settings.hidden or capacity.hidden) // (1 if features.attention.shape[-1] else 2)
    initial = _initial_weights(features, hidden, len(data.types), rng)
    if mean_odds is not None:
        initial = _following_base(initial, whitening, mean_odds)
    dropouts = settings.dropouts(data.size, warm=mean_odds is not None)
    laid_out = (lay_out(runs, features, data.targets) for runs in batches(data, rng))
    masked = ((batch, targets, _dropout_masks(batch, hidden, dropouts, rng)) for batch, targets in laid_out)
    steps = steps_for(data, settings)
    peak = settings.peak_rate(steps)
    rates = learning_rates(peak, steps, WARM_UP, decay=steps // 2)
    weight_decay = min(capacity.weight_decay, 1 / peak)  # more would throw the weights past 0
    optimiser = AdamW(b2=0.99, weight_decay=weight_decay, decays=_decaying)
    trained = train(_loss, initial, masked, optimiser, rates, on_step)

    types = slice(len(data.types))
    return trained._replace(
        cues=whitening.cues[:, None] * trained.cues,
        attention=whitening.attention @ trained.attention,
        type=trained.type[..., types],
        unit_type=trained.unit_type[..., types],
        type_bias=trained.type_bias[..., types],
    ), whitening.spreads


def steps_for(data: TrainingSet, settings: Settings) -> int:
    rows = _needed_rows(data.targets).tolist()
    texts = rows if capacity_for(data.size).counts_repeats else {data.batch.units[row].text or row for row in rows}
    return LEAST_STEPS + settings.epochs * len(texts) // _batch_rows(data.targets)


def batches(data: TrainingSet, rng: np.random.Generator) -> Iterator[list[Run]]:
    """Without end, as many runs as fit in a batch, in a new order each epoch."""
    runs = _runs(data)
    waiting: list[Run] = []
    while True:
        while len(waiting) < _LOOK_AHEAD:
            waiting += [runs[number] for number in rng.permutation(len(runs))]
        room = _batch_rows(data.targets)
        taken = []
        passed_over: list[Run] = []
        while waiting and room and len(passed_over) < _LOOK_AHEAD:
            run = waiting.pop(0)
            if len(run.rows) <= room:
                taken.append(run)
                room -= len(run.rows)
            else:
                passed_over.append(run)
        waiting = passed_over + waiting
        yield taken


def lay_out(runs: list[Run], features: Features, targets: Targets) -> tuple[Features, Targets]:
    """The runs end to end, padded to a batch's size. Context and padding teach nothing."""
    size = _batch_rows(targets)
    rows = np.zeros(size, int)
    places = np.zeros(size, int)  # within the run
    teaches = np.zeros((size, 1), bool)
    start = 0
    for run in runs:
        stop = start + len(run.rows)
        rows[start:stop] = run.rows
        places[start:stop] = np.arange(len(run.rows))
        teaches[start + run.context : stop] = True
        start = stop

    batch = features.rows(rows)
    in_run = np.arange(batch.valid.shape[1]) < places[:, None]
    batch = batch._replace(valid=batch.valid & in_run)
    return batch, Targets(targets.gold[rows] & teaches, np.where(teaches, targets.types[rows], -1), targets.folds[rows])


def _batch_rows(targets: Targets) -> int:
    return max(ROWS, 4 * targets.types.shape[1])


def _needed_rows(targets: Targets) -> np.ndarray:
    """The units that teach something, and those within reach of them."""
    units, reach = targets.types.shape
    teaching_before = np.concatenate([[0], np.cumsum(targets.gold.any(1))])
    rows = np.arange(units)
    near = teaching_before[np.minimum(rows + reach + 1, units)] - teaching_before[np.maximum(rows - reach, 0)]
    return np.flatnonzero(near)


def _runs(data: TrainingSet) -> list[Run]:
    """A dialogue that fits in a batch stays whole. A longer one is cut, and each piece brings its candidates along."""
    rows = _needed_rows(data.targets)
    size = _batch_rows(data.targets)
    reach = data.reach
    breaks = (np.diff(rows) > 1) | (data.batch.places[rows[1:]] == 0)
    runs = []
    for run in np.split(rows, 1 + np.flatnonzero(breaks)):
        runs.append(Run(run[:size]))
        for start in range(size, len(run), size - reach):
            runs.append(Run(run[start - reach :][:size], context=reach))
    return [run for run in runs if data.targets.gold[run.rows[run.context :]].any()]


def agreement_with_base(features: Features) -> np.ndarray:
    """Each head's correlation with the base parser's chances, beyond what distance gives. It reads no label.

    A few labels cannot tell a head that follows replies from one that does so by chance.
    """
    valid = features.valid.astype(np.float32)
    chances = features.cues[..., -1] * valid
    chances = (chances - chances.sum(0) / np.maximum(valid.sum(0), 1)) * valid
    products, squares = np.zeros((2, features.attention.shape[-1]))
    for start in range(0, len(valid), ROWS):
        attention, seen = features.attention[start : start + ROWS], valid[start : start + ROWS, :, None]
        # Only the differences between a unit's candidates count.
        attention = seen * (attention - seen.mT @ attention / np.maximum(seen.sum(1, keepdims=True), 1))
        products += np.tensordot(chances[start : start + ROWS], attention)
        squares += np.square(attention).sum((0, 1))
    return products / np.sqrt(squares * np.square(chances).sum() + 1e-9)


def _whitening(features: Features, heads: np.ndarray, most_axes: int | None) -> Whitening:
    """Heads say much the same. Halfway to decorrelating those that are read, what only a few say is heard too."""
    cue_spreads = features.cues[features.valid].std(0)
    # A cue that never varies must have no say in other dialogues.
    cues = (cue_spreads > 1e-5) / np.maximum(cue_spreads, 0.3)

    rows, steps = np.nonzero(features.valid)
    every = 1 + len(rows) // _SAMPLE
    sample = features.attention[rows[::every], steps[::every]]
    spreads = sample.std(0) + 1e-3
    variances, axes = principal_axes((sample / spreads)[:, heads])
    if most_axes is not None:
        variances = variances[-most_axes:]
        axes = axes[:, -most_axes:]
    gains = (variances + 1) ** -0.5
    gains *= MODEL_SCALE / np.sqrt((gains**2 * variances).sum() / max(len(gains), 1) + 1e-6)
    attention = axes * gains
    if len(variances) == len(heads):  # turned back, so that dropout takes whole heads
        attention = attention @ axes.T
    of_all = np.zeros((len(spreads), attention.shape[1]), np.float32)
    of_all[heads] = attention
    return Whitening(cues, of_all / spreads[:, None], spreads)


def _initial_weights(features: Features, hidden: int, types: int, rng: np.random.Generator) -> Weights[np.ndarray]:
    heads = features.attention.shape[-1]
    slots = _TYPE_SLOTS * -(-max(types, 1) // _TYPE_SLOTS)
    matrices = []
    for shape, gain in zip(
        shapes(features.cues.shape[-1], heads, features.vectors.shape[-1], hidden, slots), _GAINS, strict=True
    ):
        matrices.append(rng.standard_normal((FOLDS, *shape), np.float32) * gain / max(shape[0], 1) ** 0.5)
    weights = Weights(*matrices)
    return weights._replace(root_bias=weights.root_bias + _ROOT_BIAS)


def _following_base(weights: Weights[np.ndarray], whitening: Whitening, mean_odds: float) -> Weights[np.ndarray]:
    """Weights whose scores are about the log odds that the base parser gives."""
    cues = weights.cues.copy()
    cues[..., -1] = 0
    if scale := whitening.cues[-BASE_CUES]:
        cues[:, -BASE_CUES, -1] = TRUST / scale
    return weights._replace(cues=cues, root_bias=np.full_like(weights.root_bias, -TRUST * mean_odds))


def _dropout_masks(
    batch: Features, hidden: int, dropouts: tuple[float, float], rng: np.random.Generator
) -> DropoutMasks:
    def mask(rate: float, *shape: int) -> np.ndarray:
        return (rng.random(shape, np.float32) >= rate) * np.float32(1 / (1 - rate))

    rows, _, heads = batch.attention.shape
    return DropoutMasks(
        heads=mask(dropouts[0], rows, 1, heads),
        vectors=mask(dropouts[1], *batch.vectors.shape),
        hidden=mask(HIDDEN_DROPOUT, FOLDS, rows, 1, hidden),
    )


def _loss(weights: Weights, features: Features, targets: Targets, masks: DropoutMasks) -> jax.Array:
    features = features._replace(attention=features.attention * masks.heads, vectors=features.vectors * masks.vectors)
    by_fold = jax.vmap(_fold_loss, in_axes=(0, 0, 0, None, None))
    return by_fold(weights, jnp.arange(FOLDS), masks.hidden, features, targets).sum()


def _fold_loss(weights: Weights, fold: jax.Array, dropout: Any, features: Features, targets: Targets) -> jax.Array:
    """One scorer's cross-entropy of links, lifts and types, on the units outside its fold."""
    passes = score(jnp, weights, features, dropout, jax.lax.stop_gradient)
    gold = targets.gold.astype(jnp.float32)
    shares = gold / jnp.maximum(gold.sum(1, keepdims=True), 1)
    links = (shares * (passes.second + FIRST_PASS_WEIGHT * passes.first)).sum(1)

    chances = jax.lax.stop_gradient(jnp.exp(jnp.clip(passes.second[:, :-1], *_LOG_CHANCES)))
    odds = jnp.log(chances / (1 - chances)) + lifts(weights, passes.hidden, chances)
    teaches = features.valid & targets.gold.any(1, keepdims=True)
    links -= jnp.where(teaches, jax.nn.softplus(odds) - odds * gold[:, :-1], 0).sum(1)

    # A unit teaches the type of one link, its nearest.
    nearest = jax.nn.one_hot((targets.types >= 0).argmax(1), targets.types.shape[1], dtype=jnp.int32)
    hidden = (passes.hidden * nearest[..., None].astype(jnp.float32)).sum(1, keepdims=True)
    guesses = jax.nn.log_softmax(type_scores(weights, hidden, features.vectors)[:, 0])
    gold_type = (targets.types * nearest).sum(1)
    types = (guesses * jax.nn.one_hot(gold_type, guesses.shape[1])).sum(1)
    return -jnp.where(targets.folds != fold, links + types, 0).mean()


def _decaying(_: Weights) -> Weights[bool]:
    return Weights(*(not name.endswith("bias") for name in Weights._fields))
