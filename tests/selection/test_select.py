from dataclasses import replace
from functools import cache
from itertools import combinations

import numpy as np
import pytest

from jaxdisc import InputError, InputWarning, compare, select, sweep
from tests.support import oracles
from tests.support.builders import dialogue, random_dialogues, write_store

HEADS = list(np.ndindex(3, 4))


@cache
def matrices(store, id):
    return store[id]


def trees(store, dialogues, head):
    return [oracles.best_tree(matrices(store, d.key)[head]) for d in dialogues]


def das(store, dialogues, head):
    scores = [matrices(store, d.key)[head] for d in dialogues if len(d.units) > 1]
    return sum(s[oracles.best_tree(s)[1:], range(1, len(s))].mean() for s in scores)


def best_by_f1(store, dialogues):
    return max(HEADS, key=lambda h: (oracles.f1(trees(store, dialogues, h), dialogues), das(store, dialogues, h)))


def test_selectors_by_their_definitions(store):
    test, selection = store.dialogues("test"), select(store)
    chosen = {
        "global": max(HEADS, key=lambda head: das(store, test, head)),
        "oracle": best_by_f1(store, test),
        "labelled": best_by_f1(store, store.dialogues("dev")),
    }
    last = oracles.f1([range(-1, len(d.units) - 1) for d in test], test)
    assert selection["last"].f1 == pytest.approx(last)
    for name, head in chosen.items():
        result, found = selection[name], trees(store, test, head)
        assert (result.layer, result.head) == head and result.f1 == pytest.approx(oracles.f1(found, test))
        assert result.interval[0] < result.difference == pytest.approx(result.f1 - last)
        assert result.difference < result.interval[1]
        adjacent = [parent == unit - 1 for tree in found for unit, parent in enumerate(tree) if unit]
        assert result.like_last == pytest.approx(100 * np.mean(adjacent))
    local = [trees(store, [d], max(HEADS, key=lambda head, d=d: das(store, [d], head)))[0] for d in test]
    assert selection["local"].f1 == pytest.approx(oracles.f1(local, test))


def test_draws_average_over_all_pairs_of_dialogues(store):
    test, pool = store.dialogues("test"), [d for d in store.dialogues("dev") if len(d.units) > 1]
    worth = {head: oracles.f1(trees(store, test, head), test) for head in HEADS}
    outcomes = [worth[best_by_f1(store, pair)] for pair in combinations(pool, 2)]
    result = select(store, sizes=[2], runs=50_000)["semi_2"]
    assert (result.f1, result.std) == pytest.approx((np.mean(outcomes), np.std(outcomes)), abs=0.06)
    whole = select(store, sizes=[len(pool)])
    assert whole[f"semi_{len(pool)}"].f1 == pytest.approx(whole["labelled"].f1) and whole[f"semi_{len(pool)}"].std == 0


def test_draws_depend_on_their_seed_and_size_alone(store):
    assert select(store, sizes=[3])["semi_3"] == select(store, sizes=[2, 3])["semi_3"]
    assert select(store, sizes=[3])["semi_3"].f1 != select(store, sizes=[3], seed=1)["semi_3"].f1


def test_a_subset_narrows_only_what_is_scored(store):
    whole, narrow = select(store), select(store, subset="projective")
    assert narrow.dialogues < whole.dialogues and "semi_10" in narrow.results
    assert (narrow["labelled"].layer, narrow["labelled"].head) == (whole["labelled"].layer, whole["labelled"].head)


def test_ties_go_to_the_higher_das_then_the_lower_index(store):
    table = sweep(store)
    support = np.zeros_like(table.das)
    support[:, 0, 0], support[:, 1, 3], support[:, 2, 1] = 9, 1, 1
    values = np.ones((3, 4))
    values[0, 0] = np.nan
    assert replace(table, das=support).best(values) == (1, 3)


def test_a_head_that_copies_last_is_shown_as_such(store):
    selection = select(store, transform=np.ones_like)
    assert selection["global"].like_last == 100 and selection["semi_10"].interval == (0, 0)
    assert str(selection).count("copies LAST") == 6 and "copies LAST" not in str(select(store))


def test_by_layer_names_no_head(store):
    result = select(store, by="layer")["oracle"]
    assert result.layer == sweep(store, by="layer").f1.argmax() and "head" not in result.to_dict()


def test_a_users_selector(store):
    selection = select(store, selectors={"mine": lambda table: (2, 1)})
    assert selection["mine"].f1 == pytest.approx(sweep(store).f1[2, 1])
    with pytest.raises(InputError, match="No such head"):
        select(store, selectors={"mine": lambda table: (2, -1)})
    with pytest.raises(InputError, match="built-in"):
        select(store, selectors={"global": lambda table: (0, 0)})


def test_without_labels_heads_are_still_named(tmp_path):
    selection = select(
        write_store(tmp_path, [dialogue("a", 5, split="chat"), dialogue("b", 1, split="chat")], layers=(4, 7))
    )
    assert list(selection.results) == ["last", "global", "local", "silver"] and selection["global"].layer in (4, 7)
    assert selection["global"].f1 is None and selection.predicted_links == 4 and "no gold links" in str(selection)


def test_notes(store):
    assert "Draws of 30, 50 are left out: dev has only" in select(store).notes[0]
    assert "optimistic" in select(store, "dev").notes[-1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"split": "train"}, "no split 'train'. Choose from: dev, test"),
        ({"labelled_split": "train"}, "no split 'train'"),
        ({"sizes": [0]}, "too small for sizes"),
        ({"runs": 0}, "too small for runs"),
        ({"seed": -1}, "too small for seed"),
        ({"score": "sum"}, "Unknown score"),
    ],
)
def test_bad_options(store, options, message):
    with pytest.raises(InputError, match=message):
        select(store, **options)


def test_what_dev_lacks_is_said(tmp_path):
    dev = [dialogue("a", links=[(0, 1, "QA")], split="dev"), dialogue("b", links=[], split="dev")]
    store = write_store(tmp_path, [*dev, dialogue("c", links=[(0, 1, "Rare")])])
    with pytest.warns(InputWarning, match="is empty.*'dev/b'"):
        select(store)
    assert "they need a split with gold links of type Rare" in select(store, relation="Rare").notes[0]


def test_compare_needs_links_that_count(tmp_path):
    store = write_store(tmp_path, [dialogue(links=[(0, 1)], labelled=())])
    with pytest.raises(InputError, match="no gold links"):
        compare([store, store])


def test_dialogues_of_one_unit_choose_nothing(tmp_path):
    with pytest.raises(InputError, match="one unit"):
        select(write_store(tmp_path, [dialogue(units=1)]))


def test_compare_pairs_dialogues_and_draws_whatever_their_order(store, tmp_path):
    other = write_store(tmp_path, store.dialogues()[::-1], seed=1, heads=2)
    comparison = compare([store, other, store])
    assert comparison.selections[0] == select(store)
    assert all(entry == {"difference": 0, "interval": (0, 0)} for entry in comparison.differences[2].values())
    oracle = comparison.differences[1]["oracle"]
    assert oracle["difference"] == pytest.approx(select(other)["oracle"].f1 - select(store)["oracle"].f1)
    assert oracle["interval"][0] < oracle["difference"] < oracle["interval"][1]
    assert comparison.differences[1]["last"]["interval"] == (0, 0)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda dialogues: dialogues[:-1], "lacks 'test/d15'"),
        (lambda dialogues: [*dialogues, dialogue("new")], "lacks 'test/new'"),
        (lambda dialogues: dialogues[:14] + random_dialogues(3, 16), "other units or links"),
    ],
)
def test_compare_refuses_other_dialogues(store, tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        compare([store, write_store(tmp_path, change(store.dialogues()))])


def test_frames_hold_the_results(store):
    selection = select(store)
    frame = selection.to_frame().set_index("selector")
    assert frame["f1"].to_dict() == {name: result.f1 for name, result in selection.results.items()}
    assert (
        tuple(frame.loc["oracle", ["low", "high"]]) == selection["oracle"].interval and frame["layer"].dtype == "Int64"
    )
    assert selection["silver"].to_frame()["teacher_f1"].item() == selection["silver"].teacher_f1
    both = compare([store, store]).to_frame()
    assert both["f1"].tolist() == 2 * frame["f1"].tolist() and not both["from_first"].any()
