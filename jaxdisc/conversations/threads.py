"""`threads`: the conversations in a chat log or a meeting, with no labels."""

from __future__ import annotations

import logging
import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

import numpy as np

from jaxdisc.attention.encoder import Encoder
from jaxdisc.conversations.guesses import Guesser, ParserOrName, link_logs
from jaxdisc.conversations.linked import folded
from jaxdisc.conversations.result import Threads, ends_of
from jaxdisc.corpus.inputs import Inputs, read_inputs
from jaxdisc.corpus.options import InputFormat
from jaxdisc.corpus.sources import Corpus
from jaxdisc.corpus.times import timeline, within, written_time
from jaxdisc.wording import printable, some, warn
from jaxdisc_storage import Dialogue, InputError, NotFoundError, Store

_AGO = re.compile(r"(\d{1,9}(?:\.\d+)?) ?(w|d|h|m)(?:eeks?|ays?|ours?|in|inutes?)?", re.IGNORECASE)
_SECONDS = {"w": 7 * 86_400, "d": 86_400, "h": 3_600, "m": 60}

_log = logging.getLogger("jaxdisc")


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
        parser: The name of a ready parser, a file from `fit`, or a `Parser`.
        labels: A corpus, or several, whose labelled units keep their parents, such as a download of the page.
        person: Show only what this speaker takes part in. Letter case does not matter.
        staff: The helpers, as a list or with commas between them. By default, those who mostly answer.
        since, until: Show only what has a message in this span, both ends included: `2024-03-14`,
            `2024-03-14 09:30`, or `09:30` where the log has no dates. `since` may also count back from the last
            message: `30m`, `12h`, `7d` or `2w`.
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
    if isinstance(since, str) and (ago := _AGO.fullmatch(since.strip())):
        marks = _latest(dialogues, float(ago[1]) * _SECONDS[ago[2].lower()], since.strip())
        since = None
    else:
        marks = [np.ones(len(dialogue.units), bool) for dialogue in dialogues]
    for dialogue, marked in zip(dialogues, marks if since is not None or until is not None else (), strict=False):
        marked &= within(dialogue.units, since, until, f"{name}, {dialogue.id!r}")
    if not any(marked.any() for marked in marks):
        warn(f"No message of {name} lies in that span.")
    return marks


def _latest(dialogues: Sequence[Dialogue], seconds: float, written: str) -> list[np.ndarray]:
    """Which units lie within so many seconds of the end. One without a time counts as the one before it."""
    lines = [np.array(timeline(dialogue.units), float) for dialogue in dialogues]
    ends = ends_of(dialogues, lines)
    dialogue, line = max(zip(dialogues, lines, strict=True), key=lambda log: np.fmax.reduce(log[1], initial=-np.inf))
    last = printable(written_time(dialogue.units[np.nanargmax(line)]))
    _log.warning("--since %s counts back from the last message, of %s.", written, last)
    timed = (np.maximum.accumulate(np.arange(len(line)) * ~np.isnan(line)) for line in lines)
    return [line[own] >= end - seconds for line, own, end in zip(lines, timed, ends, strict=True)]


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
