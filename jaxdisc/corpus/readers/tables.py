"""Formats with a row for each message: CSV and TSV, and DataFrames."""

import csv
import io
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, chain, groupby, islice
from typing import TYPE_CHECKING, TypeGuard

from jaxdisc.corpus import limits
from jaxdisc.corpus.io.files import File
from jaxdisc.corpus.options import InputFormat
from jaxdisc.corpus.origin import Origin
from jaxdisc.corpus.readers.rows import BATCH, Rows, checked_columns, column_number, find_columns, has_turns, streams_of
from jaxdisc.corpus.turns import Stream
from jaxdisc.spreadsheets import unguarded
from jaxdisc_storage import InputError

if TYPE_CHECKING:
    from pandas import DataFrame

_DELIMITERS = "\t,;|"
_SPACES_AFTER = re.compile('" +\n')
_OTHER_ENDS = "\r\v\f\x1c\x1d\x1e\x85\u2028\u2029"  # of lines, to Python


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
    header = cells_of(file.head[above], delimiter)
    columns = checked_columns(file, header)
    first = lines[-1].number + 1
    spaced = f"{delimiter} " in file.head[above]
    if numbered and not found:
        file.say("found no header, so the first row is a message. If it is one, give its names.", warning=False)
        first = first - 1
        columns = {field: at for field, at in columns.items() if field in file.options.columns}
    return streams_of(file, _table_rows(file, first, delimiter, header, columns, spaced), file.id)


def header_of(file: File, options: InputFormat) -> tuple[int, str] | None:
    """How many lines stand above the first that names a speaker and a text, and its delimiter."""
    for above, line in enumerate(file.head[:30]):
        for delimiter in sorted((d for d in _DELIMITERS if d in line), key=line.count, reverse=True):
            cells = cells_of(line, delimiter)
            if ": " not in cells[0] and has_turns(find_columns(cells, options)):  # not `Ann: your name, text, date`
                return above, delimiter
    return None


def _first_row(file: File) -> tuple[int, str]:
    """For want of a header: the delimiter that most lines have, and the first of them."""
    delimiter = max(_DELIMITERS, key=lambda delimiter: sum(delimiter in line for line in file.head))
    return next((above for above, line in enumerate(file.head) if delimiter in line), 0), delimiter


def cells_of(line: str, delimiter: str) -> list[str]:
    with suppress(csv.Error):
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True, strict=True)) or [""]
    return line.split(delimiter)


def _table_rows(
    file: File, first: int, delimiter: str, header: list[str], columns: dict[str, int], spaced: bool
) -> Iterator[Rows]:
    block = 0
    ours = "source_id" in columns
    width = len(header)
    probe = columns["speaker"]

    def batch(numbers: Sequence[int], table: Sequence[Sequence[str]]) -> Rows:
        cells = {field: table[at] for field, at in columns.items()}
        if ours:  # without the apostrophe that guards a text from a spreadsheet
            cells |= {field: list(map(unguarded, own)) for field, own in cells.items() if "'" in "".join(own)}
        return Rows(numbers, cells, block)

    for numbers, records in _records(file, first, delimiter, width, ours and not spaced):
        table = list(zip(*records, strict=False))
        is_even = len(table) == width == max(map(len, records))
        if is_even and header[probe] not in table[probe] and all(map(str.strip, table[probe])):
            yield batch(numbers, table)
            continue
        for blank, run in groupby(zip(numbers, records, strict=True), lambda row: not "".join(row[1]).strip()):
            block += blank
            kept = {}
            for number, cells in () if blank else run:
                if cells == header and number > first:
                    file.count("skipped {repeated header}", number)
                elif "".join(cells[width:]).strip():
                    raise InputError(
                        f"{file.name}, line {number} has {len(cells)} cells, and the header {width}. "
                        f"Put a text that holds {delimiter!r} in double quotes."
                    )
                else:
                    kept[number] = cells + [""] * (width - len(cells))
            if kept:
                yield batch(list(kept), list(zip(*kept.values(), strict=False)))


def _records(
    file: File, first: int, delimiter: str, width: int, ours: bool
) -> Iterator[tuple[Sequence[int], list[list[str]]]]:
    """Some rows at a time: the lines on which they start, and their cells."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_CHARACTERS))
    lines = islice(chain.from_iterable(_lines(chunk, ours) for chunk in file.chunks()), first - 1, None)
    rows: Iterator[list[str]] = csv.reader(lines, delimiter=delimiter, skipinitialspace=not ours, strict=True)
    if delimiter == "\t" and all(line.text.count("\t") == width - 1 for line in file.lines() if line.number >= first):
        # No cell spans lines, so a quote that is not closed is text: many programs write TSV without quoting.
        rows = (cells_of(line, delimiter) for line in islice(file.all_lines(), first - 1, None))
    number = first
    while True:
        records: list[list[str]] = []
        try:
            records.extend(islice(rows, BATCH))
        except csv.Error as error:
            raise InputError(
                f"{file.name}, line {_starts(number, records)[-1]}: a quote is not closed where its cell ends, or the "
                f"cell is over the limit of {limits.MAX_CHARACTERS:,} characters ({error}). "
                'Within quotes, write a quote as "".'
            ) from None
        if not records:
            return
        starts: Sequence[int] = range(number, number + len(records) + 1)
        if first + getattr(rows, "line_num", 0) > starts[-1]:
            starts = _starts(number, records)
        yield starts[:-1], records
        number = starts[-1]


def _lines(chunk: str, ours: bool) -> list[str]:
    """With their ends, and without the spaces after a closing quote."""
    chunk = chunk if ours else _SPACES_AFTER.sub('"\n', chunk)
    return io.StringIO(chunk).readlines() if any(end in chunk for end in _OTHER_ENDS) else chunk.splitlines(True)


def _starts(first: int, records: list[list[str]]) -> list[int]:
    return list(accumulate((1 + "".join(cells).count("\n") for cells in records), initial=first))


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
    table = cells.where(cells.notna(), "").to_numpy().T
    texts: dict[str, Sequence[str]] = {field: list(map(str, own)) for field, own in zip(columns, table, strict=True)}
    return streams_of(origin, [Rows([f"row {n}" for n in range(len(frame))], texts)], origin.id)
