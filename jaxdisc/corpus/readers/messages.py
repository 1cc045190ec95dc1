"""JSON with lists of messages somewhere, read by the layout that explains most of them."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

from jaxdisc.corpus.io.files import File
from jaxdisc.corpus.readers.json_layouts import USUAL, JsonLayout, layout_of, unfolded
from jaxdisc.corpus.readers.json_values import paths_in, shown, value_at, values_of
from jaxdisc.corpus.readers.rows import Row, find_columns, has_turns, streams_of, with_time_units
from jaxdisc.corpus.turns import Stream
from jaxdisc.wording import some
from jaxdisc_storage import InputError

_LIST_NAMES = ("messages", "conversation", "conversations", "turns", "utterances", "dialogue", "dialog")
_LIST_NAMES_IF_SPOKEN = ("chat_messages", "audio_segments", "segments", "transcription")
_ID_NAMES = ("id", "conversation_id", "dialogue_id", "title", "name")
_PERSON = "name|role|username|display_name|displayName|nickname"
_SAMPLE = 20  # messages
# Its place, the record that holds its list under a usual name, and each message with its own place
_Conversation = tuple[str, dict[str, Any], Iterator[tuple[str, Any]]]


class NoMessagesError(InputError):
    """Sound JSON, but no conversation: an export's folder holds such files too."""


def read_messages(file: File) -> Iterator[Stream]:
    reader = _Reader(file)
    conversations = reader.conversations()
    first = list(islice(conversations, 2))
    for number, conversation in enumerate(chain(first, conversations), 1):
        yield from reader.streams(conversation, file.id if len(first) == 1 else f"{file.id}-{number}")
    if reader.first and reader.unseen:
        raise reader.refusal(*reader.first, reader.unseen)


class _Reader:
    def __init__(self, file: File) -> None:
        self.file = file
        self.first: tuple[str, Any] | None = None  # message, with its place
        self.unseen = [field for field in ("speaker", "text") if file.options.columns.get(field) != ""]
        self._plans: dict[tuple[str, tuple[str, ...]], dict[str, str | tuple[str]]] = {}

    def conversations(self) -> Iterator[_Conversation]:
        """Messages that stand alone on their lines make one together."""
        values = values_of(self.file)
        first = list(islice(values, 2))
        for line, value in chain(first, values):
            found = list(self._found_in(value, f"line {line}" if len(first) > 1 else ""))
            if not found and value is first[0][1] and isinstance(value, dict):
                yield "", {}, ((f"line {at}", message) for at, message in chain(first, values))
                return
            if value != []:
                yield from found or [_listed(f"line {line}", {}, value if isinstance(value, list) else [value])]

    def _found_in(self, value: Any, where: str, depth: int = 6) -> Iterator[_Conversation]:
        messages = self._own_messages(value)
        if messages is not None and not any(map(self._holds_messages, messages[:1])):
            yield _listed(where, value, messages)
        elif depth and isinstance(value, dict) and (messages or not self._is_message(value)):
            for name in [name for name in value if "word" not in name.lower()]:
                yield from self._found_in(value[name], f"{where} {name[:40]}".lstrip(), depth - 1)
        elif isinstance(value, list) and any(map(self._is_message, value[:_SAMPLE])):
            yield _listed(where, {}, value)
        elif depth and isinstance(value, list):
            records = {f"{where} record {number}".lstrip(): item for number, item in enumerate(value, 1)}
            found = {place: list(self._found_in(item, place, depth - 1)) for place, item in records.items()}
            for place, own in found.items() if any(found.values()) else ():
                yield from own or [_listed(place, {}, [])]

    def _own_messages(self, record: Any) -> list[Any] | None:
        if not isinstance(record, dict):
            return None
        lists = {name.strip().lower(): value for name, value in record.items() if isinstance(value, list)}
        for name in _LIST_NAMES + _LIST_NAMES_IF_SPOKEN:
            if name in lists and (name in _LIST_NAMES or "text" in self._plan(USUAL, value_at(lists[name], "0"))):
                return lists[name]
        return unfolded(record)

    def _holds_messages(self, value: Any) -> bool:
        return isinstance(value, list) or self._own_messages(value) is not None

    def _is_message(self, value: Any) -> bool:
        fits = has_turns(self._plan(USUAL, value)) or layout_of({}, [value]) is not USUAL
        return fits and not self._holds_messages(value) and value.keys() != {"name", "value"}

    def streams(self, conversation: _Conversation, id: str) -> Iterator[Stream]:
        where, record, messages = conversation
        if not (sample := list(islice(messages, _SAMPLE))):
            self.file.count("skipped {conversation} without a message", where or "line 1")
        self.first = self.first or next(iter(sample), None)
        layout = layout_of(record, [message for _, message in sample])
        grouped = all("dialogue" in self._plan(layout, m) for _, m in sample)  # a chat model's own have a `channel`
        rows: Iterable[Row] = self._rows(layout, chain(sample, messages), grouped)
        if layout.newest_first:
            rows = reversed(list(rows))
            rows = sorted(rows, key=lambda row: row[1].get("milliseconds") or row[1].get("time", ""))
        fields = {name.lower(): str(value).strip() for name, value in record.items() if type(value) in (str, int)}
        id = next(filter(None, map(fields.get, _ID_NAMES)), id)
        yield from streams_of(self.file, rows, _ungarbled(id) if layout.garbled else id, fields.get("split"))
        if record and self.unseen == ["speaker"] and "speaker" not in self.file.options.columns:
            self.unseen.clear()  # the list's name says what it is, and a recording may name nobody

    def _rows(self, layout: JsonLayout, messages: Iterable[tuple[str, Any]], grouped: bool) -> Iterator[Row]:
        openers: dict[str, str] = {}  # of threads
        for where, message in messages:
            if layout.notices and layout.is_notice(message):
                self.file.count("skipped {notice} of the program's own", where)
                continue
            cells = self._cells(layout, message, where)
            if not grouped:
                cells.pop("dialogue", None)
            if "thread" in cells and openers.setdefault(cells["thread"], cells.get("id", "")) != cells.get("id"):
                cells["reply_to"] = openers[cells["thread"]]
            if layout.markup and "text" in cells:
                cells["text"] = re.sub(layout.markup, "", cells["text"])
            if layout.milliseconds and "time" in cells:
                cells["milliseconds"] = cells.pop("time")
            yield where, {field: _ungarbled(cell) for field, cell in cells.items()} if layout.garbled else cells, 0

    def _cells(self, layout: JsonLayout, message: Any, where: str) -> dict[str, str]:
        plan = self._plan(layout, message)
        if plan.keys().isdisjoint(("speaker", "text", "date", "time", "milliseconds")):
            raise self.refusal(where, message, ["speaker", "text"])
        cells = {}
        for field, path in plan.items():
            value = message[path[0]] if isinstance(path, tuple) else value_at(message, path)
            if type(value) is str and not self.unseen:  # as nearly all are
                cells[field] = value
                continue
            if isinstance(value, list) and field in ("text", "reply_to"):
                value = self._joined(value, where) if field == "text" else " ".join(map(str, value))
            elif isinstance(value, dict) and field == "speaker":
                value = value_at(value, _PERSON) or value
            if type(value) in (str, int, float):
                cells[field] = str(value)
                if field in self.unseen and (field == "speaker" or isinstance(value, str)):
                    self.unseen.remove(field)
            elif value is not None and field in ("speaker", "text"):
                raise self.refusal(where, message, [field])
        return cells

    def _plan(self, layout: JsonLayout, message: Any) -> dict[str, str | tuple[str]]:
        """Each field's path, or its name in a tuple. It depends only on which fields have a value."""
        fields = message.items() if isinstance(message, dict) else ()
        names = tuple([name for name, value in fields if value is not None and value != "" and value == value])
        if (plan := self._plans.get((layout.marks, names))) is None:
            options = self.file.options
            header = sorted(names, key=lambda name: not name.islower())  # exact names win
            columns = find_columns(header, options)
            plan = {field: (header[at],) for field, at in with_time_units(columns, header).items()}
            plan |= {field: path for field, path in layout.paths.items() if field not in options.columns}
            nested = {field: str(name) for field, name in options.columns.items() if field not in columns}
            plan |= {field: name.replace(".", "/") for field, name in nested.items() if name.split(".")[0] in names}
            self._plans[layout.marks, names] = plan
        return plan

    def _joined(self, parts: list[Any], where: str) -> str:
        """A chat model's parts are paragraphs; where plain strings stand among them, they are pieces of a line."""
        texts = [part.get("text") if isinstance(part, dict) else part for part in parts]
        for part in [part for part, text in zip(parts, texts, strict=True) if not isinstance(text, str)]:
            self.file.count("skipped {part} without text", f"{shown(part)} in {where}")
        joint = "" if any(isinstance(part, str) for part in parts) else "\n"
        return joint.join(text for text in texts if isinstance(text, str))

    def refusal(self, where: str, message: Any, fields: list[str]) -> InputError:
        error = NoMessagesError if self.unseen else InputError
        if not (paths := list(paths_in(message))):
            return error(f'{self.file.name}, {where} is {shown(message)}. Write {{"role": "user", "content": "hi"}}.')
        given = self.file.options.columns
        wanted = " and no ".join(f"field {given[field]!r}" if field in given else field for field in fields)
        flags = " ".join(f"--column {field}=NAME" for field in fields if field not in given)
        cure = f"Say which is what: {flags}" if flags else "Choose from those"
        return error(f"{self.file.name}, {where} has no {wanted} among the fields {some(paths, 20)}. {cure}.")


def _listed(where: str, record: dict[str, Any], messages: list[Any]) -> _Conversation:
    return where, record, ((f"{where} message {n}".lstrip(), message) for n, message in enumerate(messages, 1))


def _ungarbled(text: str) -> str:
    with suppress(UnicodeError):
        return text.encode("latin-1").decode()
    return text
