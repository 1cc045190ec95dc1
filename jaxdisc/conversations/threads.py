"""`threads`: the conversations in a chat log or a meeting, with no labels."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches

import numpy as np

from jaxdisc.attention.encoder import Encoder
from jaxdisc.conversations.guesses import linked_logs
from jaxdisc.conversations.result import Threads, folded
from jaxdisc.corpus.options import InputFormat
from jaxdisc.corpus.sources import Corpus, read_corpus
from jaxdisc.corpus.splits import choose_split
from jaxdisc.corpus.times import within
from jaxdisc.parser.parser import AnyParser, load_parser
from jaxdisc.wording import some, warn
from jaxdisc_storage import Dialogue, InputError, NotFoundError, Store
from jaxdisc_storage.reader import store_at


def threads(
    source: Store | Corpus,
    split: str | None = None,
    *,
    parser: AnyParser | str | os.PathLike[str] = "general",
    person: str | None = None,
    since: str | float | None = None,
    until: str | float | None = None,
    model: str | os.PathLike[str] | Encoder | None = None,
    input_format: str | InputFormat | None = None,
    progress: bool = True,
) -> Threads:
    """Untangle chat logs or meetings into their conversations. Links that the file itself gives are kept.

    Args:
        source: Anything that `read_corpus` takes, a store too.
        split: Only this one. By default, every dialogue.
        parser: The name of a ready parser, a file from `fit`, or a `Parser`. On a store of another model, `light`
            stands in for `general`.
        person: Show only what this speaker takes part in. Letter case does not matter.
        since, until: Show only what has a message in this span, both ends included: `2024-03-14`,
            `2024-03-14 09:30`, or `09:30` where the log has no dates.
        model: As for `parse`, where the parser reads attention.
        input_format: How to read corpus files.
        progress: Whether to show a bar while a model runs.

    Returns:
        The threads, in the order in which they start.

    Example:
        for question in jaxdisc.threads("chat.txt").open_questions():
            print(question.speaker, question.text)
    """
    loaded = load_parser(parser)
    store = store_at(source)
    if store is not None and model is not None:
        raise InputError(f"{store.path} is a store, so its model cannot change. Leave out --model, or give a corpus.")
    if model is not None and loaded.identity is None:
        raise InputError("This parser reads no model. Leave out --model.")
    dialogues = read_corpus(source if store is None else store, input_format=input_format)
    name = source if isinstance(source, str | os.PathLike) else "The corpus"
    if split is not None:
        dialogues = choose_split(dialogues, split, name)
    if person is not None:
        _check_person(person, dialogues, name)
    in_time = _in_time(dialogues, since, until, name)

    options = {} if model is None else {"model": model}
    logs, guesses = linked_logs(name, parser, loaded, store, dialogues, options, progress)
    return Threads(logs, guesses, in_time, None if person is None else folded(person))


def _in_time(
    dialogues: Sequence[Dialogue], since: str | float | None, until: str | float | None, name: object
) -> list[np.ndarray]:
    """Which units of each dialogue lie in the span."""
    if since is None and until is None:
        return [np.ones(len(dialogue.units), bool) for dialogue in dialogues]
    if all(unit.time is None for dialogue in dialogues for unit in dialogue.units):
        raise InputError(f"{name} has no times. Leave out --since and --until, or name their --column: time=NAME.")
    marks = [np.array(within(d.units, since, until, f"{name}, {d.id!r}")) for d in dialogues]
    if not any(marked.any() for marked in marks):
        warn(f"No message of {name} lies in that span. 01:30 is an hour and a half; a minute and a half is 0:01:30.")
    return marks


def _check_person(person: str, dialogues: Sequence[Dialogue], name: object) -> None:
    speakers = Counter(unit.speaker for dialogue in dialogues for unit in dialogue.units)
    known = {folded(speaker): speaker for speaker, _ in speakers.most_common()}
    if folded(person) not in known:
        close = [name for name in known if folded(person) in name] or get_close_matches(folded(person), known)
        choices = some([known[name] for name in close or known])
        raise NotFoundError(f"{name} has no speaker {person!r}. Give --person one such as {choices}.")
