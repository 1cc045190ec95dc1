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
_FIRST_QUESTION_MARKS = re.compile("[?\uff1f\u061f]")  # Latin, full-width and Arabic
# Also Spanish, Greek (which is mostly typed as a semicolon), Armenian, Ethiopic, the doubled ones and the emoji
_QUESTION_MARKS = re.compile(
    "[?\uff1f\u061f\xbf\u037e\u055e\u1367\u203d\u2047-\u2049\u2753\u2754\ufe56]|[\u0386-\u03ce] ?;"
)
# Thai, Lao, Burmese, Khmer, Chinese and Japanese, which put no spaces between words; and Korean, whose endings join on
UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff\uac00-\ud7af]+")
MENTION = re.compile(r"(?<![a-zA-Z0-9])@([^\s:,@]+)")
_NAME_PART = re.compile(r"[^\W_]+")
_DENSE = 0x3040  # from this code point on, a character is a syllable or a word
_GRAM_CHARACTERS = 400  # of a message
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
    """How a ranker reads text: its common words, the commonest first, and whether it knows other scripts."""

    def __init__(self, words: Sequence[str], any_language: bool) -> None:
        self.any_language = any_language
        self.question_mark = _QUESTION_MARKS if any_language else _FIRST_QUESTION_MARKS
        self.words = tuple(words)
        self.common = frozenset(words[:_COMMON_WORDS])
        self._ranks = {word: rank for rank, word in enumerate(words)}
        self._stem_ranks = {word[:_STEM]: rank for word, rank in reversed(self._ranks.items())}
        self.names_of = lru_cache(2**12)(self._names_of)
        self._cached_word = lru_cache(2**16)(self._word)

    def read(self, text: str) -> list[Word]:
        """The words of a text, without its punctuation."""
        return list(filter(None, map(self._cached_word, text.casefold().split())))

    def _names_of(self, speaker: str) -> tuple[str, ...]:
        """People are called by their whole name, or by its first part: `Mara Lind`, `mara|away`, `mara.lind`."""
        whole = spelling(speaker)
        first = spelling(re.split(r"[\s|.\-\[]", speaker, maxsplit=1)[0])
        names = [whole, first] if len(first) > 2 else [whole]
        if self.any_language:  # `(mod) mara_lind`, and a family name of two characters
            names += [part for part in _NAME_PART.findall(speaker.casefold()) if len(part) > 3 and part.isalpha()][:1]
            names += [part[:size] for part in UNSPACED.findall(speaker)[:1] for size in (9, 2) if len(part) > 1]
        return tuple(dict.fromkeys(names))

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
def vocabulary_of(words: tuple[str, ...], any_language: bool) -> Vocabulary:
    """Stages of the same words share one, and so their shortlist."""
    return Vocabulary(words, any_language)


def grams_of(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Hashes of each text's runs of four characters, or of two where those are syllables; and each one's text."""
    texts = [f" {text[:_GRAM_CHARACTERS]} \0" for text in texts]
    codes = np.frombuffer(f"{''.join(texts)}\0\0\0".encode("utf-32-le"), np.uint32)
    pairs = codes[:-1] * np.uint32(0x9E3779B1) + codes[1:]
    written = codes > 0
    whole_pairs = written[:-1] & written[1:]
    spaced = codes[:-3] < _DENSE
    grams = pairs[:-2] + pairs[2:] * np.uint32(0x85EBCA6B) * spaced
    kept = whole_pairs[:-2] & (whole_pairs[2:] | ~spaced)
    return grams[kept], np.arange(len(texts)).repeat(list(map(len, texts)))[kept]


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
