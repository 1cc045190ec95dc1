"""Sentence-ordering runs that fit on two cores, and what later tables need of them.

python -m experiments.studies.ordering DATA [RUN ...] [--curve]

DATA holds the folders `stac` and `dailydialog`. A run that is stopped resumes, and one with a result is not repeated.
Models go to the user's cache. Each run leaves `results/ordering/RUN.json`, with its recipe, its scores on dev
and every selector's on STAC's test, with its gain over the untuned model, and `RUN.npz`, with its swept tables and its
chosen heads' trees. Then each run's table is printed: every selector before and after, beside the paper's.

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
from experiments.stores import BASE, LARGE, READINGS

CACHE, RESULTS = stores.CACHE / "ordering", measuring.RESULTS / "ordering"

# Pilots choose the learning rate, by Kendall's tau on dev. They are never scored on test.
_PILOT = {"corpus": "stac", "model": BASE, "max_steps": 150, "precision": "bfloat16"}
PILOTS = {f"pilot-{rate:g}": _PILOT | {"learning_rate": rate} for rate in (1e-5, 3e-5, 1e-4)}
_STAC = {"corpus": "stac", "model": BASE, "epochs": 6, "shuffles": 1}  # 1,422 steps
RUNS: dict[str, dict[str, Any]] = {
    **PILOTS,
    "base": {"model": BASE},
    "so-stac-base": _STAC,
    "so-dd-base": {"corpus": "dailydialog", "model": BASE, "shuffles": 1, "max_steps": 900},
    "so-stac-base-seed-1": _STAC | {"seed": 1},
    "so-stac-base-seed-2": _STAC | {"seed": 2},
    "large": {"model": LARGE},
    "so-stac-large": _STAC | {"model": LARGE},
    # At four times the paper's learning rate, for under a third of its steps.
    "so-stac-large-long": {"corpus": "stac", "model": LARGE, "max_steps": 4_000, "learning_rate": 2e-5}
    | {"freeze_embeddings": True, "markers_only": True, "watch_every": 400, "checkpoint_minutes": 20},
}
DEFAULT_RUN = "so-stac-large-long"
SELECTORS = ("global", "local", "semi_10", "semi_30", "semi_50", "oracle")
_IN_PAPER = {"stac": "BART + SO-STAC", "dailydialog": "BART + SO-DD"}


def train(name: str, data: Path) -> dict[str, Any]:
    """Start the run in `CACHE / name`, resume it, or find it finished. Returns its settings and its scores on dev."""
    options = dict(RUNS[name])
    if "learning_rate" not in options:
        best = max(PILOTS, key=lambda pilot: result(pilot, data)["epochs"][-1]["kendall_tau"])
        options["learning_rate"] = PILOTS[best]["learning_rate"]
    summary = jaxdisc.finetune(data / options.pop("corpus"), out=CACHE / name, **options)
    return {"settings": summary.settings, "epochs": summary.epochs}


def result(name: str, data: Path) -> dict[str, Any]:
    path = RESULTS / f"{name}.json"
    if path.exists():
        return json.loads(path.read_text())

    model = RUNS[name]["model"]
    found: dict[str, Any] = {}
    if "corpus" in RUNS[name]:
        found = train(name, data)
        model = CACHE / name

    RESULTS.mkdir(exist_ok=True)
    if name not in PILOTS:
        corpus = [data / "stac" / f"{split}.json" for split in ("dev", "test")]
        store = jaxdisc.build(corpus, out=CACHE / f"{name}.zarr", model=model)
        found |= _score(store, name)
        if "corpus" in RUNS[name]:
            pair = [stores.store_of(data, "stac", RUNS[name]["model"], "dev", "test"), store]
            found["gain"] = {x: jaxdisc.compare(pair, **how).differences[1] for x, how in READINGS.items()}
    path.write_text(json.dumps(found, indent=1) + "\n")
    return found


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
        projective = jaxdisc.select(store, subset="projective", sizes=(), **how)["oracle"]
        for selector, chosen in (selection.results | {"projective": projective}).items():
            if chosen.layer is not None and chosen.head is not None:
                trees = jaxdisc.parse(store, head=(chosen.layer, chosen.head), **how)
                arrays[f"{reading}:{selector}:parents"] = [link.parent for tree in trees for link in tree.links or ()]
        print(selection)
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


def curve_table(run: str, curve: list[dict[str, Any]]) -> Table:
    splits = curve[0]["heads"]
    columns = [(split, reading) for split in splits for reading in READINGS]
    rows = [[str(point["step"]), *(f"{point['heads'][x][y]['f1']:.2f}" for x, y in columns)] for point in curve]
    last = " and ".join(f"{found['last_f1']:.2f} on {found['links']:,} links of {x}" for x, found in splits.items())
    return Table(
        f"`{run}`: the best head's F1, where LAST has {last}.",
        ["step", *(f"{split} by {reading}" for split, reading in columns)],
        rows,
    )


def before_and_after(run: str, data: Path) -> Table:
    before = result("base" if RUNS[run]["model"] == BASE else "large", data)
    after = result(run, data)
    theirs = [published.SELECTORS["all"][name] for name in ("BART", _IN_PAPER[RUNS[run]["corpus"]])]
    rows = []
    for reading in READINGS:
        for selector, *pair in zip(SELECTORS, *theirs, strict=True):
            old, new = (side[reading]["results"][selector] for side in (before, after))
            ours = [f"{old['f1']:.2f}", f"{new['f1']:.2f}", _gain(after["gain"][reading][selector]), _gain(new)]
            paper = " → ".join(figure.partition(" ")[0] for figure in pair) if reading == "mean" else ""
            rows.append([reading, selector.replace("_", " "), *ours, paper])
    return Table(
        f"`{run}`: F1 on STAC's test split, where LAST has {after['mean']['results']['last']['f1']:.2f}.",
        ["by", "selector", "before", "after", "after less before", "after less LAST", "the paper"],
        rows,
    )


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
            result(run, args.data)
            if run.startswith("so-"):
                print(before_and_after(run, args.data).markdown())
        if points := kept_curve(run):
            print(curve_table(run, points).markdown())
        elif args.curve:
            print(f"`{run}` has no curve yet.")
