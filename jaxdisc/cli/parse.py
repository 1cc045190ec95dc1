"""`parse`."""

from argparse import ArgumentTypeError
from typing import Any

import jaxdisc
from jaxdisc import defaults
from jaxdisc.cli.options import (
    PARSER_HELP,
    AddCommand,
    add_attention_view,
    add_decoder,
    add_dialogue_output,
    add_model,
)
from jaxdisc.cli.output import inputs_in, output_to


def add_commands(command: AddCommand) -> None:
    parse = command(
        "parse",
        "give each dialogue its links",
        _parse,
        "chat.txt --out links.csv",
        "chat.json --parser stac",
        "chat.zarr --head 9:3 --out trees.jsonl",
    )
    parse.add_argument("source", nargs="+", metavar="FILE", help="corpus files, a folder of them, or a store")
    add_attention_view(parse)
    add_decoder(parse)
    how = parse.add_mutually_exclusive_group()
    how.add_argument("--parser", metavar="FILE_OR_NAME", help=f"{PARSER_HELP} (default for files: general)")
    how.add_argument("--head", type=_head, metavar="LAYER:HEAD", help="use this head, such as 9:3")
    how.add_argument(
        "--strategy", choices=defaults.STRATEGIES, help="without labels (default for a store or a --model: global)"
    )
    parse.add_argument("--structure", choices=defaults.STRUCTURES, help="of a parser's links (default: graph)")
    candidates_help = "write a table of every candidate parent's probability, as csv (the default) or jsonl"
    parse.add_argument("--candidates", action="store_true", help=candidates_help)
    also_help = "for a parser from `fit --also`: the other store, or for a corpus the other model's folder"
    parse.add_argument("--also", metavar="STORE_OR_DIR", action="append", help=also_help)
    parse.add_argument("--dialogue", metavar="ID", help="show only this dialogue of the split")
    labels_help = "keep the parents of the units that it labels; several are joined"
    parse.add_argument("--labels", metavar="FILE", action="append", help=labels_help)
    add_dialogue_output(parse, "text")
    add_model(parse)


def _parse(force: bool, out: str | None = None, format: str | None = None, **options: Any) -> None:
    from jaxdisc.output.formats import render_candidates

    # `parse` cannot tell --score mean from none
    if {"score", "decoder"} & options.keys() and not {"parser", "head"} & options.keys():
        options.setdefault("strategy", "global")
    formats = ("csv", "jsonl") if options["candidates"] else defaults.FORMATS
    if format not in (None, *formats):
        raise jaxdisc.InputError(f"--candidates writes a table, which {format} cannot hold. Use --format csv or jsonl.")
    with output_to(out, force, inputs_in(options), formats, format) as output:
        if options["candidates"]:
            output.write(render_candidates(jaxdisc.parse(**options), output.format))
        else:
            output.write_dialogues(jaxdisc.parse(**options))


def _head(text: str) -> tuple[int, int]:
    try:
        layer, head = map(int, text.split(":"))
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is no head. Write LAYER:HEAD, such as 9:3.") from None
    return layer, head
