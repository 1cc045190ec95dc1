"""`threads`: the conversations in a chat log or a meeting, with no labels."""

from __future__ import annotations

import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, fields, replace
from difflib import get_close_matches
from functools import cached_property
from itertools import chain
from typing import Any
from unicodedata import normalize

import numpy as np

from jaxdisc import defaults
from jaxdisc.attention.encoder import Encoder
from jaxdisc.conversations.threads import Exchange, Log, Message, Thread, exchanges
from jaxdisc.corpus.options import InputFormat
from jaxdisc.corpus.sources import Corpus, read_corpus
from jaxdisc.corpus.splits import choose_split
from jaxdisc.corpus.times import within
from jaxdisc.output import conversations, formats
from jaxdisc.output.page.dialogues import Guesses, threads_page
from jaxdisc.parser.general import GeneralParser
from jaxdisc.parser.light import load_light
from jaxdisc.parser.links import differences
from jaxdisc.parser.parser import AnyParser, load_parser
from jaxdisc.parser.run import find_links
from jaxdisc.parsing import warn_of_few_threads
from jaxdisc.wording import check_choice, counted, printable, some, warn
from jaxdisc_storage import Dialogue, InputError, NotFoundError, Store
from jaxdisc_storage.reader import store_at

_log = logging.getLogger("jaxdisc")


class Threads(Sequence[Thread]):
    """What `threads` returns: a sequence of `Thread`, which prints as `jaxdisc threads` does.

    A thread is in it if one of its messages is by `person`, from `since` and until `until`. A notice that nobody
    replies to, such as a join, is left out.
    """

    def __init__(
        self, logs: Sequence[Log], guesses: Guesses, in_time: Sequence[np.ndarray], person: str | None
    ) -> None:
        self._logs = logs
        self._guesses = guesses
        self._in_time = in_time
        self._person = person

    @property
    def dialogues(self) -> list[Dialogue]:
        """Every log whole and in order, with one parent a unit or none, whatever the filters."""
        return [log.dialogue for log in self._logs]

    def __len__(self) -> int:
        return len(self._members)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[number] for number in range(len(self))[index]]
        log, members = self._members[index]
        return Thread(log.dialogue.key, log.threads[members[0]], tuple(map(log.message, members)))

    def __repr__(self) -> str:
        return self.render().rstrip("\n")

    def open_questions(self) -> list[Message]:
        """The questions that nobody else answered. A backchannel, such as "mm-hmm", is no answer."""
        self._warn_of_one_speaker()
        return [log.message(index) for log, marked in self._marked() for index in log.open_questions() if marked[index]]

    def people(self) -> list[Exchange]:
        """Who answers whom, how often and how soon, the most frequent first."""
        self._warn_of_one_speaker()
        logs = zip(self._logs, self._in_time, strict=True)
        rows = exchanges((log, link) for log, in_time in logs for link in log.replies() if in_time[link.dependent])
        return [row for row in rows if self._person in (None, _folded(row.speaker), _folded(row.to))]

    def render(self, format: str = "text", show: str = "threads") -> str:
        """What `jaxdisc threads` prints.

        Args:
            format: text, markdown, jsonl, csv or html.
            show: threads, open_questions or people.
        """
        return "".join(self._pieces(format, show))

    def _pieces(self, format: str, show: str) -> Iterator[str]:
        check_choice("format", format, defaults.THREAD_FORMATS)
        check_choice("view", show, ("threads", "open_questions", "people"))
        if format in ("text", "markdown"):
            return (line + "\n" for line in self._lines(show, format == "markdown"))
        if format == "html":
            return iter([self._page(show)])
        if show == "threads":
            return formats.render_with_given(self._narrowed(), format)
        columns = [field.name for field in fields(Exchange if show == "people" else Message)]
        rows: Sequence[Any] = self.people() if show == "people" else self.open_questions()
        return formats.render_rows(columns, map(astuple, rows), format)

    def _page(self, show: str) -> str:
        if all(marked.all() for _, marked in self._marked()):
            return threads_page(self._logs, self._guesses, None, show)
        warn("The page opens on the chosen threads, but holds every message, since labels are of whole logs.")
        chosen = [sorted(chain.from_iterable(log.members(marked))) for log, marked in self._marked()]
        return threads_page(self._logs, self._guesses, chosen, show)

    def _lines(self, show: str, markdown: bool) -> Iterable[str]:
        if show == "people":
            return conversations.exchanges_as_text(self.people(), markdown)
        name_logs = len(self._logs) > 1
        if show == "open_questions":
            return conversations.questions_as_text(self.open_questions(), markdown, name_logs)
        return conversations.threads_as_text(self, markdown, name_logs) if self else ["No thread to show."]

    def _warn_of_one_speaker(self) -> None:
        if all(unit.speaker == log.units[0].speaker for log in self._logs for unit in log.units):
            warn("All is said by one speaker, so nobody answers anybody. Give a file that names its speakers.")

    @cached_property
    def _members(self) -> list[tuple[Log, list[int]]]:
        return [
            (log, members)
            for log, marked in self._marked()
            for members in log.members(marked)
            if not log.is_lone_notice(members)
        ]

    def _marked(self) -> Iterator[tuple[Log, np.ndarray]]:
        """Each log, and which of its units pass all the filters."""
        for log, marked in zip(self._logs, self._in_time, strict=True):
            if self._person is not None:
                marked = marked & [_folded(unit.speaker) == self._person for unit in log.units]
            yield log, marked

    def _narrowed(self) -> Iterator[Dialogue]:
        """Each log with only the threads that pass the filters, numbered anew."""
        for log, marked in self._marked():
            if marked.all():
                yield log.dialogue
            elif marked.any():
                kept = sorted(index for members in log.members(marked) for index in members)
                numbers = {index: number for number, index in enumerate(kept)}
                links = filter(None, (log.links[index] for index in kept))
                yield replace(
                    log.dialogue,
                    units=tuple(log.units[index] for index in kept),
                    links=tuple(replace(k, parent=numbers[k.parent], dependent=numbers[k.dependent]) for k in links),
                )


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
    return Threads(logs, guesses, in_time, None if person is None else _folded(person))


def linked_logs(
    name: object,
    asked: object,
    parser: AnyParser,
    store: Store | None,
    dialogues: list[Dialogue],
    options: dict[str, Any],
    progress: bool,
) -> tuple[list[Log], Guesses]:
    """The parser's links under those that the dialogues give. `name` and `asked` are as in `Guesses`."""
    if store is not None and isinstance(parser, GeneralParser) and differences(parser.identity, store.identity):
        _log.warning(
            "%s does not hold the attention that the parser `general` reads, so `light` is used. "
            "For `general`, give `jaxdisc threads` the corpus files.",
            printable(str(store.path)),
        )
        parser = load_light()
    parsed = find_links(parser, dialogues, use_known=True, store=store, options=options, progress=progress)
    logs = [Log(_with_given_links(guess, dialogue)) for guess, dialogue in zip(parsed, dialogues, strict=True)]
    if given := sum(link.confidence is None for log in logs for link in log.dialogue.links or ()):
        _log.info("Kept %s that the file itself gives. `parse` and scores ignore those.", counted(given, "link"))
    warn_of_few_threads([log.dialogue for log in logs], parser)
    return logs, Guesses(name, asked, parser, dialogues, parsed)


def _with_given_links(guess: Dialogue, dialogue: Dialogue) -> Dialogue:
    """Each unit has the nearest earlier parent that its file gives, or else its likeliest.

    A link in the file that has a confidence is an earlier guess, and is not kept. A unit that a partly labelled file
    names as labelled, and gives no link, starts a thread.
    """
    starts = set(dialogue.labelled or ()) - {link.dependent for link in dialogue.links or ()}
    guessed = sorted(guess.links or (), key=lambda link: link.confidence or 0)
    links = {link.dependent: link for link in guessed if link.dependent not in starts}
    given = [link for link in dialogue.links or () if link.confidence is None and link.parent < link.dependent]
    links |= {link.dependent: link for link in sorted(given, key=lambda link: link.parent)}
    return replace(guess, links=tuple(links[unit] for unit in sorted(links)))


def _in_time(
    dialogues: Sequence[Dialogue], since: str | float | None, until: str | float | None, name: object
) -> list[np.ndarray]:
    """Which units of each dialogue lie in the span."""
    if since is None and until is None:
        return [np.ones(len(dialogue.units), bool) for dialogue in dialogues]
    if all(unit.time is None for dialogue in dialogues for unit in dialogue.units):
        raise InputError(f"{name} has no times. Leave out --since and --until, or name their --column: time=NAME.")
    marks = [np.array(within([unit.time for unit in d.units], since, until, f"{name}, {d.id!r}")) for d in dialogues]
    if not any(marked.any() for marked in marks):
        warn(f"No message of {name} lies in that span. 01:30 is an hour and a half; a minute and a half is 0:01:30.")
    return marks


def _check_person(person: str, dialogues: Sequence[Dialogue], name: object) -> None:
    speakers = Counter(unit.speaker for dialogue in dialogues for unit in dialogue.units)
    known = {_folded(speaker): speaker for speaker, _ in speakers.most_common()}
    if _folded(person) not in known:
        close = [folded for folded in known if _folded(person) in folded] or get_close_matches(_folded(person), known)
        choices = some([known[folded] for folded in close or known])
        raise NotFoundError(f"{name} has no speaker {person!r}. Give --person one such as {choices}.")


def _folded(name: str) -> str:
    return normalize("NFC", " ".join(name.split())).casefold()
