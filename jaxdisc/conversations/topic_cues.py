"""What speaks for a new topic at each unit. All is measured against the conversation's own length and pace."""

import numpy as np

from jaxdisc.conversations.speech import absence
from jaxdisc.conversations.words import Words, paired

_BINS = 200
_REACHES = (3, 6, 12, 25, 50)  # in bins, to each side
_FIRST_WORDS = 25
_PRIOR = 0.3
_HEATS = (3, 10)
_NEIGHBOURS = (-3, -2, -1, 0, 1, 2)


def phrases_of(words: Words) -> tuple[np.ndarray, np.ndarray]:
    """The hashes of the words and word pairs at both ends of each text, and their texts."""
    kept = words.is_word.copy()
    kept[words.edges] = True
    hashes, texts = words.hashes[kept], words.texts[kept][:-1]
    edges = np.cumsum(kept)[words.edges] - 1
    places = np.arange(len(texts))
    ends = (places - edges[texts] <= _FIRST_WORDS) | (edges[texts + 1] - places <= _FIRST_WORDS)
    return np.concatenate([hashes[:-1][ends], paired(hashes[:-1], hashes[1:])[ends]]), np.tile(texts[ends], 2)


def cues(words: Words, speakers: np.ndarray, seconds: np.ndarray, wording: np.ndarray) -> np.ndarray:
    """(units, cues). `wording` is (units, 2): how much each sounds like a topic's start, and like its end."""
    lengths = words.count(words.is_word)
    before = np.cumsum(lengths + 1) - lengths - 1
    place = before / (before[-1] + lengths[-1] + 1)
    bins = (place * _BINS).astype(int)
    speakers = np.unique(speakers, return_inverse=True)[1]

    pauses = np.abs(np.diff(seconds, prepend=np.nan))
    timed = pauses > 0
    spare = np.nan_to_num(pauses - np.roll(lengths, 1) / 3).clip(0) / max(
        np.median(pauses[timed]) if timed.any() else 1, 1
    )
    turns = np.bincount(speakers) / len(speakers)
    own = [*_standard(wording).T / 2, _standard(np.log1p(lengths)), np.log1p(spare).clip(0, 3)]
    own += [speakers != np.roll(speakers, 1), turns[speakers] / turns.max(), np.log(absence(speakers, 30)) / 2]
    near = np.column_stack(own).astype(np.float32)
    columns = [np.roll(near, -step, 0) for step in _NEIGHBOURS]
    columns += [_means(near, reach, side) for reach in (8, 25) for side in (-1, 1)]

    stems = words.stems(6)[words.is_word]
    terms, first, counts = _terms(stems)
    word_bins = bins[words.texts[words.is_word]]
    said = _weighted(word_bins[counts[terms] > 1], terms[counts[terms] > 1])
    spoke = np.sqrt(_table(bins, speakers.clip(0, 63), lengths + 1))
    spread = np.bincount(word_bins, minlength=_BINS) + 1.0
    new = np.bincount(word_bins[first[counts > 2]], minlength=_BINS)
    ending = np.bincount(word_bins[_last(terms)[counts > 2]], minlength=_BINS)
    by_bin = [*_breaks(said @ said.T), *_breaks(spoke @ spoke.T)]
    for reach in (3, 10):
        for amount in (new, ending):
            by_bin += [_standard(_means(amount, reach, side) / _means(spread, reach, side).clip(1)) for side in (-1, 1)]
    rare = (counts[terms] > 1) & (counts[terms] < max(len(terms) / 150, 8))
    by_bin += _posteriors(word_bins[rare], terms[rare], np.bincount(bins, minlength=_BINS) > 0)
    edges = np.append(before, before[-1] + lengths[-1] + 1)
    starts = edges[np.searchsorted(bins, np.arange(_BINS + 1))]  # in words; a unit takes the cues of the nearest
    later = before - starts[bins] > starts[bins + 1] - before
    nearest = np.where(later, np.append(bins, _BINS - 1)[np.searchsorted(bins, bins + 1)], bins)
    columns.append(np.column_stack(by_bin)[nearest])

    order = np.arange(len(lengths)) / len(lengths)
    size = np.log(lengths.mean() + 1) - 2.5
    ends = 2 * np.exp(np.column_stack([-order * 30, (order - 1) * 30, -place * 10, (place - 1) * 10]))
    columns += [ends, ends * size, np.full((len(order), 2), [size, timed.any()])]
    return np.concatenate(columns, 1, dtype=np.float32)


def _terms(stems: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each word's term; and of each term, its first word and its count."""
    _, first, terms, counts = np.unique(stems, return_index=True, return_inverse=True, return_counts=True)
    return terms, first, counts


def _last(terms: np.ndarray) -> np.ndarray:
    last = np.zeros(terms.max(initial=-1) + 1, int)
    last[terms] = np.arange(len(terms))
    return last


def _table(bins: np.ndarray, columns: np.ndarray, amounts: np.ndarray | None = None) -> np.ndarray:
    width = columns.max(initial=0) + 1
    return np.bincount(bins * width + columns, amounts, _BINS * width).reshape(_BINS, width).astype(np.float32)


def _weighted(bins: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """(bins, terms): TF-IDF, of the terms that lie in several bins and not in most."""
    counts = _table(bins, np.unique(terms, return_inverse=True)[1])
    used = counts.any(1).sum()
    spread = (counts > 0).sum(0)
    kept = (spread > 1) & (spread <= max(used / 3, 2))
    return np.sqrt(counts[:, kept]) * np.log(used / spread[kept] + 0.01, dtype=np.float32)


def _breaks(products: np.ndarray) -> list[np.ndarray]:
    """At each reach, how little the bins before each have in common with those from it on; and against those nearby."""
    sums = np.pad(products.astype(float).cumsum(0).cumsum(1), (1, 0))
    middle = np.arange(_BINS)

    def total(top: np.ndarray, bottom: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]

    found = []
    for reach in _REACHES:
        start, stop = np.maximum(middle - reach, 0), np.minimum(middle + reach, _BINS)
        norms = np.sqrt((total(start, middle, start, middle) * total(middle, stop, middle, stop)).clip(1e-6))
        cosines = total(start, middle, middle, stop) / norms
        whole = (stop - start == 2 * reach) & (norms > 0.01)
        cosines = np.where(whole, cosines, np.maximum(cosines, np.median(cosines)))
        around = (_means(cosines, reach, -1) + _means(cosines, reach, 1)) / 2
        found += [_standard(-cosines), _standard(around - cosines)]
    return found


def _posteriors(bins: np.ndarray, terms: np.ndarray, used: np.ndarray) -> list[np.ndarray]:
    """The chance of a start at each bin, where each topic draws its words from a Dirichlet-multinomial of its own."""
    terms = np.unique(terms, return_inverse=True)[1]
    counts = _table(bins, terms)[used]
    earlier = (counts.cumsum(0) - counts).astype(np.int32)
    rows, columns = np.nonzero(counts)
    own = counts[rows, columns].astype(np.int32)
    seen = (earlier[rows, columns] - earlier[:, columns]).clip(0)  # (starts, cells): since the topic's start
    rising = np.append(0, np.log(_PRIOR + np.arange(counts.sum(0).max() + 1)).cumsum()).astype(np.float32)
    gains = np.pad((rising[seen + own] - rising[seen]).cumsum(1), ((0, 0), (1, 0)))
    gains = gains[:, np.searchsorted(rows, np.arange(len(counts) + 1))]
    sizes = np.append(0, counts.sum(1).cumsum()).astype(int)
    norms = np.append(0, np.log(_PRIOR * counts.shape[1] + np.arange(sizes[-1])).cumsum())
    scores = gains - np.diagonal(gains)[:, None] - norms[(sizes - sizes[:-1, None]).clip(0)]  # (starts, stops)

    heats = np.array(_HEATS)[:, None] * max(len(terms) / 3000, 0.3) ** 0.5
    scores = scores / heats[..., None] - 3
    forward, backward = np.zeros((2, len(heats), len(sizes)))
    for stop in range(1, len(sizes)):
        start = len(counts) - stop
        forward[:, stop] = _log_sum(forward[:, :stop] + scores[:, :stop, stop])
        backward[:, start] = _log_sum(backward[:, start + 1 :] + scores[:, start, start + 1 :])
    chances = np.zeros((len(heats), _BINS))
    chances[:, used] = np.exp(forward + backward - backward[:, :1])[:, :-1]
    chances[:, 0] = 0
    near = np.array([np.convolve(own, np.ones(5), "same") for own in chances])
    return [*(2 * np.sqrt(chances)), *(2 * np.sqrt(near)), *(np.log(near + 1e-3) / 3 + 1)]


def _log_sum(logs: np.ndarray) -> np.ndarray:
    most = logs.max(1)
    return most + np.log(np.exp(logs - most[:, None]).sum(1))


def _means(values: np.ndarray, reach: int, side: int) -> np.ndarray:
    """Over the rows before each, or over those from it on."""
    sums = np.concatenate([np.zeros_like(values[:1]), np.cumsum(values, 0)])
    rows = np.arange(len(values))
    ends = (rows + side * reach).clip(0, len(values))
    return (side * (sums[ends] - sums[rows]).T / np.abs(ends - rows).clip(1)).T


def _standard(values: np.ndarray) -> np.ndarray:
    return ((values - values.mean(0)) / (values.std(0) + 1e-3)).clip(-6, 6)
