"""Train the ready parser `general`, and score it. Run again, it goes on from what WORK holds.

python -m experiments.ready.general DATA WORK

DATA and WORK are those of `experiments.ready.light`, whose parser is the first stage.
"""

from dataclasses import asdict, replace
from pathlib import Path

from experiments import measuring
from experiments.ready import light, scores
from jaxdisc import Parser
from jaxdisc.parser.features.history import REACH
from jaxdisc.parser.features.later_cues import AHEAD
from jaxdisc.parser.parser import READY
from jaxdisc.parser.run import find_links
from jaxdisc.parser.training.ranker import TYPES, Recipe, calibrated

RECIPE = Recipe(steps=14_000, weight_decay=0.15, type_weight=0.3, link_width=96)
SHARES = light.SHARES | {"games": 26, "garbled_chats": 1.3, "single_threads": 16, "typed_meetings": 12, "meetings": 21}
NOTES = (light.TRAINED_ON, f"It looks up to {REACH} units back and {AHEAD} ahead.", light.ONE_THREAD, light.LANGUAGES)


def kept_parser(data: Path, work: Path) -> Parser:
    def make() -> Parser:
        return light.trained(light.kept_parser(data, work), SHARES, RECIPE, data, light.kept_teacher(data, work))

    parser = replace(light.kept(work / "general.parser", make), name="general", types=TYPES, notes=NOTES)
    return calibrated(parser, scores.calibrating(data))


def main(data: Path, work: Path) -> None:
    parser = kept_parser(data, work)
    parser.save(READY / "general.parser")
    corpora = scores.table(lambda _, dialogues: find_links(parser, dialogues, use_known=True), data)
    measuring.save("general", {"recipe": asdict(RECIPE), "shares": SHARES, "corpora": corpora})


if __name__ == "__main__":
    main(**light.arguments(__doc__))
