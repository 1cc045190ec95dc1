"""Running a parser over dialogues."""

import logging
from collections.abc import Sequence
from typing import Any

from jaxdisc.attention.tokens import check_dialogues
from jaxdisc.corpus.limits import check_units
from jaxdisc.parser import stretches
from jaxdisc.parser.decode import ALL_CANDIDATES
from jaxdisc.parser.further_models import Also, listed, sources_to_parse
from jaxdisc.parser.light import LightParser
from jaxdisc.parser.links import check_store, parse_dialogues, parse_matrices
from jaxdisc.parser.model import attention_for, encoder_for
from jaxdisc.parser.parser import AnyParser, show_notes
from jaxdisc.wording import counted
from jaxdisc_storage import Dialogue, Store

_SLOW_WITH_MODEL = 10_000  # units

_log = logging.getLogger("jaxdisc")


def find_links(
    parser: AnyParser,
    dialogues: Sequence[Dialogue],
    structure: str = "graph",
    *,
    use_known: bool = False,
    store: Store | None = None,
    also: Also = None,
    options: dict[str, Any] | None = None,
    progress: bool = False,
) -> list[Dialogue]:
    """The parser's guesses for every unit. With `use_known`, its stages see the dialogues' known links."""
    options = options or {}
    show_notes(parser)
    if store is not None:
        check_store(parser, store)
    further = sources_to_parse(parser, store, listed(also), dialogues)
    if store is not None or (isinstance(parser, LightParser) and structure != ALL_CANDIDATES):
        return parse_dialogues(parser, store, dialogues, structure, further)

    if structure == "projective":  # the links of two stretches may cross
        for dialogue in dialogues:
            check_units(len(dialogue.units), repr(dialogue.key))
    pieces = [piece for dialogue in dialogues for piece in stretches.for_parsing(dialogue)]
    if parser.identity is None:
        parsed = parse_dialogues(parser, None, pieces, structure)
    else:
        if (units := sum(len(dialogue.units) for dialogue in dialogues)) > _SLOW_WITH_MODEL:
            _log.info("The model has %s to read. --parser light is far faster.", counted(units, "unit"))
        check_dialogues(pieces)
        parts = attention_for(parser, encoder_for(parser, options, "--parser light"), pieces, progress)
        parsed = parse_matrices(parser, parts, structure, further)
    return list(stretches.joined(dialogues, parsed))
