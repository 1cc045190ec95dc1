"""The HTML that Telegram Desktop and DiscordChatExporter write unless they are asked for JSON."""

import re
from collections.abc import Collection, Iterator
from itertools import chain
from pathlib import PurePath
from typing import Any

from jaxdisc.corpus.io.files import File
from jaxdisc.corpus.readers.json_layouts import JsonLayout
from jaxdisc.corpus.readers.markup import text_of
from jaxdisc.corpus.readers.messages import Conversation, MessageReader, NoMessagesError
from jaxdisc.corpus.turns import Stream

_FIRST_PAGE = "messages.html"
_LATER_PAGE = re.compile(r"messages\d+\.html")
# The XPath of each field, from a message's element. One that names nobody is by the writer of the one above.
_TELEGRAM = {
    "id": "substring-after(@id, 'message')",
    "notice": "contains(@class, 'service')",
    "speaker": "normalize-space(div[@class='body']/div[@class='from_name']/text())",
    "time": "string(div[@class='body']/div[contains(@class, 'date')]/@title)",
    "reply_to": "substring-after(div/descendant::div[contains(@class, 'reply_to')]/a/@href, 'go_to_message')",
    "text": "div/descendant::div[@class='text' or @class='question bold']",
}
_DISCORD = {
    "id": "string(@data-message-id)",
    "notice": "boolean(div/div/*[starts-with(@class, 'chatlog__system-notification')])",
    "speaker": "normalize-space(descendant::span[@class='chatlog__author'] | ../span[@class='chatlog__author-name'])",
    "person": "string(descendant::span/@data-user-id | ../span/@data-user-id)",
    "bot": "boolean(descendant::span[@class='chatlog__author-tag' or @class='chatlog__bot-label'])",
    "time": "string(descendant::*[@title][@class='chatlog__timestamp' or @class='chatlog__short-timestamp']/@title"
    " | ../span[@class='chatlog__timestamp'])",
    "reply_to": "substring-before(substring-after(descendant::span/@onclick[starts-with(., 'scroll')], \"'\"), \"'\")",
    "text": "descendant::div[starts-with(@class, 'chatlog__content') or contains(@class, 'forwarded-content')]"
    "/*[not(contains(@class, 'timestamp'))]",
}
_FOUND = JsonLayout("", {"person": "!bot && person"}, {"notice": "True"}, in_order=True)


def is_page(file: File) -> bool:
    return bool(re.match(r"(?is)\s*+(<!--.*?-->\s*+)*+<(!doctype html|html)", "\n".join(file.head[:9])))


def is_later_page(path: object, others: Collection[object]) -> bool:
    """Of Telegram's, which are read along with the first."""
    own = PurePath(str(path))
    return bool(_LATER_PAGE.fullmatch(own.name)) and own.with_name(_FIRST_PAGE) in map(PurePath, map(str, others))


def read_pages(file: File) -> Iterator[Stream]:
    beside = File(file.path.parent, file.options).children() if file.path.name == _FIRST_PAGE else []
    pages = [file, *sorted((p for p in beside if _LATER_PAGE.fullmatch(p.path.name)), key=lambda p: len(p.name))]
    record: dict[str, str] = {}
    if not (messages := [message for page in pages for message in _messages(page, record)]):
        raise NoMessagesError(f"{file.name} is HTML, but no chat of Telegram's or Discord's. Export it as JSON or CSV.")
    listed = ((f"message {message['id']}", message) for message in messages)
    return MessageReader(file).streams(Conversation("", record, listed, _FOUND), file.id)


def _messages(page: File, record: dict[str, str]) -> Iterator[dict[str, Any]]:
    from lxml import etree

    telegram, discord = (
        {field: etree.XPath(path, smart_strings=False) for field, path in own.items()} for own in (_TELEGRAM, _DISCORD)
    )
    parser = etree.HTMLPullParser(tag="div", huge_tree=True)
    writer: dict[str, Any] = {}
    for chunk in chain(page.chunks(), ["</html>"]):
        parser.feed(chunk)
        for _, element in parser.read_events():
            kind = element.get("class", "")
            if kind in ("text bold", "preamble__entry"):  # of Discord's two, the second is the channel
                record["title"] = text_of(element).rpartition(" / ")[2]
            paths = telegram if kind.startswith("message ") else discord if element.get("data-message-id") else None
            if paths and not element.get("id", "").startswith("message-" if paths is telegram else "-"):  # a date
                message = {field: path(element) for field, path in paths.items()}
                if message["speaker"]:
                    writer = {field: message.get(field) for field in ("speaker", "person", "bot")}
                yield message | writer | {"text": "\n".join(map(text_of, message["text"]))}
            if (paths is telegram or kind == "chatlog__message-group") and element.getprevious() is not None:
                element.getparent().remove(element.getprevious())  # or the parser goes over it again for each chunk
