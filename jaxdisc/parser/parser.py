"""A parser: its stages, how their chart is read, and its card."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from jaxdisc import defaults
from jaxdisc.parser import file
from jaxdisc.parser.batch import Batch
from jaxdisc.parser.chart import Chart, Stage
from jaxdisc.parser.decode import Calibration
from jaxdisc.parser.features.attention import Attention
from jaxdisc.parser.features.band import Means
from jaxdisc.parser.features.own_cues import OwnCues, checked_cues
from jaxdisc.parser.features.shortlist import Rule
from jaxdisc.parser.stages import heads, ranker, two_pass
from jaxdisc.printing import Block, Printed, Table, figure
from jaxdisc.wording import counted
from jaxdisc_storage import Dialogue, Identity, InputError
from jaxdisc_storage.extras import frame

READY = Path(__file__).with_name("ready")  # the folder of the parsers that ship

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
_HASHED_UNITS = 20  # that stand for a dialogue
_LEAST_CHARACTERS = 40  # two shorter dialogues may be the same by chance
_CURE = f"Give a file that `jaxdisc fit` wrote, or a ready parser: {', '.join(defaults.PARSERS)}."


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Parser(Printed):
    """What `fit` and `load_parser` return, and `parse`, `threads`, `report` and `Live` take. It prints its card.

    Attributes:
        own_stages: Those that follow the stages of `start`.
        calibration: How the last stage's chart is read.
        start: The base parser, whose chart it builds on. Its file holds that too.
        name: A ready parser's. None for others.
        types: The relation types that it knows.
        notes: Sentences about it, such as a licence.
        shows_notes: Whether they are shown whenever it is used.
        bfloat16: Whether its model runs in that precision, where the processor has it.
        learnt: Short hashes of the dialogues that its own stages learnt from. None where its file does not say.
        dialogues, links: How many labelled ones `fit` had.
        scores: Cross-validated by `fit`, in percent, of `last`, `rule`, `cues` and `full`.
        start_scores: Those of `start` itself, on the same labels.
        heads: The `layer`, `head` and `share` of those with most weight, and their `model` where there are several.
        label_next: The ids of the dialogues that it is least sure of. A file does not hold them.
        cues_only: The parser of the table's row "cues only". A file does not hold it.
    """

    own_stages: tuple[Stage, ...]
    calibration: Calibration = Calibration()  # noqa: RUF009
    start: Parser | None = None
    name: str | None = None
    types: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    shows_notes: bool = True
    bfloat16: bool = False
    learnt: str | None = None
    dialogues: int = 0
    links: int = 0
    scores: dict[str, dict[str, float | None]] = field(default_factory=dict)
    start_scores: dict[str, float | None] | None = None
    heads: Sequence[dict[str, Any]] = ()
    label_next: tuple[str, ...] = ()
    cues_only: Parser | None = None

    @cached_property
    def stages(self) -> tuple[Stage, ...]:
        """All of them, in the order in which they run."""
        return (*(self.start.stages if self.start else ()), *self.own_stages)

    @property
    def needs(self) -> tuple[Identity, ...]:
        """The models whose attention it reads. An earlier stage reads no others than the last that reads any."""
        return next((stage.needs for stage in reversed(self.stages) if stage.needs), ())

    @property
    def identity(self) -> Identity | None:
        """Of the attention that it reads, with the model's name and revision. None if it reads no model."""
        return self.needs[0] if self.needs else None

    @property
    def also(self) -> tuple[Identity, ...]:
        """The identities of the further models that it reads."""
        return self.needs[1:]

    @property
    def looks_ahead(self) -> bool:
        """Whether a later unit can change a link. `Live` takes a parser that does not."""
        return any(stage.looks_ahead for stage in self.stages)

    @property
    def reach(self) -> int:
        """How many units back it looks for a parent."""
        return self.stages[-1].reach

    @property
    def cue_names(self) -> tuple[str, ...]:
        """The cues of jaxdisc that its own stages read."""
        return tuple(name for stage in self.own_stages for name in stage.cue_names)

    @property
    def own_cue_names(self) -> tuple[str, ...]:
        """The user's own, whose functions `load_parser` asks for."""
        return tuple(getattr(self.stages[-1], "own_cues", ()))

    @property
    def own_share(self) -> float:
        """From 0 to 1, how far it goes by what it learnt rather than by `start`. Cross-validation chose it."""
        return getattr(self.stages[-1], "own_share", 1.0)

    @property
    def f1(self) -> float:
        """Its cross-validated link F1, in percent. 0 for a parser that `fit` did not make."""
        return self.scores.get("full" if self.needs else "cues", {}).get("f1") or 0.0

    def chart(self, batch: Batch, attention: Sequence[Attention] = ()) -> Chart:
        """Run the stages.

        Args:
            batch: Some stretches.
            attention: Theirs, for each model of `needs`.
        """
        chart = Chart.blank(batch.known)
        for stage in self.stages:
            chart = stage(batch, chart, attention)
        return chart

    def learnt_from(self, dialogues: Sequence[Dialogue]) -> list[Dialogue]:
        """Those of `dialogues` that it or its base parser is known to have learnt from."""
        hashes = set()
        parser: Parser | None = self
        while parser:
            hashes |= set((parser.learnt or "").split())
            parser = parser.start
        return [dialogue for dialogue in dialogues if hashes and hashes_of([dialogue]) in hashes]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the file that `load_parser` reads, whole or not at all."""
        file.write(path, self._saved(), _KINDS)

    def to_dict(self) -> dict[str, Any]:
        """What `jaxdisc fit --json` prints."""
        names = "f1 reach types dialogues links scores heads notes cue_names start_scores own_share own_cue_names"
        return {name: getattr(self, name) for name in names.split()} | {
            "last_f1": self.scores.get("last", {}).get("f1"),
            "identity": self.identity and asdict(self.identity),
            "also": list(map(asdict, self.also)),
            "start": self._start_name,
            "label_next": self.label_next,
        }

    def to_frame(self) -> Any:
        """A DataFrame of the scores that `fit` prints, with a row for each `parser`. It needs pandas."""
        scores = self.scores | {"start": self.start_scores}
        return frame(["parser", *_COLUMNS], [{"parser": name} | row for name in _LABELS if (row := scores.get(name))])

    def _saved(self) -> Parser:
        return replace(self, label_next=(), cues_only=None, start=self.start and self.start._saved())

    @property
    def _start_name(self) -> str | None:
        return None if self.start is None else "fitted" if self.start.scores else self.start.name

    def _blocks(self) -> list[Block]:
        models = " and ".join(identity.model for identity in self.needs) or "No model"
        if not self.scores:
            return [[models], self.notes]
        heading = f"Cross-validated on {counted(self.dialogues, 'dialogue')} with {counted(self.links, 'gold link')}"
        columns = [name for name in _COLUMNS if any(row.get(name) is not None for row in self.scores.values())]
        rows = [["parser", *(_COLUMNS[column] for column in columns)]]
        scores = self.scores | {"start": self.start_scores}
        for name, label in _LABELS.items():
            if row := scores.get(name):
                rows.append([label.format(start=self._start_name), *(figure(row[column]) for column in columns)])
        footer = []
        if self.start is not None:
            footer.append(f"Weight of your labels against the start, by cross-validation: {self.own_share:.0%}")
        if self.heads:
            form = "{model} " * bool(self.also) + "{layer}:{head} ({share:.1f}%)"
            heads = (form.format(**head) for head in self.heads[:_HEADS_SHOWN])
            footer.append(f"Heads with most weight: {', '.join(heads)}")
        if self.label_next:
            footer.append(f"Most worth labelling next: {', '.join(self.label_next)}")
        return [[models, heading], Table(rows, "<" + ">" * len(columns)), [*footer, *self.notes]]


_KINDS = {
    "parser": Parser,
    "calibration": Calibration,
    "identity": Identity,
    "ranker": ranker.Ranker,
    "ranker's weights": ranker.Weights,
    "rule": Rule,
    "heads": heads.Heads,
    "two passes": two_pass.TwoPass,
    "two passes' weights": two_pass.Weights,
    "means": Means,
}


def load_parser(parser: Parser | str | os.PathLike[str], *, cues: OwnCues | None = None) -> Parser:
    """Read a parser.

    Args:
        parser: A file that `fit` wrote, or the name of a ready parser: general, light, deep, stac or molweni. A file of
            that name goes before a ready parser.
        cues: The functions that `fit` was given as `cues`, by name. A file holds only their names.

    Returns:
        The parser, for `parse`, `threads`, `report` and `Live`.

    Example:
        jaxdisc.parse("sample", parser=jaxdisc.load_parser("stac"))
    """
    if not isinstance(parser, str | os.PathLike):
        if not hasattr(parser, "stages"):
            raise InputError(f"A {type(parser).__name__} is no parser. {_CURE}")
        return parser
    if Path(parser).is_file():
        return _read(parser, checked_cues(cues))
    if parser not in defaults.PARSERS:
        raise InputError(f"{parser}: no such parser. {_CURE}")
    return ready_parser(parser)


@cache
def ready_parser(name: str) -> Parser:
    """One that ships, whatever files have its name. It is read only once."""
    return _read(READY / f"{name}.parser", {})


def _read(path: str | os.PathLike[str], cues: OwnCues) -> Parser:
    def own_cue(name: str) -> Any:
        if name not in cues:
            raise InputError(
                f"{path} was fitted with the cue {name!r}, whose function it does not hold. "
                f"Give it in Python, as in jaxdisc.load_parser(path, cues={{{name!r}: function}})."
            )
        return cues[name]

    return file.read(path, _KINDS, own_cue, _CURE)


def hashes_of(dialogues: Iterable[Dialogue]) -> str:
    """As `Parser.learnt` has them: of each one's first texts, whatever their spacing, letter case and speakers."""
    texts = ("".join(" ".join(unit.text for unit in d.units[:_HASHED_UNITS]).casefold().split()) for d in dialogues)
    hashes = (hashlib.sha256(text.encode(errors="replace")) for text in texts if len(text) >= _LEAST_CHARACTERS)
    return " ".join(sorted({digest.hexdigest()[:12] for digest in hashes}))
