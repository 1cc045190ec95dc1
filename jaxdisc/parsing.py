"""`parse`: each dialogue's links, from a store or straight from an encoder."""

from __future__ import annotations

import logging
import os
from typing import TYPE_CHECKING, Any

from jaxdisc import defaults
from jaxdisc.attention.encoder import Encoder
from jaxdisc.attention.tokens import check_dialogues
from jaxdisc.conversations.guesses import Guesser, ParserOrName, check_model_options, warn_of_few_threads
from jaxdisc.corpus.inputs import Inputs, is_one_store, read_inputs
from jaxdisc.corpus.known import laid_over, without_cycles
from jaxdisc.corpus.options import InputFormat
from jaxdisc.corpus.sources import Corpus, sources_of
from jaxdisc.corpus.times import with_times
from jaxdisc.import_lock import IMPORTING
from jaxdisc.metrics import baselines
from jaxdisc.output.svg import Trees
from jaxdisc.parser.decode import ALL_CANDIDATES
from jaxdisc.parser.sources import Also, encoder_of
from jaxdisc.wording import check_choice, some, warn
from jaxdisc_storage import Dialogue, InputError, NotFoundError, Store

if TYPE_CHECKING:
    from jaxdisc.selection.view import Decoder, Transform

_log = logging.getLogger("jaxdisc")


def parse(
    source: Store | Corpus,
    split: str | None = None,
    *,
    dialogue: str | None = None,
    parser: ParserOrName | None = None,
    labels: Corpus | None = None,
    structure: str | None = None,
    candidates: bool = False,
    also: Also = None,
    head: tuple[int, int] | None = None,
    strategy: str | None = None,
    triangle: str | None = None,
    score: str = "mean",
    transform: Transform | None = None,
    decoder: Decoder = "eisner",
    model: str | os.PathLike[str] | Encoder | None = None,
    revision: str | None = None,
    precision: str | None = None,
    template: str | None = None,
    overlap: float | None = None,
    input_format: str | InputFormat | None = None,
    progress: bool = True,
) -> Trees:
    """Predict the links of some dialogues, by a parser, by one head, or by a strategy.

    Args:
        source: A store; or a corpus of one file or several, which is run through the model in memory.
        split: By default a research corpus's test split, else every dialogue.
        dialogue: An id, to return only that one. A global or silver head is still chosen on the whole split.
        parser: A `Parser`, its file, or the name of a ready one. By default `general`, for a corpus for which no
            head, strategy, model or way to read attention is named.
        labels: A corpus, or several, whose labelled units keep their parents. No link of `source` is read.
        structure: Of a parser's links: graph (the default), tree or projective.
        candidates: Give every link that the parser considers, with its probability as its `confidence`. What a
            unit's probabilities leave of 1 is that of its having no parent.
        also: For a parser that was fitted on several stores, the further models in the same order: beside a store
            their stores, and for a corpus their folders or encoders. By default a corpus runs those that it names.
        head: A (layer, head), whose trees are wanted.
        strategy: Without a parser or a head: global (the default for a store or a model), local, silver, last or
            rule.
        triangle, score, transform, decoder: How a head's attention is read, as for `sweep`.
        model: For a corpus: a name on the Hub, a folder, or an `Encoder`. By default the parser's own, at the
            revision that it was fitted with.
        revision, precision, template, overlap: As for `Encoder`.
        input_format: How to read corpus files.
        progress: Whether to show a bar while the model runs.

    Returns:
        The dialogues in their order, with predicted links in place of their own.

    Example:
        encoder = jaxdisc.Encoder("facebook/bart-base")
        trees = jaxdisc.parse("chat.txt", parser="stac", model=encoder)
    """
    if sum(way is not None for way in (parser, head, strategy)) > 1:
        raise InputError("Give either a parser, a head or a strategy, not several.")
    source = sources_of(source)  # an iterator can be read only once
    given = {"model": model, "revision": revision, "precision": precision, "template": template, "overlap": overlap}
    options = {name: value for name, value in given.items() if value is not None}
    reads_a_head = (triangle, score, transform, decoder) != (None, "mean", None, "eisner")
    if (parser, head, strategy) == (None, None, None) and not (options or reads_a_head or is_one_store(source)):
        parser = "general"
    _check_options(parser is not None, structure, candidates, also, reads_a_head)
    if structure is not None and decoder != "eisner":
        raise InputError("The decoder decides the structure of a head's trees. Leave out --structure.")
    check_choice("strategy", strategy or "global", defaults.STRATEGIES)
    check_choice("structure", structure or "graph", defaults.STRUCTURES)

    inputs = read_inputs(source, split, labels, input_format, test_by_default=True)
    check_model_options(inputs.store, options)
    wanted = _wanted(inputs, dialogue, split)
    labelled = list(map(inputs.labels_of, wanted))
    guesser = None
    if parser is not None:
        guesser = Guesser.of(parser, inputs.store, options, progress)
        structure = ALL_CANDIDATES if candidates else structure or "graph"
        parsed = guesser.guess(labelled, structure, use_known=labels is not None, also=also)
    elif strategy in ("last", "rule"):
        parsed = list(map(getattr(baselines, strategy), wanted))
    else:
        reading = {"by": "head", "triangle": triangle, "score": score, "transform": transform, "decoder": decoder}
        parsed = _head_trees(inputs, wanted, head or strategy or "global", reading, options, progress)

    if inputs.left_out:
        _log.info("Only the split 'test' was parsed, and not %s. --split chooses another.", some(inputs.left_out))
    parsed = list(map(laid_over, labelled, parsed))
    if candidates:
        return Trees(parsed)
    parsed = list(map(without_cycles, parsed))
    warn_of_few_threads(parsed, guesser if structure == "graph" else None)
    return Trees(parsed)


def _check_options(by_parser: bool, structure: str | None, candidates: bool, also: Also, reads_a_head: bool) -> None:
    if not by_parser and structure not in (None, "projective"):
        raise InputError(f"Only a parser gives a {structure}: a head's trees are projective. Add --parser.")
    if also is not None and not by_parser:
        raise InputError("Only a parser reads several models. Add --parser, or leave out --also.")
    if candidates and not by_parser:
        raise InputError("Only a parser gives its candidates a probability. Add --parser.")
    if candidates and structure is not None:
        raise InputError(f"The candidates are all possible links, and no {structure}. Leave out --structure.")
    if by_parser and reads_a_head:
        raise InputError(
            "A parser reads attention in its own way. Leave out --triangle, --score, --decoder and transform."
        )


def _wanted(inputs: Inputs, dialogue: str | None, split: str | None) -> list[Dialogue]:
    if wanted := [item for item in inputs.dialogues if dialogue in (None, item.id, item.key)]:
        return wanted
    raise NotFoundError(
        f"{inputs.name} has no dialogue {dialogue!r} in the split that is parsed. "
        f"{'Choose' if split else 'Give its --split, or choose'} from {some([item.key for item in inputs.dialogues])}."
    )


def _head_trees(
    inputs: Inputs,
    wanted: list[Dialogue],
    choice: tuple[int, int] | str,
    reading: dict[str, Any],
    options: dict[str, Any],
    progress: bool,
) -> list[Dialogue]:
    with IMPORTING:  # Numba, which a parser does not need
        from jaxdisc.selection.trees import ON_ALL, trees_from_encoder, trees_from_store
        from jaxdisc.selection.view import AttentionView

    run = inputs.dialogues if choice in ON_ALL else wanted
    if inputs.store is not None:
        trees = trees_from_store(inputs.store, run, AttentionView.of(inputs.store, **reading), choice)
    else:
        check_dialogues(run)
        encoder = encoder_of(options)
        trees = trees_from_encoder(encoder, run, AttentionView.of(encoder.identity, **reading), choice, progress)
    keys = {item.key for item in wanted}
    parsed = [with_times(tree) for tree in trees if tree.key in keys]
    _warn_if_last(parsed)
    return parsed


def _warn_if_last(trees: list[Dialogue]) -> None:
    links = [link for tree in trees for link in tree.links or ()]
    if any(link.dependent > 1 for link in links) and all(link.dependent - link.parent == 1 for link in links):
        warn(
            "These trees are just LAST's: every unit replies to the one before it. For better ones, give --parser "
            "general, or label a few dialogues and run `jaxdisc fit`."
        )
