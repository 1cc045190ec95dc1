"""JMESPath over many values at once, and the search for messages that no path led to."""

import re
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from functools import cache
from typing import Any

_WHO = re.compile(r"(?i)author|user|sender|^from|speaker|creator|^role$|commenter|owner|nick|poster|by$")
_SAID = re.compile(r"(?i)(text|body|content|message|msg|comment|transcript|utterance)$")
# What a message shows of another, or of a page, is not one of its own.
_ASIDE = re.compile(
    r"(?i)attach|embed|quot|referenc|edit|forward|snapshot|preview|word|pinned|^root|reply_?to|relat|unsigned|previous"
    r"|profile|^file|^last|^latest|entit|^text$|mention|block|crosspost|metadata|share"
)


def value_at(value: Any, path: str) -> Any:
    return values_at([value], path)[0]


def values_at(values: Sequence[Any], path: str) -> list[Any]:
    """None where the path leads nowhere, or to a value of the wrong kind for it."""
    return _values(values, _parsed(path))


def is_true(value: Any) -> bool:
    """As JMESPath has it, where 0 is true."""
    return bool(value) or (value == 0 and value is not False)


@cache
def _parsed(path: str) -> dict[str, Any]:
    import jmespath

    return jmespath.compile(path).parsed


def _values(values: Sequence[Any], node: dict[str, Any]) -> list[Any]:
    """The library takes microseconds for each step and value, so the commonest steps take a whole list here."""
    kind, parts = node["type"], node["children"]
    if kind == "field":
        name = node["value"]
        return [value.get(name) if type(value) is dict else None for value in values]
    if kind in ("subexpression", "pipe"):
        for part in parts:
            values = _values(values, part)
        return list(values)
    if kind == "not_expression":
        return [not is_true(value) for value in _values(values, parts[0])]
    if kind == "comparator" and parts[1]["type"] == "literal" and node["value"] in ("eq", "ne"):
        return [(value == parts[1]["value"]) == (node["value"] == "eq") for value in _values(values, parts[0])]
    if kind in ("or_expression", "and_expression"):
        found = _values(values, parts[0])
        rest = [at for at, value in enumerate(found) if (value is not None and is_true(value)) == (kind[0] == "a")]
        for at, value in zip(rest, _values([values[at] for at in rest], parts[1]), strict=True):
            found[at] = value
        return found
    from jmespath.visitor import TreeInterpreter

    visit = TreeInterpreter().visit

    def found_in(value: Any) -> Any:
        try:
            return visit(node, value)
        except (TypeError, ValueError):
            return None

    return [None if value is None else found_in(value) for value in values]


def within(records: Sequence[dict[str, Any]]) -> dict[str, list[Any]]:
    """The lists and objects that these hold, by name."""
    below = defaultdict(list)
    for name, value in [item for record in records for item in record.items() if type(item[1]) in (list, dict)]:
        below[name].append(value)
    return below


def unread(named: dict[str, list[Any]], read: Container[int]) -> Iterator[tuple[str, Any]]:
    """The name and text of each object that says who wrote what, at any depth, but for those whose `id()` was read."""
    waiting = list(named.items())
    while waiting:
        name, values = waiting.pop()
        if _ASIDE.search(name):
            continue
        if items := [item for value in values if type(value) is list for item in value]:
            waiting.append((name, items))
        records = [value for value in values if type(value) is dict and id(value) not in read]
        waiting += within(records).items()
        names = set().union(*records)
        who, said = set(filter(_WHO.search, names)), sorted(filter(_SAID.search, names))
        for record in [record for record in records if not who.isdisjoint(record)] if who and said else ():
            texts = [value_at(t, "text || content || body") if type(t) is dict else t for t in map(record.get, said)]
            yield from [(name[:40], text) for text in texts if is_prose(text)][:1]


def is_prose(text: Any) -> bool:
    return type(text) is str and len(text) > 3 and (" " in text.strip() or not text.isascii())
