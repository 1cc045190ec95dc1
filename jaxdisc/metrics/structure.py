"""The shape of dialogues' structures."""

from bisect import bisect_left
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from statistics import fmean

from jaxdisc.metrics.links import Pair, pairs
from jaxdisc.printing import figure
from jaxdisc_storage import Dialogue

Shape = dict[str, float | None]
_NAMES = {
    "branching": "branching",
    "height": "height",
    "leaves": "leaves",
    "arc_length": "normalised arc length",
    "vacuous": "vacuous trees",
}


def is_tree(dialogue: Dialogue) -> bool:
    """Labelled in full, with n - 1 links and no unit with two parents."""
    links = pairs(dialogue)
    units = len(dialogue.units)
    return len(dialogue.labelled_units) == units and len(links) == len({unit for _, unit in links}) == units - 1


def is_projective(dialogue: Dialogue) -> bool:
    """A tree in which no two links cross."""
    return is_tree(dialogue) and not crossing(pairs(dialogue))


def crossing(links: set[Pair]) -> set[Pair]:
    """The links that cross another."""
    spans = sorted((min(link), max(link), link) for link in links if abs(link[0] - link[1]) > 1)  # neighbours cannot
    found = set()
    for index, (a, b, link) in enumerate(spans):
        for c, d, other in spans[index + 1 : bisect_left(spans, (b,))]:  # those that start within this one
            if a < c and b < d:
                found |= {link, other}
    return found


def narrow(dialogues: Sequence[Dialogue], subset: str) -> list[Dialogue]:
    """Those in the subset `all`, `tree` or `projective`."""
    tests = {"tree": is_tree, "projective": is_projective}
    return [dialogue for dialogue in dialogues if subset == "all" or tests[subset](dialogue)]


def shape(dialogues: Sequence[Dialogue]) -> Shape:
    """Means over the dialogues that have links, but for `leaves`, a share of their units, and `vacuous`, a count."""
    graphs = [(links, len(dialogue.units)) for dialogue in dialogues if (links := pairs(dialogue))]
    if not graphs:
        return dict.fromkeys(_NAMES)
    inner = [len({parent for parent, _ in links}) for links, _ in graphs]
    return {
        "branching": fmean(len(links) / parents for (links, _), parents in zip(graphs, inner, strict=True)),
        "height": fmean(_height(links) for links, _ in graphs),
        "leaves": 1 - sum(inner) / sum(units for _, units in graphs),
        "arc_length": fmean(fmean([abs(a - b) for a, b in links]) / (units - 1) for links, units in graphs),
        "vacuous": sum({b for a, b in links if a < 2} >= set(range(1, units)) for links, units in graphs),
    }


def shape_rows(shapes: Sequence[Shape]) -> list[list[str]]:
    """For a table with a column for each shape."""
    return [[name, *(figure(x[key], 0 if key == "vacuous" else 2) for x in shapes)] for key, name in _NAMES.items()]


def _height(links: set[Pair]) -> int:
    """The units on the longest path. Where links form a cycle, on the longest path that only goes forward."""
    parents: dict[int, list[int]] = {}
    for parent, dependent in links:
        parents.setdefault(dependent, []).append(parent)
    try:
        is_forward = all(parent < dependent for parent, dependent in links)
        order = sorted(parents) if is_forward else list(TopologicalSorter(parents).static_order())
    except CycleError:
        return _height({(parent, dependent) for parent, dependent in links if parent < dependent})
    depth: dict[int, int] = {}
    for unit in order:
        depth[unit] = 1 + max([depth.get(parent, 1) for parent in parents.get(unit, ())], default=0)
    return max(depth.values())
