"""A table's cells as times: numbers in either decimal mark, milliseconds, and a spreadsheet's days."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import pairwise, repeat

from jaxdisc.corpus.origin import Origin, worded
from jaxdisc.corpus.stamps import DAY, UNIX_TIMES
from jaxdisc.corpus.turns import Turn

# A comma is a decimal mark, unless it may part thousands
_NUMBER = re.compile(r"(?P<whole>0|[1-9]\d{0,17}+)|(?![1-9]\d{0,2},\d{3}$)\d{1,15}+[.,]\d+(?:[eE][+-]\d\d)?")
_DOTTED_CLOCK = re.compile(r"([01]?\d|2[0-3])\.([0-5]\d)\.([0-5]\d)")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,\s])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
DAY_NUMBERS = range(20_000, 70_000)  # a spreadsheet's, from 1954 to 2091


def times_of(cells: Mapping[str, Sequence[str]]) -> Sequence[str | float | None]:
    """Of a table's columns. Empty where it has none for times."""
    times = list(map(str.strip, cells.get("time", ())))
    if "milliseconds" in cells:
        return list(map(_of_milliseconds, map(str.strip, cells["milliseconds"])))
    if "date" in cells:
        return list(map(_of_date_and_clock, map(str.strip, cells["date"]), times or repeat("")))
    return [time if ":" in time else number_or_text(time) for time in times]


def number_or_text(time: str) -> str | float | None:
    """A table's cell as JSON would hold it."""
    if time.isdecimal() and time.isascii() and time[0] != "0" and len(time) < 19:
        return int(time)
    if not (number := _NUMBER.fullmatch(time.removesuffix("s"))):
        return time or None
    time = number[0]
    return int(time) if number["whole"] else float(time.replace(",", "."))


def _of_milliseconds(time: str) -> str | float | None:
    """In seconds, but for Unix time, whose size tells its unit."""
    number = _formatted_number(time.removesuffix("ms"))
    return number / 1000 if 0 <= number < UNIX_TIMES else number_or_text(time)


def _of_date_and_clock(day: str, clock: str) -> str | float | None:
    """A table's two cells as one time. A spreadsheet counts days, and its clock is a share of one."""
    if DAY_NUMBERS.start < (days := _formatted_number(day)) < DAY_NUMBERS.stop:
        if re.fullmatch(r"0(?:[.,]\d+)?", clock):
            days = int(days) + float(clock.replace(",", "."))
            clock = ""
        day = str(datetime(1899, 12, 30) + timedelta(seconds=round(days * DAY)))
    if day and _DOTTED_CLOCK.fullmatch(f"{clock}.00" if "." in day and len(clock) <= 5 else clock):
        clock = clock.replace(".", ":")
    if clock and not (len(clock) <= 15 and ":" in clock):
        return number_or_text(clock)
    return number_or_text(f"{day.removesuffix(' 00:00:00')} {clock}".strip() if clock else day)


def _formatted_number(cell: str) -> float:
    """With either decimal mark, and perhaps with its thousands parted. NaN for anything else."""
    grouped = _THOUSANDS.fullmatch(cell.strip())
    with suppress(ValueError):
        return float((cell.replace(grouped[1], "") if grouped else cell).replace(",", "."))
    return math.nan


def _is_dotted_clock(times: Iterable[str | float | None]) -> bool:
    """`10.05.30` may be a date. Then a log has possible days and months, and does not jump between years."""
    numbers = []
    for time in times:
        if not (isinstance(time, str) and (clock := _DOTTED_CLOCK.fullmatch(time))):
            return False
        numbers.append([int(number) for number in clock.groups()])
    impossible = any(not 0 < min(a, b) <= 12 or max(a, b) > 31 for a, b, _ in numbers)
    return impossible or any(abs(a[2] - b[2]) > 1 for a, b in pairwise(numbers))


def check_column(origin: Origin, turns: list[Turn]) -> None:
    """What only a whole column of times can tell: that they are clocks with dots, days, or hardly seconds."""
    if ":" in str(turns[0].time) and ":" in str(turns[-1].time):
        return
    if _is_dotted_clock(turn.time for turn in turns if turn.time is not None and turn.text):
        for turn in turns:
            turn.time = turn.time.replace(".", ":") if isinstance(turn.time, str) else turn.time
    times = [turn.time for turn in turns[:1_000] if turn.text and type(turn.time) is not str]
    numbers = [time for time in times if isinstance(time, int | float) and time < UNIX_TIMES]
    if len(numbers) > 2:
        pause = sorted(abs(b - a) for a, b in pairwise(numbers))[len(numbers) // 2 - 1]
        if pause > 1_000:
            what = "took the times for seconds in {dialogue}, though they make no sense so"
            origin.count(
                f"{what}. If they are milliseconds, call their column start_ms", f"from {worded(turns[0].place)}"
            )
        elif 0 < pause < 0.1 and int(numbers[0]) in DAY_NUMBERS:
            origin.count("took the times for a spreadsheet's days in {dialogue}", turns[0].place, warning=False)
            for turn in turns:
                turn.time = turn.time and _of_date_and_clock(str(turn.time), "")
