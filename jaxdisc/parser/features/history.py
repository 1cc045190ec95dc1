"""What is known of each message of a log, from that message and the ones before it alone."""

import re
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from jaxdisc.corpus.notices import kept_text
from jaxdisc.corpus.times import pause
from jaxdisc.parser.chart import UNKNOWN
from jaxdisc.parser.features.language import (
    A_NAME,
    ADDRESS,
    MENTION,
    PADDING,
    UNKNOWN_WORD,
    UNSPACED,
    VOCATIVE,
    Vocabulary,
    Word,
    grams_of,
    spelling,
)
from jaxdisc_storage import Unit

REACH = 100  # how many units back a parent may be
MEMORY = 200  # for how many units a speaker, whom they addressed, and a time are remembered
# The units that can bear on the next: a candidate, the unit that last named its speaker, and the names known then.
HORIZON = REACH + 2 * MEMORY + 1

WORD_SLOTS = 16  # the last word, then the first 15
NOBODY = -1  # which `hash` never returns

# A row for each message: its `number` counts the log's notices too, and its `place` does not.
# People are hashes, an age counts units back and is 0 for never, and times are milliseconds.
ROW = np.dtype(
    [
        *(
            (field, np.int64)
            for field in ("number", "place", "speaker", "name", "named", "also_named", "partner", "caller")
        ),
        *((field, np.int64) for field in ("wording", "turn", "clock", "pause", "absence")),
        *((field, np.int16) for field in ("own_age", "partner_age", "caller_age", "characters", "length", "unknown")),
        *((field, np.bool_) for field in ("opens_turn", "timed", "bot", "leads_with_name", "vocative", "asks")),
        *((field, np.bool_) for field in ("capital", "has_address")),
        *((field, np.int32) for field in ("first_character", "last_character")),  # code points
        *(
            (field, np.int16) for field in ("parent_age", "reply_age")
        ),  # of its known parent, and of the last known reply
        *((field, np.bool_) for field in ("known", "replies")),
    ],
    align=True,
)

_LONGEST_PAUSE = 30 * 86_400  # seconds


class Window(NamedTuple):
    """Some new units, after up to `REACH` earlier ones."""

    rows: np.ndarray  # (units,) of ROW
    words: np.ndarray  # (units, WORD_SLOTS): rows of the embeddings
    topics: np.ndarray  # (occurrences,): each unit's distinct topics, in the order of the units
    owners: np.ndarray  # (occurrences,): their units
    grams: np.ndarray  # (occurrences,): the hashes of each unit's runs of characters
    gram_owners: np.ndarray
    start: int  # the first new unit


@dataclass(slots=True)
class _Person:
    """A recent speaker. `partner` is whom they named last, and `caller` who named them last."""

    id: int
    names: tuple[str, ...]
    spoke_at: int = -MEMORY - 1
    clock: int = 0
    partner: int = NOBODY
    partner_at: int = -MEMORY - 1
    caller: int = NOBODY
    caller_at: int = -MEMORY - 1


class History:
    """Logs so far, in bounded memory. It is given no notices, and how it is given the rest changes nothing."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._new: list[tuple[tuple, tuple[int, ...], set[int], str]] = []
        nothing = np.zeros(0, np.int64)
        self._window = Window(
            np.zeros(0, ROW), np.zeros((0, WORD_SLOTS), np.int16), nothing, nothing, nothing, nothing, 0
        )
        self.restart()

    def restart(self) -> None:
        """What is added next is another log."""
        self._count = 0
        self._turn = 0
        self._speakers: deque[str] = deque()  # of the last MEMORY units
        self._numbers: deque[int] = deque(maxlen=MEMORY)
        self._people: dict[str, _Person] = {}  # by speaker
        self._names: dict[str, _Person] = {}  # the latest speaker of each name
        self._clock = 0
        self._at: str | float | None = None  # the latest time
        self._timed_at = 0
        self._replied_at = -MEMORY - 1

    def window(self) -> Window:
        """Of the messages that were added since the last one."""
        rows, words, topics, letters = zip(*self._new, strict=True) if self._new else [()] * 4
        self._new = []
        slots = [(own[-1:] + own + (PADDING,) * WORD_SLOTS)[:WORD_SLOTS] for own in words]
        old = self._window
        start = min(len(old.rows), REACH)
        dropped = len(old.rows) - start
        first_kept = old.owners.searchsorted(dropped)
        table = np.empty(start + len(rows), ROW)
        table[:start].view(np.uint8)[:] = old.rows[dropped:].view(np.uint8)  # several times faster than by fields
        table[start:] = list(rows)
        owners = np.arange(start, len(table)).repeat(list(map(len, topics)))
        grams, gram_owners = grams_of(letters if self._vocabulary.any_language else ())
        first_gram = old.gram_owners.searchsorted(dropped)
        self._window = Window(
            rows=table,
            words=np.concatenate([old.words[dropped:], np.array(slots, np.int16).reshape(-1, WORD_SLOTS)]),
            topics=np.concatenate([old.topics[first_kept:], np.fromiter(chain.from_iterable(topics), np.int64)]),
            owners=np.concatenate([old.owners[first_kept:] - dropped, owners]),
            grams=np.concatenate([old.grams[first_gram:], grams]),
            gram_owners=np.concatenate([old.gram_owners[first_gram:] - dropped, gram_owners + start]),
            start=start,
        )
        return self._window

    def add(self, number: int, unit: Unit, known: int) -> None:
        """Read the next message. `known` is as a chart has it."""
        now = self._count
        speaker = unit.speaker.strip()
        opens_turn = not self._speakers or self._speakers[-1] != speaker
        self._turn += opens_turn
        person = self._people.get(speaker) or _Person(hash(speaker), self._vocabulary.names_of(speaker))
        silence = self._silence(unit.at)
        self._clock += silence or 0

        text = kept_text(unit.text)
        vocative = VOCATIVE.match(text)
        text, (spellings, word_rows, topics), named, leads_with_name = self._without_names(text, vocative, person)
        length = len(word_rows)
        if self._vocabulary.any_language:
            if not text.isascii() and (unspaced := UNSPACED.findall(text)):
                length += sum(map(len, unspaced)) // 2
                named += self._named_within(text.casefold(), person)
            if not named and "@" in text:
                named += filter(None, (self._addressee(spelling(name), person) for name in MENTION.findall(text)))
        else:
            known = UNKNOWN
        parent_age = 0
        if known > 0 and number - known in self._numbers:  # a reply names its parent's speaker, in its way
            parent_age = len(self._numbers) - self._numbers.index(number - known)
            if (other := self._people[self._speakers[-parent_age]]) is not person:
                named.insert(0, other)

        own_age = _age(now - person.spoke_at)
        partner_age = _age(now - person.partner_at)
        caller_age = _age(now - person.caller_at)
        row = (
            number,
            now,
            person.id,
            hash(person.names[0] or speaker),
            named[0].id if named else NOBODY,
            named[-1].id if named else NOBODY,
            person.partner if partner_age else NOBODY,
            person.caller if caller_age else NOBODY,
            hash(spellings),
            self._turn,
            self._clock,
            silence or 0,
            self._clock - person.clock if own_age else 0,
            own_age,
            partner_age,
            caller_age,
            len(text),
            length,
            word_rows.count(UNKNOWN_WORD),
            opens_turn,
            silence is not None,
            "bot" in person.names[0] or (unit.bot and self._vocabulary.any_language),
            leads_with_name,
            vocative is not None,
            self._vocabulary.question_mark.search(text) is not None,
            text[:1].isupper(),
            ADDRESS in word_rows,
            ord(text[0]) if text else 0,
            ord(text[-1]) if text else 0,
            parent_age,
            _age(now - self._replied_at),
            known != UNKNOWN,
            known not in (0, UNKNOWN),
        )
        if known not in (0, UNKNOWN):
            self._replied_at = now
        self._numbers.append(number)
        self._remember(speaker, person, named)
        self._new.append((row, word_rows, set(filter(None, topics)), " ".join(spellings)))

    def _without_names(
        self, text: str, vocative: re.Match[str] | None, speaker: _Person
    ) -> tuple[str, tuple[tuple, ...], list[_Person], bool]:
        """The text and its words' columns, without a name that opens it; whom it names; and whether one opens it."""
        named = []
        if vocative and (addressee := self._addressee(spelling(vocative[1] or vocative[2]), speaker)):
            text = text[vocative.end() :].lstrip()
            named.append(addressee)
        leads = bool(named)
        words = self._vocabulary.read(text)
        columns = _columns(words)
        if not self._names.keys().isdisjoint(columns[0]):
            named += self._take_names(words, speaker)
            if words[0] is A_NAME:
                leads = True
                del words[0]
            columns = _columns(words)
        return text, columns, named, leads

    def _addressee(self, name: str, speaker: _Person) -> _Person | None:
        """Who is meant by a word that is set off as a name. It may be cut short or drawn out, to 3 letters or more."""
        person = self._names.get(name)
        if person is None and len(name) >= 3 and name not in self._vocabulary.common:
            alike = [
                other
                for known, other in self._names.items()
                if known.startswith(name) or (len(known) >= 4 and name.startswith(known))
            ]
            person = max(alike, key=lambda other: other.spoke_at, default=None)
        return None if person is speaker else person

    def _take_names(self, words: list[Word], speaker: _Person) -> list[_Person]:
        """The others whom some words name. In `words`, their names give way to `A_NAME`."""
        named = []
        for place, (name, _, _) in enumerate(words):
            person = self._names.get(name)
            if person and person is not speaker and len(name) > 1 and name not in self._vocabulary.common:
                named.append(person)
                words[place] = A_NAME
        return named

    def _named_within(self, text: str, speaker: _Person) -> list[_Person]:
        """The others whose names stand in a text that has no spaces to set them off."""
        found = [name for name in self._names if name in text and len(name) > (3 if name.isascii() else 1)]
        return [
            self._names[name]
            for name in sorted(found, key=lambda name: (text.index(name), name))
            if self._names[name] is not speaker
        ]

    def _silence(self, at: str | float | None) -> int | None:
        """Milliseconds since the latest unit with a time. None where this unit has none."""
        if at is None:
            return None
        before = self._at if self._count - self._timed_at <= MEMORY else None
        self._at = at
        self._timed_at = self._count
        return 0 if before is None or before == at else round(1000 * min(pause(before, at), _LONGEST_PAUSE))

    def _remember(self, speaker: str, person: _Person, named: list[_Person]) -> None:
        now = self._count
        self._count += 1
        person.spoke_at = now
        person.clock = self._clock
        if named:
            person.partner = named[0].id
            person.partner_at = now
        for other in named:
            other.caller = person.id
            other.caller_at = now
        self._people[speaker] = person
        for name in person.names:
            self._names[name] = person

        self._speakers.append(speaker)
        if len(self._speakers) > MEMORY:
            oldest = self._speakers.popleft()
            if self._people[oldest].spoke_at == now - MEMORY:
                self._forget(self._people.pop(oldest))

    def _forget(self, person: _Person) -> None:
        for name in person.names:
            if self._names.get(name) is person:
                del self._names[name]


def _columns(words: Sequence[Word]) -> tuple[tuple, ...]:
    return tuple(zip(*words, strict=False)) if words else ((), (), ())


def _age(units: int) -> int:
    return units if units <= MEMORY else 0
