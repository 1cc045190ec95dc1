"""A file's times, read once for all its dialogues, and its turns put in the order of time."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise, repeat
from typing import cast

from jaxdisc.corpus.clock import DAY_ORDERS, NO_YEAR, Settled, plain_ats
from jaxdisc.corpus.origin import Origin
from jaxdisc.corpus.stamps import HOUR, At, stamp_of
from jaxdisc.corpus.times import day_of, has_ats, seconds_of, with_ats
from jaxdisc.corpus.turns import Stream, Turn, after_parents, kept_turns
from jaxdisc_storage import Dialogue, InputError, Unit

_SLACK = 60  # seconds by which a clock may be slow in a file that is in order


def timed(origin: Origin, found: Iterable[Dialogue | Stream]) -> Iterator[Dialogue | Stream]:
    """Each with its `at`s. From the first whose times depend on others, they wait for the end of the file."""
    order = origin.options.time_order
    waiting: list[tuple[Dialogue | Stream, bool]] = []
    for item in found:
        if isinstance(item, Stream):
            item.turns = kept_turns(origin, item)
        ready = True
        times = [unit.time for unit in _units(item)]
        if not any(times) and times.count(None) == len(times):
            if isinstance(item, Stream) and not item.verbatim:
                item = _with(origin, item, times, None)
        elif order or [unit for unit in _units(item) if unit.at is None and unit.time is not None]:
            ready = bool(ats := plain_ats(times))
            item = _with(origin, item, ats, None) if ats else item
        if waiting or not ready:
            waiting.append((item, ready))
        else:
            yield item

    logs = [[unit.time for unit in _units(item)] for item, ready in waiting if not ready]
    fixed = {item.time_order for item, _ in waiting if isinstance(item, Stream)}
    settled = Settled(logs, [order, *fixed])
    if order in DAY_ORDERS:
        _check_order(origin, order, logs)
    waiting.reverse()
    readings = iter(settled)
    while waiting:
        item, ready = waiting.pop()
        yield item if ready else _with(origin, item, next(readings), settled)


def _units(item: Dialogue | Stream) -> Sequence[Unit]:
    return item.units if isinstance(item, Dialogue) else item.turns  # type: ignore[return-value]


def _check_order(origin: Origin, order: str, logs: list[list[At]]) -> None:
    for time in (time for log in logs for time in log if isinstance(time, str)):
        if (stamp := stamp_of(time)) and stamp[0] and not stamp[0][DAY_ORDERS.index(order)]:
            raise InputError(f"{origin.name}: {time!r} is no time that fits --time-order {order}. Leave that out.")


def _with(origin: Origin, item: Dialogue | Stream, ats: list[At], settled: Settled | None) -> Dialogue | Stream:
    if not origin.options.time_order and has_ats(units := _units(item)):  # a spreadsheet may have spoilt the others
        ats = [at if unit.at is None else unit.at for unit, at in zip(units, ats, strict=True)]
    if isinstance(item, Dialogue):
        return with_ats(item, ats)
    turns = cast(list[Turn], item.turns)
    # As nearly all files are
    in_order = not settled and all(map(isinstance, ats, repeat(str))) and ats == sorted(cast(list[str], ats))
    if not (item.verbatim or in_order) and _runs_backward(turns, ats, settled):
        origin.count("reversed {dialogue} that had the newest message first", repr(item.id))
        turns.reverse()
        ats = settled.read([turn.time for turn in turns]) if settled else ats[::-1]
    for turn, at in zip(turns, ats, strict=True):
        turn.at = at
    if item.unordered and not in_order and (by_time := _sorted(turns, ats)):
        origin.count("sorted {dialogue} by time", repr(item.id))
        item.turns = after_parents(by_time)
    return item


def _runs_backward(turns: list[Turn], ats: list[At], settled: Settled | None) -> bool:
    """By its times, which a reply or a second step must bear out. Without times, by its replies alone."""
    known = [at for at in ats if at is not None]
    if not known:
        early, late = _replies_before_parents(turns), _replies_before_parents(turns[::-1])
        return early > 0 == late and (early > 1 or _counts_down(turns))
    # A clock or a year that falls back was taken to have started again, so these are read in both directions.
    turning = isinstance(known[0], str) and (day_of(known[0]) or "") < str(NO_YEAR + 4)
    if not (settled and turning):
        first, last = seconds_of([known[0], known[-1]])
        if not first > last:  # as in nearly every file
            return False
    elif len(known) > 3 and (known == sorted(known, key=str) or _mostly_rises(_steps(known[:100]))):
        return False
    steps = _steps(ats)
    if settled and turning:
        backward = _steps(settled.read([turn.time for turn in reversed(turns)]))
        if sum(map(abs, backward)) < sum(map(abs, steps)):
            steps = [-step for step in backward]
    falls, rises = sum(step < 0 for step in steps), sum(step > 0 for step in steps)
    if falls <= 10 * rises:
        return False
    early, late = _replies_before_parents(turns), _replies_before_parents(turns[::-1])
    return early > late or (early == late and falls > 1)


def _mostly_rises(steps: list[float]) -> bool:
    return 2 * sum(0 < step <= HOUR for step in steps) > sum(step != 0 for step in steps)


def _counts_down(turns: list[Turn]) -> bool:
    return all(a.id.isdecimal() and (len(a.id), a.id) > (len(b.id), b.id) for a, b in pairwise(turns))


def _steps(ats: Sequence[At]) -> list[float]:
    return [b - a for a, b in pairwise(seconds for seconds in seconds_of(ats) if not math.isnan(seconds))]


def _sorted(turns: list[Turn], ats: list[At]) -> list[Turn] | None:
    """Where rows with dates are plainly in no order: many are out of place, or replies stand before their parents."""
    dates = [at for at in ats if isinstance(at, str)]
    if not dates or not day_of(dates[0]) or dates == sorted(dates) or turns[0].block != turns[-1].block:
        return None
    line = list(accumulate(seconds_of(ats), lambda before, own: before if math.isnan(own) else own, initial=-math.inf))
    behind = sum(own < latest - _SLACK for own, latest in zip(line, accumulate(line, max), strict=True))
    in_order = [turns[number] for number in sorted(range(len(turns)), key=line[1:].__getitem__)]
    gain = _replies_before_parents(turns) - _replies_before_parents(in_order)
    return in_order if gain > 0 or (gain == 0 and behind > 1 and 5 * behind >= len(turns)) else None


def _replies_before_parents(turns: list[Turn]) -> int:
    if not any(turn.replies for turn in turns):
        return 0
    first = {turns[number].id: number for number in reversed(range(len(turns)))}
    return sum(first.get(reply.to, -1) > number for number, turn in enumerate(turns) for reply in turn.replies or ())
