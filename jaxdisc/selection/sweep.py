"""`sweep`: every head's tree for every dialogue, reduced to one table."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import islice

import numpy as np

from jaxdisc import defaults
from jaxdisc.corpus.splits import choose_split, holds_out_test
from jaxdisc.import_lock import IMPORTING
from jaxdisc.metrics.links import has_gold, pairs
from jaxdisc.metrics.structure import narrow
from jaxdisc.selection.selectors import last_parents
from jaxdisc.selection.table import Sweep
from jaxdisc.selection.view import AttentionView, Transform
from jaxdisc.trees.cpu import current_backend
from jaxdisc.wording import check_choice
from jaxdisc_storage import Dialogue, InputError, NotFoundError, Store, open_store


def sweep(
    store: Store | str | os.PathLike[str],
    split: str | None = None,
    *,
    subset: str = "all",
    by: str = "head",
    triangle: str | None = None,
    score: str = "mean",
    transform: Transform | None = None,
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
            (layers, n, n) or (n, n).
        relation: Count only gold links of this type, and only the predicted links of their dependents.
        scheduler: A Dask scheduler's address. Its workers decode, and must reach the store at the same path or URL.

    Returns:
        The table, whose arrays are (dialogues, layers, heads).

    >>> sweep("sample", "dev", by="layer").das.shape
    (12, 6, 1)
    """
    store = open_store(store)
    view = AttentionView.of(store, by, triangle, score, transform)
    return sweep_dialogues(store, scored_dialogues(store, split, subset, {}), view, relation, scheduler)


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
) -> Sweep:
    """Scored against the links of `dialogues`, which need not be those that the store has for them."""
    if relation is not None and not has_gold(dialogues, relation):
        types = sorted({link.type for dialogue in dialogues for link in dialogue.links or () if link.type} - {relation})
        raise NotFoundError(
            f"{store.path} has no link of type {relation!r} in these dialogues. "
            + (f"Choose from: {', '.join(types)}." if types else "Their links have no types.")
        )

    ids = tuple(dialogue.key for dialogue in dialogues)
    remaining = iter(dialogues)
    batches = [list(islice(remaining, len(batch))) for batch in store.batches(ids)]
    tally = partial(_tally, view, relation)
    if scheduler is None:
        view.expect(store.identity, dialogues)
        parts = [tally(store, batch) for batch in batches]
    else:
        with IMPORTING:
            from jaxdisc.attention.cluster import connected

        with connected(scheduler, partial(Store, store.address)) as cluster:
            parts = list(cluster.map(tally, batches))

    columns = {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}
    return Sweep(ids=ids, layers=view.layers(store.identity, columns["das"].shape[1]), by=view.by, **columns)


def _tally(view: AttentionView, relation: str | None, store: Store, dialogues: list[Dialogue]) -> dict[str, np.ndarray]:
    """The arrays of a `Sweep`, for one batch of dialogues."""
    ((matrices, parents, das),) = view.trees(store, [dialogue.key for dialogue in dialogues])
    units = np.diff(matrices.unit_offsets)

    # Links are triples of a dialogue, the dependent's row in `parents`, and the parent.
    gold, counting = _gold_links(dialogues, relation)
    owners = np.repeat(np.arange(len(units)), units)
    previous = last_parents(units)
    every = np.stack([owners, np.arange(len(parents)), previous], axis=1, dtype=np.int32)
    last = every[previous >= 0]
    scored = every[(previous >= 0) & counting]

    def size(triples: np.ndarray) -> np.ndarray:
        return np.bincount(triples[:, 0], minlength=len(units))

    def found(triples: np.ndarray) -> np.ndarray:
        counts = current_backend().count_parents(parents.reshape(len(parents), -1), triples, len(units))
        return counts.reshape(das.shape)

    def attached(triples: np.ndarray) -> np.ndarray:
        orphans = triples.copy()
        orphans[:, 2] = -1
        return size(triples).astype(np.int32)[:, None, None] - found(orphans)

    return {
        "das": das,
        "correct": found(gold),
        "predicted": attached(scored),
        "links": attached(last),
        "like_last": found(last),
        "units": units,
        "gold": size(gold),
        "last_correct": size(gold[previous[gold[:, 1]] == gold[:, 2]]),
        "last_predicted": size(scored),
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
