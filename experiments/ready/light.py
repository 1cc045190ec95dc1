"""Train the ready parser `light`, and score it. Run again, it goes on from what WORK holds.

python -m experiments.ready.light DATA WORK

DATA holds the folders that `mixture.FILES` and `scores.CORPORA` name. Empty WORK after a change to the cues, the
mixture or the recipe.
"""

from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from experiments import measuring
from experiments.ready import mixture, scores
from jaxdisc import Parser, load_parser
from jaxdisc.parser.decode import Calibration
from jaxdisc.parser.features.history import REACH
from jaxdisc.parser.features.shortlist import Rule
from jaxdisc.parser.parser import READY, hashes_of
from jaxdisc.parser.run import find_links
from jaxdisc.parser.stages.ranker import CUES, LATER_CUES, Ranker
from jaxdisc.parser.training.ranker import Examples, Recipe, calibrated, fit_ranker

RECIPE = Recipe(steps=14_000, weight_decay=0.15, link_width=80)
MARGIN = 0.4
# From a logistic regression on the links of the training chats and channels that go over 4 units back
RULE = Rule(
    16,
    {"nearness": 1, "within 4": 1_000, "the known parent": 5_000, "likeness": 8, "words shared": 1, "asks": 30}
    | {"by the named": 150, "the latest of the named": 36, "names its speaker": 80, "names a third": -60}
    | {"by a contact": 31, "its speaker's latest": 49, "own units between": -39, "others' last 3 long": 18, "long": 15},
)
UNREAD = ("share of unknown words",)  # which would tell the scorer the language
# Each data set's share of a batch
CHANNELS = {"ubuntu": 17, "busy_channels": 4, "nameless_channels": 9, "quiet_channels": 8, "new_channels": 3.5}
CHANNELS |= {"slow_channels": 8, "forums": 4, "buttons": 8, "partly_labelled": 1}
CHATS = {"telegram_hidden": 14, "discord_hidden": 3, "slack_hidden": 2, "discord_given": 0.5}
CHATS |= {"telegram_given": 3, "crowded_groups": 7}
SHARES = CHANNELS | CHATS | {"single_threads": 10, "short_chats": 0.3, "garbled_chats": 0.8, "short_threads": 4}
SHARES |= {"games": 11, "meetings": 18, "transcripts": 4, "typed_meetings": 8}
TRAINED_ON = (
    "This parser was trained on Ubuntu IRC (Kummerfeld et al. 2019, CC BY 4.0), Molweni's dev (Li et al. 2020, Apache "
    "2.0), MSDC (Thompson, Hunter and Asher 2024, CC0 1.0), AMI (Carletta et al. 2005, CC BY 4.0), the Telegram group "
    "qa_load (Apache 2.0), PyScript's Discord (Anaconda Inc., MIT) and vim-jp's Slack (CC BY 4.0). "
    "All allow commercial use."
)
ONE_THREAD = "A meeting or a talk of two usually comes out as one thread."
LANGUAGES = (
    "It reads any language. It learnt from English, Russian and Japanese, and was measured on English and Russian."
)
NOTES = (TRAINED_ON, f"It looks only backward, up to {REACH} units, and gives links no types.", ONE_THREAD, LANGUAGES)


def kept(path: Path, make: Callable[[], Parser]) -> Parser:
    if not path.exists():
        make().save(path)
    return load_parser(path)


def trained(
    base: Parser | None, shares: dict[str, float], recipe: Recipe, data: Path, teacher: Parser | None
) -> Parser:
    """A ranker by itself, or one that corrects `base` by the units that follow."""
    groups = CUES | LATER_CUES if base else CUES
    cues = {group: tuple(name for name in names if name not in UNREAD) for group, names in groups.items()}
    ranker = Ranker(mixture.commonest_words(data), cues, RULE)
    examples = {name: Examples.of(ranker, base, mixture.stretches_of(name, data, teacher)) for name in shares}
    rng = np.random.default_rng(0)
    for name in [name for name in shares if name in CHATS]:
        examples[name] = examples[name].disguised(examples["ubuntu"], 1 if "discord" in name else 0.7, rng)
    ranker = fit_ranker(ranker, [(shares[name], examples[name]) for name in shares], recipe, seed=0)
    return Parser(own_stages=(ranker,), start=base, calibration=Calibration(MARGIN), shows_notes=False)


def kept_teacher(data: Path, work: Path) -> Parser:
    """It labels the chats' messages that did not use Reply. It learns from channels alone, mostly with a button."""
    shares, recipe = CHANNELS | {"nameless_channels": 7, "buttons": 50}, Recipe(steps=4_000)

    def make() -> Parser:
        return trained(trained(None, shares, recipe, data, None), shares, recipe, data, None)

    return kept(work / "teacher.parser", make)


def kept_parser(data: Path, work: Path) -> Parser:
    parser = kept(work / "light.parser", lambda: trained(None, SHARES, RECIPE, data, kept_teacher(data, work)))
    learnt = hashes_of(dialogue for corpus in mixture.FILES for dialogue in mixture.training_dialogues(data, corpus))
    return calibrated(replace(parser, name="light", notes=NOTES, learnt=learnt), scores.calibrating(data))


def main(data: Path, work: Path) -> None:
    work.mkdir(parents=True, exist_ok=True)
    parser = kept_parser(data, work)
    parser.save(READY / "light.parser")
    corpora = scores.table(lambda _, dialogues: find_links(parser, dialogues, use_known=True), data)
    results = {"recipe": asdict(RECIPE), "shares": SHARES, "corpora": corpora}
    measuring.save("light", results | {"cpu_microseconds": scores.speed(parser, data)})


def arguments(description: str | None) -> dict[str, Path]:
    parser = measuring.command_line(description)
    parser.add_argument("work", type=Path, metavar="WORK")
    return vars(parser.parse_args())


if __name__ == "__main__":
    main(**arguments(__doc__))
