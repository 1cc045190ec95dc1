"""Which back end decodes on the CPU. Both give the same results.

Numba's is ten times as fast as NumPy's, but takes most of a second to load, and several to compile the first time.
So NumPy serves until a process has given it about half a second of work.
"""

import sys
from types import ModuleType

import numpy as np

from jaxdisc.import_lock import IMPORTING
from jaxdisc.trees import numpy_backend

# Work is counted in steps of the recurrence, of which NumPy takes one or two billion a second.
_MOST_STEPS = 6e8
_STEPS_A_CELL = 8  # reading and shifting a score
_STEPS_A_WIDTH = 100_000  # the calls to NumPy for one width of one length of dialogue

_steps_taken = 0.0


def backend_for(units: np.ndarray, heads: int) -> ModuleType:
    """`numpy_backend` or `numba_backend`, for one call on dialogues of so many `units`."""
    global _steps_taken
    _steps_taken += _steps(units, heads)
    return current_backend()


def expect(units: np.ndarray, heads: int) -> None:
    """Of a job that comes in several calls. If it needs Numba, none of it should wait for NumPy."""
    if _steps_taken + _steps(units, heads) > _MOST_STEPS:
        _numba_backend()


def current_backend() -> ModuleType:
    return _numba_backend() if _steps_taken > _MOST_STEPS or "numba" in sys.modules else numpy_backend


def _steps(units: np.ndarray, heads: int) -> float:
    n = units.astype(np.float64)
    return heads * float((n**3 / 6 + _STEPS_A_CELL * n**2).sum()) + _STEPS_A_WIDTH * sum(set(units.tolist()))


def _numba_backend() -> ModuleType:
    with IMPORTING:
        from jaxdisc.trees import numba_backend

    return numba_backend
