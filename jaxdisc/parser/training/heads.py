"""Learning how much each head of a model adds to a parser's logits: a conditional logistic regression."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import repeat

import jax
import jax.numpy as jnp
import numpy as np

from jaxdisc.parser.features.attention import link_attention
from jaxdisc.parser.features.band import principal_axes
from jaxdisc.parser.file import as_saved
from jaxdisc.parser.parser import Parser
from jaxdisc.parser.run import charts
from jaxdisc.parser.stages.heads import Heads, distances
from jaxdisc.parser.stretches import Stretch
from jaxdisc.parser.training.labels import right_choices
from jaxdisc.parser.training.ranker import label_weights, surprise
from jaxdisc.parser.training.trainer import train
from jaxdisc.training.optimiser import AdamW, learning_rates
from jaxdisc_storage import Dialogue, Store

_DISTANCES = 16  # that have a mean of their own
_TRUST = 0.85  # in the base, which is surer of what it has learnt from than of other dialogues
_PENALTY = 3e-3  # on the squared slopes
_STEPS = 60  # each on all the labels
_RATE = 0.05


def fit_heads(base: Parser, corpora: Iterable[tuple[Sequence[Dialogue], Store]]) -> Heads:
    """To follow a parser that reads no model. Each corpus comes with its store, and all are of one model."""
    pieces = []
    for dialogues, store in corpora:
        identity = replace(store.identity, vector_layer=None)
        for batch, chart in charts(base, map(Stretch.whole, dialogues), (), whole=True):
            log_mass, stored, _ = link_attention(batch, chart.steps, store, identity)
            right, _ = right_choices(batch, chart.steps, ())
            far = np.clip(distances(batch, chart), 0, _DISTANCES - 1)
            found = (log_mass, stored, far, _TRUST * chart.log_chances.astype(np.float32), right, label_weights(batch))
            pieces.append([values[right.any(axis=1)] for values in found])
    log_mass, stored, far, *targets = map(np.concatenate, zip(*pieces, strict=True))

    at_distance = [log_mass[stored & (far == step)] for step in range(_DISTANCES)]
    means = np.stack([rows.sum(axis=0) / max(len(rows), 1) for rows in at_distance])
    centred = (log_mass - means[far]) * stored[..., None]
    variances, axes = principal_axes(centred[stored])  # heads say much the same, and learning is quick along these
    whitening = axes / np.sqrt(variances + 0.1)
    every = jax.device_put((whitening, centred, *targets))
    whitened = train(_loss, np.zeros(len(axes), np.float32), repeat(every), AdamW(), learning_rates(_RATE, _STEPS))
    slopes = as_saved(whitening @ whitened / _TRUST)
    return Heads((identity,), slopes, as_saved(-means @ slopes), temperature=1 / _TRUST)


def _loss(whitened: jax.Array, whitening: jax.Array, centred: jax.Array, *targets: jax.Array) -> jax.Array:
    logits, right, counts = targets
    slopes = whitening @ whitened
    logits += jnp.pad(centred @ slopes, ((0, 0), (0, 1)))
    return jnp.mean(counts * surprise(logits, right)) + _PENALTY * slopes @ slopes
