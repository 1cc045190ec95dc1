"""`audit`: what a corpus holds, before anything is trained or scored on it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import permutations
from typing import Any

from jaxdisc.analysis.near_copies import MOST_DIFFERENT, disagreement, find_clusters, texts_of
from jaxdisc.corpus.options import InputFormat
from jaxdisc.corpus.sources import Corpus, read_corpus
from jaxdisc.metrics.links import last_pairs, micro_f1, percent
from jaxdisc.metrics.structure import crossing, is_tree, shape, shape_rows
from jaxdisc.printing import Block, Printed, Table, figure
from jaxdisc.wording import counted, some
from jaxdisc_storage import Dialogue
from jaxdisc_storage.dialogue import GUESS
from jaxdisc_storage.extras import frame_of

_COUNTS = {
    "dialogues": "dialogues",
    "units": "units",
    "copied": "dialogues with a near-copy in the split",
    "labelled": "labelled dialogues",
    "trees": "  trees",
    "projective_trees": "  projective trees",
    "links": "distinct links",
    "indirect_links": "  indirect",
    "backward_links": "  backward",
    "crossing_links": "  crossing another",
    "repeated_links": "repeats of a link",
    "no_parent": "units with no parent",
    "one_parent": "units with one parent",
    "several_parents": "units with several parents",
}
_SHOWN = 5  # clusters


@dataclass(frozen=True, repr=False, kw_only=True)
class Audit(Printed):
    """A corpus's structures, its near-copies, and how far the copies' labels disagree.

    Attributes:
        splits: Each one's counts, `last_f1`, `shape` and `types`. `guessed_links` count nowhere else.
        clusters: How many groups of near-copies there are.
        copies: Each cluster's `dialogues`, whether it is `exact`, and its own `disagreement`.
        across: How many `dialogues` of a `split` have a near-copy in an `other`.
        disagreement: The `links` and `types` that copies share, and the `other_links` and `other_types` among them.

    >>> audit("sample").splits["test"]["links"]
    101
    """

    splits: dict[str, dict[str, Any]]
    clusters: int
    copies: list[dict[str, Any]]
    across: list[dict[str, Any]]
    disagreement: dict[str, int]

    def to_dict(self) -> dict[str, Any]:
        """As `jaxdisc audit --json` prints it."""
        return asdict(self)

    def to_frame(self) -> Any:
        """A DataFrame with a row for each `split`: its counts, `last_f1`, and the trees' shape. It needs pandas."""
        rows = [{"split": name} | split | split["shape"] for name, split in self.splits.items()]
        return frame_of(rows).drop(columns=["shape", "types"])

    def _blocks(self) -> list[Block]:
        splits = list(self.splits.values())
        labelled = any(split["labelled"] for split in splits)
        keys = list(_COUNTS)[: None if labelled else 4]
        rows = [[_COUNTS[key], *(f"{split[key]:,}" for split in splits)] for key in keys]
        if labelled:
            rows += [["LAST's F1", *(figure(split["last_f1"]) for split in splits)]]
            rows += shape_rows([split["shape"] for split in splits])
        types = sum((Counter(split["types"]) for split in splits), Counter[str]())
        by_type = [[name, *(f"{split['types'].get(name, 0):,}" for split in splits)] for name, _ in types.most_common()]
        align = "<" + ">" * len(splits)
        guesses = sum(split["guessed_links"] for split in splits)
        return [
            Table([["", *self.splits], *rows], align),
            Table([["type", *self.splits], *by_type], align) if types else [],
            [f"Not counted as gold: {counted(guesses, 'link')} that a parser guessed."] if guesses else [],
            self._findings(),
            self._largest_clusters(),
        ]

    def _largest_clusters(self) -> list[str]:
        clusters = sorted((cluster["dialogues"] for cluster in self.copies), key=len, reverse=True)
        lines = [f"{counted(len(keys), 'dialogue')}: {some(keys)}" for keys in clusters[:_SHOWN]]
        if self.clusters > _SHOWN:
            lines.append(f"These are the {_SHOWN} largest clusters; --json lists all.")
        return lines

    def _findings(self) -> list[str]:
        meaning = f"near-copies (dialogues that differ in at most {MOST_DIFFERENT} utterances)"
        if not self.clusters:
            return [f"No {meaning}."]
        held = counted(sum(len(cluster["dialogues"]) for cluster in self.copies), "dialogue")
        exact = sum(cluster["exact"] for cluster in self.copies)
        lines = [f"{counted(self.clusters, 'cluster')} of {meaning}, with {held}; {exact:,} all exact."]
        lines += [
            f"Across splits: {counted(x['dialogues'], 'dialogue')} of {x['split']} with a near-copy in {x['other']}."
            for x in self.across
        ]
        for name, what in (("links", "links between the same utterances"), ("types", "types of the same link")):
            if compared := self.disagreement[name]:
                other = self.disagreement[f"other_{name}"]
                lines.append(
                    f"Between copies, {other:,} of {compared:,} {what} disagree ({percent(other, compared):.1f}%)."
                )
        return lines


def audit(corpus: Corpus, *, input_format: str | InputFormat | None = None) -> Audit:
    """Count the structures of each split, and find the near-copies within and across splits.

    Args:
        corpus: Files, a store or dialogues, as for `read_corpus`.
        input_format: How to read them.

    Returns:
        The counts, the clusters of near-copies, and how their labels disagree.

    >>> audit("sample").clusters
    0
    """
    dialogues = read_corpus(corpus, input_format=input_format)
    clusters = find_clusters(dialogues)
    copies: list[dict[str, Any]] = [
        {
            "dialogues": [dialogue.key for dialogue in cluster],
            "exact": len(set(map(texts_of, cluster))) == 1,
            "disagreement": _in_full(disagreement(cluster)),
        }
        for cluster in clusters
    ]

    within: Counter[str] = Counter()
    across: Counter[tuple[str, str]] = Counter()
    for cluster in clusters:
        sizes = Counter(dialogue.split for dialogue in cluster)
        within.update({split: size for split, size in sizes.items() if size > 1})
        across.update({(split, other): sizes[split] for split, other in permutations(sizes, 2)})

    splits = defaultdict(list)
    for dialogue in dialogues:
        splits[dialogue.split].append(dialogue)
    return Audit(
        splits={split: _describe(members, within[split]) for split, members in splits.items()},
        clusters=len(clusters),
        copies=copies,
        across=[{"split": a, "other": b, "dialogues": count} for (a, b), count in sorted(across.items())],
        disagreement=_in_full(sum((Counter(cluster["disagreement"]) for cluster in copies), Counter())),
    )


def _in_full(counts: Counter[str]) -> dict[str, int]:
    return {name: counts[name] for name in ("links", "other_links", "types", "other_types")}


def _describe(dialogues: Sequence[Dialogue], copied: int) -> dict[str, Any]:
    counts = Counter(dialogues=len(dialogues), units=sum(len(d.units) for d in dialogues), copied=copied)
    types: Counter[str] = Counter()
    for dialogue in dialogues:
        counts["guessed_links"] += sum(link.origin == GUESS for link in dialogue.links or ())
        if not (dependents := dialogue.labelled_units):
            continue
        given = [link for link in dialogue.links or () if link.dependent in dependents]
        links = {(link.parent, link.dependent) for link in given}
        last = last_pairs(len(dialogue.units))
        parents = Counter(dependent for _, dependent in links)
        types.update(type for *_, type in {(k.parent, k.dependent, k.type) for k in given} if type)
        crossed = crossing(links)
        tree = is_tree(dialogue)
        counts.update(
            labelled=1,
            trees=int(tree),
            projective_trees=int(tree and not crossed),
            links=len(links),
            indirect_links=len(links - last),
            backward_links=sum(parent > dependent for parent, dependent in links),
            crossing_links=len(crossed),
            repeated_links=len(given) - len(links),
            no_parent=len(dependents) - len(parents),
            one_parent=sum(count == 1 for count in parents.values()),
            several_parents=sum(count > 1 for count in parents.values()),
            last_links=len(dependents - {0}),
        )
    last_f1 = micro_f1(counts["links"] - counts["indirect_links"], counts["last_links"], counts["links"])
    return {name: counts[name] for name in _COUNTS} | {
        "guessed_links": counts["guessed_links"],
        "last_f1": float(last_f1) if counts["links"] else None,
        "shape": shape([dialogue for dialogue in dialogues if len(dialogue.labelled_units) == len(dialogue.units)]),
        "types": dict(sorted(types.items())),
    }
