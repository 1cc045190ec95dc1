"""`parse`: each dialogue's links, from a store or straight from an encoder."""

from __future__ import annotations

import logging
import os
from functools import partial
from typing import TYPE_CHECKING, Any

from jaxdisc import defaults
from jaxdisc.attention.encoder import Encoder
from jaxdisc.attention.tokens import check_dialogues
from jaxdisc.conversations.guesses import warn_of_few_threads
from jaxdisc.corpus.options import InputFormat
from jaxdisc.corpus.sources import Corpus, read_corpus
from jaxdisc.corpus.splits import choose_split
from jaxdisc.import_lock import IMPORTING
from jaxdisc.metrics import baselines
from jaxdisc.output.svg import Trees
from jaxdisc.parser.decode import ALL_CANDIDATES
from jaxdisc.parser.further_models import Also
from jaxdisc.parser.learnt import warn_of_learnt
from jaxdisc.parser.model import encoder_of
from jaxdisc.parser.parser import AnyParser, Parser, load_parser, ready_name
from jaxdisc.parser.run import find_links
from jaxdisc.wording import check_choice, some, warn
from jaxdisc_storage import Dialogue, InputError, NotFoundError, Store
from jaxdisc_storage.reader import store_at

if TYPE_CHECKING:
    from jaxdisc.selection.view import Transform

_log = logging.getLogger("jaxdisc")


def parse(
    source: Store | Corpus,
    split: str | None = None,
    *,
    dialogue: str | None = None,
    parser: AnyParser | str | os.PathLike[str] | None = None,
    structure: str | None = None,
    candidates: bool = False,
    also: Also = None,
    head: tuple[int, int] | None = None,
    strategy: str | None = None,
    triangle: str | None = None,
    score: str = "mean",
    transform: Transform | None = None,
    model: str | os.PathLike[str] | Encoder | None = None,
    revision: str | None = None,
    precision: str | None = None,
    template: str | None = None,
    overlap: float | None = None,
    input_format: str | InputFormat | None = None,
    progress: bool = True,
) -> list[Dialogue]:
    """Predict the links of some dialogues, by a parser, by one head, or by a strategy.

    Args:
        source: A store; or a corpus, which is run through the model in memory.
        split: By default test where there is one, else every dialogue.
        dialogue: An id, to return only that one. A global head is still chosen on the whole split.
        parser: A `Parser`, its file, or the name of a ready one.
        structure: Of a parser's links: graph (the default), tree or projective.
        candidates: Give every link that the parser considers, with its probability as its `confidence`. What a
            unit's probabilities leave of 1 is that of its having no parent.
        also: For a parser that was fitted on several stores, the further models in the same order: beside a store
            their stores, and for a corpus their folders or encoders. By default a corpus runs those that it names.
        head: A (layer, head), whose trees are wanted.
        strategy: Without a parser or a head: global (the default), local, last or rule.
        triangle, score, transform: How a head's attention is read, as for `sweep`.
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
    if parser is None and structure not in (None, "projective"):
        raise InputError(f"Only a parser gives a {structure}: a head's trees are projective. Add --parser.")
    if also is not None and parser is None:
        raise InputError("Only a parser reads several models. Add --parser, or leave out --also.")
    if candidates and parser is None:
        raise InputError("Only a parser gives its candidates a probability. Add --parser.")
    if candidates and structure is not None:
        raise InputError(f"The candidates are all possible links, and no {structure}. Leave out --structure.")
    if parser is not None and (triangle, score, transform) != (None, "mean", None):
        raise InputError("A parser reads attention in its own way. Leave out --triangle, --score and transform.")
    strategy = strategy or "global"
    structure = structure or "graph"
    check_choice("strategy", strategy, defaults.STRATEGIES)
    check_choice("structure", structure, defaults.STRUCTURES)
    fitted = None if parser is None else load_parser(parser)
    if not isinstance(fitted, Parser | None) and structure != "graph":
        raise InputError("The parsers general and light give each unit one parent or none. Leave out --structure.")

    given = {"model": model, "revision": revision, "precision": precision, "template": template, "overlap": overlap}
    options = {name: value for name, value in given.items() if value is not None}
    store, dialogues, wanted, left_out = _read(source, split, dialogue, options, input_format)
    if fitted is not None:
        if name := ready_name(fitted):
            warn_of_learnt(name, wanted)
        structure = ALL_CANDIDATES if candidates else structure
        parsed = find_links(fitted, wanted, structure, store=store, also=also, options=options, progress=progress)
    elif strategy in ("last", "rule"):
        parsed = [getattr(baselines, strategy)(item) for item in wanted]
    else:
        with IMPORTING:  # Numba, which a parser does not need
            from jaxdisc.selection.trees import trees_from_encoder, trees_from_store
            from jaxdisc.selection.view import AttentionView

        choice = strategy if head is None else head
        view_of = partial(AttentionView.of, by="head", triangle=triangle, score=score, transform=transform)
        run = dialogues if choice == "global" else wanted
        if store is not None:
            trees = trees_from_store(store, run, view_of(store), choice)
        else:
            check_dialogues(run)
            encoder = encoder_of(options)
            trees = trees_from_encoder(encoder, run, view_of(encoder.identity), choice, progress)
        keys = {item.key for item in wanted}
        parsed = [tree for tree in trees if tree.key in keys]
        _warn_if_last(parsed)
    if left_out:
        _log.info("Only the split 'test' was parsed, and not %s. --split chooses another.", some(left_out))
    if candidates:
        return parsed
    warn_of_few_threads(parsed, fitted)
    return Trees(parsed)


def _read(
    source: Store | Corpus,
    split: str | None,
    dialogue: str | None,
    options: dict[str, Any],
    input_format: str | InputFormat | None,
) -> tuple[Store | None, list[Dialogue], list[Dialogue], list[str]]:
    """The store if `source` is one, the dialogues of `split`, those that are asked for, and the splits left out."""
    name = source if isinstance(source, str | os.PathLike) else "The corpus"
    store = store_at(source)
    if store is not None:
        if options:
            raise InputError(
                f"{store.path} is a store, so its {' and '.join(options)} cannot change. "
                f"Leave out --{', --'.join(options)}, or give a corpus file."
            )
        dialogues = choose_split(store, split, store.path)
        splits = list(store.splits)
    else:
        corpus = read_corpus(source, input_format=input_format)
        dialogues = choose_split(corpus, split, name)
        splits = list(dict.fromkeys(item.split for item in corpus))
    left_out = [other for other in splits if other != "test"] if split is None and "test" in splits else []

    wanted = [item for item in dialogues if dialogue in (None, item.id, item.key)]
    if not wanted:
        raise NotFoundError(
            f"{name} has no dialogue {dialogue!r} in the split that is parsed. "
            f"{'Choose' if split else 'Give its --split, or choose'} from {some([item.key for item in dialogues])}."
        )
    return store, dialogues, wanted, left_out


def _warn_if_last(trees: list[Dialogue]) -> None:
    links = [link for tree in trees for link in tree.links or ()]
    if any(link.dependent > 1 for link in links) and all(link.dependent - link.parent == 1 for link in links):
        warn(
            "These trees are just LAST's: every unit hangs from the one before it. For better ones, run `jaxdisc "
            "threads`, or label a few dialogues and run `jaxdisc fit`."
        )
