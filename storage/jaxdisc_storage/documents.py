"""A store's JSON documents, which are believed only once they follow their schemas."""

import hashlib
import json
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import Any

import fastjsonschema

from jaxdisc_storage.errors import DamageError

METADATA = "zarr.json"
MAX_DOCUMENT = 2**28  # bytes: the manifest of some millions of dialogues
_STRICT = json.JSONEncoder(ensure_ascii=False, allow_nan=False, check_circular=False)


def encoded(document: Any) -> bytes:
    """A JSON document's canonical form."""
    return json.dumps(document, sort_keys=True, separators=(",", ":")).encode()


def digest(document: Any) -> str:
    return hashlib.sha256(encoded(document)).hexdigest()


def group(**attributes: Any) -> dict[str, Any]:
    """The `zarr.json` of a group."""
    return {"zarr_format": 3, "node_type": "group", "attributes": attributes}


def parse(data: bytes, file: object) -> Any:
    if len(data) >= MAX_DOCUMENT:
        raise DamageError(file, f"it is over the limit of {MAX_DOCUMENT >> 20} MiB")
    try:
        return json.loads(data)
    except (ValueError, RecursionError) as error:
        raise DamageError(file, f"it is no JSON ({error})") from error


def attribute(document: Any, name: str) -> Any:
    """An attribute of a group, or None."""
    attributes = document.get("attributes") if isinstance(document, dict) else None
    return attributes.get(name) if isinstance(attributes, dict) else None


def breach(schema: str, document: Any) -> str | None:
    """How `document` breaks one of the schemas, if it does."""
    # The validator that tells more takes twice as long to compile, and a sound store never needs it.
    if _complaint(schema, document, detailed=False) and (complaint := _complaint(schema, document, detailed=True)):
        return complaint.replace("data", f"its {schema}", 1)[:200]
    try:
        _STRICT.encode(document).encode()
    except (ValueError, RecursionError):  # which Python's parser lets through
        return f"its {schema} has text that is not Unicode, a number that is not finite, or too deep a nesting"
    return None


def _complaint(schema: str, document: Any, detailed: bool) -> str | None:
    try:
        _validator(schema, detailed)(document)
    except fastjsonschema.JsonSchemaValueException as error:
        return error.message
    return None


@cache
def _validator(schema: str, detailed: bool) -> Callable[[Any], Any]:
    definition = json.loads(files(__package__).joinpath(f"schemas/{schema}.json").read_bytes())
    return fastjsonschema.compile(definition, detailed_exceptions=detailed)
