"""From a stream of turns to one dialogue, in which replies are links."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import compress, groupby, islice
from operator import attrgetter
from unicodedata import normalize

from msgspec import Struct

from jaxdisc.corpus import limits
from jaxdisc.corpus.origin import Origin, Place
from jaxdisc_storage import Dialogue, InputError, Link, Unit
from jaxdisc_storage.dialogue import FILE, GUESS, ORIGINS

UNKNOWN = "unknown"  # the speaker where a file names none
_UNSPACED = "[\u0e00-\u0e7f\u3000-\u9fff\uff00-\uffef]"  # Thai, Chinese and Japanese
_NO_SPACE = re.compile(f" (?=[.,;:?!%]+(?: |$))|(?<={_UNSPACED}) (?={_UNSPACED})")


class Reply(Struct, frozen=True, gc=False):
    to: str  # a turn's id
    type: str | None = None
    confidence: float | None = None
    origin: str | None = None  # where it is not the stream's


GUESSED_START = (Reply("", origin=GUESS),)  # in place of a turn's replies


class Turn(Struct, gc=False):
    speaker: str
    text: str
    time: str | float | None
    id: str
    place: Place
    replies: tuple[Reply, ...] | None = None  # empty where it starts a thread, None where nobody said
    block: int = 0
    source_id: str | None = None  # where that is not the id; empty for none
    at: str | float | None = None
    bot: bool = False
    person: str = ""  # an id, which tells two people of one name apart


class People:
    """A name for each id. The second to bear a name is `Ann (2)`."""

    def __init__(self) -> None:
        self.names: dict[str, str] = {}  # as the file has them
        self._given: dict[str, str] = {}
        self._bearers: Counter[str] = Counter()

    def name(self, id: str, written: str) -> str:
        if id and id not in self._given and (name := (self.names.get(id) or written).strip()) not in ("", id):
            self._bearers[name] += 1
            self._given[id] = f"{name} ({self._bearers[name]})" if self._bearers[name] > 1 else name
        return self._given.get(id, written)


@dataclass
class Stream:
    id: str
    turns: Iterable[Turn]
    split: str | None = None
    verbatim: bool = False  # a research corpus counts on its order and its empty turns
    time_order: str | None = None  # where the format fixes it
    unordered: bool = False  # rows, which may have been saved in any order
    origin: str = FILE  # of its links
    explicit: bool = False  # it says of each turn whether its parents are known
    url_template: str | None = None


def mark_starts(streams: Sequence[list[Turn]]) -> None:
    """For a format in which a turn that names no parent has none. A dialogue without any link is unlabelled."""
    linked = [any(turn.replies for turn in turns) for turns in streams]
    if any(linked):
        for turns, has_links in zip(streams, linked, strict=True):
            guessed = any(reply.confidence is not None for turn in turns for reply in turn.replies or ())
            if (has_links and not guessed) or len(turns) == 1:
                for turn in turns:
                    turn.replies = turn.replies or ()


def stated_replies(replies: Sequence[Reply], origin: str | None, place: str) -> tuple[Reply, ...] | None:
    """A turn's replies, given what our own CSV or CoNLL-U says of their origin. None says that they are unknown."""
    if origin not in (None, *ORIGINS):
        raise InputError(f"{place}: the origin is {str(origin)[:40]!r}. Give one of {', '.join(ORIGINS)}, or none.")
    if replies:
        return tuple(Reply(reply.to, reply.type, reply.confidence, origin) for reply in replies)
    return None if origin is None else GUESSED_START if origin == GUESS else ()


def after_parents(turns: Sequence[Turn]) -> list[Turn]:
    """In their order, but that a reply waits for its parent: its writer's clock may be slow."""
    missing = {turn.id for turn in turns}
    waiting: dict[str, list[Turn]] = defaultdict(list)
    ordered = []
    for first in turns:
        if first.replies and first.replies[0].to in missing:
            waiting[first.replies[0].to].append(first)
            continue
        ready = [first]
        while ready:
            ordered.append(turn := ready.pop())
            missing.discard(turn.id)
            ready += reversed(waiting.pop(turn.id, ()))
    return ordered if not waiting else list(turns)  # replies in a circle have no such order


def words_joined(words: Sequence[Turn]) -> list[Turn]:
    """A turn for each run of one speaker's words. Some services give the spaces between them, and some do not."""
    spaced = any(word.text != word.text.strip() for word in words)
    turns = []
    for _, run in groupby(words, attrgetter("speaker")):
        first, *rest = run
        texts = [first.text, *(word.text for word in rest)]
        first.text = ("".join(texts) if spaced else _NO_SPACE.sub("", " ".join(texts))).strip()
        turns.append(first)
    return turns


def part_id(whole: str, number: int, parts: int) -> str:
    return whole if parts == 1 else f"{whole}-{number}"


def kept_turns(origin: Origin, stream: Stream) -> list[Turn]:
    """Without the empty ones that no reply points at."""
    unread = iter(stream.turns)
    turns = list(islice(unread, limits.MAX_UNITS + 1))
    if len(turns) > limits.MAX_UNITS:
        origin.check_turns(sum(bool(turn.text) for turn in turns), stream.id)
        turns += unread
    if stream.verbatim:
        return turns
    if len(names := {turn.speaker for turn in turns}) > len(set(map(_spelling, names))):
        _unify_names(origin, turns)
    if empty := [number for number, turn in enumerate(turns) if not turn.text.strip()]:
        answered = {reply.to for turn in turns if turn.replies for reply in turn.replies}
        kept = [True] * len(turns)
        for number in [number for number in empty if turns[number].id not in answered]:
            origin.count("skipped {message} without text", turns[number].place)
            kept[number] = False
        return list(compress(turns, kept))
    return turns


@lru_cache(2**14)
def _spelling(name: str) -> str:
    return normalize("NFKC", " ".join(name.split())).casefold()


def _unify_names(origin: Origin, turns: list[Turn]) -> None:
    """Names that look the same are the same. Those that differ in letter case may be two people's."""
    looks: dict[str, str] = {}
    spellings: dict[str, str] = {}
    same = {}
    for name in dict.fromkeys(turn.speaker for turn in turns):
        look = normalize("NFC", " ".join(name.split()))
        if looks.setdefault(look, name) != name:
            same[name] = looks[look]
        elif (first := spellings.setdefault(_spelling(name), name)) != name:
            origin.count("kept {speaker} apart from one of nearly that name. Spell them alike", f"{first!a}, {name!a}")
    for turn in turns if same else ():
        turn.speaker = same.get(turn.speaker, turn.speaker)


def linked(origin: Origin, stream: Stream, turns: list[Turn]) -> Dialogue:
    """Where an id repeats, a reply goes to its latest bearer so far. It empties `turns`."""
    answered = {reply.to for turn in turns if turn.replies for reply in turn.replies}
    involved = [number for number, turn in enumerate(turns) if turn.replies is not None or turn.id in answered]
    position = {turns[number].id: number for number in reversed(involved)}
    links: list[Link] = []
    labelled = []
    outside = []
    parsed = False
    for number in involved:
        if (turn := turns[number]).replies is GUESSED_START:
            parsed = True
        elif turn.replies is not None:
            count = len(links)
            for reply in turn.replies:
                parent = position.get(reply.to, len(turns) + len(links) if origin.keeps_stray_links else number)
                if parent == number and not origin.keeps_stray_links:
                    origin.count("ignored {reply-to link} pointing nowhere or at its own message", turn.place)
                    outside.append((turn.id, reply.to))
                else:
                    own = reply.origin or (stream.origin if reply.confidence is None else GUESS)
                    links.append(Link(parent, number, reply.type, reply.confidence, own))
            if len(links) > count or not turn.replies:
                labelled.append(number)
        position[turn.id] = number
    units = [
        Unit(t.speaker, t.text, t.time, t.id if t.source_id is None else t.source_id or None, t.at, t.bot)
        for t in turns
    ]
    turns.clear()
    known = _known(units, links, labelled, stream.explicit and bool(labelled or parsed))
    dialogue = Dialogue(stream.id, stream.split or origin.split, tuple(units), *known)
    return replace(dialogue, url_template=stream.url_template, outside_replies=tuple(outside))


def with_labels(like: Dialogue, units: Sequence[Unit], links: Sequence[Link], labelled: Collection[int]) -> Dialogue:
    return Dialogue(like.id, like.split, tuple(units), *_known(units, links, labelled), url_template=like.url_template)


def _known(
    units: Sequence[Unit], links: Sequence[Link], labelled: Collection[int], explicit: bool = False
) -> tuple[tuple[Link, ...] | None, tuple[int, ...] | None]:
    """Unlabelled, partly labelled or labelled, by how many units have known parents. The first needs none."""
    guessed = {link.dependent for link in links if link.origin == GUESS}
    known = set(labelled) - guessed
    if not explicit and not links and known <= ({0} if len(units) > 1 else set()):
        return None, None
    partly = guessed or len(known) + (0 not in known and not explicit) < len(units)
    return tuple(links), tuple(sorted(known)) if partly else None
