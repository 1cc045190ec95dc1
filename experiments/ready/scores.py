"""The measures of `light` and `general`, each beside LAST."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from experiments.ready import variations as vary
from experiments.ready.mixture import DATA_SETS, long_texts, molweni_parts, read
from jaxdisc import Dialogue, Live, Parser
from jaxdisc.metrics.baselines import asks, last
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


def _molweni_test_apart(data: Path) -> list[Dialogue]:
    """The test dialogues that share no long message with those trained on."""
    seen = set().union(*map(long_texts, molweni_parts(data)[0]))
    return [dialogue for dialogue in CORPORA["molweni_test"](data) if seen.isdisjoint(long_texts(dialogue))]


CORPORA: dict[str, Corpus] = {
    "ubuntu_dev": _file("irc_ubuntu/dev.jsonl"),
    "ubuntu_dev_without_times": _ubuntu_dev(vary.without_times),
    "ubuntu_dev_without_names": _ubuntu_dev(lambda log: vary.without_names(log, 1, np.random.default_rng(0))),
    "ubuntu_dev_without_punctuation": _ubuntu_dev(vary.without_punctuation),
    "ubuntu_dev_in_cipher": _ubuntu_dev(vary.in_cipher),
    "ubuntu_dev_as_new_channels": _ubuntu_dev_as("new_channels"),
    "ubuntu_dev_as_slow_channels": _ubuntu_dev_as("slow_channels"),
    "ubuntu_test": _file("irc_ubuntu/test.jsonl"),
    "molweni_held_out": lambda data: molweni_parts(data)[1],
    "molweni_test": _file("molweni/test.json"),
    "molweni_test_apart": _molweni_test_apart,
    "msdc_dev": _file("msdc/dev.jsonl"),
    "ami_dev": _file("ami_pairs/dev.jsonl"),
    "ami_test": _file("ami_pairs/test.jsonl"),
    "rust": _file("irc_rust/dev.jsonl"),
    "stac_dev": _file("stac/dev.json"),
}
UNSEEN = ("rust", "stac_dev")
CALIBRATING = ("ubuntu_dev", "molweni_held_out", "msdc_dev")  # AMI's labels are all of responses, and would mislead


def table(seeds: Sequence[Parse], data: Path, corpora: Iterable[str] = CORPORA) -> dict[str, dict[str, Any]]:
    """The first seed's figures on each corpus, and every seed's F1 on the unseen ones and on MSDC."""
    found = {name: figures(seeds[0], name, data) for name in corpora}
    for name in (*UNSEEN, "msdc_dev"):
        by_seed = [figures(parse, name, data)["f1"] for parse in seeds]
        found[name] |= {"f1_by_seed": by_seed, "mean_f1": round(float(np.mean(by_seed)), 2)}
    return found


def figures(parse: Parse, corpus: str, data: Path) -> dict[str, Any]:
    answers = CORPORA[corpus](data)
    guesses = parse(corpus, answers)
    found = link_figures(guesses, answers)
    if corpus.startswith(("ubuntu", "rust")):
        found |= channel_figures(guesses, answers)
    elif any(link.type for guess in guesses for link in guess.links or ()):
        found |= type_figures(guesses, answers)
    if corpus.startswith("ami"):
        found |= meeting_figures(guesses, answers)
    return {"dialogues": len(answers)} | {name: round(value, 3) for name, value in found.items()}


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
    """The thread measures, and how well the open questions match those under the gold links."""
    found, true = (
        {(place, unit) for place, dialogue in enumerate(side) for unit in open_questions(dialogue, answers[place])}
        for side in (guesses, answers)
    )
    of_last = thread_scores(list(map(last, answers)), answers)
    return {
        **asdict(thread_scores(guesses, answers)),
        **{f"last_{name}": value for name, value in asdict(of_last).items()},
        "open_questions": len(true),
        "open_precision": float(percent(len(found & true), len(found))),
        "open_recall": float(percent(len(found & true), len(true))),
    }


def open_questions(dialogue: Dialogue, answer: Dialogue) -> set[int]:
    """Labelled units with a question mark to which no other speaker replies, nor to its speaker's own follow-ups."""
    labelled = answer.labelled_units
    replies = defaultdict(list)
    for link in dialogue.links or ():
        if link.dependent in labelled:
            replies[link.parent].append(link.dependent)

    units = dialogue.units
    answered: set[int] = set()
    for unit in sorted(replies, reverse=True):
        if any(units[reply].speaker != units[unit].speaker or reply in answered for reply in replies[unit]):
            answered.add(unit)
    return {unit for unit in labelled - answered if asks(units[unit])}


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
