"""The best tree of forward links where links may cross, as they do in a tangled chat."""

import numpy as np


def greedy(scores: np.ndarray) -> np.ndarray:
    """Each unit's best earlier parent, as `eisner` gives them. Ties go to the nearest, and NaN is never linked.

    >>> greedy(np.array([[0, 1, 5, 0], [0, 0, 2, 9], [0, 0, 0, 1], [0, 0, 0, 0]])).tolist()
    [-1, 0, 0, 1]
    """
    parents = np.full(scores.shape[:-1], -1, np.int32)
    for unit in range(1, scores.shape[-1]):
        nearest_first = np.fmax(scores[..., unit - 1 :: -1, unit], -np.inf)
        parents[..., unit] = np.where(nearest_first.max(-1) > -np.inf, unit - 1 - nearest_first.argmax(-1), -1)
    return parents
