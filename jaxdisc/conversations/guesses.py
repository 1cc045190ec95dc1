"""Running a parser for `threads`, `parse` and `report`."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from jaxdisc.conversations.linked import LinkedLog
from jaxdisc.corpus.links import thread_numbers
from jaxdisc.parser.general import GeneralParser
from jaxdisc.parser.light import load_light
from jaxdisc.parser.links import differences
from jaxdisc.parser.parser import AnyParser, Parser
from jaxdisc.parser.run import find_links
from jaxdisc.wording import counted, printable, some, warn
from jaxdisc_storage import Dialogue, Store

_LONG_LOG = 100  # units
_CROWD = 10  # speakers

_log = logging.getLogger("jaxdisc")


class Guesses(NamedTuple):
    """A parser's own links, before the file's are laid over them.

    Attributes:
        source: The file or store that was parsed.
        asked: The parser as it was named.
        parser: The one that ran, which is `light` where the other could not.
        dialogues: As the source has them.
        parsed: The same with the parser's links.
    """

    source: object
    asked: object
    parser: Any
    dialogues: Sequence[Dialogue]
    parsed: Sequence[Dialogue]


def linked_logs(
    name: object,
    asked: object,
    parser: AnyParser,
    store: Store | None,
    dialogues: list[Dialogue],
    options: dict[str, Any],
    progress: bool,
) -> tuple[list[LinkedLog], Guesses]:
    """The parser's links under those that the dialogues give. `name` and `asked` are as in `Guesses`."""
    if store is not None and isinstance(parser, GeneralParser) and differences(parser.identity, store.identity):
        _log.warning(
            "%s does not hold the attention that the parser `general` reads, so `light` is used. "
            "For `general`, give `jaxdisc threads` the corpus files.",
            printable(str(store.path)),
        )
        parser = load_light()
    parsed = find_links(parser, dialogues, use_known=True, store=store, options=options, progress=progress)
    logs = [LinkedLog(_with_given_links(guess, dialogue)) for guess, dialogue in zip(parsed, dialogues, strict=True)]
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


def warn_of_few_threads(parsed: Iterable[Dialogue], parser: AnyParser | None) -> None:
    """A parser that learned from single conversations, or a tree, hardly ever starts a new one."""
    crowded = (d for d in parsed if len(d.units) >= _LONG_LOG and len({unit.speaker for unit in d.units}) >= _CROWD)
    if tangled := [dialogue.key for dialogue in crowded if max(thread_numbers(dialogue)) < 2]:
        advice = "If it holds several conversations, `jaxdisc threads` untangles them."
        if not isinstance(parser, Parser | None):
            advice = "That is usual for a meeting, of which the open questions and who answers whom say more."
        warn(f"This puts a long log of many people into one or two threads: {some(tangled)}. {advice}")
