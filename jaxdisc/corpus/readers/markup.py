"""The platforms' markup, and HTML, as the text that people saw."""

import html
import re
from typing import Any

from jaxdisc.corpus.turns import People

_SLACK = re.compile(r"<([@#!]|(?=\w++:))([^<>|]*+)(?:\|([^<>]*+))?>")
_DISCORD = re.compile(r"<@!?(\d++)>|<a?(:\w++:)\d++>")
_EDGE = re.compile("\n?\1?\0[\0\1]*")
_BLOCKS = {"p", "div", "li", "tr", "pre", "blockquote", "h1", "h2", "h3", "h4", "h5", "h6"}
_UNSEEN = {"head", "style", "script", "rt", "rp"}


def from_slack(text: str, people: People) -> str:
    def shown(markup: re.Match[str]) -> str:
        sign, target, label = markup.groups()
        if sign == "!":
            group = target.removeprefix("subteam^")
            return label or f"@{people.names.get(group) or group}"
        name = people.name(target, label or target) if sign == "@" else people.names.get(target)
        return sign + (name or label or target) if sign else label or target

    return unescaped(_SLACK.sub(shown, text) if "<" in text else text, people)


def from_discord(text: str, people: People) -> str:
    return _DISCORD.sub(lambda markup: markup[2] or f"@{people.name(markup[1], markup[1])}", text)


def unescaped(text: str, _: People) -> str:
    """Slack and Reddit escape only these."""
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def from_html(source: str) -> str:
    if "<" not in source:
        return html.unescape(source)
    from lxml import etree

    root = etree.fromstring(source.encode(), etree.HTMLParser(encoding="utf-8", huge_tree=True))
    return "" if root is None else text_of(root, r"[ \t\n]+")


def text_of(root: Any, space: str = "") -> str:
    """Of an element, with `> ` before quoted lines, and an emoji's picture as the emoji. `space` counts as one."""
    from lxml import etree

    texts: list[list[str]] = [[]]  # of each quote that is open
    code = 0
    for event, element in (walk := etree.iterwalk(root, ("start", "end", "comment", "pi"))):
        tag, text = element.tag, element.text if event == "start" else element.tail
        code += (tag == "pre") * (1 if event == "start" else -1)
        if tag == "blockquote" and event == "start":
            texts.append([])
        elif tag == "blockquote":
            quote = "".join(texts.pop()).strip()
            texts[-1] += ["\0", re.sub(r"(?m)^", "> ", _lines(quote))]
        if event == "start" and tag in _UNSEEN:
            walk.skip_subtree()
            continue
        if event == "start" and (tag in ("br", "emoji") or (tag == "img" and "emoji" in element.get("class", ""))):
            texts[-1].append("\n" if tag == "br" else element.get("alt", ""))
        texts[-1].append("\0" * (tag in _BLOCKS))
        if text and (event == "start" or element is not root):
            texts[-1].append(re.sub(space, "\1", text) if space and not code else text)
    return _lines("".join(texts[0]))


def _lines(text: str) -> str:
    """NUL stands for the edge of a block, and \\1 for white space that shows only within a line."""
    text = text.strip("\0\1 \n")
    text = _EDGE.sub("\n", re.sub("\1+", "\1", text)) if "\0" in text or "\1" in text else text
    return "\n".join([line.strip("\1").rstrip() for line in text.split("\n")]).replace("\1", " ")
