"""Topics, and the words that they and questions are found by."""

import json
import re
from dataclasses import replace
from random import Random

import numpy as np
import pytest

from jaxdisc import Dialogue, InputError, Unit
from jaxdisc.conversations import learnt, topics
from jaxdisc.conversations.words import Words
from tests.conversations.chats import by_light

AGENDA = ["budget invoice salary bank", "garden roses hedge compost", "server backup network router"]


def meeting(units=60, words=9):
    """Three topics of so many units each."""
    random = Random(0)
    glue = ["the", "we", "should", "is", "and", "of", "it", "a", "to", "that"]
    said = []
    for subject in AGENDA:
        terms = subject.split() * 8 + [f"{subject[:2]}{n}x" for n in range(40)]
        said.append(f"Okay, let's move on to the next item, the {terms[0]}.")
        said += [
            " ".join(random.choice(random.choice([glue, glue, terms])) for _ in range(words)) for _ in range(units - 1)
        ]
    return Dialogue(
        "m", "a", tuple(Unit(random.choice(["Mara", "Tobi", "Kim"]), t, 4.0 * n) for n, t in enumerate(said))
    )


@pytest.mark.parametrize("form", ["acts", "captions", "long turns"])
def test_a_meeting_is_cut_at_its_agenda_and_headed_by_it(form):
    size = 15 if form == "long turns" else 60
    log = meeting(size, 80 if form == "long turns" else 9)
    change = {"acts": {}, "captions": {"speaker": "unknown"}, "long turns": {"time": None}}[form]
    found = by_light(replace(log, units=tuple(replace(unit, **change) for unit in log.units)))
    rows = list(map(json.loads, found.render("jsonl", "topics").splitlines()))
    starts = [row["first_unit"] for row in rows]
    assert all({n * size, n * size + 1} & {*starts} for n in range(3)) and len(starts) <= 4
    assert [row["last_unit"] + 1 for row in rows] == [*starts[1:], 3 * size]
    assert all(
        row["title"].split(",")[0].split()[0] in AGENDA[row["first_unit"] // size]
        for row in rows
        if row["first_unit"] % size == 0
    )
    text = repr(found)
    assert re.findall(r"^Topic \d+: (.*) \(", text, re.M) == [row["title"] for row in rows]
    assert re.findall(r"^  #(\d+)", text, re.M) == list(map(str, range(3 * size)))


def test_a_meetings_open_question_is_a_real_one():
    said = ["Sorry?", "Crocodile?", "Yeah?", "Who is going to pay for the new servers?", "Um", "Hmm.", "Mm-hmm."]
    log = Dialogue("m", "a", tuple(Unit("AB"[n % 2], text, 2.0 * n) for n, text in enumerate(said)))
    assert [question.index for question in by_light(log).open_questions()] == [3]


@pytest.mark.parametrize("text", ["", "ok", "one two three four five six seven eight nine ten", "words " * 300])
def test_a_log_with_nothing_to_tell_topics_by_is_covered(text):
    rows = by_light(Dialogue("m", "a", tuple(Unit("AB"[n % 2], text) for n in range(30)))).topics()
    assert [unit for row in rows for unit in range(row.first_unit, row.last_unit + 1)] == list(range(30))


def test_a_long_log_is_cut_first_at_its_long_pauses():
    seconds = np.arange(6000.0) + 1e4 * (np.arange(6000) >= 1700) + 1e4 * (np.arange(6000) >= 3900)
    assert list(topics.stretches(seconds)) == [range(1700), range(1700, 3900), range(3900, 6000)]


def test_words_are_those_of_a_regular_expression_and_equal_words_have_equal_hashes():
    random = Random(0)
    texts = ["".join(random.choices("abéЖ1 -?\0\ud800", k=random.randint(0, 12))) for _ in range(500)]
    words = Words(texts)
    places = np.flatnonzero(words.is_word)
    found = [(words.texts[place], words.spelling(place)) for place in places]
    assert found == [(n, word) for n, text in enumerate(texts) for word in re.findall(r"\w+", text.lower())]
    pairs = {(word, words.hashes[place]) for place, (_, word) in zip(places, found, strict=True)}
    assert len(pairs) == len(dict(pairs)) == len({hash for _, hash in pairs})
    assert words.marked.tolist() == ["?" in text for text in texts]


def test_a_lookup_is_a_dict():
    keys, others = np.split(np.random.default_rng(0).choice(2**32, 40_000, replace=False).astype(np.uint32), 2)
    lookup = learnt.Lookup(keys)
    assert lookup(keys).tolist() == list(range(1, 20_001)) and not lookup(others).any()


def test_a_model_of_another_format_is_refused(tmp_path):
    np.savez(tmp_path / "new.npz", version=learnt.VERSION + 1)
    with pytest.raises(InputError, match="format version 2"):
        learnt.load(tmp_path / "new.npz")
