"""The readers by name, and which of them a file's content asks for."""

from collections.abc import Callable, Iterator

from jaxdisc.corpus.io.files import File
from jaxdisc.corpus.readers import (
    captions,
    chats,
    conllu,
    json_values,
    mail,
    messages,
    pages,
    research,
    tables,
    text,
    tiers,
)
from jaxdisc.corpus.readers.transcripts import misfit
from jaxdisc.corpus.turns import Stream
from jaxdisc_storage import Dialogue, InputError

_Reader = Callable[[File], Iterator[Dialogue | Stream]]
# Each format's test and its reader. The first that fits is taken.
_JSON: dict[str, tuple[Callable[..., bool], _Reader]] = {
    "stac": (research.is_stac, research.read_stac),
    "qmsum": (research.is_qmsum, research.read_qmsum),
    "convokit": (research.is_convokit, research.read_convokit),
    "slack": (chats.is_slack, chats.read_slack),
}
_TEXT: dict[str, tuple[Callable[..., bool], _Reader]] = {
    "html": (pages.is_page, pages.read_pages),
    "tiers": (tiers.is_tiers, tiers.read_tiers),
    "captions": (captions.is_captions, captions.read_captions),
    "disrpt": (conllu.is_disrpt, conllu.read_disrpt),
    "conllu": (conllu.is_conllu, conllu.read_conllu),
    "csv": (tables.is_table, tables.read_table),
    "dailydialog": (research.is_dailydialog, research.read_dailydialog),
    "irc": (chats.is_irc, chats.read_irc),
    "whatsapp": (text.is_whatsapp, text.read_whatsapp),
    "transcript": (text.is_transcript, text.read_transcript),
}
READERS = {name: read for name, (_, read) in (_JSON | _TEXT).items()}
READERS |= {"messages": messages.read_messages, "mail": mail.read_mail, "parquet": messages.read_parquet}
# Where the content fits no reader, that of the ending says best what is wrong with it.
BY_SUFFIX = {
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "stac"),
    **dict.fromkeys((".csv", ".tsv"), "csv"),
    **dict.fromkeys((".vtt", ".srt", ".sbv"), "captions"),
    **dict.fromkeys((".txt", ".log", ".weechatlog", ".cha", ".mbox", ".html", ".htm"), None),
    **dict.fromkeys((".textgrid", ".eaf"), "tiers"),
    ".parquet": "parquet",
    ".conllu": "conllu",
    ".rels": "disrpt",
}


def format_by_content(file: File) -> str | None:
    with file.open() as stream:
        if stream.read(5) == b"PAR1\x15":
            return "parquet"
    if mail.is_mail(file):
        return "mail"
    if json_values.is_json(file):
        first = json_values.first_object(file)
        return next((name for name, (fits, _) in _JSON.items() if fits(file, first)), "messages")
    return next((name for name, (fits, _) in _TEXT.items() if fits(file)), None)


def format_of(file: File) -> str:
    name = file.options.name or format_by_content(file) or BY_SUFFIX.get(file.suffix)
    if name is None and file.head:
        line = misfit(file) or file.opening[0]
        raise InputError(
            f"{file.name} is in no format that is known: line {line.number}, {line.text.strip()[:60]!r}, fits no "
            "layout. If it is a conversation, write its turns as 'Ann: hello', list its --speakers, or name its "
            f"--input-format: {', '.join(READERS)}."
        )
    return name or "transcript"
