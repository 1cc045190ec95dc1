"""`Live`: threads of a chat as it happens, one message at a time."""

import json
import math
import os
from collections import OrderedDict
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from numbers import Integral, Real
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from jaxdisc.corpus.notices import is_notice, kept_text
from jaxdisc.corpus.times import Clock, pause
from jaxdisc.parser.batch import Batch
from jaxdisc.parser.chart import UNKNOWN
from jaxdisc.parser.decode import decode
from jaxdisc.parser.features.history import HORIZON
from jaxdisc.parser.parser import Parser, load_parser
from jaxdisc.parser.stretches import Stretch
from jaxdisc_storage import InputError, Unit
from jaxdisc_storage.atomic import written_whole

VERSION = 2
_FORMAT = "jaxdisc_live"


@dataclass(frozen=True, slots=True)
class Placement:
    """Where a message belongs. No later message changes it."""

    index: int  # messages count from 0
    parent: int | None  # the index of the message that it replies to; None where it starts a thread
    thread: int  # threads count from 0, in the order of their start
    confidence: float  # the chance that `parent` is right, be it None or an index; 1 where it is given
    given: bool = False  # whether `parent` comes from `reply_to`


class _Held(NamedTuple):
    thread: int
    unit: Unit
    reply_to: int | None  # the index of its given parent


class Live:
    """Places each message of one channel as it arrives, just as the parser places it in the finished log.

    Its memory is bounded: it holds the last 501 messages, of each at most 1,000 characters, and the last `max_ids` ids.
    Several threads of a program may share it.

    Args:
        parser: Any that does not look ahead, such as `"light"`: its name, its file, or a `Parser`.
        max_ids: How many of the latest ids `reply_to` can name. Each takes about 300 bytes.
    """

    def __init__(self, parser: Parser | str | os.PathLike[str] = "light", *, max_ids: int = 100_000) -> None:
        if not _is_count(max_ids):
            raise InputError(f"max_ids is {max_ids!r}. Give a whole number, 0 or more.")
        self._parser = _backward_parser(parser)
        self._max_ids = max_ids
        self._histories: dict[Any, Any] = {}
        self._clock = Clock()
        self._seconds = 0.0  # since the first time
        self._messages = 0
        self._threads = 0
        self._recent: OrderedDict[int, _Held] = OrderedDict()  # by index
        self._ids: OrderedDict[str, tuple[int, int]] = OrderedDict()  # by id, the index and the thread
        self._lock = Lock()

    def __repr__(self) -> str:
        return f"<Live: {self._messages:,} messages in {self._threads:,} threads>"

    def add(
        self,
        speaker: str,
        text: str,
        time: str | float | datetime | None = None,
        id: str | int | None = None,
        reply_to: str | int | None = None,
    ) -> Placement:
        """Place the next message.

        Args:
            speaker: The name by which the others call its writer.
            text: What it says.
            time: A `datetime`, seconds, or a time as logs write it. One that cannot be read counts as none.
            id: The service's id of the message. An id that comes again passes to the later message.
            reply_to: The id of its parent, where the service gives one. If that id is unknown or forgotten, the
                parent is predicted, and the result's `given` is false.

        Raises:
            InputError: An argument is of another type. The message is then not added.
        """
        unit = _unit(speaker, text, time)
        own_id = _id("id", id)
        parent_id = _id("reply_to", reply_to)

        with self._lock:
            index = self._messages
            given = None if parent_id is None else self._ids.get(parent_id)
            batch = Batch([self._stretch(index, unit, None if given is None else given[0])], self._histories)
            chart = self._parser.chart(batch)
            [links] = decode(chart, batch, "graph", self._parser.types, self._parser.calibration)
            self._messages += 1
            if given is not None:
                placement = Placement(index, *given, 1.0, given=True)
            elif links:
                thread = self._recent[links[0].parent].thread
                placement = Placement(index, links[0].parent, thread, links[0].confidence or 0)
            else:
                placement = Placement(index, None, self._threads, round(math.exp(chart.log_chances[0, -1]), 4))
                self._threads += 1
            self._remember(unit, own_id, placement)
        return placement

    def _stretch(self, index: int, unit: Unit, reply_to: int | None) -> Stretch:
        """A message as the parser reads on. It goes by pauses, since a later date can change how the last is read."""
        if not is_notice(unit) and (at := self._clock.read(unit.time)) is not None:
            self._seconds += pause(self._clock.before, at)
            unit = Unit(unit.speaker, unit.text, at=self._seconds)
        known = UNKNOWN if reply_to is None else index - reply_to
        return Stretch("", "", (unit,), None, None, index, range(index, index + 1), True, np.array([known]))

    def _remember(self, unit: Unit, id: str | None, placement: Placement) -> None:
        if not is_notice(unit):
            self._recent[placement.index] = _Held(placement.thread, unit, placement.parent if placement.given else None)
            if len(self._recent) > HORIZON:
                self._recent.popitem(last=False)
        if id is not None:
            self._ids[id] = (placement.index, placement.thread)
            self._ids.move_to_end(id)
            if len(self._ids) > self._max_ids:
                self._ids.popitem(last=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write all that it holds, the recent messages' text included, as JSON. A crash leaves the old file."""
        with self._lock:
            state = {
                "format": _FORMAT,
                "version": VERSION,
                "messages": self._messages,
                "threads": self._threads,
                "max_ids": self._max_ids,
                "recent": [[i, thread, u.speaker, u.text, u.time, to] for i, (thread, u, to) in self._recent.items()],
                "ids": [[index, thread, id] for id, (index, thread) in self._ids.items()],
            }
            with written_whole(path) as file:
                file.write(json.dumps(state).encode("ascii"))

    @classmethod
    def load(cls, path: str | os.PathLike[str], parser: Parser | str | os.PathLike[str] = "light") -> "Live":
        """Go on from where `save` left off, as if there had been no break.

        Args:
            path: A file that `save` wrote.
            parser: As for `Live`. The file does not depend on the parser.

        Raises:
            InputError: The file is missing, damaged, of another kind, or of a later jaxdisc.
        """
        loaded = _backward_parser(parser)
        state = _read_state(Path(path))
        try:
            live = cls(loaded, max_ids=state["max_ids"])
            live._restore(state)
        except (ValueError, TypeError, KeyError) as error:
            raise InputError(f"{path} is damaged. Give an earlier copy, or start a new Live.") from error
        return live

    def _restore(self, state: dict[str, Any]) -> None:
        messages, threads = state["messages"], state["threads"]
        if not (_is_count(messages) and _is_count(threads)):
            raise ValueError("the counts are no whole numbers")
        for index, thread, *_ in (*state["recent"], *state["ids"]):
            if not (_is_count(index) and _is_count(thread) and index < messages and thread < threads):
                raise ValueError("a message or a thread is out of range")

        for row in state["recent"]:
            index, thread, speaker, text, time = row[:5]
            (reply_to,) = [None] if state["version"] == 1 else row[5:]
            if not (reply_to is None or (_is_count(reply_to) and reply_to < index)):
                raise ValueError("a parent is out of range")
            self._recent[index] = _Held(thread, _unit(speaker, text, time), reply_to)
        for index, thread, id in state["ids"]:
            self._ids[id] = (index, thread)
        self._threads = threads
        self._messages = messages
        if stretches := [self._stretch(index, held.unit, held.reply_to) for index, held in self._recent.items()]:
            self._parser.chart(Batch(stretches, self._histories))


def _read_state(path: Path) -> dict[str, Any]:
    foreign = f"{path} is not a saved Live, or is damaged. Give a file that `Live.save` wrote."
    try:
        state = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Give a file that `Live.save` wrote.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(foreign) from error
    if not isinstance(state, dict) or state.get("format") != _FORMAT or not _is_count(state.get("version")):
        raise InputError(foreign)
    if (version := state["version"]) > VERSION:
        raise InputError(
            f"{path} has format version {version}, and this jaxdisc reads up to {VERSION}. Upgrade jaxdisc."
        )
    return state


def _backward_parser(parser: Parser | str | os.PathLike[str]) -> Parser:
    loaded = load_parser(parser)
    if loaded.looks_ahead:
        raise InputError("Live cannot use this parser, which reads later messages. Give 'light'.")
    return loaded


def _unit(speaker: object, text: object, time: object) -> Unit:
    if not isinstance(speaker, str):
        raise InputError(f"The speaker is of type {type(speaker).__name__}. Give their name as a string.")
    if not isinstance(text, str):
        raise InputError(f"The text is of type {type(text).__name__}. Give a string, which may be empty.")
    return Unit(speaker, kept_text(text), _time(time))


def _time(time: object) -> str | float | None:
    if time is None or isinstance(time, str):
        return time
    if isinstance(time, datetime):
        return time.isoformat()
    if isinstance(time, Real) and not isinstance(time, bool):
        with suppress(OverflowError):
            return float(time) if math.isfinite(time) else None  # JSON has no NaN
        return None
    raise InputError(f"The time is of type {type(time).__name__}. Give a datetime, seconds, a string or None.")


def _id(name: str, id: object) -> str | None:
    """Services give one id now as a number and now as a string."""
    if id is None:
        return None
    if isinstance(id, str | Integral) and not isinstance(id, bool):
        return str(id)
    raise InputError(f"{name} is of type {type(id).__name__}. Give a string, a whole number or None.")


def _is_count(number: object) -> bool:
    return type(number) is int and number >= 0
