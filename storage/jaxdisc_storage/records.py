"""`Dialogue.to_record`'s form as typed structs, which JSON is parsed into and written from many times as fast."""

import codecs
import re
from collections.abc import Sequence
from json.encoder import encode_basestring_ascii
from sys import float_info
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, json

from jaxdisc_storage.dialogue import GUESS, LABEL, Link, Unit

_Name = Annotated[str, Meta(min_length=1)]
_Index = Annotated[int, Meta(ge=0)]
_Time = _Name | int | Annotated[float, Meta(ge=-float_info.max, le=float_info.max)] | None
_UNESCAPED = re.compile(r'[^"\\\n]*')


class Edu(Struct, gc=False, omit_defaults=True, forbid_unknown_fields=True):
    speaker: str
    text: str
    time: _Time = None
    at: _Time = None
    source_id: _Name | None = None
    bot: bool = False
    thread: int | None = None
    index: int | None = None
    asks: bool | None = None
    speechturn: Any = None  # STAC's, which is not read


class Relation(Struct, gc=False, omit_defaults=True, forbid_unknown_fields=True):
    x: _Index
    y: _Index
    type: _Name | None = None
    confidence: Annotated[float, Meta(ge=0, le=1)] | None = None
    origin: Literal["label", "file", "guess"] | None = None
    given: bool = False


class Record(Struct, gc=False, omit_defaults=True, forbid_unknown_fields=True):
    id: str
    split: str = ""
    edus: list[Edu] | None = None
    relations: list[Relation] | None = None
    labelled: Sequence[_Index] | None = None
    url_template: _Name | None = None


def edus_of(units: Sequence[Unit], threads: Sequence[int], indexes: Sequence[int], asks: Sequence[bool]) -> list[Edu]:
    """Each of the other lists may be empty."""
    if len(threads):
        pairs = zip(units, threads)  # noqa: B905
        edus = [Edu(u.speaker, u.text, u.time, u.at, u.source_id, u.bot, thread) for u, thread in pairs]
    else:
        edus = [Edu(u.speaker, u.text, u.time, u.at, u.source_id, u.bot) for u in units]
    for edu, index in zip(edus, indexes, strict=True) if len(indexes) else ():
        edu.index = index
    for edu, asking in zip(edus, asks, strict=True) if len(asks) else ():
        edu.asks = asking
    return edus


def relations_of(links: Sequence[Link], mark_given: bool = False) -> list[Relation]:
    return [
        Relation(
            k.parent,
            k.dependent,
            k.type,
            k.confidence,
            None if k.origin == (LABEL if k.confidence is None else GUESS) else k.origin,  # type: ignore[arg-type]
            mark_given and k.origin != GUESS,
        )
        for k in links
    ]


def json_lines(values: Sequence[Any]) -> str:
    """In ASCII, so that no terminal heeds a text's control codes and no reader takes U+2028 for a line's end."""
    text = _encode_lines(values).decode()
    return (text if text.isascii() else text.encode("ascii", "jaxdisc-json").decode()).replace("\x7f", "\\u007f")


def _escaped(error: Any) -> tuple[str, int]:
    run = _UNESCAPED.match(error.object, error.start)
    assert run
    return encode_basestring_ascii(run[0])[1:-1], run.end()


codecs.register_error("jaxdisc-json", _escaped)
_encode_lines = json.Encoder(enc_hook=lambda value: str(value) if isinstance(value, str) else value.item()).encode_lines
