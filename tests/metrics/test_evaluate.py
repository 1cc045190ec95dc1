import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import bootstrap

from jaxdisc import InputError, InputWarning, evaluate, parse, render, to_frame
from tests.support.builders import dialogue, random_dialogues, write_corpus

# Five distinct links: one stands twice, unit 3 has two parents, one points back, and unit 2 has only that.
GOLD = dialogue("a", 6, [(0, 1), (0, 1), (0, 3), (2, 3), (4, 2), (3, 4)])
GUESS = dialogue("a", 6, [(0, 1), (1, 2), (0, 3), (3, 4)])


def test_worked_example():
    scores = evaluate(GUESS, GOLD).to_dict()
    assert scores.pop("last") == scores.pop("rule")  # nobody asks anything
    assert scores.pop("last_threads") == scores.pop("rule_threads") != scores.pop("threads")
    assert [scores.pop(name) for name in ("by_type", "only_predicted", "only_gold", "other_splits")] == [{}, [], [], []]
    assert scores == pytest.approx(
        {
            "dialogues": 1,
            "gold_links": 5,
            "predicted_links": 4,
            "correct_links": 3,
            "f1": 200 * 3 / 9,
            "precision": 75,
            "recall": 60,
            "uas": 60,
            "direct_precision": 200 / 3,
            "direct_recall": 200 / 3,
            "indirect_precision": 100,
            "indirect_recall": 50,
            "f1_with_type": None,
            "f1_with_root_and_type": None,
            "against": None,
            "matched_by_text": 0,
            "missed_dialogues": 0,
            "links_out_of_range": 0,
            "agreement": False,
            "given_links": 0,
            "calibration_error": None,
            "f1_with_root": 200 * 5 / 13,  # units 0 and 5 have no parent in either
            "last_f1": 200 * 3 / 10,
            "last_f1_with_root": 200 * 4 / 13,
        }
    )


def test_types_count_whatever_their_spelling_and_confidences_are_checked():
    gold = dialogue("a", 5, [(0, 1, "QAP"), (1, 2, "Q-Elab"), (2, 3, "Result"), (2, 3, "mine"), (3, 4, "Comment")])
    guess = [(0, 1, "Question-answer_pair", 0.95), (1, 2, "Comment", 0.95), (2, 3, "mine", 0.55), (0, 4, None, 0.55)]
    scores = evaluate(dialogue("a", 5, guess), gold)
    assert (scores.f1, scores.f1_with_type) == (75, 50)
    assert scores.calibration_error == pytest.approx((abs(2 * 0.95 - 2) + abs(2 * 0.55 - 1)) / 4)


def test_only_labelled_dependents_count():
    scores = evaluate(GUESS, dialogue("a", 6, [(0, 1), (0, 2), (3, 4)], labelled=(1, 2, 5)))
    assert (scores.correct_links, scores.predicted_links, scores.gold_links) == (1, 2, 2)
    assert scores.f1_with_root == pytest.approx(200 * 2 / 6)


def test_ids_match_across_splits_unless_they_are_ambiguous():
    guess, twin = dialogue("a", 6, [(0, 1)], split="output"), dialogue("a", 2, [(0, 1)], split="dev")
    assert evaluate(guess, GOLD).correct_links == 1
    assert evaluate(GUESS, [twin, GOLD]).gold_links == 5
    with pytest.raises(InputError, match="several other splits"):
        evaluate(guess, [twin, GOLD])
    with pytest.warns(InputWarning, match="Leaving out 1 dialogue .* 'output/a'"):
        assert evaluate([guess, GUESS], GOLD).correct_links == 3


@pytest.mark.parametrize(
    ("guess", "gold", "message"),
    [
        (dialogue("b", 6, []), GOLD, "none with that id.*its ids are 'a'"),
        (dialogue("a", 5, []), GOLD, "5 units against 6"),
        (dialogue("a", list("uvwxyz"), []), GOLD, "unit 0 is 'u' against 'a says 0'"),
        (dialogue("a", 6), GOLD, 'prediction has no "relations"'),
        (GUESS, dialogue("a", 6), "has no links"),
    ],
)
def test_mismatches_are_refused(guess, gold, message):
    with pytest.raises(InputError, match=message):
        evaluate(guess, gold)


def test_texts_match_in_either_unicode_form():
    composed, decomposed = (dialogue("a", [text, "oui"], [(0, 1)]) for text in ("caf\xe9?", "cafe\u0301?"))
    assert evaluate(decomposed, composed).f1 == 100


def test_what_is_left_out_is_said():
    other = dialogue("b", 2, [(0, 1)])
    assert "Left out: 1 gold dialogue" in str(evaluate(GUESS, [GOLD, other], partial=True))
    with pytest.warns(InputWarning, match="1 dialogue without gold links"):
        assert evaluate([GUESS, other], [GOLD, dialogue("b", 2)]).predicted_links == 4
    with pytest.warns(InputWarning, match='"relations" is empty'):
        assert evaluate([GUESS, other], [GOLD, dialogue("b", 2, [])]).predicted_links == 5


def test_link_and_rel_and_each_type_by_hand():
    gold = dialogue("a", 6, [(0, 1, "QAP"), (0, 2, "QAP"), (2, 3, "Comment"), (3, 5, "Result")])
    guess = dialogue("a", 6, [(0, 1, "Question-answer_pair"), (0, 2, "Comment"), (2, 3, "Comment"), (3, 4, "mine")])
    scores = evaluate(guess, gold)
    assert scores.f1_with_root_and_type == 200 * 3 / 12  # unit 0 is a root in both, 4 in gold and 5 in the guess
    assert list(scores.by_type) == ["Question_answer_pair", "Comment", "Result", "mine"]
    assert scores.by_type["Question_answer_pair"] == pytest.approx(
        {"gold_links": 2, "predicted_links": 1, "correct_links": 1, "f1": 200 / 3, "precision": 100, "recall": 50}
        | {"link_recall": 100, "last_link_recall": 50}
    )
    assert [scores.by_type[type]["f1"] for type in ("Comment", "Result", "mine")] == [200 / 3, 0, 0]
    assert "Link+Rel)      50.00" in str(scores) and "mine" in str(scores)

    partly = evaluate(guess, replace(gold, labelled=(1, 4)))
    assert (partly.f1_with_root_and_type, list(partly.by_type)) == (50, ["Question_answer_pair", "mine"])


def guessed(gold, seed):
    """Each unit has one typed parent or none."""
    rng = np.random.default_rng(seed)
    for item in gold:
        units = [unit for unit in range(1, len(item.units)) if rng.random() < 0.8]
        links = [(max(0, unit - int(rng.geometric(0.6))), unit, str(rng.choice(["QA", "Comment"]))) for unit in units]
        yield dialogue(item.id, len(item.units), links)


def label_grid(item):
    """(parent or root, dependent, label): a root link has a label of its own, as supervised parsers keep it."""
    grid = np.zeros((len(item.units) + 1, len(item.units), 3), bool)
    for link in item.links:
        grid[link.parent, link.dependent, ["QA", "Comment"].index(link.type)] = True
    grid[-1, :, 2] = ~grid.any(axis=(0, 2))
    return grid


def link_and_rel_counts(guesses, gold):
    grids = [(label_grid(guess), label_grid(answer)) for guess, answer in zip(guesses, gold, strict=True)]
    return np.array([[grid.any(axis=2).sum() for grid in (ours & theirs, ours, theirs)] for ours, theirs in grids])


def test_link_and_rel_and_its_paired_interval_agree_with_a_grid_and_scipy():
    gold = [item for item in random_dialogues(0, 80) if item.links]
    ours = list(guessed(gold, 1))
    theirs = ours[:50] + list(guessed(gold, 2))[50:]  # so alike that an unpaired interval would be far wider
    counts = [link_and_rel_counts(side, gold) for side in (ours, theirs)]

    def f1(side, drawn):
        correct, predicted, links = counts[side][drawn].sum(axis=0)
        return 200 * correct / (predicted + links)

    every = np.arange(len(gold))
    expected = bootstrap([every], lambda drawn: f1(0, drawn) - f1(1, drawn), method="percentile", random_state=0)
    scores = evaluate(ours, gold, against=theirs[::-1])
    found = scores.against["f1_with_root_and_type"]
    assert (scores.f1_with_root_and_type, found["other"]) == pytest.approx((f1(0, every), f1(1, every)))
    assert found["difference"] == pytest.approx(f1(0, every) - f1(1, every))
    assert found["interval"] == pytest.approx(list(expected.confidence_interval), abs=0.4)
    assert {name: found["other"] for name, found in scores.against.items()} == {
        name: getattr(evaluate(theirs, gold), name) for name in ("f1", "f1_with_root", "f1_with_type", *scores.against)
    }


def test_the_other_prediction_misses_what_it_lacks():
    other = dialogue("b", 2, [(0, 1)])
    with pytest.warns(InputWarning, match=r"missed: 1 gold dialogue that the other prediction lacks: 'test/b'"):
        assert evaluate([GUESS, other], [GOLD, other], against=GUESS).against["f1"]["other"] == 200 * 3 / 10
    with pytest.warns(InputWarning) as said:
        scores = evaluate(GUESS, [GOLD, other], against=[other, GOLD], partial=True)
    assert "comparison leaves out 1 dialogue" in str(said[-1].message)
    assert scores.against["f1"]["difference"] == pytest.approx(200 / 3 - 100)


def test_the_command_compares_two_files(cli, tmp_path):
    gold = [item for item in random_dialogues(0, 9) if item.links]
    sides = {"ours": guessed(gold, 1), "gold": gold, "last": parse(gold, strategy="last")}
    ours, answers, last = (write_corpus(tmp_path / f"{name}.jsonl", side) for name, side in sides.items())
    scores = json.loads(cli("evaluate", ours, answers, "--against", last, "--json")[0])
    assert list(scores["against"]) == ["f1", "f1_with_root"]  # LAST has no types
    assert scores["against"]["f1"]["difference"] == pytest.approx(scores["f1"] - scores["last_f1"])
    low, high = scores["against"]["f1"]["interval"]
    assert f"[{low:+.2f}, {high:+.2f}]" in cli("evaluate", ours, answers, "--against", last)[0]


@pytest.mark.parametrize("format", ["csv", "conllu", "frame"])
def test_a_dialogue_without_links_is_scored_from_every_format(format, tmp_path):
    def written(guesses):
        if format == "frame":
            return to_frame(guesses)
        (tmp_path / "out").write_text(render(guesses, format), "utf-8", newline="")
        return tmp_path / "out"

    awkward = dialogue("b", ["=1\t+ 1", "\x1b[31m", "_"], [(0, 1), (0, 2)])
    unlinked = replace(awkward, links=())
    scores = evaluate(written([GUESS, unlinked]), [GOLD, awkward])
    assert (scores.dialogues, scores.correct_links, scores.predicted_links, scores.gold_links) == (2, 3, 4, 7)
    with pytest.warns(InputWarning, match="No unit of .* has a parent"):
        assert evaluate(written([unlinked]), awkward).f1_with_root == 200 * 1 / 6


@pytest.mark.parametrize("text", ["speaker,text\nA,hi\nB,yes\n", "A: hi\nB: yes\n", render(dialogue(units=2), "jsonl")])
def test_a_corpus_without_links_is_no_prediction(text, tmp_path):
    (tmp_path / "a").write_text(text)
    with pytest.raises(InputError, match='has no "relations"'):
        evaluate(tmp_path / "a", GOLD)
