"""Dialogues and their links as text, JSON Lines, CSV, CoNLL-U, DOT, SVG or DISRPT's. Users' text stays text."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from textwrap import wrap
from typing import Any, NamedTuple

from jaxdisc import defaults
from jaxdisc.corpus.known import unit_origins
from jaxdisc.corpus.links import thread_numbers
from jaxdisc.output.disrpt import rels, rels_conllu
from jaxdisc.output.svg import draw as picture
from jaxdisc.output.text import draw
from jaxdisc.spreadsheets import Sheet
from jaxdisc.wording import check_choice, printable
from jaxdisc_storage import Dialogue, Link
from jaxdisc_storage.dialogue import GUESS, LABEL, Dialogues
from jaxdisc_storage.extras import frame
from jaxdisc_storage.records import Record, edus_of, json_lines, relations_of

_BATCH = 1_000  # units or links
_CSV_COLUMNS = (
    "dialogue",
    "unit",
    "source_id",
    "speaker",
    "time",
    "text",
    "parent",
    "thread",
    "type",
    "confidence",
    "split",
)
_LAST_COLUMNS = ("at", "origin")
_CANDIDATE_COLUMNS = ("dialogue", "split", "unit", "parent", "type", "probability")


class Numbered(NamedTuple):
    """A dialogue, or some threads of one, with what the whole says of each unit."""

    dialogue: Dialogue
    threads: Sequence[int]  # empty where they are not known
    origins: Sequence[str | None]
    indexes: Sequence[int] | None = None  # the units' numbers in the whole, under a filter
    asks: Sequence[bool] = ()  # for `threads`


def render(dialogues: Dialogue | Iterable[Dialogue], format: str = "text") -> str:
    """Write dialogues and their links, predicted or gold, as `jaxdisc parse` does.

    Args:
        dialogues: One dialogue or several.
        format: "text", "jsonl", "csv", "conllu", "dot", "svg", or DISRPT's "rels" with its tokens, "rels-conllu".

    Returns:
        The whole content of such a file.

    Example:
        >>> from jaxdisc import Unit
        >>> lunch = Dialogue("lunch", "dev", (Unit("Mara", "noon?"), Unit("Tobi", "yes")), (Link(0, 1),))
        >>> print(render(lunch), end="")
        dev/lunch
        ╭── 0 Mara: noon?
        ╰─> 1 Tobi: yes
    """
    return "".join(pieces([dialogues] if isinstance(dialogues, Dialogue) else list(dialogues), format))


def pieces(dialogues: Iterable[Dialogue], format: str) -> Iterable[str]:
    """What `render` gives, as it is made: a long log's JSON Lines or CSV are never held whole."""
    check_choice("format", format, defaults.FORMATS)
    if format == "jsonl":
        return _jsonl(Numbered(dialogue, _threads_if_linked(dialogue), ()) for dialogue in dialogues)
    dialogues = list(dialogues)
    if format == "csv":
        bots = any(unit.bot for dialogue in dialogues for unit in dialogue.units)
        rows = _rows(map(_numbered, dialogues), mark_bots=bots)
        return render_rows([*_CSV_COLUMNS, *_LAST_COLUMNS, *["bot"] * bots], rows, format)
    writers = {"text": _text, "conllu": _conllu, "dot": _dot, "svg": picture, "rels": rels, "rels-conllu": rels_conllu}
    return [writers[format](dialogues)]


def _text(dialogues: Sequence[Dialogue]) -> str:
    return "\n".join(map(draw, dialogues))


def _numbered(dialogue: Dialogue) -> Numbered:
    return Numbered(dialogue, thread_numbers(dialogue), unit_origins(dialogue))


def _threads_if_linked(dialogue: Dialogue) -> list[int]:
    """The threads of a partly labelled dialogue are not known, unless guesses fill its gaps."""
    if dialogue.links is None or (dialogue.labelled and all(link.origin != GUESS for link in dialogue.links)):
        return []
    return thread_numbers(dialogue)


def render_with_given(logs: Iterable[Numbered], format: str) -> Iterator[str]:
    """JSON Lines or CSV as `render` writes them, with each link that is no guess marked as `given`."""
    if format == "jsonl":
        return _jsonl(logs, mark_given=True)
    return render_rows(*table_with_given(logs), format)


def table_with_given(logs: Iterable[Numbered]) -> tuple[list[str], Iterator[list[Any]]]:
    return [*_CSV_COLUMNS, "given", *_LAST_COLUMNS, "asks"], _rows(logs, mark_given=True)


def render_candidates(dialogues: Iterable[Dialogue], format: str) -> Iterator[str]:
    """What `parse(candidates=True)` gives, as JSON Lines or CSV. Each unit's last row is for having no parent."""
    return render_rows(_CANDIDATE_COLUMNS, _candidate_rows(dialogues), format)


def _candidate_rows(dialogues: Iterable[Dialogue]) -> Iterator[list[Any]]:
    for dialogue in dialogues:
        for number, links in enumerate(_incoming(dialogue)):
            chances = [link.confidence or 0 if link.origin == GUESS else 1.0 for link in links]
            for link, chance in zip(links, chances, strict=True):
                yield [dialogue.id, dialogue.split, number, link.parent, link.type, chance]
            left = 1 - sum(chances)
            yield [dialogue.id, dialogue.split, number, None, None, round(max(left, 0.0), 6)]


def render_rows(columns: Sequence[str], rows: Iterable[Sequence[Any]], format: str) -> Iterator[str]:
    """Any table as JSON Lines or CSV, a row at a time."""
    if format == "jsonl":
        return (json.dumps(dict(zip(columns, row, strict=True))) + "\n" for row in rows)
    return Sheet(columns, rows)


def _jsonl(logs: Iterable[Numbered], mark_given: bool = False) -> Iterator[str]:
    """`Dialogue.to_record`. Short dialogues are written some together, and a long one's lists a batch at a time."""
    records: list[Record] = []
    size = 0
    for dialogue, threads, _, indexes, asks in logs:
        is_long = len(units := dialogue.units) > _BATCH
        record = Record(dialogue.id, dialogue.split, None, None, dialogue.labelled, dialogue.url_template)
        if not is_long:
            record.edus = edus_of(units, threads, indexes or (), asks)
            record.relations = None if dialogue.links is None else relations_of(dialogue.links, mark_given)
            records.append(record)
        if (size := size + len(units)) > _BATCH:
            yield json_lines(records)
            records, size = [], 0
        if is_long:
            yield json_lines([Record(record.id, record.split)]).removesuffix("}\n")
            yield from _json_list("edus", edus_of, units, threads, indexes or (), asks)
            if dialogue.links is not None:
                yield from _json_list("relations", partial(relations_of, mark_given=mark_given), dialogue.links)
            record.id = record.split = ""
            yield json_lines([record]).removeprefix('{"id":""')
    yield json_lines(records)


def _json_list(name: str, records_of: Callable[..., list[Any]], *columns: Sequence[Any]) -> Iterator[str]:
    yield f',"{name}":['
    for start in range(0, len(columns[0]), _BATCH):
        records = records_of(*(column[start : start + _BATCH] for column in columns))
        yield "," * bool(start) + json_lines([records])[1:-2]
    yield "]"


def to_frame(dialogues: Dialogue | Iterable[Dialogue]) -> Any:
    """Put dialogues into a table. It needs pandas.

    Args:
        dialogues: One dialogue or several.

    Returns:
        A DataFrame with a row for each unit and parent, and the columns of the CSV format: dialogue, unit, source_id,
        speaker, time, text, parent, thread, type, confidence, split, at and origin. A unit without a parent has one
        row.
    """
    rows = _rows(map(_numbered, [dialogues] if isinstance(dialogues, Dialogue) else dialogues))
    return frame([*_CSV_COLUMNS, *_LAST_COLUMNS], rows)


def to_networkx(dialogues: Dialogue | Iterable[Dialogue]) -> Any:
    """Put dialogues into a graph. It needs networkx.

    Args:
        dialogues: One dialogue or several.

    Returns:
        A `DiGraph` with an edge from each parent to its dependent, as `Dialogue.to_networkx` gives it. One dialogue's
        nodes are its units' numbers, and those of several are (`split/id`, the unit's number).
    """
    return (dialogues if isinstance(dialogues, Dialogue) else Dialogues(dialogues)).to_networkx()


def _rows(logs: Iterable[Numbered], mark_given: bool = False, mark_bots: bool = False) -> Iterator[list[Any]]:
    for dialogue, threads, origins, indexes, asks in logs:
        numbers = indexes or range(len(dialogue.units))
        columns = zip(numbers, dialogue.units, _incoming(dialogue), threads, origins, strict=True)
        for place, (number, unit, incoming, thread, origin) in enumerate(columns):
            links: list[tuple] = [(numbers[link.parent], link.type, link.confidence) for link in incoming]
            given = [origin != GUESS if links else None] if mark_given else []
            last = [unit.bot] if mark_bots else asks[place : place + 1]
            for parent, type, confidence in links or [(None, None, None)]:
                row = [dialogue.id, number, unit.source_id, unit.speaker, unit.time, unit.text]
                yield [*row, parent, thread, type, confidence, dialogue.split, *given, unit.at, origin, *last]


def _conllu(dialogues: Sequence[Dialogue]) -> str:
    """A dialogue is a sentence and a unit a word, counted from 1. DEPS lists all parents, HEAD the first."""
    lines = []
    for dialogue in dialogues:
        lines += [f"# sent_id = {_field(dialogue.id)}", f"# split = {_field(dialogue.split)}"]
        words = zip(dialogue.units, _incoming(dialogue), unit_origins(dialogue), strict=True)
        for number, (unit, links, origin) in enumerate(words, 1):
            parents = [(str(link.parent + 1), _value(link.type or "dep")) for link in links] or [("0", "root")]
            known = {"Speaker": unit.speaker, "SourceId": unit.source_id, "Time": unit.time, "At": unit.at}
            known["Origin"] = None if origin == LABEL else origin or "unknown"
            misc = "|".join(f"{name}={_value(str(value))}" for name, value in known.items() if value is not None)
            deps = "|".join(map(":".join, parents))
            lines.append("\t".join([str(number), _field(unit.text), *"____", *parents[0], deps, misc]))
        lines.append("")
    return "".join(line + "\n" for line in lines)


def _field(text: str) -> str:
    """CoNLL-U readers take a tab, a line break or two spaces for the end of a field."""
    return printable(" ".join(text.split())) or "_"


def _value(text: str) -> str:
    return _field(text.replace("\\", "\\\\").replace("|", "\\p").replace(" ", "\\s"))


def _dot(dialogues: Sequence[Dialogue]) -> str:
    """One graph with a cluster for each dialogue, so that one drawing shows them all."""
    lines = ["digraph dialogues {", "  node [shape=box];"]
    for number, dialogue in enumerate(dialogues):
        lines += [f"  subgraph cluster_{number} {{", f"    label={_quoted(dialogue.key)};"]
        for index, unit in enumerate(dialogue.units):
            lines.append(f"    d{number}_{index} [label={_quoted(f'{index} {unit.speaker}: {unit.text}')}];")
        for links in _incoming(dialogue):
            for link in links:
                label = f" [label={_quoted(link.type)}]" if link.type else ""
                lines.append(f"    d{number}_{link.parent} -> d{number}_{link.dependent}{label};")
        lines.append("  }")
    return "\n".join([*lines, "}\n"])


def _quoted(text: str) -> str:
    """Graphviz expands backslash codes and HTML entities in a label, and refuses one with very long lines."""
    lines = [printable(line) for line in wrap(text, 60)]
    escaped = [line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in lines]
    return '"' + "\\n".join(escaped) + '"'


def _incoming(dialogue: Dialogue) -> list[list[Link]]:
    """Each unit's distinct links, by parent."""
    incoming: list[list[Link]] = [[] for _ in dialogue.units]
    for link in sorted(dict.fromkeys(dialogue.links or ()), key=lambda link: link.parent):
        incoming[link.dependent].append(link)
    return incoming
