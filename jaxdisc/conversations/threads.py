"""`threads`: the conversations in a chat log or a meeting, with no labels."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

import numpy as np

from jaxdisc.attention.encoder import Encoder
from jaxdisc.conversations.guesses import Guesser, ParserOrName, link_logs
from jaxdisc.conversations.linked import folded
from jaxdisc.conversations.result import Threads
from jaxdisc.corpus.inputs import Inputs, read_inputs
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
    staff: str | Iterable[str] | None = None,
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
        staff: The helpers, as a list or with commas between them. By default, those who mostly answer.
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
        _check_speaker(person, "--person", inputs)
    helpers = None if staff is None else _staff(staff, inputs)
    in_time = None if since is None and until is None else _in_time(inputs.dialogues, since, until, inputs.name)
    return Threads(link_logs(inputs, guesser), in_time, None if person is None else folded(person), helpers)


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


def _staff(staff: str | Iterable[str], inputs: Inputs) -> set[str]:
    """A name may hold commas itself, as "Lind, Mara" does. One who did not speak this week is still of the staff."""
    known = _speakers(inputs)
    names = list(staff) if not isinstance(staff, str) else []
    parts = staff.split(",") if isinstance(staff, str) else []
    while parts:
        length = max((n for n in range(1, len(parts) + 1) if folded(",".join(parts[:n])) in known), default=1)
        names.append(",".join(parts[:length]).strip())
        del parts[:length]
    names = [name if folded(name) in known else name.removeprefix("@") for name in names if name.strip()]
    absent = [name for name in names if folded(name) not in known]
    if absent and len(absent) == len(names):
        _check_speaker(absent[0], "--staff", inputs)
    if absent:
        warn(f"{inputs.name} has no speaker {some(absent)}, whom --staff names.")
    return set(map(folded, names))


def _speakers(inputs: Inputs) -> dict[str, str]:
    speakers = Counter(unit.speaker for dialogue in inputs.dialogues for unit in dialogue.units)
    return {folded(speaker): speaker for speaker, _ in speakers.most_common()}


def _check_speaker(person: str, option: str, inputs: Inputs) -> None:
    known = _speakers(inputs)
    if folded(person) not in known:
        close = [name for name in known if folded(person) in name] or get_close_matches(folded(person), known)
        choices = some([known[name] for name in close or known])
        raise NotFoundError(f"{inputs.name} has no speaker {person!r}. Give {option} one such as {choices}.")
