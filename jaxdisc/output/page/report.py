"""`report`: a page of a store's conversations and heads, to read and to label in."""

import json
import os
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from jaxdisc.conversations.guesses import Guesses, linked_logs
from jaxdisc.conversations.linked import LinkedLog
from jaxdisc.corpus.labels import Labels, join_labels
from jaxdisc.corpus.matching import name_of
from jaxdisc.corpus.options import InputFormat
from jaxdisc.corpus.sources import Corpus, label_files, sources_of
from jaxdisc.corpus.splits import choose_split
from jaxdisc.metrics.evaluate import evaluate
from jaxdisc.metrics.links import has_gold
from jaxdisc.output.page import assemble
from jaxdisc.output.page.dialogues import (
    dialogue_contents,
    file_name,
    label_contents,
    parser_contents,
    plain_types,
)
from jaxdisc.output.page.panels import Panel, Sample
from jaxdisc.parser.parser import AnyParser, load_parser
from jaxdisc.selection.select import compare, select
from jaxdisc.wording import check_at_least, counted, some, warn
from jaxdisc_storage import Dialogue, InputError, Store, is_store, open_store
from jaxdisc_storage.atomic import check_output, written_whole
from jaxdisc_storage.locations import local_paths

StoreOrPath = Store | str | os.PathLike[str]

_BYTES_A_UNIT = 160  # its link by the parser and by `threads`, each with a type and a confidence, and its time


def report(
    stores: StoreOrPath | Sequence[StoreOrPath],
    split: str | None = None,
    *,
    out: str | os.PathLike[str],
    parser: AnyParser | str | os.PathLike[str] | None = None,
    labels: Corpus | None = None,
    labelled_split: str | None = None,
    triangle: str | None = None,
    score: str = "mean",
    megabytes: int = 12,
    seed: int = 0,
    input_format: str | InputFormat | None = None,
) -> Path:
    """Write one HTML page, which works offline, to read conversations, explore every head and label dialogues in.

    Args:
        stores: One store, or several of the same dialogues.
        split: The dialogues to show. By default test where there is one, else all.
        out: The page's file. It is replaced whole or not at all.
        parser: Whose links are shown, in place of those of `threads`. It runs on the first store.
        labels: A corpus whose links the page starts with as the reader's own, to go on from. Several are joined.
        labelled_split: As in `select`.
        triangle: As in `select`.
        score: As in `select`.
        megabytes: Beyond this size, the page holds a sample of the dialogues. Its figures are still those of all,
            but for the F1 of a parser that `parser` did not name.
        seed: Of that sample, the draws and the bootstrap.
        input_format: How `labels` is read.

    Returns:
        The path of the page.

    Raises:
        InputError: `out` cannot be written, or is or lies inside an input; or the stores' dialogues differ.
    """
    check_at_least(1, megabytes=megabytes)
    sources = [stores] if isinstance(stores, str | os.PathLike | Store) else list(stores)
    if labels is not None:
        labels = sources_of(labels)  # an iterator can be read only once
    parser_files = filter(Path.is_file, local_paths([parser]))  # `stac` may also name a folder
    check_output(out, [sources, labels, label_files([labels]), *parser_files])

    opened = list(map(_open, sources))
    options: dict[str, Any] = {"labelled_split": labelled_split, "triangle": triangle, "score": score, "seed": seed}
    with ExitStack() as stack:
        for store in opened:
            stack.enter_context(store._parts_kept())
        dialogues = _common_dialogues(opened, split)
        given = Labels([], {}) if labels is None else _labels(opened[0], dialogues, labels, input_format)
        # A parser that was asked for is scored on all. The usual one is there to read by, so the page's are enough.
        found = None if parser is None else _threads(opened[0], dialogues, parser)
        panels = _panels(opened, split, has_gold(dialogues), options)
        labelled = {item.key: label_contents(item, given.disputes.get(item.key, {})) for item in given.dialogues}
        sizes = {dialogue.key: _record_bytes(dialogue, labelled.get(dialogue.key)) for dialogue in dialogues}
        sample = Sample.draw(panels, sizes, labelled, megabytes, seed)
        logs, guesses = found or _threads(opened[0], list(map(opened[0].dialogue, sample.ids)), "general")
        shown = [panel.contents(sample.ids, sample.long) for panel in panels]

    keys = set(sample.ids)
    records = [
        dialogue_contents(dialogue, parsed, log) | labelled.get(dialogue.key, {})
        for dialogue, parsed, log in zip(guesses.dialogues, guesses.parsed, logs, strict=True)
        if dialogue.key in keys
    ]
    disputed = [claim for units in given.disputes.values() for claims in units.values() for claim in claims]
    contents = {
        "title": ", ".join(file_name(str(store.path)) for store in opened),
        "opening": {
            "tab": "heads" if has_gold(dialogues) else "conversations",
            "source": "head" if parser is None else "parser",
            "fileLinks": parser is None,
        },
        "parser": parser_contents(guesses) | _scores(guesses, len(dialogues)),
        "types": plain_types([*dialogues, *given.dialogues, *disputed, *guesses.parsed]),
        "stores": shown,
        "dialogues": records,
        "sample": sample.statement,
    }
    with written_whole(out) as file:
        file.write(assemble(contents).encode())
    return Path(out)


def _open(store: StoreOrPath) -> Store:
    try:
        return open_store(store)
    except InputError as error:
        if isinstance(store, Store) or is_store(store) or not any(local_paths([store])):
            raise
        raise type(error)(f"{error} For a page of a chat log, run `jaxdisc threads FILE --out PAGE.html`.") from None


def _common_dialogues(stores: Sequence[Store], split: str | None) -> list[Dialogue]:
    if not stores:
        raise InputError("A report needs a store. Give one or more.")
    first, *others = (choose_split(store, split, store.path) for store in stores)
    for store, dialogues in zip(stores[1:], others, strict=True):
        if differing := sorted({dialogue.key for dialogue in set(first) ^ set(dialogues)}):
            raise InputError(
                f"{store.path} and {stores[0].path} differ in the dialogues {some(differing)}. "
                "Build the stores from the same corpus files, or write a report for each."
            )
    return first


def _labels(store: Store, dialogues: list[Dialogue], labels: Corpus, input_format: str | InputFormat | None) -> Labels:
    given = join_labels(store.dialogues(), str(store.path), labels, input_format)
    if outside := sorted({dialogue.key for dialogue in given.dialogues} - {dialogue.key for dialogue in dialogues}):
        warn(
            f"The page and its download leave out {counted(len(outside), 'dialogue')} of "
            f"{name_of(labels, 'the labels')} from another split: {some(outside)}. Keep that file, or give its --split."
        )
    return given


def _threads(
    store: Store, dialogues: list[Dialogue], parser: AnyParser | str | os.PathLike[str]
) -> tuple[list[LinkedLog], Guesses]:
    return linked_logs(store.path, parser, load_parser(parser), store, dialogues, {}, progress=True)


def _panels(stores: Sequence[Store], split: str | None, scorable: bool, options: dict[str, Any]) -> list[Panel]:
    if len(stores) > 1 and scorable:
        comparison = compare(stores, split, **options)
        return list(map(Panel, stores, comparison.selections, [None, *comparison.differences[1:]]))
    return [Panel(store, select(store, split, **options)) for store in stores]


def _record_bytes(dialogue: Dialogue, labels: dict[str, Any] | None) -> int:
    """About the most that the page holds of a dialogue, known before it is parsed."""
    known = json.dumps([dialogue.to_record(), labels], separators=(",", ":"))
    return len(known) + _BYTES_A_UNIT * (len(dialogue.units) + 1)


def _scores(guesses: Guesses, dialogues: int) -> dict[str, Any]:
    if not has_gold(guesses.dialogues):
        return {}
    scores = evaluate(guesses.parsed, guesses.dialogues)
    return {"f1": scores.f1, "last": scores.last_f1, "ofSample": len(guesses.dialogues) < dialogues}
