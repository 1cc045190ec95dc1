"""Eisner's algorithm: the projective tree of highest total score.

Links point forward only, so Eisner's four charts collapse to one. With S[i, m] the score of the link i → m, the best
subtree under unit i that covers the units i to j scores

    C[i, i] = 0,    C[i, j] = max over m in (i, j] of (C[i, m-1] + S[i, m]) + C[m, j]

where m is i's last child, the smallest on a tie. The whole tree is C[0, n-1], after n³/6 steps. `numba_backend` and
`numpy_backend` fill the chart on the CPU, and `jax_backend` on any device.
"""

import sys
from typing import Any

import numpy as np

from jaxdisc.import_lock import IMPORTING
from jaxdisc.trees.cpu import backend_for
from jaxdisc_storage import InputError


def eisner(scores: Any) -> Any:
    """The best projective tree of forward links.

    Unit 0 is the root, with parent -1. Only scores above the diagonal are read. Ties take the smallest last
    child, so equal scores give a chain. A pair scored NaN or -inf is never linked; where that leaves no
    tree, as few units as possible get -1. So padding a matrix with NaN does not change its tree.

    Args:
        scores: (..., n, n), indexed [parent, dependent].

    Returns:
        Each unit's parent, as (..., n). A JAX array gives a JAX array, under `jit` and `vmap` too; anything else
        gives a NumPy array.

    >>> eisner([[0, 1, 5], [0, 0, 2], [0, 0, 0]]).tolist()
    [-1, 0, 0]
    """
    # Whoever holds a JAX array has imported JAX to the end. Another thread may be halfway through.
    is_jax = isinstance(scores, getattr(sys.modules.get("jax"), "Array", ()))
    if not is_jax:
        scores = np.asarray(scores)
    if scores.ndim < 2 or scores.shape[-2] != scores.shape[-1]:
        raise InputError(f"eisner needs scores of shape (..., n, n), not {scores.shape}.")
    if is_jax:
        with IMPORTING:
            from jaxdisc.trees.jax_backend import decode

        return decode(scores)
    parents, _ = decode_dense(scores, lower=False)
    return parents.T.reshape(scores.shape[:-1])


def decode_dense(scores: np.ndarray, lower: bool) -> tuple[np.ndarray, np.ndarray]:
    """Parents (n, matrices) and total scores (1, matrices) of (..., n, n) scores."""
    *batch, n, _ = scores.shape
    dtype = np.float64 if scores.dtype == np.float64 else np.float32  # as in JAX
    cells = np.ascontiguousarray(scores, dtype).reshape(np.prod(batch, dtype=int), n * n)
    first = np.zeros(n, np.int32)
    count = np.full(n, n, np.int32)
    return backend_for(np.array([n]), len(cells)).decode(
        cells, first, count, np.ones(n, dtype), np.array([0, n]), lower
    )
