"""What each unit does, by its words and its neighbours: it asks, thanks, or says nothing."""

from collections.abc import Sequence

import numpy as np

from jaxdisc.conversations import asking, phrases
from jaxdisc.conversations.learnt import logit, sigmoid
from jaxdisc.conversations.words import Words, in_batches
from jaxdisc.corpus.notices import is_notice
from jaxdisc_storage import Unit

NOTHING, YES, CONTENT = range(3)  # how much a unit says: a filler such as "mm-hmm", a bare yes, or more

_UNMARKED = 0.3  # the chance from which a text asks, in a log without question marks
_MARKED = 0.02  # and below which even a mark asks nothing
_UNMARKED_IN_MEETING = 0.45  # where others have marks, which the model of meetings sees itself
_FOREIGN_MEETING = 0.45  # the mean chance of its marked units, below which the marks are trusted more
_FOR_HELP = {
    phrases.REQUEST: 4.5,
    phrases.GREETING: 1.2,
    phrases.PLEA: 0.7,
    phrases.FIRST_PERSON: 0.7,
    phrases.WORKED: -2,
}
_BLOCK = 50_000  # units


class Speech:
    """Arrays over a log's units, of which `opens` says whether they start a thread.

    Attributes:
        speakers: A number for each name in `names`.
        spoken: Whether the log is timed from a recording's start.
        marked: Whether it has a question mark.
        length: In words.
        sentences: How many it has, as far as stops show.
        kinds: The set phrases that it has, as the bits of `phrases`.
        says: NOTHING, YES or CONTENT.
        silent: Whether a bot wrote it.
        is_check: Whether it is a bare check, such as "Sorry?" or "right?".
        question: The chance that it is a question.
        opening: The chance that it opens a request for help.
        answer: The chance that it follows another's question.
        request: The chance that it is a question or a request.
    """

    def __init__(self, units: Sequence[Unit], opens: np.ndarray) -> None:
        numbers: dict[str, int] = {}
        self.speakers = np.array([numbers.setdefault(unit.speaker.strip(), len(numbers)) for unit in units])
        self.names = list(numbers)
        self.spoken = isinstance(next((unit.at for unit in units if unit.at is not None), None), float | int)
        texts = [unit.text for unit in units]
        columns = map(np.concatenate, zip(*map(_read, in_batches(texts)), strict=True))
        logits, ends, self.length, self.sentences, self.kinds, problems, self.says, self.is_check = columns
        self.marked = ends[:, 0]

        self.silent = np.array([unit.bot for unit in units]) | np.array(list(map(_is_bot, self.names)))[self.speakers]
        self.says[self.silent] = NOTHING

        if self.spoken:
            seconds = np.array([unit.at if isinstance(unit.at, float | int) else np.nan for unit in units])
            asked = asking.in_context("meeting", asking.meeting_cues(logits, self.speakers, seconds, self.length, ends))
        else:
            asked = np.concatenate([self._in_chat(logits, start) for start in range(0, len(units), _BLOCK)])
        self.opening = sigmoid(logits[:, asking.OPENING])
        self.answer = sigmoid(logits[:, asking.ANSWER])
        self.question = sigmoid(self._with_marks(asked, texts)) * ~(self.silent | self.is_check | (self.says < CONTENT))
        self.request = np.maximum(self.question, self._needs_help(problems, opens) * ~self.silent)
        notices = [index for index in np.flatnonzero(self.request > 0.5).tolist() if is_notice(units[index])]
        self.question[notices] = self.request[notices] = 0

    @property
    def needs(self) -> np.ndarray:
        """How much a reply must say. A yes answers "Is it up?" and "Can I call when I land?", not "Where is it?"."""
        closed = self.has(phrases.YES_OR_NO) | ~self.has(phrases.OPEN_ENDED)
        return np.where(closed & (self.question > 0.5), YES, CONTENT)

    def has(self, kind: int) -> np.ndarray:
        return self.kinds & kind != 0

    def _in_chat(self, logits: np.ndarray, start: int) -> np.ndarray:
        block = slice(start, start + _BLOCK)
        return asking.in_context("chat", asking.chat_cues(logits[block], self.speakers[block]))

    def _with_marks(self, logits: np.ndarray, texts: Sequence[str]) -> np.ndarray:
        """Where people put marks, the lack of one speaks against a question. A half is the line in any log."""
        if self.spoken:
            foreign = self.marked.sum() >= 5 and sigmoid(logits[self.marked]).mean() < _FOREIGN_MEETING
            unmarked = _UNMARKED_IN_MEETING if self.marked.any() else _UNMARKED
            return logits - logit(np.where(self.marked, _MARKED if foreign else _UNMARKED, unmarked))
        logits = asking.adapted(logits, self.marked, texts)
        sure = logits > 1
        marking = min((self.marked & sure).sum() / (sure.sum() + 1), 0.65)
        unmarked = logits + np.log(1 - marking) - logit(_UNMARKED)
        return np.where(self.marked, (logits - logit(_MARKED)) * 0.7, unmarked)

    def _needs_help(self, problems: np.ndarray, opens: np.ndarray) -> np.ndarray:
        """The chance of a request that is no question: "Please help", or "My order is stuck since Monday"."""
        logits = 0.65 * logit(self.opening).clip(-3, 3) - 2.7 + (absence(self.speakers, 50) == 50)
        logits += 1.5 * (np.minimum(problems, 2) + (opens & (problems > 0)))
        logits += sum(weight * self.has(kind) for kind, weight in _FOR_HELP.items())
        return sigmoid(logits - 2 * (self.length < 4) * ~self.has(phrases.REQUEST)) * (not self.spoken)


def absence(speakers: np.ndarray, most: int) -> np.ndarray:
    """How many units ago each one's speaker last spoke."""
    order = np.argsort(speakers, kind="stable")
    found = np.full(len(speakers), most)
    found[order[1:]] = np.where(np.diff(speakers[order]) == 0, np.diff(order).clip(1, most), most)
    return found


def _read(words: Words) -> tuple[np.ndarray, ...]:
    found, edges = phrases.kinds_of_words(words)
    length = np.diff(edges) - 1

    def others(kinds: int) -> np.ndarray:
        return length - np.add.reduceat(found & kinds != 0, edges[:-1], dtype=np.int32)

    bare = phrases.FILLER | phrases.ASSENT
    says = (others(phrases.FILLER) > 0).astype(np.int8) + (others(bare) > 0)
    is_check = (others(bare | phrases.CHECK) == 0) & (length <= 3)
    sentences = 1 + words.count(words.is_stop & np.roll(words.is_word, -1) & np.roll(words.is_word, 3))
    kinds = np.bitwise_or.reduceat(found, edges[:-1])
    problems = length - others(phrases.PROBLEM)
    return asking.read(words), asking.ends_of(words), length, sentences, kinds, problems, says, is_check


def _is_bot(name: str) -> bool:
    """Some exports do not say who is a bot."""
    return name.endswith(("Bot", " bot", "_bot", "-bot", "[bot]", "BOT")) or name.lower() in ("bot", "ubottu", "ubotu")
