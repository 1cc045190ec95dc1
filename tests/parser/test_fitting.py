import json
from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

import jaxdisc
from jaxdisc import InputError
from jaxdisc.parser.training.labels import choose_labelled, in_folds
from tests.parser.conftest import TELLING, tangled, write_telling
from tests.support.builders import dialogue, write_corpus


@pytest.mark.slow
def test_it_finds_the_head_that_knows_and_the_cues_do_not(store, parser):
    scores = jaxdisc.evaluate(jaxdisc.parse(store, parser=parser), store.dialogues("test"))
    assert scores.f1 > 90 and scores.f1_with_type > 80 and scores.calibration_error < 0.08
    assert abs(parser.f1 - scores.f1) < 8 and parser.scores["cues"]["f1"] < 50
    assert (parser.heads[0]["layer"], parser.heads[0]["head"]) == TELLING
    assert parser.types == ("Question_answer_pair", "mine")
    assert all(name in repr(parser) for name in ("LAST", "question rule", "cues only", "1:2"))


@pytest.mark.slow
def test_labels_that_mean_nothing_get_no_credit(store):
    rng = np.random.default_rng(0)
    noise = [
        replace(d, links=tuple(jaxdisc.Link(int(rng.integers(max(j - 4, 0), j)), j) for j in range(1, len(d.units))))
        for d in store.dialogues("train")[:20]
    ]
    fitted = jaxdisc.fit(store, labels=noise, progress=False)
    assert fitted.f1 < 60 and fitted.types == ()  # such labels give 32 to 52 by chance, and true ones over 90
    assert {link.type for tree in jaxdisc.parse(store, parser=fitted) for link in tree.links} == {None}


@pytest.mark.slow
def test_a_draw_is_all_that_a_fit_sees(store, parser, tmp_path):
    drawn = choose_labelled(store.dialogues(), "store", None, 40, 0, None, None)
    assert drawn != choose_labelled(store.dialogues(), "store", None, 40, 1, None, None)
    parser.save(tmp_path / "drawn")
    jaxdisc.fit(store, labels=drawn, out=tmp_path / "given", progress=False)
    assert (tmp_path / "drawn").read_bytes() == (tmp_path / "given").read_bytes()
    rest = {d.key for d in store.dialogues("train")} - {d.key for d in drawn}
    assert len(parser.label_next) == 10 and set(parser.label_next) <= rest


@pytest.mark.slow
def test_part_of_one_long_log_is_enough_for_a_causal_model(tmp_path, cli):
    rng = np.random.default_rng(0)
    log = dialogue("log", 600, [(int(rng.integers(max(j - 4, 0), j)), j) for j in range(1, 600)], "chat")
    store = write_telling(tmp_path / "store", [log], causal=True)
    part = replace(log, links=(*log.links[299:500], jaxdisc.Link(0, 20)), labelled=tuple(range(300, 500)))
    labels = write_corpus(tmp_path / "labels.jsonl", [part])
    facts = json.loads(cli("fit", store.path, "--labels", labels, "--out", tmp_path / "p", "--json")[0])
    assert facts["links"] == 200 and facts["f1"] > 85 > facts["last_f1"]
    assert jaxdisc.evaluate(jaxdisc.parse(store, parser=tmp_path / "p"), log).f1 > 85
    assert "--force" in cli("fit", store.path, "--out", tmp_path / "p", code=2)[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 61}, "only 60 labelled dialogues"),
        ({"size": 0}, "too small"),
        ({"split": "dev"}, "no split 'dev'"),
        ({"labels": [dialogue("nobody", 3, [(0, 1)])]}, "none with that id"),
        ({"labels": [dialogue("train0", 30, [(0, 1)])]}, "30 units against"),
        ({"labels": [dialogue("train0", 3)]}, "has no links"),
        (
            {"labels": [replace(tangled(0, 1, "train")[0], links=(jaxdisc.Link(0, 1),), labelled=(1,))]},
            "a parser needs 10 or more",
        ),
        ({"labels": tangled(0, 9, "train"), "split": "test"}, "0 labelled links in the split 'test'"),
    ],
)
def test_refusals(store, options, message):
    with pytest.raises(InputError, match=message):
        jaxdisc.fit(store, **options)


def test_links_that_are_all_out_of_reach_are_refused(tmp_path):
    log = dialogue("log", 90, [(j - 70, j) for j in range(70, 90)], "chat", tuple(range(70, 90)))
    with pytest.raises(InputError, match="longer than the 64 units"):
        jaxdisc.fit(write_telling(tmp_path, [log]))


def test_the_parser_never_takes_the_place_of_its_labels_or_its_store(store, tmp_path):
    labels = write_corpus(tmp_path / "labels.jsonl", store.dialogues("train"))
    for out in (labels, store.path / "zarr.json"):
        before = out.read_bytes()
        with pytest.raises(InputError):
            jaxdisc.fit(store, labels=labels, out=out)
        assert out.read_bytes() == before


def test_test_is_never_the_default(tmp_path):
    store = write_telling(tmp_path, tangled(0, 9, "test"))
    for labels in (None, store.dialogues()):
        with pytest.raises(InputError, match="0 labelled links to train on outside the split 'test'"):
            jaxdisc.fit(store, labels=labels)


def test_labels_of_test_are_left_out_unless_asked_for(store):
    def splits(split):
        chosen = choose_labelled(store.dialogues(), "store", split, None, 0, store.dialogues(), None)
        return Counter(item.split for item in chosen)

    with pytest.warns(jaxdisc.InputWarning, match="leaves out 40 dialogues of the split 'test'"):
        assert splits(None) == {"train": 60}
    assert splits("train") == {"train": 60} and splits("test") == {"test": 40}


def test_a_log_that_has_test_in_its_name_is_learnt_from():
    labels = tangled(0, 3, "test") + tangled(1, 2, "general")
    logs = [replace(item, links=None) for item in labels]
    assert len(choose_labelled(logs, "logs", None, None, 0, labels, None)) == 5


@pytest.mark.parametrize("how", [{"strategy": "last"}, {"parser": "light"}])
def test_guesses_are_no_labels(how, store, tmp_path):
    guesses = write_corpus(tmp_path / "guesses.jsonl", jaxdisc.parse(store, "train", **how))
    with pytest.raises(InputError, match=r"0 labelled links.*guess"):
        jaxdisc.fit(guesses, cues_only=True)


def test_dialogues_that_share_a_passage_share_a_fold():
    texts = [[f"utterance {unit} of the dialogue numbered {number}" for unit in range(4)] for number in range(20)]
    texts[19][2:] = texts[0][:2]
    ordered, folds = in_folds([dialogue(str(number), units, []) for number, units in enumerate(texts)])
    by_id = {item.id: set(own) for item, own in zip(ordered, folds.reshape(20, 4), strict=True)}
    assert by_id["19"] == by_id["0"] == {0} and by_id["18"] == {4} and np.bincount(folds).tolist() == [16] * 5


def test_select_takes_labels_too(store, tmp_path, cli):
    chains = [dialogue(d.id, len(d.units), pairwise(range(len(d.units))), "train") for d in store.dialogues("train")]
    assert (jaxdisc.select(store, labels=store.dialogues("train"), triangle="lower")["labelled"].head) == TELLING[1]
    labels = write_corpus(tmp_path / "labels.jsonl", chains[:12])
    found = json.loads(cli("select", store.path, "--labels", labels, "--json")[0])
    assert found["labelled_split"] == "train" and "semi_10" in found["results"] and "semi_30" not in found["results"]
    assert jaxdisc.select(store, "train", labels=chains)["last"].f1 == 100


def test_a_store_without_texts_takes_labels_and_gold_that_have_them(store, tmp_path):
    bare = jaxdisc.pack(store, tmp_path / "bare.zip", without=["texts"])
    assert jaxdisc.select(bare, labels=store.dialogues("train"), triangle="lower")["labelled"].head == TELLING[1]
    scores = jaxdisc.evaluate(jaxdisc.parse(bare, strategy="last"), store)
    assert scores.f1 == scores.last_f1 > 0
