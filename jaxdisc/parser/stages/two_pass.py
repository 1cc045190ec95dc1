"""The stage that `fit` learns. Its scorer is one pure function, over NumPy to parse and over JAX to train.

A first pass scores each candidate link by itself. A second also sees what the first made of the links around it.
Each pass ends in a softmax over a unit's candidate parents and having none.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from jaxdisc.parser.batch import Batch, parent_rows
from jaxdisc.parser.chart import NEVER, Chart, log_softmax
from jaxdisc.parser.features.attention import Attention
from jaxdisc.parser.features.band import BASE_CUES, Features, Means, centred, text_features
from jaxdisc.parser.features.band_cues import CUES
from jaxdisc.parser.features.own_cues import OwnCues
from jaxdisc.parser.features.tables import looked_up
from jaxdisc.parser.stretches import AFTER
from jaxdisc_storage import Identity

CONTEXT = 8  # figures that `_context` gives

T = TypeVar("T")


class Weights(NamedTuple, Generic[T]):
    """One scorer's matrices, or several scorers' stacked on a first axis. Parser files use these names."""

    # The first layer, each (inputs, hidden + 1). Its last column goes straight into the score.
    cues: T
    attention: T
    parent: T  # of the parent's vector
    dependent: T
    first_bias: T
    # The second layer, each (inputs, hidden).
    link: T  # of the link's own hidden vector
    parents_link: T  # of the one by which its parent is attached
    near_links: T  # of those of the dependent and its two neighbours
    context: T
    second_bias: T
    # From a hidden vector to the score of a link, or of having no parent, each (inputs, 1).
    first_score: T
    second_score: T
    first_root: T
    second_root: T
    root_bias: T
    # To the types, each (inputs, types).
    type: T
    unit_type: T
    type_bias: T
    # To a link's lift, each (inputs, 1).
    lift: T  # of its own hidden vector
    unit_lift: T  # of the one by which its dependent is attached
    lift_bias: T


class Passes(NamedTuple):
    first: Any  # (units, reach + 1) log probabilities, the last being no parent
    second: Any
    hidden: Any  # (units, reach, hidden)


@dataclass(frozen=True, eq=False)
class TwoPass:
    """Scores all units within reach. It reads the chart before it as cues, and then blends its own with that."""

    needs: tuple[Identity, ...]
    cues: tuple[str, ...]
    own_cues: OwnCues
    words: tuple[int, ...]  # their hashes
    weights: Weights[np.ndarray]  # of one scorer for each fold
    means: Means
    own_share: float = 1.0

    looks_ahead = AFTER

    def __post_init__(self) -> None:
        looked_up(CUES, self.cues)

    @property
    def cue_names(self) -> tuple[str, ...]:
        return self.cues

    @property
    def reach(self) -> int:
        return len(self.means.attention)

    @property
    def candidates(self) -> int:
        return self.reach

    def prepare(self, batch: Batch) -> None:
        """Nothing depends on the batch before."""

    def __call__(self, batch: Batch, before: Chart, attention: Sequence[Attention]) -> Chart:
        features = text_features(batch, self.reach, self.cues, self.own_cues, self.words).with_base(batch, before)
        features = features.with_models(batch, self.needs, attention[: len(self.needs)])
        log_chances, types, lifted = score_links(self.weights, centred(features, self.means))
        if before.steps.size:
            log_chances = blended(log_chances, features, self.own_share)
        return Chart(before.known, batch.band(self.reach), log_chances, types, lifted)


def blended(log_chances: np.ndarray, features: Features, own_share: float, temperature: float = 1) -> np.ndarray:
    """The geometric mean of a scorer's chances and its base parser's, which `features` hold before centring."""
    of_base = np.pad(np.where(features.valid, features.cues[..., -BASE_CUES], NEVER), ((0, 0), (0, 1)))
    return log_softmax(own_share * log_chances + (1 - own_share) * of_base, temperature)


def shapes(cues: int, heads: int, components: int, hidden: int, types: int) -> Weights[tuple[int, int]]:
    """Of one scorer's weights."""
    return Weights(
        cues=(cues, hidden + 1),
        attention=(heads, hidden + 1),
        parent=(components, hidden + 1),
        dependent=(components, hidden + 1),
        first_bias=(1, hidden + 1),
        link=(hidden, hidden),
        parents_link=(hidden, hidden),
        near_links=(3 * hidden, hidden),
        context=(CONTEXT, hidden),
        second_bias=(1, hidden),
        first_score=(hidden, 1),
        second_score=(hidden, 1),
        first_root=(hidden, 1),
        second_root=(hidden, 1),
        root_bias=(1, 1),
        type=(hidden, types),
        unit_type=(components, types),
        type_bias=(1, types),
        lift=(hidden, 1),
        unit_lift=(hidden, 1),
        lift_bias=(1, 1),
    )


def score(
    xp: Any, weights: Weights, features: Features, dropout: Any = 1.0, stop_gradient: Callable[[Any], Any] = np.asarray
) -> Passes:
    """One scorer's two passes. `xp` is `numpy` or `jax.numpy`, and `dropout` multiplies the first hidden vectors."""
    valid, cues, attention, vectors = features
    reach = valid.shape[1]

    def first_layer(columns: slice) -> Any:
        by_link = dot(cues, weights.cues[:, columns]) + dot(attention, weights.attention[:, columns])
        by_dependent = vectors @ weights.dependent[:, columns] + weights.first_bias[:, columns]
        return by_link + _of_parents(xp, vectors @ weights.parent[:, columns], reach) + by_dependent[:, None]

    first_hidden = _relu(first_layer(slice(-1))) * dropout
    links = (first_layer(slice(-1, None)) + dot(first_hidden, weights.first_score))[..., 0]
    root = first_hidden[:, 0] @ weights.first_root + weights.root_bias
    first = _log_softmax(xp, links, root, valid)

    chances = stop_gradient(xp.exp(first[:, :-1]))
    attachment = (chances[..., None] * first_hidden).sum(1)  # what each unit's link to its parent is like
    near = xp.concatenate([_shifted(xp, attachment, 1), attachment, _shifted(xp, attachment, -1)], axis=1)
    by_link = dot(first_hidden, weights.link) + dot(_context(xp, chances), weights.context)
    by_parent = _of_parents(xp, attachment @ weights.parents_link, reach)
    by_dependent = near @ weights.near_links + weights.second_bias
    second_hidden = _relu(by_link + by_parent + by_dependent[:, None])
    links = links + dot(second_hidden, weights.second_score)[..., 0]
    root = root + second_hidden[:, 0] @ weights.second_root
    return Passes(first, _log_softmax(xp, links, root, valid), first_hidden + second_hidden)


def type_scores(weights: Weights, hidden: Any, vectors: Any) -> Any:
    """From some links of each unit, (units, links, hidden), and the units' vectors: (units, links, types)."""
    return dot(hidden, weights.type) + (vectors @ weights.unit_type + weights.type_bias)[:, None]


def lifts(weights: Weights, hidden: Any, chances: Any) -> Any:
    """A unit's several parents share its softmax. This adds to a link's log odds there, to give those of its being one.

    From the hidden vectors and the chances of the links: (units, reach).
    """
    attachment = (chances[..., None] * hidden).sum(1)
    return dot(hidden, weights.lift)[..., 0] + attachment @ weights.unit_lift + weights.lift_bias


def score_links(stacked: Weights, features: Features, members: Sequence[int] = ()) -> tuple[np.ndarray, ...]:
    """A chart's log chances, types and lifts, by the geometric mean of some scorers, or of all.

    That is about as sure of itself as one scorer, which is calibrated.
    """
    members = members or range(len(stacked.cues))
    links: Any = 0.0
    types: Any = 0.0
    lifted: Any = 0.0
    for member in members:
        weights = Weights(*(values[member] for values in stacked))
        passes = score(np, weights, features)
        links = links + passes.second / len(members)
        types = types + type_scores(weights, passes.hidden, features.vectors)
        lifted = lifted + lifts(weights, passes.hidden, np.exp(passes.second[:, :-1])) / len(members)
    likeliest = types.argmax(-1) if types.size else np.full(features.valid.shape, -1)
    return log_softmax(links), likeliest, lifted


def dot(band: Any, matrix: Any) -> Any:
    """As one matrix product, where NumPy would make one for each unit."""
    units, reach, size = band.shape
    return (band.reshape(units * reach, size) @ matrix).reshape(units, reach, matrix.shape[1])


def _context(xp: Any, chances: Any) -> Any:
    """For each candidate link, how it fits the first pass's other links, as (units, reach, `CONTEXT`)."""
    units, reach = chances.shape
    steps = np.arange(reach)
    further = chances.sum(1, keepdims=True) - xp.cumsum(chances, axis=1)
    both = xp.stack([chances, further], axis=-1)
    # [i, k] is about the unit k + 1 after i: whether it hangs from i, and whether its link passes over i.
    onward = xp.pad(both, ((0, reach), (0, 0), (0, 0)))[np.arange(units)[:, None] + steps + 1, steps]
    so_far = xp.cumsum(onward, axis=1) - onward
    remaining = onward[..., :1].sum(1, keepdims=True) - so_far[..., :1]
    sums = xp.concatenate([so_far, remaining], axis=-1)[parent_rows(units, reach), steps]

    children_before = sums[..., 0]
    crossing = sums[..., 1]
    children_after = sums[..., 2] - chances
    as_previous = xp.pad(_shifted(xp, chances, 1)[:, :-1], ((0, 0), (1, 0)))  # the unit before has the same parent
    as_next = xp.pad(_shifted(xp, chances, -1)[:, 1:], ((0, 0), (0, 1)))
    figures = [chances, children_before, xp.minimum(children_before, 1), children_after, crossing]
    return xp.stack([*figures, as_previous, as_next, as_previous * chances[:, :1]], axis=-1)


def _relu(x: Any) -> Any:
    """The gradient of `maximum` would divide, to share out ties."""
    return x * (x > 0).astype(x.dtype)


def _of_parents(xp: Any, by_unit: Any, reach: int) -> Any:
    """(units, features) -> (units, reach, features)"""
    rows = np.arange(len(by_unit))[:, None] + np.arange(reach)[::-1]
    return xp.pad(by_unit, ((reach, 0), (0, 0)))[rows]


def _shifted(xp: Any, rows: Any, by: int) -> Any:
    """Row j is row j - `by`, or zeros."""
    return xp.pad(rows, ((max(by, 0), max(-by, 0)), (0, 0)))[max(-by, 0) :][: len(rows)]


def _log_softmax(xp: Any, links: Any, root: Any, valid: Any) -> Any:
    scores = xp.concatenate([xp.where(valid, links, NEVER), root], axis=1)
    scores = scores - scores.max(1, keepdims=True)
    return scores - xp.log(xp.exp(scores).sum(1, keepdims=True))
