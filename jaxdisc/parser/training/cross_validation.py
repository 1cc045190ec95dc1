"""From features and labels to a parser: a scorer for each fold, and what they score on the folds left out."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict, replace
from itertools import product
from operator import itemgetter
from threading import Event
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from jaxdisc.import_lock import IMPORTING
from jaxdisc.metrics.scores import link_counts, link_scores
from jaxdisc.metrics.threads import thread_scores
from jaxdisc.models.backend import start_backend
from jaxdisc.parser.batch import Batch
from jaxdisc.parser.chart import Chart
from jaxdisc.parser.decode import Calibration, choose, decode, log_odds
from jaxdisc.parser.features.band import BASE_CUES, Features, Means, centred, means_of
from jaxdisc.parser.features.band_cues import CUES
from jaxdisc.parser.features.own_cues import OwnCues
from jaxdisc.parser.file import as_saved
from jaxdisc.parser.parser import Parser
from jaxdisc.parser.stages.two_pass import TwoPass, Weights, blended, score_links
from jaxdisc.parser.training.labels import TrainingSet
from jaxdisc.parser.training.settings import Settings, capacity_for
from jaxdisc_storage import Dialogue, Identity

_HEADS_KEPT = 20
_OWN_SHARES = np.arange(11) / 10
_TEMPERATURES = (1, 1.3, 1.7)
_WEIGHT_OF_A_LABEL = 0.25  # as evidence for a share: the labels of one dialogue are far from independent
_DOUBT = 5  # the log prior of a share falls by this much from 0 to 1
_ENSEMBLE_GAIN = 2  # in the odds of the share: five scorers on all labels are better than the one that was held out
_MISLABELLED = 1e-3  # so that no one label decides
_PRIOR = 2.0  # pulls the calibration towards changing nothing, which matters with few labels


class Plan(NamedTuple):
    """One parser to be fitted."""

    features: Features
    needs: tuple[Identity, ...]
    base: Parser | None
    own_cues: OwnCues
    words: tuple[int, ...]


def scores_of(guesses: Sequence[Dialogue], gold: Sequence[Dialogue]) -> dict[str, float | None]:
    """A row of the table that `fit` prints."""
    return link_scores(guesses, gold) | asdict(thread_scores(guesses, gold))


def guesses_of(parser: Parser, chart: Chart, batch: Batch) -> list[Dialogue]:
    """Each stretch with the chart's links, by its own numbers as its labels are."""
    alone = Batch([replace(stretch, start=0, core=range(len(stretch.units))) for stretch in batch.stretches])
    links = decode(chart, alone, "graph", parser.types, parser.calibration)
    return [stretch.with_guesses(own) for stretch, own in zip(batch.stretches, links, strict=True)]


def fit_side_by_side(
    plans: list[Plan], data: TrainingSet, settings: Settings, seed: int, progress: bool
) -> list[Parser]:
    stopped = Event()

    def on_step() -> None:
        if stopped.is_set():
            raise InterruptedError
        bar.update()

    # NumPy's further threads would spin after each product, on the cores that train.
    with threadpool_limits(1), ThreadPoolExecutor() as threads:
        means = [threads.submit(_means, plan, data) for plan in plans]
        # Imports, which bad input should not have to wait for.
        start_backend()
        with IMPORTING:
            from tqdm.auto import tqdm

            from jaxdisc.parser.training.two_pass import steps_for

        steps = len(plans) * steps_for(data, settings)
        with tqdm(desc="Fitting", total=steps, unit="step", disable=not progress) as bar:
            try:
                each = zip(plans, means, strict=True)
                fits = [threads.submit(_fit_one, plan, own, data, settings, seed, on_step) for plan, own in each]
                return [future.result() for future in fits]
            finally:
                stopped.set()  # or Ctrl-C would wait for the threads


def _means(plan: Plan, data: TrainingSet) -> Means:
    return Means(*map(as_saved, means_of(plan.features, capacity_for(data.size).components, len(plan.words))))


def _fit_one(
    plan: Plan, coming: Future[Means], data: TrainingSet, settings: Settings, seed: int, on_step: Callable[[], None]
) -> Parser:
    from jaxdisc.parser.training.two_pass import fit_scorers

    needs, base, batch, gold = plan.needs, plan.base, data.batch, data.targets.gold
    means = coming.result()
    features = centred(plan.features, means)
    trained, spreads = fit_scorers(features, data, settings, seed, on_step, means.cues[-BASE_CUES] if base else None)
    weights = Weights(*map(as_saved, trained))

    held_out = Chart(batch.known, batch.band(data.reach), *_held_out_scores(weights, features, data.targets.folds))
    own_share = 1.0
    if base is not None:
        own_share = own_share_for(held_out.log_chances, plan.features, gold)
        held_out = held_out._replace(log_chances=blended(held_out.log_chances, plan.features, own_share))
    chosen = choose(held_out, batch, "graph") & data.labelled[:, None]
    parser = Parser(
        own_stages=(TwoPass(needs, tuple(CUES), plan.own_cues, plan.words, weights, means, own_share),),
        calibration=calibrate(np.exp(held_out.log_chances[:, :-1][chosen]), gold[:, :-1][chosen]),
        start=base,
        types=data.types,
        bfloat16=bool(base and base.bfloat16),
        heads=_heaviest_heads(weights, spreads, needs) if needs else (),
        notes=tuple(f"Of its base parser: {note}" for note in base.notes) if base and base.shows_notes else (),
    )
    guesses = guesses_of(parser, held_out, batch)
    _, _, links = link_counts(guesses, batch.stretches)["all"]
    return replace(parser, links=links, scores={"full" if needs else "cues": scores_of(guesses, batch.stretches)})


def _held_out_scores(weights: Weights, features: Features, folds: np.ndarray) -> list[np.ndarray]:
    """Each unit as scored by the one scorer that never saw its label."""
    margin = 2 * features.valid.shape[1]  # the units that bear on a fold's own
    pieces = []
    for fold in np.unique(folds).tolist():
        start, stop = np.searchsorted(folds, [fold, fold + 1])
        first = max(start - margin, 0)
        scores = score_links(weights, features.rows(slice(first, stop + margin)), [fold])
        pieces.append([values[start - first : stop - first] for values in scores])
    return list(map(np.concatenate, zip(*pieces, strict=True)))


def own_share_for(held_out: np.ndarray, features: Features, gold: np.ndarray) -> float:
    """From the posterior mean of the share, given how likely the held-out log chances make the labels.

    With ten dialogues the likeliest share is largely luck, and is often 0, which would waste the labels.
    """

    def log_likelihood(share: float, temperature: float) -> float:
        right = (np.exp(blended(held_out, features, share, temperature)) * gold).sum(axis=1)
        return float(np.log(right + _MISLABELLED).sum())

    evidence = np.array([[log_likelihood(share, each) for share in _OWN_SHARES.tolist()] for each in _TEMPERATURES])
    posterior = np.exp(_WEIGHT_OF_A_LABEL * (evidence - evidence.max()) - _DOUBT * _OWN_SHARES).sum(0)
    share = float(np.average(_OWN_SHARES, weights=posterior))
    return round(_ENSEMBLE_GAIN * share / (_ENSEMBLE_GAIN * share + 1 - share), 2)


def calibrate(chances: np.ndarray, right: np.ndarray) -> Calibration:
    """Platt scaling: the slope and intercept that fit held-out links best, by Newton's method."""
    inputs = np.stack([log_odds(chances), np.ones(len(chances))], axis=1)
    line = np.zeros(2)
    for _ in range(25):
        fitted = 1 / (1 + np.exp(-inputs @ line))
        gradient = inputs.T @ (fitted - right) + _PRIOR * (line - [1, 0])
        curvature = inputs.T * (fitted * (1 - fitted)) @ inputs + _PRIOR * np.eye(2)
        line -= np.linalg.solve(curvature, gradient)
    return Calibration(line=tuple(as_saved(line).tolist()))


def _heaviest_heads(
    weights: Weights, spreads: np.ndarray, identities: Sequence[Identity]
) -> tuple[dict[str, Any], ...]:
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
    return tuple(sorted(heads, key=itemgetter("share"), reverse=True)[:_HEADS_KEPT])
