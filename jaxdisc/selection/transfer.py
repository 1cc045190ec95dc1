"""What `transfer` returns: each corpus's heads, scored on every other."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from jaxdisc.printing import Block, Printed, Table, figure
from jaxdisc.selection import heatmaps
from jaxdisc.selection.heatmaps import Heatmap
from jaxdisc.selection.results import Selection
from jaxdisc.selection.table import Sweep, frame_of_results

Head = tuple[int, int]


@dataclass(frozen=True, repr=False, kw_only=True)
class Transfer(Printed):
    """One model's heads on several corpora. It prints heatmaps and scores, which a notebook draws.

    A corpus without gold links has the F1 that the teacher expects.

    Attributes:
        selections: By the corpus's name, what `select` gives on it without a labelled split.
        notes: Which corpora are samples, and what the teacher has learnt from.
        seed: Of the bootstrap.

    >>> from jaxdisc import transfer
    >>> transfer({"a": "sample", "b": "sample"}).heads["best", "a"]
    (3, 8)
    """

    selections: dict[str, Selection]
    notes: tuple[str, ...]
    seed: int

    @cached_property
    def tables(self) -> dict[str, Sweep]:
        """By the corpus's name, the sweep whose `f1` is its heatmap."""
        return {name: x.table if x.gold_links else x.silver_table or x.table for name, x in self.selections.items()}

    @cached_property
    def heads(self) -> dict[tuple[str, str | None], Head]:
        """The (layer, head) by how and where it was chosen: `best` or `silver`, and a corpus's name.

        Under `("best", None)` is the head of highest mean F1 over all the corpora.
        """
        heads: dict[tuple[str, str | None], Head] = {}
        for name, selection in self.selections.items():
            if selection.gold_links:
                heads["best", name] = selection.table.best(selection.table.f1)
        tables = list(self.tables.values())
        heads["best", None] = tables[0].best(np.mean([table.f1 for table in tables], axis=0))
        for name, selection in self.selections.items():
            if selection.silver_table is not None:
                heads["silver", name] = selection.silver_table.best(selection.silver_table.agreement)
        return heads

    def to_dict(self) -> dict[str, Any]:
        """As `jaxdisc transfer --json` prints it: each corpus with its heatmap as `f1`, and the rows of `to_frame`."""
        first = self._first
        corpora = {
            name: {
                "dialogues": selection.dialogues,
                "units": int(selection.table.units.sum()),
                "gold_links": selection.gold_links,
                "last_f1": self.tables[name].last().f1,
                "teacher_f1": _teacher_f1(selection),
                "f1": self.tables[name].f1.tolist(),
            }
            for name, selection in self.selections.items()
        }
        reading = {name: getattr(first, name) for name in ("model", "triangle", "score", "decoder")}
        facts = {"layers": first.table.layers, "teacher": first.teacher and first.teacher.name, "notes": self.notes}
        return reading | facts | {"corpora": corpora, "scores": list(self._records())}

    def to_frame(self) -> Any:
        """A pandas DataFrame with a row for each chosen head and each corpus that it is scored on."""
        return frame_of_results(list(self._records()))

    def draw(self) -> str:
        """The heatmaps, as SVG."""
        title = f"{self._first.model}; {self._first._view()}"
        return heatmaps.as_svg(title, self._heatmaps(), "B: the best head. S: the silver head.")

    def _records(self) -> Iterator[dict[str, Any]]:
        for (selector, source), (layer, head) in self.heads.items():
            for name, table in self.tables.items():
                result = table.score(layer, head, seed=self.seed)
                low, high = result.interval or (None, None)
                yield {
                    **{"selector": selector, "chosen_on": source, "layer": layer, "head": head, "scored_on": name},
                    "against": "gold" if self.selections[name].gold_links else "teacher",
                    **{"f1": result.f1, "last_f1": table.last().f1, "difference": result.difference},
                    **{"low": low, "high": high, "like_last": result.like_last},
                }

    @property
    def _first(self) -> Selection:
        return next(iter(self.selections.values()))

    def _title(self, name: str) -> str:
        return name if self.selections[name].gold_links else f"{name} †"

    def _heatmaps(self) -> list[Heatmap]:
        found = []
        for name, table in self.tables.items():
            last = table.last().f1 or 0.0
            marks = {selector[0].upper(): head for (selector, source), head in self.heads.items() if source == name}
            found.append(Heatmap(self._title(name), table.layers, last, table.f1 - last, marks))
        return found

    def _blocks(self) -> list[Block]:
        selections = self.selections.values()
        lasts = [table.last().f1 or 0.0 for table in self.tables.values()]
        rows = [
            ["chosen", "head", *map(self._title, self.tables)],
            ["gold links", "", *(f"{selection.gold_links:,}" for selection in selections)],
            ["LAST", "", *(figure(last, 1) for last in lasts)],
        ]
        if any(_teacher_f1(selection) is not None for selection in selections):
            rows.append(["the teacher", "", *map(_cell, map(_teacher_f1, selections), lasts)])
        for (selector, source), (layer, head) in self.heads.items():
            scores = [table.f1[table.layers.index(layer), head] for table in self.tables.values()]
            rows.append([f"{selector} on {source or 'all together'}", f"{layer}:{head}", *map(_cell, scores, lasts)])

        footer = [
            "F1 is micro-F1 without root links, with its difference from LAST's in brackets.",
            "best: by the gold links, so a ceiling where it was chosen. silver: by the teacher, with no label.",
        ]
        if not all(selection.gold_links for selection in selections):
            footer.append("† has no gold links, so its F1 is the one that the teacher expects.")
        heading = [self._first.model, self._first._view()]
        return [heading, Table(rows, "<" + ">" * (len(rows[0]) - 1)), [*footer, *self.notes]]

    def __repr__(self) -> str:
        heading, rest = super().__repr__().split("\n\n", 1)
        return "\n\n".join([heading, "\n".join(heatmaps.as_text(self._heatmaps())), rest])

    def _repr_html_(self) -> str:
        return self.draw() + super()._repr_html_()


def _teacher_f1(selection: Selection) -> float | None:
    return selection["silver"].teacher_f1 if selection.teacher else None


def _cell(f1: float | None, last: float) -> str:
    return "" if f1 is None else f"{f1:.1f} ({f1 - last:+z.1f})"
