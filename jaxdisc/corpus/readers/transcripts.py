"""Loose transcripts, in which a name before a colon, or above the text with a time, starts a turn."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from jaxdisc.corpus.io.files import File, Line
from jaxdisc.corpus.origin import Origin
from jaxdisc.corpus.stamps import DATE
from jaxdisc.corpus.turns import Stream, Turn
from jaxdisc_storage import InputError

# Speakers' names, here and in captions
NAME = r"[^\s:：{\"“<>#=|;](?:[^:：\t;!?=<>{},\"“”]|, |[\"“]\w+[\"”]){0,59}?"  # noqa: RUF001
COLON = r"(?::(?!//)(?!(?<=\d:)\d)(?![()DP\\](?:\s|$))|：)"  # noqa: RUF001  # not that of an address, a time or a smiley
_LABEL = re.compile(
    r"(?:.* )?(title|date|time|subject|topic|attendees|participants|speakers|present|location|place|duration|meeting"
    r"|agenda|source|transcript|summary|minutes|chat|export|exported|created|generated|updated|recorded|notes?|p\.?s\.?"
    r"|n\.?b\.?|edit|update|example|todo|link|url|error|warning|[^\W\d]+\.? (?:de )?20\d\d)(?: on| at| by)?",
    re.IGNORECASE,
)
DOUBT = "took the words before a colon for no name in {line}. --speakers lists the names"

# Transcripts
_CLOCK = r"\d{1,3}:\d\d(?::\d\d)?(?:[.,]\d{1,6})?(?:\s?[AaPp]\.?[Mm]\b\.?|Z|\+\d\d:\d\d)?"
_DATE = rf"(?:{DATE}|(?:\d\d? [A-Z][a-z]{{2,8}}|[A-Z][a-z]{{2,8}}\.? \d\d?),? \d{{4}})"
_TIME = rf"((?:{_DATE}[,T\s]{{1,2}})?{_CLOCK})(?:\s?(?:-->|[-\u2013])\s?{_CLOCK})?"
_STAMP = rf"[\[(]?{_TIME}[\])]?"
_LEADING_TIME = re.compile(rf"{_STAMP}(?:\s*+[-\u2013\u2014|:])?\s*+")
_BRACKETED_TIME = re.compile(rf"[\[(]{_TIME}[\])]\s*+")
_BULLET = re.compile(r"(?:[-*•]|>>?|\d{1,5}[.)])\s++")
_NAME_INLINE = re.compile(
    rf"(?:\*\*)?({NAME})(?:\*\*)?(?:\s{{0,9}}(?<![\d:]){_STAMP}|\s{_STAMP})?\s{{0,3}}{COLON}(?:\*\*)?(\s*+)"
)
_NAME_ABOVE = re.compile(rf"(?:\*\*)?({NAME})(?:\*\*)?(?:,| [-\u2013\u2014])?\s++{_STAMP}\s*+$")
_ADDRESSED = re.compile(r"From\s+(.+?)(?:\s+[Tt]o\s.+)?")  # Zoom's chat
_RULED_LINE = re.compile(r"[-=_*~#]{3,}")
_CLOSING = re.compile(  # what Teams, Otter and Meet write below the last turn
    r"[#* ]*+(?:(?:[^\s:]+ ){1,6}(?:(?:started|stopped) transcription|ha\w* \w+ (?:la )?[Tt]rans?[ck]ri\w+(?: \w+)?"
    r"|a \w+ la transcription|\w+ (?:la|a) transcri(?:pción|ção))|Transcribed by (?:https?://)?\S+"
    r"|(?=.*(?:ended|beendet|finaliz|termin|encerr))(?:\w+ )?(?:[Tt]rans?[ck]ri|Meeting)[^:]{1,40} \d+:\d\d:\d\d"
    r"[^:]{0,12}|This editable transcript was computer generated.*)\**"
)

# What is no conversation, though it has words before colons
LOG_LEVEL = re.compile(r"\b(?:TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|CRITICAL|FATAL)\b")
_KEY = re.compile(
    r"(?i:from|to|cc|sent|name|id|type|version|description|license|address|city|e-?mail|phone|age|price|total|status"
    r"|usage|ingredients|method|directions|instructions|tip|step \d+|chapter \d+|saved on|guild|channel"
    rf"|\w+-(?:type|version|url|file|page)|{_LABEL.pattern})|(?:else|try|finally|except|def|class|if|for|while)\b.*"
    rf"|[,.'\]-].*|[^\[]*\].*|.*\([^)]*|.*(?:{DATE}|{LOG_LEVEL.pattern}).*"
)
_OTHER_LOG = re.compile(rf"(?![\[(]{_TIME}[\])]).{{0,14}}?{_CLOCK}")  # how its messages start
_VALUE = re.compile(r"[\d\"'\[{/.#$*&|>-]\S*|\S+[_/@=]\S+|true|false|null|.*[;{]")
_MANY = range(10, 100)  # speakers, of whom none speaks twice, as in a glossary
PERSON = re.compile(
    r"(?i:speaker|person|user|participant|student|guest)[ _]?\d+|[A-ZÀ-Þ][^\W\d]*(?:[ .'-]+[A-ZÀ-Þ][^\W\d]*)+"
)
# In any layout: a time and a name before a colon, or a time set apart at the end of a few words
_STARTS_A_MESSAGE = re.compile(
    rf"{_STAMP}\W{{1,3}}[^\W\d][^:]{{0,40}}: |[^.?!]{{1,50}}(?:\s\s|\t|\s(?=[\[(])|\s[|\u2014]\s){_STAMP}:?$"
)


def check_line(file: File, line: str, number: int) -> None:
    """Of a line that is taken for more of the text above it."""
    if ":" in line and not file.options.speakers and _STARTS_A_MESSAGE.match(line.strip()):
        file.count_unread(number)


def real_speakers(origin: Origin, names: Sequence[tuple[str, bool]]) -> set[str]:
    """Each name comes with whether its line is laid out as most are. One that does not recur must look like a name."""
    if origin.options.speakers:
        chosen = {name.casefold() for name in origin.options.speakers}
        return {name for name, _ in names if name.casefold() in chosen}
    counts = Counter(name for name, _ in names)
    usual = {name for name, is_usual in names if is_usual}
    capitals = 2 * sum(not name[0].islower() for name, _ in names) > len(names)

    def is_real(name: str) -> bool:
        words = re.sub(r"[(\[].*", "", name).split() or [name]
        phrase = (len(words) > 2 and words[-1].islower()) or (len(words) > 1 and capitals and name[0].islower())
        if _LABEL.fullmatch(name) or phrase:
            return counts[name] > 2
        return counts[name] > 1 or name in usual

    return set(filter(is_real, counts))


class _Layout(NamedTuple):
    """How a line that names a speaker is laid out."""

    above: bool  # the name stands above its text
    timed: bool = False
    bulleted: bool = False
    indented: bool = False
    spaced: bool = False  # after the colon

    def is_like(self, usual: "_Layout") -> bool:
        """Few lines may have a time, but where most do, one without is odd."""
        alike = (self.bulleted, self.indented, self.spaced) == (usual.bulleted, usual.indented, usual.spaced)
        return alike and (self.timed or not usual.timed)


class _Start(NamedTuple):
    """A line that may start a turn."""

    name: str
    time: str | None
    text: str
    layout: _Layout


def misfit(file: File) -> Line | None:
    """The first line that shows the file to be no conversation, but prose, settings, code or an unknown log."""
    lines = file.opening
    starts, speakers, _ = _turn_starts(file, lines)
    turns = [line for line in lines if line.number in starts and starts[line.number].name in speakers]
    if not turns or (file.suffix in (".csv", ".tsv") and turns[0] != lines[0]):
        return next(iter(lines), None)
    others = [line for line in sorted({*lines} - {*turns}) if not _LEADING_TIME.fullmatch(line.text.strip())]
    title = [line.text for line in others if line < turns[0] and line.number not in starts]
    wrapped = [line for line in others if line > turns[0]]
    if len(stamped := [line for line in wrapped if _OTHER_LOG.match(line.text)]) > len(turns) + 1:
        return stamped[0]

    is_nested = len({len(line.text) - len(line.text.lstrip()) for line in turns}) > 1
    is_nested = is_nested and len({line.text.find(":") for line in turns}) > 1  # or the names are set flush right
    keys = [line for line in turns if _is_key(starts[line.number], is_nested, line.number + 1 in starts)]
    runs = len(list(groupby(starts[line.number].name for line in turns)))
    is_form = runs < 2 * len(speakers) and sum(bool(_KEY.fullmatch(name)) for name in speakers) > max(1, runs / 8)
    if 2 * len(keys) > len(turns) or is_form:  # people come back to speak, where a form's fields do not
        return keys[0]
    if len(speakers) < len(turns) or all(starts[line.number].time for line in turns):
        return None

    # Nobody speaks twice, so the turns must be most of the file.
    is_prose = bool(title) and (len(wrapped) > len(turns) or len("".join(title)) > (80 if wrapped else 250))
    is_list = len(turns) in _MANY and 2 * sum(map(bool, map(PERSON.fullmatch, speakers))) < len(speakers)
    return (others or lines)[0] if is_prose or is_list or len(turns) == 1 < len(title) else None


def _is_key(start: _Start, is_nested: bool, opens_another: bool) -> bool:
    has_value = _VALUE.fullmatch(start.text) if start.text else opens_another
    is_setting = has_value or (is_nested and start.layout.indented)
    return bool(_KEY.fullmatch(start.name) or (start.name.islower() and not start.time and is_setting))


def loose_weight(lines: Iterable[str]) -> float:
    """How many of the lines are turns. A name without a time that does not recur counts little."""
    starts = [start for start in map(_start, lines) if start and not start.name.startswith(("%", "@"))]
    counts = Counter(start.name for start in starts)
    return sum(1 if counts[start.name] > 1 or (start.time and not start.layout.above) else 0.25 for start in starts)


def _start(line: str) -> _Start | None:
    text = line.strip()
    time = None
    if mark := _BULLET.match(text):
        text = text[mark.end() :]
    if stamp := _LEADING_TIME.match(text):
        text = text[stamp.end() :]
        time = stamp[1]
    if match := _NAME_INLINE.match(text):
        name = match[1].strip()
        time = time or match[2] or match[3]
        text = text[match.end() :]
        if stamp and (addressed := _ADDRESSED.fullmatch(name)):
            name = addressed[1]
        if not time and (stamp := _BRACKETED_TIME.match(text)):
            text = text[stamp.end() :]
            time = stamp[1]
        spaced = bool(match[4] or not text)
        layout = _Layout(above=False, timed=bool(time), bulleted=bool(mark), indented=line[0].isspace(), spaced=spaced)
        return _Start(_unbracketed(name), time, text, layout)
    if match := _NAME_ABOVE.match(text):
        return _Start(_unbracketed(match[1].strip()), match[2], "", _Layout(above=True))
    return None


def _unbracketed(name: str) -> str:
    return name[1:-1] if name.startswith("[") and re.fullmatch(r"\[[^\[\]]+\]", name) else name


def _turn_starts(file: File, lines: Iterable[Line]) -> tuple[dict[int, _Start], set[str], _Layout]:
    """The lines that may start a turn, which of their names are speakers', and the usual layout."""
    starts = {}
    for line in lines:
        if (start := _start(line.text)) and not _CLOSING.fullmatch(line.text.strip()):
            starts[line.number] = start
            file.check_turns(len(starts) // 10, file.id)  # not all will be turns, but surely a tenth
    if len(file.head) > 1 and _RULED_LINE.fullmatch(file.head[1].strip()) and len(starts) > 1:
        first = file.opening[0].number
        if first in starts and [start.name for start in starts.values()].count(starts[first].name) == 1:
            del starts[first]  # an underlined title

    layouts = Counter(start.layout for start in starts.values())
    usual = max(layouts, key=layouts.__getitem__, default=_Layout(above=False))
    starts = {number: start for number, start in starts.items() if start.layout.above == usual.above}
    speakers = real_speakers(file, [(start.name, start.layout.is_like(usual)) for start in starts.values()])
    return starts, speakers, usual


def loose_stream(file: File) -> Stream:
    starts, speakers, usual = _turn_starts(file, file.lines())
    if not speakers and file.head:
        names = file.options.speakers
        cure = "Check how the names are spelt" if names else "List its --speakers"
        raise InputError(f"{file.name} has no line like '{names[0] if names else 'Ann'}: hello'. {cure}.")

    turns: list[tuple[Turn, list[str]]] = []  # each with its lines
    time = None
    closed = False  # by a line of the program's own
    for number, text, block in file.lines():
        start = starts.get(number)
        text = text.strip()
        place = f"line {number}"
        if start and start.name not in speakers:
            start = None
            if turns:
                file.count(DOUBT, place, warning=not file.options.speakers)
        if not start and turns and (stamp := _BRACKETED_TIME.match(text)) and stamp.end() < len(text):
            start = _Start(turns[-1][0].speaker, stamp[1], text[stamp.end() :], usual)
        if start:
            turns.append((Turn(start.name, "", start.time or time, str(number), place, block=block), [start.text]))
            time = None
            closed = False
        elif (stamp := _LEADING_TIME.match(text)) and stamp.end() == len(text):
            time = stamp[1]  # of the turn below it
        elif not turns:
            file.count("skipped {line} above the first turn. If one is a turn, list the --speakers", place)
        elif closed := closed or bool(turns[-1][1][-1] and _CLOSING.fullmatch(text)):
            file.count("skipped {line} of the program's own", place)
        elif _RULED_LINE.fullmatch(text):
            file.count("skipped {ruled line}", place)
        else:
            if turns[-1][1][-1]:
                file.count("joined {line} without a name to the turn above", place, warning=False)
            check_line(file, text, number)
            turns[-1][1].append(text)
    for turn, texts in turns:
        turn.text = " ".join(texts).strip()
    # A transcriber's closing line marks a recording, as does a first name that heads its text within the first minute.
    opens_early = bool(turns) and not turns[0][1][0] and re.fullmatch(r"00?:\d\d", str(turns[0][0].time))
    return Stream(file.id, [turn for turn, _ in turns], time_order="minute-second" if closed or opens_early else None)
