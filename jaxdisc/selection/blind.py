"""What users' selectors, transforms and decoders are given, which is never the gold that they are scored on."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np

from jaxdisc.selection.silver import SilverSweep
from jaxdisc.selection.table import Sweep
from jaxdisc_storage import Dialogue, InputError

_GOLD = ("correct", "gold", "last_correct", "f1")


class HiddenGoldError(InputError, AttributeError):
    """To `hasattr`, the attribute is simply not there."""


class BlindSweep(Sweep):
    """A selector's table: a sweep without `correct`, `gold`, `last_correct` and `f1`, in which every unit is scored.

    Attributes:
        labelled_table: The sweep of the labelled split, less any dialogue that is scored. None if that leaves none.
        silver_table: The sweep of the scored dialogues with the teacher's chances as gold. None without a teacher.
    """

    labelled_table: Sweep | None
    silver_table: SilverSweep | None

    def __init__(self, scored: Sweep, labelled: Sweep | None, silver: SilverSweep | None) -> None:
        # Even which units are labelled is gold: in a chat, those are the replies.
        shown = {name: getattr(scored, name) for name in ("ids", "layers", "by", "das", "links", "like_last", "units")}
        shown |= {"predicted": scored.links, "last_predicted": scored.units - 1, "silver_table": silver}
        apart = labelled and labelled._only(set(labelled.ids) - set(scored.ids))
        vars(self).update(deepcopy(shown), labelled_table=apart if apart and apart.labelled.any() else None)

    def __getattr__(self, name: str) -> Any:
        if name in _GOLD:
            raise HiddenGoldError(
                f"A selector cannot read `{name}`, which comes from the gold links that it is scored on. "
                f"Read `table.labelled_table.{name}`, which is of the labelled split."
            )
        raise AttributeError(f"A selector's table has no attribute {name!r}")

    @property
    def _has_gold(self) -> bool:
        return False


def without_gold(dialogue: Dialogue) -> Dialogue:
    return replace(dialogue, links=None, labelled=None, outside_replies=())


def taking_dialogue(function: Callable[..., Any]) -> Callable[[np.ndarray, Dialogue], Any]:
    """A transform or a decoder gets the dialogue if it has a parameter of that name, or needs a second argument."""
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:  # one that is written in C
        return lambda values, _: function(values)
    positional = [p for p in parameters.values() if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    if len(positional) > 1 and positional[1].default is inspect.Parameter.empty:
        return lambda values, dialogue: function(values, without_gold(dialogue))
    if "dialogue" in list(parameters)[1:]:
        return lambda values, dialogue: function(values, dialogue=without_gold(dialogue))
    return lambda values, _: function(values)
