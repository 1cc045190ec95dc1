"""A fitted parser: what it holds and what it prints. And loading a parser of any kind."""

from __future__ import annotations

import logging
import os
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, overload

from jaxdisc import defaults
from jaxdisc.parser import container, file, general, light
from jaxdisc.parser.container import READY, Contents
from jaxdisc.parser.general import GeneralParser, load_general
from jaxdisc.parser.light import LightParser, load_light
from jaxdisc.parser.own_cues import OwnCues, checked_cues
from jaxdisc.printing import Block, Printed, Table, figure
from jaxdisc.wording import counted, printable, some
from jaxdisc_storage import Identity, InputError

_LABELS = {
    "last": "LAST",
    "rule": "question rule",
    "start": "start: {start}",
    "cues": "cues only",
    "full": "cues and attention",
}
_COLUMNS = {
    "f1": "F1",
    "f1_with_root": "with root links",
    "f1_with_type": "with types",
    "one_to_one": "threads: one-to-one",
    "vi": "VI",
    "adjusted_rand": "Rand",
    "exact_f1": "exact F1",
}
_HEADS_SHOWN = 5

_log = logging.getLogger("jaxdisc")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Parser(Printed):
    """What `fit` returns, and `parse` takes as `parser`. It prints its cross-validated scores.

    Attributes:
        identity: Of the attention that it reads, with the model's name and revision. None if it reads the cues alone.
        also: The identities of the further models that it reads.
        types: The relation types that it knows.
        dialogues, links: How many labelled ones it was fitted on.
        scores: Cross-validated, in percent, of `last`, `rule`, `cues` and `full`.
        heads: The `layer`, `head` and `share` of those with most weight, and their `model` where there are several.
        notes: Sentences that are shown whenever it is used, such as a licence.
        cue_names: The cues of jaxdisc that it reads.
        own_cue_names: The user's own, whose functions `load_parser` asks for.
        start: The parser that the fit started from, and whose chances it reads. Its file holds that too.
        start_scores: Those of `start` itself, on the same labels.
        own_share: From 0 to 1, how far it goes by what it learnt rather than by `start`. Cross-validation chose it.
        label_next: The ids of the dialogues that it is least sure of. A file does not hold them.
        cues_only: The parser of the table's row "cues only". A file does not hold it.
    """

    identity: Identity | None
    types: tuple[str, ...]
    dialogues: int
    links: int
    scores: dict[str, dict[str, float | None]]
    heads: list[dict[str, Any]]
    notes: tuple[str, ...] = ()
    cue_names: tuple[str, ...] = ()
    own_cue_names: tuple[str, ...] = ()
    also: tuple[Identity, ...] = ()
    start: AnyParser | None = None
    start_scores: dict[str, float | None] | None = None
    own_share: float = 1.0
    label_next: tuple[str, ...] = ()
    cues_only: Parser | None = None
    _arrays: file.Arrays = field(default=None)  # type: ignore[assignment]
    _own_cues: OwnCues = field(default_factory=dict)
    _words: tuple[int, ...] = ()  # their hashes
    _ready_name: str | None = None

    @property
    def reach(self) -> int:
        """How many units back it looks for a parent."""
        return len(self._arrays.means.attention)

    @property
    def f1(self) -> float:
        """Its cross-validated link F1, in percent."""
        return self.scores["full" if self.identity else "cues"]["f1"] or 0.0

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the file that `load_parser` reads, whole or not at all."""
        container.write(path, file.FORMAT, self._contents())

    def to_dict(self) -> dict[str, Any]:
        """What `jaxdisc fit --json` prints."""
        figures = {"f1": self.f1, "last_f1": self.scores["last"]["f1"], "reach": self.reach}
        return figures | self._facts() | {"start": self._start_kind, "label_next": self.label_next}

    @property
    def _start_kind(self) -> str | None:
        return next((kind for kind, class_ in _KINDS.items() if isinstance(self.start, class_)), None)

    def _facts(self) -> dict[str, Any]:
        names = ("types", "dialogues", "links", "scores", "heads", "notes", "cue_names", "start_scores", "own_share")
        models = {"identity": self.identity and asdict(self.identity), "also": list(map(asdict, self.also))}
        return models | {name: getattr(self, name) for name in (*names, "own_cue_names")}

    def _contents(self) -> Contents:
        facts = self._facts() | {"word_hashes": self._words}
        if self.start is None:
            return Contents(facts, self._arrays.named())
        contents = Contents(facts | {"start_kind": self._start_kind}, self._arrays.named())
        return contents.holding("start", self.start._contents())

    @classmethod
    def _of(cls, contents: Contents) -> Parser:
        kind = contents.facts.get("start_kind")
        start = None if kind is None else _KINDS[kind]._of(contents.held("start"))
        return cls(**file.facts_of(contents), start=start, _arrays=file.Arrays.of(contents.arrays))

    def _blocks(self) -> list[Block]:
        heading = f"Cross-validated on {counted(self.dialogues, 'dialogue')} with {counted(self.links, 'gold link')}"
        columns = [name for name in _COLUMNS if any(row.get(name) is not None for row in self.scores.values())]
        rows = [["parser", *(_COLUMNS[column] for column in columns)]]
        scores = self.scores | {"start": self.start_scores}
        for name, label in _LABELS.items():
            if row := scores.get(name):
                rows.append([label.format(start=self._start_kind), *(figure(row[column]) for column in columns)])
        footer = []
        if self.start is not None:
            footer.append(f"Weight of your labels against the start, by cross-validation: {self.own_share:.0%}")
        if self.heads:
            form = "{model} " * bool(self.also) + "{layer}:{head} ({share:.1f}%)"
            heads = (form.format(**head) for head in self.heads[:_HEADS_SHOWN])
            footer.append(f"Heads with most weight: {', '.join(heads)}")
        if self.label_next:
            footer.append(f"Most worth labelling next: {', '.join(self.label_next)}")
        models = " and ".join(identity.model for identity in (self.identity, *self.also) if identity)
        return [
            [models or "No model", heading],
            Table(rows, "<" + ">" * len(columns)),
            [*footer, *self.notes],
        ]


AnyParser = Parser | LightParser | GeneralParser
_KINDS: dict[str, type[AnyParser]] = {"fitted": Parser, "light": LightParser, "general": GeneralParser}


@overload
def load_parser(parser: Literal["light"] | LightParser) -> LightParser: ...  # type: ignore[overload-overlap]
@overload
def load_parser(parser: Literal["general"] | GeneralParser) -> GeneralParser: ...  # type: ignore[overload-overlap]
@overload
def load_parser(parser: Parser | str | os.PathLike[str], *, cues: OwnCues | None = None) -> Parser: ...
@overload
def load_parser(parser: AnyParser | str | os.PathLike[str], *, cues: OwnCues | None = None) -> AnyParser: ...
def load_parser(parser: AnyParser | str | os.PathLike[str], *, cues: OwnCues | None = None) -> AnyParser:
    """Read a parser.

    Args:
        parser: A file that `fit` wrote, or the name of a ready parser: general, light, stac or molweni. A file of
            that name goes before a ready parser.
        cues: The functions that `fit` was given as `cues`, by name. A file holds only their names.

    Returns:
        The parser, for `parse`, `threads` and `report`.

    Example:
        jaxdisc.parse("sample", parser=jaxdisc.load_parser("stac"))
    """
    if isinstance(parser, AnyParser):
        return parser
    if Path(parser).is_file():
        return _with_own_cues(_read(Path(parser)), checked_cues(cues), parser)
    if parser not in defaults.PARSERS:
        raise InputError(f"{parser}: no such parser. {file.FORMAT.cure}")
    if parser == "light":
        return load_light()
    if parser == "general":
        return load_general()
    return replace(container.read(READY / f"{parser}.parser", file.FORMAT, Parser._of), _ready_name=str(parser))


def ready_name(parser: AnyParser) -> str | None:
    """None unless it is one of the parsers that ship."""
    if isinstance(parser, LightParser):
        return "light" if parser is load_light() else None
    if isinstance(parser, GeneralParser):
        return "general" if parser is load_general() else None
    return parser._ready_name


def _read(path: Path) -> AnyParser:
    if container.has_format(path, light.FORMAT):
        return load_light(path)
    if container.has_format(path, general.FORMAT):
        return general.read_general(path)
    return container.read(path, file.FORMAT, Parser._of)


def _with_own_cues(parser: AnyParser, cues: OwnCues, path: str | os.PathLike[str]) -> AnyParser:
    """Its start may have some too."""
    if not isinstance(parser, Parser):
        return parser
    if missing := [name for name in parser.own_cue_names if name not in cues]:
        raise InputError(
            f"{path} was fitted with cues whose functions it does not hold: {some(missing, most=20)}. "
            f"Give them in Python, as in jaxdisc.load_parser(path, cues={{{missing[0]!r}: function}})."
        )
    start = parser.start and _with_own_cues(parser.start, cues, path)
    return replace(parser, start=start, _own_cues={name: cues[name] for name in parser.own_cue_names})


def show_notes(parser: AnyParser) -> None:
    """Those of a fitted parser, which may restrict its use. Those of `light` and `general` do not."""
    if isinstance(parser, Parser):
        for note in parser.notes:
            _log.info("%s", printable(note))
