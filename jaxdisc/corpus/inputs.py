"""What `threads`, `parse` and `report` work on: files, folders or a store, one split or all, and labels."""

import os
from dataclasses import dataclass, replace

from jaxdisc.corpus.known import laid_over, without_guesses, without_links
from jaxdisc.corpus.label_files import Version
from jaxdisc.corpus.labels import Labels, join_labels
from jaxdisc.corpus.options import InputFormat
from jaxdisc.corpus.sources import Corpus, Source, read_corpus, sources_of
from jaxdisc.corpus.splits import choose_split, holds_out_test, splits_of
from jaxdisc.wording import counted
from jaxdisc_storage import Dialogue, Store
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
    corpus = read_corpus(sources, input_format=input_format) if store is None else store
    left_out = []
    if split is None and test_by_default and holds_out_test(corpus):
        split = "test"
        left_out = [other for other in splits_of(corpus) if other != split]
    dialogues = choose_split(corpus, split, name)
    joined = Labels([], {})
    if labels is not None:
        joined = join_labels(choose_split(corpus, None, name), name, labels, input_format)
    labelled = {dialogue.key: dialogue for dialogue in joined.dialogues}
    return Inputs(sources, name, store, split, left_out, dialogues, labelled, joined.versions)


def is_one_store(sources: list[Source]) -> bool:
    return len(sources) == 1 and names_store(sources[0])


def _name(sources: list[Source]) -> str:
    paths = [os.fspath(source) for source in sources if isinstance(source, str | os.PathLike)]
    if not paths or len(paths) < len(sources):
        return "The corpus"
    return paths[0] if len(paths) == 1 else f"{paths[0]} (with {counted(len(paths) - 1, 'more file')})"
