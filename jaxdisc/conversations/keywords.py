"""Titles for the topics of a conversation: the words that set each apart from the rest."""

# ruff: noqa: RUF001

from collections.abc import Sequence

import numpy as np

from jaxdisc.conversations.words import Words, paired

_SHOWN = 4
_TRIED = 16
_LONGEST_RUN = 9
_HIRAGANA = "".join(map(chr, range(0x3041, 0x30A0)))
_STOP_WORDS = """the and that this these those with without for from into onto about over under than then there
    their they them theyre theyve theyll theres thats have has had having havent was were been being are arent isnt
    wasnt will would could should can cant couldnt wouldnt wont shall may might must does did doing done dont doesnt
    didnt you your youre youve youll youd our ours weve well wed its his her him she hes shes who what when where
    which why how whats not but because cause also just only very really quite maybe perhaps probably actually
    basically like yeah yes yep okay kay right alright sure mean know think thought guess say said says see look
    going gonna wanna want need get got getting make made put take come came let lets thing things something
    anything everything nothing some any all each every both more most much many lot bit kind sort one ones two
    three other another same such here now still even again too out off down back way time good great nice thank
    thanks please sorry hmm mhm huh ive ill http https code able mrs hon ahead else first next last little use used
    using yet whether это что как или для так если там тут вот уже еще ещё только можно надо нет есть был было будет
    они она все его при der die das und ist nicht ein eine ich wir sie mit auf für auch den dem les des une que qui
    est pas pour dans nous vous avec los las una por con para del como pero não uma com het een van dat niet
    的了是我你在吗这就也都"""


def titles(words: Words, starts: Sequence[int], names: Sequence[str]) -> list[str]:
    """For each topic, a few words or pairs of words that are no speaker's name, the most telling first."""
    unwanted = Words([_STOP_WORDS, _HIRAGANA, *names]).hashes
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
