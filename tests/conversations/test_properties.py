"""Threads, open questions and filters on random logs, against their definitions."""

import csv
import io
import json

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

import jaxdisc
from jaxdisc.corpus.labels import join_labels
from jaxdisc.parser.run import find_links
from tests.support.logs import TEXTS, random_log
from tests.support.oracles import link_set

LOGS = jaxdisc.read_corpus([random_log(seed) for seed in range(150)])


def reach(units, links):
    """[a, b]: whether b is a, or lies below it."""
    matrix = np.eye(units, dtype=int)
    for parent, dependent in links:
        matrix[parent, dependent] = 1
    return np.linalg.matrix_power(matrix, units) > 0


@pytest.fixture(scope="module")
def expected():
    """Each log's known links, and in their order the guesses for the other units that close no cycle."""
    every = []
    dropped = 0
    for log, parsed in zip(LOGS, find_links(jaxdisc.load_parser("light"), LOGS, use_known=True), strict=True):
        links = link_set(log)
        for link in (link for link in parsed.links if link.dependent not in log.labelled):
            if reach(len(log.units), links)[link.dependent, link.parent]:
                dropped += 1
            else:
                links.add((link.parent, link.dependent))
        every.append(links)
    assert dropped > 20
    return every


def threads_of(log, links):
    return connected_components(reach(len(log.units), links), directed=False)[1].tolist()


def test_a_thread_is_a_connected_part_and_a_message_has_its_nearest_parent(expected):
    found = jaxdisc.threads(LOGS, parser="light")
    messages = {(m.dialogue, m.index): m for thread in found for m in thread.messages}
    for log, links in zip(LOGS, expected, strict=True):
        for unit, thread in enumerate(threads_of(log, links)):
            parents = sorted(x for x, y in links if y == unit)
            parent = max((x for x in parents if x < unit), default=min(parents, default=None))
            message = messages[log.key, unit]
            assert (message.thread, message.parent) == (thread, parent)
            assert (message.origin != "guess") == (unit in log.labelled)


@pytest.mark.filterwarnings("ignore:.*--time-order")
def test_the_views_agree_with_the_links_and_with_each_other(expected):
    found = jaxdisc.threads(LOGS, parser="light")
    links = dict(zip((log.key for log in LOGS), expected, strict=True))
    units = {log.key: log.units for log in LOGS}
    statuses = {(row.dialogue, row.thread): row.status for row in found.index()}
    assert len(found.open_questions()) > 50 < len(found.answers())
    for question in found.open_questions():
        assert question.asks and statuses[question.dialogue, question.thread] in ("unanswered", "waiting for a helper")
        own = units[question.dialogue]
        assert {own[index].speaker for index in question.follow_ups} <= {question.speaker}
        known = [
            y for x, y in links[question.dialogue] if x == question.index and (y, x) not in links[question.dialogue]
        ]
        if question.status == "unanswered" and question.parent is None:
            given = (m for t in found for m in t.messages if m.dialogue == question.dialogue and m.index in known)
            assert not any(
                m.given and m.parent == question.index and m.text == "on the shelf" and m.speaker != question.speaker
                for m in given
            )
    for row in found.answers():
        assert row.question.asks and all(m.speaker != row.question.speaker and TEXTS[m.text][0] for m in row.answers)
    assert sum(row.answered for row in found.totals()) == sum(
        len({m.speaker for m in r.answers}) for r in found.answers()
    )


@pytest.mark.parametrize(
    ("filters", "passes"),
    [
        ({"person": "cy"}, lambda unit: unit.speaker == "cy"),
        ({"since": "10:04", "until": "10:05"}, lambda unit: "10:04" <= unit.time <= "10:05"),
        ({"person": "bob", "until": "10:02"}, lambda unit: unit.speaker == "bob" and unit.time <= "10:02"),
    ],
)
def test_a_filter_keeps_whole_threads_under_the_logs_numbers(expected, tmp_path, filters, passes):
    wanted = []
    for log, links in zip(LOGS, expected, strict=True):
        threads = threads_of(log, links)
        chosen = {thread for thread, unit in zip(threads, log.units, strict=True) if passes(unit)}
        wanted += [(log.id, unit, thread) for unit, thread in enumerate(threads) if thread in chosen]
    assert 0 < len(wanted) < sum(len(log.units) for log in LOGS)

    found = jaxdisc.threads(LOGS, parser="light", **filters)
    records = list(map(json.loads, found.render("jsonl").splitlines()))
    assert [(r["id"], unit["index"], unit["thread"]) for r in records for unit in r["edus"]] == wanted
    rows = list(csv.DictReader(io.StringIO(found.render("csv"))))
    assert [(row["dialogue"], int(row["unit"]), int(row["thread"])) for row in rows] == wanted

    whole = {log.id: log for log in jaxdisc.threads(LOGS, parser="light").dialogues}
    links = {(id, x, y) for id, y, _ in wanted for x, dependent in link_set(whole[id]) if dependent == y}
    assert {(row["dialogue"], int(row["parent"]), int(row["unit"])) for row in rows if row["parent"]} == links
    ends = [(r["id"], r["edus"][k["x"]], r["edus"][k["y"]]) for r in records for k in r["relations"]]
    assert {(id, x["index"], y["index"]) for id, x, y in ends} == links

    known = {(id, unit) for id, unit, _ in wanted if unit in whole[id].labelled}
    for format in ("jsonl", "csv"):
        (tmp_path / f"part.{format}").write_text(found.render(format))
        labels = join_labels(LOGS, "the logs", tmp_path / f"part.{format}", None).dialogues
        assert {(log.id, unit) for log in labels for unit in log.labelled_units} == known
        given = {(log.id, *link) for log in labels for link in link_set(log)}
        assert given == {(id, x, y) for id, x, y in links if (id, y) in known}
