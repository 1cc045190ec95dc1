"""All of the cues that depends on a language: its words, its question marks, and how people are addressed."""

import re
import zlib
from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np

from jaxdisc_storage import Unit

# Rows of the word embeddings. A rare word is in the vocabulary, but has no row of its own.
PADDING, UNKNOWN_WORD, RARE, NAME, NUMBER, ADDRESS, EMOTICON, FIRST_WORD = range(8)
EMBEDDED_WORDS = 400  # the commonest; with more, the scorer learns its corpora by heart

_FUNCTION_WORDS = 120  # the commonest words, which say nothing of a topic
_COMMON_WORDS = 600  # a name that is one of these counts only where it is set off as a name
_STEM = 6  # letters
_NOT_A_LETTER = re.compile(r"[\W_]+")
_EMOTICON = re.compile(r"[:;=][-']?[()dpo/\\|\]]+|xd+|\^_*\^|<3|[\u2600-\u27bf\ufe0f\U0001f300-\U0001faff]+")
QUESTION_MARK = re.compile("[?\uff1f\u061f]")
VOCATIVE = re.compile(r"@([^\s:,]+)[:,]?|([^\s:,]+) ?[:,\uff1a\uff0c](?!//)")
WORD = re.compile(r"\w+")
_TOKEN = re.compile(r"\w+|[^\w\s]+")


def spelling(chunk: str) -> str:
    """A word or a name in small letters and digits alone."""
    chunk = chunk.casefold()
    return chunk if chunk.isalnum() else _NOT_A_LETTER.sub("", chunk)


# A word's spelling, its row of the embeddings, and its topic: a hash of its stem, whose lowest two bits are its rarity
# from 1 to 3, or 0 for a function word. A plain tuple, for speed.
Word = tuple[str, int, int]
A_NAME = ("", NAME, 0)


class Vocabulary:
    """Common words, the commonest first."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = tuple(words)
        self.common = frozenset(words[:_COMMON_WORDS])
        self._ranks = {word: rank for rank, word in enumerate(words)}
        self._stem_ranks = {word[:_STEM]: rank for word, rank in reversed(self._ranks.items())}
        self._cached_word = lru_cache(2**16)(self._word)

    def read(self, text: str) -> list[Word]:
        """The words of a text, without its punctuation."""
        return list(filter(None, map(self._cached_word, text.casefold().split())))

    def _word(self, chunk: str) -> Word | None:
        if "://" in chunk:
            return "", ADDRESS, hash(chunk) | 3
        if _EMOTICON.fullmatch(chunk):
            return "", EMOTICON, 0
        if not (letters := spelling(chunk)):
            return None

        rank = self._ranks.get(letters)
        if rank is None:
            row = NUMBER if letters.isdigit() else UNKNOWN_WORD
        else:
            row = FIRST_WORD + rank if rank < EMBEDDED_WORDS else RARE

        stem = letters[:_STEM]
        stem_rank = self._stem_ranks.get(stem)
        if len(stem) < 2 or (stem_rank is not None and stem_rank < _FUNCTION_WORDS):
            return letters, row, 0
        rarity = 3 if stem_rank is None else 1 if stem_rank < _COMMON_WORDS else 2
        return letters, row, hash(stem) & ~3 | rarity


@cache
def vocabulary_of(words: tuple[str, ...]) -> Vocabulary:
    """Stages of the same words share one, and so their shortlist."""
    return Vocabulary(words)


def names_of(speaker: str) -> tuple[str, ...]:
    """People are called by their whole name, or by its first part: `Mara Lind`, `mara|away`, `mara.lind`."""
    whole = spelling(speaker)
    first = spelling(re.split(r"[\s|.\-\[]", speaker, maxsplit=1)[0])
    return (whole, first) if first != whole and len(first) > 2 else (whole,)


def commonest_words(units: Sequence[Unit], count: int) -> tuple[int, ...]:
    """The hashes of up to `count` words, by how many units have them. So a parser's file holds no text."""
    if not count:
        return ()
    spread = Counter(word for unit in units for word in _hashes(unit))
    return tuple(word for word, _ in spread.most_common(count))


def word_marks(units: Sequence[Unit], words: Sequence[int]) -> np.ndarray:
    """(units, words): 1 where the unit has the word."""
    columns = {word: column for column, word in enumerate(words)}
    marks = np.zeros((len(units), len(words)), np.float32)
    for row, unit in enumerate(units if words else ()):
        marks[row, [columns[word] for word in _hashes(unit) if word in columns]] = 1
    return marks


def _hashes(unit: Unit) -> list[int]:
    """A run of punctuation is a word too. The first and the last word also count as words of their own."""
    tokens = _TOKEN.findall(unit.text.casefold()) or [""]
    words = dict.fromkeys([f"first {tokens[0]}", f"last {tokens[-1]}", *tokens])
    return [zlib.crc32(word.encode(errors="replace")) for word in words]
