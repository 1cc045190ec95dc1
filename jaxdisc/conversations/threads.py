"""`threads`: the conversations in a chat log or a meeting, with no labels."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches

import numpy as np

from jaxdisc.attention.encoder import Encoder
from jaxdisc.conversations.guesses import Guesser, ParserOrName, link_logs
from jaxdisc.conversations.result import Threads, folded
from jaxdisc.corpus.inputs import read_inputs
from jaxdisc.corpus.options import InputFormat
from jaxdisc.corpus.sources import Corpus
from jaxdisc.corpus.times import within
from jaxdisc.wording import some, warn
from jaxdisc_storage import Dialogue, InputError, NotFoundError, Store


def threads(
    source: Store | Corpus,
    split: str | None = None,
    *,
    parser: ParserOrName = "general",
    labels: Corpus | None = None,
    person: str | None = None,
    since: str | float | None = None,
    until: str | float | None = None,
    model: str | os.PathLike[str] | Encoder | None = None,
    input_format: str | InputFormat | None = None,
    progress: bool = True,
) -> Threads:
    """Untangle chat logs or meetings into their conversations. What the file or a label says of a message is kept.

    Args:
        source: Anything that `read_corpus` takes: one file or several, a folder, a store.
        split: Only this one. By default, every dialogue.
        parser: The name of a ready parser, a file from `fit`, or a `Parser`. On a store of another model, `light`
            stands in for `general`.
        labels: A corpus, or several, whose labelled units keep their parents, such as a download of the page.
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
    inputs = read_inputs(source, split, labels, input_format)
    guesser = Guesser.for_conversations(parser, inputs.store, model, progress)
    if person is not None:
        _check_person(person, inputs.dialogues, inputs.name)
    in_time = None if since is None and until is None else _in_time(inputs.dialogues, since, until, inputs.name)
    return Threads(link_logs(inputs, guesser), in_time, None if person is None else folded(person))


def _in_time(
    dialogues: Sequence[Dialogue], since: str | float | None, until: str | float | None, name: object
) -> list[np.ndarray]:
    """Which units of each dialogue lie in the span."""
    if all(unit.at is None for dialogue in dialogues for unit in dialogue.units):
        raise InputError(f"{name} has no times. Leave out --since and --until, or name their --column: time=NAME.")
    marks = [np.array(within(d.units, since, until, f"{name}, {d.id!r}")) for d in dialogues]
    if not any(marked.any() for marked in marks):
        warn(f"No message of {name} lies in that span.")
    return marks


def _check_person(person: str, dialogues: Sequence[Dialogue], name: object) -> None:
    speakers = Counter(unit.speaker for dialogue in dialogues for unit in dialogue.units)
    known = {folded(speaker): speaker for speaker, _ in speakers.most_common()}
    if folded(person) not in known:
        close = [name for name in known if folded(person) in name] or get_close_matches(folded(person), known)
        choices = some([known[name] for name in close or known])
        raise NotFoundError(f"{name} has no speaker {person!r}. Give --person one such as {choices}.")
