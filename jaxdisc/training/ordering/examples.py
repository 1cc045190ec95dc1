"""A shuffled dialogue as the model reads it, and the markers that it should write."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from jaxdisc import defaults
from jaxdisc.attention.packing import MAX_WIDTH
from jaxdisc.attention.tokens import tokenise, unit_texts
from jaxdisc.training.ordering.recipe import Recipe
from jaxdisc.training.ordering.shuffles import mixed
from jaxdisc.wording import counted, some, warn
from jaxdisc_storage import Dialogue, Unit

_FRAME = ("[shuffled]", "[orig]", "<eos>")
MAX_UNITS = 250


@dataclass(frozen=True)
class Example:
    dialogue: str  # its key
    source: list[int]  # the tokens that the encoder reads
    labels: list[int]  # and those that the decoder should write
    answer: list[int]  # item i is the shuffled position of the i-th original unit
    seed: int  # of its dropout masks


class OrderingTask:
    """`<s>[shuffled]<S0> spk1: …<S1> spk2: …[orig]</s>` is answered by `<s><S1><S0><eos></s>`."""

    def __init__(self, tokenizer: Any, config: Any, max_tokens: int) -> None:
        self._tokenizer = tokenizer
        self._config = config
        self.limit = min(max_tokens, MAX_WIDTH)
        self.markers: list[int] = []

    def usable(self, dialogues: Sequence[Dialogue]) -> list[Dialogue]:
        """Those that can be shuffled and that fit the model. The rest are named in a warning."""
        if single := [dialogue.key for dialogue in dialogues if len(dialogue.units) < 2]:
            warn(f"Leaving out {counted(len(single), 'dialogue')} of one unit: {some(single)}.")
        long = [
            dialogue.key
            for dialogue in dialogues
            if len(dialogue.units) > MAX_UNITS or _source_length(self._pieces(dialogue.units)) > self.limit
        ]
        if long:
            warn(
                f"Leaving out {counted(len(long), 'dialogue')} over {self.limit:,} tokens: {some(long)}. "
                "To train on a long log, cut it into dialogues with --cut or --gap."
            )
        left_out = {*single, *long}
        return [dialogue for dialogue in dialogues if dialogue.key not in left_out]

    def add_markers(self, units: int) -> None:
        """As special tokens, the only kind that a user's own `<S3>` is never taken for."""
        names = [*_FRAME, *(f"<S{position}>" for position in range(units))]
        self._tokenizer.add_tokens(names, special_tokens=True)
        self._opening, self._closing, self._done, *self.markers = self._tokenizer.convert_tokens_to_ids(names)

    @property
    def new_tokens(self) -> tuple[int, ...]:
        return self._opening, self._closing, self._done, *self.markers

    @property
    def answer_tokens(self) -> tuple[int, ...]:
        """All that the decoder is ever to write."""
        return self._config.bos_token_id, self._config.eos_token_id, self._done, *self.markers

    def example(self, dialogue: Dialogue, rng: np.random.Generator) -> Example:
        """The dialogue under one of the shuffles."""
        order = mixed([unit.speaker for unit in dialogue.units], rng)
        # Speakers are numbered after shuffling, or the numbers would give the order away.
        pieces = self._pieces([dialogue.units[index] for index in order])
        # Where a number takes more tokens than another, renumbering can pass the limit that `usable` checked.
        while _source_length(pieces) > self.limit:
            max(pieces, key=len).pop()

        start, end = self._config.bos_token_id, self._config.eos_token_id
        answer = np.argsort(order).tolist()
        units = [token for marker, piece in zip(self.markers, pieces, strict=False) for token in (marker, *piece)]
        labels = [start, *(self.markers[position] for position in answer), self._done, end]
        source = [start, self._opening, *units, self._closing, end]
        return Example(dialogue.key, source, labels, answer, int(rng.integers(2**63)))

    def _pieces(self, units: Sequence[Unit]) -> list[list[int]]:
        return tokenise([" " + text for text in unit_texts(units, defaults.TEMPLATE)], self._tokenizer)


def _source_length(pieces: list[list[int]]) -> int:
    """Each unit has a marker, and around them all stand the start, [shuffled], [orig] and the end."""
    return 4 + sum(1 + len(piece) for piece in pieces)


def batches(task: OrderingTask, dialogues: Sequence[Dialogue], recipe: Recipe, done: int) -> Iterator[list[Example]]:
    """The examples of each step after the first `done`. Every epoch has new shuffles, in a new order."""
    per_epoch = recipe.steps_an_epoch(len(dialogues))
    order = None
    for step in range(done, recipe.steps(len(dialogues))):
        epoch, index = divmod(step, per_epoch)
        if order is None or index == 0:
            order = recipe.rng("epoch", epoch).permutation(len(dialogues) * recipe.shuffles)
        numbers = order[index * recipe.batch_size :][: recipe.batch_size].tolist()
        yield [task.example(dialogues[n % len(dialogues)], recipe.rng("example", epoch, n)) for n in numbers]
