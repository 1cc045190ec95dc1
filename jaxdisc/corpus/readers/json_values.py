"""JSON and JSON Lines, and their values checked with messages that name the place."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import msgspec

from jaxdisc.corpus.io.files import File
from jaxdisc_storage import InputError

_SPACE = re.compile(r"[\s\ufeff]*")  # files joined with `cat` keep their byte-order marks
_START = re.compile(r"[\s\ufeff]*+(\{\s*+([}\"]|\Z)|\[\s*+(\[\s*+)*+([{\]\"]|\Z))")  # not `[10:32] Ann: hi`
_SURROGATE = re.compile("[\ud800-\udfff]")
_ESCAPE = re.compile(r"\\(?:\\|ud[89ab]\w\w\\ud[c-f]\w\w|(?P<half>ud[89a-f][\da-f]{2}))", re.IGNORECASE)
_RESEARCH = re.compile(r'"(edus|relations|meeting_transcripts)"', re.IGNORECASE)
_DECODER = json.JSONDecoder(strict=False)


def is_json(file: File) -> bool:
    return bool(_START.match("\n".join(file.head)))


def first_object(file: File) -> dict[str, Any]:
    """The fields that tell one JSON format from another; none where it is broken."""
    chunks = file.chunks()
    text = ""
    for more in (islice(chunks, 16), chunks):
        if len(text) > 2**19 and not _RESEARCH.search(text):  # an export is not parsed twice
            break
        text += "".join(more)
        with suppress(RecursionError, ValueError):
            return fields_of(_DECODER.raw_decode(text, text.index("{"))[0], file.name, "")
    return {}


def records_of(file: File) -> Iterator[tuple[str, Any]]:
    return (record for line, value in values_of(file) for record in placed(file, line, value))


def placed(file: File, line: int, value: Any) -> Iterator[tuple[str, Any]]:
    """A top-level value, or each item where that is a list, with its place."""
    if isinstance(value, list):
        return ((f"{file.name}, record {number}", item) for number, item in enumerate(value, 1))
    return iter([(f"{file.name}, line {line}", value)])


def values_of(file: File, kind: Any = Any) -> Iterator[tuple[int, Any]]:
    """Each top-level JSON value, with the line on which it starts. JSON Lines are never held whole.

    Sound lines that fit `kind` come as that, and at once. Python's parser is more lenient, and says what is wrong.
    """
    line = 1
    decoder = msgspec.json.Decoder(kind)
    chunks = file.chunks()
    for text in chunks:
        values = []
        with suppress(msgspec.DecodeError, RecursionError):
            values = decoder.decode_lines(text)
        if values and len(values) == text.count("\n") + (text[-1] != "\n"):
            yield from enumerate(values, line)
            line += len(values)
            continue
        text = _with_whole_characters(file, text)
        start = 0
        end = 0
        while (space := _SPACE.match(text, end)) and space.end() < len(text):
            line += text.count("\n", start, space.end())
            start = end = space.end()
            try:
                value, end = _DECODER.raw_decode(text, start)
            except json.JSONDecodeError as error:
                if rest := "".join(chunks):
                    text += _with_whole_characters(file, rest)  # the value goes on
                    continue
                later = text.count("\n", start, error.pos)
                began = f", in the value that starts on line {line}" if later else ""
                raise InputError(
                    f"{file.name}, line {line + later}, column {error.colno}: broken JSON "
                    f"({error.msg.removesuffix(' at')}){began}. Mend it there: the file must be JSON or JSON Lines."
                ) from None
            except (RecursionError, ValueError):
                problem = "the JSON is nested too deeply or holds an enormous number"
                raise InputError(f"{file.name}, line {line}: {problem}. Remove that value.") from None
            yield line, value
        line += text.count("\n", start)


def _with_whole_characters(file: File, text: str) -> str:
    """A program that shortens a text may cut an emoji in two."""

    def mended(escape: re.Match[str]) -> str:
        if not escape["half"]:
            return escape[0]
        file.count("replaced {half character} with \ufffd", repr(text[max(0, escape.start() - 20) : escape.end()]))
        return "\\ufffd"

    return _ESCAPE.sub(mended, text) if "\\ud" in text or "\\uD" in text else text


def fields_of(value: Any, place: str, example: str, *required: str) -> dict[str, Any]:
    """An object's fields that have a value, whatever the letter case of their names."""
    if not isinstance(value, dict):
        raise InputError(f"{place}: found {shown(value)} where an object belongs. Write it as {example}.")
    # Exact names win. Data frames write a missing value as null or NaN.
    names = sorted(value, key=str.islower)
    fields = {name.strip().lower(): item for name in names if (item := value[name]) is not None and item == item}
    if missing := [f'"{name}"' for name in required if name not in fields]:
        raise InputError(f"{place}: missing {' and '.join(missing)}. Write it as {example}.")
    return fields


def paths_in(value: Any, depth: int = 3) -> Iterator[str]:
    """As `--column` takes them, such as `author.name`."""
    for name, item in value.items() if isinstance(value, dict) and depth else ():
        yield from [f"{name[:40]}.{path}" for path in paths_in(item, depth - 1)] or [name[:40]]


def list_in(fields: dict[str, Any], name: str, place: str) -> list[Any]:
    if not isinstance(fields[name], list):
        raise InputError(f'{place}: "{name}" is {shown(fields[name])}. Write it as a list, in [ ].')
    return fields[name]


def string_in(fields: dict[str, Any], name: str, place: str) -> str:
    """Empty where the field is missing."""
    if type(value := fields.get(name, "")) is str and value.isascii():
        return value
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise InputError(f'{place}: "{name}" is {shown(value)}. Write it as a string, in quotes.')
    if half := _SURROGATE.search(text := str(value)):
        raise InputError(f'{place}: "{name}" holds half of a character ({half[0]!a}). Remove it.')
    return text


def time_in(fields: dict[str, Any], name: str, place: str) -> str | float | None:
    time = fields.get(name)
    if type(time) is int or (type(time) is float and math.isfinite(time)):
        return time
    return string_in(fields, name, place) or None


def confidence_of(value: Any, place: str) -> float:
    if not 0 <= (number := number_of(value.replace(",", ".") if isinstance(value, str) else value)) <= 1:
        raise InputError(f'{place}: "confidence" is {shown(value)}. Give a number from 0 to 1.')
    return number


def number_of(value: Any) -> float:
    """NaN for what is neither a number nor the string of one."""
    try:
        return math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def shown(value: Any) -> str:
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "an object"
    return json.dumps(value, default=str)[:40]
