"""The cues of a shortlist. None of them reads a unit later than the dependent."""

import numpy as np

from jaxdisc.parser.features.history import NOBODY
from jaxdisc.parser.features.shortlist import RECENT, SECOND, SHORT, Links
from jaxdisc.parser.features.tables import Amount, Cue


def _same(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (a == b) & (a != NOBODY)


def _size(rows: np.ndarray) -> np.ndarray:
    return np.minimum(rows["characters"], 400) + np.float32(10)


def _neither(person: np.ndarray, links: Links) -> np.ndarray:
    return (person != NOBODY) & (person != links.parent["speaker"]) & (person != links.dependent["speaker"])


# Each takes `ROW`s. They describe a parent and a dependent alike.
UNIT_CUES: dict[str, Cue] = {
    "asks": lambda u: u["asks"],
    "ends with a question mark": lambda u: u["last_character"] == ord("?"),
    "ends with a full stop": lambda u: u["last_character"] == ord("."),
    "ends with a comma": lambda u: u["last_character"] == ord(","),
    "ends with an exclamation mark": lambda u: u["last_character"] == ord("!"),
    "is a command": lambda u: u["first_character"] == ord("!"),
    "is a correction": lambda u: (u["first_character"] == ord("*")) | (u["last_character"] == ord("*")),
    "starts with a capital": lambda u: u["capital"],
    "has a web address": lambda u: u["has_address"],
    "characters": Amount(lambda u: u["characters"], shift=-3),
    "words": Amount(lambda u: u["length"], shift=-2),
    "one word at most": lambda u: u["length"] < 2,
    "share of unknown words": lambda u: u["unknown"] / (u["length"] + 1),
    "names somebody": lambda u: u["named"] != NOBODY,
    "starts with a name": lambda u: u["leads_with_name"],
    "starts as if with a name": lambda u: u["vocative"],
    "names its partner": lambda u: _same(u["named"], u["partner"]),
    "names its caller": lambda u: _same(u["named"], u["caller"]),
    "by a bot": lambda u: u["bot"],
    "opens a turn": lambda u: u["opens_turn"],
    "by a newcomer": lambda u: u["own_age"] == 0,
    "units since its speaker spoke": Amount(lambda u: u["own_age"], scale=0.5),
    "time since its speaker spoke": Amount(lambda u: u["absence"], per=SECOND, scale=0.5),
    "has a partner": lambda u: u["partner_age"] > 0,
    "units since its speaker named anybody": Amount(lambda u: u["partner_age"], scale=0.5),
    "has a caller": lambda u: u["caller_age"] > 0,
    "units since its speaker was named": Amount(lambda u: u["caller_age"], scale=0.5),
    "named since its speaker spoke": lambda u: (u["caller_age"] > 0) & (u["caller_age"] < u["own_age"]),
    "has a time": lambda u: u["timed"],
    "pause before": Amount(lambda u: u["pause"], per=SECOND, scale=0.5),
    "is a known reply": lambda u: u["replies"],
    "is an attachment": lambda u: (u["first_character"] == ord("[")) & (u["last_character"] == ord("]")),
}

# Each takes a `Recent`.
SETTING_CUES: dict[str, Cue] = {
    "units so far": Amount(lambda s: s.size, shift=-3),
    "speakers": Amount(lambda s: s.band.latest[:, :RECENT].sum(axis=1), shift=-1.5),
    "speakers of the last 8": lambda s: s.band.latest[:, :8].sum(axis=1) / 4 - 1,
    "share by this speaker": lambda s: 3 * s.band.own[:, :RECENT].sum(axis=1) / s.size,
    "share that opens a turn": lambda s: 3 * s.mean(lambda u: u["opens_turn"]) - 2,
    "share that names somebody": lambda s: 3 * s.mean(lambda u: u["named"] != NOBODY),
    "share that asks": lambda s: 3 * s.mean(lambda u: u["asks"]),
    "share that is short": lambda s: 3 * s.mean(lambda u: u["length"] <= SHORT),
    "mean words": Amount(lambda s: s.mean(lambda u: u["length"]), shift=-2),
    "mean pause": Amount(lambda s: s.mean(lambda u: np.minimum(u["pause"], 600 * SECOND)), per=SECOND, scale=0.5),
    "share after an hour's pause": lambda s: 4 * s.mean(lambda u: u["pause"] > 3_600 * SECOND),
    "share of known replies": lambda s: 3 * s.mean(lambda u: u["replies"]),
    "share of other known units": lambda s: 3 * s.mean(lambda u: u["known"] & (u["named"] == NOBODY)),
    "replies are recorded": lambda s: s.band.dependent["reply_age"][:, 0] > 0,
}

# Each takes `Links`.
LINK_CUES: dict[str, Cue] = {
    "distance": Amount(lambda k: k.distance, shift=-2),
    "1 unit back": lambda k: k.distance == 1,
    "2 units back": lambda k: k.distance == 2,
    "3 units back": lambda k: k.distance == 3,
    "turns apart": Amount(lambda k: k.turns, shift=-2),
    "same turn": lambda k: k.turns == 0,
    "1 turn back": lambda k: k.turns == 1,
    "2 turns back": lambda k: k.turns == 2,
    "same speaker": lambda k: k.own,
    "same name": lambda k: k.parent["name"] == k.dependent["name"],
    "the dependent's speaker's latest": lambda k: k.own & k.latest,
    "its speaker's latest": lambda k: k.latest,
    "its speaker's second latest": lambda k: k.second_latest,
    "ends a turn": lambda k: k.follower["opens_turn"],
    "follows the dependent's speaker": lambda k: k.follows_own,
    "followed by the dependent's speaker": lambda k: k.follower["speaker"] == k.dependent["speaker"],
    "followed by a short unit": lambda k: k.follower["length"] <= SHORT,
    "own units between": Amount(lambda k: k.own_between),
    "questions between": Amount(lambda k: k.questions_between),
    "long units between": Amount(lambda k: k.long_between),
    "others' long units between": Amount(lambda k: k.others_long_between),
    "calls to the dependent's speaker between": Amount(lambda k: k.calls_between),
    "the dependent names its speaker": lambda k: k.dependent["named"] == k.parent["speaker"],
    "the dependent names its speaker last": lambda k: k.dependent["also_named"] == k.parent["speaker"],
    "the dependent names a third": lambda k: _neither(k.dependent["named"], k),
    "names the dependent's speaker": lambda k: k.parent["named"] == k.dependent["speaker"],
    "names the dependent's speaker last": lambda k: k.parent["also_named"] == k.dependent["speaker"],
    "names a third": lambda k: _neither(k.parent["named"], k),
    "both name the same": lambda k: _same(k.parent["named"], k.dependent["named"]),
    "by the dependent's partner": lambda k: k.parent["speaker"] == k.dependent["partner"],
    "by the dependent's caller": lambda k: k.parent["speaker"] == k.dependent["caller"],
    "its partner is the dependent's speaker": lambda k: k.parent["partner"] == k.dependent["speaker"],
    "its caller is the dependent's speaker": lambda k: k.parent["caller"] == k.dependent["speaker"],
    "same partner": lambda k: _same(k.parent["partner"], k.dependent["partner"]),
    "the dependent names its partner": lambda k: _same(k.parent["partner"], k.dependent["named"]),
    "names the dependent's partner": lambda k: _same(k.parent["named"], k.dependent["partner"]),
    "its speaker next names the dependent's": lambda k: k.sequel_names == k.dependent["speaker"],
    "its speaker next names a third": lambda k: _neither(k.sequel_names, k),
    "its speaker was named since": lambda k: k.called_age < k.distance,
    "units since its speaker was named": Amount(lambda k: k.called_age, scale=0.5, shift=-2),
    "units since its speaker spoke": Amount(lambda k: k.speaker_age, shift=-2),
    "its speaker's units": Amount(lambda k: k.speaker_units, shift=-2),
    "its speaker's calls to the dependent's": Amount(lambda k: k.speaker_calls),
    "its speaker's units after the dependent's": Amount(lambda k: k.speaker_follows),
    "its speaker's units before the dependent's": Amount(lambda k: k.speaker_leads),
    "words shared with its speaker": Amount(lambda k: k.speaker_overlap, per=8),
    "words shared": Amount(lambda k: k.overlap, per=8),
    "shares most words": lambda k: (k.overlap > 0) & (k.overlap == k.overlap.max(axis=1, keepdims=True)),
    "words shared for the dependent's length": Amount(lambda k: k.overlap / (k.dependent["length"] + 1)),
    "same wording": lambda k: k.parent["wording"] == k.dependent["wording"],
    "time apart": Amount(lambda k: k.gap, per=SECOND, scale=0.5),
    "time apart for its length": Amount(lambda k: k.gap / (k.parent["characters"] + 4), per=60, scale=0.5),
    "pause after": Amount(lambda k: k.follower["pause"], per=SECOND, scale=0.5),
    "pause after for its length": Amount(
        lambda k: k.follower["pause"] / (k.parent["characters"] + 4), per=60, scale=0.5
    ),
    "likeness": Amount(lambda k: k.likeness, per=20),
    "likeness for their lengths": Amount(lambda k: k.likeness / np.sqrt(_size(k.parent) * _size(k.dependent)), per=0.3),
    "likeness beside the best": lambda k: 2 * k.likeness / (k.likeness.max(axis=1, keepdims=True) + 30),
    "likeness with its speaker": Amount(lambda k: k.speaker_likeness, per=40),
    "likeness with its speaker's units": Amount(lambda k: k.speaker_likeness / np.maximum(k.speaker_units, 1), per=10),
    "known replies to it": Amount(lambda k: k.pick(k.band.replies), scale=2),
    "its speaker's questions": lambda k: 2 * k.speaker_questions / (k.speaker_units + 1),
    "its speaker's calls": lambda k: 2 * k.speaker_names / (k.speaker_units + 1),
    "speakers between": Amount(lambda k: k.pick(k.band.latest.cumsum(axis=1, dtype=np.int8)), shift=-1.5),
    "share of the time apart before the dependent": lambda k: k.dependent["pause"] / (k.gap + SECOND) * k.timed,
    "followed by a name for its speaker": lambda k: k.follower["named"] == k.parent["speaker"],
}
