"""Our parsers with all labels, beside the published ones, on the test files that those are scored on.

python -m experiments.studies.supervised DATA

DATA holds the folders `stac`, `stac_list_form` and `molweni`. A parser that is in `results/supervised.json` is not
fitted again.
"""

import json
from pathlib import Path
from typing import Any, NamedTuple

import jaxdisc
from experiments.measuring import RESULTS, command_line, save
from experiments.stores import LARGE, SMOL_360M, store_of


class Task(NamedTuple):
    split: str  # the labelled one
    based: bool  # on a ready parser
    tests: tuple[str, ...]  # folders of DATA


TASKS = {
    "stac": Task("train", True, ("stac_list_form", "stac")),  # of 111 dialogues, and of the paper's 109
    "molweni": Task("dev", False, ("molweni",)),  # they have learnt from this split
}
FITS = {"one store": (LARGE,), "the decoder": (SMOL_360M,), "two stores": (SMOL_360M, LARGE)}
STARTS = {LARGE: "general", SMOL_360M: "deep"}  # by a fit's first model
OPTIONS: dict[str, dict[str, Any]] = {
    LARGE: {},
    SMOL_360M: {"layers": range(22), "precision": "bfloat16"},
}  # up to its vectors' layer
SCORES = ("f1", "f1_with_root", "f1_with_type", "f1_with_root_and_type", "calibration_error")

# Each parser's model and its parameters; its F1 of links and of links with types on STAC; and of links on Molweni.
PUBLISHED = {
    "Deep-Sequential (Shi and Huang 2019)": ("GRU", "", 71.4, None, None),
    "Chi and Rudnicky 2022": ("RoBERTa-base, fine-tuned", "125M", 74.4, None, None),
    "Liu and Chen 2021": ("RoBERTa-base, fine-tuned", "125M", 75.5, 57.2, 80.2),
    "Llamipa (Thompson et al. 2024)": ("Llama 3, fine-tuned", "8B", 77.5, 60.7, None),
    "DDPE (2025)": ("Llama 3, fine-tuned", "8B", 79.5, 63.4, 87.6),
}
OURS = {
    "cues only": ("none", ""),
    "one store": ("BART-large, frozen", "406M"),
    "the decoder": ("SmolLM2-360M, frozen", "362M"),
    "two stores": ("BART-large and SmolLM2-360M, frozen", "406M + 362M"),
}


def scores_of(parser: jaxdisc.Parser, data: Path, task: Task, models: tuple[str, ...]) -> dict[str, Any]:
    found: dict[str, Any] = {"cross_validated": parser.scores["full" if parser.identity else "cues"]}
    for corpus in task.tests:
        store, *others = (store_of(data, corpus, model, "test", **OPTIONS[model]) for model in models)
        parsed = jaxdisc.parse(store, "test", parser=parser, also=others)
        scores = jaxdisc.evaluate(parsed, store.dialogues("test")).to_dict()
        found[corpus] = {name: round(scores[name], 3) for name in (*SCORES, "last_f1", "last_f1_with_root")}
    return found


def measure(data: Path, corpus: str, fit: str) -> dict[str, Any]:
    task, models = TASKS[corpus], FITS[fit]
    store, *others = (store_of(data, corpus, model, task.split, "test", **OPTIONS[model]) for model in models)
    start = STARTS[models[0]] if task.based else "none"
    parser = jaxdisc.fit(store, task.split, also=others, start=start, progress=False)
    found = {fit: scores_of(parser, data, task, models)}
    if fit == "one store" and parser.cues_only:
        found["cues only"] = scores_of(parser.cues_only, data, task, models)
    return found


def table(found: dict[str, Any]) -> str:
    def tests(fit: str) -> list[dict[str, float]]:
        return [found[corpus][fit][task.tests[0]] for corpus, task in TASKS.items()]

    stac, molweni = tests("one store")
    rows = {"LAST": ("none", "", stac["last_f1_with_root"], None, molweni["last_f1_with_root"]), **PUBLISHED}
    for fit, model in OURS.items():
        stac, molweni = tests(fit)
        scores = stac["f1_with_root"], stac["f1_with_root_and_type"], molweni["f1_with_root"]
        rows[f"**jaxdisc**, {fit}"] = (*model, *scores)
    lines = ["| Parser | Model | Parameters | STAC | STAC, Link+Rel | Molweni |", "|---|---|---|---|---|---|"]
    for name, (kind, size, *figures) in rows.items():
        cells = ["" if figure is None else f"{figure:.1f}" for figure in figures]
        lines.append(f"| {' | '.join([name, kind, size, *cells])} |")
    return "\n".join(lines)


if __name__ == "__main__":
    folder = command_line(__doc__).parse_args().data
    saved = RESULTS / "supervised.json"
    parsers = json.loads(saved.read_text())["parsers"] if saved.exists() else {}
    for corpus in TASKS:
        done = parsers.setdefault(corpus, {})
        for fit in FITS:
            if fit not in done:
                done |= measure(folder, corpus, fit)
                save("supervised", {"parsers": parsers}, show=False)
    print(table(parsers))
