"""From a stream of turns to one dialogue, in which replies are links."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from unicodedata import normalize

from jaxdisc.corpus.origin import Origin
from jaxdisc_storage import Dialogue, Link, Unit

UNKNOWN = "unknown"  # the speaker where a file names none


class Reply(NamedTuple):
    to: str  # a turn's id
    type: str | None = None
    confidence: float | None = None


@dataclass(slots=True)
class Turn:
    speaker: str
    text: str
    time: str | float | None
    id: str
    place: str  # for messages
    replies: tuple[Reply, ...] | None = None  # empty for a root, None where nobody said
    block: int = 0
    source_id: str | None = None  # where that is not the id; empty for none
    at: str | float | None = None


@dataclass
class Stream:
    id: str
    turns: Iterable[Turn]
    split: str | None = None
    verbatim: bool = False  # a research corpus counts on its order and its empty turns
    time_order: str | None = None  # where the format fixes it
    unordered: bool = False  # rows, which may have been saved in any order


def mark_roots(streams: Sequence[list[Turn]]) -> None:
    """A turn that names no parent has none, unless its whole dialogue is without links: that one is unlabelled."""
    linked = [any(turn.replies for turn in turns) for turns in streams]
    if any(linked):
        for turns, has_links in zip(streams, linked, strict=True):
            if has_links or len(turns) == 1:
                for turn in turns:
                    turn.replies = turn.replies or ()


def part_id(whole: str, number: int, parts: int) -> str:
    return whole if parts == 1 else f"{whole}-{number}"


def kept_turns(origin: Origin, stream: Stream) -> list[Turn]:
    """Without the empty ones that no reply points at."""
    turns = []
    spoken = 0
    for turn in stream.turns:
        turns.append(turn)
        spoken += bool(turn.text)
        origin.check_turns(spoken, stream.id)
    if stream.verbatim:
        return turns
    spellings: dict[str, str] = {}
    for name in dict.fromkeys(turn.speaker for turn in turns):
        if (first := spellings.setdefault(normalize("NFKC", " ".join(name.split())).casefold(), name)) != name:
            origin.count("kept {speaker} apart from one of nearly that name. Spell them alike", f"{first!a}, {name!a}")
    answered = {reply.to for turn in turns for reply in turn.replies or ()}
    kept = []
    for turn in turns:
        if turn.text.strip() or turn.id in answered:
            kept.append(turn)
        else:
            origin.count("skipped {message} without text", turn.place)
    return kept


def linked(origin: Origin, stream: Stream, turns: list[Turn]) -> Dialogue:
    """Where an id repeats, a reply goes to its latest bearer so far."""
    answered = {reply.to for turn in turns for reply in turn.replies or ()}
    position = {turns[number].id: number for number in reversed(range(len(turns))) if turns[number].id in answered}
    links = []
    labelled = set()
    for number, turn in enumerate(turns):
        if turn.replies == ():
            labelled.add(number)
        for reply in turn.replies or ():
            if (parent := position.get(reply.to, number)) == number:
                origin.count("ignored {reply-to link} pointing nowhere or at its own message", turn.place)
            else:
                links.append(Link(parent, number, reply.type, reply.confidence))
                labelled.add(number)
        if turn.id in answered:
            position[turn.id] = number
    units = [Unit(t.speaker, t.text, t.time, t.id if t.source_id is None else t.source_id or None, t.at) for t in turns]
    return with_labels(stream.id, stream.split or origin.split, units, links, labelled)


def with_labels(
    id: str, split: str, units: Sequence[Unit], links: Sequence[Link], labelled: Collection[int]
) -> Dialogue:
    """Unlabelled, partly labelled or labelled, by how many units have known parents. The first needs none."""
    if not links and set(labelled) <= ({0} if len(units) > 1 else set()):
        return Dialogue(id, split, tuple(units))
    partly = len({0, *labelled}) < len(units)
    return Dialogue(id, split, tuple(units), tuple(links), tuple(sorted(labelled)) if partly else None)
