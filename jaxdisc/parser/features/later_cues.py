"""The cues of a shortlist that read an earlier stage's links, and the messages that follow."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided, sliding_window_view

from jaxdisc.parser.features.history import NOBODY, REACH
from jaxdisc.parser.features.shortlist import SECOND, Links, first_place
from jaxdisc.parser.features.tables import Amount, Cue

AHEAD = 40  # how many later units are looked at
_LARGE_THREAD = 40  # units


class FirstPass(NamedTuple):
    """What the earlier stage made of a shortlist. A message is a row."""

    facts: np.ndarray  # (rows,) of `history.ROW`
    parents: np.ndarray  # (rows, candidates), as rows
    valid: np.ndarray
    log_chances: np.ndarray  # (rows, candidates + 1)
    links: Links


class Future:
    """Each unit, with what follows it and what the first pass made of that. Arrays are (units,) unless noted."""

    def __init__(self, first: FirstPass) -> None:
        self.facts = first.facts
        self.places = np.arange(len(first.facts))
        ends = np.flatnonzero(np.append(first.facts["place"][1:], 0) == 0)
        self.remaining = ends[ends.searchsorted(self.places)] - self.places  # in its own log
        self.next = first.facts[np.minimum(self.places + 1, self.places[-1])]
        self.has_next = self.remaining > 0

        # (units, REACH + 2): column k is about the unit k places on. People have the numbers of `Earlier`.
        in_log = np.arange(REACH + 2) <= self.remaining[:, None]
        self.speakers, self.named = (
            np.where(in_log, sliding_window_view(np.pad(first.links.band.people[role], (0, REACH + 1)), REACH + 2), 0)
            for role in ("speaker", "named")
        )
        self.own = self.speakers == self.speakers[:, :1]

        # The chance that the unit k places on hangs from this one.
        parents, valid = first.parents, first.valid
        self.chances = np.exp(first.log_chances[:, :-1]) * valid
        self.root = np.exp(first.log_chances[:, -1])
        self.children = np.zeros(in_log.shape, np.float32)
        self.children[parents[valid], (self.places[:, None] - parents)[valid]] = self.chances[valid]

        self.own_next = first_place(self.own[:, 1 : AHEAD + 1])


class FirstThreads:
    """The threads that the first pass's likeliest links make. Arrays are (units,)."""

    def __init__(self, first: FirstPass) -> None:
        units = len(first.facts)
        best = first.log_chances.argmax(axis=1)
        linked = (best < first.valid.shape[1]) & first.valid[:, 0]
        self.parent = np.where(linked, first.parents[np.arange(units), best % first.valid.shape[1]], -1)

        starts = list(range(units))
        sizes = [1] * units
        following = [units] * units
        latest: dict[int, int] = {}  # by thread
        for unit, parent in enumerate(self.parent.tolist()):
            if parent >= 0:
                starts[unit] = starts[parent]
                before = latest[starts[unit]]
                sizes[unit] = sizes[before] + 1
                following[before] = unit
            latest[starts[unit]] = unit
        self.start = np.array(starts, np.int32)  # the first unit of its thread
        self.size = np.array(sizes)  # of its thread so far
        self.following = np.array(following)  # the next unit of its thread, or the end


class Surroundings:
    """The candidate links among the first pass's others. Arrays are (units, candidates) unless noted."""

    def __init__(self, first: FirstPass, future: Future) -> None:
        self.first = first
        self.future = future
        self.threads = FirstThreads(first)
        self.parents = first.parents
        self.places = future.places[:, None]
        self.distance = np.maximum(self.places - self.parents, 1)
        self.speaker = first.facts["speaker"][:, None]
        self.parents_speaker = first.facts["speaker"][self.parents]
        self.thread = self.threads.start[self.parents]

        # (units, candidates, AHEAD): which of the units after the dependent are by the parent's speaker, or name them
        ahead = slice(1, AHEAD + 1)
        by_parent = future.speakers[:, None, ahead] == first.links.speaker
        to_parent = future.named[:, None, ahead] == first.links.speaker
        self.parent_next = first_place(by_parent)
        marks = np.stack([future.children[:, ahead], future.named[:, ahead] == future.speakers[:, :1]], axis=2)
        self.parents_replies, self.parents_calls = np.moveaxis(by_parent.astype(np.float32) @ marks, 2, 0)
        self.own_calls = (to_parent.astype(np.float32) @ future.own[:, ahead, None].astype(np.float32))[..., 0]

        # How many children the parent is expected to have before the dependent, and after it
        self.cumulated = future.children.cumsum(axis=1)
        self.siblings = self._before_and_after(self.cumulated)
        self.others_replies = self._before_and_after((future.children * ~future.own).cumsum(axis=1))

    def _before_and_after(self, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        cells = self.parents * sums.shape[1] + self.distance
        return sums.take(cells - 1), sums[:, -1][self.parents] - sums.take(cells)

    @cached_property
    def own_siblings(self) -> tuple[np.ndarray, np.ndarray]:
        """The same, of those by the dependent's speaker: sums along the links that share a parent and that speaker."""
        groups = (self.parents << 16 | self.future.speakers[:, :1].view(np.uint16)).ravel()
        ordered = np.sort(groups << 24 | np.arange(groups.size))
        order = ordered & (2**24 - 1)
        sums = np.append(0, self.future.chances.take(order).cumsum(dtype=np.float64))
        bounds = np.flatnonzero(np.diff(ordered >> 24, prepend=-1, append=-1))
        found = np.empty((2, groups.size))
        found[0, order] = sums[:-1] - sums[bounds[:-1]].repeat(np.diff(bounds))
        found[1, order] = sums[bounds[1:]].repeat(np.diff(bounds)) - sums[1:]
        return tuple(found.reshape(2, *self.parents.shape))

    def crossings(self) -> np.ndarray:
        """How many links from after the dependent are expected to end between it and the parent."""
        open_ends = np.pad(self.cumulated[:, -1:] - self.cumulated, ((REACH, 0), (0, 0)))
        row, cell = open_ends.strides  # [j, k] is then of the unit k + 1 before j, for its children after j
        passed = as_strided(open_ends[REACH - 1 :, 1:], (len(self.places), REACH), (row, cell - row))
        return self.first.links.pick(passed.cumsum(axis=1) - passed)

    def thread_chance(self) -> np.ndarray:
        together = (self.thread[:, :, None] == self.thread[:, None, :]).astype(np.float32)
        return (together @ self.future.chances[..., None])[..., 0]

    @cached_property
    def of_thread(self) -> np.ndarray:
        """Over the units before the dependent that are in the parent's thread: their likeness, and its speaker's."""
        band = self.first.links.band
        within = (band.of(self.threads.start)[:, None] == self.thread[..., None]).astype(np.float32)
        return np.moveaxis(within @ np.stack([band.likeness, band.own], axis=2), 2, 0)

    def likeness_to(self, steps: np.ndarray | int) -> np.ndarray:
        """Of the parent and the unit so many places after the dependent."""
        steps = np.broadcast_to(steps, self.future.places.shape)[:, None]
        exists = (steps <= self.future.remaining[:, None]) & (self.distance + steps <= REACH)
        return (
            self.first.links.band.likeness[(self.places + steps) * exists, (self.distance + steps - 1) * exists]
            * exists
        )

    def likeness_of_reply(self) -> np.ndarray:
        """Of the dependent and the next unit of the parent's speaker."""
        steps = self.parent_next
        exists = steps <= AHEAD
        return self.first.links.band.likeness[(self.places + steps) * exists, steps - 1] * exists

    def has_thread_of(self, units: np.ndarray, exist: np.ndarray) -> np.ndarray:
        """Whether the parent is in the thread of some other unit, one for each dependent."""
        return (self.thread == self.threads.start.take(units, mode="clip")[:, None]) & exist[:, None]

    def speaker_of(self, units: np.ndarray) -> np.ndarray:
        """Nobody for -1."""
        return np.append(self.first.facts["speaker"], NOBODY)[units]

    def next_named(self, steps: np.ndarray) -> np.ndarray:
        """Whom the unit so many places on names, if that is within sight."""
        return np.where(steps <= AHEAD, self.first.facts["named"].take(self.places + steps, mode="clip"), NOBODY)


def _is_third(person: np.ndarray, links: Surroundings) -> np.ndarray:
    return (person != NOBODY) & (person != links.speaker) & (person != links.parents_speaker)


# Each takes a `Future`.
UNIT_CUES: dict[str, Cue] = {
    "units after": Amount(lambda f: np.minimum(f.remaining, AHEAD), shift=-3),
    "its speaker goes on": lambda f: f.own[:, 1],
    "the next names its speaker": lambda f: f.named[:, 1] == f.speakers[:, 0],
    "the next asks": lambda f: f.next["asks"] & f.has_next,
    "words of the next": Amount(lambda f: f.next["length"] * f.has_next, shift=-2),
    "pause after": Amount(lambda f: f.next["pause"] * f.has_next, per=SECOND, scale=0.5),
    "units until its speaker speaks": Amount(lambda f: f.own_next, shift=-2),
    "its speaker's units ahead": Amount(lambda f: f.own[:, 1 : AHEAD + 1].sum(axis=1), shift=-1),
    "chance of no parent": lambda f: 2 * f.root,
    "chance of its likeliest parent": lambda f: 2 * f.chances.max(axis=1) - 1,
    "own children": Amount(lambda f: (f.children * f.own).sum(axis=1), scale=2),
    "others' children": Amount(lambda f: (f.children * ~f.own).sum(axis=1), scale=2),
}

# Each takes `Surroundings`.
LINK_CUES: dict[str, Cue] = {
    "log chance": lambda s: s.first.log_chances[:, :-1] / 3 + 2,
    "chance": lambda s: 2 * s.future.chances,
    "earlier siblings": Amount(lambda s: s.siblings[0], scale=2),
    "later siblings": Amount(lambda s: s.siblings[1], scale=2),
    "earlier replies by others": Amount(lambda s: s.others_replies[0], scale=2),
    "later replies by others": Amount(lambda s: s.others_replies[1], scale=2),
    "own earlier siblings": Amount(lambda s: s.own_siblings[0], scale=2),
    "own later siblings": Amount(lambda s: s.own_siblings[1], scale=2),
    "the unit before has this parent": lambda s: 2 * s.future.children[s.parents, s.distance - 1],
    "the unit after has this parent": lambda s: 2 * s.future.children[s.parents, s.distance + 1],
    "crossings": Amount(lambda s: s.crossings(), scale=2),
    "replies to the dependent's speaker": lambda s: s.speaker_of(s.threads.parent[s.parents]) == s.speaker,
    "goes on from its own speaker": lambda s: s.speaker_of(s.threads.parent[s.parents]) == s.parents_speaker,
    "chance of its thread": lambda s: 2 * s.thread_chance(),
    "its thread's latest": lambda s: s.threads.following[s.parents] >= s.places,
    "its thread's size": Amount(lambda s: np.minimum(s.threads.size[s.parents], _LARGE_THREAD), shift=-2),
    "its speaker began its thread": lambda s: s.speaker_of(s.thread) == s.parents_speaker,
    "the dependent's speaker began its thread": lambda s: s.speaker_of(s.thread) == s.speaker,
    "in the thread of the speaker's last": lambda s: s.has_thread_of(
        s.future.places - s.first.facts["own_age"], s.first.facts["own_age"] > 0
    ),
    "in the thread of the speaker's next": lambda s: s.has_thread_of(
        s.future.places + s.future.own_next, s.future.own_next <= AHEAD
    ),
    "its speaker is next": lambda s: s.parent_next == 1,
    "units until its speaker speaks": Amount(lambda s: s.parent_next, shift=-2),
    "its speaker replies to the dependent": Amount(lambda s: s.parents_replies, scale=2),
    "its speaker's later calls to the dependent's": Amount(lambda s: s.parents_calls),
    "the dependent's speaker's later calls to its": Amount(lambda s: s.own_calls),
    "its speaker next names the dependent's": lambda s: s.next_named(s.parent_next) == s.speaker,
    "its speaker next names a third": lambda s: _is_third(s.next_named(s.parent_next), s),
    "the dependent's speaker next names its": lambda s: s.next_named(s.future.own_next[:, None]) == s.parents_speaker,
    "the dependent's speaker next names a third": lambda s: _is_third(s.next_named(s.future.own_next[:, None]), s),
    "likeness with its thread": Amount(lambda s: s.of_thread[0], per=40),
    "own units in its thread": Amount(lambda s: s.of_thread[1]),
    "likeness with the next": Amount(lambda s: s.likeness_to(1), per=20),
    "likeness with the speaker's next": Amount(lambda s: s.likeness_to(s.future.own_next), per=20),
    "its chance of no parent": lambda s: 2 * s.future.root[s.parents],
    "its speaker's next is like the dependent": Amount(lambda s: s.likeness_of_reply(), per=20),
}
