"""From the scorer's chances to a dialogue's links, each with a calibrated confidence."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from jaxdisc.import_lock import IMPORTING
from jaxdisc.parser.candidates import Candidates
from jaxdisc.parser.scorer import LinkScores
from jaxdisc_storage import Dialogue, Link

ALL_CANDIDATES = "candidates"  # in place of a structure: every candidate link, with its chance as its confidence
CHANCE_DIGITS = 6
# One more link raises the expected F1 if its chance is over half of that F1.
_WORTH_ADDING = math.log(0.4 / 0.6)
# A parser that learnt no lifts takes each link whose share of the softmax is over 0.3.
UNLEARNT_LIFT = _WORTH_ADDING - math.log(0.3 / 0.7)
_PRIOR = 2.0  # pulls the calibration towards changing nothing, which matters with few labels


def decode(
    scores: LinkScores, candidates: Candidates, structure: str, types: Sequence[str], calibration: np.ndarray
) -> list[Dialogue]:
    """The candidates' dialogues, with the chosen links in place of their own."""
    if structure == ALL_CANDIDATES:
        rows, steps = np.nonzero(candidates.valid)
        confidences = scores.chances[rows, steps].astype(np.float64).round(CHANCE_DIGITS)
    else:
        rows, steps = np.nonzero(choose_links(scores.chances, candidates, structure, scores.lifts))
        confidences = confidence(scores.chances[rows, steps], calibration).round(4)
    columns = (candidates.owners[rows], candidates.places[rows], steps, scores.types[rows, steps], confidences)
    names = [*types, None]
    links: list[list[Link]] = [[] for _ in candidates.dialogues]
    for owner, unit, step, type, chance in zip(*(column.tolist() for column in columns), strict=True):
        links[owner].append(Link(unit - step - 1, unit, names[type], chance))
    return [replace(d, links=tuple(own), labelled=None) for d, own in zip(candidates.dialogues, links, strict=True)]


def choose_links(chances: np.ndarray, candidates: Candidates, structure: str, lifts: np.ndarray) -> np.ndarray:
    """The band of the links of a projective tree, of any tree, or of a graph."""
    links = chances[:, :-1]
    steps = _projective(links, candidates) if structure == "projective" else links.argmax(1)
    tree = (np.arange(candidates.reach) == steps[:, None]) & candidates.valid
    if structure != "graph":
        return tree
    no_parent = chances[:, -1:]
    return (tree & (links > no_parent)) | (candidates.valid & (_logit(links) + lifts > _WORTH_ADDING))


def calibrate(chances: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Platt scaling: the slope and intercept that fit held-out links best, by Newton's method."""
    inputs = np.stack([_logit(chances), np.ones(len(chances))], axis=1)
    line = np.zeros(2)
    for _ in range(25):
        fitted = 1 / (1 + np.exp(-inputs @ line))
        gradient = inputs.T @ (fitted - right) + _PRIOR * (line - [1, 0])
        curvature = inputs.T * (fitted * (1 - fitted)) @ inputs + _PRIOR * np.eye(2)
        line -= np.linalg.solve(curvature, gradient)
    return line


def confidence(chances: np.ndarray, calibration: np.ndarray) -> np.ndarray:
    """From a softmax's share to the chance that the link is right."""
    slope, intercept = calibration
    return 1 / (1 + np.exp(-slope * _logit(chances) - intercept))


def _logit(chances: np.ndarray) -> np.ndarray:
    chances = np.clip(chances.astype(np.float64), 1e-4, 1 - 1e-4)
    return np.log(chances / (1 - chances))


def _projective(links: np.ndarray, candidates: Candidates) -> np.ndarray:
    """The tree with the most links that are expected to be right. The band is a store's lower triangle, mirrored."""
    with IMPORTING:
        from jaxdisc.trees import numba_backend

    count = np.minimum(candidates.places, candidates.reach).astype(np.int32)
    first = (candidates.places - count).astype(np.int32)
    cells = links[:, ::-1][candidates.valid[:, ::-1]][None]
    parents, _ = numba_backend.decode(cells, first, count, np.ones(len(count), cells.dtype), candidates.starts, True)
    return candidates.places - parents[:, 0] - 1
