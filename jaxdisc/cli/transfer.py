"""`transfer`."""

from typing import Any

import jaxdisc
from jaxdisc import defaults
from jaxdisc.cli.options import AddCommand, add_attention_view, add_decoder, add_force, add_json, add_model, add_teacher
from jaxdisc.cli.output import inputs_in, output_to, print_result


def add_commands(command: AddCommand) -> None:
    transfer = command(
        "transfer",
        "show which heads follow replies in several corpora, and whether they are the same",
        _transfer,
        "stac.zarr molweni.zarr --out heads.svg",
        "stac molweni chat.json --model HuggingFaceTB/SmolLM2-360M-Instruct --precision bfloat16",
    )
    add = transfer.add_argument
    add("sources", nargs="+", metavar="FILE", help="two or more, each a corpus or a store of the same model")
    add("--out", metavar="FILE.svg", help="also draw the heatmaps into this file")
    add_force(transfer)
    add(
        "--sample",
        type=int,
        metavar="N",
        help=f"units that the model reads of each corpus (default: {defaults.SAMPLE})",
    )
    add("--seed", type=int, metavar="N", help="of the sample and the bootstrap (default: 0)")
    add_attention_view(transfer)
    add_decoder(transfer)
    add_teacher(transfer)
    add_json(transfer)
    add_model(transfer)


def _transfer(as_json: bool, force: bool, out: str | None = None, **options: Any) -> None:
    with output_to(out, force, inputs_in(options), ["svg"]) as output:
        found = jaxdisc.transfer(**options)
        if out is not None:
            output.write([found.draw()])
    print_result(found, as_json)
