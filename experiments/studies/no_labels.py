"""Is there a parser that beats LAST on every corpus without that corpus's labels? Each corpus is left out in turn.

python -m experiments.studies.no_labels DATA

DATA holds the folders `stac`, `molweni` and `irc`. No test split is read.
"""

from dataclasses import replace
from tempfile import TemporaryDirectory
from typing import Any

import jaxdisc
from experiments.measuring import command_line, rounded, save
from experiments.stores import BASE, store_of

SPLITS = {"stac": ("dev",), "molweni": ("dev",), "irc": ()}
MOST = 100  # dialogues of a corpus to learn from, so that none drowns the others
SURE = 0.7


def confident(trees: list[jaxdisc.Dialogue]) -> list[jaxdisc.Dialogue]:
    """Labelled only where the parser is sure."""
    sure = [{link.dependent for link in tree.links or () if (link.confidence or 0) > SURE} for tree in trees]
    return [replace(tree, labelled=tuple(sorted(units))) for tree, units in zip(trees, sure, strict=True)]


def leave_out(name: str, corpora: dict[str, list[jaxdisc.Dialogue]], store: jaxdisc.Store) -> dict[str, float]:
    gold, keys = corpora[name], {dialogue.key for dialogue in corpora[name]}

    def trees(**how: Any) -> list[jaxdisc.Dialogue]:
        splits = dict.fromkeys(dialogue.split for dialogue in gold)
        return [tree for split in splits for tree in jaxdisc.parse(store, split, **how) if tree.key in keys]

    others = jaxdisc.fit(
        store, labels=[d for other in corpora if other != name for d in corpora[other][:MOST]], start="none"
    )
    guesses = {"LAST": trees(strategy="last"), "the question rule": trees(strategy="rule")}
    guesses |= {"the others' cues": trees(parser=others.cues_only), "the others' parser": trees(parser=others)}
    taught = jaxdisc.fit(store, labels=confident(guesses["the others' parser"])[:MOST], start="none")
    guesses["fitted on that parser's confident links"] = trees(parser=taught)
    return rounded({way: jaxdisc.evaluate(found, gold).f1 for way, found in guesses.items()})


if __name__ == "__main__":
    data = command_line(__doc__).parse_args().data
    stores = {name: store_of(data, name, BASE, *splits) for name, splits in SPLITS.items()}
    with TemporaryDirectory() as folder:
        both = jaxdisc.merge(list(stores.values()), out=folder)
        labelled = {name: list(store.dialogues(*SPLITS[name])) for name, store in stores.items()}
        save("no_labels", {name: leave_out(name, labelled, both) for name in labelled})
