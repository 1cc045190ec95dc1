"""Finding the gold version of each dialogue of a prediction or a store: by its id, or else by its text."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple

from jaxdisc.corpus.matching import has_text, match, name_of, plain_texts
from jaxdisc.corpus.sources import Corpus, read_corpus
from jaxdisc.metrics.links import typed_links
from jaxdisc.metrics.predictions import read_prediction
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
    only_gold: list[str]  # keys, of the splits that the answers are from

    @property
    def by_text(self) -> int:
        """How many pairs have two different ids."""
        return sum(guess.id != answer.id for guess, answer in zip(self.guesses, self.answers, strict=True))


def read_with_gold(predicted: Corpus, gold: Corpus) -> Paired:
    """Read both sides, and match each predicted dialogue with its gold one."""
    name = name_of(predicted, "the prediction")
    guesses = read_prediction(predicted, name)
    return pair_with_gold(guesses, read_corpus(gold), name, name_of(gold, "the gold corpus"))


def pair_with_gold(guesses: list[Dialogue], corpus: list[Dialogue], name: str, gold_name: str) -> Paired:
    """By id where every id leads to the same text. Otherwise by text, with a warning of that and of what is left."""
    try:
        return _paired(guesses, corpus, zip(guesses, match(guesses, corpus, name, gold_name), strict=True))
    except InputError as refusal:
        paired = _paired(guesses, corpus, _match_texts(guesses, corpus, name, gold_name))
        if not paired.by_text:
            raise
        if 2 * len(paired.guesses) < min(len(guesses), len(corpus)):  # such as a few short dialogues, by chance
            raise InputError(f"{refusal} By their text, only {len(paired.guesses):,} of them match.") from None

    warn(f"The ids of {name} and {gold_name} differ, so text alone matched {counted(paired.by_text, 'dialogue')}.")
    if lone := paired.only_predicted:
        warn(f"Leaving out {counted(len(lone), 'dialogue')} of {name} whose text {gold_name} lacks: {some(lone)}.")
    return paired


def _paired(guesses: list[Dialogue], corpus: list[Dialogue], pairs: Iterable[tuple[Dialogue, Dialogue]]) -> Paired:
    answer_of = {guess.key: answer for guess, answer in pairs}
    found = [guess for guess in guesses if guess.key in answer_of]
    splits = {answer.split for answer in answer_of.values()}
    taken = {answer.key for answer in answer_of.values()}
    return Paired(
        guesses=found,
        answers=[answer_of[guess.key] for guess in found],
        only_predicted=[guess.key for guess in guesses if guess.key not in answer_of],
        only_gold=[dialogue.key for dialogue in corpus if dialogue.split in splits and dialogue.key not in taken],
    )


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
