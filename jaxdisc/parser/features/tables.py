"""Cues are looked up by name. So one may be added anywhere, but what a name stands for must never change."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

CUE_STEPS = 16  # a shortlist's cue is a whole number of sixteenths, which fits a byte

T = TypeVar("T")


class UnknownCueError(Exception):
    """A stage reads a cue that this jaxdisc does not have. The argument is its name."""


def looked_up(known: Mapping[str, T], names: Iterable[str]) -> list[T]:
    try:
        return [known[name] for name in names]
    except KeyError as error:
        raise UnknownCueError(*error.args) from None


class Amount(NamedTuple):
    """A cue that is `scale` · log(1 + amount / `per`) + `shift`, which keeps it near 0."""

    amount: Callable[[Any], np.ndarray]
    per: float = 1
    scale: float = 1
    shift: float = 0


Cue = Callable[[Any], np.ndarray] | Amount


class Table:
    """Computes some cues. It takes all logarithms at once: for one message, time goes by the calls to NumPy."""

    def __init__(self, known: dict[str, Cue], names: Sequence[str]) -> None:
        cues = dict(zip(names, looked_up(known, names), strict=True))
        self._functions = [cue.amount if isinstance(cue, Amount) else cue for cue in cues.values()]
        logs = {place: cue[1:] for place, cue in enumerate(cues.values()) if isinstance(cue, Amount)}
        self._logs = np.array(list(logs), int)
        self._per, self._scale, self._shift = np.array(list(logs.values()), np.float32).reshape(-1, 3).T[..., None]

    def of(self, subject: Any, shape: tuple[int, ...]) -> np.ndarray:
        """(*shape, cues), in sixteenths."""
        cues = np.empty((len(self._functions), *shape), np.float32)
        for place, function in enumerate(self._functions):
            cues[place] = function(subject)

        cues = cues.reshape(len(cues), -1)
        cues[self._logs] = np.log(cues[self._logs] / self._per + 1) * self._scale + self._shift
        cues *= CUE_STEPS
        np.rint(cues, out=cues)
        np.minimum(cues, 127, out=cues)  # no cue is below -8
        return cues.astype(np.int8).T.reshape(*shape, -1)
