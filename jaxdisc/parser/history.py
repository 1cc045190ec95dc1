"""What `light` knows of each unit of a log, from that unit and the ones before it alone."""

import math
import re
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from jaxdisc.corpus.notices import kept_text
from jaxdisc.corpus.times import DATE, Moment, readings, seconds_between
from jaxdisc_storage import InputError, Unit

REACH = 100  # how many units back a parent may be
MEMORY = 200  # for how many units a speaker, whom they addressed, and a time are remembered
# The units that can bear on the next: a candidate, the unit that last named its speaker, and the names known then.
HORIZON = REACH + 2 * MEMORY + 1

# Rows of the word embeddings. A rare word is in the vocabulary, but has no row of its own.
PADDING, UNKNOWN, RARE, NAME, NUMBER, ADDRESS, EMOTICON, FIRST_WORD = range(8)
EMBEDDED_WORDS = 400  # the commonest; with more, the scorer learns its corpora by heart
WORD_SLOTS = 16  # the last word, then the first 15
NOBODY = -1  # which `hash` never returns

# A row for each unit. People are hashes, an age counts units back and is 0 for never, and times are milliseconds.
ROW = np.dtype(
    [
        *((field, np.int64) for field in ("speaker", "name", "named", "also_named", "partner", "caller")),
        *((field, np.int64) for field in ("wording", "turn", "clock", "pause", "absence")),
        *((field, np.int16) for field in ("own_age", "partner_age", "caller_age", "characters", "length", "unknown")),
        *((field, np.bool_) for field in ("opens_turn", "timed", "bot", "leads_with_name", "vocative", "asks")),
        *((field, np.bool_) for field in ("capital", "has_address")),
        *((field, np.int32) for field in ("first_character", "last_character")),  # code points
    ],
    align=True,
)

_LONGEST_TIME = 100  # characters
_DAY = 86_400  # seconds
_LONGEST_PAUSE = 30 * _DAY
_FUNCTION_WORDS = 120  # the commonest words, which say nothing of a topic
_COMMON_WORDS = 600  # a name that is one of these counts only where it is set off as a name
_STEM = 6  # letters
_NOT_A_LETTER = re.compile(r"[\W_]+")
_EMOTICON = re.compile(r"[:;=][-']?[()dpo/\\|\]]+|xd+|\^_*\^|<3|[\u2600-\u27bf\ufe0f\U0001f300-\U0001faff]+")
_QUESTION_MARK = re.compile("[?\uff1f\u061f]")
_VOCATIVE = re.compile(r"@([^\s:,]+)[:,]?|([^\s:,]+) ?[:,\uff1a\uff0c](?!//)")


def spelling(chunk: str) -> str:
    """A word or a name in small letters and digits alone."""
    chunk = chunk.casefold()
    return chunk if chunk.isalnum() else _NOT_A_LETTER.sub("", chunk)


# A word's spelling, its row of the embeddings, and its topic: a hash of its stem, whose lowest two bits are its rarity
# from 1 to 3, or 0 for a function word. A plain tuple, for speed.
Word = tuple[str, int, int]
_A_NAME = ("", NAME, 0)


class Vocabulary:
    """Common words, the commonest first."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = tuple(words)
        self.common = frozenset(words[:_COMMON_WORDS])
        self._ranks = {word: rank for rank, word in enumerate(words)}
        self._stem_ranks = {word[:_STEM]: rank for word, rank in reversed(self._ranks.items())}
        self._cached_word = lru_cache(2**16)(self._word)

    def read(self, text: str) -> list[Word]:
        """The words of a text, without its punctuation."""
        return list(filter(None, map(self._cached_word, text.casefold().split())))

    def _word(self, chunk: str) -> Word | None:
        if "://" in chunk:
            return "", ADDRESS, hash(chunk) | 3
        if _EMOTICON.fullmatch(chunk):
            return "", EMOTICON, 0
        if not (letters := spelling(chunk)):
            return None

        rank = self._ranks.get(letters)
        if rank is None:
            row = NUMBER if letters.isdigit() else UNKNOWN
        else:
            row = FIRST_WORD + rank if rank < EMBEDDED_WORDS else RARE

        stem = letters[:_STEM]
        stem_rank = self._stem_ranks.get(stem)
        if len(stem) < 2 or (stem_rank is not None and stem_rank < _FUNCTION_WORDS):
            return letters, row, 0
        rarity = 3 if stem_rank is None else 1 if stem_rank < _COMMON_WORDS else 2
        return letters, row, hash(stem) & ~3 | rarity


class Window(NamedTuple):
    """Some new units, after up to `REACH` earlier ones."""

    rows: np.ndarray  # (units,) of ROW
    words: np.ndarray  # (units, WORD_SLOTS): rows of the embeddings
    topics: np.ndarray  # (occurrences,): each unit's distinct topics, in the order of the units
    owners: np.ndarray  # (occurrences,): their units
    start: int  # the first new unit


@dataclass(slots=True)
class _Person:
    """A recent speaker. `partner` is whom they named last, and `caller` who named them last."""

    id: int
    names: tuple[str, ...]
    bot: bool
    spoke_at: int = -MEMORY - 1
    clock: int = 0
    partner: int = NOBODY
    partner_at: int = -MEMORY - 1
    caller: int = NOBODY
    caller_at: int = -MEMORY - 1


class History:
    """A log so far, in bounded memory. It is given no notices."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._count = 0
        self._turn = 0
        self._speakers: deque[str] = deque()  # of the last MEMORY units
        self._people: dict[str, _Person] = {}  # by speaker
        self._names: dict[str, _Person] = {}  # the latest speaker of each name
        self._clock = 0
        self._moments: _Moments | None = None  # the latest time that could be read
        self._timed_at = 0
        nothing = np.zeros(0, np.int64)
        self._window = Window(np.zeros(0, ROW), np.zeros((0, WORD_SLOTS), np.int16), nothing, nothing, 0)

    def extend(self, units: Iterable[Unit]) -> Window:
        """Take in one or more units. How a log is divided among the calls changes nothing that is known of a unit."""
        rows, slots, counts = [], [], []
        topics: list[int] = []
        for unit in units:
            row, word_rows, unit_topics = self._read(unit)
            rows.append(row)
            slots.append((word_rows[-1:] + word_rows + (PADDING,) * WORD_SLOTS)[:WORD_SLOTS])
            topics.extend(unit_topics)
            counts.append(len(unit_topics))

        old = self._window
        start = min(len(old.rows), REACH)
        dropped = len(old.rows) - start
        first_kept = old.owners.searchsorted(dropped)
        table = np.empty(start + len(rows), ROW)
        table[:start].view(np.uint8)[:] = old.rows[dropped:].view(np.uint8)  # several times faster than by fields
        table[start:] = rows
        self._window = Window(
            rows=table,
            words=np.concatenate([old.words[dropped:], np.array(slots, np.int16)]),
            topics=np.concatenate([old.topics[first_kept:], np.array(topics, np.int64)]),
            owners=np.concatenate([old.owners[first_kept:] - dropped, np.arange(start, len(table)).repeat(counts)]),
            start=start,
        )
        return self._window

    def _read(self, unit: Unit) -> tuple[tuple, tuple[int, ...], set[int]]:
        """The unit's ROW, the rows of its words' embeddings, and its topics."""
        now = self._count
        speaker = unit.speaker.strip()
        opens_turn = not self._speakers or self._speakers[-1] != speaker
        self._turn += opens_turn
        person = self._people.get(speaker) or _new_person(speaker)
        pause = self._pause(unit.time)
        self._clock += pause or 0

        text = kept_text(unit.text)
        vocative = _VOCATIVE.match(text)
        addressee = self._addressee(spelling(vocative[1] or vocative[2]), person) if vocative else None
        if vocative and addressee:
            text = text[vocative.end() :].lstrip()
        words = self._vocabulary.read(text)
        spellings, word_rows, topics = _columns(words)
        named = [addressee] if addressee else []
        leads_with_name = addressee is not None
        if not self._names.keys().isdisjoint(spellings):
            named += self._take_names(words, person)
            if words[0] is _A_NAME:
                leads_with_name = True
                del words[0]
            spellings, word_rows, topics = _columns(words)

        own_age = _age(now - person.spoke_at)
        partner_age = _age(now - person.partner_at)
        caller_age = _age(now - person.caller_at)
        row = (
            person.id,
            hash(person.names[0] or speaker),
            named[0].id if named else NOBODY,
            named[-1].id if named else NOBODY,
            person.partner if partner_age else NOBODY,
            person.caller if caller_age else NOBODY,
            hash(spellings),
            self._turn,
            self._clock,
            pause or 0,
            self._clock - person.clock if own_age else 0,
            own_age,
            partner_age,
            caller_age,
            len(text),
            len(words),
            word_rows.count(UNKNOWN),
            opens_turn,
            pause is not None,
            person.bot,
            leads_with_name,
            vocative is not None,
            _QUESTION_MARK.search(text) is not None,
            text[:1].isupper(),
            ADDRESS in word_rows,
            ord(text[0]) if text else 0,
            ord(text[-1]) if text else 0,
        )
        self._remember(speaker, person, named)
        return row, word_rows, set(filter(None, topics))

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
        """The others whom some words name. In `words`, their names give way to `_A_NAME`."""
        named = []
        for place, (name, _, _) in enumerate(words):
            person = self._names.get(name)
            if person and person is not speaker and len(name) > 1 and name not in self._vocabulary.common:
                named.append(person)
                words[place] = _A_NAME
        return named

    def _pause(self, time: str | float | None) -> int | None:
        """Milliseconds since the latest unit with a time. None where this unit has no time that can be read."""
        moments = None if time is None else _read_time(time)
        if moments is None:
            return None
        before = self._moments if self._count - self._timed_at <= MEMORY else None
        self._moments = moments
        self._timed_at = self._count
        if before is None or before is moments:
            return 0
        return round(1000 * min(_seconds_between(before, moments), _LONGEST_PAUSE))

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


def _new_person(speaker: str) -> _Person:
    """People are called by their whole name, or by its first part: `Mara Lind`, `mara|away`, `mara.lind`."""
    whole = spelling(speaker)
    first = spelling(re.split(r"[\s|.\-\[]", speaker, maxsplit=1)[0])
    return _Person(hash(speaker), (whole, first) if first != whole and len(first) > 2 else (whole,), "bot" in whole)


def _columns(words: list[Word]) -> Iterable[tuple]:
    return zip(*words, strict=False) if words else ((), (), ())


def _age(units: int) -> int:
    return units if units <= MEMORY else 0


# A time under two orders of its numbers, None where one does not fit: day-month and month-day for a date,
# hour-minute and minute-second for a clock.
_Moments = tuple[Moment | None, Moment | None]
_DATE = re.compile(DATE)
_NUMBER = re.compile(r"\d++(\.\d+)?")
_EPOCH = datetime(1970, 1, 1)


def _seconds_between(before: _Moments, after: _Moments) -> float:
    """Two dates are read in the order that keeps them closest, and two clocks as hours if they can be."""
    if before[0] is before[1] and after[0] is after[1] and before[0] and after[0]:
        return seconds_between(before[0], after[0])
    pairs = [(a, b) for a, b in zip(before, after, strict=True) if a and b]
    if not pairs:
        return 0
    first, last = pairs[0], pairs[-1]
    if first[0].day is None or first == last:
        return seconds_between(*first)
    return min(seconds_between(*first), seconds_between(*last))


@lru_cache(2**12)
def _read_time(time: str | float) -> _Moments | None:
    if not isinstance(time, str) or _NUMBER.fullmatch(time):
        return _read_number(time)
    if len(time) > _LONGEST_TIME:
        return None
    try:
        stamp = datetime.fromisoformat(time)
    except ValueError:
        return _read_by_order(time)
    moment = Moment(stamp.date(), stamp.timestamp() if stamp.tzinfo else (stamp - _EPOCH).total_seconds())
    return moment, moment


def _read_by_order(time: str) -> _Moments | None:
    found = _DATE.search(time)
    if not found:
        clocks = _by_order(time)
        return (clocks.get("hour-minute"), clocks.get("minute-second")) if clocks else None

    # Days and clocks repeat, and so are in the cache, where whole times are not.
    days = _by_order(found[0])
    clock = _by_order(time.replace(found[0], "1.1.2000", 1)).get("day-month")
    seconds = clock.seconds % _DAY if clock else 0
    moments = {order: Moment(midnight.day, midnight.seconds + seconds) for order, midnight in days.items()}
    return (moments.get("day-month"), moments.get("month-day")) if moments else None


@lru_cache(2**12)
def _by_order(time: str) -> dict[str, Moment]:
    try:
        return {order: moments[0] for order, moments in readings([time], None, "").items()}
    except InputError:
        return {}


def _read_number(time: str | float) -> _Moments | None:
    """Seconds into a recording, or Unix time in seconds or any thousandth of them."""
    try:
        seconds = float(time)
    except OverflowError:
        return None
    if not math.isfinite(seconds):
        return None
    while abs(seconds) >= 1e11:
        seconds /= 1000
    moment = Moment(None, seconds)
    return moment, moment
