"""Where dialogues come from, and the tally of what was skipped or guessed there."""

import logging
import re
from collections import Counter, defaultdict
from functools import cached_property
from pathlib import PurePath

from jaxdisc.corpus import limits
from jaxdisc.corpus.options import InputFormat, LimitedInput, is_given
from jaxdisc.corpus.splits import split_of_file
from jaxdisc.wording import counted, printable, warn
from jaxdisc_storage import InputError

Place = str | int  # a number is a line's, and is worded only if it is shown
_PLACES = 3
_UNREAD = "did not read {text} as a message, though it looks like one"

_log = logging.getLogger("jaxdisc")


def worded(place: Place) -> str:
    return place if isinstance(place, str) else f"line {place}"


class Origin:
    """`name` starts every message. `title` is the file name that gives the id and split where the content has none."""

    keeps_stray_links = False  # as a prediction does, in which they count as wrong

    def __init__(self, name: str, title: str, options: InputFormat) -> None:
        # A name that is no UTF-8 reaches Python with halves of characters, which no output can hold.
        self.title = PurePath(title.encode(errors="replace").decode())
        self.name = name
        self.options = options
        self._counts: Counter[tuple[str, bool]] = Counter()
        self._places: dict[tuple[str, bool], list[str]] = defaultdict(list)

    @cached_property
    def id(self) -> str:
        return self.title.stem.strip() or "dialogue"

    @cached_property
    def split(self) -> str:
        return split_of_file(self.title).strip() or self.id

    def check_turns(self, count: int, id: str) -> None:
        """While reading, so that a long export is refused before all of it is read."""
        if count > limits.MAX_UNITS and isinstance(self.options, LimitedInput) and not self.options.cuts:
            limits.check_units(count, f"{self.name}: {id!r}", self.options, so_far=True)

    def count(self, what: str, place: Place, *, warning: bool = True) -> None:
        """One more case of `what`, in which `{line}` will read `3 lines`. A cure may follow a full stop."""
        self._counts[what, warning] += 1
        if self._counts[what, warning] <= _PLACES:
            self._places[what, warning].append(worded(place))

    def count_unread(self, place: Place) -> None:
        self.count(_UNREAD, place)

    def check_unread(self, read: int) -> None:
        """Refuses a file of which a third was not read as messages, unless its reader was asked for by name."""
        if 2 * (unread := self._counts[_UNREAD, True]) >= max(read, 4) and not self.options.name:
            raise InputError(
                f"{self.name}: {counted(read, 'message')} could be read, but {unread:,} more texts look like messages "
                f"({', '.join(self._places[_UNREAD, True])}). Export it in another format, or name its --input-format "
                "to go on without them."
            )

    def report(self) -> None:
        for (what, warning), count in self._counts.items():
            before, noun, after = re.split("[{}]", what, maxsplit=2)
            after, stop, cure = after.partition(". ")
            advice = "" if is_given(self.options, cure) else stop + cure
            places = ", ".join(self._places[what, warning]) + (", ..." if count > _PLACES else "")
            self.say(f"{before}{counted(count, noun)}{after} ({places}){advice}.", warning=warning)
        self._counts.clear()
        self._places.clear()

    def say(self, message: str, *, warning: bool) -> None:
        if warning:
            warn(f"{self.name}: {message}")
        else:
            _log.info("%s", printable(f"{self.name}: {message}"))
