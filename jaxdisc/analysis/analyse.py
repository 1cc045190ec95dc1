"""`analyse`: where predicted links are right, and where they are not."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from jaxdisc.corpus.matching import name_of
from jaxdisc.corpus.sources import Corpus
from jaxdisc.metrics.arrays import Gold, Links
from jaxdisc.metrics.baselines import last_parents
from jaxdisc.metrics.gold import read_with_gold
from jaxdisc.metrics.links import has_gold, why_no_gold, without_strays
from jaxdisc.metrics.predictions.sources import Prediction
from jaxdisc.metrics.structure import Shape, shape, shape_rows
from jaxdisc.printing import Block, Printed, Table, figure
from jaxdisc_storage import Dialogue, InputError
from jaxdisc_storage.extras import frame_of

Scores = dict[str, Any]  # the keys of `_scores`
_FARTHEST = 10  # links at least this long share a row
_BUCKETS = 5
_COUNTS = ("dialogues", "gold", "predicted", "correct")
_FIGURES = {"precision": "precision", "recall": "recall (UAS)", "f1": "F1", "last_f1": "LAST's F1"}


@dataclass(frozen=True, repr=False, kw_only=True)
class Analysis(Printed):
    """Scores in percent, without root links. Each `by_…` maps a row's name to its scores.

    Attributes:
        overall: The counts of dialogues and links, `precision`, `recall` and `f1`, and `last_recall` and `last_f1`.
        by_kind: The same for direct and for indirect links.
        by_distance: For each length of a link, in units.
        by_length: For five even buckets of the dialogues' lengths.
        by_group: For each of the caller's groups.
        shape, gold_shape: The trees' `branching`, `height`, `leaves`, `arc_length`, and how many are `vacuous`.

    >>> from jaxdisc import parse
    >>> analyse(parse("sample", strategy="last"), "sample").shape["branching"]
    1.0
    """

    overall: Scores
    by_kind: dict[str, Scores]
    by_distance: dict[str, Scores]
    by_length: dict[str, Scores]
    by_group: dict[str, Scores]
    shape: Shape
    gold_shape: Shape

    def to_dict(self) -> dict[str, Any]:
        """The fields, ready for JSON."""
        return asdict(self)

    def to_frame(self) -> Any:
        """A DataFrame of scores, with a row for each `row` of each breakdown, which `by` names. It needs pandas."""
        parts = self._parts().items()
        return frame_of([{"by": by, "row": row} | scores for by, rows in parts for row, scores in rows.items()])

    def _parts(self) -> dict[str, dict[str, Scores]]:
        return {
            "links": {"all": self.overall} | self.by_kind,
            "distance": self.by_distance,
            "units": self.by_length,
            "group": self.by_group,
        }

    def _blocks(self) -> list[Block]:
        shapes = Table([["shape", "predicted", "gold"], *shape_rows([self.shape, self.gold_shape])], "<>>")
        return [*(_table(title, rows) for title, rows in self._parts().items() if rows), shapes]


def analyse(
    predicted: Prediction,
    gold: Corpus,
    *,
    group: Callable[[Dialogue], str] | None = None,
    split: str | None = None,
    partial: bool = False,
    count_from: int | None = None,
) -> Analysis:
    """The scores of `evaluate`, by the links' kind and distance and by the dialogues' length, and the trees' shape.

    Args:
        predicted: Dialogues with predicted links, or their ids and links, as for `evaluate`.
        gold: The same dialogues with their gold links: a corpus, or the store that was parsed.
        group: Names a dialogue's row in `by_group`.
        split, partial, count_from: As for `evaluate`.

    Returns:
        A table of scores for each breakdown.

    >>> from jaxdisc import parse
    >>> analyse(parse("sample", strategy="rule"), "sample").by_kind["indirect"]["precision"]
    40.0
    """
    paired = read_with_gold(predicted, gold, split, count_from)
    guesses, golds, *_ = paired if partial else paired.with_missed(name_of(predicted, "the prediction"))
    both = [(guess, answer) for guess, answer in zip(guesses, golds, strict=True) if answer.labelled_units]
    answers = [answer for _, answer in both]
    if not has_gold(answers):
        raise InputError(
            f"There are no gold links for these dialogues to be analysed by.{why_no_gold(golds)} "
            'Give a corpus with "relations".'
        )

    truth = Gold(answers)
    sides = [truth.links, truth.links_of([guess for guess, _ in both]), truth.links_by(last_parents)]
    rows = _Rows(*sides)
    lengths = _buckets(truth.sizes.tolist())
    distances = ["backward", *map(str, range(1, _FARTHEST)), f"{_FARTHEST}+"]
    by_distance = rows.by(distances, lambda _, length: length.clip(0, _FARTHEST))
    by_group = rows.by_dialogue([str(group(answer)) for answer in answers]) if group else {}
    whole = [pair for pair, known in zip(both, truth.known, strict=True) if known == len(pair[1].units)]
    return Analysis(
        overall=rows.by_dialogue(["all"] * len(answers))["all"],
        by_kind=rows.by(["direct", "indirect"], lambda _, length: length != 1),
        by_distance={row: scores for row, scores in by_distance.items() if scores["dialogues"]},
        by_length=rows.by_dialogue([lengths.get(size, "1") for size in truth.sizes.tolist()], lengths.values()),
        by_group=by_group,
        shape=shape([without_strays(guess) for guess, _ in whole]),
        gold_shape=shape([answer for _, answer in whole]),
    )


class _Rows:
    """The distinct links of the gold, the prediction and LAST, to be counted in any rows."""

    def __init__(self, gold: Links, predicted: Links, last: Links) -> None:
        self._sets = {}
        for name, right, links in (
            ("gold", "", gold),
            ("predicted", "correct", predicted),
            ("last", "last_correct", last),
        ):
            first = np.unique(links.pair, return_index=True)[1]
            self._sets[name] = links.dialogue[first], links.length[first]
            if right:
                first = first[np.isin(links.pair[first], gold.pair)]
                self._sets[right] = links.dialogue[first], links.length[first]

    def by(self, names: Sequence[str], row_of: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> dict[str, Scores]:
        """`row_of` takes links' dialogues and lengths, and gives their places in `names`."""
        rows = {name: row_of(*links).astype(int) for name, links in self._sets.items()}
        cells = np.concatenate([self._sets[name][0] * len(names) + own for name, own in rows.items()])
        rows["dialogues"] = np.unique(cells) % len(names)
        counts = {name: np.bincount(own, minlength=len(names)).tolist() for name, own in rows.items()}
        return {row: _scores({name: own[at] for name, own in counts.items()}) for at, row in enumerate(names)}

    def by_dialogue(self, rows: Sequence[str], first: Iterable[str] = ()) -> dict[str, Scores]:
        """`rows` has each dialogue's. Those of `first` come first, even if empty."""
        kept = dict.fromkeys(first)
        places = {row: at for at, row in enumerate(kept | dict.fromkeys(rows))}
        numbers = np.array([places[row] for row in rows])
        found = self.by(list(places), lambda dialogue, _: numbers[dialogue])
        return {row: scores for row, scores in found.items() if scores["dialogues"] or row in kept}


def _scores(count: dict[str, int]) -> Scores:
    def share(part: int, whole: int) -> float | None:
        return 100 * part / whole if whole else None

    return {name: count[name] for name in _COUNTS} | {
        "precision": share(count["correct"], count["predicted"]),
        "recall": share(count["correct"], count["gold"]),
        "f1": share(2 * count["correct"], count["predicted"] + count["gold"]),
        "last_recall": share(count["last_correct"], count["gold"]),
        "last_f1": share(2 * count["last_correct"], count["last"] + count["gold"]),
    }


def _buckets(lengths: Sequence[int]) -> dict[int, str]:
    """Each length's bucket, of five even ones. A dialogue of one unit has no links, and so needs none."""
    least = min(length for length in lengths if length > 1)
    most = max(lengths)
    span = np.arange(least, most + 1)
    numbers = np.minimum((span - least) * _BUCKETS // max(most - least, 1), _BUCKETS - 1)
    names: dict[int, str] = {}
    for members in np.split(span, np.flatnonzero(np.diff(numbers)) + 1):
        names |= dict.fromkeys(members.tolist(), "-".join(map(str, sorted({members[0], members[-1]}))))
    return names


def _table(title: str, rows: dict[str, Scores]) -> Table:
    body = [[row, *(f"{x[n]:,}" for n in _COUNTS), *(figure(x[n]) for n in _FIGURES)] for row, x in rows.items()]
    return Table([[title, *_COUNTS, *_FIGURES.values()], *body], "<" + ">" * (len(_COUNTS) + len(_FIGURES)))
