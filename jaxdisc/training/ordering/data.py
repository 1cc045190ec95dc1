"""Which dialogues a run trains on, and which it validates on."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

import numpy as np

from jaxdisc.corpus.options import InputFormat
from jaxdisc.corpus.sources import Source, read_corpus
from jaxdisc.metrics.links import has_gold, why_no_gold
from jaxdisc.training.ordering.recipe import Recipe
from jaxdisc.wording import counted, some, warn
from jaxdisc_storage import Dialogue, InputError

HELD_OUT = 0.1
MAX_VALIDATION = 200  # dialogues; more would take longer than they tell
MAX_WATCHED = 400  # training dialogues; on STAC, three times dev's links
_ROLES = {
    role: f"(?<![a-z])({words})(set|data)?(?![a-z])"
    for role, words in {
        "test": "test(s|ing)?",
        "dev": "dev(el|elopment)?|val(id|idation)?",
        "train": "train(ing)?",
    }.items()
}

_log = logging.getLogger("jaxdisc")


def read_splits(sources: list[Source], input_format: str | InputFormat | None) -> tuple[list[Dialogue], list[Dialogue]]:
    """Training and validation dialogues. Test is read only to warn of dialogues that stand there too."""
    dialogues = read_corpus(sources, input_format=input_format)
    by_role: dict[str, list[Dialogue]] = defaultdict(list)
    for dialogue in dialogues:
        by_role[_role(dialogue.split)].append(dialogue)
    one_file = len(sources) == 1 and isinstance(sources[0], str | os.PathLike) and Path(sources[0]).is_file()
    # A single file is training data whatever its name, but its records' own splits are respected where they can be.
    eligible = ("train", "other", "dev", "test") if one_file else ("train", "other")
    role = next((role for role in eligible if role in by_role), None)
    if role is None:
        raise InputError(f"The corpus has only {' and '.join(by_role)}. Name the training data, as in train=PATH.")
    if role == "train" and "other" in by_role:
        warn(f"Training uses only train, not {some(_splits(by_role['other']))}. To add those, give train=PATH.")

    train = by_role.pop(role)
    by_role = {"train": train} | {role: by_role[role] for role in ("dev", "test") if role in by_role}
    _log.info("The training data is %s of %s.", counted(len(train), "dialogue"), some(_splits(train)))
    _warn_of_overlap(by_role)
    return train, by_role.get("dev", [])


def _role(split: str) -> str:
    """More generous than the naming of splits: `Testing` must not be taken for training data."""
    return next((role for role, pattern in _ROLES.items() if re.search(pattern, split.lower())), "other")


def _splits(dialogues: Sequence[Dialogue]) -> list[str]:
    return list(dict.fromkeys(dialogue.split for dialogue in dialogues))


def hold_out(train: list[Dialogue], dev: list[Dialogue], recipe: Recipe) -> tuple[list[Dialogue], list[Dialogue]]:
    """Without dev, a seeded share of train stands in for it. Of a large dev, a seeded sample serves."""
    if len(train) < (1 if dev else 2):
        raise InputError(
            f"The corpus has {counted(len(train), 'dialogue')} to train on. Give at least two, each of two units "
            "or more and within the model's token limit."
        )
    pool = dev or train
    size = min(len(dev) or max(1, round(HELD_OUT * len(train))), MAX_VALIDATION)
    chosen = set(recipe.rng("holding out").choice(len(pool), size, replace=False).tolist())
    if len(pool) > size:
        _log.info("Validating on %d of the %d %s dialogues.", size, len(pool), "dev" if dev else "training")
    validation = [dialogue for index, dialogue in enumerate(pool) if index in chosen]
    if not dev:
        train = [dialogue for index, dialogue in enumerate(train) if index not in chosen]
    return train, validation


def watched(training: list[Dialogue], validation: list[Dialogue]) -> dict[str, list[Dialogue]]:
    """The dialogues whose links score the heads. The sample of train does not depend on the seed, so runs compare."""
    train = [dialogue for dialogue in training if has_gold([dialogue])]
    chosen = sorted(np.random.default_rng(0).permutation(len(train))[:MAX_WATCHED].tolist())
    splits = {"dev": validation, "train": [train[index] for index in chosen]}
    with_links = {split: dialogues for split, dialogues in splits.items() if has_gold(dialogues)}
    if not with_links:
        raise InputError(
            f"The corpus has no links to score the heads on.{why_no_gold(training)} "
            "Give one with links, or drop --watch-every."
        )
    return with_links


def _warn_of_overlap(by_role: dict[str, list[Dialogue]]) -> None:
    def texts(dialogue: Dialogue) -> tuple[str, ...]:
        return tuple(unit.text for unit in dialogue.units)

    for first, second in combinations(by_role, 2):
        known = set(map(texts, by_role[first]))
        if both := [dialogue.key for dialogue in by_role[second] if texts(dialogue) in known]:
            warn(f"{first} also has the text of {counted(len(both), 'dialogue')} of {second}: {some(both)}.")
