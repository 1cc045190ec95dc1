"""What `threads`, `parse` and `report` work on: files, folders or a store, one split or all, and labels."""

import os
import warnings
from contextlib import suppress
from dataclasses import dataclass, replace

from jaxdisc.corpus.joining import joined
from jaxdisc.corpus.known import laid_over, without_guesses, without_links
from jaxdisc.corpus.label_files import Version
from jaxdisc.corpus.labels import Labels, join_labels
from jaxdisc.corpus.options import InputFormat
from jaxdisc.corpus.readers.pages import is_later_page
from jaxdisc.corpus.sources import Corpus, Source, read_corpus, sources_of, with_unique_ids
from jaxdisc.corpus.splits import choose_split, has_only_corpus_splits, holds_out_test, splits_of
from jaxdisc.wording import counted
from jaxdisc_storage import Dialogue, InputError, Store
from jaxdisc_storage.locations import local_paths
from jaxdisc_storage.reader import names_store, store_at


@dataclass(frozen=True)
class Inputs:
    """A command's dialogues and labels.

    Attributes:
        sources: As they were given.
        name: Theirs, for messages.
        store: Where they are one store.
        split: The one that was chosen; None for all.
        left_out: The other splits, where test was chosen by default.
        dialogues: Those of that split, with the links that their files have.
        labelled: By key, the dialogues of any split that the labels have, with those labels as their links.
        versions: As in `Labels`.
    """

    sources: list[Source]
    name: str
    store: Store | None
    split: str | None
    left_out: list[str]
    dialogues: list[Dialogue]
    labelled: dict[str, Dialogue]
    versions: dict[str, list[Version]]

    def labels_of(self, dialogue: Dialogue) -> Dialogue:
        """With its labels, and none of its file's links."""
        if (labels := self.labelled.get(dialogue.key)) is None:
            return without_links(dialogue)
        return replace(dialogue, links=labels.links, labelled=labels.labelled)

    def known(self, dialogue: Dialogue) -> Dialogue:
        """With its labels over what its file knows."""
        return laid_over(self.labels_of(dialogue), without_guesses(dialogue))


def read_inputs(
    source: Corpus,
    split: str | None,
    labels: Corpus | None,
    input_format: str | InputFormat | None,
    *,
    test_by_default: bool = False,
) -> Inputs:
    """Without a `split`, every dialogue; with `test_by_default`, only a research corpus's test split."""
    sources = sources_of(source)
    store = store_at(sources[0]) if is_one_store(sources) else None
    name = _name(sources) if store is None else str(store.path)
    corpus = _read(sources, split, labels, input_format) if store is None else store
    left_out = []
    by_itself = store is not None or has_only_corpus_splits(corpus)  # with nobody's own files beside it
    if split is None and test_by_default and by_itself and holds_out_test(corpus):
        split = "test"
        left_out = [other for other in splits_of(corpus) if other != split]
    dialogues = choose_split(corpus, split, name)
    given = Labels([], {})
    if labels is not None:
        given = join_labels(choose_split(corpus, None, name), name, labels, input_format)
    labelled = {dialogue.key: dialogue for dialogue in given.dialogues}
    return Inputs(sources, name, store, split, left_out, dialogues, labelled, given.versions)


def _read(
    sources: list[Source], split: str | None, labels: Corpus | None, input_format: str | InputFormat | None
) -> list[Dialogue]:
    """With the exports of one channel as one log, unless a split is chosen or the labels are of them apart."""
    places = [source for source in sources if isinstance(source, str | os.PathLike)]
    if split is not None or len(places) < len(sources) or not places:
        return read_corpus(sources, input_format=input_format)
    own = [read_corpus(place, input_format=input_format) for place in places if not is_later_page(place, places)]
    paths = list(local_paths(places))
    files = {file.stem for path in paths for file in (path.iterdir() if path.is_dir() else [path]) if file.is_file()}
    apart = [dialogue for dialogues in own for dialogue in dialogues]
    logs = joined(own, files)
    if labels is not None and len(logs) < len(apart):
        with warnings.catch_warnings(action="ignore"), suppress(InputError):
            join_labels(list(with_unique_ids(iter(logs))), "", labels, input_format)
            apart = logs
        logs = apart
    return list(with_unique_ids(iter(logs)))


def is_one_store(sources: list[Source]) -> bool:
    return len(sources) == 1 and names_store(sources[0])


def _name(sources: list[Source]) -> str:
    paths = [os.fspath(source) for source in sources if isinstance(source, str | os.PathLike)]
    if not paths or len(paths) < len(sources):
        return "The corpus"
    return paths[0] if len(paths) == 1 else f"{paths[0]} (with {counted(len(paths) - 1, 'more file')})"
