"""From a stream of turns to one dialogue, in which replies are links."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple
from unicodedata import normalize

from jaxdisc.corpus import limits
from jaxdisc.corpus.origin import Origin
from jaxdisc_storage import Dialogue, InputError, Link, Unit
from jaxdisc_storage.dialogue import FILE, GUESS, ORIGINS

UNKNOWN = "unknown"  # the speaker where a file names none


class Reply(NamedTuple):
    to: str  # a turn's id
    type: str | None = None
    confidence: float | None = None
    origin: str | None = None  # where it is not the stream's


GUESSED_START = (Reply("", origin=GUESS),)  # in place of a turn's replies


@dataclass(slots=True)
class Turn:
    speaker: str
    text: str
    time: str | float | None
    id: str
    place: str  # for messages
    replies: tuple[Reply, ...] | None = None  # empty where it starts a thread, None where nobody said
    block: int = 0
    source_id: str | None = None  # where that is not the id; empty for none
    at: str | float | None = None
    bot: bool = False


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
        return tuple(reply._replace(origin=origin) for reply in replies)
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


def part_id(whole: str, number: int, parts: int) -> str:
    return whole if parts == 1 else f"{whole}-{number}"


def kept_turns(origin: Origin, stream: Stream) -> list[Turn]:
    """Without the empty ones that no reply points at."""
    turns = []
    spoken = 0
    for turn in stream.turns:
        turns.append(turn)
        if (spoken := spoken + bool(turn.text)) == limits.MAX_UNITS + 1:
            origin.check_turns(spoken, stream.id)
    if stream.verbatim:
        return turns
    _unify_names(origin, turns)
    answered = {reply.to for turn in turns if turn.replies for reply in turn.replies}
    kept = []
    for turn in turns:
        if turn.text.strip() or turn.id in answered:
            kept.append(turn)
        else:
            origin.count("skipped {message} without text", turn.place)
    return kept


def _unify_names(origin: Origin, turns: list[Turn]) -> None:
    """Names that look the same are the same. Those that differ in letter case may be two people's."""
    looks: dict[str, str] = {}
    spellings: dict[str, str] = {}
    same = {}
    for name in dict.fromkeys(turn.speaker for turn in turns):
        look = normalize("NFC", " ".join(name.split()))
        if looks.setdefault(look, name) != name:
            same[name] = looks[look]
        elif (first := spellings.setdefault(normalize("NFKC", look).casefold(), name)) != name:
            origin.count("kept {speaker} apart from one of nearly that name. Spell them alike", f"{first!a}, {name!a}")
    for turn in turns if same else ():
        turn.speaker = same.get(turn.speaker, turn.speaker)


def linked(origin: Origin, stream: Stream, turns: list[Turn]) -> Dialogue:
    """Where an id repeats, a reply goes to its latest bearer so far. It empties `turns`."""
    answered = {reply.to for turn in turns if turn.replies for reply in turn.replies}
    position = {turns[number].id: number for number in reversed(range(len(turns))) if turns[number].id in answered}
    links: list[Link] = []
    labelled = []
    parsed = False
    for number, turn in enumerate(turns):
        if turn.replies is GUESSED_START:
            parsed = True
        elif turn.replies is not None:
            count = len(links)
            for to, type, confidence, own in turn.replies:
                if (parent := position.get(to, number)) == number:
                    origin.count("ignored {reply-to link} pointing nowhere or at its own message", turn.place)
                else:
                    own = own or (stream.origin if confidence is None else GUESS)
                    links.append(Link(parent, number, type, confidence, own))
            if len(links) > count or not turn.replies:
                labelled.append(number)
        if turn.id in answered:
            position[turn.id] = number
    turns.reverse()  # and taken from the end, so that a long log is never held twice
    taken = (turns.pop() for _ in range(len(turns)))
    units = [
        Unit(t.speaker, t.text, t.time, t.id if t.source_id is None else t.source_id or None, t.at, t.bot)
        for t in taken
    ]
    whole = Dialogue(stream.id, stream.split or origin.split, (), url_template=stream.url_template)
    if stream.explicit and (labelled or parsed):
        known = sorted(set(labelled) - {link.dependent for link in links if link.origin == GUESS})
        partly = tuple(known) if len(known) < len(units) else None
        return replace(whole, units=tuple(units), links=tuple(links), labelled=partly)
    return with_labels(whole, units, links, labelled)


def with_labels(like: Dialogue, units: Sequence[Unit], links: Sequence[Link], labelled: Collection[int]) -> Dialogue:
    """Unlabelled, partly labelled or labelled, by how many units have known parents. The first needs none."""
    guessed = {link.dependent for link in links if link.origin == GUESS}
    known = set(labelled) - guessed
    if not links and known <= ({0} if len(units) > 1 else set()):
        return Dialogue(like.id, like.split, tuple(units), url_template=like.url_template)
    partly = guessed or len(known) + (0 not in known) < len(units)
    numbers = tuple(sorted(known)) if partly else None
    return Dialogue(like.id, like.split, tuple(units), tuple(links), numbers, url_template=like.url_template)
