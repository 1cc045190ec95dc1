"""Other kinds of dialogue, made from labelled ones in ways that keep the labels true."""

import codecs
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import accumulate
from math import isnan
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np

from jaxdisc import Dialogue, Link, Unit
from jaxdisc.corpus.link_types import unified
from jaxdisc.corpus.notices import is_notice, kept_text
from jaxdisc.corpus.times import timeline, with_times
from jaxdisc.metrics.baselines import asks
from jaxdisc.parser.features.language import spelling
from jaxdisc.parser.stretches import Stretch, known_steps
from jaxdisc.parser.training.ranker import TYPES
from jaxdisc_storage.dialogue import LABEL


class Message(NamedTuple):
    speaker: str
    text: str
    seconds: float | None
    parents: tuple[int, ...] | None  # None where unlabelled; any one of them is right
    weight: float | None = None  # of its label, where that is not 1
    type: str | None = None  # of the link to the nearest parent: see `type_of`
    given: bool = False  # whether the parser is told its parents, rather than taught them


Log = list[Message]
Random = np.random.Generator

ANSWER, ACKNOWLEDGEMENT, CONTINUATION, QUESTION, COMMENT = TYPES
_ASSUMED = 0.35
_AGREEMENT = ("positive", "negative", "partial", "uncertain")
_THANKS = frozenset({"thanks", "thank", "thx", "thanx", "ty", "cheers"})
_ASSENT = frozenset({"ok", "okay", "k", "cool", "great", "ah", "oh", "yeah", "yes", "right", "sure", "np"})
_LETTERS = np.array(list(ascii_lowercase))
_LEADING_WORD = re.compile(r"\s*([^\s:,]+)\s*[:,>-]*\s+(?=\S)")
_CLAUSE_END = re.compile(r"(?<=[.?!,])\s+(?=\S+\s+\S)")
_FILLER = re.compile(r"\[\w+\]|\b(?:u[hm]|mm(?:-hmm)?|hmm|uh-huh)(?![\w-])[,.]?", re.IGNORECASE)


def log_of(dialogue: Dialogue) -> Log:
    """Without notices and backward links, which the scorer never sees."""
    parents: dict[int, set[int]] = {unit: set() for unit in dialogue.labelled_units}
    for link in dialogue.links or ():
        parents.get(link.dependent, set()).add(link.parent)
    forward = (link for link in dialogue.links or () if link.parent < link.dependent)
    types = {
        link.dependent: type_of(link, dialogue, opens_thread=parents.get(link.parent) == set())
        for link in sorted(forward, key=lambda link: link.parent)
    }

    log = []
    for index, (unit, seconds) in enumerate(zip(dialogue.units, timeline(with_times(dialogue).units), strict=True)):
        earlier = tuple(sorted(parent for parent in parents.get(index, ()) if parent < index))
        known = index in parents and (earlier or not parents[index])
        text = kept_text(unit.text)
        log.append(
            Message(
                unit.speaker,
                text,
                None if isnan(seconds) else seconds,
                earlier if known else None,
                type=types.get(index),
            )
        )
    return only(log, [index for index, unit in enumerate(dialogue.units) if not is_notice(unit)])


def type_of(link: Link, dialogue: Dialogue, opens_thread: bool = False) -> str | None:
    """One of `general`'s five types. SDRT's sixteen are merged, and where a corpus has none of them, rules decide.

    `opens_thread` is said of the parent. In a help channel that is a question, however it is put.
    """
    parent, dependent = dialogue.units[link.parent], dialogue.units[link.dependent]
    type = unified(link.type)
    if type in (ANSWER, ACKNOWLEDGEMENT):
        return type
    if type in (QUESTION, "Q_Elab", "Confirmation_question"):
        return QUESTION
    if parent.speaker == dependent.speaker:
        return CONTINUATION
    if type is not None and type not in _AGREEMENT:
        return COMMENT

    words = re.findall(r"[\w']+", _FILLER.sub("", dependent.text.replace(parent.speaker, "")).casefold())
    if type is None:
        return _type_in_chat(words, asks(dependent), asks(parent) or opens_thread)
    if words and asks(parent):
        return ANSWER
    if asks(dependent):
        return QUESTION
    return ACKNOWLEDGEMENT if not words or (type == "positive" and len(words) <= 3) else COMMENT


def _type_in_chat(words: list[str], asking: bool, asked: bool) -> str | None:
    if asking:
        return QUESTION
    if len(words) <= 6 and not _THANKS.isdisjoint(words):
        return ACKNOWLEDGEMENT
    if asked and words:
        return ANSWER
    return ACKNOWLEDGEMENT if len(words) <= 3 and not _ASSENT.isdisjoint(words) else None


def dialogue_of(log: Log, id: str, given: bool = False) -> Dialogue:
    """With the labels that are taught, or with those that are `given`."""
    units = tuple(Unit(message.speaker, message.text, message.seconds, at=message.seconds) for message in log)
    labels = {index: m for index, m in enumerate(log) if m.parents is not None and m.given == given}
    links = (Link(parent, index, m.type, m.weight, LABEL) for index, m in labels.items() for parent in m.parents or ())
    return Dialogue(id, "varied", units, tuple(links), tuple(labels))


def stretch_of(log: Log, id: str) -> Stretch:
    return replace(Stretch.whole(dialogue_of(log, id)), known=known_steps(dialogue_of(log, id, given=True)))


def only(log: Log, kept: Iterable[int]) -> Log:
    """Some of the messages. One that keeps no parent before it is no longer labelled."""
    places = {old: new for new, old in enumerate(kept)}
    result = []
    for old in places:
        message = log[old]
        if message.parents:
            parents = tuple(places[parent] for parent in message.parents if places.get(parent, len(log)) < places[old])
            message = message._replace(parents=parents or None)
        result.append(message)
    return result


def threads_of(log: Log) -> list[list[int]]:
    """The labelled messages and their parents, by thread."""
    threads = defaultdict(list)
    first: dict[int, int] = {}
    for index, message in enumerate(log):
        if message.parents is not None:
            parent = message.parents[-1] if message.parents else index
            if parent not in first:
                first[parent] = parent
                threads[parent].append(parent)
            if parent != index:
                first[index] = first[parent]
                threads[first[index]].append(index)
    return list(threads.values())


def thinned(log: Log, parts: int, rng: Random) -> list[Log]:
    """Quiet channels: a busy one's threads, dealt out at random."""
    hands: dict[int, list[int]] = defaultdict(list)
    for thread in threads_of(log):
        hands[int(rng.integers(parts))] += thread
    return [only(log, sorted(hand)) for hand in hands.values()]


def spread_out(log: Log, factor: float) -> Log:
    """A slow channel: threads start `factor` times further apart, and each keeps its own pace."""
    seconds = list(accumulate((message.seconds or 0 for message in log), max))
    moved: dict[int, float] = {}
    for thread in threads_of(log):
        delay = (factor - 1) * (seconds[thread[0]] - seconds[0])
        moved |= {index: seconds[index] + round(delay) for index in thread}
    log = [message._replace(seconds=moved.get(index)) for index, message in enumerate(log)]
    return only(log, sorted(moved, key=lambda index: (moved[index], index)))


def as_forum(log: Log, rng: Random) -> Log:
    """Threads that start hours apart and run for days, as people come back to them."""
    between, within = rng.choice([1, 4, 12]) * 3_600, rng.choice([2, 10, 40]) * 60
    moved: dict[int, float] = {}
    start = 0.0
    for thread in threads_of(log):
        start = now = start + rng.exponential(between)
        for before, index in zip([thread[0], *thread], thread, strict=False):
            now += 1 + rng.lognormal(np.log(30 if log[before].speaker == log[index].speaker else within), 2.2)
            moved[index] = round(now)
    log = [message._replace(seconds=moved.get(index)) for index, message in enumerate(log)]
    return only(log, sorted(moved, key=lambda index: (moved[index], index)))


def crowded(parts: Sequence[Log], speed: float) -> Log:
    """A busy group: parts of a quiet one at the same time, without their long silences."""
    log: Log = []
    for part in parts:
        start = len(log)
        times = np.array([message.seconds for message in part])
        for message, seconds in zip(part, np.diff(times, prepend=times[0]).clip(0, 900).cumsum() // speed, strict=True):
            parents = message.parents and tuple(start + parent for parent in message.parents)
            log.append(message._replace(seconds=float(seconds), parents=parents))
    return only(log, sorted(range(len(log)), key=lambda index: log[index].seconds or 0))


def with_button(log: Log, share: float, rng: Random) -> Log:
    """`share` of the messages that start with their parent's speaker press Reply in place of that."""
    pressed = list(log)
    for index, message in enumerate(log):
        if message.parents and (leading := _LEADING_WORD.match(message.text)):
            named = [parent for parent in message.parents if spelling(log[parent].speaker) == spelling(leading[1])]
            if named and rng.random() < share:
                pressed[index] = message._replace(text=message.text[leading.end() :], parents=(named[-1],), given=True)
    return pressed


def openings(log: Log, rng: Random) -> list[Log]:
    """New channels, with no past: the first messages of a few threads that start one after another."""
    threads = [thread for thread in threads_of(log) if log[thread[0]].parents == ()]
    channels = []
    while len(threads) > 1:
        count = int(rng.integers(2, 7))
        messages = sorted(index for thread in threads[:count] for index in thread)
        channels.append(only(log, messages[: rng.integers(6, 25)]))
        threads = threads[count:]
    return channels


def excerpts(log: Log, shortest: int, longest: int, rng: Random) -> list[Log]:
    pieces = []
    start = 0
    while start < len(log) - 2:
        stop = min(start + int(rng.integers(shortest, longest + 1)), len(log))
        pieces.append(only(log, range(start, stop)))
        start = stop
    return pieces


def in_turns(log: Log) -> Log:
    """One speaker's successive units as one, as captions have them. A turn takes its first label that leaves it."""
    turns: Log = []
    places: list[int] = []
    for message in log:
        if not turns or turns[-1].speaker != message.speaker:
            turns.append(message._replace(parents=() if message.parents == () else None))
        else:
            turns[-1] = turns[-1]._replace(text=f"{turns[-1].text} {message.text}")
        places.append(len(turns) - 1)
        outside = tuple(sorted({places[parent] for parent in message.parents or ()} - {places[-1]}))
        if outside and turns[-1].parents is None:
            turns[-1] = turns[-1]._replace(parents=outside, type=message.type)
    return turns


def in_clauses(log: Log) -> Log:
    """Each message cut at its punctuation. A reply hangs from a message's last question, or else its last clause."""
    clauses: Log = []
    targets: list[int] = []
    for message in log:
        first, *rest = texts = _CLAUSE_END.split(message.text)
        questions = [place for place, text in enumerate(texts) if "?" in text]
        targets.append(len(clauses) + (questions[-1] if questions else len(rest)))
        parents = message.parents and tuple(targets[parent] for parent in message.parents)
        clauses.append(message._replace(text=first, parents=parents))
        for text in rest:
            clauses.append(message._replace(text=text, parents=(len(clauses) - 1,)))
    return clauses


def going_on(log: Log) -> Log:
    """For a meeting in which only the responses are labelled: the rest of what a speaker says goes on from before.

    That holds for an act that follows its own speaker, and for a long one that only others' short acts hold off.
    """
    result = list(log)
    for index, message in enumerate(log):
        if message.parents is None:
            for earlier in range(index - 1, max(index - 4, -1), -1):
                if log[earlier].speaker == message.speaker:
                    result[index] = message._replace(parents=(earlier,), weight=_ASSUMED)
                    break
                if len(message.text.split()) <= 3 or len(log[earlier].text.split()) > 2:
                    break
    return result


def with_lighter_monologues(log: Log) -> Log:
    """A link within one speaker counts less: whom somebody answers is what a reader needs to know."""
    return [m._replace(weight=0.5) if m.parents and log[m.parents[-1]].speaker == m.speaker else m for m in log]


def rewritten(log: Log, change: Callable[[str], str]) -> Log:
    return [message._replace(text=change(message.text)) for message in log]


def without_names(log: Log, share: float, rng: Random) -> Log:
    """`share` of the messages lose the name that they start with."""
    names = {spelling(message.speaker) for message in log}

    def change(text: str) -> str:
        leading = _LEADING_WORD.match(text)
        return text[leading.end() :] if leading and spelling(leading[1]) in names and rng.random() < share else text

    return rewritten(log, change)


def without_times(log: Log) -> Log:
    return [message._replace(seconds=None) for message in log]


def without_punctuation(log: Log) -> Log:
    """As speech recognition writes."""
    return rewritten(log, lambda text: re.sub(r"[.,?!:;]+(?=\s|$)", "", text).lower())


def as_typed(log: Log) -> Log:
    """Speech as it would be typed in a chat: no fillers, noises, capitals or full stops, and no times."""
    log = rewritten(log, lambda text: " ".join(_FILLER.sub("", text).lower().split()).strip(" .,"))
    return without_times(only(log, [index for index, message in enumerate(log) if message.text]))


def as_written(log: Log) -> Log:
    """Undoes a tokeniser's spaces."""
    return rewritten(log, lambda text: re.sub(r" (?=n't|'\w|[.,?!;:)](?:\s|$))", "", text))


def as_tokenised(log: Log) -> Log:
    """In small letters, with a space before punctuation."""
    return rewritten(log, lambda text: re.sub(r"(?<=\w)(n't|'\w+|[.,?!;:])(?=\s|$)", r" \1", text.lower()))


def garbled(log: Log, rng: Random) -> Log:
    """Half of the words give way to others, and messages grow or shrink, so that no text can be learnt by heart."""

    def change(text: str) -> str:
        *words, last = text.split() or [""]
        words = words[: 1 + round(len(words) * rng.uniform(0.5, 1.5))]
        words += [""] * rng.poisson(0.25 * len(words))
        made_up = ["".join(rng.choice(_LETTERS, rng.integers(2, 8))) for _ in words]
        mixed = [word if word and rng.random() < 0.5 else other for word, other in zip(words, made_up, strict=True)]
        return " ".join([*mixed, last])

    return rewritten(log, change)


def in_cipher(log: Log) -> Log:
    """Every word unknown, as in another language."""
    log = [message._replace(speaker=codecs.encode(message.speaker, "rot13")) for message in log]
    return rewritten(log, lambda text: codecs.encode(text, "rot13"))


def to_the_minute(log: Log) -> Log:
    return [m if m.seconds is None else m._replace(seconds=m.seconds // 60 * 60) for m in log]


def to_the_second(log: Log, slowing: float, rng: Random) -> Log:
    """Times by the minute get seconds at random, and then run `slowing` times slower."""
    minutes = np.array([message.seconds for message in log if message.seconds is not None], float)
    seconds = iter((np.sort(minutes + 60 * rng.random(len(minutes))) * slowing).round().tolist())
    return [message if message.seconds is None else message._replace(seconds=next(seconds)) for message in log]
