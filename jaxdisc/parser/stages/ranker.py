"""The stage that ranks a shortlist, of `light` and `general`. Its scorer is one pure function, over NumPy or JAX."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from jaxdisc.parser.batch import Batch
from jaxdisc.parser.chart import NEVER, Chart, log_softmax
from jaxdisc.parser.features import later_cues, shortlist_cues
from jaxdisc.parser.features.attention import Attention
from jaxdisc.parser.features.history import REACH
from jaxdisc.parser.features.language import PADDING, Vocabulary, vocabulary_of
from jaxdisc.parser.features.later_cues import AHEAD, FirstPass, Future, Surroundings
from jaxdisc.parser.features.shortlist import CANDIDATES
from jaxdisc.parser.features.tables import CUE_STEPS, Table

# The cues in their groups. The later ones need a ranker before this one, and the units that follow.
CUES = {"unit": shortlist_cues.UNIT_CUES, "setting": shortlist_cues.SETTING_CUES, "link": shortlist_cues.LINK_CUES}
LATER_CUES = {"later unit": later_cues.UNIT_CUES, "later setting": CUES["setting"], "later link": later_cues.LINK_CUES}

# Weights are multiples of 2^-9 and activations of 2^-6, so that float32 holds every sum below 512 exactly. A score is
# then the same in whatever order a matrix product adds, which changes with the size of a block and the processor.
_WEIGHT_STEPS = 2**9
_ROUNDER = np.float32(1.5 * 2**17)  # float32 has steps of 2^-6 here


class Inputs(NamedTuple):
    """What the scorer reads. Cues are in sixteenths."""

    words: Any  # (units, WORD_SLOTS)
    unit_cues: Any  # (units, unit cues)
    dependents: Any  # (dependents,): rows of the two above
    parents: Any  # (dependents, CANDIDATES): the same, nearest first
    valid: Any  # (dependents, CANDIDATES): false for the places before a log's start
    setting_cues: Any  # (dependents, setting cues)
    link_cues: Any  # (dependents, CANDIDATES, link cues)

    def only(self, chosen: np.ndarray) -> "Inputs":
        """Some of the dependents, and the units that they need."""
        both = np.column_stack([self.dependents[chosen], self.parents[chosen]])
        rows, places = np.unique(both, return_inverse=True)
        places = places.reshape(both.shape).astype(np.int32)
        by_dependent = (values[chosen] for values in (self.valid, self.setting_cues, self.link_cues))
        return Inputs(self.words[rows], self.unit_cues[rows], places[:, 0], places[:, 1:], *by_dependent)


class Weights(NamedTuple):
    """The scorer's matrices, as (inputs, outputs), and its biases, as (1, outputs)."""

    embeddings: Any
    unit: Any
    unit_bias: Any
    parent: Any
    dependent: Any
    link: Any
    link_bias: Any
    summary: Any
    summary_bias: Any
    rivals: Any
    second: Any
    second_bias: Any
    link_score: Any
    root_score: Any


class Scores(NamedTuple):
    logits: Any  # (dependents, CANDIDATES + 1), of which the last is for no parent
    hidden: Any  # (dependents, CANDIDATES, width): each link's last layer


@dataclass(frozen=True, eq=False)
class Ranker:
    """Scores each message's shortlist, and adds that to the log chances of a ranker before it. A notice has none."""

    words: tuple[str, ...]  # its vocabulary, commonest first
    cues: Mapping[str, Sequence[str]]  # their names, by group
    weights: Weights = Weights(*[None] * len(Weights._fields))  # noqa: RUF009, until it is trained
    type_weights: np.ndarray | None = None  # (width, types), from a link's last layer
    temperature: float = 1.0  # divides the logits, to calibrate the confidences

    needs = ()
    reach = REACH
    candidates = CANDIDATES

    def __post_init__(self) -> None:
        self._tables  # noqa: B018, which refuses an unknown cue

    @property
    def cue_names(self) -> tuple[str, ...]:
        return tuple(f"{group}: {name}" for group, names in self.cues.items() for name in names)

    @property
    def looks_ahead(self) -> int:
        return AHEAD if "later link" in self.cues else 0

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return vocabulary_of(self.words)

    @cached_property
    def _tables(self) -> dict[str, Table]:
        return {group: Table((CUES | LATER_CUES)[group], names) for group, names in self.cues.items()}

    def __call__(self, batch: Batch, before: Chart, attention: Sequence[Attention]) -> Chart:
        chart = Chart.blank(before.known, CANDIDATES)._replace(steps=steps_of(batch, self.vocabulary))
        if not (messages := batch.is_message).any():
            return chart
        inputs = self.inputs(batch, before)
        if len(inputs.parents) == 1:  # as in `Live`: the units that are not its candidates would take most of the time
            inputs = inputs.only(np.arange(1))
        logits, hidden = score(np, self.weights, inputs, np.asarray if self.looks_ahead else exact)
        if before.steps.size:
            logits += before.prior()[messages]
        chart.log_chances[messages] = log_softmax(logits, self.temperature)
        if self.type_weights is not None:
            chart.types[messages] = (hidden @ self.type_weights).argmax(axis=2)
        return chart

    def inputs(self, batch: Batch, before: Chart) -> Inputs:
        """Of the batch's messages."""
        shortlist = batch.shortlist(self.vocabulary)
        window, links = shortlist.window, shortlist.links

        def kept(group: str, subject: Any, shape: tuple[int, ...]) -> np.ndarray:
            if (key := (group, *self.cues[group])) not in shortlist.cues:
                shortlist.cues[key] = self._tables[group].of(subject, shape)
            return shortlist.cues[key]

        shape = links.places.shape
        unit = kept("unit", window.rows, window.rows.shape)
        setting = kept("setting", shortlist.recent, shape[:1])
        link = kept("link", links, shape)
        if self.looks_ahead:
            first = FirstPass(window.rows, links.places, links.valid, before.prior()[batch.is_message])
            future = Future(first)
            ahead = future.places + np.minimum(future.remaining, AHEAD // 2)
            unit = np.concatenate([unit, self._tables["later unit"].of(future, shape[:1])], axis=-1)
            setting = np.concatenate([setting, kept("later setting", shortlist.recent, shape[:1])[ahead]], axis=-1)
            link = np.concatenate([link, self._tables["later link"].of(Surroundings(first, future), shape)], axis=-1)
        return Inputs(window.words, unit, links.band.places[:, 0], links.places, links.valid, setting, link)


def steps_of(batch: Batch, vocabulary: Vocabulary) -> np.ndarray:
    """The shortlist, as a chart has it."""
    shortlist = batch.shortlist(vocabulary)
    steps = np.zeros((len(batch.units), CANDIDATES), np.int32)
    if batch.is_message.any():
        links = shortlist.links
        steps[batch.is_message] = (links.dependent["number"] - links.parent["number"]) * links.valid
    return steps


def score(xp: Any, weights: Weights, inputs: Inputs, rounded: Callable[[Any], Any] = lambda x: x) -> Scores:
    """Score each dependent's candidate parents, and its having none.

    A first layer sees one link. The second also sees a summary of all the dependent's links, its rivals.

    Args:
        xp: `numpy` to parse, `jax.numpy` to train.
        weights: In float32.
        inputs: The cues and words of some dependents and their candidates.
        rounded: Applied to every activation. `exact` makes the sums exact.
    """

    def relu(x: Any) -> Any:
        return xp.maximum(rounded(x), 0)

    def cues(steps: Any) -> Any:
        return steps.astype(np.float32) / CUE_STEPS

    def each_link(x: Any, matrix: Any) -> Any:  # as one product, where NumPy would make one for each dependent
        return (x.reshape(-1, x.shape[-1]) @ matrix).reshape(len(x), CANDIDATES, -1)

    present = (inputs.words != PADDING).astype(np.float32)
    words = weights.embeddings.take(inputs.words, axis=0)  # (units, slots, width): the last word, then from the first
    bag = (present[:, None, 1:] @ words[:, 1:])[:, 0] / xp.sqrt(1 + present.sum(axis=1, keepdims=True))
    text = rounded(xp.concatenate([words[:, 0], words[:, 1], words[:, 2], bag], axis=1))
    units = relu(xp.concatenate([text, cues(inputs.unit_cues)], axis=1) @ weights.unit + weights.unit_bias)

    dependents = xp.concatenate([units[inputs.dependents], cues(inputs.setting_cues)], axis=1)
    first = each_link(cues(inputs.link_cues), weights.link)
    first += (units @ weights.parent).take(inputs.parents, axis=0)
    first += (dependents @ weights.dependent + weights.link_bias)[:, None]
    first = relu(first) * inputs.valid[..., None].astype(np.float32)

    overview = xp.concatenate([dependents, first[:, 0], first.max(axis=1)], axis=1)
    summary = relu(overview @ weights.summary + weights.summary_bias)
    second = each_link(first, weights.second)
    second += (summary @ weights.rivals + weights.second_bias)[:, None]
    second = relu(second)
    links = xp.where(inputs.valid, each_link(second, weights.link_score)[..., 0], NEVER)
    return Scores(xp.concatenate([links, summary @ weights.root_score], axis=1), second)


def on_steps(weights: Weights) -> Weights:
    """As exact sums need them, and as the file holds them."""
    rounded = (np.rint(np.asarray(matrix) * _WEIGHT_STEPS) / _WEIGHT_STEPS for matrix in weights)
    return Weights(*(matrix.astype(np.float16).astype(np.float32) for matrix in rounded))


def exact(activations: np.ndarray) -> np.ndarray:
    """Rounded in place to multiples of 2^-6."""
    activations += _ROUNDER
    activations -= _ROUNDER
    return activations
