"""DISRPT's two files: the links in `.rels`, and in `.conllu` the tokens that their spans count.

A dialogue is a document and a unit a sentence. Its tokens are what white space parts, numbered from 1 in each document.
"""

from collections.abc import Iterator, Sequence
from pathlib import PurePath

from jaxdisc.corpus.readers.conllu import POINTS_TO_PARENT
from jaxdisc.wording import printable
from jaxdisc_storage import Dialogue, InputError

_COLUMNS = "doc unit1_toks unit2_toks unit1_txt unit2_txt s1_toks s2_toks unit1_sent unit2_sent dir orig_label label"


def tokens_path(path: str) -> str:
    """Where the `.conllu` of a `.rels` lies. A name under which every link would be read backward is refused."""
    if found := POINTS_TO_PARENT.search(PurePath(path).name):
        raise InputError(
            f"{path} is named as a corpus of the framework {found[1]!r}, whose arrows point the other way. "
            f"Write sdrt in place of {found[1]}, or choose another name."
        )
    return str(PurePath(path).with_suffix(".conllu"))


def rels(dialogues: Sequence[Dialogue]) -> str:
    """A row for each link, with the earlier unit first. As in DISRPT's STAC, the arrow points to the dependent."""
    rows = [_COLUMNS.split()]
    for name, dialogue in _documents(dialogues):
        texts = [_one_line(unit.text) for unit in dialogue.units]
        spans = list(_spans(texts))
        links = {(link.dependent, link.parent, (link.type or "").strip()) for link in dialogue.links or ()}
        for dependent, parent, type in sorted(links):
            first, second = sorted((parent, dependent))
            units = [spans[first], spans[second], texts[first], texts[second]]
            direction = "1>2" if parent == first else "1<2"
            label = _one_line(type) if type else ""
            rows.append([name, *units, *units, direction, label, label])
    return "".join("\t".join(row) + "\n" for row in rows)


def rels_conllu(dialogues: Sequence[Dialogue]) -> str:
    """The units and their speakers, without syntax."""
    lines = []
    for name, dialogue in _documents(dialogues):
        lines.append(f"# newdoc_id = {name}")
        for number, unit in enumerate(dialogue.units, 1):
            text = _one_line(unit.text)
            lines += [f"# sent_id = {name}-{number}", f"# speaker = {_one_line(unit.speaker)}", f"# text = {text}"]
            for position, token in enumerate(text.split(), 1):
                misc = "BeginSeg=Yes" if position == 1 else "_"
                lines.append("\t".join([str(position), token, *"_______", misc]))
            lines.append("")
    return "".join(line + "\n" for line in lines)


def _documents(dialogues: Sequence[Dialogue]) -> Iterator[tuple[str, Dialogue]]:
    """Each with a name of its own, or a reader would join two. That is its id, with the split where ids repeat."""
    names = [_one_line(dialogue.id) for dialogue in dialogues]
    if len(set(names)) < len(names):
        names = [_one_line(dialogue.key) for dialogue in dialogues]
    if len(set(names)) < len(names):
        names = [f"{name}#{number}" for number, name in enumerate(names, 1)]
    return zip(names, dialogues, strict=True)


def _spans(texts: Sequence[str]) -> Iterator[str]:
    """Each unit's tokens, as `4` or `5-9`."""
    last = 0
    for text in texts:
        first = last + 1
        last += len(text.split())
        yield str(first) if first == last else f"{first}-{last}"


def _one_line(text: str) -> str:
    """Never empty, since a unit needs a token."""
    return printable(" ".join(text.split())) or "_"
