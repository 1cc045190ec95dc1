"""Running a parser over dialogues of any length, a batch at a time."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from threadpoolctl import ThreadpoolController

from jaxdisc.attention.encoder import Encoder
from jaxdisc.corpus.limits import check_units
from jaxdisc.corpus.times import with_times
from jaxdisc.parser.batch import Batch
from jaxdisc.parser.chart import Chart
from jaxdisc.parser.decode import decode
from jaxdisc.parser.features.attention import encoded
from jaxdisc.parser.parser import Parser
from jaxdisc.parser.sources import Also, differences, listed, sources_for
from jaxdisc.parser.stretches import Stretch, for_parsing
from jaxdisc.wording import counted, printable, some, warn
from jaxdisc_storage import Dialogue, Link, Matrices, Store

_BLOCK = 256  # units that a parser which looks only backward scores at once: their arrays stay in the cache
_LINKS_AT_ONCE = 32_768  # for any other
_SLOW_WITH_MODEL = 10_000  # units

_POOLS = ThreadpoolController()
_log = logging.getLogger("jaxdisc")


def find_links(
    parser: Parser,
    dialogues: Sequence[Dialogue],
    structure: str = "graph",
    *,
    use_known: bool = False,
    store: Store | None = None,
    also: Also = None,
    options: dict[str, Any] | None = None,
    progress: bool = False,
) -> list[Dialogue]:
    """The parser's guesses for every unit, from `store`, or else from its model under `options`.

    With `use_known`, the dialogues' known links enter the chart before the first stage. Without, none is read.
    """
    for note in parser.notes if parser.shows_notes else ():
        _log.info("%s", printable(note))
    projective = structure == "projective"
    for dialogue in dialogues if projective else ():  # the links of two stretches may cross
        check_units(len(dialogue.units), repr(dialogue.key))
    dialogues = list(map(with_times, dialogues))
    stretches = [stretch for dialogue in dialogues for stretch in for_parsing(dialogue, parser.looks_ahead, use_known)]

    if parser.needs and store is None and (units := sum(len(d.units) for d in dialogues)) > _SLOW_WITH_MODEL:
        _log.info("The model has %s to read. --parser light is far faster.", counted(units, "unit"))
    sources = sources_for(parser, dialogues, store, listed(also), options or {})
    attention = [encoded(source, stretches, progress) if isinstance(source, Encoder) else source for source in sources]

    links: list[list[Link]] = []
    for batch, chart in charts(parser, stretches, attention, whole=projective):
        found = decode(chart, batch, structure, parser.types, parser.calibration)
        for stretch, own in zip(batch.stretches, found, strict=True):
            if stretch.core.start or stretch.continues:
                links[-1] += own
            else:
                links.append(own)
    return [dialogue.with_guesses(own) for dialogue, own in zip(dialogues, links, strict=True)]


def charts(
    parser: Parser, stretches: Iterable[Stretch], attention: Sequence[Store | Iterable[Matrices]], whole: bool = False
) -> Iterator[tuple[Batch, Chart]]:
    """`attention` has for each model its store, or each stretch's matrices. With `whole`, no stretch is cut."""
    streams = not (parser.looks_ahead or whole)
    if streams:
        stretches = (block for stretch in stretches for block in stretch.blocks(_BLOCK))
    feeds = [source if isinstance(source, Store) else iter(source) for source in attention]
    histories: dict[Any, Any] = {}
    with _POOLS.limit(limits=1 if streams else None):  # a block's products are small: more threads only spin
        for group in groups(stretches, _BLOCK if streams else _LINKS_AT_ONCE // parser.stages[-1].candidates):
            batch = Batch(group, histories if streams else {})
            yield batch, parser.chart(batch, [f if isinstance(f, Store) else [*islice(f, len(group))] for f in feeds])
    for feed in feeds:
        if not isinstance(feed, Store):
            next(feed, None)  # so that its progress bar ends


def groups(stretches: Iterable[Stretch], size: int) -> Iterator[list[Stretch]]:
    """Runs of `size` units or just over."""
    group: list[Stretch] = []
    units = 0
    for stretch in stretches:
        group.append(stretch)
        if (units := units + len(stretch.units)) >= size:
            yield group
            group, units = [], 0
    if group:
        yield group


def reads(parser: Parser, store: Store) -> bool:
    """Whether the store holds the attention that the parser reads first, if it reads any."""
    return parser.identity is None or not differences(parser.identity, store.identity)


def warn_of_learnt(parser: Parser, dialogues: Sequence[Dialogue]) -> None:
    """Of a ready parser, whose user may not know what it learnt from."""
    if parser.name and (learnt := [dialogue.key for dialogue in parser.learnt_from(dialogues)]):
        warn(
            f"The parser `{parser.name}` was fitted on {counted(len(learnt), 'dialogue')} of these, so it scores too "
            f"high there: {some(learnt)}. To measure it, parse a test split."
        )
