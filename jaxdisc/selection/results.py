"""What `select` and `compare` return, and how it prints."""

from dataclasses import dataclass, field
from typing import Any

from jaxdisc.printing import Block, Printed, Table, figure
from jaxdisc.selection.table import Result, Sweep
from jaxdisc.wording import counted


@dataclass(frozen=True, repr=False, kw_only=True)
class Selection(Printed):
    """Every selector's result on one store. `selection["oracle"]` is `selection.results["oracle"]`.

    Attributes:
        model: The store's.
        splits: Of the scored dialogues.
        subset, by, triangle, score, relation, runs, seed: As `select` took them.
        dialogues, gold_links, predicted_links: How many are scored.
        labelled_split: Of the dialogues that heads were chosen on, if any.
        results: Each selector's, by its name.
        notes: What was left out and why, and what makes a figure optimistic.
        table: The sweep of the scored dialogues.

    >>> from jaxdisc import select
    >>> list(select("sample", sizes=[5]).results)
    ['last', 'global', 'local', 'semi_5', 'labelled', 'oracle']
    """

    model: str
    splits: tuple[str, ...]
    subset: str
    by: str
    triangle: str
    score: str
    relation: str | None
    dialogues: int
    gold_links: int
    predicted_links: int
    labelled_split: str | None
    runs: int
    seed: int
    results: dict[str, Result]
    notes: tuple[str, ...]
    table: Sweep = field(compare=False)

    def __getitem__(self, selector: str) -> Result:
        return self.results[selector]

    def to_dict(self) -> dict[str, Any]:
        """All but the table, as `jaxdisc select --json` prints it."""
        facts = {name: value for name, value in vars(self).items() if name != "table"}
        return facts | {"results": {name: result.to_dict() for name, result in self.results.items()}}

    def _blocks(self) -> list[Block]:
        return [[self.model, f"{self._heading()}; {self._view()}"], self._table(), self._footer()]

    def _table(self) -> Table:
        rows = [["selector", "chosen", "F1", "std", "− LAST", "95% interval", "LAST's links", ""]]
        for name, result in self.results.items():
            contrast = ["", ""] if name == "last" else contrast_cells(result.difference, result.interval)
            copies = "copies LAST" if name != "last" and result.like_last == 100 else ""
            figures = [figure(result.f1), figure(result.std), *contrast, _share(result)]
            rows.append([_label(name), _chosen(name, result), *figures, copies])
        # Without gold links or draws, some columns have nothing in them.
        used = [column for column in range(len(rows[0])) if any(row[column] for row in rows[1:])]
        return Table([[row[column] for column in used] for row in rows], "".join("<<>>>>><"[c] for c in used))

    def _heading(self) -> str:
        subset = "" if self.subset == "all" else f", {self.subset} subset"
        relation = f" of type {self.relation}" if self.relation else ""
        gold = f"{counted(self.gold_links, 'gold link')}{relation}, " if self.gold_links else ""
        return (
            f"{', '.join(self.splits)}{subset}: {counted(self.dialogues, 'dialogue')}, {gold}"
            f"{self.predicted_links:,} predicted links"
        )

    def _view(self) -> str:
        return f"by {self.by}, {self.triangle} triangle, {self.score}"

    def _footer(self) -> list[str]:
        lines = ["F1 is micro-F1 without root links."] if self.gold_links else []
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

    def _blocks(self) -> list[Block]:
        first = self.selections[0]
        rows = [["selector", "store", "chosen", "F1", "− first", "95% interval", "LAST's links"]]
        rows.append(["LAST", "", "", figure(first["last"].f1), "", "", _share(first["last"])])
        for name in list(first.results)[1:]:
            for number, (store, selection) in enumerate(zip(self.stores, self.selections, strict=True)):
                result = selection[name]
                contrast = contrast_cells(**self.differences[number][name]) if number else ["", ""]
                label = "" if number else _label(name)
                rows.append([label, store, _chosen(name, result), figure(result.f1), *contrast, _share(result)])

        models = [[store, s.model, s.triangle] for store, s in zip(self.stores, self.selections, strict=True)]
        stores = Table([["store", "model", "triangle"], *models], "<<<")
        return [stores, [f"{first._heading()}; {first._view()}"], Table(rows, "<<<>>>>"), first._footer()]


def _label(name: str) -> str:
    return "LAST" if name == "last" else name.replace("semi_", "semi ")


def _chosen(name: str, result: Result) -> str:
    if result.layer is not None:
        return f"layer {result.layer}" + ("" if result.head is None else f", head {result.head}")
    return "" if name == "last" else f"per {'dialogue' if result.std is None else 'draw'}"


def _share(result: Result) -> str:
    # Only an exact copy may read 100.0.
    return f"{result.like_last if result.like_last == 100 else min(result.like_last, 99.9):.1f}%"


def contrast_cells(difference: float | None, interval: tuple[float, float] | None) -> list[str]:
    """A difference in F1 and its interval, as two cells of a table."""
    if difference is None or interval is None:
        return ["", ""]
    return [f"{difference:+z.2f}", f"[{interval[0]:+z.2f}, {interval[1]:+z.2f}]"]
