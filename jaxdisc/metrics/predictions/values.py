"""Single values of a prediction, whichever library or file they come from."""

import ast
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeGuard

from jaxdisc.corpus.readers.json_values import number_of, shown
from jaxdisc.metrics.links import ROOT
from jaxdisc.spreadsheets import unguarded
from jaxdisc_storage import InputError, Link

NOTHING = ("", "none", "null", "nan", "na", "n/a", "<na>", "_", "-")
_PLAIN = (int, str, list, dict, tuple)


def cell_value(text: Any) -> Any:
    """pandas writes a list as Python does."""
    if not isinstance(text, str):
        return text
    if text.startswith("["):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return parse(text)
    return unguarded(text)


def parent_number(value: Any, place: str) -> int:
    return value if type(value) is int else ROOT if is_root(value) else unit_number(value, place)


def unit_number(value: Any, place: str) -> int:
    if type(value) is int:
        return value
    if not (number := number_of(value.replace("−", "-") if isinstance(value, str) else value)).is_integer():
        raise InputError(f"{place}: {shown(value)} is not a unit's number. Give a whole number, or -1 for no parent.")
    return int(number)


def is_root(value: Any) -> bool:
    if type(value) is int:
        return value == ROOT
    return is_scalar(value) and (text_of(value).casefold() in (*NOTHING, "root") or number_of(value) == ROOT)


def id_of(value: Any, place: str) -> str:
    if not (id := text_of(value)):
        raise InputError(f"{place}: the dialogue's id is empty. Give that of the gold dialogue.")
    return id


def text_of(value: Any) -> str:
    """Empty for what is missing. Data frames turn whole numbers into floats, and write nothing as NaN."""
    if type(value) is str and value.isascii():
        return value.strip()
    if isinstance(value := plain(value), float):
        return "" if value != value else str(int(value) if value.is_integer() else value)
    return "" if value is None else str(value).strip().encode(errors="replace").decode()


def plain(value: Any) -> Any:
    """NumPy's, JAX's and PyTorch's arrays and numbers as Python's, and a graph as its edges."""
    if value is None or isinstance(value, _PLAIN):
        return value
    if hasattr(value, "tolist"):
        return value.tolist()
    if hasattr(value, "is_directed"):
        return [{**facts, "x": parent, "y": dependent} for parent, dependent, facts in value.edges(data=True)]
    return list(value) if isinstance(value, set | frozenset | range | Iterator) else value


def is_list(value: Any) -> TypeGuard[Sequence[Any]]:
    return isinstance(value, list | tuple)


def is_scalar(value: Any) -> bool:
    return type(value) in (int, str) or not isinstance(plain(value), list | tuple | Mapping | Link)
