"""Dialogues and their links as text, JSON Lines, CSV, CoNLL-U, DOT, SVG or DISRPT's. Users' text stays text."""

import json
from collections.abc import Iterable, Iterator, Sequence
from textwrap import wrap
from typing import Any

from jaxdisc import defaults
from jaxdisc.corpus.links import thread_numbers
from jaxdisc.output.disrpt import rels, rels_conllu
from jaxdisc.output.svg import draw as picture
from jaxdisc.output.text import draw
from jaxdisc.spreadsheets import Sheet
from jaxdisc.wording import check_choice, printable
from jaxdisc_storage import Dialogue, Link, Unit

_BATCH = 10_000  # units or links
_encode = json.JSONEncoder(check_circular=False).encode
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
_CANDIDATE_COLUMNS = ("dialogue", "split", "unit", "parent", "type", "probability")


def render(dialogues: Dialogue | Iterable[Dialogue], format: str = "text") -> str:
    """Write dialogues and their links, predicted or gold, as `jaxdisc parse` does.

    Args:
        dialogues: One dialogue or several.
        format: "text", "jsonl", "csv", "conllu", "dot", "svg", or DISRPT's "rels" with its tokens, "rels-conllu".

    Returns:
        The whole content of such a file.

    Example:
        >>> lunch = Dialogue("lunch", "dev", (Unit("Mara", "noon?"), Unit("Tobi", "yes")), (Link(0, 1),))
        >>> print(render(lunch), end="")
        dev/lunch
        ╭── 0 Mara: noon?
        ╰─> 1 Tobi: yes
    """
    return "".join(pieces([dialogues] if isinstance(dialogues, Dialogue) else list(dialogues), format))


def pieces(dialogues: Sequence[Dialogue], format: str) -> Iterable[str]:
    """What `render` gives, as it is made: a long log's JSON Lines or CSV are never held whole."""
    check_choice("format", format, defaults.FORMATS)
    if format == "jsonl":
        return _jsonl(dialogues)
    if format == "csv":
        return render_rows(_CSV_COLUMNS, _rows(dialogues), format)
    writers = {"text": _text, "conllu": _conllu, "dot": _dot, "svg": picture, "rels": rels, "rels-conllu": rels_conllu}
    return [writers[format](dialogues)]


def _text(dialogues: Sequence[Dialogue]) -> str:
    return "\n".join(map(draw, dialogues))


def render_with_given(dialogues: Iterable[Dialogue], format: str) -> Iterator[str]:
    """JSON Lines or CSV as `render` writes them, with each link that has no confidence marked as `given`."""
    if format == "jsonl":
        return _jsonl(dialogues, mark_given=True)
    parent = _CSV_COLUMNS.index("parent")
    confidence = _CSV_COLUMNS.index("confidence")
    rows = ([*row, None if row[parent] is None else row[confidence] is None] for row in _rows(dialogues))
    return render_rows([*_CSV_COLUMNS, "given"], rows, format)


def render_candidates(dialogues: Iterable[Dialogue], format: str) -> Iterator[str]:
    """What `parse(candidates=True)` gives, as JSON Lines or CSV. Each unit's last row is for having no parent."""
    return render_rows(_CANDIDATE_COLUMNS, _candidate_rows(dialogues), format)


def _candidate_rows(dialogues: Iterable[Dialogue]) -> Iterator[list[Any]]:
    for dialogue in dialogues:
        for number, links in enumerate(_incoming(dialogue)):
            for link in links:
                yield [dialogue.id, dialogue.split, number, link.parent, link.type, link.confidence]
            left = 1 - sum(link.confidence or 0 for link in links)
            yield [dialogue.id, dialogue.split, number, None, None, round(max(left, 0.0), 6)]


def render_rows(columns: Sequence[str], rows: Iterable[Sequence[Any]], format: str) -> Iterator[str]:
    """Any table as JSON Lines or CSV, a row at a time."""
    if format == "jsonl":
        return (json.dumps(dict(zip(columns, row, strict=True))) + "\n" for row in rows)
    return Sheet(columns, rows)


def _jsonl(dialogues: Iterable[Dialogue], mark_given: bool = False) -> Iterator[str]:
    """`Dialogue.to_record`, with a long log's lists written a batch at a time."""
    for dialogue in dialogues:
        threads = thread_numbers(dialogue) if dialogue.links is not None and not dialogue.labelled else []
        if len(dialogue.units) <= _BATCH:
            yield _encode(_record(dialogue, threads, mark_given)) + "\n"
            continue
        yield json.dumps({"id": dialogue.id, "split": dialogue.split}).removesuffix("}")
        yield from _json_list("edus", _unit_records(dialogue.units, threads))
        if dialogue.links is not None:
            yield from _json_list("relations", _link_records(dialogue.links, mark_given))
        if dialogue.labelled is not None:
            yield from _json_list("labelled", [list(dialogue.labelled)])
        yield "}\n"


def _record(dialogue: Dialogue, threads: Sequence[int] = (), mark_given: bool = False) -> dict[str, Any]:
    record = dialogue.to_record()
    for unit, thread in zip(record["edus"], threads, strict=False):
        unit["thread"] = thread
    for link in record.get("relations", ()) if mark_given else ():
        if "confidence" not in link:
            link["given"] = True
    return record


def _json_list(name: str, batches: Iterable[list[Any]]) -> Iterator[str]:
    yield f', "{name}": ['
    for number, batch in enumerate(batches):
        yield (", " if number else "") + _encode(batch)[1:-1]
    yield "]"


def _unit_records(units: tuple[Unit, ...], threads: Sequence[int]) -> Iterator[list[dict[str, Any]]]:
    for start in range(0, len(units), _BATCH):
        yield _record(Dialogue("", "", units[start : start + _BATCH]), threads[start : start + _BATCH])["edus"]


def _link_records(links: tuple[Link, ...], mark_given: bool) -> Iterator[list[dict[str, Any]]]:
    for start in range(0, len(links), _BATCH):
        yield _record(Dialogue("", "", (), links[start : start + _BATCH]), mark_given=mark_given)["relations"]


def to_frame(dialogues: Dialogue | Iterable[Dialogue]) -> Any:
    """Put dialogues into a table. It needs pandas.

    Args:
        dialogues: One dialogue or several.

    Returns:
        A DataFrame with a row for each unit and parent, and the columns of the CSV format: dialogue, unit, source_id,
        speaker, time, text, parent, thread, type, confidence and split. A unit without a parent has one row.
    """
    try:
        import pandas
    except ImportError as error:
        raise ImportError("`to_frame` needs pandas: install jaxdisc's `pandas` extra.") from error
    rows = list(_rows([dialogues] if isinstance(dialogues, Dialogue) else dialogues))
    return pandas.DataFrame(rows, columns=_CSV_COLUMNS).astype({"parent": "Int64"})


def _rows(dialogues: Iterable[Dialogue]) -> Iterator[list[Any]]:
    for dialogue in dialogues:
        incoming = _incoming(dialogue)
        for number, (unit, thread) in enumerate(zip(dialogue.units, thread_numbers(dialogue), strict=True)):
            links: list[tuple] = [(link.parent, link.type, link.confidence) for link in incoming[number]]
            for parent, type, confidence in links or [(None, None, None)]:
                row = [dialogue.id, number, unit.source_id, unit.speaker, unit.time, unit.text]
                yield [*row, parent, thread, type, confidence, dialogue.split]


def _conllu(dialogues: Sequence[Dialogue]) -> str:
    """A dialogue is a sentence and a unit a word, counted from 1. DEPS lists all parents, HEAD the first."""
    lines = []
    for dialogue in dialogues:
        lines += [f"# sent_id = {_field(dialogue.id)}", f"# split = {_field(dialogue.split)}"]
        for number, (unit, links) in enumerate(zip(dialogue.units, _incoming(dialogue), strict=True), 1):
            parents = [(str(link.parent + 1), _value(link.type or "dep")) for link in links] or [("0", "root")]
            known = {"Speaker": unit.speaker, "SourceId": unit.source_id, "Time": unit.time}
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
