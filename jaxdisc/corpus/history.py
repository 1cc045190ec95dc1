"""Labels that name those they replace, so that files of them merge three ways. The page's merge.js does the same."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from jaxdisc.corpus.link_types import unified
from jaxdisc.corpus.readers.json_values import number_of
from jaxdisc_storage import Dialogue, InputError, Link

VERSION = 2  # of a download. Those of version 1 have no "history".

Links = tuple[Link, ...]


class Label(NamedTuple):
    """What somebody said of a unit's parents.

    Attributes:
        id: Unique among the unit's labels. It starts with `=` where the label came with no history.
        unit: The dependent.
        links: None where a label was removed.
        replaces: The ids of all that it descends from.
        file: The first that has it.
    """

    id: str
    unit: int
    links: Links | None
    replaces: frozenset[str] = frozenset()
    file: str = ""

    @classmethod
    def after(cls, earlier: Sequence["Label"], unit: int, links: Links | None, file: str) -> "Label":
        """One that no page made. Its id follows from what it says, so it is the same at every reading."""
        replaces = frozenset(id for label in earlier for id in (label.id, *label.replaces))
        digest = hashlib.sha256(json.dumps([signature(links), sorted(replaces)]).encode()).hexdigest()[:10]
        return cls(digest if earlier else f"={digest}", unit, links, replaces, file)

    @property
    def has_no_history(self) -> bool:
        return self.id.startswith("=")

    def moved(self, places: Mapping[int, int]) -> "Label":
        links = self.links and tuple(
            replace(k, parent=places[k.parent], dependent=places[k.dependent]) for k in self.links
        )
        return self._replace(unit=places[self.unit], links=links)

    def to_record(self) -> dict[str, Any]:
        links = None if self.links is None else link_records(self.links)
        return {"id": self.id, "unit": self.unit, "links": links, "replaces": sorted(self.replaces)}


History = dict[int, list[Label]]  # by unit


class Verdict(NamedTuple):
    links: Links | None  # None where the unit is unlabelled
    conflict: bool = False


def standing(labels: Iterable[Label]) -> list[Label]:
    """Those of a unit's labels that no other replaces."""
    by_id: dict[str, Label] = {}
    for label in labels:
        first = by_id.setdefault(label.id, label)
        by_id[label.id] = first._replace(replaces=first.replaces | label.replaces)
    replaced = {id for label in by_id.values() for id in label.replaces}
    return [label for label in by_id.values() if label.id not in replaced]


def verdict(labels: Sequence[Label]) -> Verdict:
    """What a unit's standing labels come to.

    A removal counts against a change of the label that it removed, and against one without a history, which may be it.
    """
    given = [label for label in labels if label.links is not None]
    removed = {id for label in labels if label.links is None for id in label.replaces}
    if len(given) < len(labels) and any(label.has_no_history or label.replaces & removed for label in given):
        return Verdict(None, True)
    if len(given) < 2:
        return Verdict(given[0].links if given else None)
    if len({frozenset(link.parent for link in label.links or ()) for label in given}) > 1:
        return Verdict(None, True)

    types: dict[int, dict[str, str]] = {}
    for link in (link for label in given for link in label.links or ()):
        spellings = types.setdefault(link.parent, {})
        if link.type and (key := _type_key(link.type)):
            spellings.setdefault(key, link.type)
    links = (Link(parent, given[0].unit, min(own.values()) if len(own) == 1 else None) for parent, own in types.items())
    return Verdict(tuple(links), any(len(own) > 1 for own in types.values()))


def signature(links: Links | None) -> list[tuple[int, str]] | None:
    """Equal for labels that say the same."""
    return None if links is None else sorted({(link.parent, _type_key(link.type)) for link in links})


def _type_key(type: str | None) -> str:
    return (unified(type) or "").lower()


def moved_history(history: History, places: Mapping[int, int]) -> History:
    """Of the units that have a place, as have the parents in all their labels."""
    return {
        places[unit]: [label.moved(places) for label in labels]
        for unit, labels in history.items()
        if unit in places and all(link.parent in places for label in labels for link in label.links or ())
    }


def read_history(record: Mapping[str, Any], file: str) -> History | None:
    """That of a download's record; None where it has none."""
    value = record.get("history")
    if not isinstance(value, dict) or not {"version", "labels"} <= value.keys():
        return None
    if number_of(value["version"]) > VERSION:
        raise InputError(f"{file} is a download of version {value['version']}, from a later jaxdisc. Upgrade jaxdisc.")
    units = range(len(record["edus"]))
    history: History = {}
    try:
        for item in value["labels"]:
            unit = _unit(item["unit"], units)
            links = None if item["links"] is None else tuple(_link(k, unit, units) for k in item["links"])
            replaces = frozenset(map(_text, item["replaces"]))
            history.setdefault(unit, []).append(Label(_text(item["id"]), unit, links, replaces, file))
    except (KeyError, TypeError, ValueError):
        raise InputError(
            f'{file}: the "history" of {record.get("id")!r} is damaged, or does not fit its units. '
            "Download the labels again, or remove that field."
        ) from None
    return history


def _link(record: Mapping[str, Any], unit: int, units: range) -> Link:
    if (parent := _unit(record["x"], units)) == unit:
        raise ValueError
    return Link(parent, unit, None if record.get("type") is None else _text(record["type"]))


def _unit(value: object, units: range) -> int:
    if not (number := number_of(value)).is_integer():
        raise ValueError
    return units.index(int(number))


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError
    return value


def link_records(links: Iterable[Link]) -> list[dict[str, Any]]:
    return list(Dialogue("", "", (), tuple(links)).to_record()["relations"])
