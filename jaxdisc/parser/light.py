"""`light`, the ready parser that needs no model and looks only backward."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from jaxdisc.corpus.notices import is_notice
from jaxdisc.parser import container
from jaxdisc.parser.container import READY, Contents, Format
from jaxdisc.parser.history import REACH, History, Vocabulary
from jaxdisc.parser.light_cues import CANDIDATES, CUE_NAMES, Inputs, inputs_of
from jaxdisc.parser.light_scorer import Weights, choose, exact, log_chances, score
from jaxdisc_storage import Dialogue, InputError, Link, Unit

FORMAT = Format("jaxdisc_light_parser", 1, "a light parser", "Copy it again.")
_BLOCK = 256  # units scored at once: their arrays stay in the processor's cache
LEAST_LOG_CHANCE = -12


class Ranking(NamedTuple):
    """What a ready parser makes of every candidate link of a dialogue. Its rows are the units that are no notices."""

    messages: np.ndarray  # (rows,): their indices in the dialogue
    facts: np.ndarray  # (rows,) of `history.ROW`
    inputs: Inputs
    log_chances: np.ndarray  # (rows, CANDIDATES + 1), the last being no parent
    hidden: np.ndarray  # (rows, CANDIDATES, width)

    def ends(self, rows: np.ndarray, columns: np.ndarray) -> tuple[list[int], list[int]]:
        """Those candidate links' parents and dependents, as indices in the dialogue."""
        parents = self.messages[self.inputs.parents[rows, columns]]
        return parents.tolist(), self.messages[rows].tolist()


def floored(logits: np.ndarray, temperature: float) -> np.ndarray:
    """As a `Ranking` holds them: no link is ruled out for a scorer that builds on it."""
    return np.maximum(log_chances(logits, temperature), LEAST_LOG_CHANCE).astype(np.float32)


@dataclass(frozen=True, eq=False, repr=False)
class LightParser:
    """Gives each unit one parent or none, from cues and words of that unit and the ones before it."""

    words: tuple[str, ...]  # its vocabulary, commonest first
    weights: Weights
    temperature: float = 1.0  # divides the logits, to calibrate the confidences
    sources: tuple[Mapping[str, str], ...] = ()  # the corpora that it learnt from: name, licence, credit
    notes: tuple[str, ...] = ()
    identity = None  # as a `Parser` has where it reads no attention

    def __repr__(self) -> str:
        return f"<LightParser: {len(self.words):,} words, {sum(matrix.size for matrix in self.weights):,} weights>"

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.words)

    @ThreadpoolController().wrap(limits=1)  # the products are small: more threads only spin
    def parse(self, dialogue: Dialogue) -> Dialogue:
        """Link a dialogue of any length, a block of units at a time.

        Args:
            dialogue: Its own links are not read.

        Returns:
            The dialogue with at most one link to each unit, in the order of the units and without types.
        """
        cursor = Cursor(self)
        links = []
        for start in range(0, len(dialogue.units), _BLOCK):
            for unit, (parent, confidence) in enumerate(cursor.advance(dialogue.units[start : start + _BLOCK]), start):
                if parent is not None:
                    links.append(Link(parent, unit, None, confidence))
        return replace(dialogue, links=tuple(links), labelled=None)

    def rank(self, dialogue: Dialogue) -> Ranking | None:
        """All of a dialogue at once, for a parser that builds on this one. None if it has only notices."""
        messages = [index for index, unit in enumerate(dialogue.units) if not is_notice(unit)]
        if not messages:
            return None
        window = History(self.vocabulary).extend(dialogue.units[index] for index in messages)
        inputs = inputs_of(window)
        logits, hidden = score(np, self.weights, inputs, exact)
        return Ranking(np.array(messages), window.rows, inputs, floored(logits, self.temperature), hidden)

    def linked(self, dialogue: Dialogue, ranking: Ranking | None) -> Dialogue:
        """The links that `parse` gives, from the dialogue's ranking and without confidences."""
        if ranking is None:
            return replace(dialogue, links=(), labelled=None)
        best, _ = choose(ranking.log_chances * self.temperature, self.temperature)
        rows = np.flatnonzero(best < CANDIDATES)
        links = map(Link, *ranking.ends(rows, best[rows]))
        return replace(dialogue, links=tuple(links), labelled=None)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the file that `load_light` reads. docs/light.md describes it."""
        container.write(path, FORMAT, self._contents())

    def _contents(self) -> Contents:
        facts = {
            "cues": CUE_NAMES,
            "words": self.words,
            "temperature": self.temperature,
            "sources": self.sources,
            "notes": self.notes,
        }
        return Contents(facts, self.weights._asdict())

    @classmethod
    def _of(cls, contents: Contents) -> "LightParser":
        facts, arrays = contents
        if facts["cues"] != CUE_NAMES:
            raise container.UnknownCueError("other cues")
        return cls(
            words=tuple(facts["words"]),
            weights=Weights(*(arrays[name] for name in Weights._fields)),
            temperature=facts["temperature"],
            sources=tuple(facts["sources"]),
            notes=tuple(facts["notes"]),
        )


class Cursor:
    """A parser's place in a log that it reads piece by piece."""

    def __init__(self, parser: LightParser) -> None:
        self._parser = parser
        self._history = History(parser.vocabulary)
        self.count = 0  # of the units so far
        self._indices: list[int] = []  # in the log, of the units within reach; notices are not among them

    def resume(self, recent: Mapping[int, Unit], count: int) -> None:
        """Start after `count` units. `recent` has by index the last `HORIZON` of them that are no notices."""
        if recent:
            self._history.extend(recent.values())
        self._indices = list(recent)
        self.count = count

    def advance(self, units: Sequence[Unit]) -> list[tuple[int | None, float]]:
        """For each of the next units, its parent's index in the log or None, and the chance that this is right."""
        choices: list[tuple[int | None, float]] = [(None, 1.0)] * len(units)
        messages = [place for place, unit in enumerate(units) if not is_notice(unit)]
        if messages:
            inputs = inputs_of(self._history.extend([units[place] for place in messages]))
            self._indices = self._indices[-REACH:] + [self.count + place for place in messages]
            for place, (row, chance) in zip(messages, self._choose(inputs), strict=True):
                choices[place] = (None if row < 0 else self._indices[row], chance)
        self.count += len(units)
        return choices

    def _choose(self, inputs: Inputs) -> Iterator[tuple[int, float]]:
        """Each dependent's likeliest parent as a row of the window, -1 being none, and its chance."""
        scores = score(np, self._parser.weights, _narrowed(inputs) if len(inputs.parents) == 1 else inputs, exact)
        best, chances = choose(scores.logits, self._parser.temperature)
        rows = np.where(best < CANDIDATES, inputs.parents[np.arange(len(best)), best % CANDIDATES], -1)
        return zip(rows.tolist(), chances.tolist(), strict=True)


def _narrowed(inputs: Inputs) -> Inputs:
    """For one dependent, without the units that are not its candidates."""
    rows = np.concatenate([inputs.dependents, inputs.parents[0]])
    places = np.arange(len(rows))
    return inputs._replace(
        words=inputs.words[rows], unit_cues=inputs.unit_cues[rows], dependents=places[:1], parents=places[None, 1:]
    )


def load_light(path: str | os.PathLike[str] | None = None) -> LightParser:
    """Read a light parser.

    Args:
        path: A file that `LightParser.save` wrote. With none, the ready parser, which is read only once.

    Raises:
        InputError: The file is missing, damaged, of another kind, or of a later jaxdisc.
    """
    if path is None:
        return _ready()
    if not Path(path).is_file():
        raise InputError(f"{path}: no such parser. Give a light parser's file, or none for the ready one.")
    return container.read(path, FORMAT, LightParser._of)


@cache
def _ready() -> LightParser:
    return load_light(READY / "light.parser")
