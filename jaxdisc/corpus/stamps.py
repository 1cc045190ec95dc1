"""One time as a file wrote it, taken apart. What its numbers mean may depend on the file's other times."""

import math
import re
from calendar import monthrange
from datetime import UTC, datetime
from functools import cache, lru_cache
from itertools import product
from typing import NamedTuple

DATE = r"\d{1,4}[./년年-]\s?\d{1,2}[./월月-]\s?\d{1,4}"
HOUR = 3_600
DAY = 24 * HOUR
UNIX_TIMES = 1e8  # 1973: a smaller number is seconds into a recording

_SIXTY = [f"{number:02}" for number in range(60)]
PAST_THE_HOUR = [f"{minute}:{second}" for minute in _SIXTY for second in _SIXTY]

_LONGEST = 100  # characters
_DATE = re.compile(rf"(?<![\d:])(?:{DATE}|\d\d?(?:/|[월月] ?)\d\d?|\d\d?\.\d\d?\.(?!\d))(?![\d:])")
_CLOCKS = [
    re.compile(r"(?<!\d)(\d{1,3}):(\d\d?)(?::(\d\d?))?(?:[.,](\d+))?"),
    re.compile(r"(?<!\d)(\d\d?)(?:\.| ?h ?)(\d\d?)(?:\.(\d\d?)(?:[.,](\d+))?)?"),
    re.compile(r"(?<!\d)(\d\d?)()()()(?= ?[ap]\.?m\b)", re.IGNORECASE),
]
_HALF = re.compile(r"(?<![a-z])([ap])\.?\s?m\b", re.IGNORECASE)
# Whose words for months and parts of the day are known. Where two use a word differently, the earlier counts.
_LANGUAGES = (
    "en de fr es pt it nl pl ru uk tr sv da nb fi cs sk hu ro bg el ca hr id ms vi th hi bn ar fa he ja ko zh zh_Hant"
)
# The first of the twelve hours in which a part of the day lies
_PERIODS = {"am": 0, "pm": 12, "morning": 0, "noon": 10, "afternoon": 12, "evening": 16, "night": 18, "midnight": 18}
_ZONES = {"Z": 0, "UTC": 0, "GMT": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3, "JST": 9, "KST": 9}
_ZONES |= {"EDT": -4, "EST": -5, "CDT": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8}  # not CST, which is China's too
_ZONE = re.compile(
    rf"(?:GMT|UTC)? ?([+-])(1[0-4]|0?\d)(?::?(00|30|45))?(?![\d:])(?: \(.*\))?|(?<![A-Za-z])({'|'.join(_ZONES)})\b"
)

At = str | float | None
Day = tuple[int | None, int, int]  # year, month and day
Days = tuple[Day | None, Day | None]  # read as day-month and as month-day; None where there is no such day


class Face(NamedTuple):
    """What a clock shows."""

    hour: int  # the first number, which may be minutes
    of_day: float | None  # seconds since midnight, if it can be a time of day
    into: float | None  # seconds into a recording, if it can be that
    short: bool  # two numbers, so that those readings differ
    period: bool  # it says in which half of the day it lies
    zone: str
    iso: str


Stamp = tuple[Days | None, Face | None]


def plain_at(time: str | float) -> At:
    """What a number or ISO 8601 is read as, which no other time bears on. None for anything else."""
    if isinstance(time, str):
        if time[4:5] == "-" == time[7:8] or time[8:9] == "T":
            try:
                moment = datetime.fromisoformat(time)
            except ValueError:
                return None
            if len(time) == 10 or (time[13:14] == ":" and time[10] == "T" and " " not in time):
                return time
            return time.replace(" ", "T") if time[10::3] == " ::" and len(time) == 19 else moment.isoformat()
        if not (time.replace(".", "", 1).isdecimal() and len(time) < _LONGEST):
            return None
        time = float(time)
    if -UNIX_TIMES < time < UNIX_TIMES:
        return time
    try:  # in seconds, or any thousandth of them
        if type(time) is int and 0 < time < 1e11:
            return f"{_unix_hour(time // HOUR)}{PAST_THE_HOUR[time % HOUR]}+00:00"
        if type(time) is int and 1e11 <= time < 1e14:
            return f"{_unix_hour(time // 3_600_000)}{PAST_THE_HOUR[time // 1000 % HOUR]}.{time % 1000:03}+00:00"
        if 0 < time < 1e11 and (millionths := round(time % 1 * 1e6)) < 1e6:
            return f"{str(plain_at(int(time)))[:19]}{f'.{millionths:06}' if millionths else ''}+00:00"
        seconds = time if time < 1e11 else time / 1000 ** (int(math.log10(time) - 8) // 3)
        return datetime.fromtimestamp(seconds, UTC).isoformat()
    except (ValueError, ArithmeticError, OSError):
        return None


@lru_cache(2**8)
def _unix_hour(hour: int) -> str:
    return datetime.fromtimestamp(hour * HOUR, UTC).isoformat()[:14]


@lru_cache(2**14)
def stamp_of(time: str) -> Stamp | None:
    """None where it is no time."""
    if len(time) > _LONGEST:
        return None
    if _CLOCKS[0].fullmatch(time):
        return None, _face(time, dated=False)[0]
    time = re.sub(r"(?<=/)(?=\d\d BE\b)", "25", time) if "BE" in time else time
    if date := _DATE.search(time):
        days = _numbered_days(date[0])
        face, rest = _face(f"{time[: date.start()]} {time[date.end() :]}", dated=True)
        if not any(days) or (face is None and any(map(str.isdecimal, rest))):
            return None
    else:
        face, rest = _face(time, dated=True)
        if not (day := _named_day(rest)):
            face, rest = _face(time, dated=False)
            return (None, face) if face and not any(map(str.isdecimal, rest.partition("-")[0])) else None
        days = day, day
    return None if face and face.of_day is None else (days, face)


def clock_text(seconds: float, short: bool) -> str:
    hours, past = divmod(int(seconds) % DAY, HOUR)
    text = f"{_SIXTY[hours]}:{PAST_THE_HOUR[past]}"
    return text[:5] if short else f"{text}.{round(1000 * (seconds % 1)):03}" if seconds % 1 else text


@lru_cache(2**12)
def _numbered_days(date: str) -> Days:
    a, b, *last = map(int, re.findall(r"\d+", date))
    if last and a > 99:
        return _day(a, b, last[0]), _day(a, b, last[0])
    year = last[0] if last else None
    days = _day(year, b, a), _day(year, a, b)
    if re.search("[월月]", date):
        return (days[1], days[1]) if year is None else (_day(a, b, year), _day(a, b, year))
    return days


@lru_cache(2**12)
def _named_day(date: str) -> Day | None:
    """A weekday comes first, and may look like a month: "mar." is also a Tuesday."""
    numbers = sorted(re.findall(r"\d+", date), key=lambda number: len(number) > 2)
    if len(numbers) not in (1, 2) or not (words := re.findall(r"[^\s\d,/-]{3,}", date.casefold().replace(".", ""))):
        return None
    english = [word for word in words if word not in _words("en")[2]]
    known = _words("en" if set(english) <= _words("en")[0].keys() else _LANGUAGES)[0]
    months = [known[word] for word in words if word in known]
    return _day(int(numbers[1]) if numbers[1:] else None, months[-1], int(numbers[0])) if months else None


@cache
def _words(languages: str) -> tuple[dict[str, int], dict[str, int], set[str]]:
    """From the Unicode locale data: the months, the first hours of the parts of the day, and the weekdays."""
    from babel import Locale

    months: dict[str, int] = {}
    periods: dict[str, int] = {}
    weekdays = set()
    for locale in map(Locale.parse, languages.split()):
        for use, width in product(("format", "stand-alone"), ("wide", "abbreviated")):
            weekdays |= {name.casefold() for name in locale.days[use][width].values()}
            for number, name in locale.months[use][width].items():
                months.setdefault(name.casefold().replace(".", "").split()[-1], number)
            named = [
                (_PERIODS[kind.rstrip("12")], kind, name)
                for kind, name in locale.day_periods[use].get(width, {}).items()
            ]
            for first, kind, name in sorted(named, key=lambda own: (len(own[1]) > 2, own[0])):
                rule = locale.day_period_rules[None].get(kind, [{}])[0]
                start, end = rule.get("from", 0) // HOUR, rule.get("before", 0) // HOUR
                first = 10 if 10 <= start <= 12 < end <= 15 else min(first, start) if first == 16 else first
                periods.setdefault(" ".join(name.split()), first)
    return {name[:size]: n for size in (3, 4) for name, n in reversed(months.items())} | months, periods, weekdays


@lru_cache(2**8)
def _period(before: str, after: str) -> int | None:
    """The first of the twelve hours that the words beside a clock put it in."""
    if half := _HALF.match(after) or _HALF.fullmatch(before[-4:].strip()):
        return 12 * (half[1] in "pP")
    if not any(map(str.isalpha, before + after)) or (before + after).casefold() in {"at", *_words("en")[2]}:
        return None
    periods = _words(_LANGUAGES)[1]
    starts, ends = after.split(" "), before.split(" ")
    phrases = [" ".join(own) for size in (4, 3, 2, 1) for own in (starts[:size], ends[-size:])] + [
        before[-2:] * (not before.isascii())
    ]
    return next((periods[phrase] for phrase in phrases if phrase in periods), None)


def _day(year: int | None, month: int, day: int) -> Day | None:
    if year is not None and year < 100:
        year += 2000 if year < 50 else 2500 if year < 70 else 1900  # a Thai phone writes 2567 as 67
    if year is not None and 2500 < year < 2700:  # of the Buddhist era
        year -= 543
    if year is not None and not 1000 <= year < 9999:
        return None
    return (year, month, day) if 0 < month <= 12 and 0 < day <= monthrange(year or 2000, month)[1] else None


@lru_cache(2**12)
def _face(text: str, dated: bool) -> tuple[Face | None, str]:
    """With the rest of the text."""
    if not (found := _CLOCKS[0].search(text) or _CLOCKS[1].search(text) or _CLOCKS[2].search(text)):
        return None, text
    before, after = text[: found.start()], text[found.end() :]
    zone = ""
    if after and (named := _ZONE.search(after)) and (dated or named[1] != "-"):  # or it is the end of a span
        hours = f"{named[1]}{named[2]:0>2}" if named[1] else f"{_ZONES[named[4]]:+03}"
        zone = f"{hours}:{named[3] or '00'}"
        after = after[: named.start()] + after[named.end() :]
    rest = f"{before} {after}"

    hour, minute, second = (int(number or 0) for number in found.groups()[:3])
    fraction = float(f"0.{found[4]}") if found[4] else 0
    short = not found[3]
    into = fraction + (60 * hour + minute if short else HOUR * hour + 60 * minute + second)
    first = (
        _period(
            *(
                " ".join(side.split()).strip(",")
                for side in (re.split(r"[\d,]", before)[-1], re.split(r"[\d,]", after)[0])
            )
        )
        if hour <= 12 and (before or after)
        else None
    )
    if first is not None:
        hour = (first + (hour - first) % 12) % 24
    if hour >= 24 or minute >= 60 or second > 60 or (short and found[4] and not dated):
        return Face(hour, None, round(into, 6), short, False, "", ""), rest
    of_day = HOUR * hour + 60 * minute + min(second, 59) + min(round(fraction, 3), 0.999)
    recorded = None if first is not None or zone or "h" in found[0] else round(into, 6)
    return Face(hour, of_day, recorded, short, first is not None, zone, clock_text(of_day, short and not dated)), rest
