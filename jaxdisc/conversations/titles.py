"""Titles, from a conversation's own words."""

import re
from collections.abc import Sequence

from jaxdisc.conversations.linked import LinkedLog
from jaxdisc.conversations.phrases import STOP_WORDS

_LONGEST = 70  # characters
_READ = 600
_NO_PROSE = re.compile(
    r"```.*?(?:```|$)|<?\b(?:https?://|www\.)\S+|<?@[^\s,:]+[,:]?|\{[a-z]+\}|\[[a-z -]+\]", re.DOTALL
)
_GREETING = re.compile(
    r"(?:\W*\b(?:hi+|hello+|hey+|hiya|dear|good (?:morning|afternoon|evening|day)|morning|evening|um+|uh+|ok|okay|so"
    r"|hola|hallo|bonjour|salut|ciao|olá|(?:всем )?привет|здравствуйте|добрый (?:день|вечер)|коллеги|подскажите)\b"
    r"(?:,? (?:all|there|guys|folks|team|everyone|everybody|admins?|всем|пожалуйста)\b)?[\s,.!:]*)+",
    re.IGNORECASE,
)
_CODE = re.compile(r"[={};]")
_SENTENCE = re.compile(r"[^\s.!?].*?(?:[.!?]+(?=\s|$)|[\u3002\uff01\uff1f]|$)", re.MULTILINE)
_WORD = re.compile(r"[\u3400-\u9fff]|\w{3,}")
_EMPTY_WORDS = frozenset(STOP_WORDS.split())
_ENOUGH = 3  # telling words, with which a sentence stands alone


def thread_title(log: LinkedLog, members: Sequence[int], question: int | None) -> str:
    """A sentence of the opening question, or else of the first message that has a telling one."""
    best = (-1.0, "")
    for index in members[:5] if question is None else [question, *members[:4]]:
        if question is not None and best[0] > 0 and log.units[index].speaker != log.units[question].speaker:
            continue  # an answer is no title for a question that names its subject
        if (own := _best_sentence(log.units[index].text))[0] > best[0] + (best[0] > 0):
            best = own
        if best[0] >= _ENOUGH:
            break
    return shortened(best[1] or log.units[members[0]].text)


def title_of(text: str) -> str:
    return shortened(_best_sentence(text)[1])


def _best_sentence(text: str) -> tuple[float, str]:
    """And how telling it is. Without greetings, mentions and code; a question and an early sentence come first."""
    prose = _NO_PROSE.sub(" ", text[:_READ]).strip()
    if greeting := _GREETING.match(prose):
        prose = prose[greeting.end() :]
    best = (0.0, prose)
    for number, sentence in enumerate(_SENTENCE.findall(prose) if len(prose) > _LONGEST else [prose]):
        telling = min(len(set(_WORD.findall(sentence[:_LONGEST].lower().replace("'", ""))) - _EMPTY_WORDS), 4)
        score = telling * (1.3 if sentence.endswith(("?", "\uff1f")) else 1) * 0.9**number
        if score > best[0] and (number == 0 or not _CODE.search(sentence)):
            best = (score, sentence)
    return best


def shortened(text: str) -> str:
    text = " ".join(text[:_READ].split())
    if len(text) <= _LONGEST:
        return text
    space = text.rfind(" ", _LONGEST // 2, _LONGEST)
    return text[: space if space > 0 else _LONGEST - 1].rstrip(",;:") + "…"
