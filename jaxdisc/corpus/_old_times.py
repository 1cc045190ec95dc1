"""Times stay as the file wrote them. This reads them, where a cut, a cue or the order of turns depends on it."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from itertools import pairwise
from typing import NamedTuple

from jaxdisc.corpus.options import TIME_ORDERS
from jaxdisc.corpus.stamps import DATE
from jaxdisc_storage import InputError

_CLOCK = re.compile(r"(?<!\d)(\d{1,3})(?:[:.]| ?h ?)(\d\d?)(?:[:.](\d\d?(?:[.,]\d+)?))?")
_AM = re.compile(r"(?<![a-z])a\.?\s?m\b|vorm|上午|凌晨|早上|清晨|午前|오전|ص", re.IGNORECASE)
_PM = re.compile(r"(?<![a-z])p\.?\s?m\b|nachm|下午|中午|傍晚|晚上|午後|오후|م", re.IGNORECASE)
_HOUR = 3_600
_OFFSETS = 1e8  # 1973 in Unix time: less is an offset into a recording
_LONGEST = 100  # characters


class Moment(NamedTuple):
    day: date | None
    seconds: float
    wraps: int = 0  # a clock with no date starts again after so many seconds


def seconds_between(a: Moment, b: Moment) -> float:
    seconds = b.seconds - a.seconds
    return seconds % a.wraps if a.wraps and seconds < -_HOUR else abs(seconds)


def readings(times: list[str], order: str | None, place: str) -> dict[str, list[Moment]]:
    """The moments under each order of numbers that fits them all."""
    orders = TIME_ORDERS[:2] if re.search(DATE, times[0][:_LONGEST]) else TIME_ORDERS[2:]
    found = {}
    stuck = 0
    for candidate in [order] if order in orders else orders:
        moments = []
        with suppress(ValueError, ArithmeticError, OSError):
            for time in times:
                moments.append(_moment(time, candidate))
            found[candidate] = moments
        stuck = max(stuck, len(moments))
    if not found:
        raise InputError(
            f"{place}: {times[stuck][:40]!r} is no time that fits the others{' or --time-order' if order else ''}. "
            "Write times as 2024-12-31 21:15, or cut in another way."
        )
    return found


def likeliest_seconds(times: Sequence[str | float | None]) -> list[float]:
    """NaN where there is no time to read. Days and months are in the order that reads most, then keeps them closest."""

    def seconds(time: str | float | None, order: str) -> float:
        with suppress(ValueError, ArithmeticError, OSError):
            if isinstance(time, str):
                return _moment(time, order).seconds
            if time is not None:
                return time if abs(time) < _OFFSETS else _moment(f"{abs(time):f}", order).seconds
        return math.nan

    def doubt(reading: list[float]) -> tuple[int, float]:
        known = [value for value in reading if not math.isnan(value)]
        return -len(known), sum(abs(b - a) for a, b in pairwise(known))

    return min(([seconds(time, order) for time in times] for order in TIME_ORDERS[:2]), key=doubt)


def elapsed(start: float, end: float) -> float:
    """The seconds between two of `likeliest_seconds`. A clock without a date may have started again."""
    return (end - start) % (12 * _HOUR) if end - start < -_HOUR and start < _OFFSETS else abs(end - start)


def _moment(time: str, order: str) -> Moment:
    if len(time) > _LONGEST:
        raise ValueError
    if re.fullmatch(r"\d+(\.\d+)?", time):
        number = float(time)
        if number < _OFFSETS:
            return Moment(None, number)
        return _of_datetime(_of_unix_time(number))
    with suppress(ValueError):
        return _of_datetime(datetime.fromisoformat(time))
    if found := re.search(DATE, time):
        midnight = _of_datetime(_date(found[0], order))
        clock = time.replace(found[0], " ", 1)
        seconds = _clock(clock, "hour-minute").seconds if _CLOCK.search(clock) else 0
        return Moment(midnight.day, midnight.seconds + seconds)
    if re.search(r"[^\W\d]{3}", time):  # a month's name
        from dateutil.parser import parse

        return _of_datetime(parse(time, default=datetime(2000, 1, 1), ignoretz=True))
    return _clock(time, order)


def _date(text: str, order: str) -> datetime:
    numbers = [int(number) for number in re.findall(r"\d+", text)]
    if numbers[0] > 99:
        year, month, day = numbers
    elif order == "day-month":
        day, month, year = numbers
    else:
        month, day, year = numbers
    return datetime(year + 2000 if year < 100 else year, month, day)


def _clock(time: str, order: str) -> Moment:
    if not (found := _CLOCK.search(time)):
        raise ValueError
    left = int(found[1])
    right = int(found[2])
    seconds = float((found[3] or "0").replace(",", "."))
    if (pm := _PM.search(time)) or _AM.search(time):
        hour = left % 12 + (12 if pm else 0)
        return Moment(None, hour * _HOUR + 60 * right + seconds, 24 * _HOUR)
    if found[3] is None and order == "minute-second":
        return Moment(None, 60 * left + right)
    if found[3] is None and left > 24:
        raise ValueError
    return Moment(None, left * _HOUR + 60 * right + seconds, (12 if left <= 12 else 24) * _HOUR)


def _of_unix_time(number: float) -> datetime:
    """In seconds, or any thousandth of them."""
    return datetime.fromtimestamp(number / 1000 ** max(0, int(math.log10(number) - 8) // 3), UTC)


def _of_datetime(moment: datetime) -> Moment:
    return Moment(moment.date(), moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
