"""The words of many texts at once, as hashes, in any script. Nothing here loops over words in Python."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

EDGE = 0

_BATCH = 2048  # texts
_BASE = 0x9E3779B1
_SPACE, _LETTER, _SIGN, _MARK = range(4)  # a sign is a word by itself
_STOPS = "\n.!\u3002\uff01"
_PUNCTUATION = f'\0{_STOPS},:@()"\u3001\uff0c\u060c\xbf'
_QUESTION_MARKS = "?\uff1f\u061f\u037e\u055e\u203d\u2753\u2754"
_ACCENTS = ((0x300, 0x370), (0x591, 0x5BE), (0x64B, 0x660), (0x900, 0xE00))
_UNSPACED = ((0xE00, 0x1000), (0x1780, 0x1800), (0x2600, 0x27C0), (0x3041, 0xA000), (0x1F300, 0x1FB00))
_CODE = re.compile(r"```[^\0]*?```|`[^`\0\n]+`")
_ADDRESS = re.compile(r"://[^\s\0]*[^\s\0?]")
_NOISE = re.compile(r"\[[a-z -]{1,20}\]|\{[a-z]{1,20}\}")  # [laugh], {vocalsound}


class Words:
    """Each text's words and punctuation in small letters, after an `EDGE`. One more `EDGE` ends them all.

    Code is the one word `code`, and a web address its scheme. Apostrophes, noises and question marks are left out.

    Attributes:
        hashes: (words,)
        texts: (words,) the text of each.
        edges: (texts + 1,) where each text's words start.
        is_word: (words,) False for an edge and for punctuation.
        is_stop: (words,) whether it ends a sentence.
        marked: (texts,) whether it has a question mark.
    """

    def __init__(self, texts: Sequence[str]) -> None:
        joined = "\0".join(texts)
        if joined.count("\0") >= len(texts):
            joined = "\0".join(text.replace("\0", " ") for text in texts)
        joined = f"\0{joined}\0".lower().replace("'", "").replace("\u2019", "").replace("www.", "http://")
        self._text = _NOISE.sub(" ", _ADDRESS.sub(" ", _CODE.sub(" code ", joined)))
        codes = np.frombuffer(self._text.encode("utf-32-le", "surrogatepass"), np.uint32)
        kinds = _kinds().take(codes, mode="clip")
        letters, signs = kinds == _LETTER, kinds == _SIGN
        first, last = letters.copy(), letters.copy()
        first[1:] &= ~letters[:-1]
        last[:-1] &= ~letters[1:]
        self._starts, self._ends = np.flatnonzero(first | signs), np.flatnonzero(last | signs) + 1

        # A stretch's polynomial hash is a difference of running sums, shifted back to its start.
        powers, inverses = _powers(1 << len(codes).bit_length())
        self._sums = np.zeros(len(codes) + 1, np.uint32)
        np.cumsum(codes * powers[: len(codes)], out=self._sums[1:])
        self._inverses = inverses
        self.hashes = self._hashed(self._starts, self._ends)

        openers = self._openers = codes[self._starts]
        self.edges = np.flatnonzero(openers == 0)
        self.texts = np.cumsum(openers == 0) - 1
        self.is_word = ~np.isin(openers, list(map(ord, _PUNCTUATION)), kind="table")
        self.is_stop = np.isin(openers, list(map(ord, _STOPS)), kind="table")
        self.marked = np.zeros(len(texts), bool)
        self.marked[np.searchsorted(self._starts[self.edges], np.flatnonzero(kinds == _MARK)) - 1] = True

    def stems(self, letters: int) -> np.ndarray:
        """The hashes of the words' first letters."""
        return self._hashed(self._starts, np.minimum(self._ends, self._starts + letters))

    def endings(self, letters: int) -> np.ndarray:
        return self._hashed(np.maximum(self._starts, self._ends - letters), self._ends)

    def letters(self) -> np.ndarray:
        return self._ends - self._starts

    def unspaced(self) -> np.ndarray:
        """Which are single characters of a script that is written without spaces."""
        return self.is_word & (_kinds().take(self._openers, mode="clip") == _SIGN)

    def emoji(self) -> np.ndarray:
        return (self._openers >= 0x1F300) & (self._openers < 0x1FB00) | (self._openers >> 9 == 0x2600 >> 9)

    def spelling(self, word: int) -> str:
        return self._text[self._starts[word] : self._ends[word]]

    def count(self, chosen: np.ndarray) -> np.ndarray:
        """How many of the `chosen` words each text has."""
        return np.add.reduceat(chosen, self.edges[:-1], dtype=np.int32)

    def _hashed(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        return (self._sums[ends] - self._sums[starts]) * self._inverses[starts]


def in_batches(texts: Sequence[str]) -> Iterator[Words]:
    return (Words(texts[start : start + _BATCH]) for start in range(0, len(texts), _BATCH))


def paired(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The hash of one thing followed by another."""
    return (first ^ first >> 15) * np.uint32(0x85EBCA6B) + second + np.uint32(1)


def slots(hashes: np.ndarray, bits: int) -> np.ndarray:
    """Rows of a table of 2 ** bits."""
    return (hashes ^ hashes >> 16) * np.uint32(0xC2B2AE35) >> 32 - bits


@cache
def _kinds() -> np.ndarray:
    kinds = np.strings.isalnum(np.arange(0x20000, dtype=np.uint32).view("U1")).astype(np.uint8)
    for kind, ranges in ((_LETTER, _ACCENTS), (_SIGN, _UNSPACED)):
        for start, end in ranges:
            kinds[start:end] = kind
    kinds[list(map(ord, _PUNCTUATION))] = _SIGN
    kinds[list(map(ord, _QUESTION_MARKS))] = _MARK
    return kinds


@cache
def _powers(length: int) -> list[np.ndarray]:
    return [np.cumprod(np.full(length, base, np.uint32), dtype=np.uint32) for base in (_BASE, pow(_BASE, -1, 2**32))]
