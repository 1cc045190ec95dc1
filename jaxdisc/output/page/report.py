"""`report`: a page of conversations and of a store's heads, to read and to label in."""

import logging
import os
from collections.abc import Sequence
from contextlib import ExitStack
from operator import attrgetter
from pathlib import Path
from typing import Any

from jaxdisc.attention.encoder import Encoder
from jaxdisc.conversations.digest import Digest
from jaxdisc.conversations.guesses import Guesser, ParserOrName, link_logs
from jaxdisc.conversations.linked import LinkedLog
from jaxdisc.corpus.history import link_records
from jaxdisc.corpus.inputs import Inputs, read_inputs
from jaxdisc.corpus.options import InputFormat
from jaxdisc.corpus.sources import Corpus, label_files, sources_of
from jaxdisc.corpus.splits import choose_split
from jaxdisc.metrics.evaluate import evaluate
from jaxdisc.metrics.links import has_gold
from jaxdisc.output.page import as_json, assemble
from jaxdisc.output.page.dialogues import (
    conversations_page,
    dialogue_contents,
    first_list,
    parser_contents,
    shared_contents,
)
from jaxdisc.output.page.labels import PageLabels, file_name, outline
from jaxdisc.output.page.panels import Panel, Sample
from jaxdisc.selection.select import compare, select
from jaxdisc.wording import check_at_least, counted, some
from jaxdisc_storage import Dialogue, InputError, Store, open_store
from jaxdisc_storage.atomic import check_output, written_whole
from jaxdisc_storage.locations import local_paths
from jaxdisc_storage.reader import names_store

_MEGABYTES = 12
_BYTES_A_UNIT = 200  # its link by two runs of the parser, each with a type and a confidence; its time; the lists

_log = logging.getLogger("jaxdisc")


def report(
    stores: Corpus,
    split: str | None = None,
    *,
    out: str | os.PathLike[str],
    parser: ParserOrName | None = None,
    labels: Corpus | None = None,
    labelled_split: str | None = None,
    triangle: str | None = None,
    score: str = "mean",
    megabytes: int = _MEGABYTES,
    seed: int = 0,
    model: str | os.PathLike[str] | Encoder | None = None,
    input_format: str | InputFormat | None = None,
    progress: bool = True,
) -> Path:
    """Write one HTML page, which works offline, to read conversations, explore every head and label dialogues in.

    Args:
        stores: One store, or several of the same dialogues. Any other corpus gives a page without heads.
        split: The dialogues to show. By default a research corpus's test split, else all.
        out: The page's file. It is replaced whole or not at all.
        parser: Whose links are shown, in place of those of `threads`. It runs on the first store.
        labels: A corpus whose links the page starts with as the reader's own, to go on from. Several are joined.
            The page also holds the labelled dialogues of other splits, so that its download loses none.
        labelled_split: As in `select`.
        triangle: As in `select`.
        score: As in `select`.
        megabytes: Beyond this size, the page holds a sample of the dialogues. Its figures are still those of all,
            but for the F1 of a parser that `parser` did not name.
        seed: Of that sample, the draws and the bootstrap.
        model: As for `threads`.
        input_format: How to read corpus files.
        progress: Whether to show a bar while a model runs.

    Returns:
        The path of the page.

    Raises:
        InputError: `out` cannot be written, or is or lies inside an input; or the stores' dialogues differ.
    """
    check_at_least(1, megabytes=megabytes)
    sources = sources_of(stores)
    if labels is not None:
        labels = sources_of(labels)  # an iterator can be read only once
    parser_files = filter(Path.is_file, local_paths([parser]))  # `stac` may also name a folder
    check_output(out, [sources, labels, label_files([sources, labels]), *parser_files])

    options: dict[str, Any] = {"labelled_split": labelled_split, "triangle": triangle, "score": score, "seed": seed}
    opened = list(map(open_store, sources)) if all(map(names_store, sources)) else []  # type: ignore[arg-type]
    if not opened and (labelled_split, triangle, score, megabytes, seed) != (None, None, "mean", _MEGABYTES, 0):
        raise InputError(
            "--labelled-split, --triangle, --score, --megabytes and --seed are for the heads of a store. "
            "Leave them out, or run `jaxdisc build` and give its store."
        )
    with ExitStack() as stack:
        for store in opened:
            stack.enter_context(store._parts_kept())
        inputs = read_inputs(opened[:1] or sources, split, labels, input_format, test_by_default=True)
        guesser = Guesser.for_conversations(parser or "general", inputs.store, model, progress)
        shown = {dialogue.key for dialogue in inputs.dialogues}
        others = inputs.labelled.keys() - shown
        if opened:
            _check_same(opened, inputs)
            panels = _panels(opened, inputs.split, has_gold(inputs.dialogues), options)
            page = _heads_page(inputs, guesser, parser is not None, panels, megabytes, seed)
        else:
            guesses = link_logs(inputs, guesser)
            page = conversations_page(guesses, list(map(Digest, guesses.logs)), others=True)
    with written_whole(out) as file:
        file.write(page.encode())
    if inputs.left_out:
        _log.info("The page shows the split 'test', and not %s. --split chooses another.", some(inputs.left_out))
    if others:
        _log.info(
            "For its download, the page also holds %s of other splits.", counted(len(others), "labelled dialogue")
        )
    return Path(out)


def _heads_page(
    inputs: Inputs,
    guesser: Guesser,
    named: bool,
    panels: Sequence[Panel],
    megabytes: int,
    seed: int,
) -> str:
    dialogues = inputs.dialogues
    labels = PageLabels(inputs)
    contents_of = {dialogue.key: labels.contents(dialogue) for dialogue in dialogues}
    outlines = {dialogue.key: outline(contents_of[dialogue.key]) for dialogue in dialogues}
    sizes = {key: _record_bytes(own) for key, own in contents_of.items()}
    others = labels.of_other_splits()
    taken = len(as_json([others, list(outlines.values())]))
    sample = Sample.draw(panels, sizes, labels.versions.keys() & sizes.keys(), megabytes, seed, taken)
    keys = set(sample.ids)
    held = [dialogue for dialogue in dialogues if dialogue.key in keys]

    # A parser that was asked for is scored on all. The usual one is there to read by, so the page's are enough.
    gold = dialogues if named else held
    scored = guesser.guess(gold, use_known=False)
    blind = {dialogue.key: dialogue for dialogue in scored}
    known = list(map(inputs.known, held))
    partly = [dialogue for dialogue in known if 0 < len(dialogue.labelled_units) < len(dialogue.units)]
    informed = {dialogue.key: dialogue for dialogue in (guesser.guess(partly, use_known=True) if partly else ())}
    records = [contents_of[own.key] | _dialogue_contents(own, blind[own.key], informed.get(own.key)) for own in known]

    about = parser_contents(guesser)
    if has_gold(gold):
        scores = evaluate(scored, gold)
        about |= {"f1": scores.f1, "last": scores.last_f1, "ofSample": len(gold) < len(dialogues)}
    contents = {
        "title": ", ".join(file_name(str(panel.store.path)) for panel in panels),
        "opening": {
            "tab": "heads" if has_gold(dialogues) else "conversations",
            "source": "parser" if named else "head",
            "fileLinks": not named,
            "list": first_list(records),
            "person": "",
        },
        "parser": about,
        **shared_contents(records),
        "stores": [panel.contents(sample.ids, sample.long) for panel in panels],
        "dialogues": records,
        "others": others,
        "leftOut": [own for key, own in outlines.items() if key not in keys],
        "sample": sample.statement,
    }
    return assemble(contents)


def _dialogue_contents(known: Dialogue, blind: Dialogue, informed: Dialogue | None) -> dict[str, Any]:
    """The guesses for unknown units have seen the known links. Those that are scored have seen none."""
    parsed = blind
    if informed is not None:
        units = known.labelled_units
        links = [link for link in blind.links or () if link.dependent in units]
        links += [link for link in informed.links or () if link.dependent not in units]
        parsed = blind.with_guesses(sorted(links, key=attrgetter("dependent")))
    contents = dialogue_contents(parsed, Digest(LinkedLog(known, parsed)), range(len(known.units)))
    return contents if parsed.links == blind.links else contents | {"scored": link_records(blind.links or ())}


def _check_same(stores: Sequence[Store], first: Inputs) -> None:
    for store in stores[1:]:
        dialogues = choose_split(store, first.split, store.path)
        if differing := sorted({dialogue.key for dialogue in set(first.dialogues) ^ set(dialogues)}):
            raise InputError(
                f"{store.path} and {first.name} differ in the dialogues {some(differing)}. "
                "Build the stores from the same corpus files, or write a report for each."
            )


def _panels(stores: Sequence[Store], split: str | None, scorable: bool, options: dict[str, Any]) -> list[Panel]:
    if len(stores) > 1 and scorable:
        comparison = compare(stores, split, **options)
        return list(map(Panel, stores, comparison.selections, [None, *comparison.differences[1:]]))
    return [Panel(store, select(store, split, **options)) for store in stores]


def _record_bytes(contents: dict[str, Any]) -> int:
    """About the most that the page holds of a dialogue, known before it is parsed."""
    return len(as_json(contents)) + _BYTES_A_UNIT * (len(contents["record"]["edus"]) + 1)
