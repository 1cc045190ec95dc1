"""What `select` and `compare` return, and how it prints."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from jaxdisc.metrics.links import percent
from jaxdisc.printing import Block, Printed, Table, figure
from jaxdisc.selection.silver import SilverSweep
from jaxdisc.selection.table import Result, Sweep, frame_of_results
from jaxdisc.selection.teacher import Teacher
from jaxdisc.spreadsheets import Sheet
from jaxdisc.wording import counted

_RANKED = 10


@dataclass(frozen=True, repr=False, kw_only=True)
class Selection(Printed):
    """Every selector's result on one store. `selection["oracle"]` is `selection.results["oracle"]`.

    Attributes:
        model: The store's.
        splits: Of the scored dialogues.
        subset, by, triangle, score, relation, runs, seed: As `select` took them.
        decoder: Its name, or `own` for a function.
        dialogues, gold_links, predicted_links: How many are scored.
        labelled_split: Of the dialogues that heads were chosen on, if any.
        results: Each selector's, by its name.
        notes: What was left out and why, and what makes a figure optimistic.
        teacher: Of `silver`: its `name`, the corpora that it was `trained_on`, and how many of the dialogues in hand it
            has `learnt` from, by split.
        table: The sweep of the scored dialogues.
        silver_table: The same with the teacher's chances as gold, and each head's `agreement`.

    >>> from jaxdisc import select
    >>> list(select("sample", sizes=[5]).results)
    ['last', 'global', 'local', 'silver', 'semi_5', 'labelled', 'oracle']
    """

    model: str
    splits: tuple[str, ...]
    subset: str
    by: str
    triangle: str
    score: str
    decoder: str
    relation: str | None
    dialogues: int
    gold_links: int
    predicted_links: int
    labelled_split: str | None
    runs: int
    seed: int
    results: dict[str, Result]
    notes: tuple[str, ...]
    teacher: Teacher | None
    table: Sweep = field(compare=False)
    silver_table: SilverSweep | None = field(compare=False)

    def __getitem__(self, selector: str) -> Result:
        return self.results[selector]

    @property
    def ranking(self) -> list[dict[str, Any]]:
        """Every `layer` and `head`, from the highest `agreement` with the teacher down, with its `like_last`."""
        if (table := self.silver_table) is None:
            return []
        agreement, links = table.agreement, table.links.sum(0)
        like_last = 100 - percent(links - table.like_last.sum(0), links)
        order = np.lexsort((-table.das.sum(0).ravel(), -agreement.ravel()))
        return [
            {"layer": table.layers[row], "head": int(head) if self.by == "head" else None}
            | {"agreement": float(agreement[row, head]), "like_last": float(like_last[row, head])}
            for row, head in zip(*np.unravel_index(order, agreement.shape), strict=True)
        ]

    def to_dict(self) -> dict[str, Any]:
        """As `jaxdisc select --json` prints it: without the tables, and with the first ten of `ranking`."""
        facts = {name: value for name, value in vars(self).items() if name not in ("table", "silver_table")}
        results = {name: result.to_dict() for name, result in self.results.items()}
        teacher = self.teacher and asdict(self.teacher)
        return facts | {"results": results, "teacher": teacher, "ranking": self.ranking[:_RANKED]}

    def to_frame(self) -> Any:
        """A pandas DataFrame with a row for each selector. `table.to_frame()` has one for each dialogue and head."""
        return frame_of_results([{"selector": name} | result._record() for name, result in self.results.items()])

    def _sheet(self) -> Sheet:
        return self.table._sheet(**({"silver_correct": self.silver_table.correct.ravel()} if self.silver_table else {}))

    def _blocks(self) -> list[Block]:
        return [[self.model, f"{self._heading()}; {self._view()}"], self._table(), *self._ranked(), self._footer()]

    def _table(self) -> Table:
        rows = [["selector", "chosen", "F1", "std", "− LAST", "95% interval", "LAST's links", ""]]
        for name, result in self.results.items():
            contrast = ["", ""] if name == "last" else contrast_cells(result.difference, result.interval)
            remarks = ["copies LAST"] * (name != "last" and result.like_last == 100)
            remarks += [] if result.teacher_f1 is None else [f"teacher's F1 {figure(result.teacher_f1)}"]
            figures = [figure(result.f1), figure(result.std), *contrast, _share(result.like_last)]
            rows.append([_label(name), _chosen(name, result), *figures, "; ".join(remarks)])
        # Without gold links or draws, some columns have nothing in them.
        used = [column for column in range(len(rows[0])) if any(row[column] for row in rows[1:])]
        return Table([[row[column] for column in used] for row in rows], "".join("<<>>>>><"[c] for c in used))

    def _ranked(self) -> list[Block]:
        """Where there are no gold links, the teacher is all that heads can be told apart by."""
        if self.gold_links or self.silver_table is None:
            return []
        rows = [["rank", self.by, "agreement", "LAST's links"]]
        rows.append(["", "LAST", figure(self.silver_table.last().f1), _share(100)])
        for rank, x in enumerate(self.ranking[:_RANKED], 1):
            rows.append([str(rank), _place(x["layer"], x["head"]), figure(x["agreement"]), _share(x["like_last"])])
        return [Table(rows, "><>>"), ["agreement: the F1 that the teacher expects, less one standard error."]]

    def _heading(self) -> str:
        subset = "" if self.subset == "all" else f", {self.subset} subset"
        relation = f" of type {self.relation}" if self.relation else ""
        gold = f"{counted(self.gold_links, 'gold link')}{relation}, " if self.gold_links else ""
        return (
            f"{', '.join(self.splits)}{subset}: {counted(self.dialogues, 'dialogue')}, {gold}"
            f"{self.predicted_links:,} predicted links"
        )

    def _view(self) -> str:
        return f"by {self.by}, {self.triangle} triangle, {self.score}" + f", {self.decoder} decoder" * (
            self.decoder != "eisner"
        )

    def _footer(self) -> list[str]:
        lines = ["F1 is micro-F1 without root links."] if self.gold_links else []
        if teacher := self.teacher:
            lines.append(
                f"silver: with no label, the {self.by} that agrees most with its teacher, the parser `{teacher.name}`."
            )
            lines += filter(None, [teacher.trained_on, teacher.caution])
        if any(name.startswith("semi_") for name in self.results):
            lines.append(f"semi k: the best {self.by} on k dialogues of {self.labelled_split}, {self.runs} draws.")
        if "labelled" in self.results:
            lines.append(f"labelled: the best {self.by} on all of {self.labelled_split}.")
        if "oracle" in self.results:
            lines.append(f"oracle: the best {self.by} on the scored dialogues themselves, so a ceiling.")
        return [*lines, *self.notes]


@dataclass(frozen=True, repr=False, kw_only=True)
class Comparison(Printed):
    """Several stores' selections over the same dialogues and draws.

    Attributes:
        stores: Their paths.
        selections: One for each.
        differences: `differences[i][selector]` has store i's `difference` in F1 from the first, and its `interval`.

    >>> from jaxdisc import compare
    >>> [selection["oracle"].layer for selection in compare(["sample", "sample"]).selections]
    [3, 3]
    """

    stores: tuple[str, ...]
    selections: tuple[Selection, ...]
    differences: tuple[dict[str, dict[str, Any]], ...]

    def to_dict(self) -> dict[str, Any]:
        """As `jaxdisc compare --json` prints it."""
        columns = zip(self.stores, self.selections, self.differences, strict=True)
        return {"stores": [{"store": s, **x.to_dict(), "from_first": d} for s, x, d in columns]}

    def to_frame(self) -> Any:
        """A pandas DataFrame with a row for each store and selector. `difference` is from LAST, as in `Selection`."""
        records = []
        for store, selection, differences in zip(self.stores, self.selections, self.differences, strict=True):
            for name, result in selection.results.items():
                low, high = differences[name]["interval"]
                contrast = {
                    "from_first": differences[name]["difference"],
                    "from_first_low": low,
                    "from_first_high": high,
                }
                records.append(
                    {"store": store, "model": selection.model, "selector": name} | result._record() | contrast
                )
        return frame_of_results(records)

    def _blocks(self) -> list[Block]:
        first = self.selections[0]
        rows = [["selector", "store", "chosen", "F1", "− first", "95% interval", "LAST's links"]]
        rows.append(["LAST", "", "", figure(first["last"].f1), "", "", _share(100)])
        for name in list(first.results)[1:]:
            for number, (store, selection) in enumerate(zip(self.stores, self.selections, strict=True)):
                result = selection[name]
                contrast = contrast_cells(**self.differences[number][name]) if number else ["", ""]
                label = "" if number else _label(name)
                rows.append(
                    [label, store, _chosen(name, result), figure(result.f1), *contrast, _share(result.like_last)]
                )
            if first[name].teacher_f1 is not None:
                rows.append(["", "its teacher", "", figure(first[name].teacher_f1), "", "", ""])

        models = [[store, s.model, s.triangle] for store, s in zip(self.stores, self.selections, strict=True)]
        stores = Table([["store", "model", "triangle"], *models], "<<<")
        return [stores, [f"{first._heading()}; {first._view()}"], Table(rows, "<<<>>>>"), first._footer()]


def _label(name: str) -> str:
    return "LAST" if name == "last" else name.replace("semi_", "semi ")


def _chosen(name: str, result: Result) -> str:
    if result.layer is not None:
        return _place(result.layer, result.head)
    return "" if name == "last" else f"per {'dialogue' if result.std is None else 'draw'}"


def _place(layer: int, head: int | None) -> str:
    return f"layer {layer}" + ("" if head is None else f", head {head}")


def _share(like_last: float) -> str:
    # Only an exact copy may read 100.0.
    return f"{like_last if like_last == 100 else min(like_last, 99.9):.1f}%"


def contrast_cells(difference: float | None, interval: tuple[float, float] | None) -> list[str]:
    """A difference in F1 and its interval, as two cells of a table."""
    if difference is None or interval is None:
        return ["", ""]
    return [f"{difference:+z.2f}", f"[{interval[0]:+z.2f}, {interval[1]:+z.2f}]"]
