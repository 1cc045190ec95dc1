"""How should `silver` count agreement with its teacher, and what does it score?

python -m experiments.studies.silver DATA

DATA holds the folders `stac` and `molweni`. The designs are compared without a test split: by their gain over LAST in
SmolLM2-360M on runs of STAC's train, and by how often any model falls half a point below LAST on a resampled dev. Then
`select`'s own silver is scored on both test splits, in every model that can be had. Molweni is run in bfloat16.
"""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

import jaxdisc
from experiments.measuring import command_line, rounded, save
from experiments.stores import LARGE, MINILM, SMOL_360M, store_of
from experiments.studies.models import MODELS

TRAINED = [(model, options) for model, options in MODELS if "random_weights" not in options] + [(MINILM, {})]
DIALOGUES = 109  # in a draw, as in STAC's test split
DRAWS = 200
STEPS = 128  # back, more than any link here

Designs = dict[str, tuple[np.ndarray, int]]  # what a link earns, as (units, steps), and the standard errors taken off


def by_steps(dialogues: list[jaxdisc.Dialogue], weighted: bool = False) -> np.ndarray:
    """Their forward links, as (units, steps back)."""
    tables = [np.zeros((len(dialogue.units), STEPS)) for dialogue in dialogues]
    for table, dialogue in zip(tables, dialogues, strict=True):
        for link in dialogue.links or ():
            if link.parent < link.dependent:
                table[link.dependent, link.dependent - link.parent] = link.confidence if weighted else 1
    return np.concatenate(tables)


def designs_for(dialogues: list[jaxdisc.Dialogue]) -> Designs:
    designs: Designs = {}
    for teacher in ("light", "general"):
        designs[f"{teacher}'s links"] = by_steps(jaxdisc.parse(dialogues, parser=teacher)), 0
        chances = by_steps(jaxdisc.parse(dialogues, parser=teacher, candidates=True), weighted=True)
        for far, errors in product((1, 1.25, 1.5, 2), (0, 1)):
            odds = chances * np.where(np.arange(STEPS) > 1, far, 1)
            earned = odds / np.maximum(odds.sum(1, keepdims=True), 1e-9)
            designs[f"{teacher}'s chances, far odds × {far}, less {errors} standard errors"] = earned, errors
    return designs


def gains(store: jaxdisc.Store, split: str, designs: Designs, draws: np.ndarray) -> Iterator[np.ndarray]:
    """For each design, its head's F1 less LAST's in each draw. `draws` counts dialogues, as (draws, dialogues)."""
    steps = []

    def decoder(scores: np.ndarray) -> np.ndarray:
        parents = jaxdisc.eisner(scores)
        steps.append(np.where(parents < 0, 0, np.arange(scores.shape[-1]) - parents).reshape(-1, scores.shape[-1]).T)
        return parents

    # Under a transform, a dialogue's layers reach the decoder together.
    table = jaxdisc.sweep(store, split, transform=lambda attention: attention, decoder=decoder)
    every, starts = np.concatenate(steps), table.units.cumsum() - table.units
    das, correct = (draws @ values.reshape(len(starts), -1) for values in (table.das, table.correct))
    gain = 200 * (correct - (draws @ table.last_correct)[:, None]) / (draws @ (table.gold + table.units - 1))[:, None]
    for earned, errors in designs.values():
        own = np.take_along_axis(earned, every, 1)
        total, squares = (draws @ np.add.reduceat(x, starts) for x in (own, (own - earned[:, 1:2]) ** 2))
        merit = (total - errors * np.sqrt(squares)).round(6)
        yield gain[range(len(draws)), np.where(merit == merit.max(1, keepdims=True), das, -np.inf).argmax(1)]


def compare_designs(data: Path) -> dict[str, dict[str, float]]:
    train = store_of(data, "stac", SMOL_360M, "train", layers=range(22), precision="bfloat16")
    size = len(train.dialogues("train"))
    runs = np.array([np.roll(np.arange(size) < DIALOGUES, start) for start in range(0, size, 5)], float)
    on_train = gains(train, "train", designs_for(train.dialogues("train")), runs)

    dev = jaxdisc.read_corpus(data / "stac" / "dev.json")
    designs = designs_for(dev)
    draws = np.random.default_rng(0).multinomial(DIALOGUES, np.ones(len(dev)) / len(dev), DRAWS).astype(float)
    stores = (store_of(data, "stac", model, "dev", "test", **options) for model, options in TRAINED)
    worst = np.min([list(gains(store, "dev", designs, draws)) for store in stores], axis=0)
    return {
        name: rounded({"gain_on_train": gain.mean(), "percent_with_a_model_below": 100 * (least < -0.5).mean()})
        for name, gain, least in zip(designs, on_train, worst, strict=True)
    }


def scores(data: Path, model: str, options: dict[str, Any]) -> dict[str, Any]:
    found = {}
    for corpus, how in (("stac", options), ("molweni", {} if model == LARGE else {"precision": "bfloat16"})):
        selection = jaxdisc.select(store_of(data, corpus, model, "test", **how), "test", sizes=())
        silver = selection["silver"]
        figures = {name: selection[name].f1 for name in ("last", "silver", "oracle")} | {"teacher": silver.teacher_f1}
        found[corpus] = {"head": f"{silver.layer}:{silver.head}"} | {x: round(f1 or 0, 2) for x, f1 in figures.items()}
    return found


if __name__ == "__main__":
    data = command_line(__doc__).parse_args().data
    save("silver", {"designs": compare_designs(data), "test": {model: scores(data, model, x) for model, x in TRAINED}})
