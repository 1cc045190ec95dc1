"""Sentence ordering on BART-large, as far as two cores allow, and what later tables need of it.

python -m experiments.studies.ordering DATA [RUN ...] [--curve]

DATA holds the folder `stac`. A run that is stopped resumes, and one with a result is not repeated. Models go to the
user's cache. Each run leaves `results/ordering/RUN.json`, with its recipe, its scores on dev, and every selector's on
STAC's test and train, with its gain over the untuned model, and `RUN.npz`, with its swept tables and its chosen heads'
trees. Then each run's tables are printed: every selector before and after, beside the paper's.

With --curve nothing is trained: the heads' scores so far are kept in `RUN.curve.json`, which outlives a lost
checkpoint, and printed. The run itself may go on meanwhile.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np

import jaxdisc
from experiments import measuring, stores
from experiments.measuring import command_line
from experiments.paper import published
from experiments.paper.table import Table, gain_cell
from experiments.stores import LARGE, READINGS

CACHE, RESULTS = stores.CACHE / "ordering", measuring.RESULTS / "ordering"

DEFAULT_RUN = "so-stac-large"
RUNS: dict[str, dict[str, Any]] = {
    # At four times the paper's learning rate, for under a third of its steps.
    DEFAULT_RUN: {"max_steps": 4_000, "learning_rate": 2e-5, "freeze_embeddings": True, "markers_only": True}
    | {"watch_every": 400, "checkpoint_minutes": 20},
}
SELECTORS = ("global", "local", "semi_10", "semi_30", "semi_50", "labelled", "oracle")
_IN_PAPER = [selector for selector in SELECTORS if selector != "labelled"]
_COLUMNS = ["by", "selector", "before", "after", "after less before", "after less LAST"]


def train(name: str, data: Path) -> dict[str, Any]:
    """Start the run in `CACHE / name`, resume it, or find it done. Returns its summary, whose `out` is the model."""
    return jaxdisc.finetune(data / "stac", out=CACHE / name, model=LARGE, **RUNS[name]).to_dict()


def store_of(data: Path, model: str) -> jaxdisc.Store:
    return stores.store_of(data, "stac", model, "train", "dev", "test")


def untuned_result(data: Path) -> dict[str, Any]:
    path = RESULTS / "large.json"
    if not path.exists():
        found = _score(store_of(data, LARGE), path.stem)
        path.write_text(json.dumps(found, indent=1) + "\n")
    return json.loads(path.read_text())


def result(name: str, data: Path) -> dict[str, Any]:
    """The kept result, unless it is of another step or other settings."""
    path = RESULTS / f"{name}.json"
    if path.exists():
        kept = json.loads(path.read_text())
        asked = kept["settings"].keys() & RUNS[name].keys()
        same_settings = all(kept["settings"][key] == RUNS[name][key] for key in asked)
        if same_settings and kept["paused_at"] == RUNS[name].get("pause_at"):
            return kept

    summary = train(name, data)
    pair = [store_of(data, model) for model in (LARGE, summary["out"])]
    found = {key: summary[key] for key in ("settings", "paused_at", "epochs")}
    found |= _score(pair[1], name)
    found["gain"] = {x: jaxdisc.compare(pair, **how).differences[1] for x, how in READINGS.items()}
    found["train"] = {x: _on_train(pair, how) for x, how in READINGS.items()}
    path.write_text(json.dumps(found, indent=1) + "\n")
    return found


def _on_train(pair: list[jaxdisc.Store], reading: dict[str, Any]) -> dict[str, Any]:
    """Train has nine times test's links, and the task sees none of them. Heads are chosen on dev, as for test."""
    comparison = jaxdisc.compare(pair, "train", labelled_split="dev", **reading)
    before, after = (selection.to_dict()["results"] for selection in comparison.selections)
    return {"before": before, "after": after, "gain": comparison.differences[1]}


def _score(store: jaxdisc.Store, name: str) -> dict[str, Any]:
    selections: dict[str, Any] = {}
    arrays: dict[str, Any] = {}
    for reading, how in READINGS.items():
        for split in ("dev", "test"):
            table = jaxdisc.sweep(store, split, **how)
            arrays[f"{split}:ids"] = table.ids
            arrays[f"{reading}:{split}:das"] = table.das.astype(np.float32)
            arrays |= {f"{reading}:{split}:{x}": getattr(table, x).astype(np.int16) for x in ("correct", "like_last")}
            layers = jaxdisc.sweep(store, split, by="layer", **how)
            arrays |= {f"{reading}:{split}:layer:{x}": getattr(layers, x) for x in ("das", "correct", "like_last")}
        selection = jaxdisc.select(store, **how)
        selections[reading] = selection.to_dict()
        projective = jaxdisc.select(store, subset="projective", sizes=(), **how)
        arrays[f"{reading}:silver:heads"] = [(x["silver"].layer, x["silver"].head) for x in (selection, projective)]
        for selector, chosen in (selection.results | {"projective": projective["oracle"]}).items():
            if chosen.layer is not None and chosen.head is not None:
                trees = jaxdisc.parse(store, head=(chosen.layer, chosen.head), **how)
                arrays[f"{reading}:{selector}:parents"] = [link.parent for tree in trees for link in tree.links or ()]
        print(selection)
    RESULTS.mkdir(exist_ok=True)
    np.savez_compressed(RESULTS / f"{name}.npz", **arrays)
    return selections


def kept_curve(run: str) -> list[dict[str, Any]]:
    """Add the points that the run has logged to those in `RUN.curve.json`, unless its settings are others."""
    path = RESULTS / f"{run}.curve.json"
    kept = json.loads(path.read_text()) if path.exists() else {"settings": None, "curve": []}
    metrics = CACHE / run / "metrics.jsonl"
    whole_lines = metrics.read_text().split("\n")[:-1] if metrics.exists() else []
    logged = [record for record in map(json.loads, whole_lines) if "heads" in record]
    if not logged:
        return kept["curve"]

    settings = json.loads((CACHE / run / "finetune.json").read_text())["settings"]
    earlier = kept["curve"] if kept["settings"] == settings else []
    points = {point["step"]: point for point in earlier + logged}
    curve = [points[step] for step in sorted(points)]
    RESULTS.mkdir(exist_ok=True)
    path.write_text(json.dumps({"settings": settings, "curve": curve}, indent=1) + "\n")
    return curve


def curve_table(curve: list[dict[str, Any]]) -> Table:
    splits = curve[0]["heads"]
    columns = [(split, reading) for split in splits for reading in READINGS]
    rows = [[str(point["step"]), *(f"{point['heads'][x][y]['f1']:.2f}" for x, y in columns)] for point in curve]
    last = " and ".join(f"{found['last_f1']:.2f} on {found['links']:,} links of {x}" for x, found in splits.items())
    return Table(
        f"The best head's F1, where LAST has {last}.",
        ["step", *(f"{split} by {reading}" for split, reading in columns)],
        rows,
    )


def before_and_after(run: str, data: Path) -> Table:
    before, after = untuned_result(data), result(run, data)
    theirs = [published.SELECTORS["all"][name] for name in ("BART", "BART + SO-STAC")]
    paper = {x: f"{old.split()[0]} → {new.split()[0]}" for x, old, new in zip(_IN_PAPER, *theirs, strict=True)}
    rows = []
    for reading in READINGS:
        sides = before[reading]["results"], after[reading]["results"], after["gain"][reading]
        for selector in SELECTORS:
            rows.append([reading, *_cells(selector, *sides), paper.get(selector, "") if reading == "mean" else ""])
    last = after["mean"]["results"]["last"]["f1"]
    return Table(f"F1 on STAC's test split, where LAST has {last:.2f}.", [*_COLUMNS, "the paper"], rows)


def on_train(run: str, data: Path) -> Table:
    found = result(run, data)["train"]
    rows = [[reading, *_cells(selector, **found[reading])] for reading in READINGS for selector in SELECTORS]
    last = found["mean"]["after"]["last"]["f1"]
    return Table(f"F1 on STAC's train split, where LAST has {last:.2f}.", _COLUMNS, rows)


def _cells(selector: str, before: dict[str, Any], after: dict[str, Any], gain: dict[str, Any]) -> list[str]:
    scores = [f"{side[selector]['f1']:.2f}" for side in (before, after)]
    return [selector.replace("_", " "), *scores, _gain(gain[selector]), _gain(after[selector])]


def _gain(found: dict[str, Any]) -> str:
    return gain_cell(found["difference"], found["interval"])


if __name__ == "__main__":
    parser = command_line(__doc__)
    parser.add_argument("runs", nargs="*", metavar="RUN", help=f"default: all, in this order: {', '.join(RUNS)}")
    parser.add_argument("--curve", action="store_true", help="only keep and print the heads' scores so far")
    args = parser.parse_args()
    if unknown := set(args.runs) - set(RUNS):
        parser.error(f"no run {', '.join(unknown)}")
    for run in args.runs or RUNS:
        if not args.curve:
            print(before_and_after(run, args.data).markdown())
            print(on_train(run, args.data).markdown())
        if points := kept_curve(run):
            print(curve_table(points).markdown())
        elif args.curve:
            print(f"`{run}` has no curve yet.")
