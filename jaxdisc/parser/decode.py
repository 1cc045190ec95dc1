"""From a chart to links, each with a calibrated confidence."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxdisc.import_lock import IMPORTING
from jaxdisc.parser.batch import Batch
from jaxdisc.parser.chart import Chart
from jaxdisc_storage import Link

ALL_CANDIDATES = "candidates"  # in place of a structure: every candidate link, with its chance as its confidence
WORTH_ADDING = math.log(0.4 / 0.6)  # one more link raises the expected F1 if its chance is over half of that F1
_TIE = 1e-9  # goes to the link


class Calibration(NamedTuple):
    """How a chart's chances are to be read."""

    margin: float = 0.0  # by which having no parent must win: several parents often share the chance of one thread
    line: tuple[float, float] | None = None  # Platt's slope and intercept, from a chance's log odds to a confidence's

    def confidence(self, chances: np.ndarray) -> np.ndarray:
        if self.line is None:
            return chances
        slope, intercept = self.line
        return 1 / (1 + np.exp(-slope * log_odds(chances) - intercept))


def decode(
    chart: Chart, batch: Batch, structure: str, types: Sequence[str], calibration: Calibration
) -> list[list[Link]]:
    """The links to the core of each stretch, by the log's numbers."""
    if structure == "projective":
        chart = chart.as_band(batch.band(max(chart.steps.max(), 1)))
    chosen = choose(chart, batch, structure, calibration.margin)
    rows, columns = cells = chosen.nonzero()
    chances = np.exp(chart.log_chances[cells], dtype=np.float64)
    confidences = chances.round(6) if structure == ALL_CANDIDATES else calibration.confidence(chances).round(4)
    steps = np.maximum(chart.steps[rows, columns], 1)  # a tree's unit that has no candidate follows the one before

    names = [*types, None]
    links: list[list[Link]] = [[] for _ in batch.stretches]
    found = (batch.owners[rows], batch.places[rows], steps, chart.types[cells], confidences)
    for owner, place, step, type, confidence in zip(*(column.tolist() for column in found), strict=True):
        stretch = batch.stretches[owner]
        if (unit := stretch.start + place) >= step and unit in stretch.core:
            links[owner].append(Link(unit - step, unit, names[type], confidence))
    return links


def choose(chart: Chart, batch: Batch, structure: str, margin: float = 0) -> np.ndarray:
    """Which candidates are links, as (units, candidates). For a projective tree, the chart must be a band."""
    valid = chart.steps > 0
    if structure == ALL_CANDIDATES:
        return valid
    links = chart.log_chances[:, :-1]
    best = _projective(chart, batch) if structure == "projective" else links.argmax(axis=1)
    chosen = np.arange(valid.shape[1]) == best[:, None]
    if structure != "graph":
        return chosen
    chosen &= links + (margin + _TIE) > chart.log_chances[:, -1:]
    if chart.lifts is not None:
        chosen |= log_odds(np.exp(links)) + chart.lifts > WORTH_ADDING
    return chosen & valid


def log_odds(chances: np.ndarray) -> np.ndarray:
    chances = np.clip(chances.astype(np.float64), 1e-4, 1 - 1e-4)
    return np.log(chances / (1 - chances))


def _projective(band: Chart, batch: Batch) -> np.ndarray:
    """The tree with the most links that are expected to be right. The band is a store's lower triangle, mirrored."""
    with IMPORTING:
        from jaxdisc.trees import numba_backend

    count = band.steps.max(axis=1).astype(np.int32)
    first = (batch.places - count).astype(np.int32)
    cells = np.exp(band.log_chances[:, -2::-1][band.steps[:, ::-1] > 0])[None].astype(np.float32)
    parents, _ = numba_backend.decode(cells, first, count, np.ones(len(count), np.float32), batch.starts, True)
    return batch.places - parents[:, 0] - 1
