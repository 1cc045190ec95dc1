"""Heatmaps of layers × heads, each head's score less LAST's, as text and as SVG."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from jaxdisc.printing import markup, svg_document, table

LEGEND = "A row is a layer, and a column a head. 1 to 9: so many points above LAST; +: more; =: level; ·: below."

_TERMINAL = 100  # columns
_ACROSS = 4  # heatmaps in a picture's row
_CELL = 12  # pixels
_LEAST_WIDTH = 200
_CHARACTER = 7
_ABOVE, _LEVEL, _BELOW = (8, 81, 156), (240, 240, 240), (230, 160, 90)
_MOST_BELOW = 30  # points, at which the colour is full
_LEAST_ABOVE = 5  # or a gain by chance would look strong


class Heatmap(NamedTuple):
    title: str
    layers: Sequence[int]
    last: float
    gains: np.ndarray  # (layers, heads)
    marks: dict[str, tuple[int, int]]  # a letter for a (layer, head)


def as_text(heatmaps: Sequence[Heatmap]) -> list[str]:
    """Side by side, as many as fit a terminal. All have the same layers."""
    width = max(max(len(x.title), x.gains.shape[1], len("LAST 100.0")) for x in heatmaps) + 2
    across = max(1, (_TERMINAL - 3) // width)
    lines = []
    for start in range(0, len(heatmaps), across):
        columns = [["", "", *map(str, heatmaps[0].layers)]]
        for x in heatmaps[start : start + across]:
            columns.append([x.title, f"LAST {x.last:.1f}", *("".join(map(_sign, row)) for row in x.gains)])
        lines += [*table(list(zip_longest(*columns)), ">" + "<" * (len(columns) - 1)).split("\n"), ""]
    return [*lines, LEGEND]


def _sign(gain: float) -> str:
    return "·" if gain < -0.5 else "=123456789+"[min(int(gain + 0.5), 10)]


def as_svg(title: str, heatmaps: Sequence[Heatmap], legend: str) -> str:
    """On one scale of colours, so that they compare."""
    layers, heads = heatmaps[0].gains.shape
    width = max(_LEAST_WIDTH, _CELL * heads + 50, *(_CHARACTER * len(x.title) + 50 for x in heatmaps))
    height = _CELL * layers + 70
    most = max(_LEAST_ABOVE, *(float(x.gains.max()) for x in heatmaps))
    parts = [f'<text x="8" y="20" font-weight="bold" font-size="13">{markup(title)}</text>']
    for number, heatmap in enumerate(heatmaps):
        row, column = divmod(number, _ACROSS)
        parts += [
            f'<g transform="translate({30 + column * width} {80 + row * height})">',
            *_grid(heatmap, most),
            "</g>",
        ]

    y = 45 + -(-len(heatmaps) // _ACROSS) * height
    for step, gain in enumerate([-_MOST_BELOW, -_MOST_BELOW / 2, 0, most / 2, most]):
        parts.append(
            f'<rect x="{8 + 64 * step}" y="{y - 10}" width="{_CELL}" height="{_CELL}" fill="{_colour(gain, most)}"/>'
        )
        parts.append(f'<text x="{24 + 64 * step}" y="{y}">{gain:+.1f}</text>')
    parts.append(f'<text x="328" y="{y}">points from LAST</text>')
    parts.append(f'<text x="8" y="{y + 20}">Layers run down, and heads across. {markup(legend)}</text>')
    return svg_document(
        parts,
        max(width * min(len(heatmaps), _ACROSS) + 10, _CHARACTER * len(title) + 50, 560),
        y + 30,
        "sans-serif",
        11,
    )


def _grid(heatmap: Heatmap, most: float) -> list[str]:
    best = heatmap.last + heatmap.gains.max()
    parts = [
        f'<text y="-32" font-weight="bold">{markup(heatmap.title)}</text>',
        f'<text y="-18">best head {best:.1f}, LAST {heatmap.last:.1f}</text>',
    ]
    for head in range(0, heatmap.gains.shape[1], 4):
        parts.append(f'<text x="{_CELL * head + 6}" y="-3" text-anchor="middle" font-size="9">{head}</text>')
    for row, layer in enumerate(heatmap.layers):
        if row % 4 == 0:
            parts.append(f'<text x="-4" y="{_CELL * row + 9}" text-anchor="end" font-size="9">{layer}</text>')
        parts.append(
            "".join(
                f'<path d="M{_CELL * head} {_CELL * row}h11v11h-11z" fill="{_colour(gain, most)}">'
                f"<title>{layer}:{head} {gain:+.1f}</title></path>"
                for head, gain in enumerate(heatmap.gains[row])
            )
        )
    for layer, head in dict.fromkeys(heatmap.marks.values()):
        letters = "".join(letter for letter, place in heatmap.marks.items() if place == (layer, head))
        parts.append(
            f'<text x="{_CELL * head + 5.5}" y="{_CELL * heatmap.layers.index(layer) + 9}" text-anchor="middle" '
            f'font-size="10" font-weight="bold" stroke="white" stroke-width="2" paint-order="stroke">{letters}</text>'
        )
    return parts


def _colour(gain: float, most: float) -> str:
    end, share = (_ABOVE, gain / most) if gain > 0 else (_BELOW, min(-gain / _MOST_BELOW, 1))
    return "#" + "".join(f"{round(a + share * (b - a)):02x}" for a, b in zip(_LEVEL, end, strict=True))
