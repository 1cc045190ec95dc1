"""The trees of one head, or of the head that a strategy chooses, from a store or straight from an encoder."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from jaxdisc.metrics import baselines
from jaxdisc.selection.selectors import global_head, local_heads
from jaxdisc.selection.view import AttentionView
from jaxdisc_storage import Dialogue, Identity, NotFoundError, Store

if TYPE_CHECKING:
    from jaxdisc.attention.encoder import Encoder

Head = tuple[int, int]  # a layer's number, and a head of it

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

    if choice == "global":
        choice = _global_head(decoded(), view, store.identity)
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
    if choice == "global":
        every = list(every)  # the trees are far smaller than the attention
        choice = _global_head(every, view, identity)
    return (_tree(trees, choice, view, identity) for trees in every)


def _by_dialogue(dialogues: Iterable[Dialogue], parents: np.ndarray, das: np.ndarray) -> Iterator[AllTrees]:
    start = 0
    for dialogue, own_das in zip(dialogues, das, strict=True):
        stop = start + len(dialogue.units)
        yield AllTrees(dialogue, parents[start:stop], own_das)
        start = stop


def _global_head(every: Iterable[AllTrees], view: AttentionView, identity: Identity) -> Head:
    das = np.stack([trees.das for trees in every])
    row, head = global_head(das)
    layer = view.layers(identity, das.shape[1])[row]
    _log.info("The head of highest DAS is layer %d, head %d.", layer, head)
    return layer, head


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
