"""Lines that a chat service writes itself, known by their wording."""

import re

from jaxdisc_storage import Unit

_LONGEST_TEXT = 1_000  # characters
_MARKER = re.compile(r"(?:===|-!-|\*\*\*|-->|<--) +\S+ *")
_NOTICE = re.compile(
    r" *(?:<?@\S+ +)?(?:[\[(]\S*[\])] +)?"
    r"(?:has (?:joined|left|parted)(?: [#&]\S+.*|\.?)|has quit(?: IRC)?(?: *[\[(].*|\.?)|is now known as \S+"
    r"|(?:has )?(?:joined|left) the (?:channel|chat|room|group|server|meeting|call|conversation)\.?"
    r"|(?:sets mode:? [+-]|has changed the topic|changed the topic (?:of|to)|was kicked (?:from|off|by) ).*"
    r"|pinned a message(?: to this channel)?\.?|\[[+-][a-zA-Z]+ .*\] +by \S+)"
)


def is_notice(unit: Unit) -> bool:
    """Whether the service wrote the unit, to say that somebody joined, left, changed their name or the like."""
    return _NOTICE.fullmatch(kept_text(unit.text).removeprefix(unit.speaker)) is not None


def kept_text(text: str) -> str:
    """What is read of a text: both ends of a long one, and not the `=== nick` that opens an action or a notice."""
    text = text.strip()
    while marker := _MARKER.match(text):
        text = text[marker.end() :].lstrip()
    if len(text) > _LONGEST_TEXT:
        return text[: _LONGEST_TEXT // 2] + text[-_LONGEST_TEXT // 2 :]
    return text
