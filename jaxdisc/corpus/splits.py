"""Which split a file belongs to, and which split a command works on."""

import re
from collections.abc import Sequence
from pathlib import PurePath

from jaxdisc.corpus.times import with_times
from jaxdisc_storage import Dialogue, NotFoundError, Store
from jaxdisc_storage.dialogue import LABEL

_WORDS = {"train": "train", "dev": "dev", "validation": "dev", "val": "dev", "test": "test"}
CORPUS_SPLITS = frozenset(_WORDS.values())


def split_of_file(path: PurePath) -> str:
    """The last of the words train, dev (validation, val) and test in the file's name, else its stem."""
    words = [word for word in re.findall(r"[^\W\d_]+", path.name.lower()) if word in _WORDS]
    return _WORDS[words[-1]] if words else path.stem


def splits_of(source: Store | Sequence[Dialogue]) -> list[str]:
    return list(source.splits if isinstance(source, Store) else dict.fromkeys(d.split for d in source))


def has_only_corpus_splits(source: Store | Sequence[Dialogue]) -> bool:
    return set(splits_of(source)) <= CORPUS_SPLITS


def holds_out_test(source: Store | Sequence[Dialogue]) -> bool:
    """Whether "test" is a research corpus's test split, and not just a word in the name of somebody's file."""
    splits = set(splits_of(source))
    if "test" not in splits:
        return False
    test = source.dialogues("test") if isinstance(source, Store) else [d for d in source if d.split == "test"]
    if "train" in splits and has_only_corpus_splits(source) and len(test) > 1:  # somebody's log is one dialogue
        return True
    return any(link.origin == LABEL for dialogue in test for link in dialogue.links or ())


def choose_split(source: Store | Sequence[Dialogue], split: str | None, name: object) -> list[Dialogue]:
    """The dialogues of `split`, or without one all."""
    if isinstance(source, Store):
        return list(map(with_times, source.dialogues(split)))  # which reads no other split's parts
    if split is not None and split not in (splits := splits_of(source)):
        raise NotFoundError(f"{name} has no split {split!r}. Choose from: {', '.join(splits)}.")
    return [with_times(dialogue) for dialogue in source if split in (None, dialogue.split)]
