"""What `light` and `general` learn from: seven corpora that allow commercial use, and variations on them."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

import jaxdisc
from experiments.ready import variations as vary
from experiments.ready.variations import Log, Random
from jaxdisc import Dialogue, Link, Parser
from jaxdisc.parser.batch import Batch
from jaxdisc.parser.features.language import spelling
from jaxdisc.parser.stretches import Stretch

FILES = {
    "ubuntu": "irc_ubuntu/train.jsonl",
    "molweni": "molweni/dev.json",
    "msdc": "msdc/train.jsonl",
    "ami": "ami_pairs/train.jsonl",
    "telegram": "chat_telegram_ru/train.jsonl",
    "discord": "chat_discord_pyscript/train.jsonl",
    "slack": "chat_slack_ja/train.jsonl",
}
_HELD_OUT = 100  # of Molweni's dev dialogues
WORDS = 2_000
CHATS = ("telegram", "discord", "slack")  # whose links are the platform's own
_GUESSED = 0.5  # of their other messages get a label


@cache
def read(path: Path) -> list[Dialogue]:
    return jaxdisc.read_corpus(path)


def training_dialogues(data: Path, corpus: str) -> list[Dialogue]:
    return molweni_parts(data)[0] if corpus == "molweni" else read(data / FILES[corpus])


@cache
def training_logs(data: Path, corpus: str) -> list[Log]:
    logs = training_dialogues(data, corpus)
    if corpus == "slack":
        records = (data / FILES[corpus]).read_text("utf-8").split("\n")
        logs = [_with_slack_threads(log, json.loads(record)) for log, record in zip(logs, records, strict=False)]
    return list(map(vary.log_of, logs))


def _with_slack_threads(log: Dialogue, record: dict) -> Dialogue:
    """A message of a thread replies to the one before it there."""
    threads = defaultdict(list)
    for unit in record["in_thread"]:
        threads[record["threads"][unit]].append(unit)
    links = tuple(Link(*pair) for thread in threads.values() for pair in pairwise(thread))
    return replace(log, links=links, labelled=tuple(sorted(link.dependent for link in links)))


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


def _forums(log: Log, rng: Random) -> Iterator[Log]:
    yield vary.without_names(vary.as_forum(log, rng), rng.choice([0.6, 0.9, 1]), rng)


def _buttons(log: Log, rng: Random) -> Iterator[Log]:
    """Channels of any pace, whose file gives the links of those who pressed Reply."""
    log = vary.to_the_second(log, rng.choice([1, 1, 2, 6]), rng) if rng.random() < 0.6 else log
    for channel in [log, *vary.thinned(log, 4, rng), vary.spread_out(log, rng.choice([4, 10, 30]))]:
        pressed = vary.with_button(channel, rng.choice([0.5, 0.8, 1, 1]), rng)
        yield _roughened(vary.without_names(pressed, rng.choice([0, 0.5, 1]), rng), rng)


def _partly_labelled(log: Log, rng: Random) -> Iterator[Log]:
    """Somebody has labelled runs of it."""
    log, size = _as_another_channel(log, rng), rng.integers(10, 80)
    yield [message._replace(given=index // size % 2 == 0) for index, message in enumerate(log)]


def _links_hidden(log: Log, rng: Random) -> Iterator[Log]:
    """As WhatsApp exports a chat, or as it is copied from a window."""
    for part in vary.excerpts(log, 200, 900, rng):
        part = vary.with_lighter_monologues([message._replace(given=False) for message in part])
        part = vary.to_the_minute(part) if rng.random() < 0.25 else part
        yield vary.without_times(part) if rng.random() < 0.04 else part


def _crowded_groups(log: Log, rng: Random) -> Iterator[Log]:
    parts = [part for part in _links_hidden(log, rng) if part[0].seconds is not None]
    while parts:
        count = int(rng.integers(2, 5))
        yield vary.crowded(parts[:count], rng.choice([1, 2, 4]))
        parts = parts[count:]


def _nameless_channels(log: Log, rng: Random) -> Iterator[Log]:
    yield vary.with_lighter_monologues(vary.to_the_second(vary.without_names(log, 1, rng), rng.choice([1, 2, 4]), rng))


def _links_given(log: Log, rng: Random) -> Iterator[Log]:
    """A few of them are taught too: not everybody presses Reply where most would."""
    yield [message._replace(given=message.given and rng.random() < 0.85) for message in log]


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
    "nameless_channels": DataSet("ubuntu", _nameless_channels),
    "crowded_groups": DataSet("telegram", _crowded_groups),
    "forums": DataSet("ubuntu", _forums),
    "buttons": DataSet("ubuntu", _buttons),
    "partly_labelled": DataSet("ubuntu", _partly_labelled),
    **{f"{chat}_hidden": DataSet(chat, _links_hidden) for chat in CHATS},
    **{f"{chat}_given": DataSet(chat, _links_given) for chat in CHATS[:2]},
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
def stretches_of(name: str, data: Path, teacher: Parser | None = None) -> list[Stretch]:
    """The same on every call, in a random order. A chat needs a `teacher`, which has learnt from no chat."""
    corpus, make, relabelled = DATA_SETS[name]
    rng = np.random.default_rng(list(name.encode()))
    logs = training_logs(data, corpus)
    if corpus in CHATS and teacher:
        logs = [with_guessed_labels(log, teacher, rng) for log in logs]
    logs = [varied for log in logs for varied in make(log, rng) if varied]
    logs = as_molweni_labels(logs, data) if relabelled else logs
    return [vary.stretch_of(logs[number], str(number)) for number in rng.permutation(len(logs))]


def with_guessed_labels(log: Log, teacher: Parser, rng: Random) -> Log:
    """People press Reply where the parent is not obvious, seldom to themselves, and never to start a thread.

    So some of the other messages are labelled too, by a draw from the chances of a parser that sees the real links.
    """
    log = [message._replace(given=message.parents is not None) for message in log]
    chart = teacher.chart(Batch([vary.stretch_of(log, "")]))
    drawn = (chart.log_chances + rng.gumbel(size=chart.log_chances.shape)).argmax(axis=1)
    for index, column in enumerate(drawn.tolist()):
        if not log[index].given and rng.random() < _GUESSED:
            steps = chart.steps[index, column : column + 1].tolist()  # none for the last column
            log[index] = log[index]._replace(parents=tuple(index - step for step in steps))
    return log


def as_molweni_labels(logs: list[Log], data: Path) -> list[Log]:
    """With the links of a parser fitted on Molweni. That corpus itself is so small that it is learnt by heart."""
    teacher = jaxdisc.fit(molweni_parts(data)[0], cues_only=True, start="none", progress=False)
    dialogues = [vary.dialogue_of(log, str(number)) for number, log in enumerate(logs)]
    trees = jaxdisc.parse(dialogues, parser=teacher, structure="tree")
    return [
        vary.log_of(replace(d, links=tuple(Link(k.parent, k.dependent, k.type) for k in d.links or ()), labelled=None))
        for d in trees
    ]
