"""Captions in WebVTT, SRT and SBV."""

import html
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from jaxdisc.corpus.io.files import File, Line
from jaxdisc.corpus.readers.transcripts import COLON, DOUBT, NAME, real_speakers
from jaxdisc.corpus.turns import UNKNOWN, Stream, Turn
from jaxdisc_storage import InputError

_TIMING = re.compile(
    r"\s*+(?:(\d{1,9}):)?(\d\d?):(\d\d?)"
    r"(?:[.,](\d{1,9})(?:\s*+-->\s*+|,)\d++:[\d:]++[.,]\d++(?:\s|$)|(?:[.,:]\d{3})?\s*+-->\s*+\d++:[\d:.,]++\s*+$)"
)
_VOICE = re.compile(r"<v(?:\.[^\s<>]*+)?\s([^<>]*+)>")
_WORD_TIME = re.compile(r"<\d++:[\d:.]++>")
_TAG = re.compile(r"<r[tp]\b[^<>]*+>[^<]*+|</?(?:[biucv]|font|lang|ruby|r[tpb])\b[^<>]*+>|\{\\[^{}]*+\}", re.IGNORECASE)
_SPEAKER_CHANGE = re.compile(r">>++\s*+|-(?![-\d])\s*+")  # another speaker, not named
_NO_SPEECH = re.compile(r"WEBVTT|NOTE(?:\s|$)|(?:STYLE|REGION)$")

_SOUND = (
    r"(?!speaker|[a-z_.]++\d)[a-z][^A-Z()\[\]]*+(?:\]|\)(?!$))|[^()\[\]]*?\b(?i:musi[ckq]\w*|m[uú]sica|appla\w+|aplausos|laughter"
    r"|in(?:audible|distinct)|silence|noise|cross-?talk|blank_audio|foreign|speaking|playing|chuckles"
    r"|(?:laugh|sigh|cough|gasp|groan|grunt|scream|cheer|whisper)(?:s|ing))\b"
)
_LEAD_IN = re.compile(r"Remember|Listen|Look|Question|Answer|Problem|Tip|Hint|Spoiler|First|Second|Next|(Step|Rule) .+")
# How a cue without voice tags names its speaker. A file has the way that explains most of its cues.
_BEFORE_COLON = re.compile(rf"\[?({NAME})\]?\s?{COLON}(?:\s++|$|(?<!:))")
_IN_BRACKETS = re.compile(rf"[(\[](?!{_SOUND})((?:[^()\[\]]|\([^()]{{1,20}}\)){{0,60}})[)\]](?!\s?:)\s*+")
_ON_FIRST_LINE = re.compile(r"(?=\w)((?:[^\s:;!?]{1,30} ){0,4}[^\s.:;!?]{0,29}[\w)])$")  # older Teams
_IN_IDENTIFIER = re.compile(r'\d+ "(.+)" \(\d+\)')  # Webex

_Names = dict[tuple[int, int], re.Match[str]]  # by the numbers of a cue and of its line


class _Cue(NamedTuple):
    start: str
    number: int
    identifier: str
    lines: list[str]


def is_captions(file: File) -> bool:
    return _is_vtt(file) or any(map(_TIMING.match, file.head[:9]))


def read_captions(file: File) -> Iterator[Stream]:
    """Source ids count the cues from 1. A cue that names nobody goes to the speaker before it."""
    cues = _cues(file)
    voiced = bool(_VOICE.search(file.text))
    rolling = bool(_WORD_TIME.search(file.text))
    names = {} if voiced or any(_IN_IDENTIFIER.fullmatch(cue.identifier) for cue in cues) else _names(file, cues)
    were_joined = file.text.count("WEBVTT") > 1 or sum(cue.identifier == "1" for cue in cues) > 1
    for number in [later.number for cue, later in pairwise(cues) if later.start < cue.start and not were_joined]:
        file.count("moved {cue} to its time", f"cue {number}")

    turns = []
    speaker = UNKNOWN
    before = None
    for start, number, identifier, lines in cues if were_joined else sorted(cues):
        place = f"cue {number}"
        identified = _IN_IDENTIFIER.fullmatch(identifier)
        spoken: list[tuple[str, list[str]]] = []  # each speaker's texts
        pieces = (piece for at, line in enumerate(lines) for piece in _pieces(line, names.get((number, at)), voiced))
        for starter, text in pieces:
            if rolling and text and text == before:  # automatic captions show each line again above the next
                file.count("skipped {repeated line} of rolling captions", place, warning=False)
                continue
            speaker = identified[1] if identified else starter or speaker
            before = text or before
            if starter or (text and not spoken):
                spoken.append((speaker, []))
            if text:
                spoken[-1][1].append(text)
        turns += [Turn(name, " ".join(texts), start, str(number), place) for name, texts in spoken]
    for turn in turns:
        if turn.speaker == UNKNOWN:
            file.count(f"found no speaker for {{caption}}, and wrote {UNKNOWN!r}", turn.place)
    yield Stream(file.id, turns, time_order="minute-second")


def _is_vtt(file: File) -> bool:
    return any(line.lstrip().startswith("WEBVTT") for line in file.head[:1])


def _cues(file: File) -> list[_Cue]:
    """In WebVTT, a blank line below its text ends a cue. In the others, only the next cue does."""
    vtt = _is_vtt(file)
    cues: list[_Cue] = []
    identifier = ""
    cue_block = note_block = None
    for (number, text, block), below in pairwise([*file.lines(), Line(0, "", -1)]):
        text = text.strip()
        goes_on = cue_block is not None and (
            block == cue_block or not (vtt and cues[-1].lines) or text[0] + text[-1] == "()"
        )
        may_head = (text.isdecimal() or (vtt and block != cue_block)) and "-->" in below.text
        if timing := _TIMING.match(text):
            hours, minutes, seconds, fraction = timing.groups("0")
            cues.append(_Cue(f"{hours:0>2}:{minutes:0>2}:{seconds:0>2}.{fraction:0<3}", len(cues) + 1, identifier, []))
            file.check_turns(len(cues) // 10, file.id)  # not all cues will be turns, but surely a tenth
            identifier = ""
            cue_block = block
        elif may_head and (block == below.block or (text.isdecimal() and block != cue_block)):
            identifier = text
            cue_block = None
        elif block == note_block or (vtt and block != cue_block and _NO_SPEECH.match(text)):
            note_block = block
            cue_block = None
        elif goes_on and not (text[0].isdecimal() and "-->" in text):
            cues[-1].lines.append(text)
            cue_block = block
        else:
            cue_block = None
            if "-->" not in text and not text.isdecimal():
                file.count("skipped {line} in no cue with sound times", f"line {number}")
    if file.head and not (cues or vtt):
        raise InputError(f"{file.name} is no WebVTT or SRT. Start each cue with '00:00:01,000 --> 00:00:02,500'.")
    return cues


def _names(file: File, cues: list[_Cue]) -> _Names:
    lines = {(cue.number, at): _plain(line) for cue in cues for at, line in enumerate(cue.lines)}

    def found(pattern: re.Pattern[str]) -> _Names:
        matches = ((place, match) for place, line in lines.items() if (match := pattern.match(line)))
        return {(n, at): m for (n, at), m in matches if m.end() < len(m.string) or (n, at + 1) in lines or ":" in m[0]}

    colons = found(_BEFORE_COLON)
    heads = {place: match for place, match in found(_ON_FIRST_LINE).items() if place[1] == 0}
    one_recurs = len({match[1] for match in heads.values()}) < len(heads)
    if len(heads) < 0.9 * len(cues) or not one_recurs or _WORD_TIME.search(file.text):
        heads = {}
    ways = [_real(file, colons, len(cues)), _real(file, found(_IN_BRACKETS), len(cues)), heads]
    names = max(ways, key=len)
    for number, _ in [place for place in colons if place not in names and names is ways[0]]:
        file.count(DOUBT, f"cue {number}", warning=not file.options.speakers)
    return names


def _real(file: File, found: _Names, cues: int) -> _Names:
    """Where most cues name nobody, a name is no phrase, and one that does not recur needs the lead or company."""
    is_usual = 2 * len(found) > cues or bool(file.options.speakers)
    names = []
    for (number, _), match in found.items():
        name = match[1].strip()
        is_small = name.islower() and not name.startswith("speaker") and ":" not in match[0]  # as a sound is
        is_phrase = (name[:1].isupper() and name.split()[-1].islower()) or _LEAD_IN.fullmatch(name)
        if name and (is_usual or not (is_small or is_phrase)):
            in_company = len(found) > 1 and not match.string[match.end() :][:1].islower()
            is_likely = not is_small and (is_usual or number == 1 or name.isupper() or in_company)
            names.append((name.title() if is_small else name, is_likely))
    real = {name.casefold() for name in real_speakers(file, names)}
    return {place: m for place, m in found.items() if m[1].strip().casefold() in real or (real and not m[1])}


def _pieces(line: str, name: re.Match[str] | None, voiced: bool) -> Iterator[tuple[str | None, str]]:
    """The line's texts, each with the speaker who starts there."""
    if voiced:
        pieces = _VOICE.split(line)
        voices = [_unescaped(voice).strip() for voice in pieces[1::2]]
        yield from zip([None, *voices], map(_unmarked, pieces[::2]), strict=True)
    elif name:
        yield name[1].strip() or UNKNOWN, name.string[name.end() :]
    elif text := _plain(line):
        yield None if text == _unmarked(line) else UNKNOWN, text


def _plain(line: str) -> str:
    text = _unmarked(line)
    return text[change.end() :] if (change := _SPEAKER_CHANGE.match(text)) else text


def _unmarked(text: str) -> str:
    return _unescaped(_TAG.sub("", _WORD_TIME.sub("", text))).strip()


def _unescaped(text: str) -> str:
    """Only whole references: `html.unescape` would also take the `&copy` of an address."""
    return re.sub(r"&#?\w{1,30};", lambda reference: html.unescape(reference[0]), text)
