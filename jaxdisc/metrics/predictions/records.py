"""Ids and links from lists and dicts, as JSON, a table's rows or a Python program hold them."""

import ast
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import repeat, starmap
from operator import itemgetter
from typing import Any

from jaxdisc.corpus.origin import Origin
from jaxdisc.corpus.readers.json_values import confidence_of, number_of, shown
from jaxdisc.metrics.links import ROOT
from jaxdisc.metrics.predictions.names import AmbiguousError, fields_among
from jaxdisc.spreadsheets import unguarded
from jaxdisc.wording import some
from jaxdisc_storage import Dialogue, InputError, Link, Unit
from jaxdisc_storage.dialogue import ORIGINS

EXAMPLE = '{"id": "a", "links": [[0, 1], [0, 2]]} or {"id": "a", "parents": [-1, 0, 0]}'
_NOTHING = ("", "none", "null", "nan", "na", "n/a", "<na>", "_", "-")
_PLAIN = (int, str, list, dict, tuple)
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
        alone: Whether the gold is one dialogue, so that a bare list may be its links.
    """

    def __init__(self, origin: Origin, alone: bool) -> None:
        self._origin = origin
        self._alone = alone
        self._found: list[Dialogue] = []
        self._edges: dict[tuple[str, str], list[Link]] = {}

    def dialogues(self) -> list[Dialogue]:
        rows = (Written(id, split, (), tuple(links), from_rows=True) for (split, id), links in self._edges.items())
        return [*self._found, *rows]

    def add_all(self, value: Any, place: str, split: str = "") -> None:
        """Any number of dialogues: a list of them, one record, or a mapping from ids."""
        if not _is_list(value := _plain(value)):
            self.add(value, place, split)
        elif self._alone and _is_of_one_dialogue(value):
            self._add_dialogue("", split, value, place)
        else:
            for number, item in enumerate(value, 1):
                self.add(item, f"{place}, record {number}", split)

    def add(self, value: Any, place: str, split: str = "", id: str = "") -> None:
        """One item of a list, or one line."""
        if isinstance(value := _plain(value), Dialogue):
            self._found.append(value)
        elif isinstance(value, Mapping):
            self._add_mapping(value, place, split, id)
        elif not _is_list(value):
            raise InputError(f"{place}: found {shown(value)} where a dialogue belongs. Write it as {EXAMPLE}.")
        elif len(value) == 2 and _is_scalar(value[0]) and not _is_scalar(value[1]) and not _is_root(value[0]):
            self._add_dialogue(_id(value[0], place), split, value[1], place)
        elif len(value) > 2 and isinstance(value[0], str) and not _is_root(value[0]):
            self._edges.setdefault((split, _id(value[0], place)), []).append(self._link(value[1:], place))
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
                type = _text(cells[at["type"]]) if "type" in at else None
                id = _text(cells[at["dialogue"]])
                self._edges.setdefault(("", id), []).append(Link(int(parent), int(dependent), type or None))
            else:
                values = list(map(_cell, cells))
                self.add(dict(zip(header, values, strict=False)) if header else values, f"{self._origin.name}, {place}")

    def _add_mapping(self, value: Mapping[Any, Any], place: str, split: str, id: str) -> None:
        names = self._fields(value, place)
        if "dialogue" in names and _is_scalar(value[names["dialogue"]]):
            id = _id(value[names["dialogue"]], place)
        if "split" in names:
            split = _text(value[names["split"]]) or split
        part = next((part for part in (*_LISTS, "parent") if part in names), None)
        held = _plain(value[names[part]]) if part else None

        if part == "parent" and "dependent" in names and _is_scalar(held):
            links = self._edges.setdefault((split, id), [])
            if not (_is_root(held) and _text(value[names["dependent"]]) == ""):
                links.append(self._link(value, place))
        elif part == "parent" and "dependent" in names:  # a list of parents beside one of dependents
            self._add_dialogue(id, split, _rows_of(value, names, place), place)
        elif part and not id and "units" not in names and self._holds_dialogues(held, place):
            self.add_all(held, place, split)
        elif part and held is not None:
            units = _units(value[names["units"]]) if "units" in names else ()
            types = _plain(value[names["types"]]) if "types" in names else None
            self._add_dialogue(id, split, held, place, part in ("parents", "parent"), units, types)
        elif part or "units" in names or ("dialogue" in names and id):
            raise InputError(
                f'{place}{f" (id {id!r})" * bool(id)} has no "relations", "links" or "parents": its fields are '
                f"{some(list(map(str, value)), 8)}. Write it as {EXAMPLE}, or give a file that `jaxdisc parse` wrote."
            )
        else:
            for key, item in value.items():
                self._add_by_key(_id(key, place), _plain(item), f"{place}, {key!r}", split)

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
            return not self._fields(value, place) and not all(map(_is_scalar, value.values()))
        first = _plain(value[0]) if _is_list(value) and value else None
        if isinstance(first, Mapping):
            return not self._fields(first, place).keys().isdisjoint((*_LISTS, "units", "dialogue"))
        return _is_list(first) and not all(map(_is_scalar, first))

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
        if isinstance(value := _plain(value), Mapping):  # from each dependent
            links = [link for unit, parents in value.items() for link in _links_to(_unit(unit, place), parents, place)]
        elif not _is_list(value):
            raise InputError(f"{place}: found {shown(value)} where a list of links belongs. Write it as {EXAMPLE}.")
        elif value and (are_parents or _is_scalar(first := _plain(value[0])) or (_is_list(first) and len(first) < 2)):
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
        if isinstance(value := _plain(value), Link):
            return value
        if isinstance(value, Mapping) and {"parent", "dependent"} <= (names := self._fields(value, place)).keys():
            parent, dependent = value[names["parent"]], value[names["dependent"]]
            type = value[names["type"]] if "type" in names else type
            confidence = value[names["confidence"]] if "confidence" in names else None
            origin = value[names["origin"]] if "origin" in names else None
        elif _is_list(value) and 2 <= len(value) <= 4:
            parent, dependent, *more = value
            if more and isinstance(dependent, str) and not number_of(dependent).is_integer():
                dependent, more[0] = more[0], dependent
            for item in map(_plain, more):
                is_confidence = isinstance(item, float) or (isinstance(item, str) and item.startswith(("0.", "1.0")))
                confidence, type = (item, type) if is_confidence else (confidence, item)
        else:
            raise InputError(f'{place} is {shown(value)}, and no link. Write it as [0, 1] or {{"x": 0, "y": 1}}.')
        confidence = confidence_of(confidence, place) if _text(confidence).casefold() not in _NOTHING else None
        origin = origin if origin in ORIGINS else ""
        return Link(_parent(parent, place), _unit(dependent, place), _text(type) or None, confidence, origin)

    def _fields(self, record: Mapping[Any, Any], place: str) -> dict[str, Any]:
        try:
            return fields_among(tuple(record))
        except AmbiguousError as error:
            raise InputError(f"{place}: {error}.") from None


def _is_of_one_dialogue(items: Sequence[Any]) -> bool:
    """A list of parents or of pairs, and not one that holds just such a list."""
    first = _plain(items[0]) if items else None
    if not _is_list(first):
        return bool(items) and not isinstance(first, Mapping | Dialogue)
    is_flat = all(map(_is_scalar, first)) and not (first and isinstance(first[0], str))
    return is_flat and (len(items) > 1 or (len(first) == 2 and not _is_root(first[0])))


def _rows_of(record: Mapping[Any, Any], names: dict[str, Any], place: str) -> list[dict[str, Any]]:
    parents = _plain(record[names["parent"]])
    parts = [part for part in ("parent", "dependent", "type", "confidence") if part in names]
    columns = [_beside(_plain(record[names[part]]), parents, place) for part in parts]
    return [dict(zip(parts, row, strict=True)) for row in zip(*columns, strict=False)]


def _beside(others: Any, links: Sequence[Any], place: str) -> Any:
    """A list that has an item for each link."""
    if others is None:
        return repeat(None)
    if not _is_list(others) or len(others) != len(links):
        raise InputError(f"{place}: its lists are not all of {len(links):,} items. Give each one for every link.")
    return others


def _links_to(unit: int, parents: Any, place: str, type: Any = None) -> Iterator[Link]:
    if not _is_scalar(type):
        raise InputError(f'{place}: either "parents" or "relations" may be the prediction. Name it "pred_links".')
    for parent in (parents or [None]) if _is_list(parents := _plain(parents)) else [parents]:
        yield Link(_parent(parent, place), unit, _text(type) or None)


def _cell(text: Any) -> Any:
    """pandas writes a list as Python does."""
    if not isinstance(text, str):
        return text
    if text.startswith("["):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return parse(text)
    return unguarded(text)


def _units(edus: Any) -> tuple[Unit, ...]:
    """Only to check that the gold dialogue is the same."""
    records = (edu if isinstance(edu, Mapping) else {"text": edu} for edu in (edus if _is_list(edus) else ()))
    fields = ({str(name).strip().lower(): item for name, item in record.items()} for record in records)
    return tuple(Unit(_text(own.get("speaker")), _text(own.get("text"))) for own in fields)


def _parent(value: Any, place: str) -> int:
    return value if type(value) is int else ROOT if _is_root(value) else _unit(value, place)


def _unit(value: Any, place: str) -> int:
    if type(value) is int:
        return value
    if not (number := number_of(value.replace("−", "-") if isinstance(value, str) else value)).is_integer():
        raise InputError(f"{place}: {shown(value)} is not a unit's number. Give a whole number, or -1 for no parent.")
    return int(number)


def _is_root(value: Any) -> bool:
    if type(value) is int:
        return value == ROOT
    return _is_scalar(value) and (_text(value).casefold() in (*_NOTHING, "root") or number_of(value) == ROOT)


def _id(value: Any, place: str) -> str:
    if not (id := _text(value)):
        raise InputError(f"{place}: the dialogue's id is empty. Give that of the gold dialogue.")
    return id


def _text(value: Any) -> str:
    """Empty for what is missing. Data frames turn whole numbers into floats, and write nothing as NaN."""
    if type(value) is str and value.isascii():
        return value.strip()
    if isinstance(value := _plain(value), float):
        return "" if value != value else str(int(value) if value.is_integer() else value)
    return "" if value is None else str(value).strip().encode(errors="replace").decode()


def _plain(value: Any) -> Any:
    """NumPy's, JAX's and PyTorch's arrays and numbers as Python's, and a graph as its edges."""
    if value is None or isinstance(value, _PLAIN):
        return value
    if hasattr(value, "tolist"):
        return value.tolist()
    if hasattr(value, "is_directed"):
        return [{**facts, "x": parent, "y": dependent} for parent, dependent, facts in value.edges(data=True)]
    return list(value) if isinstance(value, set | frozenset | range | Iterator) else value


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple)


def _is_scalar(value: Any) -> bool:
    return type(value) in (int, str) or not isinstance(_plain(value), list | tuple | Mapping | Link)
