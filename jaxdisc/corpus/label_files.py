"""Reading files of labels, and finding the units that they are of."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

from jaxdisc.corpus.excerpts import moved, places_in_parts, places_in_whole
from jaxdisc.corpus.history import History, moved_history, read_history
from jaxdisc.corpus.io.files import File, is_zip
from jaxdisc.corpus.known import without_guesses
from jaxdisc.corpus.matching import match, name_of
from jaxdisc.corpus.options import InputFormat
from jaxdisc.corpus.readers.json_values import is_json, records_of
from jaxdisc.corpus.sources import Corpus, read_corpus, sources_of
from jaxdisc.wording import counted, warn
from jaxdisc_storage import Dialogue, InputError
from jaxdisc_storage.locations import local_paths


class Version(NamedTuple):
    """What one file has for one dialogue. Only a download of the page has a `history`."""

    file: str
    dialogue: Dialogue
    history: History | None

    def moved(self, places: Mapping[int, int], target: Dialogue) -> "Version":
        history = None if self.history is None else moved_history(self.history, places)
        return Version(self.file, moved(self.dialogue, places, target), history)

    @property
    def is_bare(self) -> bool:
        return self.dialogue.links is None and not self.history


def read_versions(
    dialogues: Sequence[Dialogue], name: str, labels: Corpus, input_format: str | InputFormat | None
) -> Iterator[Version]:
    """File by file, those of `dialogues` that it labels, with its links."""
    corpora: list[Corpus] = []
    for in_memory, run in groupby(sources_of(labels), key=lambda source: isinstance(source, Dialogue)):
        sources = list(run)
        corpora += [sources] if in_memory else sources
    read = [(name_of(corpus, "the labels"), list(_read(corpus, dialogues, input_format))) for corpus in corpora]

    bare = [file for file, found in read if all(version.is_bare for version in found)]
    advice = 'has no links, or only guesses. Give a download of the page, or a corpus whose records have "relations".'
    if len(bare) == len(read):
        raise InputError(f"{bare[0] if bare else 'The list of labels'} {advice}")
    for file in bare:
        warn(f"{file} {advice}")

    stored = {dialogue.key: dialogue for dialogue in dialogues}
    for file, found in read:
        given = [version for version in found if not version.is_bare]
        matched = match([_as_stored(version.dialogue, stored) for version in given], dialogues, file, name)
        for version, own in zip(given, matched, strict=True):
            yield version._replace(
                dialogue=replace(own, links=version.dialogue.links, labelled=version.dialogue.labelled)
            )


def downloads_among(sources: Sequence[Corpus], dialogues: Sequence[Dialogue]) -> Iterator[tuple[Version, list[Any]]]:
    """Those of `dialogues` that were read, uncut, from a download among `sources`, each with its units' `index`."""
    stored = {dialogue.key: dialogue for dialogue in dialogues}
    for source in sources:
        file = name_of(source, "the labels")
        for record in _own_records(source):
            own = stored.get(f"{record['split']}/{record.get('id')}")
            if own and len(own.units) == len(record["edus"]) and (history := read_history(record, file)) is not None:
                yield Version(file, without_guesses(own), history), _indexes(record)


def _read(corpus: Corpus, dialogues: Sequence[Dialogue], input_format: str | InputFormat | None) -> Iterator[Version]:
    """Without guesses, and in the places of `dialogues` where they are of an excerpt, or of the log before its cut."""
    file = name_of(corpus, "the labels")
    records = _own_records(corpus)
    indexes = list(map(_indexes, records))
    by_id = {dialogue.id: dialogue for dialogue in dialogues}
    by_key = {dialogue.key: dialogue for dialogue in dialogues}
    sizes = {key: len(dialogue.units) for key, dialogue in by_key.items()}
    fits = all(
        None not in own or len(own) == sizes.get(f"{record['split']}/{record.get('id')}")
        for record, own in zip(records, indexes, strict=True)
    )
    # The options are for the log: a download has been read already, and its own links would cut it in other places.
    options = input_format if isinstance(input_format, InputFormat) else InputFormat(input_format)
    as_written = bool(records) and (fits or not options.sentences)
    found = read_corpus(corpus, input_format=None if as_written else input_format)

    for number, dialogue in enumerate(map(without_guesses, found)):
        version = Version(file, dialogue, read_history(records[number], file) if as_written else None)
        whole = by_key.get(dialogue.key) or by_id.get(dialogue.id)
        if whole is not None and len(dialogue.units) < len(whole.units):
            places = places_in_whole(dialogue, indexes[number] if as_written else [], whole, file)
            yield version.moved(places, whole) if places else version
        elif whole is None and (parts := places_in_parts(dialogue, dialogues)):
            yield from _cut(version, parts)
        else:
            yield version


def _cut(version: Version, parts: Sequence[tuple[Dialogue, dict[int, int]]]) -> list[Version]:
    versions = [version.moved(places, part) for part, places in parts]
    if lost := len(version.dialogue.labelled_units) - sum(len(own.dialogue.labelled_units) for own in versions):
        warn(
            f"{version.file}: left out {counted(lost, 'label')} of {version.dialogue.id!r} with a link across a cut. "
            "To use them, read the log without --cut and --gap."
        )
    return [own for own in versions if own.dialogue.links or own.dialogue.labelled or own.history]


def _own_records(corpus: Corpus) -> list[dict[str, Any]]:
    """Those of a file of JSON Lines that jaxdisc or its page wrote. Empty for any other corpus."""
    paths = list(local_paths([corpus]))
    if len(paths) != 1 or not paths[0].is_file() or is_zip(paths[0]):
        return []
    file = File(paths[0], InputFormat())
    records = []
    with suppress(InputError):  # which reading it as a corpus will report
        for _, record in records_of(file) if is_json(file) else ():
            units = record.get("edus") if isinstance(record, dict) and "split" in record else None
            if not isinstance(units, list) or not all(isinstance(unit, dict) for unit in units):
                return []
            records.append(record)
    return records


def _indexes(record: dict[str, Any]) -> list[Any]:
    return [unit.get("index") for unit in record["edus"]]


def _as_stored(dialogue: Dialogue, stored: dict[str, Dialogue]) -> Dialogue:
    """Under the id `ID#2`, or the like, where the store was built from files that repeat its id."""
    own = stored.get(dialogue.key)
    copy = 2
    while own is not None and own.units != dialogue.units:
        own = stored.get(f"{dialogue.key}#{copy}")
        copy += 1
    return dialogue if own is None else replace(dialogue, id=own.id)
