"""What times are read as: day or month, hours or minutes, the half of the day, and the year."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime
from functools import lru_cache
from itertools import groupby, pairwise, repeat, starmap
from operator import eq, is_
from typing import NamedTuple, cast

from jaxdisc.corpus.options import TIME_ORDERS
from jaxdisc.corpus.stamps import DAY, HOUR, PAST_THE_HOUR, At, Day, Days, Face, Stamp, clock_text, plain_at, stamp_of

DAY_ORDERS, CLOCK_ORDERS = TIME_ORDERS[:2], TIME_ORDERS[2:]
NO_YEAR = 1901  # stands in where a file has none; no chat is that old
_PAST_THE_HOUR = re.compile(r"[^:]*\d:([0-5]\d(?::[0-5]\d)?)(?![:\d])")
_PAST = {text: text for text in PAST_THE_HOUR} | {text[:2]: text for text in PAST_THE_HOUR[::60]}
_SECONDS = {text: 60 * int(text[:-3] or 0) + int(text[-2:]) for text in _PAST}  # in a recording
Time = str | float | None


class Unsure(str):
    """An `at` that its file does not settle. It knows the other reading, so that only what differs is reported."""

    __slots__ = ("orders", "other")
    other: At
    orders: Sequence[str]  # the one that was taken, and the other


class Reading(NamedTuple):
    month_first: bool = False
    recording: bool = False


class Clock:
    """Reads one time after another, with no look ahead.

    `before` is what the last time but one is read as now, since a later time may show that it was misread.
    """

    def __init__(self, order: str | None = None) -> None:
        self.before: At = None
        self._at: At = None
        self._stamp: Stamp | None = None
        self._month_first = order == "month-day"
        self._days_open = order not in DAY_ORDERS
        self._recording = order == "minute-second" if order in CLOCK_ORDERS else None
        self._twelve = True  # no hour has shown a clock of 24
        self._halves = 0  # how often a clock of 12 has started again
        self._of_day: float | None = None
        self._year = NO_YEAR

    def read(self, time: Time) -> At:
        """The `at` of the next time, or None where it is none."""
        if time is None:
            return None
        self.before = self._at
        if (at := plain_at(time)) is None:
            if not isinstance(time, str) or (stamp := stamp_of(time)) is None:
                return None
            days, face = stamp
            if days:
                at = self._dated(days, face, time)
            elif face:
                at = self._bare(face, time)
            self._stamp = stamp
        if at is not None:
            self._at = at
        return at

    def _dated(self, days: Days, face: Face | None, time: str) -> str:
        if self._days_open:
            self._choose_order(days, face, time)
        year, month, day = days[self._month_first] or days[not self._month_first]  # type: ignore[misc]
        if year is None:
            year = self._year
            if isinstance(last := self._at, str) and last[4:5] == "-":
                step = 31 * (month - int(last[5:7])) + day - int(last[8:10])
                year = min(int(last[:4]) + (step < -31) - (step > 341), 9990)
            while (month, day) == (2, 29) and (year % 4 or (year % 400 and not year % 100)):
                year += 1
        return f"{_iso(year, month, day)}T{face.iso}{face.zone}" if face else _iso(year, month, day)

    def _choose_order(self, days: Days, face: Face | None, time: str) -> None:
        """The one that is possible, or else keeps this day closest to the last."""
        last_days, last_face = self._stamp or (None, None)
        month_first = self._month_first
        if not all(days):
            month_first = days[0] is None
            self._days_open = False
        elif not last_days:
            month_first = _looks_american(time, face)
        elif days != last_days and (steps := [_steps([last_days, days], order) for order in (0, 1)])[0] != steps[1]:
            month_first = abs(steps[1][0]) < abs(steps[0][0])
        if month_first != self._month_first and last_days and (day := last_days[month_first]):
            self._at = None if day[0] is None else self._at
            self._month_first, was_open, self._days_open = month_first, self._days_open, False
            self._at = self.before = self._dated(last_days, last_face, "")
            self._days_open = was_open
        self._month_first = month_first

    def _bare(self, face: Face, time: str) -> At:
        if self._recording is None:
            self._recording = face.of_day is None or (face.hour == 0 and not (face.short and time.startswith("00")))
        elif face.of_day is None and not self._recording and self._stamp and (last := self._stamp[1]):
            self._recording = True
            self.before = last.into
        if (self._recording and face.into is not None) or (of_day := face.of_day) is None:
            return face.into

        fell = self._of_day is not None and of_day - self._of_day < -HOUR
        self._of_day = of_day
        self._twelve = self._twelve and _fits_twelve(face)
        self._halves += fell
        clock = clock_text(of_day + DAY // 2, face.short) if self._twelve and self._halves % 2 else face.iso
        if isinstance(last_at := self._at, str) and last_at[4:5] == "-":  # a day goes on until another is named
            passed = clock_text(of_day + HOUR, True) < last_at[11:16] and of_day < DAY - HOUR
            day = date.fromordinal(min(date.fromisoformat(last_at[:10]).toordinal() + passed, date.max.toordinal()))
            return f"{day}T{clock_text(of_day, False)}{face.zone}"
        return time if clock == time else clock + face.zone


def plain_ats(times: Sequence[Time]) -> list[At] | None:
    """The `at`s of times that are all numbers or ISO 8601, else None."""
    if (first := next((time for time in times if time is not None), None)) is not None and plain_at(first) is None:
        return None
    with suppress(TypeError, ValueError, IndexError):  # ISO 8601 of one width is checked all at once
        texts = cast(Sequence[str], times)
        width, joined = len(texts[0]) + 1, "\n".join(texts) + "\n"
        if set(joined[width - 1 :: width]) == {"\n"} and set(joined[4::width] + joined[7::width]) == {"-"}:
            deque(map(datetime.fromisoformat, texts), 0)
            if set(joined[10::width]) == {"T"} and set(joined[13::width]) == {":"} and " " not in joined:
                return list(times)
    ats = [None if time is None else plain_at(time) for time in times]
    return ats if sum(map(is_, ats, repeat(None))) == sum(map(is_, times, repeat(None))) else None


class Settled:
    """How a file's times are to be read, from all of them. `orders` are the user's and then the format's."""

    def __init__(self, logs: Sequence[Sequence[Time]], orders: Sequence[str | None]) -> None:
        self._logs = [(log, _hours(log)) for log in logs]
        stamped = [[(time, stamp) for time, *_ in hours if (stamp := _stamp(time))] for _, hours in self._logs]
        day_order = next((order for order in orders if order in DAY_ORDERS), None)
        clock_order = next((order for order in orders if order in CLOCK_ORDERS), None)
        month_first, days_sure = (day_order == "month-day", True) if day_order else _day_order(stamped)
        recording, clocks_sure = (clock_order == "minute-second", True) if clock_order else _clock_order(stamped, logs)
        self._reading = Reading(month_first, recording)
        self._other = Reading(month_first == days_sure, recording == clocks_sure)
        self._orders = CLOCK_ORDERS if days_sure else DAY_ORDERS[:: -1 if month_first else 1]

    def __iter__(self) -> Iterator[list[At]]:
        """The `at`s of each log."""
        return starmap(self._ats, self._logs)

    def read(self, times: Sequence[Time]) -> list[At]:
        """The `at`s of other times of the same file."""
        return self._ats(times, _hours(times))

    def _ats(self, times: Sequence[Time], hours: list["_Hour"]) -> list[At]:
        ats = _filled(times, hours, self._reading)
        if self._other != self._reading:
            for number, (at, other) in enumerate(zip(ats, _filled(times, hours, self._other), strict=True)):
                if isinstance(at, str) and at != other:
                    ats[number] = unsure = Unsure(at)
                    unsure.other, unsure.orders = other, self._orders
        return ats


class _Hour(NamedTuple):
    """A run of times that differ only past the hour. A long log is read by the first of each."""

    first: Time
    start: int
    past: slice  # where its times have their minutes and seconds


def _hours(times: Sequence[Time]) -> list[_Hour]:
    hours = []
    head = tail = None
    past = slice(0)
    for number, time in enumerate(times):
        if not isinstance(time, str):
            head = None
        elif head == time[: past.start] and tail == time[past.stop :] and time[past] in _PAST:
            continue
        elif (found := _PAST_THE_HOUR.match(time)) and (stamp := _stamp(time)) and stamp[1]:
            if head and hours[-1].start < number - 1 and not stamp[0] and _may_fall(str(hours[-1].first), stamp[1]):
                hours.append(_Hour(times[number - 1], number - 1, past))  # how far a clock falls depends on the last
            past = slice(*found.span(1))
            head, tail = time[: past.start], time[past.stop :]
        else:
            head = None
        hours.append(_Hour(time, number, past))
    return hours


def _may_fall(time: str, face: Face) -> bool:
    before = (stamp_of(time) or (None, None))[1]
    return bool(before and before.hour > face.hour)


def _filled(times: Sequence[Time], hours: list[_Hour], reading: Reading) -> list[At]:
    ats: list[At] = []
    stops = [hour.start for hour in hours[1:]] + [len(times)]
    for (_, start, past), stop, at in zip(hours, stops, _read([hour.first for hour in hours], reading), strict=False):
        ats.append(at)
        if stop == start + 1:
            continue
        first, *rest = cast(Sequence[str], times[start:stop])
        if at == first:
            ats += rest
        elif not isinstance(at, str):
            whole = (at or 0) - _SECONDS[first[past]]
            ats += [round(whole + _SECONDS[time[past]], 6) for time in rest]
        elif at[2] == ":":
            ats += [f"{at[:3]}{time[past]}{at[3 + len(first[past]) :]}" for time in rest]
        else:
            head, tail = at[:14], at[19:]
            ats += [f"{head}{_PAST[time[past]]}{tail}" for time in rest]
    return ats


def _read(times: Sequence[Time], reading: Reading) -> list[At]:
    stamps = list(filter(None, map(_stamp, times)))
    days = [days[reading.month_first] for days, _ in stamps if days]
    leap = any(day and day == (None, 2, 29) for day in days)
    for year in range(NO_YEAR + 3, NO_YEAR - 1, -1) if leap else [NO_YEAR]:
        clock = Clock(CLOCK_ORDERS[reading.recording])
        clock._month_first, clock._days_open, clock._year = reading.month_first, False, year
        clock._twelve = all(_fits_twelve(face) for _, face in stamps if face)
        ats = list(map(clock.read, times))
        if not leap or any(str(at).startswith(f"{NO_YEAR + 3}-02-29") for at in ats):
            break
    if days and stamps[0][0] is None and not reading.recording:  # clocks above the first date are of that day
        first = next((number for number, at in enumerate(ats) if str(at)[4:5] == "-"), 0)
        ats[:first] = [f"{str(ats[first])[:10]}T{at}" if isinstance(at, str) else at for at in ats[:first]]
    return ats


def _stamp(time: Time) -> Stamp | None:
    return stamp_of(time) if isinstance(time, str) and plain_at(time) is None else None


_Stamped = Sequence[Sequence[tuple[Time, Stamp]]]


def _day_order(logs: _Stamped) -> tuple[bool, bool]:
    """Whether the month comes first, and whether that is sure: by what is possible, in order, and close together."""
    dates = [[days for days, _ in groupby(stamp[0] for _, stamp in log if stamp[0])] for log in logs]
    if all(days[0] == days[1] for log in dates for days in log):
        return False, True
    time, (_, face) = next(item for log in logs for item in log if item[1][0])
    doubts = []
    for order in (0, 1):
        steps = [_steps(log, order) for log in dates]
        impossible = sum(days[order] is None for log in dates for days in log)
        disorder = sum(min(sum(step < 0 for step in log), sum(step > 0 for step in log)) for log in steps)
        unusual = order == 1 and "." in str(time)[:3]  # nobody writes the month first with dots
        span = sum(abs(step) for log in steps for step in log)
        doubts.append((impossible, unusual, disorder, span, order != _looks_american(str(time), face)))
    best, other = sorted(doubts)
    return doubts[1] < doubts[0], best[0] == 0 and best[:3] != other[:3]


def _steps(dates: Iterable[Days], order: int) -> list[int]:
    """The days from each date to the next. Without a year, a step back by over a month is one into the next."""
    days = [day for both in dates if (day := both[order])]
    steps = ((b, _ordinal(b) - _ordinal(a)) for a, b in pairwise(days))
    return [step if day[0] else (step + 31) % 366 - 31 for day, step in steps]


def _clock_order(logs: _Stamped, times: Sequence[Sequence[Time]]) -> tuple[bool, bool]:
    """Whether clocks without a date count from the start of a recording, and whether that is sure."""
    if any(days for log in logs for _, (days, _) in log):
        return False, True
    faces = [[face for _, (_, face) in log if face] for log in logs if log]
    kinds = {face for log in faces for face in log}
    if not kinds or any(face.into is None for face in kinds):
        return False, True
    if any(face.of_day is None for face in kinds):
        return True, True
    steps = [(a, b) for log in faces for a, b in pairwise(log)]
    if any(a.short and not b.short and 0 < b.hour < a.hour and b.hour < 3 for a, b in steps):  # 14:10, then 1:02:03
        return True, True
    if not any(face.short for face in kinds):  # the same pauses either way
        return all(log[0].hour == 0 for log in faces), True
    firsts = [(str(log[0][0]), own[0]) for log, own in zip(filter(None, logs), faces, strict=True)]
    if 2 * sum(time.startswith("0:") for time, _ in firsts) > len(firsts) and not any(map(_fell, steps)):
        return True, True
    written = [[time for time in log if time is not None] for log in times]
    repeats = sum(sum(map(eq, log, log[1:])) for log in written)  # many messages share a minute, but not a second
    if any(map(_fell, steps)) or (repeats > 1 and 5 * repeats >= sum(len(log) - 1 for log in written)):
        return False, True
    early = 2 * sum((face.into or 0) < 10 for _, face in firsts) > len(firsts)
    return early, early


def _fell(step: tuple[Face, Face]) -> bool:
    """As a clock does at night, and a recording only where another starts."""
    before, after = step
    return before.hour - after.hour > 1 and (after.hour > 0 or before.hour > 20)


def _fits_twelve(face: Face) -> bool:
    return 0 < face.hour <= 12 and not face.period


def _looks_american(time: str, face: Face | None) -> bool:
    return bool(face and face.period and "M" in time and "/" in time)


@lru_cache(2**12)
def _ordinal(day: Day) -> int:
    return date(day[0] or 2000, day[1], day[2]).toordinal()


@lru_cache(2**12)
def _iso(year: int, month: int, day: int) -> str:
    return f"{year:04}-{month:02}-{day:02}"
