"""What follows from the units' `at`: pauses, one line of time, and spans. `time` stays as the file wrote it."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta
from functools import lru_cache

from jaxdisc.corpus.clock import NO_YEAR, Clock, Settled, Unsure, plain_ats
from jaxdisc.corpus.stamps import DAY, HOUR, UNIX_TIMES, At, plain_at, stamp_of
from jaxdisc.wording import warn
from jaxdisc_storage import Dialogue, InputError, Unit

__all__ = ["Clock", "check_waits", "pause", "timeline", "with_times", "within", "written_time"]

# The times that a user may give
_DATE_BOUND = re.compile(r"\d{4}-\d\d-\d\d(?:[ T].+)?")
_CLOCK_BOUND = re.compile(r"\d+:\d\d(?::\d\d)?(?: ?[apAP][mM])?")
_OFFSET = re.compile(r"(?<=\d)(?:Z|[+-]\d\d(?::?\d\d)?)$")
_EPOCH = datetime(1970, 1, 1)
_SECONDS, _CLOCK, _DATED = range(3)
_Span = tuple[float, float]


def with_times(dialogue: Dialogue) -> Dialogue:
    """With each unit's `at`, for a dialogue that no reader gave them: one of an old store, or made in memory."""
    if has_ats(dialogue.units) or all(unit.time is None for unit in dialogue.units):
        return dialogue
    times = [unit.time for unit in dialogue.units]
    return with_ats(dialogue, plain_ats(times) or next(iter(Settled([times], ()))))


def has_ats(units: Iterable[Unit]) -> bool:
    return bool([unit for unit in units if unit.at is not None])


def with_ats(dialogue: Dialogue, ats: Iterable[At]) -> Dialogue:
    pairs = zip(dialogue.units, ats, strict=True)
    units = [Unit(u.speaker, u.text, u.time, u.source_id, at, u.bot) for u, at in pairs]
    return replace(dialogue, units=tuple(units))


def pause(earlier: At, later: At) -> float:
    """The seconds between two successive `at`s. A bare clock that falls back by over an hour has passed midnight."""
    if earlier == later or earlier is None or later is None:
        return 0.0
    kind, start = _point(earlier)
    other_kind, end = _point(later)
    if kind != other_kind:
        return 0.0
    return (end - start) % DAY if kind == _CLOCK and end - start < -HOUR else abs(end - start)


def timeline(units: Iterable[Unit]) -> list[float]:
    """Each unit's seconds on one line, past midnights. NaN without a time."""
    return seconds_of([unit.at for unit in units])


def seconds_of(ats: Iterable[At]) -> list[float]:
    """Only times of the first one's kind lie on its line."""
    line = []
    first = None
    days = 0
    last = math.nan
    for at in ats:
        kind, seconds = (None, math.nan) if at is None else _point(at)
        first = kind if first is None else first
        if kind == first == _CLOCK:
            days += (seconds - last < -HOUR) - (days > 0 and seconds - last > DAY - HOUR)
            last = seconds
        line.append(seconds + days * DAY if kind == first else math.nan)
    return line


def days_of(ats: Sequence[At]) -> list[str | float | None]:
    """Each one's date, or for a bare clock the number of midnights before it. None where there is neither."""
    if not any(isinstance(at, str) and at[2] == ":" for at in ats):
        return list(map(day_of, ats))
    return [None if math.isnan(seconds) else seconds // DAY for seconds in seconds_of(map(_on_the_wall, ats))]


def day_of(at: At) -> str | None:
    """The date as the file has it, whatever its zone."""
    return at[:10] if isinstance(at, str) and at[4:5] == "-" else None


def has_twelve_hours(units: Iterable[Unit]) -> bool:
    """Whether a clock without a date was seen to start again after 12, so that its hours in `at` are others."""
    clocks = {(unit.time, unit.at) for unit in units if isinstance(unit.time, str) and isinstance(unit.at, str)}
    faces = ((stamp[1], at) for time, at in clocks if (stamp := stamp_of(time)))
    return any(face and face.iso[:2] != at[:2] for face, at in faces)


def own_at(at: object, time: str | float | None) -> At:
    """The `at` that a file carries. None where it is none, as another program's field of that name may be."""
    try:
        if isinstance(at, str) and (at[2] == ":" or at[4] == "-" == at[7]):
            datetime.fromisoformat(at if at[2] != ":" else f"1970-01-01T{at}")
            return time if at == time and type(at) is str else at
        return at if isinstance(at, int | float) and not isinstance(at, bool) and abs(at) < UNIX_TIMES else None
    except (ValueError, IndexError):
        return None


def written_time(unit: Unit) -> str:
    """For a reader: text as it is, Unix time as a date in UTC, and seconds into a recording as H:MM:SS."""
    if unit.time is None or isinstance(unit.time, str):
        return unit.time or ""
    at = plain_at(unit.time) if unit.at is None else unit.at
    if isinstance(at, str):
        return at[:19].replace("T", " ")
    return str(timedelta(seconds=int(at))) if at is not None and 0 <= at < UNIX_TIMES else str(unit.time)


def other_reading(units: Sequence[Unit]) -> list[At] | None:
    """What else the times may be, where their file did not settle them."""
    if not any(isinstance(unit.at, Unsure) for unit in units):
        return None
    return [unit.at.other if isinstance(unit.at, Unsure) else unit.at for unit in units]


def two_ways(units: Iterable[Unit], effect: str) -> str:
    """What to say of the first of these units whose time is not settled."""
    time, at = next((unit.time, unit.at) for unit in units if isinstance(unit.at, Unsure))
    cure = f"It was read as {at.orders[0]}. Give --time-order {' or '.join(sorted(at.orders))}"
    return f"the time {time!r} can be read in two ways, which {effect}. {cure}."


def check_waits(pairs: Iterable[tuple[Unit, Unit]], place: str) -> None:
    """Warns if a wait between two units depends on a reading that their file did not settle."""
    for pair in pairs:
        if (other := other_reading(pair)) and pause(*other) != pause(pair[0].at, pair[1].at):
            warn(f"{place}: {two_ways(pair, 'give different waits')}")
            return


def within(units: Sequence[Unit], since: str | float | None, until: str | float | None, place: str) -> list[bool]:
    """Which units lie in a span, both ends included. One without a time counts as the one before it.

    A bound without a zone is in the file's own dates and clocks.
    """
    inside = _within(units, [unit.at for unit in units], since, until, place)
    if (other := other_reading(units)) and _within(units, other, since, until, place) != inside:
        warn(f"{place}: {two_ways(units, 'put different messages in that span')}")
    return inside


def _within(
    units: Sequence[Unit], ats: list[At], since: str | float | None, until: str | float | None, place: str
) -> list[bool]:
    if (first := next((at for at in ats if at is not None), None)) is None:
        return [False] * len(units)
    kind = _point(first)[0]
    inside = [True] * len(units)
    start = -math.inf
    for bound, is_since in ((since, True), (until, False)):
        if bound is None:
            continue
        text = str(bound).strip()
        zoned = bool(_OFFSET.search(text[11:]) or not _DATE_BOUND.fullmatch(text)) and kind == _DATED
        line = seconds_of(ats if zoned else map(_on_the_wall, ats))
        known = [seconds for seconds in line if not math.isnan(seconds)]
        if kind == _DATED:
            span = _dated_span(text, units, str(first), known)
        elif kind == _CLOCK:
            span = _clock_span(text, units, known, start)
        else:
            span = _recorded_span(text, units, known)
        if span is None:
            forms = "dates, so write 2024-03-14 or '2024-03-14 09:30'"
            forms = forms if kind == _DATED else "no dates, so write 09:30 or 0:09:30"
            raise InputError(f"{place}: {text[:40]!r} is no time of this log. It has {forms}.")
        start = span[0]
        last = math.nan
        for number, seconds in enumerate(line):
            last = last if math.isnan(seconds) else seconds
            inside[number] &= last >= span[0] if is_since else last < span[1]
    return inside


def _dated_span(text: str, units: Sequence[Unit], first: str, line: list[float]) -> _Span | None:
    """The day, minute or second that a bound names. In a log without years, its year is the one that fits."""
    if not isinstance(at := Clock().read(text), str) or not (_DATE_BOUND.fullmatch(text) or text[:9].isdecimal()):
        return None
    width = DAY if len(at) == 10 else 60 if re.search(r"[ T]\d+:\d\d(?![:\d])", text) else 1
    start = _point(at)[1]
    if 0 <= int(first[:4]) - NO_YEAR < 4 and not any(first[:4] in str(unit.time) for unit in units):
        years = range(int(first[:4]) - 1, (_EPOCH + timedelta(seconds=max(line))).year + 2)
        named = date.fromisoformat(at[:10])
        days = ((date(year, named.month, 1) - named.replace(day=1)).days for year in years)
        start = _nearest((start + DAY * shift for shift in days), width, line)
    return start, start + width


def _clock_span(text: str, units: Sequence[Unit], line: list[float], after: float) -> _Span | None:
    """In a log that passes midnight, the first time at which its clock shows the bound."""
    stamp = stamp_of(text) if _CLOCK_BOUND.fullmatch(text) else None
    if not stamp or not (face := stamp[1]) or face.of_day is None:
        return None
    width = 60 if face.short else 1
    turn = DAY // 2 if 0 < face.hour <= 12 and not face.period and has_twelve_hours(units) else DAY
    starts = [face.of_day % turn + turn * count for count in range(-1, int(max(line) // turn) + 2)]
    starts = [start for start in starts if start + width > after] or starts
    start = _nearest(starts, width, line)
    if max(line) < turn == DAY and not min(line) - 3 * HOUR < start < max(line) + 3 * HOUR:
        start = face.of_day  # a log of one day has the bound on that day, unless it lies just across midnight
    return start, start + width


def _recorded_span(text: str, units: Sequence[Unit], line: list[float]) -> _Span | None:
    """`1:30` is minutes and seconds, unless the file writes hours and lasts that long."""
    if isinstance(at := plain_at(text), float):
        return at, at + 1
    stamp = stamp_of(text) if _CLOCK_BOUND.fullmatch(text) else None
    if not stamp or not (face := stamp[1]) or face.into is None:
        return None
    stamps = (stamp_of(unit.time) for unit in units if isinstance(unit.time, str) and ":" in unit.time)
    if face.short and 60 * face.into <= max(line) and not any(own and own[1] and own[1].short for own in stamps):
        return 60 * face.into, 60 * face.into + 60
    return face.into, face.into + 1


def _nearest(starts: Iterable[float], width: float, line: list[float]) -> float:
    """The first that lies within the log, or else the closest to it."""
    first, last = min(line), max(line)
    return min(starts, key=lambda start: max(first - start - width + 1, start - last, 0))


def _on_the_wall(at: At) -> At:
    if not isinstance(at, str):
        return at
    return at[:11] + _OFFSET.sub("", at[11:]) if at[4:5] == "-" else _OFFSET.sub("", at)


@lru_cache(2**11)
def _point(at: str | float) -> tuple[int, float]:
    """Its kind, and its seconds: since 1970, since midnight, or into the recording."""
    if not isinstance(at, str):
        return _SECONDS, at
    dated = at[2] != ":"
    moment = datetime.fromisoformat(at if dated else f"1970-01-01T{at}")
    seconds = moment.timestamp() if moment.tzinfo else (moment - _EPOCH).total_seconds()
    return (_DATED, seconds) if dated else (_CLOCK, seconds % DAY)
