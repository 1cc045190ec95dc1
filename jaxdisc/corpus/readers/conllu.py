"""CoNLL-U: as `jaxdisc convert` writes it, a unit a word; and DISRPT's, whose links are in a `.rels` beside it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import PurePath

from jaxdisc.corpus.io.files import File
from jaxdisc.corpus.readers.time_cells import number_or_text
from jaxdisc.corpus.times import own_at
from jaxdisc.corpus.turns import UNKNOWN, Reply, Stream, Turn, mark_starts, stated_replies
from jaxdisc_storage import Dialogue, InputError, Link, Unit
from jaxdisc_storage.dialogue import LABEL

_FIELDS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")

_STATED = re.compile(r"(?:^|\|)(?:Origin|At)=")
_ESCAPES = {"\\\\": "\\", "\\p": "|", "\\s": " "}

# DISRPT
_RELS_COLUMNS = ("doc", "unit1_toks", "unit2_toks", "dir", "label")
POINTS_TO_PARENT = re.compile(r"\b[a-z]{3}\.(e?rst|dep|pdtb)\.")  # as in `eng.rst.gum_dev.rels`
_BEGINS_UNIT = re.compile(r"\b(BeginSeg=Yes|Seg=B-seg)\b", re.IGNORECASE)


def is_conllu(file: File) -> bool:
    first = next((line for line in file.head if not line.lstrip().startswith("#")), "")
    return bool(re.match(r"\s*+1(-\d+)?\t", first)) and first.strip().count("\t") == 9 and "\t_\t" in first


def sentences_of(file: File) -> Iterator[tuple[int, dict[str, str], list[dict[str, str]]]]:
    """Each one's first line, comments and words. Ranges such as `3-4` are no words."""
    for _, block in groupby(file.lines(), key=lambda line: line.block):
        lines = list(block)
        comments = {}
        words = []
        for number, line, _ in lines:
            fields = line.strip().split("\t")
            if not all(fields) or len(line.split()) != len(fields):
                fields = [" ".join(field.split()) or "_" for field in fields]
            if fields[0].startswith("#"):
                name, _, value = " ".join(fields)[1:].partition("=")
                comments[name.strip()] = value.strip()
            elif len(fields) != len(_FIELDS) or not re.fullmatch(r"\d+([-.]\d+)?", fields[0]):
                raise InputError(
                    f"{file.name}, line {number} is no CoNLL-U. Give it a number and nine more fields, parted by tabs, "
                    "or start it with #."
                )
            elif fields[0].isdecimal():
                words.append(dict(zip(_FIELDS, fields, strict=True)))
        yield lines[0].number, comments, words


def read_conllu(file: File) -> Iterator[Stream]:
    """Where any word of the file has `Origin=` or `At=`, one without an origin is labelled."""
    sentences = [sentence for sentence in sentences_of(file) if sentence[2]]
    explicit = any(_STATED.search(word["misc"]) for _, _, words in sentences for word in words)
    found = [
        (comments, [_turn(file, word, f"line {line}, word {word['id']}", explicit) for word in words])
        for line, comments, words in sentences
    ]
    if not explicit:
        mark_starts([turns for _, turns in found])
    for number, (comments, turns) in enumerate(found, 1):
        id = comments.get("sent_id") or str(number)
        yield Stream(id, turns, comments.get("split"), verbatim=True, origin=LABEL, explicit=explicit)


def _turn(file: File, word: dict[str, str], place: str, explicit: bool) -> Turn:
    misc = {name: _value(value) for name, _, value in (item.partition("=") for item in word["misc"].split("|"))}
    if "Speaker" not in misc:
        raise InputError(
            f"{file.name}, {place} has no Speaker= in its last field. Give CoNLL-U as `jaxdisc convert` writes it, "
            "a unit a line, or DISRPT's beside its .rels file."
        )
    origin = misc.get("Origin", LABEL if explicit else "unknown")
    parents = [item.partition(":")[::2] for item in word["deps"].split("|") if item != "_"]
    if word["head"] not in [head for head, _ in parents]:  # an editor of trees changes HEAD alone
        parents = [(word["head"], word["deprel"])]
        origin = LABEL if explicit and word["head"] != "_" and word["deps"] != "_" else origin
    named = [Reply(id, None if type == "dep" else _value(type) or None) for id, type in parents if id not in "0_"]
    replies = stated_replies(named, None if origin == "unknown" else origin, f"{file.name}, {place}")
    text = "" if word["form"] == "_" else word["form"]
    time = number_or_text(misc.get("Time", ""))
    at = own_at(number_or_text(misc.get("At", "")), time)
    return Turn(misc["Speaker"], text, time, word["id"], place, replies, source_id=misc.get("SourceId", ""), at=at)


def _value(text: str) -> str:
    return "" if text == "_" else re.sub(r"\\[\\ps]", lambda escape: _ESCAPES[escape[0]], text)


@dataclass
class _Document:
    units: list[tuple[str, int, list[str]]] = field(default_factory=list)  # speaker, first token, words
    unit_of_token: list[int] = field(default_factory=list)


def is_disrpt(file: File) -> bool:
    return _is_rels(file) or (is_conllu(file) and any(map(_BEGINS_UNIT.search, file.head)))


def read_disrpt(file: File) -> Iterator[Dialogue]:
    """A dialogue for each document. A unit's source id is the number of its first token, as in `.rels`."""
    stem = PurePath(file.path.name).stem
    rels, words = (file, file.beside(f"{stem}.conllu")) if _is_rels(file) else (file.beside(f"{stem}.rels"), file)
    if words is None:
        raise InputError(f"{file.name} holds only links. Put {stem}.conllu, with the units and speakers, beside it.")
    if rels is None:
        file.say(f"there is no {stem}.rels beside it, so its dialogues have no links.", warning=False)
    documents = _documents(file, words)
    links = None if rels is None else _links(file, rels, documents)
    for id, document in documents.items():
        units = tuple(Unit(speaker, " ".join(text), None, str(first)) for speaker, first, text in document.units)
        yield Dialogue(id, file.split, units, None if links is None else tuple(links[id]))


def _is_rels(file: File) -> bool:
    return file.suffix == ".rels" or any("\tunit1_toks" in line.lower() for line in file.head[:1])


def _documents(file: File, conllu: File) -> dict[str, _Document]:
    documents: dict[str, _Document] = defaultdict(_Document)
    id = file.id
    for line, comments, words in sentences_of(conllu):
        id = comments.get("newdoc_id") or comments.get("newdoc id") or id
        for word in words:
            document = documents[id]
            if _BEGINS_UNIT.search(word["misc"]) or not document.units:
                if not comments.get("speaker"):
                    file.count(f"found no speaker for {{unit}}, and wrote {UNKNOWN!r}", f"{conllu.name} line {line}")
                document.units.append((comments.get("speaker") or UNKNOWN, len(document.unit_of_token) + 1, []))
            document.units[-1][2].append(word["form"])
            document.unit_of_token.append(len(document.units) - 1)
    return dict(documents)


def _links(file: File, rels: File, documents: dict[str, _Document]) -> dict[str, list[Link]]:
    """In SDRT the arrow points from the parent to the dependent. In the other frameworks it points to the parent."""
    parent_first = "1<2" if POINTS_TO_PARENT.search(rels.path.name) else "1>2"
    links = defaultdict(list)
    lines = rels.lines()
    header = [name.strip().lower() for line in rels.head[:1] for name in line.split("\t")]
    if missing := [name for name in _RELS_COLUMNS if name not in header]:
        raise InputError(
            f"{rels.name} has no column {missing[0]!r} in its first line. Give DISRPT's file, with its tabs."
        )
    next(lines)
    for line in lines:
        cells = line.text.split("\t")
        place = f"{rels.name}, line {line.number}"
        if len(cells) != len(header):
            raise InputError(f"{place} has {len(cells)} cells, and the header {len(header)}. Correct its tabs.")
        id, first, second, direction, label = (cells[header.index(name)].strip() for name in _RELS_COLUMNS)
        if id not in documents:
            raise InputError(f"{place}: the .conllu file has no document {id[:40]!r}. Give two that belong together.")
        if direction not in ("1>2", "1<2"):
            raise InputError(f"{place}: the direction is {direction[:40]!r}. Write 1>2 or 1<2.")
        if "_" in (first, second):
            file.count("ignored {relation} with an empty span", f"line {line.number}")
            continue
        ends = [_unit(documents[id], span, place) for span in (first, second)]
        parent, dependent = ends if direction == parent_first else ends[::-1]
        if parent == dependent:
            file.count("ignored {relation} within one unit", f"line {line.number}")
        else:
            links[id].append(Link(parent, dependent, label or None))
    return links


def _unit(document: _Document, span: str, place: str) -> int:
    """The one in which the span starts."""
    start = re.fullmatch(r"([0-9]{1,9})([-,][-,0-9]*)?", span)
    if not start or not 1 <= int(start[1]) <= len(document.unit_of_token):
        raise InputError(
            f"{place}: {span[:40]!r} is no span of the document's tokens, 1 to {len(document.unit_of_token)}. "
            "Check that the .rels and .conllu files belong together."
        )
    return document.unit_of_token[int(start[1]) - 1]
