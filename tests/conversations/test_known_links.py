"""What `threads` does with the links that are known, and with those that were only guessed."""

import json
from dataclasses import replace
from functools import partial

import pytest

import jaxdisc
from jaxdisc import Dialogue, Link, Unit
from jaxdisc.corpus.links import known_links
from tests.support.builders import write_corpus
from tests.support.logs import random_log
from tests.support.oracles import link_set
from tests.support.page import help_log

by_light = partial(jaxdisc.threads, parser="light")


def parents(found):
    return {message.index: message.parent for thread in found for message in thread.messages}


def test_a_known_unit_keeps_its_nearest_parent_or_its_start_and_a_guess_is_made_anew():
    links = (Link(0, 6), Link(3, 6), Link(1, 5, None, 0.9))
    found = by_light(replace(help_log(), links=links, labelled=(4, 6)))
    assert parents(by_light(help_log()))[4] == 1
    assert parents(found) == {0: None, 1: None, 3: 0, 4: None, 5: 3, 6: 3, 7: None}
    assert found.dialogues[0].labelled == (4, 6)


def test_a_fully_labelled_file_comes_back_as_it_is():
    corpus = replace(help_log(), links=(Link(1, 3),))
    assert by_light(corpus).dialogues == [corpus]


def test_mails_of_two_subjects_are_two_threads(tmp_path):
    mail = (
        "From {0}@a.example Thu Mar 14 09:00:00 2024\nFrom: {0}\nMessage-ID: <{0}@a.example>\nSubject: {1}\n\n{2}\n\n"
    )
    path = tmp_path / "two.mbox"
    path.write_text(
        mail.format("ann", "Disk", "is the disk full?") + mail.format("bob", "Plan", "ann: the disk is full")
    )
    assert parents(by_light(path)) == {0: None, 1: None}
    assert parents(by_light(replace(jaxdisc.read_corpus(path)[0], links=None, labelled=None))) == {0: None, 1: 0}


@pytest.mark.parametrize("format", ["jsonl", "csv", "conllu"])
def test_the_links_of_a_strategy_are_never_given(tmp_path, format):
    path = tmp_path / f"last.{format}"
    path.write_text(jaxdisc.render(jaxdisc.parse(help_log(), strategy="last"), format))
    found = by_light(path)
    assert parents(found) == parents(by_light(help_log())) and "given" not in repr(found)


@pytest.mark.parametrize("format", ["jsonl", "csv", "conllu"])
def test_reading_the_output_back_learns_no_guess(tmp_path, format):
    logs = [random_log(seed) for seed in range(40)] + [help_log()]
    found = by_light(logs)
    path = tmp_path / f"out.{format}"
    path.write_text(jaxdisc.render(found.dialogues, format) if format == "conllu" else found.render(format))
    for log, again in zip(logs, jaxdisc.read_corpus(path), strict=True):
        assert known_links(again) == known_links(log)
        assert {k.origin for k in known_links(again).values() if k} == {k.origin for k in log.links or ()}


def test_a_reply_that_stands_before_its_question_answers_it():
    units = (Unit("bob", "ann: the key is on the shelf", "10:00 am"), Unit("ann", "bob: where is the key?", "10:01 am"))
    assert parents(by_light(Dialogue("a", "chat", units))) == {0: None, 1: 0}
    found = by_light(Dialogue("a", "chat", units, (Link(1, 0, origin="file"),), (0,)))
    assert parents(found) == {0: 1, 1: None} and found.open_questions() == []
    assert [(row.speaker, row.to, row.median_seconds) for row in found.people()] == [("bob", "ann", 60)]
    assert "bob (to #1, given)" in repr(found) and "ann (to none)" in repr(found)


def test_labels_stand_over_the_files_links_and_parse_reads_only_them(tmp_path):
    log = replace(help_log(), links=(Link(1, 3, origin="file"), Link(0, 4, origin="file")), labelled=(3, 4))
    labels = write_corpus(tmp_path / "labels.jsonl", [replace(log, links=(Link(0, 7),), labelled=(3, 7))])
    found = parents(by_light(log, labels=labels))
    assert (found[3], found[4], found[7]) == (None, 0, 0)
    for way, parent in [({"parser": "light"}, 1), ({"strategy": "last"}, 3)]:
        (parsed,) = jaxdisc.parse(log, labels=labels, **way)
        assert {(x, y) for x, y in link_set(parsed) if y in (3, 4, 7)} == {(parent, 4), (0, 7)}
        assert parsed.labelled == (3, 7)


def test_a_labelled_unit_has_its_label_as_its_one_candidate(cli, tmp_path):
    log = write_corpus(tmp_path / "log.jsonl", [help_log()])
    labels = write_corpus(tmp_path / "labels.jsonl", [replace(help_log(), links=(Link(0, 7),), labelled=(7,))])
    out = cli("parse", log, "--parser", "light", "--labels", labels, "--candidates", "--format", "jsonl")[0]
    rows = [row for row in map(json.loads, out.splitlines()) if row["unit"] == 7]
    assert [(row["parent"], row["probability"]) for row in rows] == [(0, 1), (None, 0)]
