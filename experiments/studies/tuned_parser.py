"""Does sentence ordering make a better learned parser from a few labelled dialogues?

python -m experiments.studies.tuned_parser DATA [RUN]

DATA holds the folder `stac`. RUN is one of `experiments.studies.ordering`, and is trained first if its model is not in
the user's cache. The same draws of labelled dialogues are fitted on the model's attention before and after the run,
and scored on test. They come from train, whose text the tuned model has seen, and from dev, as the paper's do.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.stats import bootstrap

import jaxdisc
from experiments.measuring import command_line, save
from experiments.paper.table import Table, gain_cell
from experiments.stores import LARGE
from experiments.studies import ordering

LABELLED = ("train", "dev")
SIZES = (10, 50)
DRAWS = 10


def drawn_counts(store: jaxdisc.Store, split: str, size: int, draws: int) -> np.ndarray:
    """(draws, test dialogues, 3): the correct, predicted and gold links of each draw's parser."""
    gold = store.dialogues("test")
    counts = []
    for seed in range(draws):
        parser = jaxdisc.fit(store, split, size=size, seed=seed, progress=False)
        predicted = jaxdisc.parse(store, "test", parser=parser)
        scores = jaxdisc.analyse(predicted, gold, group=lambda dialogue: dialogue.key).by_group
        counts.append([[scores[key][name] for name in ("correct", "predicted", "gold")] for key in sorted(scores)])
    return np.array(counts)


def f1(counts: np.ndarray) -> float:
    """Of counts that are (dialogues, 3)."""
    correct, predicted, gold = counts.sum(axis=0)
    return float(200 * correct / (predicted + gold))


def compared(before: np.ndarray, after: np.ndarray) -> dict[str, Any]:
    """Each side's F1 by draw, and the gain of their mean counts. Its interval resamples dialogues, and not draws."""
    old, new = before.mean(axis=0), after.mean(axis=0)

    def gain(dialogues: np.ndarray) -> float:
        return f1(new[dialogues]) - f1(old[dialogues])

    everything = np.arange(len(old))
    resampled = bootstrap([everything], gain, n_resamples=2_000, method="percentile", random_state=0)
    return {
        "before": [round(f1(draw), 3) for draw in before],
        "after": [round(f1(draw), 3) for draw in after],
        "difference": gain(everything),
        "interval": list(map(float, resampled.confidence_interval)),
    }


def table(points: Sequence[dict[str, Any]], last: float) -> Table:
    rows = []
    for point in points:
        sides = [f"{np.mean(point[side]):.1f} ± {np.std(point[side]):.1f}" for side in ("before", "after")]
        wins = np.count_nonzero(np.greater(point["after"], point["before"]))
        gain = gain_cell(point["difference"], point["interval"])
        rows.append([f"{point['size']} of {point['split']}", *sides, gain, f"{wins} of {len(point['after'])}"])
    return Table(
        f"A learned parser's F1 on STAC's test split, where LAST has {last:.2f}.",
        ["labelled dialogues", "before", "after", "after less before", "draws that gain"],
        rows,
    )


if __name__ == "__main__":
    parser = command_line(__doc__)
    parser.add_argument("run", nargs="?", default=ordering.DEFAULT_RUN, metavar="RUN", help="default: %(default)s")
    args = parser.parse_args()

    tuned = ordering.train(args.run, args.data)["out"]
    stores = [ordering.store_of(args.data, model) for model in (LARGE, tuned)]
    points = []
    for split in LABELLED:
        for size in SIZES:
            counts = [drawn_counts(store, split, size, DRAWS) for store in stores]
            points.append({"split": split, "size": size, **compared(*counts)})

    test = stores[0].dialogues("test")
    last = jaxdisc.evaluate(test, test).last_f1
    save("tuned_parser", {"run": args.run, "last_f1": last, "points": points}, show=False)
    print(table(points, last).markdown())
