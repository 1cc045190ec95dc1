"""A dialogue as text, with its links drawn as arcs in the margin."""

from jaxdisc.wording import printable
from jaxdisc_storage import Dialogue

# The directions in which lines leave a cell, and whether they meet there or only cross.
_UP = 1
_DOWN = 2
_LEFT = 4
_RIGHT = 8
_JOINT = 16
_LINES = " ╵╷│╴╯╮┤╶╰╭├─┴┬│ ╵╷│╴╯╮┤╶╰╭├─┴┬┼"  # indexed by the sum of those


def draw(dialogue: Dialogue) -> str:
    """Each parent has one upright line in the margin, with an arrow to each of its dependents.

    A link with a confidence is also named after its dependent.
    """
    reach: dict[int, set[int]] = {}
    for link in dialogue.links or ():
        reach.setdefault(link.parent, {link.parent}).add(link.dependent)
    margins = _margins(reach, len(dialogue.units))
    dependents = {link.dependent for link in dialogue.links or ()}

    guesses: list[list[str]] = [[] for _ in dialogue.units]
    for link in dialogue.links or ():
        if link.confidence is not None:
            guesses[link.dependent].append(f"{link.type or 'link'} from {link.parent}, {link.confidence:.0%}")

    digits = len(str(len(dialogue.units) - 1))
    lines = [printable(dialogue.key)]
    for number, (unit, margin) in enumerate(zip(dialogue.units, margins, strict=True)):
        tip = ">" if number in dependents else "─" if number in reach else " "
        guess = f"  [{'; '.join(guesses[number])}]" if guesses[number] else ""
        lines.append(f"{margin}{tip} {number:>{digits}} " + printable(f"{unit.speaker}: {unit.text}{guess}"))
    return "\n".join(lines) + "\n"


def _margins(reach: dict[int, set[int]], units: int) -> list[str]:
    """The lines beside each unit. `reach` has each parent's rows: its own and its dependents'."""
    lanes = _lanes(reach, units)
    depth = max(lanes.values(), default=0)
    grid = [[0] * (2 * depth) for _ in range(units)]
    for parent, rows in reach.items():
        column = 2 * (depth - lanes[parent])
        for row in range(min(rows), max(rows)):
            grid[row][column] |= _DOWN
            grid[row + 1][column] |= _UP
        for row in rows:
            grid[row][column] |= _RIGHT | _JOINT
            for cell in range(column + 1, 2 * depth):
                grid[row][cell] |= _LEFT | _RIGHT
    return ["".join(_LINES[cell] for cell in cells) for cells in grid]


def _lanes(reach: dict[int, set[int]], units: int) -> dict[int, int]:
    """Each parent's distance from the text, from 1. Short arcs go inside, and no two touch in one lane."""
    taken: list[set[int]] = [set() for _ in range(units)]
    lanes = {}
    for parent in sorted(reach, key=lambda parent: (max(reach[parent]) - min(reach[parent]), parent)):
        rows = taken[min(reach[parent]) : max(reach[parent]) + 1]
        inside = set().union(*rows[1:-1])
        lane = max(inside, default=0) + 1
        while lane in rows[0] or lane in rows[-1]:
            lane += 1
        lanes[parent] = lane
        for row in rows:
            row.add(lane)
    return lanes
