"""Running a parser, in the same way for `threads`, `parse` and `report`."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from jaxdisc.conversations.linked import LinkedLog
from jaxdisc.corpus.inputs import Inputs
from jaxdisc.corpus.links import thread_numbers
from jaxdisc.parser.parser import Parser, load_parser
from jaxdisc.parser.run import find_links, warn_of_learnt
from jaxdisc.wording import counted, some, warn
from jaxdisc_storage import Dialogue, InputError, Link, Store
from jaxdisc_storage.dialogue import GUESS

ParserOrName = Parser | str | os.PathLike[str]

_LONG_LOG = 100  # units
_CROWD = 10  # speakers

_log = logging.getLogger("jaxdisc")


@dataclass(frozen=True)
class Guesser:
    """A parser, with all that it runs on.

    Attributes:
        asked: The parser as it was named.
        parser: The one that runs.
        store, options, progress: As for `find_links`.
    """

    asked: ParserOrName
    parser: Parser
    store: Store | None
    options: dict[str, Any]
    progress: bool

    @classmethod
    def of(cls, asked: ParserOrName, store: Store | None, options: dict[str, Any], progress: bool) -> Guesser:
        parser = load_parser(asked)
        check_model_options(store, options)
        return cls(asked, parser, store, options, progress)

    @classmethod
    def for_conversations(cls, asked: ParserOrName, store: Store | None, model: object, progress: bool) -> Guesser:
        guesser = cls.of(asked, store, {} if model is None else {"model": model}, progress)
        if model is not None and guesser.parser.identity is None:
            warn("This parser reads no model, so --model is not used.")
        return guesser

    @property
    def name(self) -> str | None:
        """Of a ready parser."""
        return self.parser.name

    def guess(
        self, dialogues: Sequence[Dialogue], structure: str = "graph", *, use_known: bool, also: Any = None
    ) -> list[Dialogue]:
        """A guess for every unit. Only a run without `use_known` may be scored."""
        if not use_known:
            warn_of_learnt(self.parser, dialogues)
        return find_links(
            self.parser,
            dialogues,
            structure,
            use_known=use_known,
            store=self.store,
            also=also,
            options=self.options,
            progress=self.progress,
        )


def check_model_options(store: Store | None, options: dict[str, Any]) -> None:
    if store is not None and options:
        raise InputError(
            f"{store.path} is a store, so its {' and '.join(options)} cannot change. "
            f"Leave out --{', --'.join(options)}, or give a corpus file."
        )


class Guesses(NamedTuple):
    """For each dialogue of `inputs`, the parser's own links, and those with the known ones laid over them."""

    inputs: Inputs
    guesser: Guesser
    parsed: list[Dialogue]
    logs: list[LinkedLog]


def link_logs(inputs: Inputs, guesser: Guesser) -> Guesses:
    known = list(map(inputs.known, inputs.dialogues))
    parsed = guesser.guess(known, use_known=True)
    logs = list(map(LinkedLog, map(_typed, known, parsed) if guesser.parser.types else known, parsed))
    if given := sum(link.origin != GUESS for log in logs for link in log.graph.links or ()):
        _log.info("Kept %s that the file or the labels give.", counted(given, "link"))
    warn_of_few_threads([log.graph for log in logs], guesser)
    return Guesses(inputs, guesser, parsed, logs)


def _typed(known: Dialogue, parsed: Dialogue) -> Dialogue:
    """A given link without a type gets the one that the parser sees. A log that is known throughout stays as it is."""
    if not known.links or known.labelled is None:
        return known
    types = {link.dependent: link.type for link in parsed.links or ()}
    links = (Link(k.parent, k.dependent, k.type or types.get(k.dependent), k.confidence, k.origin) for k in known.links)
    return replace(known, links=tuple(links))


def warn_of_few_threads(parsed: Iterable[Dialogue], guesser: Guesser | None) -> None:
    """A parser that learned from single conversations, or a tree, hardly ever starts a new one."""
    guessed = (d for d in parsed if len(d.units) - len(d.labelled_units) >= _LONG_LOG)
    crowded = (d for d in guessed if len({unit.speaker for unit in d.units}) >= _CROWD)
    if tangled := [dialogue.key for dialogue in crowded if max(thread_numbers(dialogue)) < 2]:
        advice = "If it holds several conversations, `jaxdisc threads` untangles them with its default parser."
        if guesser and guesser.name in ("general", "light", "deep"):
            advice = "That is usual for a meeting, of which --topics and --open-questions say more."
        warn(f"This puts a long log of many people into one or two threads: {some(tangled)}. {advice}")
