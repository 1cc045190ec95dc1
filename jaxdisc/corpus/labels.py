"""Label files, merged into one set of labels, with the units on which they disagree."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from jaxdisc.corpus.history import History, Label, Links, signature, standing, verdict
from jaxdisc.corpus.label_files import Version, read_versions
from jaxdisc.corpus.options import InputFormat
from jaxdisc.corpus.sources import Corpus
from jaxdisc.wording import counted, printable, warn
from jaxdisc_storage import Dialogue, Store
from jaxdisc_storage.dialogue import FILE

_UNITS_NAMED = 20

_log = logging.getLogger("jaxdisc")


class Labels(NamedTuple):
    """Several files' labels as one.

    Attributes:
        dialogues: Those that a file has links for. A link to a unit that is not `labelled` is kept, and does not count.
        versions: By a dialogue's key, what each file has for it.
    """

    dialogues: list[Dialogue]
    versions: dict[str, list[Version]]


class Merge(NamedTuple):
    """What some files say of one dialogue, by unit.

    Attributes:
        labels: Those that stand.
        corrected: Those that one file has and another replaces with something else.
        left_alone: The corpus's own links, and a platform's replies. They count where no label does.
        uncounted: Links whose unit is missing from `labelled`, and on which no file has a label.
    """

    labels: History
    corrected: History
    left_alone: dict[int, Links]
    uncounted: dict[int, Links]


def read_labels(store: Store, labels: Corpus, input_format: str | InputFormat | None) -> list[Dialogue]:
    """The store's dialogues that `labels` has links for, with those links, in the store's order."""
    return join_labels(store.dialogues(), str(store.path), labels, input_format).dialogues


def join_labels(
    dialogues: Sequence[Dialogue], name: str, labels: Corpus, input_format: str | InputFormat | None
) -> Labels:
    """Merge the labels of one file or several, with a warning that names the units on which they disagree.

    A unit that the files give different parents is left unlabelled, and a link that they give different types has none.

    Args:
        dialogues: What the labels are of. The result is in their order.
        name: Theirs, for messages.
        labels: The files.
        input_format: How to read those.
    """
    versions = defaultdict(list)
    for version in read_versions(dialogues, name, labels, input_format):
        versions[version.dialogue.key].append(version)

    joined = []
    disputes: dict[str, History] = defaultdict(dict)
    corrected: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for dialogue in (dialogue for dialogue in dialogues if dialogue.key in versions):
        first, *others = versions[dialogue.key]
        if not others and first.history is None:
            joined.append(first.dialogue)
            continue
        merged = merge(dialogue, versions[dialogue.key])
        known = dict(merged.left_alone)
        for unit, own in merged.labels.items():
            links, conflict = verdict(own)
            if conflict:
                disputes[dialogue.key][unit] = own
                known.pop(unit, None)
            if links is not None:
                known[unit] = links
            for file in dict.fromkeys(label.file for label in merged.corrected.get(unit, ())):
                corrected[file][dialogue.key].append(unit)
        if known or merged.uncounted or dialogue.key in disputes:
            joined.append(with_known(dialogue, known, merged.uncounted))

    for file, units in corrected.items():
        _log.info("%s", printable(f"Later labels replace those of {file} on {_named(units)}."))
    _warn_of_disputes(disputes)
    _warn_of_uncounted(joined, versions)
    return Labels(joined, dict(versions))


def merge(dialogue: Dialogue, versions: Sequence[Version]) -> Merge:
    """`dialogue` has the corpus's own links."""
    gold = known_by_unit(dialogue)
    merged = Merge({}, {}, {}, {})
    every: History = defaultdict(list)
    for version in versions:
        known = known_by_unit(version.dialogue)
        for label in _labels_of(version, known, gold):
            every[label.unit].append(label)
        merged.left_alone.update(pair for pair in known.items() if _is_left_alone(pair[1], gold.get(pair[0])))
        merged.uncounted.update(pair for pair in _by_unit(version.dialogue).items() if pair[0] not in known)

    for unit, labels in sorted(every.items()):
        # A file without a history cannot say whether it kept a gold link or passed it by. Any edit goes before that.
        as_gold = [own for own in labels if own.has_no_history and _is_left_alone(own.links, gold.get(unit))]
        if not any(own.has_no_history and own not in as_gold for own in labels):
            labels = [own for own in labels if own not in as_gold]
        if labels:
            merged.labels[unit] = kept = standing(labels)
            links, conflict = verdict(kept)
            ids = {own.id for own in kept}
            replaced = [own for own in labels if own.id not in ids and signature(own.links) != signature(links)]
            if replaced and not conflict:
                merged.corrected[unit] = replaced
            if conflict or links is not None:
                merged.uncounted.pop(unit, None)
    for unit in merged.left_alone:
        merged.uncounted.pop(unit, None)
    return merged


def _labels_of(version: Version, known: dict[int, Links], gold: dict[int, Links]) -> Iterator[Label]:
    """Those of its history. Where its links differ from that, somebody has edited the file: that is a later label."""
    if version.history is None:
        labelled = (pair for pair in known.items() if not _is_platforms(pair[1]))
        yield from (Label.after([], unit, links, version.file) for unit, links in labelled)
        return
    for unit in known.keys() | version.history.keys():
        earlier = standing(version.history.get(unit, ()))
        recorded = verdict(earlier).links
        links = known.get(unit)
        if signature(links) == signature(recorded) or (recorded is None and _is_left_alone(links, gold.get(unit))):
            yield from earlier
        else:
            yield Label.after(earlier, unit, links, version.file)


def _is_platforms(links: Links | None) -> bool:
    return {link.origin for link in links or ()} == {FILE}


def _is_left_alone(links: Links | None, gold: Links | None) -> bool:
    return _is_platforms(links) or (gold is not None and signature(links) == signature(gold))


def known_by_unit(dialogue: Dialogue) -> dict[int, Links]:
    links = _by_unit(dialogue)
    return {unit: links.get(unit, ()) for unit in sorted(dialogue.labelled_units)}


def with_known(dialogue: Dialogue, known: dict[int, Links], uncounted: dict[int, Links]) -> Dialogue:
    links = tuple(link for _, own in sorted((uncounted | known).items()) for link in own)
    return replace(dialogue, links=links, labelled=None if len(known) == len(dialogue.units) else tuple(sorted(known)))


def _by_unit(dialogue: Dialogue) -> dict[int, Links]:
    links: dict[int, Links] = {}
    for link in dialogue.links or ():
        links[link.dependent] = (*links.get(link.dependent, ()), link)
    return links


def _warn_of_disputes(disputes: dict[str, History]) -> None:
    if not disputes:
        return
    files = dict.fromkeys(label.file for units in disputes.values() for labels in units.values() for label in labels)
    who = f"{' and '.join(files)} disagree" if len(files) > 1 else f"The labels in {next(iter(files))} disagree"
    warn(
        f"{who} on {_named({key: list(units) for key, units in disputes.items()})}. "
        "Where the parents differ the unit stays unlabelled, and where the types do the link has none. "
        "To choose, give the same --labels to `jaxdisc report`."
    )


def _warn_of_uncounted(dialogues: list[Dialogue], versions: dict[str, list[Version]]) -> None:
    units: dict[str, dict[str, list[int]]] = defaultdict(dict)
    for joined in dialogues:
        for file, dialogue, _ in versions[joined.key]:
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
