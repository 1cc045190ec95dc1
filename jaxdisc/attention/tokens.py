"""A dialogue as the model reads it: each unit's text and tokens."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from string import Formatter
from threading import Lock
from typing import Any

import numpy as np

from jaxdisc.attention.windows import Frame, Tokenised, cut_windows
from jaxdisc.corpus.limits import check_units
from jaxdisc.wording import counted, some, warn
from jaxdisc_storage import Dialogue, Identity, InputError, Unit

# A causal model parks much of its attention on its first token, which should be no unit's.
_CAUSAL_OPENING = "A group chat:\n"

_tokenising = Lock()  # a call changes the settings of transformers' tokenizer


@dataclass(frozen=True)
class Tokeniser:
    model: str
    tokenizer: Any  # transformers', or a function from a text to its ids
    causal: bool
    vocabulary: float = np.inf  # how many ids the model has an embedding for
    start_token: bool = True  # whether a causal model reads one, where its tokenizer adds one

    def ids(self, texts: list[str]) -> list[list[int]]:
        if not hasattr(self.tokenizer, "all_special_ids"):
            return [list(self.tokenizer(text)) for text in texts]
        return tokenise(texts, self.tokenizer)

    def pieces(self, texts: list[str]) -> list[list[int]]:
        """Each unit's tokens: a line for a causal model, else a stretch of one text."""
        if self.causal:
            return self.ids([text + "\n" for text in texts])
        return self.ids([texts[0] or " ", *(" " + text for text in texts[1:])])

    def frame(self) -> Frame:
        if not self.causal:
            return self._added()
        start = self._added().opening if self.start_token else []
        return Frame(start + self.ids([_CAUSAL_OPENING])[0], [])

    def gives_start_token(self) -> bool:
        """As `Identity.start_token` has it."""
        return self.causal and self.start_token and bool(self._added().opening)

    def _added(self) -> Frame:
        """The special tokens that the tokenizer puts around a text."""
        if not hasattr(self.tokenizer, "all_special_ids"):
            return Frame([], [])
        (bare,) = self.ids(["a"])
        with _tokenising:
            framed = self.tokenizer("a")["input_ids"]
        start = framed.index(bare[0])
        return Frame(framed[:start], framed[start + len(bare) :])


def check_template(template: str) -> None:
    try:
        fields = {field for _, field, _, _ in Formatter().parse(template) if field is not None}
        valid = "text" in fields and fields <= {"number", "speaker", "text"}
        valid = valid and bool(template.format(number=1, speaker="a", text="a"))
    except (ValueError, KeyError, IndexError):
        valid = False
    if not valid:
        raise InputError(
            f"The template {template!r} is not valid. It must hold {{text}}, and may hold {{number}} and "
            "{speaker}, as in 'spk{number}: {text}'. Write any other brace twice."
        )


def check_dialogues(dialogues: Sequence[Dialogue]) -> None:
    """Refuse what no model can be run on."""
    for dialogue in dialogues:
        check_units(len(dialogue.units), repr(dialogue.key))
    if not any(unit.text for dialogue in dialogues for unit in dialogue.units):
        raise InputError("No unit has a text, as in a store that was packed without them. Give the corpus files.")


def tokenise_dialogues(
    dialogues: Sequence[Dialogue], tokeniser: Tokeniser, identity: Identity, warns: bool = True
) -> list[Tokenised]:
    """Tokenise and cut into windows, and say what did not fit in one."""
    frame = tokeniser.frame()
    window = identity.window
    room = window - frame.size
    tokenised = []
    shortened = []
    for dialogue in dialogues:
        pieces = tokeniser.pieces(unit_texts(dialogue.units, identity.template))
        if sum(map(len, pieces)) > room:
            # Any two neighbours must fit in one window, or they could never be linked.
            shortened += [f"{dialogue.key} unit {i}" for i, piece in enumerate(pieces) if len(piece) > room // 2]
            pieces = [piece[: room // 2] for piece in pieces]
        tokens = np.array([len(piece) for piece in pieces], np.int32)
        ids = np.concatenate(pieces).astype(np.int32)
        if not tokens.all() or ids.max() >= tokeniser.vocabulary:
            raise InputError(
                f"The tokenizer of {tokeniser.model} gives a unit of {dialogue.key!r} no token, or one "
                "that the model has no embedding for. Use the tokenizer that was saved with the model."
            )
        tokenised.append(Tokenised(dialogue, ids, tokens, cut_windows(tokens, room, identity.overlap), frame))
    if not warns:
        return tokenised
    if long := [item.dialogue.key for item in tokenised if len(item.windows) > 1]:
        warn(
            f"{counted(len(long), 'dialogue')} over {window:,} tokens will run in overlapping windows, and "
            f"units that share none cannot be linked: {some(long)}."
        )
    if shortened:
        warn(
            f"{counted(len(shortened), 'unit')} will be shortened to {room // 2} tokens, half a window: "
            f"{some(shortened)}. To have all of the text read, split long units."
        )
    return tokenised


def unit_texts(units: Sequence[Unit], template: str) -> list[str]:
    """What the model is shown of each unit. Speakers are numbered in order of appearance."""
    numbers: dict[str, int] = {}
    texts = []
    for unit in units:
        speaker = _plain(unit.speaker).strip()
        number = numbers.setdefault(speaker, len(numbers) + 1)
        texts.append(template.format(number=number, speaker=speaker, text=_plain(unit.text)))
    return texts


def _plain(text: str) -> str:
    """Text that looks the same must give the same tokens, whichever program saved it."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ")


def tokenise(texts: list[str], tokenizer: Any) -> list[list[int]]:
    """Each text by itself. What looks like a special token stays text."""
    unknown = [] if tokenizer.unk_token_id is None else [tokenizer.unk_token_id]
    special = set(tokenizer.all_special_ids) - set(unknown)

    def spelt(id: int) -> list[int]:
        """A unigram vocabulary, such as XLM-R's, holds its special tokens as ordinary pieces too."""
        return tokenizer.convert_tokens_to_ids(list(tokenizer.convert_ids_to_tokens(id))) if id in special else [id]

    with _tokenising:
        pieces = tokenizer(texts, add_special_tokens=False, split_special_tokens=True, verbose=False)["input_ids"]
    # WordPiece makes nothing of a blank text.
    return [[token for id in piece for token in spelt(id)] or list(unknown) for piece in pieces]
