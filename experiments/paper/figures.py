"""The figures."""

from collections.abc import Iterator, Mapping
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

import jaxdisc
from experiments.paper.findings import SUBSETS, Findings, Gold
from experiments.paper.models import MAIN

Models = Mapping[str, Findings]
_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#999999"]  # Okabe and Ito's
_LAST: dict[str, Any] = {"color": "black", "linestyle": "--", "linewidth": 1, "label": "LAST"}
# The same results give the same files, and an SVG's text stays text.
_STYLE = {"font.size": 9, "svg.fonttype": "none", "svg.hashsalt": "", "axes.spines.top": 0, "axes.spines.right": 0}
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
# The paper draws its BARTs before and after sentence ordering. More lines than colours could not be told apart.
_PREFERRED = ("BART", "BART + SO-DD", *MAIN, "BART-base")


def save_figures(models: Models, gold: Gold, folder: Path) -> None:
    few = {name: models[name] for name in [*(name for name in _PREFERRED if name in models), *models]}
    few = dict(list(few.items())[:6])
    with rc_context(_STYLE):
        figures = {
            "das": _das(few),
            "heads": _boxes(models),
            "distance": _uas(few, "by_distance", "distance of the gold link"),
            "length": _uas(few, "by_length", "units in the dialogue"),
            "direct": _direct(few),
        }
        for name, figure in figures.items():
            figure.draw_without_rendering()
            figure.set_layout_engine("none")  # laid out once, for both formats
            for ending, metadata in _UNDATED.items():
                figure.savefig(folder / f"{name}.{ending}", metadata=metadata)
    for name, found in few.items():
        stem = "-".join(name.replace("+", "").replace(",", "").lower().split())
        (folder / f"arcs-{stem}.svg").write_text(jaxdisc.draw(_examples(found), gold.splits["test"]))


def _examples(found: Findings) -> Iterator[jaxdisc.Dialogue]:
    """The oracle head's worst, median and best tree by UAS, among the dialogues of a size that is easy to read."""
    table = found.heads
    layer, head = table.best(table.f1)
    uas = table.correct[:, layer, head] / np.maximum(table.gold, 1)
    ranked = sorted(np.argsort(abs(table.units - 9), kind="stable")[: len(uas) // 3 + 1], key=uas.__getitem__)
    return (found.trees[ranked[place]] for place in (0, len(ranked) // 2, -1))


def _das(models: Models) -> Figure:
    rows = (len(models) + 2) // 3
    figure = Figure((10, 2.7 * rows + 0.4), layout="constrained")
    marks = {}
    for number, (name, found) in enumerate(models.items(), 1):
        axes, table = figure.add_subplot(rows, 3, number), found.heads
        image = axes.imshow(table.das[table.units > 1].mean(0), aspect="auto", interpolation="none")
        figure.colorbar(image, ax=axes)
        for selector, marker in (("silver", "s"), ("global", "o"), ("oracle", "*")):
            if chosen := found.results["head", "all"].get(selector):
                place = np.array([chosen.head, chosen.layer])
                (marks[f"{selector} head"],) = axes.plot(*place, marker, ms=9, mfc="white", mec="black")
        axes.set(title=name, xlabel="head", ylabel="layer")
        axes.locator_params(integer=True, nbins=6)
    figure.legend(marks.values(), marks, loc="outside upper right", ncols=3, frameon=False)
    figure.suptitle("Mean DAS on STAC's test split", x=0.01, ha="left")
    return figure


def _boxes(models: Models) -> Figure:
    figure = Figure((8, 0.3 * len(models) + 1), layout="constrained")
    axes = figure.add_subplot(xlabel="UAS of each head on STAC's test split")
    uas = [100 * found.heads.correct.sum(0) / found.heads.gold.sum() for found in models.values()]
    look: dict[str, Any] = {"whis": (0, 100), "widths": 0.6, "medianprops": {"color": _COLOURS[0]}}
    axes.boxplot([values.ravel() for values in uas], orientation="horizontal", tick_labels=list(models), **look)
    for selector, marker, colour in (("global", "o", _COLOURS[1]), ("silver", "x", _COLOURS[2])):
        results = [found.results["head", "all"].get(selector) for found in models.values()]
        chosen = [values[x.layer, x.head] if x else np.nan for values, x in zip(uas, results, strict=True)]
        axes.plot(chosen, range(1, len(models) + 1), marker, color=colour, label=f"{selector} head")
    axes.axvline(next(iter(models.values())).analyses["all"].overall["last_recall"], **_LAST)
    axes.invert_yaxis()
    figure.legend(loc="outside upper right", ncols=3, frameon=False)
    return figure


def _uas(models: Models, field: str, label: str) -> Figure:
    figure = Figure((8, 3), layout="constrained")
    axes = figure.add_subplot(xlabel=f"{label} (number of gold links)", ylabel="UAS of the oracle head")
    for (name, found), colour, marker in zip(models.items(), _COLOURS, cycle("os^Dv*"), strict=False):
        rows = {key: x for key, x in getattr(found.analyses["all"], field).items() if x["gold"] and key != "backward"}
        ticks = [f"{key}\n({row['gold']})" for key, row in rows.items()]
        axes.plot(ticks, [row["recall"] for row in rows.values()], marker=marker, ms=4, color=colour, label=name)
    axes.plot(ticks, [row["last_recall"] for row in rows.values()], **_LAST)
    figure.legend(loc="outside right upper", frameon=False)
    return figure


def _direct(models: Models) -> Figure:
    figure = Figure((10, 3), layout="constrained")
    cells = [(kind, score) for kind in ("direct", "indirect") for score in ("precision", "recall")]
    width = 0.8 / len(models)
    for axes, subset in zip(figure.subplots(1, 2, sharey=True), SUBSETS, strict=True):
        for number, (name, found) in enumerate(models.items()):
            values = [found.analyses[subset].by_kind[kind][score] or 0 for kind, score in cells]
            places = np.arange(len(cells)) - 0.4 + width * number
            axes.bar(places, values, width * 0.9, align="edge", color=_COLOURS[number], label=name)
        axes.set_xticks(range(len(cells)), list(map("\n".join, cells)))
        axes.set_title("The oracle head, on " + ("all of test" if subset == "all" else "the projective subset"))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper", frameon=False)
    return figure
