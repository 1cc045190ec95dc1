"""`fit`: some labelled dialogues and their attention in, a parser out."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from jaxdisc.attention.encoder import Encoder
from jaxdisc.attention.tokens import check_dialogues
from jaxdisc.corpus.matching import name_of
from jaxdisc.corpus.options import InputFormat
from jaxdisc.corpus.sources import Corpus, label_files, read_corpus, sources_of
from jaxdisc.metrics import baselines
from jaxdisc.metrics.links import warn_of_missing_labels
from jaxdisc.parser.cross_validation import Plan, fit_side_by_side, scores_of
from jaxdisc.parser.cues import CUES
from jaxdisc.parser.features import Attention, model_features, text_features
from jaxdisc.parser.further_models import Also, check_holds, holds, listed, stores_to_fit_on
from jaxdisc.parser.general import load_general
from jaxdisc.parser.light import LightParser, Ranking, load_light
from jaxdisc.parser.links import check_store, differences, parse_dialogues, parse_matrices, with_start
from jaxdisc.parser.model import attention_for, encoder_for
from jaxdisc.parser.own_cues import OwnCues, check_names_are_new, checked_cues
from jaxdisc.parser.parser import AnyParser, Parser, load_parser
from jaxdisc.parser.settings import Settings, capacity_for
from jaxdisc.parser.start import band_of_rankings, start_cues
from jaxdisc.parser.stretches import for_fitting
from jaxdisc.parser.training_set import TrainingSet, choose_labelled, draw, training_set
from jaxdisc.parser.words import commonest_words
from jaxdisc.wording import check_at_least, warn
from jaxdisc_storage import Dialogue, Identity, InputError, Store
from jaxdisc_storage.atomic import check_output
from jaxdisc_storage.reader import store_at

_CONSIDERED = 200  # dialogues, among which those worth labelling are sought
_CONSIDERED_UNITS = 5_000  # of them all
_SUGGESTED = 10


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
    start: AnyParser | str | os.PathLike[str] | None = None,
    reach: int | None = None,
    hidden: int = 64,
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
        store: A store, or its path or URL. Or a corpus, of which the model of `general` reads what is labelled.
        split: Where the labelled dialogues are. By default all of `labels`; else train, or every split but test.
        size: Draw this many of them, and see no other label.
        seed: Of the draw and the training.
        labels: A corpus whose links are used in place of the store's.
        also: Stores of the same dialogues under other models, one or several. The parser reads them all.
        cues_only: Read no attention, so that the parser needs no model.
        cues: Your own, by name. Each is a function of a candidate parent and its dependent, two `Unit`s, and gives a
            number, a truth value, or None where it cannot tell. `load_parser` asks for them again.
        start: The parser to start from, its name or its file, or "none". By default `general` where the attention
            is its model's, and else `light`.
        reach: How many units back to look for a parent. By default, as far as nearly all links go.
        hidden: The width of a scorer's layers. One that reads no attention has half of it.
        epochs: Passes over the labelled dialogues, on top of a least number of steps.
        learning_rate: AdamW's, at its peak. By default from 0.01 down, as the steps get more.
        dropout: The share of the heads, the vectors' components and the words that a step leaves out. By default from
            0.4 to 0.65, by the number of labels.
        model: For a corpus, where to find that model: a folder, or an `Encoder`.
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
    further = stores_to_fit_on(stored, also, cues_only)
    base = _starting_parser(start, stored, cues_only, own_cues)

    dialogues = stored.dialogues() if stored is not None else read_corpus(source, input_format=input_format)
    labelled = choose_labelled(dialogues, name_of(source, "The corpus"), split, size, seed, labels, input_format)
    warn_of_missing_labels(labelled)
    for other in further:
        check_holds(other, labelled)
    stretches = [stretch for dialogue in labelled for stretch in for_fitting(dialogue)]
    by_light = _rankings_by_light([] if base is None else stretches)
    lights_links = {stretch: load_light().linked(stretch, ranking) for stretch, ranking in by_light.items()}
    data = training_set(stretches, lights_links.values(), reach)
    gold = data.candidates.dialogues

    attention: Attention = stored
    identity = None if stored is None or cues_only else stored.identity
    if stored is None and not cues_only:
        reader = base if base is not None and base.identity else load_general()
        check_dialogues(gold)
        encoder = encoder_for(reader, {} if model is None else {"model": model}, "--cues-only")
        identity = encoder.identity
        attention = list(attention_for(reader, encoder, gold, progress))
    models = [] if identity is None else [(identity, attention), *((other.identity, other) for other in further)]
    parsers = fit_side_by_side(_plans(data, models, base, by_light, own_cues), data, settings, seed, progress)

    scores = {"last": scores_of([baselines.last(d) for d in gold], gold)}
    scores["rule"] = scores_of([baselines.rule(d) for d in gold], gold)
    start_scores = None
    if base is not None:
        guesses = [lights_links[d] for d in gold] if base is load_light() else _links_of(base, attention, gold)
        start_scores = scores_of(guesses, gold)
    from_cues = replace(parsers[0], dialogues=len(labelled), scores=scores | parsers[0].scores)
    parser = replace(
        parsers[-1],
        dialogues=len(labelled),
        scores=from_cues.scores | parsers[-1].scores,
        start_scores=start_scores,
        cues_only=from_cues,
    )
    _warn_of_start(parser)
    if stored is not None:
        check_store(parser, stored)
    if out is not None:
        parser.save(out)
    judge = from_cues if stored is None else parser  # no model is run for the sake of advice
    return replace(parser, label_next=_worth_labelling(judge, stored, further, dialogues, labelled, seed))


def _warn_of_start(parser: Parser) -> None:
    if isinstance(parser.start, Parser):
        warn(
            "If the parser to start from was fitted on any of these labels, the scores are too high, and the new "
            "parser trusts it too much. Then leave out --from."
        )
    elif parser.start_scores and parser.f1 < (parser.start_scores["f1"] or 0):
        warn(
            "On these labels, the parser that the fit started from scores higher than the new one. Label more, or use "
            "that. Its own guesses, where you accepted them, count in its favour."
        )


def _kept(corpus: Any) -> Any:
    """An iterator can be read only once."""
    return corpus if isinstance(corpus, str | os.PathLike | Store) else sources_of(corpus)


def _starting_parser(
    start: AnyParser | str | os.PathLike[str] | None, store: Store | None, cues_only: bool, own_cues: OwnCues
) -> AnyParser | None:
    """It must read no other attention than the new parser does."""
    if start == "none":
        return None
    parser = load_parser(start or "general", cues=own_cues)
    if parser.identity is None:
        return parser
    if cues_only:
        problem = "reads attention. Use --from light, or leave out --cues-only."
    elif isinstance(parser, Parser) and parser.also:
        problem = "reads several models, and a start may read only one. Use --from light."
    elif store is not None and (found := _unlike(parser.identity, store.identity)):
        problem = f"was fitted with {'; '.join(found)} as {store.path} has. Use --from light, or fit on the corpus."
    else:
        return parser
    if start is None:
        return load_light()
    raise InputError(f"The parser to start from {problem}")


def _unlike(ours: Identity, theirs: Identity) -> list[str]:
    """A parser and its start are given the same layers, so more layers will not do here."""
    return differences(ours, theirs) or ([] if ours.layers == theirs.layers else ours.differences(theirs))


def _rankings_by_light(dialogues: Sequence[Dialogue]) -> dict[Dialogue, Ranking | None]:
    """They serve for the reach, the cues and the start's scores. Cues and hidden layers would only take memory."""
    rankings = {}
    for dialogue in dialogues:
        if ranking := load_light().rank(dialogue):
            inputs = ranking.inputs._replace(link_cues=None)
            ranking = ranking._replace(inputs=inputs, hidden=np.empty(0))
        rankings[dialogue] = ranking
    return rankings


def _plans(
    data: TrainingSet,
    models: Sequence[tuple[Identity, Attention]],
    start: AnyParser | None,
    by_light: dict[Dialogue, Ranking | None],
    own_cues: OwnCues,
) -> list[Plan]:
    """Of a parser from the cues alone, and of one with attention if there is any."""
    candidates = data.candidates
    words = commonest_words(candidates.units, capacity_for(data.size).words)
    text = text_features(candidates, tuple(CUES), own_cues, words)

    plain = load_light() if start is not None and start.identity else start
    if plain is load_light():
        band = band_of_rankings(map(by_light.__getitem__, candidates.dialogues), candidates)
        features = text.with_cues(start_cues(band))
    else:
        features = with_start(text, plain, candidates, None)
    from_cues = Plan(features, (), plain, own_cues, words)
    if not models:
        return [from_cues]

    if plain is not start:
        features = with_start(text, start, candidates, models[0][1])
    features = features.with_models([model_features(candidates, source, identity) for identity, source in models])
    return [from_cues, Plan(features, tuple(identity for identity, _ in models), start, own_cues, words)]


def _links_of(parser: AnyParser, attention: Attention, dialogues: Sequence[Dialogue]) -> list[Dialogue]:
    if isinstance(attention, list) and not isinstance(parser, LightParser) and parser.identity:
        return parse_matrices(parser, attention, "graph")
    return parse_dialogues(parser, attention if isinstance(attention, Store) else None, dialogues, "graph")


def _worth_labelling(
    parser: Parser,
    store: Store | None,
    further: Sequence[Store],
    dialogues: Sequence[Dialogue],
    labelled: Sequence[Dialogue],
    seed: int,
) -> tuple[str, ...]:
    """Of a sample of the other dialogues, those whose links the parser is least sure of.

    Those that have no links go first, or else the rest of the splits that were drawn from. Never test.
    """
    used = {dialogue.key for dialogue in labelled}
    splits = {dialogue.split for dialogue in labelled}
    others = [d for d in dialogues if d.key not in used and d.split != "test" and 2 < len(d.units) <= _CONSIDERED_UNITS]
    others = [d for d in others if d.links is None] or [d for d in others if d.split in splits]
    mean_units = np.mean([len(dialogue.units) for dialogue in others] or [1])
    sample = draw(others, min(_CONSIDERED, int(_CONSIDERED_UNITS // mean_units)), seed)
    sample = [dialogue for dialogue in sample if all(holds(other, dialogue) for other in further)]
    trees = parse_dialogues(parser, store, sample, "tree", further)
    doubt = {tree.key: sum(1 - (link.confidence or 0) for link in tree.links or ()) / len(tree.units) for tree in trees}
    return tuple(sorted(doubt, key=doubt.__getitem__, reverse=True)[:_SUGGESTED])
