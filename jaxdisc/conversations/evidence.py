"""What a unit's words and its link say together: who helps, what is worth a reply, and what is one.

The weights were chosen on the dev part of experiments/answers/labels.jsonl.
"""

from collections.abc import Collection
from itertools import compress, pairwise

import numpy as np

from jaxdisc.conversations.learnt import logit, sigmoid
from jaxdisc.conversations.linked import LinkedLog, folded
from jaxdisc.conversations.phrases import PLEA, REQUEST
from jaxdisc.conversations.speech import CONTENT, Speech, absence
from jaxdisc_storage.dialogue import GUESS

_ANSWERS_A_REQUEST = 8  # a helper's, for each request of their own


class Evidence:
    """Sequences over a log's units, which Python reads as quickly as lists. Those not named here are `Speech`'s.

    Attributes:
        parents: -1 for none. In a flat thread, the message before.
        trust: The chance that the parent is right: 1 only where it is known.
        by_helper: Whether its speaker is one of `helpers`, which has folded names.
        worth: The chance that it is a request that calls for a reply.
        replies: The chance that it replies to its parent's request, if that has one.
        follows: The log odds that it answers a request just before it, though its link does not say so.
    """

    def __init__(self, log: LinkedLog, staff: Collection[str] | None) -> None:
        speech = log.speech
        self.parents = [link.parent if link else -1 for link in log.links]
        for members in log.flat_threads:
            for earlier, later in pairwise(members):
                self.parents[later] = earlier
        self.flat = {unit for members in log.flat_threads for unit in members}
        trusts = [0 if not k else 1 if k.origin != GUESS else min(k.confidence or 0.5, 0.99) for k in log.links]
        parents, trust = np.array(self.parents), np.array(trusts, float)
        self.trust = trust.data

        names = list(map(folded, speech.names))
        helps = _mostly_answer(speech, parents, trust) if staff is None else np.array([name in staff for name in names])
        self.helpers = set(compress(names, helps))
        by_helper = helps[speech.speakers]
        self.by_helper = by_helper.data

        crowd, opening, answer = _crowd(speech.speakers), logit(speech.opening), logit(speech.answer) + 2
        to_other = trust * (speech.speakers[parents] != speech.speakers)
        asked = logit(speech.question) - 1.2 * speech.marked + speech.has(PLEA) + 0.15 * (opening + 1).clip(-3, 2)
        asked -= (speech.length < 4) & ~speech.marked
        stated = np.where(speech.question > 0.5, -9, logit(speech.request) + 3.5 * crowd)
        worth = sigmoid(np.maximum(asked - 0.7 * to_other, stated - 1.5 * to_other))
        whole = speech.length >= np.where(speech.has(REQUEST), 1, 4 if speech.spoken else 2)  # "Crocodile?" only echoes
        self.worth = (worth * whole * (speech.request > 0.5)).data

        replies = 0.5 + 0.7 * logit(trust) - 4 * crowd + answer / 2 + 1.5 * np.where(by_helper, 1, -speech.request)
        self.replies = np.where(trust == 1, 1, sigmoid(replies)).data
        follows = answer / 2 - opening.clip(-4) / 2 - 2.5 - 4 * speech.request + 3 * speech.spoken
        self.follows = (follows - 8 * crowd - 12 * crowd.clip(0)).data

        self.who, self.kinds, self.says = speech.speakers.data, speech.kinds.data, speech.says.data
        self.length, self.sentences = speech.length.data, speech.sentences.data
        self.question, self.needs, self.silent = speech.question.data, speech.needs.data, speech.silent.data
        self.checks = (speech.is_check & speech.marked).data
        self.asks, self.seconds = log.asks, log.seconds.data


def _mostly_answer(speech: Speech, parents: np.ndarray, trust: np.ndarray) -> np.ndarray:
    """For each speaker, whether they answer several people, and far more often than they ask. Nobody in a meeting."""
    speakers, asks, people = speech.speakers, speech.request > 0.5, len(speech.names)
    replies = (trust > 0.5) & (speakers[parents] != speakers)
    answers = replies & asks[parents] & ~replies[parents] & (speech.says == CONTENT)
    pairs = np.unique(speakers[answers] * people + speakers[parents[answers]])
    helped = np.bincount(pairs // people, minlength=people)
    asked = np.bincount(speakers, asks & (trust < 0.3) & (speech.opening > 0.2))
    enough = np.bincount(speakers, answers) >= np.maximum(_ANSWERS_A_REQUEST * asked, 3)
    return (helped >= 2) & enough & (not speech.spoken)


def _crowd(speakers: np.ndarray) -> np.ndarray:
    """How many of the units around each are by somebody who has not just spoken: under 0 among a few people."""
    sums = np.append(0, np.cumsum(absence(speakers, 11) > 10))
    places = np.arange(len(speakers))
    return (sums[np.minimum(places + 50, len(speakers))] - sums[np.maximum(places - 50, 0)]) / 100 - 0.3
