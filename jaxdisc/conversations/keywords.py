"""Titles for the topics of a conversation: the words that set each apart from the rest."""

from collections.abc import Sequence

import numpy as np

from jaxdisc.conversations.phrases import STOP_WORDS
from jaxdisc.conversations.words import Words, paired

_SHOWN = 4
_TRIED = 16
_LONGEST_RUN = 9
_HIRAGANA = "".join(map(chr, range(0x3041, 0x30A0)))


def titles(words: Words, starts: Sequence[int], names: Sequence[str]) -> list[str]:
    """For each topic, a few words or pairs of words that are no speaker's name, the most telling first."""
    unwanted = Words([STOP_WORDS, _HIRAGANA, *names]).hashes
    letters, unspaced = words.letters(), words.unspaced()
    usable = words.is_word & ~np.isin(words.hashes, unwanted) & ((letters > 2) | unspaced)
    runs = np.cumsum(~(usable & unspaced))
    singles = np.flatnonzero(usable & ~unspaced)
    pairs = np.flatnonzero(usable[:-1] & usable[1:] & (unspaced[:-1] == unspaced[1:]))
    stems = words.stems(6)
    places = np.concatenate([singles, pairs])
    if not len(places):
        return [""] * len(starts)
    hashes = np.concatenate([stems[singles], paired(stems[pairs], stems[pairs + 1])])
    terms = np.unique(hashes, return_inverse=True)[1]
    topics = np.searchsorted(starts, words.texts[places], "right") - 1
    counts = np.bincount(topics * (terms.max() + 1) + terms, minlength=len(starts) * (terms.max() + 1))
    counts = counts.reshape(len(starts), -1)
    is_pair = np.bincount(terms, np.arange(len(terms)) >= len(singles)) > 0
    expected = counts.sum(0) * counts.sum(1, keepdims=True) / counts.sum()
    keyness = counts * (np.log((counts + 1) / (expected + 1)) + 0.2) * np.where(is_pair, 1.6 * (counts > 1), 1)

    found = []
    for topic, scores in enumerate(keyness):
        chosen: list[str] = []
        covered: set[int] = set()
        own = np.flatnonzero(topics == topic)
        for term in np.argsort(-scores, kind="stable")[:_TRIED]:
            if scores[term] <= 0 or len(chosen) == _SHOWN:
                break
            first = places[own[(terms[own] == term).argmax()]]
            parts = range(first, first + 1 + is_pair[term])
            if unspaced[first]:  # a short run of characters is a word
                start, stop = np.searchsorted(runs, [runs[first], runs[first] + 1])
                parts = range(start + 1, stop) if stop - start <= _LONGEST_RUN else parts
            phrase = ("" if unspaced[first] else " ").join(map(words.spelling, parts))
            if covered.isdisjoint(stems[parts]) and any(map(str.isalpha, phrase)):
                covered.update(stems[parts])
                chosen.append(phrase)
        found.append(", ".join(chosen))
    return found
