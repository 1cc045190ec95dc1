"""All of BART or LED, over packed rows: the encoder's output, the decoder, and the logits.

Each layer is a call of a compiled function, and so is its gradient. The loop over them is Python's.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, wraps
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jax.typing import DTypeLike

from jaxdisc.models import bart
from jaxdisc.models.dropout import Dropout
from jaxdisc.models.layers import Dtypes, repeated
from jaxdisc.models.network import Layer, Options, WeightNames
from jaxdisc.models.outline import in_reach
from jaxdisc.models.post_norm import Attention, FeedForward, Shape
from jaxdisc.models.products import product

OPTIONS: Options = {"tie_word_embeddings": (True,), "encoder_layerdrop": (0.0,), "decoder_layerdrop": (0.0,)}

Memory = tuple[jax.Array, jax.Array]  # keys and values, each (rows, width, heads, depth)


def weight_names(family: type[bart.BartEncoder]) -> WeightNames:
    return {
        **{f"encoder.{module}": names for module, names in family.WEIGHT_NAMES.items()},
        "encoder.tokens": ("shared", *family.WEIGHT_NAMES["tokens"]),
        **bart.stack_names("decoder"),
        **bart.attention_names("layers.cross_attention", "decoder.layers.{}.encoder_attn"),
    }


class Tokens(NamedTuple):
    """Several examples a row. Each field is (rows, width)."""

    ids: Any
    positions: Any
    examples: Any  # -1 for padding
    keys: Any = None  # for dropout; None turns it off


class Settings(NamedTuple):
    """What a layer is compiled for, beside its shapes."""

    dtype: DTypeLike  # of the products
    remat: bool  # compute its activations again for the gradient, instead of keeping them
    rates: tuple[float, float, float]  # of `Dropout`


class LogitBias(nnx.Variable):
    """Not trained."""


class DecoderLayer(nnx.Module):
    def __init__(self, shape: Shape, dtypes: Dtypes, rngs: nnx.Rngs) -> None:
        self.attention = Attention(shape, dtypes, rngs)
        self.cross_attention = Attention(shape, dtypes, rngs)
        self.feed_forward = FeedForward(shape, dtypes, rngs)


class Bart(nnx.Module):
    """The encoder that the attention pass runs, with the decoder that fine-tuning needs."""

    def __init__(
        self, family: type[bart.BartEncoder], config: Any, dtypes: Dtypes, remat: bool, rngs: nnx.Rngs
    ) -> None:
        self.dtype = dtypes.products
        self.settings = Settings(
            self.dtype, remat, (config.dropout, config.activation_dropout, config.attention_dropout)
        )
        self.encoder = family(config, config.encoder_layers, dtypes, rngs)
        self.embedding = family.embedding_of(config, "decoder", rngs)
        self.layers = repeated(config.decoder_layers, DecoderLayer(bart.shape_of(config, "decoder"), dtypes, rngs))
        self.logit_bias = LogitBias(jnp.zeros((1, config.vocab_size)))

    def __call__(self, source: Tokens, target: Tokens) -> jax.Array:
        """The logits after each token of `target`, as (rows · width, vocabulary)."""
        output, _ = self.decode(target, source, self.encode(source))
        return self.logits(output)

    def encode(self, source: Tokens) -> list[Memory]:
        """What each layer of the decoder attends to."""
        x = _embed(self.settings, self.encoder.tokens, self.encoder.embedding, source)
        for number, layer in enumerate(self.encoder.layers):
            x = _encoder_layer(self.settings, layer, number, x, source, self.encoder.reaches[number])
        return [_memory(self.settings, layer.cross_attention, x, source) for layer in self.layers]

    def decode(
        self,
        target: Tokens,
        source: Tokens,
        memory: Sequence[Memory],
        past: tuple[Sequence[Memory], Tokens, jax.Array] | None = None,
    ) -> tuple[jax.Array, list[Memory | None]]:
        """The decoder's output for `target`.

        To go a token at a time, give `past`: each layer's own keys and values, the tokens that they stand for, and
        where among them each token of `target` goes. The updated keys and values are returned.
        """
        x = _embed(self.settings, self.encoder.tokens, self.embedding, target)
        updated = []
        for number, layer in enumerate(self.layers):
            own_past = past and (past[0][number], *past[1:])
            x, own = _decoder_layer(self.settings, layer, number, x, target, source, memory[number], own_past)
            updated.append(own)
        return x, updated

    def logits(self, x: jax.Array, among: jax.Array | slice = slice(None)) -> jax.Array:
        """Of the decoder's output, for the tokens `among`, as (rows · width, tokens)."""
        return product("td,vd->tv", x, self.encoder.tokens.embedding[among], self.dtype) + self.logit_bias[:, among]


def _compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a function whose first argument is the `Settings`."""

    @wraps(function)
    def run(settings: Settings, *arguments: Any) -> Any:
        bound = partial(function, settings)
        return (jax.checkpoint(bound) if settings.remat else bound)(*arguments)

    return jax.jit(run, static_argnums=0)


@_compiled
def _embed(settings: Settings, table: Callable[..., jax.Array], embedding: bart.Embedding, tokens: Tokens) -> jax.Array:
    x = embedding(table(tokens.ids.ravel()), tokens.positions)
    return Dropout(tokens.keys, *settings.rates).at(0).hidden(x)


@_compiled
def _encoder_layer(
    settings: Settings, layer: Layer, number: jax.Array, x: jax.Array, source: Tokens, reach: int | None
) -> jax.Array:
    dropout = Dropout(source.keys, *settings.rates).in_layer(number)
    visible = _together(source, source) & in_reach(source.positions, reach)
    projections = layer.project(x, len(source.ids), None)
    context = _attention(projections, visible, source, dropout.at(0), settings.dtype)
    return layer.finish(x, context, dropout)


@_compiled
def _memory(settings: Settings, block: Attention, output: jax.Array, source: Tokens) -> Memory:
    return block.keys_and_values(output, len(source.ids))


@_compiled
def _decoder_layer(
    settings: Settings,
    layer: DecoderLayer,
    number: jax.Array,
    x: jax.Array,
    target: Tokens,
    source: Tokens,
    memory: Memory,
    past: tuple[Memory, Tokens, jax.Array] | None,
) -> tuple[jax.Array, Memory | None]:
    rows = len(target.ids)
    dropout = Dropout(target.keys, *settings.rates).in_layer(number)
    cached, seen, slots = past or (None, target, None)

    def attend(
        block: Attention, x: jax.Array, given: Memory, visible: jax.Array, asked: Tokens, drop: Dropout
    ) -> jax.Array:
        context = _attention((block.queries(x, rows), *given), visible, asked, drop, settings.dtype)
        return block.update(x, context, drop)

    own: Any = layer.attention.keys_and_values(x, rows)
    if cached is not None:
        own = jax.tree.map(lambda old, new: old.at[jnp.arange(rows)[:, None], slots].set(new), cached, own)
    earlier = target.positions[:, :, None] >= seen.positions[:, None, :]
    x = attend(layer.attention, x, own, _together(target, seen) & earlier, seen, dropout.at(0))
    x = attend(layer.cross_attention, x, memory, _together(target, source), source, dropout.at(1))
    return layer.feed_forward(x, dropout.at(2)), None if cached is None else own


def _attention(
    projections: tuple[jax.Array, ...], visible: jax.Array, asked: Tokens, dropout: Dropout, dtype: DTypeLike
) -> jax.Array:
    """The heads' outputs from their queries, keys and values, each (rows, width, heads, depth)."""
    query, key, value = (y.swapaxes(1, 2) for y in projections)
    scores = product("rhqd,rhkd->rhqk", query * query.shape[-1] ** -0.5, key, dtype)
    scores += jnp.where(visible, 0.0, -1e30)[:, None]

    # The softmax's division is left to an array that is smaller than the scores.
    unscaled = jnp.exp(scores - jax.lax.stop_gradient(scores.max(-1, keepdims=True)))
    mixed = product("rhqk,rhkd->rhqd", dropout.attention(unscaled, asked.positions), value, dtype)
    return (mixed / unscaled.sum(-1, keepdims=True)).swapaxes(1, 2)


def _together(asking: Tokens, asked: Tokens) -> jax.Array:
    """Which pairs of tokens are of one example, as (rows, asking, asked)."""
    return asking.examples[:, :, None] == asked.examples[:, None, :]
