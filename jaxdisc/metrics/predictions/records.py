"""Ids and links from lists and dicts, as JSON, a table's rows or a Python program hold them."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import repeat, starmap
from operator import itemgetter
from typing import Any

from jaxdisc.corpus.origin import Origin
from jaxdisc.corpus.readers.json_values import confidence_of, number_of, shown
from jaxdisc.corpus.readers.rows import plain_name
from jaxdisc.metrics.predictions.names import AmbiguousError, ambiguity, fields_among, is_unmarked
from jaxdisc.metrics.predictions.values import (
    NOTHING,
    cell_value,
    id_of,
    is_list,
    is_root,
    is_scalar,
    parent_number,
    plain,
    text_of,
    unit_number,
)
from jaxdisc.wording import some
from jaxdisc_storage import Dialogue, InputError, Link, Unit
from jaxdisc_storage.dialogue import ORIGINS

EXAMPLE = '{"id": "a", "links": [[0, 1], [0, 2]]} or {"id": "a", "parents": [-1, 0, 0]}'
_NUMBERS = re.compile(r"\[?[-\d\s,;]*+\]?")  # a list of parents in a cell, as NumPy prints it too
_LISTS = ("predicted", "links", "parents")


@dataclass(frozen=True, slots=True, repr=False)
class Written(Dialogue):
    """A predicted dialogue as it was written: its id, split and units may be empty, and its links lead anywhere."""

    listed: int | None = field(default=None, kw_only=True)  # the length of its list of parents, if it came as one
    from_rows: bool = field(default=False, kw_only=True)  # in which a dialogue without links cannot be seen


class Records:
    """Gathers the dialogues of one file or object.

    Args:
        origin: Where they come from, for messages.
        gold_ids: Those of the gold dialogues. Where there is only one, a bare list may be its links.
    """

    def __init__(self, origin: Origin, gold_ids: Sequence[str]) -> None:
        self._origin = origin
        self._alone = len(gold_ids) == 1
        self._gold_ids = set(gold_ids)
        self._found: list[Dialogue] = []
        self._edges: dict[tuple[str, str], list[Link]] = {}

    def dialogues(self) -> list[Dialogue]:
        self._origin.report()
        rows = (Written(id, split, (), tuple(links), from_rows=True) for (split, id), links in self._edges.items())
        return [*self._found, *rows]

    def add_all(self, value: Any, place: str, split: str = "") -> None:
        """Any number of dialogues: a list of them, one record, or a mapping from ids."""
        if not is_list(value := plain(value)):
            self.add(value, place, split)
        elif self._alone and _is_of_one_dialogue(value):
            self._add_dialogue("", split, value, place)
        else:
            if _are_edges(value):
                value = [(text_of(id), *link) for id, *link in map(plain, value)]
            for number, item in enumerate(value, 1):
                self.add(item, f"{place}, record {number}", split)

    def add(self, value: Any, place: str, split: str = "", id: str = "") -> None:
        """One item of a list, or one line."""
        if isinstance(value := plain(value), Dialogue):
            self._found.append(value)
        elif isinstance(value, Mapping):
            self._add_mapping(value, place, split, id)
        elif not is_list(value):
            raise InputError(f"{place}: found {shown(value)} where a dialogue belongs. Write it as {EXAMPLE}.")
        elif len(value) == 2 and is_scalar(value[0]) and not is_scalar(value[1]) and not is_root(value[0]):
            self._add_dialogue(id_of(value[0], place), split, value[1], place)
        elif len(value) > 2 and isinstance(value[0], str) and not is_root(value[0]):
            self._edges.setdefault((split, id_of(value[0], place)), []).append(self._link(value[1:], place))
        else:
            self._add_dialogue(id, split, value, place)

    def add_rows(self, header: Sequence[str], rows: Iterable[tuple[str, Sequence[Any]]]) -> None:
        """A table's, each with its place. Those of an id and two plain numbers take a short cut."""
        at = {part: header.index(name) for part, name in self._fields(dict.fromkeys(header), self._origin.name).items()}
        is_plain = at.keys() - {"type"} == {"dialogue", "parent", "dependent"}
        ends = itemgetter(at["dialogue"], at["parent"], at["dependent"]) if is_plain else lambda _: ("", "", "")
        for place, cells in rows:
            id, parent, dependent = map(str, ends(cells))
            if id[:1].isalnum() and id != "None" and parent.removeprefix("-").isdecimal() and dependent.isdecimal():
                type = text_of(cells[at["type"]]) if "type" in at else None
                id = text_of(cells[at["dialogue"]])
                self._edges.setdefault(("", id), []).append(Link(int(parent), int(dependent), type or None))
            else:
                values = list(map(cell_value, cells))
                self.add(dict(zip(header, values, strict=False)) if header else values, f"{self._origin.name}, {place}")

    def _add_mapping(self, value: Mapping[Any, Any], place: str, split: str, id: str) -> None:
        is_by_id = not id and self._gold_ids.issuperset(value)  # even if the ids are such as "x" or "tree"
        names = {} if is_by_id else self._fields(value, place)
        if "dialogue" in names and is_scalar(value[names["dialogue"]]):
            id = id_of(value[names["dialogue"]], place)
        if "split" in names:
            split = text_of(value[names["split"]]) or split
        part = next((part for part in (*_LISTS, "parent") if part in names), None)
        held = plain(value[names[part]]) if part else None

        if part and "dialogue" in names and not is_scalar(value[names["dialogue"]]) and "units" not in names and not id:
            columns = {name: list(own.values()) if isinstance(own, Mapping) else own for name, own in value.items()}
            self.add_all(_rows_of(columns, names, place), place, split)
        elif part == "parent" and "dependent" in names and is_scalar(held):
            links = self._edges.setdefault((split, id), [])
            if not (is_root(held) and text_of(value[names["dependent"]]) == ""):
                links.append(self._link(value, place))
        elif part == "parent" and "dependent" in names:  # a list of parents beside one of dependents
            self._add_dialogue(id, split, _rows_of(value, names, place), place)
        elif part and not id and "units" not in names and self._holds_dialogues(held, place):
            self.add_all(held, place, split)
        elif held is None and id and (part or len(value) == 1):
            self._origin.count("skipped {record} without a prediction", repr(id))
        elif part and held is not None:
            self._check_rivals(value, names, names[part], place)
            units = _units(value[names["units"]]) if "units" in names else ()
            types = plain(value[names["types"]]) if "types" in names else None
            self._add_dialogue(id, split, held, place, part in ("parents", "parent"), units, types)
        elif part or "units" in names or ("dialogue" in names and id):
            raise InputError(
                f'{place}{f" (id {id!r})" * bool(id)} has no "relations", "links" or "parents": its fields are '
                f"{some(list(map(str, value)), 8)}. Write it as {EXAMPLE}, or give a file that `jaxdisc parse` wrote."
            )
        else:
            is_wrapper = any(self._holds_dialogues(plain(item), place) for item in value.values())
            for key, item in value.items():
                if item is None:
                    self._origin.count("skipped {record} without a prediction", repr(key))
                elif not (is_wrapper and is_scalar(item)):  # such as the model's name
                    self._add_by_key(id_of(key, place), plain(item), f"{place}, {key!r}", split)

    def _check_rivals(self, record: Mapping[Any, Any], names: dict[str, Any], chosen: Any, place: str) -> None:
        """A prediction is often added to a copy of the gold record, whose own links would score 100."""
        types = plain(record[names["types"]]) if "types" in names else None
        if is_list(types) and not all(map(is_scalar, types)):
            raise InputError(f"{place}: {ambiguity([chosen, names['types']])}.")
        for name in record.keys() - names.values():
            first = plain(own[0]) if is_list(own := plain(record[name])) and own else ""
            if not isinstance(first, str | float) and is_unmarked(name) and is_unmarked(chosen):
                what = f"read the links of {{record}} from {chosen!r}, and not from {plain_name(str(name))!r}"
                self._origin.count(f"{what}. If that is the prediction, name it pred_links", place.rpartition(", ")[2])

    def _add_by_key(self, key: str, value: Any, place: str, split: str) -> None:
        """The key is a dialogue's id, or else a split's name."""
        if self._holds_dialogues(value, place):
            self.add_all(value, place, key)
        elif isinstance(value, Mapping) and self._fields(value, place):
            self._add_mapping(value, place, split, key)
        else:
            self._add_dialogue(key, split, value, place)

    def _holds_dialogues(self, value: Any, place: str) -> bool:
        """Rather than one dialogue's links."""
        if isinstance(value, Mapping):
            return not self._fields(value, place) and not all(map(is_scalar, value.values()))
        first = plain(value[0]) if is_list(value) and value else None
        if isinstance(first, Mapping):
            return not self._fields(first, place).keys().isdisjoint((*_LISTS, "units", "dialogue"))
        return is_list(first) and not all(map(is_scalar, first))

    def _add_dialogue(
        self,
        id: str,
        split: str,
        value: Any,
        place: str,
        are_parents: bool = False,
        units: tuple[Unit, ...] = (),
        types: Any = None,
    ) -> None:
        listed = None
        if isinstance(value := plain(value), str) and _NUMBERS.fullmatch(value):
            value = re.findall(r"-?\d+", value)
        if isinstance(value, Mapping) and all(map(is_list, value)):
            links = [self._link([*pair, type], place) for pair, type in value.items()]
        elif isinstance(value, Mapping):  # from each dependent
            links = [
                link for unit, parents in value.items() for link in _links_to(unit_number(unit, place), parents, place)
            ]
        elif not is_list(value):
            raise InputError(f"{place}: found {shown(value)} where a list of links belongs. Write it as {EXAMPLE}.")
        elif value and (are_parents or is_scalar(first := plain(value[0])) or (is_list(first) and len(first) < 2)):
            listed = len(value)
            both = enumerate(zip(value, _beside(types, value, place), strict=False))
            links = [link for unit, (parents, type) in both for link in _links_to(unit, parents, place, type)]
        elif types is None and all(type(pair) is list and list(map(type, pair)) == [int, int] for pair in value):
            links = list(starmap(Link, value))
        else:
            both = enumerate(zip(value, _beside(types, value, place), strict=False))
            links = [self._link(item, f"{place}, link {number}", type) for number, (item, type) in both]
        self._found.append(
            Written(id, split or (self._origin.split if units else ""), units, tuple(links), listed=listed)
        )

    def _link(self, value: Any, place: str, type: Any = None) -> Link:
        confidence = origin = None
        if isinstance(value := plain(value), Link):
            return value
        if isinstance(value, Mapping) and {"parent", "dependent"} <= (names := self._fields(value, place)).keys():
            parent, dependent = value[names["parent"]], value[names["dependent"]]
            type = value[names["type"]] if "type" in names else type
            confidence = value[names["confidence"]] if "confidence" in names else None
            origin = value[names["origin"]] if "origin" in names else None
        elif is_list(value) and 2 <= len(value) <= 4:
            parent, dependent, *more = value
            if more and isinstance(dependent, str) and not number_of(dependent).is_integer():
                dependent, more[0] = more[0], dependent
            for item in map(plain, more):
                is_confidence = isinstance(item, float) or (isinstance(item, str) and item.startswith(("0.", "1.0")))
                confidence, type = (item, type) if is_confidence else (confidence, item)
        else:
            raise InputError(f'{place} is {shown(value)}, and no link. Write it as [0, 1] or {{"x": 0, "y": 1}}.')
        confidence = confidence_of(confidence, place) if text_of(confidence).casefold() not in NOTHING else None
        origin = origin if origin in ORIGINS else ""
        return Link(
            parent_number(parent, place), unit_number(dependent, place), text_of(type) or None, confidence, origin
        )

    def _fields(self, record: Mapping[Any, Any], place: str) -> dict[str, Any]:
        try:
            return fields_among(tuple(record))
        except AmbiguousError as error:
            raise InputError(f"{place}: {error}.") from None


def _is_of_one_dialogue(items: Sequence[Any]) -> bool:
    """A list of parents or of pairs, and not one that holds just such a list."""
    first = plain(items[0]) if items else None
    if not is_list(first):
        return bool(items) and not isinstance(first, Mapping | Dialogue)
    is_flat = all(map(is_scalar, first)) and not (first and isinstance(first[0], str))
    return is_flat and (len(items) > 1 or (len(first) == 2 and not is_root(first[0])))


def _are_edges(items: Sequence[Any]) -> bool:
    """Rows of a numeric id and a link. Lists of parents would start with a root, and differ in length."""
    rows = list(map(plain, items))
    if not all(is_list(row) and len(row) == len(rows[0]) in (3, 4) and all(map(is_scalar, row)) for row in rows):
        return False
    return not any(is_root(row[0]) for row in rows) and any(row[0] != 0 for row in rows)


def _rows_of(record: Mapping[Any, Any], names: dict[str, Any], place: str) -> list[dict[Any, Any]]:
    """Of a record whose fields are a table's columns."""
    columns = {name: own for name in names.values() if is_list(own := plain(record[name]))}
    longest: Sequence[Any] = max(columns.values(), key=len, default=())
    rows = zip(*(_beside(own, longest, place) for own in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def _beside(others: Any, links: Sequence[Any], place: str) -> Any:
    """A list that has an item for each link."""
    if others is None:
        return repeat(None)
    if not is_list(others) or len(others) != len(links):
        raise InputError(f"{place}: its lists are not all of {len(links):,} items. Make them equally long.")
    return others


def _links_to(unit: int, parents: Any, place: str, type: Any = None) -> Iterator[Link]:
    for parent in (parents or [None]) if is_list(parents := plain(parents)) else [parents]:
        yield Link(parent_number(parent, place), unit, text_of(type) or None)


def _units(edus: Any) -> tuple[Unit, ...]:
    """Only to check that the gold dialogue is the same."""
    records = (edu if isinstance(edu, Mapping) else {"text": edu} for edu in (edus if is_list(edus) else ()))
    fields = ({str(name).strip().lower(): item for name, item in record.items()} for record in records)
    return tuple(Unit(text_of(own.get("speaker")), text_of(own.get("text"))) for own in fields)
