"""`finetune`."""

import os
from typing import Any

from jaxdisc import defaults
from jaxdisc.cli.endings import check_folder_name
from jaxdisc.cli.options import AddCommand, add_input_options, add_json
from jaxdisc.cli.output import show


def add_commands(command: AddCommand) -> None:
    parser = command(
        "finetune",
        "teach BART or LED to put shuffled dialogues back in order; needs no links",
        _finetune,
        "stac/ --model facebook/bart-base --out so-stac --watch-every 400",
    )
    add = parser.add_argument
    add("corpus", nargs="+", metavar="CORPUS", help="[SPLIT=]PATH; trains on train, or on a single file")
    add("--out", required=True, metavar="DIR", help="the model's folder; the same command resumes a run there")
    add("--model", metavar="NAME_OR_DIR", help=f"where to start from (default: {defaults.MODEL})")
    add_input_options(parser)
    add_json(parser)
    flag: dict[str, Any] = {"action": "store_true", "default": None}  # unless it is given, a preset decides
    add = parser.add_argument_group("the recipe (the paper's by default)").add_argument
    add("--preset", choices=defaults.PRESETS, help="4,000 steps at 2e-5, with the last two options here")
    add("--epochs", type=int, metavar="N", help=f"default: {defaults.EPOCHS}")
    add("--shuffles", type=int, metavar="N", help=f"of each dialogue in an epoch (default: {defaults.SHUFFLES})")
    add("--max-steps", type=int, metavar="N", help="stop early; the learning rate then decays over N steps")
    add("--learning-rate", type=float, metavar="X", help=f"default: {defaults.LEARNING_RATE}")
    add("--batch-size", type=int, metavar="N", help=f"dialogues a step (default: {defaults.BATCH_SIZE})")
    add("--seed", type=int, metavar="S", help="default: 0")
    add("--precision", choices=defaults.PRECISIONS, help="of products; weights stay float32 (default: float32)")
    add("--freeze-embeddings", **flag, help="of the tokens' embeddings, train only the new markers'")
    add("--markers-only", **flag, help="take the softmax over the markers, and not the vocabulary")
    add = parser.add_argument_group("memory, saving and scoring, which may change when a run resumes").add_argument
    add("--micro-batch-tokens", type=int, metavar="N", help="on a device at once (default: 1024; 8192 on a GPU)")
    add("--remat", action="store_true", help="compute activations again instead of keeping them")
    add("--checkpoint-minutes", type=float, metavar="X", help="between checkpoints (default: 10)")
    add("--watch-every", type=int, metavar="N", help="score the heads every N steps, on dev's and train's links")
    add("--pause-at", type=int, metavar="N", help="stop after step N, with its model in DIR/step-N; the run can go on")


def _finetune(out: str, preset: str | None = None, **options: Any) -> None:
    from jaxdisc_storage.atomic import check_output_folder

    check_folder_name(out)
    if not os.path.isfile(out):  # noqa: PTH113  # a file is refused as no run; Path raises for a long name
        check_output_folder(out)
    if preset:
        options = defaults.PRESETS[preset] | options
    show("finetune", out=out, **options)
