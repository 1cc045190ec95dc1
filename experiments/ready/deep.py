"""Train the ready parser `deep`, and score it. Run again, it goes on from the stores that WORK holds.

python -m experiments.ready.deep DATA WORK

DATA and WORK are those of `experiments.ready.light`. The first stages are the `general` that ships.
"""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import jaxdisc
from experiments import measuring
from experiments.ready import light, mixture, scores
from experiments.stores import SMOL_360M
from jaxdisc import Dialogue, Parser, Store
from jaxdisc.parser.parser import READY, ready_parser
from jaxdisc.parser.run import find_links
from jaxdisc.parser.training.heads import fit_heads
from jaxdisc_storage import is_store

MODEL: dict[str, Any] = {"model": SMOL_360M, "precision": "bfloat16", "overlap": 0.25, "layers": range(22)}
READ = {"discord": 7, "ubuntu": 6, "msdc": 60, "molweni": 120}  # the first dialogues of each: the model is slow
SCORED = ("discord_meshcore_test", "telegram_busy_test", "stac_dev")
NOTES = (
    light.TRAINED_ON,
    f"It is `general`, and reads the attention of {SMOL_360M} (Apache 2.0) too.",
    light.ONE_THREAD,
    "Its model reads English best, and it was measured on English alone.",
)


def store_of(name: str, dialogues: list[Dialogue], work: Path) -> Store:
    with warnings.catch_warnings(action="ignore", category=jaxdisc.InputWarning):  # of windows and open ends
        if is_store(path := work / f"{name}.zarr") and len(store := jaxdisc.open_store(path)) == len(dialogues):
            return store
        return jaxdisc.build(dialogues, out=path, **MODEL)


def trained(data: Path, work: Path) -> Parser:
    general = ready_parser("general")
    corpora = [mixture.training_dialogues(data, name)[:count] for name, count in READ.items()]
    heads = fit_heads(general, [(own, store_of(name, own, work)) for name, own in zip(READ, corpora, strict=True)])
    return replace(general, own_stages=(heads,), start=general, name="deep", notes=NOTES, bfloat16=True)


def main(data: Path, work: Path) -> None:
    parser = trained(data, work)
    parser.save(READY / "deep.parser")

    def parse(name: str, dialogues: list[Dialogue]) -> list[Dialogue]:
        return find_links(parser, dialogues, store=store_of(name, dialogues, work))

    measuring.save("deep", {"corpora": scores.table(parse, data, SCORED)})


if __name__ == "__main__":
    main(**light.arguments(__doc__))
