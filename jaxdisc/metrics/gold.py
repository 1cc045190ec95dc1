"""Finding the gold version of each dialogue of a prediction or a store: by its id, or else by its text."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from pathlib import PurePath
from typing import NamedTuple

from jaxdisc.corpus.matching import has_text, match, name_of, plain_texts
from jaxdisc.corpus.sources import Corpus, read_corpus
from jaxdisc.corpus.splits import CORPUS_SPLITS, choose_split, split_of_file, splits_of
from jaxdisc.metrics.links import typed_links
from jaxdisc.metrics.predictions.ids import with_gold_ids, without_repeats
from jaxdisc.metrics.predictions.numbering import numbered
from jaxdisc.metrics.predictions.records import Written
from jaxdisc.metrics.predictions.sources import Prediction, read_prediction
from jaxdisc.wording import counted, some, warn
from jaxdisc_storage import Dialogue, InputError

# What else two dialogues of one text may have in common, the surest first. Not the id, which may be so by chance.
_TIE_BREAKS: tuple[Callable[[Dialogue], Hashable], ...] = (
    lambda dialogue: (dialogue.split, tuple(unit.speaker for unit in dialogue.units)),
    lambda dialogue: dialogue.split,
    lambda dialogue: tuple(unit.speaker for unit in dialogue.units),
    lambda dialogue: None,
)


class Paired(NamedTuple):
    guesses: list[Dialogue]  # those that have a gold dialogue
    answers: list[Dialogue]  # one for each guess
    only_predicted: list[str]  # keys
    only_gold: list[Dialogue]  # of the splits that are scored
    other_splits: list[str]  # of the gold, which the prediction has nothing of
    by_text: int  # how many pairs have two different ids

    def with_missed(self, name: str) -> "Paired":
        """With each labelled dialogue of `only_gold` beside a guess whose links are None."""
        missed = [answer for answer in self.only_gold if answer.labelled_units]
        if missed:
            warn(
                f"Counted as missed: {counted(len(missed), 'gold dialogue')} that {name} lacks: "
                f"{some([answer.key for answer in missed])}. To score only the others, give --partial."
            )
        guesses = [replace(answer, links=None, labelled=None) for answer in missed]
        return self._replace(guesses=self.guesses + guesses, answers=self.answers + missed)


def read_with_gold(
    predicted: Prediction, gold: Corpus, split: str | None = None, count_from: int | None = None
) -> Paired:
    """Read both sides, and match each predicted dialogue with its gold one."""
    names = name_of(predicted, "the prediction"), name_of(gold, "the gold corpus")
    return pair_with_gold(predicted, read_corpus(gold), *names, split, count_from)


def pair_with_gold(
    predicted: Prediction,
    corpus: list[Dialogue],
    name: str,
    gold_name: str,
    split: str | None = None,
    count_from: int | None = None,
) -> Paired:
    """By id where every id leads to the same text, or to none. Otherwise by text. It warns of what is left over."""
    if count_from not in (None, 0, 1):
        raise InputError(f"Units count from 0 or 1, and not from {count_from!r}. Give one of these.")
    others = [own for own in splits_of(corpus) if split not in (None, own)]
    corpus = corpus if split is None else choose_split(corpus, split, gold_name)
    guesses = read_prediction(predicted, name, [answer.id for answer in corpus])
    if not (guesses := [guess for guess in guesses if guess.split not in others]):
        raise InputError(f"{name} has nothing of the split {split!r}. Give another --split, or leave it out.")
    guesses = with_gold_ids(guesses, corpus, name, gold_name, split or split_of_file(PurePath(name)))
    guesses = without_repeats(guesses, corpus, name, gold_name)

    by_key = {answer.key: answer for answer in corpus}
    answer_of = {guess.key: by_key[guess.key] for guess in guesses if not guess.units and guess.key in by_key}
    if with_texts := [guess for guess in guesses if guess.units]:
        left = [answer for answer in corpus if answer.key not in answer_of]
        answer_of |= {guess.key: answer for guess, answer in _pairs(with_texts, left, name, gold_name)}
    found = [guess for guess in guesses if guess.key in answer_of]
    lone = [guess for guess in guesses if guess.key not in answer_of]
    if 2 * len(found) < min(len(guesses), len(corpus)):  # as where a few numbers are ids on both sides by chance
        raise InputError(
            f"{name} has {counted(len(lone), 'dialogue')} of {len(guesses):,} that {gold_name} lacks: "
            f"{some([guess.id for guess in lone])}. Give them the gold's ids, which are {some([a.id for a in corpus])}."
        )
    if keys := [guess.key for guess in lone]:
        warn(f"Leaving out {counted(len(keys), 'dialogue')} of {name} that {gold_name} lacks: {some(keys)}.")

    answers = [answer_of[guess.key] for guess in found]
    by_text = sum(guess.id != answer.id for guess, answer in zip(found, answers, strict=True))
    unscored = _unscored_splits(answers, corpus)
    taken = {answer.key for answer in answers}
    only_gold = [answer for answer in corpus if answer.split not in unscored and answer.key not in taken]
    guesses = numbered(found, answers, name, count_from)
    if any(isinstance(guess, Written) and guess.from_rows for guess in found):  # in which no row can stand for these
        answers += (alone := [answer for answer in only_gold if len(answer.units) == 1])
        guesses += [answer.with_guesses(()) for answer in alone]
        only_gold = [answer for answer in only_gold if len(answer.units) > 1]
    return Paired(guesses, answers, keys, only_gold, others + unscored, by_text)


def _unscored_splits(answers: list[Dialogue], corpus: list[Dialogue]) -> list[str]:
    """A corpus's other splits are not asked for. But any file's name is a split too, and another file is missed."""
    scored = set(splits_of(answers))
    return [own for own in splits_of(corpus) if own not in scored and not CORPUS_SPLITS.isdisjoint({own, *scored})]


def _pairs(
    guesses: list[Dialogue], corpus: list[Dialogue], name: str, gold_name: str
) -> list[tuple[Dialogue, Dialogue]]:
    try:
        return list(zip(guesses, match(guesses, corpus, name, gold_name), strict=True))
    except InputError as refusal:
        pairs = _match_texts(guesses, corpus, name, gold_name)
        if not (by_text := sum(guess.id != answer.id for guess, answer in pairs)):
            keys, gold_keys = {guess.key for guess in guesses}, {answer.key for answer in corpus}
            free = {answer.id for answer in corpus if answer.key not in keys}
            if not (known := [guess for guess in guesses if guess.key in gold_keys or guess.id in free]):
                raise
            return list(zip(known, match(known, corpus, name, gold_name), strict=True))
        if 2 * len(pairs) < min(len(guesses), len(corpus)):  # such as a few short dialogues, by chance
            raise InputError(f"{refusal} By their text, only {len(pairs):,} of them match.") from None
    warn(f"The ids of {name} and {gold_name} differ, so text alone matched {counted(by_text, 'dialogue')}.")
    return pairs


def _match_texts(
    guesses: list[Dialogue], corpus: list[Dialogue], name: str, gold_name: str
) -> list[tuple[Dialogue, Dialogue]]:
    """Pairs whose units have the same texts. No dialogue is in two, and one without any text is in none."""
    pairs = []
    left = {dialogue.key: dialogue for dialogue in guesses if has_text(dialogue)}
    gold_left = {dialogue.key: dialogue for dialogue in corpus if has_text(dialogue)}
    for tie_break in _TIE_BREAKS:
        candidates = _groups(gold_left.values(), tie_break)
        for shared, copies in _groups(left.values(), tie_break).items():
            answers = candidates.get(shared, [])
            if answers and _pairing_matters(copies, answers):
                raise InputError(
                    f"{some([copy.key for copy in copies])} of {name} and {some([answer.key for answer in answers])} "
                    f"of {gold_name} have the same text and different links, so which goes with which is unknown. "
                    "Give both files the same ids, and name the split, as in SPLIT=PATH."
                )
            for guess, answer in zip(copies, answers, strict=False):
                pairs.append((left.pop(guess.key), gold_left.pop(answer.key)))
    return pairs


def _groups(dialogues: Iterable[Dialogue], tie_break: Callable[[Dialogue], Hashable]) -> dict[Hashable, list[Dialogue]]:
    groups: dict[Hashable, list[Dialogue]] = defaultdict(list)
    for dialogue in dialogues:
        groups[plain_texts(dialogue), tie_break(dialogue)].append(dialogue)
    return groups


def _pairing_matters(guesses: list[Dialogue], answers: list[Dialogue]) -> bool:
    """Whether the scores depend on which copy goes with which. They do not if the larger side is all alike."""
    most = max(len(guesses), len(answers))
    return not any(len(side) == most and _alike(side) for side in (guesses, answers))


def _alike(copies: list[Dialogue]) -> bool:
    return len({(frozenset(typed_links(copy)), frozenset(copy.labelled_units)) for copy in copies}) == 1
