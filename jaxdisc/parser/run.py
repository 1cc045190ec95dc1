"""Running a parser over dialogues of any length, a batch at a time."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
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
from jaxdisc.parser.sources import Also, listed, sources_for
from jaxdisc.parser.stretches import Stretch, for_parsing
from jaxdisc.wording import counted, printable, some, warn
from jaxdisc_storage import Dialogue, Link, Matrices, Store

_THREADS = 2  # more would wait for the one that reads
_BLOCK = 1_024  # units that a parser which looks only backward scores at once
_LINKS_AT_ONCE = 32_768  # for any other
_SLOW_WITH_MODEL = 5_000  # units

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
    observe: Callable[[Batch, Chart], None] | None = None,
) -> list[Dialogue]:
    """The parser's guesses for every unit, from `store`, or else from its model under `options`.

    With `use_known`, the dialogues' known links enter the chart before the first stage. Without, none is read.
    `observe` is shown each chart, in the dialogues' order.
    """
    for note in parser.notes if parser.shows_notes else ():
        _log.info("%s", printable(note))
    projective = structure == "projective"
    for dialogue in dialogues if projective else ():  # the links of two stretches may cross
        check_units(len(dialogue.units), repr(dialogue.key))
    dialogues = list(map(with_times, dialogues))
    stretches = [stretch for dialogue in dialogues for stretch in for_parsing(dialogue, parser.looks_ahead, use_known)]

    if parser.needs and store is None and (units := sum(len(d.units) for d in dialogues)) > _SLOW_WITH_MODEL:
        _log.info("The model has %s to read. --parser general is far faster.", counted(units, "unit"))
    sources = sources_for(parser, dialogues, store, listed(also), options or {})
    attention = [encoded(source, stretches, progress) if isinstance(source, Encoder) else source for source in sources]

    links: list[list[Link]] = []
    for batch, chart in charts(parser, stretches, attention, whole=projective):
        if observe:
            observe(batch, chart)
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
    size = _BLOCK if streams else _LINKS_AT_ONCE // max(stage.candidates for stage in parser.stages)
    batches = (Batch(group, histories if streams else {}) for group in groups(stretches, size))
    if not feeds:
        yield from _side_by_side(parser, batches)
    for batch in batches:
        held = [feed if isinstance(feed, Store) else [*islice(feed, len(batch.stretches))] for feed in feeds]
        yield batch, parser.chart(batch, held)
        del held  # or it would live while the next is made
    for feed in feeds:
        if not isinstance(feed, Store):
            next(feed, None)  # so that its progress bar ends


def _side_by_side(parser: Parser, batches: Iterable[Batch]) -> Iterator[tuple[Batch, Chart]]:
    """This thread reads the texts, in their order, while others work out the cues and scores in NumPy."""
    waiting: deque[tuple[Batch, Future[Chart]]] = deque()
    with _POOLS.limit(limits=1), ThreadPoolExecutor(_THREADS) as threads:  # the products are small
        for batch in batches:
            parser.stages[0].prepare(batch)
            waiting.append((batch, threads.submit(parser.chart, batch)))
            if len(waiting) > _THREADS:
                done, chart = waiting.popleft()
                yield done, chart.result()
        yield from ((done, chart.result()) for done, chart in waiting)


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


def warn_of_learnt(parser: Parser, dialogues: Sequence[Dialogue]) -> None:
    """Of a ready parser, whose user may not know what it learnt from."""
    if parser.name and (learnt := [dialogue.key for dialogue in parser.learnt_from(dialogues)]):
        warn(
            f"The parser `{parser.name}` was fitted on {counted(len(learnt), 'dialogue')} of these, so it scores too "
            f"high there: {some(learnt)}. To measure it, parse a test split."
        )
