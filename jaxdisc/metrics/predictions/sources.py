"""From what the user gives as a prediction to its dialogues, as they were written."""

import csv
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias

import msgspec

from jaxdisc.corpus.io.documents import texts_in
from jaxdisc.corpus.io.files import File, is_zip
from jaxdisc.corpus.options import InputFormat
from jaxdisc.corpus.origin import Origin
from jaxdisc.corpus.readers import READERS, format_by_content, format_of
from jaxdisc.corpus.readers.json_values import is_json, number_of, values_of
from jaxdisc.corpus.readers.messages import parquet_rows
from jaxdisc.corpus.readers.research import plain_record
from jaxdisc.corpus.readers.rows import find_columns, has_turns
from jaxdisc.corpus.readers.tables import cells_of, is_frame, read_frame
from jaxdisc.corpus.sources import Corpus, assemble, read_corpus
from jaxdisc.metrics.predictions.names import AmbiguousError, fields_among, names_a_link_end
from jaxdisc.metrics.predictions.records import EXAMPLE, Records
from jaxdisc.wording import some, warn
from jaxdisc_storage import Dialogue, InputError, Store
from jaxdisc_storage.dialogue import LABEL
from jaxdisc_storage.locations import split_and_place
from jaxdisc_storage.reader import names_store
from jaxdisc_storage.records import Record

Prediction: TypeAlias = Corpus | Mapping[Any, Any] | Iterable[Any]

_DELIMITERS = "\t,;| "
_HOLDERS = {"parent", "parents", "links", "predicted"}
_JSON = re.compile(r'\{|\[\s*([\[{\]"]|(-?[\d.]+|null)\s*,|(-1|0|null)\s*\])')  # not `[10:32] Ann: hi`
_MESSAGES = re.compile(r'"(text|content|body|messages?|utterances?|msg|word)"\s*:', re.IGNORECASE)
_LINKS = re.compile(r'"(edus|relations|links|edges|arcs|parents|heads|pred\w*)"\s*:', re.IGNORECASE)
_CURE = f"Give a file that `jaxdisc parse` wrote, records such as {EXAMPLE}, or a table of dialogue, parent, dependent."


def read_prediction(predicted: Prediction, name: str, gold_ids: Sequence[str]) -> list[Dialogue]:
    """Dialogues that all have their links, though some may have none."""
    if isinstance(predicted, Iterable) and not (_is_source(predicted) or isinstance(predicted, Mapping | list)):
        predicted = list(getattr(predicted, "items", predicted.__iter__)())  # a Series has its ids beside it
    sources = predicted if isinstance(predicted, list) and predicted and _is_source(predicted[0]) else [predicted]
    guesses = [guess for source in sources for guess in _read_source(source, name, gold_ids)]
    if not guesses:
        raise InputError(f"{name} is empty: it holds no dialogue. {_CURE}")
    if bare := [guess.key for guess in guesses if guess.links is None]:
        raise InputError(f'{name} has no "relations" for {some(bare)}. {_CURE}')
    return guesses


def _is_source(value: object) -> bool:
    return isinstance(value, str | os.PathLike | Dialogue | Store) or is_frame(value)


def _read_source(source: Any, name: str, gold_ids: Sequence[str]) -> list[Dialogue]:
    if isinstance(source, Dialogue):
        return [source]
    if names_store(source):
        raise InputError(f"{name} is a store, whose links are the gold ones. Give the output of `jaxdisc parse`.")
    if is_frame(source):
        return _read_frame(source, gold_ids)
    if not isinstance(source, str | os.PathLike):
        records = Records(Origin(name, "prediction", InputFormat()), gold_ids)
        records.add_all(source, name[:1].upper() + name[1:])
        return records.dialogues()
    split, place = split_and_place(source)
    if not os.path.exists(place) or Path(place).is_dir():  # noqa: PTH110  # Path raises for a long name
        return read_corpus(source)
    files = [File(Path(place), InputFormat())]
    if is_zip(Path(place)) and not (files := texts_in(files[0]) or []):
        return read_corpus(source)
    return [own if split is None else replace(own, split=split) for file in files for own in _read_file(file, gold_ids)]


def _read_file(file: File, gold_ids: Sequence[str]) -> list[Dialogue]:
    records = Records(file, gold_ids)
    format = format_by_content(file)
    if format == "parquet" and _holds_links(header := list(next(parquet_rows(file), ("", {}))[1]), file.name):
        records.add_rows(header, ((place, list(row.values())) for place, row in parquet_rows(file)))
    elif format != "parquet" and _is_json_of_links(file):
        _add_json(records, file)
    elif format not in ("parquet", "conllu", "disrpt") and not is_json(file) and (found := _header(file)):
        if (columns := _columns_of_messages(found[2], file.name)) is not None:
            file.options = replace(file.options, columns=columns)
            return _by_reader(file, READERS["csv"](file), lists_parents=True)
        records.add_rows(found[2], _rows(file, *found))
    elif format is None and file.head:
        raise InputError(f"{file.name}: line {file.opening[0].number}, {file.head[0][:60]!r}, starts no links. {_CURE}")
    else:
        return _by_reader(file, READERS[format or format_of(file)](file), lists_parents=format == "conllu")
    return records.dialogues()


def _is_json_of_links(file: File) -> bool:
    """Rather than a chat's export, whose replies a corpus's reader finds."""
    opening = "\n".join(file.head).lstrip()
    return bool(_JSON.match(opening) and (_LINKS.search(opening) or not _MESSAGES.search(opening)))


def _holds_links(header: Iterable[str], name: str) -> bool:
    return bool(_fields(header := list(header), name).keys() & _HOLDERS) and _columns_of_messages(header, name) is None


def _add_json(records: Records, file: File) -> None:
    values = values_of(file, Record)
    first = [next(values), *filter(None, [next(values, None)])]
    for line, value in chain(first, values):
        if type(value) is Record:
            value = plain_record(value, file.split) or msgspec.to_builtins(value)
        if len(first) > 1:
            records.add(value, f"{file.name}, line {line}")
            continue
        if isinstance(value, dict):
            _refuse_repeated_keys(file)
        records.add_all(value, file.name)


def _refuse_repeated_keys(file: File) -> None:
    """A parser of JSON keeps the last, and says nothing."""

    def check(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        kept = dict(pairs)
        if len(kept) < len(pairs) and (lost := [key for key, value in pairs if value != kept[key]]):
            raise InputError(
                f"{file.name} has the key {some(list(dict.fromkeys(lost)))} twice, with two values. Keep one."
            )
        return kept

    json.JSONDecoder(strict=False, object_pairs_hook=check).raw_decode(file.text, file.text.index("{"))


def _header(file: File) -> tuple[int, str, list[str]] | None:
    """The line that names a table's columns, its delimiter, and the names. Line 0 and none where rows come at once."""
    lines = [
        (line, delimiter)
        for line in file.opening[:30]
        for delimiter in _DELIMITERS
        if delimiter in line.text and line.text[0] not in "{["
    ]
    for line, delimiter in lines:
        names = _fields(header := cells_of(line.text, delimiter), file.name)
        if names.keys() & _HOLDERS and names.keys() & {"dialogue", "dependent"}:
            return line.number, delimiter, header
        if 2 < len(header) < 6 and all(number_of(cell).is_integer() for cell in header[1:3]):
            return (0, delimiter, []) if line == file.opening[0] else None
    return None


def _fields(header: Sequence[Any], name: str) -> dict[str, Any]:
    try:
        return fields_among(tuple(header))
    except AmbiguousError as error:
        raise InputError(f"{name}: {error}.") from None


def _columns_of_messages(header: Sequence[str], name: str) -> dict[str, str] | None:
    """None unless a row is a unit with its text. Then those that a corpus's reader would not choose by itself."""
    usual, names = find_columns(header, InputFormat()), _fields(header, name)
    if not (has_turns(usual) and "parent" in names) or names_a_link_end(names.get("dependent", "")):
        return None
    if "reply_to" in usual and header[usual["reply_to"]] == names["parent"]:
        return {}
    return {"reply_to": names["parent"], "type": names.get("type", "")}


def _rows(file: File, above: int, delimiter: str, header: list[str]) -> Iterator[tuple[str, Any]]:
    lines = (line + "\n" for number, line in enumerate(file.all_lines(), 1) if number > above)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            place = f"line {above + reader.line_num}"
            if cells == header or not "".join(cells).strip():
                continue
            if len(cells) > len(header) > 0 and "".join(cells[len(header) :]).strip():
                raise InputError(f"{file.name}, {place} has more cells than the header. Put a list in quotes.")
            yield place, cells + [""] * (len(header) - len(cells))
    except csv.Error as error:
        raise InputError(f"{file.name}, line {above + reader.line_num}: {error}. Close the cell's quote.") from None


def _read_frame(frame: Any, gold_ids: Sequence[str]) -> list[Dialogue]:
    origin = Origin("The DataFrame", "frame", InputFormat())
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    header = list(map(str, frame.columns))
    if not _holds_links(header, origin.name):
        columns = _columns_of_messages(header, origin.name)
        origin.options = InputFormat(columns=columns or {})
        return _by_reader(origin, read_frame(origin, frame), lists_parents=columns is not None)
    records = Records(origin, gold_ids)
    rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    records.add_rows(header, ((f"row {number}", row) for number, row in enumerate(rows)))
    return records.dialogues()


def _by_reader(origin: Origin, found: Iterable[Any], lists_parents: bool) -> list[Dialogue]:
    """By a corpus's reader. Where each unit `lists_parents`, a dialogue without links looks like an unlabelled one."""
    origin.keeps_stray_links = lists_parents
    found = (replace(stream, origin=LABEL) for stream in found) if lists_parents else found  # no platform's replies
    guesses = list(assemble(origin, found, "a prediction"))
    if lists_parents and not any(guess.links for guess in guesses):
        warn(f"No unit of {origin.name} has a parent. Check that it is the output of a parser.")
    return [replace(guess, links=()) if lists_parents and guess.links is None else guess for guess in guesses]
