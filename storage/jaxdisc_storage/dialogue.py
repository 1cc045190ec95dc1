"""A dialogue, and its record form (STAC's, plus `split`)."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Any, TypeVar
from urllib.parse import quote

from msgspec import Struct
from msgspec.structs import force_setattr

from jaxdisc_storage.graphs import graph_of, graph_of_all

# Where a link came from: a person's label, the file's own reply field, or a parser's guess.
ORIGINS = LABEL, FILE, GUESS = "label", "file", "guess"

_Kind = TypeVar("_Kind")


def _value(*compared: str) -> Callable[[type[_Kind]], type[_Kind]]:
    """A dataclass that is equal by these fields. Units and links come by the million, so a `Struct` makes them."""
    key = attrgetter(*compared)

    def made(kind: Any) -> Any:
        kind.__eq__ = lambda self, other: key(self) == key(other) if type(other) is type(self) else NotImplemented
        kind.__ne__ = lambda self, other: not self == other  # noqa: SIM201
        kind.__hash__ = lambda self: hash(key(self))
        return dataclass(kind, init=False, repr=False, eq=False, match_args=False)

    return made


@_value("speaker", "text", "time", "source_id")
class Unit(Struct, frozen=True, gc=False):
    """An elementary discourse unit: a clause, or a whole utterance.

    Attributes:
        speaker: Who says it.
        text: What is said.
        time: When, as the file wrote it.
        source_id: The line or message of the file that it came from.
        at: What `time` was read as: ISO 8601 (a bare clock where the file has no dates), or seconds into a recording.
            Two units are equal whatever it is.
        bot: Whether the file says that a program wrote it. Two units are equal whatever it is.
    """

    speaker: str
    text: str
    time: str | float | None = None
    source_id: str | None = None
    at: str | float | None = None
    bot: bool = False


@_value("parent", "dependent", "type", "confidence")
class Link(Struct, frozen=True, gc=False):
    """Unit `dependent` answers, continues or comments on unit `parent`. Units count from 0.

    Attributes:
        parent: The link's source, usually the earlier unit.
        dependent: The unit that hangs from it.
        type: The relation's name, such as "Question_answer_pair".
        confidence: Of a predicted link: the chance that it is right, from 0 to 1.
        origin: "label", "file" (a reply that the platform recorded) or "guess". Where it is not given, a link with a
            confidence is a guess, and any other a label. Two links are equal whatever it is.
    """

    parent: int
    dependent: int
    type: str | None = None
    confidence: float | None = None
    origin: str = ""

    def __post_init__(self) -> None:
        if not self.origin:
            force_setattr(self, "origin", LABEL if self.confidence is None else GUESS)


@dataclass(frozen=True, slots=True, repr=False)
class Dialogue:
    """Units and their links.

    Attributes:
        id: Its name within its split.
        split: Such as "train", "dev" or "test".
        units: In the order in which they were said.
        links: None where nobody labelled them; empty where it is known that there are none.
        labelled: The dependents whose parents are known, be they none, where that is not all of them. A parser's
            output has only those that it was given.
        url_template: The web address of its messages, in which `{id}` stands for a unit's `source_id`, and `{digits}`
            for that without its dots. Two dialogues are equal whatever it is.
        outside_replies: For each reply to a message that its file lacks, the ids of both. No record keeps them.

    Example:
        >>> Dialogue("lunch", "dev", (Unit("Mara", "noon?"), Unit("Tobi", "yes")), links=(Link(0, 1),))
        <Dialogue 'dev/lunch': 2 units, 1 links>
    """

    id: str
    split: str
    units: tuple[Unit, ...]
    links: tuple[Link, ...] | None = None
    labelled: tuple[int, ...] | None = None
    url_template: str | None = field(default=None, compare=False, kw_only=True)
    outside_replies: tuple[tuple[str, str], ...] = field(default=(), compare=False, kw_only=True)

    @property
    def key(self) -> str:
        """`split/id`: ids alone repeat across splits."""
        return f"{self.split}/{self.id}"

    @property
    def labelled_units(self) -> set[int]:
        """The dependents whose parents are known. Only their links count, predicted and gold alike."""
        if self.links is None:
            return set()
        guessed = {link.dependent for link in self.links if link.origin == GUESS}
        if self.labelled is not None:
            return set(self.labelled) - guessed
        if guessed:  # then the lack of a link is a guess too
            return {link.dependent for link in self.links} - guessed
        return set(range(len(self.units)))

    def url(self, unit: Unit) -> str | None:
        """Where one of its messages is on the web.

        Args:
            unit: One of `units`.

        Returns:
            An address that starts with `https://`, or None where the file gives none.
        """
        if not (unit.source_id and self.url_template and self.url_template.startswith("https://")):
            return None
        id = quote(unit.source_id, safe="")
        return self.url_template.replace("{id}", id).replace("{digits}", id.replace(".", ""))

    def with_guesses(self, links: Iterable[Link]) -> Dialogue:
        """The dialogue as a parser gives it back.

        Args:
            links: The parser's, in place of the dialogue's own.

        Returns:
            A dialogue in which no unit's parents are known.
        """
        return replace(self, links=tuple(links), labelled=())

    def __repr__(self) -> str:
        links = "unlabelled" if self.links is None else f"{len(self.links)} links"
        return f"<Dialogue {self.key!r}: {len(self.units)} units, {links}>"

    def _repr_svg_(self) -> str | None:
        """A notebook shows the links as arcs, once jaxdisc is in use. The store itself cannot draw."""
        jaxdisc = sys.modules.get("jaxdisc")
        return None if jaxdisc is None else str(jaxdisc.draw(self))

    def to_frame(self) -> Any:
        """A DataFrame with a row for each unit and parent, as `jaxdisc.to_frame` gives it. It needs pandas."""
        return Dialogues([self]).to_frame()

    def to_networkx(self) -> Any:
        """The dialogue as a graph. It needs networkx.

        Returns:
            A `DiGraph` with a node for each unit's number, and an edge from each parent to its dependent. Both have the
            fields of their `Unit` or `Link` that are not None. A pair that is linked under two types has "one|other".
        """
        return graph_of(self)

    def to_record(self) -> dict[str, Any]:
        """The JSON record that corpus files and stores hold.

        Returns:
            `id`, `split` and `edus`, with `relations`, `labelled` and `url_template` where they are known.
        """
        record: dict[str, Any] = {"id": self.id, "split": self.split, "edus": list(map(_unit_record, self.units))}
        if self.links is not None:
            record["relations"] = list(map(_link_record, self.links))
        if self.labelled is not None:
            record["labelled"] = list(self.labelled)
        if self.url_template is not None:
            record["url_template"] = self.url_template
        return record

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Dialogue:
        """The inverse of `to_record`. It checks nothing: people's files go through `read_corpus`.

        Args:
            record: As `to_record` gives it.

        Returns:
            The dialogue.
        """
        units = tuple(
            Unit(u["speaker"], u["text"], u.get("time"), u.get("source_id"), u.get("at"), u.get("bot", False))
            for u in record["edus"]
        )
        links = record.get("relations")
        if links is not None:
            links = tuple(Link(k["x"], k["y"], k.get("type"), k.get("confidence"), k.get("origin")) for k in links)
        labelled = None if record.get("labelled") is None else tuple(record["labelled"])
        return cls(record["id"], record["split"], units, links, labelled, url_template=record.get("url_template"))


class Dialogues(list[Dialogue]):
    """A list that is also a table and a graph."""

    def to_frame(self) -> Any:
        """A DataFrame with a row for each unit and parent, as `jaxdisc.to_frame` gives it. It needs pandas."""
        if (jaxdisc := sys.modules.get("jaxdisc")) is None:  # the store itself knows no threads
            raise ImportError("`to_frame` of dialogues is jaxdisc's: import jaxdisc first.")
        return jaxdisc.to_frame(self)

    def to_networkx(self) -> Any:
        """One graph of them all, as `Dialogue.to_networkx`, but whose nodes are (`split/id`, the unit's number)."""
        return graph_of_all(self)


def _unit_record(unit: Unit) -> dict[str, Any]:
    record: dict[str, Any] = {"speaker": unit.speaker, "text": unit.text}
    if unit.time is not None:
        record["time"] = unit.time
    if unit.at is not None:
        record["at"] = unit.at
    if unit.source_id is not None:
        record["source_id"] = unit.source_id
    if unit.bot:
        record["bot"] = True
    return record


def _link_record(link: Link) -> dict[str, Any]:
    record: dict[str, Any] = {"x": link.parent, "y": link.dependent}
    if link.type is not None:
        record["type"] = link.type
    if link.confidence is not None:
        record["confidence"] = link.confidence
    if link.origin != (LABEL if link.confidence is None else GUESS):
        record["origin"] = link.origin
    return record
