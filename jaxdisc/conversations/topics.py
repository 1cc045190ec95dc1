"""Cutting one long conversation into its topics."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from jaxdisc.conversations import learnt
from jaxdisc.conversations.topic_cues import cues, phrases_of
from jaxdisc.conversations.words import Words

Model = tuple[learnt.Arrays, learnt.Lookup]

LONGEST = 2500  # units that are cut at once
# Of all the starts' chance, how much must lie within a hundredth of the units: where those are short, and long
_LEAST_CHANCE = (0.045, 0.03)
_LONG_TURN = 40  # words, which may be a topic by themselves
_FULL_WORDS = 1500  # a shorter conversation has fewer topics


def topic_starts(words: Words, speakers: np.ndarray, seconds: np.ndarray, model: Model | None = None) -> list[int]:
    """The first unit of each topic. A start is where enough of the chance of one lies close together."""
    units = len(speakers)
    total = int(words.is_word.sum())
    if units < 6 or total < 100:
        return [0]
    model = model or _model()
    logits = learnt.layers(model[0], "start", cues(words, speakers, seconds, wording(words, model))).mean(1)
    chances = np.exp(logits - logits[1:].max())
    long_turns = total >= _LONG_TURN * units
    chances[: 2 - long_turns] = chances[-1] = 0
    chances *= min(total / _FULL_WORDS, 1) / chances.sum()
    reach = max(2, round(units / 100))
    window = np.ones(2 * reach + 1)
    window[reach] += 0.3
    near = np.convolve(chances, window, "same")
    apart = 2 * reach
    starts = [0]
    while near[best := int(near.argmax())] > _LEAST_CHANCE[long_turns]:
        first = max(best - reach // 2, 0)
        starts.append(first + int(chances[first : best + reach // 2 + 1].argmax()))
        near[max(best - apart, 0) : best + apart + 1] = 0
    return sorted(set(starts))


def wording(words: Words, model: Model) -> np.ndarray:
    """(units, 2): how much each sounds like the start of a topic, and like the end of one."""
    weights, lookup = model
    hashes, texts = phrases_of(words)
    units = len(words.marked)
    sums = [np.bincount(texts, own, units) for own in weights["phrases"][lookup(hashes)].T]
    return np.column_stack(sums) / np.bincount(texts, minlength=units)[:, None] ** 0.25


def stretches(seconds: np.ndarray) -> Iterator[range]:
    """A long log in parts of a long meeting's size, cut at long pauses."""
    start, stop = 0, len(seconds)
    while stop - start > LONGEST:
        first = start + LONGEST // 3
        last = min(start + LONGEST, stop - LONGEST // 3)
        cut = last - int(np.nan_to_num(np.diff(seconds[first - 1 : last + 1]))[::-1].argmax())
        yield range(start, cut)
        start = cut
    yield range(start, stop)


@cache
def _model() -> Model:
    weights = learnt.load(learnt.path_of("topics"))
    return weights, learnt.Lookup(weights["keys"])
