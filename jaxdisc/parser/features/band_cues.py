"""The cues of a band, whose candidates are all units within reach: distance, speakers, questions, names and time."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from jaxdisc.corpus.times import timeline
from jaxdisc.metrics import baselines
from jaxdisc.parser.batch import Batch, parent_rows
from jaxdisc.parser.features.language import WORD
from jaxdisc.parser.features.tables import looked_up

_CROWD = 10  # speakers, past which any word starts somebody's name


class Facts(Batch):
    """What several cues need, each worked out once. They are by unit, (units,), or by link, (units, reach)."""

    def __init__(self, batch: Batch, reach: int) -> None:
        super().__init__(batch.stretches)
        self.reach = reach
        self.parents = parent_rows(len(self.units), reach)

    @cached_property
    def texts(self) -> list[str]:
        return [unit.text.strip() for unit in self.units]

    @cached_property
    def words(self) -> list[set[str]]:
        return [set(WORD.findall(text.casefold())) for text in self.texts]

    @cached_property
    def asks(self) -> np.ndarray:
        return np.array([baselines.asks(unit) for unit in self.units])

    @cached_property
    def speakers(self) -> np.ndarray:
        """A number for each unit's speaker, which no other dialogue uses."""
        numbers: dict[tuple[int, str], int] = {}
        names = zip(self.owners.tolist(), (unit.speaker.strip() for unit in self.units), strict=True)
        return np.array([numbers.setdefault(name, len(numbers)) for name in names])

    @cached_property
    def speaks_next(self) -> np.ndarray:
        """The row at which each unit's speaker speaks again, or one past the end."""
        order = np.argsort(self.speakers, kind="stable")
        again = np.diff(self.speakers[order]) == 0
        rows = np.full(len(order), len(order))
        rows[order[:-1][again]] = order[1:][again]
        return rows

    @cached_property
    def opens_turn(self) -> np.ndarray:
        return np.diff(self.speakers, prepend=-1) != 0

    @cached_property
    def closes_turn(self) -> np.ndarray:
        return np.append(self.opens_turn[1:], True)

    @cached_property
    def turns(self) -> np.ndarray:
        """The number of each unit's turn."""
        return np.cumsum(self.opens_turn) - 1

    @cached_property
    def turn_end(self) -> np.ndarray:
        """The last row of each unit's turn."""
        return np.flatnonzero(self.closes_turn)[self.turns]

    @cached_property
    def previous_speaker(self) -> np.ndarray:
        """Who has the turn before each unit's, or -1."""
        turn_start = np.flatnonzero(self.opens_turn)[self.turns]
        return np.append(self.speakers, -1)[turn_start - 1]

    @cached_property
    def next_speaker(self) -> np.ndarray:
        """Who has the turn after each unit's, or -1."""
        return np.append(self.speakers, -1)[self.turn_end + 1]

    @cached_property
    def named(self) -> np.ndarray:
        """The other speaker whom each unit names, or -1. A name may be cut short, to 3 letters or more."""
        named = np.full(len(self.units), -1)
        for start, stop in pairwise(self.starts.tolist()):
            forms: dict[str, tuple[bool, int]] = {}  # whether it is the whole name, and whose
            for row in start + np.unique(self.speakers[start:stop], return_index=True)[1]:
                name = "".join(WORD.findall(self.units[row].speaker.casefold())[:1])
                for size in range(3, min(len(name), 40) + 1):
                    form = (size == len(name), int(self.speakers[row]))
                    forms[name[:size]] = max(form, forms.get(name[:size], form))
            if len({speaker for _, speaker in forms.values()}) > _CROWD:
                forms = {word: form for word, form in forms.items() if form[0]}
            for row in range(start, stop):
                found = [forms[word] for word in self.words[row] & forms.keys()]
                others = [form for form in found if form[1] != self.speakers[row]]
                if others:
                    named[row] = max(others)[1]
        return named

    @cached_property
    def distance(self) -> np.ndarray:
        return np.arange(1, self.reach + 1)

    @cached_property
    def turn_distance(self) -> np.ndarray:
        return self.turns[:, None] - self.turns[self.parents]

    @cached_property
    def same_speaker(self) -> np.ndarray:
        return self.speakers[self.parents] == self.speakers[:, None]

    @cached_property
    def latest(self) -> np.ndarray:
        """The candidate is its speaker's latest unit."""
        return self.speaks_next[self.parents] >= np.arange(len(self.units))[:, None]

    @cached_property
    def in_latest_turn(self) -> np.ndarray:
        """The candidate is in its speaker's latest turn."""
        return self.speaks_next[self.turn_end[self.parents]] >= np.arange(len(self.units))[:, None]

    @cached_property
    def silent_since(self) -> np.ndarray:
        """The dependent's speaker has said nothing since the candidate."""
        return _between(self.same_speaker) == 0

    @cached_property
    def question(self) -> np.ndarray:
        return self.asks[self.parents]

    @cached_property
    def others_question(self) -> np.ndarray:
        return self.question & ~self.same_speaker

    @cached_property
    def names_parent(self) -> np.ndarray:
        return self.named[:, None] == self.speakers[self.parents]

    @cached_property
    def names_dependent(self) -> np.ndarray:
        return self.named[self.parents] == self.speakers[:, None]

    @cached_property
    def overlap(self) -> np.ndarray:
        """The words that two units share, each counting less the more units of their dialogue have it."""
        overlap = np.zeros(self.parents.shape, np.float32)
        words = self.words
        for start, stop in pairwise(self.starts.tolist()):
            spread = Counter(word for unit in words[start:stop] for word in unit)
            for row in range(start, stop):
                for step in range(min(self.reach, row - start)):
                    if shared := words[row] & words[row - step - 1]:
                        overlap[row, step] = math.fsum(min(len(word), 6) / 3 / spread[word] for word in shared)
        return overlap


Cue = Callable[[Facts], ArrayLike]  # to a band, or to what broadcasts to one


def _between(band: np.ndarray) -> np.ndarray:
    """How many of the units between a candidate and the dependent are marked in `band`."""
    return np.cumsum(band, axis=1) - band


def _rules_choice(facts: Facts) -> np.ndarray:
    parents = np.concatenate([baselines.rule_parents(dialogue) for dialogue in facts.stretches])
    return facts.distance == (facts.places - parents)[:, None]


def _answers_nearest_question(facts: Facts) -> np.ndarray:
    nearest = facts.others_question & (_between(facts.others_question) == 0)
    return nearest & facts.silent_since & ~facts.asks[:, None]


def _log_seconds(facts: Facts) -> np.ndarray:
    """NaN where a time is not known."""
    seconds = np.concatenate([timeline(stretch.units) for stretch in facts.stretches])
    return np.log1p(abs(seconds[:, None] - seconds[facts.parents]))


def _is_newcomer(facts: Facts) -> np.ndarray:
    return ~np.isin(np.arange(len(facts.units)), facts.speaks_next)


_LINK_CUES: dict[str, Cue] = {
    "log_distance": lambda f: np.log(f.distance),
    "distance_1": lambda f: f.distance == 1,
    "distance_2": lambda f: f.distance == 2,
    "distance_3": lambda f: f.distance == 3,
    "log_turn_distance": lambda f: np.log1p(f.turn_distance),
    "turn_distance_0": lambda f: f.turn_distance == 0,
    "turn_distance_1": lambda f: f.turn_distance == 1,
    "turn_distance_2": lambda f: f.turn_distance == 2,
    "rules_choice": _rules_choice,
    "same_speaker": lambda f: f.same_speaker,
    "own_latest_unit": lambda f: f.same_speaker & f.latest,
    "speakers_latest_unit": lambda f: f.latest,
    "speakers_latest_turn": lambda f: f.in_latest_turn,
    "silent_since": lambda f: f.silent_since,
    "others_unanswered_turn": lambda f: ~f.same_speaker & f.silent_since & f.in_latest_turn,
    "log_speakers_between": lambda f: np.log1p(_between(f.latest & ~f.same_speaker)),
    "spoke_just_before_parent": lambda f: f.previous_speaker[f.parents] == f.speakers[:, None],
    "parents_speaker_is_next": lambda f: f.next_speaker[:, None] == f.speakers[f.parents],
    "parents_speaker_was_last": lambda f: f.previous_speaker[:, None] == f.speakers[f.parents],
    "nearest_question": lambda f: f.question & (_between(f.question) == 0),
    "others_unanswered_question": lambda f: f.others_question & f.silent_since,
    "answers_nearest_question": _answers_nearest_question,
    "passes_others_question": lambda f: _between(f.others_question) > 0,
    "both_ask": lambda f: f.question & f.asks[:, None],
    "names_parent": lambda f: f.names_parent,
    "names_parent_of_latest_unit": lambda f: f.names_parent & f.latest,
    "names_a_third": lambda f: (f.named >= 0)[:, None] & ~f.names_parent & ~f.same_speaker,
    "named_by_parent": lambda f: f.names_dependent,
    "parent_names_a_third": lambda f: (f.named[f.parents] >= 0) & ~f.names_dependent & ~f.same_speaker,
    "both_name_the_same": lambda f: (f.named >= 0)[:, None] & (f.named[:, None] == f.named[f.parents]),
    "log_shared_words": lambda f: np.log1p(f.overlap),
    "most_shared_words": lambda f: (f.overlap > 0) & (f.overlap == f.overlap.max(1, keepdims=True)),
    "log_seconds": _log_seconds,
}
# Each gives (units,), and makes two cues: one of the parent, and one of the dependent.
_UNIT_CUES: dict[str, Cue] = {
    "asks": lambda f: f.asks,
    "opens_turn": lambda f: f.opens_turn,
    "closes_turn": lambda f: f.closes_turn,
    "is_first": lambda f: f.places == 0,
    "is_newcomer": _is_newcomer,
    "names_somebody": lambda f: f.named >= 0,
    "log_length": lambda f: np.log1p([len(text) for text in f.texts]),
    "is_short": lambda f: [len(text) < 8 for text in f.texts],
    "is_wordless": lambda f: [sum(map(str.isalpha, text)) < 2 for text in f.texts],
    "exclaims": lambda f: [text.endswith("!") for text in f.texts],
    "trails_off": lambda f: [text.endswith((",", "..")) for text in f.texts],
}


def _of_parent(cue: Cue) -> Cue:
    return lambda facts: np.asarray(cue(facts))[facts.parents]


def _of_dependent(cue: Cue) -> Cue:
    return lambda facts: np.asarray(cue(facts))[:, None]


CUES: dict[str, Cue] = {
    **_LINK_CUES,
    **{f"parent.{name}": _of_parent(cue) for name, cue in _UNIT_CUES.items()},
    **{f"dependent.{name}": _of_dependent(cue) for name, cue in _UNIT_CUES.items()},
}


def link_cues(batch: Batch, reach: int, names: Sequence[str]) -> np.ndarray:
    """The cues of those names, as (units, reach, cues)."""
    facts = Facts(batch, reach)
    cues = np.empty((*facts.parents.shape, len(names)), np.float32)
    for column, cue in enumerate(looked_up(CUES, names)):
        cues[..., column] = cue(facts)
    return cues
