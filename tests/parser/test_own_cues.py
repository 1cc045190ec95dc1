from dataclasses import replace

import numpy as np
import pytest

import jaxdisc
from jaxdisc import InputError, Unit
from jaxdisc.parser.features.own_cues import own_cue_values
from tests.parser.conftest import batch_of, tangled
from tests.support.builders import dialogue


def ticketed(seed, count, split):
    """A unit cites its parent's number, in a way that no cue of jaxdisc sees."""
    made = []
    for item in tangled(seed, count, split):
        parents = {link.dependent: link.parent for link in item.links}
        units = (Unit(unit.speaker, f"a{j:02}b{parents.get(j, 99):02}") for j, unit in enumerate(item.units))
        made.append(replace(item, units=tuple(units)))
    return made


def cites(parent, dependent):
    return dependent.text[4:] == parent.text[1:3]


@pytest.mark.slow
def test_a_cue_is_learnt_and_its_file_asks_for_it(tmp_path, cli):
    path, test = tmp_path / "p", ticketed(1, 20, "test")
    options = {"cues_only": True, "start": "none", "progress": False}
    parser = jaxdisc.fit(ticketed(0, 30, "train"), cues={"cites": cites}, out=path, **options)
    parsed = jaxdisc.parse(test, parser=parser)
    assert jaxdisc.evaluate(parsed, test).f1 > 90 > 60 > jaxdisc.fit(ticketed(0, 30, "train"), **options).f1
    assert parser.to_dict()["own_cue_names"] == ("cites",)
    assert jaxdisc.parse(test, parser=jaxdisc.load_parser(path, cues={"other": max, "cites": cites})) == parsed
    assert "cues={'cites': function}" in cli("parse", "sample", "--parser", path, code=2)[1]

    replace(jaxdisc.load_parser("stac"), start=parser).save(path)
    with pytest.raises(InputError, match="'cites'"):
        jaxdisc.load_parser(path)


def test_a_cue_sees_parent_and_dependent_and_may_not_know():
    batch = batch_of(dialogue(units=["a", "bb", "ccc"]))
    cue = {
        "sizes": lambda parent, dependent: 10 * len(parent.text) + len(dependent.text) if parent.text > "a" else None
    }
    np.testing.assert_array_equal(own_cue_values(batch, 2, cue)[batch.band(2) > 0][:, 0], [np.nan, 23, np.nan])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cues": [cites]}, "as a dict"),
        ({"cues": {"same_speaker": cites}}, "another name"),
        ({"cues": {"word": lambda *_: "yes"}}, "'word' gives 'yes' for the units 0 and 1 of 'train/"),
        ({"cues": {"huge": lambda *_: np.inf}}, "logarithm"),
        ({"reach": 1}, "reach is 1"),
        ({"hidden": 8.5}, "hidden is 8.5"),
        ({"epochs": -1}, "epochs is -1"),
        ({"learning_rate": 0}, "learning_rate is 0"),
        ({"dropout": 1}, "dropout is 1"),
    ],
)
def test_bad_cues_and_settings(store, options, message):
    with pytest.raises(InputError, match=message):
        jaxdisc.fit(store, size=5, **options)


def test_an_error_in_a_cue_says_where(store):
    with pytest.raises(ZeroDivisionError, match="In the cue 'broken', for the units 0 and 1"):
        jaxdisc.fit(store, size=5, cues={"broken": lambda *_: 1 / 0})


@pytest.mark.slow
def test_settings_take_effect(store):
    parser = jaxdisc.fit(store, cues_only=True, reach=4, hidden=6, learning_rate=1e-9, epochs=0, progress=False)
    weights = parser.stages[-1].weights
    assert parser.reach == 4 and weights.link.shape == (5, 3, 3) and abs(weights.type).max() < 1e-6


@pytest.mark.slow
@pytest.mark.parametrize(("many", "widths"), [(2_000, [32, 16]), (10, [64, 32])])
def test_many_labels_get_wider_scorers(store, monkeypatch, many, widths):
    monkeypatch.setattr("jaxdisc.parser.training.settings._MANY_LABELS", many)
    parser = jaxdisc.fit(store, size=10, epochs=0, progress=False)
    assert [own.stages[-1].weights.link.shape[-1] for own in (parser, parser.cues_only)] == widths


@pytest.mark.slow
def test_the_highest_learning_rate_does_not_blow_up_the_weights(store):
    parser = jaxdisc.fit(store, size=10, cues_only=True, start="none", learning_rate=1, progress=False)
    assert abs(parser.stages[-1].weights.link).max() < 100
