"""From what the user names (`[SPLIT=]PATH`, a known corpus, a DataFrame, dialogues) to one list of dialogues."""

import logging
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, groupby
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, TypeAlias, Union, cast

from jaxdisc.corpus import limits
from jaxdisc.corpus.cuts import cut, split_sentences
from jaxdisc.corpus.io.documents import DOCUMENT_SUFFIXES, texts_in
from jaxdisc.corpus.io.downloads import CORPORA, fetch
from jaxdisc.corpus.io.files import AnyPath, File, is_zip, open_zip
from jaxdisc.corpus.options import InputFormat, LimitedInput
from jaxdisc.corpus.origin import Origin
from jaxdisc.corpus.readers import BY_SUFFIX, READERS, format_by_content, format_of
from jaxdisc.corpus.readers.chats import annotation_name, is_slack_folder
from jaxdisc.corpus.readers.messages import NoMessagesError
from jaxdisc.corpus.readers.pages import is_later_page
from jaxdisc.corpus.readers.research import CONVOKIT_FILES, read_record
from jaxdisc.corpus.readers.tables import header_of, is_frame, read_frame
from jaxdisc.corpus.times import with_times
from jaxdisc.corpus.timing import timed
from jaxdisc.corpus.turns import Stream, Turn, linked
from jaxdisc.wording import check_choice, counted, printable, some, warn
from jaxdisc_storage import Dialogue, InputError, Store, is_store, open_store
from jaxdisc_storage.dialogue import Dialogues
from jaxdisc_storage.locations import local_paths, split_and_place

if TYPE_CHECKING:
    from pandas import DataFrame

Source: TypeAlias = Union[str, os.PathLike[str], Dialogue, Store, "DataFrame"]
Corpus: TypeAlias = Source | Iterable[Source]

SAMPLE = Path(__file__).with_name("sample.jsonl")
_LONG = 2_000  # characters; about what the model reads of one unit
_PAPERS = re.compile(r"readme|licen[cs]e|copying", re.IGNORECASE)
# The second is read with the first, or is another form of it.
_COMPANIONS = [(".rels", ".conllu"), (".ascii.txt", ".raw.txt"), (".ascii.txt", ".tok.txt"), (".raw.txt", ".tok.txt")]
_SOLE_FILES = (*CONVOKIT_FILES, "chat.md")  # beside which all else is a copy or an attachment. The last is Signal's
_UNKNOWN_FILE = "skipped {file} in no known format. Name one by itself to see why"
_OTHER_HALF = {".conllu": ".rels", ".rels": ".conllu"}

summaries = logging.getLogger("jaxdisc.corpus")  # at the level DEBUG, which `convert` shows


def read_corpus(corpus: Corpus | None = None, *, input_format: str | InputFormat | None = None) -> Dialogues:
    """Read dialogues from files, folders, stores or memory.

    Args:
        corpus: One source or several: `[SPLIT=]PATH` of a file, folder, zip or store, a public corpus's name, a
            DataFrame, or a `Dialogue`. By default, the bundled sample.
        input_format: A reader's name, or an `InputFormat`. By default, each file's content decides.

    Returns:
        The dialogues, in the order of the sources. Ids that repeat within a split are made unique, with a warning.

    Raises:
        InputError: A source is missing or broken. The message names the file and the line.

    Example:
        >>> read_corpus("dev=" + str(SAMPLE))[0].split
        'dev'
    """
    return Dialogues(each_dialogue(corpus, input_format))


def each_dialogue(corpus: Corpus | None, input_format: str | InputFormat | None = None) -> Iterator[Dialogue]:
    """`read_corpus` a dialogue at a time, so that a file of records is never held whole."""
    options = input_format if isinstance(input_format, InputFormat) else InputFormat(input_format)
    if options.name is not None:
        check_choice("input format", options.name, list(READERS))
    sources = sources_of(SAMPLE if corpus is None else corpus)
    if not sources:
        raise InputError("The corpus is empty. Give at least one file, folder or dialogue.")
    paths = [source for source in sources if isinstance(source, str | os.PathLike)]
    sources = [s for s in sources if not (isinstance(s, str | os.PathLike) and is_later_page(s, paths))]
    runs = groupby(enumerate(sources, 1), key=lambda item: isinstance(item[1], Dialogue))
    return with_unique_ids(chain.from_iterable(_read_run(list(run), options) for _, run in runs))


def _read_run(sources: list[tuple[int, Source]], options: InputFormat) -> Iterator[Dialogue]:
    if not isinstance(sources[0][1], Dialogue):
        return chain.from_iterable(_read_source(source, options) for _, source in sources)
    checked = (read_record(cast(Dialogue, own).to_record(), f"Dialogue {number}", "") for number, own in sources)
    return assemble(Origin("The corpus", "", options), checked, "dialogues")


def sources_of(corpus: Corpus) -> list[Source]:
    return [corpus] if isinstance(corpus, str | os.PathLike | Dialogue | Store) or is_frame(corpus) else list(corpus)


def label_files(sources: Iterable[object]) -> list[Path]:
    """Where the files that are read along with these would lie: an IRC log's links, and DISRPT's other half."""
    found = []
    for path in filter(Path.is_file, local_paths(sources)):
        found.append(path.with_name(annotation_name(path.stem)))
        if other := _OTHER_HALF.get(path.suffix.lower()):
            found.append(path.with_suffix(other))
    return found


def _read_source(source: Source, options: InputFormat) -> Iterable[Dialogue]:
    if isinstance(source, Store):
        return list(map(with_times, source.dialogues()))
    if is_frame(source):
        origin = Origin("The DataFrame", "frame", options)
        return assemble(origin, read_frame(origin, source), "table")
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"A {type(source).__name__} is no corpus. Give a path, a DataFrame or a Dialogue.")
    split, place = split_and_place(source)
    dialogues = _read_place(place, options)
    return dialogues if split is None else [replace(dialogue, split=split) for dialogue in dialogues]


def _read_place(place: str | os.PathLike[str], options: InputFormat) -> Iterable[Dialogue]:
    if is_store(place):
        return _read_source(open_store(place), options)
    if os.path.exists(place):  # noqa: PTH110
        return read_path(Path(place), options)
    if isinstance(place, str) and place in CORPORA:
        return [dialogue for path in fetch(place) for dialogue in read_path(path, options)]
    raise InputError(f"{place}: no such file or folder. Check the path, or name a corpus: {', '.join(CORPORA)}.")


def read_path(path: Path, options: InputFormat) -> Iterable[Dialogue]:
    file = File(path, options)
    if not is_zip(path):
        return _read_folder(file) if path.is_dir() else _read(file, format_of(file))
    if texts := texts_in(file):
        return _read_document(file, texts)
    with open_zip(path, [*BY_SUFFIX, *DOCUMENT_SUFFIXES]) as root:
        return _read_folder(File(root, options))


def _read_document(document: File, texts: list[File]) -> list[Dialogue]:
    """Of a workbook, the sheets that hold messages. Where none does, the first says why."""
    known = [text for text in texts if len(texts) > 1 and header_of(text, text.options)] or texts[:1]
    for sheet in [text.name.removeprefix(f"{document.name}, ") for text in texts if text not in known]:
        document.count("skipped {sheet} without messages", sheet)
    document.report()
    return [dialogue for text in known for dialogue in _read(text, format_of(text))]


def _read(file: File, format: str) -> Iterator[Dialogue]:
    return assemble(file, READERS[format](file), format)


def _read_folder(folder: File) -> list[Dialogue]:
    if folder.options.name in (None, "slack") and is_slack_folder(folder):
        return list(_read(folder, "slack"))
    if (folder.path / "export_results.html").is_file() and (folder.path / "chats").is_dir():  # a Telegram account
        return [own for chat in File(folder.path / "chats", folder.options).children() for own in _read_folder(chat)]
    dialogues: list[Dialogue] = []
    files = list(_corpus_files(folder))
    chats = [file for file, format in files if format == "whatsapp" and len(files) > 1]
    for file, format in files:
        if any(
            chat is not file and re.search(rf"[:-] \W?{re.escape(file.path.name)}", chat.text) for chat in chats[:2]
        ):
            folder.count("skipped {attachment} of the chat", file.path.name, warning=False)
            continue
        try:
            dialogues += list(_read(file, format))
        except NoMessagesError:
            folder.count(_UNKNOWN_FILE, file.path.name)
    for child in [] if dialogues else folder.children():  # beside other files, a document is an attachment or a copy
        if child.suffix in DOCUMENT_SUFFIXES and not child.path.name.startswith("~$") and (texts := texts_in(child)):
            dialogues += _read_document(child, texts)
    inner = [child for child in folder.children() if child.path.is_dir()]
    if not dialogues and len(inner) == 1 and _is_plain(inner[0].path):
        return _read_folder(inner[0])  # as a zip of a folder has it
    for child in inner:
        folder.count("did not look into {folder}", child.path.name, warning=False)
    folder.report()
    if not dialogues:
        raise InputError(
            f"{folder.name} is not a store and holds no corpus file ({', '.join(BY_SUFFIX)}). "
            "Name the files themselves, or the folder that holds them."
        )
    return dialogues


def _is_plain(folder: AnyPath) -> bool:
    return not isinstance(folder, Path) or not (folder.is_symlink() or is_store(folder))


def _corpus_files(folder: File) -> Iterator[tuple[File, str]]:
    """Each with its format. Text files are also notes and labels, so their content decides."""
    names = [child.path.name for child in folder.children() if child.path.is_file()]
    names = [name for name in _SOLE_FILES if name in names][:1] or names
    companions = {name.removesuffix(a) + b for name in names for a, b in _COMPANIONS if name.endswith(a)}
    for name in names:
        if _PAPERS.match(name) or name in companions or name.endswith(".annotation.txt") or is_later_page(name, names):
            continue
        file = File(folder.path / name, folder.options)
        known = PurePath(name).suffix.lower() in BY_SUFFIX or name in _SOLE_FILES
        if known and (BY_SUFFIX.get(file.suffix) == "stac" or folder.options.name):
            yield file, format_of(file)
        elif known and (format := format_by_content(file)):
            yield file, format
        elif file.suffix not in DOCUMENT_SUFFIXES or any(PurePath(n).suffix.lower() in BY_SUFFIX for n in names):
            folder.count(_UNKNOWN_FILE, name, warning=known)


def assemble(origin: Origin, found: Iterable[Dialogue | Stream], format: str) -> Iterator[Dialogue]:
    cuts, is_shown = origin.options.cuts, summaries.isEnabledFor(logging.DEBUG)
    dialogues = units = links = 0
    speakers: set[str] = set()
    for item in timed(origin, found):
        blocks = []
        if isinstance(item, Stream):
            if not (turns := cast(list[Turn], item.turns)):
                continue
            blocks = [turn.block for turn in turns] if "blank" in origin.options.cut else []
            item = linked(origin, item, turns)
        for dialogue in cut(origin, item, blocks) if cuts else [item]:
            yield (dialogue := _finished(origin, dialogue))
            dialogues, units, links = dialogues + 1, units + len(dialogue.units), links + len(dialogue.links or ())
            speakers.update([unit.speaker for unit in dialogue.units] if is_shown else ())
    origin.check_unread(units)
    origin.report()
    if not dialogues:
        raise InputError(f"{origin.name} is empty: it holds no dialogue. Give one with at least one message.")
    counts = map(counted, (dialogues, units, len(speakers), links), ("dialogue", "unit", "speaker", "link"))
    summaries.debug("%s: read as %s: %s.", printable(origin.name), format, ", ".join(counts))


def _finished(origin: Origin, dialogue: Dialogue) -> Dialogue:
    if "/" in dialogue.split:
        raise InputError(f"{origin.name}: the split {dialogue.split!r} of {dialogue.id!r} holds a slash. Rename it.")
    odd = _odd_units(dialogue)
    for number, text in odd:
        limits.check_characters(text, f"{origin.name}, {dialogue.id!r} unit {number}")
    if origin.options.sentences:
        dialogue = split_sentences(dialogue, origin.options.language)
        odd = _odd_units(dialogue)
    if isinstance(origin.options, LimitedInput):
        how = ", in sentences," if origin.options.sentences else ""
        limits.check_units(len(dialogue.units), f"{origin.name}: {dialogue.id!r}{how}", origin.options)
    for number, text in odd:
        if not text.strip():
            origin.count("kept {unit} without text", f"{dialogue.id!r} unit {number}", warning=False)
        else:
            what = f"kept {{unit}} of over {_LONG:,} characters whole. --sentences splits turns"
            origin.count(what, f"{dialogue.id!r} unit {number}", warning=False)
    return dialogue


def _odd_units(dialogue: Dialogue) -> list[tuple[int, str]]:
    return [(at, unit.text) for at, unit in enumerate(dialogue.units) if not 0 < len(unit.text.strip()) <= _LONG]


def with_unique_ids(dialogues: Iterator[Dialogue]) -> Iterator[Dialogue]:
    seen = set()
    for dialogue in dialogues:
        if (key := dialogue.key) in seen:
            break
        seen.add(key)
        yield dialogue
    else:
        return
    rest = [dialogue, *dialogues]  # whose ids a new one must not take
    taken = seen | {dialogue.key for dialogue in rest}
    copies = Counter(seen)
    renamed = []
    for dialogue in rest:
        copies[key := dialogue.key] += 1
        if copies[key] > 1:
            while f"{key}#{copies[key]}" in taken:
                copies[key] += 1
            dialogue = replace(dialogue, id=f"{dialogue.id}#{copies[key]}")
            renamed.append(dialogue.key)
        yield dialogue
    warn(f"Ids repeat within a split, so {counted(len(renamed), 'dialogue')} got a new one: {some(renamed)}.")
