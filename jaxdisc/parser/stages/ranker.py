"""The stage that ranks a shortlist, of `light` and `general`. Its scorer is one pure function, over NumPy or JAX."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from jaxdisc.parser.batch import Batch
from jaxdisc.parser.chart import NEVER, UNKNOWN, Chart, log_softmax
from jaxdisc.parser.features import later_cues, shortlist_cues
from jaxdisc.parser.features.attention import Attention
from jaxdisc.parser.features.history import REACH
from jaxdisc.parser.features.language import PADDING, Vocabulary, vocabulary_of
from jaxdisc.parser.features.later_cues import AHEAD, FirstPass, Future, Surroundings
from jaxdisc.parser.features.shortlist import REASONS, RECENT, Rule, Shortlist
from jaxdisc.parser.features.tables import CUE_STEPS, Table, looked_up

# The cues in their groups. The later ones need a ranker before this one, and the units that follow.
CUES = {"unit": shortlist_cues.UNIT_CUES, "setting": shortlist_cues.SETTING_CUES, "link": shortlist_cues.LINK_CUES}
LATER_CUES = {"later unit": later_cues.UNIT_CUES, "later setting": CUES["setting"], "later link": later_cues.LINK_CUES}

_BLOCK = 256  # dependents
_CERTAIN = 100  # in logits
# Weights are multiples of 2^-9 and activations of 2^-6, so that float32 holds every sum below 512 exactly. A score is
# then the same in whatever order a matrix product adds, which changes with the size of a block and the processor.
_WEIGHT_STEPS = 2**9
_ROUNDER = np.float32(1.5 * 2**17)  # float32 has steps of 2^-6 here


class Inputs(NamedTuple):
    """What the scorer reads. Cues are in sixteenths."""

    words: Any  # (units, WORD_SLOTS)
    unit_cues: Any  # (units, unit cues)
    dependents: Any  # (dependents,): rows of the two above
    parents: Any  # (dependents, candidates): the same, nearest first
    valid: Any  # (dependents, candidates): false for the places before a log's start
    setting_cues: Any  # (dependents, setting cues)
    link_cues: Any  # (dependents, candidates, link cues)

    def blocks(self) -> Iterator["Inputs"]:
        """Few dependents at a time, with no units before their candidates, so that the arrays stay in the cache."""
        for start in range(0, len(self.parents), _BLOCK):
            dependents, parents, *rest = (values[start : start + _BLOCK] for values in self[2:])
            first, stop = parents.min(), dependents[-1] + 1
            yield Inputs(self.words[first:stop], self.unit_cues[first:stop], dependents - first, parents - first, *rest)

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
    logits: Any  # (dependents, candidates + 1), of which the last is for no parent
    hidden: Any  # (dependents, candidates, width): each link's last layer


@dataclass(frozen=True, eq=False)
class Ranker:
    """Scores each message's shortlist, and adds that to the log chances of a ranker before it. A notice has none."""

    words: tuple[str, ...]  # its vocabulary, commonest first
    cues: Mapping[str, Sequence[str]]  # their names, by group
    rule: Rule  # a shortlist of 16 holds 93 to 97% of the chats' replies, and one of 24 gains under half a point
    any_language: bool = True  # whether it finds names and question marks in any script, and reads known links
    weights: Weights = Weights(*[None] * len(Weights._fields))  # noqa: RUF009, until it is trained
    type_weights: np.ndarray | None = None  # (width, types), from a link's last layer
    temperature: float = 1.0  # divides the logits, to calibrate the confidences
    cautions: tuple[float, ...] = (0.0, 0.0)  # what each of `hardships` adds to its logarithm

    needs = ()
    reach = REACH

    def __post_init__(self) -> None:
        self._tables, looked_up(REASONS, self.rule.weights)

    @property
    def candidates(self) -> int:
        return self.rule.size

    @property
    def cue_names(self) -> tuple[str, ...]:
        return tuple(f"{group}: {name}" for group, names in self.cues.items() for name in names)

    @property
    def looks_ahead(self) -> int:
        return AHEAD if "later link" in self.cues else 0

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return vocabulary_of(self.words, self.any_language)

    @cached_property
    def _tables(self) -> dict[str, Table]:
        return {group: Table((CUES | LATER_CUES)[group], names) for group, names in self.cues.items()}

    def prepare(self, batch: Batch) -> None:
        self.shortlist(batch)

    def __call__(self, batch: Batch, before: Chart, attention: Sequence[Attention]) -> Chart:
        chart = Chart.blank(before.known, self.candidates)._replace(steps=self.steps(batch))
        if not (messages := batch.is_message).any():
            return chart
        inputs = self.inputs(batch, before)
        logits, types = map(np.concatenate, zip(*map(self._scored, inputs.blocks()), strict=True))
        if before.steps.size:
            logits += before.prior()[messages]
        if self.any_language:
            logits = with_known(logits, chart.steps[messages], chart.known[messages])
        chart.log_chances[messages] = log_softmax(logits, self.temperatures(self.hardships(batch)))
        chart.types[messages] = types
        return chart

    def hardships(self, batch: Batch) -> np.ndarray:
        """(messages, 2): how little of its log has gone before each, and whether it is in a group without times."""
        band = self.shortlist(batch).links.band
        early = np.maximum(1 - band.dependent["place"] / RECENT, 0)
        group = band.latest[:, :RECENT].sum(axis=1, keepdims=True) > 2
        return np.concatenate([early, group & ~band.dependent["timed"]], axis=1)

    def temperatures(self, hardships: np.ndarray) -> np.ndarray:
        return self.temperature * np.exp((hardships * self.cautions).sum(axis=1, keepdims=True))

    def _scored(self, inputs: Inputs) -> tuple[np.ndarray, np.ndarray]:
        logits, hidden = score(np, self.weights, inputs, np.asarray if self.looks_ahead else exact)
        if self.type_weights is None:
            return logits, np.full(inputs.valid.shape, -1)
        return logits, (hidden.reshape(-1, hidden.shape[2]) @ self.type_weights).argmax(axis=1).reshape(
            inputs.valid.shape
        )

    def shortlist(self, batch: Batch) -> Shortlist:
        return batch.shortlist(self.vocabulary, self.rule)

    def steps(self, batch: Batch) -> np.ndarray:
        """The shortlist, as a chart has it."""
        shortlist = self.shortlist(batch)
        steps = np.zeros((len(batch.units), self.candidates), np.int32)
        if batch.is_message.any():
            links = shortlist.links
            steps[batch.is_message] = (links.dependent["number"] - links.parent["number"]) * links.valid
        return steps

    def inputs(self, batch: Batch, before: Chart) -> Inputs:
        """Of the batch's messages."""
        shortlist = self.shortlist(batch)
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
            first = FirstPass(window.rows, links.places, links.valid, before.prior()[batch.is_message], links)
            future = Future(first)
            ahead = future.places + np.minimum(future.remaining, AHEAD // 2)
            unit = np.concatenate([unit, self._tables["later unit"].of(future, shape[:1])], axis=-1)
            setting = np.concatenate([setting, kept("later setting", shortlist.recent, shape[:1])[ahead]], axis=-1)
            link = np.concatenate([link, self._tables["later link"].of(Surroundings(first, future), shape)], axis=-1)
        return Inputs(window.words, unit, links.band.places[:, 0], links.places, links.valid, setting, link)


def with_known(logits: np.ndarray, steps: np.ndarray, known: np.ndarray) -> np.ndarray:
    """A known choice is certain, for the stages that follow. A reply to what is no candidate starts no thread."""
    if (rows := np.flatnonzero(known != UNKNOWN)).size:
        given = known[rows, None]
        logits[rows, :-1] += _CERTAIN * ((steps[rows] == given) & (given > 0))
        logits[rows, -1:] += np.where(given == 0, _CERTAIN, -_CERTAIN)
    return logits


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
        return (x.reshape(-1, x.shape[-1]) @ matrix).reshape(*x.shape[:2], -1)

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
