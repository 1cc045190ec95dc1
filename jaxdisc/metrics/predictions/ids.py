"""Which gold dialogue is meant, where a prediction has only an id for it, or only its place in a list."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from jaxdisc.wording import counted, some, warn
from jaxdisc_storage import Dialogue, InputError

_WHOLE_NUMBER = re.compile(r"0*(\d+?)(?:\.0*)?")


def with_gold_ids(
    guesses: list[Dialogue], corpus: list[Dialogue], name: str, gold_name: str, split: str
) -> list[Dialogue]:
    """Those without texts get the id and split of their gold dialogue, if any. `split` is what the file's name says."""
    if not any(guess.id or guess.units for guess in guesses):
        return _in_order(guesses, corpus, name, gold_name, split)
    if nameless := [str(number) for number, guess in enumerate(guesses, 1) if not (guess.id or guess.units)]:
        raise InputError(f"{name} has no id for the dialogues number {some(nameless)}. Give each the gold one's.")
    if all(guess.units for guess in guesses):
        return guesses

    if [guess.id for guess in guesses] == [answer.id for answer in corpus] and not any(g.split for g in guesses):
        return [replace(guess, split=answer.split) for guess, answer in zip(guesses, corpus, strict=True)]

    by_id: dict[str, list[Dialogue]] = defaultdict(list)
    for answer in corpus:
        by_id[answer.id].append(answer)
    spellings = defaultdict(list, {answer.key: [answer] for answer in corpus})
    for answer in corpus:  # a spreadsheet or a program makes 7 or 7.0 of "007"
        spellings[_as_number(answer.id)].append(answer)
    options = [by_id.get(g.id) or spellings.get(_as_number(g.id)) or [] for g in guesses]
    splits = Counter(answer.split for answer in corpus)
    usual = _split_of_all(options, splits, split)

    stated = {guess.split for guess in guesses}
    named = []
    for guess, answers in zip(guesses, options, strict=True):
        if guess.units:
            named.append(guess)
            continue
        if len(answers) > 1:
            answers = [answer for answer in answers if answer.split == (guess.split or usual)] or answers
        if len(answers) > 1:
            raise InputError(
                f"{name} has the id {guess.id!r}, which in {gold_name} may be {some([a.key for a in answers])}. "
                "Give --split, or write the ids as SPLIT/ID."
            )
        if answers and (
            guess.split in ("", answers[0].split) or not (guess.split in splits or answers[0].split in stated)
        ):
            named.append(replace(guess, id=answers[0].id, split=answers[0].split))
        else:
            named.append(replace(guess, split=guess.split or split))
    return named


def _split_of_all(options: list[list[Dialogue]], sizes: Counter[str], named: str) -> str | None:
    """Of those that have every id: the one that is named, the only one, or the only one that has no other id."""
    held = Counter(answer.split for answers in options for answer in answers)
    holders = [split for split in sizes if held[split] == sum(map(bool, options))]
    choices = ([own for own in holders if own == named], holders, [own for own in holders if held[own] == sizes[own]])
    return next((choice[0] for choice in choices if len(choice) == 1), None)


def _as_number(id: str) -> str:
    """Any other id stays as it is."""
    return number[1] if (number := _WHOLE_NUMBER.fullmatch(id.strip())) else id.strip()


def _in_order(guesses: list[Dialogue], corpus: list[Dialogue], name: str, gold_name: str, split: str) -> list[Dialogue]:
    sizes = Counter(answer.split for answer in corpus)
    fitting = [own for own, size in sizes.items() if size == len(guesses)]
    fitting = [split] if split in fitting else fitting
    if len(guesses) != len(corpus):
        if len(fitting) != 1:
            held = ", ".join(f"{size:,} in {own}" for own, size in list(sizes.items())[:5])
            raise InputError(
                f"{name} has {counted(len(guesses), 'dialogue')} without ids, and {gold_name} has {held}. "
                "Give each its id, or one for every dialogue of a --split, in order."
            )
        corpus = [answer for answer in corpus if answer.split == fitting[0]]
    if len(corpus) > 1:
        warn(f"{name} has no ids, so its dialogues are taken to be in the order of {gold_name}.")
    return [replace(guess, id=answer.id, split=answer.split) for guess, answer in zip(guesses, corpus, strict=True)]


def without_repeats(guesses: Sequence[Dialogue], corpus: list[Dialogue], name: str, gold_name: str) -> list[Dialogue]:
    """Where the gold's ids repeat, its reader has numbered them, and the prediction's are numbered alike.

    Any other repeat is refused unless it says the same: which of the two counts must not be left to chance.
    """
    copies, numbered = _copies(corpus), _copies(guesses)
    gold_keys = {answer.key for answer in corpus}
    by_key = defaultdict(list)
    for guess in guesses:
        by_key[guess.key].append(guess)
    kept = []
    dropped = []
    for key, own in by_key.items():
        first = own[0]
        are_several = (copies[key] or len({guess.units for guess in own}) > 1) if first.units else key not in gold_keys
        if len(own) == copies[key] + 1 or are_several:
            kept += [first, *(replace(guess, id=f"{guess.id}#{at}") for at, guess in enumerate(own[1:], 2))]
        elif copies[key] and (len(own) > 1 or key not in numbered):
            raise InputError(
                f"{gold_name} has {copies[key] + 1:,} dialogues with the id {first.id!r}, and {name} {len(own):,}, so "
                f"which goes with which is unknown. Name them {first.id!r}, '{first.id}#2' and so on, in gold's order."
            )
        elif all(set(guess.links or ()) == set(first.links or ()) for guess in own):
            kept.append(first)
            dropped += [first.id] * (len(own) - 1)
        else:
            raise InputError(f"{name} has {len(own):,} different predictions for the dialogue {first.id!r}. Keep one.")
    if dropped:
        warn(f"Counted once: {counted(len(dropped), 'dialogue')} that {name} repeats: {some(dropped)}.")
    return kept


def _copies(dialogues: Sequence[Dialogue]) -> Counter[str]:
    """For each key, how many are named after it, as `key#2` is."""
    return Counter(match[1] for own in dialogues if "#" in own.id and (match := re.fullmatch(r"(.*)#\d+", own.key)))
