"""Chats and transcripts as text, read by the layout that explains most of the file."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache, partial
from itertools import islice
from typing import Any, NamedTuple

from jaxdisc.corpus.io.files import File, Line
from jaxdisc.corpus.readers.text_layouts import LAYOUTS, SIGNAL, WHATSAPP, TextLayout
from jaxdisc.corpus.readers.transcripts import LOG_LEVEL, PERSON, check_line, loose_stream, loose_weight, misfit
from jaxdisc.corpus.turns import People, Reply, Stream, Turn

_DIRECTION_MARKS = re.compile("[\u200e\u200f\u202a-\u202e\u2066-\u2069]")  # marks that no one typed
_ODD_SPACE = re.compile(r"[^\S \t\n]")
_compiled = cache(partial(re.compile, flags=re.MULTILINE))
_QUOTED = 12  # characters: the fewest that a shortened quote has


class _Entry(NamedTuple):
    kind: str  # "start", "day" or "notice", as the pattern that fits; "title" above them all
    groups: dict[str, str]  # as the file wrote them
    head: list[Line]  # what the pattern matched
    body: list[Line]


def is_whatsapp(file: File) -> bool:
    stamped = [bool(_compiled(WHATSAPP.notice + "$").match(_plain(_cleaned(line)))) for line in file.head[:5]]
    return (any(stamped[:1]) or sum(stamped) > 1) and not _is_signed(file, SIGNAL) and _fit(file, WHATSAPP, ())[0] > 0


def read_whatsapp(file: File) -> Iterator[Stream]:
    yield Stream(file.id, _turns(file, WHATSAPP if is_whatsapp(file) else _best_layout(file) or WHATSAPP, ()))


def is_transcript(file: File) -> bool:
    return bool(file.options.speakers or _best_layout(file) or (file.head and not misfit(file)))


def read_transcript(file: File) -> Iterator[Stream]:
    layout = _best_layout(file)
    if layout:
        yield Stream(file.id, _turns(file, layout, file.options.speakers), time_order=layout.time_order)
    else:
        yield loose_stream(file)


def _best_layout(file: File) -> TextLayout | None:
    """None where plain `Name: text` explains as much of the file."""
    fits = (
        (*_fit(file, layout, file.options.speakers), layout) for layout in LAYOUTS.values() if _is_signed(file, layout)
    )
    weight, _, rest, best = max(fits, key=lambda fit: fit[:2])
    return best if weight and weight > loose_weight(rest) else None


def _is_signed(file: File, layout: TextLayout) -> bool:
    return bool(_compiled(layout.sign).search(_plain("\n".join([line.text for line in file.opening]))))


def _fit(file: File, layout: TextLayout, speakers: Collection[str]) -> tuple[int, int, list[str]]:
    """How many entries speak for the layout, how many lines it explains, and the lines that may be loose turns."""
    entries = list(_entries(file.opening, layout, speakers))
    spoken = [entry for entry in entries if entry.kind == "start" and (entry.body or entry.groups.get("text"))]
    names = Counter(entry.groups["name"] for entry in spoken if not LOG_LEVEL.search(entry.groups["name"]))
    signs = sum(entry.kind == "notice" for entry in entries) if layout.vague and names else 0
    sure = signs or speakers or not layout.vague
    people = {e.groups["name"] for e in spoken if _half(e.groups).endswith("M") and PERSON.fullmatch(e.groups["name"])}
    weight = signs + sum(count for name, count in names.items() if count > 1 or sure or name in people)
    unclaimed = (entry.head if entry.kind == "notice" else entry.head[1:] + entry.body for entry in entries)
    rest = [_unmarked(layout, line.text) for lines in unclaimed for line in lines]
    return weight, sum(len(entry.head) for entry in entries), rest


def _entries(lines: Iterable[Line], layout: TextLayout, speakers: Collection[str]) -> Iterator[_Entry]:
    patterns = {
        kind: _compiled(f"(?:{p})$") for kind in ("start", "further", "day", "notice") if (p := getattr(layout, kind))
    }
    allowed = {name.casefold() for name in speakers}
    entry = _Entry("title", {}, [], [])
    unread = iter(lines)
    window: list[Line] = []
    while window := window + list(islice(unread, layout.height - len(window))):
        text = "\n".join([_cleaned(line.text) for line in window])
        plain = _plain(text)
        kind, found = next(((kind, m) for kind, pattern in patterns.items() if (m := pattern.match(plain))), ("", None))
        groups = {name: text[slice(*found.span(name))].strip() for name in found.re.groupindex} if found else {}
        if kind == "start" and layout.further and _half(entry.groups) and not _half(groups):
            found = None  # a text's last line, above a further message's clock
        if kind == "further" and entry.kind == "start":  # whose clock does not repeat AM or PM
            groups["time"] += "" if _half(groups) else _half(entry.groups)
            kind, groups = "start", entry.groups | groups
        if not found or kind == "further" or (kind == "start" and allowed and groups["name"].casefold() not in allowed):
            entry.body.append(window.pop(0))
            continue
        yield entry
        height = found[0].count("\n") + 1
        entry = _Entry(kind, groups, window[:height], [])
        del window[:height]
    yield entry


def _half(groups: dict[str, str]) -> str:
    return re.sub(r".*\d", "", groups.get("time", ""))


def _turns(file: File, layout: TextLayout, speakers: Collection[str]) -> Iterator[Turn]:
    day = ""
    names = {entry.groups.get("name") for entry in _entries(file.opening, layout, speakers)}
    by_opening: dict[str, list[Turn]] = defaultdict(list)
    people = People()
    above = ""  # the last turn's id
    parents: dict[tuple[Any, str], Turn] = {}  # of replies that are yet to come, by their time and writer
    for entry in _entries(file.lines(), layout, speakers):
        for line in entry.body:
            check_line(file, line.text, line.number)
        opening = "\n".join([line.text for line in entry.head + entry.body[:1]])
        if entry.kind in ("title", "day"):
            day = entry.groups.get("day", "")
            for line in entry.body:
                file.count("skipped {line} above the first message", f"line {line.number}")
        elif entry.kind == "notice" or (layout.unspoken and _compiled(layout.unspoken).search(opening)):
            file.count("skipped {notice} of the program's own", f"line {entry.head[0].number}")
        else:
            turn = _turn(file, layout, entry, day)
            turn.speaker = people.name(entry.groups.get("person", ""), turn.speaker) or entry.groups.get("person", "")
            if layout.nested and entry.head[0].text.startswith("    "):
                turn.replies = (Reply(above),)
                parents[turn.time, turn.speaker] = turn
                continue
            above = turn.id
            turn.replies = parents.pop((turn.time, turn.speaker), turn).replies
            name, colon, word = turn.speaker.partition(":")
            if colon and name in names:  # as in `Ann:Plan: lunch`
                turn.speaker, turn.text = name, f"{word}: {turn.text}"
            if layout.quote:
                _follow_quote(turn, layout.quote, by_opening)
            turn.text = turn.text.replace("\n", layout.line_break)
            yield turn
    yield from parents.values()


def _turn(file: File, layout: TextLayout, entry: _Entry, day: str) -> Turn:
    groups = entry.groups
    for line in entry.body if groups.get("text") else ():
        file.count("joined {line} without a time to the message above", f"line {line.number}", warning=False)
    text = "\n".join([groups.get("text", ""), *(_cleaned(line.text) for line in entry.body)]).strip()
    time: str | int | None = " ".join(f"{day} {groups.get('time', '')}".split()) or None
    if "seconds" in groups:
        time = 3_600 * int(groups["hours"] or 0) + 60 * int(groups["minutes"] or 0) + int(groups["seconds"] or 0)
    number, _, block = entry.head[0]
    return Turn(groups["name"], _unmarked(layout, text).strip(), time, str(number), f"line {number}", block=block)


def _follow_quote(turn: Turn, pattern: str, by_opening: dict[str, list[Turn]]) -> None:
    """A reply loses its quote, and hangs from the latest message that starts with those words."""
    if found := _compiled(pattern).match(_plain(turn.text)):
        turn.text = turn.text[found.end() :].strip()
        words = " ".join(re.sub("(?m)^>", "", found["quote"]).split())
        opening = words.removesuffix("...").removesuffix("…").rstrip()
        recent = reversed(by_opening[words[:_QUOTED]][-100:])
        parents = (other.id for other in recent if " ".join(_plain(other.text).split()).startswith(opening))
        turn.replies = (Reply(next(parents, "")),)
    by_opening[" ".join(_plain(turn.text).split())[:_QUOTED]].append(turn)


def _unmarked(layout: TextLayout, text: str) -> str:
    return _compiled(layout.markup).sub(lambda m: m.groupdict().get("kept") or "", text) if layout.markup else text


def _cleaned(line: str) -> str:
    return (line if line.isascii() else _DIRECTION_MARKS.sub("", line)).strip()


def _plain(text: str) -> str:
    """Of the same length, so that a pattern needs only one kind of space and dash."""
    return text if text.isascii() else _ODD_SPACE.sub(" ", text).replace("\u2013", "-")
