import warnings
from dataclasses import replace

import numpy as np
import pytest

import jaxdisc
from jaxdisc import InputError
from jaxdisc.parser.features.band import Features, text_features
from jaxdisc.parser.parser import hashes_of
from jaxdisc.parser.stages.two_pass import blended
from jaxdisc.parser.training.cross_validation import own_share_for
from jaxdisc.parser.training.two_pass import agreement_with_base
from tests.parser.conftest import batch_of
from tests.parser.test_parsers import VERSION_1
from tests.support.builders import SAMPLE, write_corpus
from tests.support.channels import busy_channel

LIGHT = jaxdisc.load_parser("light")


def test_the_last_cue_is_the_chance_that_the_base_gives_a_link():
    logs = [replace(busy_channel(50, seed), id=str(seed)) for seed in (0, 1)]
    batch = batch_of(*logs)
    chances = text_features(batch, 64, (), {}, ()).with_base(batch, LIGHT.chart(batch)).cues[..., -1]
    for start, log in zip((0, 50), jaxdisc.parse(logs, parser=LIGHT), strict=True):
        for link in log.links:
            step = link.dependent - link.parent - 1
            assert chances[start + link.dependent, step] == pytest.approx(link.confidence, abs=1e-4)


def test_a_head_agrees_with_the_base_by_what_tells_a_units_candidates_apart():
    rng = np.random.default_rng(0)
    chances = rng.dirichlet(np.ones(8), 300) + np.linspace(1, 0, 8)
    beyond_distance = chances - chances.mean(0)
    by_unit, by_distance = np.broadcast_arrays(rng.normal(size=(300, 1)), np.linspace(1, 0, 8))
    heads = [beyond_distance + 9 * by_unit, -beyond_distance, by_distance, rng.normal(size=(300, 8))]
    features = Features(np.ones((300, 8), bool), chances[..., None], np.stack(heads, axis=-1), None)
    np.testing.assert_allclose(agreement_with_base(features)[:3], [1, -1, 0], atol=1e-5)
    assert abs(agreement_with_base(features)[3]) < 0.1


def one_knows(knows, labels):
    gold = np.eye(5, dtype=bool)[np.random.default_rng(0).integers(5, size=labels)]
    chances = dict.fromkeys(["start", "scorer"], np.full((labels, 5), 0.2)) | {knows: np.where(gold, 0.8, 0.05)}
    own, base = np.log(chances["scorer"]), np.log(chances["start"])
    features = Features(np.ones((labels, 4), bool), np.stack([base[:, :-1] - base[:, -1:]] * 3, axis=-1), None, None)
    return own, features, gold


@pytest.mark.parametrize(("knows", "expected"), [("start", 0), ("scorer", 1)])
def test_cross_validation_gives_the_say_to_whichever_knows_the_labels(knows, expected):
    own, features, gold = one_knows(knows, 600)
    assert own_share_for(own, features, gold) == expected
    np.testing.assert_allclose(np.exp(blended(own, features, expected)), np.where(gold, 0.8, 0.05), rtol=1e-5)


def test_a_few_labels_give_neither_the_whole_say():
    low, high = (own_share_for(*one_knows(knows, 10)) for knows in ("start", "scorer"))
    assert 0.1 < low < 0.3 < high < 0.8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": "deep"}, "fitted with model HuggingFaceTB.*--from general"),
        ({"start": "deep", "cues_only": True}, "reads attention"),
        ({"start": "nothing"}, "no such parser"),
    ],
)
def test_a_start_that_reads_other_attention_is_refused(store, options, message):
    with pytest.raises(InputError, match=message):
        jaxdisc.fit(store, **options)


def test_the_parser_to_start_from_is_not_overwritten(store, cli, tmp_path):
    (tmp_path / "p").write_bytes(VERSION_1.read_bytes())
    cli("fit", store.path, "--from", tmp_path / "p", "--out", tmp_path / "p", "--force", code=2)
    assert (tmp_path / "p").read_bytes() == VERSION_1.read_bytes()


@pytest.mark.slow
def test_a_fitted_start_passes_on_what_it_knows_and_its_notes(store, parser, tmp_path):
    start = replace(parser, notes=("Not for sale.",))
    few = [item for item in store.dialogues("train") if not parser.learnt_from([item])][:2]
    with warnings.catch_warnings(action="ignore", category=jaxdisc.InputWarning):  # the base may score higher
        jaxdisc.fit(store, labels=few, start=start, out=tmp_path / "p", progress=False)
    warm = jaxdisc.load_parser(tmp_path / "p")
    cold = jaxdisc.fit(store, labels=few, start="none", progress=False)
    warm_f1, cold_f1 = (jaxdisc.evaluate(jaxdisc.parse(store, parser=p), store).f1 for p in (warm, cold))
    assert warm_f1 > 85 and warm_f1 > cold_f1 + 5
    assert "Not for sale." in repr(warm) and "start: fitted" in repr(warm) and cold.start is None


@pytest.mark.slow
def test_scores_are_never_of_a_base_that_has_learnt_the_labels(store, parser, monkeypatch):
    seen = parser.learnt_from(store.dialogues("train"))
    assert len(seen) == 40
    options = {"labels": seen[:2], "progress": False}
    without = jaxdisc.fit(store, start="none", **options)
    with pytest.warns(jaxdisc.InputWarning, match="learnt from 2 dialogues of these labels"):
        asked = jaxdisc.fit(store, start=parser, **options)
    assert asked.start is parser and asked.scores == without.scores and asked.start_scores is None

    monkeypatch.setitem(vars(jaxdisc.load_parser("general")), "learnt", hashes_of(seen[:1]))
    by_default = jaxdisc.fit(store, **options)
    assert by_default.start is None and by_default.scores == without.scores


@pytest.mark.slow
def test_a_few_labelled_stretches_of_a_long_log_need_no_store(tmp_path, cli):
    (log,) = jaxdisc.parse(busy_channel(6_000))
    labelled = (*range(1_000, 1_080), *range(5_500, 5_580))
    links = tuple(jaxdisc.Link(link.parent, link.dependent) for link in log.links if link.dependent in labelled)
    corpus = write_corpus(tmp_path / "log.jsonl", [replace(log, split="chat", links=links, labelled=labelled)])
    out = cli("fit", corpus, "--cues-only", "--out", tmp_path / "p")[0]
    assert f"1 dialogue with {len(links)} gold links" in out and "one-to-one" in out
    parser = jaxdisc.load_parser(tmp_path / "p")
    scores = parser.scores | {"start": parser.start_scores}
    assert scores["start"]["f1"] > 95 and scores["cues"]["f1"] > 80 > 50 > scores["last"]["f1"]
    assert scores["start"]["one_to_one"] > scores["last"]["one_to_one"]


@pytest.mark.slow
def test_a_corpus_is_read_by_minilm_and_starts_from_general():
    parser = jaxdisc.fit(SAMPLE, "dev", progress=False)
    assert parser.identity.model == "sentence-transformers/all-MiniLM-L6-v2"
    assert (parser.to_dict()["start"], parser.cues_only.to_dict()["start"]) == ("general", "general")
    scores = jaxdisc.evaluate(jaxdisc.parse(SAMPLE, "test", parser=parser, progress=False), SAMPLE)
    assert scores.f1 > scores.last_f1
