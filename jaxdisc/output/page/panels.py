"""What the page shows of each store, and of which dialogues where not all fit."""

from __future__ import annotations

import math
from base64 import b64encode
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath
from typing import Any

import numpy as np

from jaxdisc.metrics.links import percent
from jaxdisc.output.page import assemble
from jaxdisc.selection.results import Selection, contrast_cells
from jaxdisc.selection.selectors import LABEL_FREE
from jaxdisc.selection.view import AttentionView
from jaxdisc.wording import counted, warn
from jaxdisc_storage import Store

STEPS = 12  # to an octave: a cell is one byte, 2 ** (-byte / STEPS), which is within 3% down to 4e-7

_SHARED_BYTES = 10_000  # of the tables, notes and types
_BYTES_A_HEAD = 90  # in the four heatmaps
_MOST_OF_ONE = 0.1  # of the page, that one dialogue may fill when not everything fits


@dataclass(frozen=True)
class Panel:
    store: Store
    selection: Selection
    from_first: dict[str, dict[str, Any]] | None = None  # as in `Comparison.differences`

    def contents(self, ids: Sequence[str], long: Collection[str]) -> dict[str, Any]:
        """The dialogues of `long` keep the matrices of the chosen heads alone."""
        selection = self.selection
        table = self.selection.table
        measures = {
            "f1": table.f1 if selection.gold_links else None,
            "silver": selection.silver_table and selection.silver_table.agreement,
            "das": table.das[table.units > 1].mean(0),
            "last": percent(table.like_last.sum(0), table.links.sum(0)),
        }
        return {
            "name": PurePath(str(self.store.path)).name,  # the rest of the path is no reader's business
            "model": selection.model,
            "heading": self._heading(),
            "reading": selection._view(),
            "notes": selection._footer(),
            "table": self._table(),
            "layers": table.layers,
            "heads": table.das.shape[2],
            "lower": selection.triangle == "lower",
            "steps": STEPS,
            "last": selection["last"].f1,
            "chosen": self._chosen,
            "measures": {name: values.ravel().tolist() for name, values in measures.items() if values is not None},
            "dialogues": list(self._dialogues(ids, long)),
        }

    def sizes(self, ids: Sequence[str]) -> np.ndarray:
        """About how many bytes each dialogue takes, as (2, dialogues): with all matrices, and with the chosen."""
        parts = self.store.matrices(ids, self.store.identity.layers[0], 0)
        units, cells = np.hstack([np.diff([m.unit_offsets, m.cell_offsets[m.unit_offsets]]) for m in parts])
        lanes = self.selection.table.das[0].size
        kept = np.array([[lanes], [len(self._chosen) + 1]])
        return (2 * lanes * units + kept * cells) * 4 / 3 + 10 * units + 100

    @cached_property
    def _chosen(self) -> dict[str, int]:
        results = self.selection.results.items()
        return {name: int(self._lane(r.layer, r.head)) for name, r in results if r.layer is not None}

    def _lane(self, layer: Any, head: Any) -> Any:
        table = self.selection.table
        return np.searchsorted(table.layers, layer) * table.das.shape[2] + head

    def _heading(self) -> str:
        """Without `select`'s count of predicted links, which is not that of a parser's."""
        selection = self.selection
        gold = f", {counted(selection.gold_links, 'gold link')}" if selection.gold_links else ""
        return f"{', '.join(selection.splits)}: {counted(selection.dialogues, 'dialogue')}{gold}"

    def _table(self) -> dict[str, Any]:
        table = self.selection._table()
        rows = [list(row) for row in table.rows]
        align = table.align
        if self.from_first:
            contrasts = [contrast_cells(**self.from_first[name]) for name in list(self.selection.results)[1:]]
            for row, cells in zip(rows, [["− first", "95% interval"], ["", ""], *contrasts], strict=True):
                row += cells
            align += ">>"
        return {"rows": rows, "align": align, "selectors": list(self.selection.results)}

    def _dialogues(self, ids: Sequence[str], long: Collection[str]) -> Iterator[dict[str, Any]]:
        selection = self.selection
        table = self.selection.table
        view = AttentionView.of(self.store, "head", selection.triangle, selection.score, None)
        local = dict(zip(table.ids, self._lane(*LABEL_FREE["local"](table)).tolist(), strict=True))
        for matrices in self.store.matrices(ids):
            parents = view.decode(matrices)[0].reshape(len(matrices.first), -1)
            cells = matrices.cells.reshape(parents.shape[1], -1)
            for number, dialogue in enumerate(matrices.dialogues):
                start, stop = matrices.unit_offsets[number : number + 2]
                kept = sorted({*self._chosen.values(), local[dialogue.key]}) if dialogue.key in long else None
                values = cells[kept or slice(None), matrices.cell_offsets[start] : matrices.cell_offsets[stop]]
                yield {
                    "local": local[dialogue.key],
                    "parents": _base64(parents[start:stop].T.astype("<i2")),  # (lanes, units)
                    "first": matrices.first[start:stop].tolist(),
                    "count": matrices.count[start:stop].tolist(),
                    "weights": matrices.tokens[start:stop].tolist() if selection.score == "mass" else None,
                    "kept": kept,
                    "cells": _base64(_quantised(values)),  # (kept lanes, cells)
                }


def _quantised(values: np.ndarray) -> np.ndarray:
    return np.rint(-STEPS * np.log2(np.fmin(np.fmax(values, 2 ** (-255 / STEPS)), 1))).astype(np.uint8)


def _base64(array: np.ndarray) -> str:
    return b64encode(array.tobytes()).decode()


@dataclass(frozen=True)
class Sample:
    ids: list[str]  # in corpus order
    long: set[str]  # those that keep only the chosen heads' matrices
    statement: str  # empty where nothing is left out

    @classmethod
    def draw(
        cls,
        panels: Sequence[Panel],
        texts: Mapping[str, int],
        needed: Collection[str],
        megabytes: int,
        seed: int,
        taken: int,
    ) -> Sample:
        """The `needed`, then as many as fit in a random order, and at least one.

        `texts` has each record's bytes, and `taken` those of what else the page holds.
        """
        ids = list(texts)
        heads = sum(panel.selection.table.das[0].size for panel in panels)
        room = megabytes * 1e6 - taken - len(assemble({}).encode()) - _SHARED_BYTES - _BYTES_A_HEAD * heads
        whole, slim = np.sum([panel.sizes(ids) for panel in panels], axis=0) + list(texts.values())
        is_long = (whole > _MOST_OF_ONE * room) & (whole.sum() > room)
        sizes = np.where(is_long, slim, whole)
        indices = _fitting(sizes, np.array([id in needed for id in ids]), room, seed) or [int(sizes.argmin())]
        long = {ids[index] for index in indices if is_long[index]}
        parts = []
        if len(indices) < len(ids):
            parts.append(
                f"The page holds a random sample of {len(indices):,} of the {len(ids):,} dialogues (seed {seed})"
                f"{', with all labelled ones' if needed else ''}; "
                "its tables and heatmaps are of all."
            )
        if long:
            parts.append(f"In {counted(len(long), 'long dialogue')}, only the chosen heads keep their matrices.")
        if parts:
            enough = math.ceil(megabytes + (whole.sum() - room) / 1e6)
            warn(f"{' '.join(parts)} For everything, give --megabytes {enough}.")
        return cls([ids[index] for index in indices], long, " ".join(parts))


def _fitting(sizes: np.ndarray, needed: np.ndarray, room: float, seed: int) -> list[int]:
    taken = np.flatnonzero(needed).tolist()
    room = room - sizes[needed].sum()
    for index in np.random.default_rng(seed).permutation(len(sizes)).tolist():
        if not needed[index] and sizes[index] <= room:
            room -= sizes[index]
            taken.append(index)
    return sorted(taken)
