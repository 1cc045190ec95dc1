"""The trees of one head, or of the head that a strategy chooses, from a store or straight from an encoder."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from jaxdisc import defaults
from jaxdisc.metrics import baselines
from jaxdisc.selection.selectors import global_head, local_heads, silver_head
from jaxdisc.selection.silver import agreement, earnings
from jaxdisc.selection.teacher import lesson_of, teacher_of
from jaxdisc.selection.view import AttentionView
from jaxdisc_storage import Dialogue, Identity, InputError, NotFoundError, Store

if TYPE_CHECKING:
    from jaxdisc.attention.encoder import Encoder

Head = tuple[int, int]  # a layer's number, and a head of it

ON_ALL = ("global", "silver")  # the strategies that choose one head on all the dialogues

_log = logging.getLogger("jaxdisc")


class AllTrees(NamedTuple):
    """Every head's tree of one dialogue."""

    dialogue: Dialogue
    parents: np.ndarray  # (units, layers, heads)
    das: np.ndarray  # (layers, heads)


def trees_from_store(
    store: Store, dialogues: list[Dialogue], view: AttentionView, choice: Head | str
) -> Iterator[Dialogue]:
    def decoded(*head: int) -> Iterator[AllTrees]:
        for matrices, parents, das in view.trees(store, [dialogue.key for dialogue in dialogues], *head):
            yield from _by_dialogue(matrices.dialogues, parents, das)

    if choice == "silver" and "texts" in store.omitted:
        raise InputError(f"{store.path} was packed without its texts, which silver's teacher reads. Give a --head.")
    if choice in ON_ALL:
        choice = _chosen_head(choice, decoded(), dialogues, view, store.identity)
    if isinstance(choice, str) or view.transform is not None:
        return (_tree(trees, choice, view, store.identity) for trees in decoded())
    # No other head need be read.
    return (baselines.linked(trees.dialogue, trees.parents[:, 0, 0].tolist()) for trees in decoded(*choice))


def trees_from_encoder(
    encoder: Encoder, dialogues: list[Dialogue], view: AttentionView, choice: Head | str, progress: bool
) -> Iterator[Dialogue]:
    identity = encoder.identity
    if not isinstance(choice, str) and view.transform is None:  # before the model runs, since its work is not kept
        _check_head(choice, identity.layers, identity.heads, f"{identity.model} has")

    def decoded() -> Iterator[AllTrees]:
        for matrices in encoder._encode(dialogues, progress):
            yield from _by_dialogue(matrices.dialogues, *view.decode(matrices))
            del matrices  # or it would live while the next is made

    every: Iterable[AllTrees] = decoded()
    if choice in ON_ALL:
        every = list(every)  # the trees are far smaller than the attention
        choice = _chosen_head(choice, every, dialogues, view, identity)
    return (_tree(trees, choice, view, identity) for trees in every)


def _by_dialogue(dialogues: Iterable[Dialogue], parents: np.ndarray, das: np.ndarray) -> Iterator[AllTrees]:
    start = 0
    for dialogue, own_das in zip(dialogues, das, strict=True):
        stop = start + len(dialogue.units)
        yield AllTrees(dialogue, parents[start:stop], own_das)
        start = stop


def _chosen_head(
    strategy: Head | str, every: Iterable[AllTrees], dialogues: list[Dialogue], view: AttentionView, identity: Identity
) -> Head:
    if strategy == "global":
        das = np.stack([trees.das for trees in every])
        row, head = global_head(das)
        merit = "of highest DAS"
    else:
        teacher = teacher_of(defaults.TEACHER)
        assert teacher is not None
        chances = dict(zip((d.key for d in dialogues), lesson_of(teacher, dialogues).chances, strict=True))
        das, *counts = map(np.stack, zip(*(_tally(x, chances[x.dialogue.key]) for x in every), strict=True))
        row, head = silver_head(agreement(*counts), das)
        merit = f"that agrees most with the parser `{defaults.TEACHER}`"
    layer = view.layers(identity, das.shape[1])[row]
    _log.info("The head %s is layer %d, head %d.", merit, layer, head)
    return layer, head


def _tally(trees: AllTrees, chances: np.ndarray) -> tuple[Any, ...]:
    """The DAS, then what `agreement` takes of one dialogue."""
    return trees.das, *earnings(chances, trees.parents), (trees.parents >= 0).sum(0), chances.sum(dtype=np.float64)


def _tree(trees: AllTrees, choice: Head | str, view: AttentionView, identity: Identity) -> Dialogue:
    """The dialogue with the links of one head, or of its own local head."""
    if isinstance(choice, str):
        (row,), (head,) = local_heads(trees.das[None])
    else:
        layers = view.layers(identity, len(trees.das))
        _check_head(choice, layers, trees.das.shape[1], "The transform gives")
        row = layers.index(choice[0])
        head = choice[1]
    return baselines.linked(trees.dialogue, trees.parents[:, row, head].tolist())


def _check_head(choice: Head, layers: tuple[int, ...], heads: int, subject: str) -> None:
    layer, head = choice
    if layer not in layers or head not in range(heads):
        raise NotFoundError(
            f"{subject} no head {layer}:{head}. Choose one from {layers[0]}:0 to {layers[-1]}:{heads - 1}."
        )
