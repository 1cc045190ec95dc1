"""`build`."""

from argparse import ArgumentTypeError
from typing import Any

import jaxdisc
from jaxdisc.cli.endings import check_folder_name
from jaxdisc.cli.options import AddCommand, add_model, read_layers
from jaxdisc.cli.output import print_holdings


def add_commands(command: AddCommand) -> None:
    build = command(
        "build",
        "run a model over a corpus once, and store every head's attention",
        _build,
        "chat.jsonl --out chat.zarr --model facebook/bart-base",
        "dev=labelled.json chat=raw.csv --out chat.zarr --model HuggingFaceTB/SmolLM2-360M-Instruct --layers 8-20",
    )
    add = build.add_argument
    add("corpus", nargs="*", metavar="CORPUS", help="[SPLIT=]PATH of a file or folder (default: the bundled sample)")
    add("--out", required=True, metavar="STORE", help="the folder to write, resume, repair or add to")
    add_model(build)
    add("--layers", type=read_layers, metavar="A-B", help="store only these layers, and stop the model after B")
    add("--random-weights", type=int, metavar="SEED", help="use an untrained model of the same shape, as a control")
    add("--scheduler", metavar="ADDRESS", help="run the model on the workers of this Dask scheduler")
    add("--shard", type=_shard, metavar="I/N", help="build only the Ith of N stretches, from 0; `merge` joins them")


def _build(corpus: list[str], **options: Any) -> None:
    check_folder_name(options["out"], ["store", "pack"])  # `build` itself says how to come by a pack
    print_holdings(jaxdisc.build(corpus or None, **options))


def _shard(text: str) -> tuple[int, int]:
    index, _, count = text.partition("/")
    if not (index.isdecimal() and count.isdecimal()):
        raise ArgumentTypeError(f"{text!r} is no shard. Write I/N, such as 0/8 for the first of eight.")
    return int(index), int(count)
