"""`fit`: some labelled dialogues and their attention in, a parser out."""

import logging
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from jaxdisc import defaults
from jaxdisc.attention.encoder import Encoder
from jaxdisc.corpus.matching import name_of
from jaxdisc.corpus.options import InputFormat
from jaxdisc.corpus.sources import Corpus, label_files, read_corpus, sources_of
from jaxdisc.metrics import baselines
from jaxdisc.metrics.links import warn_of_missing_labels
from jaxdisc.parser.batch import Batch
from jaxdisc.parser.chart import Chart
from jaxdisc.parser.features.attention import Attention, encoded
from jaxdisc.parser.features.band import text_features
from jaxdisc.parser.features.band_cues import CUES
from jaxdisc.parser.features.language import commonest_words
from jaxdisc.parser.features.own_cues import OwnCues, check_names_are_new, checked_cues
from jaxdisc.parser.parser import Parser, hashes_of, load_parser, ready_parser
from jaxdisc.parser.run import charts
from jaxdisc.parser.sources import (
    Also,
    check_holds,
    differences,
    encoder_like,
    encoder_of,
    holds,
    listed,
    opened,
    warn_of_omitted,
    with_precision,
)
from jaxdisc.parser.stretches import Stretch, for_fitting
from jaxdisc.parser.training.cross_validation import Plan, fit_side_by_side, guesses_of, scores_of
from jaxdisc.parser.training.labels import choose_labelled, draw, in_folds, training_set
from jaxdisc.parser.training.settings import Settings, capacity_for
from jaxdisc.wording import check_at_least, counted, warn
from jaxdisc_storage import Dialogue, Identity, InputError, Store
from jaxdisc_storage.atomic import check_output
from jaxdisc_storage.reader import store_at

_CONSIDERED = 200  # dialogues, among which those worth labelling are sought
_CONSIDERED_UNITS = 5_000  # of them all
_SUGGESTED = 10

_log = logging.getLogger("jaxdisc")


def fit(
    store: Store | Corpus,
    split: str | None = None,
    *,
    size: int | None = None,
    seed: int = 0,
    labels: Corpus | None = None,
    also: Also = None,
    cues_only: bool = False,
    cues: OwnCues | None = None,
    start: Parser | str | os.PathLike[str] | None = None,
    reach: int | None = None,
    hidden: int | None = None,
    epochs: int = 14,
    learning_rate: float | None = None,
    dropout: float | None = None,
    model: str | os.PathLike[str] | Encoder | None = None,
    out: str | os.PathLike[str] | None = None,
    input_format: str | InputFormat | None = None,
    progress: bool = True,
) -> Parser:
    """Learn a parser from some labelled dialogues and their attention.

    Args:
        store: A store, or its path or URL. Or a corpus, of which `model` reads the labelled units, the 300 before
            them and the 100 after.
        split: Where the labelled dialogues are. By default all of `labels`, or else train or all; never a corpus's test
            split.
        size: Draw this many of them, and see no other label.
        seed: Of the draw and the training.
        labels: A corpus whose links are used in place of the store's.
        also: Stores of the same dialogues under other models, one or several. The parser reads them all.
        cues_only: Read no attention, so that the parser needs no model.
        cues: Your own, by name. Each is a function of a candidate parent and its dependent, two `Unit`s, and gives a
            number, a truth value, or None where it cannot tell. `load_parser` asks for them again.
        start: The base parser, its name or its file, or "none". By default `general`, unless that has learnt from
            the labelled dialogues. It must read the same attention, or none.
        reach: How many units back to look for a parent. By default, as far as nearly all links go.
        hidden: The width of a scorer's layers. By default 32, and 64 from 2,000 labelled units on. One that reads no
            attention has half of it.
        epochs: Passes over the labelled dialogues, on top of a least number of steps.
        learning_rate: AdamW's, at its peak. By default from 0.01 down, as the steps get more.
        dropout: The share of the heads, the vectors' components and the words that a step leaves out. By default from
            0.4 to 0.65, by the number of labels.
        model: For a corpus: a name on the Hub, a folder or an `Encoder`. By default MiniLM, or the base parser's.
        out: A file to save the parser in.
        input_format: How to read corpus files.
        progress: Whether to show a bar.

    Returns:
        The parser, with its cross-validated scores.

    Example:
        parser = jaxdisc.fit("stac.zarr", "train", size=50, out="stac.parser")
    """
    check_at_least(1, size=1 if size is None else size)
    check_at_least(0, seed=seed)
    settings = Settings(reach, hidden, epochs, learning_rate, dropout)
    own_cues = checked_cues(cues)
    check_names_are_new(own_cues)
    source = _kept(store)
    also = listed(also)
    labels = None if labels is None else _kept(labels)
    if out is not None:
        check_output(out, [source, also, labels, label_files([source, labels])])
    stored = store_at(source)
    if model is not None and (stored is not None or cues_only):
        raise InputError("A fit on a store, or on the cues alone, runs no model. Leave out --model.")
    further = _further_stores(stored, also, cues_only)
    base = _base_parser(start, stored, cues_only, own_cues)

    dialogues = read_corpus(stored if stored is not None else source, input_format=input_format)
    labelled = choose_labelled(dialogues, name_of(source, "The corpus"), split, size, seed, labels, input_format)
    warn_of_missing_labels(labelled)
    for other in further:
        check_holds(other, labelled)
    stretches, folds = in_folds([stretch for dialogue in labelled for stretch in for_fitting(dialogue)])

    stores = [] if stored is None or cues_only else [stored, *further]
    models: dict[Identity, Attention] = {own.identity: own for own in stores}
    if stored is not None:
        warn_of_omitted(stored)
    elif not cues_only:
        options = {} if model is None else {"model": model}
        if base and base.needs:
            encoder = encoder_like(base.needs[0], with_precision(base, options), "--model", "--cues-only")
        else:
            encoder = encoder_of({"model": defaults.FIT_MODEL} | options)
        models[encoder.identity] = list(encoded(encoder, stretches, progress))
    fit_from = partial(_fit, Batch(stretches), folds, models, own_cues, settings, seed, progress)
    parser = _with_true_scores(fit_from, base, labelled, asked=start is not None)

    card: dict[str, Any] = {"dialogues": len(labelled), "learnt": hashes_of(labelled)}
    from_cues = replace(parser.cues_only or parser, **card)
    parser = replace(parser, cues_only=from_cues, **card)
    if out is not None:
        parser.save(out)
    judge = from_cues if stored is None else parser  # no model is run for the sake of advice
    return replace(parser, label_next=_worth_labelling(judge, stores, dialogues, labelled, seed))


def _with_true_scores(
    fit_from: Callable[[Parser | None], Parser], base: Parser | None, labelled: Sequence[Dialogue], asked: bool
) -> Parser:
    """No fold is held out from a base parser that has learnt its labels: the scores would be too high."""
    if base and (seen := base.learnt_from(labelled)):
        reason = f"The base parser has learnt from {counted(len(seen), 'dialogue')} of these labels"
        without = fit_from(None)
        if not asked:
            _log.info("%s, so the fit does without it.", reason)
            return without
        warn(f"{reason}, so the scores are of a fit without it. The new parser may trust it too much: see --from none.")
        return replace(fit_from(base), scores=without.scores, start_scores=None)

    parser = fit_from(base)
    if base and base.learnt is None and base.scores:
        warn("The base parser's file does not say what it learnt from. If from these labels, the scores are too high.")
    elif parser.start_scores and parser.f1 < (parser.start_scores["f1"] or 0):
        warn(
            "On these labels, the base parser scores higher than the new one. Label more, or use that. "
            "Its own guesses, where you accepted them, count in its favour."
        )
    return parser


def _fit(
    batch: Batch,
    folds: np.ndarray,
    models: dict[Identity, Attention],
    own_cues: OwnCues,
    settings: Settings,
    seed: int,
    progress: bool,
    base: Parser | None,
) -> Parser:
    """A parser with attention if there is any, and as its `cues_only` one without."""
    gold, attention = batch.stretches, list(models.values())
    plain = base
    while plain and plain.needs:
        plain = plain.start
    before = {None: Chart.blank(batch.known)} | {
        parser: Chart.joined([chart for _, chart in charts(parser, gold, attention[: len(parser.needs)])])
        for parser in filter(None, {plain, base})
    }
    guesses = {parser: guesses_of(parser, chart, batch) for parser, chart in before.items() if parser}
    data = training_set(batch, folds, guesses[plain] if plain else [], settings.reach)

    words = commonest_words(batch.units, capacity_for(data.size).words)
    text = text_features(batch, data.reach, tuple(CUES), own_cues, words)
    plans = [Plan(text.with_base(batch, before[plain]), (), plain, own_cues, words)]
    if models:
        features = text.with_base(batch, before[base]).with_models(batch, tuple(models), attention)
        plans.append(Plan(features, tuple(models), base, own_cues, words))
    parsers = fit_side_by_side(plans, data, settings, seed, progress)

    scores = {rule.__name__: scores_of(list(map(rule, gold)), gold) for rule in (baselines.last, baselines.rule)}
    from_cues = replace(parsers[0], scores=scores | parsers[0].scores)
    start_scores = scores_of(guesses[base], gold) if base else None
    return replace(
        parsers[-1], scores=from_cues.scores | parsers[-1].scores, start_scores=start_scores, cues_only=from_cues
    )


def _kept(corpus: Any) -> Any:
    """An iterator can be read only once."""
    return corpus if isinstance(corpus, str | os.PathLike | Store) else sources_of(corpus)


def _further_stores(store: Store | None, also: Sequence[Any], cues_only: bool) -> list[Store]:
    """Those of `also`, each of which must add something to `store`."""
    if also and (store is None or cues_only):
        raise InputError("--also adds a store to a store. Leave it out, or fit on a store and without --cues-only.")
    further = list(map(opened, also))
    for earlier, later in combinations([] if store is None else [store, *further], 2):
        if not differences(later.identity, earlier.identity):
            raise InputError(f"{later.path} adds nothing to {earlier.path}. Give --also another model's store.")
    return further


def _base_parser(
    start: Parser | str | os.PathLike[str] | None, store: Store | None, cues_only: bool, own_cues: OwnCues
) -> Parser | None:
    """It must read no other attention than the new parser does."""
    if start == "none":
        return None
    parser = load_parser(start, cues=own_cues) if start else ready_parser("general")
    if parser.identity is None:
        return parser
    if cues_only:
        problem = "reads attention. Use --from general, or leave out --cues-only."
    elif parser.also:
        problem = "reads several models, and a base may read only one. Use --from general."
    elif store is not None and (found := _unlike(parser.identity, store.identity)):
        problem = f"was fitted with {'; '.join(found)} as {store.path} has. Use --from general, or fit on the corpus."
    else:
        return parser
    raise InputError(f"The base parser {problem}")


def _unlike(ours: Identity, theirs: Identity) -> list[str]:
    """A base is given the new parser's layers, and reads the first of them."""
    return differences(ours, theirs) or ([] if ours.layers[0] == theirs.layers[0] else ours.differences(theirs))


def _worth_labelling(
    parser: Parser, stores: Sequence[Store], dialogues: Sequence[Dialogue], labelled: Sequence[Dialogue], seed: int
) -> tuple[str, ...]:
    """Of a sample of the other dialogues, those whose links the parser is least sure of.

    Those that have no links go first, or else the rest of the splits that were drawn from. Never test.
    """
    used = {dialogue.key for dialogue in labelled}
    splits = {dialogue.split for dialogue in labelled}
    others = [d for d in dialogues if d.key not in used and d.split != "test" and 2 < len(d.units) <= _CONSIDERED_UNITS]
    others = [d for d in others if not d.labelled_units] or [d for d in others if d.split in splits]
    mean_units = np.mean([len(dialogue.units) for dialogue in others] or [1])
    sample = draw(others, min(_CONSIDERED, int(_CONSIDERED_UNITS // mean_units)), seed)
    sample = [dialogue for dialogue in sample if all(holds(other, dialogue) for other in stores[1:])]
    doubt: dict[str, float] = {}
    for batch, chart in charts(parser, map(Stretch.whole, sample), stores):
        sure = parser.calibration.confidence(np.exp(chart.log_chances[:, :-1].max(axis=1)))
        totals = np.bincount(batch.owners, (1 - sure) * (batch.places > 0)) / np.diff(batch.starts)
        doubt |= {stretch.key: total for stretch, total in zip(batch.stretches, totals, strict=True)}
    return tuple(sorted(doubt, key=doubt.__getitem__, reverse=True)[:_SUGGESTED])
