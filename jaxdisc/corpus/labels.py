"""Label files, joined into one set of labels, with the units on which they disagree."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

from jaxdisc.corpus.excerpts import in_whole
from jaxdisc.corpus.io.files import File, is_zip
from jaxdisc.corpus.known import without_guesses
from jaxdisc.corpus.link_types import unified
from jaxdisc.corpus.matching import match, name_of
from jaxdisc.corpus.options import InputFormat
from jaxdisc.corpus.readers.json_values import is_json, records_of
from jaxdisc.corpus.sources import Corpus, read_corpus, sources_of
from jaxdisc.wording import counted, warn
from jaxdisc_storage import Dialogue, InputError, Link, Store
from jaxdisc_storage.dialogue import FILE, LABEL
from jaxdisc_storage.locations import local_paths

_UNITS_NAMED = 20


class Claim(NamedTuple):
    """What one file says of one unit."""

    file: str
    links: tuple[Link, ...]


class Labels(NamedTuple):
    """Several files' labels as one.

    Attributes:
        dialogues: Those that a file has links for. A link to a unit that is not `labelled` is kept, and does not count.
        disputes: By a dialogue's key and a unit, the claims of the files that disagree on it.
    """

    dialogues: list[Dialogue]
    disputes: dict[str, dict[int, list[Claim]]]


def read_labels(store: Store, labels: Corpus, input_format: str | InputFormat | None) -> list[Dialogue]:
    """The store's dialogues that `labels` has links for, with those links, in the store's order."""
    return join_labels(store.dialogues(), str(store.path), labels, input_format).dialogues


def join_labels(
    dialogues: Sequence[Dialogue], name: str, labels: Corpus, input_format: str | InputFormat | None
) -> Labels:
    """Join the labels of one file or several, with a warning that names the units on which they disagree.

    A unit that the files give different parents is left unlabelled, and a link that they give different types has none.

    Args:
        dialogues: What the labels are of. The result is in their order.
        name: Theirs, for messages.
        labels: The files.
        input_format: How to read those.
    """
    versions = defaultdict(list)
    for file, labelled in _files(dialogues, name, labels, input_format):
        for dialogue in labelled:
            versions[dialogue.key].append((file, dialogue))

    joined = Labels([], {})
    for key in (dialogue.key for dialogue in dialogues if dialogue.key in versions):
        dialogue, disputes = _join(versions[key])
        joined.dialogues.append(dialogue)
        if disputes:
            joined.disputes[key] = disputes
    _warn_of_disputes(joined.disputes)
    _warn_of_uncounted(joined.dialogues, versions)
    return joined


def links_by_dependent(dialogue: Dialogue) -> dict[int, tuple[Link, ...]]:
    """Of each unit that is labelled or has a link."""
    links: dict[int, tuple[Link, ...]] = dict.fromkeys(sorted(dialogue.labelled_units), ())
    for link in dialogue.links or ():
        links[link.dependent] = (*links.get(link.dependent, ()), link)
    return links


def _files(
    dialogues: Sequence[Dialogue], name: str, labels: Corpus, input_format: str | InputFormat | None
) -> Iterator[tuple[str, list[Dialogue]]]:
    """Each file's name, and those of `dialogues` that it labels, with its links."""
    corpora: list[Corpus] = []
    for in_memory, run in groupby(sources_of(labels), key=lambda source: isinstance(source, Dialogue)):
        sources = list(run)
        corpora += [sources] if in_memory else sources
    read = [(name_of(corpus, "the labels"), _read(corpus, dialogues, input_format)) for corpus in corpora]

    bare = [file for file, found in read if all(dialogue.links is None for dialogue in found)]
    advice = 'has no links, or only guesses. Give a download of the page, or a corpus whose records have "relations".'
    if len(bare) == len(read):
        raise InputError(f"{bare[0] if bare else 'The list of labels'} {advice}")
    for file in bare:
        warn(f"{file} {advice}")

    stored = {dialogue.key: dialogue for dialogue in dialogues}
    for file, found in read:
        given = [_as_stored(dialogue, stored) for dialogue in found if dialogue.links is not None]
        pairs = zip(given, match(given, dialogues, file, name), strict=True)
        yield file, [replace(own, links=dialogue.links, labelled=dialogue.labelled) for dialogue, own in pairs]


def _read(corpus: Corpus, dialogues: Sequence[Dialogue], input_format: str | InputFormat | None) -> list[Dialogue]:
    """Without guesses, and with the labels of an excerpt in their places in the whole log."""
    records = _own_records(corpus)
    indexes = [[unit.get("index") for unit in record["edus"]] for record in records]
    sizes = {dialogue.key: len(dialogue.units) for dialogue in dialogues}
    if records and all(
        None not in own or len(own) == sizes.get(f"{record['split']}/{record.get('id')}")
        for record, own in zip(records, indexes, strict=True)
    ):
        input_format = None  # it is for the log: a download has been read and cut already
    found = read_corpus(corpus, input_format=input_format)

    by_id = {dialogue.id: dialogue for dialogue in dialogues}
    by_key = {dialogue.key: dialogue for dialogue in dialogues}
    read = []
    for number, dialogue in enumerate(map(without_guesses, found)):
        whole = by_key.get(dialogue.key) or by_id.get(dialogue.id)
        if whole is not None and len(dialogue.units) < len(whole.units):
            own = indexes[number] if records and input_format is None else []
            dialogue = in_whole(dialogue, own, whole, name_of(corpus, "the labels"))
        read.append(dialogue)
    return read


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


def _as_stored(dialogue: Dialogue, stored: dict[str, Dialogue]) -> Dialogue:
    """Under the id `ID#2`, or the like, where the store was built from files that repeat its id."""
    own = stored.get(dialogue.key)
    copy = 2
    while own is not None and own.units != dialogue.units:
        own = stored.get(f"{dialogue.key}#{copy}")
        copy += 1
    return dialogue if own is None else replace(dialogue, id=own.id)


def _join(versions: list[tuple[str, Dialogue]]) -> tuple[Dialogue, dict[int, list[Claim]]]:
    _, first = versions[0]
    if len(versions) == 1:
        return first, {}

    claims = defaultdict(list)
    uncounted = {}
    for file, dialogue in versions:
        counts = dialogue.labelled_units
        for unit, links in links_by_dependent(dialogue).items():
            if unit in counts:
                claims[unit].append(Claim(file, links))
            else:
                uncounted[unit] = links

    agreed = {}
    disputes = {}
    for unit, every in sorted(claims.items()):
        # A platform's own reply, which a download holds until it is corrected, gives way to any label.
        labels = [claim for claim in every if {link.origin for link in claim.links} != {FILE}]
        own = labels or every
        parents = {frozenset(link.parent for link in claim.links) for claim in own}
        types = _types_by_parent(own)
        if len(parents) == 1:
            origin = LABEL if labels else FILE
            agreed[unit] = tuple(
                Link(parent, unit, names[0] if len(names) == 1 else None, origin=origin)
                for parent, names in types.items()
            )
        if len(parents) > 1 or (len(own) > 1 and any(len(names) > 1 for names in types.values())):
            disputes[unit] = own
        elif len(own) == 1:
            agreed[unit] = own[0].links

    kept = {unit: links for unit, links in uncounted.items() if unit not in claims} | agreed
    joined = tuple(link for unit in sorted(kept) for link in kept[unit])
    return replace(first, links=joined, labelled=None if len(agreed) == len(first.units) else tuple(agreed)), disputes


def _types_by_parent(claims: list[Claim]) -> dict[int, list[str]]:
    """The different types that the claims give each link. Two spellings of one type count once."""
    types: dict[int, dict[str, str]] = {}
    for link in (link for claim in claims for link in claim.links):
        spellings = types.setdefault(link.parent, {})
        if link.type and (name := unified(link.type)):
            spellings.setdefault(name, link.type)
    return {parent: list(spellings.values()) for parent, spellings in types.items()}


def _warn_of_disputes(disputes: dict[str, dict[int, list[Claim]]]) -> None:
    if not disputes:
        return
    files = dict.fromkeys(claim.file for units in disputes.values() for claims in units.values() for claim in claims)
    warn(
        f"{' and '.join(files)} disagree on {_named({key: list(units) for key, units in disputes.items()})}. "
        "Where the parents differ the unit stays unlabelled, and where the types do the link has none. "
        "To choose, give the same --labels to `jaxdisc report`."
    )


def _warn_of_uncounted(dialogues: list[Dialogue], versions: dict[str, list[tuple[str, Dialogue]]]) -> None:
    units: dict[str, dict[str, list[int]]] = defaultdict(dict)
    for joined in dialogues:
        for file, dialogue in versions[joined.key]:
            if missing := {link.dependent for link in dialogue.links or ()} - dialogue.labelled_units:
                units[file][joined.key] = sorted(missing)
    for file, missing_units in units.items():
        warn(
            f'{file} has links to units that are missing from "labelled", so those links do not count: '
            f'{_named(missing_units)}. Add the units to "labelled", or accept the links in `jaxdisc report`.'
        )


def _named(units: dict[str, list[int]]) -> str:
    """Such as `3 units ('dev/a' unit 2, 5; 'dev/b' unit 1)`."""
    every = [(key, unit) for key, own in units.items() for unit in own]
    shown = groupby(every[:_UNITS_NAMED], key=lambda pair: pair[0])
    names = "; ".join(f"{key!r} unit {', '.join(str(unit) for _, unit in pairs)}" for key, pairs in shown)
    more = f" and {len(every) - _UNITS_NAMED:,} more" if len(every) > _UNITS_NAMED else ""
    return f"{counted(len(every), 'unit')} ({names}{more})"
