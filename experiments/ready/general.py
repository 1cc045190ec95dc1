"""Train the ready parser `general`, and score it. Run again, it goes on from what WORK holds.

python -m experiments.ready.general DATA WORK

DATA is as for `experiments.ready.light`. The first pass is the `light` that ships.
After a change to that, the cues, the mixture or the recipe, empty WORK of all but its stores.
"""

import warnings
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path

import numpy as np

import jaxdisc
from experiments import measuring
from experiments.ready import light, mixture, scores
from experiments.stores import MINILM
from jaxdisc import Dialogue, Parser, Store
from jaxdisc.parser.decode import Calibration
from jaxdisc.parser.features.history import REACH
from jaxdisc.parser.features.later_cues import AHEAD
from jaxdisc.parser.parser import READY, ready_parser
from jaxdisc.parser.run import find_links
from jaxdisc.parser.stages.ranker import CUES, LATER_CUES, Ranker
from jaxdisc.parser.training.heads import fit_heads
from jaxdisc.parser.training.ranker import TYPES, Examples, Mixture, Recipe, best_temperature, fit_ranker

RECIPE = Recipe(steps=9_000, type_weight=0.3, unit_width=64, link_width=96, second_width=48)
SHARES = light.SHARES | {"games": 0.2, "short_threads": 0.03, "garbled_chats": 0.012}
# The model is slow beside the scorer, and its heads need few examples. It reads so many units of these data sets.
READ = {
    "ubuntu": 14_000,
    "busy_channels": 14_000,
    "new_channels": 6_000,
    "single_threads": 7_000,
    "short_chats": 7_000,
    "games": 12_000,
    "meetings": 18_000,
    "typed_meetings": 5_000,
}
SCORED = [
    *("ubuntu_dev", "ubuntu_dev_without_names", "ubuntu_test"),
    *("molweni_held_out", "molweni_test", "msdc_dev", "ami_test", *scores.UNSEEN),
]
NOTES = (
    light.TRAINED_ON,
    f"It reads the attention of {MINILM} (Apache 2.0), and looks up to {REACH} units back and {AHEAD} ahead.",
    light.ONE_THREAD,
    light.ENGLISH,
)


def with_store(name: str, dialogues: list[Dialogue], work: Path) -> tuple[list[Dialogue], Store]:
    path = work / f"{name}.zarr"
    with suppress(jaxdisc.InputError):  # of a store that is missing or unfinished
        if {dialogue.key for dialogue in dialogues} <= set((store := jaxdisc.open_store(path)).ids):
            return dialogues, store
    with warnings.catch_warnings(action="ignore", category=jaxdisc.InputWarning):  # of windows
        return dialogues, jaxdisc.build(dialogues, out=path, model=MINILM, progress=False)


def first_of(dialogues: list[Dialogue], units: int) -> list[Dialogue]:
    return dialogues[: np.searchsorted(np.cumsum([len(dialogue.units) for dialogue in dialogues]), units) + 1]


@cache
def untrained(data: Path) -> tuple[Ranker, Mixture]:
    base = ready_parser("light")
    cues = {group: tuple(cues) for group, cues in (CUES | LATER_CUES).items()}
    ranker = Ranker(mixture.commonest_words(data), cues)
    return ranker, [(share, Examples.of(ranker, base, mixture.dialogues_of(n, data))) for n, share in SHARES.items()]


def kept_parser(seed: int, data: Path, work: Path) -> Parser:
    """The ranker learns from all the mixture without the model. The heads then learn what is left."""
    path = work / f"general-{seed}.parser"
    if not path.exists():
        ranker = fit_ranker(*untrained(data), RECIPE, seed)
        parser = Parser(own_stages=(ranker,), start=ready_parser("light"), calibration=Calibration(light.MARGIN))
        parser = replace(parser, name="general", types=TYPES, notes=NOTES, shows_notes=False)
        read = [with_store(name, first_of(mixture.dialogues_of(name, data), READ[name]), work) for name in READ]
        heads = fit_heads(parser, read)
        dev = [with_store(name, scores.CORPORA[name](data), work) for name in scores.CALIBRATING]
        temperature = best_temperature(replace(parser, own_stages=(ranker, heads)), [(d, [store]) for d, store in dev])
        replace(parser, own_stages=(ranker, replace(heads, temperature=temperature))).save(path)
    return jaxdisc.load_parser(path)


def parsing(parser: Parser, work: Path) -> scores.Parse:
    return lambda name, dialogues: find_links(parser, dialogues, store=with_store(name, dialogues, work)[1])


def dev_f1(parser: Parser, data: Path, work: Path) -> float:
    """By which the seed that ships is chosen."""
    return sum(scores.figures(parsing(parser, work), name, data)["f1"] for name in scores.CALIBRATING)


def main(data: Path, work: Path) -> None:
    work.mkdir(parents=True, exist_ok=True)
    parsers = [kept_parser(seed, data, work) for seed in light.SEEDS]
    parsers.sort(key=lambda parser: -dev_f1(parser, data, work))
    path = READY / "general.parser"
    parsers[0].save(path)

    deaf = [replace(parser, own_stages=parser.own_stages[:-1]) for parser in parsers]
    results = {
        "recipe": asdict(RECIPE),
        "shares": SHARES,
        "bytes": path.stat().st_size,
        "corpora": scores.table([parsing(parser, work) for parser in parsers], data, SCORED),
        "without_attention": scores.table([parsing(parser, work) for parser in deaf], data, SCORED),
    }
    measuring.save("general", results)


if __name__ == "__main__":
    arguments = measuring.command_line(__doc__)
    arguments.add_argument("work", type=Path, metavar="WORK")
    main(**vars(arguments.parse_args()))
