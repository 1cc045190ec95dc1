"""What a fit learns from: the labelled dialogues, in folds, with their links as a chart's right choices."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from jaxdisc.corpus.labels import join_labels
from jaxdisc.corpus.link_types import unified
from jaxdisc.corpus.matching import name_of
from jaxdisc.corpus.options import InputFormat
from jaxdisc.corpus.sources import Corpus
from jaxdisc.corpus.splits import choose_split, holds_out_test
from jaxdisc.parser.batch import Batch
from jaxdisc.parser.stretches import Stretch
from jaxdisc.wording import counted, warn
from jaxdisc_storage import Dialogue, InputError, Link
from jaxdisc_storage.dialogue import GUESS

FOLDS = 5
LEAST_LINKS = 10
REACHES = (8, 16, 32, 64)
_COVERED = 0.95  # of the labelled links, by the reach
_GUESSES_COVERED = 0.99
_MOST_TYPES = 64
_PASSAGE = 50  # characters of two neighbouring units, past which two dialogues do not share them by chance
_LARGEST_FOLD = 0.4  # of the labels


class Targets(NamedTuple):
    gold: Any  # (units, reach + 1), the last being no parent; empty where a unit teaches nothing
    types: Any  # (units, reach), or -1
    folds: Any  # (units,)


class TrainingSet(NamedTuple):
    batch: Batch
    targets: Targets
    types: tuple[str, ...]
    labelled: np.ndarray  # (units,) whether a unit's parents are known, within reach or not

    @property
    def size(self) -> int:
        """How many units are labelled."""
        return int(self.labelled.sum())

    @property
    def reach(self) -> int:
        return self.targets.types.shape[1]


def choose_labelled(
    dialogues: Sequence[Dialogue],
    name: str,
    split: str | None,
    size: int | None,
    seed: int,
    labels: Corpus | None,
    input_format: str | InputFormat | None,
) -> list[Dialogue]:
    """All of `labels`, or else train or all. A corpus's test split is left out. `size` draws from the rest."""
    splits = {dialogue.split for dialogue in dialogues}
    keeps_test = split is None and (holds_out_test(dialogues) or not splits.isdisjoint(("train", "dev")))
    if labels is not None:
        pool = join_labels(dialogues, name, labels, input_format).dialogues
        name = name_of(labels, "The labels")
    else:
        pool = choose_split(dialogues, split or "train", name) if split or "train" in splits else list(dialogues)
    guessed = any(link.origin == GUESS for dialogue in pool for link in dialogue.links or ())
    pool = [dialogue for dialogue in pool if split in (None, dialogue.split) and dialogue.labelled_units - {0}]
    if keeps_test and (tests := sum(dialogue.split == "test" for dialogue in pool)):
        pool = [dialogue for dialogue in pool if dialogue.split != "test"]
        if pool and labels is not None:
            warn(f"{name}: the fit leaves out {counted(tests, 'dialogue')} of the split 'test', which is for scoring.")

    where = f" in the split {split!r}" if split else " to train on" + " outside the split 'test'" * ("test" in splits)
    if size is not None and pool:
        if size > len(pool):
            raise InputError(
                f"{name} has only {counted(len(pool), 'labelled dialogue')}{where}, so {size} cannot be drawn. "
                "Lower --size, or leave it out."
            )
        pool = draw(pool, size, seed)
        where = f" in the {size} drawn"

    pool = list(map(_without_guessed_types, pool))
    links = sum(len(_forward_links(dialogue)) for dialogue in pool)
    if links < LEAST_LINKS:
        raise InputError(
            f"{name} has {counted(links, 'labelled link')}{where}, and a parser needs {LEAST_LINKS} or more. "
            f"{'A guess of a parser is no label. ' * guessed}"
            "Choose another --split or --size, or label some dialogues in the page of `jaxdisc threads` or "
            "`jaxdisc report`, and give its download as --labels."
        )
    return pool


def _without_guessed_types(dialogue: Dialogue) -> Dialogue:
    """Where `threads` guesses links, it also guesses the types of those that it was given."""
    if all(link.origin != GUESS for link in dialogue.links or ()):
        return dialogue
    return replace(dialogue, links=tuple(replace(link, type=None) for link in dialogue.links or ()))


def draw(dialogues: Sequence[Dialogue], size: int, seed: int) -> list[Dialogue]:
    """Up to `size` of them, in their order."""
    drawn = np.random.default_rng(seed).permutation(len(dialogues))[:size]
    return [dialogues[number] for number in np.sort(drawn)]


def training_set(batch: Batch, folds: np.ndarray, guesses: Sequence[Dialogue], reach: int | None) -> TrainingSet:
    """The parser will know the labelled links' types, and by default look as far back as nearly all of them go.

    A few labels say little of how long links get, so it also reaches nearly all of a base parser's `guesses`.
    """
    links = [link for stretch in batch.stretches for link in _forward_links(stretch)]
    needed = np.quantile([link.dependent - link.parent for link in links], _COVERED)
    if lengths := [link.dependent - link.parent for guess in guesses for link in guess.links or ()]:
        needed = max(needed, np.quantile(lengths, _GUESSES_COVERED))
    reach = reach or next((reach for reach in REACHES if reach >= needed), REACHES[-1])
    counts = Counter(name for link in links if (name := unified(link.type)))
    types = tuple(sorted(name for name, _ in counts.most_common(_MOST_TYPES)))

    gold, gold_types = right_choices(batch, batch.band(reach), types)
    if not gold[:, :-1].any():
        raise InputError(
            f"Every labelled link is longer than the {reach} units that a parser can look back. Label some nearer ones."
        )
    return TrainingSet(batch, Targets(gold, gold_types, folds), types, _is_labelled(batch.stretches))


def right_choices(batch: Batch, steps: np.ndarray, types: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Which of a chart's choices the labels give, the last being no parent; and the links' types, or -1."""
    gold = np.zeros((len(steps), steps.shape[1] + 1), bool)
    gold[:, -1] = _is_labelled(batch.stretches) & (steps[:, 0] > 0)  # a unit without candidates has no choice
    gold_types = np.full(steps.shape, -1, np.int32)
    numbers: dict[str | None, int] = {name: number for number, name in enumerate(types)}
    found = []
    for stretch, start in zip(batch.stretches, batch.starts.tolist(), strict=False):
        gold[[start + link.dependent for link in stretch.links or ()], -1] = False
        for link in _forward_links(stretch):
            found.append((start + link.dependent, link.dependent - link.parent, numbers.get(unified(link.type), -1)))
    rows, lengths, link_types = np.array(found, int).reshape(-1, 3).T
    links, columns = np.nonzero(steps[rows] == lengths[:, None])
    gold[rows[links], columns] = True
    gold_types[rows[links], columns] = link_types[links]
    return gold, gold_types


def in_folds(dialogues: Sequence[Stretch]) -> tuple[list[Stretch], np.ndarray]:
    """The dialogues in the order of their folds, and each unit's fold.

    Folds are runs of the corpus, not draws, since neighbouring dialogues share speakers and topics. Dialogues that
    share a passage stay together, or a scorer would be judged on text that it has learned.
    """
    groups = _sharing_passages(dialogues)
    ordered = [dialogues[number] for group in groups for number in group]
    labelled = _is_labelled(ordered)
    by_unit = np.maximum(np.cumsum(labelled) - 1, 0) * FOLDS // labelled.sum()
    sizes = np.array([sum(len(dialogues[number].units) for number in group) for group in groups])
    middles = np.cumsum(sizes) - (sizes + 1) // 2
    by_group = np.repeat(by_unit[middles], sizes)
    # Where a few long dialogues hold most labels, the folds have to cut through them.
    even = np.bincount(by_group, labelled).max() <= _LARGEST_FOLD * labelled.sum()
    return ordered, by_group if even else by_unit


def _forward_links(dialogue: Dialogue) -> list[Link]:
    labelled = dialogue.labelled_units
    return [link for link in dialogue.links or () if link.dependent in labelled and link.parent < link.dependent]


def _is_labelled(dialogues: Sequence[Dialogue]) -> np.ndarray:
    return np.concatenate([np.isin(range(len(d.units)), list(d.labelled_units)) for d in dialogues])


def _sharing_passages(dialogues: Sequence[Dialogue]) -> list[np.ndarray]:
    """The dialogues' numbers, in the groups that common passages join."""
    leaders = np.arange(len(dialogues))
    first_with: dict[tuple[str, str], int] = {}
    for number, dialogue in enumerate(dialogues):
        for passage in pairwise(unit.text for unit in dialogue.units):
            if sum(map(len, passage)) >= _PASSAGE:
                other = first_with.setdefault(passage, number)
                low, high = sorted(leaders[[number, other]])
                if low != high:
                    leaders[leaders == high] = low
    order = np.argsort(leaders, kind="stable")
    return np.split(order, 1 + np.flatnonzero(np.diff(leaders[order])))
