"""From features and labels to a parser: a scorer for each fold, and what they score on the folds left out."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from itertools import product
from operator import itemgetter
from threading import Event
from typing import Any, NamedTuple

import numpy as np

from jaxdisc.import_lock import IMPORTING
from jaxdisc.metrics.scores import link_counts, link_scores
from jaxdisc.metrics.threads import thread_scores
from jaxdisc.parser.cues import CUES
from jaxdisc.parser.decode import calibrate, choose_links, decode
from jaxdisc.parser.features import Features, Means, centred, means_of
from jaxdisc.parser.file import Arrays, as_saved
from jaxdisc.parser.own_cues import OwnCues
from jaxdisc.parser.parser import AnyParser, Parser
from jaxdisc.parser.scorer import LinkScores, Weights, score_links
from jaxdisc.parser.settings import Settings, capacity_for
from jaxdisc.parser.start import START_CUES, best_own_share, blended
from jaxdisc.parser.training_set import TrainingSet
from jaxdisc_storage import Dialogue, Identity

_HEADS_KEPT = 20


class Plan(NamedTuple):
    """One parser to be fitted."""

    features: Features
    identities: tuple[Identity, ...]  # of the models that it reads
    start: AnyParser | None
    own_cues: OwnCues
    words: tuple[int, ...]


def scores_of(guesses: Sequence[Dialogue], gold: Sequence[Dialogue]) -> dict[str, float | None]:
    """A row of the table that `fit` prints."""
    return link_scores(guesses, gold) | asdict(thread_scores(guesses, gold))


def fit_side_by_side(
    plans: list[Plan], data: TrainingSet, settings: Settings, seed: int, progress: bool
) -> list[Parser]:
    # Seconds of imports, which bad input should not have to wait for.
    with IMPORTING:
        from tqdm.auto import tqdm

        from jaxdisc.parser.train import steps_for

    stopped = Event()

    def on_step() -> None:
        if stopped.is_set():
            raise InterruptedError
        bar.update()

    steps = len(plans) * steps_for(data, settings)
    with tqdm(desc="Fitting", total=steps, unit="step", disable=not progress) as bar, ThreadPoolExecutor() as threads:
        try:
            fits = [threads.submit(_fit_one, plan, data, settings, seed, on_step) for plan in plans]
            return [future.result() for future in fits]
        finally:
            stopped.set()  # or Ctrl-C would wait for the threads


def _fit_one(plan: Plan, data: TrainingSet, settings: Settings, seed: int, on_step: Callable[[], None]) -> Parser:
    from jaxdisc.parser.train import train

    identities, start = plan.identities, plan.start
    means = Means(*map(as_saved, means_of(plan.features, capacity_for(data.size).components, len(plan.words))))
    features = centred(plan.features, means)
    mean_odds = None if start is None else means.cues[-START_CUES]
    trained, spreads = train(features, data, settings, seed, on_step, mean_odds)
    weights = Weights(*map(as_saved, trained))

    held_out = _held_out_scores(weights, features, data.targets.folds)
    own_share = 1.0
    if start is not None:
        own_share = best_own_share(held_out.chances, plan.features, data.targets.gold)
        held_out = held_out._replace(chances=blended(held_out.chances, plan.features, own_share))
    chosen = choose_links(held_out.chances, data.candidates, "graph", held_out.lifts) & data.labelled[:, None]
    calibration = as_saved(calibrate(held_out.chances[:, :-1][chosen], data.targets.gold[:, :-1][chosen]))
    guesses = decode(held_out, data.candidates, "graph", data.types, calibration)
    gold = data.candidates.dialogues
    _, _, gold_links = link_counts(guesses, gold)["all"]
    return Parser(
        identity=identities[0] if identities else None,
        also=identities[1:],
        types=data.types,
        dialogues=len(gold),
        links=gold_links,
        scores={"full" if identities else "cues": scores_of(guesses, gold)},
        heads=_heaviest_heads(weights, spreads, identities) if identities else [],
        notes=_inherited_notes(start),
        cue_names=tuple(CUES),
        own_cue_names=tuple(plan.own_cues),
        start=start,
        own_share=own_share,
        _arrays=Arrays(weights, means, calibration),
        _own_cues=plan.own_cues,
        _words=plan.words,
    )


def _inherited_notes(start: AnyParser | None) -> tuple[str, ...]:
    """A fitted parser's may restrict its use, and so that of a parser which holds it."""
    return (
        tuple(f"Of the parser that it started from: {note}" for note in start.notes)
        if isinstance(start, Parser)
        else ()
    )


def _held_out_scores(weights: Weights, features: Features, folds: np.ndarray) -> LinkScores:
    """Each unit as scored by the one scorer that never saw its label."""
    margin = 2 * features.valid.shape[1]  # the units that bear on a fold's own
    pieces = []
    for fold in np.unique(folds).tolist():
        start, stop = np.searchsorted(folds, [fold, fold + 1])
        first = max(start - margin, 0)
        scores = score_links(weights, features.rows(slice(first, stop + margin)), [fold])
        pieces.append([values[start - first : stop - first] for values in scores])
    return LinkScores(*map(np.concatenate, zip(*pieces, strict=True)))


def _heaviest_heads(weights: Weights, spreads: np.ndarray, identities: Sequence[Identity]) -> list[dict[str, Any]]:
    """Each head's share in percent of the squared slopes of the first pass's score, with half of its units active."""
    direct = weights.attention[..., -1:]
    through_hidden = weights.attention[..., :-1] @ weights.first_score / 2
    slopes = (direct + through_hidden).mean(0)[:, 0] * spreads
    shares = 100 * np.square(slopes) / np.square(slopes).sum()
    heads = []
    for identity in identities:
        lanes = list(product(identity.layers, range(identity.heads)))
        own, shares = np.split(shares, [len(lanes) * (1 if identity.causal else 2)])
        model = {"model": identity.model} if len(identities) > 1 else {}
        for (layer, head), share in zip(lanes, own.reshape(-1, len(lanes)).sum(0).tolist(), strict=True):
            heads.append(model | {"layer": layer, "head": head, "share": share})
    return sorted(heads, key=itemgetter("share"), reverse=True)[:_HEADS_KEPT]
