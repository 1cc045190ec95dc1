"""Titles, from a conversation's own words."""

import re
from collections.abc import Sequence

from jaxdisc.conversations.linked import LinkedLog

_LONGEST = 70  # characters
_READ = 600
_NO_PROSE = re.compile(
    r"```.*?(?:```|$)|<?\b(?:https?://|www\.)\S+|<?@[^\s,:]+[,:]?|\{[a-z]+\}|\[[a-z -]+\]", re.DOTALL
)
_GREETING = re.compile(
    r"(?:\W*\b(?:hi+|hello+|hey+|hiya|dear|good (?:morning|afternoon|evening|day)|morning|evening|um+|uh+|ok|okay|so"
    r"|hola|hallo|bonjour|salut|ciao|olá|(?:всем )?привет|здравствуйте|добрый (?:день|вечер)|коллеги|подскажите)\b"
    r"(?: (?:all|there|guys|folks|team|everyone|everybody|admins?|всем|пожалуйста)\b)?[\s,.!:]*)+",
    re.IGNORECASE,
)
_SENTENCE = re.compile(r"[^\s.!?].*?(?:[.!?]+(?=\s|$)|[\u3002\uff01\uff1f]|$)", re.MULTILINE)
_ENOUGH = 25  # characters of a sentence that can stand alone


def thread_title(log: LinkedLog, members: Sequence[int], question: int | None) -> str:
    """A sentence of the opening question, or else of the first message that has one long enough."""
    titles = []
    for index in members[:5] if question is None else [question, *members[:4]]:
        titles.append(title_of(log.units[index].text))
        if len(titles[-1]) >= _ENOUGH or (index == question and len(titles[-1]) >= _ENOUGH // 2):
            break
    return max(titles, key=len) or shortened(log.units[members[0]].text)


def title_of(text: str) -> str:
    """Without greetings, mentions and code: the first question that can stand alone, or else the text's start."""
    prose = _NO_PROSE.sub(" ", text[:_READ]).strip()
    if greeting := _GREETING.match(prose):
        prose = prose[greeting.end() :]
    if len(prose) > _LONGEST:
        sentences = [sentence for sentence in _SENTENCE.findall(prose) if len(sentence) >= _ENOUGH]
        questions = [sentence for sentence in sentences if sentence.endswith(("?", "\uff1f"))]
        prose = next((sentence for sentence in questions if len(sentence) > 40), sentences[0] if sentences else prose)
    return shortened(prose)


def shortened(text: str) -> str:
    text = " ".join(text[:_READ].split())
    if len(text) <= _LONGEST:
        return text
    space = text.rfind(" ", _LONGEST // 2, _LONGEST)
    return text[: space if space > 0 else _LONGEST - 1].rstrip(",;:") + "…"
