"""The optional libraries that results are handed to."""

from collections.abc import Iterable, Mapping, Sequence
from importlib import import_module
from threading import RLock
from typing import Any

_IMPORTING = RLock()  # a second thread that met one of them half imported would fail


def extra(name: str, purpose: str) -> Any:
    """The module `name`, whose extra has that name too."""
    try:
        with _IMPORTING:
            return import_module(name)
    except ImportError as error:
        raise ImportError(f"`{purpose}` needs {name}: install jaxdisc's `{name}` extra.", name=name) from error


def frame(columns: Sequence[str], rows: Iterable[Sequence[Any] | Mapping[str, Any]]) -> Any:
    """A DataFrame. A row is its cells in order, or by column."""
    table = extra("pandas", "to_frame").DataFrame(list(rows), columns=list(columns))
    return table.astype({"parent": "Int64"}) if "parent" in columns else table


def frame_of(rows: Sequence[Mapping[str, Any]]) -> Any:
    """A DataFrame with every column that any row has."""
    return frame(list({column: None for row in rows for column in row}), rows)
