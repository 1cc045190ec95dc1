from itertools import islice

import jax
import numpy as np
import pytest

from jaxdisc.parser.features.band import text_features
from jaxdisc.parser.training import trainer, two_pass
from jaxdisc.parser.training.labels import in_folds, training_set
from jaxdisc.parser.training.settings import Settings
from tests.parser.conftest import batch_of, tangled
from tests.support.builders import dialogue

LONG = dialogue("long", 500, [(max(j - 1 - j % 7, 0), j) for j in range(1, 500)])
PARTLY = dialogue("partly", 400, [(j - 5, j) for j in range(150, 350)], labelled=tuple(range(150, 350)))


def data_of(dialogues):
    ordered, folds = in_folds(dialogues)
    return training_set(batch_of(*ordered), folds, (), None)


@pytest.mark.parametrize("dialogues", [tangled(0, 3, "train"), tangled(0, 60, "train"), [LONG, PARTLY]])
def test_a_unit_teaches_only_beside_all_its_candidates_and_every_unit_teaches(dialogues):
    data = data_of(dialogues)
    features = text_features(data.batch, data.reach, (), {}, ())
    features = features._replace(vectors=np.arange(len(features.valid))[:, None])  # so that each row names itself
    taught, used = [], []
    for runs in islice(two_pass.batches(data, np.random.default_rng(0)), 40):
        batch, targets = two_pass.lay_out(runs, features, data.targets)
        rows = batch.vectors[:, 0]
        teaching = np.flatnonzero(targets.gold.any(1))
        np.testing.assert_array_equal(batch.valid[teaching], features.valid[rows[teaching]])
        dependents, steps = np.nonzero(batch.valid)
        assert (dependents > steps).all() and (rows[dependents - steps - 1] == rows[dependents] - steps - 1).all()
        taught += rows[teaching].tolist()
        used.append(sum(len(run.rows) for run in runs) / len(rows))
    assert set(taught) == set(np.flatnonzero(data.targets.gold.any(1)))
    assert np.mean(used) > 0.8


def test_every_product_asks_for_full_precision(monkeypatch):
    """A GPU would otherwise multiply in TF32."""

    step = jax.jit(trainer._step.__wrapped__, static_argnums=0)

    def lower(*arguments):
        raise InterruptedError(step.lower(*arguments).as_text())

    monkeypatch.setattr(trainer, "_step", lower)
    data = data_of(tangled(0, 3, "train"))
    features = text_features(data.batch, data.reach, ("same_speaker",), {}, ())
    with pytest.raises(InterruptedError) as program:
        two_pass.fit_scorers(features, data, Settings(None, 64, 1, 1e-3, None), 0, lambda: None)
    products = [line for line in str(program.value).splitlines() if "dot_general" in line]
    assert products and all("HIGHEST" in line for line in products)
