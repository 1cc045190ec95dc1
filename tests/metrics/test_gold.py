"""Which gold dialogue a prediction is scored against, where their ids differ."""

from dataclasses import replace

import pytest

from jaxdisc import InputError, InputWarning, Unit, analyse, draw, evaluate, parse, read_corpus
from tests.support.builders import dialogue, random_dialogues

GOLD = [item for item in random_dialogues(0, 12) if item.links]
CHAIN = dialogue("chain", ["hi", "hello", "bye"], [(0, 1), (1, 2)])
STAR = dialogue("star", ["hi", "hello", "bye"], [(0, 1), (0, 2)])

pytestmark = pytest.mark.filterwarnings("ignore::jaxdisc_storage.InputWarning")


def renamed(dialogues, ids=None):
    return [replace(item, id=str(id)) for item, id in zip(dialogues, ids or range(len(dialogues)), strict=True)]


def test_text_decides_even_where_the_same_ids_name_other_dialogues():
    shifted = renamed(GOLD, [item.id for item in GOLD[1:] + GOLD[:1]])
    with pytest.warns(InputWarning, match=f"text alone matched {len(GOLD)} dialogues"):
        scores = evaluate(shifted, GOLD)
    assert (scores.f1, scores.matched_by_text) == (100, len(GOLD))


def test_what_has_no_match_is_named_and_missed():
    guesses = renamed([CHAIN, *GOLD[1:]])
    with pytest.warns(InputWarning) as said:
        scores = evaluate(guesses, GOLD)
    assert (scores.precision, scores.dialogues) == (100, len(GOLD)) and scores.recall < 100
    assert (scores.only_predicted, scores.only_gold) == (["test/0"], [GOLD[0].key])
    assert "'test/0'" in str(said[1].message) and GOLD[0].key in str(said[2].message)
    assert f"Matched by their text: {len(GOLD) - 1} dialogues" in str(scores)
    assert analyse(guesses, GOLD).overall["f1"] == pytest.approx(scores.f1)
    assert "hello" not in draw(guesses, GOLD)


def test_a_few_matches_are_no_corpus():
    strangers = [dialogue(f"x{number}", 2, [(0, 1)]) for number in range(4)]
    with pytest.raises(InputError, match="By their text, only 1 of them match"):
        evaluate(renamed([GOLD[0], *strangers]), GOLD)


def test_dialogues_without_text_are_never_matched_by_it():
    with pytest.raises(InputError, match="none with that id"):
        evaluate(dialogue("a", ["", ""], [(0, 1)]), dialogue("b", ["", ""], [(0, 1)]))


def test_tokenised_text_is_the_same_text():
    assert evaluate(dialogue("a", ["OK , I 'll go", "?"], [(0, 1)]), dialogue("b", ["OK, I'll go", "?"], [(0, 1)])).f1


@pytest.mark.parametrize(
    "twin", [replace(STAR, split="dev"), replace(STAR, units=tuple(Unit("Z", unit.text) for unit in STAR.units))]
)
def test_copies_are_told_apart_by_split_or_speakers(twin):
    assert evaluate(renamed([CHAIN, twin]), [twin, CHAIN]).f1 == 100


@pytest.mark.parametrize(
    ("guesses", "gold", "correct"),
    [
        ([CHAIN, CHAIN], [CHAIN, STAR], 3),
        ([CHAIN, STAR], [STAR, STAR], 3),
        ([CHAIN], [STAR, STAR], 1),
        ([CHAIN, CHAIN], [STAR], 1),
        ([CHAIN, STAR], [CHAIN, STAR], None),
        ([CHAIN], [CHAIN, STAR], None),
        ([CHAIN, STAR], [CHAIN], None),
    ],
)
def test_other_copies_are_scored_only_if_every_pairing_scores_the_same(guesses, gold, correct):
    sides = renamed(guesses), renamed(gold, "ab"[: len(gold)])
    if correct is None:
        with pytest.raises(InputError, match=r"'test/0'.*'test/a'.*which goes with which is unknown"):
            evaluate(*sides)
    else:
        assert evaluate(*sides).correct_links == correct


def test_the_two_test_files_of_stac_are_scored_against_each_other(shared):
    papers, fields = (read_corpus(shared / "data" / name / "test.json") for name in ("stac", "stac_list_form"))
    scores = evaluate(parse(papers, strategy="last"), fields)
    assert (scores.dialogues, scores.matched_by_text, len(scores.only_gold)) == (111, 109, 2)
    assert [len(item.units) for item in fields if item.key in scores.only_gold] == [1, 1]
    assert scores.f1 == evaluate(parse(fields, strategy="last"), fields).f1
    back = evaluate(parse(fields, strategy="last"), papers)
    assert (round(back.f1, 2), back.only_predicted) == (56.96, scores.only_gold)
