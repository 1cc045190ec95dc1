"""JSON with lists of messages somewhere, read by the layout that explains most of them."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import accumulate, chain, count, groupby, islice
from typing import Any, NamedTuple

import msgspec

from jaxdisc.corpus.clock import plain_ats
from jaxdisc.corpus.io.files import File
from jaxdisc.corpus.origin import Place, worded
from jaxdisc.corpus.readers.json_layouts import USUAL, WORD_LISTS, WORDS, JsonLayout, layout_of, unfolded
from jaxdisc.corpus.readers.json_paths import is_true, unread, value_at, values_at, within
from jaxdisc.corpus.readers.json_values import number_of, paths_in, shown, values_of
from jaxdisc.corpus.readers.markup import from_html
from jaxdisc.corpus.readers.rows import BATCH, Rows, find_columns, has_turns, streams_of, usual_columns, with_time_units
from jaxdisc.corpus.times import seconds_of
from jaxdisc.corpus.turns import People, Reply, Stream, Turn, after_parents
from jaxdisc.wording import some
from jaxdisc_storage import InputError

_LIST_NAMES = ("messages", "conversation", "conversations", "turns", "utterances", "dialogue", "dialog", "messagelist")
_LIST_NAMES_IF_SPOKEN = ("chat_messages", "audio_segments", "segments", "transcription")
_ID_NAMES = ("id", "conversation_id", "dialogue_id", "title", "name")
_NESTED = re.compile(r"(?i)(?P<linked>repl(y|ies)|children|answers|responses|thread)$|comments$|reviews$")
_WITHIN = {  # where a field's value is an object
    "speaker": "name || role || username || display_name || displayName || nickname || login || full_name",
    "text": "text || content || body",
    "replies": "nodes || edges[].node || data.children || data || comments",
}
_TEXTS = ("text", "html", "pieces", "lines", "word")
_FEW = 2_000  # texts, each of which can be sought in all the others
_SAMPLE = 20  # messages


class NoMessagesError(InputError):
    """Sound JSON, but no conversation: an export's folder holds such files too."""


class Conversation(NamedTuple):
    place: str
    record: dict[str, Any]  # that holds its list under a usual name
    messages: Iterable[tuple[Place, Any]]
    layout: JsonLayout | None = None  # where its messages need not show it
    listed: Sequence[Any] = ()


def read_parquet(file: File) -> Iterator[Stream]:
    """Its rows are read as JSON's objects are, since they too may hold whole conversations."""
    return read_messages(file, parquet_rows(file))


def parquet_rows(file: File) -> Iterator[tuple[str, dict[str, Any]]]:
    try:
        from pyarrow import ArrowException, parquet
    except ImportError:
        raise InputError(f"{file.name} is Parquet, which needs pyarrow: install jaxdisc's `parquet` extra.") from None
    try:
        with file.open() as stream:
            batches = (batch.to_pylist() for batch in parquet.ParquetFile(stream).iter_batches(BATCH))
            rows = (row for batch in batches for row in msgspec.to_builtins(batch, enc_hook=str))
            yield from ((f"row {number}", row) for number, row in enumerate(rows, 1))
    except (ArrowException, OSError, OverflowError, UnicodeError) as error:
        raise InputError(f"{file.name} is no sound Parquet ({error!s:.200}). Write it again.") from None


def read_messages(file: File, values: Iterator[tuple[Place, Any]] | None = None) -> Iterator[Stream]:
    reader = MessageReader(file)
    conversations = reader.conversations(values or values_of(file))
    first = list(islice(conversations, 2))
    for number, conversation in enumerate(chain(first, conversations), 1):
        yield from reader.streams(conversation, file.id if len(first) == 1 else f"{file.id}-{number}")
    if reader.first and reader.unseen:
        raise reader.refusal(*reader.first, reader.unseen)


class MessageReader:
    def __init__(self, file: File) -> None:
        self.file = file
        self.people = People()
        self.first: tuple[Place, Any] | None = None  # message, with its place
        self.unseen = [field for field in ("speaker", "text") if file.options.columns.get(field) != ""]
        self._plans: dict[tuple[str, ...], dict[str, list[str]]] = {}
        self._start()

    def _start(self) -> None:
        """What is learnt of one conversation while it is read."""
        self._numbers = count(1)
        self._threads: dict[str, str] = {}  # by a message's id
        self._notices: set[str] = set()
        self._urls: set[str] = set()
        self._nested = False

    def conversations(self, values: Iterator[tuple[Place, Any]]) -> Iterator[Conversation]:
        """Messages that stand alone on their lines make one together."""
        first = list(islice(values, 2))
        for line, value in chain(first, values):
            found = list(self._found_in(value, worded(line) if len(first) > 1 else ""))
            if not found and value is first[0][1] and isinstance(value, dict):
                yield Conversation("", {}, chain(first, values))
                return
            if found and not any(own is value for own in found[0].listed[:1]):
                rest = within([value]) if type(value) is dict else {"": [value]}
                if rest := {name: own for name, own in rest.items() if own[0] is not found[0].listed}:
                    self._check(rest, [message for own in found for message in own.listed])
            if value != []:
                yield from found or [_listed(worded(line), {}, value if isinstance(value, list) else [value])]

    def _found_in(self, value: Any, where: str, depth: int = 6) -> Iterator[Conversation]:
        messages = self._own_messages(value)
        if isinstance(value, list) and len(value) == 2 and values_at(value, "kind") == ["Listing"] * 2:
            yield _listed(where, {}, value_at(value, "[].data.children[]"))  # Reddit's post, and its comments
        elif messages is not None and not any(own is not value and self._holds_messages(own) for own in messages[:1]):
            yield _listed(where, value, messages)
        elif depth and isinstance(value, dict) and (messages or not self._is_message(value)):
            named = {name: own for name, own in value.items() if not re.search("(?i)word|token|^alternatives", name)}
            if len(named) > 1 and all(map(self._is_message, named.values())):  # by their ids
                yield _listed(where, {}, list(named.values()))
                return
            below = (self._found_in(own, f"{where} {name[:40]}".lstrip(), depth - 1) for name, own in named.items())
            yield from list(chain.from_iterable(below)) or self._words_in(value, where)
        elif isinstance(value, list) and any(map(self._is_message, value[:_SAMPLE])):
            yield _listed(where, {}, value)
        elif depth and isinstance(value, list):
            records = {f"{where} record {number}".lstrip(): item for number, item in enumerate(value, 1)}
            found = {place: list(self._found_in(item, place, depth - 1)) for place, item in records.items()}
            for place, own in found.items() if any(found.values()) else ():
                yield from own or [_listed(place, {}, [])]

    def _words_in(self, record: dict[str, Any], where: str) -> Iterator[Conversation]:
        words = value_at(record, WORD_LISTS) if record.keys() & {"results", "words", "tokens"} else None
        if isinstance(words, list) and any(map(is_true, values_at(words, WORDS.paths["speaker"]))):
            yield _listed(where, record, words)._replace(layout=WORDS)

    def _own_messages(self, record: Any) -> list[Any] | None:
        if not isinstance(record, dict):
            return None
        lists = {name.strip().lower(): value for name, value in record.items() if isinstance(value, list)}
        for name in _LIST_NAMES + _LIST_NAMES_IF_SPOKEN if lists else ():
            if name in lists and (name in _LIST_NAMES or "text" in self._plan(lists[name][:1])):
                return lists[name]
        return unfolded(record)

    def _holds_messages(self, value: Any) -> bool:
        return isinstance(value, list) or self._own_messages(value) is not None

    def _is_message(self, value: Any) -> bool:
        fits = isinstance(value, dict) and (has_turns(self._plan([value])) or layout_of({}, [value]) is not USUAL)
        return fits and not self._holds_messages(value) and value.keys() != {"name", "value"}

    def streams(self, conversation: Conversation, id: str) -> Iterator[Stream]:
        where, record, listed, layout, _ = conversation
        messages = iter(listed)
        if not (sample := list(islice(messages, _SAMPLE))):
            self.file.count("skipped {conversation} without a message", where or "line 1")
        self.first = self.first or next(iter(sample), None)
        layout = layout or layout_of(record, [message for _, message in sample])
        # A chat model's own messages have a `channel`, and so have a recording's.
        grouped = "dialogue" in layout.paths or all(self._names_its_dialogue(message) for _, message in sample)
        fields = {name.lower(): str(value).strip() for name, value in record.items() if type(value) in (str, int)}
        id = next(filter(None, map(fields.get, (layout.title, *_ID_NAMES))), id)
        self._start()
        messages = chain(sample, messages)
        batches = iter(lambda: list(islice(messages, BATCH)), [])
        rows = filter(None, (self._rows(layout, record, batch, grouped) for batch in batches))
        id = _ungarbled(id) if layout.garbled else id
        for stream in streams_of(self.file, rows, id, fields.get("split"), partial(self._arrange, layout)):
            stream.url_template = next(iter(self._urls)) if len(self._urls) == 1 else None
            stream.unordered = stream.unordered and layout is USUAL
            yield stream
        if record and self.unseen == ["speaker"] and "speaker" not in self.file.options.columns:
            self.unseen.clear()  # the list's name says what it is, and a recording may name nobody

    def _names_its_dialogue(self, message: Any) -> bool:
        names = self._plan([message]).get("dialogue")
        return bool(names) and not (names == ["channel"] and message["channel"] in (0, 1))

    def _rows(self, layout: JsonLayout, record: dict[str, Any], batch: list[Any], grouped: bool) -> Rows | None:
        batch = _unwrapped(layout, batch)
        objects = [message for _, message in batch if type(message) is dict]
        parents: dict[int, tuple[Any, bool]] = {}
        if not {list, dict}.isdisjoint(map(type, chain.from_iterable(map(dict.values, objects)))):
            batch = self._with_replies(layout, batch, parents)
            objects = [message for _, message in batch if type(message) is dict]
            self._check(within(objects), objects)
        if not (batch := self._without_notices(layout, batch)):
            return None
        places, messages = zip(*batch, strict=True)
        cells = self._cells(layout, places, messages)
        if not grouped or not any(cells.get("dialogue", ())):
            cells.pop("dialogue", None)
        if parents or layout is not USUAL:
            self._link(layout, cells, messages, parents)
            self._unmark(layout, cells, messages)
        for at in (0, -1) if layout.url else ():
            if type(messages[at]) is dict and type(url := value_at(messages[at] | record, layout.url)) is str:
                self._urls.add(url if "{" in url else url.replace(cells["id"][at], "{id}"))
        return Rows(places, cells)

    def _with_replies(self, layout: JsonLayout, batch: list[Any], parents: dict[int, tuple[Any, bool]]) -> list[Any]:
        """Each message before those within it. `parents` says by their `id()` where they lay, and if they reply."""
        names = set().union(*(message for _, message in batch if type(message) is dict))
        if not any(map(_NESTED.search, names)):
            return batch
        flat = []
        waiting = batch[::-1]
        while waiting:
            flat.append(waiting.pop())
            place, message = flat[-1]
            for name in message if type(message) is dict else ():
                if type(own := message[name]) in (list, dict) and own and (nested := _NESTED.search(name)):
                    own = value_at(own, _WITHIN["replies"]) if type(own) is dict else own
                    if type(own) is list and any(map(self._is_message, own[:_SAMPLE])):
                        below = _unwrapped(layout, [(place, reply) for reply in own])
                        parents |= {id(reply): (message, bool(nested["linked"])) for _, reply in below}
                        waiting += reversed(below)
        self._nested = self._nested or bool(parents)
        return flat

    def _without_notices(self, layout: JsonLayout, batch: list[Any]) -> list[Any]:
        for path, pattern in layout.notices.items():
            values = values_at([message for _, message in batch], path)
            marks = {mark for mark in set(map(str, values)) - {"None"} if re.fullmatch(pattern, mark)}
            for place, message in [item for item, value in zip(batch, values, strict=True) if str(value) in marks]:
                self.file.count("skipped {notice} of the program's own", place)
                self._notices.add(str(value_at(message, layout.paths.get("id", "id"))))
            batch = [item for item, value in zip(batch, values, strict=True) if str(value) not in marks]
        return batch

    def _check(self, named: dict[str, list[Any]], read: list[Any]) -> None:
        """Counts the messages that these hold beside those that are read, unless they only repeat a text."""
        if found := list(unread(named, set(map(id, read)))):
            parts = [own for message in read for own in (message, value_at(message, "message || body || content"))]
            texts = {text for own in parts if type(own) is dict for text in own.values() if type(text) is str}
            whole = " ".join(texts) if len(found) < _FEW else ""  # in which a summary's sentences lie
            for name, text in found:
                if text not in texts and text not in whole:
                    self.file.count_unread(f"{text[:30]!r} in {name!r}")

    def _cells(self, layout: JsonLayout, places: Sequence[Place], messages: Sequence[Any]) -> dict[str, Sequence[str]]:
        given = self.file.options.columns
        objects = [message if type(message) is dict else {} for message in messages]
        columns: dict[str, list[Any]] = {}
        for field, (name, *others) in self._plan(objects).items():
            if field in given or field not in layout.paths:
                columns[field] = values = [message.get(name) for message in objects]
                for other in others:
                    values[:] = [own if is_true(own) else m.get(other) for own, m in zip(values, objects, strict=True)]
        for field, path in layout.paths.items():
            if path and ("text" if field in _TEXTS else field) not in given:
                columns[field] = values_at(objects, path)
        for field, path in zip(given, map(str, given.values()), strict=True):
            if field not in columns and "." in path:
                steps = (f"[{step}]" if step.isdecimal() else f".{json.dumps(step)}" for step in path.split("."))
                columns[field] = values_at(objects, "@" + "".join(steps))
        if "text" not in given and columns.keys() & {"pieces", "lines", "word"}:
            columns.pop("text", None)

        cells: dict[str, Any] = {}
        for field, values in columns.items():
            own = "text" if field in _TEXTS else field
            kinds = set(map(type, values))
            if own in self.unseen and kinds & ({str, list, dict} if own == "text" else {str, int, float, dict}):
                self.unseen.remove(own)
            if not kinds <= {str, type(None)}:
                values = list(map(partial(self._cell, field), values, places, messages))
            cells["text" if field in ("pieces", "lines") else field] = (
                values if kinds == {str} else [v or "" for v in values]
            )
        if layout is USUAL and not all(cells.get("text", [""])):
            for place, message in zip(places, messages, strict=True):
                if self._plan([message]).keys().isdisjoint(("speaker", "text", "word", "date", "time", "milliseconds")):
                    raise self.refusal(place, message, ["speaker", "text"])
        return cells

    def _cell(self, field: str, value: Any, place: Place, message: Any) -> str:
        if type(value) is dict and field in _WITHIN:
            value = value_at(value, _WITHIN[field]) or value
        elif type(value) is dict and field == "time":  # a duration of Google's
            value = number_of(value.get("seconds", 0)) + number_of(value.get("nanos", 0)) / 1e9
        if type(value) is list and field in (*_TEXTS, "reply_to"):
            return " ".join(map(str, value)) if field == "reply_to" else self._joined(value, place, field)
        if type(value) in (list, dict) and field in _WITHIN:
            self.unseen += [field] * (field not in self.unseen and self.first == (place, message))
            raise self.refusal(place, message, [field])
        return str(value) if value == value and (type(value) in (str, int, float) or value is True) else ""

    def _plan(self, messages: Sequence[Any]) -> dict[str, list[str]]:
        """The names that hold each field, the surest first. It depends only on which have a value."""
        objects = [message for message in messages if type(message) is dict]
        first = objects[0] if objects else {}
        names = tuple([n for n in set().union(*objects) if first.get(n) or any(is_true(m.get(n)) for m in objects)])
        if (plan := self._plans.get(names)) is None:
            header = sorted(names, key=lambda name: (not name.islower(), name))  # exact names win
            columns = with_time_units(find_columns(header, self.file.options), header)
            plan = self._plans[names] = {field: [header[at]] for field, at in columns.items()}
            for field in plan.keys() & {"speaker", "text", "id", "reply_to", "time"} - {*self.file.options.columns}:
                plan[field] += [header[at] for at in usual_columns(header, field) if at not in columns.values()]
        if len(ids := plan.get("id", [])) > 1:  # one that few have is the id of another message
            return plan | {"id": [max(ids, key=lambda name: sum(name in message for message in objects))]}
        return plan

    def _link(
        self, layout: JsonLayout, cells: dict[str, Any], messages: Sequence[Any], parents: dict[int, tuple[Any, bool]]
    ) -> None:
        empty = [""] * len(messages)
        ids = cells["id"] = [own or str(n) for own, n in zip(cells.get("id", empty), self._numbers, strict=False)]
        replies = cells["reply_to"] = [to if to not in self._notices else "" for to in cells.get("reply_to", empty)]
        rows = {id(message): at for at, message in enumerate(messages)} if parents else {}
        for at, message in enumerate(messages if parents else ()):
            holder, is_reply = parents.get(id(message), (None, False))
            if (above := rows.get(id(holder))) is not None:
                replies[at] = replies[at] or ids[above] * is_reply
                if "dialogue" in cells:
                    cells["dialogue"][at] = cells["dialogue"][above]
        field, pattern = layout.quote or ("", "")
        for at, cell in enumerate(cells.get(field, ())):
            if quote := re.search(pattern, cell):
                replies[at] = quote[1]
                cells[field][at] = cell if field == "id" else cell.replace(quote[0], "")
        self._threads |= {own: thread for own, thread in zip(ids, cells.pop("thread", ()), strict=False) if thread}

    def _unmark(self, layout: JsonLayout, cells: dict[str, Any], messages: Sequence[Any]) -> None:
        if "person" in layout.paths and "speaker" in cells and "speaker" not in self.file.options.columns:
            for _ in range(2):  # a later message may have the name that an earlier one lacks
                cells["speaker"] = list(map(self.people.name, cells["person"], cells["speaker"]))
            del cells["person"]
        for pairs in filter(None, values_at(messages, layout.mentions) if layout.mentions else ()):
            for person, name in pairs if type(pairs) is list else ():
                self.people.names.setdefault(str(person), str(name or person))
        if "html" in cells:
            texts = zip(cells.pop("html"), cells.get("text") or [""] * len(messages), strict=True)
            cells["text"] = [from_html(html) if html else text for html, text in texts]
        if layout.unmarked and "text" in cells:
            cells["text"] = [layout.unmarked(text, self.people) for text in cells["text"]]
        if layout.ticks and "time" in cells:
            cells["milliseconds"] = [own and f"{number_of(own) * 1000 / layout.ticks:f}" for own in cells.pop("time")]
        if "bot" in layout.paths:
            cells["bot"] = [own and "true" for own in cells["bot"]]
        for field in cells if layout.garbled else ():
            cells[field] = list(map(_ungarbled, cells[field]))

    def _arrange(self, layout: JsonLayout, turns: list[Turn]) -> None:
        """By time, each message once and as last edited, and a thread's replies below its first message."""
        if (self._nested or not layout.in_order) and (ats := plain_ats([turn.time for turn in turns])):
            line = list(accumulate(seconds_of(ats), lambda last, own: own if own == own else last, initial=-math.inf))
            order = range(len(turns))[:: -1 if line[1] > line[-1] else 1]
            turns[:] = after_parents([turns[number] for number in sorted(order, key=line[1:].__getitem__)])
        if layout is USUAL:
            return
        firsts: dict[tuple[str, str], Turn] = {}
        for turn in turns:
            firsts.setdefault((turn.id, turn.speaker), turn).text = turn.text
        turns[:] = firsts.values()
        ids = {turn.id for turn in turns}
        openers: dict[str, str] = {}  # of threads whose first message is not here
        for turn in turns if self._threads else ():
            if (thread := self._threads.get(turn.id)) and not (turn.replies and turn.replies[0].to in ids):
                opener = thread if thread in ids else openers.setdefault(thread, turn.id)
                turn.replies = None if opener == turn.id else (Reply(opener),)

    def _joined(self, parts: list[Any], place: Place, field: str) -> str:
        """A chat model's parts are paragraphs; where plain strings stand among them, they are pieces of a line."""
        texts = [part.get("text") if isinstance(part, dict) else part for part in parts]
        for part in [part for part, text in zip(parts, texts, strict=True) if part and not isinstance(text, str)]:
            self.file.count("skipped {part} without text", f"{shown(part)} in {worded(place)}")
        if field == "pieces" or (field == "text" and any(isinstance(part, str) for part in parts)):
            return "".join(text for text in texts if isinstance(text, str))
        return "\n".join(text for text, _ in groupby(texts) if isinstance(text, str))

    def refusal(self, place: Place, message: Any, fields: list[str]) -> InputError:
        error = NoMessagesError if self.unseen else InputError
        where = f"{self.file.name}, {worded(place)}"
        if not (paths := list(paths_in(message))):
            return error(f'{where} is {shown(message)}. Write {{"role": "user", "content": "hi"}}.')
        given = self.file.options.columns
        wanted = " and no ".join(f"field {given[field]!r}" if field in given else field for field in fields)
        flags = " ".join(f"--column {field}=NAME" for field in fields if field not in given)
        cure = f"Say which is what: {flags}" if flags else "Choose from those"
        return error(f"{where} has no {wanted} among the fields {some(paths, 20)}. {cure}.")


def _listed(where: str, record: dict[str, Any], messages: list[Any]) -> Conversation:
    start = f"{where} message".lstrip()
    return Conversation(where, record, ((f"{start} {n}", own) for n, own in enumerate(messages, 1)), None, messages)


def _unwrapped(layout: JsonLayout, batch: list[Any]) -> list[Any]:
    if not layout.inner:
        return batch
    found = zip(batch, values_at([item for _, item in batch], layout.inner), strict=True)
    return [(at, own) for (at, _), inner in found for own in (inner if type(inner) is list else [inner]) if own]


def _ungarbled(text: str) -> str:
    with suppress(UnicodeError):
        return text.encode("latin-1").decode()
    return text
