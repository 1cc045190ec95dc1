"""Formats with a row for each message: CSV and TSV, and DataFrames."""

import csv
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING, TypeGuard

from jaxdisc.corpus import limits
from jaxdisc.corpus.io.files import File
from jaxdisc.corpus.options import InputFormat
from jaxdisc.corpus.origin import Origin
from jaxdisc.corpus.readers.rows import Row, checked_columns, column_number, find_columns, has_turns, streams_of
from jaxdisc.corpus.turns import Stream
from jaxdisc.spreadsheets import unguarded
from jaxdisc_storage import InputError

if TYPE_CHECKING:
    from pandas import DataFrame

_DELIMITERS = "\t,;|"


def is_table(file: File) -> bool:
    return bool(file.options.columns or header_of(file, file.options))


def read_table(file: File) -> Iterator[Stream]:
    if not file.head:
        return iter(())
    numbered = all(column_number(file.options.columns.get(field, "")) for field in ("speaker", "text"))
    found = header_of(file, InputFormat() if numbered else file.options)
    above, delimiter = found or _first_row(file)
    lines = list(islice(file.lines(), above + 1))
    for line in lines[:-1]:
        if line.text.strip(_DELIMITERS + ' "') and not re.fullmatch(r'"?sep=."?', line.text):
            file.count("skipped {line} above the header", f"line {line.number}")
    header = _cells(file.head[above], delimiter)
    columns = checked_columns(file, header)
    first = lines[-1].number + 1
    if numbered and not found:
        file.say("found no header, so the first row is a message. If it is one, give its names.", warning=False)
        first = first - 1
        columns = {field: at for field, at in columns.items() if field in file.options.columns}
    return streams_of(file, _table_rows(file, first, delimiter, header, columns), file.id)


def header_of(file: File, options: InputFormat) -> tuple[int, str] | None:
    """How many lines stand above the first that names a speaker and a text, and its delimiter."""
    for above, line in enumerate(file.head[:30]):
        for delimiter in sorted((d for d in _DELIMITERS if d in line), key=line.count, reverse=True):
            cells = _cells(line, delimiter)
            if ": " not in cells[0] and has_turns(find_columns(cells, options)):  # not `Ann: your name, text, date`
                return above, delimiter
    return None


def _first_row(file: File) -> tuple[int, str]:
    """For want of a header: the delimiter that most lines have, and the first of them."""
    delimiter = max(_DELIMITERS, key=lambda delimiter: sum(delimiter in line for line in file.head))
    return next((above for above, line in enumerate(file.head) if delimiter in line), 0), delimiter


def _cells(line: str, delimiter: str) -> list[str]:
    with suppress(csv.Error):
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True, strict=True)) or [""]
    return line.split(delimiter)


def _table_rows(file: File, first: int, delimiter: str, header: list[str], columns: dict[str, int]) -> Iterator[Row]:
    block = 0
    ours = "source_id" in columns
    width = len(header)
    fields = tuple(columns.items())
    for number, cells in _records(file, first, delimiter, width, ours):
        place = f"line {number}"
        if not (cells and cells[0].strip()) and not "".join(cells).strip():
            block += 1
        elif cells == header and number > first:
            file.count("skipped {repeated header}", place)
        elif len(cells) > width and "".join(cells[width:]).strip():
            raise InputError(
                f"{file.name}, {place} has {len(cells)} cells, and the header {len(header)}. "
                f"Put a text that holds {delimiter!r} in double quotes."
            )
        else:
            if len(cells) < width:
                cells += [""] * (width - len(cells))
            row = {field: cells[at] for field, at in fields}
            if ours:  # without the apostrophe that guards a text from a spreadsheet
                row |= {field: unguarded(cell) for field, cell in row.items() if "'" in cell}
            yield place, row, block


def _records(file: File, first: int, delimiter: str, width: int, ours: bool) -> Iterator[tuple[int, list[str]]]:
    """Each row's cells, with the line on which it starts."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_CHARACTERS))
    if delimiter == "\t" and all(line.text.count("\t") == width - 1 for line in file.lines() if line.number >= first):
        # No cell spans lines, so a quote that is not closed is text: many programs write TSV without quoting.
        lines = islice(enumerate(file.all_lines(), 1), first - 1, None)
        yield from ((number, _cells(line, delimiter)) for number, line in lines)
        return
    rest = islice(file.all_lines(), first - 1, None)
    text = ((line if ours or line[-1:] != " " else re.sub('" +$', '"', line)) + "\n" for line in rest)
    reader = csv.reader(text, delimiter=delimiter, skipinitialspace=not ours, strict=True)
    number = first
    try:
        for cells in reader:
            yield number, cells
            number = first + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{file.name}, line {number}: a quote is not closed where its cell ends, or the cell is over the limit "
            f'of {limits.MAX_CHARACTERS:,} characters ({error}). Within quotes, write a quote as "".'
        ) from None


def is_frame(value: object) -> TypeGuard["DataFrame"]:
    return isinstance(value, getattr(sys.modules.get("pandas"), "DataFrame", ()))


def read_frame(origin: Origin, frame: "DataFrame") -> Iterator[Stream]:
    """The index gives the ids where no column does."""
    frame = frame.rename(columns=str)
    if "id" not in {*find_columns(list(frame.columns), origin.options), *origin.options.columns}:
        ids = frame.index.to_flat_index() if frame.index.is_unique else range(len(frame))
        frame = frame.assign(**{"message_id" if "id" in frame else "id": ids})
    columns = checked_columns(origin, list(frame.columns))
    cells = frame.iloc[:, list(columns.values())].astype(object)
    values = cells.where(cells.notna(), "").itertuples(index=False, name=None)
    rows = ((f"row {n}", dict(zip(columns, map(str, row), strict=True)), 0) for n, row in enumerate(values))
    return streams_of(origin, rows, origin.id)
