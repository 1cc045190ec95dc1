"""A mailbox or a list's archive, in mbox."""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from itertools import groupby
from typing import Any

from jaxdisc.corpus.io.files import File, encoding_of
from jaxdisc.corpus.readers.markup import from_html
from jaxdisc.corpus.turns import UNKNOWN, Reply, Stream, Turn, after_parents

_START = re.compile(r"From \S+ .{0,40}\d\d:\d\d.*\n[\w-]+:")
_FROM = re.compile(rb"From \S+ .{0,40}\d\d:\d\d.*\d{4}")
_READ = ("from", "date", "message-id", "in-reply-to", "references")
_ID = re.compile(r"<([^<>\s]++)>")
_WROTE = r"(?=.*(?:wrote|writes|schrieb|écrit|escribió|scritto|schreef|escreveu|写道|@)).*+(?<=[:\uff1a])\n++"
_ORIGINAL = r"-{3,}+ ?(?:Original|Ursprü).*+\n(?:\w+ ?: .*+\n)*+\n*+"
_CODE = r"(?=(?:>>> .*+(?:\n|\Z))++(?!>))"  # Python's prompt, where no quote is beside it
_QUOTE = re.compile(  # and who wrote it
    rf"(?m)^(?:(?:(?:On|Am|Le|El|Il|Op|Em) (?=.*\d).*+\n)?{_WROTE}|{_ORIGINAL}|(?!{_CODE}))(?:>.*+\n?)++"
    rf"|^(?P<code>(?:>>> .*+\n?)++)"
)
_HEADERS = r"(?=.*@|.*\n(?!To:)|(?:.*\n){2,5}(?:Subject|Sent|Date):).*\n\w+ ?: "  # not a journey's From and To
# What starts a signature, a list's footer, or the mail that is answered
_END = re.compile(rf"(?m)^(?:--$|_{{20}}|-{{3,}}+ ?(?:Original|Ursprü|next part)|(?:From|Von|De) ?: {_HEADERS})")


def is_mail(file: File) -> bool:
    return _is_as_sent(file) or bool(_START.match("\n".join(file.head[:2])))


def _is_as_sent(file: File) -> bool:
    """Then each mail has an encoding of its own. An editor that saved the file gave all of it one."""
    with file.open() as stream:
        return bool(_START.match(stream.read(1_000).decode("latin-1")))


def read_mail(file: File) -> Iterator[Stream]:
    """One stream by date. A mail replies to the latest mail that it refers to, or else starts a thread."""
    from email.parser import BytesParser

    turns = []
    with file.open() as source:
        for number, data in enumerate(_mails(source if _is_as_sent(file) else map(str.encode, file.all_lines())), 1):
            try:
                turns.append(_turn(file, BytesParser().parsebytes(data), f"mail {number}"))
            except RecursionError:
                file.count("skipped {mail} whose parts are nested too deeply", f"mail {number}")

    seconds = [-math.inf]
    for turn in turns:  # one without a date stays below the one above it
        seconds.append(datetime.fromisoformat(str(turn.time)).timestamp() if turn.time else seconds[-1])
    turns = [turns[number] for number in sorted(range(len(turns)), key=seconds[1:].__getitem__)]

    ids = {turn.id for turn in turns}
    lost: set[str] = set()  # mails that are referred to, but are not in the file
    for turn in turns:
        references = [reply.to for reply in turn.replies or () if reply.to != turn.id]
        if parent := next((id for id in references if id in ids), None):
            turn.replies = (Reply(parent),)
        elif references:  # the first of its thread that is here, or else one whose parent is unknown
            file.count("found no parent of {mail} in the file", turn.place, warning=False)
            turn.replies = () if lost.isdisjoint(references) else None
            lost.update(references)
        else:
            turn.replies = ()
    yield Stream(file.id, after_parents(turns))


def _mails(lines: Iterable[bytes]) -> Iterator[bytes]:
    """The module `mailbox` wants a path that it may write to, and starts a mail at any line that begins with From."""
    for is_start, own in groupby(lines, lambda line: bool(_FROM.match(line))):
        if not is_start:
            yield b"\n".join(map(bytes.rstrip, own))


@lru_cache(2**15)
def _name(sender: str) -> str:
    from email import policy, utils

    name, address = utils.parseaddr(re.sub(r"^(\S+) at (\S+\.)", r"\1@\2", sender))  # as a list hides an address
    return str(policy.default.header_factory("Comments", name)).strip() or address or UNKNOWN


def _turn(file: File, mail: Any, place: str) -> Turn:
    from email import utils

    raw = {name.lower(): value for name, value in mail.raw_items()}
    headers = {name: _text(file, raw[name].encode(errors="surrogateescape")) for name in raw.keys() & _READ}
    speaker = _name(" ".join(headers.get("from", "")[:300].split()))
    time = None
    with suppress(ValueError, OverflowError):
        sent = utils.parsedate_to_datetime(headers.get("date", ""))
        time = sent.replace(tzinfo=sent.tzinfo or UTC).isoformat()
    id = next(iter(_ID.findall(headers.get("message-id", ""))), place)
    parents = _ID.findall(headers.get("in-reply-to", "")) + _ID.findall(headers.get("references", ""))[::-1]
    return Turn(speaker, _own_words(file, mail, place), time, id, place, tuple(map(Reply, parents)) or None)


def _own_words(file: File, mail: Any, place: str) -> str:
    parts = {part.get_content_type(): part for part in reversed(list(mail.walk())) if not part.get_filename()}
    if (body := parts.get("text/plain", parts.get("text/html"))) is None:
        return ""
    text = _text(file, body.get_payload(decode=True), body.get_content_charset())
    if body.get_content_subtype() == "html":
        text = from_html(text.replace("\0", "")).replace("\xa0", " ")
    text = re.sub(r"(?m)^>(?=From )", "", "\n".join(line.rstrip() for line in text.splitlines())).strip()
    if (own := _END.split(_QUOTE.sub(r"\g<code>", text))[0].strip()) != text:
        file.count("left out the quotes or the signature of {mail}", place, warning=False)
    return own


def _text(file: File, data: bytes, charset: str | None = None) -> str:
    with suppress(LookupError, ValueError):
        return data.decode(charset or "ascii").encode().decode()  # which refuses halves of characters
    return data.decode(file.options.encoding or encoding_of(data) or "utf-8", "replace")
