"""`evaluate`."""

from functools import partial

from jaxdisc.cli.options import AddCommand, add_input_options, add_json
from jaxdisc.cli.output import show


def add_commands(command: AddCommand) -> None:
    examples = ("trees.jsonl gold.json", "edges.csv stac --split test")
    evaluate = command("evaluate", "score predicted links against gold ones", partial(show, "evaluate"), *examples)
    evaluate.add_argument(
        "predicted",
        metavar="PREDICTED",
        help="the output of `parse`, ids with links or parents in JSON, or a table of dialogue, parent and dependent",
    )
    evaluate.add_argument("gold", metavar="GOLD", help="a corpus or a store with gold links")
    evaluate.add_argument(
        "--against",
        metavar="OTHER_PREDICTED",
        help="a second prediction, to compare with by a paired interval",
    )
    evaluate.add_argument("--split", metavar="NAME", help="of GOLD (default: those that PREDICTED has anything of)")
    evaluate.add_argument(
        "--partial",
        action="store_true",
        help="leave out the gold dialogues without a prediction, instead of counting them as missed",
    )
    evaluate.add_argument(
        "--count-from",
        type=int,
        choices=(0, 1),
        help="the predictions' number for a first unit (default: 0, unless only 1 fits)",
    )
    add_input_options(evaluate)
    add_json(evaluate)
