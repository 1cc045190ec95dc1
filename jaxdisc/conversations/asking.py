"""Which texts ask, with or without a question mark: a small convolution over their words."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np

from jaxdisc.conversations import learnt
from jaxdisc.conversations.words import Words, in_batches, paired, slots

# What is learnt of a text: that it had a question mark, opens a request for help, follows another's question, or
# calls for a response in a meeting. The outputs after those are some of a meeting's other dialogue acts.
QUESTION, OPENING, ANSWER, ELICITING = range(4)

_BY_ITS_MARK = 2.5  # a logit
_LEAST_MARKS = 20
_KNOWN_LANGUAGE = 0.3  # the mean chance that the model gives marked questions
_MOST_TEXTS, _BITS, _PENALTY = 10_000, 20, 2.0
_UNMARKED_TOO = 1.2  # what is learnt from a log is the odds of a mark, and questions are commoner than marks


def features(words: Words) -> tuple[np.ndarray, np.ndarray]:
    """(4, tokens) hashes of each token, its stem, its ending and its pair with the last; and the texts' starts.

    A stop at a text's end is left out. It is absent wherever a mark was taken off, and would give that away.
    """
    kept = ~words.is_stop
    kept[:-1] |= words.is_word[1:]
    whole, stems, endings = words.hashes[kept], words.stems(5)[kept], words.endings(3)[kept]
    hashes = np.stack(
        [whole, paired(stems, stems), paired(endings, ~endings), paired(np.roll(whole, 1), whole) * (whole > 0)]
    )
    return hashes, np.cumsum(kept)[words.edges] - 1


def token_states(weights: Any, rows: Any, xp: Any = np) -> Any:
    """(tokens - 1, states) of each token between its neighbours, in NumPy or JAX."""
    table = weights["embeddings"]
    vectors: Any = sum(table.take(own, 0) for own in rows)
    vectors = xp.concatenate([vectors[:1], vectors])
    before, same, after = weights["window"]
    return vectors[:-2] @ before + vectors[1:-1] @ same + vectors[2:] @ after


def text_logits(weights: Any, strongest: Any, first: Any, last: Any, lengths: Any, xp: Any = np) -> Any:
    """(texts, outputs), from each state's maximum, and the states of the first and the last word."""
    summary = xp.maximum(xp.concatenate([strongest, first, last, xp.log(lengths)[:, None]], 1), 0)
    return learnt.layers(weights, "text", summary, xp)


def chat_cues(logits: np.ndarray, speakers: np.ndarray) -> np.ndarray:
    """(units, cues): a unit's logits, its neighbours' and who says them, and how much its speaker asks."""
    logits = logits[:, : ELICITING + 1]
    chances = learnt.sigmoid(logits)
    others = np.bincount(speakers)[speakers] - 1
    habits = [(np.bincount(speakers, own)[speakers] - own + 0.4) / (others + 2) for own in chances.T]
    return np.column_stack([logits / 3, *habits, *_neighbours(chances, speakers)]).astype(np.float32)


def meeting_cues(
    logits: np.ndarray, speakers: np.ndarray, seconds: np.ndarray, lengths: np.ndarray, ends: np.ndarray
) -> np.ndarray:
    """Also the pauses and the punctuation. `ends` is (units, 2): whether each has a mark, and ends in a stop."""
    pauses = np.log1p(np.nan_to_num(np.diff(seconds, prepend=np.nan, append=np.nan), nan=1).clip(0, 30))
    punctuated = np.full(len(ends), ends[:, 0].any())
    own = np.column_stack(
        [ends * punctuated[:, None], np.log1p(lengths) / 2, learnt.sigmoid(logits[:, ELICITING + 1 :])]
    )
    more = [2 * own, punctuated, pauses[:-1], pauses[1:], *_neighbours(own, speakers)]
    return np.column_stack([chat_cues(logits, speakers), *more]).astype(np.float32)


def _neighbours(values: np.ndarray, speakers: np.ndarray) -> Iterator[np.ndarray]:
    """Those of the units around each, apart for its own speaker and for others."""
    for step in (-2, -1, 1, 2):
        places = np.arange(len(values)) + step
        inside = (places >= 0) & (places < len(values))
        same = speakers.take(places, mode="clip") == speakers
        near = values.take(places, 0, mode="clip")
        yield from (inside & same, near * (inside & same)[:, None], near * (inside & ~same)[:, None])


def in_context(kind: str, cues: np.ndarray) -> np.ndarray:
    """(units,) the logits of being a question, in a "chat" or a "meeting"."""
    return learnt.layers(_model()[0], kind, cues)[:, 0]


def ends_of(words: Words) -> np.ndarray:
    return np.column_stack([words.marked, words.is_stop[words.edges[1:] - 1]])


def read(words: Words, model: tuple[learnt.Arrays, learnt.Lookup] | None = None) -> np.ndarray:
    """(texts, outputs) logits."""
    weights, lookup = model or _model()
    hashes, starts = features(words)
    rows = lookup(hashes.ravel()).reshape(hashes.shape)
    states = token_states(weights, rows)
    lengths = np.diff(starts)
    ends = states[starts[:-1] + (lengths > 1)], states[starts[1:] - 1]
    return text_logits(weights, np.maximum.reduceat(states, starts[:-1]), *ends, lengths.astype(np.float32))


def adapted(logits: np.ndarray, marked: np.ndarray, texts: Sequence[str]) -> np.ndarray:
    """In a language that the model does not know, it misses the log's marked questions. Then it learns from those."""
    if marked.sum() < _LEAST_MARKS:  # too few to learn from, or to tell whether the language is known
        return np.where(marked, np.maximum(logits, _BY_ITS_MARK), logits)
    if learnt.sigmoid(logits[marked]).mean() > _KNOWN_LANGUAGE:
        return logits
    sample = slice(None, None, len(texts) // _MOST_TEXTS + 1)
    rows, owners = _own_features(Words(texts[sample]))
    targets, prior = marked[sample], 0.3 * (logits - logits.mean()) + learnt.logit(marked.mean())
    weights = np.zeros(2**_BITS)
    used, rows = np.unique(rows, return_inverse=True)
    scales = np.bincount(owners)[owners] ** -0.25
    curvature = np.bincount(rows, scales * np.bincount(owners, scales)[owners]) / 6 + _PENALTY
    own = step = np.zeros(len(used))
    for _ in range(60):  # gradient descent with momentum
        ahead = own + 0.9 * step
        errors = learnt.sigmoid(prior[sample] + np.bincount(owners, ahead[rows] * scales)) - targets
        step = 0.9 * step - (np.bincount(rows, errors[owners] * scales) + _PENALTY * ahead) / curvature
        own = own + step
    weights[used] = own * (np.bincount(rows) > 2)
    batches = map(_own_features, in_batches(texts))
    return (
        prior
        + _UNMARKED_TOO
        + np.concatenate([np.bincount(own, weights[rows]) * np.bincount(own) ** -0.25 for rows, own in batches])
    )


def _own_features(words: Words) -> tuple[np.ndarray, np.ndarray]:
    """The slots of the words, their endings and their pairs; and the text of each."""
    hashes, starts = features(words)
    owners = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    return slots(hashes[[0, 2, 3], :-1].ravel(), _BITS), np.tile(owners, 3)


@cache
def _model() -> tuple[learnt.Arrays, learnt.Lookup]:
    weights = learnt.load(learnt.path_of("asking"))
    return weights, learnt.Lookup(weights["keys"])
