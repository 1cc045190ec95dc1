"""Tables as CSV, TSV or Excel workbooks, in which users' text stays text."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from types import SimpleNamespace
from typing import Any, BinaryIO

from jaxdisc.import_lock import IMPORTING
from jaxdisc_storage import InputError

# A spreadsheet that expects semicolons or tabs heeds no quotes that follow a comma, and starts a cell at each of these.
_BREAKS = ";\t\r\n"
# A sign that nothing follows to compute or call, as in `;-)` or a list's `- milk`, is left alone.
_FORMULA = rf"""(?=(?:['"]|[^\S{_BREAKS}])*+(?:=|[-+@][^{_BREAKS}]*[(|!\d]))"""
_INNER_FORMULA = re.compile(f"([{_BREAKS}]){_FORMULA}")
_INNER_GUARD = re.compile(f"([{_BREAKS}])'{_FORMULA}")
_LOOSE_SIGN = re.compile(r"[-=+@\t\r](?<!\w.)")  # without which a text or a whole row needs no guard
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_EXCEL_ROWS = 1_048_576
_EXCEL_CHARACTERS = 32_767


def guarded(text: str) -> str:
    """An apostrophe keeps a spreadsheet from running the text, or a part of it, as a formula."""
    if not _LOOSE_SIGN.search(text):
        return text
    return "'" * _starts_formula(text) + _INNER_FORMULA.sub(r"\1'", text)


def unguarded(cell: str) -> str:
    """The text that `guarded` made this cell of."""
    if "'" not in cell:
        return cell
    text = _INNER_GUARD.sub(r"\1", cell)
    return text.removeprefix("'") if _starts_formula(text) else text


def _starts_formula(text: str) -> bool:
    bare = text.lstrip("'")  # or a reader could not tell the text's own apostrophe from ours
    return bare.startswith(("\t", "\r")) or bare.lstrip().startswith(("=", "+", "-", "@"))


class Sheet(Iterator[str]):
    """A table that is written once, a row at a time. As an iterator it gives the lines of its CSV."""

    def __init__(self, columns: Iterable[str], rows: Iterable[Sequence[Any]]) -> None:
        self._rows = chain([list(columns)], rows)
        self._csv = self.lines(",")

    def __iter__(self) -> Iterator[str]:
        return self._csv

    def __next__(self) -> str:
        return next(self._csv)

    def lines(self, delimiter: str) -> Iterator[str]:
        # `writerow` returns what `write` does, and quotes a cell that holds any character of the line's end.
        ending = "," + _BREAKS
        writer = csv.writer(SimpleNamespace(write=str), delimiter=delimiter, lineterminator=ending)
        for row in self._rows:
            line = writer.writerow(row).removesuffix(ending)
            if _LOOSE_SIGN.search(line):
                line = writer.writerow([guarded(c) if isinstance(c, str) else c for c in row]).removesuffix(ending)
            yield line + "\r\n"

    def write_workbook(self, file: BinaryIO) -> None:
        """A workbook's cells have types, so its texts need no apostrophe."""
        with IMPORTING:
            from openpyxl import Workbook
            from openpyxl.cell import WriteOnlyCell

        workbook = Workbook(write_only=True)
        sheet = workbook.create_sheet()
        sheet.freeze_panes = "A2"

        def text_cell(text: str, row: int) -> Any:
            text = _NOT_XML.sub(lambda match: match[0].encode("unicode_escape").decode(), text)
            if len(text) > _EXCEL_CHARACTERS:
                raise InputError(
                    f"Row {row:,} has a text of {len(text):,} characters, and a workbook's cell holds "
                    f"{_EXCEL_CHARACTERS:,}. Write a .csv file."
                )
            cell = WriteOnlyCell(sheet, text)
            cell.data_type = "s"
            return cell

        try:
            for number, row in enumerate(self._rows, 1):
                if number > _EXCEL_ROWS:
                    raise InputError(f"A workbook holds only {_EXCEL_ROWS:,} rows. Write a .csv file.")
                sheet.append([text_cell(cell, number) if isinstance(cell, str) else cell for cell in row])
        finally:
            sheet.close()
        workbook.save(file)
