"""The paper's tables, with ours beside the published rows."""

import inspect
import logging
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

import jaxdisc
from experiments.paper import published
from experiments.paper.findings import SIZES, SUBSETS, Findings, Gold
from experiments.paper.models import MODELS
from experiments.paper.table import Table, gain_cell

Models = Mapping[str, Findings]  # those that were run, by name
_SEMI = [f"semi_{size}" for size in SIZES]
_SELECTORS = ["last", "global", "local", "silver", *_SEMI, "oracle"]
_TEACHER = inspect.signature(jaxdisc.select).parameters["teacher"].default
_SETS = {"all": "STAC's test split", "projective": "the projective subset"}


def corpus_tables(gold: Gold) -> dict[str, Table]:
    """Those that need no model."""
    return {"baselines": _baselines(gold), "structures": _structures(gold), "copies": _copies(gold)}


def model_tables(models: Models, gold: Gold) -> dict[str, Table]:
    return {
        "selectors": _selectors(models, gold, "all"),
        "selectors_projective": _selectors(models, gold, "projective"),
        "layers": _layers(models),
        "heads": _heads(models),
        "shapes": _shapes(models),
        "direct": _direct(models, "all"),
        "direct_projective": _direct(models, "projective"),
        "distance": _uas(models, "by_distance", "the distance of the gold link"),
        "length": _uas(models, "by_length", "the dialogue's number of units"),
        "games": _games(models),
    }


def _baselines(gold: Gold) -> Table:
    scores = jaxdisc.evaluate(gold.splits["test"], gold.splits["test"])
    return Table(
        "F1 on STAC's test split. The supervised parsers' public scorers count root links, and the paper's does not.",
        ["parser", "source", "without root links", "with root links"],
        [
            ["LAST", "ours", f"{scores.last_f1:.2f}", f"{scores.last_f1_with_root:.2f}"],
            ["LAST", "paper", published.LAST["all"]],
            *([name, "paper", "", f1] for name, f1 in published.SUPERVISED.items()),
        ],
    )


def _structures(gold: Gold) -> Table:
    rows = []
    for name, dialogues in gold.structures.items():
        x = jaxdisc.audit(dialogues).splits["test"]
        units = [x["units"] - x["several_parents"], x["several_parents"]]
        links = [x["links"] - x["crossing_links"], x["crossing_links"]]
        rows.append([name, "ours", *map(str, [x["dialogues"], *units, *links])])
        rows.append([name, "paper", *published.STRUCTURES[name]])
    return Table(
        "The gold structures of STAC's test split.",
        [
            "structure",
            "source",
            "dialogues",
            "units of one parent or none",
            "of several",
            "projective links",
            "crossing",
        ],
        rows,
    )


def _copies(gold: Gold) -> Table:
    rows = []
    for name, path in {"STAC, all splits": "stac", "Molweni, test": "molweni/test.json"}.items():
        if (gold.data / path).exists():
            found = jaxdisc.audit(gold.data / path)
            dialogues = sum(split["dialogues"] for split in found.splits.values())
            rows.append([name, "ours", *map(str, [dialogues, found.clusters, *found.disagreement.values()])])
        else:
            logging.getLogger(__name__).warning("%s was not audited: %s is missing.", name, gold.data / path)
    return Table(
        "Clusters of near-copies, and how the labels within them disagree.",
        ["corpus", "source", "dialogues", "clusters", "links", "other links", "types", "other types"],
        [*rows, ["Molweni, test", "paper", *published.MOLWENI]],
    )


def _beside(models: Models, ours: Callable[[Findings], list[str]], theirs: Mapping[str, list[str]]) -> list[list[str]]:
    """Our row of each model that was run, then the paper's if it has one."""
    rows = []
    for name in (model.name for model in MODELS):
        if name in models:
            rows.append([name, "ours", *ours(models[name])])
        if name in theirs:
            rows.append([name, "paper", *theirs[name]])
    return rows


def _selectors(models: Models, gold: Gold, subset: str) -> Table:
    theirs = {name: [published.LAST[subset], *x[:2], "", *x[2:]] for name, x in published.SELECTORS[subset].items()}
    teacher = jaxdisc.evaluate(jaxdisc.parse(gold.subset(subset), "test", parser=_TEACHER), gold.subset(subset)).f1
    return Table(
        f"F1 of each way to choose a head, on {_SETS[subset]}, where silver's teacher has {teacher:.2f}. "
        "Draws give the mean and standard deviation of 10.",
        ["model", "source", *map(_label, _SELECTORS)],
        _beside(models, lambda x: [_f1(x.results["head", subset].get(s)) for s in _SELECTORS], theirs),
    )


def _layers(models: Models) -> Table:
    cells = [(subset, selector) for subset in SUBSETS for selector in ["last", *_SEMI]]
    last = published.LAST
    theirs = {name: [last["all"], *a, last["projective"], *b] for name, (a, b) in published.LAYERS.items()}
    return Table(
        "F1 of the best layer's mean of its heads, on STAC's test split and (proj.) its projective subset.",
        ["model", "source", *(_label(s) + ("" if subset == "all" else ", proj.") for subset, s in cells)],
        _beside(models, lambda x: [_number(x.results["layer", subset][s].f1) for subset, s in cells], theirs),
    )


def _heads(models: Models) -> Table:
    rows = []
    for name, found in models.items():
        results, heads = found.results["head", "all"], found.heads
        by_das, oracle = results["global"], results["oracle"]
        assert oracle.difference is not None and oracle.interval is not None
        counts = [
            np.count_nonzero((heads.like_last == heads.links).all(0)),
            np.count_nonzero(heads.correct.sum(0) > heads.last_correct.sum()),
        ]
        rank = 1 + np.count_nonzero(heads.f1 > heads.f1[by_das.layer, by_das.head])
        gain = gain_cell(oracle.difference, oracle.interval)
        places = [_place(by_das), str(rank), _place(results.get("silver")), _place(oracle)]
        rows.append([name, "{}×{}".format(*heads.f1.shape), *map(str, counts), *places, gain])
    return Table(
        "Where the chosen heads are, as layer:head, with the oracle's gain in F1 and its paired 95% interval.",
        [
            "model",
            "heads",
            "copy LAST",
            "above LAST",
            "global",
            "its rank by F1",
            "silver",
            "oracle",
            "oracle less LAST",
        ],
        rows,
    )


def _shapes(models: Models) -> Table:
    def cells(shape: Mapping[str, Any]) -> list[str]:
        return [*(_number(shape[x]) for x in ("branching", "height", "leaves", "arc_length")), str(shape["vacuous"])]

    gold = [["gold", "ours", *cells(_any(models).analyses["projective"].gold_shape)]]
    gold.append(["gold", "paper", *published.SHAPES["gold"]])
    return Table(
        "The shape of the oracle head's trees on the projective subset, and how many of them are vacuous.",
        ["model", "source", "branching", "height", "leaves", "normalised arc", "vacuous"],
        gold + _beside(models, lambda x: cells(x.analyses["projective"].shape), published.SHAPES),
    )


def _direct(models: Models, subset: str) -> Table:
    cells = [(kind, score) for kind in ("direct", "indirect") for score in ("precision", "recall")]
    rows = [
        [name, *(_number(x.analyses[subset].by_kind[kind][score]) for kind, score in cells)]
        for name, x in models.items()
    ]
    kinds, overall = _any(models).analyses[subset].by_kind, _any(models).analyses[subset].overall
    last = ["LAST", _number(100 * kinds["direct"]["gold"] / overall["predicted"])]
    last += [_number(kinds["direct"]["last_recall"]), "", _number(kinds["indirect"]["last_recall"])]
    best = [["the paper's best", "", "", *published.BEST_INDIRECT.values()]] if subset == "all" else []
    return Table(
        f"The oracle head's precision and recall of direct and indirect links, on {_SETS[subset]}.",
        ["model", *map(" ".join, cells)],
        [last, *rows, *best],
    )


def _uas(models: Models, field: str, what: str) -> Table:
    scores = {name: getattr(found.analyses["all"], field) for name, found in models.items()}
    bins = {name: row for name, row in next(iter(scores.values())).items() if row["gold"]}
    rows = [["gold links", *(str(row["gold"]) for row in bins.values())]]
    if field == "by_length":
        rows.append(["dialogues", *(str(row["dialogues"]) for row in bins.values())])
        rows.append(["dialogues in the paper", *published.DIALOGUES_BY_LENGTH[: len(bins)]])
    rows.append(["LAST", *(_number(row["last_recall"]) for row in bins.values())])
    rows += [[name, *(_number(found[row]["recall"]) for row in bins)] for name, found in scores.items()]
    return Table(f"The oracle head's UAS by {what}, on STAC's test split.", ["model", *bins], rows)


def _games(models: Models) -> Table:
    def cells(found: Findings, score: str) -> list[Any]:
        return [row[score] for row in (*found.analyses["all"].by_group.values(), found.analyses["all"].overall)]

    first = _any(models)
    rows = [["dialogues", *map(str, cells(first, "dialogues"))], ["LAST", *map(_number, cells(first, "last_f1"))]]
    return Table(
        "F1 in each game of STAC's test split, of the head that is best on all of them.",
        ["model", *(f"game {game}" for game in first.analyses["all"].by_group), "all"],
        rows + [[name, *map(_number, cells(found, "f1"))] for name, found in models.items()],
    )


def _any(models: Models) -> Findings:
    """For what is the same in all: the gold links' and LAST's figures."""
    return next(iter(models.values()))


def _label(selector: str) -> str:
    return "LAST" if selector == "last" else selector.replace("_", " ")


def _place(result: jaxdisc.Result | None) -> str:
    return "n/a" if result is None else f"{result.layer}:{result.head}"


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.2f}"


def _f1(result: jaxdisc.Result | None) -> str:
    if result is None:
        return "n/a"
    return _number(result.f1) + ("" if result.std is None else f" ± {result.std:.2f}")
