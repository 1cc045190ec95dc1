"""A table, and its Markdown, CSV and LaTeX."""

import csv
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path


def gain_cell(difference: float, interval: Sequence[float]) -> str:
    return "{:+.2f} [{:+.2f}, {:+.2f}]".format(difference, *interval)


@dataclass(frozen=True)
class Table:
    caption: str
    columns: list[str]
    rows: list[list[str]]  # a short row ends in empty cells

    def markdown(self) -> str:
        head, *body = ("|".join(cell.replace("|", r"\|").replace(" ± ", "±") for cell in row) for row in self._cells())
        lines = [f"|{head}|", "|---" * (len(self._cells()[0])) + "|", *(f"|{row}|" for row in body)]
        return "\n".join([self.caption, "", *lines, ""])

    def without(self, names: Collection[str]) -> "Table":
        """Less the rows that start with one of `names`."""
        return replace(self, rows=[row for row in self.rows if row[0] not in names])

    def latex(self) -> str:
        """A tabular for `\\input`, which needs booktabs."""
        from tabulate import tabulate

        head, *body = self._cells()
        tabular = tabulate(body, head, "latex_booktabs", disable_numparse=True)
        return f"% {self.caption}\n{tabular}\n"

    def save(self, stem: Path) -> None:
        stem.with_suffix(".md").write_text(self.markdown(), encoding="utf-8")
        stem.with_suffix(".tex").write_text(self.latex(), encoding="utf-8")
        columns = []
        for name, *cells in zip(*self._cells(), strict=True):  # "57.0 ± 1.2" becomes two numbers
            means, _, spreads = zip(*(cell.partition(" ± ") for cell in cells), strict=True)
            columns += [[name, *means], [f"{name} std", *spreads]] if any(spreads) else [[name, *means]]
        with stem.with_suffix(".csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(zip(*columns, strict=True))

    def _cells(self) -> list[list[str]]:
        """The names and the rows, without the columns that are empty."""
        columns = [column for column in zip_longest(self.columns, *self.rows, fillvalue="") if any(column[1:])]
        return [list(row) for row in zip(*columns, strict=True)]
