"""The measures of the ready parsers, each beside LAST."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from experiments.ready import variations as vary
from experiments.ready.mixture import DATA_SETS, molweni_parts, read
from jaxdisc import Dialogue, Live, Parser, evaluate
from jaxdisc.corpus.known import without_links
from jaxdisc.metrics.baselines import last, linked
from jaxdisc.metrics.links import micro_f1, percent
from jaxdisc.metrics.scores import calibration_error, link_scores
from jaxdisc.metrics.threads import thread_scores
from jaxdisc.parser.run import find_links
from jaxdisc.parser.training.ranker import TYPES

Corpus = Callable[[Path], list[Dialogue]]
Parse = Callable[[str, list[Dialogue]], list[Dialogue]]  # takes a corpus's name too


def _file(name: str) -> Corpus:
    return lambda data: read(data / name)


def _ubuntu_dev(change: Callable[[vary.Log], vary.Log]) -> Corpus:
    return lambda data: [vary.dialogue_of(change(vary.log_of(d)), d.id) for d in CORPORA["ubuntu_dev"](data)]


def _ubuntu_dev_as(name: str) -> Corpus:
    def corpus(data: Path) -> list[Dialogue]:
        rng = np.random.default_rng(0)
        make = DATA_SETS[name].make
        logs = [log for dialogue in CORPORA["ubuntu_dev"](data) for log in make(vary.log_of(dialogue), rng)]
        return [vary.dialogue_of(log, str(number)) for number, log in enumerate(logs)]

    return corpus


def _with_button(name: str, shown: bool) -> Corpus:
    """Each message that starts with its parent's speaker loses that name, and is not scored. Its link may be shown."""

    def corpus(data: Path) -> list[Dialogue]:
        logs = [vary.with_button(vary.log_of(d), 1, np.random.default_rng(0)) for d in CORPORA[name](data)]
        return [vary.dialogue_of(log, str(number), shown) for number, log in enumerate(logs)]

    return corpus


CHATS = {
    f"{chat}_{split}": f"chat_{chat}/{split}.jsonl"
    for chat in ("telegram_ru", "discord_meshcore", "telegram_busy")
    for split in ("dev", "test")
}
CORPORA: dict[str, Corpus] = {
    **{name: _file(path) for name, path in CHATS.items()},
    "ubuntu_dev": _file("irc_ubuntu/dev.jsonl"),
    "ubuntu_dev_without_times": _ubuntu_dev(vary.without_times),
    "ubuntu_dev_without_names": _ubuntu_dev(lambda log: vary.without_names(log, 1, np.random.default_rng(0))),
    "ubuntu_dev_in_cipher": _ubuntu_dev(vary.in_cipher),
    "ubuntu_dev_as_forums": _ubuntu_dev_as("forums"),
    "ubuntu_dev_with_button": _with_button("ubuntu_dev", shown=False),
    "ubuntu_test": _file("irc_ubuntu/test.jsonl"),
    "molweni_held_out": lambda data: molweni_parts(data)[1],
    "molweni_test": _file("molweni/test.json"),
    "msdc_dev": _file("msdc/dev.jsonl"),
    "ami_test": _file("ami_pairs/test.jsonl"),
    "rust": _file("irc_rust/dev.jsonl"),
    "rust_with_button": _with_button("rust", shown=False),
    "stac_dev": _file("stac/dev.json"),
}
# Of the same dialogues, what the parser is told
SHOWN = {f"{name}_with_button": _with_button(name, shown=True) for name in ("ubuntu_dev", "rust")}


def calibrating(data: Path) -> Iterator[list[Dialogue]]:
    """Dev splits of what the parsers learn from, whole and as short chats. AMI labels only responses."""
    rng = np.random.default_rng(0)
    yield from (CORPORA[name](data) for name in ("molweni_held_out", "msdc_dev"))
    for name in ("ubuntu_dev", "telegram_ru_dev"):
        yield CORPORA[name](data)
        short = [part for log in map(vary.log_of, CORPORA[name](data)) for part in vary.excerpts(log, 6, 16, rng)]
        yield [vary.dialogue_of(log, "") for log in short]
        yield [vary.dialogue_of(vary.without_times(log), "") for log in short]


def table(parse: Parse, data: Path, corpora: Iterable[str] = CORPORA) -> dict[str, dict[str, Any]]:
    return {name: figures(parse, name, data) for name in corpora}


def figures(parse: Parse, corpus: str, data: Path) -> dict[str, Any]:
    answers = CORPORA[corpus](data)
    guesses = parse(corpus, list(map(without_links, answers)))
    found = link_figures(guesses, answers)
    if corpus in CHATS:
        found |= {"replies_found": evaluate(guesses, answers).recall, **replies_by_rules(answers)}
    elif corpus in SHOWN:
        found["f1_with_given_links"] = link_figures(parse(corpus, SHOWN[corpus](data)), answers)["f1"]
    elif corpus.startswith(("ubuntu", "rust")):
        found |= channel_figures(guesses, answers)
    elif any(link.type for guess in guesses for link in guess.links or ()):
        found |= type_figures(guesses, answers)
    if corpus.startswith("ami"):
        found |= meeting_figures(guesses, answers)
    return {"dialogues": len(answers)} | {name: round(value, 3) for name, value in found.items()}


def replies_by_rules(answers: Sequence[Dialogue]) -> dict[str, float]:
    """The replies that LAST finds, and the last message by somebody else."""

    def last_other(dialogue: Dialogue) -> Dialogue:
        parents = [-1]
        for index, (before, unit) in enumerate(pairwise(dialogue.units)):
            parents.append(parents[-1] if before.speaker == unit.speaker else index)
        return linked(dialogue, parents)

    return {
        f"{rule.__name__}_replies_found": evaluate(list(map(rule, answers)), answers).recall
        for rule in (last, last_other)
    }


def speed(parser: Parser, data: Path) -> dict[str, int]:
    """Microseconds of processor time a message, on Ubuntu's test logs joined into one."""
    units = tuple(unit for dialogue in CORPORA["ubuntu_test"](data) for unit in dialogue.units)
    start = time.process_time()
    find_links(parser, [Dialogue("joined", "test", units)])
    parsed = time.process_time()
    live = Live(parser)
    for unit in units:
        live.add(unit.speaker, unit.text, unit.time)
    seconds = {"parse": parsed - start, "live": time.process_time() - parsed}
    return {name: round(1e6 * total / len(units)) for name, total in seconds.items()}


def link_figures(guesses: Sequence[Dialogue], answers: Sequence[Dialogue]) -> dict[str, float]:
    found = link_scores(guesses, answers)
    return {
        "f1": found["f1"] or 0,
        "last_f1": link_scores(list(map(last, answers)), answers)["f1"] or 0,
        "f1_with_root": found["f1_with_root"] or 0,
        "calibration_error": calibration_error(guesses, answers) or 0,
    }


def type_figures(guesses: Sequence[Dialogue], answers: Sequence[Dialogue]) -> dict[str, float]:
    """Among the right links: each type's F1, the share of right types, and that share for the commonest type alone."""
    pairs: Counter[tuple[str | None, str | None]] = Counter()
    for guess, answer in zip(guesses, answers, strict=True):
        gold = {(link.parent, link.dependent): vary.type_of(link, answer) for link in answer.links or ()}
        pairs.update(
            (link.type, gold[key]) for link in guess.links or () if (key := (link.parent, link.dependent)) in gold
        )

    guessed, true = (Counter(pair[side] for pair in pairs.elements()) for side in (0, 1))
    found = {
        f"type_{type}": float(micro_f1(pairs[type, type], guessed[type], true[type])) for type in TYPES if true[type]
    }
    found["types_right"] = float(percent(sum(pairs[type, type] for type in TYPES), pairs.total()))
    return found | {"types_commonest": float(percent(max(true.values()), pairs.total()))}


def channel_figures(guesses: Sequence[Dialogue], answers: Sequence[Dialogue]) -> dict[str, float]:
    of_last = asdict(thread_scores(list(map(last, answers)), answers))
    return asdict(thread_scores(guesses, answers)) | {f"last_{name}": value for name, value in of_last.items()}


def meeting_figures(guesses: Sequence[Dialogue], answers: Sequence[Dialogue]) -> dict[str, float]:
    """Of the unlabelled acts that follow their own speaker, the percentage that hang from that speaker."""
    acts = kept = 0
    for guess, answer in zip(guesses, answers, strict=True):
        labelled = answer.labelled_units
        parents = {link.dependent: guess.units[link.parent].speaker for link in guess.links or ()}
        for index, (before, unit) in enumerate(pairwise(answer.units), 1):
            if index not in labelled and before.speaker == unit.speaker:
                acts += 1
                kept += parents.get(index) == unit.speaker
    return {"going_on": float(percent(kept, acts))}
