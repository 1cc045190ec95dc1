"""What `light` and `general` learn from: four corpora that allow commercial use, and variations on them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

import jaxdisc
from experiments.ready import variations as vary
from experiments.ready.variations import Log, Random
from jaxdisc import Dialogue, Link
from jaxdisc.parser.features.language import spelling

FILES = {
    "ubuntu": "irc_ubuntu/train.jsonl",
    "molweni": "molweni/dev.json",
    "msdc": "msdc/train.jsonl",
    "ami": "ami_pairs/train.jsonl",
}
_HELD_OUT = 100  # of Molweni's dev dialogues
WORDS = 2_000


@cache
def read(path: Path) -> list[Dialogue]:
    return jaxdisc.read_corpus(path)


def training_dialogues(data: Path, corpus: str) -> list[Dialogue]:
    return molweni_parts(data)[0] if corpus == "molweni" else read(data / FILES[corpus])


@cache
def training_logs(data: Path, corpus: str) -> list[Log]:
    return list(map(vary.log_of, training_dialogues(data, corpus)))


def molweni_parts(data: Path) -> tuple[list[Dialogue], list[Dialogue]]:
    """Molweni's dev, as a part to train on and a part to tune on.

    Many of its dialogues are near-copies. Those that share a long message stay on one side.
    """
    dialogues = read(data / FILES["molweni"])
    groups: list[tuple[set[str], list[Dialogue]]] = []
    for dialogue in dialogues:
        texts = long_texts(dialogue)
        joined = [group for group in groups if not texts.isdisjoint(group[0])]
        groups = [group for group in groups if texts.isdisjoint(group[0])]
        members = [member for _, others in joined for member in others]
        groups.append((texts.union(*(other for other, _ in joined)), [*members, dialogue]))

    training: list[Dialogue] = []
    tuning: list[Dialogue] = []
    for _, members in groups:
        (tuning if len(tuning) < _HELD_OUT else training).extend(members)
    return training, tuning


def long_texts(dialogue: Dialogue) -> set[str]:
    return {unit.text for unit in dialogue.units if len(unit.text.split()) >= 6}


def commonest_words(data: Path) -> tuple[str, ...]:
    """By their share of each corpus. Words of few dialogues are left out, and so are speakers' names."""
    shares: dict[str, float] = defaultdict(float)
    spread: Counter[str] = Counter()
    for corpus, weight in {"ubuntu": 4, "ami": 2, "molweni": 0.5, "msdc": 0.25}.items():
        counts: Counter[str] = Counter()
        for log in training_logs(data, corpus):
            names = {spelling(message.speaker) for message in log}
            chunks = Counter(chunk for message in log for chunk in message.text.split() if "://" not in chunk)
            words: Counter[str] = Counter()
            for chunk, count in chunks.items():
                if (word := spelling(chunk)) and not word.isdigit() and (len(word) == 1 or word not in names):
                    words[word] += count
            counts.update(words)
            spread.update(words.keys())
        total = counts.total()
        for word, count in counts.items():
            shares[word] += weight * count / total
    return tuple(sorted((w for w in shares if spread[w] >= 12), key=lambda word: (-shares[word], word))[:WORDS])


def _roughened(log: Log, rng: Random) -> Log:
    """Now and then without times, punctuation or known words."""
    if rng.random() < 0.2:
        log = vary.without_times(log)
    if rng.random() < 0.12:
        log = vary.without_punctuation(log)
    return vary.in_cipher(log) if rng.random() < 0.06 else log


def _as_another_channel(log: Log, rng: Random) -> Log:
    """With fewer names, and a finer or slower clock."""
    log = vary.without_names(log, rng.choice([0, 0.3, 0.6, 0.8, 1]), rng)
    if rng.random() < 0.7:
        log = vary.to_the_second(log, rng.choice([0.5, 1, 1, 1, 2, 4, 10]), rng)
    return _roughened(log, rng)


def _unchanged(log: Log, rng: Random) -> Iterator[Log]:
    yield log


def _busy_channels(log: Log, rng: Random) -> Iterator[Log]:
    yield _as_another_channel(log, rng)


def _quiet_channels(log: Log, rng: Random) -> Iterator[Log]:
    for channel in vary.thinned(log, int(rng.choice([3, 5, 10])), rng):
        if len(channel) >= 8:
            yield _as_another_channel(channel, rng)


def _slow_channels(log: Log, rng: Random) -> Iterator[Log]:
    log = vary.spread_out(vary.to_the_second(log, 1, rng), rng.choice([4, 10, 30]))
    yield _roughened(vary.without_names(log, rng.choice([0, 0.3, 0.6, 0.8, 1]), rng), rng)


def _new_channels(log: Log, rng: Random) -> Iterator[Log]:
    for channel in vary.openings(log, rng):
        yield _as_another_channel(channel, rng)


def _single_threads(log: Log, rng: Random) -> Iterator[Log]:
    for thread in vary.threads_of(log):
        if len(thread) >= 6:
            talk = vary.without_times(vary.without_names(vary.only(log, sorted(thread)), 0.9, rng))
            talk = vary.in_clauses(talk) if rng.random() < 0.3 else talk
            yield from vary.excerpts(_roughened(talk, rng), 8, 30, rng)


def _short_chats(log: Log, rng: Random) -> Iterator[Log]:
    yield log
    yield _roughened(vary.as_written(log), rng)


def _garbled_chats(log: Log, rng: Random) -> Iterator[Log]:
    for _ in range(10):
        chat = vary.garbled(vary.only(log, range(rng.choice([0, 0, 1, 2]), len(log))), rng)
        yield vary.as_written(chat) if rng.random() < 0.3 else chat


def _short_threads(log: Log, rng: Random) -> Iterator[Log]:
    """Only such as Molweni has: no names or times, no very short or long message, and few that follow their own."""
    for thread in vary.threads_of(log):
        talk = vary.as_tokenised(vary.without_times(vary.without_names(vary.only(log, sorted(thread)), 1, rng)))
        for _ in range(4):
            kept: list[int] = []
            for index, message in enumerate(talk):
                goes_on = bool(kept) and talk[kept[-1]].speaker == message.speaker
                if 5 <= len(message.text.split()) <= 20 and rng.random() < (0.3 if goes_on else 0.9):
                    kept.append(index)
            for part in vary.excerpts(vary.only(talk, kept), 7, 12, rng):
                if len(part) >= 6:
                    yield vary.as_written(part) if rng.random() < 0.2 else part


def _games(log: Log, rng: Random) -> Iterator[Log]:
    log = _roughened(vary.as_written(log) if rng.random() < 0.8 else log, rng)
    yield vary.in_turns(log) if rng.random() < 0.1 else log


def _meetings(log: Log, rng: Random) -> Iterator[Log]:
    yield vary.going_on(log)


def _transcripts(log: Log, rng: Random) -> Iterator[Log]:
    for part in vary.excerpts(log, 100, 300, rng):
        if rng.random() < 0.6:
            part = vary.in_turns(part) if rng.random() < 0.6 else part
            part = vary.without_times(part) if rng.random() < 0.4 else part
            yield vary.going_on(_roughened(part, rng))


def _typed_meetings(log: Log, rng: Random) -> Iterator[Log]:
    """Excerpts in which people respond to each other, rather than one holding the floor."""
    for part in vary.excerpts(vary.as_typed(log), 8, 40, rng):
        if sum(message.parents is not None for message in part) >= 0.2 * len(part):
            yield vary.going_on(part)


class DataSet(NamedTuple):
    corpus: str
    make: Callable[[Log, Random], Iterable[Log]]
    relabelled: bool = False  # by `as_molweni_labels`


DATA_SETS = {
    "ubuntu": DataSet("ubuntu", _unchanged),
    "busy_channels": DataSet("ubuntu", _busy_channels),
    "quiet_channels": DataSet("ubuntu", _quiet_channels),
    "slow_channels": DataSet("ubuntu", _slow_channels),
    "new_channels": DataSet("ubuntu", _new_channels),
    "single_threads": DataSet("ubuntu", _single_threads),
    "short_chats": DataSet("molweni", _short_chats),
    "garbled_chats": DataSet("molweni", _garbled_chats),
    "short_threads": DataSet("ubuntu", _short_threads, relabelled=True),
    "games": DataSet("msdc", _games),
    "meetings": DataSet("ami", _meetings),
    "transcripts": DataSet("ami", _transcripts),
    "typed_meetings": DataSet("ami", _typed_meetings),
}


@cache
def dialogues_of(name: str, data: Path) -> list[Dialogue]:
    """The same on every call, in a random order."""
    corpus, make, relabelled = DATA_SETS[name]
    rng = np.random.default_rng(list(name.encode()))
    logs = [varied for log in training_logs(data, corpus) for varied in make(log, rng) if varied]
    logs = [logs[number] for number in rng.permutation(len(logs))]
    logs = as_molweni_labels(logs, data) if relabelled else logs
    return [vary.dialogue_of(log, str(number)) for number, log in enumerate(logs)]


def as_molweni_labels(logs: list[Log], data: Path) -> list[Log]:
    """With the links of a parser fitted on Molweni. That corpus itself is so small that it is learnt by heart."""
    teacher = jaxdisc.fit(molweni_parts(data)[0], cues_only=True, start="none", progress=False)
    dialogues = [vary.dialogue_of(log, str(number)) for number, log in enumerate(logs)]
    trees = jaxdisc.parse(dialogues, parser=teacher, structure="tree")
    return [
        vary.log_of(replace(d, links=tuple(Link(k.parent, k.dependent, k.type) for k in d.links or ()), labelled=None))
        for d in trees
    ]
