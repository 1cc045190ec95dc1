"""The root group's attributes: what built a store, and the files that make it up."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from jaxdisc_storage.documents import MAX_DOCUMENT, attribute, breach, digest, group, parse
from jaxdisc_storage.errors import DamageError, StoreError

FORMAT_VERSION = 2
ATTRIBUTE = "jaxdisc"
PARTS = "parts"
OVERLAP = 0.5  # of windows: the default, the most, and that of every store of version 1
OMISSIBLE = ("texts", "speakers", "vectors")
_SETTINGS = ("template", "precision", "window", "overlap", "causal", "start_token", "heads", "vector_layer")

Listed = dict[str, Any]  # a file's size and sha256; a shard's crc32c; in an HDF5 file, its offset


@dataclass(frozen=True)
class Identity:
    """All that decides a store's values, besides the dialogues.

    Attributes:
        model, revision: The Hub name and commit, or a folder's name and None. They are never compared, since the
            same weights may go by several names.
        weights: A digest of the whole model's weights, whichever layers ran.
        template: How the model saw a unit.
        precision: Of the model's products.
        window: The most tokens that it read at once.
        causal: Whether no unit attends to a later one.
        layers: The model's numbers of the layers that are held.
        heads: In each layer.
        vector_layer: Whose input the units' vectors pool; None without vectors.
        partial_weights: Where the model stopped early, a digest of the layers that ran. Some stores and parsers
            have that digest as `weights`, and are known by it.
        start_token: Whether a causal model first read the start token that its tokenizer adds. Always false for
            other models, which read all that their tokenizer adds.
        overlap: The share of a window's tokens that the next window of a long dialogue reads again.
    """

    model: str
    revision: str | None
    weights: str
    template: str
    precision: str
    window: int
    causal: bool
    layers: tuple[int, ...]
    heads: int
    vector_layer: int | None = None
    partial_weights: str | None = field(default=None, compare=False, repr=False)
    start_token: bool = False
    overlap: float = OVERLAP

    def differences(self, other: Identity) -> list[str]:
        """Why values built with `other` may not join these, in words; empty if they may."""
        digests = {self.weights, self.partial_weights or self.weights}
        same_weights = not digests.isdisjoint([other.weights, other.partial_weights])
        if self.layers != other.layers and (same_weights or self.model == other.model):
            return [f"layers {spelt(self.layers)}, not {spelt(other.layers)}"]
        if not same_weights:
            return [f"model {self.model} (weights {self.weights[:8]}), not {other.model} ({other.weights[:8]})"]
        return [
            f"{name} {getattr(self, name)!r}, not {getattr(other, name)!r}"
            for name in _SETTINGS
            if getattr(self, name) != getattr(other, name)
        ]


@dataclass(frozen=True)
class Packing:
    """What `pack` did to the values, and the terms that they travel under."""

    float16: bool = False
    omitted: tuple[str, ...] = ()
    licence: str | None = field(default=None, compare=False)
    credit: str | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return ", ".join(["float16" if self.float16 else "float32", *(f"no {name}" for name in self.omitted)])


@dataclass(frozen=True)
class Shard:
    """Which stretch of a corpus a store holds."""

    index: int
    count: int
    corpus: str  # the digest of all its ids

    def __str__(self) -> str:
        return f"shard {self.index}/{self.count} of the corpus {self.corpus[:8]}"


@dataclass(frozen=True)
class PartEntry:
    """A committed part."""

    name: str
    position: int  # of its first dialogue, in corpus order
    ids: list[str]
    files: dict[str, Listed]  # by path within the part
    libraries: dict[str, str]


@dataclass(frozen=True)
class Manifest:
    identity: Identity
    parts: tuple[PartEntry, ...] = ()
    complete: bool = False
    packing: Packing = field(default_factory=Packing)
    shard: Shard | None = None
    version: int = FORMAT_VERSION  # that it was read in; it is written in the newest

    @property
    def size(self) -> int:
        """The bytes of its parts."""
        return sum(file["size"] for entry in self.parts for file in entry.files.values())

    def differences(self, other: Manifest) -> list[str]:
        """Why the parts of `other` may not join these, in words."""
        if self.packing != other.packing:
            return [f"the packing ({self.packing}), not ({other.packing})"]
        return self.identity.differences(other.identity)

    def to_document(self) -> dict[str, Any]:
        """One that could not be read back is refused."""
        body: dict[str, Any] = asdict(self) | {"version": FORMAT_VERSION}
        if partial_weights := body["identity"].pop("partial_weights"):
            body["partial_weights"] = partial_weights
        body["checksum"] = digest(body)
        document = group(**{ATTRIBUTE: body})
        if len(json.dumps(document, indent=1)) >= MAX_DOCUMENT:
            raise StoreError(f"The manifest would pass its limit of {MAX_DOCUMENT >> 20} MiB. Keep several stores.")
        if reason := breach("manifest", body):
            raise StoreError(f"No store can be written with these settings: {reason}. Correct them.")
        return document


def spelt(layers: Sequence[int]) -> str:
    return f"{layers[0]}-{layers[-1]}" if layers[-1] - layers[0] + 1 == len(layers) else ",".join(map(str, layers))


def parse_manifest(data: bytes, file: str) -> Manifest | None:
    """None for a Zarr node that has no manifest."""
    body = attribute(parse(data, file), ATTRIBUTE)
    if body is None:
        return None
    if isinstance(body, dict) and isinstance(version := body.get("version"), int) and version > FORMAT_VERSION:
        raise StoreError(
            f"{file} has format version {version}, and this jaxdisc reads up to {FORMAT_VERSION}. Upgrade jaxdisc."
        )
    if reason := breach("manifest", body) or _inconsistency(body):
        raise DamageError(file, reason)
    identity = body["identity"]
    packing = body.get("packing", {})
    shard = body.get("shard")
    return Manifest(
        Identity(**identity | {"layers": tuple(identity["layers"])}, partial_weights=body.get("partial_weights")),
        tuple(PartEntry(**part) for part in body["parts"]),
        body["complete"],
        Packing(**packing | {"omitted": tuple(packing.get("omitted", ()))}),
        shard and Shard(**shard),
        body["version"],
    )


def _inconsistency(body: dict[str, Any]) -> str | None:
    """What a schema cannot say."""
    if body.pop("checksum") != digest(body):
        return "its checksum does not match"
    layers, shard = body["identity"]["layers"], body.get("shard")
    if layers != sorted(set(layers)):
        return "its layers do not ascend"
    if shard and shard["index"] >= shard["count"]:
        return "its shard's index is beyond the count"
    for names in ([part["name"] for part in body["parts"]], [id for part in body["parts"] for id in part["ids"]]):
        if len(set(names)) < len(names):
            return "it lists a part or a dialogue twice"
    return None
