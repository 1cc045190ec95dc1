"""`select` and `compare`: every selector's result on a store, or on several stores of the same dialogues."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from jaxdisc import defaults
from jaxdisc.corpus.options import InputFormat
from jaxdisc.import_lock import IMPORTING
from jaxdisc.metrics.links import has_gold, warn_of_missing_labels, why_no_gold
from jaxdisc.metrics.scores import paired_interval
from jaxdisc.selection.blind import BlindSweep
from jaxdisc.selection.results import Comparison, Selection
from jaxdisc.selection.selectors import LABEL_FREE, labelled_head, oracle_head, silver_head, with_layer_numbers
from jaxdisc.selection.sweep import f1_of, scored_dialogues, sweep_dialogues
from jaxdisc.selection.table import Result
from jaxdisc.selection.teacher import Lesson, Teacher, lesson_of, teacher_of
from jaxdisc.selection.view import AttentionView, Decoder, Transform
from jaxdisc.wording import check_at_least, counted
from jaxdisc_storage import Dialogue, InputError, Store, open_store

if TYPE_CHECKING:
    from jaxdisc.corpus.sources import Corpus
    from jaxdisc.parser.parser import Parser

# From the swept table, without its gold, to a (layer, head), or to arrays of them with one for each dialogue.
Selector = Callable[[BlindSweep], tuple[Any, Any]]

_NO_TEXTS = "silver is left out: the store was packed without its texts, which the teacher reads."


def select(
    store: Store | str | os.PathLike[str],
    split: str | None = None,
    *,
    labelled_split: str | None = None,
    labels: Corpus | None = None,
    sizes: Sequence[int] = defaults.SIZES,
    runs: int = defaults.RUNS,
    seed: int = 0,
    subset: str = "all",
    by: str = "head",
    triangle: str | None = None,
    score: str = "mean",
    transform: Transform | None = None,
    decoder: Decoder = "eisner",
    relation: str | None = None,
    selectors: Mapping[str, Selector] | None = None,
    teacher: Parser | str | os.PathLike[str] | None = defaults.TEACHER,
    input_format: str | InputFormat | None = None,
    scheduler: str | None = None,
) -> Selection:
    """Score LAST, global and local DAS, silver, the semi-supervised draws and the oracle on `split`.

    Args:
        store: An open store, its path or URL, or `sample`.
        split: The split that is scored, as for `sweep`.
        labelled_split: The split that the draws come from, by default dev.
        labels: A corpus whose links are used in place of the store's, and whose dialogues the draws then come from.
        sizes: How many dialogues a semi-supervised draw has. Each size gets a row.
        runs: The draws of each size.
        seed: Of the draws, and of the bootstrap.
        subset, by, triangle, score, transform, decoder, relation, scheduler: As for `sweep`.
        selectors: More selectors by name. Each maps a `Sweep` to a (layer, head), and gets a row. That table has no
            gold. Its `labelled_table` is the sweep of the labelled dialogues that are not scored, and its
            `silver_table` has the teacher's chances as gold. Either is None where there is none.
        teacher: The parser whose links `silver` follows, as for `load_parser`. None or `none` leaves `silver` out.
        input_format: How to read `labels`, as for `read_corpus`.

    Returns:
        Each selector's result, under `last`, `global`, `local`, `silver`, `semi_<size>`, `labelled` and `oracle`.

    >>> oracle = select("sample", sizes=[5])["oracle"]
    >>> oracle.layer, oracle.head, round(oracle.f1, 1)
    (3, 8, 60.4)
    """
    store = open_store(store)
    given: list[Dialogue] = []
    if labels is not None:
        with IMPORTING:  # every reader of corpus files
            from jaxdisc.corpus.labels import read_labels

        given = read_labels(store, labels, input_format)
    plan = SelectionPlan.of(store, split, labelled_split, sizes, runs, seed, subset, relation, teacher, given)
    view = AttentionView.of(store, by, triangle, score, transform, decoder)
    return plan.run(store, view, selectors or {}, scheduler)


def compare(
    stores: Sequence[Store | str | os.PathLike[str]],
    split: str | None = None,
    *,
    labelled_split: str | None = None,
    sizes: Sequence[int] = defaults.SIZES,
    runs: int = defaults.RUNS,
    seed: int = 0,
    subset: str = "all",
    by: str = "head",
    triangle: str | None = None,
    score: str = "mean",
    transform: Transform | None = None,
    decoder: Decoder = "eisner",
    relation: str | None = None,
    selectors: Mapping[str, Selector] | None = None,
    teacher: Parser | str | os.PathLike[str] | None = defaults.TEACHER,
) -> Comparison:
    """`select` on each store, with the first one's dialogues and draws, and each one's difference from it.

    Args:
        stores: Two or more, of the same dialogues with the same gold links.
        split, labelled_split, sizes, runs, seed, selectors, teacher: As for `select`.
        subset, by, triangle, score, transform, decoder, relation: As for `sweep`.

    Returns:
        Each store's selection, and for each selector the difference in F1 with its paired 95% interval.

    >>> compare(["sample", "sample"], sizes=[5]).differences[1]["oracle"]
    {'difference': 0.0, 'interval': (0.0, 0.0)}
    """
    if isinstance(stores, str | os.PathLike | Store) or len(stores) < 2:
        raise InputError("A comparison needs two stores or more. For one, use `select`.")
    opened = [open_store(store) for store in stores]
    plan = SelectionPlan.of(opened[0], split, labelled_split, sizes, runs, seed, subset, relation, teacher)
    if not has_gold(plan.scored):
        why = why_no_gold(plan.scored)
        raise InputError(f"{opened[0].path} has no gold links to compare by.{why} Choose a split that has them.")
    for store in opened[1:]:
        _check_same_dialogues(plan, opened[0], store)

    views = [AttentionView.of(store, by, triangle, score, transform, decoder) for store in opened]
    selections = [plan.run(store, view, selectors or {}) for store, view in zip(opened, views, strict=True)]
    first = selections[0]
    return Comparison(
        stores=tuple(str(store.path) for store in opened),
        selections=tuple(selections),
        differences=tuple(
            {name: _difference(result, first[name], seed) for name, result in selection.results.items()}
            for selection in selections
        ),
    )


@dataclass(frozen=True)
class SelectionPlan:
    """The dialogues and draws that selectors are tried on, whichever store holds the attention."""

    scored: list[Dialogue]
    labelled: list[Dialogue]  # that heads are chosen on
    sizes: list[int]
    runs: int
    seed: int
    subset: str
    relation: str | None
    teacher: Teacher | None
    lesson: Lesson  # on the scored dialogues
    lacks_texts: bool  # for a teacher that was asked for

    @classmethod
    def of(
        cls,
        store: Store,
        split: str | None,
        labelled_split: str | None,
        sizes: Sequence[int],
        runs: int,
        seed: int,
        subset: str,
        relation: str | None,
        parser: Parser | str | os.PathLike[str] | None,
        given: Sequence[Dialogue] = (),
    ) -> SelectionPlan:
        """From the arguments of `select`, checked. `given` are the store's dialogues that have other labels."""
        check_at_least(1, runs=runs, sizes=min(sizes, default=1))
        check_at_least(0, seed=seed)
        relabelled = {dialogue.key: dialogue for dialogue in given}
        scored = scored_dialogues(store, split, subset, relabelled)
        if all(len(dialogue.units) == 1 for dialogue in scored):
            raise InputError(
                f"{store.path}: every dialogue to score has one unit, so there is no link to choose a head by. "
                "Choose another split, or put a conversation's utterances in one dialogue."
            )

        labelled = _labelled_dialogues(store, labelled_split, relabelled, scored)
        parser = teacher_of(parser)
        if lacks_texts := parser is not None and "texts" in store.omitted:
            parser = None
        teacher = Teacher.of(parser, scored, labelled) if parser else None
        lesson = lesson_of(parser, scored) if parser else Lesson([], [])
        if not sizes or not has_gold(labelled, relation):
            labelled = []
        used = scored + labelled if has_gold(scored) else labelled
        warn_of_missing_labels(list({dialogue.key: dialogue for dialogue in used}.values()))
        return cls(scored, labelled, sorted(set(sizes)), runs, seed, subset, relation, teacher, lesson, lacks_texts)

    def run(
        self, store: Store, view: AttentionView, selectors: Mapping[str, Selector], scheduler: str | None = None
    ) -> Selection:
        """Sweep the store, and score the built-in selectors and `selectors`."""
        table, silver = sweep_dialogues(store, self.scored, view, self.relation, scheduler, self.lesson.chances)
        pool = sweep_dialogues(store, self.labelled, view, self.relation, scheduler)[0] if self.labelled else None
        available = 0 if pool is None else int(pool.labelled.sum())
        scorable = bool(table.gold.any())

        def scored(choice: tuple[Any, Any]) -> Result:
            return table.score(*choice, seed=self.seed)

        results = {"last": table.last()}
        results |= {name: scored(choose(table)) for name, choose in LABEL_FREE.items()}
        if silver is not None:
            results["silver"] = replace(
                scored(with_layer_numbers(silver_head(silver.agreement, silver.das), silver.layers)),
                agreement=float(silver.agreement.max()),
                teacher_f1=f1_of(self.lesson.parsed, self.scored, self.relation) if scorable else None,
            )
        if pool is not None:
            for size in self.sizes:
                if size <= available and scorable:
                    results[f"semi_{size}"] = table.semi_supervised(pool, size, runs=self.runs, seed=self.seed)
            results["labelled"] = scored(with_layer_numbers(labelled_head(pool.f1, pool.das), pool.layers))
        if scorable:
            results["oracle"] = scored(with_layer_numbers(oracle_head(table.f1, table.das), table.layers))
        for name, choose in selectors.items():
            if name in results:
                raise InputError(f"{name!r} is the name of a built-in selector. Give yours another.")
            results[name] = scored(_choice(name, choose, BlindSweep(table, pool, silver)))

        return Selection(
            model=store.identity.model,
            splits=tuple(dict.fromkeys(dialogue.split for dialogue in self.scored)),
            subset=self.subset,
            by=view.by,
            triangle=view.triangle,
            score=view.score,
            decoder=view.decoder_name,
            relation=self.relation,
            dialogues=len(self.scored),
            gold_links=int(table.gold.sum()),
            predicted_links=int(table.last_predicted.sum() if scorable else (table.units - 1).sum()),
            labelled_split=self._labelled_split or None,
            runs=self.runs,
            seed=self.seed,
            results=results,
            teacher=self.teacher,
            table=table,
            silver_table=silver,
            notes=self._notes(scorable, available) + (_NO_TEXTS,) * self.lacks_texts,
        )

    @property
    def _labelled_split(self) -> str:
        return ", ".join(dict.fromkeys(dialogue.split for dialogue in self.labelled))

    def _notes(self, scorable: bool, available: int) -> tuple[str, ...]:
        if not scorable:
            why = why_no_gold(self.scored)
            return (f"These dialogues have no gold links, so there is no F1, and no draws or oracle.{why}",)
        notes = []
        if unfilled := ", ".join(str(size) for size in self.sizes if size > available):
            of_type = f" of type {self.relation}" if self.relation else ""
            reason = (
                f"{self._labelled_split} has only {counted(available, 'dialogue')} with gold links{of_type}"
                if self.labelled
                else f"they need a split with gold links{of_type}; name one with --labelled-split, or give --labels"
            )
            notes.append(f"Draws of {unfilled} are left out: {reason}.")
        if {dialogue.key for dialogue in self.labelled} & {dialogue.key for dialogue in self.scored}:
            notes.append("The labelled dialogues are also scored, so the F1 of heads chosen on them is optimistic.")
        return tuple(notes)


def _choice(name: str, choose: Selector, table: BlindSweep) -> tuple[Any, Any]:
    try:
        return choose(table)
    except AttributeError as error:
        if table.labelled_table is None and "'NoneType'" in str(error):
            raise InputError(
                f"The selector {name!r} failed: {error}. Its `labelled_table` is None, as no labelled dialogues stand "
                "apart from the scored ones. Name another split as `labelled_split`, and give `sizes` a size."
            ) from error
        raise


def _labelled_dialogues(
    store: Store, labelled_split: str | None, relabelled: Mapping[str, Dialogue], scored: Sequence[Dialogue]
) -> list[Dialogue]:
    """Those that the draws come from: the named split; or else those that were given labels; or else dev."""
    if labelled_split:
        return [relabelled.get(dialogue.key, dialogue) for dialogue in store.dialogues(labelled_split)]
    if not relabelled:
        return store.dialogues("dev") if "dev" in store.splits else []

    # As far as they can be, the labels that are drawn from are not those that are scored.
    splits = {dialogue.split for dialogue in scored}
    apart = [dialogue for dialogue in relabelled.values() if dialogue.split not in splits]
    return [dialogue for dialogue in apart if dialogue.split == "dev"] or apart or list(relabelled.values())


def _difference(result: Result, first: Result, seed: int) -> dict[str, Any]:
    assert result.f1 is not None and first.f1 is not None
    assert result._counts is not None and first._counts is not None
    return {
        "difference": result.f1 - first.f1,
        "interval": paired_interval(result._counts, first._counts, seed),
    }


def _check_same_dialogues(plan: SelectionPlan, first: Store, store: Store) -> None:
    cure = "Build the stores from the same corpus files"
    for dialogue in plan.scored + plan.labelled:
        if dialogue.key not in store:
            drawn = "" if dialogue in plan.scored else ", or leave out the draws with --sizes ''"
            raise InputError(f"{store.path} lacks {dialogue.key!r}, which {first.path} has. {cure}{drawn}.")
        if store.dialogue(dialogue.key) != dialogue:
            raise InputError(f"{dialogue.key!r} has other units or links in {store.path} than in {first.path}. {cure}.")
    splits = {dialogue.split for dialogue in plan.scored}
    for key in store:
        if key.partition("/")[0] in splits and key not in first:
            raise InputError(f"{first.path} lacks {key!r}, which {store.path} has. {cure}.")
