"""From the numbers that a program wrote to links between the gold dialogues' units. Each liberty taken is said."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from jaxdisc.metrics.links import ROOT, is_within
from jaxdisc.metrics.predictions.records import Written
from jaxdisc.wording import counted, some, warn
from jaxdisc_storage import Dialogue, Link

_Pairs = list[tuple[Dialogue, int]]  # a prediction, and its gold dialogue's number of units
_FAR = 2**40  # out of any dialogue's range, and within NumPy's
_NOTES = {
    "stray": "Counted as wrong: {links} of {name} out of range, in {places}.{hint}",
    "self": "Read as having no parent: {units} that {name} links to itself, in {places}.{hint}",
    "short": "Read as having no parent: {units} that the lists of parents in {name} stop short of, in {places}.",
    "repeat": "Counted once: {links} that {name} repeats, in {places}.",
}


def numbered(
    guesses: Sequence[Dialogue], answers: Sequence[Dialogue], name: str, count_from: int | None
) -> list[Dialogue]:
    """The guesses with units counted from 0, and no links to a root. Links out of range stay, to count as wrong."""
    pairs = [(guess, len(answer.units)) for guess, answer in zip(guesses, answers, strict=True)]
    lists = [(guess, units) for guess, units in pairs if _listed(guess) is not None]
    hint = ""
    if count_from is None:
        count_from = int(_counts_from_one(pairs, lists))
        if count_from:
            warn(f"{name} counts units from 1, and is read so. If it does not, give --count-from 0.")
        elif 2 * sum(map(_reaches_one_past, pairs)) > len(pairs):
            hint = " If it counts units from 1, with 0 for a root, give --count-from 1."
    first = _first_listed(lists, count_from)
    if first:
        what = "at the second unit" if first > 0 else "with an entry for the root"
        warn(f"The lists of parents in {name} are read as starting {what}, as their lengths show.")

    found: dict[str, list[str]] = defaultdict(list)  # for each case, its dialogue
    made = []
    for (guess, units), answer in zip(pairs, answers, strict=True):
        links = guess.links or ()
        is_sound = not count_from and all(0 <= link.parent < link.dependent < units for link in links)
        if type(guess) is Written or not is_sound:
            if not is_sound or _listed(guess) is not None or len({link.dependent for link in links}) < len(links):
                links = _links(guess, units, count_from, first, found, answer.key)
            guess = Dialogue(guess.id, guess.split, guess.units or answer.units, links, guess.labelled)
        made.append(guess)
    for case, keys in found.items():
        sizes = {"links": counted(len(keys), "link"), "units": counted(len(keys), "unit")}
        warn(_NOTES[case].format(name=name, places=some(list(dict.fromkeys(keys))), hint=hint, **sizes))
    backward = [link.parent > link.dependent for guess in made for link in guess.links or ()]
    if 2 * sum(backward) > max(len(backward), 10):
        warn(f"Most links of {name} point back in time. A pair is read as (parent, dependent): swap them if need be.")
    if len(backward) > 3 * sum(units for _, units in pairs):
        warn(f"{name} has over three links a unit, and each counts as predicted. Of candidates, keep only the chosen.")
    return made


def _links(
    guess: Dialogue, units: int, count_from: int, first: int, found: dict[str, list[str]], key: str
) -> tuple[Link, ...]:
    listed = _listed(guess)
    shift = -count_from if listed is None else first
    links: list[Link] = []
    for link in guess.links or ():
        parent, dependent = link.parent - count_from, link.dependent + shift
        if abs(parent) + abs(dependent) > _FAR:
            parent, dependent = (min(max(end, -_FAR), _FAR) for end in (parent, dependent))
        is_padding = listed is not None and (dependent < 0 or (dependent >= units and link.parent < 0))
        if ROOT not in (parent, link.parent) and not is_padding:
            is_same = (parent, dependent) == (link.parent, link.dependent)
            links.append(link if is_same else replace(link, parent=parent, dependent=dependent))

    # A link to itself is how the IRC corpus and some parsers write a root. Beside another parent it is just wrong.
    attached = {link.dependent for link in links if link.parent != link.dependent}
    roots = {k.dependent for k in links if 0 <= k.parent == k.dependent < units and k.dependent not in attached}
    links = [link for link in links if link.dependent not in roots]
    distinct = {(link.parent, link.dependent, link.type): link for link in links}
    cases = {
        "stray": len({(link.parent, link.dependent) for link in links if not is_within(link, units)}),
        "self": len(roots - {0}),
        "short": 0 if listed is None else units - listed - first,
        "repeat": 0 if guess.units else len(links) - len(distinct),  # a corpus's own records repeat some
    }
    for case, count in cases.items():
        if count > 0:
            found[case] += [key] * count
    return tuple(distinct.values())


def _listed(guess: Dialogue) -> int | None:
    return guess.listed if isinstance(guess, Written) else None


def _counts_from_one(pairs: _Pairs, lists: _Pairs) -> bool:
    """Only where counting from 0 makes no sense of it."""
    links = [link for guess, _ in pairs for link in guess.links or ()]
    if lists:  # in which most units would be their own parents, and either none a root or none a child of the first
        steps = [link.dependent - link.parent for link in links if link.dependent]
        parents = {link.parent for guess, units in lists for link in guess.links or () if link.dependent < units}
        is_whole = all((_listed(guess) or 0) >= units for guess, units in lists)
        return is_whole and not {ROOT, 0} <= parents and steps.count(0) > steps.count(1)
    if not any(0 in (link.parent, link.dependent) for link in links):
        return any(map(_reaches_one_past, pairs))
    # As in CoNLL, with 0 for a root. A loop that runs one too far looks the same, but ends alike in every dialogue.
    if not all({link.dependent for link in guess.links or ()} == set(range(1, units + 1)) for guess, units in pairs):
        return False
    ends = {(link.parent, units) for guess, units in pairs for link in guess.links or () if link.dependent == units}
    return min(len({parent for parent, _ in ends}), len({units - parent for parent, units in ends})) > 2


def _reaches_one_past(pair: tuple[Dialogue, int]) -> bool:
    guess, units = pair
    return any(link.dependent == units for link in guess.links or ())


def _first_listed(lists: _Pairs, count_from: int) -> int:
    """The unit that the lists of parents start with: 1 where all lack the first, and -1 where all have a dummy root."""
    excess = {(_listed(guess) or 0) - units for guess, units in lists}
    starts = {guess.links[0].parent for guess, _ in lists if guess.links}
    if excess == {-1} and count_from in starts and not all(start == ROOT for start in starts):
        return 1
    return -1 if excess == {1} and count_from else 0
