"""Each message's few likeliest parents among those before it, by a fixed rule, and what the cues read of them."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from jaxdisc.parser.features.history import NOBODY, REACH, Window
from jaxdisc.parser.features.tables import looked_up

RECENT = 40  # units, whose averages tell a busy channel from a meeting
SHORT = 3  # words
SECOND = 1_000

_ROLES = ("speaker", "named", "partner", "caller")
_SHARERS = 6  # a topic ties a unit to so many of the latest that have it
_DISTANCES = np.arange(1, REACH + 1)
_COLUMNS = np.arange(REACH, dtype=np.int32)
_NEARNESS = (-64 * np.log(_DISTANCES)).astype(np.int32)
_GRAM_SHARERS = 12  # a run of characters that more units within reach have says nothing
_GRAM_POINTS = np.rint(np.log(REACH / np.arange(1, _GRAM_SHARERS + 1)) ** 2)  # by how many have it


class Rule(NamedTuple):
    """Which of the REACH units before a dependent are scored."""

    size: int
    weights: Mapping[str, int]  # of `REASONS`, by name


class Earlier:
    """The REACH units before each new unit of a window. Arrays are (dependents, REACH), nearest first."""

    def __init__(self, window: Window) -> None:
        rows = window.rows
        self.places = np.arange(window.start, len(rows))[:, None]
        self.dependent = rows[window.start :, None]
        self.valid = self.dependent["place"] >= _DISTANCES
        self.window = window

        # For each unit, its speaker's next, or the end. Only one before the dependent may be looked at.
        self.next_own = np.full(len(rows) + 1, len(rows))
        own_before = np.arange(len(rows)) - rows["own_age"]
        follows = np.flatnonzero((rows["own_age"] > 0) & (own_before >= 0))
        self.next_own[own_before[follows]] = follows

        # Small numbers stand for people here, since they compare faster than hashes. 0 is nobody.
        people = np.concatenate([[NOBODY], *(rows[role] for role in _ROLES)])
        numbers = np.unique(people, return_inverse=True)[1].astype(np.int16)
        self.people = dict(zip(_ROLES, (numbers[1:] - numbers[0]).reshape(len(_ROLES), -1), strict=True))
        self.its = {role: own[window.start :, None] for role, own in self.people.items()}  # the dependent's
        self.speaker = np.where(self.valid, self.of(self.people["speaker"]), np.int16(-(2**15)))
        self.named = self.of(self.people["named"]) * self.valid
        self.asks = self.of(rows["asks"]) & self.valid
        self.own = self.speaker == self.its["speaker"]
        self.to_dependent = self.named == self.its["speaker"]
        self.latest = (self.of(self.next_own[:-1]) >= self.places) & self.valid  # of its speaker

        long = self.of(rows["length"] > SHORT) & self.valid
        self.marks = np.array([self.own, long & ~self.own, long, self.asks, self.to_dependent]).view(np.int8)
        self.counts = self.marks.cumsum(axis=2, dtype=np.int8)  # from the dependent back to each unit

    def of(self, by_unit: np.ndarray) -> np.ndarray:
        """From (units,) to a view, whose cells mean nothing outside `valid`."""
        padded = np.concatenate([by_unit[-2::-1], np.zeros(REACH, by_unit.dtype)])
        size = padded.itemsize
        last = len(by_unit) - 1 - self.window.start
        return np.ndarray(self.valid.shape, padded.dtype, padded, last * size, (-size, size))

    @cached_property
    def overlap(self) -> np.ndarray:
        return _overlap(self.window)

    @cached_property
    def likeness(self) -> np.ndarray:
        return _likeness(self.window)

    @cached_property
    def replies(self) -> np.ndarray:
        """How many known replies each has had before the dependent."""
        rows = self.window.rows
        replying = np.flatnonzero(rows["parent_age"])[:, None]
        parents = replying - rows["parent_age"][replying]
        dependents = replying + _DISTANCES  # that see such a reply
        seen = (dependents >= self.window.start) & (dependents < len(rows)) & (dependents - parents <= REACH)
        cells = (dependents - self.window.start) * REACH + dependents - parents - 1
        return np.bincount(cells[seen], minlength=self.valid.size).reshape(self.valid.shape) * self.valid

    def shortlist(self, rule: Rule) -> np.ndarray:
        """(dependents, candidates): the columns most worth scoring, nearest first."""
        merit = self.valid * np.int32(100_000)
        for reason, weight in zip(looked_up(REASONS, rule.weights), rule.weights.values(), strict=True):
            merit += reason(self) * np.int32(weight)
        order = _COLUMNS - 128 * merit  # no two are equal, and the low bits are the column
        order.sort(axis=1)
        best = order[:, : rule.size] & 127
        best.sort(axis=1)
        return best


# For a place on the shortlist. Each gives whole numbers, so that a tie is one on any processor.
REASONS: dict[str, Callable[[Earlier], np.ndarray]] = {
    "nearness": lambda _: _NEARNESS,
    "within 4": lambda _: _DISTANCES <= 4,
    "within 6": lambda _: _DISTANCES <= 6,
    "by the named": lambda e: e.speaker == e.its["named"],
    "the latest of the named": lambda e: (e.speaker == e.its["named"]) & e.latest,
    "its speaker's last 3": lambda e: e.own & (e.counts[0] <= 3),
    "others' last 3 long": lambda e: e.marks[1] * (e.counts[1] <= 3),
    "its speaker's latest": lambda e: e.own & e.latest,
    "names its speaker": lambda e: e.to_dependent,
    "by a contact": lambda e: (e.speaker == e.its["partner"]) | (e.speaker == e.its["caller"]),
    "somebody's latest": lambda e: e.latest,
    "asks": lambda e: e.asks,
    "names a third": lambda e: (e.named != 0) & ~e.to_dependent & ~e.own,
    "words shared": lambda e: np.minimum(e.overlap, 72).astype(np.int32),
    "likeness": lambda e: np.sqrt(e.likeness).astype(np.int32),
    "own units between": lambda e: np.minimum(e.counts[0], 3),
    "long": lambda e: e.marks[2],
    "the known parent": lambda e: e.dependent["parent_age"] == _DISTANCES,
}


class Links:
    """The shortlisted links. `dependent` is (dependents, 1) of `ROW`, and the rest (dependents, candidates)."""

    def __init__(self, window: Window, band: Earlier, rule: Rule) -> None:
        rows = window.rows
        self.band = band
        columns = band.shortlist(rule)
        self._cells = columns + REACH * np.arange(len(columns))[:, None]
        self.distance = columns + 1
        self.places = band.places - np.minimum(self.distance, band.dependent["place"])
        self.valid = self.pick(band.valid)
        self.dependent = band.dependent
        self.parent = rows.take(self.places)
        self.own = self.pick(band.own)
        between = (band.counts - band.marks).reshape(len(band.marks), -1).take(self._cells, axis=1)
        self.own_between, self.others_long_between, self.long_between = between[:3]
        self.questions_between, self.calls_between = between[3:]
        self.latest = self.pick(band.latest)
        self.turns = self.dependent["turn"] - self.parent["turn"]
        self.timed = self.dependent["timed"] & self.parent["timed"]
        self.gap = (self.dependent["clock"] - self.parent["clock"]) * self.timed

        # The unit after the parent, and the next of the parent's speaker. Either may be the dependent.
        self.follower = rows.take(np.minimum(self.places + 1, band.places))
        sequel = np.minimum(band.next_own[self.places], band.places)
        self.sequel_names = np.where(self.latest, NOBODY, rows["named"][sequel])
        self.second_latest = ~self.latest & (band.next_own[sequel] >= band.places)
        self.follows_own = band.own.take(self._cells + (self.distance < REACH))

        # (dependents, candidates, REACH): which units are by the parent's speaker, and which name them
        self.speaker = band.people["speaker"][self.places][:, :, None]
        by_speaker = band.speaker[:, None] == self.speaker
        self.speaker_age = by_speaker.argmax(axis=2) + 1
        self.called_age = first_place(band.named[:, None] == self.speaker)
        marks = np.zeros((len(columns), 8, REACH), np.float32)
        for row, values in enumerate(
            [band.valid, band.to_dependent, band.overlap, band.likeness, band.asks, band.named != 0]
        ):
            marks[:, row] = values
        marks[:, 6, :-1] = band.own[:, 1:]
        marks[:, 7, 1:] = band.own[:, :-1]
        totals = (marks @ by_speaker.astype(np.float32).transpose(0, 2, 1)).transpose(1, 0, 2).copy()
        self.speaker_units, self.speaker_calls, self.speaker_overlap, self.speaker_likeness = totals[:4]
        self.speaker_questions, self.speaker_names, self.speaker_follows, self.speaker_leads = totals[4:]

    @cached_property
    def overlap(self) -> np.ndarray:
        return self.pick(self.band.overlap)

    @cached_property
    def likeness(self) -> np.ndarray:
        return self.pick(self.band.likeness)

    def pick(self, band: np.ndarray) -> np.ndarray:
        """The candidates' cells of a (dependents, REACH) array."""
        return band.take(self._cells)


class Recent:
    """Averages over each dependent and the units just before it. All are (dependents,)."""

    def __init__(self, window: Window, band: Earlier) -> None:
        rows = window.rows
        self.band = band
        stop = band.places[:, 0] + 1
        self.size = np.minimum(band.dependent["place"][:, 0] + 1, RECENT)
        start = stop - self.size

        self._rows, self._start, self._stop = rows, start, stop

    def mean(self, of: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Of a function of the rows. It must give whole numbers, whose sums are exact."""
        sums = np.zeros(len(self._rows) + 1, np.int64)
        of(self._rows).cumsum(out=sums[1:])
        return (sums[self._stop] - sums[self._start]) / self.size


class Shortlist:
    """Of a window's new messages."""

    def __init__(self, window: Window, rule: Rule) -> None:
        self.window = window
        self.rule = rule
        self.cues: dict[Any, np.ndarray] = {}  # that a stage has worked out, for the next

    @cached_property
    def links(self) -> Links:
        return Links(self.window, Earlier(self.window), self.rule)

    @cached_property
    def recent(self) -> Recent:
        return Recent(self.window, self.links.band)


def first_place(marked: np.ndarray) -> np.ndarray:
    """Along the last axis, from 1; past its end if none is marked."""
    first = marked.argmax(axis=-1)
    return np.where((first > 0) | marked[..., 0], first, marked.shape[-1]) + 1


def _overlap(window: Window) -> np.ndarray:
    """(dependents, REACH): the topics that two units share, in whole points.

    A topic counts more the rarer it is in the vocabulary, and the fewer of the units within reach have it.
    """
    dependents = len(window.rows) - window.start
    order = window.topics.argsort(kind="stable")
    topics = window.topics[order]
    owners = window.owners[order]

    new = np.flatnonzero(owners >= window.start)[:, None]
    before = new - np.arange(1, _SHARERS + 1)
    distances = owners[new] - owners.take(before, mode="clip")
    reach = np.minimum(window.rows["place"][owners[new]], REACH)
    shared = (before >= 0) & (topics.take(before, mode="clip") == topics[new]) & (distances <= reach)
    points = 36 * (topics[new] & 3) // (shared.sum(axis=1, keepdims=True) + 2)

    cells = (owners[new] - window.start) * REACH + distances - 1
    sums = np.bincount(cells[shared], (points * shared)[shared], dependents * REACH)
    return sums.astype(np.float32).reshape(dependents, REACH)


def _likeness(window: Window) -> np.ndarray:
    """(dependents, REACH): the runs of characters that two units share, in whole points. A rarer one counts more."""
    keys = window.grams << 24 | window.gram_owners
    keys.sort()
    keys = keys[np.append(True, keys[1:] != keys[:-1])[: len(keys)]]
    owners = keys & (2**24 - 1)
    new = np.flatnonzero(owners >= window.start)
    reach = np.minimum(window.rows["place"], REACH)
    sharers = new - keys.searchsorted(keys[new] - reach[owners[new]])
    sharers *= sharers <= _GRAM_SHARERS

    later = new.repeat(sharers)
    earlier = np.arange(len(later)) + (new - sharers.cumsum()).repeat(sharers)
    cells = (owners[later] - window.start) * REACH + owners[later] - owners[earlier] - 1
    sums = np.bincount(cells, _GRAM_POINTS[sharers - 1].repeat(sharers), (len(window.rows) - window.start) * REACH)
    return sums.astype(np.float32).reshape(-1, REACH)
