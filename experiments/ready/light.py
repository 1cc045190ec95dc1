"""Train the ready parser `light`, and score it. Run again, it goes on from what WORK holds.

python -m experiments.ready.light DATA WORK

DATA holds the folders `irc_ubuntu`, `molweni`, `msdc` and `ami_pairs`, and for the scores alone `irc_rust` and `stac`.
Empty WORK after a change to the cues, the mixture or the recipe.
"""

from dataclasses import asdict, replace
from functools import cache
from pathlib import Path

from experiments import measuring
from experiments.ready import mixture, scores
from jaxdisc import Parser, load_parser
from jaxdisc.parser.decode import Calibration
from jaxdisc.parser.features.history import REACH
from jaxdisc.parser.parser import READY, hashes_of
from jaxdisc.parser.run import find_links
from jaxdisc.parser.stages.ranker import CUES, Ranker
from jaxdisc.parser.training.ranker import Examples, Mixture, Recipe, best_temperature, fit_ranker

SEEDS = (0, 1, 2)  # of `light`, the first is shipped
RECIPE = Recipe()
MARGIN = 0.5  # in logits
SHARES = {
    "ubuntu": 0.23,
    "busy_channels": 0.08,
    "quiet_channels": 0.09,
    "slow_channels": 0.11,
    "new_channels": 0.05,
    "single_threads": 0.09,
    "short_chats": 0.005,
    "garbled_chats": 0.01,
    "short_threads": 0.04,
    "games": 0.08,
    "meetings": 0.18,
    "transcripts": 0.05,
    "typed_meetings": 0.06,
}
TRAINED_ON = (
    "This parser was trained on Ubuntu IRC, train (Kummerfeld et al. 2019, CC BY 4.0); Molweni, dev (Li et al. 2020, "
    "Apache 2.0); MSDC, train (Thompson, Hunter and Asher 2024, CC0 1.0); AMI, train "
    "(Carletta et al. 2005, CC BY 4.0). All allow commercial use."
)
ONE_THREAD = (
    "It learnt to part the threads of chat channels. A meeting or a talk of two usually comes out as one thread."
)
ENGLISH = (
    "It learnt from English alone. In other languages it has speakers, names, times, punctuation and shared words "
    "to go by, and has not been measured."
)
NOTES = (TRAINED_ON, f"It looks only backward, up to {REACH} units, and gives links no types.", ONE_THREAD, ENGLISH)


@cache
def untrained(data: Path) -> tuple[Ranker, Mixture]:
    ranker = Ranker(mixture.commonest_words(data), {group: tuple(cues) for group, cues in CUES.items()})
    return ranker, [(share, Examples.of(ranker, None, mixture.dialogues_of(n, data))) for n, share in SHARES.items()]


def kept_parser(seed: int, data: Path, work: Path) -> Parser:
    path = work / f"light-{seed}.parser"
    if not path.exists():
        ranker = fit_ranker(*untrained(data), RECIPE, seed)
        learnt = hashes_of(
            dialogue for corpus in mixture.FILES for dialogue in mixture.training_dialogues(data, corpus)
        )
        parser = Parser(own_stages=(ranker,), name="light", notes=NOTES, shows_notes=False, learnt=learnt)
        temperature = best_temperature(parser, [(scores.CORPORA[name](data), ()) for name in scores.CALIBRATING])
        ranker = replace(ranker, temperature=temperature)
        replace(parser, own_stages=(ranker,), calibration=Calibration(MARGIN / temperature)).save(path)
    return load_parser(path)


def main(data: Path, work: Path) -> None:
    work.mkdir(parents=True, exist_ok=True)
    parsers = [kept_parser(seed, data, work) for seed in SEEDS]
    path = READY / "light.parser"
    parsers[0].save(path)

    corpora = scores.table([lambda _, dialogues, p=parser: find_links(p, dialogues) for parser in parsers], data)
    results = {"recipe": asdict(RECIPE), "shares": SHARES, "bytes": path.stat().st_size, "corpora": corpora}
    measuring.save("light", results | {"cpu_microseconds": scores.speed(parsers[0], data)})


if __name__ == "__main__":
    arguments = measuring.command_line(__doc__)
    arguments.add_argument("work", type=Path, metavar="WORK")
    main(**vars(arguments.parse_args()))
