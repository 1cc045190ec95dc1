"""What two passes read of each link of a band: cues, attention and the units' vectors, on a common scale."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from jaxdisc.parser.batch import Batch
from jaxdisc.parser.chart import Chart
from jaxdisc.parser.features.attention import Attention, link_attention
from jaxdisc.parser.features.band_cues import link_cues
from jaxdisc.parser.features.language import word_marks
from jaxdisc.parser.features.own_cues import OwnCues, own_cue_values
from jaxdisc_storage import Identity

MODEL_SCALE = 0.5  # of the model's features, beside the cues' 1
BASE_CUES = 3  # the last ones, of a base parser: the link's log odds against no parent, its log chance, its chance
_WORD_SCALE = 2


class Features(NamedTuple):
    valid: Any  # (units, reach)
    cues: Any  # (units, reach, cues), NaN where one is not known
    attention: Any  # (units, reach, directions · layers · heads) of each model: back to the parent, then forward
    vectors: Any  # (units, features): each model's vector, then the words

    def rows(self, index: np.ndarray | slice) -> Features:
        return Features(*(values[index] for values in self))

    def with_base(self, batch: Batch, before: Chart) -> Features:
        """With what the stage before makes of each link, unless its chart is blank."""
        if not before.steps.size:
            return self
        band = before.as_band(batch.band(self.valid.shape[1])).prior()
        links = band[:, :-1]
        cues = np.stack([links - band[:, -1:], links, np.exp(links)], axis=-1)
        return self._replace(cues=np.concatenate([self.cues, cues], axis=-1))

    def with_models(self, batch: Batch, models: Sequence[Identity], attention: Sequence[Attention]) -> Features:
        """With those models' attention, and with their vectors before the words."""
        steps = batch.band(self.valid.shape[1])
        found = [link_attention(batch, steps, source, model) for model, source in zip(models, attention, strict=True)]
        masses = [model.log_mass for model in found] or [self.attention]
        return self._replace(
            attention=masses[0] if len(masses) == 1 else np.concatenate(masses, axis=-1),  # a copy is large
            vectors=np.concatenate([*(model.vectors for model in found), self.vectors], axis=1),
        )


class Means(NamedTuple):
    """Where the features lay in the labelled dialogues."""

    cues: np.ndarray  # (cues,)
    attention: np.ndarray  # (reach, directions · layers · heads)
    vectors: np.ndarray  # (features,)
    components: np.ndarray  # (features, components): the models' vectors' principal axes, scaled. Words have no rows


def text_features(batch: Batch, reach: int, cues: Sequence[str], own_cues: OwnCues, words: Sequence[int]) -> Features:
    """Those that need no model: the cues, a user's own after them, and the units' words."""
    values = np.concatenate([link_cues(batch, reach, cues), own_cue_values(batch, reach, own_cues)], axis=-1)
    return Features(batch.band(reach) > 0, values, values[..., :0], word_marks(batch.units, words))


def means_of(features: Features, most_components: int, words: int) -> Means:
    """Attention has a mean for each distance, so that what is left of it says more than how far a parent is."""
    cues = np.ma.masked_invalid(features.cues[features.valid]).mean(0).filled(0)

    valid = features.valid.astype(np.float32)
    reach = valid.shape[1]
    sums = np.stack([valid[:, step] @ features.attention[:, step] for step in range(reach)])
    # A distance that no dialogue has takes the mean of the longest that one has.
    steps = np.minimum(np.arange(reach), np.flatnonzero(valid.any(0))[-1])
    attention = sums[steps] / valid.sum(0)[steps, None]

    of_models = features.vectors[:, : features.vectors.shape[1] - words]
    spread = of_models.std(0) + 1e-3
    variances, axes = principal_axes((of_models - of_models.mean(0)) / spread)
    variances = variances[::-1][:most_components]
    axes = axes[:, ::-1][:, :most_components]
    typical = variances.mean() if len(variances) else 0
    components = MODEL_SCALE * axes / spread[:, None] * (variances > 1e-3) / (variances * typical + 1e-6) ** 0.25
    return Means(cues, attention, features.vectors.mean(0), components)


def centred(features: Features, means: Means) -> Features:
    """What a fitted scorer reads. It reuses the attention's memory."""
    cues = np.nan_to_num(features.cues - means.cues)
    attention = np.subtract(features.attention, means.attention, out=features.attention)
    of_models, words = np.split(features.vectors - means.vectors, [len(means.components)], axis=1)
    vectors = np.concatenate([of_models @ means.components, _WORD_SCALE * words], axis=1)
    return Features(features.valid, cues, attention, vectors)


def principal_axes(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The variances along the principal axes, rising, and those axes as columns."""
    variances, axes = np.linalg.eigh(rows.T @ rows / len(rows))
    return np.maximum(variances, 0), axes
