import numpy as np
import pytest

from experiments.ready import mixture
from experiments.ready import variations as vary
from experiments.ready.variations import Message
from jaxdisc import Dialogue, Link, Unit

CHANNEL = [
    Message("mara", "hello all. is the printer on? it is silent", 0, ()),
    Message("tom", "who has the key", 60, ()),
    Message("ines", "mara: it is", 120, (0,)),
    Message("raj", "tom, I do", 180, (1,)),
    Message("raj", "in my desk", 240, (3,)),
]


def links(log):
    return {(log[parent].text, message.text) for message in log for parent in message.parents or ()}


def test_a_log_leaves_out_notices_and_backward_links_and_its_clock_runs_on():
    units = (Unit("a", "x", "12:59"), Unit("b", "=== b has joined #c"), Unit("b", "y", "01:01"), Unit("a", "z"))
    log = vary.log_of(Dialogue("d", "train", units, (Link(0, 2), Link(3, 0)), labelled=(0, 1, 2)))
    assert [message.parents for message in log] == [None, (0,), None]
    assert log[1].seconds - log[0].seconds == 120


def test_thinning_and_spreading_keep_every_link():
    parts = vary.thinned(CHANNEL, 50, np.random.default_rng(0))
    assert sorted(map(len, parts)) == [2, 3]
    assert links(parts[0]) | links(parts[1]) == links(CHANNEL)

    slow = vary.spread_out(CHANNEL, 10)
    assert [message.seconds for message in slow] == [0, 120, 600, 720, 780]
    assert links(slow) == links(CHANNEL)


def test_clauses_and_turns_carry_the_labels_over():
    assert ("is the printer on?", "mara: it is") in links(vary.in_clauses(CHANNEL))
    assert links(vary.in_turns(CHANNEL)) == {
        (CHANNEL[0].text, "mara: it is"),
        (CHANNEL[1].text, "tom, I do in my desk"),
    }


def test_only_names_of_speakers_are_dropped():
    texts = [message.text for message in vary.without_names(CHANNEL, 1, np.random.default_rng(0))]
    assert texts == [CHANNEL[0].text, "who has the key", "it is", "I do", "in my desk"]


def test_a_speaker_goes_on_over_a_backchannel_but_not_over_a_contribution():
    acts = [("a", "so"), ("a", "next"), ("b", "Mm-hmm"), ("a", "we pick a colour"), ("b", "red is good")]
    log = vary.going_on([Message(*act, None, None) for act in (*acts, ("a", "and then a shape"))])
    assert [message.parents for message in log] == [None, (0,), None, (1,), None, None]


def test_a_button_takes_the_place_of_a_name_and_its_link_is_told_not_taught():
    pressed = vary.with_button(CHANNEL, 1, np.random.default_rng(0))
    stretch = vary.stretch_of(pressed, "")
    assert [unit.text for unit in stretch.units[2:4]] == ["it is", "I do"]
    assert stretch.known[2:4].tolist() == [2, 2] and stretch.labelled == (0, 1, 4)


def test_a_forum_and_a_crowd_keep_every_link():
    forum = vary.as_forum(CHANNEL, np.random.default_rng(0))
    crowd = vary.crowded([CHANNEL, vary.rewritten(CHANNEL, str.upper)], 2)
    assert links(forum) == links(CHANNEL) and forum[-1].seconds > 3_600
    assert links(crowd) == links(CHANNEL) | links(vary.rewritten(CHANNEL, str.upper))
    assert [message.seconds for message in crowd] == [0, 0, 30, 30, 60, 60, 90, 90, 120, 120]


@pytest.mark.slow
def test_no_long_message_of_molweni_is_both_trained_and_tuned_on(shared):
    trained, tuned = mixture.molweni_parts(shared / "data")
    assert len(trained) + len(tuned) == 500 and len(tuned) >= 100
    assert set().union(*map(mixture.long_texts, trained)).isdisjoint(set().union(*map(mixture.long_texts, tuned)))


@pytest.mark.parametrize(
    ("asked", "reply", "given", "expected"),
    [
        ("is it on?", "Mm-hmm.", "positive", "Acknowledgement"),
        ("is it on?", "Yeah.", "positive", "Question_answer_pair"),
        ("it is on", "I doubt that very much", "negative", "Comment"),
        ("it is on", "since when?", "Q-Elab", "Clarification_question"),
        ("is it on?", "mara: thanks", None, "Acknowledgement"),
        ("is it on?", "try the switch", None, "Question_answer_pair"),
        ("it is on", "try the switch", None, None),
    ],
)
def test_types(asked, reply, given, expected):
    dialogue = Dialogue("d", "train", (Unit("mara", asked), Unit("tom", reply)))
    assert vary.type_of(Link(0, 1, given), dialogue) == expected
