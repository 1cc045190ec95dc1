"""Parser files from before version 4, as today's header would describe them.

Each function takes such a file's facts and arrays, and the prefix of the arrays' names in a file that holds another.
"""

import math
from typing import Any

import numpy as np

from jaxdisc.parser.decode import WORTH_ADDING

Record = dict[str, Any]
Arrays = dict[str, np.ndarray]

_MARGIN = 0.5
_REASONS = {"nearness": 1, "within 6": 1_000, "by the named": 176, "the latest of the named": 96, "words shared": 2}
_REASONS |= {"its speaker's last 3": 112, "others' last 3 long": 64, "its speaker's latest": 144, "asks": 24}
_REASONS |= {"names its speaker": 96, "by a contact": 48, "somebody's latest": 48, "names a third": -40}
_LIFT = WORTH_ADDING - math.log(0.3 / 0.7)  # before version 3, every link with over 0.3 of the softmax was taken
# A file of version 1 does not name its cues. They are these, in this order.
_VERSION_1_LINK_CUES = """
    log_distance distance_1 distance_2 distance_3 log_turn_distance turn_distance_0 turn_distance_1 turn_distance_2
    rules_choice same_speaker own_latest_unit speakers_latest_unit speakers_latest_turn silent_since
    others_unanswered_turn log_speakers_between spoke_just_before_parent parents_speaker_is_next
    parents_speaker_was_last nearest_question others_unanswered_question answers_nearest_question
    passes_others_question both_ask names_parent names_parent_of_latest_unit names_a_third named_by_parent
    parent_names_a_third both_name_the_same log_shared_words most_shared_words log_seconds
"""
_VERSION_1_UNIT_CUES = """
    asks opens_turn closes_turn is_first is_newcomer names_somebody log_length is_short is_wordless exclaims trails_off
"""
_VERSION_1_CUES = (
    *_VERSION_1_LINK_CUES.split(),
    *(f"{side}.{name}" for side in ("parent", "dependent") for name in _VERSION_1_UNIT_CUES.split()),
)


def _light(facts: Record, arrays: Arrays, prefix: str) -> Record:
    temperature = facts["temperature"]
    ranker = _ranker(facts["words"], facts["cues"], arrays, prefix) | {"temperature": temperature}
    return _ready("light", facts, [ranker], _MARGIN / temperature)


def _general(facts: Record, arrays: Arrays, prefix: str) -> Record:
    first = facts["first"]
    later = {
        f"later {group}": names for group, names in (facts["cues"] | {"setting": first["cues"]["setting"]}).items()
    }
    ranker = _ranker(first["words"], first["cues"] | later, arrays, prefix)
    ranker["type_weights"] = ranker["weights"].pop("types")
    heads = _held("heads", arrays, f"{prefix}heads.") | {"needs": _models(facts), "temperature": facts["temperature"]}
    parser = _ready("general", facts, [ranker, heads], _MARGIN)
    return parser | {"types": facts["types"], "start": _light(first, arrays, f"{prefix}first.")}


def _fitted(facts: Record, arrays: Arrays, prefix: str) -> Record:
    if f"{prefix}weights.lift" not in arrays:
        arrays[f"{prefix}weights.lift"] = np.zeros_like(arrays[f"{prefix}weights.first_score"])
        arrays[f"{prefix}weights.unit_lift"] = arrays[f"{prefix}weights.lift"]
        arrays[f"{prefix}weights.lift_bias"] = np.full(arrays[f"{prefix}weights.root_bias"].shape, _LIFT)
    calibration = {"kind": "calibration", "line": arrays.pop(f"{prefix}means.line").tolist()}
    stage = {
        "kind": "two passes",
        "needs": _models(facts),
        "cues": list(facts.get("cue_names", _VERSION_1_CUES)),
        "own_cues": {name: {"function": name} for name in facts.get("own_cue_names", ())},
        "words": facts.get("word_hashes", []),
        "weights": _held("two passes' weights", arrays, f"{prefix}weights."),
        "means": _held("means", arrays, f"{prefix}means."),
        "own_share": facts.get("own_share", 1.0),
    }
    kind = facts.get("start_kind")
    start = kind and {"light": _light, "general": _general, "fitted": _fitted}[kind](
        facts["start"], arrays, f"{prefix}start."
    )
    card = {
        name: facts.get(name) for name in ("types", "dialogues", "links", "scores", "heads", "notes", "start_scores")
    }
    return {"kind": "parser", "own_stages": [stage], "calibration": calibration, "start": start, **card}


def _ready(name: str, facts: Record, stages: list[Record], margin: float) -> Record:
    card = {"name": name, "notes": facts["notes"], "shows_notes": False}
    return {"kind": "parser", "own_stages": stages, "calibration": {"kind": "calibration", "margin": margin}, **card}


def _ranker(words: list[str], cues: Record, arrays: Arrays, prefix: str) -> Record:
    reading = {"words": words, "cues": cues, "rule": {"kind": "rule", "size": 16, "weights": _REASONS}}
    return {"kind": "ranker", **reading, "any_language": False, "weights": _held("ranker's weights", arrays, prefix)}


def _models(facts: Record) -> list[Record]:
    return [{"kind": "identity", **model} for model in (facts["identity"], *facts.get("also", ())) if model]


def _held(kind: str, arrays: Arrays, prefix: str) -> Record:
    """The arrays directly under a prefix."""
    names = {name.removeprefix(prefix): name for name in arrays if name.startswith(prefix)}
    return {"kind": kind} | {member: {"array": name} for member, name in names.items() if "." not in member}


# By the key of the header
MIGRATIONS = {"jaxdisc_parser": _fitted, "jaxdisc_light_parser": _light, "jaxdisc_general_parser": _general}
