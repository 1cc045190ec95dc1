"""`evaluate`: predicted links against gold ones."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from jaxdisc.corpus.matching import name_of
from jaxdisc.corpus.options import InputFormat
from jaxdisc.corpus.sources import Corpus, read_corpus
from jaxdisc.metrics.arrays import Gold
from jaxdisc.metrics.baselines import last_parents, rule_parents
from jaxdisc.metrics.gold import Paired, pair_with_gold
from jaxdisc.metrics.links import has_gold, has_guesses, micro_f1, warn_of_missing_labels
from jaxdisc.metrics.predictions.sources import Prediction
from jaxdisc.metrics.scores import Tally, paired_interval
from jaxdisc.metrics.threads import scores_of_threads, threads_of
from jaxdisc.printing import Block, Printed, Table, figure
from jaxdisc.wording import check_choice, counted, some, warn
from jaxdisc_storage import Dialogue, InputError
from jaxdisc_storage.dialogue import FILE, LABEL
from jaxdisc_storage.extras import frame, frame_of

_LINK_AND_REL = "f1_with_root_and_type"
_ROWS = {
    "f1": "F1",
    "f1_with_root": "F1 with root links",
    "f1_with_type": "F1 of link and type",
    _LINK_AND_REL: "F1 with root links and type (Link+Rel)",
    "precision": "precision",
    "recall": "recall (UAS)",
    "direct_precision": "direct precision",
    "direct_recall": "direct recall",
    "indirect_precision": "indirect precision",
    "indirect_recall": "indirect recall",
    "calibration_error": "calibration error",
}
_THREAD_ROWS = {
    "one_to_one": "threads: one-to-one",
    "vi": "threads: VI",
    "adjusted_rand": "threads: adjusted Rand",
    "exact_f1": "threads: exact F1",
}

_TYPE_COLUMNS = {
    "f1": "F1",
    "precision": "precision",
    "recall": "recall",
    "link_recall": "recall under any type",
    "last_link_recall": "LAST's",
}


@dataclass(frozen=True, repr=False, kw_only=True)
class Evaluation(Printed):
    """Micro-averaged scores in percent. Only the `_with_root` ones count root links.

    Attributes:
        dialogues, gold_links, predicted_links, correct_links: How many are scored.
        f1, precision, recall: Over all links. `uas` is the recall.
        f1_with_root: With one more link for each unit that has no parent.
        f1_with_type: Of links with their types. None unless both sides have types.
        f1_with_root_and_type: The same with root links, which supervised papers call Link+Rel.
        by_type: For each type, its `gold_links`, `predicted_links`, `correct_links`, `f1`, `precision` and `recall`,
            and the share of its gold links that is found under any type: `link_recall`, and `last_link_recall`.
        direct_precision, direct_recall: Over the links from a unit to the next.
        indirect_precision, indirect_recall: Over all other links.
        calibration_error: From 0 to 1. None without confidences.
        last, rule: The same scores by name, for LAST and for the question rule.
        threads: The thread measures by name: `one_to_one`, `vi`, `adjusted_rand` and `exact_f1`.
        last_threads, rule_threads: The same for LAST and for the question rule.
        against: For each variant of F1, the `other` prediction's, the `difference` from it, and its 95% `interval`.
        matched_by_text: How many dialogues have another id in gold.
        only_predicted: The keys of the predicted dialogues that are left out, since the gold lacks them.
        only_gold: The keys of the gold dialogues that the prediction lacks.
        missed_dialogues: How many of those count as missed: every labelled one, unless `partial`.
        links_out_of_range: How many predicted links join no two units, and count as wrong.
        other_splits: The gold's splits that are not scored.
        agreement: Whether the gold side held nothing but a parser's guesses, so that the scores are of agreement.
        given_links: How many of the scored links the prediction took over from its file, as `threads` does.

    >>> from jaxdisc import parse
    >>> scores = evaluate(parse("sample", strategy="rule"), "sample")
    >>> scores.correct_links, scores.gold_links
    (63, 101)
    """

    dialogues: int
    gold_links: int
    predicted_links: int
    correct_links: int
    f1: float
    f1_with_root: float
    f1_with_type: float | None
    precision: float
    recall: float
    uas: float
    direct_precision: float
    direct_recall: float
    indirect_precision: float
    indirect_recall: float
    calibration_error: float | None
    last: Mapping[str, float | None]
    rule: Mapping[str, float | None]
    threads: Mapping[str, float]
    last_threads: Mapping[str, float]
    rule_threads: Mapping[str, float]
    f1_with_root_and_type: float | None
    by_type: Mapping[str, Mapping[str, float]]
    against: Mapping[str, Mapping[str, Any]] | None
    matched_by_text: int
    only_predicted: Sequence[str]
    only_gold: Sequence[str]
    missed_dialogues: int
    links_out_of_range: int
    other_splits: Sequence[str]
    agreement: bool
    given_links: int

    @property
    def last_f1(self) -> float:
        """LAST's F1 on the same dialogues."""
        return self.last["f1"] or 0.0

    @property
    def last_f1_with_root(self) -> float:
        """The same with root links."""
        return self.last["f1_with_root"] or 0.0

    def to_dict(self) -> dict[str, Any]:
        """As `jaxdisc evaluate --json` prints it."""
        return asdict(self) | {"last_f1": self.last_f1, "last_f1_with_root": self.last_f1_with_root}

    def to_frame(self, rows: str = "measures") -> Any:
        """The scores as a DataFrame. It needs pandas.

        Args:
            rows: "measures" gives a row for each `measure`, with the scores `predicted`, `last` and `rule`, and under
                `against` also `other`, `difference`, `low` and `high`. "types" gives the rows of `by_type`.
        """
        check_choice("rows", rows, ("measures", "types"))
        if rows == "types":
            columns = ["type", "gold_links", "predicted_links", "correct_links", *_TYPE_COLUMNS]
            return frame(columns, ({"type": type, **scores} for type, scores in self.by_type.items()))
        table = {
            name: {"measure": name, "predicted": predicted, "last": last, "rule": rule}
            for name, (predicted, last, rule) in self._measures().items()
        }
        for name, found in (self.against or {}).items():
            low, high = found["interval"]
            table[name] |= {"other": found["other"], "difference": found["difference"], "low": low, "high": high}
        return frame_of(list(table.values()))

    def _measures(self) -> dict[str, tuple[float | None, ...]]:
        """Those that the prediction has: its score, LAST's and the rule's."""
        found = {name: (getattr(self, name), self.last.get(name), self.rule.get(name)) for name in _ROWS}
        found |= {name: (own, self.last_threads[name], self.rule_threads[name]) for name, own in self.threads.items()}
        return {name: scores for name, scores in found.items() if scores[0] is not None}

    def _blocks(self) -> list[Block]:
        return [self._heading(), self._score_table(), self._type_table(), self._difference_table()]

    def _heading(self) -> list[str]:
        lines = [
            f"{counted(self.dialogues, 'dialogue')}, {counted(self.gold_links, 'gold link')}, "
            f"{self.predicted_links:,} predicted, {self.correct_links:,} correct"
        ]
        missed = self.missed_dialogues
        lacking = len(self.only_gold) - missed
        notes = {
            f"Matched by their text: {counted(self.matched_by_text, 'dialogue')}.": self.matched_by_text,
            f"Counted as missed: {counted(missed, 'gold dialogue')} without a prediction.": missed,
            f"Counted as wrong: {counted(self.links_out_of_range, 'link')} out of range.": self.links_out_of_range,
            f"Left out: {counted(lacking, 'gold dialogue')} without a prediction.": lacking,
            f"Left out: {counted(len(self.only_predicted), 'predicted dialogue')} without gold.": self.only_predicted,
            f"Splits of the gold that are not scored: {some(self.other_splits)}.": self.other_splits,
        }
        lines += [note for note, applies in notes.items() if applies]
        if self.agreement:
            lines.append("The gold side holds only a parser's guesses, so these are scores of agreement, not accuracy.")
        if self.given_links:
            lines.append(
                f"The prediction holds {counted(self.given_links, 'link')} given by its file and not guessed, which "
                "raises the scores. To score a parser, give the output of `jaxdisc parse`."
            )
        return lines

    def _score_table(self) -> Table:
        rows = [["", "predicted", "LAST", "rule"]]
        for name, scores in self._measures().items():
            digits = 3 if name == "calibration_error" else 2
            rows.append([_ROWS.get(name) or _THREAD_ROWS[name], *(figure(score, digits) for score in scores)])
        return Table(rows, "<>>>")

    def _type_table(self) -> Block:
        rows = [["type", "gold", "predicted", *_TYPE_COLUMNS.values()]]
        for type, scores in self.by_type.items():
            sizes = [f"{scores[name]:,}" for name in ("gold_links", "predicted_links")]
            rows.append([type, *sizes, *(figure(scores[name]) for name in _TYPE_COLUMNS)])
        return Table(rows, "<>>>>>>>") if self.by_type else []

    def _difference_table(self) -> Block:
        rows = [["", "predicted", "other", "LAST", "predicted less other", "95% interval"]]
        for name, found in (self.against or {}).items():
            figures = [getattr(self, name), found["other"], self.last[name]]
            low, high = found["interval"]
            gain = [f"{found['difference']:+.2f}", f"[{low:+.2f}, {high:+.2f}]"]
            rows.append([_ROWS[name], *map(figure, figures), *gain])
        return Table(rows, "<>>>>>") if self.against else []


def evaluate(
    predicted: Prediction,
    gold: Corpus,
    *,
    against: Prediction | None = None,
    input_format: str | InputFormat | None = None,
    split: str | None = None,
    partial: bool = False,
    count_from: int | None = None,
) -> Evaluation:
    """Score every dialogue of `gold` by the one of `predicted` with its id, or with its text if the ids differ.

    A gold dialogue that has no prediction counts as missed, and a link out of range as wrong, each with a warning.

    Args:
        predicted: Dialogues with predicted links, or ids and links alone, in a file or in memory: records such as
            `{"id": "a", "links": [[0, 1]]}`, a dict such as `{"a": [-1, 0]}`, or a table of dialogue, parent and
            dependent. Links are (parent, dependent) pairs, `{"x": 0, "y": 1}`, or each unit's parent. -1 is no parent.
        gold: The same dialogues with their gold links: a corpus, or the store that was parsed. A parser's guesses
            there are left out, unless it holds nothing else: then the two predictions' agreement is scored.
        against: Another prediction for these dialogues, to be compared with `predicted`.
        input_format: How to read `gold`, as for `read_corpus`.
        split: Score only this split of `gold`. By default, each that `predicted` has anything of.
        partial: Leave out the gold dialogues that `predicted` lacks.
        count_from: The number of a dialogue's first unit in the predictions: 0, or 1 with 0 for no parent. By default
            0, unless that makes no sense of them.

    Returns:
        The scores, beside those of LAST and of the question rule.

    >>> from jaxdisc import parse
    >>> scores = evaluate(parse("sample", strategy="rule"), "sample", against=parse("sample", strategy="last"))
    >>> round(scores.f1, 1), round(scores.last_f1, 1), round(scores.against["f1"]["difference"], 1)
    (62.4, 59.4, 3.0)
    """
    name = name_of(predicted, "the prediction")
    gold_name = name_of(gold, "the gold corpus")
    corpus = read_corpus(gold, input_format=input_format)

    def pair(prediction: Prediction, name: str) -> Paired:
        return pair_with_gold(prediction, corpus, name, gold_name, split, count_from)

    paired = pair(predicted, name)
    if agreement := has_guesses(paired.answers) and not has_gold(paired.answers):
        paired = paired._replace(answers=_as_gold(paired.answers), only_gold=_as_gold(paired.only_gold))
    if not has_gold(paired.answers):
        raise InputError(f'{gold_name} has no links for these dialogues. Give a corpus with "relations".')
    guesses, answers, *_ = paired if partial else paired.with_missed(name)
    warn_of_missing_labels(answers)

    truth = Gold(answers)
    links, last, rule = truth.links_of(guesses), *map(truth.links_by, (last_parents, rule_parents))
    ours = Tally(links, truth)
    counts = ours.variants()
    differences = None
    if against is not None:
        other_name = name_of(against, "the other prediction")
        others = _other_guesses(pair(against, other_name), answers, name, other_name)
        differences = _differences(counts, Tally(truth.links_of(others), truth).variants())

    gold_threads = threads_of(truth.links, truth)
    threads = [asdict(scores_of_threads(threads_of(own, truth), gold_threads)) for own in (links, last, rule)]
    correct, predicted_links, gold_links = ours.totals("all")
    scores: dict[str, Any] = ours.scores()
    return Evaluation(
        dialogues=int(np.count_nonzero(truth.known)),
        gold_links=gold_links,
        predicted_links=predicted_links,
        correct_links=correct,
        f1_with_root_and_type=_f1(counts[_LINK_AND_REL]) if _LINK_AND_REL in counts else None,
        by_type=ours.by_type(),
        calibration_error=ours.calibration_error(),
        last=Tally(last, truth).scores() | {_LINK_AND_REL: None},
        rule=Tally(rule, truth).scores() | {_LINK_AND_REL: None},
        threads=threads[0],
        last_threads=threads[1],
        rule_threads=threads[2],
        against=differences,
        matched_by_text=paired.by_text,
        only_predicted=paired.only_predicted,
        only_gold=[answer.key for answer in paired.only_gold],
        missed_dialogues=len(answers) - len(paired.answers),
        links_out_of_range=len(set(links.pair[links.pair < 0].tolist())),
        other_splits=paired.other_splits,
        agreement=agreement,
        given_links=_given_links(guesses, answers),
        **scores,
    )


def _as_gold(dialogues: list[Dialogue]) -> list[Dialogue]:
    return [
        replace(d, links=d.links and tuple(replace(k, origin=LABEL) for k in d.links), labelled=None) for d in dialogues
    ]


def _given_links(guesses: list[Dialogue], answers: list[Dialogue]) -> int:
    """Another program's links have no origin and read as labels. Those count only beside links marked as guesses."""
    given = (FILE, LABEL) if has_guesses(guesses) else (FILE,)
    total = 0
    for guess, answer in zip(guesses, answers, strict=True):
        if dependents := [link.dependent for link in guess.links or () if link.origin in given]:
            total += sum(map(answer.labelled_units.__contains__, dependents))
    return total


def _other_guesses(other: Paired, answers: list[Dialogue], name: str, other_name: str) -> list[Dialogue]:
    """What the other side predicts for each of `answers`."""
    guess_for = {answer.key: guess for guess, answer in zip(other.guesses, other.answers, strict=True)}
    if lacking := [answer.key for answer in answers if answer.key not in guess_for and answer.labelled_units]:
        warn(f"Counted as missed: {counted(len(lacking), 'gold dialogue')} that {other_name} lacks: {some(lacking)}.")
    if spare := len(guess_for.keys() - {answer.key for answer in answers}):
        warn(f"The comparison leaves out {counted(spare, 'dialogue')} of {other_name} that {name} lacks.")
    return [guess_for.get(answer.key) or replace(answer, links=None, labelled=None) for answer in answers]


def _differences(counts: dict[str, np.ndarray], others: dict[str, np.ndarray]) -> dict[str, dict[str, Any]]:
    """For each variant of F1 that both predictions have."""
    return {
        name: {
            "other": _f1(others[name]),
            "difference": _f1(counts[name]) - _f1(others[name]),
            "interval": list(paired_interval(counts[name], others[name], seed=0)),
        }
        for name in counts
        if name in others
    }


def _f1(counts: np.ndarray) -> float:
    return float(micro_f1(*counts.sum(axis=0)))
