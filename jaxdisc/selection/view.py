"""From pooled attention to trees: which values are read, and how."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from jaxdisc import defaults
from jaxdisc.selection.blind import taking_dialogue
from jaxdisc.trees.cpu import backend_for, expect
from jaxdisc.trees.das import das
from jaxdisc.trees.eisner import decode_dense
from jaxdisc.trees.greedy import greedy
from jaxdisc.wording import check_choice
from jaxdisc_storage import Dialogue, Identity, InputError, Matrices, Store

# Each takes an array, and may take the dialogue after it.
Transform = Callable[..., np.ndarray]
Decoder = str | Callable[..., np.ndarray]

# Of all heads' cells that are held at once. Dialogues that may have more are read a layer at a time.
_MOST_BYTES = 2**27


@dataclass(frozen=True)
class AttentionView:
    """How pooled attention becomes link scores. The fields are the options of `sweep`."""

    by: str
    triangle: str
    score: str
    transform: Transform | None
    decoder: Decoder

    @classmethod
    def of(
        cls,
        source: Store | Identity,
        by: str,
        triangle: str | None,
        score: str,
        transform: Transform | None,
        decoder: Decoder = "eisner",
    ) -> AttentionView:
        """Checked, and with the triangle that the store's or the encoder's model calls for if none is given."""
        identity = source.identity if isinstance(source, Store) else source
        triangle = triangle or ("lower" if identity.causal else "upper")
        check_choice("level", by, defaults.LEVELS)
        check_choice("triangle", triangle, defaults.TRIANGLES)
        check_choice("score", score, defaults.SCORES)
        if not callable(decoder):
            check_choice("decoder", decoder, defaults.DECODERS)
        if triangle == "upper" and identity.causal and transform is None:
            subject = f"{source.path} is from" if isinstance(source, Store) else f"{identity.model} is"
            raise InputError(f"{subject} a causal model, which has no upper triangle. Read the lower.")
        return cls(by, triangle, score, transform, decoder)

    @property
    def decoder_name(self) -> str:
        return self.decoder if isinstance(self.decoder, str) else "own"

    def expect(self, identity: Identity, dialogues: Iterable[Dialogue]) -> None:
        """Choose Eisner's back end for all of these, before they come a batch at a time."""
        heads = len(identity.layers) * (identity.heads if self.by == "head" else 1)
        expect(np.array([len(dialogue.units) for dialogue in dialogues]), heads)

    def trees(
        self, store: Store, ids: Iterable[str], layer: int | None = None, head: int | None = None
    ) -> Iterator[tuple[Matrices, np.ndarray, np.ndarray]]:
        """`store.matrices` with what `decode` makes of each, in bounded memory. The matrices have no cells left."""
        identity = store.identity
        for batch in store.batches(ids):
            cells = sum(len(store.dialogue(key).units) ** 2 for key in batch) * len(identity.layers) * identity.heads
            whole = layer is not None or self.transform is not None or 4 * cells <= _MOST_BYTES
            decoded = []
            for number in [layer] if whole else identity.layers:
                (matrices,) = store.matrices(batch, number, head)
                decoded.append(self.decode(matrices))
                matrices = replace(matrices, cells=matrices.cells[:0].copy())
            parents, support = (np.concatenate(layers, axis=1) for layers in zip(*decoded, strict=True))
            yield matrices, parents, support

    def decode(self, matrices: Matrices) -> tuple[np.ndarray, np.ndarray]:
        """Parents as (units, layers, heads), and DAS as (dialogues, layers, heads)."""
        if self.transform is not None or self.decoder != "eisner":
            return self._decode_dense(matrices)
        cells = self._grouped(matrices.cells)
        units = np.diff(matrices.unit_offsets)
        parents, totals = backend_for(units, cells[..., 0].size).decode(
            np.ascontiguousarray(cells).reshape(-1, cells.shape[-1]),
            matrices.first,
            matrices.count,
            self._weights(matrices),
            matrices.unit_offsets,
            self.triangle == "lower",
        )
        support = das(totals, units)
        return parents.reshape(-1, *cells.shape[:2]), support.reshape(-1, *cells.shape[:2])

    @staticmethod
    def layers(identity: Identity, depth: int) -> tuple[int, ...]:
        """The numbers of `depth` decoded layers: the model's, unless a transform changed how many there are."""
        return identity.layers if depth == len(identity.layers) else tuple(range(depth))

    def _grouped(self, values: np.ndarray) -> np.ndarray:
        return values.mean(axis=1, keepdims=True) if self.by == "layer" else values

    def _weights(self, matrices: Matrices) -> np.ndarray:
        return (matrices.tokens if self.score == "mass" else np.ones_like(matrices.tokens)).astype(np.float32)

    def _decode_dense(self, matrices: Matrices) -> tuple[np.ndarray, np.ndarray]:
        transform = self.transform and taking_dialogue(self.transform)
        decoder = taking_dialogue(self.decoder if callable(self.decoder) else greedy)
        lower = self.triangle == "lower"
        parents, support = [], []
        for index, weights in enumerate(np.split(self._weights(matrices), matrices.unit_offsets[1:-1])):
            dialogue = matrices.dialogues[index]
            scores = matrices.dense(index) * weights
            scores = self._grouped(_transformed(transform, scores, dialogue) if transform else scores)
            if self.decoder == "eisner":
                tree, totals = decode_dense(scores, lower)
            else:
                tree, totals = _decoded(decoder, scores.swapaxes(-1, -2) if lower else scores, dialogue)
            parents.append(tree.reshape(-1, *scores.shape[:2]))
            support.append(das(totals, np.array([len(weights)])).reshape(-1, *scores.shape[:2]))
        return np.concatenate(parents), np.concatenate(support)


def _transformed(transform: Transform, given: np.ndarray, dialogue: Dialogue) -> np.ndarray:
    """As (layers, heads, n, n)."""
    scores = np.asarray(transform(given, dialogue))
    if not 2 <= scores.ndim <= 4 or scores.shape[-2:] != given.shape[-2:]:
        raise InputError(
            f"The transform turned {given.shape} into {scores.shape} for {dialogue.key!r}. "
            "Return (layers, heads, n, n), (layers, n, n) or (n, n)."
        )
    return scores.reshape(*(*scores.shape[:-2], 1, 1)[:2], *scores.shape[-2:])


def _decoded(
    decoder: Callable[..., np.ndarray], scores: np.ndarray, dialogue: Dialogue
) -> tuple[np.ndarray, np.ndarray]:
    """As `decode_dense`, of scores that are indexed [parent, dependent]."""
    n = scores.shape[-1]
    parents = np.asarray(decoder(scores.copy(), dialogue))  # which may mask them in place
    cure = "Return each unit's parent as whole numbers of shape (layers, heads, n), with -1 for none."
    if parents.shape != scores.shape[:-1] or parents.dtype.kind not in "iu":
        raise InputError(
            f"The decoder turned {scores.shape} into {parents.dtype} {parents.shape} for {dialogue.key!r}. {cure}"
        )
    if (wrong := (parents < -1) | (parents >= n) | (parents == np.arange(n))).any():
        unit = np.argwhere(wrong)[0, -1]
        raise InputError(f"The decoder gave unit {unit} of {dialogue.key!r} the parent {parents[wrong][0]}. {cure}")
    parents = parents.astype(np.int32)
    taken = np.take_along_axis(scores, parents[..., None, :], axis=-2)[..., 0, :]
    totals = np.where((parents >= 0) & np.isfinite(taken), taken, 0).sum(-1, dtype=np.float64)
    return np.ascontiguousarray(parents.reshape(-1, n).T), totals.reshape(1, -1)
