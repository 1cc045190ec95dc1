"""A parser's guesses are never gold."""

import json
from dataclasses import replace

import pytest

import jaxdisc
from jaxdisc import InputError, InputWarning, Link, analyse, audit, evaluate
from jaxdisc.metrics import baselines
from tests.support.builders import dialogue, write_store

GOLD = dialogue("a", 4, [(0, 1), (0, 2), (2, 3)])
LAST = baselines.last(GOLD)
CONFIDENT = dialogue("a", 4, [(0, 1, None, 0.9), (1, 2, None, 0.6), (2, 3, None, 0.7)])
MIXED = replace(GOLD, links=(Link(0, 1, None, 0.9), Link(0, 2, origin="file"), Link(1, 3, None, 0.5)), labelled=(2,))


@pytest.mark.parametrize("guessed", [LAST, CONFIDENT])
def test_nothing_is_scored_by_them_and_the_message_says_why(cli, tmp_path, guessed):
    store = write_store(tmp_path / "s", [guessed])
    selection = jaxdisc.select(store)
    assert selection.gold_links == 0 and "oracle" not in selection.results and "guesses" in str(selection)
    for scoring in (lambda: jaxdisc.compare([store, store]), lambda: analyse(LAST, guessed)):
        with pytest.raises(InputError, match="a parser's guesses"):
            scoring()
    for found in (audit(guessed).splits["test"], json.loads(cli("info", store.path, "--json")[0])["splits"]["test"]):
        assert found["links"] == found["labelled"] == 0
    for text in (str(audit(guessed)), cli("info", store.path)[0]):
        assert "3 links that a parser guessed" in text


@pytest.mark.parametrize("guessed", [LAST, CONFIDENT])
def test_two_predictions_are_scored_for_their_agreement(guessed):
    scores = evaluate(GOLD.with_guesses(GOLD.links), guessed)
    assert scores.agreement and (scores.correct_links, scores.gold_links) == (2, 3) and "agreement" in str(scores)
    assert "agreement" not in str(evaluate(guessed, GOLD))


def test_beside_known_links_they_are_left_out():
    with pytest.warns(InputWarning, match="leaves out 1 dialogue without gold links: 'test/b'"):
        scores = evaluate([LAST, replace(LAST, id="b")], [MIXED, replace(LAST, id="b")])
    assert (scores.dialogues, scores.gold_links, scores.predicted_links, scores.agreement) == (1, 1, 1, False)


def test_given_links_in_a_prediction_are_pointed_out():
    assert evaluate(MIXED, GOLD).given_links == 1 and "1 link given by its file" in str(evaluate(MIXED, GOLD))
    assert evaluate(LAST, GOLD).given_links == evaluate(dialogue("a", 4, [(0, 3)]), GOLD).given_links == 0
