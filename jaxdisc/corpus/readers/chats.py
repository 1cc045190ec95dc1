"""Chat logs: Slack's export, and IRC with the reply links of Kummerfeld et al. (2019)."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from jaxdisc.corpus.io.files import File
from jaxdisc.corpus.readers.json_layouts import SLACK
from jaxdisc.corpus.readers.json_paths import value_at
from jaxdisc.corpus.readers.json_values import fields_of, first_object, records_of, shown, string_in
from jaxdisc.corpus.readers.messages import Conversation, MessageReader
from jaxdisc.corpus.turns import UNKNOWN, Reply, Stream, Turn
from jaxdisc_storage import InputError
from jaxdisc_storage.dialogue import LABEL

# Slack
_SLACK_DAY = re.compile(r"\d{4}-\d\d-\d\d\.json")
_SLACK_LISTS = ("org_users.json", "users.json", "groups.json", "channels.json", "usergroups.json")
_SLACK_NAME = "profile.display_name || profile.real_name || display_name || real_name || handle || name"
_SLACK_EXAMPLE = '{"type": "message", "user": "U1", "text": "hi", "ts": "1700000000.000100"}'

# IRC
_IRC_LINE = re.compile(
    r"\s*+(?:\[?(?P<time>(?:[\d-]{10}[ T])?\d\d?:\d\d(?::\d\d)?)\]?\s*+)?"
    r"(?:<[\s@+%~&]?(?P<nick>[^<>\s]*+)>|(?:===|\*{1,3}|-!-)\s++(?P<subject>\S++)|===)(?P<text>\s.*|)"
)
_IRSSI = ("--- Log ", "--- Day ")  # its own lines
_IRC_ENDING = re.compile(r"\.(ascii|raw|tok)$")


def is_slack(file: File, first: dict[str, Any]) -> bool:
    return "ts" in first and first.get("type") == "message"


def is_slack_folder(folder: File) -> bool:
    """A whole export, or one channel of it."""
    for _, days in _slack_channels(folder):
        has_users = any((folder.path / name).is_file() for name in _SLACK_LISTS)
        if has_users or is_slack(days[0], first_object(days[0])):
            return True
    return False


def read_slack(file: File) -> Iterator[Stream]:
    """A stream for each channel, with the names from the export's lists."""
    reader = MessageReader(file)
    names = None
    for channel, days in _slack_channels(file) if file.path.is_dir() else [(file.id, [file])]:
        reader.people.names = names = _slack_names(days[0]) if names is None else names
        folder = days[0].absolute.parent.name
        record = {"channel_id": next((id for id, name in names.items() if name == folder and id[:1] in "CG"), None)}
        for stream in reader.streams(Conversation(channel, record, _slack_messages(file, days), SLACK), channel):
            for turn in [turn for turn in stream.turns if re.fullmatch(r"[UW](?=.*\d)[0-9A-Z]+", turn.speaker)]:
                file.count("found no name for the writer of {message}. Keep users.json with the export", turn.place)
            yield stream


def _slack_messages(export: File, days: list[File]) -> Iterator[tuple[str, Any]]:
    while days:  # so that no day's text is held after it is read
        if not (day := days.pop(0)).head:
            export.count("skipped {empty file}", day.name)
        for place, value in records_of(day):
            if not (type(value) is dict and re.fullmatch(r"[0-9]{1,12}(\.[0-9]*)?", str(value.get("ts")))):
                ts = fields_of(value, place, _SLACK_EXAMPLE, "ts")["ts"]
                raise InputError(f'{place}: "ts" is {shown(ts)}, which is no time. Write it as in {_SLACK_EXAMPLE}.')
            yield f"ts {value['ts']}", value
        day.report()


def _slack_channels(folder: File) -> Iterator[tuple[str, list[File]]]:
    for channel in [folder, *(child for child in folder.children() if child.path.is_dir())]:
        if days := [day for day in channel.children() if _SLACK_DAY.fullmatch(day.path.name) and day.path.is_file()]:
            yield channel.title.name, days


def _slack_names(day: File) -> dict[str, str]:
    """Of users and channels, by id."""
    names = {}
    channel = File(day.absolute.parent, day.options)
    for listing in filter(None, map(channel.beside, _SLACK_LISTS)):
        for place, value in records_of(listing):
            entry = fields_of(value, place, '{"id": "U1", "name": "ann"}', "id")
            name = value_at(entry, _SLACK_NAME)
            names[string_in(entry, "id", place)] = name if isinstance(name, str) else ""
    return names


def is_irc(file: File) -> bool:
    matches = [match for line in file.head if (match := _IRC_LINE.fullmatch(line))]
    notes = sum(line.startswith(_IRSSI) for line in file.head)
    return 2 * len(matches) > len(file.head) - notes and any(m["nick"] or m[0].startswith("===") for m in matches)


def read_irc(file: File) -> Iterator[Stream]:
    """Joins and actions are units too, since the annotation links them. Source ids are its numbers, from 0."""
    turns = []
    for number, line in enumerate(file.lines()):
        place = f"line {line.number}"
        if match := _IRC_LINE.fullmatch(line.text):
            speaker = match["nick"] or match["subject"] or UNKNOWN
            turns.append(Turn(speaker, match["text"].strip(), match["time"], str(number), place, block=line.block))
            file.check_turns(len(turns), file.id)
        else:
            file.count("skipped {line} unlike '[10:32] <nick> text'", place, warning=not line.text.startswith(_IRSSI))
    if annotation := file.beside(annotation_name(file.id)):
        replies = _irc_replies(annotation, {turn.id for turn in turns})
        if not replies:
            annotation.say("it is empty, so the log has no links.", warning=True)
        for turn in turns:
            if turn.id in replies:
                turn.replies = tuple(Reply(str(parent)) for parent in sorted(replies[turn.id]))
    elif _IRC_ENDING.search(file.id):
        file.say("there is no annotation file beside it, so it has no links.", warning=False)
    yield Stream(_IRC_ENDING.sub("", file.id) or file.id, turns, verbatim=True, time_order="hour-minute", origin=LABEL)


def annotation_name(stem: str) -> str:
    """The file beside an IRC log that holds its links."""
    return f"{_IRC_ENDING.sub('', stem)}.annotation.txt"


def _irc_replies(annotation: File, known: set[str]) -> dict[str, set[int]]:
    """Each annotated line's parents. A line that is linked to itself starts a conversation."""
    replies: dict[str, set[int]] = defaultdict(set)
    for line in annotation.lines():
        pair = re.fullmatch(r"\s*+(\d{1,9})\s++(\d{1,9})[\s-]*+", line.text)
        if not pair or not {*pair.groups()} <= known:
            raise InputError(
                f"{annotation.name}, line {line.number}: {line.text[:40]!r} is not two of the log's lines, "
                "counted from 0, as in '1002 1003 -'. Correct it, or check that it belongs to this log."
            )
        parent, dependent = sorted(map(int, pair.groups()))
        parents = replies[str(dependent)]
        if parent != dependent:
            parents.add(parent)
    return replies
