"""Small chats for the tests of `threads`."""

from functools import partial

import jaxdisc
from jaxdisc import Dialogue, Link, Unit

by_light = partial(jaxdisc.threads, parser="light")


def linked(*lines):
    """Each line is (speaker, text, parent)."""
    units = tuple(Unit(speaker, text) for speaker, text, _ in lines)
    links = tuple(Link(parent, unit) for unit, (*_, parent) in enumerate(lines) if parent is not None)
    return Dialogue("a", "chat", units, links)
