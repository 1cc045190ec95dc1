"""The scores of predicted links over a corpus, and the interval of a difference in F1."""

from collections.abc import Sequence

import numpy as np

from jaxdisc.metrics.arrays import UNTYPED, Gold, Links
from jaxdisc.metrics.links import micro_f1, percent
from jaxdisc_storage import Dialogue

RESAMPLES = 2_000
_CELLS_AT_ONCE = 2**14  # few enough to stay in cache
_BINS = 10  # of confidence


class Tally:
    """One prediction's links against the gold ones.

    Attributes:
        counts: (dialogues, 3), the correct, predicted and gold links of each kind: `all`, with `root` links, `direct`,
            `indirect`, and `typed`.
        typed: Whether both sides have types.
    """

    def __init__(self, links: Links, gold: Gold) -> None:
        self._links = links
        self._gold = gold
        self.typed = links.has_types and gold.links.has_types
        truth = gold.links
        self._is_gold = np.isin(links.pair, truth.pair)
        self._is_right = (links.type != UNTYPED) & np.isin(self._with_type(links), self._with_type(truth))

        first, gold_first = _firsts(links.pair), _firsts(truth.pair)
        direct, gold_direct = links.length == 1, truth.length == 1
        self.counts = {
            kind: self._by_dialogue(links.dialogue[ours & self._is_gold], links.dialogue[ours], truth.dialogue[theirs])
            for kind, ours, theirs in (
                ("all", first, gold_first),
                ("direct", first & direct, gold_first & gold_direct),
                ("indirect", first & ~direct, gold_first & ~gold_direct),
            )
        }
        roots, gold_roots = self._roots(links), self._roots(truth)
        units = (roots & gold_roots, roots, gold_roots)
        self.counts["root"] = self.counts["all"] + self._by_dialogue(*(gold.dialogue_of[own] for own in units))

        # Each wrong type is a wrong link, or a pair that is given under every type would be right.
        right = np.flatnonzero(self._is_right)
        right = right[_firsts(links.pair[right])]
        is_spare = (links.type == UNTYPED) & np.isin(links.pair, links.pair[right])
        wrong = np.flatnonzero(_firsts(self._with_type(links)) & ~self._is_right & ~is_spare)
        predicted = links.dialogue[np.append(right, wrong)]
        self.counts["typed"] = self._by_dialogue(links.dialogue[right], predicted, truth.dialogue[gold_first])

    def totals(self, kind: str) -> list[int]:
        return self.counts[kind].sum(axis=0).tolist()

    def scores(self) -> dict[str, float | None]:
        """In percent. `f1_with_type` is None unless both sides have types."""
        scores: dict[str, float | None] = {
            "f1": float(micro_f1(*self.totals("all"))),
            "f1_with_root": float(micro_f1(*self.totals("root"))),
            "f1_with_type": float(micro_f1(*self.totals("typed"))) if self.typed else None,
        }
        for prefix, kind in (("", "all"), ("direct_", "direct"), ("indirect_", "indirect")):
            correct, predicted, gold = self.totals(kind)
            scores[f"{prefix}precision"] = float(percent(correct, predicted))
            scores[f"{prefix}recall"] = float(percent(correct, gold))
        return scores | {"uas": scores["recall"]}

    def variants(self) -> dict[str, np.ndarray]:
        """The counts of each variant of F1. Those with types are left out unless both sides have types."""
        plain, rooted, typed = (self.counts[kind] for kind in ("all", "root", "typed"))
        counts = {"f1": plain, "f1_with_root": rooted}
        if self.typed:
            roots = rooted - plain  # their type is the root's own, so it is right wherever the link is
            counts |= {"f1_with_type": typed, "f1_with_root_and_type": typed + roots}
        return counts

    def by_type(self) -> dict[str, dict[str, float]]:
        """Each type's counts and scores, the commonest in gold first. Empty unless both sides have types.

        `link_recall` is the share of the type's gold links that are found under any type, which LAST has too.
        """
        if not self.typed:
            return {}
        links, truth = self._links, self._gold.links
        ours, theirs = (_firsts(self._with_type(side)) & (side.type != UNTYPED) for side in (links, truth))
        chosen = (
            truth.type[theirs],
            links.type[ours],
            links.type[ours & self._is_right],
            truth.type[theirs & np.isin(truth.pair, links.pair)],
            truth.type[theirs & (truth.length == 1)],
        )
        counts = np.stack([np.bincount(types, minlength=len(self._gold.types)) for types in chosen], axis=1).tolist()
        rows = sorted(zip(self._gold.types, counts, strict=True), key=lambda row: (-row[1][0], row[0]))
        return {type: _scores_of_type(*own) for type, own in rows if any(own)}

    def calibration_error(self) -> float | None:
        """The mean gap between confidence and the share of correct links, over ten even bins. None without any."""
        given = ~np.isnan(self._links.confidence)
        confidence = self._links.confidence[given]
        gaps = np.bincount(np.clip(confidence * _BINS, 0, _BINS - 1).astype(int), confidence - self._is_gold[given])
        return float(abs(gaps).sum() / len(confidence)) if len(confidence) else None

    def _with_type(self, links: Links) -> np.ndarray:
        return links.pair * (len(self._gold.types) + 1) + (links.type - UNTYPED)

    def _roots(self, links: Links) -> np.ndarray:
        """The labelled units without a parent. A dialogue that is missed has none."""
        roots = self._gold.labelled & ~links.missed[self._gold.dialogue_of]
        roots[links.dependent[links.dependent >= 0]] = False
        return roots

    def _by_dialogue(self, *columns: np.ndarray) -> np.ndarray:
        return np.stack([np.bincount(column, minlength=len(self._gold.sizes)) for column in columns], axis=1)


def _firsts(numbers: np.ndarray) -> np.ndarray:
    """True where a number stands for the first time."""
    is_first = np.zeros(len(numbers), bool)
    is_first[np.unique(numbers, return_index=True)[1]] = True
    return is_first


def _scores_of_type(gold: int, predicted: int, correct: int, found: int, last: int) -> dict[str, float]:
    return {
        "gold_links": gold,
        "predicted_links": predicted,
        "correct_links": correct,
        "f1": float(micro_f1(correct, predicted, gold)),
        "precision": float(percent(correct, predicted)),
        "recall": float(percent(correct, gold)),
        "link_recall": float(percent(found, gold)),
        "last_link_recall": float(percent(last, gold)),
    }


def tally(guesses: Sequence[Dialogue], answers: Sequence[Dialogue]) -> Tally:
    gold = Gold(answers)
    return Tally(gold.links_of(guesses), gold)


def link_counts(guesses: Sequence[Dialogue], answers: Sequence[Dialogue]) -> dict[str, list[int]]:
    """`Tally.counts`, summed over the dialogues."""
    found = tally(guesses, answers)
    return {kind: found.totals(kind) for kind in found.counts}


def link_scores(guesses: Sequence[Dialogue], answers: Sequence[Dialogue]) -> dict[str, float | None]:
    return tally(guesses, answers).scores()


def calibration_error(guesses: Sequence[Dialogue], answers: Sequence[Dialogue]) -> float | None:
    return tally(guesses, answers).calibration_error()


def paired_interval(counts: np.ndarray, baseline: np.ndarray, seed: int) -> tuple[float, float]:
    """The 95% percentile interval of one F1 less another, by a paired bootstrap over dialogues.

    Both are (dialogues, 3): correct, predicted and gold links. Each resample serves both.
    """
    both = np.concatenate([counts, baseline], axis=1, dtype=np.float64)
    both = both[both.any(axis=1)]  # a dialogue with nothing to score has no say
    if not len(both):
        return 0.0, 0.0

    rng = np.random.default_rng(seed)
    size = len(both)
    step = max(1, _CELLS_AT_ONCE // size)
    totals = []
    for done in range(0, RESAMPLES, step):
        resamples = min(step, RESAMPLES - done)
        drawn = rng.integers(size, size=(resamples, size)) + size * np.arange(resamples)[:, None]
        totals.append(np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape) @ both)

    sums = np.concatenate(totals).T
    low, high = np.percentile(micro_f1(*sums[:3]) - micro_f1(*sums[3:]), [2.5, 97.5])
    return float(low), float(high)
