"""`fit`."""

from typing import Any

from jaxdisc.cli.options import AddCommand, add_force, add_json, add_labels
from jaxdisc.cli.output import inputs_in, output_to, show


def add_commands(command: AddCommand) -> None:
    fit = command(
        "fit",
        "learn a parser from some labelled dialogues",
        _fit,
        "stac.zarr --split train --size 50 --out stac.parser",
        "chat.zarr --labels labelled.jsonl --out chat.parser",
        "bart.zarr --also smol.zarr --out both.parser",
        "chat.txt --labels labelled.jsonl --cues-only --out chat.parser",
    )
    add = fit.add_argument
    add("store", metavar="STORE_OR_CORPUS", help="the dialogues, with their links unless --labels has those")
    add("--out", required=True, metavar="FILE", help="the parser's file")
    add("--split", metavar="S", help="default: every labelled split but a corpus's test split")
    add("--size", type=int, metavar="K", help="draw K labelled dialogues, and see no other label")
    add("--seed", type=int, metavar="N", help="of the draw and the training (default: 0)")
    add("--also", metavar="STORE", action="append", help="read another model's store of the same dialogues too")
    add("--cues-only", action="store_true", help="read no attention, so that the parser needs no model")
    start_help = "the base parser to build on, or none (default: general)"
    add("--from", dest="start", metavar="FILE_OR_NAME", help=start_help)
    add("--model", metavar="NAME_OR_DIR", help="for a corpus: where to find the model, if it is not on the Hub")
    add_labels(fit)
    add_force(fit)
    add_json(fit)


def _fit(out: str, force: bool, **options: Any) -> None:
    with output_to(out, force, inputs_in(options), ["parser"]):
        show("fit", out=out, **options)
