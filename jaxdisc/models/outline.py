"""What a run needs to know of a model beside its traced functions. With those kept, it need not import Flax."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from jaxdisc.import_lock import IMPORTING

if TYPE_CHECKING:
    import jax

    from jaxdisc.models.network import Network

Weights = Mapping[str, Any]  # arrays, each by its `Tensor`'s first name


class Tensor(NamedTuple):
    names: tuple[str, ...]  # in checkpoints, the first that is found; {} is the layer's number
    shape: tuple[int, ...]
    narrow: bool  # whether it is held in the products' precision, and not always in float32

    @property
    def layered(self) -> bool:
        """Whether every layer has one."""
        return "{}" in self.names[0]


class Outline(NamedTuple):
    causal: bool
    max_tokens: int
    prefixes: tuple[str, ...]  # that a task's model puts before the tensors' names
    reaches: tuple[int | None, ...]  # how many tokens away each layer can attend
    tensors: tuple[Tensor, ...]
    tokens: Tensor  # the one of them that is the tokens' table


class Definition(NamedTuple):
    """All that decides what a model computes from its weights."""

    config: str  # as JSON
    precision: str

    def network(self, weights: Weights) -> Network:
        """One of a single layer, in which these weights are set. It is for tracing."""
        with IMPORTING:
            from jaxdisc.models.families import network_of

        return network_of(self, weights)


def in_reach(positions: jax.Array, reach: int | None) -> jax.Array | bool:
    """Which pairs of tokens are near enough for a layer's attention, as (rows, queries, keys)."""
    return True if reach is None else abs(positions[:, :, None] - positions[:, None, :]) <= reach
