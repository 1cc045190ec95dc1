"""The learned parser's learning curves, on the test splits.

python -m experiments.studies.learning_curves DATA [CURVE ...]

DATA holds the folders `stac` and `molweni`. A point that is in `results/learning.json` is not run again.
"""

import json
from typing import Any

import numpy as np

import jaxdisc
from experiments.measuring import RESULTS, command_line, save
from experiments.stores import LARGE, MINILM, SMOL_360M, store_of
from experiments.studies.supervised import OPTIONS

# A curve's corpus, its labelled split, its model, the parser to start from, and the draws of each size.
CURVES: dict[str, tuple[str, str, str, str, dict[int, int]]] = {
    "stac-deep": ("stac", "train", SMOL_360M, "deep", {10: 10, 50: 10, 200: 3}),
    "stac-bart-warm": ("stac", "train", LARGE, "general", {10: 10, 50: 10, 200: 3}),
    "stac-minilm-warm": ("stac", "train", MINILM, "general", {10: 10, 50: 10}),
    "stac-bart": ("stac", "train", LARGE, "none", {10: 10, 50: 10}),
    "molweni-bart": ("molweni", "dev", LARGE, "none", {50: 10}),
}
SCORES = ("f1", "f1_with_root", "f1_with_type", "calibration_error")


def draw(store: jaxdisc.Store, split: str, start: str, size: int, seed: int) -> dict[str, Any]:
    parser = jaxdisc.fit(store, split, size=size, seed=seed, start=start, progress=False)
    gold = store.dialogues("test")
    found: dict[str, Any] = {"cross_validated": {"f1": round(parser.f1, 3)}}
    for name, fitted in {"full": parser, "cues": parser.cues_only}.items():
        scores = jaxdisc.evaluate(jaxdisc.parse(store, "test", parser=fitted), gold).to_dict()
        found[name] = {score: round(scores[score], 3) for score in SCORES}
    return found | {name: {score: round(scores[name][score], 3) for score in SCORES[:2]} for name in ("last", "rule")}


def row(point: str, draws: list[dict[str, Any]]) -> str:
    means = [
        f"{name} " + "/".join(f"{np.mean([one[name][score] for one in draws]):.3f}" for score in scores)
        for name, scores in draws[0].items()
    ]
    return f"{point}, {len(draws)} draws, std {np.std([one['full']['f1'] for one in draws]):.2f}: {'; '.join(means)}"


if __name__ == "__main__":
    parser = command_line(__doc__)
    parser.add_argument("curves", nargs="*", metavar="CURVE", help=f"default: {', '.join(CURVES)}")
    args = parser.parse_args()

    saved = RESULTS / "learning.json"
    points = json.loads(saved.read_text())["points"] if saved.exists() else {}
    for curve in args.curves or CURVES:
        corpus, split, model, start, sizes = CURVES[curve]
        for size, count in sizes.items():
            point = f"{curve} {size}"
            draws = points.setdefault(point, [])
            for seed in range(len(draws), count):
                store = store_of(args.data, corpus, model, split, "test", **OPTIONS.get(model, {}))
                draws.append(draw(store, split, start, size, seed))
                save("learning", {"points": points}, show=False)
            print(row(point, draws), flush=True)
