"""Results that print as text in a terminal, and as HTML in a notebook."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from jaxdisc.wording import printable


def table(rows: Sequence[Sequence[str]], align: str) -> str:
    """Rows in columns. `align` has `<` or `>` for each column."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(_padded, row, align, widths)).rstrip() for row in cells)


def _padded(cell: str, side: str, width: int) -> str:
    padding = " " * (width - _width(cell))
    return cell + padding if side == "<" else padding + cell


def _width(text: str) -> int:
    """In a terminal's columns, of which a Chinese character takes two and an accent none."""
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth

    return wcswidth(text)


@dataclass(frozen=True)
class Table:
    rows: Sequence[Sequence[str]]  # the first names the columns
    align: str  # `<` or `>` for each column

    def html(self) -> str:
        head = self._row_html(self.rows[0], "th")
        body = "".join(self._row_html(row, "td") for row in self.rows[1:])
        return f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"

    def _row_html(self, row: Sequence[str], tag: str) -> str:
        sides = ["left" if side == "<" else "right" for side in self.align]
        cells = (
            f'<{tag} style="text-align: {side}">{markup(cell)}</{tag}>' for cell, side in zip(row, sides, strict=True)
        )
        return f"<tr>{''.join(cells)}</tr>"


Block = Table | Sequence[str]  # a table, or a paragraph's lines


class Printed:
    """A result that says what it shows in `_blocks`, once for both forms."""

    def _blocks(self) -> Sequence[Block]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n\n".join(
            table(block.rows, block.align) if isinstance(block, Table) else "\n".join(map(printable, block))
            for block in self._blocks()
            if block
        )

    def _repr_html_(self) -> str:
        body = "".join(
            block.html() if isinstance(block, Table) else f"<p>{'<br>'.join(map(markup, block))}</p>"
            for block in self._blocks()
            if block
        )
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'  # or $…$ in a name becomes a formula


def markup(text: str) -> str:
    """Users' text, to stand in HTML or SVG. XML has no way to write U+FFFE and U+FFFF."""
    return escape(printable(text)).replace("\ufffe", r"\ufffe").replace("\uffff", r"\uffff")


def svg_document(parts: Sequence[str], width: int, height: int, font: str, size: int) -> str:
    """In ASCII, so that it may be saved in any encoding."""
    picture = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        f'font-family="{font}" font-size="{size}" fill="#1c2430">\n<rect width="100%" height="100%" fill="white"/>\n'
        + "".join(f"{part}\n" for part in parts)
        + "</svg>\n"
    )
    return picture.encode("ascii", "xmlcharrefreplace").decode()


def figure(value: float | None, digits: int = 2) -> str:
    """A table's cell, empty where there is no value."""
    return "" if value is None else f"{value:.{digits}f}"
