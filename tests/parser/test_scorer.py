from dataclasses import replace
from itertools import pairwise

import jax.numpy as jnp
import numpy as np
import pytest

from jaxdisc import Dialogue, Unit
from jaxdisc.metrics.baselines import rule_parents
from jaxdisc.parser.chart import Chart
from jaxdisc.parser.decode import choose
from jaxdisc.parser.features import attention
from jaxdisc.parser.features.band_cues import CUES, link_cues
from jaxdisc.parser.features.language import commonest_words, word_marks
from jaxdisc.parser.stages import two_pass
from jaxdisc.parser.training.cross_validation import calibrate
from tests.parser.conftest import batch_of
from tests.support.builders import dialogue, random_dialogues, write_store
from tests.support.oracles import every_tree


def random_chances(valid, seed=0):
    allowed = np.pad(valid, ((0, 0), (0, 1)), constant_values=True)
    chances = np.random.default_rng(seed).random(allowed.shape, np.float32) ** 3 * allowed
    return chances / chances.sum(1, keepdims=True)


def chart_of(batch, chances, lift):
    steps = batch.band(chances.shape[1] - 1)
    return Chart(batch.known, steps, np.log(chances + 1e-30), steps * 0, np.full(steps.shape, lift))


@pytest.mark.parametrize(("causal", "band", "long"), [(False, None, 500), (True, None, 500), (False, 2, 3)])
def test_attention_features_are_the_stores_cells(causal, band, long, tmp_path, monkeypatch):
    monkeypatch.setattr(attention, "_LONG", long)
    dialogues = random_dialogues(0, 12)
    store, batch = write_store(tmp_path, dialogues, band=band, causal=causal), batch_of(*dialogues[::-1])
    found = attention.link_attention(batch, batch.band(4), store, store.identity).log_mass
    for row, step in zip(*np.nonzero(batch.band(4)), strict=True):
        key, j = batch.stretches[batch.owners[row]].key, batch.places[row]
        mass = store[key] * next(store.matrices([key])).tokens
        both = [mass[..., j, j - step - 1], mass[..., j - step - 1, j]][: 2 - causal]
        np.testing.assert_allclose(found[row, step], np.log(np.fmax(both, 1e-4)).ravel(), atol=1e-5)


@pytest.mark.slow
def test_numpy_and_jax_agree_and_other_dialogues_reach_no_further_than_the_next_unit():
    rng, batch = np.random.default_rng(0), batch_of(*(dialogue(units=n) for n in (7, 1, 9)))
    inputs = [
        batch.band(4) > 0,
        *(rng.standard_normal(shape, np.float32) for shape in [(17, 4, 3), (17, 4, 5), (17, 2)]),
    ]
    weights = two_pass.Weights(
        *(rng.standard_normal(shape, np.float32) / 2 for shape in two_pass.shapes(3, 5, 2, 6, 4))
    )
    ours = two_pass.score(np, weights, inputs)
    for a, b in zip(ours, two_pass.score(jnp, weights, list(map(jnp.asarray, inputs)), 1.0, jnp.asarray), strict=True):
        np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-4)
    for rows in (slice(0, 7), slice(8, 17)):
        alone = two_pass.score(np, weights, [values[rows] for values in inputs])
        np.testing.assert_allclose(np.exp(alone[1]), np.exp(ours[1][rows]), atol=1e-5)


def test_context_against_sums_over_a_dense_matrix():
    valid = batch_of(dialogue(units=9)).band(4) > 0
    band, dense = random_chances(valid)[:, :-1], np.zeros((9, 10))
    rows, steps = np.nonzero(valid)
    dense[rows - steps - 1, rows] = band[rows, steps]
    for j, step in zip(rows, steps, strict=True):
        i = j - step - 1
        before, previous = dense[i, :j].sum(), dense[i, j - 1]
        expected = [dense[i, j], before, min(before, 1), dense[i, j + 1 :].sum(), dense[:i, i + 1 : j].sum(), previous]
        expected += [dense[i, j + 1], previous * dense[j - 1, j]]
        np.testing.assert_allclose(two_pass._context(np, band)[j, step], expected, atol=1e-6)


def test_structures():
    batch = batch_of(*(dialogue(units=n) for n in (6, 1, 5, 7)))
    valid = batch.band(8) > 0
    chances = random_chances(valid)
    chosen = {
        name: choose(chart_of(batch, chances, 0.5), batch, name) & valid for name in ("projective", "tree", "graph")
    }
    for start, stop in pairwise(batch.starts):
        own, n = chances[start:stop], stop - start
        best = max(sum(own[j, j - tree[j] - 1] for j in range(1, n)) for tree in every_tree(n))
        assert own[:, :-1][chosen["projective"][start:stop]].sum() == pytest.approx(best)
    assert (chosen["tree"].sum(1) == chosen["projective"].sum(1)).all()
    assert chances[:, :-1][chosen["tree"]].sum() == pytest.approx(chances[:, :-1].max(1).sum())
    assert set(chosen["graph"][batch.places > 0].sum(1)) >= {0, 1, 2}


def test_calibration_undoes_overconfidence():
    rng = np.random.default_rng(0)
    logits = rng.normal(1, 2, 20_000)
    truth, claimed = 1 / (1 + np.exp(-logits / 2 + 0.3)), 1 / (1 + np.exp(-logits))
    np.testing.assert_allclose(calibrate(claimed, rng.random(len(truth)) < truth).confidence(claimed), truth, atol=0.02)


def chat(*lines, times=None):
    units = (Unit(*line.split(": "), time) for line, time in zip(lines, times or [None] * len(lines), strict=True))
    return Dialogue("a", "test", tuple(units))


def test_the_rule():
    lines = ["a: wood?", "b: no", "c: me neither", "c: sorry", "a: ore?", "a: please", "b: why?", "c: yes", "a: good"]
    assert rule_parents(chat(*lines)) == [-1, 0, 0, 2, 3, 4, 5, 6, 6]
    assert rule_parents(chat("a: wood?", "b: no", "c: no", "b: wait", "d: no", "e: no")) == [-1, 0, 0, 2, 0, 4]


def test_cues_do_not_depend_on_the_other_dialogues():
    one, other = chat("Ann: wood, bob?", "Bobby: no wood", "Cy: ann, yes", "Ann: thanks"), dialogue(units=5)
    alone, among = batch_of(one), batch_of(other, one, replace(one, id="b"))
    valid = alone.band(3) > 0
    np.testing.assert_array_equal(link_cues(alone, 3, CUES)[valid], link_cues(among, 3, CUES)[5:9][valid])


@pytest.mark.parametrize(
    "times",
    [
        [10.0, 70.0],
        [-20, 40],
        ["10", "70"],
        ["23:59", "00:00"],
        ["12:59:30", "01:00:30"],
        ["2024-01-31T23:59:00", "2024-02-01T01:00:00+01:00"],
        [1_700_000_000_000, 1_700_000_060_000],
        ["11:59 AM", "12:00 PM"],
        ["31/01/2024, 23:59", "01/02/2024, 00:00"],
        ["3/4/24, 11:59 PM", "3/5/24, 12:00 AM"],
        ["3.4.24, 23:59", "4.4.24, 00:00"],
    ],
)
def test_time_gaps(times):
    assert np.expm1(time_cue(times)) == pytest.approx(60) and np.isnan(time_cue(["soon", times[1]]))


def time_cue(times):
    return link_cues(batch_of(chat("a: x", "b: y", times=times)), 1, ["log_seconds"])[1, 0, 0]


def test_a_lift_decides_on_a_second_parent():
    batch = batch_of(dialogue(units=3))
    chances = np.array([[0, 0, 1], [1, 0, 0], [0.75, 0.25, 0]])
    for lift, links in [(0.5, [True, False]), (1, [True, True]), (-9, [True, False])]:
        assert choose(chart_of(batch, chances, lift), batch, "graph")[2].tolist() == links


def test_words_are_marked_by_their_place_and_the_commonest_are_kept():
    units = chat("a: No wood", "b: no :)", "c: wood? no").units
    marks = word_marks(units, commonest_words(units, 3))  # no, no as the first word, wood
    assert marks.tolist() == [[1, 1, 1], [1, 1, 0], [1, 0, 1]]
