"""Fit the parsers that ship in the package. No test split is read.

python -m experiments.ready.fitted DATA

DATA holds the folders `stac`, `molweni` and `irc`.
"""

from dataclasses import replace
from pathlib import Path

import jaxdisc
from experiments.measuring import command_line
from experiments.stores import BASE, store_of
from jaxdisc.parser.parser import READY

# What each is fitted on, and what it says of that.
PARSERS = {
    "stac": (
        ("train", "dev"),
        "STAC's train and dev (Asher et al. 2016), which are CC BY-NC-SA 4.0: not for commercial use",
    ),
    "molweni": (("dev",), "Molweni's dev (Li et al. 2020), which is under Apache 2.0"),
}
TRIALS = {"stac": ("STAC's dev", ("dev",)), "molweni": ("Molweni's dev", ("dev",)), "irc": ("Ubuntu IRC", ())}


def make(data: Path, name: str) -> jaxdisc.Parser:
    splits, source = PARSERS[name]
    store = store_of(data, name, BASE, *splits)
    parser = jaxdisc.fit(
        store, labels=[dialogue for split in splits for dialogue in store.dialogues(split)], start="none"
    )
    scores = [f"{parser.f1:.1f} cross-validated (LAST {parser.scores['last']['f1']:.1f})"]
    for corpus, (title, splits) in TRIALS.items():
        if corpus != name:
            other = store_of(data, corpus, BASE, *splits)
            found = jaxdisc.evaluate(jaxdisc.parse(other, *splits, parser=parser), other.dialogues(*splits))
            scores.append(f"{found.f1:.1f} on {title} (LAST {found.last_f1:.1f})")
    return replace(parser, name=name, notes=(f"This parser was fitted on {source}.", f"Its F1 is {', '.join(scores)}."))


if __name__ == "__main__":
    folder = command_line(__doc__).parse_args().data
    for ready in PARSERS:
        make(folder, ready).save(READY / f"{ready}.parser")
        print(jaxdisc.load_parser(ready), end="\n\n")
