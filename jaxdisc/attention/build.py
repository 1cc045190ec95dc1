"""`build`: an encoder and a writer."""

import logging
import os
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from jaxdisc import __version__, defaults
from jaxdisc.attention.cluster import connected
from jaxdisc.attention.encoder import (
    BaseEncoder,
    ClusterEncoder,
    Encoder,
    Part,
    check_options,
    memory_for,
    progress_bar,
    refuse_options,
)
from jaxdisc.attention.packing import cut_parts
from jaxdisc.attention.tokens import check_dialogues
from jaxdisc.corpus.options import InputFormat, with_unit_limit
from jaxdisc.corpus.sources import Corpus, read_corpus
from jaxdisc.wording import counted
from jaxdisc_storage import Dialogue, InputError, Store, StoreWriter
from jaxdisc_storage.dialogue import GUESS
from jaxdisc_storage.documents import digest
from jaxdisc_storage.manifest import OVERLAP, Shard
from jaxdisc_storage.matrices import offsets

MAX_SHARDS = 100_000
_TEMPLATE_CHARACTERS = 16  # about what a unit costs beside its text
_WORTH_ADVICE = 10_000  # tokens

_log = logging.getLogger("jaxdisc")


def build(
    corpus: Corpus | None = None,
    *,
    out: str | os.PathLike[str],
    model: str | os.PathLike[str] | Encoder = defaults.MODEL,
    revision: str | None = None,
    precision: str = "float32",
    template: str = defaults.TEMPLATE,
    overlap: float = OVERLAP,
    layers: Iterable[int] | None = None,
    random_weights: int | None = None,
    input_format: str | InputFormat | None = None,
    scheduler: str | None = None,
    shard: tuple[int, int] | None = None,
    progress: bool = True,
) -> Store:
    """Run a model once over a corpus, and store every head's pooled attention.

    Dialogues that `out` already holds are not run again, so the same call resumes an interrupted build,
    and repairs a damaged one. A store that was begun without a start token is resumed without one.

    Args:
        corpus: Anything that `read_corpus` takes. By default, the bundled sample.
        out: The store's folder.
        model: A name on the Hugging Face Hub, a folder, or an `Encoder`, whose own options then hold.
        revision, precision, template, overlap, layers, random_weights: As for `Encoder`.
        input_format: How to read corpus files.
        scheduler: The address of a Dask scheduler, whose workers then run the model.
        shard: (i, n), to build only the ith of n stretches of the corpus, for `merge`.
        progress: Whether to show a bar.

    Returns:
        The store, in which `store[id]` is a dialogue's (layers, heads, units, units) attention.

    Example:
        store = jaxdisc.build("chat.txt", out="chat.zarr", model="facebook/bart-base")
    """
    options: dict[str, Any] = {
        "revision": revision,
        "precision": precision,
        "template": template,
        "overlap": overlap,
        "layers": check_options(precision, template, overlap, layers, random_weights),
        "random_weights": random_weights,
    }
    dialogues = read_for_store(corpus, input_format, out)
    stretch = None
    if shard is not None:
        dialogues, stretch = take_shard(dialogues, *shard)

    if isinstance(model, Encoder):
        unset = {"precision": "float32", "template": defaults.TEMPLATE, "overlap": OVERLAP}
        refuse_options([name for name, value in options.items() if value != unset.get(name)])
        if scheduler is not None:
            raise InputError("An encoder runs in this process. For a scheduler's workers, give `model` as a name.")
        return fill_store(out, dialogues, model, progress, stretch)
    if scheduler is None:
        return fill_store(out, dialogues, Encoder(model, **options), progress, stretch)
    if Path(model).is_dir():
        model = Path(model).absolute()  # workers start in other folders
    with connected(scheduler, partial(Encoder, model, **options)) as cluster:
        return fill_store(out, dialogues, ClusterEncoder(cluster), progress, stretch)


def read_for_store(
    corpus: Corpus | None, input_format: str | InputFormat | None, out: str | os.PathLike[str]
) -> list[Dialogue]:
    """The corpus's dialogues. What is wrong with them or with `out` is refused here, before a model loads."""
    dialogues = read_corpus(corpus, input_format=with_unit_limit(input_format))
    check_dialogues(dialogues)
    StoreWriter.check_destination(out)
    return list(map(_with_known_listed, dialogues))


def _with_known_listed(dialogue: Dialogue) -> Dialogue:
    """A store's reader may ignore `origin`, and must still not take a guess without a confidence for a label."""
    if any(link.origin == GUESS and link.confidence is None for link in dialogue.links or ()):
        return replace(dialogue, labelled=tuple(sorted(dialogue.labelled_units)))
    return dialogue


def take_shard(dialogues: list[Dialogue], index: int, count: int) -> tuple[list[Dialogue], Shard]:
    """One of `count` stretches of about equal text. Each job finds the same ones without running a tokenizer."""
    if not 0 <= index < count <= MAX_SHARDS:
        raise InputError(
            f"There is no shard {index}/{count}. Give I/N with I from 0 to N-1, and N up to {MAX_SHARDS:,}."
        )
    sizes = [sum(len(unit.text) + _TEMPLATE_CHARACTERS for unit in item.units) for item in dialogues]
    bounds = offsets(sizes)
    shard_of_each = bounds[:-1] * count // bounds[-1]
    start, stop = np.searchsorted(shard_of_each, [index, index + 1])
    corpus = digest([[item.key for item in dialogues], sizes])
    return dialogues[start:stop], Shard(index, count, corpus)


def fill_store(
    out: str | os.PathLike[str],
    dialogues: list[Dialogue],
    encoder: BaseEncoder,
    progress: bool,
    shard: Shard | None = None,
) -> Store:
    """Write what the store lacks of `dialogues`. One part is written while the next one runs."""
    if stored := StoreWriter.check_destination(out):
        encoder = encoder._starting_like(stored.identity)
    libraries = {"jaxdisc": __version__} | encoder._libraries
    with StoreWriter(out, encoder.identity, libraries, shard=shard) as writer, ThreadPoolExecutor(1) as background:
        placed = _parts_to_run(dialogues, encoder, writer)
        parts = [part for _, part in placed]
        if not stored and isinstance(encoder, Encoder):
            _advise_bfloat16(encoder, parts)
        writing: Future[None] | None = None
        with progress_bar(parts, progress) as done, memory_for(encoder.identity.model, encoder.identity.precision):
            results = encoder._run(parts, done)
            for position, _ in placed:
                matrices = next(results)
                if writing:
                    writing.result()
                writing = background.submit(writer.write, matrices, position)
                del matrices  # or it would live through the next part
            if writing:
                writing.result()
            writer.finish()
    return Store(out)


def _advise_bfloat16(encoder: Encoder, parts: list[Part]) -> None:
    if encoder.identity.precision == "float32" and sum(item.work for part in parts for item in part) > _WORTH_ADVICE:
        from jaxdisc.models.processor import gains_by_bfloat16

        if gains_by_bfloat16():
            _log.info("On this machine, a new store is built faster with --precision bfloat16, at nearly the same F1.")


def _parts_to_run(dialogues: list[Dialogue], encoder: BaseEncoder, writer: StoreWriter) -> list[tuple[int, Part]]:
    """With their positions, the damaged parts and the new ones, but none that an interrupted build has committed."""
    new = encoder._tokenise(writer.missing(dialogues))
    parts = [(0, encoder._tokenise(part)) for part in writer.damaged(dialogues)]  # which keep their places
    if parts:
        _log.info("Repairing %s.", counted(sum(len(part) for _, part in parts), "dialogue"))
    parts += [(span.start, new[span.start : span.stop]) for span in cut_parts(new)]
    return [(place, part) for place, part in parts if not writer.reuse([item.dialogue for item in part], place)]
