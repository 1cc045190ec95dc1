"""`draw`: dialogues as SVG, with their links as arcs in the margin."""

from collections.abc import Iterable, Iterator
from textwrap import wrap
from unicodedata import east_asian_width

from jaxdisc.corpus.sources import Corpus
from jaxdisc.metrics.gold import read_with_gold
from jaxdisc.metrics.links import pairs, without_strays
from jaxdisc.printing import markup, svg_document
from jaxdisc.wording import counted
from jaxdisc_storage import Dialogue, Link
from jaxdisc_storage.dialogue import Dialogues

# Okabe and Ito's colours, each with its own dashes.
_KINDS = {
    "link": ("#3b4655", "none"),
    "correct": ("#0072b2", "none"),
    "false": ("#c85200", "7 3"),
    "missed": ("#6b7480", "2 3"),
}
_COLUMNS = 76  # characters a line
_LEGEND_COLUMNS = 46
_IN_A_NOTEBOOK = 5  # dialogues

# In pixels
_MARGIN = 100
_INDENT = 36
_LINE = 17
_GAP = 9
_CHARACTER = 7.9  # a monospaced font, since nothing here can measure text


class Drawing(str):
    """SVG's text, which a notebook shows as a picture."""

    def __repr__(self) -> str:
        return f"<SVG drawing, {len(self):,} characters>"

    def _repr_svg_(self) -> str:
        return str(self)


class Trees(Dialogues):
    """A list of dialogues whose first few draw themselves in a notebook."""

    def _repr_svg_(self) -> str:
        more = len(self) - _IN_A_NOTEBOOK
        note = f"and {counted(more, 'more dialogue')}" if more > 0 else ""
        return _picture([(dialogue, None) for dialogue in self[:_IN_A_NOTEBOOK]], note)


def draw(dialogues: Dialogue | Iterable[Dialogue], gold: Corpus | None = None) -> str:
    """Draw dialogues as one picture, with their links as arcs in the margin.

    Args:
        dialogues: One dialogue or several, such as the result of `parse`.
        gold: A corpus or a store with their gold links. Each link is then marked correct, false or missed.

    Returns:
        SVG in ASCII, as a string that a notebook shows as the picture.
    """
    items = [dialogues] if isinstance(dialogues, Dialogue) else list(dialogues)
    if gold is None:
        return Drawing(_picture((item, None) for item in items))
    paired = read_with_gold(items, gold)
    return Drawing(_picture(zip(map(without_strays, paired.guesses), paired.answers, strict=True)))


def _picture(dialogues: Iterable[tuple[Dialogue, Dialogue | None]], note: str = "") -> str:
    parts = []
    y = 0
    columns = _LEGEND_COLUMNS
    for dialogue, gold in dialogues:
        links = list(_judge(dialogue, gold))
        y += _LINE + _GAP
        parts.append(f'<text x="8" y="{y}" font-weight="bold">{markup(dialogue.key)}</text>')
        if gold is not None:
            y += _LINE + _GAP
            parts += _legend([kind for _, kind in links], y)

        notes: list[list[str]] = [[] for _ in dialogue.units]
        for link, _ in links:
            facts = [link.type, None if link.confidence is None else f"{link.confidence:.0%}"]
            if any(facts):
                notes[link.dependent].append(f"{link.parent}: {' '.join(filter(None, facts))}")

        middles = []
        for number, unit in enumerate(dialogue.units):
            y += _GAP
            middles.append(y + _LINE - 4)
            parts.append(
                f'<text x="{_MARGIN + _INDENT - 8}" y="{y + _LINE}" text-anchor="end" fill="#5a6573">{number}</text>'
            )
            for text, look in (
                (f"{unit.speaker}: {unit.text}", ""),
                ("; ".join(notes[number]), ' fill="#5a6573" font-size="11"'),
            ):
                for line in wrap(text, _COLUMNS):
                    y += _LINE
                    columns = max(columns, _width(line))
                    parts.append(f'<text x="{_MARGIN + _INDENT}" y="{y}"{look}>{markup(line)}</text>')
        parts += [_arc(link, kind, middles) for link, kind in links]
        y = y + _GAP
        columns = max(columns, _width(dialogue.key))

    if note:
        y += _LINE + _GAP
        parts.append(f'<text x="8" y="{y}" fill="#5a6573">{note}</text>')
    width = round(_MARGIN + _INDENT + _CHARACTER * columns + 8)
    return svg_document(parts, width, y + _GAP, "monospace", 13)


def _judge(dialogue: Dialogue, gold: Dialogue | None) -> Iterator[tuple[Link, str]]:
    dependents = set() if gold is None else gold.labelled_units
    answers = set() if gold is None else pairs(gold)
    for link in dict.fromkeys(dialogue.links or ()):
        if link.dependent not in dependents:
            yield link, "link"
        else:
            yield link, "correct" if (link.parent, link.dependent) in answers else "false"
    for parent, dependent in sorted(answers - pairs(dialogue)):
        if dependent in dependents:
            yield Link(parent, dependent), "missed"


def _legend(kinds: list[str], y: int) -> Iterator[str]:
    for number, kind in enumerate(["correct", "false", "missed"]):
        x = 8 + 150 * number
        yield f'<path d="M{x} {y - 4}h28" {_stroke(kind)}/>'
        yield f'<text x="{x + 34}" y="{y}" fill="{_KINDS[kind][0]}">{kinds.count(kind)} {kind}</text>'


def _arc(link: Link, kind: str, middles: list[int]) -> str:
    """It leaves a unit on one side of the unit's middle and arrives on the other, so that the two ends part."""
    distance = abs(link.dependent - link.parent)
    side = 3 if link.parent < link.dependent else -3
    start = middles[link.parent] + side
    end = middles[link.dependent] - side
    bend = round(_MARGIN - 16 - 112 * (1 - 0.95 / max(distance, 1) ** 0.45))
    return (
        f'<g class="{kind}"><title>{link.parent} → {link.dependent}</title>'
        f'<path d="M{_MARGIN} {start}C{bend} {start} {bend} {end} {_MARGIN - 6} {end}" {_stroke(kind)}/>'
        f'<path d="M{_MARGIN} {end}l-7 -3.5v7z" fill="{_KINDS[kind][0]}"/></g>'
    )


def _stroke(kind: str) -> str:
    return 'fill="none" stroke="{}" stroke-width="1.6" stroke-dasharray="{}"'.format(*_KINDS[kind])


def _width(line: str) -> int:
    return sum(2 if east_asian_width(character) in "WF" else 1 for character in line)
