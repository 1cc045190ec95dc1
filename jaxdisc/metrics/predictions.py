"""Reading predicted links, from any of the formats that `parse` writes and that can be read."""

from dataclasses import replace

from jaxdisc.corpus.io.files import File, is_zip
from jaxdisc.corpus.options import InputFormat
from jaxdisc.corpus.readers import format_by_content
from jaxdisc.corpus.readers.tables import is_frame
from jaxdisc.corpus.sources import Corpus, Source, read_corpus, sources_of
from jaxdisc.wording import some, warn
from jaxdisc_storage import Dialogue, InputError
from jaxdisc_storage.locations import local_paths
from jaxdisc_storage.reader import names_store


def read_prediction(predicted: Corpus, name: str) -> list[Dialogue]:
    """Dialogues that all have their links, though some may have none."""
    if names_store(predicted):
        raise InputError(f"{name} is a store, whose links are the gold ones. Give the output of `jaxdisc parse`.")
    sources = sources_of(predicted)
    guesses = read_corpus(sources)
    bare = [guess.key for guess in guesses if guess.links is None]
    if bare and not all(map(_lists_parents, sources)):
        raise InputError(f'{name} has no "relations" for {some(bare)}. Give a file that `jaxdisc parse` wrote.')
    if not any(guess.links for guess in guesses) and all(map(_lists_parents, sources)):
        warn(f"No unit of {name} has a parent. Check that it is the output of `jaxdisc parse`.")
    return [replace(guess, links=guess.links or ()) for guess in guesses]


def _lists_parents(source: Source) -> bool:
    """Whether it is our CSV or CoNLL-U, in which a dialogue without links looks like an unlabelled one."""
    if is_frame(source):
        return {"source_id", "parent"} <= set(source.columns)
    for path in local_paths([source]):
        if path.is_file() and not is_zip(path):
            file = File(path, InputFormat())
            format = format_by_content(file)
            header = file.head[0]
            return format == "conllu" or (format == "csv" and "source_id" in header and "parent" in header)
    return False
