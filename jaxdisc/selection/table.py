"""The swept table, and the result of choosing heads from it."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from jaxdisc import defaults
from jaxdisc.metrics.links import micro_f1, percent
from jaxdisc.metrics.scores import paired_interval
from jaxdisc.selection.selectors import best_head, semi_supervised_heads, with_layer_numbers
from jaxdisc.spreadsheets import Sheet
from jaxdisc.wording import check_at_least, counted
from jaxdisc_storage import InputError, NotFoundError
from jaxdisc_storage.atomic import written_whole
from jaxdisc_storage.extras import extra, frame_of


@dataclass(frozen=True, kw_only=True)
class Result:
    """One selector's outcome, in percent. Without gold links it has no F1.

    Attributes:
        f1: Micro-F1 without root links.
        difference: From LAST's F1.
        interval: Of the difference, by a paired bootstrap, at 95%.
        like_last: The share of its links that are LAST's.
        layer, head: What it chose, where that is the same for all dialogues and draws.
        std: Of the F1 over draws.
        agreement: Of `silver`: the F1 that the teacher expects of it, less one standard error.
        teacher_f1: Of `silver`: the teacher's own F1 on the same gold links.

    >>> from jaxdisc import select
    >>> round(select("sample")["oracle"].difference, 2)
    0.99
    """

    f1: float | None = None
    difference: float | None = None
    interval: tuple[float, float] | None = None
    like_last: float
    layer: int | None = None
    head: int | None = None
    std: float | None = None
    agreement: float | None = None
    teacher_f1: float | None = None
    _counts: np.ndarray | None = field(default=None, repr=False, compare=False)  # see `paired_interval`

    def to_dict(self) -> dict[str, Any]:
        """The fields that have a value, and always `f1`, ready for JSON."""
        known = {name: value for name, value in vars(self).items() if value is not None and name != "_counts"}
        return {"f1": None} | known

    def to_frame(self) -> Any:
        """A pandas DataFrame of one row, with the interval as `low` and `high`."""
        return frame_of_results([self._record()])

    def _record(self) -> dict[str, Any]:
        low, high = self.interval or (None, None)
        first = {"layer": self.layer, "head": self.head, "f1": self.f1, "std": self.std, "difference": self.difference}
        last = {"like_last": self.like_last, "agreement": self.agreement, "teacher_f1": self.teacher_f1}
        return first | {"low": low, "high": high} | last


def frame_of_results(records: Sequence[dict[str, Any]]) -> Any:
    """A missing layer or head leaves the others whole numbers, and a missing figure is NaN."""
    table = frame_of(records)
    empty = {name: float for name in table if table[name].isna().all()}
    return table.astype(empty | {"layer": "Int64", "head": "Int64"})


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Sweep:
    """What each head's tree is worth on each dialogue, as `sweep` returns it.

    Attributes:
        ids: The dialogues' keys.
        layers: The numbers along the layers axis.
        by: `head`, or `layer`, where the heads axis has length 1.
        das: (dialogues, layers, heads), each tree's DAS. The next four have the same shape.
        correct: Its links that are gold.
        predicted: Its links that are scored: those of labelled dependents.
        links: Its links, scored or not.
        like_last: Of those, the ones to the unit before.
        units: (dialogues,), each one's units. The next three have the same shape.
        gold: Its gold links.
        last_correct, last_predicted: As `correct` and `predicted`, for LAST.

    >>> from jaxdisc import sweep
    >>> sweep("sample")
    <Sweep: 12 dialogues × 6 layers × 12 heads>
    """

    ids: tuple[str, ...]
    layers: tuple[int, ...]
    by: str
    das: np.ndarray
    correct: np.ndarray
    predicted: np.ndarray
    links: np.ndarray
    like_last: np.ndarray
    units: np.ndarray
    gold: np.ndarray
    last_correct: np.ndarray
    last_predicted: np.ndarray

    def __repr__(self) -> str:
        return "<Sweep: {} dialogues × {} layers × {} heads>".format(*self.das.shape)

    @property
    def f1(self) -> np.ndarray:
        """Each head's micro-F1 in percent, as (layers, heads)."""
        return micro_f1(self.correct.sum(0), self.predicted.sum(0), self.gold.sum())

    @property
    def labelled(self) -> np.ndarray:
        """Which dialogues can tell heads apart: those with labels and two units or more, as (dialogues,)."""
        return self.last_predicted > 0

    def best(self, values: np.ndarray) -> tuple[Any, Any]:
        """The head where `values` peak. Ties go to the higher DAS, then to the first.

        Args:
            values: (layers, heads), or (dialogues, layers, heads) for one choice a dialogue.

        Returns:
            The (layer, head): two numbers, or two arrays of shape (dialogues,).

        >>> from jaxdisc import sweep
        >>> table = sweep("sample")
        >>> table.best(table.f1)
        (3, 8)
        """
        values = np.asarray(values)
        if values.shape not in (self.das.shape, self.das.shape[1:]):
            raise InputError(f"`best` needs values of shape {self.das.shape[1:]} or {self.das.shape}.")
        das = self.das if values.ndim == 3 else self.das.sum(0)
        return with_layer_numbers(best_head(values, das), self.layers)

    def score(self, layer: Any, head: Any = 0, *, seed: int = 0) -> Result:
        """The result of one head, or of one for each dialogue.

        Args:
            layer: A layer's number, or (dialogues,) of them.
            head: A head's number in its layer, or (dialogues,) of them.
            seed: Of the bootstrap.

        Returns:
            The F1 of those heads' trees, beside LAST's.

        >>> from jaxdisc import sweep
        >>> round(sweep("sample").score(3, 8).f1, 1)
        60.4
        """
        layer, head = np.broadcast_arrays(layer, head)
        heads = self.das.shape[2]
        if not (np.isin(layer, self.layers).all() and np.isin(head, range(heads)).all()):
            raise NotFoundError(
                f"No such head. Choose a layer from {self.layers[0]} to {self.layers[-1]} "
                f"and a head from 0 to {heads - 1}."
            )
        if layer.shape not in ((), self.units.shape):
            raise InputError(f"Choose one head, or one for each of the {len(self.ids)} dialogues.")

        lanes = np.searchsorted(self.layers, layer) * heads + head.astype(int)
        chosen = np.eye(len(self.layers) * heads)[lanes]
        result = self._result(chosen, seed)
        if layer.ndim:
            return result
        return replace(result, layer=int(layer), head=int(head) if self.by == "head" else None)

    def last(self) -> Result:
        """The result of attaching each unit to the one before.

        >>> from jaxdisc import sweep
        >>> round(sweep("sample").last().f1, 1)
        59.4
        """
        if not self._has_gold:
            return Result(like_last=100.0)
        counts = self._last_counts()
        f1 = float(micro_f1(*counts.sum(0)))
        return Result(f1=f1, difference=0.0, interval=(0.0, 0.0), like_last=100.0, _counts=counts)

    def semi_supervised(self, labelled: Sweep, size: int, *, runs: int = defaults.RUNS, seed: int = 0) -> Result:
        """Choose the best head on a few dialogues of another table, and score it on this one.

        Args:
            labelled: The table to draw from, swept with the same options.
            size: The dialogues in a draw.
            runs: The number of draws.
            seed: Of the draws, and of the bootstrap.

        Returns:
            The mean result over the draws, with the standard deviation of their F1.

        >>> from jaxdisc import sweep
        >>> round(sweep("sample").semi_supervised(sweep("sample", "dev"), size=5).f1, 1)
        57.8
        """
        check_at_least(1, size=size, runs=runs)
        check_at_least(0, seed=seed)
        if labelled.das.shape[1:] != self.das.shape[1:]:
            raise InputError("The two tables have different heads. Sweep both with the same options.")
        pool = np.flatnonzero(labelled.labelled)
        if size > len(pool):
            raise InputError(f"Cannot draw {size} from {counted(len(pool), 'labelled dialogue')}. Draw fewer.")

        counts = labelled.correct[pool], labelled.predicted[pool], labelled.gold[pool]
        rows, heads = semi_supervised_heads(*counts, labelled.das[pool], size, runs, seed)
        times = np.bincount(rows * self.das.shape[2] + heads, minlength=self.das[0].size)
        result = self._result(times / runs, seed)
        f1 = self.f1[rows, heads]
        return replace(result, std=float(np.std(f1 - f1[0])))  # shifted, so that equal draws give exactly 0

    def to_frame(self) -> Any:
        """A pandas DataFrame with a row for each dialogue, layer and head.

        >>> from jaxdisc import sweep
        >>> sweep("sample").to_frame().groupby("layer").das.max()  # doctest: +SKIP
        """
        return extra("pandas", "to_frame").DataFrame(self._columns(np.array(self.ids, object)))

    def to_xarray(self) -> Any:
        """An xarray Dataset over dialogue, layer and head.

        >>> from jaxdisc import sweep
        >>> sweep("sample").to_xarray().das.mean("dialogue")  # doctest: +SKIP
        """
        xarray = extra("xarray", "to_xarray")
        axes = {"dialogue": list(self.ids), "layer": list(self.layers), "head": range(self.das.shape[2])}
        arrays = {name: values for name, values in vars(self).items() if isinstance(values, np.ndarray)}
        table = xarray.Dataset({name: (list(axes)[: values.ndim], values) for name, values in arrays.items()}, axes)
        return table.squeeze("head", drop=True) if self.by == "layer" else table

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write a row for each dialogue, layer and head.

        Args:
            path: The file, which is replaced whole or not at all.

        >>> from jaxdisc import sweep
        >>> sweep("sample").to_csv("table.csv")  # doctest: +SKIP
        """
        with written_whole(path) as file:
            file.writelines(line.encode() for line in self._sheet())

    @property
    def _has_gold(self) -> bool:
        return bool(self.gold.any())

    def _only(self, keys: Collection[str]) -> Sweep:
        kept = np.array([key in keys for key in self.ids])
        arrays = {name: values[kept] for name, values in vars(self).items() if isinstance(values, np.ndarray)}
        return replace(self, ids=tuple(key for key in self.ids if key in keys), **arrays)

    def _sheet(self, **more: np.ndarray) -> Sheet:
        columns = self._columns(np.array(self.ids, object)) | more
        return Sheet(columns, zip(*columns.values(), strict=True))

    def _columns(self, ids: np.ndarray) -> dict[str, np.ndarray]:
        dialogue, layer, head = np.indices(self.das.shape).reshape(3, -1)
        columns = {"dialogue": ids[dialogue], "layer": np.array(self.layers)[layer], "head": head}
        if self.by == "layer":
            del columns["head"]
        for name in ("das", "correct", "predicted", "gold", "links", "like_last"):
            if (values := vars(self).get(name)) is not None:  # a selector's table has no gold
                columns[name] = values[dialogue] if values.ndim == 1 else values.ravel()
        return columns

    def _last_counts(self) -> np.ndarray:
        return np.stack([self.last_correct, self.last_predicted, self.gold], axis=1)

    def _result(self, shares: np.ndarray, seed: int) -> Result:
        """`shares` says how often each head is chosen: (layers · heads,), or that for each dialogue."""
        links, like_last = ((_lanes(x) * shares).sum(1) for x in (self.links, self.like_last))
        share = 100.0 - float(percent((links - like_last).sum(), links.sum()))
        if not self._has_gold:
            return Result(like_last=share)

        correct, predicted = ((_lanes(x) * shares).sum(1) for x in (self.correct, self.predicted))
        counts = np.stack([correct, predicted, self.gold], axis=1).round(9)
        last = self._last_counts()
        f1 = float(micro_f1(*counts.sum(0)))
        difference = f1 - float(micro_f1(*last.sum(0)))
        interval = paired_interval(counts, last, seed)
        return Result(f1=f1, difference=difference, interval=interval, like_last=share, _counts=counts)


def _lanes(values: np.ndarray) -> np.ndarray:
    """(dialogues, layers, heads) as (dialogues, layers · heads) floats."""
    return values.reshape(len(values), -1).astype(np.float64)
