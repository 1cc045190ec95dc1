"""A parser's file: safetensors of float16, with all else as JSON in the header. docs/development.md describes it."""

import hashlib
import json
import os
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from jaxdisc.parser.features.tables import UnknownCueError
from jaxdisc.parser.older_files import MIGRATIONS
from jaxdisc_storage import InputError
from jaxdisc_storage.atomic import written_whole

KEY = "jaxdisc_parser"
VERSION = 4

Kinds = Mapping[str, Any]  # the classes that a file may hold, by the names that it gives them


def as_saved(values: Any) -> np.ndarray:
    """Rounded as in the file, so that a parser gives the same links before and after it is saved."""
    return np.asarray(values).astype(np.float16).astype(np.float32)


def write(path: str | os.PathLike[str], parser: object, kinds: Kinds) -> None:
    from safetensors.numpy import save

    names = {kind: name for name, kind in kinds.items()}
    tensors = {}

    def packed(value: Any, *place: str) -> Any:
        if isinstance(value, np.ndarray):
            tensors[".".join(place)] = np.ascontiguousarray(value, np.float16)
            return {"array": ".".join(place)}
        if type(value) in names:
            members = [field.name for field in fields(value)] if is_dataclass(value) else value._fields
            value = {"kind": names[type(value)]} | {member: getattr(value, member) for member in members}
        if isinstance(value, Mapping):
            return {key: packed(item, *place, key) for key, item in value.items()}
        if isinstance(value, tuple | list):
            return [packed(item, *place, str(number)) for number, item in enumerate(value)]
        return {"function": place[-1]} if callable(value) else value

    facts = {"parser": packed(parser)}
    header = {"version": VERSION, **facts, "checksum": _checksum(facts, tensors)}
    with written_whole(path) as file:
        file.write(save(tensors, {KEY: json.dumps(header)}))


def read(path: str | os.PathLike[str], kinds: Kinds, function: Callable[[str], Any], cure: str) -> Any:
    """Of any version. `function` gives a user's own cue by its name, and `cure` is for a file of another kind."""
    from safetensors import SafetensorError, safe_open

    def unpacked(value: Any) -> Any:
        match value:
            case {"array": str(name)}:
                return tensors[name].astype(np.float32)
            case {"function": str(name)}:
                return function(name)
            case {"kind": str(kind), **members}:
                return kinds[kind](**unpacked(members))
            case dict():
                return {key: unpacked(item) for key, item in value.items()}
            case list():
                return tuple(map(unpacked, value))
        return value

    try:
        with safe_open(path, "numpy") as file:
            [(key, header)] = file.metadata().items()
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        facts = json.loads(header)
        if (version := facts.pop("version")) > VERSION:
            raise InputError(
                f"{path} has format version {version}, and this jaxdisc reads up to {VERSION}. Upgrade it."
            )
        if facts.pop("checksum") != _checksum(facts, tensors):
            raise InputError(f"{path} is damaged: its checksum does not match. Copy or fit it again.")
        return unpacked(facts["parser"] if version == VERSION else MIGRATIONS[key](facts, tensors, ""))
    except InputError:
        raise
    except UnknownCueError as error:
        raise InputError(f"{path} reads the cue '{error}', which this jaxdisc does not have. Upgrade it.") from None
    except (SafetensorError, ValueError, TypeError, KeyError, AttributeError) as error:
        raise InputError(f"{path} is not a parser, or is damaged. {cure}") from error


def _checksum(facts: dict[str, Any], tensors: dict[str, np.ndarray]) -> str:
    shapes = {name: values.shape for name, values in tensors.items()}
    running = hashlib.sha256(json.dumps([facts, shapes], sort_keys=True).encode())
    for name in sorted(tensors):
        running.update(tensors[name].tobytes())
    return running.hexdigest()
