"""A mailbox or a list's archive, in mbox."""

import html
import math
import re
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from jaxdisc.corpus.io.files import File, encoding_of
from jaxdisc.corpus.turns import UNKNOWN, Reply, Stream, Turn, after_parents

_START = re.compile(r"From \S+ .{0,40}\d\d:\d\d.*\n[\w-]+:")
_FROM = re.compile(rb"\AFrom (\S+ .{0,40}\d\d:\d\d.*\d{4}.*)?")  # which without a time starts no mail
_ID = re.compile(r"<([^<>\s]++)>")
_WROTE = r"(?=.*(?:wrote|writes|schrieb|écrit|escribió|scritto|schreef|escreveu|写道|@)).*+(?<=[:\uff1a])\n++"
_QUOTE = re.compile(rf"(?m)^(?:(?:(?:On|Am|Le|El|Il|Op|Em) (?=.*\d).*+\n)?{_WROTE})?>.*\n?")  # and who wrote it
_HEADERS = r"(?=.*@|.*\n(?!To:)|(?:.*\n){2,5}(?:Subject|Sent|Date):).*\n\w+ ?: "  # not a journey's From and To
# What starts a signature, a list's footer, or the mail that is answered
_END = re.compile(rf"(?m)^(?:--$|_{{20}}|-{{3,}}+ ?(?:Original|Ursprü|next part)|(?:From|Von|De) ?: {_HEADERS})")
_HTML = re.compile(r'(?is)<style[^<]*+|<(?:blockquote|div class="gmail_quote).*|<(br|/p|/div)?[^<>]*+>')


def is_mail(file: File) -> bool:
    return _is_as_sent(file) or bool(_START.match("\n".join(file.head[:2])))


def _is_as_sent(file: File) -> bool:
    """Then each mail has an encoding of its own. An editor that saved the file gave all of it one."""
    with file.open() as stream:
        return bool(_START.match(stream.read(1_000).decode("latin-1")))


def read_mail(file: File) -> Iterator[Stream]:
    """One stream by date. A mail replies to the latest mail that it refers to, or else starts a thread."""
    import mailbox

    with TemporaryDirectory() as folder:  # the library wants a path, and opens it for writing
        with file.open() as source, Path(folder, "mbox").open("wb") as copy:
            lines = source if _is_as_sent(file) else map(str.encode, file.all_lines())
            copy.writelines(_FROM.sub(lambda m: b"From -" if m[1] else b">From ", x).rstrip() + b"\n" for x in lines)
        with closing(mailbox.mbox(copy.name)) as box:
            turns = [_turn(file, mail, f"mail {number}") for number, mail in enumerate(box, 1)]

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


def _turn(file: File, mail: Any, place: str) -> Turn:
    from email import policy, utils

    headers = {name.lower(): _text(file, value.encode(errors="surrogateescape")) for name, value in mail.raw_items()}
    sender = " ".join(headers.get("from", "")[:300].split())
    name, address = utils.parseaddr(re.sub(r"^(\S+) at (\S+\.)", r"\1@\2", sender))  # as a list hides an address
    speaker = str(policy.default.header_factory("Comments", name)).strip() or address or UNKNOWN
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
        text = html.unescape(_HTML.sub(lambda tag: "\n" if tag[1] else "", text))
    text = re.sub(r"(?m)^>(?=From )", "", "\n".join(line.rstrip() for line in text.splitlines())).strip()
    if (own := _QUOTE.sub("", _END.split(text)[0]).strip()) != text:
        file.count("left out the quotes or the signature of {mail}", place, warning=False)
    return own


def _text(file: File, data: bytes, charset: str | None = None) -> str:
    with suppress(LookupError, ValueError):
        return data.decode(charset or "ascii").encode().decode()  # which refuses halves of characters
    return data.decode(file.options.encoding or encoding_of(data) or "utf-8", "replace")
