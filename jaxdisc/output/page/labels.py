"""What the page holds of a dialogue for labelling it: its record, and what the files of labels say."""

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from pathlib import PurePath
from typing import Any

from jaxdisc.corpus.excerpts import excerpt
from jaxdisc.corpus.history import History, link_records, moved_history
from jaxdisc.corpus.inputs import Inputs
from jaxdisc.corpus.known import without_guesses, without_links
from jaxdisc.corpus.label_files import downloads_among
from jaxdisc.corpus.labels import known_by_unit, merge, with_known
from jaxdisc_storage import Dialogue
from jaxdisc_storage.dialogue import FILE

_READ_INTO = ("at", "bot")  # what a reader makes of a unit, which may change while its labels hold


class PageLabels:
    """A download that is given as the corpus counts as a file of labels too, so that the next descends from it."""

    def __init__(self, inputs: Inputs) -> None:
        self._shown = {dialogue.key for dialogue in inputs.dialogues}
        self._in_corpus: dict[str, set[int]] = defaultdict(set)  # the units whose links there are a download's labels
        self.versions = dict(inputs.versions)
        self._numbers: dict[str, list[int]] = {}  # in the whole log, where the download is of a filtered page
        for download, numbers in downloads_among(inputs.sources, inputs.dialogues):
            key = download.dialogue.key
            if all(type(number) is int for number in numbers):
                self._numbers[key] = numbers
            self._in_corpus[key].update(download.history or ())
            self.versions[key] = [download, *self.versions.get(key, ())]
        # Downloads have one name, so files that share theirs are numbered.
        files = list(dict.fromkeys(version.file for versions in self.versions.values() for version in versions))
        names = [file_name(file) for file in files]
        self._names = {
            file: name if names.count(name) == 1 else f"{name} ({number})"
            for number, (file, name) in enumerate(zip(files, names, strict=True), 1)
        }

    def contents(self, dialogue: Dialogue, indexes: Sequence[int] | None = None) -> dict[str, Any]:
        """Of the units `indexes`, or of all."""
        every = range(len(dialogue.units))
        indexes = every if indexes is None else indexes
        gold = without_guesses(dialogue)
        labels: dict[str, Any] = {}
        if dialogue.key in self.versions:
            gold, labels = self._merged(gold, {index: place for place, index in enumerate(indexes)})
        part = excerpt(gold, indexes)
        record = part.to_record()
        if len(indexes) < len(every) or dialogue.key in self._numbers:
            for unit, index in zip(record["edus"], indexes, strict=True):
                unit["index"] = self._numbers.get(dialogue.key, every)[index]
        written = [{name: value for name, value in unit.items() if name not in _READ_INTO} for unit in record["edus"]]
        origins = {link.origin for link in part.links or ()}
        return labels | {
            "record": record,
            # The browser keeps labels under this digest, so that they never land on other text of the same id.
            "digest": hashlib.sha256(json.dumps([dialogue.key, written]).encode()).hexdigest()[:16],
            "hasGoldLabels": bool(part.labelled_units) and origins != {FILE},
        }

    def of_other_splits(self) -> list[dict[str, Any]]:
        """The labelled dialogues that the page does not show, and its download must not lose."""
        others = (versions[0].dialogue for key, versions in self.versions.items() if key not in self._shown)
        return [self.contents(without_links(dialogue)) for dialogue in others]

    def _merged(self, gold: Dialogue, places: dict[int, int]) -> tuple[Dialogue, dict[str, Any]]:
        known = known_by_unit(gold)
        if labelled := self._in_corpus.get(gold.key):
            known = {unit: links for unit, links in known.items() if unit not in labelled}
            gold = with_known(gold, known, {})
        merged = merge(gold, self.versions[gold.key])
        if merged.left_alone.keys() - known.keys():
            gold = with_known(gold, merged.left_alone | known, {})
        uncounted = excerpt(with_known(gold, {}, merged.uncounted), list(places))
        by_unit: dict[int, list[dict[str, Any]]] = {}
        for link in link_records(uncounted.links or ()):
            by_unit.setdefault(link["y"], []).append(link)
        labels = moved_history(merged.labels, places)
        corrected = {unit: own for unit, own in moved_history(merged.corrected, places).items() if unit in labels}
        return gold, {"history": self._records(labels), "corrected": self._records(corrected), "uncounted": by_unit}

    def _records(self, history: History) -> list[dict[str, Any]]:
        return [label.to_record() | {"file": self._names[label.file]} for label in chain(*history.values())]


def outline(contents: dict[str, Any]) -> list[Any]:
    """As much of a dialogue as it takes to download the labels that the browser remembers of it."""
    record = contents["record"]
    return [record["id"], record["split"], len(record["edus"]), contents["digest"]]


def file_name(path: object) -> str:
    """Empty for what is no path. The rest of a path is no reader's business."""
    return PurePath(path).name if isinstance(path, str | os.PathLike) else ""
