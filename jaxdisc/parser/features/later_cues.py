"""The cues of a shortlist that read an earlier stage's links, and the messages that follow."""

from typing import NamedTuple

import numpy as np

from jaxdisc.parser.features.history import NOBODY, REACH
from jaxdisc.parser.features.shortlist import CANDIDATES, SECOND
from jaxdisc.parser.features.tables import Amount, Cue

AHEAD = 40  # how many later units are looked at
_LARGE_THREAD = 40  # units


class FirstPass(NamedTuple):
    """What the earlier stage made of a shortlist. A message is a row."""

    facts: np.ndarray  # (rows,) of `history.ROW`
    parents: np.ndarray  # (rows, CANDIDATES), as rows
    valid: np.ndarray
    log_chances: np.ndarray  # (rows, CANDIDATES + 1)


class Future:
    """Each unit, with what follows it and what the first pass made of that. Arrays are (units,) unless noted."""

    def __init__(self, first: FirstPass) -> None:
        self.facts = first.facts
        self.places = np.arange(len(first.facts))
        ends = np.flatnonzero(np.append(first.facts["place"][1:], 0) == 0)
        self.remaining = ends[ends.searchsorted(self.places)] - self.places  # in its own log
        self.next = first.facts[np.minimum(self.places + 1, self.places[-1])]
        self.has_next = self.remaining > 0

        # (units, REACH + 2): column k is about the unit k places on.
        later = self.places[:, None] + np.arange(REACH + 2)
        in_log = np.arange(REACH + 2) <= self.remaining[:, None]
        self.speakers = np.where(in_log, first.facts["speaker"].take(later, mode="clip"), NOBODY - 1)
        self.named = np.where(in_log, first.facts["named"].take(later, mode="clip"), NOBODY)
        self.own = self.speakers == first.facts["speaker"][:, None]

        # The chance that the unit k places on hangs from this one.
        parents, valid = first.parents, first.valid
        self.chances = np.exp(first.log_chances[:, :-1]) * valid
        self.root = np.exp(first.log_chances[:, -1])
        self.children = np.zeros(later.shape, np.float32)
        self.children[parents[valid], (self.places[:, None] - parents)[valid]] = self.chances[valid]

        self.own_next = _first(self.own[:, 1 : AHEAD + 1])


class FirstThreads:
    """The threads that the first pass's likeliest links make. Arrays are (units,)."""

    def __init__(self, first: FirstPass) -> None:
        units = len(first.facts)
        best = first.log_chances.argmax(axis=1)
        linked = (best < CANDIDATES) & first.valid[:, 0]
        self.parent = np.where(linked, first.parents[np.arange(units), best % CANDIDATES], -1)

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
        self.start = np.array(starts)  # the first unit of its thread
        self.size = np.array(sizes)  # of its thread so far
        self.following = np.array(following)  # the next unit of its thread, or the end


class Surroundings:
    """The candidate links among the first pass's others. Arrays are (units, CANDIDATES) unless noted."""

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

        # (units, CANDIDATES, AHEAD): which of the units after the dependent are by the parent's speaker, or name them
        ahead = slice(1, AHEAD + 1)
        self.by_parent = future.speakers[:, None, ahead] == self.parents_speaker[..., None]
        self.to_parent = future.named[:, None, ahead] == self.parents_speaker[..., None]
        # (units, 1, AHEAD): the same of the dependent's speaker, and which hang from the dependent
        self.by_dependent = future.own[:, None, ahead]
        self.to_dependent = (future.named[:, ahead] == self.speaker)[:, None]
        self.replies = future.children[:, None, ahead]

    def children(self, among: np.ndarray | bool = True, *, later: bool) -> np.ndarray:
        """How many children the parent is expected to have before the dependent, or after it."""
        sums = (self.future.children * among).cumsum(axis=1)
        if later:
            return sums[self.parents, -1] - sums[self.parents, self.distance]
        return sums[self.parents, self.distance - 1]

    def own_siblings(self, *, later: bool) -> np.ndarray:
        """The same, of those by the dependent's speaker."""
        steps = np.arange(REACH + 2) - self.distance[..., None]
        marked = (self.future.speakers[self.parents] == self.speaker[..., None]) & (steps > 0 if later else steps < 0)
        return (self.future.children[self.parents] * marked).sum(axis=2)

    def crossings(self) -> np.ndarray:
        """How many links from after the dependent are expected to end between it and the parent."""
        sums = self.future.children.cumsum(axis=1)
        steps = np.arange(1, REACH + 1)
        earlier = np.maximum(self.places - steps, 0)
        open_ends = sums[earlier, -1] - sums[earlier, steps]
        return np.take_along_axis(open_ends.cumsum(axis=1) - open_ends, self.distance - 1, axis=1)

    def thread_chance(self) -> np.ndarray:
        together = self.thread[:, :, None] == self.thread[:, None, :]
        return (together * self.future.chances[:, None]).sum(axis=2)

    def has_thread_of(self, units: np.ndarray, exist: np.ndarray) -> np.ndarray:
        """Whether the parent is in the thread of some other unit, one for each dependent."""
        return (self.thread == self.threads.start.take(units, mode="clip")[:, None]) & exist[:, None]

    def speaker_of(self, units: np.ndarray) -> np.ndarray:
        """Nobody for -1."""
        return np.append(self.first.facts["speaker"], NOBODY)[units]

    def next_named(self, marked: np.ndarray) -> np.ndarray:
        """Whom the first of the marked units ahead names."""
        return np.where(marked.any(axis=2), self.future.named[self.places, _first(marked)], NOBODY)


def _first(marked: np.ndarray) -> np.ndarray:
    """How many places on the first marked unit is, along the last axis; past `AHEAD` if there is none."""
    return np.where(marked.any(axis=-1), marked.argmax(axis=-1), AHEAD) + 1


def _is_third(person: np.ndarray, links: Surroundings) -> np.ndarray:
    return (person != NOBODY) & (person != links.speaker) & (person != links.parents_speaker)


# Each takes a `Future`.
UNIT_CUES: dict[str, Cue] = {
    "units after": Amount(lambda f: np.minimum(f.remaining, AHEAD), shift=-3),
    "its speaker goes on": lambda f: f.own[:, 1],
    "the next names its speaker": lambda f: f.named[:, 1] == f.facts["speaker"],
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
    "earlier siblings": Amount(lambda s: s.children(later=False), scale=2),
    "later siblings": Amount(lambda s: s.children(later=True), scale=2),
    "earlier replies by others": Amount(lambda s: s.children(~s.future.own, later=False), scale=2),
    "later replies by others": Amount(lambda s: s.children(~s.future.own, later=True), scale=2),
    "own earlier siblings": Amount(lambda s: s.own_siblings(later=False), scale=2),
    "own later siblings": Amount(lambda s: s.own_siblings(later=True), scale=2),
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
    "its speaker is next": lambda s: s.by_parent[..., 0],
    "units until its speaker speaks": Amount(lambda s: _first(s.by_parent), shift=-2),
    "its speaker replies to the dependent": Amount(lambda s: (s.by_parent * s.replies).sum(axis=2), scale=2),
    "its speaker's later calls to the dependent's": Amount(lambda s: (s.by_parent & s.to_dependent).sum(axis=2)),
    "the dependent's speaker's later calls to its": Amount(lambda s: (s.by_dependent & s.to_parent).sum(axis=2)),
    "its speaker next names the dependent's": lambda s: s.next_named(s.by_parent) == s.speaker,
    "its speaker next names a third": lambda s: _is_third(s.next_named(s.by_parent), s),
    "the dependent's speaker next names its": lambda s: s.next_named(s.by_dependent) == s.parents_speaker,
    "the dependent's speaker next names a third": lambda s: _is_third(s.next_named(s.by_dependent), s),
}
