"""Which messages ask, which replies say enough to answer them, and which questions stay open."""

import re
from collections import defaultdict
from unicodedata import category

from jaxdisc.conversations.linked import LinkedLog
from jaxdisc.corpus.notices import is_notice
from jaxdisc.metrics.baselines import asks
from jaxdisc_storage import Unit

_ADDRESS = re.compile(r"\b(?:\w{2,10}://|www\.)\S*[^\s?]")
_NOISE = re.compile(r"\[[a-z -]{1,20}\]|\{[a-z]{1,20}\}")  # [laugh], {vocalsound}
_WORD = re.compile(r"\w+")
_FILLER = re.compile(r"m+|m+h+m+|h+m+|u+[hm]+|hu+h|a+h+a*|o+h+|er+m*|(?:ha)+|(?:he){2,}|lol")
_ASSENT = frozenset("yeah yes yep yup ok okay kay right alright sure i see".split())  # noqa: SIM905
_OPEN_ENDED = re.compile(r"\b(?:who|what|when|where|which|why|how)\b", re.IGNORECASE)
_YES_OR_NO = re.compile(r"(?:is|are|was|were|(?:can|could|may|shall|should|do|did|will) (?:I|we))\b", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[.?!]\s+")
# How much a reply says: a filler such as "mm-hmm", a bare yes, or more.
_NOTHING, _YES, _CONTENT = range(3)


def open_questions(log: LinkedLog) -> list[int]:
    """The questions that no other speaker answers, nor any of the asker's own follow-ups to them."""
    # What others say below each unit, directly or under its speaker's follow-ups; and what the unit itself says.
    heard = [_NOTHING] * len(log.units)
    said, needs = speech(log)
    links = log.graph.links or ()
    several = defaultdict(list)  # second parents, which only a known unit has
    for link in links:
        if link is not log.links[link.dependent]:
            several[link.dependent].append(link)
    # A parent may stand later than its reply, so whatever changes a unit is passed on up to its parents.
    waiting = list(links)
    while waiting:
        link = waiting.pop()
        parent, index = link.parent, link.dependent
        before = heard[parent], said[parent]
        if log.by_one_speaker(link):
            heard[parent] = max(heard[parent], heard[index])
            said[parent] = max(said[parent], said[index])
        else:
            heard[parent] = max(heard[parent], said[index])
        if (heard[parent], said[parent]) != before and (above := log.links[parent]):
            waiting += [above, *several.get(parent, ())]
    return [index for index, need in enumerate(needs) if heard[index] < need]


def speech(log: LinkedLog) -> tuple[list[int], list[int]]:
    """How much each unit says, and how much a reply must say to answer it: 0 where it asks nothing.

    A question needs nothing either where a later message of its flat thread answers it. The page finds the open
    questions from these, as `open_questions` does, under the reader's own links.
    """
    says = [_substance(unit) for unit in log.units]
    needs = [_needs(unit) if _is_question(unit) else _NOTHING for unit in log.units]
    for members in log.flat_threads:
        heard: dict[str, int] = defaultdict(int)  # the most that each speaker says later
        for index in reversed(members):
            speaker = log.units[index].speaker.strip()
            if needs[index] and any(said >= needs[index] for other, said in heard.items() if other != speaker):
                needs[index] = _NOTHING
            heard[speaker] = max(heard[speaker], says[index])
    return says, needs


def says_enough(reply: Unit, parent: Unit) -> bool:
    """Whether the reply is more than a backchannel. A bare yes is, where it answers a question."""
    return _substance(reply) >= (_needs(parent) if _is_question(parent) else _CONTENT)


def _substance(unit: Unit) -> int:
    if is_notice(unit):
        return _NOTHING
    if len(unit.text) > 60:
        return _CONTENT
    text = _NOISE.sub("", unit.text.casefold())
    words = [word for word in _WORD.findall(text) if not _FILLER.fullmatch(word)]
    if words:
        return _YES if _ASSENT.issuperset(words) else _CONTENT
    has_emoji = any(category(character) == "So" for character in text)
    return _YES if has_emoji else _NOTHING


def _needs(question: Unit) -> int:
    """A bare yes answers "Is it up?" and "Can I call when I land?", and not "Where is it?"."""
    last = _SENTENCE_END.split(question.text.rsplit("?", 1)[0].rstrip("?! "))[-1]
    return _CONTENT if _OPEN_ENDED.search(last) and not _YES_OR_NO.match(last) else _YES


def _is_question(unit: Unit) -> bool:
    """A question mark within a web address asks nothing."""
    return asks(unit) and asks(Unit(unit.speaker, _ADDRESS.sub("", unit.text))) and not is_notice(unit)
