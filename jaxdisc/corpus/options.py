"""How corpus files are to be read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from jaxdisc.wording import check_choice
from jaxdisc_storage import InputError

CUTS = ("thread", "day", "blank")
TIME_ORDERS = ("day-month", "month-day", "hour-minute", "minute-second")
FIELDS = ("speaker", "text", "dialogue", "id", "reply_to", "type", "time", "date", "split", "bot")


@dataclass(frozen=True)
class InputFormat:
    """What `input_format` takes where a reader's name is not enough. What is left out is found from the file.

    Attributes:
        name: The reader, such as "csv" or "whatsapp".
        encoding: Such as "cp1251", where the one that is detected is wrong.
        columns: A field's column in a table: its name, its number from 1, or "" for none. The fields are speaker,
            text, dialogue, id, reply_to, type, time, date, split and bot.
        speakers: The only names that start a turn in a transcript or in captions.
        cut: Cut into dialogues by any of "thread", "day" and "blank".
        gap: Cut where nobody speaks for more than so many minutes.
        time_order: "day-month", "month-day", "hour-minute" or "minute-second", where the file does not settle it.
        sentences: Split turns into a unit for each sentence.
        language: Whose rules `sentences` follows.

    Example:
        >>> InputFormat(columns={"speaker": "Agent"}, cut="thread,day").cut
        ('thread', 'day')
    """

    name: str | None = None
    encoding: str | None = None
    columns: Mapping[str, str | int] = field(default_factory=dict, hash=False)
    speakers: Sequence[str] = ()
    cut: Sequence[str] = ()
    gap: float | None = None
    time_order: str | None = None
    sentences: bool = False
    language: str = "en"

    def __post_init__(self) -> None:
        for name in ("speakers", "cut"):
            value = getattr(self, name)
            items = value.split(",") if isinstance(value, str) else value
            object.__setattr__(self, name, tuple(item.strip() for item in items if item.strip()))
        for cut in self.cut:
            check_choice("cut", cut, CUTS)
        object.__setattr__(self, "columns", dict(self.columns))
        for name in self.columns:
            check_choice("column field", name, FIELDS)
        if self.time_order is not None:
            check_choice("time order", self.time_order, TIME_ORDERS)
        try:
            "".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise InputError(f"Unknown encoding {self.encoding!r}. Give one such as utf-16-le or shift_jis.") from None
        if self.gap is not None and not self.gap > 0:
            raise InputError(f"A gap of {self.gap} minutes cuts nothing. Give --gap a number above 0.")

    @property
    def cuts(self) -> bool:
        """Whether any cut is asked for."""
        return bool(self.cut or self.gap)


def is_given(options: InputFormat, advice: str) -> bool:
    """Whether some advice names an option that is in use already."""
    used = {"--speakers": options.speakers, "--sentences": options.sentences, "--gap": options.gap}
    flags = [flag for flag, value in used.items() if value]
    flags += [f"--cut {cut}" for cut in options.cut]
    flags += [f"--column {field}=" for field in options.columns]
    return any(flag in advice for flag in flags)


class LimitedInput(InputFormat):
    """For a store, which limits a dialogue's units: a longer one is refused before all of it is read."""


def with_unit_limit(input_format: str | InputFormat | None) -> LimitedInput:
    return LimitedInput(**vars(input_format)) if isinstance(input_format, InputFormat) else LimitedInput(input_format)
