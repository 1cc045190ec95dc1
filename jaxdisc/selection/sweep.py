"""`sweep`: every head's tree for every dialogue, reduced to one table."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from jaxdisc import defaults
from jaxdisc.corpus.splits import choose_split, holds_out_test
from jaxdisc.import_lock import IMPORTING
from jaxdisc.metrics.links import has_gold, micro_f1, pairs
from jaxdisc.metrics.structure import narrow
from jaxdisc.selection.selectors import last_parents
from jaxdisc.selection.silver import SilverSweep, earnings
from jaxdisc.selection.table import Sweep
from jaxdisc.selection.view import AttentionView, Decoder, Transform
from jaxdisc.trees.cpu import current_backend
from jaxdisc.wording import check_choice
from jaxdisc_storage import Dialogue, InputError, NotFoundError, Store, open_store
from jaxdisc_storage.matrices import offsets


def sweep(
    store: Store | str | os.PathLike[str],
    split: str | None = None,
    *,
    subset: str = "all",
    by: str = "head",
    triangle: str | None = None,
    score: str = "mean",
    transform: Transform | None = None,
    decoder: Decoder = "eisner",
    relation: str | None = None,
    scheduler: str | None = None,
) -> Sweep:
    """The dialogue × layer × head table of DAS and correct links.

    Args:
        store: An open store, its path or URL, or `sample`.
        split: The split to sweep. By default a research corpus's test split, else all.
        subset: `all`, or only the dialogues whose gold links form a `tree`, or a `projective` one.
        by: `head`, or `layer` for each layer's mean of its heads' matrices.
        triangle: Link i → j scores A[i, j] in the `upper` one, and A[j, i] in the `lower`. By default the upper, unless
            the model is causal.
        score: The `mean` attention between two units' tokens, or its `mass`: that times the key unit's tokens.
        transform: Gets one dialogue's (layers, heads, n, n) matrices before decoding. It returns that shape,
            (layers, n, n) or (n, n). With a second parameter it also gets the `Dialogue`, without its links.
        decoder: `eisner`; `greedy`, for each unit's best earlier parent, so that links may cross; or a function like
            `jaxdisc.eisner`, from (..., n, n) scores as [parent, dependent] to (..., n) parents with -1 for none.
            It too may take the dialogue.
        relation: Count only gold links of this type, and only the predicted links of their dependents.
        scheduler: A Dask scheduler's address. Its workers decode, and must reach the store at the same path or URL.

    Returns:
        The table, whose arrays are (dialogues, layers, heads).

    >>> sweep("sample", "dev", by="layer").das.shape
    (12, 6, 1)
    """
    store = open_store(store)
    view = AttentionView.of(store, by, triangle, score, transform, decoder)
    return sweep_dialogues(store, scored_dialogues(store, split, subset, {}), view, relation, scheduler)[0]


def scored_dialogues(
    store: Store, split: str | None, subset: str, relabelled: Mapping[str, Dialogue]
) -> list[Dialogue]:
    """The split's dialogues that are in `subset`, judged by their links in `relabelled` where that has them."""
    check_choice("subset", subset, defaults.SUBSETS)
    if split is None and (holds_out_test(store) or holds_out_test(list(relabelled.values()))):
        split = "test"
    dialogues = narrow([relabelled.get(d.key, d) for d in choose_split(store, split, store.path)], subset)
    if not dialogues:
        raise InputError(f"{store.path}: no dialogue's gold links put it in the {subset} subset. Use --subset all.")
    return dialogues


def sweep_dialogues(
    store: Store,
    dialogues: Sequence[Dialogue],
    view: AttentionView,
    relation: str | None = None,
    scheduler: str | None = None,
    chances: Sequence[np.ndarray] = (),
) -> tuple[Sweep, SilverSweep | None]:
    """Scored against the links of `dialogues`, which need not be the store's; and against a teacher's `chances`."""
    if relation is not None and not has_gold(dialogues, relation):
        types = sorted({link.type for dialogue in dialogues for link in dialogue.links or () if link.type} - {relation})
        raise NotFoundError(
            f"{store.path} has no link of type {relation!r} in these dialogues. "
            + (f"Choose from: {', '.join(types)}." if types else "Their links have no types.")
        )

    ids = tuple(dialogue.key for dialogue in dialogues)
    remaining = iter(dialogues), iter(chances)
    batches = [[list(islice(rest, len(batch))) for rest in remaining] for batch in store.batches(ids)]
    tally = partial(_tally, view, relation)
    if scheduler is None:
        view.expect(store.identity, dialogues)
        parts = [tally(store, batch) for batch in batches]
    else:
        with IMPORTING:
            from jaxdisc.attention.cluster import connected

        with connected(scheduler, partial(Store, store.address)) as cluster:
            parts = list(cluster.map(tally, batches))

    columns, silver = (
        {name: np.concatenate([part.pop(name) for part in own]) for name in list(own[0])}
        for own in zip(*parts, strict=True)
    )
    table = Sweep(ids=ids, layers=view.layers(store.identity, columns["das"].shape[1]), by=view.by, **columns)
    return table, SilverSweep(ids=ids, layers=table.layers, by=view.by, **columns | silver) if chances else None


def f1_of(guesses: Sequence[Dialogue], dialogues: Sequence[Dialogue], relation: str | None) -> float:
    """Of a parser's links, counted as a head's are."""
    gold, counting = _gold_links(dialogues, relation)
    starts = offsets([len(dialogue.units) for dialogue in dialogues]).tolist()
    guessed = ((n, starts[n] + unit, parent) for n, guess in enumerate(guesses) for parent, unit in pairs(guess))
    predicted = {triple for triple in guessed if counting[triple[1]]}
    return float(micro_f1(len(predicted.intersection(map(tuple, gold.tolist()))), len(predicted), len(gold)))


def _tally(
    view: AttentionView, relation: str | None, store: Store, batch: list[list[Any]]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The arrays of a `Sweep` for one batch of dialogues, and those that differ under a teacher's chances."""
    dialogues, chances = batch
    ((matrices, parents, das),) = view.trees(store, [dialogue.key for dialogue in dialogues])
    units = np.diff(matrices.unit_offsets)

    # Links are triples of a dialogue, the dependent's row in `parents`, and the parent.
    owners = np.repeat(np.arange(len(units)), units)
    previous = last_parents(units)
    every = np.stack([owners, np.arange(len(parents)), previous], axis=1, dtype=np.int32)

    def size(triples: np.ndarray) -> np.ndarray:
        return np.bincount(triples[:, 0], minlength=len(units))

    def found(triples: np.ndarray) -> np.ndarray:
        counts = current_backend().count_parents(parents.reshape(len(parents), -1), triples, len(units))
        return counts.reshape(das.shape)

    def attached(triples: np.ndarray) -> np.ndarray:
        orphans = triples.copy()
        orphans[:, 2] = -1
        return size(triples).astype(np.int32)[:, None, None] - found(orphans)

    gold, counting = _gold_links(dialogues, relation)
    columns = {
        "das": das,
        "correct": found(gold),
        "predicted": attached(every[counting]),
        "links": attached(every),
        "like_last": found(every[previous >= 0]),
        "units": units,
        "gold": size(gold),
        "last_correct": size(gold[previous[gold[:, 1]] == gold[:, 2]]),
        "last_predicted": size(every[(previous >= 0) & counting]),
    }
    if not chances:
        return columns, {}
    earned, squares = map(np.stack, zip(*map(earnings, chances, np.split(parents, units.cumsum()[:-1])), strict=True))
    return columns, {
        "correct": earned,
        "squares": squares,
        "predicted": columns["links"],
        "gold": np.array([own.sum(dtype=np.float64) for own in chances]),
        "last_correct": np.array([own[:, 1].sum(dtype=np.float64) for own in chances]),
        "last_predicted": units - 1,
    }


def _gold_links(dialogues: Sequence[Dialogue], relation: str | None) -> tuple[np.ndarray, np.ndarray]:
    """The gold links that count, as (links, 3) triples, and which units' links count, as (units,)."""
    triples: list[int] = []
    flags: list[bool] = []
    for number, dialogue in enumerate(dialogues):
        answers = pairs(dialogue, relation)
        dependents = dialogue.labelled_units
        if relation is not None:
            dependents &= {dependent for _, dependent in answers}

        start = len(flags)
        flags += map(dependents.__contains__, range(len(dialogue.units)))
        for parent, dependent in answers:
            triples += number, start + dependent, parent

    gold = np.array(triples, np.int32).reshape(-1, 3)
    counting = np.array(flags)
    return gold[counting[gold[:, 1]]], counting
