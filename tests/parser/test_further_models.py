import json
from dataclasses import replace
from pathlib import Path

import pytest

import jaxdisc
from jaxdisc import InputError
from jaxdisc.parser.training import settings
from tests.parser.conftest import TELLING, links_of, tangled, write_telling
from tests.parser.test_parsers import VERSION_1
from tests.support.builders import SAMPLE, write_store

VERSION_3 = Path(__file__).with_name("version_3.parser")
OTHER = {"model": "other", "weights": "1" * 64, "causal": True}


def is_long(parent, dependent):
    return len(parent.text) > len(dependent.text)


def two_stores(folder, dialogues):
    """Only the second knows the links."""
    return write_store(folder / "blind", dialogues), write_telling(folder / "telling", dialogues, **OTHER)


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    return two_stores(tmp_path_factory.mktemp("two"), tangled(1, 40, "test"))


@pytest.fixture(scope="module")
def both():
    return jaxdisc.load_parser(VERSION_3, cues={"is_long": is_long})


@pytest.mark.slow
def test_a_fit_learns_from_the_second_store(tmp_path, cli, stores, monkeypatch):
    monkeypatch.setattr(settings, "_MANY_LABELS", 100)  # so that words are read too
    first, second = two_stores(tmp_path, tangled(0, 60, "train"))
    facts = json.loads(
        cli("fit", first.path, "--also", second.path, "--size", 50, "--out", tmp_path / "p", "--json")[0]
    )
    assert [facts["heads"][0][key] for key in ("model", "layer", "head")] == ["other", *TELLING]
    assert facts["also"][0]["model"] == "other" and len(facts["label_next"]) == 10
    cli("parse", stores[0].path, "--also", stores[1].path, "--parser", tmp_path / "p", "--out", tmp_path / "o.jsonl")
    assert jaxdisc.evaluate(tmp_path / "o.jsonl", stores[0]).f1 > 85


def test_a_file_of_version_3_gives_the_links_that_it_first_gave(stores, both):
    parsed = jaxdisc.parse(stores[0], parser=both, also=stores[1])
    assert links_of(parsed) == json.loads(VERSION_3.with_suffix(".json").read_text())
    assert "made-up and other" in repr(both) and both.stages[-1].words


def test_parse_refuses_missing_and_wrong_stores(stores, both, tmp_path):
    first, second = stores
    shorter = write_telling(tmp_path / "shorter", tangled(1, 39, "test"), **OTHER)
    unlike = write_telling(tmp_path / "unlike", tangled(2, 40, "test"), **OTHER)
    for also, message in [
        (None, "also reads other: give `parse` each one's store as --also"),
        (first, "does not fit"),
        (shorter, "does not hold the dialogue 'test/test39'"),
        (unlike, "does not hold the dialogue"),
    ]:
        with pytest.raises(InputError, match=message):
            jaxdisc.parse(first, parser=both, also=also)
    for parser in (VERSION_1, None):
        with pytest.raises(InputError, match="--also"):
            jaxdisc.parse(
                second if parser is None else write_telling(tmp_path / "p", SAMPLE), parser=parser, also=first
            )
    with pytest.raises(InputError, match="names a model, not a store"):
        jaxdisc.parse(SAMPLE, parser=both, also=second)


def test_fit_refuses_what_adds_nothing(stores, both):
    first, second = stores
    for source, options, message in [
        (first, {"also": first}, "adds nothing"),
        (first, {"also": second, "cues_only": True}, "adds a store to a store"),
        (SAMPLE, {"also": second}, "adds a store to a store"),
        (first, {"start": both}, "reads several models"),
    ]:
        with pytest.raises(InputError, match=message):
            jaxdisc.fit(source, "test", **options)


@pytest.mark.slow
def test_a_corpus_runs_through_both_models(tiny, tmp_path):
    first = jaxdisc.build(out=tmp_path / "a", model=tiny, progress=False)
    second = jaxdisc.build(out=tmp_path / "b", model=tiny, template="{text}", progress=False)
    parser = jaxdisc.fit(first, also=second, progress=False)
    expected = jaxdisc.parse(first, parser=parser, also=second)
    assert links_of(jaxdisc.parse(SAMPLE, parser=parser, model=tiny, also=tiny, progress=False)) == links_of(expected)
    gone = replace(parser.own_stages[0], needs=(first.identity, replace(second.identity, model="gone")))
    with pytest.raises(InputError, match="folder as --also"):
        jaxdisc.parse(SAMPLE, parser=replace(parser, own_stages=(gone,)), model=tiny)
