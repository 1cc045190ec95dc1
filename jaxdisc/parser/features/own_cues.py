"""A user's own cues: functions of a candidate parent and its dependent."""

from collections.abc import Callable, Mapping

import numpy as np

from jaxdisc.parser.batch import Batch
from jaxdisc.parser.features.band_cues import CUES
from jaxdisc_storage import InputError, Unit

OwnCues = Mapping[str, Callable[[Unit, Unit], float | None]]

_LARGEST = 10_000  # or float16 could hold neither a cue's mean nor its weights


def checked_cues(cues: OwnCues | None) -> OwnCues:
    """A copy, so that the caller's later changes reach no parser."""
    if cues is None:
        return {}
    if not isinstance(cues, Mapping) or not all(isinstance(name, str) and callable(cues[name]) for name in cues):
        raise InputError("Give `cues` as a dict from each cue's name to a function of a parent and a dependent.")
    return dict(cues)


def check_names_are_new(cues: OwnCues) -> None:
    if taken := [name for name in cues if name in CUES]:
        raise InputError(f"jaxdisc has a cue named {taken[0]!r} itself. Give yours another name.")


def own_cue_values(batch: Batch, reach: int, cues: OwnCues) -> np.ndarray:
    """(units, reach, cues), NaN where a function gives None."""
    values = np.zeros((len(batch.units), reach, len(cues)), np.float32)
    for column, (name, cue) in enumerate(cues.items()):
        for row, step in np.argwhere(batch.band(reach)).tolist():
            try:
                value = cue(batch.units[row - step - 1], batch.units[row])
            except Exception as error:
                error.add_note(f"In the cue {name!r}, for {_link_name(batch, row, step)}.")
                raise
            if not _is_usable(value):
                raise InputError(
                    f"The cue {name!r} gives {value!r:.40} for {_link_name(batch, row, step)}. It must give True, "
                    f"False, None or a number within ±{_LARGEST:,}: of a larger one, take the logarithm."
                )
            values[row, step, column] = np.nan if value is None else value
    return values


def _is_usable(value: object) -> bool:
    if isinstance(value, int | float | np.integer | np.floating):
        return not abs(float(value)) > _LARGEST  # NaN is a value that is not known
    return value is None or isinstance(value, np.bool_)


def _link_name(batch: Batch, row: int, step: int) -> str:
    stretch = batch.stretches[batch.owners[row]]
    unit = stretch.start + batch.places[row]
    return f"the units {unit - step - 1} and {unit} of {stretch.key!r}"
