"""Each message's few likeliest parents among those before it, by a fixed rule, and what the cues read of them."""

from functools import cached_property
from typing import Any

import numpy as np

from jaxdisc.parser.features.history import NOBODY, REACH, Window

CANDIDATES = 16  # of the REACH units before a dependent, so many are scored
RECENT = 40  # units, whose averages tell a busy channel from a meeting
SHORT = 3  # words
SECOND = 1_000

_SHARERS = 6  # a topic ties a unit to so many of the latest that have it
_DISTANCES = np.arange(1, REACH + 1)
_COLUMNS = np.arange(REACH, dtype=np.int32)
_NEARNESS = (-64 * np.log(_DISTANCES)).astype(np.int32) + np.int32(1_000) * (_DISTANCES <= 6)


class Earlier:
    """The REACH units before each new unit of a window. Arrays are (dependents, REACH), nearest first."""

    def __init__(self, window: Window) -> None:
        rows = window.rows
        self.places = np.arange(window.start, len(rows))[:, None]
        self.dependent = rows[window.start :, None]
        self.valid = self.dependent["place"] >= _DISTANCES
        self.earlier = self.places - np.minimum(_DISTANCES, self.dependent["place"])

        # For each unit, its speaker's next, or the end. Only one before the dependent may be looked at.
        self.next_own = np.full(len(rows) + 1, len(rows))
        own_before = np.arange(len(rows)) - rows["own_age"]
        follows = np.flatnonzero((rows["own_age"] > 0) & (own_before >= 0))
        self.next_own[own_before[follows]] = follows

        self.speaker = np.where(self.valid, rows["speaker"][self.earlier], NOBODY - 1)
        self.named = np.where(self.valid, rows["named"][self.earlier], NOBODY)
        self.asks = rows["asks"][self.earlier] & self.valid
        self.own = self.speaker == self.dependent["speaker"]
        self.to_dependent = self.named == self.dependent["speaker"]
        self.latest = (self.next_own[self.earlier] >= self.places) & self.valid  # of its speaker
        self.overlap = _overlap(window)

        long = (rows["length"] > SHORT)[self.earlier] & self.valid
        self.marks = np.array([self.own, long & ~self.own, long, self.asks, self.to_dependent]).view(np.int8)
        self.counts = self.marks.cumsum(axis=2, dtype=np.int8)  # from the dependent back to each unit

    def shortlist(self) -> np.ndarray:
        """(dependents, CANDIDATES): the columns most worth scoring, nearest first.

        Those are the near units, and further off those of the people concerned, questions, and those of like words.
        """
        dependent = self.dependent
        of_named = self.speaker == dependent["named"]
        of_contact = (self.speaker == dependent["partner"]) | (self.speaker == dependent["caller"])
        few_own, few_long = self.marks[:2] * (self.counts[:2] <= 3)  # its speaker's last 3, and others' last 3 long
        reasons = [
            (176, of_named),
            (96, of_named & self.latest),
            (112, few_own),
            (64, few_long),
            (144, self.own & self.latest),
            (96, self.to_dependent),
            (48, of_contact),
            (48, self.latest),
            (24, self.asks),
            (-40, (self.named != NOBODY) & ~self.to_dependent & ~self.own),
            (2, np.minimum(self.overlap, 72)),
            (10_000, self.valid),
        ]
        weights, marks = zip(*reasons, strict=True)
        merit = np.array(weights, np.float32) @ np.array(marks, np.float32).reshape(len(marks), -1)
        merit = merit.reshape(-1, REACH).astype(np.int32) + _NEARNESS

        order = _COLUMNS - 128 * merit  # no two are equal, and the low bits are the column
        order.sort(axis=1)
        best = order[:, :CANDIDATES] & 127
        best.sort(axis=1)
        return best


class Links:
    """The shortlisted links. `dependent` is (dependents, 1) of `ROW`, and the rest (dependents, CANDIDATES)."""

    def __init__(self, window: Window, band: Earlier) -> None:
        rows = window.rows
        self.band = band
        columns = band.shortlist()
        self._cells = columns + REACH * np.arange(len(columns))[:, None]
        self.distance = columns + 1
        self.places = self._pick(band.earlier)
        self.valid = self._pick(band.valid)
        self.dependent = band.dependent
        self.parent = rows.take(self.places)
        self.own = self._pick(band.own)
        between = (band.counts - band.marks).reshape(len(band.marks), -1).take(self._cells, axis=1)
        self.own_between, self.others_long_between, self.long_between = between[:3]
        self.questions_between, self.calls_between = between[3:]
        self.latest = self._pick(band.latest)
        self.overlap = self._pick(band.overlap)
        self.turns = self.dependent["turn"] - self.parent["turn"]
        self.timed = self.dependent["timed"] & self.parent["timed"]
        self.gap = (self.dependent["clock"] - self.parent["clock"]) * self.timed

        # The unit after the parent, and the next of the parent's speaker. Either may be the dependent.
        self.follower = rows.take(np.minimum(self.places + 1, band.places))
        sequel = np.minimum(band.next_own[self.places], band.places)
        self.sequel_names = np.where(self.latest, NOBODY, rows["named"][sequel])
        self.second_latest = ~self.latest & (band.next_own[sequel] >= band.places)
        self.speaker_before = band.speaker.take(self._cells + (self.distance < REACH))

        # (dependents, CANDIDATES, REACH): which units are by the parent's speaker, and which name them
        speaker = self.parent["speaker"][:, :, None]
        by_speaker = band.speaker[:, None] == speaker
        to_speaker = band.named[:, None] == speaker
        marks = np.zeros((len(columns), 5, REACH), np.float32)
        marks[:, 0] = band.valid
        marks[:, 1] = band.to_dependent
        marks[:, 2] = band.overlap
        marks[:, 3, :-1] = band.own[:, 1:]
        marks[:, 4, 1:] = band.own[:, :-1]
        totals = (marks @ by_speaker.astype(np.float32).transpose(0, 2, 1)).transpose(1, 0, 2)
        self.speaker_units, self.speaker_calls, self.speaker_overlap, self.speaker_follows, self.speaker_leads = totals
        self.speaker_age = by_speaker.argmax(axis=2) + 1
        self.called_age = np.where(to_speaker.any(axis=2), to_speaker.argmax(axis=2), REACH) + 1

    def _pick(self, band: np.ndarray) -> np.ndarray:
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

        sums = np.zeros((6, len(rows) + 1), np.int64)  # of whole numbers, and so exact
        sums[:, 1:] = [
            rows["opens_turn"],
            rows["named"] != NOBODY,
            rows["asks"],
            rows["length"] <= SHORT,
            rows["length"],
            np.minimum(rows["pause"], 600 * SECOND),
        ]
        sums = sums.cumsum(axis=1)
        means = (sums.take(stop, axis=1) - sums.take(start, axis=1)) / self.size
        self.opens_turn, self.names, self.asks, self.short, self.length, self.pause = means


class Shortlist:
    """Of a window's new messages."""

    def __init__(self, window: Window) -> None:
        self.window = window
        self.cues: dict[Any, np.ndarray] = {}  # that a stage has worked out, for the next

    @cached_property
    def links(self) -> Links:
        return Links(self.window, Earlier(self.window))

    @cached_property
    def recent(self) -> Recent:
        return Recent(self.window, self.links.band)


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
