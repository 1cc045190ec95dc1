"""`convert` and `audit`: the commands that look at a corpus, and need no model."""

import logging
import os
from functools import partial
from pathlib import Path
from typing import Any

import jaxdisc
from jaxdisc import defaults
from jaxdisc.cli.options import AddCommand, add_dialogue_output, add_input_options, add_json
from jaxdisc.cli.output import output_to, show


def add_commands(command: AddCommand) -> None:
    convert = command(
        "convert",
        "show how a corpus is read, and write it in another format",
        _convert,
        "meeting.vtt --sentences --format text",
        "slack-export.zip --cut thread,day --out chat.jsonl",
        "chat.csv --column speaker=Agent --column text=Said",
    )
    convert.add_argument(
        "corpus",
        nargs="+",
        metavar="CORPUS",
        help="[SPLIT=]PATH of a file, folder or zip; stac, molweni or dailydialog",
    )
    add_input_options(convert)
    add_dialogue_output(convert, "jsonl")

    audit = command(
        "audit",
        "count a corpus's structures, find its near-copies, and see how their links disagree",
        partial(show, "audit"),
        "stac/",
    )
    audit.add_argument("corpus", nargs="+", metavar="CORPUS", help="[SPLIT=]PATH of a file, a folder or a store")
    add_input_options(audit)
    add_json(audit)


def _convert(corpus: list[str], force: bool, out: str | None = None, format: str | None = None, **options: Any) -> None:
    from jaxdisc.corpus.sources import each_dialogue, label_files, summaries
    from jaxdisc.output.formats import pieces
    from jaxdisc_storage import is_store
    from jaxdisc_storage.locations import local_paths

    # A corpus file may be converted in place. A store would lose its attention, and a log its file of links.
    kept: list[object] = []
    if out is not None:
        _check_outside_stores(out)
        kept = [*filter(is_store, local_paths(corpus)), *label_files(corpus)]
    if format in (None, "rels") and Path(out or "").suffix.lower() == ".rels":  # which writes a second file
        kept.append(corpus)
    with output_to(out, force, kept, defaults.FORMATS, format, default="jsonl") as output:
        summaries.setLevel(logging.DEBUG)
        try:
            dialogues = each_dialogue(corpus, **options)
            if output.format == "jsonl":  # written as it is read, but printed only once all of it is sound
                lines = pieces(dialogues, "jsonl")
                output.write(lines if out else list(lines))
            else:
                output.write_dialogues(list(dialogues))
        finally:
            summaries.setLevel(logging.NOTSET)


def _check_outside_stores(out: str) -> None:
    from jaxdisc_storage import is_store

    target = Path(os.path.realpath(out))
    for place in (target, *target.parents):
        if is_store(place):
            relation = "is a store" if place == target else f"lies inside the store {place}"
            raise jaxdisc.InputError(f"{out} {relation}, which was left as it is. Write to another path.")
