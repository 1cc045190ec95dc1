"""Selectors, transforms and decoders of one's own, none of which sees the gold that it is scored on."""

import gc
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import jaxdisc
from jaxdisc import InputError, compare, select, sweep
from jaxdisc.trees.greedy import greedy
from tests.support import oracles
from tests.support.builders import dialogue, write_store

pytestmark = pytest.mark.filterwarnings("ignore::jaxdisc_storage.InputWarning")


def reachable(value):
    """All data that an object holds, however deep, and whatever memory its arrays are views of."""
    if isinstance(value, np.ndarray):
        return [value.tolist(), reachable(value.base)]
    if isinstance(value, type | str | int | float | None):
        return value
    if isinstance(value, jaxdisc.Sweep):
        return {name: reachable(member) for name, member in vars(value).items()}
    return list(map(reachable, gc.get_referents(value)))


def seen_in(store, **options):
    seen = []

    def selector(table):
        seen.append(reachable(table))
        return 0, 0

    def transform(attention, dialogue):
        seen.append(reachable(dialogue))
        return attention

    def decoder(scores, dialogue):
        seen.append(reachable(dialogue))
        return jaxdisc.eisner(scores)

    select(store, "test", selectors={"mine": selector}, transform=transform, decoder=decoder, **options)
    return seen


@pytest.mark.parametrize("options", [{}, {"labelled_split": "test"}, {"relation": "QA"}, {"sizes": ()}])
def test_nothing_that_they_can_reach_depends_on_the_scored_gold(store, tmp_path, options):
    def changed(d):
        return replace(d, links=dialogue(links=[(0, 1, "QA")]).links, labelled=(1,)) if len(d.units) > 1 else d

    other = write_store(tmp_path, store.dialogues("dev") + list(map(changed, store.dialogues("test"))))
    assert select(other, **options)["last"].f1 != select(store, **options)["last"].f1
    assert seen_in(other, **options) == seen_in(store, **options)


@pytest.mark.parametrize("name", ["correct", "gold", "last_correct", "f1"])
def test_reading_the_gold_is_refused_with_the_cure(store, name):
    for run in (partial(select, store), partial(compare, [store, store])):
        with pytest.raises(InputError, match=f"labelled_table.{name}"):
            run(selectors={"cheat": lambda table: table.best(getattr(table, name))})


def test_the_tables_methods_work_without_gold(store):
    def selector(table):
        assert table.score(1, 1).f1 is table.last().f1 is None and not hasattr(table, "correct")
        assert {"correct", "gold"}.isdisjoint([*table.to_frame(), *table.to_xarray()])
        table.das[:] = table.like_last[:] = 0
        return table.best(table.silver_table.agreement)

    selection = select(store, selectors={"mine": selector})
    assert selection["mine"].f1 == selection["silver"].f1 and (selection.table.das == sweep(store).das).all()


def test_the_labelled_table_is_the_labelled_splits(store):
    def on_dev(table):
        np.testing.assert_array_equal(table.labelled_table.correct, sweep(store, "dev").correct)
        return table.labelled_table.best(table.labelled_table.f1)

    selection = select(store, selectors={"mine": on_dev})
    assert selection["mine"] == selection["labelled"]
    with pytest.raises(InputError, match="Name another split"):
        select(store, "dev", selectors={"mine": on_dev})


def of_others(attention, dialogue):
    speakers = np.array([unit.speaker for unit in dialogue.units])
    return np.where(speakers[:, None] == speakers, np.nan, attention)


@pytest.mark.parametrize(
    "mask", [of_others, lambda a, d: of_others(a, d), lambda a, *, dialogue=None: of_others(a, dialogue)]
)
def test_a_mask_by_speaker(store, mask):
    test = store.dialogues("test")
    trees = [oracles.best_tree(of_others(store[d.key][1, 2], d)) for d in test]
    assert sweep(store, transform=mask).f1[1, 2] == pytest.approx(oracles.f1(trees, test))
    assert sweep(store, transform=mask).f1[1, 2] != sweep(store).f1[1, 2]


@pytest.mark.parametrize("transform", [np.positive, np.asarray, lambda a, scale=2: a * scale, partial(np.multiply, 2)])
def test_a_transform_of_one_argument_gets_no_other(store, transform):
    np.testing.assert_array_equal(sweep(store, transform=transform).correct, sweep(store).correct)


@given(st.integers(1, 6).flatmap(lambda n: arrays(float, (n, n), elements=st.sampled_from([0, 1, 2, -np.inf, np.nan]))))
def test_greedy_takes_the_best_earlier_parent_and_the_nearest_on_a_tie(scores):
    options = [[(scores[p, unit], p) for p in range(unit) if scores[p, unit] > -np.inf] for unit in range(len(scores))]
    assert greedy(scores).tolist() == [max(own, default=(0, -1))[1] for own in options]


@pytest.mark.parametrize("options", [{}, {"triangle": "lower", "score": "mass"}, {"by": "layer"}])
def test_eisner_as_ones_own_decoder_gives_the_same_table(store, tmp_path, options):
    for own in (store, write_store(tmp_path, store.dialogues(), band=2)):
        ours, theirs = sweep(own, **options), sweep(own, decoder=jaxdisc.eisner, **options)
        for name in ("das", "correct", "predicted", "links", "like_last"):
            np.testing.assert_allclose(getattr(theirs, name), getattr(ours, name), rtol=1e-5)


def test_greedy_from_the_command_line(store, cli):
    test = store.dialogues("test")
    trees = [[-1, *(store[d.key][2, 1, :unit, unit].argmax() for unit in range(1, len(d.units)))] for d in test]
    assert any(map(oracles.crosses, trees))
    selection = select(store, decoder="greedy")
    assert selection.table.f1[2, 1] == pytest.approx(oracles.f1(trees, test))
    assert cli("select", store.path, "--decoder", "greedy")[0].strip() == str(selection) != str(select(store))


def test_a_decoders_backward_links_are_counted(store):
    test = store.dialogues("test")
    trees = [[*range(1, len(d.units)), -1] for d in test]
    table = sweep(store, decoder=lambda s: np.broadcast_to([*range(1, s.shape[-1]), -1], s.shape[:-1]))
    assert table.f1[0, 0] == pytest.approx(oracles.f1(trees, test)) and table.links[:, 0, 0].sum() == 35


@pytest.mark.parametrize(
    ("decoder", "message"),
    [
        ("mst", "Unknown decoder"),
        (lambda s: s, "whole numbers of shape"),
        (lambda s: np.zeros(s.shape[:-1], int), "gave unit 0 of 'test/d0' the parent 0"),
        (lambda s: np.full(s.shape[:-1], 99), "the parent 99"),
    ],
)
def test_a_bad_decoder(store, decoder, message):
    with pytest.raises(InputError, match=message):
        select(store, decoder=decoder)
