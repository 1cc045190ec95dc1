"""All that the tables and figures need of one model, from its store or from a fine-tuning run's saved arrays."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice, product
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

import jaxdisc

SIZES = (10, 30, 50)
SUBSETS = ("all", "projective")
_LEVELS = ("head", "layer")
_Table = TypeVar("_Table", bound=jaxdisc.Sweep)


@dataclass(frozen=True)
class Gold:
    data: Path
    splits: dict[str, list[jaxdisc.Dialogue]]
    structures: dict[str, list[jaxdisc.Dialogue]]  # of the test split

    @classmethod
    def read(cls, data: Path) -> Gold:
        splits = {split: jaxdisc.read_corpus(data / "stac" / f"{split}.json") for split in ("dev", "test")}
        counts = [(dialogue, jaxdisc.audit(dialogue).splits["test"]) for dialogue in splits["test"]]
        structures = {
            "non-trees": [dialogue for dialogue, count in counts if not count["trees"]],
            "trees": [dialogue for dialogue, count in counts if count["trees"]],
            "projective trees": [dialogue for dialogue, count in counts if count["projective_trees"]],
        }
        return cls(data, {split: list(own) for split, own in splits.items()}, structures)

    def subset(self, name: str) -> list[jaxdisc.Dialogue]:
        return self.splits["test"] if name == "all" else self.structures["projective trees"]

    def check(self, split: str, ids: tuple[str, ...], source: object) -> None:
        if ids != tuple(dialogue.key for dialogue in self.splits[split]):
            raise jaxdisc.InputError(
                f"{source} is of other dialogues than {self.data / 'stac' / split}.json. "
                "Use STAC in the paper's split, or remove that file or folder."
            )


Tables = dict[tuple[str, str], jaxdisc.Sweep]  # by level and split


@dataclass(frozen=True)
class Findings:
    heads: jaxdisc.Sweep  # on the test split
    results: dict[tuple[str, str], dict[str, jaxdisc.Result]]  # by level and subset, then selector
    trees: list[jaxdisc.Dialogue]  # of the oracle head
    analyses: dict[str, jaxdisc.Analysis]  # by subset, of that subset's oracle head

    @classmethod
    def of_store(cls, store: jaxdisc.Store, gold: Gold) -> Findings:
        selection = jaxdisc.select(store, "test", sizes=())
        tables = {("head", "test"): selection.table}
        tables |= {
            (by, s): jaxdisc.sweep(store, s, by=by) for by, s in product(_LEVELS, gold.splits) if (by, s) not in tables
        }
        for split in gold.splits:
            gold.check(split, tables["head", split].ids, store.path)
        assert selection.silver_table is not None
        narrowed = [_narrowed(selection.silver_table, {d.key for d in gold.subset(subset)}) for subset in SUBSETS]
        silver = [table.best(table.agreement) for table in narrowed]
        return cls._of(tables, lambda _, head: jaxdisc.parse(store, "test", head=head), silver, gold)

    @classmethod
    def of_saved_run(cls, path: Path, gold: Gold) -> Findings:
        with np.load(path) as file:
            arrays = {name.removeprefix("mean:"): file[name] for name in file if not name.startswith("mass:")}
        for split in gold.splits:
            gold.check(split, tuple(arrays[f"{split}:ids"].tolist()), path.name)

        def trees(subset: str, _: tuple[int, int]) -> list[jaxdisc.Dialogue]:
            parents = iter(arrays["oracle:parents" if subset == "all" else "projective:parents"].tolist())
            return [
                d.with_guesses(
                    jaxdisc.Link(parent, unit, origin="guess")
                    for unit, parent in enumerate(islice(parents, len(d.units) - 1), 1)
                )
                for d in gold.splits["test"]
            ]

        tables = {(by, s): _saved_table(arrays, by, s, gold.splits[s]) for by, s in product(_LEVELS, gold.splits)}
        return cls._of(tables, trees, list(arrays.get("silver:heads", ())), gold)

    @classmethod
    def _of(
        cls,
        tables: Tables,
        trees_of: Callable[[str, tuple[int, int]], list[jaxdisc.Dialogue]],
        silver: list[Any],
        gold: Gold,
    ) -> Findings:
        """`silver` has that selector's head for each subset. It needs every head's trees, which a saved run lacks."""
        results: dict[tuple[str, str], dict[str, jaxdisc.Result]] = {}
        trees, analyses = {}, {}
        for subset in SUBSETS:
            keys = {dialogue.key for dialogue in gold.subset(subset)}
            narrowed = {by: _narrowed(tables[by, "test"], keys) for by in _LEVELS}
            results |= {(by, subset): _selectors(narrowed[by], tables[by, "dev"]) for by in _LEVELS}
            oracle = narrowed["head"].best(narrowed["head"].f1)
            trees[subset] = [tree for tree in trees_of(subset, oracle) if tree.key in keys]
            analyses[subset] = jaxdisc.analyse(trees[subset], gold.subset(subset), group=_game)
        for subset, head in zip(SUBSETS, silver, strict=False):
            keys = {dialogue.key for dialogue in gold.subset(subset)}
            results["head", subset]["silver"] = _narrowed(tables["head", "test"], keys).score(*head)
        return cls(tables["head", "test"], results, trees["all"], analyses)


def _selectors(test: jaxdisc.Sweep, dev: jaxdisc.Sweep) -> dict[str, jaxdisc.Result]:
    """What `select` gives. A saved run has its tables, but no store to call that on."""
    return {
        "last": test.last(),
        "global": test.score(*test.best(test.das.sum(0))),
        "local": test.score(*test.best(test.das)),
        **{f"semi_{size}": test.semi_supervised(dev, size) for size in SIZES},
        "oracle": test.score(*test.best(test.f1)),
    }


def _narrowed(table: _Table, keys: set[str]) -> _Table:
    kept = np.array([key in keys for key in table.ids])
    columns = {name: value[kept] for name, value in vars(table).items() if isinstance(value, np.ndarray)}
    return replace(table, ids=tuple(key for key in table.ids if key in keys), **columns)


def _saved_table(arrays: dict[str, np.ndarray], by: str, split: str, gold: list[jaxdisc.Dialogue]) -> jaxdisc.Sweep:
    prefix = split if by == "head" else f"{split}:layer"
    das, correct, like_last = (arrays[f"{prefix}:{name}"] for name in ("das", "correct", "like_last"))
    units = np.array([len(dialogue.units) for dialogue in gold])
    links = [{(link.parent, link.dependent) for link in dialogue.links or ()} for dialogue in gold]
    predicted = np.broadcast_to((units - 1)[:, None, None], das.shape)
    return jaxdisc.Sweep(
        ids=tuple(dialogue.key for dialogue in gold),
        layers=tuple(range(das.shape[1])),
        by=by,
        das=das.astype(np.float64),
        correct=correct.astype(np.int32),
        predicted=predicted,
        links=predicted,
        like_last=like_last.astype(np.int32),
        units=units,
        gold=np.array([len(pairs) for pairs in links]),
        last_correct=np.array([sum(b - a == 1 for a, b in pairs) for pairs in links]),
        last_predicted=units - 1,
    )


def _game(dialogue: jaxdisc.Dialogue) -> str:
    return dialogue.id.rpartition("_")[0]
