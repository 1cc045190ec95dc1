"""The rows of a table, a DataFrame or a list of messages, as streams of turns."""

import re
import sys
from collections import defaultdict, deque
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import accumulate, compress, count, groupby, islice, repeat
from typing import Any, NamedTuple

from msgspec import msgpack
from msgspec.structs import replace

from jaxdisc.corpus import limits
from jaxdisc.corpus.options import FIELDS, InputFormat
from jaxdisc.corpus.origin import Origin, Place, worded
from jaxdisc.corpus.readers.json_paths import is_prose
from jaxdisc.corpus.readers.json_values import confidence_of
from jaxdisc.corpus.readers.time_cells import DAY_NUMBERS, check_column, number_or_text, times_of
from jaxdisc.corpus.times import own_at
from jaxdisc.corpus.turns import (
    GUESSED_START,
    UNKNOWN,
    People,
    Reply,
    Stream,
    Turn,
    mark_starts,
    stated_replies,
    words_joined,
)
from jaxdisc.wording import some
from jaxdisc_storage import InputError
from jaxdisc_storage.dialogue import FILE, LABEL

# Usual names, the surest first, without case, spaces or punctuation.
_NAMES = {
    "speaker": "speaker speakername author authorname username sender sendername senderdisplayname senderfullname from "
    "user name nick nickname participant character person who role displayname commenter senderusername speakerid "
    "authorid userid senderid sprecher locuteur hablante speakerlabel speakertag",
    "person": "authorid userid senderid fromid",
    "text": "text utterance message content body messagetext utterancetext msg comment transcript transcription "
    "sentence tweet speech line value texte texto nachricht mensaje",
    "dialogue": "dialogueid dialogid conversationid convid dialogue dialog conversation chatid chat sessionid session "
    "meetingid meeting channelname channel channelid threadid thread",
    "id": "messageid msgid utteranceid uttid commentid postid tweetid turnid unitid id localid unit turn index no",
    "reply_to": "replyto replytoid replytomessageid inreplyto inreplytoid inresponseto inresponsetotweetid repliesto "
    "parent parentid parentmessageid reply",
    "type": "relation relationtype linktype",
    "time": "time timestamp datetime createdat created createdutc createtime createat createddatetime sentat sendtime "
    "publishedat starttime startoffset start ts startms starttimems startmillis startmilliseconds timems timestampms "
    "offsetms beginms",
    "date": "date",
    "split": "split",
    "bot": "bot isbot",
    "word": "punctuatedword word",
    "answer": "response answer completion botresponse",  # a second text in a row, which is not read
}
_OURS = {"dialogue", "unit", "sourceid", "speaker", "text", "parent"}
_OUR_FIELDS = {
    "id": "unit",
    "source_id": "sourceid",
} | {name: name for name in ("type", "confidence", "at", "origin")}
# What exports write where nobody pressed Reply, and what only a person writes
_NO_REPLY = ("none", "null", "nil", "nan", "na", "n/a", "#n/a", "<na>", "\\n", "false", "undefined", "-", "-1", "0")
_STARTS = ("root", "start")
_MILLISECONDS = re.compile(
    r"(?i)(?!.*(end|stop|dur|len|latenc))"
    r"(.*[\W_]|.*(?-i:[a-z](?=M))|(begin|start|offset|time).*)(ms|msecs?|millis|milliseconds)\W*"
)
_Key = tuple[str | None, str]  # a dialogue's split and id
BATCH = 512  # rows


class Rows(NamedTuple):
    places: Sequence[Place]
    cells: dict[str, Sequence[str]]  # a column for each field
    block: int = 0


@lru_cache(maxsize=1_024)
def plain_name(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def usual_columns(header: Sequence[str], field: str) -> list[int]:
    """The columns that have one of the field's usual names, the surest first."""
    names = [plain_name(name) for name in header]
    usual = _NAMES[field].split()
    return sorted((at for at, name in enumerate(names) if name in usual), key=lambda at: usual.index(names[at]))


def find_columns(header: Sequence[str], options: InputFormat) -> dict[str, int]:
    """Each field's column. A field that the options name is left out where the header lacks that name."""
    names = [plain_name(name) for name in header]
    found = {}
    for field, wanted in options.columns.items():
        if (number := column_number(wanted)) is None and wanted != "" and plain_name(str(wanted)) in names:
            found[field] = header.index(wanted) if wanted in header else names.index(plain_name(str(wanted)))
        elif number and number <= len(header):
            found[field] = number - 1
    taken = set(found.values())
    for field in [field for field in _NAMES if field not in options.columns]:
        if free := [at for at in usual_columns(header, field) if at not in taken]:
            found[field] = free[0]
    if "time" not in found and "time" not in options.columns:
        offsets = [at for at, name in enumerate(header) if _MILLISECONDS.fullmatch(name) and at not in taken]
        found |= {"time": offsets[0]} if offsets else {}
    has_text = "text" in found or "text" in options.columns
    if has_text or "speaker" not in found:
        found.pop("word", None)
    if "person" in found and (found["person"] == found.get("speaker") or "role" in names):
        del found["person"]
    if not has_text and "dialogue" in found and names[found["dialogue"]] in ("dialogue", "dialog"):
        found["text"] = found.pop("dialogue")  # as in a screenplay
    if set(names) >= _OURS:  # what `parse` and `convert` write
        ours = {field: names.index(name) for field, name in _OUR_FIELDS.items() if name in names}
        found |= {field: at for field, at in ours.items() if field not in options.columns}
    return found


def with_time_units(columns: dict[str, int], header: Sequence[str]) -> dict[str, int]:
    """Numbers are seconds, unless their column's name says that they are the field `milliseconds`, or a `date`."""
    name = plain_name(header[columns["time"]]) if "time" in columns else ""
    unit = "date" if re.search(r"^dat[eu]|date$|days?$", name) and "date" not in columns else "time"
    unit = "milliseconds" if re.search(r"(?:ms|msecs?|millis|milliseconds)$", name) else unit
    return {unit if field == "time" else field: at for field, at in columns.items()}


def column_number(wanted: str | int) -> int | None:
    return int(wanted) if re.fullmatch(r"[0-9]{1,6}", str(wanted)) else None


def has_turns(columns: Container[str]) -> bool:
    return "speaker" in columns and ("text" in columns or "word" in columns)


def checked_columns(origin: Origin, header: Sequence[str]) -> dict[str, int]:
    """Each field's column, with a word on every choice that was not plain."""
    options = origin.options
    columns = find_columns(header, origin.options)
    missing = [field for field, name in options.columns.items() if name != "" and field not in columns]
    if missing or not has_turns(columns):
        field = (missing or ["text" if "speaker" in columns else "speaker"])[0]
        wanted = repr(options.columns[field]) if missing else f"for the {field}"
        cure = "Choose one of those." if missing else f"Name one, or give its number from 1: --column {field}=NAME."
        raise InputError(f"{origin.name} has no column {wanted} among {some([n[:40] for n in header], 12)}. {cure}")
    if "reply_to" in columns and "id" not in columns:
        raise InputError(
            f"{origin.name}: no column holds the ids that {header[columns['reply_to']]!r} refers to. "
            "Name one with --column id=NAME, or leave the replies out with --column reply_to=."
        )
    guessed = {field: at for field, at in columns.items() if field not in options.columns}
    for field in [field for field in ("speaker", "text") if field in guessed]:
        name = plain_name(header[guessed[field]])
        rivals = [at for at in usual_columns(header, field) if at not in columns.values()]
        if twins := [at for at in rivals if plain_name(header[at]) == name]:
            raise InputError(
                f"{origin.name} has two columns named {header[twins[0]]!r}. Choose one: "
                f"--column {field}={guessed[field] + 1} or {field}={twins[0] + 1}."
            )
        if name != field and (rivals := [at for at in rivals if not plain_name(header[at]).endswith("id")]):
            choice = f"took {header[guessed[field]]!r} for the {field}, not {header[rivals[0]]!r}"
            origin.say(f"{choice}. --column {field}=NAME settles it.", warning=True)
    guessed = {field: at for field, at in guessed.items() if field in FIELDS}
    renamed = [f"{field}={header[at]}" for field, at in guessed.items() if plain_name(header[at]) != plain_name(field)]
    if renamed and "source_id" not in columns:
        cure = "" if options.columns else " --column FIELD=NAME chooses others."
        origin.say(f"took the columns {', '.join(renamed)}.{cure}", warning=False)
    return with_time_units(columns, header)


def streams_of(
    origin: Origin,
    batches: Iterable[Rows],
    id: str,
    split: str | None = None,
    arrange: Callable[[list[Turn]], None] | None = None,
) -> Iterator[Stream]:
    """A stream for each dialogue that the rows name, or the one called `id`. Rows without an id count from 1."""
    key = (split, id)
    cells: dict[str, Sequence[str]] = {}
    number = 1
    labelled = False
    sizes: dict[_Key, int] = defaultdict(int)  # in the order in which they start
    waiting: deque[tuple[Callable[[], list[Turn]], list[tuple[_Key, int]]]] = deque()  # each batch, and its runs
    for places, cells, block in batches:
        # A platform records only replies. Starts of threads and relations' names come from whoever labelled the table.
        starts = {to for to in filter(None, cells.get("reply_to", ())) if to.strip().casefold() in _STARTS}
        labelled = labelled or bool(starts.difference(cells.get("id", ()))) or any(cells.get("type", ()))
        names = cells.get("dialogue") or [id] * len(places)
        runs = []
        start = 0
        for named, run in groupby(zip(names, cells["split"], strict=True) if "split" in cells else names):
            name, own_split = named if isinstance(named, tuple) else (named, "")
            if name := _id(name) if "dialogue" in cells else id:
                key = (own_split.strip() or split, name)
            runs.append((key, size := len(list(run))))
            for place in () if name else places[start : start + size]:
                origin.count("put {row} without a dialogue into the one above", place)
            start += size
            sizes[key] += size
            if sizes[key] > limits.MAX_UNITS and "word" not in cells and "reply_to" not in cells:
                origin.check_turns(limits.MAX_UNITS + 1, key[1])
        if (
            cells.pop("dialogue", None) and waiting
        ):  # any later row may be of any dialogue, so all wait, in a quarter of the memory
            waiting.append((partial(_turns, origin, places, msgpack.encode(cells), block, number), runs))
        else:
            waiting.append((_turns(origin, places, cells, block, number).copy, runs))
        number += len(places)

    groups: dict[_Key, list[Turn]] = defaultdict(list)

    def gathered(key: _Key) -> list[Turn]:
        while len(groups[key]) < sizes[key]:
            make, runs = waiting.popleft()
            turns = iter(make())
            for own, size in runs:
                groups[own] += islice(turns, size)
        return groups.pop(key)

    ours = "source_id" in cells
    dialogues: Iterable[list[Turn]] = map(gathered, sizes)
    if ours and "origin" not in cells:
        mark_starts(dialogues := [_joined_repeats(origin, turns) for turns in dialogues])
    for (split, name), turns in zip(sizes, dialogues, strict=True):
        turns = words_joined(turns) if "word" in cells else turns
        if "person" in cells:
            _tell_apart(turns)
        if arrange:
            arrange(turns)
        _resolve(origin, turns)
        if "time" in cells and "date" not in cells:  # no name explains these times
            check_column(origin, turns)
        yield Stream(name, turns, split, ours, None, not ours, LABEL if ours or labelled else FILE, "origin" in cells)


def _turns(origin: Origin, places: Sequence[Place], columns: Any, block: int, first: int) -> list[Turn]:
    """A column at a time, which is several times as fast as a row at a time."""
    cells = msgpack.decode(columns) if isinstance(columns, bytes) else columns
    empty = [""] * len(places)
    speakers, texts = cells.get("speaker", empty), cells.get("text") or cells.get("word", empty)
    if "word" in cells:  # a space or a full stop goes with the word before it
        spoken = (name if text.strip() else "" for name, text in zip(speakers, texts, strict=True))
        speakers = list(accumulate(spoken, lambda above, own: own or above, initial=speakers[0]))[1:]
    ids = _ids(cells["id"]) if "id" in cells else empty
    source_ids: Iterable[str] | None = cells.get("source_id")
    if source_ids is None:  # not our own CSV, which is taken as it is
        source_ids = ids if "id" in cells else map(str, count(first))
        texts = texts if "word" in cells else list(map(str.strip, texts))
        if not all(speakers := list(map(str.strip, speakers))):
            cure = "" if "speaker" in cells else ". --column speaker=NAME names its field"
            for place in (p for p, name, text in zip(places, speakers, texts, strict=True) if text and not name):
                origin.count(f"found no speaker for {{message}}, and wrote {UNKNOWN!r}{cure}", place)
            speakers = [name or UNKNOWN for name in speakers]
    times = times_of(cells) or repeat(None)
    turns = list(
        map(Turn, map(sys.intern, speakers), texts, times, ids, places, repeat(None), repeat(block), source_ids)
    )

    for at, parent in _filled(cells, "reply_to"):
        if parent := _id(parent):
            given = cells.get("confidence", empty)[at].strip()
            confidence = confidence_of(given, f"{origin.name}, {worded(places[at])}") if given else None
            turns[at].replies = (Reply(parent, cells.get("type", empty)[at].strip() or None, confidence),)
    for at, stated in _filled(cells, "origin"):
        if stated := stated.strip().lower():
            turns[at].replies = stated_replies(turns[at].replies or (), stated, f"{origin.name}, {worded(places[at])}")
    for at, written in _filled(cells, "at"):
        time = turns[at].time
        read = own_at(time if written == time else number_or_text(written.strip()), time)
        if not (isinstance(read, int | float) and int(read) in DAY_NUMBERS):  # as a spreadsheet saves it again
            turns[at].at = read
    for at, bot in _filled(cells, "bot"):
        turns[at].bot = bot.strip().lower() in ("true", "1", "1.0", "yes")
    for at, person in _filled(cells, "person"):
        turns[at].person = person
    for at, answer in _filled(cells, "answer"):
        if is_prose(answer):
            origin.count_unread(f"{answer[:30]!r} in {worded(places[at])}")
    return turns


def _filled(cells: dict[str, Sequence[str]], field: str) -> Iterable[tuple[int, str]]:
    return zip(compress(count(), own), filter(None, own), strict=True) if (own := cells.get(field)) else ()


def _ids(cells: Sequence[str]) -> list[str]:
    return list(map(_id if "." in "".join(cells) else str.strip, cells))


def _id(cell: str) -> str:
    """A column of numbers with gaps is saved as 3.0."""
    id = cell.strip()
    return id.removesuffix(".0") if id.endswith(".0") and re.fullmatch(r"-?\d++\.0", id) else id


def _resolve(origin: Origin, turns: list[Turn]) -> None:
    """Only the ids can tell whether a reply-to names one message, several or none."""
    ids = {turn.id for turn in turns}
    if len(ids) < len(turns):
        turns[:] = _joined_repeats(origin, turns)
    for turn in [turn for turn in turns if turn.replies]:
        given = turn.replies or ()
        if given is GUESSED_START or (len(given) == 1 and given[0].to in ids):
            continue
        if len(given) == 1 and given[0].to.casefold() in _STARTS:
            turn.replies = ()
            continue
        if len(given) == 1 and (to := given[0].to)[:3] in ("t1_", "t3_"):  # Reddit's comments, and its posts
            turn.replies = () if to[1] == "3" and to[3:] not in ids else (replace(given[0], to=to[3:]),)
            continue
        replies = [
            replace(reply, to=id)
            for reply in given
            for id in ([reply.to] if reply.to in ids else re.findall(r"[^\s,;|]+", reply.to))
            if id in ids or id.casefold() not in _NO_REPLY
        ]
        turn.replies = tuple(replies) or None


def _tell_apart(turns: list[Turn]) -> None:
    """Unless an id has several names, as where it is that of the whole conversation's customer."""
    if len({(turn.person, turn.speaker) for turn in turns if turn.person}) == len({t.person for t in turns} - {""}):
        people = People()
        for turn in turns:
            turn.speaker = people.name(turn.person, turn.speaker)


def _joined_repeats(origin: Origin, turns: list[Turn]) -> list[Turn]:
    """A row that repeats the one above gives its message a further parent."""
    kept: list[Turn] = []
    seen = set()
    for turn in turns:
        if kept and turn.replies and (kept[-1].id, kept[-1].text) == (turn.id, turn.text):
            kept[-1].replies = (*(kept[-1].replies or ()), *turn.replies)
            if len(kept[-1].replies) > limits.MAX_UNITS:
                place = f"{origin.name}, {worded(turn.place)}"
                raise InputError(f"{place}: one message has thousands of rows. Remove the repeats.")
            continue
        if turn.id and turn.id in seen:
            origin.count("found {repeated id}. If that column names dialogues, give --column dialogue=NAME", turn.place)
        seen.add(turn.id)
        kept.append(turn)
    return kept
