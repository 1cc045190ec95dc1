"""The scores of predicted links over a corpus, and the interval of a difference in F1."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from jaxdisc.metrics.links import (
    has_types,
    last_pairs,
    micro_f1,
    pairs,
    percent,
    scored_dependents,
    typed_links,
    with_root,
)
from jaxdisc_storage import Dialogue

RESAMPLES = 2_000
_CELLS_AT_ONCE = 2**14  # few enough to stay in cache
_BINS = 10  # of confidence


def link_counts(guesses: Sequence[Dialogue], answers: Sequence[Dialogue]) -> dict[str, list[int]]:
    """Correct, predicted and gold links of each kind: all, with root links, direct, indirect, and with their type."""
    counts: Counter[tuple[str, int]] = Counter()
    for guess, answer in zip(guesses, answers, strict=True):
        counting = scored_dependents(guess, answer)
        predicted, gold = _kinds(guess, counting), _kinds(answer, counting)
        if guess.links is None:  # a dialogue that is missed has no root links either
            predicted["root"].clear()
        for kind in gold:
            correct = {link[:2] for link in predicted[kind] & gold[kind] if None not in link}
            # Each wrong type is a wrong link, or a pair that is given under every type would be right.
            wrong = [
                link for link in predicted[kind] if link not in gold[kind] or (None in link and link[:2] not in correct)
            ]
            for column, size in enumerate((len(correct), len(correct) + len(wrong), len({k[:2] for k in gold[kind]}))):
                counts[kind, column] += size
    return {kind: [counts[kind, column] for column in range(3)] for kind, _ in counts}


def link_scores(guesses: Sequence[Dialogue], answers: Sequence[Dialogue]) -> dict[str, float | None]:
    """In percent. `f1_with_type` is None unless both sides have types."""
    counts = link_counts(guesses, answers)
    typed = has_types(guesses) and has_types(answers)
    scores: dict[str, float | None] = {
        "f1": float(micro_f1(*counts["all"])),
        "f1_with_root": float(micro_f1(*counts["root"])),
        "f1_with_type": float(micro_f1(*counts["typed"])) if typed else None,
    }
    for prefix, kind in (("", "all"), ("direct_", "direct"), ("indirect_", "indirect")):
        correct, predicted, gold = counts[kind]
        scores[f"{prefix}precision"] = float(percent(correct, predicted))
        scores[f"{prefix}recall"] = float(percent(correct, gold))
    return scores | {"uas": scores["recall"]}


def counts_by_dialogue(guesses: Sequence[Dialogue], answers: Sequence[Dialogue]) -> dict[str, np.ndarray]:
    """For each variant of F1, (dialogues, 3): correct, predicted and gold links.

    The variants with types are left out unless both sides have types.
    """
    rows = [link_counts([guess], [answer]) for guess, answer in zip(guesses, answers, strict=True)]
    plain, rooted, typed = (np.array([row[kind] for row in rows]) for kind in ("all", "root", "typed"))
    counts = {"f1": plain, "f1_with_root": rooted}
    if has_types(guesses) and has_types(answers):
        roots = rooted - plain  # their type is the root's own, so it is right wherever the link is
        counts |= {"f1_with_type": typed, "f1_with_root_and_type": typed + roots}
    return counts


def type_scores(guesses: Sequence[Dialogue], answers: Sequence[Dialogue]) -> dict[str, dict[str, float]]:
    """Each type's counts and scores, the commonest in gold first. Empty unless both sides have types.

    `link_recall` is the share of the type's gold links that are found under any type, which LAST has too.
    """
    if not (has_types(guesses) and has_types(answers)):
        return {}
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for guess, answer in zip(guesses, answers, strict=True):
        counting = scored_dependents(guess, answer)
        predicted = typed_links(guess)
        gold = typed_links(answer)
        found = pairs(guess)
        last = last_pairs(len(answer.units))
        links = {
            "gold": gold,
            "predicted": predicted,
            "correct": predicted & gold,
            "found": {link for link in gold if link[:2] in found},
            "last": {link for link in gold if link[:2] in last},
        }
        for name, chosen in links.items():
            for _, dependent, type in chosen:
                if type is not None and dependent in counting:
                    counts[type][name] += 1
    order = sorted(counts, key=lambda type: (-counts[type]["gold"], type))
    return {type: _scores_of_type(counts[type]) for type in order}


def _scores_of_type(count: Counter[str]) -> dict[str, float]:
    return {
        "gold_links": count["gold"],
        "predicted_links": count["predicted"],
        "correct_links": count["correct"],
        "f1": float(micro_f1(count["correct"], count["predicted"], count["gold"])),
        "precision": float(percent(count["correct"], count["predicted"])),
        "recall": float(percent(count["correct"], count["gold"])),
        "link_recall": float(percent(count["found"], count["gold"])),
        "last_link_recall": float(percent(count["last"], count["gold"])),
    }


def calibration_error(guesses: Sequence[Dialogue], answers: Sequence[Dialogue]) -> float | None:
    """The mean gap between confidence and the share of correct links, over ten even bins. None without confidences."""
    gaps = np.zeros(_BINS)
    links = 0
    for guess, answer in zip(guesses, answers, strict=True):
        counting = scored_dependents(guess, answer)
        gold = pairs(answer)
        for link in guess.links or ():
            if link.confidence is not None and link.dependent in counting:
                bin = int(np.clip(link.confidence * _BINS, 0, _BINS - 1))
                gaps[bin] += link.confidence - ((link.parent, link.dependent) in gold)
                links += 1
    return float(abs(gaps).sum() / links) if links else None


def _kinds(dialogue: Dialogue, counting: set[int]) -> dict[str, set[tuple]]:
    links = pairs(dialogue)
    direct = {link for link in links if link[1] - link[0] == 1}
    kinds: dict[str, set] = {
        "all": links,
        "root": with_root(links, len(dialogue.units)),
        "direct": direct,
        "indirect": links - direct,
        "typed": typed_links(dialogue),
    }
    return {kind: {link for link in found if link[1] in counting} for kind, found in kinds.items()}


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
