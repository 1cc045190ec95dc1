"""`evaluate`."""

from functools import partial

from jaxdisc.cli.options import AddCommand, add_input_options, add_json
from jaxdisc.cli.output import show


def add_commands(command: AddCommand) -> None:
    evaluate = command(
        "evaluate", "score predicted links against gold ones", partial(show, "evaluate"), "trees.jsonl gold.json"
    )
    evaluate.add_argument("predicted", metavar="PREDICTED", help="the output of `parse`: jsonl, csv, conllu or rels")
    evaluate.add_argument("gold", metavar="GOLD", help="a corpus or a store with gold links")
    evaluate.add_argument(
        "--against",
        metavar="OTHER_PREDICTED",
        help="a second prediction of every scored dialogue, to compare with by a paired interval",
    )
    add_input_options(evaluate)
    add_json(evaluate)
