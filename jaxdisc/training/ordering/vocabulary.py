"""Sparing a step the vocabulary: word embeddings that are frozen, and a softmax over a few tokens."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
from flax import nnx
from jax.typing import DTypeLike

from jaxdisc.models.bart_seq2seq import Bart
from jaxdisc.models.products import product


class Frozen(nnx.Variable):
    """Not trained."""


class FrozenWords(nnx.Module):
    """An embedding in which only the rows of `ids` are parameters, so the rest has no gradient and no Adam state."""

    def __init__(self, table: jax.Array, ids: Sequence[int]) -> None:
        self.ids = tuple(ids)
        self.words = Frozen(table)
        self.trained = nnx.Param(table[jnp.array(self.ids)])

    def __call__(self, tokens: jax.Array) -> jax.Array:
        """(tokens,) to (tokens, size)."""
        matches = one_of(tokens, self.ids)
        trained = self.trained[matches.argmax(axis=1)]
        return jnp.where(matches.any(axis=1, keepdims=True), trained, self.words[tokens])

    def whole(self) -> nnx.Embed:
        """As an ordinary embedding, in a copy of the table."""
        table = self.words[...].at[jnp.array(self.ids)].set(self.trained[...])
        return nnx.Embed(*table.shape, embedding_init=lambda *_: table, rngs=nnx.Rngs(0))


def with_frozen_words(network: Bart, trained_ids: Sequence[int]) -> Bart:
    """A network that shares the weights of this one."""
    network = nnx.merge(*nnx.split(network))
    network.encoder.tokens = FrozenWords(network.encoder.tokens.embedding[...], trained_ids)  # type: ignore[assignment]
    return network


def with_whole_embedding(network: Bart) -> Bart:
    """The inverse of `with_frozen_words`, in place."""
    if isinstance(tokens := network.encoder.tokens, FrozenWords):
        network.encoder.tokens = tokens.whole()
    return network


def logits(
    tokens: nnx.Embed | FrozenWords, bias: jax.Array, x: jax.Array, among: Sequence[int] | None, dtype: DTypeLike
) -> jax.Array:
    """Of the decoder's output, for the tokens `among` or for all, as (rows · width, tokens)."""
    if among is not None:
        ids = jnp.array(among)
        return product("td,vd->tv", x, tokens(ids), dtype) + bias[:, ids]
    if not isinstance(tokens, FrozenWords):
        return product("td,vd->tv", x, tokens.embedding[...], dtype) + bias
    of_words = product("td,vd->tv", x, tokens.words[...], dtype) + bias
    return of_words.at[:, jnp.array(tokens.ids)].set(logits(tokens, bias, x, tokens.ids, dtype))


def one_of(tokens: jax.Array, ids: Sequence[int]) -> jax.Array:
    """Which of `ids` each token is, as (tokens, ids) of booleans."""
    return tokens[:, None] == jnp.array(ids)[None, :]
