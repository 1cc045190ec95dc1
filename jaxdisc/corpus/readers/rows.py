"""The rows of a table, a DataFrame or a list of messages, as streams of turns."""

import re
import sys
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from operator import attrgetter

from jaxdisc.corpus import limits
from jaxdisc.corpus.options import InputFormat
from jaxdisc.corpus.origin import Origin
from jaxdisc.corpus.readers.json_values import confidence_of
from jaxdisc.corpus.readers.time_cells import check_column, number_or_text, of_date_and_clock, of_milliseconds
from jaxdisc.corpus.times import own_at
from jaxdisc.corpus.turns import GUESSED_START, UNKNOWN, Reply, Stream, Turn, mark_starts, stated_replies
from jaxdisc.wording import some
from jaxdisc_storage import InputError
from jaxdisc_storage.dialogue import FILE, LABEL

# Usual names, the surest first, without case, spaces or punctuation.
_NAMES = {
    "speaker": "speaker speakername author authorname username sender sendername from user name nick nickname "
    "participant character person who role speakerid authorid userid senderid sprecher locuteur hablante "
    "speakerlabel speakertag",
    "text": "text utterance message content body messagetext utterancetext msg comment transcript transcription "
    "sentence tweet speech line value texte texto nachricht mensaje",
    "dialogue": "dialogueid dialogid conversationid convid dialogue dialog conversation chatid chat sessionid session "
    "meetingid meeting channelname channel channelid threadid thread",
    "id": "messageid msgid utteranceid uttid commentid postid tweetid turnid unitid id unit turn index no",
    "reply_to": "replyto replytoid replytomessageid inreplyto inreplytoid inresponseto inresponsetotweetid repliesto "
    "parent parentid parentmessageid reply",
    "type": "relation relationtype linktype",
    "time": "time timestamp datetime createdat created createdutc sentat starttime start ts "
    "startms starttimems startmillis startmilliseconds timems timestampms offsetms beginms",
    "date": "date",
    "split": "split",
}
_OURS = {"dialogue", "unit", "sourceid", "speaker", "text", "parent"}
_OUR_FIELDS = {
    "id": "unit",
    "source_id": "sourceid",
} | {name: name for name in ("type", "confidence", "at", "origin")}
# What exports write where nobody pressed Reply, and what only a person writes
_NO_REPLY = ("none", "null", "nil", "nan", "na", "n/a", "#n/a", "<na>", "\\n", "false", "undefined", "-", "-1", "0")
_STARTS = ("root", "start")
_MILLISECONDS = re.compile(r"(?:begin|start|offset|time).*(?:ms|msecs?|millis|milliseconds)")
Row = tuple[str, dict[str, str], int]  # its place, its cells by field, and its block. A plain tuple, for speed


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
        offsets = [at for at, name in enumerate(names) if _MILLISECONDS.fullmatch(name) and at not in taken]
        found |= {"time": offsets[0]} if offsets else {}
    has_text = "text" in found or "text" in options.columns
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
    return "speaker" in columns and "text" in columns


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
    renamed = [f"{field}={header[at]}" for field, at in guessed.items() if plain_name(header[at]) != plain_name(field)]
    if renamed and "source_id" not in columns:
        cure = "" if options.columns else " --column FIELD=NAME chooses others."
        origin.say(f"took the columns {', '.join(renamed)}.{cure}", warning=False)
    return with_time_units(columns, header)


def streams_of(origin: Origin, rows: Iterable[Row], id: str, split: str | None = None) -> Iterator[Stream]:
    """A stream for each dialogue that the rows name, or the one called `id`. Rows without an id count from 1."""
    groups: dict[tuple[str | None, str], list[Turn]] = defaultdict(list)
    key = (split, id)
    cells: dict[str, str] = {}
    above = None
    for number, (place, cells, block) in enumerate(rows, 1):
        if (named := (cells.get("dialogue", id), cells.get("split", ""))) != above:
            if name := _id(named[0]) if "dialogue" in cells else id:
                key = (named[1].strip() or split, name)
                above = named
            else:
                origin.count("put {row} without a dialogue into the one above", place)
            turns = groups[key]
        turn = _turn(origin, place, cells, block, number)
        if turns and turn.replies and (turns[-1].id, turns[-1].text) == (turn.id, turn.text):  # a further parent
            turns[-1].replies = (*(turns[-1].replies or ()), *turn.replies)
            if len(turns[-1].replies) > limits.MAX_UNITS:
                raise InputError(f"{origin.name}, {place}: one message has thousands of rows. Remove the repeats.")
        else:
            turns.append(turn)
            if len(turns) == limits.MAX_UNITS + 1:
                origin.check_turns(len(turns), key[1])
    ours = "source_id" in cells
    for turns in groups.values():
        _resolve(origin, turns)
        if "time" in cells and "date" not in cells and not ours:  # no name explains these times
            check_column(origin, turns)
    if ours and "origin" not in cells:
        mark_starts(list(groups.values()))
    # A platform records only replies. Starts of threads and relations' names come from whoever labelled the table.
    stated = (turn.replies for turns in groups.values() for turn in turns if turn.replies is not None)
    source = LABEL if ours or any(not replies or replies[0].type for replies in stated) else FILE
    stream = partial(Stream, verbatim=ours, unordered=not ours, origin=source, explicit="origin" in cells)
    return (stream(name, groups.pop((split, name)), split) for split, name in list(groups))


def _turn(origin: Origin, place: str, cells: dict[str, str], block: int, number: int) -> Turn:
    speaker = cells.get("speaker", "")
    text = cells.get("text", "")
    id = _id(cells["id"]) if "id" in cells else ""
    if (source_id := cells.get("source_id")) is None:  # not our own CSV, which is taken as it is
        source_id = id if "id" in cells else str(number)
        text = text.strip()
        if not (speaker := speaker.strip()) and text:
            cure = "" if "speaker" in cells else ". --column speaker=NAME names its field"
            origin.count(f"found no speaker for {{message}}, and wrote {UNKNOWN!r}{cure}", place)
        speaker = speaker or UNKNOWN

    time: str | float | None
    if "milliseconds" in cells:
        time = of_milliseconds(cells["milliseconds"].strip())
    elif "date" in cells:
        time = of_date_and_clock(cells["date"].strip(), cells.get("time", "").strip())
    elif ":" not in (time := cells.get("time", "").strip()):
        time = number_or_text(time)

    replies: tuple[Reply, ...] | None = None
    if "reply_to" in cells and cells["reply_to"] and (parent := _id(cells["reply_to"])):
        given = cells.get("confidence", "").strip()
        confidence = confidence_of(given, f"{origin.name}, {place}") if given else None
        replies = (Reply(parent, cells.get("type", "").strip() or None, confidence),)
    if "origin" in cells and (stated := cells["origin"].strip().lower()):
        replies = stated_replies(replies or (), stated, f"{origin.name}, {place}")
    at = None
    if "at" in cells and (written := cells["at"]):
        at = own_at(time if written == time else number_or_text(written.strip()), time)
    return Turn(sys.intern(speaker), text, time, id, place, replies, block, source_id, at)


def _id(cell: str) -> str:
    """A column of numbers with gaps is saved as 3.0."""
    id = cell.strip()
    return id.removesuffix(".0") if id.endswith(".0") and re.fullmatch(r"-?\d++\.0", id) else id


def _resolve(origin: Origin, turns: list[Turn]) -> None:
    """Only the ids can tell whether a reply-to names one message, several or none."""
    ids = {turn.id for turn in turns}
    seen = set()
    for turn in turns if len(ids) < len(turns) and any(ids) else ():
        if turn.id and turn.id in seen:
            origin.count("found {repeated id}. If that column names dialogues, give --column dialogue=NAME", turn.place)
        seen.add(turn.id)
    for turn in filter(attrgetter("replies"), turns):
        given = turn.replies or ()
        if given is GUESSED_START or (len(given) == 1 and given[0].to in ids):
            continue
        if len(given) == 1 and given[0].to.casefold() in _STARTS:
            turn.replies = ()
            continue
        replies = [
            reply._replace(to=id)
            for reply in given
            for id in ([reply.to] if reply.to in ids else re.findall(r"[^\s,;|]+", reply.to))
            if id in ids or id.casefold() not in _NO_REPLY
        ]
        turn.replies = tuple(replies) or None
