"""`select`, and `compare`, which runs it on several stores."""

from argparse import ArgumentParser, ArgumentTypeError
from functools import partial
from typing import Any

import jaxdisc
from jaxdisc import defaults
from jaxdisc.cli.options import (
    AddCommand,
    add_attention_view,
    add_decoder,
    add_force,
    add_json,
    add_labels,
    add_teacher,
)
from jaxdisc.cli.output import inputs_in, output_to, print_result, show


def add_commands(command: AddCommand) -> None:
    select = command(
        "select",
        "choose heads with labels and without, and score them beside LAST",
        _select,
        "stac.zarr",
        "stac.zarr --triangle lower --score mass --sizes 10,50",
    )
    select.add_argument("store", metavar="STORE", help="as `build` or `pack` wrote it, or `sample`")
    _add_selection(select)
    add_labels(select)
    select.add_argument("--scheduler", metavar="ADDRESS", help="decode on the workers of this Dask scheduler")
    select.add_argument(
        "--csv", metavar="FILE", help="also write the dialogue × layer × head table: .csv, .tsv or .xlsx"
    )
    add_force(select)

    compare = command(
        "compare",
        "set several stores of the same dialogues side by side",
        partial(show, "compare"),
        "before.zarr after.zarr",
    )
    compare.add_argument(
        "stores", nargs="+", metavar="STORE", help="two or more; the others are compared with the first"
    )
    _add_selection(compare)


def _select(as_json: bool, force: bool, csv: str | None = None, **options: Any) -> None:
    inputs = [] if csv is None else inputs_in(options)  # which imports every reader
    with output_to(csv, force, inputs, ["csv"]) as output:
        selection = jaxdisc.select(**options)
        if csv is not None:
            output.write(selection._sheet())
    print_result(selection, as_json)


def _add_selection(parser: ArgumentParser) -> None:
    add_attention_view(parser)
    add_decoder(parser)
    add_teacher(parser)
    add = parser.add_argument
    add("--labelled-split", metavar="S", help="where labelled dialogues are drawn from (default: dev)")
    add(
        "--sizes",
        type=_sizes,
        metavar="K,K",
        help="labelled dialogues a draw (default: 10,30,50); '' uses no labelled split",
    )
    add("--runs", type=int, metavar="N", help=f"draws of each size (default: {defaults.RUNS})")
    add("--seed", type=int, metavar="N", help="of the draws and the bootstrap (default: 0)")
    add("--subset", choices=defaults.SUBSETS, help="score only dialogues with such gold links (default: all)")
    add("--by", choices=defaults.LEVELS, help="choose among heads (default), or layers' means")
    add(
        "--relation",
        metavar="TYPE",
        help="count only gold links of this type, and only the predicted links of their dependents",
    )
    add_json(parser)


def _sizes(text: str) -> list[int]:
    try:
        return [int(size) for size in text.replace(",", " ").split()]
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is no list of sizes. Write it as 10,30,50.") from None
