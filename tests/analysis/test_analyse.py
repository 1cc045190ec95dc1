import pytest

import jaxdisc
from jaxdisc.metrics.structure import narrow
from tests.support.builders import dialogue, random_dialogues, write_store


def test_a_worked_example():
    gold = dialogue("a", 5, [(0, 1), (0, 2), (2, 3), (1, 3), (4, 3)])
    found = jaxdisc.analyse(dialogue("a", 5, [(0, 1), (1, 2), (1, 3), (0, 4)]), gold)
    direct, indirect = found.by_kind["direct"], found.by_kind["indirect"]
    assert (direct["precision"], direct["recall"], direct["last_recall"]) == (50, 50, 100)
    assert (indirect["precision"], indirect["recall"], indirect["last_f1"]) == (50, pytest.approx(100 / 3), 0)
    assert {row: x["recall"] for row, x in found.by_distance.items()} == {"backward": 0, "1": 50, "2": 50, "4": None}
    assert found.shape == {"branching": 2, "height": 3, "leaves": 0.6, "arc_length": 0.5, "vacuous": 1}
    assert found.gold_shape["vacuous"] == 0 and list(found.by_length) == ["5"]
    chain = dialogue("a", 2, [(0, 1)])
    assert jaxdisc.analyse(chain, chain).by_kind["indirect"]["f1"] is None


def test_every_breakdown_adds_up_to_evaluate(tmp_path):
    gold = [*random_dialogues(4, 40, most=14), dialogue("part", 5, [(0, 2), (2, 3), (3, 4)], labelled=(1, 2, 3))]
    store = write_store(tmp_path, gold)
    trees = jaxdisc.parse(store, head=(1, 2))
    found, scores = jaxdisc.analyse(trees, store, group=lambda d: d.id[-1]), jaxdisc.evaluate(trees, gold)
    assert (found.overall["f1"], found.overall["last_f1"]) == pytest.approx((scores.f1, scores.last_f1))
    for rows in (found.by_kind, found.by_distance, found.by_length, found.by_group):
        totals = [sum(row[name] for row in rows.values()) for name in ("gold", "predicted", "correct")]
        assert len(rows) > 1 and totals == [scores.gold_links, scores.predicted_links, scores.correct_links]
    assert f"{scores.f1:.2f}" in repr(found) and found.to_dict()["by_group"]["t"]["gold"] == 2


def test_stac_has_the_published_shape_and_lengths(shared):
    gold = jaxdisc.read_corpus(shared / "data/stac/test.json")
    shape = jaxdisc.analyse(narrow(gold, "projective"), gold, partial=True).gold_shape
    assert [round(shape[name], 2) for name in ("branching", "height", "leaves", "arc_length")] == [
        1.67,
        3.96,
        0.46,
        0.43,
    ]
    assert list(jaxdisc.analyse(gold, gold).by_length) == ["2-8", "9-15", "16-22", "23-29", "30-37"]


def test_mistakes(tmp_path):
    linked, store = dialogue(links=[(0, 1)]), write_store(tmp_path, [dialogue()])
    for predicted, gold, message in [
        (store, linked, "is a store"),
        (dialogue(), linked, "has no \"relations\" for 'test/a'"),
        (linked, store, "no gold links"),
        (linked, dialogue("b", links=[(0, 1)]), "none with that id"),
    ]:
        with pytest.raises(jaxdisc.InputError, match=message):
            jaxdisc.analyse(predicted, gold)
