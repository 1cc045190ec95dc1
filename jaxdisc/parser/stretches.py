"""Long logs in stretches, so that parsing needs bounded memory, and fitting takes time by the labels."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from jaxdisc.corpus.links import known_links
from jaxdisc.parser.chart import UNKNOWN
from jaxdisc_storage import Dialogue
from jaxdisc_storage.matrices import MAX_UNITS

# The units on either side of a stretch's core, which are there for what they say of it.
BEFORE = 300
AFTER = 100
_CORE = MAX_UNITS - BEFORE - AFTER


@dataclass(frozen=True, slots=True, repr=False)
class Stretch(Dialogue):
    """A log or a part of it, under the log's id. Its units count from 0."""

    start: int = 0  # its first unit's number in the log
    core: range = range(0)  # the log's units that it is for
    continues: bool = False  # whether it is read on from the stretch before it, rather than afresh
    known: np.ndarray | None = field(default=None, compare=False)  # as a chart has it

    @classmethod
    def whole(cls, log: Dialogue) -> "Stretch":
        return cls(log.id, log.split, log.units, log.links, log.labelled, core=range(len(log.units)))

    def part(self, start: int, stop: int, core: range, continues: bool = False) -> "Stretch":
        """Some of its units, without links."""
        known = None if self.known is None else self.known[start:stop]
        return Stretch(
            self.id, self.split, self.units[start:stop], None, None, self.start + start, core, continues, known
        )

    def blocks(self, size: int) -> Iterator["Stretch"]:
        """For a parser that looks only backward, and so can read on from one to the next."""
        return (self.part(start, start + size, self.core, start > 0) for start in range(0, len(self.units), size))


def for_parsing(log: Dialogue, looks_ahead: bool, use_known: bool) -> list[Stretch]:
    """Stretches whose cores cover the log. A stage sees none of its links but those that `use_known` lets in."""
    size = len(log.units)
    whole = Stretch(log.id, log.split, log.units, core=range(size), known=known_steps(log) if use_known else None)
    if size <= MAX_UNITS or not looks_ahead:
        return [whole]
    return [_around(whole, range(size)[start : start + _CORE]) for start in range(0, size, _CORE)]


def for_fitting(log: Dialogue) -> list[Stretch]:
    """The stretches around the labelled units, with their labels. The whole log where that saves nothing."""
    labelled = np.array(sorted(log.labelled_units))
    runs = np.split(labelled, 1 + np.flatnonzero(np.diff(labelled) > BEFORE + AFTER))
    spans = [range(run[0], run[-1] + 1) for run in runs]
    cores = [span[start : start + _CORE] for span in spans for start in range(0, len(span), _CORE)]
    whole = Stretch.whole(log)
    stretches = [_around(whole, core) for core in cores]
    if len(stretches[0].units) == len(log.units) and len(stretches) == 1:
        return [whole]
    return [_with_labels(stretch, log, labelled) for stretch in stretches]


def known_steps(log: Dialogue) -> np.ndarray:
    steps = np.full(len(log.units), UNKNOWN, np.int32)
    known = known_links(log)
    steps[list(known)] = [0 if link is None else unit - link.parent for unit, link in known.items()]
    return steps


def _around(log: Stretch, core: range) -> Stretch:
    return log.part(max(core.start - BEFORE, 0), core.stop + AFTER, core)


def _with_labels(stretch: Stretch, log: Dialogue, labelled: np.ndarray) -> Stretch:
    """A parent outside the stretch becomes its first or last unit. No parser reaches that, so it is still missed."""
    links = []
    for link in log.links or ():
        if link.dependent in stretch.core:
            parent = min(max(link.parent - stretch.start, 0), len(stretch.units) - 1)
            links.append(replace(link, parent=parent, dependent=link.dependent - stretch.start))
    inside = labelled[(labelled >= stretch.core.start) & (labelled < stretch.core.stop)]
    return replace(stretch, links=tuple(links), labelled=tuple((inside - stretch.start).tolist()))
